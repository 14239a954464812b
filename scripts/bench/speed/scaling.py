"""How much of a request's CPU time is the loop's, and a model of more cores that follows from it.

A worker has one loop, so however many cores it has, it serves at most 1 ÷ the loop's time for a
request. And C cores serve at most C ÷ the whole time. The model leaves out what cores cost each
other in locks and caches, so it is a ceiling and not a forecast.
"""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from bench.contenders import TPOOLD, Contender
from bench.rounds import alternate, entered
from bench.run import Run
from bench.speed import tls
from bench.speed.handlers import ORDINARY, ORDINARY_PATH
from bench.table import duration, figure
from bench.work import HTTP2, Work


@dataclass(frozen=True)
class LoopShare:
    columns: ClassVar[Sequence[str]] = (
        *("Work", "CPU each", "On the loop", "Share"),
        *("Model: one worker's ceiling", "Model: N workers on C cores"),
    )

    name: str
    title: str
    work: Work
    ours: Contender = TPOOLD
    stretch: int = 1

    def measure(self, run: Run) -> list[str]:
        with entered(run, self.work, [self.ours]) as (ours,):
            alternate([ours], run.rounds, run.seconds * self.stretch)
        whole = statistics.median(ours.cpu_seconds_each)
        loop = statistics.median(ours.loop_seconds_each)
        measured = duration(whole), duration(loop), f"{loop / whole:.0%}"
        a_worker, a_core = figure(1 / loop), figure(1 / whole)
        return [*measured, f"{a_worker}/s", f"min(N × {a_worker}, C × {a_core})/s"]


ROWS = (
    LoopShare("loop-quick", "keep-alive, a quick handler", Work()),
    LoopShare("loop-ordinary", "keep-alive, an ordinary one", Work(path=ORDINARY_PATH), ORDINARY),
    LoopShare("loop-pipelined", "16 pipelined", Work(pipeline=16)),
    LoopShare("loop-tls", "TLS, 32 connections", tls.KEEP_ALIVE, stretch=4),
    LoopShare("loop-http2", "HTTP/2, 16 connections of 32 streams", HTTP2),
)
