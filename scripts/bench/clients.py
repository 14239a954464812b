"""The load generators. Any error or refusal raises BenchError, as such a round does not count."""

import functools
import os
import re
import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from bench import probe
from bench.run import Run
from bench.server import Address, spell
from bench.tools import BenchError, compile_c, on_client_core, output_of
from bench.work import Wire, Work

HERE = Path(__file__).parent
WRK_TICK_SECONDS = 0.1
HANDSHAKES_A_SECOND = 1000  # Roughly; it only sizes a round of ab.


class Tally(NamedTuple):
    requests: int  # With any that were not timed.
    rate: float


# Loads a server for about so many seconds.
Client = Callable[[Address, float], Tally]


def client_for(run: Run, work: Work) -> Client:
    if work.pumped or work.wire in (Wire.ECHO, Wire.UNIX):
        return _pump(run, work)
    if work.wire is Wire.TLS and not work.keep_alive:
        return _ab(run, work)  # wrk would resume its sessions.
    return _wrk(run, work)


def _url(address: Address, work: Work) -> str:
    return f"{'https' if work.wire is Wire.TLS else 'http'}://{spell(address)}{work.path}"


def _wrk(run: Run, work: Work) -> Client:
    request = run.write("request", work.request() * work.pipeline)

    def load(address: Address, seconds: float) -> Tally:
        options = f"-t1 -c{work.connections} -d{int(seconds) + 2} --timeout 10".split()
        command = ["wrk", *options, "-s", str(HERE / "wrk.lua"), _url(address, work), str(request)]
        with subprocess.Popen(
            on_client_core(command, work.pinned),
            env=os.environ | run.client_env,
            stdout=subprocess.PIPE,
            text=True,
        ) as wrk:
            assert wrk.stdout
            if wrk.stdout.readline() != "ready\n":
                raise BenchError("wrk did not start")
            # -d takes whole seconds only, but after INT wrk stops at its next tick and reports.
            time.sleep(max(seconds, WRK_TICK_SECONDS) - WRK_TICK_SECONDS / 4)
            wrk.send_signal(signal.SIGINT)
            return _wrk_tally(wrk.stdout.read())

    return load


def _wrk_tally(report: str) -> Tally:
    if not (summary := re.search(r"^(\d+)\t(\d+)\t(\d+)\t(\d+)$", report, re.MULTILINE)):
        raise BenchError("wrk ended with no report")
    requests, microseconds, refused, errors = map(int, summary.groups())
    if refused or errors:
        raise BenchError(f"{refused} refusals and {errors} socket errors in {requests} requests")
    return Tally(requests, requests / microseconds * 1e6)


def _ab(run: Run, work: Work) -> Client:
    def load(address: Address, seconds: float) -> Tally:
        count = max(work.connections, int(seconds * HANDSHAKES_A_SECOND))
        command = ["ab", "-q", f"-c{work.connections}", f"-n{count}", _url(address, work)]
        report = output_of(on_client_core(command, work.pinned), run.client_env)
        fields = dict(re.findall(r"^([\w -]+):\s+([\d.]+)", report, re.MULTILINE))
        if fields["Failed requests"] != "0" or "Non-2xx responses" in fields:
            raise BenchError("ab saw requests fail")
        return Tally(count, float(fields["Requests per second"]))

    return load


def _pump(run: Run, work: Work) -> Client:
    program = compile_c(HERE / "pump.c", run.directory)
    request = run.write("request", work.request())

    @functools.cache
    def size_and_start_of_reply(address: Address) -> tuple[int, str]:
        if work.wire is Wire.ECHO:
            return work.body_bytes, ""
        return probe.reply_bytes(address, work), "HTTP/1.1 200"

    def load(address: Address, seconds: float) -> Tally:
        reply = size_and_start_of_reply(address)
        duration = seconds if work.pipeline == 1 else 0  # A stream is sent once.
        words = program, address, work.connections, request, *reply, work.pipeline, duration
        replies, took = output_of(on_client_core(list(map(str, words)), work.pinned)).split()
        return Tally(int(replies) + work.connections, int(replies) / float(took))

    return load
