"""Just enough of HTTP/2 to make a connection's first request."""

import socket
import struct

from bench.server import read_exactly
from bench.tools import BenchError
from bench.work import Work

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
DATA, HEADERS, RST_STREAM, SETTINGS, GOAWAY = 0, 1, 3, 4, 7
END_STREAM = ACK = 1
END_HEADERS = 4


def exchange(client: socket.socket, work: Work) -> bytes:
    """The body of the reply."""
    client.sendall(PREFACE + _frame(SETTINGS, 0, 0) + _request(work))
    body = b""
    while True:
        size, kind, flags, _ = struct.unpack("!IBBI", b"\0" + read_exactly(client, 9))
        payload = read_exactly(client, size)
        if kind in (RST_STREAM, GOAWAY):
            raise BenchError(f"the server ended the request with a frame of type {kind}")
        if kind == SETTINGS and not flags & ACK:
            client.sendall(_frame(SETTINGS, ACK, 0))
        if kind == DATA:
            body += payload
        if kind in (DATA, HEADERS) and flags & END_STREAM:
            return body


def _request(work: Work) -> bytes:
    body = work.body()
    fields = [
        f":method: {'POST' if body else 'GET'}",
        f":scheme: {'https' if work.wire.is_tls else 'http'}",
        ":authority: localhost",
        f":path: {work.path}",
        *work.headers,
    ]
    block = b"".join(map(_literal, fields))
    if not body:
        return _frame(HEADERS, END_HEADERS | END_STREAM, 1, block)
    return _frame(HEADERS, END_HEADERS, 1, block) + _frame(DATA, END_STREAM, 1, body)


def _literal(field: str) -> bytes:
    """RFC 7541, 6.2.2, for a name and a value of under 127 bytes each."""
    name, value = field.encode().split(b": ")
    return b"\0%c%b%c%b" % (len(name), name, len(value), value)


def _frame(kind: int, flags: int, stream: int, payload: bytes = b"") -> bytes:
    return struct.pack("!IBBI", len(payload), kind, flags, stream)[1:] + payload
