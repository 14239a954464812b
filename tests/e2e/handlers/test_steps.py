"""tpoold_continue: streaming, delays, and the promise that a scheduled step runs exactly once."""

import signal
import time

import pytest
from control import reload
from harness import module, wait_until

FLAGS = ["--handler", module("calls"), "-t", 1]
HOUR_MS = 3_600_000
SERVICE = ("--handler", module("service"))


@pytest.fixture
def steps(start):
    return start(*FLAGS)


def wait_counts(server, **expected):
    wait_until(lambda: expected.items() <= server.get("/counts").json().items(), expected)


def test_each_step_is_a_chunk(steps):
    client = steps.connect().ask("/steps?count=3&size=2")
    assert client.reply(to_head=True).headers["transfer-encoding"] == "chunked"
    assert [client.read_chunk() for _ in range(4)] == [bytes(2)] * 3 + [b""]
    assert client.get("/counts").json() == {"live": 0, "steps": 3, "cancelled": 0}


def test_empty_steps_do_not_end_the_body(steps):
    client = steps.connect()
    assert client.get("/steps?count=3&size=0&text=start").text == "start"
    assert client.get("/counts").json()["steps"] == 3


def test_asking_for_a_string_in_every_step_takes_its_memory_once(start):
    arg, param, header, cookie, field, trailer = texts = [letter * 2000 for letter in "abcdef"]
    client = start(*FLAGS, "--max-buffered", "1M").connect().send(
        f"POST /again/{arg}?text={param} HTTP/1.1\r\nHost: x\r\nText: {header}\r\n"
        f"Cookie: text={cookie}\r\nContent-Type: application/x-www-form-urlencoded\r\n"
        f"Transfer-Encoding: chunked\r\n\r\n7d5\r\ntext={field}\r\n0\r\nText: {trailer}\r\n\r\n")
    assert client.reply().text.split() == [*texts, header]


def test_declared_length_avoids_chunks(steps):
    reply = steps.get("/steps?count=3&size=2&length=6")
    assert (reply.headers["content-length"], reply.body) == ("6", bytes(6))


def test_http_1_0_stream_ends_with_the_connection(steps):
    reply = steps.connect().send("GET /steps?count=3 HTTP/1.0\r\n\r\n").reply()
    assert (reply.body, "transfer-encoding" in reply.headers) == (bytes(3), False)


def test_status_and_headers_stay_open_through_a_delay(steps):
    began = time.monotonic()
    reply = steps.get("/after-delay?ms=50&status=202&text=late")
    assert time.monotonic() - began >= 0.05
    assert (reply.status, reply.text, reply.headers["x-early"]) == (202, "late", "kept")
    assert reply.headers["content-length"] == "4"


@pytest.mark.also_http2
@pytest.mark.http1_only
def test_delays_hold_no_thread_and_a_reset_runs_the_step_at_once(serve):
    server = serve(*FLAGS)
    clients = [server.connect().ask(f"/steps?ms={HOUR_MS}") for _ in range(10)]
    for client in clients:
        client.reply(to_head=True)
        assert client.read_chunk() == bytes(1)
    wait_counts(server, live=10, steps=10, cancelled=0)
    for client in clients:
        client.reset()
    wait_counts(server, live=0, steps=20, cancelled=10)


def test_endless_stream_waits_for_its_reader_and_holds_no_thread(start):
    server = start(*FLAGS, "--max-buffered", "4M", "--max-body", "1M")
    client = server.connect(receive_buffer=65536).ask("/steps?size=65536")
    client.reply(to_head=True)
    wait_counts(server, live=1)
    assert all(client.read_chunk() == bytes(65536) for _ in range(200))
    client.reset()
    wait_counts(server, live=0, cancelled=1)


def test_stalled_reader_cancels_the_stream(start):
    server = start(*FLAGS, "--io-timeout", "200ms")
    server.connect(receive_buffer=4096).ask("/steps?size=65536")
    wait_counts(server, live=0, cancelled=1)


def test_head_of_an_endless_stream_ends_at_once(steps):
    client = steps.connect()
    assert client.get(f"/steps?ms={HOUR_MS}", "HEAD").status == 200
    assert client.get("/counts").json() == {"live": 0, "steps": 2, "cancelled": 1}


@pytest.mark.parametrize("query", ["twice=1", "status=7", "length=0"])
def test_scheduled_step_runs_even_after_a_mistake(steps, query):
    assert steps.get(f"/steps?ms={HOUR_MS}&{query}").status == 500
    wait_counts(steps, live=0, steps=2)


@pytest.mark.parametrize("path, cause", [
    ("/after-head?status=404", "set a status after the head was sent"),
    ("/after-head?name=A&value=b", "added a header after the head was sent"),
    ("/after-head?length=5", "declared a length after the head was sent"),
    ("/after-head?sandbox=1", "asked for a sandbox after the head was sent"),
    ("/steps?size=2&length=3", "declared a length of 3 and wrote 4"),
    ("/steps?count=2&length=3", "declared a length of 3 and wrote 2"),
])
def test_mistake_after_the_head_cuts_the_reply(steps, path, cause):
    with pytest.raises(EOFError):
        steps.get(path)
    steps.wait_log(f"{cause}: cut the reply short")
    wait_counts(steps, live=0)


def test_error_after_the_head_cuts_the_reply(steps):
    client = steps.connect().ask("/after-head?text=unsent&error=500")
    assert client.reply(to_head=True).status == 200
    assert client.read_chunk() == b"first"
    client.expect_close()


def test_running_handler_sees_a_reset(start):
    server = start(*FLAGS, "-t", 2)
    client = server.connect().ask("/until-cancelled")
    wait_counts(server, live=1, cancelled=0)
    client.reset()
    wait_counts(server, live=0, cancelled=1)
    assert server.stop() == 0
    assert "no reply" not in server.log


def test_running_handler_sees_its_deadline(start):
    server = start(*FLAGS, "--handler-timeout", "1s")
    assert server.get("/until-cancelled").status == 504
    wait_counts(server, live=0, cancelled=1)


# tpoold_wait holds no thread, and tpoold_notify reaches it from any worker.


def subscribe(server, path):
    """Returns the client, and the first chunk of its reply."""
    client = server.connect().ask(path)
    assert client.reply(to_head=True).status == 200
    return client, client.read_chunk()


def test_a_notify_wakes_its_own_topic_in_every_worker(start):
    server = start(*SERVICE, "-w3", "-t1")
    clients, workers = [], set()
    while len(workers) < 3:
        client, pid = subscribe(server, "/wait/news")
        clients.append(client)
        workers.add(pid)
    other, _ = subscribe(server, "/wait/weather")
    server.wait_stats(busy=0)

    assert server.get("/notify/news").status == 204
    assert {client.read_chunk() for client in clients} == {b"woken"}
    assert other.is_quiet()
    other.close()
    server.wait_stats(cancelled=1)


def test_an_earlier_notify_wakes_nobody_but_one_during_the_step_does(start):
    server = start(*SERVICE, gated=True)
    server.get("/notify/news")
    early, _ = subscribe(server, "/wait/news")
    during = server.connect().ask("/wait/late?gated")
    server.wait_stats(busy=1)
    server.get("/notify/late")
    server.gate.release()
    assert during.reply().text.endswith("woken")
    assert early.is_quiet()


def test_a_plain_queue_also_notices_a_waiter_that_has_closed(start):
    server = start(*SERVICE, "--queue-target=off")
    client, _ = subscribe(server, "/wait/news")
    client.close()
    server.wait_stats(cancelled=1, connections=0)


def test_a_wait_can_time_out(start):
    assert start(*SERVICE).get("/wait/news?briefly").text.endswith("woken")


def test_a_drain_wakes_waiters_so_that_they_end_well(start):
    server = start(*SERVICE)
    client, _ = subscribe(server, "/wait/news")
    server.signal(signal.SIGTERM)
    assert (client.read_chunk(), client.read_chunk()) == (b"draining", b"")
    client.close()
    assert server.wait() == 0


def test_a_notify_reaches_a_worker_that_a_reload_has_replaced(start):
    server = start(*SERVICE)
    client, _ = subscribe(server, "/again")
    reload(server)
    assert client.read_chunk() == b"draining"
    server.wait_stats(busy=0)
    assert client.is_quiet()
    server.get("/notify/again")
    assert client.read_chunk() == b"draining"
