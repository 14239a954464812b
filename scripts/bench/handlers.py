"""A module's handlers: one that blocks, beside two libraries for that; and push."""

import statistics

from bench import suite
from bench.checks import CROWD, Check
from bench.compare import Comparison
from bench.contenders import HERE, Contender, tpoold
from bench.run import Run
from bench.server import Address
from bench.table import figure, verdict
from bench.tools import Command, compile_c, on_client_core, output_of
from bench.work import GREETING, Work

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
        f"sleep-{connections}",
        f"a handler that sleeps {SLEEP_US} µs, {THREADS} threads, {connections:,} connections",
        Work(connections=connections),
        1.6,
        ours=tpoold(*flags, module=MODULE),
        peers=[
            _sleeper("libmicrohttpd", "microhttpd"),
            _sleeper("civetweb", "civetweb", "close"),
            _sleeper(f"civetweb, serving only {THREADS}", "civetweb", "keep-alive"),
        ],
        stretch=2,
    )


def _fan_out(run: Run) -> tuple[str, str]:
    program = compile_c(HERE / "fan_out.c", run.directory)
    with tpoold(module=MODULE).start(run, Work()) as server:
        lines = output_of(on_client_core([program, *map(str, (server.address, CROWD, run.rounds))]))
    plain, pushed = (statistics.median(map(float, line.split())) for line in lines.splitlines())
    times = f"{figure(pushed * 1e3)} ms; plain requests {figure(plain * 1e3)} ms"
    return f"{times}: {figure(pushed / plain)}×", verdict(pushed <= 2 * plain)


ROWS: list[suite.Row] = [
    _sleep_row(256),
    _sleep_row(2000),
    Check(
        "notify",
        f"one notify to {CROWD:,} SSE subscribers",
        f"within 2× the time of {CROWD:,} plain requests",
        _fan_out,
    ),
]
