"""The live page, in a real browser."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from chromium import open_chromium
from harness import SANITIZED, need, wait_until
from status_page import TAP, Page, sample, seconds

pytestmark = pytest.mark.skipif(SANITIZED, reason="the page is the same in every build")

PAGE_UP, END, HOME, RIGHT = "\ue00e\ue010\ue011\ue014"  # WebDriver's keys
SELECT_ALL = "\ue009a\ue000"
HARMLESS = "network", "recommendation"
MARKUP = "<img/src=x/onerror=alert(1)><b>&amp;"


@pytest.fixture(scope="module")
def chromium():
    with open_chromium() as driver:
        driver.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": TAP})
        yield driver


@pytest.fixture(scope="module", autouse=True)
def sleepers(start_shared):
    """A server and its one client for each duration. They begin first, so that no test waits."""
    servers = {duration: start_shared() for duration in ("20ms", "6s")}
    return {duration: (server, server.connect().ask(f"/sleep/{duration}"))
            for duration, server in servers.items()}


@pytest.fixture
def page(chromium, start):
    page = Page(chromium)
    page.emulate(1400, "light")
    yield page
    errors = [entry for entry in chromium.get_log("browser") if entry["source"] not in HARMLESS]
    chromium.get("about:blank")
    if page.server:
        page.server.stop(signal.SIGINT)  # A drain would wait for the browser's idle connection.
    assert errors == []


def test_an_idle_server_says_so_with_its_capacity(start, page):
    page.open(start("-t8", "-q16", "--thread-idle=50ms"))
    page.wait_text("#status", "Idle. Capacity 24: 8 threads + 16 queue")
    page.wait_text("#threads dd", "0", "1", "7")


def test_it_follows_the_queue_until_it_is_full_and_then_a_drain(start, page):
    server = start("-t3", "-q2", "--drain-delay=10m", gated=True)
    server.hold(4)
    page.open(server)
    page.wait_text("#state", "Queueing.")
    page.wait_text("#workers .warning td:nth-child(-n+4)",
                   str(server.workers()[0]), "busy", "3 / 3", "1 / 2")

    server.hold(1)
    assert [server.get("/").status for _ in range(3)] == [503] * 3
    assert server.connect().ask("/", headers={"Bad Name": "x"}).reply().status == 400
    page.wait_text("#status", "Full. Refusing work (queue_full). Capacity 5: 3 threads + 2 queue")
    page.wait_text("#queue dd", "2", "2")
    page.wait_text("#totals [data-key=refused] dd",
                   "4", "queue_full 3 (75%)", "bad_request 1 (25%)")

    server.signal(signal.SIGTERM)
    page.wait_text("#status", "Draining. 5 requests in the pool")


def test_each_event_leaves_a_notice_and_a_mark(start, page, tmp_path):
    (config := tmp_path / "conf").write_text("")
    server = start("--config", config, gated=True)
    server.hold(1)
    [worker] = server.workers()
    server.kill(worker)
    server.wait_stats(worker_starts=2)
    page.open(server)
    server.signal(signal.SIGHUP)
    server.wait_log("reloaded")
    config.write_text("<b>x = 1\n")
    server.signal(signal.SIGHUP)
    cause = server.wait_log("serve on: (.*)")[1]
    assert "<b>x" in cause
    notices = [f"A reload failed, and the old workers serve on: {cause}", "Reloaded",
               f"A worker died: worker {worker} was killed by SIGKILL (signal 9)"]
    page.wait_text("#events span", *notices)

    os.killpg(server.pid, signal.SIGKILL)
    server.wait()
    page.wait_text("#state", "Unreachable.")
    page.server = start("--admin", server.address("admin"), listen=["http"])
    page.wait_text("#events span", "The server restarted", *notices)
    page.wait_text("#state", "Idle.")
    assert page.evaluate("[...document.querySelectorAll('#queue .mark')].map(m => m.dataset.kind)"
                         ) == ["restart", "reload_failed", "reload", "crash", "start"]
    page.find("#dismiss").click()
    page.wait_poll()
    assert page.texts("#notices") == []


def test_after_a_sleep_it_shows_what_happened_and_unobserved_time_is_a_gap(start, page):
    page.open(start())
    page.find("#window [value='600']").click()
    samples = [sample(second, requests=400 * (second in (50, 120))) for second in range(1, 191)]
    page.script_history(samples[:10])
    wait_until(lambda: page.line("#requests") == [[0] * 10])

    page.evaluate("void (tap.awake = new Promise(wake => tap.wake = wake), tap.skipped += 180e3)")
    page.script_history(samples)
    page.evaluate("tap.wake()")
    wait_until(lambda: len(page.line("#requests")[0]) == 190)
    [line] = page.line("#requests")
    assert [second for second, height in enumerate(line, 1) if height] == [50, 120]
    assert page.texts("#state") == ["Idle."]

    page.script_history([sample(230 + id, id=id, requests=20) for id in (1, 2, 3)], started=230)
    wait_until(lambda: list(map(len, page.line("#requests"))) == [190, 3])
    assert page.read_back("#requests", 4) == ["0", "20", "20", "20"]


def test_a_server_that_holds_clients_back_is_full(start, page):
    server = start("-t8", "-q16", "--when-full=block")
    with subprocess.Popen([need("wrk"), "-t1", "-c200", "-d1m", server.url("/sleep/20ms")],
                          stdout=subprocess.DEVNULL) as wrk:
        try:
            page.open(server)
            page.wait_text("#status",
                           "Full. Holding clients back. Capacity 24: 8 threads + 16 queue")
        finally:
            wrk.kill()


def test_one_request_a_second_is_a_steady_one(start, page):
    page.open(start())
    counts = [1, 0, 2, 1, 1, 0, 2, 0, 2, 1, 1, 0, 1, 2, 1, 1]
    page.script_history([sample(second, requests=count) for second, count in enumerate(counts, 1)])
    wait_until(lambda: list(map(len, page.line("#requests"))) == [16])
    assert page.read_back("#requests", 16) == ["1"] * 16


def test_slow_requests_past_capacity_have_a_steady_status(start, page):
    page.open(start())
    busy = {"busy": 8, "idle": 0, "retired": 0}
    waves = [sample(second, threads=busy, queue_depth=8, requests=8) if second % 2 else
             sample(second, threads=busy, queue_depth=16, rejected={"queue_full": 5})
             for second in range(1, 9)]
    page.script_history(waves[:4])
    page.wait_text("#state", "Full.")
    page.evaluate("tap.states = []")
    for count in 5, 6, 7:
        page.script_history(waves[:count])
        wait_until(lambda: len(page.line("#queue")[0]) == count)
    assert page.evaluate("tap.states") == ["Full."]


def test_one_malformed_request_is_no_alarm(start, page):
    page.open(server := start())
    assert server.connect().ask("/", headers={"Bad Name": "x"}).reply().status == 400
    wait_until(lambda: page.texts("#refusals dd")[2] not in ("–", "0"))
    assert page.texts("#refusals dd")[:2] == ["0", "0"]
    assert set(page.evaluate("tap.states")) <= {"Connecting.", "Starting.", "Idle.", "Serving."}
    assert page.texts(".bad:not(:empty), #status.warning, #notices") == []


def worker_of_the_browser(server):
    rows = map(str.split, Path("/proc/net/tcp").read_text().splitlines())
    sockets = {f"socket:[{row[9]}]" for row in rows
               if row[1].endswith(f":{server.port('admin'):04X}") and row[3] == "01"}
    return next(pid for pid in server.workers()
                if sockets & {fd.resolve().name for fd in Path(f"/proc/{pid}/fd").iterdir()})


def test_a_suspended_worker_is_flagged_though_it_has_the_pages_connection(start, page):
    page.open(server := start("-w3", "-t2", "-q3"))
    assert sorted(map(int, page.texts("#workers td:first-child"))) == sorted(server.workers())
    with server.frozen(worker := worker_of_the_browser(server)):
        page.wait_text("#workers .bad td:nth-child(-n+2)", str(worker), "suspended")
        page.wait_text("#status.warning",
                       f"Idle. Worker {worker} is suspended. Capacity 10: 4 threads + 6 queue")
    page.wait_text("#status", "Idle. Capacity 15: 6 threads + 9 queue")
    assert "Unreachable." not in page.evaluate("tap.states")


def test_refusals_do_not_flatten_the_served_line_and_a_touch_or_key_reads_the_past(start, page):
    page.open(start())
    page.script_history([sample(second, requests=400 if second > 90 else 200,
                                rejected={"queue_full": 90_000}) for second in range(1, 121)])
    page.wait_text("#refusals dd", "90K", "0", "0")
    assert min(page.line("#requests")[0]) > 50

    middle = page.evaluate("(({ x, y, width }) => ({ x: x + width / 2, y: y + 50 }))"
                           "(document.querySelector('#queue .plot').getBoundingClientRect())")
    for kind, points in ("touchStart", [middle]), ("touchEnd", []):
        page.driver.execute_cdp_cmd("Input.dispatchTouchEvent",
                                    {"type": kind, "touchPoints": points})
    page.wait_poll()
    assert page.texts("#requests dd")[0] == "200"
    page.find("#queue .plot").send_keys(END)
    assert page.texts("#requests dd")[0] == "400"
    page.find("#queue .plot").send_keys(PAGE_UP * 3)
    assert page.texts("#requests dd")[0] == "200"


def test_routes_and_a_selection_that_outlasts_updates(start, page):
    page.open(server := start("--route", "GET /a /status/503", "--name", MARKUP))
    page.evaluate("void (tap.edits.stats = (stats) => ({ ...stats, wasted_seconds: 2.5, "
                  "learned_bound: 40, learned_wait_seconds: 0.25 }))")
    server.get("/a")
    page.wait_text("#routes td:nth-child(-n+2)", "GET /a", "503 × 1")
    rate, p50, _, mean = page.texts("#routes td:nth-child(n+3)")
    assert rate not in ("–", "0")
    assert seconds(p50) == pytest.approx(seconds(mean), rel=0.06, abs=5e-6)

    page.evaluate("getSelection().selectAllChildren(document.querySelector('#routes td'))")
    server.get("/a")
    page.wait_text("#routes td:nth-child(-n+2)", "GET /a", "503 × 2")
    assert page.evaluate("getSelection().toString()") == "GET /a"
    assert page.texts("#detail")[0].endswith(
        "Wasted on clients that left: 2.5 s. Learned bound: 40. Learned wait: 250 ms")
    assert page.texts("#name") == [MARKUP]
    assert page.texts("#controls, #latest, #unlock") == []


def test_a_request_opens_and_its_text_stays_text(start, page):
    page.open(server := start("--record=10"))
    server.get(f"/?{MARKUP}", "POST", {"X-Note": MARKUP}, MARKUP.encode())
    page.wait_text("#latest .target", f"POST /?{MARKUP}")
    page.find("#latest summary").click()
    server.get("/get")
    page.wait_poll()
    [text] = page.texts("#latest pre")
    assert f"\nX-Note: {MARKUP}\n" in text and text.endswith(f"\n\n{MARKUP}")
    assert page.evaluate("document.querySelectorAll('img').length") == 0
    assert page.texts("#latest .target") == [f"POST /?{MARKUP}"]
    page.find("#latest summary").click()
    page.find("h1").click()
    page.wait_text("#latest .target", "GET /get", f"POST /?{MARKUP}")


def test_the_controls_ask_for_the_token_and_show_an_error_beside_its_field(start, page):
    def enter(selector, text):
        page.find(selector).send_keys(SELECT_ALL + text)

    page.open(server := start("-t2", "-q3", "--control", "--admin-token=open-sesame-1234"))
    assert page.texts("#controls") == []
    enter("#token", "wrong\n")
    page.wait_text("#token-error", "The server does not take that token")
    enter("#token", "open-sesame-1234\n")
    page.wait_text("#undo", "Undo all changes")

    enter("[name=queue]", "7")
    enter("[name=threads]", "0\n")
    page.wait_text(".threads [role=alert]", "threads: expected a whole number from 1 to 65536")
    enter("[name=routes]", "GET /a /status/418\n\n")
    page.find("[name=ready]").click()
    page.wait_poll()
    enter("[name=threads]", "5\n")
    page.wait_text("#controls-done", "Applied")
    assert page.texts("#controls .bad:not(:empty)") == []
    page.wait_text("#detail", "Not ready. Capacity 12: 5 threads + 7 queue")
    assert server.get("/a").status == 418

    page.find("#undo").click()
    page.wait_text("#detail", "Capacity 5: 2 threads + 3 queue")
    wait_until(lambda: page.find("[name=threads]").get_property("value") == "2")


def test_it_loads_nothing_from_elsewhere_and_fits_any_window(start, page):
    server = start("--control", "--record=10")
    server.get("/anything/" + "long" * 100)
    page.open(server)
    wait_until(lambda: page.texts("#latest summary"))
    page.find("#latest summary").click()
    loaded = page.evaluate("performance.getEntriesByType('resource').map(entry => entry.name)")
    assert {url.partition("?")[0] for url in loaded} == {
        server.url(path, "admin") for path in ("/history", "/stats", "/control", "/requests")}

    for width, scheme in (320, "dark"), (800, "light"), (1400, "dark"):
        page.emulate(width, scheme)
        wait_until(lambda: page.evaluate(
            "document.documentElement.scrollWidth <= document.documentElement.clientWidth"))
        card = page.brightness("#threads", "backgroundColor")
        contrast = page.brightness("body", "color") - card
        assert contrast > 0.7 if scheme == "dark" else contrast < -0.7
        retired = page.brightness("#threads g.stack .fill", "fill")
        assert abs(retired - card) > 0.35


@pytest.mark.parametrize("duration", ["20ms", "6s"])
def test_a_page_opened_later_shows_a_p50_within_five_percent(sleepers, page, duration):
    server, client = sleepers[duration]
    assert client.reply().status == 200
    page.open(server)
    page.find("#window [value='600']").click()
    wait_until(lambda: page.line("#handler"))
    page.find("#handler .plot").send_keys(HOME)

    def step():
        text = page.texts("#handler dd")[0]
        page.find("#handler .plot").send_keys(RIGHT)
        return text.strip("–")

    p50 = wait_until(step)
    assert seconds(p50) == pytest.approx(server.stats()["handler_seconds"]["sum"], rel=0.05)
