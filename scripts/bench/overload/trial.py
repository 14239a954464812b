"""One server under one load, and what its clients saw."""

import http.client
import json
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from bench.server import PATIENCE_SECONDS, free_port, serving, spell
from bench.tools import Command, compile_c, on_client_core, output_of

THREADS = 8
HANDLER_MS = 20
CAPACITY = THREADS * 1000 / HANDLER_MS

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
    threads: int = THREADS  # In each worker.
    workers: int = 1

    @property
    def capacity(self) -> float:
        return self.workers * self.threads * 1000 / HANDLER_MS


@dataclass(frozen=True)
class Plan:
    contender: Contender
    load: float  # A multiple of its capacity.
    seconds: float
    patience: float = 1  # The seconds after which a client leaves.
    ends_calmly: bool = False


@dataclass(frozen=True)
class Client:
    planned: float
    latency: float
    status: int


@dataclass(frozen=True)
class Trial:
    plan: Plan
    clients: Sequence[Client]  # under the load, and in any calm after it
    counted: tuple[int, int] | None  # served and refused, by tpoold's own counters

    def under_load(self, status: int) -> list[Client]:
        return [c for c in self.clients if c.planned < self.plan.seconds and c.status == status]

    def share(self, status: int) -> float:
        offered = sum(client.planned < self.plan.seconds for client in self.clients)
        return len(self.under_load(status)) / offered

    def goodput(self, since: float = 0) -> float:
        """200s a second, without those that came after the load ended: they had extra time."""
        until = self.plan.seconds
        in_time = (since <= c.planned + c.latency <= until for c in self.under_load(200))
        return sum(in_time) / (until - since)

    def percentile_ms(self, status: int, share: float) -> float:
        """NaN if no client got that status."""
        latencies = sorted(client.latency for client in self.under_load(status))
        return latencies[math.ceil(share * len(latencies)) - 1] * 1000 if latencies else math.nan

    def failed_after_recovery(self) -> int:
        recovered = self.plan.seconds + RECOVERY_SECONDS
        return sum(c.planned >= recovered and c.status != 200 for c in self.clients)

    def miscount(self) -> int:
        """How far tpoold's counters are from what its clients saw."""
        assert self.counted is not None
        seen = (sum(c.status == status for c in self.clients) for status in (200, 503))
        return sum(abs(ours - theirs) for ours, theirs in zip(self.counted, seen, strict=True))


def run_trials(plans: Sequence[Plan], tpoold: Path, work: Path) -> list[Trial]:
    """All at once, each on a new server, so that no trial inherits another's backlog."""
    generator = compile_c(HERE / "arrivals.c", work)
    with ThreadPoolExecutor(len(plans)) as threads:
        return list(threads.map(lambda plan: _run(plan, generator, tpoold, work), plans))


def _run(plan: Plan, generator: Path, tpoold: Path, work: Path) -> Trial:
    contender = plan.contender
    port, admin = free_port(), free_port()
    words = [port, f"/sleep/{HANDLER_MS}ms", plan.patience]
    words += [plan.load * contender.capacity, plan.seconds]
    if plan.ends_calmly:
        words += [CALM_LOAD * contender.capacity, CALM_SECONDS]

    command = _server_command(contender, port, admin, tpoold, work)
    with serving(command, port if contender.peer else admin):
        if not contender.peer:
            _read_counters(admin)  # The master listens before its worker serves.
        lines = output_of(on_client_core([generator, *map(str, words)]))
        counted = None if contender.peer else _read_counters(admin)
    return Trial(plan, list(map(_client, lines.splitlines())), counted)


def _server_command(
    contender: Contender, port: int, admin: int, tpoold: Path, work: Path
) -> Command:
    threads = str(contender.threads)
    if contender.peer:
        source, library = contender.peer
        return [compile_c(HERE / source, work, library), str(port), threads, str(HANDLER_MS)]
    listeners = ["--admin", spell(admin), "--http", spell(port)]
    return [tpoold, *listeners, "-w", str(contender.workers), "-t", threads, *contender.flags]


def _client(line: str) -> Client:
    planned_ns, latency_ns, status = map(int, line.split())
    return Client(planned_ns / 1e9, latency_ns / 1e9, status)


def _read_counters(port: int) -> tuple[int, int]:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE_SECONDS)
    connection.request("GET", "/stats")
    stats = json.load(connection.getresponse())
    connection.close()
    return stats["requests"], sum(stats["rejected"].values())
