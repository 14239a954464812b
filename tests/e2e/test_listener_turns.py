"""At the connection limit, the listeners take turns at the places that come free."""

import pytest
from client import request
from harness import wait_until


@pytest.mark.parametrize("quiet, busy", [("http", "echo"), ("echo", "http")])
def test_a_busy_listener_does_not_shut_out_a_quiet_one(start, quiet, busy):
    server = start("--max-connections", 1)
    holder = server.connect(busy).send(request())
    holder.read(1)
    waiting = server.connect(quiet).send(request())

    for _ in range(5):
        later = server.connect(busy).send(request())
        holder.reset()
        wait_until(lambda: not (waiting.is_quiet() and later.is_quiet()), "the place to be taken")
        if not waiting.is_quiet():
            break
        holder = later
    assert not waiting.is_quiet()
