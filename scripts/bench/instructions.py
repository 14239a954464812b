"""User-space instructions for a request, which a noisy machine hardly moves.

Callgrind counts a short run and a long one. The difference leaves out the start, the connections
and the stop.
"""

import argparse
import sys
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from bench import callgrind, clients, probe, suite
from bench.attempts import summed_up
from bench.contenders import Contender, tpoold
from bench.run import Run, scratch_directory
from bench.speed import stubs
from bench.table import markdown, verdict
from bench.work import HTTP2, KIB, UNARY, WEBSOCKET, Wire, Work

# Instructions for a request, by function.
Profile = dict[str, float]

ONE_PROCESS = tpoold("--no-master")
KEEP_ALIVE = Work(connections=64)
MESSAGES = replace(WEBSOCKET, connections=64)


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    work: Work
    target: int | None = None
    ours: Contender = ONE_PROCESS
    counts: tuple[int, int] = 4096, 24_576  # The requests of the short run and of the long one.

    def profile(self, run: Run, folder: Path) -> Profile:
        """Leaves callgrind's files in `folder`."""
        few, many = self.counts
        short, long = (self._count(run, count, folder) for count in self.counts)
        return {name: (long[name] - short[name]) / (many - few) for name in short | long}

    def _count(self, run: Run, requests: int, folder: Path) -> Counter[str]:
        file = folder / f"callgrind.{self.name}.{requests}"
        work = replace(self.work, pinned=False)
        with callgrind.profiled(self.ours, file).start(run, work) as server:
            probe.verify(server.address, work)
            clients.send_exactly(run, work, server.address, requests)
            server.stop()
        return callgrind.own_instructions(file)


ROWS = [
    Row("keep-alive", "keep-alive, 64 connections", KEEP_ALIVE, 3300),
    Row("pipelined", "the same, 16 pipelined", replace(KEEP_ALIVE, pipeline=16), 1700),
    Row("http2", "HTTP/2, 16 connections of 32 streams", HTTP2, 9700),
    Row(
        "module",
        "the hello module, keep-alive",
        replace(KEEP_ALIVE, path="/hello"),
        ours=tpoold("--no-master", module="examples/hello.c"),
    ),
    Row("post", "1 KiB sent back, keep-alive", replace(KEEP_ALIVE, body_bytes=KIB)),
    Row("grpc", "gRPC, unary echo of 64 B", UNARY),
    Row("websocket", "WebSocket echo of 64 B", MESSAGES),
    Row(
        "websocket-16k",
        "WebSocket echo of 16 KiB",
        replace(MESSAGES, body_bytes=16 * KIB),
        counts=(1024, 5120),
    ),
    Row("tcp-echo", "TCP echo of 64 B", replace(MESSAGES, wire=Wire.ECHO)),
    *(Row(row.name, row.title, row.work, ours=row.tpoold("--no-master")) for row in stubs.RATES),
]


def parse_options() -> tuple[argparse.Namespace, list[Row]]:
    parser = suite.parser_for(__doc__, ROWS)
    add = parser.add_argument
    add("--top", type=int, default=0, metavar="N", help="list each row's N costliest functions")
    add("--keep", type=Path, metavar="FOLDER", help="leave callgrind's files there")
    options = parser.parse_intermixed_args()
    return options, suite.chosen(parser, ROWS, options.rows)


def cells(row: Row, ours: Profile, baseline: Profile | None) -> list[str]:
    total = round(sum(ours.values()))
    result = [f"{total:,}"]
    if baseline is not None:
        before = sum(baseline.values())
        result += [f"{before:,.0f}", f"{total / before - 1:+.1%}"]
    judged = [f"{row.target:,}", verdict(total <= row.target)] if row.target else ["", ""]
    return result + judged


def costliest(row: Row, profiles: list[Profile], count: int) -> str:
    def cost(name: str) -> list[float]:
        return [profile.get(name, 0) for profile in profiles]

    names = sorted(set().union(*profiles), key=lambda name: max(cost(name)), reverse=True)
    body = [[name, *(f"{each:,.0f}" for each in cost(name))] for name in names[:count]]
    return markdown([row.title, "Instructions", "Baseline"][: 1 + len(profiles)], body)


def main() -> None:
    options, rows = parse_options()
    builds = {"": options.binary} | ({"baseline": options.baseline} if options.baseline else {})
    compared = ["Baseline", "Change"] if options.baseline else []
    table = []
    with summed_up() as attempts, scratch_directory() as directory:
        for row in rows:
            with attempts.at(row.name):
                profiles = []
                for name, binary in builds.items():
                    own, kept = directory / name, (options.keep or directory).resolve() / name
                    for folder in own, kept:
                        folder.mkdir(parents=True, exist_ok=True)
                    profiles.append(row.profile(Run(binary, tuple(options.flags), own), kept))
                result = cells(row, profiles[0], profiles[1] if options.baseline else None)
                print(f"{row.name}: {' | '.join(filter(None, result))}", file=sys.stderr)
                table.append([row.title, *result])
                if options.top:
                    print(f"\n{costliest(row, profiles, options.top)}\n", flush=True)
        print(f"\n{markdown(['Work', 'Instructions', *compared, 'Target', 'Verdict'], table)}")


if __name__ == "__main__":
    main()
