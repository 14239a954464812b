"""The command line of a suite of rows."""

import argparse
import fnmatch
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol, TypeVar

from bench.attempts import Attempts, summed_up
from bench.compare import Comparison
from bench.run import Run, scratch_directory
from bench.table import markdown
from bench.tools import raise_descriptor_limit


class Named(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def title(self) -> str: ...


N = TypeVar("N", bound=Named)


class Row(Named, Protocol):
    @property
    def columns(self) -> Sequence[str]:
        """The header of the table that the row belongs in."""

    def measure(self, run: Run) -> list[str]:
        """The cells after the title."""


def main(about: str | None, rows: Sequence[Row], rounds: int, seconds: float) -> None:
    """Prints tables on stdout and progress on stderr. Exits with 1 if a row failed."""
    parser = parser_for(about, rows)
    add = parser.add_argument
    add("--rounds", type=int, default=rounds, help="for each server in a row (default: %(default)s)")
    add("--seconds", type=float, default=seconds, help="of each round (default: %(default)s)")
    options = parser.parse_intermixed_args()
    if options.rounds < 1 or options.seconds <= 0:
        parser.error("--rounds and --seconds must be positive")
    rows = chosen(parser, rows, options.rows)
    if baseline := options.baseline:
        rows = [row.against(baseline) if isinstance(row, Comparison) else row for row in rows]
    raise_descriptor_limit()
    with summed_up() as attempts, scratch_directory() as directory:
        run = Run(options.binary, tuple(options.flags), directory, options.rounds, options.seconds)
        _report(rows, run, attempts)


def chosen(parser: argparse.ArgumentParser, rows: Sequence[N], patterns: Sequence[str]) -> list[N]:
    """The rows whose names match. A pattern that matches none ends the program."""
    for pattern in patterns:
        if not any(fnmatch.fnmatch(row.name, pattern) for row in rows):
            parser.error(f"no row is named {pattern}; --help lists them")
    return [row for row in rows if any(fnmatch.fnmatch(row.name, each) for each in patterns)]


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


def parser_for(
    about: str | None, rows: Sequence[Named], has_baseline: bool = True
) -> argparse.ArgumentParser:
    """With the options that every suite has."""
    width = max(len(row.name) for row in rows) + 2
    parser = argparse.ArgumentParser(
        description=about,
        epilog="rows:\n" + "\n".join(f"  {row.name:{width}}{row.title}" for row in rows),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("rows", nargs="*", default=["*"], metavar="ROW", help="a name or a pattern, as in 'tls*'")
    add("--binary", type=existing_file, required=True, help="the tpoold to measure")
    if has_baseline:
        add("--baseline", type=existing_file, help="another build of tpoold, to compare with")
    add("--flags", type=shlex.split, default=[], help="added to tpoold's, as in --flags='-t 4'")
    return parser


def existing_file(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"{text}: no such file")
    return Path(text).resolve()
