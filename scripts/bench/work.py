"""What a row asks of every server in it, and the requests that ask for it."""

import enum
from dataclasses import dataclass, replace

KIB = 1024
MIB = 1024 * KIB
GREETING = b"hello from tpoold\n"
UPLOAD_PATH = "/upload"  # Answers with the SHA-256 of the body.
CHUNK_BYTES = 16 * KIB


class Wire(enum.Enum):
    TCP = enum.auto()
    TLS = enum.auto()
    UNIX = enum.auto()
    ECHO = enum.auto()
    HTTP2 = enum.auto()
    HTTP2_TLS = enum.auto()
    GRPC = enum.auto()
    WEBSOCKET = enum.auto()
    UDP = enum.auto()

    @property
    def is_tls(self) -> bool:
        return self in (Wire.TLS, Wire.HTTP2_TLS)

    @property
    def is_http2(self) -> bool:
        return self in (Wire.HTTP2, Wire.HTTP2_TLS, Wire.GRPC)


@dataclass(frozen=True)
class Work:
    wire: Wire = Wire.TCP
    path: str = "/"
    headers: tuple[str, ...] = ()
    body_bytes: int = 0  # Sent, and expected back, but for an upload.
    content: bytes = b""  # In place of those: sent, and not expected back.
    messages: int = 1  # In a gRPC call, each of body_bytes.
    chunked: bool = False
    download_bytes: int = 0  # The size of the reply to a GET; 0 is the greeting.
    range_start: int = 0  # If not 0, the download is a range, with so many bytes on each side.
    connections: int = 256
    pipeline: int = 1  # The requests, streams or messages in flight on a connection.
    keep_alive: bool = True
    workers: int = 1
    pinned: bool = True
    pumped: bool = False  # Sent by pump.c, although wrk could send it.

    def body(self) -> bytes:
        prefix = b"\0" + self.body_bytes.to_bytes(4, "big") if self.wire is Wire.GRPC else b""
        return self.content or (prefix + b"x" * self.body_bytes) * self.messages

    def fields(self) -> tuple[str, ...]:
        if not self.range_start:
            return self.headers
        last = self.range_start + self.download_bytes - 1
        return *self.headers, f"Range: bytes={self.range_start}-{last}"

    def request(self) -> bytes:
        if self.wire is Wire.ECHO:
            return self.body()
        method = "POST" if self.body_bytes or self.content else "GET"
        lines = [f"{method} {self.path} HTTP/1.1", "Host: localhost", *self.fields()]
        if not self.keep_alive:
            lines.append("Connection: close")
        if self.chunked:
            return head([*lines, "Transfer-Encoding: chunked"]) + _in_chunks(self.body())
        if size := self.body_bytes or len(self.content):
            lines.append(f"Content-Length: {size}")
        return head(lines) + self.body()


HTTP2 = Work(Wire.HTTP2, connections=16, pipeline=32)
UNARY = replace(
    HTTP2,
    wire=Wire.GRPC,
    path="/echo.Echo/Unary",
    headers=("content-type: application/grpc", "te: trailers"),
    body_bytes=64,
)
WEBSOCKET = Work(Wire.WEBSOCKET, "/websocket/echo", body_bytes=64, connections=100)


def headers(count: int, value_bytes: int) -> tuple[str, ...]:
    return tuple(f"x-field-{number}: {number:x>{value_bytes}}" for number in range(count))


def head(lines: list[str]) -> bytes:
    return "".join(f"{line}\r\n" for line in [*lines, ""]).encode()


def size_name(size: int) -> str:
    for scale, unit in (1024 * MIB, "GiB"), (MIB, "MiB"), (KIB, "KiB"):
        if size % scale == 0:
            return f"{size // scale} {unit}"
    return f"{size:,} B"


def size_word(size: int) -> str:
    """For a row's name: 3001b, 16kib."""
    return size_name(size).replace(",", "").replace(" ", "").lower()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _in_chunks(body: bytes) -> bytes:
    chunks = [body[at : at + CHUNK_BYTES] for at in range(0, len(body), CHUNK_BYTES)]
    return b"".join(b"%x\r\n%b\r\n" % (len(chunk), chunk) for chunk in [*chunks, b""])
