"""Measures libtpool beside other thread pools, and prints the results against its targets.

The peers are GLib's GThreadPool, libuv's and APR's pools, and oneTBB's task_arena and task_group.
They have no bound, so the first column has none either; "queue 1024" is libtpool, bounded and
blocking.
"""

import argparse
import statistics
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.attempts import Attempts, summed_up
from bench.table import figure, markdown, median_and_spread, verdict
from bench.tools import output_of

OURS = "libtpool"
LIBRARIES = ["GLib", "libuv", "APR", "oneTBB"]
POOLS = [OURS, "queue 1024", *LIBRARIES, "mutex and list", "thread per task"]
POOLS_WITH_GROUPS = [OURS, "queue 1024", "oneTBB"]

LEVEL = 0.95  # a ratio this close to 1 is within the noise
ROUND_SECONDS = 0.1
LATENCY_ROUNDS_FACTOR = 4  # waking an idle CPU varies more than anything else here
IDLE_MS = 250

Measure = Callable[..., float]
Samples = dict[str, list[float]]


@dataclass(frozen=True)
class Work:
    title: str
    threads: int
    target: float
    producers: int = 1
    task_ns: int = 0
    is_latency: bool = False
    in_group: bool = False


WORKS = [
    Work("empty tasks, 2 threads", 2, target=4),
    Work("empty tasks, 8 threads", 8, target=4),
    Work("empty tasks, 64 threads", 64, target=4),
    Work("empty tasks in a group", 2, target=4, in_group=True),
    Work("1 µs tasks, 4 producers", 8, LEVEL, producers=4, task_ns=1000),
    Work("100 µs tasks, 4 producers", 8, LEVEL, producers=4, task_ns=100_000),
    Work("add to start, idle pool", 8, LEVEL, is_latency=True),
]


def sampler(measure: Measure, work: Work, pool: str, steps: int) -> Callable[[], float]:
    """A trial run sizes the rounds, as the pools' speeds differ a thousandfold."""
    if work.is_latency:
        return lambda: measure("latency", pool, work.threads, 50)

    def rate(tasks: int) -> float:
        if work.in_group:
            return measure("group", pool, work.threads, tasks)
        return measure("rate", pool, work.threads, work.producers, tasks, steps)

    tasks = 400
    while (estimate := rate(tasks)) * ROUND_SECONDS > 8 * tasks:
        tasks *= 8
    return lambda: rate(max(tasks, int(estimate * ROUND_SECONDS)))


def alternate(measure: Measure, work: Work, rounds: int) -> Samples:
    steps = round(work.task_ns * measure("calibrate"))
    pools = POOLS_WITH_GROUPS if work.in_group else POOLS
    samplers = {pool: sampler(measure, work, pool, steps) for pool in pools}
    samples: Samples = {pool: [] for pool in pools}
    for turn in range(rounds * (LATENCY_ROUNDS_FACTOR if work.is_latency else 1)):
        for pool in pools[:: -1 if turn % 2 else 1]:
            samples[pool].append(samplers[pool]())
    return samples


def figures_row(work: Work, samples: Samples) -> list[str]:
    unit = " µs" if work.is_latency else "/s"
    cells = {pool: median_and_spread(values, unit) for pool, values in samples.items()}
    return [work.title, *(cells.get(pool, "") for pool in POOLS)]


def target_row(work: Work, samples: Samples) -> list[str]:
    power = -1 if work.is_latency else 1
    speed = {pool: statistics.median(values) ** power for pool, values in samples.items()}
    best = max(speed.keys() & LIBRARIES, key=lambda pool: speed[pool])
    ratio = speed[OURS] / speed[best]
    target = "level" if work.target == LEVEL else f"{figure(work.target)}×"
    return [work.title, f"{ratio:.2f}× {best}", target, verdict(ratio >= work.target)]


def shrink_row(measure: Measure) -> list[str]:
    left = measure("shrink", 100, IDLE_MS)
    title = "100 threads, a task every 10 ms, after twice the idle time"
    return [title, f"{left:.0f} left", "2 or fewer", verdict(left <= 2)]


def report(measure: Measure, works: Sequence[Work], rounds: int, attempts: Attempts) -> None:
    results = []
    for work in works:
        print(f"measuring {work.title}", file=sys.stderr)
        with attempts.at(work.title):
            results.append((work, alternate(measure, work, rounds)))
    print(f"Medians of {rounds} rounds, and of {rounds * LATENCY_ROUNDS_FACTOR} for add to start.")
    print("libtpool is unbounded here, like its peers; 'queue 1024' is it bounded and blocking.\n")
    print(markdown(["Work", *POOLS], [figures_row(*result) for result in results]), end="\n\n")
    rows = [target_row(*result) for result in results]
    with attempts.at("shrinking"):
        rows.append(shrink_row(measure))
    print(markdown(["Work", "Against the fastest library", "Target", ""], rows))


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench-pool", description=__doc__)
    parser.add_argument("program", type=Path, help="measure.cpp, built")
    parser.add_argument("--rounds", type=int, default=11, help="for each pool and work")
    parser.add_argument("--only", default="", metavar="TEXT", help="works with TEXT in the title")
    args = parser.parse_args()
    works = [work for work in WORKS if args.only.lower() in work.title]
    if not works or args.rounds < 1:
        parser.error("--only and --rounds leave nothing to measure")

    def measure(*words: object) -> float:
        return float(output_of([args.program.resolve(), *map(str, words)]))

    with summed_up() as attempts:
        report(measure, works, args.rounds, attempts)


main()
