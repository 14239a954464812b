"""What a server holds at rest, round after round.

The soak fails if private memory grows by over 1 MiB, or descriptors or shared mappings grow at all.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from procfs import descriptors

from bench.table import verdict

MIN_SAMPLES = 8


@dataclass
class Gauge:
    name: str
    measure: Callable[[int], float]  # Of one process.
    allowance: float
    samples: list[float] = field(default_factory=list)

    def early_and_late(self) -> tuple[float, float]:
        """The floor, which a leak raises, in the second quarter of the run and in the last."""
        quarter = len(self.samples) // 4
        return min(self.samples[quarter : 2 * quarter]), min(self.samples[-quarter:])

    def is_flat(self) -> bool:
        early, late = self.early_and_late()
        return late - early <= self.allowance

    def row(self) -> list[str]:
        values = *self.early_and_late(), self.allowance
        return [self.name, *(f"{value:.4g}" for value in values), verdict(self.is_flat())]


def private_mib(pid: int) -> float:
    """Not the record, which has a fixed size and would hide a leak while it fills."""
    _, resident, shared, *_ = map(int, Path(f"/proc/{pid}/statm").read_text().split())
    return (resident - shared) * os.sysconf("SC_PAGESIZE") / (1 << 20)


def shared_mappings(pid: int) -> float:
    return Path(f"/proc/{pid}/maps").read_text().count(" rw-s ")


def gauges_for(server: str) -> list[Gauge]:
    # The allocator keeps more or less of what was freed, from one round to the next.
    return [Gauge(f"{server}: private memory, MiB", private_mib, 1),
            Gauge(f"{server}: shared mappings", shared_mappings, 0),
            Gauge(f"{server}: descriptors", descriptors, 0)]
