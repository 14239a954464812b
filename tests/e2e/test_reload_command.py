"""--reload, and what a reload says about the settings."""

import os
import re
import shlex
import signal
import subprocess

import pytest
from client import PATIENCE
from control import failure_of, reload, stalled_worker, stalling, wait_count
from harness import BUILD, HAS_SYSTEMD, TPOOLD, environment, run_tpoold

UNIT = (BUILD / "scripts/deploy/tpoold.service").read_text()


def test_the_unit_waits_for_a_notice_only_from_a_build_that_sends_one():
    assert re.findall(r"^Type=(.*)", UNIT, re.M) == ["notify" if HAS_SYSTEMD else "exec"]


def systemctl_reload(server):
    [command] = re.findall(r"^ExecReload=.*/tpoold\" (.*)", UNIT, re.M)
    return run_tpoold(*shlex.split(command.replace("$MAINPID", str(server.pid))))


@pytest.fixture
def conf(tmp_path):
    (path := tmp_path / "conf").write_text("")
    return path


def test_the_unit_reloads_and_prints_no_setting(start, conf):
    server = start("-c", conf)
    conf.write_text("name = second\nset = password=hunter2")
    done = systemctl_reload(server)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert "INFO reloaded" in server.log and "hunter2" not in server.log


@pytest.mark.parametrize("content, cause", [
    ("threads = none", "conf:1: threads = 'none'"),
    ("set = password hunter2", "conf:1: set = '...': expected KEY=VALUE"),
    ("fallback = /nowhere", "no route has that path"),
])
def test_a_failed_reload_fails_the_command(start, conf, content, cause):
    server = start("-c", conf)
    conf.write_text(content)
    assert cause in failure_of(systemctl_reload(server), 1)
    assert server.get().status == 200 and "hunter2" not in server.log


def ask(server):
    asked = server.log.count("reloading on SIGHUP")
    command = subprocess.Popen([TPOOLD, "--reload", str(server.pid)], env=environment(),
                               stderr=subprocess.PIPE, text=True)
    wait_count(server, "reloading on SIGHUP", asked + 1)
    return command


def outcome(command):
    text = command.communicate(timeout=PATIENCE)[1]
    return command.returncode, text


@pytest.fixture
def stalled(start, conf, tmp_path):
    """A server, and a command whose reload is held in a start hook."""
    server = start("-c", conf, *stalling("start", stall := tmp_path / "stall"))
    stall.touch()
    command = ask(server)
    stalled_worker(server)
    return server, command


def test_each_command_waits_for_a_reload_that_began_after_it(stalled, conf, tmp_path):
    server, first = stalled
    conf.write_text("threads = none")
    second = ask(server)
    assert (first.poll(), second.poll()) == (None, None)
    (tmp_path / "stall").unlink()
    assert outcome(first) == (0, "")
    assert outcome(second)[0] == 1


@pytest.mark.parametrize("number, cause, status", [
    (signal.SIGTERM, "the server is stopping", 0),
    (signal.SIGKILL, "the master has ended", -signal.SIGKILL),
])
def test_the_end_of_the_server_fails_the_waiting_commands(stalled, number, cause, status):
    server, first = stalled
    second = ask(server)
    assert server.stop(number) == status
    assert outcome(first) == outcome(second) == (1, f"tpoold: reload failed: {cause}\n")


def test_a_command_that_has_left_does_no_harm(stalled, tmp_path):
    server, command = stalled
    os.kill(command.pid, signal.SIGKILL)
    outcome(command)
    (tmp_path / "stall").unlink()
    server.wait_log("INFO reloaded")


def test_a_missing_process_is_named():
    beyond_any_pid = 2**31 - 1
    assert "No such process" in failure_of(run_tpoold("--reload", beyond_any_pid), 1)


def test_a_reload_warns_once_of_each_change_that_is_overridden(start, conf):
    conf.write_text("threads = 3\nqueue = 5\nmax-body = 1k\nname = a\n")
    server = start("-c", conf, "-t2", "--max-body=2k", "--name=b", "--set", "key=1",
                   env={"TPOOLD_QUEUE": 4})
    conf.write_text("threads = 6\nqueue = 7\nmax-body = 1024\nname = b\nset = key=hunter2\n")
    reload(server)
    reload(server)
    assert re.findall(r"WARN .*/conf:(.*)", server.log) == [
        "1: threads has changed, but the flag --threads overrides it",
        "2: queue has changed, but TPOOLD_QUEUE overrides it",
        "5: set has changed, but the flag --set overrides it",
    ]
