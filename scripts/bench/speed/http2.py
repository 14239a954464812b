"""HTTP/2: streams, headers and bodies."""

from collections.abc import Iterator

from bench.contenders import H2O, HAPROXY, NGINX, Contender, tpoold
from bench.speed.cliffs import cliff, in_every_placement
from bench.speed.compare import Comparison
from bench.work import HTTP2, Wire, Work, counted, headers, size_name, size_word

# The wire, the bytes of a body and the streams on a connection.
ODD_BODIES = (
    (Wire.HTTP2, 3001, 7),
    (Wire.HTTP2, 70_001, 7),
    (Wire.HTTP2, 3_000_001, 2),
    (Wire.HTTP2_TLS, 300_007, 2),
)


def name_and_title(wire: Wire) -> tuple[str, str]:
    return ("http2-tls", "HTTP/2 over TLS") if wire.is_tls else ("http2", "HTTP/2")


def _connections() -> Iterator[Comparison]:
    for peer, target in (HAPROXY, 2), (NGINX, 10), (H2O, 0.95):
        title = "HTTP/2, 16 connections of 32 streams"
        yield Comparison(f"http2-{peer.name.lower()}", title, HTTP2, target, peers=[peer])
    for wire, stretch in (Wire.HTTP2, 1), (Wire.HTTP2_TLS, 2):
        name, title = name_and_title(wire)
        yield Comparison(
            f"{name}-connections-256",
            f"{title}, 256 connections of 1 stream",
            Work(wire),
            peers=[HAPROXY, NGINX, H2O],
            stretch=stretch,
        )


def _streams() -> Iterator[Comparison]:
    def streams(count: int, peer: Contender) -> Comparison:
        work = Work(Wire.HTTP2, connections=1, pipeline=count)
        title = f"HTTP/2, {counted(count, 'stream')} on one connection"
        return cliff(f"http2-streams-{count}", title, work, peer, ours=tpoold("--max-streams=1000"))

    yield streams(1, H2O)
    yield streams(7, H2O)
    yield streams(97, H2O)
    yield streams(1000, HAPROXY)  # libh2o takes 100 streams, and 100 headers.
    work = Work(Wire.HTTP2, connections=13, pipeline=7)
    yield from in_every_placement(cliff("http2-13-of-7", "HTTP/2, 13 connections of 7", work, H2O))


def _headers() -> Iterator[Comparison]:
    for count, size, peer in (89, 23, H2O), (701, 23, HAPROXY), (3, 5003, H2O):
        work = Work(Wire.HTTP2, headers=headers(count, size), connections=3, pipeline=7)
        title = f"HTTP/2, {count} headers of {size_name(size)}"
        yield cliff(f"http2-headers-{count}", title, work, peer)


def _bodies() -> Iterator[Comparison]:
    for wire, size, streams in ODD_BODIES:
        name, title = name_and_title(wire)
        work = Work(wire, body_bytes=size, connections=3, pipeline=streams)
        title += f", {size_name(size)} sent back"
        yield cliff(f"{name}-body-{size_word(size)}", title, work, H2O)


ROWS = [*_connections(), *_streams(), *_headers(), *_bodies()]
