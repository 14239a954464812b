"""What the kernel says a process is using."""

import contextlib
import os
import time
from pathlib import Path


def descriptors(pid):
    return len(os.listdir(f"/proc/{pid}/fd"))


def resident_bytes(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")


def cpu_seconds(pid):
    """Exact only for the threads that are asleep."""
    return time.clock_gettime(~pid << 3 | 2)  # The clock that clock_getcpuclockid(3) gives.


def is_asleep(pid):
    """Whether the main thread has nothing to do, rather than no CPU to do it on."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] not in "RD"
    except (FileNotFoundError, ProcessLookupError):
        return True


def is_resting(pid):
    """Whether the process uses next to no CPU for a while: a spinning one never does."""
    before = cpu_seconds(pid)
    time.sleep(0.3)
    return cpu_seconds(pid) - before < 0.015 and is_asleep(pid)


def threads_below(pid):
    """A (process, thread) for each thread of this process, and of all that descend from it."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        yield from ((pid, int(thread)) for thread in os.listdir(f"/proc/{pid}/task"))
        for child in _read(f"/proc/{pid}/task/{pid}/children").split():
            yield from threads_below(int(child))


def time_run_if_awake(pid, thread):
    """The nanoseconds that a thread has run; None if it sleeps or has ended."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        if _read(f"/proc/{pid}/task/{thread}/stat").rpartition(b") ")[2][:1] in (b"R", b"D", b"T"):
            return int(_read(f"/proc/{pid}/task/{thread}/schedstat").split()[0])
    return None


def _read(path):
    with open(path, "rb", buffering=0) as file:
        return file.read(4096)
