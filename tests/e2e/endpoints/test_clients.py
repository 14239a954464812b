"""What real clients send: conditions, credentials, appended paths, and a prefix before it all."""

import hashlib
import re
import socket
import struct
import subprocess
import zlib
from xml.etree import ElementTree

import pytest
from harness import run_tpoold
from posts import FORM, MULTIPART, part


@pytest.fixture(scope="module")
def server(start_shared):
    return start_shared()


@pytest.fixture(scope="module")
def prefixed(start_shared):
    return start_shared("--prefix", "/a/b/", "--name", "blue")


@pytest.mark.parametrize("path, tag", [
    ("/etag/v1", '"v1"'), ("/etag/%22a,b%22", '"a,b"'), ("/etag/W/%22v%22", 'W/"v"'),
    ("/range/5", '"range5"')])
def test_an_entity_tag_is_quoted_and_can_be_sent_back(server, path, tag):
    assert server.get(path).headers["etag"] == tag
    reply = server.get(path, headers={"If-None-Match": tag})
    assert (reply.status, reply.headers["etag"]) == (304, tag)


@pytest.mark.parametrize("path", ["/etag/v1", "/range/5", "/cache"])
def test_a_failing_if_match_comes_first(server, path):
    assert server.get(path, headers={"If-Match": '"other"', "If-None-Match": "*"}).status == 412


def test_a_write_to_a_known_version_fails(server):
    assert server.get("/etag/v1", "PUT", {"If-None-Match": "*"}).status == 412


@pytest.mark.parametrize("tag, status, body", [('"range5"', 206, b"cd"), ('"old"', 200, b"abcde")])
def test_if_range_resumes_only_the_same_version(server, tag, status, body):
    reply = server.get("/range/5", headers={"Range": "bytes=2-3", "If-Range": tag})
    assert (reply.status, reply.body) == (status, body)


@pytest.mark.parametrize("path, status", [
    ("/status/201/", 201), ("/status/500/v1/x", 500), ("/sleep/0/v1?status=503&_=1", 503),
    ("/delay/0/x", 200), ("/bytes/1/a.bin", 200), ("/redirect/1/", 302), ("/cookies/set/a/1/", 302),
    ("/sleep/0?status=", 200), ("/sleep/0?status&status=503", 503), ("/bytes/1?seed=", 200),
    ("/drip?duration=0&code=&numbytes=&delay=", 200), ("/redirect-to?url=/&status_code=", 302),
    ("/sleep/0?state=1", 200), ("/bytes/1?speed=1&feed=2", 200), ("/drip?duration=0&mode=1", 200)])
def test_a_client_may_append_or_leave_empty(server, path, status):
    assert server.get(path).status == status


@pytest.mark.parametrize("path, written, meant", [
    ("/sleep/0", "stauts", "status"), ("/burn/0", "Statuss", "status"), ("/bytes/1", "sed", "seed"),
    ("/drip", "num_bytes", "numbytes"), ("/range/1", "chunk-size", "chunk_size"),
    ("/range/1", "duraton", "duration"), ("/redirect/1", "absolut", "absolute"),
    ("/unstable", "failurerate", "failure_rate")])
def test_a_misspelt_parameter_is_refused(server, path, written, meant):
    reply = server.get(f"{path}?{written}=1")
    assert reply.status == 400
    assert reply.text == f'there is no parameter "{written}"; did you mean "{meant}"?\n'


@pytest.mark.parametrize("path, credentials", [
    ("/basic-auth/u/p/v1", "Basic dTpw"), ("/hidden-basic-auth/u/p", "Basic dTpw"),
    ("/bearer", "Bearer t")])
def test_credentials_are_checked_for_any_method(server, path, credentials):
    assert server.get(path, "POST", {"Authorization": credentials}, "x").json()["authenticated"]


@pytest.mark.parametrize("headers, body", [
    (FORM, "URL=%2Fget&status_code=307"),
    (MULTIPART, part(b"name=url", b"/get") + part(b"name=status_code", b"307") + b"--B--")])
def test_redirect_to_reads_a_form_unless_the_query_has_a_url(server, headers, body):
    reply = server.get("/redirect-to", "POST", headers, body)
    assert (reply.status, reply.headers["location"]) == (307, "/get")
    assert server.get("/redirect-to?url=/ip", "POST", headers, body).status == 302


@pytest.mark.parametrize("url", ["//other.test", "/" + "a" * 70000], ids=["host", "length"])
def test_a_url_in_a_form_is_checked_too(server, url):
    assert server.get("/redirect-to", "POST", FORM, f"url={url}").status == 400


def test_base64_goes_both_ways(server):
    assert server.get("/base64/encode/a/%FF").text == "YS//"
    assert server.get("/base64/decode/YS//").body == b"a/\xff"


@pytest.mark.parametrize("name", ["__Host-a", "__secure-a"])
@pytest.mark.parametrize("verb", ["set", "delete"])
def test_a_cookie_that_must_be_secure_is(server, verb, name):
    assert server.get(f"/cookies/{verb}?{name}").headers["set-cookie"].endswith("; Secure; Path=/")


@pytest.mark.parametrize("terms, password, status", [
    ("auth/u/p", "p", "200"), ("auth-int/u/p/SHA-256", "p", "200"), ("any/u/p/md5/3?a=b", "p", "200"),
    ("auth/u/p", "wrong", "401"), ("auth/other/p", "p", "401")])
def test_curl_passes_digest_auth(server, terms, password, status):
    command = ["curl", "-so", "/dev/null", "-w", "%{http_code}", "--noproxy", "*", "--digest",
               "-u", f"u:{password}", server.url(f"/digest-auth/{terms}")]
    assert subprocess.check_output(command, text=True) == status


def digest(path, algorithm="md5", body="", nonce="n", **headers):
    def hashed(*parts):
        return hashlib.new(algorithm, ":".join(parts).encode()).hexdigest()

    response = hashed(hashed("u", "Fake Realm", "p"), nonce, "1", 'c",', "auth-int",
                      hashed("PUT", path, hashed(body)))
    return {"Authorization": f'digest cnonce="c\\",", nonce="{nonce}", nc=1, qop=auth-int, '
                             f'uri="{path}", Username="u", response="{response}"', **headers}


@pytest.mark.parametrize("name, algorithm", [("SHA-512", "sha512"), ("SHA-512-256", "sha512_256")])
def test_a_digest_covers_the_body_and_the_target(server, name, algorithm):
    path = f"/digest-auth/auth-int/u/p/{name}"
    headers = digest(path, algorithm, "body")
    assert f"algorithm={name}," in server.get(path).headers["www-authenticate"]
    assert server.get(path, "PUT", headers, "body").json() == {"authenticated": True, "user": "u"}
    assert server.get(path, "PUT", headers, "other").status == 401
    assert server.get(path + "?a", "PUT", headers, "body").status == 401


def test_a_nonce_goes_stale_by_the_cookies(server):
    path = "/digest-auth/auth-int/u/p/MD5/1"
    assert ("Set-Cookie", "stale_after=1; Path=/") in server.get(path).fields
    reply = server.get(path, "PUT", digest(path, Cookie="stale_after=1"))
    assert reply.status == 200 and ("Set-Cookie", "stale_after=0; Path=/") in reply.fields
    for cookie in "stale_after=0", "last_nonce=n":
        reply = server.get(path, "PUT", digest(path, Cookie=cookie))
        assert reply.headers["www-authenticate"].endswith("stale=TRUE")


@pytest.mark.parametrize("cookie, status", [("", 401), ("a=b", 403), ("fake=fake_value", 200)])
def test_digest_auth_can_require_its_cookie(server, cookie, status):
    path = "/digest-auth/auth-int/u/p?require-cookie=1"
    assert server.get(path, "PUT", digest(path, Cookie=cookie)).status == status


@pytest.mark.parametrize("path, culprit", [
    ("/digest-auth/auth/u", "the path"), ("/digest-auth/auth/u/p/CRC", "algorithm"),
    ("/digest-auth/auth/u/p/MD5/soon", "stale_after"), ("/links/201", "n"), ("/links/2/x", "offset"),
    ("/unstable?failure_rate=1.5", "failure_rate"), ("/etag/a%22b", "etag")])
def test_a_bad_parameter_is_named(server, path, culprit):
    reply = server.get(path)
    assert (reply.status, reply.text.partition(" must ")[0]) == (400, culprit)


def test_unstable_fails_at_its_rate(server):
    def statuses(query):
        return [client.get(f"/unstable?{query}&seed={seed}").status for seed in range(200)]

    client = server.connect()
    assert set(statuses("failure_rate=0")) == {200} and set(statuses("failure_rate=1")) == {500}
    drawn = statuses("failure_rate=0.25")
    assert drawn == statuses("failure_rate=.25") and 35 < drawn.count(500) < 65


@pytest.mark.parametrize("accept, kind", [
    ("*/*", "image/png"), ("image/svg+xml, image/*", "image/svg+xml"), ("", "image/png"),
    ("image/png;q=0.5, */*;q=0.75", "image/svg+xml"), ("text/html, image/*", "image/png"),
    ("image/jpeg, image/png;q=0", "text/plain; charset=utf-8")])
def test_image_follows_accept(server, accept, kind):
    reply = server.get("/image", headers={"Accept": accept})
    assert (reply.status, reply.headers["content-type"]) == (200 if "image" in kind else 406, kind)
    assert reply.headers["vary"] == "Accept"


def test_the_images_are_well_formed(server):
    assert ElementTree.fromstring(server.get("/image/svg").body).get("width") == "64"
    rest, chunks = server.get("/image/png").body.removeprefix(b"\x89PNG\r\n\x1a\n"), {}
    while rest:
        end = 8 + int.from_bytes(rest[:4], "big")
        assert struct.pack(">I", zlib.crc32(rest[4:end])) == rest[end:end + 4]
        chunks[rest[4:8]], rest = rest[8:end], rest[end + 4:]
    assert list(chunks) == [b"IHDR", b"PLTE", b"IDAT", b"IEND"]
    assert len(zlib.decompress(chunks[b"IDAT"])) == 64 * (1 + 8)


def test_head_takes_only_head(server):
    assert (server.get("/head", "HEAD").status, server.get("/head").status) == (200, 405)


def test_hostname_prefers_the_name(server, prefixed):
    assert server.get("/hostname").json() == {"hostname": socket.gethostname()}
    assert prefixed.get("/a/b/hostname").json() == {"hostname": "blue"}


def test_a_prefix_moves_all_but_the_probes(prefixed):
    statuses = {"/a/b": 200, "/a/b/": 200, "/a/b/status/201": 201, "/healthz": 200,
                "/": 404, "/get": 404, "/a/bget": 404}
    assert {path: prefixed.get(path).status for path in statuses} == statuses


@pytest.mark.parametrize("path, location", [
    ("/redirect/1", "/a/b/get"), ("/redirect/2", "/a/b/relative-redirect/1"),
    ("/absolute-redirect/1", "http://localhost/a/b/get"), ("/status/302", "/a/b/redirect/1"),
    ("/cookies/set?a=1", "/a/b/cookies"), ("/cookies/delete?a", "/a/b/cookies"),
    ("/links/2", "/a/b/links/2/0"), ("/redirect-to?url=/get", "/a/b/get"),
    ("/redirect-to?url=/a/b/get", "/a/b/get"), ("/redirect-to?url=/a/bc", "/a/b/a/bc"),
    ("/redirect-to?url=//localhost/x", "//localhost/x")])
def test_redirects_stay_under_the_prefix(prefixed, path, location):
    assert prefixed.get("/a/b" + path).headers["location"] == location


@pytest.mark.parametrize("path, link", [
    ("/links/2/0", "/a/b/links/2/1"), ("/forms/post", "/a/b/post"), ("/robots.txt", "/a/b/deny")])
def test_links_stay_under_the_prefix(prefixed, path, link):
    assert re.findall(r"""[ '"](/[\w/]+)""", prefixed.get("/a/b" + path).text) == [link]


@pytest.mark.parametrize("prefix", ["api", "//a", "/a//", "/a/..", "/a?b", "/<", "/" + "a" * 200])
def test_a_prefix_must_be_a_plain_path(prefix):
    done = run_tpoold("--check", "--prefix", prefix)
    assert done.returncode == 2 and "--prefix" in done.stderr
