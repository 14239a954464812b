"""tpoold beside its peers. The server has one core and the client another.

With no ROW it runs the main rows, which are marked below. '*' runs them all.

Servers take turns in short rounds. Where several peers can do the work, all play the first third
of the rounds, and the fastest plays on. A figure is the median of the rounds, ± half the
interquartile range, and a ratio is the median of the rounds' ratios. "Within noise" means that it
fell short, but that a quarter of the rounds reached the target. "CPU each" is the server's time
for a request, or for a MiB of the echo stream. In a row that says "unpinned", the server and the
client may use either core. Rows that look for a cliff, at a size that nobody tuned to, have a
target of 0.6× the peer. contenders.py has each server's settings, and clients.py each client's.
"""

import sys
from collections.abc import Sequence
from typing import Protocol

from bench import suite
from bench.attempts import Attempts, summed_up
from bench.run import Run, scratch_directory
from bench.speed import echo, embedding, files, grpc, handlers, http1, http2, idle, posts, routes
from bench.speed import scaling, startup, stubs, tls, uploads, websocket
from bench.speed.compare import with_baseline
from bench.table import markdown
from bench.tools import raise_descriptor_limit


class Row(suite.Named, Protocol):
    @property
    def columns(self) -> Sequence[str]:
        """The header of the table that the row belongs in."""

    def measure(self, run: Run) -> list[str]:
        """The cells after the title."""


ROWS: list[Row] = [
    *(*http1.ROWS, *tls.ROWS, *http2.ROWS, *grpc.ROWS, *websocket.ROWS, *echo.ROWS, *files.ROWS),
    *(*uploads.ROWS, *handlers.ROWS, *routes.ROWS, *idle.ROWS, startup.ROW, *posts.ROWS),
    embedding.START,
    embedding.RATE,
    *stubs.ROWS,
    *scaling.ROWS,
]
assert len({row.name for row in ROWS}) == len(ROWS), "two rows have one name"

# What a user would compare.
MAIN = """
    noise http1-keep-alive http1-cpu http1-pipelined http1-unpinned-1 http1-unpinned-4
    http1-connections-10000 http1-close http1-body-1kib http1-body-1mib
    tls-keep-alive tls-handshakes tls-download http2-haproxy http2-libh2o http2-connections-256
    grpc-unary websocket-64b websocket-1mib tcp-stream udp-64b file-4kib file-1mib
    handler-hello handler-sleep-256 idle-http1 idle-tls idle-http2 idle-websocket start-up
    embedded-start embedded-rate
""".split()


def report(rows: Sequence[Row], run: Run, attempts: Attempts) -> None:
    """Prints tables on stdout and progress on stderr."""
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


def main() -> None:
    parser = suite.parser_for(__doc__, ROWS, main=MAIN)
    add = parser.add_argument
    add("--rounds", type=int, default=9, help="for each server in a row (default: %(default)s)")
    add("--seconds", type=float, default=0.4, help="of each round (default: %(default)s)")
    options = parser.parse_intermixed_args()
    if options.rounds < 1 or options.seconds <= 0:
        parser.error("--rounds and --seconds must be positive")
    rows: Sequence[Row] = suite.chosen(parser, ROWS, options.rows)
    if options.baseline and not (rows := with_baseline(rows, options.baseline)):
        parser.error("none of those rows can be compared with a baseline")
    raise_descriptor_limit()
    with summed_up() as attempts, scratch_directory() as directory:
        run = Run(options.binary, tuple(options.flags), directory, options.rounds, options.seconds)
        report(rows, run, attempts)


if __name__ == "__main__":
    main()
