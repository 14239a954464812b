"""Replies to requests that fail: what is final, what a hook's headers outlast, and who words it."""

import pytest
from frames import upgrade
from harness import module

pytestmark = pytest.mark.also_http2


@pytest.fixture(params=["http", "http2"])
def serve(request, start, tmp_path):
    (tmp_path / "secret").write_text("SECRET")
    return lambda *flags, **options: start(
        "--handler", module("errors"), "--set", f"root={tmp_path}", *flags,
        http2=request.param == "http2", **options)


def values(reply, wanted):
    return [value for name, value in reply.fields if name.lower() == wanted]


def problem(reply):
    """The reason that the module's hook was given, in a reply that kept its other hook's header."""
    assert values(reply, "content-type") == ["application/problem+json"]
    assert values(reply, "x-request-id") == ["7"]
    assert reply.json()["status"] == reply.status
    return reply.status, reply.json()["reason"]


def test_an_errors_status_and_body_are_final(serve):
    client = serve().connect()
    for call in "write", "error", "file", "folder", "step", "length", "trailer", "mistake":
        reply = client.get(f"/slip/{call}")
        assert (reply.status, reply.text, reply.headers["content-length"]) == (403, "no\n", "3")
        assert reply.headers["content-type"] == "text/plain; charset=utf-8"
        assert (reply.headers["x-after"], reply.headers["x-request-id"]) == ("cancelled", "7")
        assert not {"x-before", "etag"} & reply.headers.keys()


def test_a_missing_return_is_logged(serve):
    server = serve()
    server.get("/slip/write")
    server.wait_log(r"/slip/\{call\} went on with its reply after an error.*is a return missing")


def test_an_error_may_be_given_a_type(serve):
    assert values(serve().get("/slip/type"), "content-type") == ["application/json"]


def test_a_hooks_error_stands_though_it_returns_true_and_keeps_its_headers(serve):
    reply = serve().get("/slip/write", headers={"Before": "deny"})
    assert (reply.status, reply.text, values(reply, "x-request-id")) == (401, "log in\n", ["7"])


def test_the_servers_errors_are_worded_by_the_module_and_keep_the_hooks_headers(serve):
    server = serve()
    assert problem(server.get("/none")) == (404, "not_found")
    assert problem(server.get("/files/none")) == (404, "not_found")
    assert problem(server.get("/files/a%00")) == (400, "bad_request")
    assert problem(server.get("/null/body")) == (500, "handler_failed")
    assert problem(server.get("/greedy")) == (503, "buffers_full")
    assert problem(reply := server.get("/files/secret", "PUT")) == (405, "wrong_method")
    assert reply.headers["allow"] == "GET, HEAD, OPTIONS"
    assert problem(reply := server.get("/files/secret", headers={"Range": "bytes=9-"})) == \
        (416, "bad_range")
    assert reply.headers["content-range"] == "bytes */6"


def test_a_504_has_the_hooks_headers_while_its_handler_still_runs(serve):
    assert problem(serve("--handler-timeout", "1s").get("/linger")) == (504, "handler_timeout")


def test_a_full_pools_503_is_worded(serve):
    server = serve("-t", 1, "-q", 0, gated=True)
    server.hold(1)
    reply = server.get("/none")
    assert (reply.status, reply.json()["reason"]) == (503, "queue_full")
    assert (reply.headers["retry-after"], reply.headers["x-tpoold-refused"]) == ("1", "queue_full")
    head = server.get("/none", "HEAD")
    assert (head.headers["content-length"], head.body) == (str(len(reply.body)), b"")


def test_a_request_with_no_head_to_speak_of_is_worded(start, tmp_path):
    server = start("--handler", module("errors"), "--set", f"root={tmp_path}")
    reply = server.connect().send(b"GET / HTTP/1.1\r\nno colon\r\n\r\n").reply()
    assert (reply.status, reply.json()["reason"], reply.json()["path"]) == (400, "bad_request", "")


def test_the_hook_is_given_text_that_needs_no_escaping(serve):
    server = serve()
    assert server.get("/a'b&c%22").json()["path"] == "/a%27b%26c%22"
    assert server.get("/" + "&" * 500).json()["path"] == "/" + "%26" * 84


def test_the_hook_may_decline_and_is_not_asked_for_admin_pages(serve):
    server = serve()
    for reply in server.get("/plain"), server.get("/none", kind="admin"):
        assert (reply.status, reply.text) == (404, "no route has this path\n")
        assert values(reply, "content-type") == ["text/plain; charset=utf-8"]


def test_a_hooks_type_is_not_put_on_an_error(serve):
    reply = serve().get("/slip/write", headers={"Before": "type"})
    assert values(reply, "content-type") == ["text/plain; charset=utf-8"]


def test_a_second_type_replaces_the_first(serve):
    server = serve()
    assert values(server.get("/typed", headers={"Before": "type"}), "content-type") == ["text/csv"]
    server.wait_log("/typed added a second Content-Type")


@pytest.mark.parametrize("call", ["body", "arg", "param", "header", "next_header", "cookie", "form",
                                  "trailer", "printf", "error", "defer", "send_folder"])
def test_null_is_a_mistake_that_names_its_call(serve, call):
    server = serve()
    assert server.get(f"/null/{call}").status == 500
    server.wait_log(f"passed NULL to tpoold_{call}.*answered 500")


def test_null_harms_no_call_that_has_no_request(serve):
    server = serve()
    assert server.get("/null/others").text == "application/octet-stream -1"
    server.wait_log("a module passed NULL to tpoold_setting")


def test_a_websocket_on_a_route_without_the_flag_is_logged(start, tmp_path):
    server = start("--handler", module("errors"), "--set", f"root={tmp_path}")
    assert server.connect().send(upgrade("/socket")).reply().status == 400
    server.wait_log("/socket cannot accept a WebSocket, as its route lacks TPOOLD_WEBSOCKET")
