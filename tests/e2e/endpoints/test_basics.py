"""The echo, the timed routes, the faults, and what the server says of itself."""

import collections
import re
import time
import uuid

import pytest

from client import request
from harness import ROOT
from procfs import cpu_seconds

pytestmark = pytest.mark.also_http2


@pytest.fixture(scope="module")
def server(start_each):
    return start_each("--name", "blue", "--max-delay", "5s")


def test_a_plain_get_has_only_the_headers_it_needs(server):
    reply = server.get("/")
    assert reply.text == "hello from tpoold\n"
    assert set(reply.headers) == {"date", "content-type", "content-length", "x-served-by"}


@pytest.mark.parametrize("headers, expected", [
    ({"Content-Type": "image/x; a=b"}, "image/x; a=b"), ({}, "application/octet-stream")])
def test_the_root_echoes_a_body_with_its_type(server, headers, expected):
    body = bytes(range(256)) * 1000
    reply = server.get("/", "BREW", headers, body)
    assert (reply.body, reply.headers["content-type"]) == (body, expected)


@pytest.mark.parametrize("raw", [
    b"get /dump?%zz HTTP/1.1\nhOsT:  a \nX: 1\r\nx:\xff\n\n",
    b"PUT /dump HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\n\r\n\0\1",
    b"PUT /dump HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n"
    b"1;x=y\r\na\r\n0\r\nT: v\r\n\r\n",
])
@pytest.mark.http1_only
def test_dump_returns_the_request_as_it_arrived(server, raw):
    client = server.connect().send(raw * 2)
    assert [client.reply().body, client.reply().body] == [raw, raw]


@pytest.mark.parametrize("route", ["sleep", "burn", "delay"])
def test_a_timed_route_takes_at_least_its_time(server, route):
    began = time.monotonic()
    assert server.get(f"/{route}/30ms").status == 200
    assert time.monotonic() - began >= 0.03


def test_burn_uses_the_processor(server):
    [worker] = server.workers()
    before = cpu_seconds(worker)
    assert server.get("/burn/60ms").text == "burned 60ms\n"
    assert cpu_seconds(worker) - before >= 0.045


@pytest.mark.parametrize("route", ["sleep", "burn"])
def test_a_reset_does_not_free_a_held_thread(start, route):
    server = start("-t", 1)
    began = time.monotonic()
    client = server.connect().ask(f"/{route}/150ms")
    server.wait_stats(lambda stats: stats["threads"]["busy"] or not client.is_quiet())
    client.reset()
    assert server.get("/").status == 200
    assert time.monotonic() - began >= 0.15


def test_waiting_replies_hold_no_thread(start):
    server = start("-t", 1, "--max-delay", "1h")
    paths = ["/delay/1h", "/drip?delay=30m", "/drip?duration=1h", "/range/99999?duration=1h",
             "/fault/hang", "/bytes/9999999999", "/stream/1000000"]
    clients = [server.connect(receive_buffer=4096).ask(path) for path in paths]
    assert server.get("/").status == 200
    server.wait_stats(busy=0, queue_depth=0)
    assert clients[0].is_quiet() and clients[1].is_quiet()
    for client in clients:
        client.reset()


@pytest.mark.parametrize("path", ["/status/", "/sleep/0?status=", "/burn/0?status="])
@pytest.mark.http1_only
def test_statuses_are_drawn_by_weight(server, path):
    client = server.connect().send(request(path + "200:7,404:0,503:2.0,429") * 500)
    drawn = collections.Counter(client.reply().status for _ in range(500))
    # Each bound is over six standard deviations out.
    assert set(drawn) == {200, 503, 429}
    assert 280 < drawn[200] < 420 and 40 < drawn[503] < 160


@pytest.mark.parametrize("status", [204, 205, 304])
def test_a_drawn_status_without_content_has_none(server, status):
    client = server.connect()
    assert client.get(f"/sleep/0?status={status}").body == b""
    assert client.get("/").status == 200


@pytest.mark.http1_only
def test_fault_reset(server):
    with pytest.raises(ConnectionResetError):
        server.connect().ask("/fault/reset").read_to_end()


@pytest.mark.http1_only
def test_fault_close_follows_earlier_replies(server):
    client = server.connect().send(request("/") + request("/fault/close", "POST", body="x"))
    assert client.reply().status == 200
    client.expect_close()


def test_fault_hang_sends_nothing(start):
    server = start("-t", 1)
    client = server.connect().ask("/fault/hang")
    server.wait_stats(requests=1)
    assert server.get("/").status == 200
    assert client.is_quiet()


@pytest.mark.http1_only
def test_fault_truncate_sends_half_of_what_it_declares(server):
    client = server.connect().ask("/fault/truncate")
    declared = int(client.reply(to_head=True).headers["content-length"])
    assert 2 * len(client.read_to_end()) == declared > 0


@pytest.mark.http1_only
def test_whoami(server):
    client = server.connect()
    first, second = client.get("/whoami").json(), client.get("/whoami").json()
    assert (first["name"], first["tls"]) == ("blue", None)
    assert [first["pid"]] == server.workers() and first["thread"] != first["pid"]
    assert (first["peer"], first["peer_port"]) == client.sock.getsockname()
    assert (first["request"], second["request"]) == (1, 2)
    assert first["connection"] == second["connection"] != server.get("/whoami").json()["connection"]


def test_whoami_counts_the_wait_in_the_queue(start):
    server = start("-t", 1, gated=True)
    server.hold(1)
    client = server.connect().ask("/whoami")
    server.wait_stats(queue_depth=1)
    began = time.monotonic()
    server.stats()
    waited = time.monotonic() - began
    server.gate.release()
    assert client.reply().json()["queue_wait_us"] >= int(waited * 1e6)


def test_the_manual_has_every_route_in_help(server):
    manual = (ROOT / "docs/endpoints.md").read_text()
    paths = re.findall(r"^\S+ +(/\S*)", server.get("/help").text, re.M)
    assert {"/", "/get", "/fault/hang"} <= set(paths)
    assert [path for path in paths if not re.search(f"`{path}[`/?]", manual)] == []


def test_uuids_are_of_version_4_and_differ(server):
    texts = {server.get("/uuid").json()["uuid"] for _ in range(20)}
    assert len(texts) == 20
    assert all(text == str(uuid.UUID(text, version=4)) for text in texts)


def test_the_samples_are_well_formed(server):
    assert len(server.get("/json").json()["slideshow"]["slides"]) == 2
    assert {len(char.encode()) for char in server.get("/encoding/utf8").text} == {1, 2, 3, 4}


def test_cache_gives_validators(server):
    assert {"etag", "last-modified"} <= set(server.get("/cache").headers)


@pytest.mark.parametrize("path, culprit", [
    *((f"/{route}/{value}", "duration") for route in ("sleep", "burn", "delay")
      for value in ("", "-1", "abc", "nan", "1e400", "6", "/2", "1%00")),
    *((f"/status/{value}", "status") for value in (
        "", "100", "600", "2e2", "200,", "200:", "200:-1", "200:0", "200:1:1", "200:.", "9" * 30)),
    ("/sleep/0?status=abc", "status"),
    *((f"/{route}/{value}", "n") for route in ("bytes", "stream-bytes", "stream", "range",
                                               "redirect", "relative-redirect", "absolute-redirect")
      for value in ("", "-1", "1.5", "99999999999", "9" * 30)),
    ("/range/0", "n"), ("/redirect/0", "n"), ("/redirect/1?absolute=maybe", "absolute"),
    ("/bytes/1?seed=x", "seed"), ("/bytes/1?seed=-", "seed"),
    ("/stream-bytes/1?chunk_size=0", "chunk_size"), ("/range/1?chunk_size=9999999", "chunk_size"),
    ("/range/1?duration=6", "duration"), ("/drip?duration=-1", "duration"),
    ("/drip?numbytes=0", "numbytes"), ("/drip?code=99", "code"), ("/drip?code=204", "code"),
    ("/drip?delay=x", "delay"), ("/drip?delay=3&duration=3", "delay plus duration"),
    ("/redirect-to", "url"), ("/redirect-to?url=/&status_code=200", "status_code"),
    ("/cache/soon", "seconds"), ("/etag/", "etag"), ("/etag/a%0Db", "etag"),
    ("/base64/", "value"), ("/base64/a", "value"), ("/base64/a*bc", "value"),
    ("/basic-auth/", "the path"), ("/cookies/set/a/b/c", "the path"),
])
def test_a_bad_parameter_is_named(server, path, culprit):
    reply = server.get(path)
    assert (reply.status, reply.text.partition(" must ")[0]) == (400, culprit)


def test_a_wait_that_is_too_long_names_the_option(server):
    assert server.get("/sleep/1m").text == "duration must be at most 5s (--max-delay)\n"


@pytest.mark.parametrize("path", ["/sleep/1MS", "/sleep/%201ms%20", "/status/200,%20200",
                                  "/drip?NumBytes=1&DURATION=0", "/bytes/1?seed=-5"])
def test_case_and_spaces_do_not_matter(server, path):
    assert server.get(path).status == 200
