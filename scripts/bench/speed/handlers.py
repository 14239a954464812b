"""Handlers: the built-in ones, and a module's that greet, block and push."""

import contextlib
import socket
import statistics
import time
from collections.abc import Iterator

from bench.contenders import HERE, NGINX, Contender, nginx, tpoold
from bench.run import Run
from bench.server import Address, Server, connect
from bench.speed.checks import CROWD, Check
from bench.speed.compare import Comparison
from bench.speed.http1 import FEW_TARGETS
from bench.table import figure, verdict
from bench.tools import Command, compile_c, on_client_core, output_of
from bench.work import GREETING, KIB, Work, counted

MODULE = "scripts/bench/handlers_module.c"
THREADS = 64
SLEEP_US = 100

# The greeting, from a route that is not marked quick.
ORDINARY = tpoold(module=MODULE)
ORDINARY_PATH = "/ordinary"


def _sleeper(name: str, library: str, *options: str) -> Contender:
    def command(run: Run, _work: Work, address: Address) -> Command:
        program = compile_c(HERE / f"{library}_sleeper.c", run.directory, f"-l{library}")
        return [program, str(address), str(THREADS), str(SLEEP_US), GREETING.decode(), *options]

    return Contender(name, command)


def _sleep_row(connections: int) -> Comparison:
    flags = f"--threads={THREADS}", f"--queue={connections}", f"--set=sleep_us={SLEEP_US}"
    return Comparison(
        f"handler-sleep-{connections}",
        f"a handler that sleeps {SLEEP_US} µs, {THREADS} threads, {connections:,} connections",
        Work(connections=connections),
        target=None,
        ours=tpoold(*flags, module=MODULE),
        peers=[
            _sleeper("libmicrohttpd", "microhttpd"),
            _sleeper("civetweb", "civetweb", "close"),
            _sleeper(f"civetweb, serving only {THREADS}", "civetweb", "keep-alive"),
        ],
        stretch=2,
    )


def _ordinary_row(connections: int) -> Comparison:
    return Comparison(
        f"handler-ordinary-{connections}",
        f"a handler that is not marked quick, {counted(connections, 'connection')}, unpinned",
        Work(path=ORDINARY_PATH, connections=connections, pinned=False),
        FEW_TARGETS[connections],
        ours=ORDINARY,
    )


def _delays(run: Run) -> tuple[str, str]:
    work = Work(path="/delay/1")
    request = work.request()
    with tpoold("-t", "2").start(run, work) as server, _crowd(server) as clients:
        start = time.monotonic()
        for client in clients:
            client.sendall(request)
        starts = [client.recv(4096) for client in clients]
        seconds = time.monotonic() - start
    served = sum(reply.startswith(b"HTTP/1.1 200") for reply in starts)
    return f"{served:,} answered in {seconds:.2f} s", verdict(served == CROWD and seconds <= 1.5)


@contextlib.contextmanager
def _crowd(server: Server) -> Iterator[list[socket.socket]]:
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(connect(server.address)) for _ in range(CROWD)]


def _fan_out(run: Run) -> tuple[str, str]:
    program = compile_c(HERE / "fan_out.c", run.directory)
    with tpoold(module=MODULE).start(run, Work()) as server:
        lines = output_of(on_client_core([program, *map(str, (server.address, CROWD, run.rounds))]))
    plain, pushed = (statistics.median(map(float, line.split())) for line in lines.splitlines())
    times = f"{figure(pushed * 1e3)} ms; plain requests {figure(plain * 1e3)} ms"
    return f"{times}: {figure(pushed / plain)}×", verdict(pushed <= 2 * plain)


ROWS: list[Comparison | Check] = [
    Comparison("handler-get", "`/get?a=1`, beside a fixed reply", Work(path="/get?a=1"), 0.8),
    Comparison("handler-status", "`/status/200`", Work(path="/status/200")),
    Comparison(
        "handler-bytes",
        "`/bytes/65536`, beside a file",
        Work(path="/bytes/65536", download_bytes=64 * KIB),
        peers=[NGINX, nginx(sendfile=False)],
    ),
    Comparison(
        "handler-hello",
        "the hello module",
        Work(path="/hello"),
        ours=tpoold(module="examples/hello.c"),
    ),
    *map(_ordinary_row, (1, 4, 16)),
    _sleep_row(256),
    _sleep_row(2000),
    Check(
        "handler-delays",
        f"{CROWD:,} simultaneous `/delay/1` on `-t 2`",
        "all within 1.5 s",
        _delays,
    ),
    Check(
        "handler-notify",
        f"one notify to {CROWD:,} SSE subscribers",
        f"within 2× the time of {CROWD:,} plain requests",
        _fan_out,
    ),
]
