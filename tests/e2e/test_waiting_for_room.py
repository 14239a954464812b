"""What waits for room in the pool keeps its place and its deadline, and costs no CPU."""

import time

from harness import wait_until
from procfs import is_resting


def open_stream(server):
    stream = server.connect("echo").send("a").expect("a")
    server.wait_stats(busy=0)
    return stream


def test_the_loop_rests_while_an_echo_block_outwaits_the_queue_timeout(start):
    server = start("-t", 1, "-q", 0, "--control", gated=True)
    stream = open_stream(server)
    server.hold(1)
    server.change(queue_timeout=0.1)
    stream.send("b")
    time.sleep(0.1)
    wait_until(lambda: is_resting(server.workers()[0]), "the loop to rest")
    server.gate.open()
    stream.expect("b")


def test_an_echo_block_stays_ahead_of_later_requests_when_one_expires(start):
    server = start("-t", 1, "--control", gated=True)
    stream = open_stream(server)
    server.hold(1)
    server.change(queue_timeout=0.6)
    stream.send("b")
    server.wait_stats(queue_depth=1)
    expiring = server.connect().ask("/gate")
    time.sleep(0.3)
    server.connect().ask("/gate")
    assert expiring.reply().status == 503

    server.gate.release()
    stream.expect("b")


def test_under_block_a_pause_does_not_renew_the_deadline_of_a_head(start):
    server = start("-t", 1, "-q", 0, "--when-full", "block", "--header-timeout", "1s", gated=True)
    slow, blocked = server.connect(), server.connect()
    assert [slow.get("/").status, blocked.get("/").status] == [200, 200]
    slow.send("GET / HTTP/1.1\r\nHost: a")
    server.hold(1)
    blocked.ask("/")
    since = server.stats()["uptime_seconds"]
    slow.send("a")
    server.wait_stats(lambda stats: stats["uptime_seconds"] > since + 1.1)
    assert slow.is_quiet(), "the connection was not paused"

    server.gate.open()
    assert [blocked.reply().status, blocked.get("/").status] == [200, 200]  # It has resumed by now.
    assert slow.send("\r\n\r\n").reply().status == 408
