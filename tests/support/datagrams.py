"""A UDP client, and what the server counts of it."""

import contextlib
import socket

from client import PATIENCE

LISTEN = "http", "udp-echo", "admin"


def udp_socket(host="127.0.0.1"):
    sock = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM)
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
    sock.settimeout(PATIENCE)
    return sock


def connect_udp(server, host="127.0.0.1", port=None):
    """A connected socket, which takes replies only from the address that it asked."""
    server.clients.append(sock := udp_socket(host))
    sock.connect((host, port or server.port("udp-echo")))
    return sock


def send_all(sock, payloads):
    for payload in payloads:
        sock.send(payload)


def receive(sock, count=1):
    return [sock.recv(65536) for _ in range(count)]


def received_so_far(sock):
    payloads = []
    sock.setblocking(False)
    with contextlib.suppress(BlockingIOError):
        while True:
            payloads.append(sock.recv(65536))
    sock.settimeout(PATIENCE)
    return payloads


def echo(sock, *payloads):
    send_all(sock, payloads)
    assert receive(sock, len(payloads)) == list(payloads)


def numbered(count):
    return [b"%d" % number for number in range(count)]


def outcomes(**counts):
    """For wait_stats(datagrams=...)."""
    return {"echoed": 0, "refused": 0, "ignored": 0, "failed": 0, "dropped": 0} | counts
