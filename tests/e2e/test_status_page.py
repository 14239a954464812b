"""The live page, in a real browser."""

import re
import signal

import pytest

from chromium import open_chromium
from harness import SANITIZED, wait_until

pytestmark = pytest.mark.skipif(SANITIZED, reason="the page is the same in every build")


@pytest.fixture(scope="module")
def chromium():
    with open_chromium() as driver:
        yield driver


class Page:
    def __init__(self, driver):
        self.driver = driver
        self.server = None

    def open(self, server):
        self.server = server
        self.driver.get_log("browser")
        self.driver.get(server.url("/", "admin"))
        self.wait_text("#state", "Serving")

    def evaluate(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def texts(self, selector):
        return self.evaluate(f"[...document.querySelectorAll({selector!r})].map(e => e.innerText)")

    def wait_text(self, selector, *expected):
        wait_until(lambda: self.texts(selector) == list(expected),
                   lambda: f"{selector} showing {expected}: saw {self.texts(selector)}")

    def emulate(self, width, scheme):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False})
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def brightness(self, style):
        colour = self.evaluate(f"getComputedStyle(document.body).{style}")
        return sum(map(int, re.findall(r"\d+", colour))) / 3 / 255


@pytest.fixture
def page(chromium, start):
    yield (page := Page(chromium))
    chromium.get("about:blank")
    if page.server:
        page.server.stop(signal.SIGINT)  # A drain would wait for the browser's idle connection.


def test_it_shows_the_queue_fill_refusals_start_and_the_pool_shrink(start, page):
    server = start("-t3", "-q2", "--thread-idle=50ms", gated=True)
    page.open(server)
    server.hold(5)
    page.wait_text("#queue dd", "2", "2")
    page.wait_text("#threads dd", "3", "0", "0")

    wait_until(lambda: server.get("/").status == 503 and page.texts("#state") == ["Refusing work"])
    assert "queue_full" in page.texts("#totals dt")

    server.gate.open()
    page.wait_text("#threads dd", "0", "1", "2")
    page.wait_text("#queue dd", "0", "2")
    page.wait_text("#state", "Serving")
    for chart in "#requests", "#queue", "#threads", "#wait", "#handler", "#connections":
        drawn = page.evaluate(f"[...document.querySelectorAll('{chart} .edge')]"
                              ".map(path => path.getAttribute('d'))")
        assert drawn and all(re.fullmatch(r"(M[\d.,]+h0)+", path) for path in drawn), chart
    assert page.driver.get_log("browser") == []


def test_percentiles_are_of_recent_requests_only(start, page):
    server = start()
    server.get("/")
    page.open(server)

    def readings():
        server.get("/sleep/30ms")
        return "–" not in (texts := page.texts("#handler dd")) and texts

    for number, unit in map(str.split, wait_until(readings)):
        assert float(number) * {"µs": 1e-6, "ms": 1e-3, "s": 1}[unit] >= 0.03
    page.wait_text("#handler dd", "–", "–", "–")


def test_it_has_a_row_for_each_worker_and_shows_a_name_as_text(start, page):
    name = "<b>blue</b> & 'green'"
    server = start("-w2", "--name", name)
    page.open(server)
    assert sorted(map(int, page.texts("#workers td:first-child"))) == sorted(server.workers())
    assert page.texts("#name") == [name]


def test_it_says_when_the_server_is_gone_and_follows_it_back(start, page):
    server = start("--drain-delay=10m")
    page.open(server)
    assert page.evaluate("document.querySelector('#gone').hidden")
    server.signal(signal.SIGTERM)
    page.wait_text("#state", "Not ready")
    server.stop(signal.SIGINT)
    page.wait_text("#state", "Unreachable")
    assert "The server is gone" in page.texts("body")[0]

    page.server = start("--admin", server.address("admin"), listen=["http"])
    page.wait_text("#state", "Serving")
    assert "The server is gone" not in page.texts("body")[0]


def test_it_loads_nothing_but_its_counters_and_fits_any_window(start, page):
    server = start()
    page.open(server)
    loaded = page.evaluate("performance.getEntriesByType('resource').map(entry => entry.name)")
    assert set(loaded) == {server.url("/stats", "admin")}

    for width, scheme in (320, "dark"), (800, "light"), (1400, "dark"):
        page.emulate(width, scheme)
        wait_until(lambda: page.evaluate(
            "document.documentElement.scrollWidth <= document.documentElement.clientWidth"))
        contrast = page.brightness("color") - page.brightness("backgroundColor")
        assert contrast > 0.7 if scheme == "dark" else contrast < -0.7
