"""What the server makes of a request's head: RFC 9110 and RFC 9112."""

from email.utils import parsedate_to_datetime
from time import time

import pytest
from client import request

HELLO = b"hello from tpoold\n"
GET = b"GET / HTTP/1.1\r\nHost: a\r\n"
POST = b"POST / HTTP/1.1\r\nHost: a\r\n"
CHUNKED = POST + b"Transfer-Encoding: chunked\r\n\r\n"

SERVED = {
    "any token as method": (b"M-SEARCH! / HTTP/1.1\r\nHost: a\r\n\r\n", HELLO),
    "absolute form": (b"GET http://a/?x=1 HTTP/1.1\r\nHost: a\r\n\r\n", HELLO),
    "absolute form, no path": (b"GET HTTP://a:80 HTTP/1.1\r\nHost: a\r\n\r\n", HELLO),
    "empty lines first": (b"\r\n\n\r\n" + GET + b"\r\n", HELLO),
    "bare LF": (b"GET / HTTP/1.1\nHost: a\n\n", HELLO),
    "UTF-8 in the target": ("GET /?q=żółw HTTP/1.1\r\nHost: a\r\n\r\n".encode(), HELLO),
    "later minor version": (b"GET / HTTP/1.2\r\nHost: a\r\n\r\n", HELLO),
    "IPv6 host": (b"GET / HTTP/1.1\r\nHost: [::1]:80\r\n\r\n", HELLO),
    "empty value": (GET + b"Empty:\r\n\r\n", HELLO),
    "case and spaces": (POST + b"cOnTeNt-LeNgTh: \t 2 \t\r\n\r\nhi", b"hi"),
    "length of zero": (POST + b"Content-Length: 0\r\n\r\n", HELLO),
    "chunk extensions": (CHUNKED + b'2;a=b;c="d;e"\r\nhi\r\n0;z\r\n\r\n', b"hi"),
    "trailers": (CHUNKED + b"2\r\nhi\r\n0\r\nSum: 1\r\nOther: 2\r\n\r\n", b"hi"),
    "coding in capitals": (POST + b"Transfer-Encoding: CHUNKED\r\n\r\n1\r\nx\r\n0\r\n\r\n", b"x"),
}

REFUSED = {
    "no host": (b"GET / HTTP/1.1\r\n\r\n", 400, "host"),
    "two hosts": (GET + b"Host: a\r\n\r\n", 400, "host"),
    "invalid host": (b"GET / HTTP/1.1\r\nHost: a b/c\r\n\r\n", 400, "host"),
    "space before colon": (GET + b"Name : x\r\n\r\n", 400, "colon"),
    "empty name": (GET + b": x\r\n\r\n", 400, "name"),
    "folded line": (GET + b"Name: x\r\n y\r\n\r\n", 400, "fold"),
    "bare CR": (GET + b"Name: x\ry\r\n\r\n", 400, "cr"),
    "NUL": (GET + b"Name: x\0y\r\n\r\n", 400, "nul"),
    "no version": (b"GET /\r\n\r\n", 400, "version"),
    "signed length": (POST + b"Content-Length: +2\r\n\r\nhi", 400, "content-length"),
    "hex length": (POST + b"Content-Length: 0x2\r\n\r\nhi", 400, "content-length"),
    "overflowing length": (POST + b"Content-Length: " + b"9" * 30 + b"\r\n\r\n", 400, "length"),
    "two lengths": (POST + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\nhi", 400, "length"),
    "length and coding": (CHUNKED[:-2] + b"Content-Length: 5\r\n\r\n0\r\n\r\n", 400, "length"),
    "chunked not last": (POST + b"Transfer-Encoding: chunked, gzip\r\n\r\n", 400, "chunked"),
    "chunked on 1.0": (CHUNKED.replace(b"1.1", b"1.0") + b"0\r\n\r\n", 400, "1.0"),
    "chunk size not hex": (CHUNKED + b"0x2\r\nhi\r\n0\r\n\r\n", 400, "chunk"),
    "chunk size with bare LF": (CHUNKED + b"2\nhi\r\n0\r\n\r\n", 400, "chunk"),
    "chunk too long": (CHUNKED + b"1\r\nhi\r\n0\r\n\r\n", 400, "chunk"),
    "unknown coding": (POST + b"Transfer-Encoding: zip, chunked\r\n\r\n0\r\n\r\n", 501, "coding"),
    "CONNECT": (b"CONNECT localhost:1 HTTP/1.1\r\nHost: localhost:1\r\n\r\n", 501, "connect"),
    "other major version": (b"GET / HTTP/2.0\r\nHost: a\r\n\r\n", 505, "http"),
    "unknown expectation": (GET + b"Expect: tea\r\n\r\n", 417, "expect"),
}


@pytest.mark.parametrize("case", SERVED)
def test_served(server, case):
    raw, body = SERVED[case]
    with server.connect() as client:
        for pieces in ([raw], [bytes([byte]) for byte in raw]):
            for piece in pieces:
                client.send(piece)
            reply = client.reply()
            assert (reply.status, reply.body) == (200, body)


@pytest.mark.parametrize("case", REFUSED)
def test_refused_with_its_cause_and_nothing_after_it_is_read(server, case):
    raw, status, cause = REFUSED[case]
    with server.connect() as client:
        reply = client.send(raw + request("/")).reply()
        assert reply.status == status
        assert cause in reply.text.lower()
        assert reply.text.endswith("\n") and reply.text.count("\n") == 1
        assert reply.headers["connection"] == "close"
        assert "date" in reply.headers
        client.expect_close()


def test_options_asterisk_is_served(server):
    assert server.get("*", "OPTIONS").status == 204


def test_the_date_is_now(server):
    before = time()
    date = server.get("/").headers["date"]
    assert date.endswith(" GMT")
    assert before - 2 <= parsedate_to_datetime(date).timestamp() <= time()


def test_an_unknown_path_is_404_and_keeps_the_connection(server):
    client = server.connect()
    assert client.get("/nowhere", "POST", body="unread").status == 404
    assert client.get("/").body == HELLO


def test_head_has_the_length_and_no_body(server):
    client = server.connect()
    assert client.get("/", "HEAD").headers["content-length"] == str(len(HELLO))
    assert client.get("/nowhere", "HEAD").status == 404
    assert client.get("/stream/3", "HEAD").status == 200
    assert client.get("/").body == HELLO


def test_a_refusal_of_head_has_no_body(server):
    client = server.connect()
    assert client.get("/", "HEAD", {"Expect": "tea"}).status == 417
    client.expect_close()


@pytest.mark.parametrize("status", [204, 304])
def test_statuses_that_have_no_body(server, status):
    client = server.connect()
    reply = client.get(f"/status/{status}")
    assert reply.status == status
    assert not {"content-length", "transfer-encoding"} & set(reply.headers)
    assert client.get("/").body == HELLO


@pytest.mark.parametrize("path", ["/", "/dump"])
def test_a_reflection_is_sandboxed(server, path):
    headers = server.get(path, "POST", {"Content-Type": "text/html"}, "<script>").headers
    assert headers["x-content-type-options"] == "nosniff"
    assert headers["content-security-policy"] == "sandbox"


def test_the_greeting_needs_no_sandbox(server):
    assert "content-security-policy" not in server.get("/").headers
