"""A module's hooks, settings, log, readiness and crashes."""

import json
import re
import resource
import signal

import pytest
from client import request
from harness import module, run_tpoold, wait_until

HOOKS = ["--handler", module("hooks")]
MIB = 1 << 20
SERVICE = ("--handler", module("service"), "--set", "realm=staff")


def wait_threads(server, count):
    wait_until(lambda: server.get("/threads").text == str(count), f"{count} threads with state")


def test_process_hooks_enclose_the_thread_hooks_in_each_worker(start):
    server = start(*HOOKS, "-w", 2, "-t", 3)
    assert server.get("/threads").text == "3"
    assert server.stop() == 0
    assert server.log.count("hook start") == 2
    assert server.log.count("hook stop with 0 threads") == 2


def test_check_runs_no_hook():
    done = run_tpoold("--check", *HOOKS, "--set", "fail_start=/")
    assert (done.returncode, "hook" in done.stderr) == (0, False)


def test_thread_hooks_run_as_threads_retire_and_return(start):
    server = start(*HOOKS, "-t", 4, "--thread-idle", "20ms", gated=True)
    wait_threads(server, 1)
    server.hold(3)
    wait_threads(server, 4)
    server.gate.open()
    wait_threads(server, 1)


@pytest.mark.parametrize("mode", [[], ["--no-master"]], ids=["master", "alone"])
@pytest.mark.parametrize("setting, message", [
    ("fail_start", "hooks.so: its start hook failed: the database is down"),
    ("fail_thread", "hooks.so: its thread_start hook failed: no connection is left"),
])
def test_failed_hook_fails_the_start_with_its_cause(mode, setting, message):
    done = run_tpoold("--http", "0", *HOOKS, "--set", f"{setting}=/", *mode)
    assert done.returncode == 1
    assert message in done.stderr
    assert done.stderr.count("hook start") == done.stderr.count("hook stop with 0 threads")


def test_failed_start_stops_the_modules_before_it():
    done = run_tpoold("--http", "0", *HOOKS, "--handler", module("gate"))
    assert done.returncode == 1
    assert re.findall("hook (start|stop)", done.stderr) == ["start", "stop"]


def test_failed_hook_in_a_reload_leaves_the_old_workers(start, tmp_path):
    server = start(*HOOKS, "-t", 1, "--set", f"fail_start={tmp_path}/down")
    workers = server.workers()
    (tmp_path / "down").touch()
    server.may_lose_workers = True
    server.signal(signal.SIGHUP)
    server.wait_log("the database is down")
    wait_until(lambda: server.workers() == workers)
    assert server.get("/threads").text == "1"


def test_thread_that_cannot_return_leaves_its_work_to_the_others(start, tmp_path):
    server = start(*HOOKS, "-t", 2, "--thread-idle", "20ms",
                   "--set", f"fail_thread={tmp_path}/down", gated=True)
    wait_threads(server, 1)
    server.wait_stats(lambda stats: stats["threads"]["busy"] + stats["threads"]["idle"] == 1)
    (tmp_path / "down").touch()
    server.hold(1)
    waiting = server.connect().ask("/threads")
    server.wait_log("no connection is left")
    server.gate.release()
    assert waiting.reply().text == "1"

    (tmp_path / "down").unlink()
    server.hold(1)

    # The pool pauses after a failure, and then tries again for the next request.
    first = server.connect().ask("/threads")
    wait_until(lambda: server.connect().ask("/threads") and not first.is_quiet(), "a new thread")
    assert first.reply().text == "2"


def test_settings_are_exact_and_the_last_counts(start):
    server = start(*HOOKS, "-t", 1, "--set", "a=1", "--set", "ab=x=y,z", "--set", "a=2",
                   "--set", "empty=")
    values = [server.get(f"/setting/{key}") for key in ["a", "ab", "empty", "abc"]]
    assert [(reply.status, reply.text) for reply in values] == [
        (200, "2"), (200, "x=y,z"), (200, ""), (404, "")]


def test_module_logs_one_line_at_its_level(start):
    server = start(*HOOKS, "-t", 1, "--log-format", "json")
    server.get("/log", "POST", body="two\nlines")
    server.wait_log("two.*lines.*\n")
    lines = {line["message"]: line["level"] for line in map(json.loads, server.log.splitlines())}
    assert lines["two\nlines"].lower() == "warn"
    assert "too small to mention" not in lines


def test_module_reports_not_ready_and_serves_on(start):
    server = start(*HOOKS, "-t", 1)
    for answer, status in [("no", 503), ("yes", 200)]:
        assert server.get(f"/ready/{answer}").status == 204
        assert server.get("/readyz").status == status
        assert server.get("/readyz", kind="admin").status == status
        assert server.get("/healthz").status == 200


def test_crash_costs_one_worker_and_the_log_names_the_signal(start):
    server = start(*HOOKS, "-w", 2, "-t", 1)
    server.may_lose_workers = True
    before = set(server.workers())
    for worker in before:
        resource.prlimit(worker, resource.RLIMIT_CORE, (0, 0))
    with pytest.raises((EOFError, ConnectionResetError)):
        server.get("/crash")
    server.wait_log("SIGSEGV")
    assert server.get("/threads").status == 200
    wait_until(lambda: len(server.workers()) == 2)
    assert len(before & set(server.workers())) == 1


# A module's `before` hook sees every request first.


@pytest.fixture(scope="module")
def server(start_shared, transport):
    return start_shared(*SERVICE, "--handler", "builtin", listen=(transport, "admin"))


@pytest.mark.parametrize("order", ["deny", "delay"])
@pytest.mark.parametrize("path", ["/data", "/get", "/upload", "/nowhere"])
def test_before_can_answer_for_any_route(server, path, order):
    reply = server.get(path, headers={"Before": order})
    assert (reply.status, reply.text) == (401, "denied by staff\n")


def test_before_does_not_see_the_probes_or_admin(server):
    assert server.get("/healthz", headers={"Before": "deny"}).status == 200
    assert server.get("/stats", headers={"Before": "deny"}, kind="admin").status == 200


@pytest.mark.parametrize("size", [0, 5, MIB])
def test_before_runs_once_and_hands_on_its_headers_and_data(server, size):
    seen = int(server.get("/data").text.split()[-1])
    reply = server.get("/data", "POST", {"Before": "mark"}, "x" * size)
    assert (reply.headers["marked"], reply.text) == ("yes", f"mark {'x' * size} {seen + 1}")


@pytest.mark.parametrize("order", ["both", "nothing"])
def test_a_hook_must_either_answer_or_let_through(server, order):
    assert server.get("/get", headers={"Before": order}).status == 500


def test_before_comes_ahead_of_continue_and_of_the_bodys_memory(start):
    server = start(*SERVICE, "--handler", "builtin")
    headers = {"Content-Length": 50 * MIB, "Expect": "100-continue"}
    assert server.connect().get("/", "POST", headers | {"Before": "deny"}).status == 401
    assert server.stats()["buffered_bytes"] < MIB
    assert server.connect().get("/", "POST", headers).status == 100
    assert server.stats()["buffered_bytes"] > 50 * MIB


def test_a_denied_body_is_dropped_and_the_connection_goes_on(start):
    client = start(*SERVICE, "--handler", "builtin").connect()
    client.send(request("/", "POST", {"Before": "deny"}, bytes(MIB)) + request("/", body="next"))
    assert (client.reply().status, client.reply().text) == (401, "next")
