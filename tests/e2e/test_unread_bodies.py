"""A connection whose request was answered before its body came is as any other afterwards."""

import pytest

each_framing = pytest.mark.parametrize("headers, body", [
    ({"Content-Length": 4}, "late"),
    ({"Transfer-Encoding": "chunked"}, "4\r\nlate\r\n0\r\n\r\n"),
])


def after_a_dropped_body(server, headers, body):
    client = server.connect()
    assert client.get("/nowhere", "POST", headers).status == 404
    return client.send(body)


@each_framing
def test_it_is_closed_once_it_has_been_idle(start, headers, body):
    after_a_dropped_body(start("--idle-timeout", "1s"), headers, body).expect_close()


def test_it_does_not_hold_up_a_drain(start):
    server = start("--drain-timeout", "20s")
    client = after_a_dropped_body(server, {"Content-Length": 4}, "late")
    assert server.stop() == 0
    client.expect_close()
