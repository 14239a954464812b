"""A few connections, unpinned, as people first run wrk. The pattern 'few-*' names the grid."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from bench.compare import judge
from bench.contenders import NGINX, TPOOLD
from bench.handlers import ORDINARY, ORDINARY_PATH
from bench.rounds import alternate, entered, ratios
from bench.run import Run
from bench.table import figure, median_and_spread
from bench.work import Work, counted


@dataclass(frozen=True)
class Few:
    columns: ClassVar[Sequence[str]] = (
        *("Unpinned", "nginx", "A quick handler", "An ordinary one", "Target", "Verdict"),
    )

    connections: int
    target: float

    @property
    def name(self) -> str:
        return f"few-{self.connections}"

    @property
    def title(self) -> str:
        return counted(self.connections, "connection")

    def measure(self, run: Run) -> list[str]:
        work = Work(connections=self.connections, pinned=False)
        # nginx plays in the middle, so each of its rounds is next to both of ours.
        contenders = TPOOLD, NGINX, replace(ORDINARY, work=replace(work, path=ORDINARY_PATH))
        with entered(run, work, contenders) as (quick, peer, ordinary):
            alternate([quick, peer, ordinary], run.rounds, run.seconds)
        outcomes = ratios(quick, peer), ratios(ordinary, peer)
        worse = min(outcomes, key=statistics.median)
        return [
            median_and_spread(peer.rates, "/s"),
            *(median_and_spread(outcome, "×") for outcome in outcomes),
            f"{figure(self.target)}×",
            judge(worse, self.target),
        ]


ROWS = Few(1, 0.75), Few(2, 0.75), Few(4, 0.75), Few(8, 1), Few(16, 1)
