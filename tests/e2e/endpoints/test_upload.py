"""/upload, and the fields that come before and after a reply."""

import hashlib
import random
import time

import pytest

pytestmark = pytest.mark.also_http2

MIB = 1 << 20
CHUNKED = {"Transfer-Encoding": "chunked"}


@pytest.fixture(scope="module")
def server(start_each):
    """Its limits are far below the bodies."""
    return start_each("-t", 1, "--max-body", "64k", "--max-buffered", "4M", "--max-delay", "1h")


def report(body):
    return {"bytes": len(body), "sha256": hashlib.sha256(body).hexdigest()}


@pytest.mark.parametrize("size", [0, 1, 4097, 12 * MIB])
@pytest.mark.http1_only
def test_upload_reports_the_true_hash(server, size):
    body = random.Random(size).randbytes(size)
    pieces = [body[at:at + 100003] for at in range(0, size, 100003)]
    chunks = b"".join(b"%x\r\n%b\r\n" % (len(piece), piece) for piece in [*pieces, b""])
    client = server.connect()
    assert client.get("/upload", "PUT", body=body).json() == report(body)
    assert client.get("/upload", "POST", CHUNKED, chunks).json() == report(body)


def test_a_rate_stretches_the_upload(server):
    body = bytes(MIB)
    began = time.monotonic()
    assert server.get("/upload?rate=10M", "POST", body=body).json() == report(body)
    assert time.monotonic() - began >= 0.1


@pytest.mark.http1_only
def test_slow_uploads_hold_no_thread_and_leave_nothing(server):
    paced = server.connect().ask("/upload?rate=1", "POST", body=bytes(4000))
    stalled = server.connect().ask("/upload", "POST", {"Content-Length": 1 << 40}, b"some")
    assert server.get("/").status == 200
    assert paced.is_quiet() and stalled.is_quiet()
    paced.reset()
    stalled.reset()
    server.wait_stats(lambda stats: stats["buffered_bytes"] <= 512 * stats["connections"], busy=0)


@pytest.mark.parametrize("rate", ["0", "fast", "-1"])
@pytest.mark.http1_only
def test_a_bad_rate_is_refused_before_the_body(server, rate):
    headers = {"Content-Length": MIB, "Expect": "100-continue"}
    reply = server.connect().ask(f"/upload?rate={rate}", "POST", headers).reply()
    assert (reply.status, reply.text.partition(" must ")[0]) == (400, "rate")


@pytest.mark.http1_only
def test_trailers_follow_the_body(server):
    client = server.connect().ask("/trailers?X-Sum=1&b=2+3&X-Sum=4")
    headers = client.reply(to_head=True).headers
    assert (headers["trailer"], headers["content-security-policy"]) == ("X-Sum, b", "sandbox")
    assert b'"args"' in client.read_chunk()
    client.expect("0\r\nX-Sum: 1\r\nb: 2 3\r\nX-Sum: 4\r\n\r\n")


@pytest.mark.parametrize("query", ["Content-Length=1", "connection=close", "content-type=a/b",
                                   "Trailer=a", "Location=/", "a=%0D%0Ab:c", "a%20b=c"])
def test_some_fields_cannot_be_trailers(server, query):
    assert server.get(f"/trailers?{query}").status == 400


@pytest.mark.http1_only
def test_early_hints_come_before_the_reply(server):
    client = server.connect().ask("/early-hints?link=%3C/a%3E&link=%3C/b%3E")
    hints, reply = client.reply(), client.reply()
    assert (hints.status, hints.fields) == (103, [("Link", "</a>"), ("Link", "</b>")])
    assert reply.status == 200 and set(hints.fields) < set(reply.fields)


@pytest.mark.http1_only
def test_early_hints_do_not_wait_for_the_delay(server):
    client = server.connect().ask("/early-hints?delay=1h")
    assert client.reply().headers["link"] == "</image/png>; rel=preload; as=image"
    assert client.is_quiet()
    client.reset()


def test_a_hint_must_be_a_field_value(server):
    assert server.get("/early-hints?link=a&link=b%0Ac").status == 400
