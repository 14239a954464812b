"""One turn of the soak's mixed load on one server."""

import contextlib
import enum
import json
import os
import signal
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from bench import probe, usage
from bench.clients import client_for
from bench.contenders import listener_flag
from bench.run import Run
from bench.server import PATIENCE_SECONDS, connect, free_port, serving
from bench.tools import BenchError
from bench.work import KIB, MIB, Wire, Work

WORKERS = 2
FLAGS = f"-w {WORKERS} -t 8 -q 64 --thread-idle 1s --queue-timeout 5s --handler-timeout 10s".split()


class Upset(enum.Enum):
    NONE = enum.auto()
    RELOAD = enum.auto()
    KILL = enum.auto()


@dataclass(frozen=True)
class Step:
    work: Work
    upset: Upset = Upset.NONE  # What befalls the restless server meanwhile.
    must_fail: bool = False  # The client is meant to see refusals or resets.


# Each round of wrk ends by abandoning the requests that it has in flight.
STEPS = (
    Step(Work(connections=32), Upset.RELOAD),
    Step(Work(connections=4, pipeline=16)),
    Step(Work(connections=8, keep_alive=False), Upset.RELOAD),
    Step(Work(path="/get?a=1&a=2", connections=32), Upset.KILL),
    Step(Work(path="/post", body_bytes=64 * KIB, chunked=True, connections=8)),
    Step(Work(body_bytes=4 * MIB, connections=4)),
    Step(Work(path="/gzip", connections=8)),
    Step(Work(path=f"/stream-bytes/{MIB}", connections=8)),
    Step(Work(path="/delay/0.05", connections=32), Upset.RELOAD),
    Step(Work(path="/sleep/20ms", connections=400), must_fail=True),
    Step(Work(path="/fault/reset", connections=4), must_fail=True),
    Step(Work(headers=("Not A Header",), connections=4, pumped=True), must_fail=True),
    Step(Work(Wire.TLS, body_bytes=16 * KIB, connections=8), Upset.RELOAD),
    Step(Work(Wire.TLS, connections=4, keep_alive=False)),
    Step(Work(Wire.ECHO, body_bytes=4 * KIB, connections=32)),
)


class Subject:
    """A running server. Only a restless one is reloaded and has its workers killed."""

    def __init__(self, run: Run, is_restless: bool, stack: contextlib.ExitStack) -> None:
        self.run = run
        self.is_restless = is_restless
        self.clients = {step: client_for(run, step.work) for step in STEPS}
        self.ports = {wire: free_port() for wire in (Wire.TCP, Wire.TLS, Wire.ECHO)}
        self.admin = free_port()
        listeners = [f"{listener_flag(wire)}={port}" for wire, port in self.ports.items()]
        logs = "--access-log", os.devnull
        command = [str(run.binary), *listeners, f"--admin={self.admin}", *FLAGS, *logs, *run.flags]
        self.pid = stack.enter_context(serving(command, self.admin, pinned=False)).pid

    def stats(self) -> Any:
        with connect(self.admin) as client:
            return json.loads(probe.exchange(client, Work(path="/stats").request()))

    def cycle(self) -> None:
        for step in STEPS:
            self._take(step)
            self._wait_until_idle()

    def _take(self, step: Step) -> None:
        upset = step.upset if self.is_restless else Upset.NONE
        try:
            with self._upset_halfway(upset):
                self.clients[step](self.ports[step.work.wire], self.run.seconds)
        except BenchError as error:
            if not step.must_fail and upset is not Upset.KILL:
                raise BenchError(f"{step.work}, upset {upset.name}: {error}") from error
        else:
            if step.must_fail:
                raise BenchError(f"{step.work} was served in full")

    @contextlib.contextmanager
    def _upset_halfway(self, upset: Upset) -> Iterator[None]:
        def strike() -> None:
            if upset is Upset.RELOAD:
                os.kill(self.pid, signal.SIGHUP)
            elif upset is Upset.KILL:
                os.kill(usage.children(self.pid)[0], signal.SIGKILL)

        timer = threading.Timer(self.run.seconds / 2, strike)
        timer.start()
        try:
            yield
        finally:
            timer.join()

    def _wait_until_idle(self) -> None:
        """The first pause is also what keeps the load moderate."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            time.sleep(self.run.seconds)
            stats = self.stats()
            left = {"connections": stats["connections"], "busy threads": stats["threads"]["busy"]}
            left["surplus workers"] = len(usage.children(self.pid)) - WORKERS
            if not any(left.values()):
                return
            if time.monotonic() > deadline:
                raise BenchError(f"the server does not come to rest: {left}")
