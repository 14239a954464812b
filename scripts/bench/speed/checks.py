"""Rows whose target is not a peer's rate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from bench.run import Run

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
