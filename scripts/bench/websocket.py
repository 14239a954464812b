"""Just enough of WebSocket to have a binary message sent back."""

import functools
import socket

from bench.server import read_exactly
from bench.tools import BenchError
from bench.work import Work, head

FINAL, BINARY, MASKED = 0x80, 2, 0x80
MASK = b"\x12\x34\x56\x78"
LENGTH_BYTES = {126: 2, 127: 8}


def upgrade(work: Work) -> bytes:
    fields = "Host: localhost", "Connection: Upgrade", "Upgrade: websocket"
    handshake = "Sec-WebSocket-Version: 13", "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA=="
    return head([f"GET {work.path} HTTP/1.1", *fields, *handshake])


@functools.lru_cache(1)
def frame(message: bytes) -> bytes:
    size = len(message)
    code = size if size < 126 else 126 if size < 1 << 16 else 127
    length = size.to_bytes(LENGTH_BYTES[code], "big") if code in LENGTH_BYTES else b""
    masked = bytearray(message)
    for lane, mask in enumerate(MASK):
        masked[lane::4] = masked[lane::4].translate(bytes(byte ^ mask for byte in range(256)))
    return bytes([FINAL | BINARY, MASKED | code]) + length + MASK + masked


def exchange(client: socket.socket, work: Work) -> list[tuple[bytes, bytes]]:
    """Upgrades a new connection. Returns the header and the payload of each frame of the echo."""
    client.sendall(upgrade(work))
    reply = b""
    while not reply.endswith(b"\r\n\r\n"):
        reply += read_exactly(client, 1)
    if not reply.startswith(b"HTTP/1.1 101"):
        raise BenchError(f"no upgrade: {reply[:40]!r}")

    client.sendall(frame(work.body()))
    frames = []
    while True:
        start = read_exactly(client, 2)
        length = read_exactly(client, LENGTH_BYTES.get(start[1], 0))
        size = int.from_bytes(length or start[1:], "big")
        frames.append((start + length, read_exactly(client, size)))
        if start[0] & FINAL:
            return frames
