"""Keep-alive, pipelining and closing."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from client import request


def numbered(count):
    return b"".join(request("/", "POST", body=str(number)) for number in range(count))


def test_a_connection_serves_request_after_request(server):
    client = server.connect()
    for number in range(50):
        assert client.get("/", "POST", body=str(number)).text == str(number)


@pytest.mark.parametrize("value", ["close", "Close", "TE, close"])
def test_connection_close_ends_it_after_the_reply(server, value):
    client = server.connect().send(request(headers={"Connection": value}) + request())
    assert client.reply().headers["connection"] == "close"
    client.expect_close()


def test_http_1_0_closes(server):
    client = server.connect().send("GET / HTTP/1.0\r\n\r\n")
    assert client.reply().status == 200
    client.expect_close()


def test_http_1_0_stays_open_if_it_asks(server):
    client = server.connect()
    for _ in range(2):
        reply = client.send("GET / HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n").reply()
        assert reply.headers["connection"].lower() == "keep-alive"


def test_http_1_0_is_never_chunked(server):
    path = "/stream-bytes/300000?seed=1"
    chunked = server.get(path)
    assert chunked.headers["transfer-encoding"] == "chunked"
    reply = server.connect().send(f"GET {path} HTTP/1.0\r\nConnection: keep-alive\r\n\r\n").reply()
    assert "transfer-encoding" not in reply.headers
    assert reply.body == chunked.body


@pytest.mark.parametrize("count", [2, 16, 17, 500])
def test_pipelined_replies_keep_their_order(server, count):
    client = server.connect().send(numbered(count))
    assert [client.reply().text for _ in range(count)] == [str(n) for n in range(count)]


@pytest.mark.parametrize("seed", range(3))
def test_a_mixed_pipeline_may_be_split_anywhere(server, seed):
    choose = random.Random(seed)
    paths = choose.choices(["/dump", "/", "/sleep/1ms", "/nowhere", "/delay/0.001"], k=60)
    sent = [request(path, "POST", body=f"{n:0{choose.randint(1, 300)}}") for n, path in
            enumerate(paths)]
    client, rest = server.connect(), b"".join(sent)
    while rest:
        size = choose.randint(1, 700)
        client.send(rest[:size])
        rest = rest[size:]
    for path, raw in zip(paths, sent):
        reply = client.reply()
        assert reply.status == (404 if path == "/nowhere" else 200)
        assert path != "/dump" or reply.body == raw
        assert path != "/" or reply.body == raw.partition(b"\r\n\r\n")[2]


def test_replies_before_a_bad_request_are_sent_first(server):
    client = server.connect().send(numbered(3) + b"nonsense\r\n\r\n")
    assert [client.reply().status for _ in range(4)] == [200, 200, 200, 400]
    client.expect_close()


def test_a_slow_request_does_not_hold_back_the_replies_before_it(serve):
    server = serve(gated=True)
    client = server.connect().send(numbered(2) + request("/gate") + request("/status/418"))
    assert [client.reply().text, client.reply().text] == ["0", "1"]
    server.wait_stats(busy=1)
    assert client.is_quiet()
    server.gate.release()
    assert [client.reply().status, client.reply().status] == [200, 418]


def test_a_half_close_still_gets_every_answer(serve):
    server = serve(gated=True)
    client = server.connect().send(request("/gate") + numbered(20)).half_close()
    server.wait_stats(busy=1)
    server.gate.release()
    assert [client.reply().text for _ in range(21)] == ["1", *map(str, range(20))]
    client.expect_close()


def test_a_half_close_still_gets_a_large_answer(server):
    body = bytes(8 << 20)
    assert server.connect().ask("/", "POST", body=body).half_close().reply().body == body


def test_a_pipeline_that_is_read_late_is_held_back_and_loses_nothing(start):
    server = start()
    client, count = server.connect(receive_buffer=4096), 2000
    bodies = [b"%08d" % number * 1000 for number in range(count)]
    with ThreadPoolExecutor() as threads:
        threads.submit(client.send, b"".join(request("/", "POST", body=body) for body in bodies))
        server.wait_stats(lambda stats: stats["requests"] > 0, busy=0)
        assert server.get("/sleep/100ms").status == 200
        stats = server.stats()
        assert [client.reply().body for _ in bodies] == bodies
    assert stats["requests"] < count and stats["buffered_bytes"] < 2 << 20
