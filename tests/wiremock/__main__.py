"""Gives WireMock and tpoold the same mappings and requests, and compares their answers. Then a
client of WireMock's admin API drives each."""

import argparse
import contextlib
import json
import random
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from bench import wiremock
from bench.run import scratch_directory
from bench.server import free_port, serving
from bench.suite import existing_file
from bench.tools import BenchError, output_of
from wiremock import drawn, written
from wiremock.case import Answer, Case, ask


def path_of(number: int) -> str:
    return f"/case{number}x"


def write_cases(folder: Path, cases: Sequence[Case]) -> Path:
    (folder / "__files").mkdir(parents=True)
    (folder / "mappings").mkdir()
    for number, case in enumerate(cases):
        text = json.dumps({"mappings": case.mappings}).replace("@@", path_of(number))
        (folder / f"mappings/{number}.json").write_text(text)
        for name, content in case.files.items():
            (folder / "__files" / name).write_text(content)
    return folder


@contextlib.contextmanager
def both_servers(binary: Path, cases: Sequence[Case]) -> Iterator[tuple[int, int, int]]:
    """Yields WireMock's port, tpoold's, and that of its admin listener. Each has its own copy of
    the folder, as WireMock deletes files."""
    theirs, ours, admin = free_port(), free_port(), free_port()
    with scratch_directory() as directory:
        folders = [write_cases(directory / name, cases) for name in ("wiremock", "tpoold")]
        flags = f"--http 127.0.0.1:{ours} --admin 127.0.0.1:{admin} --control --record 1000 -w 2"
        with serving([binary, "--stubs", folders[1], *flags.split()], ours, pinned=False):
            with serving(wiremock.command(folders[0], theirs), theirs, pinned=False):
                yield theirs, ours, admin


def in_shape(case: Case, answer: Answer) -> Answer:
    if case.shape and re.fullmatch(case.shape.encode(), answer.body):
        return replace(answer, body=b"(in shape)")
    return answer


def complaints(case: Case, path: str, theirs: int, ours: int) -> list[str]:
    found = []
    for request in case.requests:
        expected, got = (in_shape(case, ask(port, path, request)) for port in (theirs, ours))
        if got != expected:
            found.append(f"  {request}\n    WireMock: {expected}\n    tpoold:   {got}")
    if case.differs:
        return [] if found else [f"  the answers are the same, although: {case.differs}"]
    return found


def drive_with_captain(name: str, admin: int, port: int) -> bool:
    script = Path(__file__).with_name("captain.js")
    urls = (f"http://127.0.0.1:{each}" for each in (admin, port))
    try:
        output_of(["node", script, *urls], {"NODE_PATH": str(wiremock.node_modules())})
    except BenchError as error:
        print(f"wiremock-captain fails on {name}: {error}")
        return False
    print(f"wiremock-captain works on {name}")
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=existing_file, required=True, help="the tpoold to check")
    parser.add_argument("--seed", type=int, default=1, help="(default: %(default)s)")
    parser.add_argument("--drawn", type=int, default=400, help="random cases (default: %(default)s)")
    options = parser.parse_args()
    chance = random.Random(options.seed)
    cases = [*written.CASES, *(drawn.case(chance) for _ in range(options.drawn))]
    failed = 0

    with both_servers(options.binary, cases) as (theirs, ours, admin):
        for number, case in enumerate(cases):
            if found := complaints(case, path_of(number), theirs, ours):
                print(f"{case.name}: {json.dumps(case.mappings)}", *found, sep="\n")
                failed += 1
        requests = sum(len(case.requests) for case in cases)
        known = sum(bool(case.differs) for case in cases)
        print(f"{len(cases)} cases, {requests} requests: {known} differ as listed, {failed} fail")
    with both_servers(options.binary, []) as (theirs, ours, admin):
        failed += not drive_with_captain("WireMock", theirs, theirs)
        failed += not drive_with_captain("tpoold", admin, ours)
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    try:
        main()
    except BenchError as failure:
        sys.exit(str(failure))
