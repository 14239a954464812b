"""A route may take its body in steps, and trailers pass both ways."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from client import request
from harness import SANITIZED, module, wait_until
from procfs import resident_bytes

MIB = 1 << 20
BODIES = ("--handler", module("bodies"), "--handler", "builtin")
CHUNKED = {"Transfer-Encoding": "chunked"}


def chunks(body, size, trailers=b""):
    pieces = (body[at:at + size] for at in range(0, len(body), size))
    return b"".join(b"%x\r\n%b\r\n" % (len(piece), piece) for piece in pieces) + \
        b"0\r\n" + trailers + b"\r\n"


def tally(reply):
    size, total, largest, trailer = reply.text.split()
    return int(size), int(total), int(largest), trailer


def read_chunks_and_trailers(client):
    body = b""
    while size := int(client.read_line(), 16):
        body += client.read(size)
        client.expect("\r\n")
    return body, list(iter(client.read_line, b""))


@pytest.fixture(scope="module")
def server(start_shared, transport):
    return start_shared(*BODIES, "--max-body", "1M", listen=(transport, "admin"))


@pytest.mark.parametrize("size", [0, 1, 5000, 3 * MIB])
def test_a_body_arrives_whole_in_bounded_pieces_and_the_connection_goes_on(server, size):
    body = random.Random(size).randbytes(size)
    client = server.connect()
    for reply in (client.get("/count", "POST", body=body),
                  client.get("/count", "POST", CHUNKED, chunks(body, 70_001))):
        got, total, largest, _ = tally(reply)
        assert (got, total) == (size, sum(body))
        assert largest <= 256 * 1024


def test_requests_pipelined_behind_a_streamed_body_are_answered_in_order(server):
    client = server.connect().send(request("/count", "POST", CHUNKED, chunks(bytes(MIB), 999)) +
                                   request("/count", "POST", body="ab") + request("/", body="last"))
    assert [tally(client.reply())[0] for _ in range(2)] == [MIB, 2]
    assert client.reply().text == "last"


def test_a_reply_flows_while_the_body_does(server):
    client = server.connect().ask("/copy", "POST", CHUNKED)
    assert client.reply(to_head=True).status == 200
    for word in (b"one", b"two"):
        assert client.send(b"3\r\n%b\r\n" % word).read_chunk() == word
    assert read_chunks_and_trailers(client.send("0\r\n\r\n")) == (b"", [b"Copied: all"])
    assert client.get("/").status == 200


def test_continue_precedes_a_head_that_is_sent_with_the_first_read(server):
    client = server.connect().ask("/copy", "POST", {"Content-Length": 2, "Expect": "100-continue"})
    assert [client.reply(to_head=True).status for _ in range(2)] == [100, 200]
    assert read_chunks_and_trailers(client.send("ab"))[0] == b"ab"


@pytest.mark.parametrize("path, status", [("/forbid", 403), ("/nowhere", 404), ("/get", 405)])
def test_an_answer_at_the_head_invites_no_body(server, path, status):
    client = server.connect()
    reply = client.get(path, "POST", {"Content-Length": 1000, "Expect": "100-continue"})
    assert (reply.status, reply.headers["connection"]) == (status, "close")
    client.expect_close()


@pytest.mark.parametrize("headers, body", [
    ({"Content-Length": MIB}, bytes(MIB)), (CHUNKED, chunks(bytes(MIB), 5000)),
], ids=["declared", "chunked"])
def test_a_body_that_follows_its_answer_is_dropped_and_the_connection_goes_on(server, headers, body):
    client = server.connect()
    assert client.get("/nowhere", "POST", headers).status == 404
    assert client.send(body + request("/", body="next")).reply().text == "next"


def test_no_more_than_max_body_is_dropped(server):
    client = server.connect()
    assert client.get("/nowhere", "POST", CHUNKED).status == 404
    client.send(b"%x\r\n" % (MIB + 1)).expect_close()


@pytest.mark.parametrize("path, limit", [("/count/ten", 10), ("/whole", 100), ("/copy", MIB)])
def test_a_route_takes_its_own_limit_or_else_max_body(server, path, limit):
    assert server.connect().ask(path, "POST", body="x" * limit).reply(to_head=True).status == 200
    assert server.get(path, "POST", {"Content-Length": limit + 1}).status == 413
    assert server.get(path, "POST", CHUNKED, b"%x\r\n" % (limit + 1)).status == 413


def test_trailers_reach_both_kinds_of_route_and_leave_with_the_reply(server):
    body = chunks(b"text", 3, b"Other: 1\r\nchecked:  yes \r\n")
    assert tally(server.get("/count", "POST", CHUNKED, body))[3] == "yes"

    client = server.connect().ask("/whole", "POST", CHUNKED)
    for byte in body:
        client.send(bytes([byte]))
    assert client.reply(to_head=True).headers["transfer-encoding"] == "chunked"
    assert read_chunks_and_trailers(client) == (b"text", [b"Seen: yes"])


def test_http_1_0_gets_a_length_in_place_of_trailers(server):
    reply = server.connect().send("POST /whole HTTP/1.0\r\nContent-Length: 2\r\n\r\nab").reply()
    assert (reply.headers["content-length"], reply.text) == ("2", "ab")


def test_a_trailer_cannot_frame_the_reply(server):
    assert server.get("/frame-in-trailer").status == 500


def test_a_waiting_upload_holds_no_thread_and_frees_its_state_however_it_ends(serve):
    server = serve(*BODIES, "-t1", "--io-timeout", "1h")
    clients = [server.connect().ask("/count", "POST", CHUNKED, "1\r\nx\r\n") for _ in range(3)]
    wait_until(lambda: server.get("/states").text == "3")

    clients[0].reset()
    assert clients[1].half_close().reply().status == 400
    assert clients[2].send("nonsense\r\n").reply().status == 400
    wait_until(lambda: server.get("/states").text == "0", "the last steps")
    server.wait_stats(cancelled=1, bad_request=2)


def test_a_stalled_upload_gets_408(start):
    server = start(*BODIES, "--io-timeout", "100ms")
    assert server.get("/count", "POST", {"Content-Length": 2}, "x").status == 408
    wait_until(lambda: server.get("/states").text == "0", "the last step")


def test_a_slow_handler_slows_the_client_and_is_no_stall(start):
    server = start("--handler", module("bodies"), "--io-timeout", "1s", gated=True)
    [worker] = server.workers()
    before = resident_bytes(worker)
    client = server.connect()
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(client.ask, "/count/gated", "POST", body=bytes(60 * MIB))
        since = server.wait_stats(busy=1)["uptime_seconds"]
        stats = server.wait_stats(lambda stats: stats["uptime_seconds"] > since + 1.1)
        assert not sending.done() and stats["bytes_in"] < MIB
        server.gate.release()
    assert tally(client.reply())[0] == 60 * MIB
    assert SANITIZED or resident_bytes(worker) - before < 8 * MIB


def test_a_full_pool_refuses_at_the_head(start):
    server = start("-t1", "-q0", gated=True)
    server.hold(1)
    assert server.get("/").status == 503
    reply = server.get("/", "POST", {"Content-Length": MIB})
    assert reply.headers["x-tpoold-refused"] == "queue_full"


def test_an_upload_that_slows_to_a_trickle_gives_its_buffers_back(start):
    server = start(*BODIES)
    client = server.connect().ask("/count", "POST", {"Content-Length": 8 * MIB}, bytes(4 * MIB))
    wait_until(lambda: client.send("x") and (stats := server.stats())["bytes_in"] > 4 * MIB and
               stats["buffered_bytes"] < 50_000, "the buffers to shrink")
