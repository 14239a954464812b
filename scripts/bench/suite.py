"""The command line that the suites share: which rows to run, and on which build."""

import argparse
import fnmatch
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol, TypeVar


class Named(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def title(self) -> str: ...


N = TypeVar("N", bound=Named)


def chosen(parser: argparse.ArgumentParser, rows: Sequence[N], patterns: Sequence[str]) -> list[N]:
    """The rows whose names match. A pattern that matches none ends the program."""
    for pattern in patterns:
        if not any(fnmatch.fnmatch(row.name, pattern) for row in rows):
            parser.error(f"no row is named {pattern}; --help lists them")
    return [row for row in rows if any(fnmatch.fnmatch(row.name, each) for each in patterns)]


def parser_for(
    about: str | None, rows: Sequence[Named], main: Sequence[str] = (), has_baseline: bool = True
) -> argparse.ArgumentParser:
    """`main` names the rows that run by default, if not all do."""
    width = max(len(row.name) for row in rows) + 2
    lines = (f"{'*' if row.name in main else ' '} {row.name:{width}}{row.title}" for row in rows)
    parser = argparse.ArgumentParser(
        description=about,
        epilog="\n".join(["rows:", *lines]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("rows", nargs="*", default=main or ["*"], metavar="ROW", help="a name, or a pattern with *")
    add("--binary", type=existing_file, required=True, help="the tpoold to measure")
    if has_baseline:
        add("--baseline", type=existing_file, help="another build of tpoold, to compare with")
    add("--flags", type=shlex.split, default=[], help="added to tpoold's, as in --flags='-t 4'")
    return parser


def existing_file(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"{text}: no such file")
    return Path(text).resolve()
