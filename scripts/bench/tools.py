"""Runs and builds the programs that a benchmark needs."""

import os
import resource
import subprocess
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

Command = Sequence[str | Path]


class BenchError(Exception):
    """Something could not be measured; the message says why."""


def output_of(command: Command, env: dict[str, str] | None = None, timeout: float = 120) -> str:
    """Runs a command to its end, with `env` added to the environment."""
    try:
        env = os.environ | (env or {})
        done = subprocess.run(
            command, env=env, capture_output=True, errors="replace", timeout=timeout
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BenchError(str(error)) from error
    if done.returncode != 0:
        raise BenchError(f"{' '.join(map(str, command))} failed: {done.stderr.strip()}")
    return done.stdout


def compile_c(source: Path, directory: Path, *flags: str) -> Path:
    """Builds one C or C++ file into `directory`, unless it is there, and returns the result."""
    program = directory / source.stem
    if not program.exists():
        compiler = "c++" if source.suffix == ".cpp" else "cc"
        common = "-O2", "-D_GNU_SOURCE", "-pthread", f"-I{ROOT}"
        output_of([compiler, *common, "-o", program, source, *flags])
    return program


def on_server_core(command: Command, pinned: bool = True) -> Command:
    return _on_core(min(os.sched_getaffinity(0)), command) if pinned else command


def on_client_core(command: Command, pinned: bool = True) -> Command:
    return _on_core(max(os.sched_getaffinity(0)), command) if pinned else command


def _on_core(core: int, command: Command) -> Command:
    return ["taskset", "--cpu-list", str(core), *command]


def raise_descriptor_limit() -> None:
    """For this process and all that it starts."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
