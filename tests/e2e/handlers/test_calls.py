"""What a handler can read, the replies that it can make, and those that it cannot."""

import random
import re
from urllib.parse import urlencode

import pytest

from client import request
from harness import module

pytestmark = pytest.mark.also_http2

CALLS = ["--handler", module("calls")]


@pytest.fixture(scope="module")
def calls(start_each):
    return start_each(*CALLS, "-t", 2, "--max-buffered", "16M", "--max-body", "1M")


def make(**calls):
    return "/make?" + urlencode(calls)


def facts(reply):
    return dict(line.split("=", 1) for line in reply.text.splitlines())


@pytest.mark.http1_only
def test_handler_reads_the_request(serve):
    server = serve(*CALLS, "-t", 1)
    client = server.connect()
    reply = client.get("/facts/a%20b+c/%C3%A9?x=1&a+b=c%26d+e&a+b=2", "REPORT",
                       [("X-THING", " one "), ("X-Thing", "two")], "text")
    expected = {
        "method": "REPORT", "path": "/facts/a b+c/é", "subpath": "a b+c/é",
        "query": "x=1&a+b=c%26d+e&a+b=2", "param": "c&d e", "header": "one", "body": "text",
        "peer": "%s:%d" % client.sock.getsockname(),
    }
    if server.kind == "https":
        expected |= {"tls": client.sock.version(), "cipher": client.sock.cipher()[0],
                     "sni": "localhost"}
    assert facts(reply) == expected


def test_absent_differs_from_empty_and_nothing_leaks_between_requests(calls):
    client = calls.connect()
    empty = facts(client.get("/facts/x?a+b", headers={"X-Thing": ""}, body="text"))
    assert (empty["param"], empty["header"]) == ("", "")
    absent = facts(client.get("/facts"))
    assert not {"param", "header"} & absent.keys()
    assert (absent["subpath"], absent["query"], absent["body"]) == ("", "", "")


@pytest.mark.http1_only
def test_headers_come_in_order_with_their_case_and_repeats(calls):
    fields = [("Host", "h"), ("b", "1"), ("A", "2"), ("b", "x" * 5000)]
    assert calls.get("/fields", headers=fields).text == "".join(f"{n}={v}\n" for n, v in fields)


@pytest.mark.http1_only
def test_body_is_any_bytes_and_loses_its_chunk_framing(calls):
    data = random.Random(1).randbytes(100_000)
    assert calls.get("/body", "POST", body=data).body == data
    chunked = calls.get("/body", "POST", {"Transfer-Encoding": "chunked"},
                        b"2\r\na\0\r\n1\r\nb\r\n0\r\n\r\n")
    assert chunked.body == b"a\0b"


@pytest.mark.parametrize("path, body", [("/facts/a%00b", ""), ("/facts?a+b=%00", ""),
                                        ("/facts", "a\0b")])
def test_string_is_never_cut_short_by_a_nul(calls, path, body):
    reply = calls.get(path, "POST", body=body)
    assert (reply.status, "NUL" in reply.text) == (400, True)


def test_handler_sets_status_header_and_body(calls):
    reply = calls.get(make(status=201, name="X-Own", value="a\tb é", text="done"))
    assert (reply.status, reply.text, reply.headers["content-length"]) == (201, "done", "4")
    assert reply.headers["x-own"].encode("latin-1").decode() == "a\tb é"
    assert reply.headers["content-type"] == "text/plain; charset=utf-8"
    assert "content-security-policy" not in reply.headers


@pytest.mark.parametrize("name, value", [
    ("content-type", "text/html"), ("DATE", "Thu, 01 Jan 1970 00:00:00 GMT"),
    ("Content-Length", "2"), ("Connection", "close"),
])
@pytest.mark.http1_only
def test_handler_header_takes_the_place_of_the_servers(calls, name, value):
    reply = calls.get(make(name=name, value=value, text="ab"))
    assert [v for n, v in reply.fields if n.lower() == name.lower()] == [value]


@pytest.mark.http1_only
def test_handler_can_close_the_connection(calls):
    client = calls.connect()
    assert client.get(make(name="Connection", value="Close", text="bye")).text == "bye"
    client.expect_close()


def test_printf_is_whole_at_every_size(calls):
    client = calls.connect()
    for width in [1, 127, 128, 254, 255, 256, 257, 70_000]:
        assert client.get(make(text="<", width=width)).text == "<" + "|".rjust(width)


@pytest.mark.parametrize("path", ["/body", make(sandbox=1, text="x"), make(error=400)])
def test_sandbox_comes_by_flag_by_call_and_with_an_error(calls, path):
    headers = calls.get(path).headers
    assert headers["content-security-policy"] == "sandbox"
    assert headers["x-content-type-options"] == "nosniff"


def test_error_replaces_the_reply_so_far(calls):
    reply = calls.get(make(status=201, length=99, name="X-Own", value=1, text="x", error=409))
    assert (reply.status, reply.text) == (409, "it went wrong\n")
    assert "x-own" not in reply.headers


@pytest.mark.parametrize("method, status", [("HEAD", 200), ("GET", 204), ("GET", 304)])
def test_forbidden_body_is_dropped(calls, method, status):
    client = calls.connect()
    assert client.get(make(status=status, text="dropped"), method).status == status
    assert client.get(make(text="next")).text == "next"


def test_head_may_declare_a_length_and_write_nothing(calls):
    assert calls.get(make(status=200, length=77), "HEAD").headers["content-length"] == "77"


@pytest.mark.parametrize("calls_made, cause", [
    (dict(text="x", name="X-Own", value="a\r\nInjected: 1"), "CR, LF .* header X-Own"),
    (dict(text="x", name="X-Own", value="a\nInjected: 1"), "CR, LF"),
    (dict(text="x", name="X-Own", value="a\rb"), "CR, LF"),
    (dict(text="x", name="Injected: 1\r\nX-Own", value="a"), "invalid header name"),
    (dict(text="x", name="", value="a"), "invalid header name"),
    (dict(text="x", name="X-Own"), "NULL to tpoold_add_header"),
    (dict(null=1), "NULL to tpoold_print"),
    (dict(text="x", name="Transfer-Encoding", value="chunked"), "Transfer-Encoding"),
    (dict(text="x", name="Connection", value="upgrade"), "Connection"),
    (dict(text="x", name="Content-Length", value="-1"), "not a number"),
    (dict(text="x", name="content-length", value="2"), "length of 2 and wrote 1"),
    (dict(text="x", length=1, name="Content-Length", value="2"), "two different lengths"),
    (dict(text="xyz", length=2), "length of 2 and wrote 3"),
    (dict(text="x", length=-1), "length of 18446744073709551615"),
    (dict(text="x", status=100), "status 100"),
    (dict(text="x", status=600), "status 600"),
    (dict(status=0, error=404), "status 0"),
    (dict(name="X-Own", value="a"), "no reply"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_mistake_is_a_logged_500_and_the_connection_stays_in_step(start, calls_made, cause):
    server = start(*CALLS, "-t", 1)
    client = server.connect().send(request(make(**calls_made)) + request(make(text="next")))
    reply = client.reply()
    assert reply.status == 500
    assert not {"x-own", "injected"} & reply.headers.keys()
    assert client.reply().text == "next"
    server.wait_log(f"handler of .*/make .*{cause}.*answered 500")
    assert not re.search("^(Injected|X-Own)", server.log, re.M)


def test_flood_of_mistakes_does_not_flood_the_log(start):
    server = start(*CALLS, "-t", 1)
    client = server.connect().send(request("/make") * 500)
    assert {client.reply().status for _ in range(500)} == {500}
    client.close()
    assert server.stop() == 0
    assert 1 <= server.log.count("made no reply") < 100


@pytest.mark.parametrize("greedy, modest", [
    ("/memory?alloc=20000000", "/memory?alloc=9000000"),
    ("/memory?charge=20000000", "/memory?charge=9000000"),
    (make(width=20_000_000), make(width=5_000_000)),
])
def test_memory_counts_against_max_buffered_until_the_request_ends(calls, greedy, modest):
    assert calls.get(greedy).status == 503
    client = calls.connect()
    assert [client.get(modest).status for _ in range(4)] == [200] * 4


def test_alloc_is_zeroed_though_its_block_is_reused(calls):
    client = calls.connect()
    client.get("/facts", body="x" * 1000)
    assert client.get("/memory?alloc=500").text == "zeroed"
