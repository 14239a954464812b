"""Just enough of HTTP/2 to make a connection's first request."""

import socket
import struct
from collections.abc import Iterator

from bench.server import read_exactly
from bench.tools import BenchError
from bench.work import Work

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
DATA, HEADERS, RST_STREAM, SETTINGS, GOAWAY, WINDOW_UPDATE, CONTINUATION = 0, 1, 3, 4, 7, 8, 9
END_STREAM = ACK = 1
END_HEADERS = 4
INITIAL_WINDOW_SIZE = 4
CONNECTION, STREAM = 0, 1
MAX_FRAME_BYTES = 16384
FIRST_WINDOW, OUR_WINDOW = 65535, 1 << 30


def exchange(client: socket.socket, work: Work) -> bytes:
    """The body of the reply."""
    client.sendall(_opening() + b"".join(_head(work)))
    unsent = memoryview(work.body())
    windows = {CONNECTION: FIRST_WINDOW, STREAM: FIRST_WINDOW}
    body = bytearray()
    while True:
        while (size := min(len(unsent), MAX_FRAME_BYTES, *windows.values())) > 0:
            piece, unsent = bytes(unsent[:size]), unsent[size:]
            client.sendall(_frame(DATA, 0 if unsent else END_STREAM, STREAM, piece))
            windows = {owner: window - size for owner, window in windows.items()}

        size, kind, flags, stream = struct.unpack("!IBBI", b"\0" + read_exactly(client, 9))
        payload = read_exactly(client, size)
        if kind in (RST_STREAM, GOAWAY):
            raise BenchError(f"the server ended the request with a frame of type {kind}")
        if kind == SETTINGS and not flags & ACK:
            settings = {key: value for key, value in struct.iter_unpack("!HI", payload)}
            windows[STREAM] += settings.get(INITIAL_WINDOW_SIZE, FIRST_WINDOW) - FIRST_WINDOW
            client.sendall(_frame(SETTINGS, ACK, CONNECTION))
        if kind == WINDOW_UPDATE:
            windows[stream] += int.from_bytes(payload, "big")
        if kind == DATA:
            body += payload
        if kind in (DATA, HEADERS) and flags & END_STREAM:
            return bytes(body)


def _opening() -> bytes:
    """With windows that take any reply whole."""
    settings = _frame(SETTINGS, 0, CONNECTION, struct.pack("!HI", INITIAL_WINDOW_SIZE, OUR_WINDOW))
    return PREFACE + settings + _frame(WINDOW_UPDATE, 0, CONNECTION, struct.pack("!I", OUR_WINDOW))


def _head(work: Work) -> Iterator[bytes]:
    fields = [
        f":method: {'POST' if work.body_bytes else 'GET'}",
        f":scheme: {'https' if work.wire.is_tls else 'http'}",
        ":authority: localhost",
        f":path: {work.path}",
        *work.fields(),
    ]
    block = b"".join(map(_literal, fields))
    kind, flags = HEADERS, 0 if work.body_bytes else END_STREAM
    while block:
        piece, block = block[:MAX_FRAME_BYTES], block[MAX_FRAME_BYTES:]
        yield _frame(kind, flags if block else flags | END_HEADERS, STREAM, piece)
        kind, flags = CONTINUATION, 0


def _literal(field: str) -> bytes:
    """RFC 7541, 6.2.2."""
    name, value = field.encode().split(b": ", 1)
    return b"\0" + _length(len(name)) + name.lower() + _length(len(value)) + value


def _length(size: int) -> bytes:
    """RFC 7541, 5.1, with a prefix of 7 bits."""
    if size < 127:
        return bytes([size])
    encoded, rest = [127], size - 127
    while rest >= 128:
        encoded.append(128 | rest % 128)
        rest //= 128
    return bytes([*encoded, rest])


def _frame(kind: int, flags: int, stream: int, payload: bytes = b"") -> bytes:
    return struct.pack("!IBBI", len(payload), kind, flags, stream)[1:] + payload
