"""What an operator does to a running server, and sees of its processes."""

import os
import signal
from pathlib import Path

import pytest
from client import open_socket
from harness import HAS_SYSTEMD, module, wait_until

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
needs_libsystemd = pytest.mark.skipif(not HAS_SYSTEMD, reason="built without libsystemd")
with_and_without_master = pytest.mark.parametrize("mode", [[], ["--no-master"]],
                                                  ids=["master", "solo"])


def status_of(pid):
    """The fields of /proc/PID/status; none once the process has been collected."""
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except (FileNotFoundError, ProcessLookupError):
        return {}
    return {name: value.split() for name, _, value in (line.partition(":") for line in lines)}


def wait_gone(*pids):
    def is_gone(pid):
        status = status_of(pid)
        return not status or (status["State"][0] == "Z" and status["Threads"] == ["1"])

    wait_until(lambda: all(map(is_gone, pids)), f"the end of {pids}")


def is_refused(address):
    try:
        open_socket(address).close()
    except ConnectionRefusedError:
        return True
    except ConnectionResetError:
        pass
    return False


def wait_count(server, text, count):
    wait_until(lambda: server.log.count(text) >= count, f"{count} of {text!r} in the log")


def reload(server, outcome="INFO reloaded"):
    before = server.log.count(outcome)
    server.signal(signal.SIGHUP)
    wait_count(server, outcome, before + 1)


def reload_fully(server):
    """Also waits for the old workers to leave."""
    old = set(server.workers())
    reload(server)
    wait_until(lambda: not old & set(server.workers()), "the old workers leaving")


def worker_of(client):
    return client.get("/whoami").json()["pid"]


def stalling(hook, file):
    """Flags with which each worker's "start" or "stop" hook waits while `file` exists."""
    return ["--handler", module("stall"), "--set", f"stall_{hook}={file}"]


def stalled_worker(server):
    return int(server.wait_log(r"holds process (\d+)")[1])


def activated(start, sockets, *flags, **options):
    """Passes the sockets as systemd does: from descriptor 3 up, to one process id."""
    def place():
        for target, source in enumerate(sockets.values(), 3):
            os.dup2(os.dup2(source.fileno(), 100 + target), target)

    return start(*flags, listen=(), prefix=["sh", "-c", 'LISTEN_PID=$$ exec "$@"', "sh"],
                 env={"LISTEN_FDS": len(sockets), "LISTEN_FDNAMES": ":".join(sockets)},
                 preexec_fn=place, close_fds=False, **options)


def failure_of(done, status):
    """The one line with which a tpoold refused to start."""
    assert (done.returncode, done.stdout) == (status, ""), done.stderr
    [line] = done.stderr.splitlines()
    assert line.startswith("tpoold: ")
    return line
