"""Request bodies: by length, in chunks, and after 100 Continue."""

import random

import pytest
from client import request

CHUNKED = {"Transfer-Encoding": "chunked"}
EXPECT = {"Expect": "100-continue"}

each_framing = pytest.mark.parametrize("headers, body", [
    ({"Content-Length": 4}, "late"),
    ({"Transfer-Encoding": "chunked"}, "4\r\nlate\r\n0\r\n\r\n"),
])


def in_chunks(body, size):
    pieces = [body[at:at + size] for at in range(0, len(body), size)] + [b""]
    return b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in pieces)


@pytest.mark.parametrize("size", [1, 4095, 16384, 65537, 5_000_003])
def test_a_body_comes_back_with_its_type(server, size):
    body = random.Random(size).randbytes(size)
    client = server.connect()
    for framing, data in (({}, body), (CHUNKED, in_chunks(body, 7001))):
        reply = client.get("/", "PUT", {"Content-Type": "image/x-noise"} | framing, data)
        assert reply.headers["content-type"] == "image/x-noise"
        assert reply.body == body


def test_many_tiny_chunks(server):
    body = random.Random(1).randbytes(100_000)
    assert server.get("/", "POST", CHUNKED, in_chunks(body, 1)).body == body


def test_a_body_that_looks_like_a_request_is_only_a_body(server):
    client = server.connect()
    assert client.get("/", "GET", body=request("/status/418")).body == request("/status/418")
    client.half_close().expect_close()


@pytest.mark.parametrize("raw", [
    b"gEt /dump?a=%20 HTTP/1.1\nhOsT:  a \nX: 1\r\nx: 2\n\n",
    request("/dump", "POST", body=bytes(range(256))),
    request("/dump", "POST", CHUNKED, b"02;x=y\r\nhi\r\n0\r\nTrailer: kept\r\n\r\n"),
], ids=["head", "length", "chunks"])
def test_dump_returns_the_request_as_it_arrived(server, raw):
    client = server.connect().send(raw * 2)
    assert [client.reply().body, client.reply().body] == [raw, raw]


@pytest.mark.parametrize("framing, data", [
    ({"Content-Length": 2}, b"hi"),
    (CHUNKED, in_chunks(b"hi", 1)),
], ids=["length", "chunks"])
def test_100_continue_invites_the_body(server, framing, data):
    client = server.connect()
    for _ in range(2):
        assert client.get("/", "POST", EXPECT | framing).status == 100
        assert client.send(data).reply().body == b"hi"


def test_100_continue_waits_its_turn_in_a_pipeline(server):
    client = server.connect()
    client.send(request("/sleep/20ms") + request("/", "POST", EXPECT | {"Content-Length": 2}))
    assert [client.reply().status, client.reply().status] == [200, 100]
    assert client.send("hi").reply().body == b"hi"


def test_a_body_that_would_be_refused_is_not_invited(server):
    assert server.get("/", "POST", EXPECT | {"Content-Length": 1 << 40}).status == 413


def test_http_1_0_is_never_sent_100(server):
    client = server.connect()
    client.send("POST / HTTP/1.0\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n")
    server.get("/sleep/20ms")
    assert client.send("hi").reply().body == b"hi"


@pytest.mark.parametrize("framing, data", [
    ({"Content-Length": 9}, b"hi"),
    (CHUNKED, b"2\r\nhi\r\n"),
], ids=["length", "chunks"])
def test_a_body_that_is_cut_short_gets_400(server, framing, data):
    client = server.connect().ask("/", "POST", framing, data).half_close()
    reply = client.reply()
    assert reply.status == 400 and "ended before it was complete" in reply.text
    client.expect_close()


# A connection whose request was answered before its body came is as any other afterwards.


def after_a_dropped_body(server, headers, body):
    client = server.connect()
    assert client.get("/nowhere", "POST", headers).status == 404
    return client.send(body)


@each_framing
def test_it_is_closed_once_it_has_been_idle(start, headers, body):
    after_a_dropped_body(start("--idle-timeout", "1s"), headers, body).expect_close()


def test_it_does_not_hold_up_a_drain(start):
    server = start("--drain-timeout", "20s")
    client = after_a_dropped_body(server, {"Content-Length": 4}, "late")
    assert server.stop() == 0
    client.expect_close()
