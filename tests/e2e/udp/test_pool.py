"""UDP echo and the bounded pool: refusals, deadlines, memory, workers, reloads and stops."""

import errno
import os
import signal
from pathlib import Path

import pytest
from control import reload, reload_fully, wait_gone
from datagrams import (LISTEN, connect_udp, echo, numbered, outcomes, receive, received_so_far,
                       send_all, udp_socket)
from faults import Call, Faults
from harness import wait_until
from outside import repeating
from procfs import is_asleep

both_modes = pytest.mark.parametrize("when_full", ["reject", "block"])


@pytest.fixture
def held(start):
    """held(*flags) returns a server whose one thread is held, and a client."""
    def held(*flags, queue=0):
        server = start("-t", 1, "-q", queue, *flags, listen=LISTEN, gated=True)
        server.hold(1)
        return server, connect_udp(server)

    return held


def test_a_full_pool_drops_and_counts(held):
    server, client = held(queue=1)
    with server.frozen():
        send_all(client, numbered(70))
    server.wait_stats(queue_depth=1, queue_full=6, datagrams=outcomes(refused=6))
    server.gate.open()
    assert receive(client, 64) == numbered(64)
    echo(client, b"next")


def test_a_full_pool_pushes_back_under_block(held):
    server, client = held("--when-full", "block")
    client.send(b"first")
    before = wait_until(lambda: (stats := server.stats())["buffered_bytes"] > 1 << 20 and stats)
    send_all(client, numbered(200))
    assert server.stats()["bytes_in"] == before["bytes_in"] and received_so_far(client) == []
    server.gate.open()
    assert receive(client, 201) == [b"first", *numbered(200)]


@both_modes
@pytest.mark.parametrize("reason", ["queue_timeout", "queue_target"])
def test_a_batch_expires_in_the_queue(held, when_full, reason):
    server, client = held("--when-full", when_full, "--control", queue=4)
    server.change(**{reason: "20ms"})
    send_all(client, numbered(3))
    server.wait_stats(queue_depth=0, datagrams=outcomes(refused=3), **{reason: 3})
    assert received_so_far(client) == []


def test_a_datagram_beyond_max_buffered_is_dropped_and_small_ones_are_served(held):
    server, client = held("--max-buffered", "256k", queue=9)
    for queued in 1, 2, 3:
        client.send(bytes(60000))
        server.wait_stats(queue_depth=queued)
    send_all(client, [bytes(60000), b"small"])
    server.wait_stats(queue_depth=4, buffers_full=1, datagrams=outcomes(refused=1))
    server.gate.open()
    assert receive(client, 4) == [bytes(60000)] * 3 + [b"small"]


def test_short_buffers_push_back_under_block(held):
    server, client = held("--max-buffered", "128k", "--when-full", "block", queue=9)
    send_all(client, [bytes(60000)] * 3)
    server.wait_stats(queue_depth=1)
    assert server.stats()["datagrams"] == outcomes()
    server.gate.open()
    assert receive(client, 3) == [bytes(60000)] * 3


@both_modes
def test_a_full_worker_leaves_datagrams_to_another(held, when_full):
    server, client = held("-w", 2, "--when-full", when_full)
    for payload in numbered(200):
        echo(client, payload)


def test_a_worker_that_is_away_is_not_waited_for(held):
    server, client = held("-w", 2, queue=1)
    [idle] = [each["pid"] for each in server.stats()["workers"] if not each["threads"]["busy"]]
    with server.frozen(idle):
        client.send(b"hi")
        server.wait_stats(queue_depth=1)


@both_modes
def test_a_stop_answers_all_that_the_socket_holds(held, when_full):
    server, client = held("--when-full", when_full)
    [worker] = server.workers()
    with server.frozen():
        send_all(client, numbered(200))
        server.signal(signal.SIGTERM)
        wait_until(lambda: not holds_udp_socket(server.pid, client), "the master to let go")
        wait_until(lambda: is_asleep(server.pid), "the master to tell it")
    server.wait_stats(lambda stats: stats["workers"][0]["state"] == "draining")
    server.gate.open()
    assert receive(client, 200) == numbered(200)
    wait_gone(worker)
    assert server.wait() == 0


def holds_udp_socket(pid, client):
    address = f"0100007F:{client.getpeername()[1]:04X}"
    rows = map(str.split, Path("/proc/net/udp").read_text().splitlines())
    [inode] = [row[9] for row in rows if row[1] == address]
    return any(os.path.realpath(fd).endswith(f"[{inode}]")
               for fd in list(Path(f"/proc/{pid}/fd").iterdir()))


def test_a_stop_ends_while_datagrams_keep_coming(start):
    server = start("--drain-timeout", "off", listen=LISTEN)
    target = "127.0.0.1", server.port("udp-echo")
    with udp_socket() as client, repeating(lambda _: client.sendto(b"more", target)):
        receive(client)
        assert server.stop() == 0


def test_the_drain_timeout_counts_what_it_cuts(held):
    server, client = held("--drain-timeout", "50ms", queue=1)
    with server.frozen():
        send_all(client, numbered(3))
    server.wait_stats(queue_depth=1)
    server.may_lose_workers = True
    assert server.stop() == 1
    assert ", and datagrams" in server.log and " refused=4 " in server.log.splitlines()[-1]


def test_a_reload_answers_what_the_old_worker_has_read(held):
    server, client = held(queue=1)
    client.send(b"old")
    server.wait_stats(queue_depth=1)
    reload(server)
    server.wait_stats(lambda stats: "draining" in [each["state"] for each in stats["workers"]])
    echo(client, b"new")
    server.gate.open()
    assert receive(client) == [b"old"]


@pytest.mark.parametrize("old, new", [("127.0.0.1", ""), ("", "127.0.0.1"), ("0.0.0.0", "")])
def test_a_reload_moves_a_listener_and_answers_what_it_held(start, tmp_path, old, new):
    (conf := tmp_path / "conf").write_text(f"http = 0\nadmin = 0\nudp-echo = {old}:0")
    server = start("-c", conf, "-t", 1, "-q", 0, "--when-full", "block", listen=(), gated=True)
    server.hold(1)
    client = connect_udp(server)
    send_all(client, numbered(200))
    conf.write_text(f"http = 0\nadmin = 0\nudp-echo = {new}:{server.port('udp-echo')}")
    reload(server)
    server.wait_stats(lambda stats: "draining" in [each["state"] for each in stats["workers"]])
    echo(client, b"new")
    server.gate.open()
    assert receive(client, 200) == numbered(200)


def test_a_reload_removes_one_echo_and_keeps_its_twin(start, tmp_path):
    (conf := tmp_path / "conf").write_text("echo = 0\nudp-echo = 0")
    server = start("-c", conf, listen=())
    client = connect_udp(server)
    conf.write_text("udp-echo = 0")
    reload_fully(server)
    echo(client, b"kept")
    conf.write_text("echo = 0")
    reload_fully(server)
    with pytest.raises(ConnectionRefusedError):
        echo(client, b"gone")


@pytest.fixture
def faults(tmp_path):
    return Faults(tmp_path / "plan")


@pytest.mark.parametrize("period", [0, 1], ids=["one", "all_that_follow"])
def test_each_allocation_fails_in_turn(start, faults, period):
    server = start("-t", 1, listen=LISTEN, env=faults.env)
    client = connect_udp(server)
    server.stats()
    with faults.failing(Call.ALLOCATE, errno.ENOMEM, period=1):
        client.send(b"lost")
        server.wait_log("refused buffers_full")
    server.wait_stats(buffers_full=1, datagrams=outcomes(refused=1))

    sent = []

    def attempt():
        """It ends with an answer, or with a failure."""
        sent.append(b"%d" % len(sent))
        client.send(sent[-1])
        wait_until(lambda: answers.extend(received_so_far(client)) or sent[-1] in answers
                   or faults.count > 0)

    answers = []
    faults.each_in_turn(Call.ALLOCATE, errno.ENOMEM, attempt, period)
    counts = server.wait_stats(lambda stats: sum(stats["datagrams"].values()) == len(sent) + 1)
    answers += received_so_far(client)
    assert len(set(answers) & set(sent)) == len(answers) == counts["datagrams"]["echoed"]
    echo(client, b"whole")


@pytest.mark.parametrize("call, error", [
    (Call.WRITE, errno.EAGAIN), (Call.WRITE, errno.EINTR), (Call.READ, errno.ENOMEM),
])
def test_a_full_socket_or_a_failed_read_loses_nothing(start, faults, call, error):
    server = start(listen=LISTEN, env=faults.env)
    with faults.failing(call, error, period=2):
        echo(connect_udp(server), *numbered(200))
    assert faults.count > 0


def test_a_reply_that_cannot_be_sent_costs_no_other(start, faults):
    server = start(listen=LISTEN, env=faults.env)
    unlucky, lucky = connect_udp(server), connect_udp(server)
    with faults.failing(Call.WRITE, errno.ENETUNREACH):
        with server.frozen():
            unlucky.send(b"lost")
            lucky.send(b"kept")
        assert receive(lucky) == [b"kept"]
    server.wait_stats(datagrams=outcomes(echoed=1, failed=1))


def test_datagrams_that_the_kernel_drops_are_counted_once(start):
    server = start(listen=LISTEN)
    sock = connect_udp(server)
    for sent in 200, 400:
        with server.frozen():
            send_all(sock, [bytes(65000)] * 200)
        counts = server.wait_stats(lambda stats: sum(stats["datagrams"].values()) == sent)
        assert counts["datagrams"]["dropped"] > 0
        reload_fully(server)
