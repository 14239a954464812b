"""A module's calls for forms, their parts, cookies, and replacing a header."""

import random
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest
from client import request
from harness import module, over

URL = {"Content-Type": "Application/X-WWW-Form-Urlencoded; charset=utf-8"}
PARTS = {"Content-Type": "multipart/form-data; boundary=edge"}
END = b"--edge--\r\n"


def part(disposition, content, more=""):
    head = f"--edge\r\nContent-Disposition: form-data; {disposition}\r\n{more}\r\n"
    return head.encode() + content + b"\r\n"


FORM = part('name="a"; filename="x%22y"', b"\0file", "Content-Type: image/png\r\n") + \
    part('name="a"', b"1+%31") + part('name="q%22"', b"") + END
SHOWN = b'<a|x"y|image/png|\0file|a><a|-|-|1+%31|a><q"|-|-||q">'


@pytest.fixture(scope="module")
def server(start_shared, transport):
    return over(transport, start_shared)("--handler", module("forms"), "--max-buffered", "4M",
                                         "--max-body", "2M")


@pytest.mark.parametrize("headers, body, name, value", [
    (URL, "b=0&%61=x+%C3%A9&a=2", "a", "x é"),
    (URL, "a", "a", ""),
    (URL, "ab=1", "a", "(none)"),
    (PARTS, FORM, "a", "1+%31"),
    (PARTS, FORM, "q%22", ""),
    (PARTS, FORM, "b", "(none)"),
    ({"Content-Type": "text/plain"}, "a=1", "a", "(none)"),
])
def test_a_field_is_found_in_either_encoding(server, headers, body, name, value):
    reply = server.get(f"/field?name={name}", "POST", headers, body)
    assert (reply.status, reply.text) == (200, value)


@pytest.mark.parametrize("path, headers, body, shown", [
    ("/parts", URL, "a=1&a=%00+&&b", b"<a|-|-|1|a><a|-|-|\0 |a><b|-|-||b>"),
    ("/parts", PARTS, FORM, SHOWN),
    ("/streamed/parts", PARTS, FORM, SHOWN),
])
@pytest.mark.also_http2
def test_every_part_is_given_in_order(server, path, headers, body, shown):
    assert server.get(path, "POST", headers, body).body == shown


@pytest.mark.parametrize("path, headers, body, status, cause", [
    ("/field?name=a", URL, "a=%00", 400, "NUL"),
    ("/field?name=b", PARTS, FORM[:-5], 400, "closing boundary"),
    ("/parts", URL, "%00=1", 400, "NUL"),
    ("/parts", PARTS, part(f'name="{"n" * 9000}"', b"") + END, 400, "8 KiB"),
    ("/parts", {"Content-Type": "application/json"}, "{}", 415, "must be a form"),
    ("/parts", URL | {"Content-Encoding": "gzip"}, "a=1", 415, "uncompressed"),
    ("/streamed/count", URL, "a=1", 415, "multipart/form-data"),
    ("/streamed/count", PARTS, FORM[:-5], 400, "closing boundary"),
    ("/streamed/count", PARTS, "", 400, "does not contain"),
    ("/streamed/field?name=a", PARTS, FORM, 500, "the log"),
    ("/streamed/neglect", PARTS, FORM, 500, "the log"),
], ids=lambda value: str(value)[:20])
def test_a_bad_form_or_call_is_refused_with_its_cause(server, path, headers, body, status, cause):
    reply = server.get(path, "POST", headers, body)
    assert reply.status == status and cause in reply.text


def test_a_streamed_part_is_given_before_it_ends(server):
    client = server.connect().send(request("/streamed/parts", "POST", PARTS, FORM)[:-len(FORM)])
    split = FORM.index(b"\r\n--edge") + len(b"\r\n--ed")
    client.send(FORM[:split]).reply(to_head=True)
    first = b'<a|x"y|image/png|\0file'
    assert client.read_chunk() == first
    assert first + b"".join(iter(client.send(FORM[split:]).read_chunk, b"")) == SHOWN


def test_a_large_streamed_file_is_exact(start):
    draw = random.Random(1)
    content = b"".join(draw.choices([b"\r\n--edg", b"\r\n--edge-x", b"\r", b"\0"], k=300_000))
    client = start("--handler", module("forms")).connect()
    with ThreadPoolExecutor() as threads:
        threads.submit(client.ask, "/streamed/parts", "POST", PARTS, part("name=f", content) + END)
        assert client.reply().body == b"<f|-|-|" + content + b"|f>"


@pytest.mark.also_http2
def test_streamed_parts_take_no_memory_each(server):
    body = part(f'name="{"n" * 200}"', b"v") * 40_000 + END
    assert server.get("/streamed/count", "POST", PARTS, body).text == "40000"


@pytest.mark.parametrize("query, line", [
    ("name=a&value=1", "a=1{secure}; Path=/; HttpOnly; SameSite=Lax"),
    ("name=a&value=1&attributes=Max-Age=60",
     "a=1{secure}; Path=/; HttpOnly; SameSite=Lax; Max-Age=60"),
    ("name=a&value=&attributes=", "a={secure}; Path=/; HttpOnly; SameSite=Lax"),
    ("name=a&value=1&attributes=path=/x;samesite=Strict",
     "a=1{secure}; HttpOnly; path=/x; samesite=Strict"),
    ("name=a&value=1&attributes=HttpOnly=no;Secure=false", "a=1; Path=/; SameSite=Lax"),
    ("name=a&value=1&attributes=SameSite=None", "a=1; Secure; Path=/; HttpOnly; SameSite=None"),
    ("name=a&attributes=Path=/x;Max-Age=60", "a=; Expires=Thu, 01 Jan 1970 00:00:00 GMT; "
     "Max-Age=0{secure}; HttpOnly; SameSite=Lax; Path=/x"),
    ("name=__Host-a&value=1", "__Host-a=1; Secure; Path=/; HttpOnly; SameSite=Lax"),
    ("name=__Host-a&value=1&attributes=secure", "__Host-a=1; Path=/; HttpOnly; SameSite=Lax; secure"),
])
@pytest.mark.also_http2
def test_a_cookie_is_set(server, query, line):
    secure = "; Secure" if server.kind == "https" else ""
    assert server.get(f"/cookie?{query}").headers["set-cookie"] == line.format(secure=secure)


@pytest.mark.also_http2
def test_any_text_comes_back_from_a_cookie(server):
    text = 'é "x"; Domain=\\\r\n'
    line = server.get(f"/cookie?name=a&value={quote(text)}").headers["set-cookie"]
    line = line.partition(";")[0]
    headers = [("Cookie", "A=0; ab=1"), ("Cookie", f"c=2;{line} ; a=3")]
    assert server.get("/cookie?name=a", headers=headers).text == text
    assert server.get("/cookie?name=b", headers=headers).text == "(none)"


def test_a_cookies_name_cannot_carry_attributes(server):
    assert server.get("/cookie?name=a%3Bb&value=1").status == 500


@pytest.mark.parametrize("query, fields", [
    ("name=X-a&value=4", ["X-AB: 2", "Content-Type: a/b", "X-a: 4", "Content-Length: 2"]),
    ("name=X-A", ["X-AB: 2", "Content-Type: a/b", "Content-Length: 2"]),
    ("name=content-type",
     ["X-A: 1", "X-AB: 2", "x-a: 3", "Content-Type: text/plain; charset=utf-8", "Content-Length: 2"]),
    ("name=Content-Length&value=4&body=four",
     ["X-A: 1", "X-AB: 2", "x-a: 3", "Content-Type: a/b", "Content-Length: 4"]),
])
def test_a_header_is_replaced_or_removed(server, query, fields):
    reply = server.get(f"/header?{query}")
    assert [f"{name}: {value}" for name, value in reply.fields if name != "Date"] == fields
