"""A refusal that cannot be written has a deadline of its own."""

import contextlib
import fcntl
import itertools
import socket
import struct
import termios

from harness import wait_until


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
