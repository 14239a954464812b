"""A row that sets tpoold beside the fastest of its peers."""

import statistics
from collections.abc import Sequence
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
        return replace(self, peers=[peer], target=None if self.target is None else 1)

    def measure(self, run: Run) -> list[str]:
        rounds = max(run.rounds // self.stretch, min(run.rounds, 3))
        seconds = run.seconds * self.stretch
        warm_up = WARM_UP_SECONDS * self.stretch
        with entered(run, self.work, [self.ours, *self.peers], warm_up) as (ours, *peers):
            # Every peer plays the first third of the rounds, and the fastest plays on.
            heats = max(rounds // 3, 1)
            alternate([ours, *peers], heats, seconds)
            best = max(peers, key=Entrant.median_rate)
            alternate([ours, best], rounds - heats, seconds)
        outcome = ratios(ours, best)
        cells = [*self._cells(ours), best.name, *self._cells(best), median_and_spread(outcome, "×")]
        if self.target is None:
            return [*cells, "", ""]
        return [*cells, f"{figure(self.target)}×", judge(outcome, self.target)]

    def _cells(self, entrant: Entrant) -> list[str]:
        cpu = duration(statistics.median(entrant.cpu_seconds_each))
        return [median_and_spread(entrant.rates, self.unit), cpu]


def judge(outcome: Sequence[float], target: float) -> str:
    """A median short of the target is 'within noise' if a quarter of the rounds reached it."""
    _, median, high = quartiles(outcome)
    return "within noise" if median < target <= high else verdict(median >= target)
