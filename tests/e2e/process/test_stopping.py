"""TERM and QUIT finish all that was accepted; INT does not wait."""

import os
import random
import signal
import socket

import pytest
from client import request
from control import (is_refused, stalled_worker, stalling, wait_gone,
                     with_and_without_master)
from harness import wait_until


@with_and_without_master
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGQUIT])
def test_a_stop_with_a_full_queue_answers_every_accepted_request(start, mode, number):
    server = start("-t", 2, "-q", 3, *mode, gated=True)
    held = server.hold(5)
    assert server.get("/gate").status == 503
    server.signal(number)
    wait_until(lambda: is_refused(server.address("echo")))
    server.signal(number)
    server.gate.open()
    for client in held:
        assert client.reply().status == 200
        client.expect_close()
        client.close()
    assert server.wait() == 0
    assert " stopped served=5 refused=" in server.log.splitlines()[-1]


def test_an_echo_stream_gets_back_what_it_sent(start):
    server = start("-t", 1, gated=True)
    data = random.Random(1).randbytes(50_000)
    stream = server.connect("echo").send("first").expect("first")
    [held] = server.hold(1)
    stream.send(data)
    server.signal(signal.SIGTERM)
    wait_until(lambda: is_refused(server.address()))
    server.gate.open()
    assert stream.read_to_end() == data
    assert held.reply().status == 200


@with_and_without_master
def test_at_the_drain_timeout_it_logs_what_it_cut_and_fails(start, mode, tmp_path):
    server = start("-t", 1, "--drain-timeout", "50ms", "--pidfile", tmp_path / "pid", *mode,
                   listen=("http", "admin"), gated=True)
    server.may_lose_workers = True
    server.hold(2)
    assert server.stop() == 1
    assert "--drain-timeout has passed: cut 2 connections" in server.log
    assert " stopped served=0 " in server.log.splitlines()[-1]
    assert not (tmp_path / "pid").exists()


@with_and_without_master
@pytest.mark.parametrize("draining", [False, True])
def test_int_stops_at_once_and_keeps_the_log(start, mode, draining):
    server = start("--drain-timeout", 0, "--access-log", *mode, gated=True)
    workers, [held] = server.workers(), server.hold(1)
    if draining:
        server.signal(signal.SIGTERM)
        wait_until(lambda: is_refused(server.address()))
    else:
        server.get("/status/204")
    assert server.stop(signal.SIGINT) == 0
    wait_gone(*workers)
    wait_until(held.is_hung_up)
    assert draining or "status=204" in server.log


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_to_the_whole_group_is_a_clean_stop(start, number):
    server = start("-w", 3, "-t", 2)
    os.killpg(server.pid, number)
    assert server.wait() == 0
    assert "ERROR" not in server.log


def test_a_worker_that_hangs_on_its_way_out_is_killed(start, tmp_path):
    server = start("--drain-timeout", "1ms", *stalling("stop", tmp_path))
    server.may_lose_workers = True
    assert server.stop() == 1
    assert f"worker {stalled_worker(server)} was killed, as it had not left" in server.log


@pytest.mark.parametrize("family", ["tcp", "unix"])
def test_no_client_can_connect_once_the_backlog_has_been_served(start, family):
    """Here a suspended worker still has the socket. So does one that a reload is starting."""
    address = "127.0.0.1:0" if family == "tcp" else "unix:socket"
    server = start("-w", 2, "--http", address, listen=())
    address = server.address().replace("unix:socket", f"unix:{server.folder}/socket")
    worker = server.workers()[0]
    with server.frozen(worker):
        server.signal(signal.SIGTERM)
        wait_until(lambda: server.workers() == [worker], "the other worker's end")
        assert is_refused(address)
    assert server.wait() == 0
    assert "ERROR" not in server.log


def test_clients_that_ask_for_nothing_are_no_cut_work(start):
    server = start("--drain-timeout", "50ms")
    kept, silent, http2 = server.connect(), server.connect(), server.connect_http2()
    echo = server.connect("echo").send("hi").expect("hi")
    assert kept.get().status == 200
    http2.sync()
    for client in kept, echo, http2.raw:  # Or its kernel might put off the acknowledgement.
        client.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
    assert server.stop() == 0
    assert "ERROR" not in server.log
    for client in kept, silent, echo:
        client.expect_close()


def test_the_drain_timeout_resets_a_connection_whose_streams_are_unfinished(start):
    server = start("-t", 1, "--drain-timeout", "50ms", "--access-log", gated=True)
    server.may_lose_workers = True
    client = server.connect_http2()
    streams = [client.open("/gate") for _ in range(2)]
    server.wait_stats(busy=1, queue_depth=1)
    client.sync()
    assert server.stop() == 1
    with pytest.raises(ConnectionResetError):
        client.read_to_end()
    assert (client.goaways, [stream.blocks for stream in streams]) == ([], [[], []])
    assert "--drain-timeout has passed: cut 1 connection" in server.log
    assert " stopped served=0 refused=2 " in server.log.splitlines()[-1]


# A drain ends a busy connection, even one that always has input beyond its request.


def drain_with_a_request_held(server, sent):
    client = server.connect().send(sent)
    server.wait_stats(busy=1)
    server.signal(signal.SIGTERM)
    wait_until(lambda: server.get("/readyz", kind="admin").status == 503, "the drain")
    server.gate.open()
    return client


def closes(reply):
    return reply.headers.get("connection") == "close"


def test_an_empty_line_after_a_body_does_not_keep_the_connection(start):
    sent = request("/gate", "POST", body="x") + b"\r\n"
    assert closes(drain_with_a_request_held(start(gated=True), sent).reply())


def test_a_pipeline_that_is_cut_mid_request_is_told_to_close(start):
    sent = request("/gate") + request()[:5]
    assert closes(drain_with_a_request_held(start(gated=True), sent).reply())


@pytest.mark.parametrize("mode", [(), ("--no-master",)])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_the_ports_file_goes_with_the_server(start, mode, number):
    server = start(*mode)
    server.stop(number)
    assert not (server.folder / "ports.json").exists()


def test_a_successors_ports_file_stays(start):
    server = start()
    (server.folder / "next").write_text("{}")
    (server.folder / "next").replace(server.folder / "ports.json")
    server.stop()
    assert (server.folder / "ports.json").read_text() == "{}"
