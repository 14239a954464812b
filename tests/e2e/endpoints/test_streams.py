"""Endpoints that generate large or slow replies."""

import json
import time
import zlib

import pytest

pytestmark = pytest.mark.also_http2


@pytest.fixture(scope="module")
def server(start_each):
    """Its buffers are far smaller than the replies."""
    return start_each("--max-buffered", "4M", "--max-body", "1M", "--max-delay", "1h")


def chunks_of(server, path):
    client = server.connect().ask(path)
    assert client.reply(to_head=True).headers["transfer-encoding"] == "chunked"
    return list(iter(client.read_chunk, b""))


@pytest.mark.parametrize("size", [0, 1, 7, 8, 9, 65535, 65536, 65537, 20 << 20])
def test_bytes_has_the_declared_size(server, size):
    reply = server.get(f"/bytes/{size}")
    assert len(reply.body) == int(reply.headers["content-length"]) == size


def test_bytes_do_not_repeat(server):
    body = server.get("/bytes/200000").body
    assert len({body[at:at + 8] for at in range(0, len(body), 8)}) == len(body) // 8
    assert len(zlib.compress(body)) > len(body)
    assert server.get("/bytes/16").body != server.get("/bytes/16").body


def test_a_seed_fixes_the_bytes_however_they_are_cut(server):
    body = server.get("/bytes/70000?seed=7").body
    assert server.get("/stream-bytes/70000?seed=7&chunk_size=1001").body == body
    assert server.get("/stream-bytes/99?seed=7&chunk_size=3").body == body[:99]
    assert server.get("/bytes/99?seed=8").body != body[:99]


def test_seed_0_is_splitmix64_from_0(server):
    assert server.get("/bytes/8?seed=0").body == (0xE220A8397B1DCDAF).to_bytes(8, "little")


@pytest.mark.parametrize("path, sizes", [
    ("/stream-bytes/25?chunk_size=10", [10, 10, 5]), ("/stream-bytes/5", [5]),
    ("/stream-bytes/10241", [10240, 1])])
@pytest.mark.http1_only
def test_stream_bytes_sends_chunks_of_the_size_asked_for(server, path, sizes):
    assert [len(chunk) for chunk in chunks_of(server, path)] == sizes


@pytest.mark.parametrize("count", [1, 100])
@pytest.mark.http1_only
def test_a_short_stream_has_a_chunk_for_each_line(server, count):
    ids = [json.loads(chunk)["id"] for chunk in chunks_of(server, f"/stream/{count}")]
    assert ids == list(range(count))


def test_a_long_stream_has_every_line(server):
    lines = server.get("/stream/5000", headers={"X-Pad": "p" * 1000}).body.splitlines()
    assert [json.loads(line)["id"] for line in lines] == list(range(5000))


@pytest.mark.http1_only
def test_drip_sends_its_first_byte_at_once_and_holds_the_next(server):
    client = server.connect().ask("/drip?numbytes=2&duration=1h")
    assert client.reply(to_head=True).headers["content-length"] == "2"
    assert client.expect("*").is_quiet()
    client.reset()


@pytest.mark.parametrize("path, size", [
    ("/drip?numbytes=1&duration=50ms", 1), ("/drip?numbytes=5&duration=25ms&delay=25ms", 5),
    ("/drip?numbytes=5000000&duration=50ms", 5000000),
    ("/range/99?duration=50ms&chunk_size=9", 99)])
def test_a_paced_reply_takes_its_duration(server, path, size):
    began = time.monotonic()
    assert len(server.get(path).body) == size
    assert time.monotonic() - began >= 0.05


@pytest.mark.parametrize("wanted, status, served, body", [
    ("23-26", 206, "23-25", b"xyz"), ("25-99999999999", 206, "25-25", b"z"),
    ("26-99", 416, "*", b"")])
def test_a_range_that_ends_past_the_resource_is_served_to_its_end(server, wanted, status, served,
                                                                  body):
    reply = server.get("/range/26", headers={"Range": f"bytes={wanted}"})
    assert (reply.status, reply.body) == (status, body)
    assert reply.headers["content-range"] == f"bytes {served}/26"


def test_a_range_far_into_a_large_resource(server):
    first = 5_000_000_000
    reply = server.get("/range/9000000000", headers={"Range": f"bytes={first}-{first + 69999}"})
    assert reply.status == 206
    assert reply.body == bytes(ord("a") + at % 26 for at in range(first, first + 70000))


@pytest.mark.parametrize("path", ["/bytes/9999999999", "/stream-bytes/9999999999", "/range/99999",
                                  "/stream/1000000", "/drip?duration=1h", "/delay/1ms", "/gzip"])
def test_head_is_answered_at_once_and_keeps_the_connection(server, path):
    client = server.connect()
    assert client.get(path, "HEAD").status == 200
    assert client.get("/").text == "hello from tpoold\n"
