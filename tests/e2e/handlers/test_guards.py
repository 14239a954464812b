"""A site that a hook guards in part: tpoold_route, a file's one spelling, tpoold_send_folder and
tpoold_defer."""

import re

import pytest
from harness import module, wait_until

pytestmark = pytest.mark.also_http2

SPELLINGS = ["/private/a", "//private/a", "/./private/a", "/public/../private/a", "/private//a",
             "/private%2Fa", "/private%2fa", "/%2Fprivate/a", "/%2e/private/a", "/%70rivate/a",
             "/public/%2e%2e/private/a", "/public%2F..%2Fprivate%2Fa", "/private/./a"]


@pytest.fixture(scope="module")
def flags(tmp_path_factory):
    root = tmp_path_factory.mktemp("site")
    for name in ("private/a", "public/a", "index.html", "docs/index.html", "docs/a b.css", ".env",
                 "docs/.git/config", "site/index.html", "é/index.html"):
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(name)
    (root / "latest").symlink_to("docs")
    return "--handler", module("guarded"), "--set", f"root={root}"


@pytest.fixture(scope="module")
def site(start_each, flags):
    return start_each(*flags, "--route", "/manual /site/docs")


@pytest.fixture(params=["http", "http2"])
def alone(request, start, flags):
    return start(*flags, "-t", 1, http2=request.param == "http2")


def leaks(server, prefix, query=""):
    return [path for path in SPELLINGS if server.get(prefix + path + query).status not in (401, 404)]


@pytest.mark.parametrize("prefix, query", [("", ""), ("", "?whole"), ("/named", ""), ("/site", "")])
def test_no_spelling_gets_past_a_guard_of_routes(site, prefix, query):
    assert leaks(site, prefix, query) == []


@pytest.mark.parametrize("query", ["", "?whole"])
def test_no_spelling_gets_past_a_guard_of_paths(start_each, flags, query):
    server = start_each(*flags, "--set", "by=path")
    assert leaks(server, "", query) == []
    assert server.get("/public/a" + query).text == "public/a"


def test_the_plain_spelling_is_served(site):
    assert site.get("/private/a").status == 401
    assert site.get("/private/a", headers={"Authorization": "x"}).text == "private/a"
    assert site.get("/named/public%2Fa").text == "public/a"


@pytest.mark.parametrize("method, path, route", [
    ("GET", "/%70rivate/a", "/private/*"), ("GET", "/named/x", "/named/{name}"),
    ("GET", "/manual", "/site"), ("PUT", "/public/a", "none"), ("GET", "/private%2Fa", "none")])
def test_a_hook_is_told_the_route(site, method, path, route):
    assert site.get(path, method).headers["x-route"] == route


@pytest.mark.parametrize("path, name, type", [
    ("/site/", "index.html", "text/html"),
    ("/site/docs/", "docs/index.html", "text/html"),
    ("/site/latest/", "docs/index.html", "text/html"),
    ("/site/docs/a%20b.css", "docs/a b.css", "text/css"),
    ("/site/?whole", "site/index.html", "text/html"),
    ("/manual", "docs/index.html", "text/html"),
])
def test_a_folder_gives_its_files_and_its_index(site, path, name, type):
    reply = site.get(path)
    assert (reply.text, reply.headers["content-type"]) == (name, f"{type}; charset=utf-8")
    assert site.get(path, headers={"If-None-Match": reply.headers["etag"]}).status == 304


@pytest.mark.parametrize("path, location", [
    ("/site", "/site/"), ("/site/docs?a=%20&b", "/site/docs/?a=%20&b"),
    ("/site/%C3%A9", "/site/%C3%A9/")])
def test_a_folder_without_its_slash_is_redirected(site, path, location):
    reply = site.get(path)
    assert (reply.status, reply.headers["location"]) == (301, location)


@pytest.mark.parametrize("path", [".env", "%2Eenv", "docs/.git/config", "docs/.git", "public/",
                                  "index.html/", "docs%2Findex.html", "docs%2F", "/docs", "../"])
def test_a_folder_shows_no_dotfile_listing_or_second_spelling(site, path):
    assert site.get(f"/site/{path}").status == 404


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE"])
def test_a_folder_is_only_read(site, method):
    """Or a guard on GET alone would leave its files to any other method."""
    reply = site.get("/site/index.html", method)
    assert (reply.status, reply.headers["allow"]) == (405, "GET, HEAD")
    assert reply.text == "files can only be read\n"


def events(server):
    server.wait_log("cleaned up hook")
    return re.findall(r"the last step|cleaned up .*", server.log)


IN_ORDER = ["the last step", *(f"cleaned up {name} on the pool"
                               for name in ("second", "first", "hook"))]


@pytest.mark.parametrize("method, query", [("GET", ""), ("GET", "?step"), ("HEAD", "?wait")])
def test_cleanups_run_backwards_after_the_last_step(alone, method, query):
    assert alone.get(f"/defer{query}", method, {"Defer": "hook"}).status == 200
    assert events(alone) == IN_ORDER


def test_cleanups_run_when_the_client_leaves(alone):
    client = alone.connect().ask("/defer?wait", headers={"Defer": "hook"})
    alone.wait_log("waiting")
    client.reset()
    assert events(alone) == IN_ORDER


def test_a_hooks_cleanup_runs_though_the_handler_never_does(start, flags):
    server = start(*flags)
    client = server.connect().ask("/defer", "POST", {
        "Defer": "hook", "Transfer-Encoding": "chunked", "Expect": "100-continue"})
    assert client.reply().status == 100
    reply = client.send(b"b\r\nhello world\r\n").reply()
    assert (reply.status, reply.headers["x-route"]) == (413, "/defer")
    assert events(server) == ["cleaned up hook on the pool"]


@pytest.mark.parametrize("query, headers", [("?exit", {}), ("?step&exit", {}), ("", {"Exit": 1})],
                         ids=["handler", "step", "hook"])
def test_pthread_exit_is_a_mistake_and_the_thread_serves_on(alone, query, headers):
    for _ in range(3):
        assert alone.get(f"/defer{query}", headers={"Defer": "hook"} | headers).status == 500
    alone.wait_log("/defer called pthread_exit, where it must return: answered 500")
    wait_until(lambda: alone.log.count("cleaned up hook") == 3, "the cleanups")
    assert alone.get("/public/a").text == "public/a"
