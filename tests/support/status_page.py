"""The live page in a browser, with a tap on what it asks of its server."""

import json
import re

from harness import wait_until

# Runs before the page, and makes it poll sooner. A test can hold its calls, move its clock, and
# edit or replace replies.
TAP = """
window.tap = { awake: Promise.resolve(), skipped: 0, polls: 0, edits: {}, states: [] };
const realFetch = fetch, realNow = performance.now.bind(performance);
performance.now = () => realNow() + tap.skipped;
const realTimeout = setTimeout;
window.setTimeout = (run, ms) => realTimeout(run, ms === 500 ? 250 : ms);
window.fetch = async (url, options) => {
  const [path, query] = url.split("?");
  tap.polls += path === "history";
  const edit = tap.edits[path];
  const reply = await realFetch(url, options);
  const body = await reply.json();
  await tap.awake;
  const edited = edit?.(body, new URLSearchParams(query)) ?? body;
  return Response.json(edited, { status: reply.status });
};
new MutationObserver(() => {
  const state = document.getElementById("state")?.textContent;
  if (state && state !== tap.states.at(-1)) tap.states.push(state);
}).observe(document, { subtree: true, childList: true });
"""

EPOCH = 1_800_000_000


def sample(second, **figures):
    """One of /history's, for an idle `-t8 -q16`, that ends `second` seconds after EPOCH."""
    counts = "requests cancelled messages accepted bytes_in bytes_out queue_depth connections"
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

    def open(self, server):
        self.server = server
        self.driver.get_log("browser")
        self.driver.get(server.url("/", "admin"))
        wait_until(lambda: self.texts("#workers td"), "the first figures")

    def evaluate(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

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
