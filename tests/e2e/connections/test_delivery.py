"""No close destroys output that the client is still taking, and no input is overlooked."""

import errno
import fcntl
import resource
import signal
import socket
import termios
import time
from pathlib import Path

import pytest
import tls_client
from client import Client, request
from faults import Call, Faults
from harness import wait_until
from tls_client import HTTPS, ManualTls, context_for, needs_tls

# Fits in the server's socket, and not in the client's.
SIZE = 100_000
SMALL_BUFFER = 4096
FIN_WAIT_1 = "04"


def has_ended(client):
    """Whether the server has shut or closed its side, behind output that it still holds."""
    ends = [f"0100007F:{port:04X}" for _, port in (client.sock.getpeername(),
                                                   client.sock.getsockname())]
    return " ".join([*ends, FIN_WAIT_1]) in Path("/proc/net/tcp").read_text()


def slow_client(server, headers=()):
    client = server.connect(receive_buffer=SMALL_BUFFER).ask(f"/bytes/{SIZE}", headers=headers)
    assert client.reply(to_head=True).status == 200
    return client


def rest_after_a_stray_byte(client):
    """To a closed socket, that byte would bring a reset."""
    wait_until(lambda: has_ended(client), "the server's end")
    return len(client.send("x").read_to_end())


def test_the_idle_timeout_keeps_output_that_is_on_its_way(serve):
    assert rest_after_a_stray_byte(slow_client(serve("--idle-timeout", "1s"))) == SIZE


def test_the_cap_on_lingering_sockets_keeps_it(start):
    server = start("--max-connections", 8)
    clients = [slow_client(server, {"Connection": "close"}) for _ in range(8)]
    assert [rest_after_a_stray_byte(client) for client in clients] == [SIZE] * 8


def test_a_drain_waits_for_it(start):
    server = start()
    client = slow_client(server)
    echo = server.connect("echo", SMALL_BUFFER).send(bytes(SIZE))
    server.signal(signal.SIGTERM)
    assert [rest_after_a_stray_byte(client), rest_after_a_stray_byte(echo)] == [SIZE, SIZE]
    assert server.wait() == 0


@pytest.mark.parametrize("half_closes", [False, True])
def test_a_drain_that_cannot_wait_for_it_fails(start, half_closes):
    server = start("--drain-timeout", "50ms", listen=("http",))
    server.may_lose_workers = True
    client = slow_client(server, {"Connection": "close"})
    wait_until(lambda: has_ended(client))
    if half_closes:
        client.half_close()
    assert server.stop() == 1
    assert "--drain-timeout has passed: cut 1 connections, 0 work items\n" in server.log


def test_a_client_that_leaves_it_unread_does_not_hold_a_drain(start):
    server = start("--io-timeout", 0, "--drain-timeout", 0)
    client = slow_client(server, {"Connection": "close"}).half_close()
    server.signal(signal.SIGTERM)
    client.close()
    assert server.wait() == 0


def test_a_client_that_never_takes_it_is_reset(start):
    server = start("--io-timeout", "50ms")
    with server.frozen():
        client = server.connect(receive_buffer=SMALL_BUFFER).ask(f"/bytes/{SIZE}").half_close()
    wait_until(client.is_hung_up)
    with pytest.raises(ConnectionResetError):
        client.read_to_end()


def test_what_a_client_has_taken_earns_it_time_to_read_it(start):
    server = start("--io-timeout", "100ms")
    began = time.monotonic()
    client = server.connect(receive_buffer=200_000).ask("/stream-bytes/100000000")
    wait_until(client.is_hung_up)
    assert time.monotonic() - began >= 0.4


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=["drain", "crash"])
def test_a_cut_reply_that_only_a_close_would_end_is_reset(start, number):
    server = start("--no-master", "--drain-timeout", "50ms")
    client = server.connect().send("GET /stream/100000 HTTP/1.0\r\n\r\n")
    assert "content-length" not in client.reply(to_head=True).headers
    server.stop(number)
    with pytest.raises(ConnectionResetError):
        client.read_to_end()


def test_at_the_drain_timeout_a_waiting_client_is_reset(start):
    server = start("--drain-timeout", "50ms", gated=True)
    server.may_lose_workers = True
    [held] = server.hold(1)
    assert server.stop() == 1
    with pytest.raises(ConnectionResetError):
        held.read_to_end()


def test_a_stop_serves_the_backlog_when_descriptors_are_short(start):
    server = start("-t", 1, gated=True, listen=("http",),
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)))
    with server.frozen():
        clients = [server.connect().ask("/gate") for _ in range(120)]
    server.signal(signal.SIGTERM)
    server.wait_log("accept: Too many open files")
    server.gate.open()
    for client in clients:
        with client:
            assert client.reply().status == 200
    assert server.wait() == 0


def test_after_a_freeze_input_is_read_before_timers_fire(serve):
    server = serve("--io-timeout", "1s")
    client = server.connect().ask("/", "POST", {"Content-Length": 4, "Expect": "100-continue"})
    assert client.reply().status == 100
    with server.frozen():
        client.send("body")
        time.sleep(1.05)
    assert client.reply().status == 200


@needs_tls
def test_a_handshake_does_not_time_out_while_it_waits_for_the_server(start):
    server = start("--header-timeout", "1s", listen=HTTPS)
    tls = ManualTls(server, context_for(server))
    server.wait_stats(connections=1)
    with server.frozen():
        with pytest.raises(OSError):
            tls.tls.do_handshake()
        tls.wire.sendall(tls.outgoing.read())
        time.sleep(1.05)
    tls.handshake(tls.wire.sendall).wire.sendall(tls.encrypt(request()))
    assert Client(tls).reply().status == 200


@pytest.mark.parametrize("family", ["tcp", "unix"])
def test_an_urgent_byte_is_echoed_in_its_place(start, tmp_path, family):
    server = start("--echo", "127.0.0.1:0" if family == "tcp" else f"unix:{tmp_path}/s", listen=())
    client = server.connect("echo").send("first").expect("first")
    with server.frozen():
        try:
            client.sock.send(b"before!", socket.MSG_OOB)
        except OSError as error:
            assert (family, error.errno) == ("unix", errno.EOPNOTSUPP)
            pytest.skip("this kernel has no urgent bytes on Unix sockets")
        client.send("after")
    client.expect("before!after")


@needs_tls
@pytest.mark.parametrize("path", ["/bytes/10", f"/bytes/{SIZE}"], ids=["closing", "lingering"])
def test_close_notify_waits_for_room(start, tmp_path, path):
    faults = Faults(tmp_path / "plan")
    server = start(listen=HTTPS, env=faults.env)

    def fetch():
        with tls_client.connect(server, context_for(server)) as client:
            assert client.get(path, headers={"Connection": "close"}).status == 200
            client.expect_close()

    faults.each_in_turn(Call.WRITE, errno.EAGAIN, fetch)


# A client that holds back small writes, as sockets do by default, must not wait for a late ACK.


def is_acknowledged(sock):
    return fcntl.ioctl(sock, termios.TIOCOUTQ, bytes(4)) == bytes(4)


@pytest.mark.parametrize("first_part", [
    b"GET / HT",
    b"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 5\r\n\r\n",
    b"POST /upload HTTP/1.1\r\nHost: a\r\nContent-Length: 5\r\n\r\n",
])
def test_the_first_part_of_a_request_is_acknowledged_at_once(start, first_part):
    server = start()
    client = server.connect().send(first_part)
    server.wait_stats(bytes_in=len(first_part))
    assert is_acknowledged(client.sock)


@needs_tls
def test_so_is_the_end_of_a_handshake(start):
    server = start("--proxy-protocol", listen=HTTPS)
    tls = ManualTls(server, context_for(server))

    def send(data):
        tls.wire.sendall(data)
        server.wait_asleep()

    send(b"PROXY UNKNOWN\r\n")
    tls.handshake(send)
    assert is_acknowledged(tls.wire)
