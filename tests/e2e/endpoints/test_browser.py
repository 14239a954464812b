"""Chromium runs no script that an endpoint reflects."""

import base64
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import pytest

from chromium import open_chromium
from harness import SANITIZED

pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitizer does not change what a browser does")

SCRIPT = "<script>document.documentElement.id='ran'</script>"
SVG = f"<svg xmlns='http://www.w3.org/2000/svg'>{SCRIPT}</svg>"
AS_HTML = f"/response-headers?Content-Type=text/html&a={quote(SCRIPT)}"


@pytest.fixture(scope="module")
def server(start_shared):
    return start_shared()


@pytest.fixture(scope="module")
def browser(server):
    with open_chromium() as browser:
        yield browser


def script_runs(browser, url):
    browser.get(url)
    assert "documentElement" in browser.page_source, "the script never reached the browser"
    return browser.execute_script("return document.documentElement.id") == "ran"


def script_runs_in_replay(browser, fields, body):
    """Serves a reply again, for one that no link can ask for, or with other headers."""
    class Replay(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response_only(200)
            for name, value in fields:
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Replay) as replay:
        threading.Thread(target=replay.serve_forever, args=(0.01,)).start()
        try:
            return script_runs(browser, f"http://127.0.0.1:{replay.server_port}/")
        finally:
            replay.shutdown()


@pytest.mark.parametrize("path", [
    AS_HTML,
    AS_HTML + "&Content-Security-Policy=sandbox+allow-scripts",
    "/base64/" + base64.urlsafe_b64encode(SCRIPT.encode()).decode(),
], ids=["as html", "with a laxer policy", "base64"])
def test_a_link_runs_no_script(server, browser, path):
    assert not script_runs(browser, server.url(path))


@pytest.mark.parametrize("asked", [
    (AS_HTML,),
    ("/", "POST", {"Content-Type": "text/html"}, SCRIPT),
    ("/", "POST", {"Content-Type": "image/svg+xml"}, SVG),
], ids=["response-headers", "echoed html", "echoed svg"])
def test_it_is_the_policy_that_stops_the_script(server, browser, asked):
    reply = server.get(*asked)
    unguarded = [field for field in reply.fields if field[0] != "Content-Security-Policy"]
    assert not script_runs_in_replay(browser, reply.fields, reply.body)
    assert script_runs_in_replay(browser, unguarded, reply.body)
