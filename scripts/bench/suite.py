"""The command line of a suite of rows."""

import argparse
import fnmatch
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from bench.compare import Comparison
from bench.run import Run, scratch_directory
from bench.table import markdown
from bench.tools import BenchError, raise_descriptor_limit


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


def main(about: str | None, rows: Sequence[Row], rounds: int, seconds: float) -> int:
    """Prints tables on stdout and progress on stderr. Fails if a row could not be measured."""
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
    raise_descriptor_limit()
    tables: dict[Sequence[str], list[list[str]]] = {}
    for row in rows:
        if any(fnmatch.fnmatch(row.name, pattern) for pattern in options.rows):
            cells = _measure(row, options)
            print(f"{row.name}: {' | '.join(filter(None, cells))}", file=sys.stderr)
            tables.setdefault(row.columns, []).append([row.title, *cells])
    print(*(f"\n{markdown(header, body)}" for header, body in tables.items()), sep="\n")
    return any(cells[-1].startswith("**failed**") for body in tables.values() for cells in body)


def _measure(row: Row, options: argparse.Namespace) -> list[str]:
    with scratch_directory() as directory:
        binary, flags = options.binary.resolve(), tuple(options.flags)
        try:
            return row.measure(Run(binary, flags, options.rounds, options.seconds, directory))
        except (BenchError, OSError) as error:
            return [""] * (len(row.columns) - 2) + [f"**failed**: {' '.join(str(error).split())}"]


def _parser(about: str | None, rows: Sequence[Row]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=about,
        epilog="rows:\n" + "\n".join(f"  {row.name:22}{row.title}" for row in rows),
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
