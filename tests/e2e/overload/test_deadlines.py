"""Work that has become useless is not done, and every refusal says why."""

import time

import pytest
from client import request
from harness import wait_until
from metrics import rejected
from procfs import is_resting

STANDING_SECONDS = 0.1


def occupy(server):
    """Holds the only thread. On a slow machine the request meant to do so can itself expire."""
    before = server.gate.arrivals
    while True:
        client = server.connect().ask("/gate")
        wait_until(lambda: not client.is_quiet() or server.gate.arrivals > before)
        if client.is_quiet():
            return client


def served(server, path):
    return wait_until(lambda: (reply := server.get(path)).status == 200 and reply)


def timed_get(server, path):
    began = time.monotonic()
    return server.get(path), time.monotonic() - began


def assert_refusal(reply, status, reason):
    assert reply.status == status
    assert reply.text.startswith(f"{reason}: ")
    assert reply.headers.get("x-tpoold-refused") == (None if status == 504 else reason)
    assert ("retry-after" in reply.headers) == (status == 503)


@pytest.mark.parametrize("mode", ["reject", "block"])
def test_queue_timeout_answers_while_every_thread_is_stuck(start, mode):
    server = start("-t1", "-q1", "--queue-timeout=50ms", "--when-full", mode, gated=True)
    holder = occupy(server)
    for _ in range(3):  # The queue has one place, so each must have freed it for the next.
        reply, seconds = timed_get(server, "/gate")
        assert_refusal(reply, 503, "queue_timeout")
        assert seconds >= 0.05
    server.wait_stats(busy=1, queue_depth=0, queue_full=0)

    server.gate.open()
    assert holder.reply().status == 200
    assert int(served(server, "/gate").text) == 2, "an expired request ran"


def test_queue_timeout_reaches_requests_that_wait_for_room(start):
    server = start("-t1", "-q1", "--queue-timeout=50ms", "--when-full=block", gated=True)
    waiters = [server.connect() for _ in range(5)]
    for waiter in waiters:
        assert waiter.get("/healthz").status == 200
    occupy(server)
    for waiter in waiters:
        waiter.ask("/gate")
    for waiter in waiters:
        assert_refusal(waiter.reply(), 503, "queue_timeout")


@pytest.mark.parametrize("option", ["--queue-timeout", "--queue-target"])
def test_an_echo_stream_outwaits_the_queue_deadlines(start, option):
    server = start("-t1", option, "50ms", gated=True)
    echo = server.connect("echo").send("first").expect("first")
    occupy(server)
    echo.send("second")
    server.wait_stats(queue_depth=1)
    assert server.get("/").status == 503  # It was behind the block.

    server.gate.open()
    echo.send("third").expect("secondthird")


def test_a_reply_under_way_outwaits_the_queue_timeout(start):
    server = start("-t1", "--control", gated=True)
    reader = server.connect().ask("/drip?numbytes=400&duration=20&delay=0")
    assert reader.reply(to_head=True).status == 200
    server.hold(1)
    server.wait_stats(busy=1, queue_depth=1)
    server.change(queue_timeout="50ms")
    assert server.get("/").status == 503  # It was behind the next step.
    while not reader.is_quiet():
        reader.expect("*")

    server.gate.open()
    reader.expect("**")


def test_queue_target_refuses_only_once_the_queue_has_stood(start):
    server = start("-t1", "--queue-target=1ms", gated=True)
    for _ in range(2):  # A later burst gets the same grace as the first.
        holder = occupy(server)
        reply, seconds = timed_get(server, "/gate")
        assert_refusal(reply, 503, "queue_target")
        assert seconds >= STANDING_SECONDS
        server.gate.release()
        assert holder.reply().status == 200
        server.wait_stats(busy=0, queue_depth=0)


def test_a_queue_that_only_refusals_have_emptied_still_stands(start):
    server = start("-t1", "--queue-target=1ms", gated=True)
    occupy(server)
    wait_until(lambda: timed_get(server, "/gate")[1] < STANDING_SECONDS, "a prompt refusal")


def test_queue_target_lets_a_burst_use_the_whole_queue(start):
    server = start("-t1", "-q10", "--queue-target=250us")

    def statuses_of_a_burst():
        """None if the machine was so slow that the queue stood, as that is no burst."""
        clients = [server.connect() for _ in range(10)]
        server.wait_stats(busy=0, queue_depth=0)
        began = time.monotonic()
        for client in clients:
            client.ask("/sleep/1ms")
        statuses = [client.reply().status for client in clients]
        return statuses if time.monotonic() - began < STANDING_SECONDS else None

    assert wait_until(statuses_of_a_burst, "a burst") == [200] * 10


def test_queue_target_spares_work_that_has_waited_less_than_it(start):
    server = start("-t1", "--queue-target=10m", gated=True)
    clients = server.hold(3)
    stood_from = server.stats()["uptime_seconds"]
    server.wait_stats(lambda stats: stats["uptime_seconds"] > stood_from + 2 * STANDING_SECONDS)
    server.gate.open()
    assert [client.reply().status for client in clients] == [200] * 3


@pytest.mark.also_http2
def test_handler_timeout_answers_and_then_replaces_a_stuck_worker(serve):
    server = serve("-t2", "--handler-timeout=200ms", gated=True)
    server.may_lose_workers = True
    (stuck,) = server.workers()
    began = time.monotonic()
    assert_refusal(server.get("/gate"), 504, "handler_timeout")
    assert time.monotonic() - began >= 0.2

    wait_until(lambda: server.workers() not in ([], [stuck]), "a replacement")
    assert time.monotonic() - began >= 0.4
    wait_until(lambda: stuck not in server.workers(), "the stuck worker's end")
    served(server, "/")
    assert server.get("/readyz").status == 200
    server.wait_stats(busy=0, worker_starts=2)
    assert "handler_timeout" in rejected(server)
    server.wait_log("handler_timeout")


def test_a_handler_that_returns_after_its_504_keeps_its_worker(start):
    server = start("-t1", "--handler-timeout=1s", gated=True)
    workers = server.workers()
    client = server.connect()
    assert_refusal(client.get("/gate"), 504, "handler_timeout")
    server.gate.open()
    client.expect_close()  # Its own reply does not follow.

    returned_at = server.wait_stats(busy=0)["uptime_seconds"]
    stats = server.wait_stats(lambda stats: stats["uptime_seconds"] > returned_at + 1.1)
    assert server.workers() == workers
    assert (stats["requests"], stats["rejected"]["handler_timeout"]) == (0, 1)


def test_handler_timeout_counts_only_time_on_a_thread(start):
    server = start("--handler-timeout=1s")
    assert server.get("/delay/1.2").status == 200


@pytest.mark.parametrize("reason, status, flags, sent", [
    ("queue_full", 503, ["-q0"], request("/")),
    ("queue_timeout", 503, ["--queue-timeout=50ms"], request("/")),
    ("queue_target", 503, ["--queue-target=50ms"], request("/")),
    ("buffers_full", 503, ["--max-body=1M", "--max-buffered=2M"],
     request("/", "POST", {"Content-Length": 1 << 20})),
    ("bad_request", 400, [], b"nonsense\r\n\r\n"),
    ("too_large", 413, ["--max-body=1k"], request("/", "POST", {"Content-Length": 2000})),
    ("client_timeout", 408, ["--header-timeout=1s"], b"GET / HT"),
], ids=lambda value: value if isinstance(value, str) else "_")
def test_a_refusal_has_one_word_in_the_reply_the_log_and_the_metrics(
        start, reason, status, flags, sent):
    server = start("-t1", *flags, gated=True)
    occupy(server)
    if reason == "buffers_full":
        server.connect().send(sent)
        server.wait_stats(lambda stats: stats["buffered_bytes"] >= 1 << 20)
    before = rejected(server).get(reason, 0)

    assert_refusal(server.connect().send(sent).reply(), status, reason)
    assert rejected(server) == {reason: before + 1}
    server.wait_log(reason)


# What waits for room in the pool keeps its place and its deadline, and costs no CPU.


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
