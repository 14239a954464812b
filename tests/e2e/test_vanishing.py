"""A client may leave at any stage: nothing leaks, and nobody else notices."""

import pytest
from client import Client, request
from harness import wait_until
from procfs import descriptors

leaving = pytest.mark.parametrize("leave", [Client.close, Client.reset], ids=["close", "reset"])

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


@leaving
@pytest.mark.parametrize("lingers", [False, True], ids=["at once", "once read"])
def test_at_each_stage_of_a_request(serve, leave, lingers):
    server = serve()
    bystander = Bystander(server)
    for sent in STAGES:
        client = server.connect().send(sent)
        if lingers:
            bystander.client.get("/sleep/2ms")
        leave(client)
    bystander.check()


@leaving
@pytest.mark.parametrize("mode", ["reject", "block"])
def test_while_running_waiting_or_turned_away(serve, leave, mode):
    server = serve("-t", 2, "-q", 2, "--when-full", mode, gated=True)
    bystander = Bystander(server)
    late = [server.connect() for _ in range(3)]
    streams = [server.connect("echo").send("x").expect("x") for _ in range(2)]
    held = server.hold(4)
    for client in late + streams:
        client.ask("/gate")
    server.stats()
    for client in held + late + streams:
        leave(client)
    server.stats()
    server.gate.open()
    bystander.check()


@leaving
def test_in_the_middle_of_an_echo(start, leave):
    server = start()
    bystander = Bystander(server)
    for size in (0, 1, 100_000, 1_000_000):
        leave(server.connect("echo").send(bytes(size)))
    bystander.check()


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
