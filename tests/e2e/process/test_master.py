"""The master and its workers: starting, dying and being replaced."""

import os
import re
import resource
import signal
import socket
import subprocess

import pytest
from control import (failure_of, is_refused, needs_root, stalled_worker, stalling, status_of,
                     wait_count, wait_gone, worker_of)
from harness import SANITIZED, module, run_tpoold, wait_until


def test_start_up_logs_the_capacity_and_each_listener(start):
    server = start("-w", 3, "-t", 2, "-q", 5)
    assert len(server.workers()) == 3
    assert SANITIZED or status_of(server.pid)["Threads"] == ["1"]
    assert "capacity 21 = 3 workers x (2 threads + 5 queue)" in server.log
    for kind in ("http", "echo", "admin"):
        assert f"listening {kind} {server.address(kind)}\n" in server.log


@pytest.mark.skipif(SANITIZED, reason="a sanitizer's own memory fits under no cap")
@pytest.mark.parametrize("limit, letter", [(resource.RLIMIT_AS, "v"), (resource.RLIMIT_DATA, "d")])
def test_threads_that_do_not_fit_a_memory_limit_blame_their_stacks(limit, letter):
    def confine():
        resource.setrlimit(resource.RLIMIT_STACK, (4 << 20, 4 << 20))
        resource.setrlimit(limit, (300 << 20, 300 << 20))

    done = run_tpoold("--http", "127.0.0.1:0", "-t", 100, preexec_fn=confine)
    assert (done.returncode, done.stderr) == (
        1, "tpoold: cannot start 100 pool threads: Resource temporarily unavailable. Each thread's "
        "stack takes 4096 KiB, or 409600 KiB for --threads 100, of the 307200 KiB that "
        f"ulimit -{letter} allows: lower --threads or ulimit -s, or raise that limit\n")


def test_no_master_is_one_process_that_outlives_a_hup(start):
    server = start("--no-master")
    server.signal(signal.SIGHUP)
    server.wait_log("SIGHUP is ignored")
    assert (server.workers(), worker_of(server.connect())) == ([], server.pid)


def test_the_master_loads_no_module(start):
    server = start("--handler", module("stall"))
    mapped = [open(f"/proc/{pid}/maps").read() for pid in (server.pid, *server.workers())]
    assert ["memfd:" in maps for maps in mapped] == [False, True]


def test_a_killed_worker_costs_only_its_own_connections(start):
    server = start("-w", 2, "-t", 2)
    clients = {}
    wait_until(lambda: clients.update({worker_of(c := server.connect()): c}) or len(clients) == 2)
    victim, survivor = clients
    server.kill(victim)
    assert server.get().status == 200
    assert worker_of(clients[survivor]) == survivor
    wait_until(clients[victim].is_hung_up)
    server.wait_log(rf"worker {victim} was killed by SIGKILL \(signal 9\); starting another\n")
    server.wait_stats(lambda stats: len(stats["workers"]) == 2)


def test_a_connection_waits_in_the_backlog_for_the_replacement(start, tmp_path):
    server = start(*stalling("start", stall := tmp_path / "stall"))
    stall.touch()
    server.kill(*server.workers())
    replacement = stalled_worker(server)
    client = server.connect().ask("/pid")
    stall.unlink()
    assert client.reply().text == str(replacement)


def test_a_worker_that_keeps_failing_is_retried_with_back_off(start, tmp_path):
    down = tmp_path / "down"
    server = start("-t", 1, "--handler", module("hooks"), "--set", f"fail_start={down}")
    down.touch()
    server.kill(*server.workers())
    wait_count(server, "starting another", 8)
    down.unlink()
    waits = re.findall(r"starting another(?: in (\w+))?\n", server.log)
    assert waits[:8] == [""] * 5 + ["50ms", "100ms", "200ms"]
    assert "the database is down" in server.log
    assert server.get("/threads").status == 200


def test_term_to_one_worker_replaces_it_and_loses_nothing(start):
    server = start(gated=True)
    [old], [held] = server.workers(), server.hold(1)
    os.kill(old, signal.SIGTERM)
    wait_until(lambda: worker_of(server.connect()) != old)
    server.gate.release()
    assert held.reply().status == 200


def test_workers_leave_with_the_master_and_free_the_port_first(start, tmp_path):
    server = start("-w", 2, "--pidfile", tmp_path / "pid", "--drain-delay", "1h", gated=True)
    workers, [held] = server.workers(), server.hold(1)
    assert server.stop(signal.SIGKILL) == -signal.SIGKILL
    wait_until(lambda: is_refused(server.address()))
    successor = start("--http", server.address(), "--pidfile", tmp_path / "pid", listen=())
    assert successor.get().status == 200
    server.gate.release()
    assert held.reply().status == 200
    held.close()
    wait_gone(*workers)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_worker_that_hangs_in_start_up_ends_with_the_master(start, tmp_path, number):
    server = start(*stalling("start", tmp_path), wait=False)
    worker = stalled_worker(server)
    assert server.stop(number) == (-number if number == signal.SIGKILL else 0)
    wait_gone(worker)


def test_a_worker_that_is_never_ready_fails_the_start(tmp_path):
    done = run_tpoold("--http", 0, "--start-timeout", "50ms", "--log-level", "error",
                      *stalling("start", tmp_path))
    assert "not ready within --start-timeout" in failure_of(done, 1)


def test_a_port_in_use_gets_one_line_and_status_1():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        line = failure_of(run_tpoold("--http", port), 1)
    assert f"--http 127.0.0.1:{port}: Address already in use" in line


def test_inherited_signal_settings_and_closed_streams_do_no_harm(start):
    def spoil():
        for number in (signal.SIGCHLD, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        os.closerange(0, 3)

    server = start("--access-log", "-", preexec_fn=spoil)
    assert server.get().status == 200
    assert server.stop(signal.SIGINT) == 0


@needs_root
def test_as_process_1_it_collects_orphans_and_obeys_signals(start, tmp_path):
    unshare = ["unshare", "--pid", "--fork", "--mount-proc"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode != 0:
        pytest.skip("cannot make a PID namespace here")

    os.mkfifo(fifo := tmp_path / "fifo")
    leave_a_child = ["sh", "-c", f'(read -r _ <"{fifo}") & exec "$@"', "sh"]
    server = start(prefix=unshare + leave_a_child)
    [server.pid], group = server.workers(), server.pid
    try:
        assert status_of(server.pid)["NSpid"][-1] == "1" and len(server.workers()) == 2
        fifo.write_text("\n")
        wait_until(lambda: len(server.workers()) == 1, "the stranger being collected")
        assert server.get().status == 200
    finally:
        os.kill(server.pid, signal.SIGTERM)
        server.pid = group
    assert server.wait() == 0


# Workers that ask to be replaced cannot pile up.


def states(stats):
    return sorted(worker["state"] for worker in stats["workers"])


def test_a_stuck_worker_serves_on_while_three_others_drain(start):
    server = start("--handler-timeout=100ms", "--drain-timeout=0", "--io-timeout=0", gated=True)
    server.may_lose_workers = True
    uploads = []
    for count in range(1, 5):
        # An unfinished upload keeps its worker from leaving.
        upload = server.connect()
        upload.send("POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 1\r\n"
                    "Expect: 100-continue\r\n\r\n")
        upload.expect("HTTP/1.1 100 Continue\r\n\r\n")
        uploads.append(upload)
        assert server.get("/gate").status == 504
        wait_count(server, "has a stuck handler", count)
        server.wait_stats(lambda stats: states(stats) == ["draining"] * min(count, 3) + ["serving"])

    last = int(server.wait_log(r"worker (\d+) .* once an earlier one has drained")[1])
    with server.connect() as client:
        assert worker_of(client) == last
    assert len(server.workers()) == 4

    server.gate.open()
    uploads[0].close()
    server.wait_stats(worker_starts=5)
    uploads[3].send("x")
    assert uploads[3].reply().text == "x"
    uploads[3].close()
    wait_until(lambda: last not in server.workers(), "the last stuck worker's end")
