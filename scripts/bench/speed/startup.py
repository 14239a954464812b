"""How long a test waits for a server of its own."""

import contextlib
import os
import signal
import statistics
import subprocess
import time
from pathlib import Path

from bench.run import Run
from bench.server import PATIENCE_SECONDS, connect, free_port, read_exactly
from bench.speed.checks import Check
from bench.table import verdict
from bench.tools import BenchError

STARTS = 41
TARGET_MS = 10


def _first_reply(port: int) -> bytes:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with contextlib.suppress(ConnectionRefusedError), connect(port) as client:
            client.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
            return read_exactly(client, len("HTTP/1.1 200"))
        time.sleep(0.0001)
    raise BenchError("tpoold did not start")


def start_ms(binary: Path, flags: tuple[str, ...]) -> float:
    port = free_port()
    command = [str(binary), "--http", str(port), *flags]
    started = time.monotonic()
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True) as server:
        try:
            if (reply := _first_reply(port)) != b"HTTP/1.1 200":
                raise BenchError(f"the first reply was {reply!r}")
            return (time.monotonic() - started) * 1000
        finally:
            os.killpg(server.pid, signal.SIGKILL)


def _measure(run: Run) -> tuple[str, str]:
    binaries = run.binary.parent.with_name("static") / "tpoold", run.binary
    rounds = [[start_ms(binary, run.flags) for binary in binaries] for _ in range(STARTS)]
    static = statistics.median([starts[0] for starts in rounds])
    shared = statistics.median([starts[1] for starts in rounds])
    return f"{static:.1f} ms; with shared libraries {shared:.1f} ms", verdict(static < TARGET_MS)


ROW = Check(
    "start-up", "from the static binary's start to its first reply", f"under {TARGET_MS} ms", _measure
)
