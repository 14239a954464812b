"""The workers' capacities add up: a client goes where there is room."""

import collections

import pytest
from control import worker_of
from harness import wait_until


def wait_until_each_accepts(server):
    seen = set()

    def each_has_answered():
        with server.connect() as client:
            seen.add(worker_of(client))
        return seen >= set(server.workers())

    wait_until(each_has_answered)
    server.wait_stats(busy=0)


def clients_while_away(server, worker, count, http2=False):
    """Keep-alive clients, none of which is with `worker`."""
    with server.frozen(worker):
        clients = []
        for _ in range(count):
            clients.append(server.connect_http2() if http2 else server.connect())
            assert worker_of(clients[-1]) != worker
        return clients


@pytest.mark.parametrize("workers, threads, queue", [(4, 1, 0), (3, 2, 3)])
def test_as_many_clients_as_the_capacity_are_served(start, workers, threads, queue):
    server = start("-w", workers, "-t", threads, "-q", queue, gated=True)
    wait_until_each_accepts(server)
    clients = [server.connect().ask("/gate") for _ in range(workers * (threads + queue))]
    server.wait_stats(busy=workers * threads, queue_depth=workers * queue, queue_full=0)
    assert server.get("/gate").status == 503
    server.gate.open()
    assert {client.reply().status for client in clients} == {200}


def test_idle_connections_do_not_steer_new_ones(start):
    server = start("-w", 2, "-t", 2, "-q", 0, gated=True)
    clients_while_away(server, server.workers()[0], 40)
    wait_until_each_accepts(server)
    server.hold(4)
    server.wait_stats(busy=4, queue_full=0)


def test_a_keep_alive_client_that_waits_is_moved_to_an_idle_worker(start):
    server = start("-w", 2, "-t", 1, "-q", 1, gated=True)
    idle = server.workers()[0]
    first, second, third = clients_while_away(server, idle, 3)

    def is_told_to_close():
        first.ask("/gate")
        server.wait_stats(busy=1)
        second.ask("/gate")
        server.wait_stats(queue_depth=1)
        server.gate.release(2)
        assert "connection" not in first.reply().headers
        return second.reply().headers.get("connection") == "close"

    wait_until(is_told_to_close)
    second.expect_close()
    wait_until_each_accepts(server)
    first.ask("/gate")
    third.ask("/gate")
    server.wait_stats(busy=1, queue_depth=1)
    assert worker_of(server.connect()) == idle


def test_http2_clients_that_wait_are_moved_until_the_workers_have_as_many(start):
    server = start("-w", 2, "-t", 1, gated=True)
    first, second = clients_while_away(server, server.workers()[0], 2, http2=True)
    first.ask("/gate")
    server.wait_stats(busy=1)
    second.ask("/gate")
    server.wait_stats(queue_depth=1)
    server.gate.release(2)
    assert (first.reply().status, second.reply().status, second.goaways) == (200, 200, [])
    assert len(second.read_to_end()) == 2

    streams = [first.open("/gate") for _ in range(5)]
    server.wait_stats(busy=1, queue_depth=4)
    server.gate.open()
    assert {first.reply_to(stream).status for stream in streams} == {200}
    first.sync()
    assert first.goaways == []


def test_each_worker_gets_an_http2_connection_whatever_comes_between(start):
    server = start("-w", 4, "-t", 2, "-q", 0, gated=True)
    wait_until_each_accepts(server)
    clients = []
    for count in range(1, 5):
        clients.append(server.connect_http2())
        assert clients[-1].get().status == 200
        for _ in range(count):
            server.get()
    for client in clients * 2:
        client.open("/gate")
    server.wait_stats(busy=8, queue_full=0)


@pytest.mark.parametrize("at_once", [True, False], ids=["at once", "one by one"])
def test_connections_are_spread_over_the_workers(start, at_once):
    server = start("-w", 4, "-t", 2)

    def is_even():
        counts = collections.Counter()
        for _ in range(10):
            server.wait_asleep()
            clients = (server.connect() for _ in range(100))
            counts.update(map(worker_of, list(clients) if at_once else clients))
        print(counts)
        return len(counts) == 4 and max(counts.values()) <= 1.5 * min(counts.values())

    # A worker that is kept from the CPU is rightly passed over, and makes up only so many turns.
    assert any(is_even() for _ in range(3))
