"""A server that was started from a terminal, and that terminal's end."""

import contextlib
import os
import signal
import subprocess

import pytest
from control import reload, wait_gone, with_and_without_master

HEEDING_HUP = ["env", "--default-signal=HUP"]  # The tests themselves may run under nohup.
ATTACHED = ["sh", "-c", 'exec <"$TERMINAL" && exec "$@"', "sh"]


def as_job(on_hup):
    """The session's leader is a shell, and the server its child."""
    script = f'exec <"$TERMINAL"; "$@" & trap "{on_hup}" HUP; echo "job $!"; wait; wait'
    return ["sh", "-c", script, "sh"]


@pytest.fixture
def in_terminal(start):
    """Returns the server, and a function that closes its terminal."""
    with contextlib.ExitStack() as files:
        def launch(*flags, prefix=ATTACHED):
            window, device = (files.enter_context(open(fd, "rb")) for fd in os.openpty())
            server = start(*flags, prefix=[*HEEDING_HUP, *prefix],
                           env={"TERMINAL": os.ttyname(device.fileno())})
            return server, window.close

        yield launch


@with_and_without_master
def test_closing_the_terminal_drains_the_server(in_terminal, mode):
    server, close = in_terminal(*mode)
    client = server.connect()
    assert client.get().status == 200
    close()
    server.wait_log("stopping on SIGHUP")
    client.close()
    assert server.wait() == 0 and "stopped served=1" in server.log


def test_a_hup_reloads_while_the_terminal_is_open(in_terminal):
    server, _ = in_terminal()
    reload(server)
    assert server.stop() == 0


def test_under_nohup_it_stays(in_terminal):
    server, close = in_terminal(prefix=[*ATTACHED, "nohup"])
    close()
    server.wait_log("INFO reloaded")
    assert server.get().status == 200


def test_a_shell_passes_the_hangup_on(in_terminal):
    server, close = in_terminal(prefix=as_job(r"kill -HUP \$!"))
    server.wait_log("job ")
    close()
    assert server.wait() == 0 and "stopping on SIGHUP" in server.log


def test_a_server_that_outlived_its_terminal_still_reloads(in_terminal):
    server, close = in_terminal(prefix=as_job("echo disowned"))
    master = int(server.wait_log(r"job (\d+)")[1])
    close()
    server.wait_log("disowned")
    subprocess.run(["sh", "-c", f"kill -HUP {master}"], check=True)
    server.wait_log("INFO reloaded")
    os.kill(master, signal.SIGTERM)
    wait_gone(master)
    assert server.wait() == 0
