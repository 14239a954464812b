"""The same request goes to tpoold and to httpbin, which runs in this process."""

import gzip
import json
import zlib
from xml.etree import ElementTree

import httpbin
import pytest
from werkzeug.test import EnvironBuilder, run_wsgi_app

from client import Reply

pytestmark = pytest.mark.also_http2

FORM = {"Content-Type": "application/x-www-form-urlencoded"}
JSON = {"Content-Type": "application/json"}
MULTIPART = {"Content-Type": "multipart/form-data; boundary=B"}
ALICE = {"Authorization": "Basic YWxpY2U6czNjcjpldA=="}

MEANINGFUL_HEADERS = ["location", "set-cookie", "www-authenticate", "proxy-authenticate", "etag",
                      "cache-control", "content-range", "accept-ranges", "content-encoding", "x-a"]

PARTS = (b'--B\r\nContent-Disposition: form-data; name="a"\r\n\r\n1\r\n'
         b'--B\r\nContent-Disposition: form-data; name="f"; filename="t"\r\n\r\ntwo\r\nlines\r\n'
         b'--B\r\nContent-Disposition: form-data; name="a"\r\n\r\n\xc3\xa9\r\n'
         b'--B\r\nContent-Disposition: form-data; name="g"; filename="p.png"\r\n'
         b'Content-Type: image/png\r\n\r\n\x89PNG\x00\r\n--B--\r\n')


@pytest.fixture(scope="module")
def server(start_each):
    return start_each()


def ask_httpbin(path, method="GET", headers=None, body=None):
    environ = EnvironBuilder(path, method=method, data=body).get_environ()
    environ["REMOTE_ADDR"] = "127.0.0.1"
    for name, value in (headers or {}).items():
        key = name.upper().replace("-", "_")
        environ[key if key == "CONTENT_TYPE" else f"HTTP_{key}"] = value.encode().decode("latin-1")
    pieces, status, fields = run_wsgi_app(httpbin.app, environ, buffered=True)
    return Reply(int(status[:3]), list(fields), b"".join(pieces))


def meaningful(reply):
    """httpbin leaves the quotes off an entity tag."""
    return sorted((name.lower(), value.strip('"') if name.lower() == "etag" else value)
                  for name, value in reply.fields
                  if name.lower() in MEANINGFUL_HEADERS)


def documents(reply):
    unpack = {"gzip": gzip.decompress, "deflate": zlib.decompress, None: bytes}
    body = unpack[reply.headers.get("content-encoding")](reply.body)
    return [json.loads(line) for line in body.splitlines()]


def case(path, method="GET", headers=None, body=None):
    return pytest.param((path, method, headers or {}, body), id=f"{method} {path}")


@pytest.mark.parametrize("asked", [
    case("/get"),
    case("/get?a=1&b=x+y&a=2&empty=&bare&q=%3D%26%25"),
    case("/get", headers={"x-b3-TRACEID": "1", "x-1st": 'q"\\', "X-Word": "é", "X-None": ""}),
    case("/get", headers={"Host": "api.test:81"}),
    case("/headers", headers={"Accept": "*/*"}),
    case("/ip"),
    case("/user-agent", headers={"User-Agent": "probe/1"}),
    case("/user-agent"),
    case("/post", "POST"),
    case("/post?a=1", "POST", JSON, '{"a": [1, 2.5, null, "\\u00e9é"], "n": 1234567890123456789}'),
    case("/post", "POST", JSON, '{"cut": '),
    case("/post", "POST", {"Content-Type": "text/plain"}, " 42\r\n"),
    case("/post", "POST", FORM, "a=1&b=%C3%A9+x&a=3&c="),
    case("/post", "POST", FORM, '{"a":1}'),
    case("/post", "POST", MULTIPART, PARTS),
    case("/post", "POST", body=b"\xff\x00\xfe\x01"),
    case("/put", "PUT", JSON, "[]"),
    case("/patch", "PATCH", FORM, "a=b"),
    case("/delete?id=7", "DELETE"),
    case("/anything"),
    case("/anything/a/b?c=d", "PUT", JSON, "true"),
    case("/delay/0.001?a=1"),
    case("/stream/3?a=1"),
    case("/stream/0"),
    case("/gzip"),
    case("/deflate"),
    case("/cookies"),
    case("/cookies", headers={"Cookie": 'a=1; b="x\\073 \\"y"; c='}),
    case("/basic-auth/alice/s3cr:et", headers=ALICE),
    case("/hidden-basic-auth/alice/s3cr%3Aet", headers=ALICE),
    case("/bearer", headers={"Authorization": "Bearer t0ken"}),
    case("/cache/60"),
    case("/etag/v1"),
    case("/etag/v1", headers={"If-None-Match": '"v2"'}),
    case("/etag/v1", headers={"If-Match": '"v0", "v1"'}),
    case("/response-headers?X-A=1&X-A=2&b=c"),
    case("/response-headers?b=" + "c" * 38, "POST"),
])
def test_json_replies_match(server, asked):
    ours, theirs = server.get(*asked), ask_httpbin(*asked)
    assert (ours.status, ours.headers["content-type"]) == (200, "application/json")
    assert documents(ours) == documents(theirs)
    assert meaningful(ours) == meaningful(theirs)


@pytest.mark.parametrize("asked", [
    *(case(f"/status/{code}") for code in (200, 204, 301, 302, 304, 307, 401, 407, 500, 599)),
    case("/status/200:0,503:0.5", "POST"),
    case("/status/abc"),
    case("/get", "POST"),
    case("/post"),
    *(case(f"/{kind}redirect/{n}") for kind in ("", "relative-", "absolute-") for n in (1, 3)),
    case("/redirect/2?absolute=True"),
    case("/redirect-to?url=/get%3Fa%3D1"),
    case("/redirect-to?URL=http://localhost/get&status_code=307", "POST"),
    case("/cookies/set?a=1&b=x%3By+z"),
    case("/cookies/set/a/1", headers={"X-Forwarded-Proto": "http"}),
    case("/cookies/set?a=%22x%5C,%C3%A9%01%22"),
    case("/links/3"),
    case("/cookies/delete?a&b="),
    case("/basic-auth/alice/other", headers=ALICE),
    case("/basic-auth/alice/other"),
    case("/hidden-basic-auth/alice/other", headers=ALICE),
    case("/bearer"),
    case("/cache", headers={"If-None-Match": "x"}),
    case("/cache", headers={"If-Modified-Since": "Sun, 06 Nov 1994 08:49:37 GMT"}),
    case("/etag/v1", headers={"If-None-Match": 'W/"v0", W/"v1"'}),
    case("/etag/v1", headers={"If-None-Match": "*"}),
    case("/etag/v1", headers={"If-Match": '"v2"'}),
])
def test_statuses_and_headers_match(server, asked):
    ours, theirs = server.get(*asked), ask_httpbin(*asked)
    assert (ours.status, meaningful(ours)) == (theirs.status, meaningful(theirs))


@pytest.mark.parametrize("asked", [
    case("/base64/aMOpbGxvPz8_Pg=="),
    case("/drip?numbytes=5&duration=0.005&code=503&delay=0.001"),
    case("/robots.txt"),
    case("/links/3/1"),
    case("/range/1000?chunk_size=7"),
    *(case("/range/100", headers={"Range": wanted}) for wanted in (
        "bytes=10-39", "bytes=90-", "bytes=-5",
        "bytes=9-5", "bytes=100-", "bytes=-0", "bytes=-", "bytes=x-y", "lines=1-2")),
])
def test_bodies_match(server, asked):
    ours, theirs = server.get(*asked), ask_httpbin(*asked)
    assert (ours.status, ours.body) == (theirs.status, theirs.body)
    assert meaningful(ours) == meaningful(theirs)


@pytest.mark.parametrize("path", ["/html", "/xml", "/encoding/utf8", "/uuid", "/cache",
                                  "/bytes/9", "/stream-bytes/9", "/robots.txt", "/deny",
                                  "/forms/post", "/image", "/image/png", "/image/svg"])
def test_content_types_match(server, path):
    ours, theirs = server.get(path), ask_httpbin(path)
    assert (ours.status, ours.headers["content-type"]) == (200, theirs.headers["content-type"])


def test_the_xml_sample_has_the_same_elements(server):
    def shape(reply):
        return {(node.tag, *sorted(node.attrib))
                for node in ElementTree.fromstring(reply.body).iter()}

    assert shape(server.get("/xml")) == shape(ask_httpbin("/xml"))


@pytest.mark.parametrize("credentials, status", [("a2V5Og==", 200), ("a2V5", 401), ("a2V5Ong=", 401)])
def test_basic_auth_with_a_user_alone_wants_an_empty_password(server, credentials, status):
    headers = {"Authorization": f"Basic {credentials}"}
    assert server.get("/basic-auth/key", headers=headers).status == status
