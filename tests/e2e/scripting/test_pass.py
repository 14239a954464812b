"""The outcome `pass`: a route's latency and failures in front of whatever else would answer."""

import json

import pytest
from frames import open_websocket
from harness import module


@pytest.fixture(scope="module", params=["sleep", "delay"])
def fronted(request, start_shared):
    return start_shared("--handler", module("patterns"), "--handler", "builtin", "--max-body=100k",
                        "--route", f"/* /{request.param}/1ms?status=pass&header=X-Front:1",
                        "--route", "GET /users/{id}/likes /status/pass",
                        "--route", "/readyz /status/pass", "--route", "/own /status/202")


def test_the_request_goes_on_as_it_was_sent(fronted):
    assert fronted.get("/users/7/likes").text == "user_part id=7 part=likes rest="
    assert fronted.get("/sleep/0?status=201&body=mine").text == "mine"
    reply = fronted.get("/post?a=1", "POST", body="hello")
    assert (reply.json()["data"], reply.json()["args"]) == ("hello", {"a": "1"})
    assert "x-front" not in reply.headers and reply.headers["content-security-policy"] == "sandbox"
    assert fronted.get("/readyz").text == "ready\n"
    assert fronted.get("/own").status == 202


def test_it_has_the_terms_of_the_route_behind(fronted):
    assert fronted.get("/upload", "POST", body=bytes(300_000)).json()["bytes"] == 300_000
    assert fronted.connect().ask("/post", "POST", {"Content-Length": 300_000}).reply().status == 413
    open_websocket(fronted.connect()).echo()


def test_what_nothing_else_takes_is_404_or_405(fronted):
    assert fronted.get("/nowhere").status == 404
    reply = fronted.get("/get", "POST")
    assert (reply.status, reply.headers["allow"].count("GET")) == (405, 1)
    assert "POST" not in reply.headers["allow"]


def test_each_route_that_passes_has_its_turn_and_the_request_counts_once(start):
    server = start("--control", "--record=9", "--fallback", "/sleep/0?sequence=500,pass")
    server.change(routes=["/a /sleep/0?sequence=429,pass", "/* /delay/0?sequence=503,pass&body=no"])
    replies = [server.get("/a") for _ in range(4)]
    assert [reply.status for reply in replies] == [429, 503, 500, 404]
    assert replies[1].text == "no"
    assert len(server.get("/requests", kind="admin").json()["requests"]) == 4
    server.wait_stats(requests=4)


def test_a_stub_is_next_and_may_itself_pass_to_a_fallback_that_passes(start, tmp_path):
    (tmp_path / "mappings").mkdir()
    (tmp_path / "mappings/a.json").write_text(json.dumps({
        "request": {"method": "POST", "url": "/a", "bodyPatterns": [{"equalTo": "yes"}]},
        "response": {"status": 201, "body": "stubbed"}}))
    server = start("--stubs", tmp_path, "--route", "/* /delay/1ms?sequence=503,pass",
                   "--fallback", "/sleep/0?sequence=502,pass")
    replies = [server.get("/a", "POST", body=body) for body in ("yes", "yes", "no", "no")]
    assert [reply.status for reply in replies] == [503, 201, 502, 404]
    assert replies[1].text == "stubbed"
    server.wait_stats(requests=4)


def test_a_client_cannot_pass(start):
    reply = start().get("/status/pass")
    assert reply.status == 400 and "only a route's target" in reply.text
