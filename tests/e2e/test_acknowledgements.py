"""A client that holds back small writes, as sockets do by default, must not wait for a late ACK."""

import fcntl
import termios

import pytest
from tls_client import HTTPS, ManualTls, context_for, needs_tls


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
