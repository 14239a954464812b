"""A client may leave at any stage: nothing leaks, and nobody else notices."""

import itertools

import pytest
from client import Client, request
from harness import wait_until
from procfs import descriptors

WAYS_TO_LEAVE = [Client.close, Client.reset]

STAGES = [
    b"",
    b"GET / HT",
    request("/", "POST", {"Content-Length": 1 << 20}, "part"),
    request("/", "POST", {"Content-Length": 9, "Expect": "100-continue"}),
    request("/", "POST", {"Transfer-Encoding": "chunked"}, "9\r\npart"),
    request("/"),
    request("/") * 40 + b"GET",
    request("/", "POST", body=bytes(6 << 20)),
    request("/sleep/10ms") * 2,
    request("/delay/0.05"),
    request("/stream-bytes/100000000"),
    request("/fault/hang"),
    b"nonsense\r\n\r\n",
]


class Bystander:
    """Holds a connection throughout, and checks at the end that all else was given back."""

    def __init__(self, server):
        self.server = server
        self.client = server.connect()
        assert self.client.get("/").status == 200
        [self.worker] = server.workers()
        self.descriptors = descriptors(self.worker)

    def check(self):
        self.server.wait_stats(connections=1, busy=0, queue_depth=0)
        wait_until(lambda: descriptors(self.worker) == self.descriptors, "descriptors to close")
        assert self.client.get("/", "POST", body="mine").text == "mine"
        self.client.close()
        self.server.wait_stats(connections=0, buffered_bytes=0)


def test_at_each_stage_of_a_request(serve):
    server = serve()
    bystander = Bystander(server)
    for sent, leave in itertools.product(STAGES, WAYS_TO_LEAVE):
        leave(server.connect().send(sent))
        client = server.connect().send(sent)
        bystander.client.get("/sleep/2ms")
        leave(client)
    bystander.check()


@pytest.mark.parametrize("mode", ["reject", "block"])
def test_while_running_waiting_or_turned_away(serve, mode):
    server = serve("-t", 2, "-q", 2, "--when-full", mode, gated=True)
    bystander = Bystander(server)
    late = [server.connect() for _ in range(3)]
    streams = [server.connect("echo").send("x").expect("x") for _ in range(2)]
    held = server.hold(4)
    for client in late + streams:
        client.ask("/gate")
    server.stats()
    for client, leave in zip(held + late + streams, itertools.cycle(WAYS_TO_LEAVE)):
        leave(client)
    server.stats()
    server.gate.open()
    bystander.check()


def test_in_the_middle_of_an_echo(start):
    server = start()
    bystander = Bystander(server)
    for size, leave in itertools.product([0, 1, 50_000], WAYS_TO_LEAVE):
        leave(server.connect("echo").send(bytes(size)))
    bystander.check()


@pytest.mark.parametrize("path", ["/delay/20", "/fault/hang"])
def test_a_reset_that_arrives_with_the_request_ends_a_wait_for_nothing(serve, path):
    server = serve()
    client = server.connect()
    assert client.get("/").status == 200
    with server.frozen():
        client.ask(path).reset()
    assert server.wait_stats(connections=0)["responses"]["2xx"] == 1


def test_a_reply_never_reaches_the_next_owner_of_a_descriptor(start):
    server = start(gated=True)
    [gone] = server.hold(1)
    gone.reset()
    server.wait_stats(connections=0)
    heirs = [server.connect() for _ in range(3)]
    server.wait_stats(connections=3)
    server.gate.release()
    server.wait_stats(busy=0)
    assert [heir.get("/", "POST", body="mine").text for heir in heirs] == ["mine"] * 3
