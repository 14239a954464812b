"""The live page, in a real browser."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from chromium import open_chromium
from client import request
from control import reload_fully
from harness import SANITIZED, need, wait_until
from mappings import admin, stub, write_folder
from status_page import TAP, Page, sample, seconds

pytestmark = pytest.mark.skipif(SANITIZED, reason="the page is the same in every build")

PAGE_UP, END, HOME, RIGHT = "\ue00e\ue010\ue011\ue014"  # WebDriver's keys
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


@pytest.mark.parametrize("workers, state", [(1, "Serving."), (2, "Queueing.")])
def test_a_queue_is_queueing_only_if_a_worker_has_no_free_thread(start, page, workers, state):
    page.open(start("-w", workers))
    page.script_history([sample(second, requests=50_000, queue_depth=3,
                                threads={"busy": 4, "idle": 4, "retired": 0}) for second in (1, 2)])
    page.wait_text("#state", state)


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

    page.touch(("touchStart", page.middle("#queue .plot")), ("touchEnd",))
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
    rate, p50, _, mean = page.texts("#routes td:nth-child(n+5)")
    assert rate not in ("–", "0")
    assert seconds(p50) == pytest.approx(seconds(mean), rel=0.06, abs=5e-6)

    page.evaluate("getSelection().selectAllChildren(document.querySelector('#routes td'))")
    server.get("/a")
    page.wait_text("#routes td:nth-child(-n+2)", "GET /a", "503 × 2")
    assert page.evaluate("getSelection().toString()") == "GET /a"
    assert page.texts("#detail")[0].endswith(
        "Wasted on clients that left: 2.5 s. Learned bound: 40. Learned wait: 250 ms")
    assert page.texts("#name") == [MARKUP]
    assert page.texts("#controls, #latest, #stubs, #unlock, nav a") == []


def test_of_many_routes_the_busiest_are_listed(start, page):
    paths = [f"/{number}" for number in range(100, 220)]
    server = start(*[f"--route={path} /status/200" for path in paths])
    for path in paths + paths[20:]:
        server.get(path)
    page.open(server)
    page.wait_text("#routes td:first-child", *paths[20:])
    assert page.texts("#routes-shown") == ["The 100 busiest of 120"]
    server.get(paths[0])
    page.wait_text("#routes td:first-child", paths[0], *paths[20:-1])


def test_refusals_stay_out_of_a_routes_statuses_and_times(start, page):
    page.open(server := start("-t1", "-q1", "--route", "/a /sleep/20ms?status=503", gated=True))
    held = server.hold(2)
    assert [server.get("/a").status for _ in range(5)] == [503] * 5
    row = "#routes [data-key='/a'] td"
    page.wait_text(row, "/a", "", "503 × 5", "0", "0", "–", "–", "–")
    server.gate.open()
    assert [client.reply().status for client in held] == [200, 200]
    assert server.get("/a").status == 503
    page.wait_text(f"{row}:nth-child(-n+3)", "/a", "503 × 1", "503 × 5")
    assert min(map(seconds, page.texts(f"{row}:nth-child(n+6)"))) > 0.019


def test_a_route_that_always_fails_is_in_the_status_and_on_a_chart(start, page):
    page.open(server := start("--route", "/a /status/503"))
    wait_until(lambda: server.get("/a").status == 503 and "".join(page.texts("#status.bad"))
               .startswith("Failing. 100% of the replies are 5xx or cut."))
    assert max(page.line("#failures")[-1]) > 0
    assert page.texts("#refusals dd") == ["0"] * 3


def test_failures_waste_and_the_learned_bound_have_charts(start, page):
    page.open(start())
    page.script_history(samples := [sample(1, requests=100)] + [
        sample(second, requests=100, failed=20, wasted_seconds=1.5, learned_bound=12)
        for second in (2, 3)])
    page.wait_text("#learned dd", "12")
    assert page.read_back("#learned", 3) == ["none", "12", "12"]
    assert page.read_back("#wasted", 3) == ["0", "1.5 s", "1.5 s"]
    assert page.read_back("#failures", 3) == ["0", "20", "20"]
    page.wait_text("#status.warning #state", "Serving.")
    assert page.texts("#detail")[0].startswith("13% of the replies are 5xx or cut.")
    page.script_history([*samples, sample(4)])
    page.wait_text("#learned dd", "none")


def test_a_scroll_that_starts_on_a_chart_leaves_the_figures_in_the_present(start, page):
    page.emulate(390, "light")
    page.open(start())
    page.script_history([sample(second, requests=400 * (second > 90)) for second in range(1, 121)])
    page.wait_text("#requests dd", "400", "0")
    x, y = page.middle("#refusals .plot")
    page.touch(("touchStart", (x, y)), ("touchEnd",))
    page.wait_text("#requests dd", "0", "0")
    assert page.texts("#requests figcaption span")[0].startswith("at ")
    page.evaluate("scrollBy(0, 1)")
    page.wait_text("#requests dd", "400", "0")

    page.touch(("touchStart", (x, y)), *[("touchMove", (x, y - far)) for far in (5, 40, 80)],
               ("touchEnd",))
    wait_until(lambda: page.evaluate("scrollY") > 1)
    page.wait_poll()
    assert page.texts("#requests :is(dd, figcaption span)") == ["", "400", "0"]


def test_a_stop_is_told_by_any_last_answer_and_then_only_the_figures_are_dimmed(start, page):
    page.open(server := start("--control", "--drain-delay=10m"))
    page.hold("url === 'control'")
    page.wait_held()
    server.signal(signal.SIGTERM)
    wait_until(lambda: server.get("/readyz").status == 503)
    page.evaluate("tap.release(), void (tap.holds = (url) => url.startsWith('history'))")
    page.wait_held()
    server.stop(signal.SIGINT)
    page.server = None
    page.evaluate("tap.release()")

    page.wait_text("#state", "Unreachable.")
    assert page.texts("#events span") == ["The server was told to stop"]
    assert page.texts("#detail")[0].startswith("The server was told to stop. No answer since")
    assert page.evaluate("[...document.querySelectorAll('#status, main > *')]"
                         ".filter(e => getComputedStyle(e).opacity === '1').map(e => e.id)"
                         ) == ["status", "notices"]
    page.emulate(390, "light")
    page.evaluate("document.querySelector('#controls').scrollIntoView()")
    assert page.evaluate("scrollY > innerHeight && "
                         "document.elementFromPoint(100, 10).closest('#status') !== null")


# ---- Finding a request ----

TARGETS = "#latest .target"


def flood(server, count, path="/status/200"):
    with server.connect() as client:
        client.send(b"".join(request(f"{path}?{number}") for number in range(count)))
        for _ in range(count):
            client.reply()


def numbered(first, last):
    return [f"GET /status/200?{number}" for number in range(first, last - 1, -1)]


def test_a_request_opens_and_its_text_stays_text(start, page):
    page.open(server := start("--record=10"))
    server.get(f"/?{MARKUP}", "POST", {"X-Note": MARKUP}, MARKUP.encode())
    page.wait_text(TARGETS, f"POST /?{MARKUP}")
    page.find("#latest summary").click()
    server.get("/get")
    page.wait_text("#latest-note", "paused while you read; 1 newer")
    [text] = page.texts("#latest pre")
    assert f"\nX-Note: {MARKUP}\n" in text and text.endswith(f"\n\n{MARKUP}")
    assert page.evaluate("document.querySelectorAll('img').length") == 0
    assert page.texts(TARGETS) == [f"POST /?{MARKUP}"]
    page.find("#latest summary").click()
    page.find("h1").click()
    page.wait_text(TARGETS, "GET /get", f"POST /?{MARKUP}")


def test_each_field_finds_a_request_among_many(start, page):
    server = start("--record=1000")
    server.get("/anything/mine")
    server.get("/status/200", "PUT")
    server.get("/status/418")
    server.get("/post", "POST", body="x" * 5000 + "Needle")
    server.connect().ask("/bad", headers={"Bad Name": "x"}).reply()
    flood(server, 100)
    page.open(server)
    page.wait_text(TARGETS, *numbered(99, 80))
    page.find("body").send_keys("/")
    page.driver.switch_to.active_element.send_keys("needle")
    page.wait_text(TARGETS, "POST /post")
    assert page.texts("#found") == ["1 found in 105 requests"]

    for name, text, found in (("path", "MINE", ["GET /anything/mine"]),
                              ("method", "put", ["PUT /status/200"]),
                              ("status", "418", ["GET /status/418"]),
                              ("status", "4xx", ["GET /bad", "GET /status/418"]),
                              ("outcome", "refused", ["GET /bad"])):
        page.click("#search [type=reset]")
        page.find(f"#search [name={name}]").send_keys(text)
        page.wait_text(TARGETS, *found)
    page.enter("[name=status]", "teapot")
    page.wait_text("#search-error", "A status is a number such as 404, or a class such as 5xx")
    page.click("#routes [data-route='/post'], #routes [data-route='POST /post']")
    page.wait_text(TARGETS, "POST /post")
    assert page.texts("#search-error") == [""]
    page.driver.refresh()
    page.wait_text(TARGETS, "POST /post")


def test_a_search_is_waited_on_and_its_matches_outlast_the_record(start, page):
    page.open(server := start("--record=5"), "?path=mine")
    wait_until(lambda: any("wait=500ms" in url for url in page.evaluate("tap.urls")))
    server.get("/anything/mine", "POST", body="x" * 5000 + "end")
    page.wait_text(TARGETS, "POST /anything/mine")
    page.hold("url.startsWith('requests') && url.includes('after=')")
    page.wait_held()
    flood(server, 305)
    page.evaluate("tap.release()")
    page.wait_text("#found", "1 found in 6 requests; 300 more went by unsearched")
    page.click("#latest summary")
    page.wait_poll()
    assert page.texts("#latest pre")[0].endswith("xend")
    assert page.texts("#latest .warning") == []


def test_a_rare_request_is_found_by_searches_that_are_typed_after_it_was_dropped(start, page):
    page.open(server := start("--record=50"))
    page.wait_poll()
    page.hold("url.startsWith('history') || url.includes('after=') && url.startsWith('requests')")
    page.wait_held(2)
    server.get("/anything/M%69ne?a=b", "PUT", {"X-Tag": "blue"}, "red")
    flood(server, 30)
    page.evaluate("tap.release()")
    page.wait_text(TARGETS, *numbered(29, 10))
    page.wait_poll()
    flood(server, 50)
    assert server.get("/requests?method=PUT", kind="admin").json()["requests"] == []

    mine = ["PUT /anything/M%69ne?a=b"]
    for name, text, found in (("path", "mine", mine), ("path", "a=b", []), ("text", "a=b", mine),
                              ("text", "tag: Blue", mine), ("text", "red", mine),
                              ("method", "put", mine), ("status", "4xx", [])):
        page.enter(f"#search [name={name}]", text)
        wait_until(lambda: page.evaluate("[...new URLSearchParams(location.search)]")
                   == [[name, text]], "the search to begin")
        page.wait_text(TARGETS, *found)
        page.enter(f"#search [name={name}]", "")


def test_a_pause_holds_the_list_and_pages_lead_to_older_requests(start, page):
    server = start("--record=50")
    flood(server, 45)
    page.open(server)
    page.wait_text(TARGETS, *numbered(44, 25))
    page.click("#pause")
    server.get("/get")
    page.wait_text("#latest-note", "paused; 1 newer")
    for button, rows in (("older", numbered(24, 5)), ("older", numbered(4, 0)),
                         ("newer", numbered(24, 5)), ("newer", numbered(44, 25))):
        page.click(f"#{button}")
        page.wait_text(TARGETS, *rows)
    page.click("#pause")
    page.wait_text(TARGETS, "GET /get", *numbered(44, 26))

    page.hold("url.startsWith('requests') && url.includes('after=')")
    page.wait_held()
    flood(server, 400, "/anything")
    page.evaluate("tap.release()")
    page.wait_text("#latest details:first-child .target", "GET /anything?399")
    for first in 379, 359:
        page.click("#older")
        page.wait_text("#latest details:first-child .target", f"GET /anything?{first}")
    assert page.texts("#latest :is(.gap, .target)")[9:12] == [
        "GET /anything?350", "350 requests went by here, not all seen", "GET /get"]


def test_a_pause_outlasts_a_restart_and_the_two_records_are_not_mixed(start, page):
    page.open(server := start("--record=50"))
    flood(server, 2)
    page.wait_text(TARGETS, *numbered(1, 0))
    page.click("#pause")
    server.stop(signal.SIGINT)
    page.server = start("--record=50", "--admin", server.address("admin"), listen=["http"])
    page.server.get("/get")
    page.wait_text("#latest-note", "paused; the server has begun a new record")
    page.wait_poll()
    page.click("#latest summary")
    assert wait_until(lambda: page.texts("#latest pre"))[0].startswith("GET /status/200?1 ")
    page.click("#pause")
    page.wait_text(TARGETS, "GET /get")


@pytest.mark.parametrize("body_bytes, kept", [(0, "1,000"), (10**6, "15")])
def test_the_page_keeps_a_bounded_number_of_matches(start, page, body_bytes, kept):
    page.open(server := start("--record=5"), "?path=get")
    server.get("/get")
    [entry] = server.get("/requests", kind="admin").json()["requests"]
    page.evaluate(f"""void (tap.edits.requests = (_, query) => {{
        const after = Number(query.get("after")), last = after + {20 if body_bytes else 600};
        return {{ searched: {{ after, last }}, requests: Array.from({{ length: last - after }},
            (_, index) => ({{ ...{json.dumps(entry)}, id: after + index + 1,
                              body: "x".repeat({body_bytes}) }})) }} }})""")
    page.wait_text("#found", f"{kept} found in {kept} requests")


def test_a_request_shows_its_whole_time_in_parts_and_a_body_that_was_cut(start, page):
    server = start("--record=5", "--record-body=4k")
    server.get("/delay/0.05")
    server.get("/status/200", "POST", body="x" * 10240)
    [delayed, _] = server.get("/requests", kind="admin").json()["requests"]
    page.open(server)
    page.wait_text("#latest .tags span", "body cut")
    page.click("#latest [data-key='1'] summary")
    whole, queued, ran, other = map(seconds, wait_until(lambda: page.texts("#latest .legend dd")))
    assert seconds(page.texts("#latest .figure")[1]) == whole >= 0.05
    assert [whole, queued, ran, queued + ran + other] == pytest.approx(
        [delayed[f"{name}_us"] / 1e6 for name in ("duration", "queue", "handler", "duration")],
        rel=0.01)

    page.click("#latest [data-key='2'] summary")
    page.wait_text("#latest p.warning", "The body is cut: this is the first 4 KiB of 10 KiB. "
                   "--record-body, or memory, allowed no more.")


def test_a_body_is_shown_as_it_was_sent_with_unreadable_bytes_escaped(start, page):
    url, broken = "data:application/octet-stream;base64,////", "data:;base64," + "!" * 60
    whole = {b"\0\0\0\0\5\n\3h\xc3\xa9": "\\x00\\x00\\x00\\x00\\x05\n\\x03hé",
             b"\x89PNG\xff": r"\x89PNG\xff", url: url}
    cut = {b"\xff" * 73: r"\xff" * 64, url + "A" * 32: url + "A" * 23, broken: broken[:64]}
    server = start("--record=9", "--record-body=64")
    for body in reversed(whole | cut):
        server.get("/status/200", "POST", body=body)
    page.open(server)
    for id in range(1, 7):
        page.click(f"#latest [data-key='{id}'] summary")
    page.wait_text("#latest p.warning", *["The body is cut: this is the first 64 B of 73 B. "
                                          "--record-body, or memory, allowed no more."] * 3)
    wait_until(lambda: len(page.texts("#latest pre")) == 6, "the last row to open")
    assert [text.partition("\n\n")[2] for text in page.texts("#latest pre")] == [
        *whole.values(), *cut.values()]


def test_a_request_that_is_not_whole_says_what_it_lacks(start, page):
    server = start("--record=5", "--max-body=1k")
    assert server.connect().ask("/post", "POST", {"Content-Length": "2048"}).reply().status == 413
    server.get("/", headers={"Long": "x" * 9000})
    assert server.connect().send(b"junk\r\n\r\n").reply().status == 400
    page.open(server)
    page.wait_text("#latest .tags span", "bad_request", "incomplete", "too_large", "body cut")
    assert page.texts(TARGETS) == ["(no request line)", "GET /", "POST /post"]
    page.click("#latest [data-key='1'] summary")
    page.wait_text("#latest p.warning",
                   "The body is cut: the request ended when 0 B of 2 KiB had come.")


@pytest.mark.parametrize("query, before", [("", ["streaming"]), ("?outcome=cancelled", [])])
def test_a_stream_that_ends_is_not_left_as_it_was_first_seen(start, page, query, before):
    server = start("--record=5")
    client = server.connect().ask("/drip?numbytes=1000&duration=20&delay=0")
    assert client.reply(to_head=True).status == 200
    page.open(server, query)
    wait_until(lambda: page.texts("#found") not in ([], [""]))
    assert page.texts("#latest .tags span") == before
    client.reset()
    page.wait_text("#latest .tags span", "cancelled")


def test_the_stubs_have_hits_and_states_and_a_miss_has_its_nearest(start, page, tmp_path):
    pay = stub({"method": "POST", "url": "/pay"}, MARKUP, name=MARKUP, scenarioName="order",
               requiredScenarioState="Started", newScenarioState="paid")
    others = [stub(f"/item/{number}") for number in range(25)]
    server = start("--record=9", "--control", *write_folder(tmp_path / "stubs", *others, pay))
    page.open(server)
    page.wait_text("#scenarios :is(dt, dd)", "scenario order", "Started")
    assert [server.get("/pay", "POST").status for _ in range(2)] == [200, 404]
    page.wait_text("#scenarios dd", "paid")
    page.wait_text("#stubs details:first-child summary > *",
                   f"{MARKUP} POST /pay", "order: Started → paid", "1 hit")
    page.click("#stubs summary")
    wait_until(lambda: '"newScenarioState": "paid"' in "".join(page.texts("#stubs pre")))
    page.click("#stubs-next")
    page.wait_text("#stubs-found", "21 to 26 of 26")
    page.enter("#stub-search", "item/7")
    page.wait_text("#stubs summary > :not(:empty)", "ANY /item/7", "0 hits")

    admin(server, "POST", "scenarios/reset")
    page.wait_text("#latest .tags span", "no stub")
    page.click("#latest summary")
    [nearest] = wait_until(lambda: page.texts("#latest .nearest"))
    assert nearest.startswith(f'No stub took it; the nearest is "{MARKUP}", at ')
    assert 'scenario "order": expected the state "Started"' in nearest
    assert page.evaluate("document.querySelectorAll('img').length") == 0


# ---- Controls ----

ROUTES = "[name=routes]"


def settings(server):
    return server.get("/control", kind="admin").json()


def test_the_token_opens_the_controls_and_its_error_goes_with_its_cause(start, page):
    page.open(server := start("-t2", "-q3", "--control", "--record=5",
                              "--admin-token=open-sesame-1234"))
    assert page.texts("#controls, #search") == []
    page.hold("url.startsWith('requests')")
    page.enter("#token", "wrong\n")
    page.wait_text("#token-error", "The server does not take that token")
    page.enter("#token", "open-sesame-1234")
    assert page.texts("#token-error") == [""]
    page.click("#unlock button")
    page.evaluate("tap.release()")  # The wrong token's refusal must not cost the right one.
    page.wait_text("#found", "None yet")

    page.enter("[name=queue]", "7")
    page.enter(ROUTES, "GET /a /status/418\n\n")
    page.find("[name=ready]").send_keys(" ")
    page.wait_poll()
    page.enter("[name=threads]", "5\n")
    page.wait_text("#controls-done", "Applied")
    page.wait_text("#detail", "Not ready. Capacity 12: 5 threads + 7 queue")
    assert server.get("/a").status == 418


def test_a_good_field_beside_a_bad_one_is_not_applied_and_an_error_goes_when_mended(start, page):
    page.open(server := start("-t2", "-q3", "--control"))
    page.wait_text("#controls-done", "All that is shown is in force")
    page.enter("[name=queue]", "7")
    page.enter("[name=threads]", "0\n")
    page.wait_text(".threads [role=alert]", "threads: expected a whole number from 1 to 65536")
    assert page.texts(".queue .note, #controls-done") == [
        "Not applied. In force: 3", "Refused: nothing was applied"]
    page.enter("[name=threads]", "2")
    assert page.texts("#controls .bad:not(:empty), .threads .note p") == []
    assert page.texts("#controls-done") == ["1 field typed and not applied"]

    page.hold("options.method === 'PATCH' && !(options.signal = AbortSignal.abort())"
              " || url.startsWith('history')")
    page.wait_held()
    page.click("#apply")
    page.wait_text("#controls-error", "the server does not answer")
    page.evaluate("tap.release()")
    page.wait_text("#controls-error", "")
    assert (page.value("[name=queue]"), settings(server)["queue"]) == ("7", 3)


def test_undo_leaves_what_is_only_typed_and_discard_leaves_what_is_in_force(start, page):
    page.open(server := start("-t2", "--control"))
    page.enter("[name=threads]", "5\n")
    page.wait_text("#controls-done", "Applied")
    page.enter(ROUTES, "/a /status/418")
    page.click("#discard")
    assert (page.value("[name=threads]"), page.value(ROUTES)) == ("5", "")

    page.enter(ROUTES, "/a /status/418")
    page.click("#undo")
    page.wait_text("#controls-done",
                   "Back to the configured settings; 1 field typed and not applied")
    assert (page.value("[name=threads]"), page.value(ROUTES)) == ("2", "/a /status/418")
    assert (settings(server)["threads"], settings(server)["routes"]) == (2, [])


def test_a_change_is_marked_and_a_reload_that_drops_it_says_so_and_keeps_its_text(start, page):
    route = "/a /status/418?body=<b>x"
    page.open(server := start("-t2", "--control"))
    page.enter("[name=threads]", "5\n")
    wait_until(lambda: page.evaluate("document.querySelector('#queue .mark.change')?.textContent")
               == "threads=5", "the change's mark")
    page.enter(ROUTES, route)
    page.click("#apply")
    page.wait_text("#controls-done", "Applied")
    reload_fully(server)
    page.wait_text("#controls-done", "A reload has put the configured settings back")
    assert (page.value("[name=threads]"), page.value(ROUTES)) == ("2", "")
    assert page.texts(".note code") == ["5", route]
    page.wait_text("#events span", "Reloaded, which dropped the live changes",
                   f"A live change: set routes=[{route}]", "A live change: set threads=5")

    server.change(queue=9)
    page.wait_text("#controls-done", "The settings have changed since")
    page.click(".routes [data-action=typeAgain]")
    page.click("#apply")
    page.wait_text("#controls-done", "Applied")
    assert server.get("/a").status == 418


def test_apply_never_drops_a_route_that_was_added_meanwhile(start, page):
    mine, theirs, late = (f"/{name} /status/200" for name in ("mine", "theirs", "late"))
    page.open(server := start("--control"))
    page.enter(ROUTES, mine)
    server.change(routes=[theirs])
    page.wait_text(".routes .note code", f"+ {theirs}")
    page.click("#apply")
    assert page.texts("#controls-done") == ["Not applied: first choose what to keep"]
    page.click("[data-action=keepBoth]")

    # Too late for the page to have seen it.
    page.hold("options.method === 'PATCH'")
    page.click("#apply")
    page.wait_held()
    server.change(routes=[theirs, late])
    page.evaluate("tap.release()")
    page.wait_text(".routes .note code", f"+ {late}")
    assert settings(server)["routes"] == [theirs, late]
    page.click("[data-action=keepBoth]")

    page.hold("options.method === 'PATCH'")
    page.click("#apply")
    page.wait_held()
    server.change(threads=3)
    page.evaluate("tap.release()")
    page.wait_text("#controls-done", "Applied")
    assert (settings(server)["routes"], settings(server)["threads"]) == ([mine, theirs, late], 3)


# ---- The whole ----


def test_it_loads_nothing_from_elsewhere_and_fits_any_window(start, page):
    server = start("--control", "--record=10")
    admin(server, "POST", "mappings", stub("/" + "long" * 100, scenarioName="wide" * 50))
    server.get("/anything/" + "long" * 100)
    page.open(server)
    wait_until(lambda: page.texts("#latest summary"))
    page.find("#latest summary").click()
    wait_until(lambda: page.texts("#stubs summary") and page.texts("#controls"))
    loaded = page.evaluate("performance.getEntriesByType('resource').map(entry => entry.name)")
    assert {url.partition("?")[0] for url in loaded} == {
        server.url(path, "admin")
        for path in ("/history", "/stats", "/control", "/requests", "/stubs")}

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
