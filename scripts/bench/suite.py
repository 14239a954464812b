"""The command line of a suite of rows."""

import argparse
import fnmatch
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from bench.attempts import Attempts, summed_up
from bench.compare import Comparison
from bench.run import Run, scratch_directory
from bench.table import markdown
from bench.tools import raise_descriptor_limit


class Row(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def title(self) -> str: ...

    @property
    def columns(self) -> Sequence[str]:
        """The header of the table that the row belongs in."""

    def measure(self, run: Run) -> list[str]:
        """The cells after the title."""


def main(about: str | None, rows: Sequence[Row], rounds: int, seconds: float) -> None:
    """Prints tables on stdout and progress on stderr. Exits with 1 if a row failed."""
    parser = _parser(about, rows)
    parser.set_defaults(rounds=rounds, seconds=seconds)
    options = parser.parse_intermixed_args()
    if options.rounds < 1 or options.seconds <= 0:
        parser.error("--rounds and --seconds must be positive")
    for pattern in options.rows:
        if not any(fnmatch.fnmatch(row.name, pattern) for row in rows):
            parser.error(f"no row is named {pattern}; --help lists them")
    if baseline := options.baseline:
        if not baseline.is_file():
            parser.error(f"--baseline {baseline}: no such file")
        rows = [row.against(baseline) if isinstance(row, Comparison) else row for row in rows]
    chosen = [row for row in rows if any(fnmatch.fnmatch(row.name, each) for each in options.rows)]
    raise_descriptor_limit()
    with summed_up() as attempts, scratch_directory() as directory:
        binary, flags = options.binary.resolve(), tuple(options.flags)
        _report(chosen, Run(binary, flags, options.rounds, options.seconds, directory), attempts)


def _report(rows: Sequence[Row], run: Run, attempts: Attempts) -> None:
    tables: dict[Sequence[str], list[list[str]]] = {}
    try:
        for row in rows:
            cells = [""] * (len(row.columns) - 2) + ["**failed**"]
            with attempts.at(row.name):
                cells = row.measure(run)
                print(f"{row.name}: {' | '.join(filter(None, cells))}", file=sys.stderr)
            tables.setdefault(row.columns, []).append([row.title, *cells])
            run.remove_new_paths()
    finally:  # Ctrl-C keeps the rows that are done.
        print(*(f"\n{markdown(header, body)}" for header, body in tables.items()), sep="\n")


def _parser(about: str | None, rows: Sequence[Row]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=about,
        epilog="rows:\n" + "\n".join(f"  {row.name:32}{row.title}" for row in rows),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("rows", nargs="*", default=["*"], metavar="ROW", help="a name or a pattern, as in 'tls*'")
    add("--binary", type=Path, required=True, help="the tpoold to measure")
    add(
        "--baseline",
        type=lambda text: Path(text).resolve(),
        help="another build of tpoold, which takes the place of the peers in each row of rates",
    )
    add("--flags", type=shlex.split, default=[], help="added to tpoold's, as in --flags='-t 4'")
    add("--rounds", type=int, help="for each server in a row (default: %(default)s)")
    add("--seconds", type=float, help="the length of a round (default: %(default)s)")
    return parser
