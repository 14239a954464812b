"""One point of the plot: a server under evenly spaced clients, and what they saw."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.overload import admin, arrivals
from bench.overload.arrivals import REFUSED, SERVED, Arrival, Client
from bench.run import Run
from bench.server import free_port, serving, spell
from bench.tools import Command, compile_c

THREADS = 8
HANDLER_MS = 20
CAPACITY = THREADS * 1000 / HANDLER_MS

CALM_LOAD = 0.5
CALM_SECONDS = 2
RECOVERY_SECONDS = 1

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Contender:
    """A peer, by its source file and library; or else tpoold, with these flags."""

    name: str
    flags: Sequence[str] = ()
    peer: tuple[str, str] | None = None


@dataclass(frozen=True)
class Plan:
    contender: Contender
    load: float  # A multiple of its capacity.
    seconds: float
    ends_calmly: bool = False


@dataclass(frozen=True)
class Trial:
    plan: Plan
    clients: Sequence[Client]  # under the load, and in any calm after it
    counted: tuple[int, int] | None  # served and refused, by tpoold's own counters

    def under_load(self, status: int) -> list[Client]:
        return [c for c in self.clients if c.arrival.at < self.plan.seconds and c.status == status]

    def share(self, *statuses: int) -> float:
        offered = sum(client.arrival.at < self.plan.seconds for client in self.clients)
        return sum(len(self.under_load(status)) for status in statuses) / offered

    def goodput(self) -> float:
        """200s a second, without those that came after the load ended: they had extra time."""
        until = self.plan.seconds
        return sum(c.arrival.at + c.latency <= until for c in self.under_load(SERVED)) / until

    def percentile_ms(self, status: int, share: float) -> float:
        """NaN if no client got that status."""
        return arrivals.percentile_ms([c.latency for c in self.under_load(status)], share)

    def failed_after_recovery(self) -> int:
        recovered = self.plan.seconds + RECOVERY_SECONDS
        return sum(c.arrival.at >= recovered and c.status != SERVED for c in self.clients)

    def miscount(self) -> int:
        """How far tpoold's counters are from what its clients saw."""
        assert self.counted is not None
        seen = (sum(c.status == status for c in self.clients) for status in (SERVED, REFUSED))
        return sum(abs(ours - theirs) for ours, theirs in zip(self.counted, seen, strict=True))


def run_trial(plan: Plan, run: Run) -> Trial:
    """On a new server, so that no trial inherits another's backlog."""
    contender = plan.contender
    port, admin_port = free_port(), free_port()
    planned = _evenly(plan.load, 0, plan.seconds)
    if plan.ends_calmly:
        planned += _evenly(CALM_LOAD, plan.seconds, CALM_SECONDS)

    if contender.peer:
        source, library = contender.peer
        program = compile_c(HERE / source, run.directory, library)
        with serving([program, *map(str, (port, THREADS, HANDLER_MS))], port):
            return Trial(plan, arrivals.play(run, port, planned), None)

    listeners = "--admin", spell(admin_port), "--http", spell(port)
    command: Command = [run.binary, *listeners, "-t", str(THREADS), *contender.flags, *run.flags]
    with serving(command, admin_port):
        admin.await_workers(admin_port, 1)
        clients = arrivals.play(run, port, planned)
        stats = admin.stats(admin_port)
    return Trial(plan, clients, (stats["requests"], sum(stats["rejected"].values())))


def _evenly(load: float, start: float, seconds: float) -> list[Arrival]:
    rate = load * CAPACITY
    count = max(int(rate * seconds), 1)
    return [Arrival(start + number / rate, f"/sleep/{HANDLER_MS}ms") for number in range(count)]
