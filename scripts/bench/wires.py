"""The rows for HTTP/2, gRPC, WebSocket and UDP. The pattern 'wire-*' names them all."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from bench import checks, suite
from bench.checks import Check
from bench.compare import Comparison
from bench.contenders import GRPC, H2O, HAPROXY, NGINX, RECVMMSG, TPOOLD, WEBSOCKETS, Contender
from bench.work import MIB, Wire, Work

HTTP2 = Work(Wire.HTTP2, connections=16, pipeline=32)
UNARY = replace(
    HTTP2,
    wire=Wire.GRPC,
    path="/echo.Echo/Unary",
    headers=("content-type: application/grpc", "te: trailers"),
    body_bytes=64,
)
WEBSOCKET = Work(Wire.WEBSOCKET, "/websocket/echo", body_bytes=64, connections=100)
UDP = Work(Wire.UDP, body_bytes=64, connections=1, pipeline=64)

# libwebsockets polls every connection for each event, so 10,000 would take it a minute to open.
IDLE_CROWD = 2500

TCP_ECHO = replace(TPOOLD, name="tpoold's TCP echo", work=replace(WEBSOCKET, wire=Wire.ECHO))


def row(
    name: str, title: str, work: Work, target: float | None, *peers: Contender, stretch: int = 1
) -> Comparison:
    return Comparison(f"wire-{name}", title, work, target, peers=peers, stretch=stretch)


def http() -> Iterator[Comparison]:
    for peer, target in (HAPROXY, 2), (NGINX, 10), (H2O, 0.95):
        title = "HTTP/2, 16 connections of 32 streams"
        yield row(f"http2-{peer.name.lower()}", title, HTTP2, target, peer)
    peers = HAPROXY, NGINX, H2O
    yield row("http2-256", "HTTP/2, 256 connections of 1 stream", Work(Wire.HTTP2), 1, *peers)
    yield row("http2-tls", "the same over TLS", Work(Wire.HTTP2_TLS), 1, *peers, stretch=2)
    yield row("grpc", "gRPC, unary echo of 64 bytes", UNARY, 8, GRPC)


def messages() -> Iterator[Comparison]:
    title = "WebSocket, 64 bytes, 100 connections"
    yield row("websocket-tcp", title, WEBSOCKET, 0.95, TCP_ECHO)
    yield row("websocket", title, WEBSOCKET, 1, WEBSOCKETS, H2O)
    pipelined = replace(WEBSOCKET, pipeline=16)
    yield row("websocket-16", "the same, 16 in flight", pipelined, 2, WEBSOCKETS)
    large = replace(WEBSOCKET, body_bytes=MIB, connections=16)
    yield row("websocket-1mib", "WebSocket, 1 MiB, 16 connections", large, 1, WEBSOCKETS, H2O)
    yield row("udp", "UDP, 64 bytes, 64 in flight", UDP, 0.9, RECVMMSG)


def idle_memory() -> Iterator[Check]:
    for protocol, work, peer in ("HTTP/2", HTTP2, NGINX), ("WebSocket", WEBSOCKET, WEBSOCKETS):
        crowd = replace(work, connections=IDLE_CROWD)
        yield Check(
            f"wire-{work.wire.name.lower()}-idle",
            f"RSS of {IDLE_CROWD:,} idle {protocol} connections",
            f"no more than {peer.name}",
            partial(checks.idle_memory_beside, work=crowd, peer=peer),
        )


ROWS: list[suite.Row] = [*http(), *messages(), *idle_memory()]
