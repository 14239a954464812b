"""A client that has closed its connection costs no more work, and one that half-closed is served."""

import re
import time

import pytest
from client import Client
from harness import HAS_TLS, module, wait_until

BODIES = ("--handler", module("bodies"))
either_way = pytest.mark.parametrize("leave", [Client.close, Client.reset])


@pytest.fixture(params=["tcp", "tls", "unix"])
def serve(request, start, tmp_path):
    if request.param == "tls" and not HAS_TLS:
        pytest.skip("built without OpenSSL")

    def serve(*flags):
        unix = ("--http", f"unix:{tmp_path}/http") if request.param == "unix" else ()
        listen = {"tcp": ("http", "admin"), "tls": ("https", "admin"), "unix": ("admin",)}
        server = start(*flags, *unix, *BODIES, "--access-log", listen=listen[request.param],
                       gated=True)
        server.kind = "https" if request.param == "tls" else "http"
        return server

    return serve


@either_way
def test_a_waiting_request_gives_up_its_place_at_once_and_never_runs(serve, leave):
    server = serve("-t1", "-q3")
    first, second, leaver, last = server.hold(4)
    leave(leaver)
    server.wait_stats(cancelled=1, queue_depth=2)
    server.wait_log(r"target=/gate status=499 .* reason=cancelled")

    [newcomer] = server.hold(1)
    server.gate.open()
    assert [client.reply().text for client in (first, second, last, newcomer)] == list("1234")


def test_a_request_that_waits_for_room_is_dropped_too(serve):
    server = serve("-t1", "-q0", "--when-full=block")
    [first] = server.hold(1)
    server.connect().ask("/gate").close()
    server.wait_stats(cancelled=1)
    server.gate.open()
    assert (first.reply().text, server.get("/gate").text) == ("1", "2")


@either_way
def test_a_running_handler_sees_it(serve, leave):
    server = serve()
    client = server.connect().ask("/until-cancelled")
    server.wait_stats(busy=1)
    leave(client)
    server.wait_stats(lambda stats: stats["handler_seconds"]["count"] == 1,
                      busy=0, cancelled=1, requests=0)
    server.wait_log(r"status=499 .* reason=cancelled")


def test_a_delay_ends(serve):
    server = serve("--max-delay=1h")
    client = server.connect().ask("/delay/1h")
    server.wait_stats(lambda stats: stats["bytes_in"] > 0, busy=0)
    client.close()
    server.wait_stats(cancelled=1, connections=0)


def test_a_quiet_stream_ends_and_is_logged_as_it_was_sent(serve):
    server = serve()
    client = server.connect().ask("/begin-stream")
    assert client.reply(to_head=True).status == 200 and client.read_chunk() == b"first"
    client.close()
    assert server.wait_stats(cancelled=1, connections=0)["responses"]["2xx"] == 0
    server.wait_log(r"status=200 bytes_in=0 bytes_out=5 .* reason=cancelled")


def test_a_half_close_gets_its_whole_answer_after_the_early_bytes(serve):
    server = serve("-t1")
    running, waiting = server.hold(2)
    for client in (running, waiting):
        client.half_close()
        wait_until(lambda: not client.is_quiet(), "the start of the status line")
    server.gate.open()
    assert [client.reply().text for client in (running, waiting)] == ["1", "2"]
    server.wait_stats(requests=2, cancelled=0)


def test_a_half_close_gets_a_whole_refusal_after_them(start):
    server = start("-t1", "--control", gated=True)
    server.hold(1)
    server.change(queue_timeout="1s")
    reply = server.connect().ask("/").half_close().reply()
    assert reply.headers["x-tpoold-refused"] == "queue_timeout"


def test_a_half_close_in_a_quiet_stream_gets_a_leading_zero(start):
    client = start(*BODIES).connect().ask("/begin-stream")
    assert client.reply(to_head=True).status == 200 and client.read_chunk() == b"first"
    client.half_close().expect("0").reset()


def waste_runs(server, count):
    """Each client waits in the queue, gets the thread, and leaves before its run ends."""
    clients = server.hold(count + 1)
    time.sleep(1)  # A run counts as wasted only if its client had waited for longer than it took.
    for done, client in enumerate(clients[1:], 1):
        server.gate.release()
        server.gate.wait_arrivals(done + 1)
        client.reset()
        server.wait_stats(cancelled=done)


def test_auto_learns_from_wasted_runs_and_forgets_when_the_overload_ends(start):
    server = start("-t1", gated=True)
    waste_runs(server, 8)
    [last] = server.hold(1)
    server.gate.release()
    assert server.get("/gate").headers["x-tpoold-refused"] == "queue_target"
    assert server.stats()["learned_wait_seconds"] > 0

    server.gate.release()
    assert last.reply().status == 200
    server.wait_stats(learned_wait_seconds=0)


def test_off_learns_nothing(start):
    server = start("-t1", "--queue-target=off", gated=True)
    waste_runs(server, 8)
    server.hold(1)
    server.gate.release()
    stats = server.wait_stats(lambda stats: stats["handler_seconds"]["count"] == 9)
    assert stats["learned_wait_seconds"] == 0


def test_clients_that_leave_the_queue_change_nothing_for_the_others(start):
    server = start("-t1", gated=True)
    clients = server.hold(40)
    patient = clients[::4]
    for client in clients:
        if client not in patient:
            client.close()
    server.wait_stats(cancelled=30, queue_depth=9)
    server.gate.open()
    assert [int(client.reply().text) for client in patient] == list(range(1, 11))
    assert not re.search("refused", server.log)


def test_a_reset_that_comes_with_its_request_is_found_though_handlers_have_been_brief(start):
    server = start("-t", 2, gated=True)
    regular, leaver = server.connect(), server.connect()
    leaver.ask("/").reply()
    for _ in range(300):
        regular.ask("/sleep/0").reply()
    with server.frozen():
        leaver.ask("/gate").reset()
    server.wait_stats(cancelled=1)
