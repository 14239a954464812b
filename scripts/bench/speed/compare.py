"""Rows that set tpoold beside the fastest of its peers, by rate or by CPU time."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from bench.contenders import NGINX, TPOOLD, Contender
from bench.rounds import WARM_UP_SECONDS, Entrant, alternate, entered, ratios
from bench.run import Run
from bench.table import duration, figure, median_and_spread, quartiles, verdict
from bench.work import Work


@dataclass(frozen=True)
class Comparison:
    columns: ClassVar[Sequence[str]] = (
        *("Work", "tpoold", "CPU each", "Peer", "Its rate", "Its CPU each"),
        *("Ratio", "Target", "Verdict"),
    )

    name: str
    title: str
    work: Work
    target: float | None = 1
    ours: Contender = TPOOLD
    peers: Sequence[Contender] = (NGINX,)
    stretch: int = 1  # Work that is slow to get going has longer rounds, and fewer.
    unit: str = "/s"

    def against(self, baseline: Path) -> "Comparison":
        """The same work, with another build of tpoold as the only peer."""
        peer = self.ours.with_binary("baseline", baseline)
        return replace(self, peers=[peer], target=None if self.ours is NGINX else 1)

    def measure(self, run: Run) -> list[str]:
        ours, best = self._play(run)
        outcome = ratios(ours, best)
        cells = [*self._cells(ours), best.name, *self._cells(best), median_and_spread(outcome, "×")]
        if self.target is None:
            return [*cells, "", ""]
        return [*cells, f"{figure(self.target)}×", judge(outcome, self.target)]

    def _play(self, run: Run) -> tuple[Entrant, Entrant]:
        """Returns tpoold and the fastest peer."""
        rounds = max(run.rounds // self.stretch, min(run.rounds, 3))
        seconds = run.seconds * self.stretch
        warm_up = WARM_UP_SECONDS * self.stretch
        with entered(run, self.work, [self.ours, *self.peers], warm_up) as (ours, *peers):
            # Every peer plays the first third of the rounds, and the fastest plays on.
            heats = max(rounds // 3, 1)
            alternate([ours, *peers], heats, seconds)
            best = max(peers, key=Entrant.median_rate)
            alternate([ours, best], rounds - heats, seconds)
        return ours, best

    def _cells(self, entrant: Entrant) -> list[str]:
        cpu = duration(statistics.median(entrant.cpu_seconds_each))
        return [median_and_spread(entrant.rates, self.unit), cpu]


@dataclass(frozen=True)
class Cost(Comparison):
    """Its target is the most CPU time that a request may take, as a multiple of the peer's."""

    columns: ClassVar[Sequence[str]] = (
        *("Work", "tpoold's CPU each", "Peer", "Its CPU each", "Cost", "At most", "Verdict"),
    )

    def measure(self, run: Run) -> list[str]:
        assert self.target is not None
        ours, peer = self._play(run)
        times = ours.cpu_seconds_each, peer.cpu_seconds_each
        costs = [a / b for a, b in zip(*times, strict=True)]
        our_time, its_time = (duration(statistics.median(each)) for each in times)
        cells = [our_time, peer.name, its_time, median_and_spread(costs, "×")]
        met = judge([1 / cost for cost in costs], 1 / self.target)
        return [*cells, f"{figure(self.target)}×", met]


def with_baseline(rows: Iterable[object], baseline: Path) -> list[Comparison]:
    """The comparisons among the rows, each against `baseline`. Those that differed only in their
    peers are then one."""
    distinct: dict[tuple[Work, Contender], Comparison] = {}
    for row in rows:
        if isinstance(row, Comparison):
            distinct.setdefault((row.work, row.ours), row.against(baseline))
    return list(distinct.values())


def judge(outcome: Sequence[float], target: float) -> str:
    """A median short of the target is 'within noise' if a quarter of the rounds reached it."""
    _, median, high = quartiles(outcome)
    return "within noise" if median < target <= high else verdict(median >= target)
