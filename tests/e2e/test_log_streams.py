"""The standard streams as log files, and the count of the master's dropped lines."""

import signal
import socket

import pytest
from client import PATIENCE
from control import wait_gone, with_and_without_master


def wait_line(sock, text):
    sock.settimeout(PATIENCE)
    with sock.makefile() as lines:
        assert any(text in line for line in lines)


@with_and_without_master
@pytest.mark.parametrize("stream, path", [
    ("stdout", "/dev/stdout"), ("stderr", "/dev/stderr"), ("stdout", "/proc/self/fd/1"),
    ("stderr", "../link"),
])
def test_a_stream_that_cannot_be_opened_by_name_is_a_log(start, tmp_path, mode, stream, path):
    (tmp_path / "link").symlink_to("/dev/stderr")
    ours, theirs = socket.socketpair()
    with ours, theirs:
        server = start("--log-file", path, "--access-log", path, *mode, **{stream: theirs})
        wait_line(ours, "listening admin")
        server.signal(signal.SIGUSR1)
        server.get("/status/204")
        wait_line(ours, "status=204")
        assert server.stop() == 0 and server.log == ""


def test_each_line_that_the_master_drops_counts_once(start):
    server = start("--log-file", "/dev/full", "-w2", listen=["admin"])
    server.wait_stats(log_dropped=2)  # the capacity and the listener
    old = server.workers()
    server.signal(signal.SIGHUP)
    wait_gone(*old)
    server.wait_stats(log_dropped=5)  # reloading, capacity, reloaded
    server.signal(signal.SIGUSR1)
    server.wait_stats(log_dropped=6)
