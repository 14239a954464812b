"""gRPC, as Python's grpcio sees it. Messages are plain bytes, as the server reads no protobuf."""

import contextlib
import queue
import random
import signal

import grpc
import pytest
from client import PATIENCE
from grpc import StatusCode
from harness import HAS_TLS
from http2_client import frames

CALL = {"content-type": "application/grpc", "te": "trailers"}
HEALTH = "/grpc.health.v1.Health/Check"
SERVING, NOT_SERVING = b"\x08\x01", b"\x08\x02"
OPTIONS = [("grpc.enable_http_proxy", 0), ("grpc.max_receive_message_length", -1)]


@pytest.fixture(scope="module")
def server(start_shared):
    return start_shared("--max-body", "8M", listen=["http"] + ["https"] * HAS_TLS)


@pytest.fixture
def dial():
    with contextlib.ExitStack() as channels:
        yield lambda server: channels.enter_context(
            grpc.insecure_channel(server.address(), OPTIONS))


def call(channel, message=b"hi", method="/echo.Echo/Unary", **options):
    return channel.unary_unary(method).future(message, **{"timeout": PATIENCE} | options)


def raw_call(client, body, **metadata):
    """The last block of a call that is made by hand."""
    stream = client.open("/a.B/C", "POST", CALL | metadata, end=False)
    client.send_body(stream, body)
    assert client.reply_to(stream).status == 200
    return dict(stream.blocks[-1])


@pytest.mark.parametrize("size", [0, 1, 70_000, 8 << 20])
def test_a_unary_call_gets_its_message_back(server, dial, size):
    message = random.Random(size).randbytes(size)
    assert call(dial(server), message).result() == message


@pytest.mark.skipif(not HAS_TLS, reason="built without OpenSSL")
def test_over_tls(server):
    trust = grpc.ssl_channel_credentials((server.folder / "cert.pem").read_bytes())
    options = [*OPTIONS, ("grpc.ssl_target_name_override", "localhost")]
    with grpc.secure_channel(server.address("https"), trust, options) as channel:
        assert call(channel).result() == b"hi"


def test_a_compressed_message_comes_back(server, dial):
    message = bytes(9999)
    assert call(dial(server), message, compression=grpc.Compression.Gzip).result() == message


def test_each_message_of_a_stream_comes_back_before_the_next_is_sent(server, dial):
    outbox = queue.Queue()
    replies = dial(server).stream_stream("/any.Thing/Chat")(iter(outbox.get, None), PATIENCE)
    for message in b"one", b"", bytes(5 << 20), bytes(5 << 20):
        outbox.put(message)
        assert next(replies) == message
    outbox.put(None)
    assert (list(replies), replies.code()) == ([], StatusCode.OK)


@pytest.mark.parametrize("options, code", [
    ({"message": bytes((8 << 20) + 1)}, StatusCode.RESOURCE_EXHAUSTED),
    ({"metadata": [("x-sleep", "soon")]}, StatusCode.INVALID_ARGUMENT),
    ({"metadata": [("x-sleep", "1h")]}, StatusCode.INVALID_ARGUMENT),
    ({"method": "/grpc.health.v1.Health/List"}, StatusCode.UNIMPLEMENTED),
    ({"method": "/fault/stream-reset"}, StatusCode.INTERNAL),
], ids=["large", "sleep", "long sleep", "list", "reset"])
def test_a_call_that_fails_has_its_code(server, dial, options, code):
    assert call(dial(server), **options).code() == code


@pytest.mark.parametrize("body, metadata", [
    (b"\0\0\0\0\5abc", {}), (b"\2\0\0\0\0", {}), (bytes(5), {"grpc-timeout": "1s"})])
def test_a_malformed_call_is_internal(server, body, metadata):
    assert raw_call(server.connect_http2(), body, **metadata)["grpc-status"] == "13"


def test_a_full_pool_is_unavailable_and_still_healthy(start, dial):
    server = start("-t", 1, "-q", 0, gated=True)
    server.hold(1)
    channel = dial(server)
    refused = call(channel)
    assert (refused.code(), refused.details()) == (
        StatusCode.UNAVAILABLE, "every thread is busy and the queue is full")
    assert call(channel, b"", HEALTH).result() == SERVING


def test_the_messages_of_refused_calls_do_not_end_an_admitted_one(start):
    server = start("-t", 1, "-q", 0, gated=True)
    client = server.connect_http2()
    admitted = client.open("/gate")
    server.gate.wait_arrivals(1)
    for _ in range(30):
        refused = [client.open("/a.B/C", "POST", CALL, end=False) for _ in range(50)]
        assert {client.reply_to(each).headers["grpc-status"] for each in refused} == {"14"}
        client.sync()
        client.write(*(frames.DataFrame(each.id, bytes(5), flags=["END_STREAM"])
                       for each in refused))
    client.sync()
    server.gate.open()
    assert (client.reply_to(admitted).text, client.goaways) == ("1", [])


def test_health_fails_with_readyz(start, dial):
    server = start("--drain-delay", "1h")
    server.signal(signal.SIGTERM)
    server.wait_stats(lambda _: server.get("/readyz").status == 503)
    assert call(dial(server), b"", HEALTH).result() == NOT_SERVING
    server.stop(signal.SIGKILL)


@pytest.mark.parametrize("max_delay", ["20s", "0"])
def test_x_sleep_holds_a_thread(start, dial, max_delay):
    server = start("--max-delay", max_delay)
    assert call(dial(server), metadata=[("x-sleep", "50ms")]).result() == b"hi"
    server.wait_stats(lambda stats: stats["handler_seconds"]["sum"] >= 0.05)


def test_a_late_handler_is_deadline_exceeded(start, dial):
    server = start("--handler-timeout", "1s", gated=True)
    server.may_lose_workers = True
    late = call(dial(server), method="/gate")
    assert (late.code(), late.details()) == (
        StatusCode.DEADLINE_EXCEEDED, "the handler did not return within --handler-timeout")


def test_grpc_timeout_ends_a_call_that_runs_and_one_that_waits(start):
    server = start("-t", 1, gated=True)
    client = server.connect_http2()
    calls = [client.open("/gate", "POST", CALL | {"grpc-timeout": "1S"}) for _ in range(2)]
    assert [client.reply_to(each).headers["grpc-status"] for each in calls] == ["4", "4"]
    server.wait_stats(cancelled=2, queue_depth=0)
    server.gate.open()
    assert client.get("/gate").text == "2"


@pytest.mark.parametrize("flags, metadata", [([], {"grpc-timeout": "1S"}),
                                             (["--echo-idle-timeout", "1s"], {})])
def test_a_quiet_call_ends_in_its_trailers(start, flags, metadata):
    client = start("--io-timeout", "50ms", *flags).connect_http2()
    stream = client.open("/a.B/C", "POST", CALL | metadata, end=False)
    client.send_body(stream, bytes(5), end=False)
    assert (client.reply_to(stream).body, stream.trailers["grpc-status"]) == (bytes(5), "4")
    assert client.error_of(stream) == 0


@pytest.mark.parametrize("flags, metadata, status", [([], {"grpc-timeout": "1S"}, 499),
                                                     (["--echo-idle-timeout", "1s"], {}, 408)])
def test_a_call_that_fails_after_its_first_message_does_not_count_as_200(start, flags, metadata,
                                                                         status):
    server = start("--access-log", *flags)
    client = server.connect_http2()
    stream = client.open("/a.B/C", "POST", CALL | metadata, end=False)
    client.send_body(stream, bytes(5), end=False)
    assert server.wait_log(r"target=/a.B/C status=(\d+) ")[1] == str(status)


def test_only_grpc_reaches_the_echo(server):
    types = "application/grpc-web", "application/json"
    assert [server.get("/a.B/C", "POST", {"Content-Type": kind}, "").status
            for kind in types] == [404, 404]


def test_a_quiet_call_outlives_the_idle_timeout_as_a_websocket_does(start):
    server = start("--idle-timeout", "1s", "--io-timeout", "1s")
    client = server.connect_http2()
    stream = client.open("/a.B/C", "POST", CALL, end=False)
    client.send_body(stream, bytes(5), end=False)
    client.sync()
    for _ in range(2):
        server.connect().expect_close()  # A connection that began later has timed out.
    client.send_body(stream, bytes(5))
    assert (client.reply_to(stream).body, stream.trailers["grpc-status"]) == (bytes(10), "0")


def test_a_watch_of_health_gets_each_change_and_ends_with_its_worker(start, dial):
    server = start("--control", "--route", "/* /sleep/0")
    watch = dial(server).unary_stream("/grpc.health.v1.Health/Watch")(b"", PATIENCE)
    assert next(watch) == SERVING
    server.change(ready=False)
    assert next(watch) == NOT_SERVING
    server.change(ready=True)
    assert next(watch) == SERVING
    server.signal(signal.SIGHUP)
    assert watch.code() == StatusCode.UNAVAILABLE
