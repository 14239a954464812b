"""The pool takes threads + queue work items, and the next is refused or made to wait."""

import re
import signal

import pytest

from client import request
from harness import module, wait_until
from procfs import is_resting

BLOCK = ("--when-full", "block")
SERVICE = ("--handler", module("service"), "--set", "realm=staff")


def answered(clients):
    return [client for client in clients if not client.is_quiet()]


def test_of_ten_requests_five_fit_and_the_refusals_come_first(serve):
    server = serve("-t", 2, "-q", 3, gated=True)
    clients = [server.connect() for _ in range(10)]
    for client in clients:
        client.ask("/gate")
    server.wait_stats(busy=2, queue_depth=3, queue_full=5)
    wait_until(lambda: len(answered(clients)) == 5, "five refusals")
    refused = answered(clients)
    assert [client.reply().status for client in refused] == [503] * 5

    server.gate.open()
    assert [client.reply().status for client in clients if client not in refused] == [200] * 5
    server.wait_stats(requests=5, queue_full=5)


def test_under_block_all_ten_are_served(serve):
    server = serve("-t", 2, "-q", 3, *BLOCK, gated=True)
    clients = [server.connect() for _ in range(10)]
    for client in clients:
        client.ask("/gate")
    server.wait_stats(busy=2, queue_depth=3)
    assert not answered(clients)

    server.gate.open()
    assert [client.reply().status for client in clients] == [200] * 10
    server.wait_stats(requests=10, queue_full=0)


def test_a_refusal_says_why_and_when_to_retry_and_then_closes(serve):
    server = serve("-t", 1, "-q", 0, gated=True)
    server.hold(1)
    client = server.connect().send(request("/") * 3)
    reply = client.reply()
    assert reply.status == 503
    assert "queue_full" in reply.text
    assert int(reply.headers["retry-after"]) > 0
    assert reply.headers["connection"] == "close" and "date" in reply.headers
    client.expect_close()


def test_a_refusal_survives_input_that_was_never_read(serve):
    server = serve("-t", 1, "-q", 0, gated=True)
    server.hold(1)
    client = server.connect().send(request("/") + request("/", "POST", body=bytes(300_000)))
    server.wait_stats(queue_full=1)
    assert client.reply().status == 503


def test_one_free_place_admits_exactly_one_more(start):
    server = start("-t", 1, "-q", 2, gated=True)
    first, *_ = server.hold(3)
    assert server.get("/").status == 503
    server.gate.release()
    assert first.reply().status == 200
    server.wait_stats(busy=1, queue_depth=1)
    server.hold(1)
    assert server.get("/").status == 503


def test_the_queue_is_first_in_first_out(start):
    server = start("-t", 1, "-q", 8, gated=True)
    clients = server.hold(9)
    server.gate.open()
    assert [int(client.reply().text) for client in clients] == list(range(1, 10))


def test_sixteen_pipelined_quick_requests_take_one_place(start):
    server = start("-t", 1, "-q", 1, gated=True)
    server.hold(1)
    client = server.connect().send(request("/") * 16)
    server.wait_stats(queue_depth=1)
    server.gate.open()
    assert [client.reply().status for _ in range(16)] == [200] * 16


def test_a_burst_that_the_threads_can_drain_is_not_overload(start):
    server = start("-t", 8, "-q", 8)
    clients = [server.connect() for _ in range(300)]
    server.wait_stats(connections=300)
    with server.frozen():
        for client in clients:
            client.ask("/")
    assert [client.reply().status for client in clients] == [200] * 300


def test_a_new_echo_connection_is_closed_and_an_open_one_loses_nothing(start):
    server = start("-t", 1, "-q", 1, gated=True)
    stream = server.connect("echo").send("before").expect("before")
    server.hold(2)
    stream.send("during ")
    server.connect("echo").expect_close()
    assert stream.send("and more").is_quiet()

    server.gate.open()
    assert stream.half_close().read_to_end() == b"during and more"


def test_a_reply_under_way_pauses_and_loses_nothing(start):
    server = start("-t", 1, "-q", 0, gated=True)
    path = "/stream-bytes/20000000?seed=1"
    expected = server.get(path).body
    download = server.connect(receive_buffer=65536).ask(path)
    wait_until(lambda: not download.is_quiet(), "the reply to begin")
    wait_until(lambda: is_resting(server.workers()[0]), "the reply to stall")
    server.hold(1)
    download.reply(to_head=True)
    first = download.read_chunk()
    assert server.get("/").status == 503

    server.gate.open()
    assert first + b"".join(iter(download.read_chunk, b"")) == expected


def test_under_block_new_connections_wait_and_the_loop_rests(start):
    server = start("-t", 1, "-q", 0, *BLOCK, gated=True)
    server.hold(1)
    kept = server.connect().ask("/")
    wait_until(lambda: is_resting(server.workers()[0]), "the worker to rest")
    accepted = server.stats()["connections"]
    late = [server.connect().ask("/"), server.connect("echo").send("waiting")]
    wait_until(lambda: is_resting(server.workers()[0]), "the worker to rest")
    assert server.stats()["connections"] == accepted
    assert not answered([kept, *late])

    server.gate.open()
    assert [kept.reply().status, late[0].reply().status] == [200, 200]
    late[1].expect("waiting")


def test_under_block_work_resumes_in_arrival_order(start):
    server = start("-t", 1, "-q", 0, *BLOCK, gated=True)
    clients = [server.connect() for _ in range(8)][::-1]
    server.wait_stats(connections=8)
    for client in clients:
        client.ask("/gate")
        server.wait_stats(busy=1)
    server.gate.open()
    assert [int(client.reply().text) for client in clients] == list(range(1, 9))


def test_under_block_the_servers_own_pause_times_nobody_out(start):
    server = start("-t", 1, "-q", 0, *BLOCK, "--header-timeout", "1s", "--io-timeout", "1s",
                   "--idle-timeout", "1s", gated=True)
    clients = [server.connect().ask("/gate") for _ in range(4)]
    server.wait_stats(busy=1)
    since = server.stats()["uptime_seconds"]
    server.wait_stats(lambda stats: stats["uptime_seconds"] > since + 1.3)
    server.gate.open()
    assert [client.reply().status for client in clients] == [200] * 4


def test_term_finishes_accepted_work_and_the_last_log_line_gives_the_totals(start):
    server = start("-t", 1, "-q", 2, gated=True)
    clients = server.hold(3)
    assert [server.get("/").status for _ in range(2)] == [503, 503]
    server.signal(signal.SIGTERM)
    server.wait_stats(ready=False)
    server.gate.open()
    assert [client.reply().status for client in clients] == [200] * 3
    assert server.wait() == 0
    assert re.search(r"served\D+3\b.*refused\D+2\b", server.log.splitlines()[-1])


# A route may have a bound of its own.


def fill(server, count):
    """Sends requests for /limited, each once the server has read the one before."""
    clients = []
    for _ in range(count):
        read = server.stats()["bytes_in"]
        clients.append(server.connect().ask("/limited"))
        server.wait_stats(lambda stats: stats["bytes_in"] > read, busy=min(len(clients), 2))
    return clients


def test_a_route_at_its_limit_refuses_and_takes_no_place_from_the_others(start):
    server = start(*SERVICE, "-t3", "-q0", gated=True)
    clients = fill(server, 4)
    reply = server.get("/limited")
    assert (reply.status, reply.headers["x-tpoold-refused"]) == (503, "route_full")
    assert server.get("/limited", "POST", {"Content-Length": 5}).status == 503
    assert server.get("/").status == 200

    server.gate.open()
    assert sorted(client.reply().text for client in clients) == list("1234")
    server.wait_stats(route_full=2, requests=5)


def test_a_client_that_leaves_frees_its_place_at_the_route(start):
    server = start(*SERVICE, gated=True)
    *running, leaver, stayer = fill(server, 4)
    leaver.close()
    server.wait_stats(cancelled=1)
    newcomer = server.connect().ask("/limited")
    server.gate.open()
    assert sorted(client.reply().text for client in (*running, stayer, newcomer)) == list("1234")


def test_the_wait_at_a_route_falls_under_the_queue_timeout(start):
    server = start(*SERVICE, "--control", gated=True)
    fill(server, 2)
    server.change(queue_timeout="300ms")
    assert server.get("/limited").headers["x-tpoold-refused"] == "queue_timeout"
    assert server.stats()["queue_wait_seconds"]["sum"] >= 0.29


def test_steps_take_turns_within_the_limit_and_are_never_refused(start):
    server = start(*SERVICE, gated=True)
    clients = [server.connect() for _ in range(3)]
    for client in clients:
        assert client.ask("/alone").reply(to_head=True).status == 200
        assert client.read_chunk() == b"begun"
    assert server.get("/notify/go").status == 204
    for place, client in enumerate(clients, 1):
        server.wait_stats(busy=1, queue_depth=0)
        server.gate.release()
        assert client.read_chunk() == b"%d" % place


@pytest.mark.also_http2
def test_a_reply_of_many_steps_waits_in_the_queue_once(serve):
    server = serve("-t1", gated=True)
    server.hold(1)
    download = server.connect().ask("/drip?numbytes=2&duration=0.001&delay=0")
    server.wait_stats(queue_depth=1)
    behind = [server.connect().ask("/gate") for _ in range(20)]
    server.wait_stats(queue_depth=21)
    while (stats := server.wait_stats(lambda stats: stats["threads"]["busy"] == 1))["requests"] < 8:
        server.gate.release()
        server.wait_stats(lambda later: later["requests"] > stats["requests"])
    assert download.reply().text == "**" and server.stats()["queue_depth"] >= len(behind) - 8
