"""Each feature through each interface, at sizes that nobody tuned to, beside the fastest peer."""

from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import quote

from bench import files, suite, wires
from bench.compare import Comparison
from bench.contenders import (
    GRPC,
    H2O,
    HAPROXY,
    NGINX,
    RECVMMSG,
    TPOOLD,
    WEBSOCKETS,
    Contender,
    tpoold,
)
from bench.work import GREETING, MIB, UPLOAD_PATH, Wire, Work, counted, size_name

# This table looks for cliffs: a row under this share of its peer's rate needs a profile.
CLIFF = 0.6

MAX_DATAGRAM_BYTES = 65_507
MAX_MESSAGE_BYTES = 64 * MIB  # The default of --max-body.
ROUTES = 3001

Rows = Iterator[Comparison]


def row(
    name: str, title: str, work: Work, *peers: Contender, ours: Contender = TPOOLD
) -> Comparison:
    return Comparison(name, title, work, CLIFF, ours, peers)


def in_every_placement(pinned: Comparison) -> Rows:
    yield pinned
    for name, title, workers in ("unpinned", "unpinned", 1), ("workers-2", "on two workers", 2):
        work = replace(pinned.work, pinned=False, workers=workers)
        yield replace(pinned, name=f"{pinned.name}-{name}", title=f"the same, {title}", work=work)


def headers(count: int, value_bytes: int) -> tuple[str, ...]:
    return tuple(f"x-field-{number}: {number:x>{value_bytes}}" for number in range(count))


def http2_streams() -> Rows:
    def streams(count: int, peer: Contender) -> Comparison:
        work = Work(Wire.HTTP2, connections=1, pipeline=count)
        title = f"HTTP/2, {counted(count, 'stream')} on one connection"
        return row(f"http2-streams-{count}", title, work, peer, ours=tpoold("--max-streams=1000"))

    yield streams(1, H2O)
    yield streams(7, H2O)
    yield streams(97, H2O)
    yield streams(1000, HAPROXY)  # libh2o takes 100 streams, and 100 headers.
    work = Work(Wire.HTTP2, connections=13, pipeline=7)
    yield from in_every_placement(row("http2-mixed", "HTTP/2, 13 connections of 7", work, H2O))


def http2_headers() -> Rows:
    for count, size, peer in (89, 23, H2O), (701, 23, HAPROXY), (3, 5003, H2O):
        work = Work(Wire.HTTP2, headers=headers(count, size), connections=3, pipeline=7)
        title = f"HTTP/2, {count} headers of {size_name(size)}"
        yield row(f"http2-headers-{count}", title, work, peer)


def http2_bodies() -> Rows:
    cases = (
        (Wire.HTTP2, 3001, 7),
        (Wire.HTTP2, 70_001, 7),
        (Wire.HTTP2, 3_000_001, 2),
        (Wire.HTTP2_TLS, 300_007, 2),
    )
    for wire, size, streams in cases:
        work = Work(wire, connections=3, pipeline=streams)
        name, title = ("http2-tls", "HTTP/2 over TLS") if wire.is_tls else ("http2", "HTTP/2")
        echo = replace(work, body_bytes=size)
        yield row(f"{name}-echo-{size}", f"{title}, {size_name(size)} sent back", echo, H2O)
        file = replace(work, path=files.PATH, download_bytes=size)
        title += f", a file of {size_name(size)}"
        download = row(f"{name}-file-{size}", title, file, H2O, NGINX, ours=files.OURS)
        yield download
        if size == 3001:
            yield files.with_peer_opening(download)


def grpc() -> Rows:
    def stream(messages: int, size: int) -> Comparison:
        work = replace(wires.UNARY, path="/echo.Echo/Stream", connections=3, pipeline=1)
        work = replace(work, messages=messages, body_bytes=size)
        title = f"gRPC, a stream of {counted(messages, 'message')} of {size_name(size)}"
        return row(f"grpc-stream-{size}", title, work, GRPC)

    yield stream(307, 1)
    yield from in_every_placement(stream(101, 1001))
    yield stream(3, 1_000_003)


def websocket() -> Rows:
    def echo(size: int, connections: int, *peers: Contender) -> Comparison:
        work = replace(wires.WEBSOCKET, body_bytes=size, connections=connections)
        title = f"WebSocket, {size_name(size)}, {counted(connections, 'connection')}"
        return row(f"websocket-{size}", title, work, *peers)

    yield echo(1, 37, WEBSOCKETS, H2O)
    yield echo(127, 1, WEBSOCKETS, H2O)
    yield from in_every_placement(echo(3001, 37, WEBSOCKETS, H2O))
    # libh2o's framing, which is wslay's, is far behind at these sizes.
    yield echo(70_001, 13, WEBSOCKETS)
    yield echo(3_000_001, 3, WEBSOCKETS)
    yield replace(echo(MAX_MESSAGE_BYTES, 1, WEBSOCKETS), stretch=2)


def udp() -> Rows:
    def echo(size: int, in_flight: int) -> Comparison:
        work = replace(wires.UDP, body_bytes=size, pipeline=in_flight)
        return row(f"udp-{size}", f"UDP, {size_name(size)}, {in_flight} in flight", work, RECVMMSG)

    # No more is in flight than a socket's buffer holds by default.
    yield echo(1, 61)
    yield echo(509, 1)
    yield from in_every_placement(echo(1473, 37))
    yield echo(9001, 7)
    yield echo(MAX_DATAGRAM_BYTES, 2)


def uploads() -> Rows:
    def upload(kind: str, title: str, size: int, work: Work) -> Comparison:
        work = replace(work, path=UPLOAD_PATH, body_bytes=size)
        return row(f"upload-{kind}-{size}", f"`/upload` of {size_name(size)}{title}", work, H2O)

    many, few = Work(connections=37), Work(connections=3, pumped=True)
    yield upload("plain", "", 1001, many)
    yield from in_every_placement(upload("plain", "", 70_001, many))
    yield upload("plain", "", 5_000_003, few)
    yield upload("chunked", ", chunked", 5_000_003, replace(few, chunked=True))
    yield upload("tls", ", over TLS", 1_000_003, Work(Wire.TLS, connections=3))
    yield upload("http2", ", over HTTP/2", 1_000_003, Work(Wire.HTTP2, connections=3))


def file_sizes_and_ranges() -> Rows:
    def odd(name: str, work: Work) -> Comparison:
        return replace(files.row(name, work), target=CLIFF)

    many, few = Work(connections=37), Work(connections=3)
    yield odd("file-1", replace(many, download_bytes=1))
    yield from in_every_placement(odd("file-33333", replace(many, download_bytes=33_333)))
    yield odd("file-7000003", replace(few, download_bytes=7_000_003))
    yield odd("file-tls-33333", Work(Wire.TLS, connections=13, download_bytes=33_333))
    middle = replace(many, range_start=3_000_001)
    short_range = odd("file-range-1001", replace(middle, download_bytes=1001))
    yield short_range
    yield files.with_peer_opening(short_range)
    yield odd("file-range-500009", replace(middle, download_bytes=500_009))


def routes() -> Rows:
    def among_many(name: str, pattern: str, path: str, work: Work) -> Comparison:
        flags = [
            f"--route=GET {pattern.replace('N', str(number))} /sleep/0?body={quote(GREETING)}"
            for number in range(ROUTES)
        ]
        title = f"{ROUTES:,} routes like `{pattern}`{', over HTTP/2' * work.wire.is_http2}"
        work = replace(work, path=path.replace("N", str(ROUTES - 1)))
        peer = replace(tpoold(flags[-1]), name="tpoold with one")
        return row(f"routes-{name}", title, work, peer, ours=tpoold(*flags))

    # HTTP/2 leaves the kernel least to do, so the time of a search shows best there.
    yield among_many("rest", "/static/vN/*", "/static/vN/css/site.css", wires.HTTP2)
    yield among_many("late", "/{a}/{b}/{c}/itemN", "/x/y/z/itemN", wires.HTTP2)
    yield among_many("http1", "/api/{tenant}/thingN/{id}", "/api/acme/thingN/7", Work())


def record() -> Rows:
    def recorded(name: str, title: str, work: Work) -> Comparison:
        ours = tpoold("--record=10007", "--admin=0")
        peer = replace(TPOOLD, name="tpoold without")
        return row(f"record-{name}", f"`--record 10007`, {title}", work, peer, ours=ours)

    post = Work(headers=headers(17, 23), body_bytes=3001, connections=37)
    yield from in_every_placement(recorded("post", "17 headers and 3,001 B", post))
    yield recorded("pipelined", "13 pipelined", Work(connections=37, pipeline=13))
    yield recorded("http2", "HTTP/2", wires.HTTP2)
    yield recorded("grpc", "gRPC", wires.UNARY)


ROWS = [
    *(*http2_streams(), *http2_headers(), *http2_bodies(), *grpc(), *websocket(), *udp()),
    *(*uploads(), *file_sizes_and_ranges(), *routes(), *record()),
]

if __name__ == "__main__":
    suite.main(__doc__, ROWS, rounds=5, seconds=0.25)
