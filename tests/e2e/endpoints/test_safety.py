"""A client cannot make an endpoint send a browser elsewhere, share a reply, or break framing.
No redirect here is followed."""

from urllib.parse import quote

import pytest

pytestmark = pytest.mark.also_http2


@pytest.fixture(scope="module")
def server(start_each):
    return start_each("--redirect-allow", "friend.test,strict.test:8443,[::1]")


def both_ways(server, url):
    return [server.get(f"{path}={quote(url, safe='')}")
            for path in ("/redirect-to?url", "/response-headers?location")]


@pytest.mark.parametrize("url", [
    "/get", "get", "?a=b:c", "../a b", "/a?b=\\//c", "/é", "http://localhost/get", "//localhost",
    "HTTPS://LOCALHOST:8443?a@b", "http://friend.test:81#a", "https://strict.test:8443/",
    "http://[::1]:81/", "http://[::1]"])
def test_a_redirect_may_point_here_or_to_an_allowed_host(server, url):
    for reply in both_ways(server, url):
        assert reply.headers["location"].encode("latin-1").decode() == url


@pytest.mark.parametrize("url", [
    "http://other.test/", "//other.test", "///other.test", "/\\other.test", "\\\\other.test",
    "\\/other.test", "/\t/other.test", " //other.test", "\x01//other.test", "http:other.test",
    "https:/other.test", "http:///other.test", "http://localhost@other.test",
    "http://localhost:80@other.test", "http://other.test\\@localhost", "http://a@localhost",
    "http://other.test#@localhost", "http://other.test?.friend.test", "http://localhost.other.test",
    "http://sub.friend.test", "http://strict.test", "http://strict.test:1", "http://[::2]",
    "javascript:alert(1)", "javascript://localhost/%0Aalert(1)", "data:text/html,x",
    "ftp://localhost", "/a\r\nX: y", "/a\0"])
def test_any_other_redirect_is_refused(server, url):
    for reply in both_ways(server, url):
        assert reply.status == 400 and "location" not in reply.headers


def test_a_star_allows_any_web_host(start):
    server = start("--redirect-allow", "*")
    assert server.get("/redirect-to?url=https://other.test").status == 302
    assert server.get("/redirect-to?url=javascript:1").status == 400


@pytest.mark.parametrize("name, value", [
    ("Content-Length", "1"), ("transfer-encoding", "chunked"), ("Connection", "upgrade"),
    ("REFRESH", "0;url=//other.test"), ("Alt-Svc", 'h2="other.test:443"'),
    ("Access-Control-Allow-Origin", "*"), ("access-control-allow-credentials", "true"),
    ("X-Content-Type-Options", "sniff"), ("X-A", "1\r\nX-B: 2"), ("X-A", "\0"),
    ("Refresh ", "0"), ("X:A", "1"), ("", "1")])
def test_response_headers_refuses_to_undo_a_safeguard(server, name, value):
    client = server.connect()
    reply = client.get(f"/response-headers?X-Before=1&{quote(name)}={quote(value)}")
    assert reply.status == 400 and name in reply.text and "x-before" not in reply.headers
    assert client.get("/").status == 200


@pytest.mark.http1_only
def test_response_headers_may_close_the_connection(server):
    client = server.connect()
    assert client.get("/response-headers?Connection=close").status == 200
    client.expect_close()


def test_response_headers_replaces_the_content_type(server):
    reply = server.get("/response-headers?content-type=text/css")
    assert [value for name, value in reply.fields if name.lower() == "content-type"] == ["text/css"]


def test_response_headers_states_its_own_length_as_that_gains_a_digit(server):
    for size in range(30, 45):
        reply = server.get("/response-headers?a=" + "b" * size)
        assert reply.json()["Content-Length"] == str(len(reply.body))


@pytest.mark.parametrize("path", ["/cookies/set?a%0D%0AX:y=1", "/cookies/set/a;b/1",
                                  "/cookies/set?ok=1&=2", "/cookies/delete?a%20b"])
def test_a_cookie_name_must_be_a_token(server, path):
    reply = server.get(path)
    assert reply.status == 400 and "set-cookie" not in reply.headers


def test_whatever_reflects_the_request_is_sandboxed(server):
    mark = "reflected"
    headers = {"Host": mark, "User-Agent": mark, "X-Forwarded-For": mark, "Cookie": f"a={mark}",
               "Authorization": f"Bearer {mark}", "Origin": f"http://{mark}"}
    reflecting = set()
    for line in server.get("/help").text.splitlines()[2:]:
        method, route = line.replace("any", "GET", 1).split()[:2]
        for below in () if route.startswith(("/fault", "/trailers")) else ("", "/0", "/1", f"/{mark}"):
            if route in ("/sleep", "/burn", "/delay") and below == "/1":
                continue
            path = f"{route}{below}?url={mark}&duration=0"
            reply = server.get(path, method, headers, mark)
            assert "access-control-allow-origin" not in reply.headers
            if mark in f"{reply.fields} {reply.body}":
                reflecting.add(route)
                assert reply.headers["content-security-policy"] == "sandbox", path
                assert reply.headers["x-content-type-options"] == "nosniff", path
    assert {"/", "/dump", "/get", "/stream", "/delay", "/bearer", "/etag"} <= reflecting
