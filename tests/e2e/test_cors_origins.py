"""--cors-origin takes what a browser can send, however it is typed."""

import re

import pytest
from control import failure_of
from harness import run_tpoold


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
