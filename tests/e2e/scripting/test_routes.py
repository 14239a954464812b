"""--route: which requests it takes, how it is written, and what fails --check."""

import os
import re

import pytest

from client import request
from harness import ROOT, module, run_tpoold


def routes(*lines):
    return [word for line in lines for word in ("--route", line)]


def says(pattern, word):
    return f"{pattern} /sleep/0?body={word}"


@pytest.fixture(scope="module")
def routed(start_shared):
    return start_shared(*routes(
        says("/users/*", "rest"), says("/users/{id}", "any"), says("get /users/{id}", "one"),
        says("GET /users/me", "me"), says("POST /orders", "order"), says("GET /get", "mine"),
        says("PUT /json", "put"), says("/caf%C3%A9%20x", "two words"), says("/a/b", "ab"),
        "/doc /get", "* /echo/* /anything", "GET /ready /readyz"))


@pytest.mark.parametrize("method, path, answer", [
    ("GET", "/users/7", "one"), ("POST", "/users/7", "any"), ("GET", "/users/me", "me"),
    ("POST", "/users/me", "any"), ("GET", "/users/7/x", "rest"), ("GET", "/users/", "rest"),
    ("GET", "/users/a%2Fb", "one"), ("GET", "/get", "mine"), ("PUT", "/json", "put"),
    ("GET", "/café%20x", "two words"), ("GET", "/users/7?body=theirs&status=500", "one"),
    ("GET", "/ready", "ready\n"),
])
def test_the_best_route_answers(routed, method, path, answer):
    reply = routed.get(path, method)
    assert (reply.status, reply.text) == (200, answer)


def test_a_get_route_takes_head(routed):
    assert routed.get("/users/me", "HEAD").headers["content-length"] == "2"


def test_an_encoded_slash_is_no_slash(routed):
    assert routed.get("/a%2Fb").status == 404


def test_other_methods_go_on_to_the_endpoints(routed):
    assert routed.get("/json").headers["content-type"] == "application/json"


@pytest.mark.parametrize("method, path, status, allow", [
    ("GET", "/orders", 405, "POST, OPTIONS"), ("OPTIONS", "/orders", 204, "POST, OPTIONS"),
    ("POST", "/json", 405, "PUT, GET, HEAD, OPTIONS"),
    ("POST", "/doc", 405, "GET, HEAD, OPTIONS"), ("OPTIONS", "/doc", 204, "GET, HEAD, OPTIONS"),
])
def test_allow_has_the_scripted_methods(routed, method, path, status, allow):
    reply = routed.get(path, method)
    assert (reply.status, reply.headers["allow"]) == (status, allow)


def test_a_target_describes_the_clients_request(routed):
    seen = routed.get("/echo/x?a=1", "PUT", body="hi").json()
    assert (seen["url"], seen["data"]) == ("http://localhost/echo/x?a=1", "hi")


def test_help_lists_them(routed):
    lines = [line.split()[:2] for line in routed.get("/help").text.splitlines()]
    assert (lines.count(["GET", "/users/{id}"]), lines.count(["any", "/healthz"])) == (1, 1)


def test_a_catch_all_owns_every_path_but_the_probes(start):
    server = start(*routes(says("/*", "all"), says("/{x}", "one")),
                   "--handler", "builtin", "--handler", module("routes"))
    assert [server.get(path).text for path in ["/", "/a/b/c", "/get", "/healthz", "/readyz"]] == [
        "all", "all", "one", "ok\n", "ready\n"]
    assert server.get("/x", kind="admin").status == 404


def test_the_fallback_ranks_last(start):
    server = start(*routes(says("POST /orders", "order")), "--fallback", "/sleep/0?body=last one")
    assert [server.get("/orders", method).text for method in ["POST", "GET"]] == [
        "order", "last one"]
    assert server.get("/").text == "hello from tpoold\n"


@pytest.mark.parametrize("flags", [["--handler", module("routes")], ["--prefix", "/api"]])
def test_a_built_in_target_need_not_be_served(start, flags):
    server = start(*flags, *routes("/x /status/418"))
    assert (server.get("/x").status, server.get("/status/418").status) == (418, 404)


def test_the_environment_takes_one_a_line(start):
    lines = f"{says('/a', '1,2')}\r\n\r\n  # a note\r\n\tGET\t{says('/b', 3)}  \r\n"
    server = start(env={"TPOOLD_ROUTE": lines})
    assert [server.get(path).text for path in ["/a", "/b"]] == ["1,2", "3"]


def test_a_thousand_from_a_file_that_check_prints_back(start, tmp_path):
    config = tmp_path / "many.conf"
    config.write_text("".join(f"route = {says(f'GET /s{n}/{{id}}', n)}\n" for n in range(1000)))
    config.write_text(run_tpoold("--check", "-c", config, "--http", "0").stdout)
    client = start("-c", config).connect()
    for first in range(0, 1000, 100):
        numbers = range(first, first + 100)
        client.send(b"".join(request(f"/s{n}/x") for n in numbers))
        assert [int(client.reply().text) for _ in numbers] == list(numbers)


@pytest.mark.parametrize("route, cause", [
    ("/x", "expected [METHOD] PATTERN TARGET"),
    ("GET /x", "expected [METHOD] PATTERN TARGET"),
    ("GET x /get", "its path must start with a slash"),
    ("GET,PUT /x /get", "it takes one method"),
    ("/x?a=1 /get", "its path cannot hold a query"),
    ("/x/:id /get", "its pattern is in another dialect"),
    ("/*/x /get", "its * is not last"),
    ("/x sleep/1", "expected a target that starts with /"),
    ("/x /sleep/1 status=503", "the path of its target holds a space"),
    ("/x /slep/1", "no route has that path"),
    ("POST /x /get", "its target does not take POST"),
    ("/x/${id} /get", "its pattern is in another dialect"),
    ("/x/{a}.{b} /get", "its pattern is in another dialect"),
    ("/{a}/{a}.json /get", "its pattern has one name twice"),
    ("/taken/{b} /get", "any method on /taken/{b} clashes with any method on /taken/{a}"),
    ("/x /sleep/soon", "duration must be a length of time"),
    ("/x /sleep/1h", "duration must be at most 20s"),
    ("/x /sleep/0?status=503:30", "status must be more than one outcome if it has a weight"),
    ("/x /sleep/0?stauts=503", 'there is no parameter "stauts"; did you mean "status"?'),
    ("/x /sleep/0?colour=red", 'there is no parameter "colour"; this target takes status, sequ'),
    ("/x /status/200?status=503", 'there is no parameter "status"; this target takes seed'),
    ("/x /sleep/0?status.503=1", 'there is no parameter "status.503"'),
    ("/x /sleep/0?status=200,503&body.429=x", "body must be followed after its dot by one of"),
    ("/x /sleep/0?status=200,reset&header.reset=a:b", "header must be followed after its dot"),
    ("/x /status/429?body.429=x&size.429=1", "only one of body, size and file"),
    ("/x /delay/0?every=1ms", "every must be given with a body or a file"),
    ("/x /delay/0?size=1k&cut-after=1", "cut-after must be given without size"),
    ("/x /delay/0?body=a&every=1h", "every must be at most 20s"),
    ("/x /sleep/0?status=200&status=503", "status is given twice"),
    ("/x /sleep/0?header=Content-Length:1", "Content-Length cannot be set"),
    ("/x /sleep/0?file=absent.json", "cannot read the file absent.json: No such file"),
    ("/x /sleep/0?file=fifo", "cannot read the file fifo: it is not a regular file"),
    ("/x /sleep/0?file=huge", "cannot read the file huge: it is larger than 64 MiB"),
])
def test_a_route_that_cannot_work_is_named_with_its_cause(tmp_path, route, cause):
    os.mkfifo(tmp_path / "fifo")
    with open(tmp_path / "huge", "wb") as huge:
        huge.truncate((64 << 20) + 1)
    done = run_tpoold("--check", *routes("/taken/{a} /get", route), cwd=tmp_path)
    assert done.returncode == 2
    assert done.stderr.startswith(f"tpoold: --route '{route}': {cause}")


def test_such_a_route_fails_the_start_too():
    done = run_tpoold("--http", "0", *routes("/x /sleep/soon"))
    assert done.returncode == 2 and "--route '/x /sleep/soon': duration must be" in done.stderr


def test_a_bad_line_is_named_among_many():
    done = run_tpoold("--check", env={"TPOOLD_ROUTE": "/a /get\n" * 100 + "/b/:id /get"})
    assert done.returncode == 2 and "at '/b/:id /get': its pattern is in" in done.stderr


def test_the_example_in_the_docs_works(start):
    text = (ROOT / "docs/scripting.md").read_text()
    server = start(*routes(*re.findall(r"^    --route '(.*)'", text, re.M)))
    assert server.get("/users/7").json() == {"id": 7}
    assert server.get("/orders", "POST", {"X-Request-Id": "a"}).status == 503
    assert server.get("/search/x").headers["retry-after"] == "1"


def test_a_plus_in_a_target_is_a_plus(start):
    server = start(*routes("/a /sleep/0?body=+01:00 %2B&header=Content-Type:a/problem+json",
                           "/b /response-headers?X-Sum=1+1"))
    reply = server.get("/a")
    assert (reply.text, reply.headers["content-type"]) == ("+01:00 +", "a/problem+json")
    assert server.get("/b").headers["x-sum"] == "1+1"
    assert server.get("/sleep/0?body=a+b").text == "a b"


def test_a_target_that_needs_its_plus_to_be_a_space_still_works(start, tmp_path):
    (tmp_path / "a b.txt").write_text("found")
    server = start(*routes("/a /sleep/0?file=a+b.txt&sequence=201,+202"), cwd=tmp_path)
    assert server.get("/a").text == "found"
    server.wait_log("write a space instead")


def test_every_endpoint_can_be_a_target(start):
    paths = re.findall(r"^ *\S+ +(/[\w/.-]*)", start().get("/help").text, re.M)
    assert "/sse" in paths and len(paths) > 50
    for path in paths:
        done = run_tpoold("--check", "--fallback", path)
        assert done.returncode == 0 or " must " in done.stderr, path


def test_a_target_takes_any_method_unless_it_is_named_for_one(start):
    server = start(*routes("POST /chat /sse?count=2&duration=0", "/doc /json"))
    assert server.get("/chat", "POST", body="{}").text.count("data:") == 2
    assert server.get("/doc", "PUT").body == server.get("/json").body
    assert server.get("/json", "PUT").status == 405


def test_a_route_can_have_a_probes_path_except_on_the_admin_listener(start):
    server = start(*routes("GET /healthz /status/503?body=down", "/* /status/418"))
    assert server.get("/healthz").text == "down"
    assert server.get("/healthz", "OPTIONS").text == "ok\n"
    assert server.get("/healthz", kind="admin").text == "ok\n"
    assert server.get("/readyz").text == "ready\n"


def test_an_unusual_method_gets_a_warning(start):
    server = start("--control", *routes("GTE /a /json", "propfind /b /json"))
    server.change(routes=["PSOT /c /json"])
    server.wait_log("PSOT;")
    assert re.findall(r"unusual method (\w+)", server.log) == ["GTE", "PSOT"]


def test_an_error_names_the_routes_own_line(tmp_path):
    (tmp_path / "a.conf").write_text("route = /a /json\n\nroute = /b /slep\nroute = /c /json\n")
    done = run_tpoold("--check", "-c", "a.conf", cwd=tmp_path)
    assert done.stderr.startswith("tpoold: a.conf:3: route = '/b /slep': no route has that path")


@pytest.mark.parametrize("written, body, warns", [
    ('{"title":"Order #12"}&status=201', '{"title":"Order #12"}', False),
    ('{"a":"5\\" } ; x"}  # a comment (1)', '{"a":"5\\" } ; x"}', False),
    ("[a #1] ; it's a comment", "[a #1]", False),
    ("'a #1'&status=201 # a comment", "'a #1'", False),
    ("it's # that's a comment", "it's", True),
    (":-( # never closed", ":-(", True),
    ("Order #12", "Order", True),
    ("[1] #12&status=201", "[1]", True),
])
def test_a_comment_mark_within_quotes_or_brackets_is_text(start, tmp_path, written, body, warns):
    (tmp_path / "a.conf").write_text(f"route = /a /sleep/0?body={written}\n")
    server = start("-c", tmp_path / "a.conf")
    assert server.get("/a").text == body
    assert ("a.conf:1: route: a comment may have cut" in server.log) == warns


def test_control_takes_back_the_files_that_were_configured_and_no_other(start, tmp_path):
    for name in "a.txt", "b.txt":
        (tmp_path / name).write_text(name)
    server = start("--control", "-w2", *routes("/a /sleep/0?file=a.txt"), cwd=tmp_path)
    server.change(**server.get("/control", kind="admin").json())
    server.change(routes=["/moved /status/429?file.429=a.txt"])
    assert server.get("/moved").text == "a.txt"
    for name in "b.txt", "./a.txt":
        reply = server.get("/control", "PATCH", body=f'{{"fallback": "/sleep/0?file={name}"}}',
                           kind="admin")
        assert reply.status == 400 and "file must be given in a flag" in reply.text
