"""tpoold_wait holds no thread, and tpoold_notify reaches it from any worker."""

import signal

from control import reload
from harness import module

SERVICE = ("--handler", module("service"))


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
