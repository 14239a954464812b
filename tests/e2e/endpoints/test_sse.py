"""/sse sends go-httpbin's events."""

import json
import re
import signal
import time

import pytest

EVENT = re.compile(r'event: ping\ndata: (\{"id":\d+,"timestamp":\d+\})\n\n')


def events_of(text):
    assert EVENT.sub("", text) == ""
    return [json.loads(data) for data in EVENT.findall(text)]


def test_events_are_numbered_and_spread_over_the_duration(server):
    asked_ms = int(time.time() * 1000)
    reply = server.get("/sse?count=3&duration=60ms&delay=0.02")
    assert reply.headers["content-type"] == "text/event-stream; charset=utf-8"
    events = events_of(reply.text)
    assert [event["id"] for event in events] == [0, 1, 2]
    for event, due_ms in zip(events, (20, 50, 80)):
        assert asked_ms + due_ms - 1 <= event["timestamp"] <= time.time() * 1000


def test_there_are_ten_unless_told_and_many_share_a_step(server):
    assert len(events_of(server.get("/sse?duration=0").text)) == 10
    assert len(events_of(server.get("/sse?count=1&duration=10").text)) == 1
    many = events_of(server.get("/sse?count=5000&duration=1ms").text)
    assert [event["id"] for event in many] == list(range(5000))


def test_an_event_is_sent_at_once_and_the_wait_holds_no_thread(start):
    server = start("-t", 1, "-q", 0)
    client = server.connect().ask("/sse?count=2&duration=20")
    assert client.reply(to_head=True).status == 200
    assert len(events_of(client.read_chunk().decode())) == 1
    server.wait_stats(busy=0)
    client.reset()
    server.wait_stats(cancelled=1)


@pytest.mark.parametrize("query, count", [("count=2&duration=20", 1), ("delay=20&duration=0", 0)])
def test_a_stop_ends_the_stream_well(start, query, count):
    server = start("--drain-timeout", "5s")
    client = server.connect().ask(f"/sse?{query}")
    server.wait_stats(lambda stats: stats["bytes_in"] > 0)
    server.signal(signal.SIGTERM)
    reply = client.reply()
    assert (reply.status, len(events_of(reply.text))) == (200, count)
    client.close()
    assert server.wait() == 0


@pytest.mark.parametrize("query, name", [
    ("count=0", "count"), ("count=x", "count"), ("duration=-1", "duration"), ("delay=1h", "delay"),
    ("delay=15&duration=15", "delay plus duration")])
def test_a_bad_parameter_is_named(server, query, name):
    reply = server.get(f"/sse?{query}")
    assert reply.status == 400 and reply.text.startswith(name)
