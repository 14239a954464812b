"""Any bytes at all give valid JSON, from which they can be recovered."""

import base64
import json
import random
from urllib.parse import quote, urlencode

import pytest
from client import request
from posts import BINARY, FORM, MULTIPART, part, recover

pytestmark = pytest.mark.also_http2

AWKWARD = [b"", b"\0", b'"\\/', b"\r\n\t\x1f\x7f", "é\u2028🌊".encode(), b"\xff", b"a\xc3",
           b"\xc0\x80", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", BINARY.encode() + b"/w==",
           bytes(range(256))]


@pytest.fixture(scope="module")
def server(start_each):
    return start_each()


def recover_all(members):
    return {recover(name): recover(value) for name, value in members.items()}


def strict(body):
    def refuse(constant):
        raise ValueError(constant)

    return json.loads(body.decode(), parse_constant=refuse)


def post(server, body, headers=()):
    return strict(server.get("/post", "POST", headers, body).body)


@pytest.mark.parametrize("data", AWKWARD, ids=range(len(AWKWARD)))
def test_bytes_survive_wherever_they_are_sent(server, data):
    pair = f"{quote(data)}={quote(data)}"
    assert recover(post(server, data)["data"]) == data
    assert recover_all(post(server, pair, FORM)["form"]) == {data: data}
    assert recover_all(strict(server.get(f"/get?{pair}").body)["args"]) == {data: data}

    body = part(b'name="v"', data) + part(b'name="f"; filename="f"', data) + b"--B--"
    reply = post(server, body, MULTIPART)
    assert recover(reply["form"]["v"]) == recover(reply["files"]["f"]) == data

    cookie = server.get(f"/cookies/set?c={quote(data)}").headers["set-cookie"].split(";")[0]
    cookies = server.get("/cookies", headers={"Cookie": cookie}).json()["cookies"]
    assert recover(cookies["c"]) == data

    encoded = base64.urlsafe_b64encode(b"x" + data).decode().rstrip("=")
    assert server.get(f"/base64/{encoded}").body == b"x" + data


@pytest.mark.http1_only
def test_header_bytes_are_shown_as_latin_1(server):
    value = bytes(range(0x80, 0x100))
    client = server.connect().send(b"GET /headers HTTP/1.0\r\nX: " + value + b"\r\n\r\n")
    assert strict(client.reply().body)["headers"]["X"].encode("latin-1") == value


def test_no_header_is_hidden_or_merged_with_another(server):
    sent = [("via", "1"), ("X-Request-Id", "2"), ("VIA", "3"), ("x_request_id", "4"),
            ("Cookie", "a=1"), ("cookie", "a=2")]
    assert server.get("/headers", headers=sent).json()["headers"] == {
        "Host": "localhost", "Via": "1,3", "X-Request-Id": "2", "X_Request_Id": "4",
        "Cookie": "a=1; a=2"}
    assert server.get("/cookies", headers=sent).json()["cookies"] == {"a": ["1", "2"]}


def test_origin_does_not_believe_x_forwarded_for(server):
    reply = server.get("/ip", headers={"X-Forwarded-For": "192.0.2.1"})
    assert reply.json() == {"origin": "127.0.0.1"}


@pytest.mark.parametrize("header", [("X-Forwarded-Proto", "HTTPS, http"), ("X-Forwarded-Ssl", "on"),
                                    ("X-Forwarded-Protocol", "https")])
def test_a_proxy_can_say_that_the_client_used_tls(server, header):
    assert server.get("/get", headers=[header]).json()["url"] == "https://localhost/get"
    assert "; Secure" in server.get("/cookies/set?a=1", headers=[header]).headers["set-cookie"]


@pytest.mark.parametrize("document", [
    b"-%s.%se+%s" % ((b"1" * 40000,) * 3), b"1e999", b"-0.10", b'{"a": 1,\r\n "a": 2}', b'"\\ud800"',
    b"[" * 512 + b"]" * 512], ids=range(6))
def test_json_is_echoed_verbatim(server, document):
    reply = server.get("/post", "POST", body=b"\xef\xbb\xbf " + document + b"\r\n")
    assert b'"json":' + document + b',"origin"' in reply.body


@pytest.mark.parametrize("text", [
    b"[1,\v2]", b"\f1", b'1 "open', b'{} "', b"1 2", b"{} tru", b"1,", b'"\xc0\x80"',
    b'"\xed\xa0\x80"', b'"a\nb"', b'"\\', b"[1,]", b"01", b"-", b"NaN", b"/**/1", b"1\0",
    b'1, "url": 2', b'"' + b"a" * 100000, b"[" * 513 + b"]" * 513, b"[" * 100000,
    b'["' + b"a" * 100000 + b"]", b'["' + b"a" * 100000 + b'\\"', b"[" + b"1" * 100000, b'1 "]',
    b"0" * 100000, b"1" * 100000 + b"e"], ids=range(27))
def test_what_is_not_json_is_null(server, text):
    reply = post(server, text)
    assert (reply["json"], recover(reply["data"])) == (None, text)


@pytest.mark.http1_only
def test_json_is_recognised_as_python_does(server):
    chance = random.Random(1)
    tokens = [*(bytes([byte]) for byte in b'[]{}""::,, \n\v\\01-.e\xff'), b'"a"', b"true", b"[1]",
              b'{"a":2}', b"\\u00e9", b'{"a":', b'"sixteen and more', b"E+", b"null"]
    client = server.connect()
    for _ in range(30):
        texts = [b"".join(chance.choices(tokens, k=chance.randint(1, 5))) for _ in range(50)]
        client.send(b"".join(request("/post", "POST", body=text) for text in texts))
        for text in texts:
            try:
                expected = strict(text)
            except ValueError:
                expected = None
            assert strict(client.reply().body)["json"] == expected, text


@pytest.mark.parametrize("body", [
    b"no boundary", part(b'name="a"', b"never closed"), part(b"x=y", b"nameless") + b"--B--"])
def test_multipart_that_cannot_be_decoded_is_shown_as_data(server, body):
    reply = post(server, body, MULTIPART)
    assert (reply["data"].encode(), reply["form"], reply["files"]) == (body, {}, {})


def test_a_large_form_keeps_every_value_in_order(server):
    body = "&".join(f"k{n % 50000}={n}" for n in range(100000))
    form = post(server, body, {"Content-Type": "Application/X-WWW-Form-URLencoded; charset=utf-8"})
    assert form["form"] == {f"k{n}": [str(n), str(n + 50000)] for n in range(50000)}


def test_plain_fields_of_any_size_mix_with_others_in_a_large_form(server):
    chance = random.Random(2)
    pairs = [(chance.choice([f"k{n}"] * 30 + ["again", f"k {n}"]),
              "v" * chance.randrange(34) + chance.choice([""] * 30 + ['"', "=", "é"]))
             for n in range(8000)]
    expected = {**dict(pairs), "again": [value for name, value in pairs if name == "again"]}
    assert post(server, urlencode(pairs), FORM)["form"] == expected

    parts = (part(b'name="%s"' % name.encode(), value.encode()) for name, value in pairs)
    assert post(server, b"".join(parts) + b"--B--", MULTIPART)["form"] == expected


def test_working_memory_counts_against_the_budget(start):
    server = start("--max-buffered", "3M", "--max-body", "1M")
    body = b"a&" * 500000
    assert server.get("/", "POST", FORM, body).body == body
    assert server.get("/post", "POST", FORM, body).status == 413
    assert server.get("/post", "POST", FORM, body[:1000]).status == 200
