"""HUP replaces the workers, and loses nothing whether it succeeds or fails."""

import os
import re
import shlex
import signal
import subprocess

import pytest
from client import PATIENCE, Client, open_socket
from control import (failure_of, is_refused, reload, reload_fully, stalled_worker, stalling,
                     wait_count, with_and_without_master, worker_of)
from harness import BUILD, HAS_SYSTEMD, SANITIZED, TPOOLD, environment, run_tpoold, wait_until
from procfs import descriptors

UNIT = (BUILD / "scripts/deploy/tpoold.service").read_text()


@pytest.fixture
def conf(tmp_path):
    (path := tmp_path / "tpoold.conf").write_text("threads = 2\n")
    return path


@pytest.mark.parametrize("header", ["Connection: keep-alive", "Connection: close"])
def test_reloads_under_wrk_fail_no_request_and_leave_nothing_behind(start, header):
    server = start("-w", 2, "-t", 2)
    held = descriptors(server.pid)
    wrk = subprocess.Popen(["wrk", "-t1", "-c8", "-d2m", f"-T{PATIENCE}s", "-H", header,
                            server.url()], stdout=subprocess.PIPE, text=True)
    try:
        server.wait_stats(lambda stats: stats["requests"] > 0)
        for _ in range(25 if SANITIZED else 100):
            reload(server)
        wait_until(lambda: len(server.workers()) == 2, "the old workers leaving")
    finally:
        wrk.send_signal(signal.SIGINT)
        output, _ = wrk.communicate(timeout=PATIENCE)
    assert re.search(r"[1-9]\d* requests in", output), output
    assert "Socket errors" not in output and "Non-2xx" not in output, output
    wait_until(lambda: descriptors(server.pid) == held, "the master's descriptors settling")


def test_threads_queue_and_workers_change_while_old_work_finishes(start, conf):
    server = start("-c", conf, gated=True)
    addresses, [held] = server.addresses, server.hold(1)
    conf.write_text("threads = 3\nqueue = 4\nworkers = 2\n")
    reload(server)
    assert "capacity 14 = 2 workers x (3 threads + 4 queue)" in server.log
    assert len(server.workers()) == 3 and server.addresses == addresses
    server.gate.release()
    assert held.reply().status == 200
    held.close()
    server.wait_stats(queue_limit=8)


def test_listeners_come_go_and_change_their_kind(start, conf, tmp_path):
    conf.write_text(f"http = 0, unix:{tmp_path}/gone, unix:{tmp_path}/kept\nadmin = 0\n")
    server = start("-c", conf, listen=())
    http, admin = server.address(), server.address("admin")
    conf.write_text(f"echo = {http}, unix:{tmp_path}/kept, unix:{tmp_path}/new\n")
    reload_fully(server)
    assert is_refused(admin) and not (tmp_path / "gone").exists()
    assert server.addresses["echo"] == [http, f"unix:{tmp_path}/kept", f"unix:{tmp_path}/new"]
    for address in server.addresses["echo"]:
        with Client(open_socket(address)) as client:
            client.send("ping").expect("ping")


@pytest.mark.parametrize("removed", ["0", "unix:{}/gone"])
def test_a_removed_listeners_backlog_is_served_and_a_kept_ones_is_left(start, conf, removed):
    settings = f"max-connections = 1\nhttp = unix:{conf.parent}/kept\n"
    conf.write_text(f"{settings}http = {removed.format(conf.parent)}\n")
    server = start("-c", conf, listen=())
    kept, gone = server.addresses["http"]
    old = worker_of(server.connect())  # and it has no room for another
    waiting = [Client(open_socket(address)).ask("/whoami") for address in [kept] * 2 + [gone] * 3]
    conf.write_text(settings)
    reload(server)
    served_by_old = []
    for client in waiting:
        with client:
            served_by_old.append(client.reply().json()["pid"] == old)
    assert served_by_old == [False] * 2 + [True] * 3


def test_a_listener_can_widen_to_every_interface_and_narrow_again(start, conf):
    conf.write_text("http = 0\n")
    server = start("-c", conf, listen=())
    port = server.port()
    conf.write_text(f"http = :{port}\n")
    reload_fully(server)
    assert not is_refused(f"127.0.0.2:{port}")
    conf.write_text(f"http = {port}\n")
    reload_fully(server)
    assert server.address() == f"127.0.0.1:{port}" and server.get().status == 200


@pytest.mark.parametrize("line, cause", [
    ("threads = many", "tpoold.conf:2: threads = 'many'"),
    ("pidfile = other.pid", "a change of pidfile needs a restart"),
    ("echo = unix:ports.json", "is not a socket"),
    ("log-file = no/such/folder", "--log-file no/such/folder"),
    ("handler = ports.json", "ports.json"),
])
def test_a_failed_reload_says_why_and_changes_nothing(start, conf, line, cause):
    server = start("-c", conf, listen=("http",))
    workers, client = server.workers(), server.connect()
    conf.write_text(f"admin = unix:new.sock\n{line}\n")
    reload(server, "reload failed")
    assert cause in server.wait_log("reload failed.*")[0]
    wait_until(lambda: server.workers() == workers)
    assert client.get().status == 200 and not (server.folder / "new.sock").exists()
    conf.write_text("")
    reload(server)


def test_a_config_that_came_through_a_pipe_is_not_read_as_empty(start):
    reader, writer = os.pipe()
    os.write(writer, b"threads = 2\n")
    os.close(writer)
    server = start("-c", "/dev/stdin", stdin=reader)
    os.close(reader)
    reload(server, "is a pipe, which cannot be read again")


def test_hups_during_a_reload_make_one_more(start, tmp_path):
    server = start("-t", 2, *stalling("start", stall := tmp_path / "stall"))
    [old] = server.workers()
    stall.touch()
    for _ in range(10):
        reload(server, "reloading on SIGHUP")
    stalled_worker(server)
    assert len(server.workers()) == 2 and server.get("/pid").text == str(old)
    stall.unlink()
    wait_count(server, "INFO reloaded", 2)
    server.wait_stats(lambda stats: len(stats["workers"]) == 1, worker_starts=3)


def test_a_reload_waits_while_three_generations_drain(start):
    server = start("-t", 2, gated=True)
    held = []
    for _ in range(3):
        held += server.hold(1)
        reload(server)
        server.wait_stats(lambda stats: sum(w["state"] == "serving" for w in stats["workers"]) == 1)
    reload(server, "reloading on SIGHUP, once the workers of an earlier reload have drained")
    assert server.stats()["worker_starts"] == 4
    server.gate.open()
    for client in held:
        assert client.reply().status == 200
        client.close()
    wait_count(server, "INFO reloaded", 4)


def test_a_reload_that_hangs_times_out(start, conf, tmp_path):
    server = start("-c", conf, *stalling("start", stall := tmp_path / "stall"))
    server.may_lose_workers = True
    stall.touch()
    conf.write_text("start-timeout = 50ms\n")
    reload(server, "not ready within --start-timeout")
    assert server.get("/pid").status == 200


def test_a_reload_that_hangs_does_not_hold_up_a_stop(start, tmp_path):
    server = start(*stalling("start", stall := tmp_path / "stall"))
    stall.touch()
    server.signal(signal.SIGHUP)
    stalled_worker(server)
    assert server.stop() == 0


def test_a_hup_during_a_stop_says_that_it_is_ignored(start):
    server = start(gated=True)
    [held] = server.hold(1)
    server.signal(signal.SIGTERM)
    server.wait_log("stopping on SIGTERM")
    reload(server, "SIGHUP is ignored: the server is stopping")
    server.gate.open()
    assert held.reply().status == 200


@with_and_without_master
@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGUSR1])
def test_hup_and_usr1_do_not_end_a_server_that_is_starting(start, tmp_path, mode, number):
    (stall := tmp_path / "stall").touch()
    server = start("-t", 2, *mode, *stalling("start", stall), wait=False)
    stalled_worker(server)
    server.signal(number)
    stall.unlink()
    server.wait_listening()
    assert server.get("/pid").status == 200


# --reload, and what a reload says about the settings.


def test_the_unit_waits_for_a_notice_only_from_a_build_that_sends_one():
    assert re.findall(r"^Type=(.*)", UNIT, re.M) == ["notify" if HAS_SYSTEMD else "exec"]


def systemctl_reload(server):
    [command] = re.findall(r"^ExecReload=.*/tpoold\" (.*)", UNIT, re.M)
    return run_tpoold(*shlex.split(command.replace("$MAINPID", str(server.pid))))


@pytest.fixture
def empty_conf(tmp_path):
    (path := tmp_path / "conf").write_text("")
    return path


def test_the_unit_reloads_and_prints_no_setting(start, empty_conf):
    server = start("-c", empty_conf)
    empty_conf.write_text("name = second\nset = password=hunter2")
    done = systemctl_reload(server)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert "INFO reloaded" in server.log and "hunter2" not in server.log


@pytest.mark.parametrize("content, cause", [
    ("threads = none", "conf:1: threads = 'none'"),
    ("set = password hunter2", "conf:1: set = '...': expected KEY=VALUE"),
    ("fallback = /nowhere", "no route has that path"),
])
def test_a_failed_reload_fails_the_command(start, empty_conf, content, cause):
    server = start("-c", empty_conf)
    empty_conf.write_text(content)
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
def stalled(start, empty_conf, tmp_path):
    """A server, and a command whose reload is held in a start hook."""
    server = start("-c", empty_conf, *stalling("start", stall := tmp_path / "stall"))
    stall.touch()
    command = ask(server)
    stalled_worker(server)
    return server, command


def test_each_command_waits_for_a_reload_that_began_after_it(stalled, empty_conf, tmp_path):
    server, first = stalled
    empty_conf.write_text("threads = none")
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


def test_a_reload_warns_once_of_each_change_that_is_overridden(start, empty_conf):
    empty_conf.write_text("threads = 3\nqueue = 5\nmax-body = 1k\nname = a\n")
    server = start("-c", empty_conf, "-t2", "--max-body=2k", "--name=b", "--set", "key=1",
                   env={"TPOOLD_QUEUE": 4})
    empty_conf.write_text("threads = 6\nqueue = 7\nmax-body = 1024\nname = b\nset = key=hunter2\n")
    reload(server)
    reload(server)
    assert re.findall(r"WARN .*/conf:(.*)", server.log) == [
        "1: threads has changed, but the flag --threads overrides it",
        "2: queue has changed, but TPOOLD_QUEUE overrides it",
        "5: set has changed, but the flag --set overrides it",
    ]
