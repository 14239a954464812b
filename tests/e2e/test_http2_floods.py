"""A client that floods, or never reads, costs bounded memory and gets the RFC's error."""

import contextlib

import pytest
from http2_client import PAYLOAD, Error, frames
from metrics import rejected


def resets(client):
    for _ in range(7000):
        stream, opening = client.prepare("/delay/10")
        yield from opening
        yield frames.RstStreamFrame(stream.id, Error.CANCEL)


def pings(_):
    return [frames.PingFrame(0)] * 10_000


def settings(_):
    return [frames.SettingsFrame(0, {4: 1000})] * 10_000


def empty_data(client):
    return [frames.DataFrame(client.open("/", "POST", end=False).id)] * 10_000


def continuations(client):
    stream, [opening] = client.prepare()
    opening.flags.discard("END_HEADERS")
    return [opening] + [frames.ContinuationFrame(stream.id)] * 1000


def repeated_field(client):
    """Each byte of this block stands for 3,000."""
    _, [opening] = client.prepare(headers={"x": "x" * 3000})
    opening.data += b"\xbe" * (PAYLOAD - len(opening.data))
    return [opening]


@pytest.mark.parametrize("flood", [resets, pings, settings, empty_data, continuations,
                                   repeated_field])
def test_a_flood_is_told_to_calm_down(start, flood):
    server = start()
    bystander, client = server.connect_http2(), server.connect_http2()
    client.write(*flood(client))
    assert [error for _, error in client.read_to_end()] == [Error.CALM]
    assert rejected(server)["bad_request"] == 1
    assert bystander.get().status == 200


def test_resets_among_requests_are_no_flood(start):
    client = start().connect_http2()
    for _ in range(50):
        for _ in range(50):
            stream, opening = client.prepare("/", "POST", end=False)
            client.write(*opening, frames.RstStreamFrame(stream.id, Error.CANCEL))
        streams = [client.open() for _ in range(50)]
        assert {client.reply_to(stream).status for stream in streams} == {200}
    assert client.goaways == []


def test_windows_that_never_open_stay_within_max_buffered(start):
    server = start("--max-buffered", "4M")
    clients = [server.connect_http2(window=0) for _ in range(4)]
    streams = [[client.open("/stream-bytes/100000000") for _ in range(100)] for client in clients]
    for client, own in zip(clients, streams):
        client.wait(lambda: all(stream.blocks or stream.is_over for stream in own))
    assert {stream.statuses[0] for own in streams for stream in own if stream.blocks} == {200, 503}
    assert server.stats()["buffered_bytes"] < 5 << 20
    for client in clients:
        client.close()
    server.wait_stats(buffered_bytes=0)


def test_connections_may_take_only_half_of_max_buffered(start):
    server = start("--max-buffered", "256k")
    clients = []
    with contextlib.suppress(EOFError):
        while len(clients) < 10:
            clients.append(server.connect_http2())
            clients[-1].sync()
    assert clients[-1].goaways == [(0, Error.CALM)]
    assert rejected(server) == {"buffers_full": 1}
    assert 64 << 10 < server.stats()["buffered_bytes"] <= 128 << 10
    assert (clients[0].get().status, server.get().status) == (200, 200)
