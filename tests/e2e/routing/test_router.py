"""Which handler answers, the router's own answers, --fallback, --name and CORS."""

import re

import pytest
from control import failure_of
from harness import module, run_tpoold

ROUTES = ["--handler", module("routes"), "-t", 1]
CALLS = ["--handler", module("calls")]
PAGE = "https://app.example"


@pytest.fixture(scope="module")
def routed(start_shared):
    return start_shared(*ROUTES)


@pytest.mark.parametrize("method, path, route, subpath", [
    ("GET", "/a", "get_a", ""),
    ("GET", "/a?/b/", "get_a", ""),
    ("GET", "http://localhost/a", "get_a", ""),
    ("PUT", "/a", "put_a", ""),
    ("HEAD", "/a", "get_a", ""),
    ("GET", "/a/", "below_a", ""),
    ("GET", "/a/b", "below_a", "b"),
    ("GET", "/a/b/c/d", "below_a_b", "c/d"),
    ("GET", "/a/b//c", "below_a_b", "/c"),
    ("DELETE", "/a/b/c", "below_a", "b/c"),
    ("GET", "/m", "get_m", ""),
    ("HEAD", "/m", "get_m", ""),
    ("OPTIONS", "/m", "any_m", ""),
    ("HEAD", "/h", "head_h", ""),
    ("GET", "/h", "get_h", ""),
    ("GET", "/%61/%62%2f%2541", "below_a_b", "%41"),
    ("GET", "/caf%C3%A9%20100%25/x", "accented", "x"),
    ("GET", "/café%20100%/x", "accented", "x"),
    pytest.param("GET", "/a/" + "%41" * 3000, "below_a", "A" * 3000, id="long"),
])
def test_most_specific_route_answers(routed, method, path, route, subpath):
    reply = routed.get(path, method)
    assert (reply.headers["x-route"], reply.text) == (route, subpath)


@pytest.mark.parametrize("path", ["/", "/ab", "/A", "//a", "/m/", "/m%00", "/get", "/metrics"])
def test_other_paths_are_404(routed, path):
    assert routed.get(path).status == 404
    assert routed.get(path, "OPTIONS").status == 404


@pytest.mark.parametrize("method, path, status, allow", [
    ("POST", "/a", 405, "GET HEAD PUT OPTIONS"),
    ("get", "/h", 405, "GET HEAD OPTIONS"),
    ("PUT", "/a/b/c", 405, "GET HEAD PURGE DELETE OPTIONS"),
    ("OPTIONS", "/a", 204, "GET HEAD PUT OPTIONS"),
    ("OPTIONS", "*", 204, "GET HEAD POST PUT PATCH DELETE PURGE OPTIONS"),
])
def test_allow_lists_each_method_once(routed, method, path, status, allow):
    reply = routed.get(path, method)
    assert reply.status == status
    assert sorted(reply.headers["allow"].split(", ")) == sorted(allow.split())


def test_probes_stay_beside_a_module_and_admin_has_none_of_its_routes(routed):
    assert routed.get("/healthz").status == 200
    assert routed.get("/a", kind="admin").status == 404


def test_builtin_brings_back_the_endpoints_and_help_lists_both(start):
    server = start(*CALLS, "--handler", "builtin", "-t", 1)
    assert server.get("/").text == "hello from tpoold\n"
    assert "the body again" in server.get("/help").text


def test_fallback_steers_the_route_and_the_clients_target_stays_readable(start):
    server = start(*ROUTES, *CALLS, "--fallback", "/facts/x?a b=ours+")
    assert server.get("/unknown?a+b=theirs", "POST").text.splitlines()[:5] == [
        "method=POST", "path=/unknown", "subpath=x", "query=a+b=theirs", "param=ours+"]
    assert server.get("/a").headers["x-route"] == "get_a"
    assert server.get("/a", "POST").status == 405
    assert server.get("/unknown", kind="admin").status == 404


def test_fallback_takes_only_the_methods_of_its_path(start):
    server = start(*ROUTES, "--fallback", "/h")
    assert server.get("/unknown").headers["x-route"] == "get_h"
    reply = server.get("/unknown", "POST")
    assert (reply.status, reply.headers["allow"]) == (405, "HEAD, GET, OPTIONS")


def test_fallback_to_nowhere_fails_the_start():
    done = run_tpoold("--http", "0", "--fallback", "/nowhere")
    assert done.returncode == 2
    assert "--fallback '/nowhere': no route has that path" in done.stderr


@pytest.mark.parametrize("target, cause", [
    ("/sleep/abc", "duration must be a length of time"), ("/burn/1h", "duration must be at most"),
    ("/sleep/1?status=99", "status must be"), ("/delay", "duration must be"),
    ("/bytes/x", "n must be"), ("/drip?code=204", "code must be"),
    ("/redirect-to?url=//elsewhere.example", "url must be on this host")])
def test_fallback_with_a_bad_parameter_fails_the_start(target, cause):
    for flags in (["--check"], ["--http", "0"]):
        done = run_tpoold(*flags, "--fallback", target)
        assert done.returncode == 2
        assert f"--fallback '{target}': {cause}" in done.stderr


@pytest.mark.parametrize("target", [
    "/sleep/1h?status=400", "/burn/1h", "/delay/1h", "/status/400", "/bytes/9999999999", "/post",
    "/fault/hang", "/whoami", "/anything", "/gzip", "/readyz", "/basic-auth/a/b"])
def test_checking_a_good_fallback_waits_for_nothing(target):
    done = run_tpoold("--check", "--max-delay", "0", "--fallback", target)
    assert done.returncode == 0, done.stderr


def test_name_is_on_every_reply(start, routed):
    server = start(*ROUTES, *CALLS, "--name", "blue 1")
    replies = [server.get(path) for path in ["/a", "/unknown", "/make", "/healthz"]]
    replies.append(server.connect().send("nonsense\r\n\r\n").reply())
    assert [reply.status for reply in replies] == [200, 404, 500, 200, 400]
    assert {reply.headers["x-served-by"] for reply in replies} == {"blue 1"}
    assert "x-served-by" not in routed.get("/a").headers


def cors(reply):
    prefix = "access-control-"
    return {n.removeprefix(prefix): v for n, v in reply.headers.items() if n.startswith(prefix)}


def preflight(server, origin):
    return server.get("/m", "OPTIONS", {"Origin": origin, "Access-Control-Request-Method": "PUT",
                                        "Access-Control-Request-Headers": "x-a, x-b"})


@pytest.fixture(scope="module")
def sharing(start_shared):
    return start_shared(*ROUTES, *CALLS, "--cors-origin", "http://other.test,HTTPS://App.Example/")


def test_no_cors_by_default(routed):
    assert cors(routed.get("/a", headers={"Origin": PAGE})) == {}
    assert cors(preflight(routed, PAGE)) == {}


def test_listed_origin_may_read_the_reply_and_its_headers(sharing):
    reply = sharing.get("/a", headers={"Origin": PAGE})
    assert cors(reply) == {"allow-origin": PAGE, "allow-credentials": "true",
                           "expose-headers": "Date, X-Route"}
    assert reply.headers["vary"] == "Origin"
    assert cors(sharing.get("/unknown", headers={"Origin": PAGE}))["allow-origin"] == PAGE


@pytest.mark.parametrize("origin", [PAGE + ".evil.test", PAGE + ":8443", "http://app.example",
                                    "null", "*", ""])
def test_other_origins_may_not(sharing, origin):
    reply = sharing.get("/a", headers={"Origin": origin})
    assert (cors(reply), reply.headers["vary"]) == ({}, "Origin")
    assert cors(preflight(sharing, origin)) == {}


def test_listed_origin_may_read_a_refusal(sharing):
    with sharing.connect() as client:
        reply = client.send(f"POST /a HTTP/1.1\r\nHost: x\r\nOrigin: {PAGE}\r\n"
                           "Content-Length: 9999999999\r\n\r\n".encode()).reply()
    assert (reply.status, cors(reply)["allow-origin"]) == (413, PAGE)
    assert "X-Tpoold-Refused" in cors(reply)["expose-headers"]


def test_preflight_runs_no_handler(sharing):
    reply = preflight(sharing, PAGE)
    assert (reply.status, "x-route" in reply.headers) == (204, False)
    granted = {"allow-origin": PAGE, "allow-methods": "PUT", "allow-headers": "x-a, x-b"}
    assert granted.items() <= cors(reply).items()


def test_handler_may_name_its_own_origin(sharing):
    reply = sharing.get("/make?text=x&name=Access-Control-Allow-Origin&value=https://own.test",
                        headers={"Origin": PAGE})
    assert cors(reply) == {"allow-origin": "https://own.test"}


def test_star_shares_without_credentials_and_never_the_admin_pages(start):
    server = start(*ROUTES, "--cors-origin", "*")
    shared = cors(server.get("/a", headers={"Origin": PAGE}))
    assert (shared["allow-origin"], "allow-credentials" in shared) == ("*", False)
    assert cors(server.get("/stats", headers={"Origin": PAGE}, kind="admin")) == {}


# --cors-origin takes what a browser can send, however it is typed.


@pytest.mark.parametrize("typed, sent", [
    ("HTTPS://App.Example:443/", "https://app.example"),
    ("http://localhost:80", "http://localhost"),
    ("http://localhost:443", "http://localhost:443"),
    ("https://[::1]:08443", "https://[::1]:8443"),
    ("chrome-extension://abcdef", "chrome-extension://abcdef"),
    ("null", "null"),
])
def test_an_origin_is_kept_as_browsers_send_it(typed, sent):
    output = run_tpoold("--check", "--cors-origin", typed).stdout
    assert re.findall(r"^cors-origin = (\S+)", output, re.M) == [sent]


def test_a_default_port_matches_a_page_that_sends_none(start):
    server = start("--cors-origin", "https://app.example:443")
    reply = server.get(headers={"Origin": "https://app.example"})
    assert reply.headers["access-control-allow-origin"] == "https://app.example"


@pytest.mark.parametrize("typed, cause", [
    ("app.example", "expected an origin such as"),
    ("localhost:3000", "expected an origin such as"),
    ("https://app.example/page", "has no path"),
    ("https://app.example?a", "has no path"),
    ("https://*.example", "no wildcard"),
    ("https://me@app.example", "or user"),
    ("https://caf\u00e9.example", "ASCII"),
    ("file://", "expected a host"),
    ("https://app.example:*", "expected a port"),
    ("https://app.example:65536", "expected a port"),
    ("http://[0:0::1]", "shortest form"),
    ("http://[::1", "shortest form"),
])
def test_an_origin_that_can_never_match_is_refused(typed, cause):
    assert cause in failure_of(run_tpoold("--check", "--cors-origin", typed), 2)
