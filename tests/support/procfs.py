"""What the kernel says a process is using."""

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
