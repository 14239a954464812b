"""Offers open-loop load, from half the capacity to ten times it, to tpoold and its peers."""

import argparse
import sys
import tempfile
from pathlib import Path

from bench.attempts import Attempts, summed_up
from bench.overload import grid, plot
from bench.overload.report import CONTENDERS, HEAVY_LOAD, has_targets, results_table, targets_table
from bench.overload.trial import CAPACITY, HANDLER_MS, THREADS, Plan, run_trials
from bench.tools import ROOT, raise_descriptor_limit

LOADS = [0.5, 1, 2, 4, 10]

# Every client counts, from the first. A heavy load lasts longer, because --queue-target lets a
# queue stand for 100 ms, and in a short run those few clients would be the 99th percentile.
SECONDS = 4
HEAVY_SECONDS = 10


def positive(text: str) -> float:
    if not 0 < (number := float(text)) <= 100:
        raise argparse.ArgumentTypeError(f"{text} is not above 0 and at most 100")
    return number


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench.overload", description=__doc__)
    parser.add_argument("--binary", type=Path, default=ROOT / "build/release/tpoold")
    parser.add_argument("--plot", type=Path, default=Path("overload.png"), help="file to draw")
    parser.add_argument(
        "--loads", type=positive, nargs="+", default=LOADS, help="multiples of the capacity"
    )
    parser.add_argument("--seconds", type=positive, help="how long each load is measured")
    parser.add_argument(
        "--only",
        choices=["plot", "grid"],
        help="the plot's loads, or the default settings at each load, patience and worker count",
    )
    return parser.parse_args()


def show_plot(options: argparse.Namespace, work: Path, attempts: Attempts) -> None:
    trials = []
    for load in sorted(options.loads):
        seconds = options.seconds or (HEAVY_SECONDS if load >= HEAVY_LOAD else SECONDS)
        for contender in CONTENDERS:
            print(f"{load:g}× for {seconds:g} s: {contender.name}", file=sys.stderr)
            plan = Plan(contender, load, seconds, ends_calmly=has_targets(contender, load))
            with attempts.at(f"{load:g}× on {contender.name}"):
                trials += run_trials([plan], options.binary.resolve(), work)
    print(f"\n{THREADS} threads and a {HANDLER_MS} ms handler: 1× is {CAPACITY:g} a second.\n")
    print(results_table(trials))
    if max(options.loads) >= HEAVY_LOAD:
        print(f"\n{targets_table(trials)}")
    plot.draw(trials, options.plot)
    print(f"The plot is {options.plot.resolve()}", file=sys.stderr)


def show_grid(options: argparse.Namespace, work: Path, attempts: Attempts) -> None:
    trials = []
    for patience in grid.PATIENCES:
        plans = grid.plans(patience, options.seconds)
        print(f"patience of {patience:g} s, for {plans[0].seconds:g} s", file=sys.stderr)
        with attempts.at(f"patience of {patience:g} s"):
            trials += run_trials(plans, options.binary.resolve(), work)
    print(f"\nDefaults and {grid.THREADS} threads in all, after {grid.SETTLING} patiences.\n")
    print(grid.table(trials))


def main() -> None:
    options = parse_options()
    raise_descriptor_limit()
    with summed_up() as attempts, tempfile.TemporaryDirectory() as work:
        if options.only != "grid":
            show_plot(options, Path(work), attempts)
        if options.only != "plot":
            show_grid(options, Path(work), attempts)


if __name__ == "__main__":
    main()
