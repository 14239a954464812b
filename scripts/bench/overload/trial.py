"""One server under one load, and what its clients saw."""

import http.client
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.server import PATIENCE_SECONDS, free_port, serving, spell
from bench.tools import ROOT, Command, compile_c, on_client_core, output_of

THREADS = 8
HANDLER_MS = 20
CAPACITY = THREADS * 1000 / HANDLER_MS

# From this multiple of the capacity on, the targets apply, and a calm follows the load.
HEAVY_LOAD = 4
CALM_LOAD = 0.5
CALM_SECONDS = 2
RECOVERY_SECONDS = 1

UNANSWERED = 0
HERE = Path(__file__).parent


@dataclass(frozen=True)
class Contender:
    """A peer, by its source file and library; or else tpoold, with these flags."""

    name: str
    flags: Sequence[str] = ()
    peer: tuple[str, str] | None = None


@dataclass(frozen=True)
class Client:
    planned: float
    latency: float
    status: int


@dataclass(frozen=True)
class Trial:
    contender: Contender
    load: float
    seconds: float
    clients: Sequence[Client]  # under the load, and in any calm after it
    counted: tuple[int, int] | None  # served and refused, by tpoold's own counters

    def under_load(self, status: int) -> list[Client]:
        return [c for c in self.clients if c.planned < self.seconds and c.status == status]

    def share(self, status: int) -> float:
        return len(self.under_load(status)) / sum(c.planned < self.seconds for c in self.clients)

    def goodput(self) -> float:
        """200s a second, without those that came after the load ended: they had extra time."""
        in_time = (c.planned + c.latency <= self.seconds for c in self.under_load(200))
        return sum(in_time) / self.seconds

    def percentile_ms(self, status: int, share: float) -> float:
        """NaN if no client got that status."""
        latencies = sorted(client.latency for client in self.under_load(status))
        return latencies[math.ceil(share * len(latencies)) - 1] * 1000 if latencies else math.nan

    def failed_after_recovery(self) -> int:
        recovered = self.seconds + RECOVERY_SECONDS
        return sum(c.planned >= recovered and c.status != 200 for c in self.clients)

    def miscount(self) -> int:
        """How far tpoold's counters are from what its clients saw."""
        assert self.counted is not None
        seen = (sum(c.status == status for c in self.clients) for status in (200, 503))
        return sum(abs(ours - theirs) for ours, theirs in zip(self.counted, seen, strict=True))


def run_trial(contender: Contender, load: float, seconds: float, tpoold: Path, work: Path) -> Trial:
    """Starts the server afresh, so that no trial inherits another's backlog."""
    phases = [load * CAPACITY, seconds]
    if load >= HEAVY_LOAD:
        phases += [CALM_LOAD * CAPACITY, CALM_SECONDS]
    generator = compile_c(HERE / "arrivals.c", work, f"-I{ROOT}")
    port, admin = free_port(), free_port()
    path = f"/sleep/{HANDLER_MS}ms"

    with serving(_server_command(contender, port, admin, tpoold, work), port):
        if not contender.peer:
            _read_counters(admin)  # The master listens before its worker serves.
        lines = output_of(on_client_core([generator, str(port), path, *map(str, phases)]))
        counted = None if contender.peer else _read_counters(admin)
    return Trial(contender, load, seconds, list(map(_client, lines.splitlines())), counted)


def _server_command(
    contender: Contender, port: int, admin: int, tpoold: Path, work: Path
) -> Command:
    if contender.peer:
        source, library = contender.peer
        return [compile_c(HERE / source, work, library), *map(str, (port, THREADS, HANDLER_MS))]
    listeners = ["--admin", spell(admin), "--http", spell(port)]
    return [tpoold, *listeners, "-t", str(THREADS), *contender.flags]


def _client(line: str) -> Client:
    planned_ns, latency_ns, status = map(int, line.split())
    return Client(planned_ns / 1e9, latency_ns / 1e9, status)


def _read_counters(port: int) -> tuple[int, int]:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE_SECONDS)
    connection.request("GET", "/stats")
    stats = json.load(connection.getresponse())
    connection.close()
    return stats["requests"], sum(stats["rejected"].values())
