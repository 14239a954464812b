"""Patterns in a module's routes, and the mistakes that a module's author is told of."""

import pytest

from harness import module, run_tpoold
from outside import build_module

PATTERNS = ["--handler", module("patterns")]


@pytest.fixture(scope="module")
def routed(start_shared):
    return start_shared(*PATTERNS, "--route", "/alias/* /users/ours%2Ftoo/x")


@pytest.mark.parametrize("path, answer", [
    ("/users/7", "user id=7 part=- rest="),
    ("/users/me", "me id=- part=- rest="),
    ("/users/%6De", "me id=- part=- rest="),
    ("/users/me/posts", "my_posts id=- part=- rest="),
    ("/users/me/likes", "user_part id=me part=likes rest="),
    ("/users/you%2Fposts", "user id=you/posts part=- rest="),
    ("/users/a%2fb/%2541+", "user_part id=a/b part=%41+ rest="),
    ("/users/7/files", "user_part id=7 part=files rest="),
    ("/users/7/files/", "user_files id=7 part=- rest="),
    ("/users/a%2Fb/files/c/d%20e", "user_files id=a/b part=- rest=c/d e"),
    ("/files/a//b", "files id=- part=- rest=a//b"),
    ("/files/kv/a%2Fb", "store id=- part=- rest=a/b"),
    ("/groups/7", "group id=7 part=- rest="),
    ("/groups/a%2Fb/c/d", "group id=a/b part=- rest=c/d"),
    ("/things:batch", "verb id=- part=- rest="),
    ("/users/a.b.gz", "document id=a.b part=- rest="),
    ("/users/a.tar.gz", "archive id=a part=- rest="),
    ("/users/.tar.gz", "document id=.tar part=- rest="),
    ("/users/.gz", "user id=.gz part=- rest="),
    ("/users/%76%31%25%3Arun/log", "version id=1% part=- rest="),
    ("/users/v1:run/posts", "user_part id=v1:run part=posts rest="),
    pytest.param(f"/users/{'%41' * 999}.gz", f"document id={'A' * 999} part=- rest=", id="framed"),
    ("/alias/theirs", "user_part id=ours/too part=x rest="),
    pytest.param("/users/" + "%41" * 3000, f"user id={'A' * 3000} part=- rest=", id="long"),
])
def test_the_first_segment_that_differs_decides(routed, path, answer):
    assert routed.get(path).text == answer


@pytest.mark.parametrize("path", ["/users", "/users/", "/users//x", "/users/7/", "/users%2F7",
                                  "/files", "/files%2Fa", "/users/7/a/b"])
def test_a_pattern_takes_only_whole_segments(routed, path):
    assert routed.get(path).status == 404


@pytest.mark.parametrize("path", ["/users/me%2Fposts", "/files/kv%2Fa", "/files/%6Bv%2fa/b"])
def test_an_encoded_slash_does_not_get_around_a_better_route(routed, path):
    assert routed.get(path).status == 404


def test_a_method_is_looked_for_on_every_pattern_of_the_path(routed):
    assert routed.get("/users/me", "DELETE").text == "remove_user id=- part=me rest="
    reply = routed.get("/users/me", "PUT")
    assert (reply.status, reply.headers["allow"]) == (405, "GET, HEAD, DELETE, OPTIONS")


def test_long_segments_that_fold_to_one_key_are_told_apart(start):
    server = start("--route", "/a-------b /status/201", "--route", "/b-------a /status/202")
    paths = "/a-------b", "/b-------a", "/c-------`"
    assert [server.get(path).status for path in paths] == [201, 202, 404]


def test_a_nul_in_an_argument_is_refused(routed):
    assert routed.get("/users/a%00b").status == 400


@pytest.fixture
def refusal(installed, tmp_path):
    def refusal(table):
        source = tmp_path / "mine.c"
        source.write_text(f"""#include <tpoold.h>
            static void f(tpoold_request_t *request) {{ tpoold_print(request, "x"); }}
            {table}
            TPOOLD_MODULE(.routes = t.routes);""")
        built = build_module(installed, source, tmp_path / "mine.so")
        done = run_tpoold("--check", "--handler", built)
        assert done.returncode == 1 and str(built) in done.stderr
        return done.stderr

    return refusal


def table(*paths, after="TPOOLD_ROUTES_END"):
    routes = "".join(f'{{"GET", "{path}", .handler = f}}, ' for path in paths)
    return f"static const struct {{ tpoold_route_t routes[3]; }} t = {{{{ {routes} {after} }}}};"


@pytest.mark.parametrize("paths, cause", [
    (["/users/:id"], 'route "/users/:id": its pattern is in another dialect: write {name}'),
    (["/u/{a}", "/u/{b}"], "GET /u/{b} clashes with GET /u/{a}"),
])
def test_a_bad_pattern_is_reported(refusal, paths, cause):
    assert cause in refusal(table(*paths))


@pytest.mark.parametrize("following", ["2, 64, 48", '(long)"GET", 1L << 46, 0'])
def test_a_table_with_no_end_is_reported(refusal, following):
    source = ("static const struct { tpoold_route_t routes[1]; long other[32]; } t = "
              f'{{{{{{"GET", "/x", .handler = f}}}}, {{{following}}}}};')
    assert "its routes do not end with TPOOLD_ROUTES_END" in refusal(source)


def test_a_setting_that_no_module_reads_is_reported_once_without_its_value(start):
    server = start("-w", 3, "--set", "gaet=secret", gated=True)
    server.wait_log("gaet")
    assert server.stop() == 0
    [line] = [line for line in server.log.splitlines() if "--set" in line]
    assert f"--set gaet was not read at start by {module('gate')}" in line
    assert "secret" not in server.log


def test_a_setting_without_a_module_is_reported():
    assert "no --handler loads one" in run_tpoold("--check", "--set", "a=b").stderr
