"""A drain ends a busy connection, even one that always has input beyond its request."""

import signal

from client import request
from harness import wait_until


def drain_with_a_request_held(server, sent):
    client = server.connect().send(sent)
    server.wait_stats(busy=1)
    server.signal(signal.SIGTERM)
    wait_until(lambda: server.get("/readyz", kind="admin").status == 503, "the drain")
    server.gate.open()
    return client


def closes(reply):
    return reply.headers.get("connection") == "close"


def test_an_empty_line_after_a_body_does_not_keep_the_connection(start):
    sent = request("/gate", "POST", body="x") + b"\r\n"
    assert closes(drain_with_a_request_held(start(gated=True), sent).reply())


def test_a_pipeline_that_is_cut_mid_request_is_told_to_close(start):
    sent = request("/gate") + request()[:5]
    assert closes(drain_with_a_request_held(start(gated=True), sent).reply())
