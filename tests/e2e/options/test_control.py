"""/control, and who may use it and /requests."""

import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from control import reload, with_and_without_master
from harness import ROOT, SANITIZER_REPORT, TPOOLD, environment, need, run_tpoold, wait_until
from mappings import admin, stub, write_folder

DEFAULTS = {"threads": 32, "queue": 1024, "when_full": "reject", "queue_timeout": "off",
            "queue_target": "auto", "handler_timeout": "off", "ready": True, "routes": [],
            "fallback": None}
CALLS = [("/control", "GET"), ("/control", "PATCH"), ("/control", "DELETE"),
         ("/requests", "GET"), ("/requests", "DELETE")]


def control(server, method="GET", body=None, headers=()):
    return server.get("/control", method, headers, body, "admin")


def events(server):
    history = server.get("/history", kind="admin").json()
    return [(event["kind"], event.get("cause")) for event in history["events"]]


def limits(server):
    return [worker["queue_limit"] for worker in server.stats()["workers"]]


def statuses(server, headers=()):
    return {server.get(path, method, headers, "{}", "admin").status for path, method in CALLS}


@with_and_without_master
def test_a_change_is_made_logged_and_undone(start, mode):
    server = start("--control", "--route", "/old /status/201", *mode)
    configured = DEFAULTS | {"routes": ["/old /status/201"]}
    client = server.connect()
    assert control(server).json() == configured

    wanted = {"threads": 2, "queue": 0, "when_full": "block", "queue_timeout": "250ms",
              "queue_target": "off", "handler_timeout": "20s", "ready": False,
              "routes": ["GET /new /status/202"], "fallback": "/status/418"}
    assert server.change(**wanted) == wanted
    paths = "/new", "/old", "/readyz"
    assert [client.get(path).status for path in paths] == [202, 418, 503]
    stats = server.stats()
    assert (sum(stats["threads"].values()), stats["when_full"]) == (2, "block")
    server.wait_log(r"control: set threads=2 queue=0 .* routes=\[GET /new /status/202\]")

    assert server.change(fallback=None) == wanted | {"fallback": None}
    assert control(server, "DELETE").json() == configured
    assert [client.get(path).status for path in paths] == [404, 201, 200]
    server.wait_log("control: back to the configured settings")


@with_and_without_master
def test_each_live_change_is_an_event(start, tmp_path, mode):
    server = start("--control", *write_folder(tmp_path), *mode)
    server.change(routes=["/a /status/503"], threads=2)
    assert control(server, "PATCH", '{"threads": 0}').status == 400
    assert admin(server, "POST", "mappings", stub("/b")).status == 201
    control(server, "DELETE")
    assert events(server) == [("start", None),
                              ("control", "set threads=2 routes=[/a /status/503]"),
                              ("control", "changed the stubs, by POST /__admin/mappings"),
                              ("control", "back to the configured settings")]


def test_a_reload_says_whether_it_dropped_changes(start, tmp_path):
    server = start("--control", *write_folder(tmp_path))
    dropped = "the reload has dropped the changes; back to the configured settings"
    for change, cause in [(lambda: server.change(threads=2), dropped), (lambda: None, None),
                          (lambda: admin(server, "POST", "mappings", stub("/b")), dropped)]:
        change()
        count = len(events(server))
        reload(server)
        assert wait_until(lambda: events(server)[count:], "the event") == [("reload", cause)]


@with_and_without_master
def test_a_change_with_an_old_etag_is_not_made(start, mode):
    server = start("--control", *mode)
    first = control(server).headers["etag"]
    made = control(server, "PATCH", '{"routes": ["/a /status/201"]}', [("If-Match", first)])
    assert made.status == 200 and first != made.headers["etag"] == control(server).headers["etag"]
    for method in "PATCH", "DELETE":
        assert control(server, method, '{"routes": []}', [("If-Match", first)]).status == 412
    assert server.get("/a").status == 201
    undone = control(server, "DELETE", headers=[("If-Match", made.headers["etag"])])
    assert (undone.status, undone.headers["etag"]) == (200, first)


def test_of_changes_that_saw_the_same_settings_one_is_made(start):
    server = start("--control", "-w3")
    for first in range(1, 200, 12):
        seen = [("If-Match", control(server).headers["etag"])]
        clients = {queue: server.connect("admin") for queue in range(first, first + 12)}
        for queue, client in clients.items():
            client.ask("/control", "PATCH", seen, json.dumps({"queue": queue}))
        answers = {queue: client.reply().status for queue, client in clients.items()}
        assert sorted(answers.values()) == [200] + [412] * 11
        assert answers[control(server).json()["queue"]] == 200
        for client in clients.values():
            client.close()


def test_a_bad_change_changes_nothing(start):
    server = start("--control")
    for rest, field, cause in [
            ('"threads": 0', "threads", "from 1 to"), ('"threads": 1.5', "threads", "whole"),
            ('"threads": null', "threads", "whole"), ('"threads": [1]', "threads", "not a list"),
            ('"threads": {}', "threads", "object"), ('"queue": 2', "queue", "twice"),
            ('"threads": "1\\u0000"', "threads", "NUL"), ('"workers": 2', "workers", "only these"),
            ('"log_file": "x"', "log_file", "only these"), ('"routes": "/a /"', "routes", "list"),
            ('"routes": [1]', "routes", "strings"), ('"routes": ["a"]', "routes", "'a'"),
            ('"routes": ["/a /", "/b /sleep/abc"]', "routes", "/b /sleep/abc"),
            (f'"routes": ["/a /sleep/0?file={__file__}"]', "routes", "file"),
            (f'"fallback": "/sleep/0?file={__file__}"', "fallback", "file"),
            ('"fallback": "/nowhere"', "fallback", "/nowhere"), ("", None, "not valid JSON")]:
        reply = control(server, "PATCH", f'{{"queue": 1, {rest}}}')
        assert (reply.status, reply.json()["field"]) == (400, field), rest
        assert cause in reply.json()["error"]
    assert control(server).json() == DEFAULTS and "control:" not in server.log

    typed = '\ufeff{"When-Full": "BLOCK", "queue": " 7", "queue_timeout": 1.5}\r\n'
    assert control(server, "PATCH", typed).json() == DEFAULTS | {
        "when_full": "block", "queue": 7, "queue_timeout": "1500ms"}


def test_the_bound_is_exact_and_accepted_work_finishes(start):
    server = start("--control", "-t1", "-q1", gated=True)
    held = server.hold(2)
    server.change(threads=3, queue=2)
    server.wait_stats(busy=2, queue_depth=0)
    held += server.hold(3)
    assert server.get().status == 503

    server.change(threads=1, queue=0)
    server.gate.release(4)
    server.wait_stats(requests=4, busy=1)
    assert server.get().status == 503
    server.gate.release()
    assert [client.reply().status for client in held] == [200] * 5
    server.hold(1)
    assert server.get().status == 503


def test_new_deadlines_hold_for_requests_that_are_there(start):
    server = start("--control", "-t1", "-q2", gated=True)
    server.may_lose_workers = True
    running, waiting = server.hold(2)
    server.change(queue_timeout="1ms")
    assert waiting.reply().headers["x-tpoold-refused"] == "queue_timeout"
    control(server, "PATCH", '{"handler_timeout": "1s"}')
    assert running.reply().status == 504


def test_room_lets_in_those_that_were_held_back(start):
    server = start("--control", "-t1", "-q0", "--when-full=block", gated=True)
    server.hold(1)
    clients = [server.connect().ask() for _ in range(3)]
    server.change(threads=2)
    assert [client.reply().status for client in clients] == [200] * 3


def test_only_new_routes_start_their_sequences_again(start):
    server = start("--control", "-w2", "--route", "/a /sleep/0?sequence=201,202,203")
    seen = [server.get("/a").status]
    for step in (lambda: server.change(threads=2), lambda: control(server, "DELETE"),
                 lambda: server.change(routes=control(server).json()["routes"])):
        step()
        seen += [server.get("/a").status, server.get("/a").status]
    assert seen == [201, 202, 203, 201, 202, 201, 202]


def test_a_later_worker_has_the_changes_and_a_reload_drops_them(start):
    server = start("--control", "-w2")
    routes = [f"GET /route/{number}/{{id}} /status/202" for number in range(3000)]
    server.change(queue=5, routes=routes)
    assert limits(server) == [5, 5]
    server.kill(*server.workers())
    wait_until(lambda: server.log.count("starting another") == 2, "the replacements")
    assert server.get("/route/2999/a").status == 202
    assert control(server).json() == DEFAULTS | {"queue": 5, "routes": routes}

    server.signal(signal.SIGHUP)
    server.wait_log("the reload has dropped the changes")
    wait_until(lambda: limits(server) == [1024, 1024], "the new workers")
    assert control(server).json() == DEFAULTS


def test_a_call_waits_for_a_stopped_worker_until_it_dies(start):
    server = start("--control", "-w2")
    stopped = server.workers()[0]
    with server.frozen(stopped):
        calls = [server.connect("admin").ask("/control", "PATCH", body=body)
                 for body in ('{"queue": 5}', '{"threads": 3}', '{"ready": true}')]
        wait_until(lambda: server.log.count("control: set") == 3, "the changes")
        calls.pop().reset()
        assert all(call.is_quiet() for call in calls)
        server.kill(stopped)
    assert [call.reply().json() for call in calls] == [DEFAULTS | {"queue": 5, "threads": 3}] * 2


def test_a_server_that_stops_takes_no_change(start):
    server = start("--control", "--drain-delay=1m")
    server.signal(signal.SIGTERM)
    server.wait_stats(ready=False)
    assert control(server, "PATCH", '{"queue": 1}').status == 503
    server.stop(signal.SIGINT)


def test_both_are_off_unless_asked_for(start):
    server = start()
    assert statuses(server) == {404}
    assert "--control" in control(server).json()["error"]
    assert {"control": False, "record": 0, "needs_token": False}.items() <= server.stats().items()
    assert start("--control", "--record=1").get("/control").status == 404


def test_no_page_of_another_origin_can_use_them(start):
    server = start("--control", "--record=1")
    for headers in ({"Host": "rebound.example:80"}, {"Host": "127.0.0.1.example"},
                    {"Host": "localhost.example"}, {"Origin": "http://other.example"},
                    {"Origin": "null"}, {"Host": "localhost:1", "Origin": "http://localhost:2"},
                    {"Sec-Fetch-Site": "cross-site"}, {"Sec-Fetch-Site": "same-site"}):
        assert statuses(server, headers) == {403}, headers
    for headers in ({"Host": "127.0.0.1:1"}, {"Host": "[::1]:1"}, {"Sec-Fetch-Site": "none"},
                    {"Host": "LocalHost:1", "Origin": "http://localhost:1"}):
        assert statuses(server, headers) == {200}, headers
    assert server.get("/control", "POST", body="{}", kind="admin").status == 405
    assert server.get("/", kind="admin").headers["x-frame-options"] == "DENY"


def test_a_token_is_required_exact_and_never_shown(start):
    server = start("--control", "--record=7", "--admin-token", "s3cret")
    assert statuses(server) == {401}
    for wrong in "Bearer s3cre", "Bearer s3cret1", "Bearer S3CRET", "Bearer", "Basic s3cret":
        assert statuses(server, {"Authorization": wrong}) == {401}
    assert statuses(server, {"Authorization": "bearer s3cret", "Host": "a.example"}) == {200}
    assert {"control": True, "record": 7, "needs_token": True}.items() <= server.stats().items()
    assert "s3cret" not in server.log + run_tpoold("--check", "--admin-token", "s3cret").stdout


@pytest.mark.parametrize("flag", ["--control", "--record=1"])
def test_admin_beyond_this_machine_needs_a_token(flag):
    done = run_tpoold("--check", flag, "--admin", ":9")
    assert done.returncode == 2 and "needs --admin-token" in done.stderr
    for flags in [":9", "--admin-token=a"], ["[::1]:9"], ["127.1.2.3:9"], ["unix:a"]:
        assert run_tpoold("--check", flag, "--admin", *flags).returncode == 0


def test_a_thousand_changes_under_load_fail_no_request(start):
    server = start("--control", "--record=100", "-w2", "--route", "/work /sleep/0")
    finished = threading.Event()

    def load(client):
        seen = set()
        while not finished.is_set():
            reply = client.get("/work")
            seen.add(reply.status)
            if reply.headers.get("connection") == "close":  # to move it to an idle worker
                client = server.connect()
        return seen

    with ThreadPoolExecutor(4) as pool:
        loads = [pool.submit(load, server.connect()) for _ in range(4)]
        try:
            admin = server.connect("admin")
            for turn in range(1000):
                wanted = {"threads": 1 + turn % 7, "queue": 4 + turn % 5,
                          "when_full": ["reject", "block"][turn % 2],
                          "routes": [f"/work /sleep/{turn % 3}ms?body={turn}"]}
                assert admin.get("/control", "PATCH", body=json.dumps(wanted)).status == 200
                assert turn % 20 or server.get("/work").text == str(turn)
        finally:
            finished.set()
        assert [each.result() for each in loads] == [{200}] * 4


def test_the_incident_example_passes():
    tools = os.pathsep.join([str(TPOOLD.parent), os.path.dirname(need("haproxy"))])
    done = subprocess.run([sys.executable, "-B", "-m", "pytest", "-q", "-rP", "-pno:cacheprovider",
                           ROOT / "examples/incident_test.py"], capture_output=True, text=True,
                          env=environment({"PATH": tools}))
    assert done.returncode == 0 and not SANITIZER_REPORT.search(done.stdout), done.stdout


def test_a_call_gives_up_on_a_stopped_worker_which_then_follows(start):
    server = start("--control", "-w2")
    stopped = server.workers()[0]
    with server.frozen(stopped):
        reply = control(server, "PATCH", '{"queue": 5}')
    assert reply.status == 504 and f"worker {stopped} " in reply.json()["error"]
    wait_until(lambda: limits(server) == [5, 5], "the stopped worker's change")
