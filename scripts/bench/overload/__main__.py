"""Offers tpoold open-loop load of up to ten times its capacity.

The row "plot" sets it beside its peers in one shape of work. The others are the grid's cells.
Clients arrive whatever the server does, and leave after a second. Latency counts from the planned
arrival, and lateness is how long after that the generator started a client.

In the plot, clients are evenly spaced, each on a new connection, and no warm-up is dropped. So the
slow 503s of default settings are those that waited while the bound was learned.

A cell is named for its load, protocol, body, route, workers and proxy. Its server has default
options, but for fewer threads where two cores could not offer the load to 32. Its clients arrive
at random (Poisson, seeded). Goodput is what was served in time, as a share of the capacity, once
the load has lasted for five seconds. The capacity is the threads ÷ the sleep; for "burn" it is the
one core to which the server is pinned; and the trivial requests of "mixed" count for nothing.
"""

import argparse
import sys
from dataclasses import dataclass
from pathlib import Path

from bench import suite
from bench.attempts import Attempts, summed_up
from bench.overload import grid, plot
from bench.overload.cell import SETTLING_SECONDS, Cell
from bench.overload.report import CONTENDERS, HEAVY_LOAD, has_targets, results_table, targets_table
from bench.overload.trial import CAPACITY, HANDLER_MS, THREADS, Plan, run_trial
from bench.run import ECDSA, Run, scratch_directory
from bench.tools import raise_descriptor_limit

LOADS = [0.5, 1, 2, 4, 10]

# In the plot every client counts, from the first. A heavy load lasts longer, because --queue-target
# lets a queue stand for 100 ms, and in a short run those few clients would be the 99th percentile.
SECONDS = 4
HEAVY_SECONDS = 10
CELL_SECONDS = 5


@dataclass(frozen=True)
class Plot:
    name: str = "plot"
    title: str = "beside civetweb and libmicrohttpd, from half the capacity to ten times it"


def positive(text: str) -> float:
    if not 0 < (number := float(text)) <= 100:
        raise argparse.ArgumentTypeError(f"{text} is not above 0 and at most 100")
    return number


def parse_options() -> tuple[argparse.Namespace, list[suite.Named]]:
    rows: list[suite.Named] = [Plot(), *grid.CELLS]
    parser = suite.parser_for(__doc__, rows, has_baseline=False)
    add = parser.add_argument
    add("--seconds", type=positive, help="how long each cell, or load of the plot, is measured")
    add("--seed", type=int, default=1, help="of the cells' arrivals (default: %(default)s)")
    add("--at-once", type=int, choices=range(1, 5), default=2, help="cells that sleep (default: 2)")
    add("--plot", type=Path, default=Path("overload.png"), help="the file to draw")
    add("--loads", type=positive, nargs="+", default=LOADS, help="the plot's, in capacities")
    options = parser.parse_intermixed_args()
    return options, suite.chosen(parser, rows, options.rows)


def show_plot(options: argparse.Namespace, run: Run, attempts: Attempts) -> None:
    trials = []
    for load in sorted(options.loads):
        seconds = options.seconds or (HEAVY_SECONDS if load >= HEAVY_LOAD else SECONDS)
        for contender in CONTENDERS:
            print(f"{load:g}× for {seconds:g} s: {contender.name}", file=sys.stderr)
            plan = Plan(contender, load, seconds, ends_calmly=has_targets(contender, load))
            with attempts.at(f"{load:g}× on {contender.name}"):
                trials.append(run_trial(plan, run))
    print(f"\n{THREADS} threads and a {HANDLER_MS} ms handler: 1× is {CAPACITY:g} a second.\n")
    print(results_table(trials))
    if max(options.loads) >= HEAVY_LOAD:
        print(f"\n{targets_table(trials)}")
    plot.draw(trials, options.plot)
    print(f"The plot is {options.plot.resolve()}", file=sys.stderr)


def main() -> None:
    options, rows = parse_options()
    raise_descriptor_limit()
    with summed_up() as attempts, scratch_directory() as directory:
        seconds = options.seconds or CELL_SECONDS
        run = Run(options.binary, tuple(options.flags), directory, seconds=seconds, key_kind=ECDSA)
        if Plot() in rows:
            show_plot(options, run, attempts)
        if cells := [row for row in rows if isinstance(row, Cell)]:
            table = grid.table(cells, run, options.seed, options.at_once, attempts)
            print(f"\nMeasured for {seconds:g} s, after {SETTLING_SECONDS} s of load.\n\n{table}")


if __name__ == "__main__":
    main()
