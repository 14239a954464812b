"""Slow and silent clients hold no thread, and are closed at their deadlines, never before."""

import contextlib
import fcntl
import itertools
import socket
import struct
import termios
import time

import pytest
from harness import wait_until

DEADLINE = 1  # A client must beat it, however long the machine keeps it waiting.
BRIEF = 0.3  # No client has to beat this one.
CROWD = 1000
LONG_REPLY = "/stream-bytes/100000000"


@contextlib.contextmanager
def takes_at_least(seconds):
    began = time.monotonic()
    yield
    # libevent's clock is the coarse one.
    assert time.monotonic() - began >= seconds - 0.02


def start_on_unix_socket(start, folder, *flags):
    """The kernel buffers far less of an unread reply there than for TCP."""
    return start("--http", f"unix:{folder}/http", *flags, listen=("admin",))


def test_a_head_that_stops_gets_408(serve):
    server = serve("--header-timeout", DEADLINE)
    with takes_at_least(DEADLINE):
        client = server.connect().send("GET / HTTP/1.1\r\n")
        reply = client.reply()
    assert reply.status == 408 and "head" in reply.text
    client.expect_close()


def test_a_later_head_on_the_connection_has_the_same_deadline(serve):
    client = serve("--header-timeout", DEADLINE).connect()
    client.get("/")
    time.sleep(DEADLINE * 1.1)
    with takes_at_least(DEADLINE):
        assert client.send("GET").reply().status == 408


def test_a_connection_that_sends_nothing_is_closed(start):
    server = start("--header-timeout", BRIEF)
    with takes_at_least(BRIEF):
        server.connect().expect_close()


def test_endless_empty_lines_do_not_keep_a_connection(start):
    server = start("--header-timeout", DEADLINE)
    with takes_at_least(DEADLINE):
        client = server.connect()
        with contextlib.suppress(ConnectionError):  # A close that meets a line becomes a reset.
            wait_until(lambda: not client.send("\r\n").is_quiet(), "the deadline")


def test_a_body_that_stalls_gets_408(serve):
    server = serve("--io-timeout", BRIEF)
    with takes_at_least(BRIEF):
        client = server.connect().ask("/", "POST", {"Content-Length": 9}, "half")
        reply = client.reply()
    assert reply.status == 408 and "body" in reply.text
    client.expect_close()


def test_a_body_that_keeps_coming_may_outlast_the_timeouts(start):
    server = start("--io-timeout", "1s", "--header-timeout", "1s")
    client = server.connect().ask("/", "POST", {"Content-Length": 30})
    for _ in range(30):
        time.sleep(0.05)
        client.send("x")
    assert client.reply().body == b"x" * 30


def test_an_idle_connection_is_closed_without_a_word(serve):
    client = serve("--idle-timeout", DEADLINE).connect()
    with takes_at_least(DEADLINE):
        assert client.get("/").status == 200
        client.expect_close()


def test_a_quiet_echo_connection_is_closed(start):
    server = start("--echo-idle-timeout", DEADLINE)
    with takes_at_least(DEADLINE):
        server.connect("echo").send("x").expect("x").expect_close()


def test_echo_is_not_bound_by_the_timeouts_of_http(start):
    server = start("--header-timeout", BRIEF, "--idle-timeout", BRIEF)
    echo = server.connect("echo")
    server.connect().read_to_end()
    echo.send("still here").expect("still here")


def test_a_slow_handler_is_not_the_clients_fault(start):
    server = start("--header-timeout", DEADLINE, "--io-timeout", DEADLINE,
                   "--idle-timeout", DEADLINE)
    assert server.get(f"/sleep/{DEADLINE * 1.2}").status == 200


def test_zero_turns_a_timeout_off(start):
    server = start(*(f"--{name}-timeout=0" for name in ("header", "io", "idle", "echo-idle")))
    echo, client = server.connect("echo"), server.connect()
    for piece in ("POST / HTTP/1.1\r\n", "Host: a\r\nContent-Length: 1\r\n\r\n", "x"):
        time.sleep(0.05)
        client.send(piece)
    assert client.reply().body == b"x"
    time.sleep(0.05)
    assert client.get("/").status == 200
    echo.send("x").expect("x")


@pytest.mark.parametrize("sent", ["GET / HTTP/1.1\r\nHost", f"GET {LONG_REPLY} HTTP/1.0\r\n\r\n"],
                         ids=["dribbling", "not reading"])
def test_a_crowd_of_slow_clients_holds_no_thread(start, tmp_path, sent):
    server = start_on_unix_socket(start, tmp_path, "-t", 1, "-q", CROWD, "--header-timeout", 0,
                                  "--io-timeout", 0)
    for _ in range(CROWD):
        server.connect("http").send(sent)
    server.wait_stats(connections=CROWD, busy=0, queue_depth=0)
    assert server.get("/", kind="http").status == 200


def test_a_crowd_that_dribbles_heads_is_closed_at_the_deadline(start):
    server = start("--header-timeout", DEADLINE)
    began = {}
    for _ in range(CROWD):
        now = time.monotonic()
        began[server.connect().send("GET / HTTP/1.1\r\nName: ")] = now

    def dribble():
        for client in list(began):
            if client.is_quiet():
                client.send("x")
                continue
            assert time.monotonic() - began.pop(client) >= DEADLINE - 0.02
            assert client.reply().status == 408
            client.close()
        return not began

    wait_until(dribble, "every client's 408")
    server.wait_stats(connections=0, client_timeout=CROWD, requests=0)


def test_a_crowd_that_never_reads_is_closed_at_the_deadline(start, tmp_path):
    server = start_on_unix_socket(start, tmp_path, "--io-timeout", BRIEF)
    with takes_at_least(BRIEF):
        clients = [server.connect("http").ask(LONG_REPLY) for _ in range(CROWD)]
        wait_until(lambda: all(client.is_hung_up() for client in clients), "every close")
    server.wait_stats(connections=0, buffered_bytes=0)


# A refusal that cannot be written has a deadline of its own.


def unread_bytes(client):
    return struct.unpack("i", fcntl.ioctl(client.sock, termios.FIONREAD, bytes(4)))[0]


def writes_that_fill_a_unix_socket(size):
    writer, reader = socket.socketpair()
    with writer, reader, contextlib.suppress(BlockingIOError):
        for count in itertools.count():
            writer.send(bytes(size), socket.MSG_DONTWAIT)
    return count


def test_a_408_that_meets_a_full_socket_is_given_up(start, tmp_path):
    server = start("--http", f"unix:{tmp_path}/http", "--io-timeout", 0.3, listen=("admin",))
    client = server.connect("http").ask("/")
    size = wait_until(lambda: unread_bytes(client), "the first reply")
    for replies in range(2, writes_that_fill_a_unix_socket(size) + 1):
        client.ask("/")
        wait_until(lambda: unread_bytes(client) == replies * size, "the next reply")

    client.ask("/", "POST", {"Content-Length": 5})
    server.wait_stats(client_timeout=1, connections=0)
