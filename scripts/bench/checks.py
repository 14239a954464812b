"""Rows whose target is not a peer's rate."""

import contextlib
import socket
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from bench import probe, usage
from bench.compare import judge
from bench.contenders import NGINX, TPOOLD, Contender, nginx, tpoold
from bench.rounds import alternate, entered, ratios
from bench.run import Run
from bench.server import Server, connect
from bench.table import duration, figure, median_and_spread, verdict
from bench.work import Work

CROWD = 10_000


@dataclass(frozen=True)
class Check:
    columns: ClassVar[Sequence[str]] = "Work", "Result", "Target", "Verdict"

    name: str
    title: str
    target: str
    result_and_verdict: Callable[[Run], tuple[str, str]]

    def measure(self, run: Run) -> list[str]:
        result, outcome = self.result_and_verdict(run)
        return [result, self.target, outcome]


def crowd_is_served(run: Run, pinned: bool) -> tuple[str, str]:
    """The client raises at the first refusal or error, and the row then shows that."""
    with entered(run, Work(connections=CROWD, pinned=pinned), [TPOOLD], warm_up=1) as (ours,):
        ours.play(3)
    return f"no 503, no error, at {figure(ours.median_rate())}/s", verdict(True)


def cpu_beside(run: Run, peer: Contender, at_most: float) -> tuple[str, str]:
    with entered(run, Work(), [TPOOLD, peer]) as entrants:
        alternate(entrants, run.rounds, run.seconds)
    ours, theirs = (entrant.cpu_seconds_each for entrant in entrants)
    shares = [a / b for a, b in zip(ours, theirs, strict=True)]
    our_time, their_time = (duration(statistics.median(each)) for each in (ours, theirs))
    result = f"{our_time}; {peer.name} {their_time}: {median_and_spread(shares, '×')}"
    return result, judge([1 / share for share in shares], 1 / at_most)


def idle_connection_memory(run: Run) -> tuple[str, str]:
    each = _idle_bytes_each(run, Work(connections=CROWD), TPOOLD)
    return f"{each:.0f} bytes each", verdict(each <= 512)


def idle_memory_beside(run: Run, work: Work, peer: Contender) -> tuple[str, str]:
    ours, theirs = (_idle_bytes_each(run, work, contender) for contender in (TPOOLD, peer))
    return f"{ours:.0f} bytes each; {peer.name} {theirs:.0f}", verdict(ours <= theirs)


def _idle_bytes_each(run: Run, work: Work, contender: Contender) -> float:
    # A warm-up with many connections would leave free memory for the crowd to use unseen.
    with entered(run, replace(work, connections=1), [contender]) as (entrant,):
        before = usage.resident_bytes(entrant.server.pid)
        with contextlib.ExitStack() as stack:
            for _ in range(work.connections):
                client = probe.open_connection(entrant.server.address, work.wire)
                probe.first_exchange(stack.enter_context(client), work)
            after = usage.resident_bytes(entrant.server.pid)
    return (after - before) / work.connections


def idle_cpu(run: Run) -> tuple[str, str]:
    seconds = 3
    with entered(run, Work(), [TPOOLD]) as (ours,):
        ours.play(0.1)
        before = usage.cpu_seconds(ours.server.pid)
        time.sleep(seconds)
        share = (usage.cpu_seconds(ours.server.pid) - before) / seconds
    return f"{share:.3%} of a core", verdict(share < 0.001)


def access_log_cost(run: Run) -> tuple[str, str]:
    contenders = tpoold(access_log=True), TPOOLD, nginx(access_log=True), NGINX
    with entered(run, Work(), contenders) as entrants:
        alternate(entrants, run.rounds, run.seconds)
    ours, theirs = ratios(*entrants[:2]), ratios(*entrants[2:])
    result = f"keeps {median_and_spread(ours, '×')}; nginx {median_and_spread(theirs, '×')}"
    return result, judge(ours, statistics.median(theirs))


def simultaneous_delays(run: Run) -> tuple[str, str]:
    work = Work(path="/delay/1")
    request = work.request()
    with tpoold("-t", "2").start(run, work) as server, _crowd(server) as clients:
        start = time.monotonic()
        for client in clients:
            client.sendall(request)
        starts = [client.recv(4096) for client in clients]
        seconds = time.monotonic() - start
    served = sum(reply.startswith(b"HTTP/1.1 200") for reply in starts)
    return f"{served:,} answered in {seconds:.2f} s", verdict(served == CROWD and seconds <= 1.5)


@contextlib.contextmanager
def _crowd(server: Server) -> Iterator[list[socket.socket]]:
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(connect(server.address)) for _ in range(CROWD)]
