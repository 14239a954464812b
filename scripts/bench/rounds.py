"""Measures several servers in alternating rounds, so that drift in the machine hits them alike."""

import contextlib
import statistics
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from bench import probe, usage
from bench.clients import Client, client_for
from bench.contenders import Contender
from bench.run import Run
from bench.server import Server
from bench.tools import BenchError
from bench.work import Work

WARM_UP_SECONDS = 0.1


@dataclass
class Entrant:
    """A running server, and what each of its rounds gave."""

    name: str
    server: Server
    client: Client
    rates: list[float] = field(default_factory=list)
    cpu_seconds_each: list[float] = field(default_factory=list)
    loop_seconds_each: list[float] = field(default_factory=list)

    def median_rate(self) -> float:
        return statistics.median(self.rates)

    def play(self, seconds: float) -> None:
        before = usage.cpu_seconds(self.server.pid)
        loop_before = usage.main_thread_seconds(self.server.pid)
        with _blamed_on(self.name):
            tally = self.client(self.server.address, seconds)
            if not tally.requests:
                raise BenchError("no request was answered within a round")
        self.rates.append(tally.rate)
        self.cpu_seconds_each.append((_settled_cpu(self.server) - before) / tally.requests)
        loop_seconds = usage.main_thread_seconds(self.server.pid) - loop_before
        self.loop_seconds_each.append(loop_seconds / tally.requests)


@contextlib.contextmanager
def entered(
    run: Run, work: Work, contenders: Sequence[Contender], warm_up: float = WARM_UP_SECONDS
) -> Iterator[list[Entrant]]:
    """Starts each contender, checks its answer and warms it up."""
    with contextlib.ExitStack() as stack:
        entrants = []
        for contender in contenders:
            its_work = contender.work or work
            client = client_for(run, its_work)
            server = stack.enter_context(contender.start(run, its_work))
            with _blamed_on(contender.name):
                probe.verify(server.address, its_work)
                client(server.address, warm_up)
            entrants.append(Entrant(contender.name, server, client))
        yield entrants


def alternate(entrants: Sequence[Entrant], rounds: int, seconds: float) -> None:
    for number in range(rounds):
        for entrant in reversed(entrants) if number % 2 else entrants:
            entrant.play(seconds)


def ratios(first: Entrant, second: Entrant) -> list[float]:
    """Round by round."""
    return [ours / theirs for ours, theirs in zip(first.rates, second.rates, strict=True)]


def _settled_cpu(server: Server) -> float:
    """Waits while the server closes a round's connections: the next round needs its core."""
    step_seconds = 0.005
    latest = usage.cpu_seconds(server.pid)
    for _ in range(200):
        time.sleep(step_seconds)
        previous, latest = latest, usage.cpu_seconds(server.pid)
        if latest - previous < step_seconds / 10:
            break
    return latest


@contextlib.contextmanager
def _blamed_on(name: str) -> Iterator[None]:
    try:
        yield
    except (BenchError, OSError) as error:
        raise BenchError(f"{name}: {error}") from error
