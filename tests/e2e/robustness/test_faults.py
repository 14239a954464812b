"""When a call fails, at worst one request or connection does. Nothing crashes, hangs or leaks."""

import contextlib
import errno
import functools
import gzip
import os
import re
import signal

import pytest

import frames
from client import request
from faults import SHORT, Call, Faults
from harness import HAS_TLS, INSTRUMENTED, module, wait_until
from http2_client import Http2Client

BODY = bytes(range(256)) * 160
FLAGS = "-t", 2, "--min-threads", 2, "--access-log", "access"


class Refused(Exception):
    pass


def served(client):
    reply = client.reply()
    if reply.status == 503:
        raise Refused
    assert reply.status == 200, reply
    return reply


def upload(client):
    assert served(client.ask("/", "POST", body=BODY)).body == BODY


def chunked_upload(client):
    chunks = b"%x\r\n%b\r\n" % (len(BODY), BODY) * 2 + b"0\r\n\r\n"
    client.ask("/", "POST", {"Transfer-Encoding": "chunked"}, chunks)
    assert served(client).body == BODY * 2


def pipeline(client):
    bodies = [b"request %d" % number for number in range(20)]
    client.send(b"".join(request("/", "POST", body=body) for body in bodies))
    assert [served(client).body for _ in bodies] == bodies


def form(client):
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    document = served(client.ask("/post?a=1&a=2", "POST", headers, "b=3")).json()
    assert (document["args"], document["form"]) == ({"a": ["1", "2"]}, {"b": "3"})


def multipart(client):
    body = '--x\r\nContent-Disposition: form-data; name="f"; filename="n"\r\n\r\ntext\r\n--x--\r\n'
    client.ask("/post", "POST", {"Content-Type": "multipart/form-data; boundary=x"}, body)
    assert served(client).json()["files"] == {"f": "text"}


def json_body(client):
    client.ask("/post", "POST", {"Content-Type": "application/json"}, '{"a": [[1], "b"]}')
    assert served(client).json()["json"] == {"a": [[1], "b"]}


def compressed(client):
    assert b"gzipped" in gzip.decompress(served(client.ask("/gzip")).body)


def streamed(client):
    assert len(served(client.ask("/stream-bytes/200000")).body) == 200000


def delayed(client):
    assert served(client.ask("/delay/0.001?a=1")).json()["args"] == {"a": "1"}


def http2(client):
    client = Http2Client(client.sock).ask("/", "POST", {"cookie": "a=1"}, BODY * 2)
    client.ask("/stream-bytes/40000").ask("/early-hints").ask("/trailers?a=1")
    assert served(client).body == BODY * 2
    assert [len(served(client).body) > 0 for _ in range(3)] == [True] * 3


def grpc(client):
    message = b"\0\0\0\0\2hi"
    client = Http2Client(client.sock)
    metadata = {"content-type": "application/grpc", "grpc-timeout": "1H"}
    reply = served(client.ask("/a.B/C", "POST", metadata, message))
    if dict(client.streams[1].blocks[-1])["grpc-status"] == "14":
        raise Refused
    assert (reply.body, client.streams[1].trailers) == (message, {"grpc-status": "0"})


def metrics(client):
    assert "tpoold_requests_total" in served(client.ask("/metrics")).text


def echo(client):
    client.send(BODY).half_close().expect(BODY)
    client.expect_close()


def messages(client):
    lines = [b"short\n", b"x" * 40000 + b"\n", b"#00030000" + b"x" * 29990 + b"\n", b"last\n"]
    answers = client.send(b"quiet\n".join(lines)).half_close().read_to_end()
    if answers.endswith(b"-buffers_full\n") or len(answers) < sum(map(len, lines)):
        assert b"".join(lines).startswith(answers.removesuffix(b"-buffers_full\n"))
        raise Refused
    assert answers == b"".join(lines)


def websocket(client):
    status = client.send(frames.upgrade() + frames.frame(frames.TEXT, "early")).reply().status
    if status == 503:
        raise Refused
    assert status == 101
    ws = frames.WebSocket(client)
    for sent, answer in [(b"", (frames.TEXT, b"early")),
                         (frames.frame(frames.PING, "ping"), (frames.PONG, b"ping")),
                         (frames.frame(frames.BINARY, BODY), (frames.BINARY, BODY)),
                         (frames.fragments(frames.BINARY, [BODY] * 2), (frames.BINARY, BODY * 2)),
                         (frames.close_frame(1000), (frames.CLOSE, (1000).to_bytes(2, "big")))]:
        opcode, payload = ws.send(sent).read()
        if (opcode, int.from_bytes(payload[:2], "big")) == (frames.CLOSE, 1013):
            raise Refused
        assert (opcode, payload) == answer


TRANSFERS = [("http", upload), ("http", chunked_upload), ("http", pipeline), ("http", streamed),
             ("http", websocket), ("http", http2), ("echo", echo), ("tcp", messages),
             ] + [("https", upload)] * HAS_TLS
HANDLERS = [("http", form), ("http", multipart), ("http", json_body), ("http", compressed),
            ("http", delayed), ("http", grpc), ("admin", metrics)]


def talk(server, kind, conversation):
    with server.connect(kind) as client:
        conversation(client)


def attempt(server, kind, conversation):
    """A refusal or a broken connection will do. A wrong reply or a hang will not."""
    try:
        talk(server, kind, conversation)
    except TimeoutError:
        raise
    except (Refused, EOFError, OSError):
        pass


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    return Faults(tmp_path_factory.mktemp("faults") / "plan")


@pytest.fixture(scope="module")
def shared_server(start_shared, faults):
    listen = ("http", "echo", "tcp", "admin") + ("https",) * HAS_TLS
    server = start_shared(*FLAGS, "--handler", module("lines"), "--handler", "builtin",
                          listen=listen, env=faults.env)
    yield server
    server.wait_stats(buffered_bytes=0)  # Once only: a server frees its spares after a second.


@pytest.fixture
def server(shared_server):
    """Afterwards it must hold no more than before, and still serve a connection that stood by."""
    server = shared_server
    descriptors = functools.partial(os.listdir, f"/proc/{server.workers()[0]}/fd")
    with server.connect() as bystander:
        upload(bystander)
        before = len(descriptors())
        yield server
        server.wait_stats(connections=1, busy=0, queue_depth=0)
        wait_until(lambda: len(descriptors()) <= before, "the descriptors to be closed")
        upload(bystander)


@pytest.mark.parametrize("period", [0, 1], ids=["one", "all_that_follow"])
def test_each_allocation_fails_in_turn(server, faults, period):
    for kind, conversation in TRANSFERS + HANDLERS:
        talk(server, kind, conversation)
        action = functools.partial(attempt, server, kind, conversation)
        # A handshake makes a thousand allocations, nearly all of them OpenSSL's.
        stride = 13 if kind == "https" else 1
        faults.each_in_turn(Call.ALLOCATE, errno.ENOMEM, action, period, stride)
        talk(server, kind, conversation)


@pytest.mark.parametrize("call", [Call.READ, Call.WRITE], ids=["read", "write"])
def test_each_transfer_fails_in_turn(server, faults, call):
    for kind, conversation in TRANSFERS:
        action = functools.partial(attempt, server, kind, conversation)
        faults.each_in_turn(call, errno.ECONNRESET, action)
        talk(server, kind, conversation)


@pytest.mark.parametrize("call", [Call.READ, Call.WRITE], ids=["read", "write"])
def test_short_and_interrupted_transfers_lose_nothing(server, faults, call):
    for error, period in (SHORT, 1), (SHORT, 2), (errno.EINTR, 2), (errno.EAGAIN, 2):
        for kind, conversation in TRANSFERS:
            with faults.failing(call, error, period=period):
                talk(server, kind, conversation)
            assert faults.count > 0


def test_client_is_served_after_accept_fails(server, faults):
    for name in "EMFILE ENFILE ENOMEM ENOBUFS ECONNABORTED EPROTO EINTR".split():
        with faults.failing(Call.ACCEPT, getattr(errno, name)):
            talk(server, "http", upload)
        assert faults.count == 1


@pytest.mark.parametrize("call, error", [
    pytest.param(Call.ALLOCATE, errno.ENOMEM, id="allocate", marks=pytest.mark.skipif(
        INSTRUMENTED, reason="sanitizers and gcov crash when their own allocations fail")),
    pytest.param(Call.FORK, errno.EAGAIN, id="fork"),
    pytest.param(Call.START_THREAD, errno.EAGAIN, id="thread"),
])
class TestProcesses:
    def test_start_succeeds_or_says_why_not(self, start, faults, call, error):
        def start_and_stop():
            server = start(*FLAGS, listen=["http"], env=faults.env, wait=False)
            server.may_lose_workers = True
            wait_until(lambda: server.process.poll() is not None or "listening" in server.log)
            if server.stop() != 0:
                assert server.wait() in (1, 2)  # 2 if it was reading its options.
                assert re.search("^tpoold: | ERROR ", server.log, re.M), "it did not say why"
            assert "was killed" not in server.log

        faults.each_in_turn(call, error, start_and_stop)

    def test_service_survives_a_reload(self, start, faults, call, error):
        server = start(*FLAGS, env=faults.env)
        server.may_lose_workers = True

        def outcomes():
            return len(re.findall("reloaded|reload failed", server.log))

        def reload():
            before = outcomes()
            server.signal(signal.SIGHUP)
            wait_until(lambda: outcomes() > before, "the reload's outcome")
            wait_until(lambda: len(server.workers()) == 1, "one worker to be left")

        faults.each_in_turn(call, error, reload)
        talk(server, "http", upload)
        assert "was killed" not in server.log


def test_dead_worker_is_replaced_once_fork_works_again(start, faults):
    server = start(env=faults.env)
    with faults.failing(Call.FORK, errno.EAGAIN, period=1):
        server.kill(*server.workers())
        wait_until(lambda: faults.count > 0, "a fork")
        waiting = server.connect().ask("/")
    assert waiting.reply().status == 200


def test_shrunken_pool_serves_everything_when_no_thread_can_start(start, faults):
    server = start("-t", 4, "--thread-idle", "1ms", gated=True, env=faults.env)
    server.wait_stats(retired=3)
    with faults.failing(Call.START_THREAD, errno.EAGAIN, period=1), contextlib.ExitStack() as stack:
        clients = [stack.enter_context(server.connect()).ask("/gate") for _ in range(8)]
        wait_until(lambda: faults.count > 0, "a thread start")
        server.gate.open()
        assert [client.reply().status for client in clients] == [200] * 8


def test_a_thread_that_cannot_start_is_logged_and_tried_again(start, faults):
    server = start("-t", 2, "--thread-idle", "1ms", gated=True, env=faults.env)
    server.wait_stats(retired=1)
    server.hold(1)
    with faults.failing(Call.START_THREAD, errno.EAGAIN, period=1):
        waiting = server.connect().ask("/")
        server.wait_log("cannot start a pool thread")
    assert waiting.reply().status == 200
