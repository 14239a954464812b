"""What waits for room in the pool keeps its place and its deadline, and costs no CPU."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

from harness import wait_until
from procfs import is_resting


def open_stream(server):
    stream = server.connect("echo").send("a").expect("a")
    server.wait_stats(busy=0)
    return stream


def test_the_loop_rests_while_an_echo_block_outwaits_the_queue_timeout(start):
    server = start("-t", 1, "-q", 0, "--queue-timeout", 0.5, gated=True)
    stream = open_stream(server)
    server.hold(1)
    stream.send("b")
    time.sleep(0.5)
    wait_until(lambda: is_resting(server.workers()[0]), "the loop to rest")
    server.gate.open()
    stream.expect("b")


def test_an_echo_block_stays_ahead_of_later_requests_when_one_expires(start):
    server = start("-t", 1, "--queue-timeout", 0.6, gated=True)
    stream = open_stream(server)
    server.hold(1)
    stream.send("b")
    server.wait_stats(queue_depth=1)
    expiring = server.connect().ask("/gate")
    time.sleep(0.3)
    server.connect().ask("/gate")
    assert expiring.reply().status == 503

    server.gate.release()
    stream.expect("b")


def test_under_block_pauses_do_not_renew_the_deadline_of_a_head(start):
    server = start("-t", 1, "-q", 0, "--when-full", "block", "--header-timeout", 0.5)
    enough = threading.Event()

    def keep_the_pool_full():
        with server.connect() as client:
            while not enough.is_set():
                client.get("/sleep/5ms")

    with ThreadPoolExecutor(4) as crowd:
        for _ in range(4):
            crowd.submit(keep_the_pool_full)
        try:
            slow = server.connect().send("GET / HTTP/1.1\r\nX: ")
            wait_until(lambda: not slow.send("a").is_quiet(), "the head's deadline")
        finally:
            enough.set()
    assert slow.reply().status == 408
