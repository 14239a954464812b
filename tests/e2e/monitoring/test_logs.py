"""The main log and the access log: their forms, rotation, and outputs that fail."""

import contextlib
import json
import os
import re
import signal
import socket

import pytest
from client import PATIENCE, request
from control import needs_root, reload_fully, wait_gone, with_and_without_master
from harness import wait_until


def test_json_lines_and_the_fields_of_the_access_log(start):
    server = start("--log-format", "json", "--access-log")
    reply = server.get('/sleep/5ms?q="\\', "POST", body="12345")
    assert server.stop() == 0
    lines = [json.loads(line) for line in server.log.splitlines()]
    [access] = [line for line in lines if line["message"] == "request"]
    expected = {"client": "127.0.0.1", "method": "POST", "target": '/sleep/5ms?q="\\',
                "status": 200, "bytes_in": 5, "bytes_out": len(reply.body)}
    assert expected.items() <= access.items()
    assert access["handler_us"] >= 5000 and access["queue_us"] >= 0
    assert {"message": "stopped", "served": 1, "refused": 0}.items() <= lines[-1].items()


def test_the_level_quiets_the_main_log_but_not_the_access_log(start):
    server = start("--log-level", "warn", "--access-log")
    server.get("/status/204")
    assert server.stop() == 0
    [line] = server.log.splitlines()
    assert "status=204" in line


def test_a_killed_worker_loses_no_line_of_the_access_log(start):
    server = start("--access-log")
    [worker], client = server.workers(), server.connect()
    for path in "/status/201", "/status/202", "/":  # The last may be answered and not yet logged.
        client.ask(path).reply()
    server.kill(worker)
    server.wait_log("was killed by SIGKILL")
    assert re.findall(r"status=20([12])", server.log) == ["1", "2"]


def test_the_access_log_can_go_to_standard_output_even_if_that_is_a_socket(start):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        server = start("--access-log", "-", stdout=theirs)
        server.get("/status/204")
        ours.settimeout(PATIENCE)
        assert b"status=204" in ours.recv(4096)
    assert "status=204" not in server.log


@pytest.mark.parametrize("flags", [
    ["-w", 2], ["--no-master"], pytest.param(["--user", "nobody"], marks=needs_root),
], ids=["master", "solo", "user"])
def test_usr1_reopens_both_logs_in_every_process(start, tmp_path, flags):
    main, access = tmp_path / "main", tmp_path / "access"
    server = start("--log-file", main, "--access-log", access, *flags)
    workers = server.workers() or [server.pid]
    for path in (main, access):
        path.rename(path.with_suffix(".1"))
    server.signal(signal.SIGUSR1)

    def all_write_to_the_new_file():
        server.get()
        return access.exists() and all(f"[{pid}]" in access.read_text() for pid in workers)

    wait_until(all_write_to_the_new_file)
    assert server.connect().send("nonsense\r\n\r\n").reply().status == 400
    wait_until(lambda: "bad_request" in main.read_text())


def test_a_log_that_cannot_be_reopened_stays_in_use(start, tmp_path):
    (folder := tmp_path / "logs").mkdir()
    server = start("--access-log", folder / "access")
    moved = folder.rename(tmp_path / "moved")
    server.signal(signal.SIGUSR1)
    server.wait_log("cannot reopen")
    server.get("/status/204")
    wait_until(lambda: "status=204" in (moved / "access").read_text())


def test_a_reload_can_move_the_log(start, tmp_path):
    (conf := tmp_path / "conf").write_text("")
    server = start("-c", conf)
    conf.write_text(f"log-file = {tmp_path}/moved\n")
    server.signal(signal.SIGHUP)
    wait_until(lambda: (tmp_path / "moved").exists() and
               "reloaded" in (tmp_path / "moved").read_text())


@with_and_without_master
def test_a_full_disk_costs_only_lines(start, mode):
    server = start("--log-file", "/dev/full", "--access-log", *mode)
    assert server.get().status == 200
    server.wait_stats(lambda stats: stats["log_dropped"] > 0)


def test_a_stalled_pipe_holds_up_no_request_reload_or_stop(start):
    reader, writer = os.pipe2(os.O_NONBLOCK)
    with contextlib.suppress(BlockingIOError):
        while os.write(writer, bytes(4096)):
            pass
    os.set_blocking(writer, True)
    with open(reader), open(writer, "w") as pipe:
        server = start("--access-log", stderr=pipe)
        client = server.connect()

        def drops_lines():
            client.send(request("/?" + "x" * 3000) * 50)
            assert all(client.reply().status == 200 for _ in range(50))
            return server.stats()["log_dropped"] > 0

        wait_until(drops_lines)
        client.close()
        server.signal(signal.SIGHUP)
        server.wait_stats(worker_starts=2)
        assert server.stop() == 0


def test_a_closed_pipe_kills_nothing(start):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe:
        server = start("--access-log", stderr=pipe)
    assert server.get().status == 200
    server.wait_stats(lambda stats: stats["log_dropped"] > 0, worker_starts=1)


def test_a_flood_of_errors_is_logged_once_a_second(start):
    server = start()
    for _ in range(200):
        with server.connect() as client:
            assert client.send("nonsense\r\n\r\n").reply().status == 400
    seconds = server.stats()["uptime_seconds"]
    reload_fully(server)
    assert 1 <= len(re.findall("bad_request", server.log)) <= seconds + 1


# The standard streams as log files, and the count of the master's dropped lines.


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
