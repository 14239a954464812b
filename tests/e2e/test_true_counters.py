"""Each request counts once, as what its client really got."""

import os
import re
import signal

import pytest
from client import request
from harness import module, wait_until

MIB = 1 << 20
BODIES = ("--handler", module("bodies"), "--access-log")


def logged(server, count):
    """The fields of each line of the access log, once it has that many."""
    def lines():
        found = [dict(re.findall(r"(\w+)=(\S*)", line))
                 for line in server.log.splitlines() if " request " in line]
        return len(found) >= count and found

    return wait_until(lines, f"{count} lines in the access log")


def test_a_reply_that_its_client_leaves_is_no_success(start):
    server = start("--access-log")
    client = server.connect(receive_buffer=4096).ask("/", "POST", body=bytes(8 * MIB))
    assert client.reply(to_head=True).status == 200
    client.reset()
    [line] = logged(server, 1)
    assert (line["status"], line["reason"]) == ("200", "cancelled")
    stats = server.wait_stats(requests=0, cancelled=1)
    assert 0 < int(line["bytes_out"]) < stats["bytes_out"] < 8 * MIB


@pytest.mark.parametrize("path, sent", [("/begin-stream?fail", 5), ("/fault/truncate", 55)])
def test_a_reply_that_its_handler_cuts_is_no_success(start, path, sent):
    server = start(*BODIES, "--handler", "builtin")
    with pytest.raises(EOFError):
        server.get(path)
    [line] = logged(server, 1)
    assert (line["status"], line["bytes_out"], line["reason"]) == ("200", str(sent), "cut")
    assert server.stats()["responses"] == {
        "none": 1, "1xx": 0, "2xx": 0, "3xx": 0, "4xx": 0, "5xx": 0}


def test_what_a_drain_cuts_is_logged(start):
    server = start(*BODIES, "--drain-timeout=100ms", gated=True)
    server.may_lose_workers = True
    server.hold(1)
    assert server.connect().ask("/begin-stream").reply(to_head=True).status == 200
    assert server.stop() == 1
    assert {(line["target"], line["status"], line["reason"]) for line in logged(server, 2)} == {
        ("/gate", "0", "drain_timeout"), ("/begin-stream", "200", "drain_timeout")}


def test_a_504_goes_to_the_request_of_a_batch_that_was_late(start):
    server = start(*BODIES, "--handler-timeout=1s", gated=True)
    server.may_lose_workers = True
    client = server.connect().send(request("/status/201") + request("/status/202") +
                                   request("/quick-gate") + request("/status/203"))
    assert [client.reply().status for _ in range(3)] == [201, 202, 504]
    server.gate.open()
    client.expect_close()
    assert [(line["target"], line["status"]) for line in logged(server, 3)[:3]] == [
        ("/status/201", "201"), ("/status/202", "202"), ("/quick-gate", "504")]


def test_times_include_requests_that_were_not_served(start):
    server = start("-t1", "--control", gated=True)
    [running] = server.hold(1)
    server.change(queue_timeout="200ms")
    assert server.get("/").status == 503
    running.reset()
    server.wait_stats(cancelled=1)
    server.gate.open()
    stats = server.wait_stats(lambda stats: stats["handler_seconds"]["count"] == 1, requests=0)
    assert stats["handler_seconds"]["sum"] >= 0.2
    assert stats["queue_wait_seconds"]["count"] == 2 and stats["queue_wait_seconds"]["sum"] >= 0.2


def test_a_draining_workers_free_threads_and_queue_are_not_capacity(start):
    server = start("-t4", "-q10", gated=True)
    server.hold(1)
    server.signal(signal.SIGHUP)
    server.wait_stats(lambda stats: sorted(w["state"] for w in stats["workers"]) ==
                      ["draining", "serving"], busy=1, idle=4, retired=0, queue_limit=10)


def test_a_client_that_has_its_reply_finds_it_counted_by_any_worker(start):
    server = start("-w3")
    client = server.connect()
    for count in range(1, 101):
        assert client.get("/").status == 200
        assert server.stats()["requests"] == count


def test_the_probes_answer_when_every_buffer_is_taken(start):
    server = start("--max-buffered=64k")
    for _ in range(50):
        server.connect().send("GET / HTTP/1.1\r\n")
    server.wait_stats(lambda stats: stats["buffered_bytes"] >= 64 * 1024, connections=50)
    assert server.get("/").headers["x-tpoold-refused"] == "buffers_full"
    assert [server.get(path).status for path in ("/healthz", "/readyz")] == [200, 200]


def stalling_threads(start, tmp_path, *flags):
    """A server of three threads, of which two have retired and cannot get through their hook."""
    stall = tmp_path / "stall"
    # A worker that leaves a stuck thread behind does not join the last one to retire either.
    env = {"TSAN_OPTIONS": os.environ["TSAN_OPTIONS"] + ":report_thread_leaks=0"}
    server = start(*BODIES, "--set", f"stall_thread={stall}", "-t3", "--thread-idle=10ms", *flags,
                   gated=True, env=env)
    server.wait_stats(retired=2)
    stall.touch()
    return server, stall


def test_a_thread_in_its_start_hook_is_busy_so_the_bound_holds(start, tmp_path):
    server, stall = stalling_threads(start, tmp_path, "-q1")
    clients = [server.connect().ask("/gate") for _ in range(10)]
    server.wait_stats(busy=3, queue_full=6)
    stall.unlink()
    server.gate.open()
    assert sorted(client.reply().status for client in clients) == [200] * 4 + [503] * 6


def test_the_start_hook_falls_under_the_handler_timeout(start, tmp_path):
    server, stall = stalling_threads(start, tmp_path, "--handler-timeout=1s")
    server.may_lose_workers = True
    [stuck] = server.workers()
    server.hold(1)
    reply = server.get("/")
    assert (reply.status, reply.headers["x-tpoold-refused"]) == (504, "handler_timeout")
    assert "thread_start" in reply.text
    server.gate.open()
    server.wait_log("has a stuck handler")
    stall.unlink()
    wait_until(lambda: stuck not in server.workers(), "the stuck worker's end")
    wait_until(lambda: server.get("/").status == 200, "the replacement")
