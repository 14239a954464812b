"""HTTP/2's streams: each is a request of its own, with its own refusal, window and deadline."""

import contextlib
import hashlib
import random
import signal

import pytest
from client import request
from control import reload
from harness import module
from http2_client import (ANY_STREAM, FIRST_WINDOW, PAYLOAD, PREFACE, Error, Http2Client, Stream,
                          frames)
from metrics import rejected

MIB = 1 << 20


@pytest.fixture(scope="module")
def server(start_shared):
    return start_shared("--max-body", "8M", "--max-header", "20k")


def statuses(client, streams):
    return [client.reply_to(stream).status for stream in streams]


def test_of_ten_streams_five_fit_and_the_connection_lives_on(start):
    server = start("-t", 2, "-q", 3, gated=True)
    client = server.connect_http2()
    streams = [client.open("/gate") for _ in range(10)]
    assert statuses(client, streams[5:]) == [503] * 5
    assert client.reply_to(streams[9]).headers["x-tpoold-refused"] == "queue_full"
    server.gate.open()
    assert statuses(client, streams[:5]) == [200] * 5
    assert (client.get().status, client.goaways) == (200, [])
    assert rejected(server) == {"queue_full": 5}


def test_under_block_streams_wait_and_the_connection_is_still_read(start):
    server = start("-t", 1, "-q", 1, "--when-full", "block", gated=True)
    client = server.connect_http2()
    streams = [client.open("/gate") for _ in range(10)]
    client.cancel(streams.pop(7))
    assert client.get("/healthz").status == 200
    other = server.connect().ask("/")
    server.gate.open()
    assert [client.reply_to(stream).text for stream in streams] == list("123456789")
    assert other.reply().status == 200


@pytest.mark.parametrize("how", ["reset", "close"])
def test_a_waiting_stream_whose_client_left_never_runs(start, how):
    server = start("-t", 1, gated=True)
    [running] = server.hold(1)
    client = server.connect_http2()
    stream = client.open("/gate")
    server.wait_stats(queue_depth=1)
    client.cancel(stream) if how == "reset" else client.close()
    server.wait_stats(queue_depth=0, cancelled=1)
    server.gate.open()
    assert (running.reply().text, server.get("/gate").text) == ("1", "2")


def test_a_reset_stream_frees_its_place_though_its_handler_runs_on(start):
    server = start("--max-streams", 2, gated=True)
    client = server.connect_http2()
    streams = [client.open("/gate") for _ in range(2)]
    server.wait_stats(busy=2)
    for stream in streams:
        client.cancel(stream)
    assert (client.get().status, client.settings[3]) == (200, 2)
    server.wait_stats(busy=2, queue_full=0)


def test_by_default_one_connection_can_overfill_the_pool(start):
    server = start("-t", 2, "-q", 200, gated=True)
    client = server.connect_http2()
    streams = [client.open("/gate") for _ in range(203)]
    assert client.reply_to(streams[-1]).headers["x-tpoold-refused"] == "queue_full"
    assert client.settings[3] == 2 + 200 + 128
    server.wait_stats(busy=2, queue_depth=200)


def test_in_a_reload_a_connection_with_no_stream_gets_one_goaway_and_nothing_more(start):
    server = start()
    client = server.connect_http2()
    assert client.get().status == 200
    client.sync()
    server.signal(signal.SIGHUP)
    goaway = bytes.fromhex("000008 07 00 00000000" "00000001 00000000")
    client.raw.expect(goaway).expect_close()


def test_bodies_cross_whole_side_by_side(server):
    client = server.connect_http2()
    bodies = [random.Random(size).randbytes(size) for size in (1, 16384, 65536, 3 * MIB + 1)]
    pairs = [(client.open("/", "POST", headers, end=False), body)
             for body in bodies for headers in ({}, {"content-length": len(body)})]
    for stream, body in reversed(pairs):
        client.send_body(stream, body)
    assert all(client.reply_to(stream).body == body for stream, body in pairs)


def test_a_streamed_body_may_pass_max_body(server):
    body = random.Random(1).randbytes(9 * MIB)
    assert server.connect_http2().get("/upload", "POST", body=body).json() == {
        "bytes": len(body), "sha256": hashlib.sha256(body).hexdigest()}


@pytest.mark.parametrize("path", ["/", "/dump"])
def test_a_body_past_the_limit_is_413_and_the_rest_is_dropped(server, path):
    client = server.connect_http2()
    stream = client.open(path, "POST", end=False)
    client.send_body(stream, bytes(9 * MIB))
    assert (client.reply_to(stream).status, stream.error) == (413, None)
    assert client.get().status == 200


def test_the_head_reads_as_on_http1(server):
    headers = [("cookie", "a=1"), ("x", "1"), ("cookie", "b=2"), ("host", "h:1")]
    assert server.connect_http2().get("/dump?q", headers=headers).text == (
        "GET /dump?q HTTP/2.0\r\nhost: h:1\r\nx: 1\r\ncookie: a=1; b=2\r\n\r\n")


@pytest.mark.parametrize("path, headers, status", [
    ("/", {"x": "x" * 30000}, 431), ("/", [("cookie", "x" * 3000)] * 10, 431),
    ("/" + "x" * 30000, {}, 414), ("/", {"expect": "more"}, 417),
    ("/", {"host": "a:b"}, 400), ("/a#b", {}, 400)],
    ids=["field", "cookies", "path", "expect", "host", "fragment"])
def test_a_bad_head_is_refused_on_its_stream(server, path, headers, status):
    client = server.connect_http2()
    assert client.get(path, "POST", headers, "body").status == status
    assert client.get().status == 200


@pytest.mark.parametrize("headers", [{"connection": "close"}, {"x": "a\r\nb: c"}, {"x": "a\1"},
                                     {"x": "a\x7f"}, {"a b": "c"}, {"a:b": "c"}, {"": "c"},
                                     {"content-length": 5}])
def test_a_malformed_request_resets_its_stream(start, headers):
    server = start()
    client = server.connect_http2()
    assert client.error_of(client.open(headers=headers)) == Error.PROTOCOL
    assert client.get().status == 200
    assert rejected(server) == {"bad_request": 1}


def test_priority_for_stream_0_ends_the_connection(start):
    server = start()
    client = server.connect_http2()
    client.write(frames.PriorityFrame(9))
    assert client.get().status == 200
    client.raw.send(bytes.fromhex("000005 02 00 00000000" "00000001 0f"))
    assert client.read_to_end() == [(1, Error.PROTOCOL)]
    assert rejected(server) == {"bad_request": 1}


@pytest.mark.parametrize("flags", [[], ["PADDED"], ["PRIORITY"]], ids=str)
@pytest.mark.parametrize("skipped", [0, 2], ids=["first", "later"])
def test_a_new_stream_with_a_lower_id_ends_the_connection(start, skipped, flags):
    server = start()
    client = server.connect_http2()
    assert [client.get().status for _ in range(skipped)] == [200] * skipped
    lower = client.streams[2 * skipped + 1] = Stream(2 * skipped + 1)
    assert [client.get().status, client.get().status] == [200, 200]
    [opening] = client.block_frames(
        lower, [(":method", "GET"), (":scheme", "http"), (":path", "/"), (":authority", "x")], True)
    opening.flags |= flags
    client.write(opening, *client.prepare()[1])
    assert (client.read_to_end(), lower.blocks) == ([(lower.id + 4, Error.PROTOCOL)], [])
    server.wait_stats(requests=skipped + 2, bad_request=1, cancelled=0)


def test_frames_in_flight_on_a_stream_that_was_reset_or_refused_are_ignored(start):
    server = start("--max-streams", 1)
    client = server.connect_http2()  # It has yet to read that limit.
    reset, opening = client.prepare("/", "POST", {"content-length": 1}, end=False)
    client.streams[3] = Stream(3)
    refused, next_opening = client.prepare("/", "POST", end=False)
    client.write(*opening, *next_opening, frames.DataFrame(reset.id, b"too long"))
    assert [client.error_of(reset), client.error_of(refused)] == [
        Error.PROTOCOL, Error.REFUSED_STREAM]
    for stream in reset, refused:
        client.write(frames.DataFrame(stream.id, b"more"))
        client.send_trailers(stream, {"sum": "42"})
    assert (client.get().status, client.goaways) == (200, [])


def test_a_head_may_be_exactly_max_header(server):
    client = server.connect_http2()
    room = 20 * 1024 - len(client.get("/dump", headers={"x": ""}).body)
    assert [client.get("/dump", headers={"x": "x" * size}).status
            for size in (room, room + 1)] == [200, 431]


def test_the_table_of_sent_fields_stays_small(server):
    client = server.connect_http2()
    values = [str(number) * 30 for number in (*range(40), *range(40))]
    assert [client.get(f"/response-headers?X={value}").headers["x"] for value in values] == values
    assert client.decoder.header_table_size == 1024


def test_100_continue_invites_only_a_body_that_is_wanted(server):
    client = server.connect_http2()
    wanted, refused = (client.open("/", "PUT", {"expect": "100-continue", "content-length": size},
                                   end=False) for size in (2, 9 * MIB))
    client.wait(lambda: wanted.blocks)
    client.send_body(wanted, "hi")
    assert (client.reply_to(wanted).text, wanted.statuses) == ("hi", [100, 200])
    assert (client.reply_to(refused).status, refused.statuses) == (413, [413])


def test_hints_come_first_and_trailers_last(server):
    client = server.connect_http2()
    hinted, trailed = client.open("/early-hints"), client.open("/trailers?Sum=1")
    assert statuses(client, [hinted, trailed]) == [200, 200]
    assert (hinted.statuses, trailed.trailers) == ([103, 200], {"sum": "1"})


def test_a_handler_reads_trailers(start):
    client = start("--handler", module("calls")).connect_http2()
    stream = client.open("/trailer", "POST", end=False)
    client.send_body(stream, "body", end=False)
    client.send_trailers(stream, {"sum": "42"})
    assert client.reply_to(stream).text == "42"


def test_a_stalled_stream_slows_no_other(server):
    client = server.connect_http2(window=100)
    download = client.open("/stream-bytes/100000000")
    upload = client.open("/upload?rate=1", "POST", end=False)
    client.send_body(upload, bytes(FIRST_WINDOW), end=False)
    client.wait(lambda: download.body)
    assert [client.get("/", "POST", body="x").text for _ in range(20)] == ["x"] * 20
    assert (len(download.body), download.is_over, upload.is_over) == (100, False, False)


def test_a_reader_with_a_small_buffer_gets_every_byte(server):
    client = server.connect_http2(receive_buffer=4096)
    streams = [client.open(f"/stream-bytes/{MIB}?seed={seed}") for seed in range(3)]
    assert [client.reply_to(stream).body for stream in streams] == [
        server.get(f"/stream-bytes/{MIB}?seed={seed}").body for seed in range(3)]


def test_io_timeout_ends_only_the_streams_that_stall(start):
    server = start("--io-timeout", "100ms", gated=True)
    client = server.connect_http2(window=100)
    working = client.open("/gate")
    silent = client.open("/", "POST", end=False)
    unread = client.open("/bytes/1000")
    assert (client.reply_to(silent).status, client.error_of(unread)) == (408, Error.CANCEL)
    server.gate.open()
    assert client.reply_to(working).status == 200


def test_a_window_that_was_opened_earns_a_slow_reader_time(start):
    server = start("--io-timeout", "300ms")
    generous, mean = server.connect_http2(window=MIB), server.connect_http2(window=100)
    download = generous.open("/stream-bytes/100000000")
    generous.wait(lambda: len(download.body) == MIB)
    assert mean.error_of(mean.open("/bytes/1000")) == Error.CANCEL
    generous.sync()
    assert not download.is_over


def test_an_unfinished_header_block_ends_the_connection(start):
    server = start("--header-timeout", "1s")
    client = server.connect_http2()
    client.sync()
    _, [opening] = client.prepare()
    opening.flags.discard("END_HEADERS")
    client.write(opening)
    assert client.read_to_end() == [(1, Error.CALM)]
    assert rejected(server) == {"client_timeout": 1}


def test_an_idle_connection_gets_goaway(start):
    server = start("--idle-timeout", "300ms")
    with server.frozen():
        client = server.connect_http2().ask("/delay/400ms")
    assert client.reply().status == 200
    assert client.read_to_end() == [(1, Error.NONE)]


def begin_drain(server, event):
    reload(server) if event == "reload" else server.signal(signal.SIGTERM)
    server.wait_stats(lambda stats: "draining" in [worker["state"] for worker in stats["workers"]])


@pytest.mark.parametrize("event", ["stop", "reload"])
def test_in_a_drain_the_goaway_follows_the_last_reply(start, event):
    """Python's h2, and so httpx, reads nothing after one."""
    server = start(gated=True)
    client = server.connect_http2()
    held = [client.open("/gate") for _ in range(2)]
    server.wait_stats(busy=2)
    begin_drain(server, event)
    client.sync()
    server.gate.open()
    assert (statuses(client, held), client.goaways) == ([200, 200], [])
    client.raw.sock.setblocking(False)  # It has come in the same write.
    client.wait(lambda: client.goaways)
    assert client.goaways == [(ANY_STREAM, Error.NONE)]


@pytest.mark.parametrize("event", ["stop", "reload"])
def test_a_drain_serves_a_stream_that_crosses_the_goaway(start, event):
    """HAProxy does not send a refused one again."""
    server = start()
    client = server.connect_http2()
    client.get()
    begin_drain(server, event)
    client.sync()
    assert client.goaways == []
    assert client.get().status == 200
    client.wait(lambda: client.goaways)
    assert client.get().status == 200
    assert client.read_to_end() == [(ANY_STREAM, Error.NONE), (5, Error.NONE)]


@pytest.mark.parametrize("event", ["stop", "reload"])
def test_a_drain_warns_a_client_that_opens_more_and_finishes_up_to_its_last_goaway(start, event):
    server = start(gated=True)
    client = server.connect_http2()
    client.answers_pings = False
    held = client.open("/gate")
    server.wait_stats(busy=1)
    begin_drain(server, event)
    another = client.open("/gate")
    client.wait(lambda: client.goaways)
    crossing, opening = client.prepare("/gate")
    client.write(*opening, frames.PingFrame(0, flags=["ACK"]))
    client.wait(lambda: len(client.goaways) == 2)
    late = client.open("/gate")
    client.sync()
    server.gate.open()
    assert client.read_to_end() == [(ANY_STREAM, Error.NONE), (crossing.id, Error.NONE)]
    assert (statuses(client, [held, another, crossing]), late.blocks) == ([200] * 3, [])


def test_a_drain_warns_a_grpc_client_at_once(start):
    server = start()
    client = server.connect_http2()
    call = client.open("/a.B/C", "POST", {"content-type": "application/grpc"}, end=False)
    client.sync()
    server.signal(signal.SIGTERM)
    client.wait(lambda: len(client.goaways) == 2)
    client.send_body(call, bytes(5))
    assert client.read_to_end() == [(ANY_STREAM, Error.NONE), (call.id, Error.NONE)]
    assert call.trailers == {"grpc-status": "0"}


def test_a_handler_that_asks_to_close_ends_the_connection_in_order(server):
    client = server.connect_http2()
    reply = client.get("/response-headers?Connection=close")
    assert (reply.status, "connection" in reply.headers) == (200, False)
    assert client.read_to_end() == [(ANY_STREAM, Error.NONE), (1, Error.NONE)]


@pytest.mark.parametrize("path", ["/fault/stream-reset", "/status/stream-reset"])
def test_fault_stream_reset_leaves_the_connection(server, path):
    client = server.connect_http2()
    assert client.error_of(client.open(path)) == Error.INTERNAL
    assert client.get().status == 200


@pytest.mark.parametrize("fault, goaways, size", [
    ("goaway", [(1, Error.INTERNAL)], 0), ("close", [], 0), ("truncate", [], 55)])
def test_faults_that_end_the_connection(server, fault, goaways, size):
    client = server.connect_http2()
    stream = client.open(f"/fault/{fault}")
    assert (client.read_to_end(), len(stream.body), stream.is_over) == (goaways, size, False)


def test_fault_reset_resets_the_socket(server):
    client = server.connect_http2()
    client.sync()
    client.open("/fault/reset")
    with pytest.raises(ConnectionResetError):
        client.read_to_end()


def test_fault_hang_leaves_other_streams_alone(server):
    client = server.connect_http2()
    hanging = client.open("/fault/hang")
    assert (client.get("/sleep/20ms").status, hanging.blocks, hanging.error) == (200, [], None)


def test_an_upgrade_to_h2c_is_ignored(server):
    headers = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": ""}
    assert server.get(headers=headers).status == 200


def test_the_preface_counts_only_first_and_with_http2_on(start, server):
    assert start("--http2=off").connect().send(PREFACE).reply().status == 505
    client = server.connect().send(request() + PREFACE)
    assert [client.reply().status, client.reply().status] == [200, 505]


def test_the_proxy_header_and_the_access_log(start):
    server = start("--proxy-protocol", "--access-log")
    client = Http2Client(server.connect().send("PROXY TCP4 192.0.2.7 192.0.2.1 1 2\r\n").sock)
    assert client.get("/ip").json() == {"origin": "192.0.2.7"}
    server.wait_log(r"client=192\.0\.2\.7 method=GET target=/ip status=200")


# A client that floods, or never reads, costs bounded memory and gets the RFC's error.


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


@pytest.mark.parametrize("path", ["/sleep/1ms", "/delay/0.1"])
def test_a_burst_within_the_stream_limit_is_answered_whatever_the_memory(start, path):
    server = start("--max-buffered", "2M")
    clients = [server.connect_http2() for _ in range(8)]
    for client in clients:
        client.sync()
    bursts = [[client.prepare(path) for _ in range(1000)] for client in clients]
    with server.frozen():
        for client, burst in zip(clients, bursts):
            client.write(*(frame for _, frames in burst for frame in frames))
    statuses = {client.reply_to(stream).status
                for client, burst in zip(clients, bursts) for stream, _ in burst}
    assert statuses - {200} == {503}


def test_refusals_that_no_window_lets_out_do_not_keep_the_probes_out(start):
    server = start("--max-buffered", "1M", "--io-timeout", "1h")
    for client in [server.connect_http2(window=0) for _ in range(6)]:
        client.write(*(frame for _ in range(1000) for frame in client.prepare("/bytes/9000")[1]))
        client.sync()
    assert server.get("/healthz").status == 200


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
