"""Streams take part in what a worker does about its load: learning and draining."""

import time

import pytest
from http2_client import ANY_STREAM, Error


def test_auto_learns_from_streams_that_are_reset_as_they_run(start):
    server = start("-t", 1, gated=True)
    client = server.connect_http2()
    streams = [client.open("/gate") for _ in range(9)]
    server.wait_stats(busy=1, queue_depth=8)
    time.sleep(1)  # A run counts as wasted only if its client had waited for longer than it took.
    for done, stream in enumerate(streams[1:], 1):
        server.gate.release()
        server.gate.wait_arrivals(done + 1)
        client.cancel(stream)
        client.sync()

    server.hold(1)
    server.gate.release()
    assert client.get("/gate").headers["x-tpoold-refused"] == "queue_target"


def test_the_drain_timeout_resets_a_connection_whose_streams_are_unfinished(start):
    server = start("-t", 1, "--drain-timeout", "50ms", "--access-log", gated=True)
    server.may_lose_workers = True
    client = server.connect_http2()
    client.answers_pings = False
    streams = [client.open("/gate") for _ in range(2)]
    server.wait_stats(busy=1, queue_depth=1)
    client.sync()
    assert server.stop() == 1
    with pytest.raises(ConnectionResetError):
        client.read_to_end()
    assert (client.goaways, [stream.blocks for stream in streams]) == (
        [(ANY_STREAM, Error.NONE)], [[], []])
    assert "--drain-timeout has passed: cut 1 connection" in server.log
    assert " stopped served=0 refused=2 " in server.log.splitlines()[-1]
