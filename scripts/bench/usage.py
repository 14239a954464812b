"""What a process and its descendants use, as the kernel reports it."""

import contextlib
import os
import time
from collections.abc import Callable
from pathlib import Path


def children(pid: int) -> list[int]:
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def cpu_seconds(pid: int) -> float:
    """User and system time, including that of threads and children that have ended."""
    return _family_total(pid, _cpu_seconds)


def main_thread_seconds(pid: int) -> float:
    """The CPU time of each process's first thread, which in a worker is the loop."""
    return _family_total(pid, _main_thread_seconds)


def resident_bytes(pid: int) -> float:
    return _family_total(pid, lambda member: _kibibytes(member, "smaps_rollup", "Rss") * 1024)


def peak_resident_bytes(pid: int) -> float:
    return _family_total(pid, lambda member: _kibibytes(member, "status", "VmHWM") * 1024)


def descriptors(pid: int) -> float:
    return _family_total(pid, lambda member: len(os.listdir(f"/proc/{member}/fd")))


def _family_total(pid: int, measure: Callable[[int], float]) -> float:
    total = measure(pid)
    for child in children(pid):
        with contextlib.suppress(OSError):  # It ended while we looked.
            total += _family_total(child, measure)
    return total


def _cpu_seconds(pid: int) -> float:
    # The id that clock_getcpuclockid(3) gives: it counts nanoseconds, where /proc counts ticks.
    own = time.clock_gettime(~pid << 3 | 2)
    after_name = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    reaped_ticks = int(after_name[13]) + int(after_name[14])
    return own + reaped_ticks / os.sysconf("SC_CLK_TCK")


def _main_thread_seconds(pid: int) -> float:
    return int(Path(f"/proc/{pid}/task/{pid}/schedstat").read_text().split()[0]) / 1e9


def _kibibytes(pid: int, file: str, field: str) -> int:
    for line in Path(f"/proc/{pid}/{file}").read_text().splitlines():
        if line.startswith(f"{field}:"):
            return int(line.split()[1])
    raise ProcessLookupError(f"process {pid} has ended")
