"""every= and cut-after=: a body that is sent in pieces."""

import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from client import PATIENCE
from frames import TEXT, open_websocket

EVENTS = [b"\n: hi\ndata: 1\n\n", b"data: 2\r\ndata: 3\r\n\r\n\n", b"data: [DONE]"]
LINES = [b"one\r\n", b"\n", b"three\n"]
MESSAGES = [b"a\nb", b"", bytes(300)]


@pytest.fixture(scope="module")
def server(start_shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("streams")
    (folder / "a.sse").write_bytes(b"".join(EVENTS))
    (folder / "a.txt").write_bytes(b"".join(LINES))
    (folder / "a.bin").write_bytes(b"".join(len(one).to_bytes(5, "big") + one for one in MESSAGES))
    routes = ["/events /sleep/0?file=a.sse&every=1ms..2ms", "/lines /delay/0?file=a.txt&every=20ms",
              "/burned /burn/0?file=a.txt&every=1ms", "/at-once /status/200?file=a.txt",
              "/cut/2 /delay/0?file=a.txt&cut-after=2", "/cut/0 /sleep/0?file=a.txt&cut-after=0",
              "/cut/9 /status/200?file=a.txt&cut-after=9&every=1ms",
              "/mixed /delay/0?sequence=429,200&file=a.txt&cut-after=1&body.429=a%0Ab",
              "/a.B/All /sleep/0?file=a.bin&every=1ms", "/a.B/Cut /delay/0?file=a.bin&cut-after=0",
              "/a.B/Unframed /delay/0?file=a.txt&every=1ms"]
    return start_shared("--max-delay=1s", *(f"--route={route}" for route in routes), cwd=folder)


def opened(server, path):
    client = server.connect().ask(path, "POST", body="{}")
    assert client.reply(to_head=True).status == 200
    return client


@pytest.mark.parametrize("path, pieces", [
    ("/events", EVENTS), ("/lines", LINES), ("/burned", LINES),
    ("/sleep/0?body=a%0Ab&every=1ms", [b"a\n", b"b"])])
def test_each_piece_is_sent_alone(server, path, pieces):
    assert list(iter(opened(server, path).read_chunk, b"")) == pieces


def test_the_pauses_take_their_time(server):
    began = time.monotonic()
    assert server.get("/lines").body == b"".join(LINES)
    assert time.monotonic() - began >= 0.04


def test_events_have_their_type_and_head_gets_no_piece(server):
    client = server.connect()
    headers = client.ask("/events", "HEAD").reply(to_head=True).headers
    assert (headers["content-type"], headers["cache-control"]) == ("text/event-stream", "no-cache")
    assert client.get("/status/204").status == 204


@pytest.mark.parametrize("count", [0, 2, 9])
def test_a_cut_leaves_the_reply_unfinished(server, count):
    client = opened(server, f"/cut/{count}")
    assert [client.read_chunk() for _ in LINES[:count]] == LINES[:count]
    client.expect_close()


def test_a_failure_beside_a_success_is_whole(server):
    reply = server.get("/mixed")
    assert (reply.status, reply.text, reply.headers["content-length"]) == (429, "a\nb", "3")


def test_a_clients_pauses_together_stay_within_max_delay(server):
    reply = server.get("/sleep/0?body=a%0Ab%0Ac&every=600ms")
    assert reply.status == 400 and "every pause must be at most 1s" in reply.text


@pytest.mark.parametrize("path", ["/events", "/lines", "/at-once"])
def test_on_a_websocket_each_line_is_a_message(server, path):
    socket = open_websocket(server.connect(), path)
    for line in b"".join(EVENTS if path == "/events" else LINES).splitlines():
        socket.expect(TEXT, line)
    socket.expect_close(1000)


def test_a_websocket_is_cut_with_no_close_frame(server):
    socket = open_websocket(server.connect(), "/cut/2").expect(TEXT, "one").expect(TEXT)
    began = time.monotonic()
    socket.client.expect_close()
    assert time.monotonic() - began < 0.9  # the wait for a client's Close would be 1 s


def test_a_call_gets_each_message_of_the_file(server):
    with grpc.insecure_channel(server.address(), [("grpc.enable_http_proxy", 0)]) as channel:
        whole, cut, unframed = (channel.unary_stream(f"/a.B/{name}")(b"", PATIENCE)
                                for name in ("All", "Cut", "Unframed"))
        assert (list(whole), whole.code()) == (MESSAGES, grpc.StatusCode.OK)
        assert cut.code() == unframed.code() == grpc.StatusCode.INTERNAL
        assert "RST_STREAM" in cut.details() and "5-byte prefix" in unframed.details()


def test_on_sleep_a_stream_keeps_its_thread_to_its_end(start):
    body = "x%0A" * 20
    server = start("-t2", "--record=9", "--route", f"/a /sleep/0?body={body}&every=15ms")
    clients = [opened(server, "/a") for _ in range(2)]
    late = opened(server, "/a")
    outcomes = [entry["outcome"] for entry in server.get("/requests", kind="admin").json()["requests"]]
    assert "served" in outcomes[:2]
    for client in *clients, late:
        assert len(list(iter(client.read_chunk, b""))) == 20


def test_a_stream_keeps_its_thread_from_requests_that_a_delay_passes_on(start):
    body = "x%0A" * 10
    server = start("-t1", "--route", "/* /delay/50ms?status=pass",
                   "--fallback", f"/sleep/0?body={body}&every=20ms")
    began = time.monotonic()
    with ThreadPoolExecutor(4) as pool:
        assert [reply.text for reply in pool.map(server.get, ["/a"] * 4)] == ["x\n" * 10] * 4
    assert time.monotonic() - began >= 4 * 9 * 0.02


def test_on_delay_a_stream_holds_no_thread(start):
    server = start("-t1", "--route", "/a /delay/0?body=a%0Ab&every=20s")
    for client in [opened(server, "/a") for _ in range(3)]:
        assert client.read_chunk() == b"a\n"
        client.reset()
    server.wait_stats(cancelled=3)
