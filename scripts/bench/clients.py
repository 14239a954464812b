"""The load generators. Any error or refusal raises BenchError, as such a round does not count."""

import functools
import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from bench import probe, websocket
from bench.run import TLS_SUITE, Run
from bench.server import Address, connect, spell
from bench.tools import BenchError, compile_c, on_client_core, output_of
from bench.work import Wire, Work

HERE = Path(__file__).parent
WRK_TICK_SECONDS = 0.1
HANDSHAKES_A_SECOND = 1000  # Roughly; it only sizes a round of ab, and h2load's warm-up.


class Tally(NamedTuple):
    requests: int  # With any that were not timed.
    rate: float


# Loads a server for about so many seconds.
Client = Callable[[Address, float], Tally]


def client_for(run: Run, work: Work) -> Client:
    if work.wire.is_http2:
        return _h2load(run, work)
    if work.wire is Wire.UDP:
        return _udp_pump(run, work)
    if work.pumped or work.wire in (Wire.ECHO, Wire.UNIX, Wire.WEBSOCKET):
        return _Pump(run, work)
    if work.wire is Wire.TLS and not work.keep_alive:
        return _ab(run, work)  # wrk would resume its sessions.
    return _wrk(run, work)


def _url(address: Address, work: Work) -> str:
    return f"{'https' if work.wire.is_tls else 'http'}://{spell(address)}{work.path}"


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


def send_exactly(run: Run, work: Work, address: Address, count: int) -> None:
    """So many requests or messages, however long they take, after a few that never vary."""
    if work.wire in (Wire.WEBSOCKET, Wire.ECHO):
        rounds, rest = divmod(count, work.connections * work.pipeline)
        assert rest == 0, "every connection sends as many as the others"
        _Pump(run, work)(address, 0, rounds)
    else:
        command = ["h2load", *_h2load_options(run, work), f"-n{count}", _url(address, work)]
        report = output_of(on_client_core(command, work.pinned), run.client_env, timeout=600)
        _h2load_tally(report, len(probe.reply_body(address, work)))


def _h2load_options(run: Run, work: Work) -> list[str]:
    options = [f"-c{work.connections}", f"-m{work.pipeline}", f"--tls13-ciphers={TLS_SUITE}"]
    options.append("--npn-list=h2" if work.wire.is_http2 else "--h1")
    options += [f"--header={line}" for line in work.fields()]
    if work.body_bytes or work.content:
        options.append(f"--data={run.write('body', work.body())}")
    return options


def _h2load(run: Run, work: Work) -> Client:
    options = _h2load_options(run, work)
    if work.wire.is_tls:  # h2load hangs if a round ends before its handshakes do.
        options.append(f"--warm-up-time={3000 * work.connections // HANDSHAKES_A_SECOND}ms")

    @functools.cache
    def size_of_reply(address: Address) -> int:
        return len(probe.reply_body(address, work))

    def load(address: Address, seconds: float) -> Tally:
        command = ["h2load", *options, f"--duration={seconds * 1000:.0f}ms", _url(address, work)]
        report = output_of(on_client_core(command, work.pinned), run.client_env)
        return _h2load_tally(report, size_of_reply(address))

    return load


def _h2load_tally(report: str, reply_bytes: int) -> Tally:
    pattern = r"([\d.]+) req/s.* (\d+) succeeded, (\d+) failed.*\((\d+)\) data"
    if not (summary := re.search(pattern, report, re.DOTALL)):
        raise BenchError("h2load ended with no report")
    requests, failed, data_bytes = map(int, summary.groups()[1:])
    if failed:
        raise BenchError(f"{failed} requests failed, and {requests} succeeded")
    if data_bytes < requests * reply_bytes:  # A gRPC call that fails has status 200 too.
        raise BenchError(f"{requests - data_bytes // reply_bytes} replies had no body")
    return Tally(data_bytes // reply_bytes, float(summary[1]))


class _Pump:
    """pump.c. To it, the WebSocket messages in flight are one request."""

    def __init__(self, run: Run, work: Work):
        self.work = work
        self.program = compile_c(HERE / "pump.c", run.directory)
        self.replies: dict[Address, tuple[int, str]] = {}
        if work.wire is Wire.WEBSOCKET:
            self.request = run.write("request", websocket.frame(work.body()) * work.pipeline)
            self.upgrade = [run.write("upgrade", websocket.upgrade(work))]
            self.burst, self.messages = 1, work.pipeline
        else:
            self.request = run.write("request", work.request())
            self.upgrade = []
            self.burst, self.messages = work.pipeline, 1

    def __call__(self, address: Address, seconds: float, rounds: int = 1) -> Tally:
        if address not in self.replies:
            self.replies[address] = self._size_and_start_of_reply(address)
        connections = self.work.connections
        words = self.program, address, connections, self.request, *self.replies[address]
        length = self.burst, rounds, seconds if self.burst == 1 else 0  # A stream is sent once.
        tally = _pumped([*words, *length, *self.upgrade], self.work.pinned, untimed=connections)
        return Tally(tally.requests * self.messages, tally.rate * self.messages)

    def _size_and_start_of_reply(self, address: Address) -> tuple[int, str]:
        work = self.work
        if work.wire is Wire.ECHO:
            return work.body_bytes, ""
        if work.wire is Wire.WEBSOCKET:
            with connect(address) as client:
                echo = b"".join(map(b"".join, websocket.exchange(client, work)))
            return len(echo) * work.pipeline, os.fsdecode(echo[:1])
        return probe.reply_bytes(address, work), f"HTTP/1.1 {206 if work.range_start else 200}"


def _udp_pump(run: Run, work: Work) -> Client:
    program = compile_c(HERE / "udp_pump.c", run.directory)

    def load(address: Address, seconds: float) -> Tally:
        return _pumped([program, address, work.body_bytes, work.pipeline, seconds], work.pinned)

    return load


def _pumped(words: Sequence[object], pinned: bool, untimed: int = 0) -> Tally:
    replies, took = output_of(on_client_core(list(map(str, words)), pinned)).split()
    return Tally(int(replies) + untimed, int(replies) / float(took))
