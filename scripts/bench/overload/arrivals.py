"""Plays a plan of arrivals with the program in generator/, and says what each client saw."""

import enum
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.run import Run
from bench.tools import compile_c, on_client_core, output_of

SOURCES = Path(__file__).parent / "generator"
PATIENCE = 1  # The seconds after which a client leaves.

SERVED, REFUSED, UNANSWERED, BROKEN = 200, 503, 0, -1


class Protocol(enum.Enum):
    CLOSE = "close"  # HTTP/1, with a connection for each client.
    KEEP_ALIVE = "keep-alive"  # HTTP/1, on an idle connection if there is one.
    TLS = "tls"  # HTTP/1, with a full handshake for each client.
    HTTP2 = "http2"
    GRPC = "grpc"


@dataclass(frozen=True, order=True)
class Arrival:
    at: float  # Seconds from the start.
    path: str
    upload_bytes: int = 0


@dataclass(frozen=True)
class Client:
    arrival: Arrival
    lateness: float  # The generator's own, which is a part of the latency.
    latency: float
    status: int  # For gRPC, the one that its code stands for.
    reply_bytes: int


def build(run: Run) -> Path:
    others = (str(SOURCES / name) for name in ("connection.c", "http1.c", "http2.c"))
    libraries = "-lnghttp2", "-lssl", "-lcrypto"
    return compile_c(SOURCES / "arrivals.c", run.directory, *others, *libraries)


def play(
    run: Run,
    port: int,
    arrivals: Iterable[Arrival],
    protocol: Protocol = Protocol.CLOSE,
    channels: int = 1,
    pinned: bool = True,
) -> list[Client]:
    """`channels` is how many connections the clients of HTTP/2 or gRPC share."""
    ordered = sorted(arrivals)
    plan = "".join(f"{each.at * 1e9:.0f} {each.upload_bytes} {each.path}\n" for each in ordered)
    words = build(run), port, protocol.value, channels, PATIENCE, run.write("plan", plan)
    lines = output_of(on_client_core(list(map(str, words)), pinned), run.client_env, 600)
    return [_client(*pair) for pair in zip(ordered, lines.splitlines(), strict=True)]


def percentile_ms(seconds: Sequence[float], share: float) -> float:
    """NaN if there are none."""
    return sorted(seconds)[math.ceil(share * len(seconds)) - 1] * 1000 if seconds else math.nan


def milliseconds(value: float) -> str:
    return "–" if math.isnan(value) else f"{value:.1f} ms"


def _client(arrival: Arrival, line: str) -> Client:
    lateness_ns, latency_ns, status, reply_bytes = map(int, line.split())
    return Client(arrival, lateness_ns / 1e9, latency_ns / 1e9, status, reply_bytes)
