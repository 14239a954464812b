"""Mixed load, overload, reloads and killed workers; fails unless memory and descriptors stay flat.

A new worker would hide its predecessor's leak, so two servers take the same load: a steady one,
whose workers last the whole run, and a restless one, which tries the master.
"""

import argparse
import contextlib
import shlex
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from bench import usage
from bench.run import Run, scratch_directory
from bench.soak_cycle import WORKERS, Subject
from bench.table import markdown, verdict
from bench.tools import BenchError, raise_descriptor_limit
from bench.work import MIB

STEP_SECONDS = 0.2
MIN_CYCLES = 4
# The allocator keeps more or less of what was freed, from one cycle to the next.
MEMORY_ALLOWANCE_MIB = 4


class Gauge:
    def __init__(self, name: str, allowance: float) -> None:
        self.name = name
        self.allowance = allowance
        self.samples: list[float] = []

    def early_and_late(self) -> tuple[float, float]:
        """The floor, which a leak raises, in the second quarter of the run and in the last."""
        quarter = len(self.samples) // 4
        early, late = self.samples[quarter : 2 * quarter], self.samples[-quarter:]
        return min(early), min(late)

    def is_flat(self) -> bool:
        early, late = self.early_and_late()
        return late - early <= self.allowance

    def row(self) -> list[str]:
        values = *self.early_and_late(), self.allowance
        return [self.name, *(f"{value:.4g}" for value in values), verdict(self.is_flat())]


def watch(subjects: dict[str, Subject], minutes: float) -> list[Gauge]:
    memory = {name: Gauge(f"{name} RSS, MiB", MEMORY_ALLOWANCE_MIB) for name in subjects}
    descriptors = {name: Gauge(f"{name} descriptors", 0) for name in subjects}
    gauges = [*memory.values(), *descriptors.values()]
    start = time.monotonic()
    while time.monotonic() - start < minutes * 60 or len(gauges[0].samples) < MIN_CYCLES:
        for name, subject in subjects.items():
            # It has rested while the other worked.
            memory[name].samples.append(usage.resident_bytes(subject.pid) / MIB)
            descriptors[name].samples.append(usage.descriptors(subject.pid))
            subject.cycle()
        latest = "; ".join(f"{gauge.name} {gauge.samples[-1]:.4g}" for gauge in gauges)
        print(f"{time.monotonic() - start:5.0f} s: {latest}", file=sys.stderr)
    return gauges


def soak(run: Run, minutes: float) -> Sequence[Gauge]:
    with contextlib.ExitStack() as stack:
        subjects = {"steady": Subject(run, False, stack), "restless": Subject(run, True, stack)}
        gauges = watch(subjects, minutes)
        for name, subject in subjects.items():
            stats = subject.stats()
            print(
                f"{name}: {stats['requests']:,} requests served, "
                f"{sum(stats['rejected'].values()):,} refused, {stats['worker_starts']} workers"
            )
        if subjects["steady"].stats()["worker_starts"] != WORKERS:
            raise BenchError("the steady server lost a worker")
    return gauges


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True, help="the tpoold to try")
    parser.add_argument("--flags", type=shlex.split, default=[], help="added to tpoold's")
    parser.add_argument("--minutes", type=float, default=20, help="default: %(default)s")
    options = parser.parse_args()
    raise_descriptor_limit()
    with scratch_directory() as directory:
        run = Run(options.binary.resolve(), tuple(options.flags), 1, STEP_SECONDS, directory)
        try:
            gauges = soak(run, options.minutes)
        except (BenchError, OSError) as error:
            sys.exit(f"soak: {error}")
    header = "At rest", "Early", "Late", "May grow by", "Verdict"
    print("\n" + markdown(header, [gauge.row() for gauge in gauges]))
    return not all(gauge.is_flat() for gauge in gauges)


if __name__ == "__main__":
    sys.exit(main())
