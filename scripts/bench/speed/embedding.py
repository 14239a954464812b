"""A server inside a program: how soon it answers, and its rate beside --no-master's."""

import statistics
from dataclasses import replace
from pathlib import Path

from bench.contenders import HERE, Contender, tpoold
from bench.run import Run
from bench.server import Address, spell
from bench.speed.checks import Check
from bench.speed.compare import Comparison
from bench.table import verdict
from bench.tools import ROOT, Command, compile_c, output_of
from bench.work import Work

MODULE = "examples/hello.c"
STARTS = 41
TARGET_MS = 2


def _host(run: Run) -> Path:
    """On the libtpoold that was built beside the binary."""
    build = run.binary.parent
    package = str(build / "server/libtpoold.pc")
    libraries = output_of(["pkg-config", "--libs", package]).split()
    flags = f"-I{ROOT}/server/include", str(ROOT / MODULE), f"-L{build}", *libraries
    return compile_c(HERE / "embedded_host.c", run.directory, *flags)


def _serve(run: Run, _work: Work, address: Address) -> Command:
    return [_host(run), "--http", spell(address), *run.flags]


def _measure_start(run: Run) -> tuple[str, str]:
    """Each start is the first of its process."""
    command: Command = [_host(run), "once", "--http", "127.0.0.1:0", *run.flags]
    median = statistics.median(float(output_of(command)) for _ in range(STARTS))
    return f"{median:.2f} ms", verdict(median < TARGET_MS)


START = Check(
    "embedded-start", "from tpoold_start to its first reply", f"under {TARGET_MS} ms", _measure_start
)
RATE = Comparison(
    "embedded-rate",
    "the hello module inside a program, 64 connections",
    Work(path="/hello", connections=64),
    ours=Contender("tpoold_start", _serve),
    peers=[replace(tpoold("--no-master", module=MODULE), name="--no-master")],
)
