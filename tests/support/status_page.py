"""The live page in a browser, with a tap on what it asks of its server."""

import json
import re

from harness import wait_until

# Runs before the page, and makes it poll sooner. A test can hold its calls, move its clock, and
# edit or replace replies. A call for which `tap.holds(url, options)` is true is not sent until
# `tap.release()`.
TAP = """
window.tap = { awake: Promise.resolve(), skipped: 0, polls: 0, edits: {}, states: [], urls: [] };
tap.held = [];
tap.release = () => (tap.holds = null, tap.held.splice(0).forEach((send) => send()));
const realFetch = fetch, realNow = performance.now.bind(performance);
performance.now = () => realNow() + tap.skipped;
const realTimeout = setTimeout;
window.setTimeout = (run, ms) => realTimeout(run, ms <= 500 ? ms / 4 : ms);
window.fetch = async (url, options) => {
  const [path, query] = url.split("?");
  tap.polls += path === "history";
  tap.urls.push(url);
  if (tap.holds?.(url, options)) await new Promise((send) => tap.held.push(send));
  const edit = tap.edits[path];
  const reply = await realFetch(url, options);
  const body = await reply.json();
  await tap.awake;
  const edited = edit?.(body, new URLSearchParams(query)) ?? body;
  return Response.json(edited, { status: reply.status, headers: reply.headers });
};
new MutationObserver(() => {
  const state = document.getElementById("state")?.textContent;
  if (state && state !== tap.states.at(-1)) tap.states.push(state);
}).observe(document, { subtree: true, childList: true });
"""

EPOCH = 1_800_000_000
SELECT_ALL, BACKSPACE = "\ue009a\ue000", "\ue003"  # WebDriver's keys


def sample(second, **figures):
    """One of /history's, for an idle `-t8 -q16`, that ends `second` seconds after EPOCH."""
    counts = ("requests failed cancelled messages accepted bytes_in bytes_out queue_depth "
              "connections wasted_seconds learned_bound")
    return dict.fromkeys(counts.split(), 0) | {
        "id": second, "time": EPOCH + second, "seconds": 1, "rejected": {}, "queue_limit": 16,
        "threads": {"busy": 0, "idle": 1, "retired": 7}, "blocked_workers": 0,
        "queue_wait_seconds": None, "handler_seconds": None} | figures


def seconds(text):
    number, unit = text.split()
    return float(number) * {"µs": 1e-6, "ms": 1e-3, "s": 1}[unit]


class Page:
    def __init__(self, driver):
        self.driver = driver
        self.server = None

    def open(self, server, query=""):
        self.server = server
        self.driver.get_log("browser")
        self.driver.get(server.url(f"/{query}", "admin"))
        wait_until(lambda: self.texts("#workers td"), "the first figures")

    def evaluate(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def click(self, selector):
        """By the keyboard, as the page may move under a pointer."""
        wait_until(lambda: self.texts(selector), selector)
        self.find(selector).send_keys("\n")

    def enter(self, selector, text):
        wait_until(lambda: self.texts(selector), selector)
        self.find(selector).send_keys(SELECT_ALL + BACKSPACE + text)

    def value(self, selector):
        return self.find(selector).get_property("value")

    def hold(self, condition):
        """Holds the calls for which this is true of `url` and `options`."""
        self.evaluate(f"void (tap.holds = (url, options) => {condition})")

    def wait_held(self, count=1):
        wait_until(lambda: self.evaluate("tap.held.length") == count, f"{count} held calls")

    def touch(self, *steps):
        """Each is a kind of event, and where the finger then is, if it is down."""
        for kind, *points in steps:
            self.driver.execute_cdp_cmd("Input.dispatchTouchEvent", {
                "type": kind, "touchPoints": [{"x": x, "y": y} for x, y in points]})

    def middle(self, selector):
        return self.evaluate("(({ x, y, width, height }) => [x + width / 2, y + height / 2])"
                             f"(document.querySelector({selector!r}).getBoundingClientRect())")

    def texts(self, selector):
        """Of the elements that are shown."""
        return self.evaluate(f"[...document.querySelectorAll({selector!r})]"
                             ".filter(e => e.checkVisibility()).map(e => e.innerText)")

    def wait_text(self, selector, *expected):
        wait_until(lambda: self.texts(selector) == list(expected),
                   lambda: f"{selector} showing {expected}: saw {self.texts(selector)}")

    def wait_poll(self):
        """Until a poll that begins after this call has been shown."""
        polls = self.evaluate("tap.polls")
        wait_until(lambda: self.evaluate("tap.polls") >= polls + 2, "a poll")

    def script_history(self, samples, started=0):
        """From now on /history has these samples, and its time is that of the last."""
        self.evaluate(f"""void (tap.edits.history = (_, query) => ({{
            started: {EPOCH + started}, now: {samples[-1]["time"]}, events: [],
            samples: {json.dumps(samples)}.filter(({{ id }}) => id > query.get("after")) }}))""")

    def read_back(self, chart, count):
        """The first reading of a chart for each of the last `count` samples, oldest first."""
        return self.evaluate(f"""(() => {{
            const plot = document.querySelector("{chart} .plot");
            const press = (key) => plot.dispatchEvent(new KeyboardEvent("keydown", {{ key }}));
            const texts = Array.from({{ length: {count} }}, () => {{
                press("ArrowLeft");
                return document.querySelector("{chart} dd").textContent;
            }});
            press("Escape");
            return texts.reverse();
        }})()""")

    def line(self, chart):
        """The first series of a chart: for each unbroken stretch, how high each point is."""
        floor = self.evaluate(f"document.querySelector('{chart} .grid').getBBox().y")
        path = self.evaluate(f"[...document.querySelectorAll('{chart} .edge')].at(-1)"
                             ".getAttribute('d')")
        return [[round(floor - float(y)) for y in stretch.split(",")[1::2]]
                for stretch in re.findall(r"M(.*?)h0", path)]

    def emulate(self, width, scheme):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False})
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def brightness(self, selector, style):
        colour = self.evaluate(f"getComputedStyle(document.querySelector({selector!r})).{style}")
        return sum(map(int, re.findall(r"\d+", colour))) / 3 / 255
