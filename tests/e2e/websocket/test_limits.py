"""WebSockets under the server's bounds: the pool, deadlines, memory, drains and reloads."""

import contextlib
import json
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from control import reload
from frames import (BINARY, CLOSE, CONTINUATION, PING, PONG, TEXT, close_frame, fragments, frame,
                    frame_head, open_websocket, upgrade)
from harness import wait_until

KIB = 1024
MIB = 1024 * KIB


def flood(client, data):
    """Sends `data` over and over until the server takes no more. Returns how many bytes it took."""
    sent = 0
    client.sock.settimeout(0.2)
    with contextlib.suppress(TimeoutError):
        while sent < 256 * MIB:
            sent += client.sock.send(data[sent % len(data):])
    client.sock.settimeout(30)
    assert sent < 256 * MIB
    return sent


def test_a_full_pool_refuses_an_upgrade_and_pauses_an_open_one(start):
    server = start("-t", 1, "-q", 0, gated=True)
    ws = open_websocket(server.connect())
    server.hold(1)
    ws.send(frame(TEXT, "patient"), frame(PING)).expect(PONG)
    reply = server.connect().send(upgrade()).reply()
    assert (reply.status, reply.headers["x-tpoold-refused"]) == (503, "queue_full")
    assert ws.client.is_quiet()
    server.gate.release()
    ws.expect(TEXT, "patient")


def test_when_full_block_makes_both_wait(start):
    server = start("-t", 1, "-q", 0, "--when-full", "block", gated=True)
    ws = open_websocket(server.connect())
    server.hold(1)
    newcomer = server.connect().send(upgrade())
    server.wait_stats(connections=3)
    ws.send(frame(TEXT, "patient"))
    assert ws.client.is_quiet() and newcomer.is_quiet()
    server.gate.release()
    assert newcomer.reply().status == 101
    ws.expect(TEXT, "patient")


def test_messages_are_counted_and_the_whole_is_one_request(start):
    server = start("--access-log", "access", "--log-format", "json", "--proxy-protocol")
    client = server.connect().send("PROXY TCP4 192.0.2.7 192.0.2.1 1000 80\r\n")
    ws = open_websocket(client).echo("one").send(frame(PING), fragments(TEXT, ["t", "wo"]))
    ws.expect(PONG).expect(TEXT, "two")
    server.wait_stats(messages_in=2, messages_out=2, websockets=1, requests=0)
    ws.send(close_frame(1000)).expect_close(1000)
    assert server.wait_stats(websockets=0, requests=1)["responses"]["1xx"] == 1
    line = json.loads(wait_until((server.folder / "access").read_text, "the access log"))
    assert [line[key] for key in ("client", "target", "status", "bytes_in", "bytes_out")] == [
        "192.0.2.7", "/websocket/echo", 101, 6, 10]


def test_messages_that_arrive_together_come_back_together(start):
    ws = open_websocket(start().connect()).send(frame(TEXT, "x") * 100)
    assert ws.client.sock.recv(1000) == b"\x81\x01x" * 100


def test_a_scripted_route_may_be_the_echo(start):
    open_websocket(start("--route", "/chat /websocket/echo").connect(), "/chat").echo()


def test_a_fault_is_counted_and_its_cause_is_logged(start):
    server = start("--max-body", 10)
    open_websocket(server.connect()).send(b"\x81\x00").expect_close(1002, "not masked")
    ws = open_websocket(server.connect()).send(fragments(TEXT, ["12345", "67890"]))
    ws.expect(TEXT, "1234567890").send(fragments(TEXT, ["12345", "67890", "!"]))
    ws.expect_close(1009, "--max-body")
    server.wait_stats(bad_request=1, too_large=1, requests=0)
    server.wait_log("refused bad_request: a frame is not masked")


def test_only_the_echo_idle_timeout_ends_a_quiet_one(start):
    flags = "--idle-timeout", "--header-timeout", "--io-timeout"
    server = start(*(word for flag in flags for word in (flag, "1s")))
    ws = open_websocket(server.connect()).echo()
    server.connect().expect_close()
    ws.echo()

    server = start("--echo-idle-timeout", "100ms")
    open_websocket(server.connect()).expect_close(1001, "--echo-idle-timeout")


def test_pings_keep_it_open(start):
    server = start("--echo-idle-timeout", "1s")
    pinging, quiet = (open_websocket(server.connect()) for _ in range(2))
    wait_until(lambda: pinging.send(frame(PING)).expect(PONG) and not quiet.client.is_quiet())
    pinging.echo()


def test_a_message_that_stalls_is_closed_whatever_empty_fragments_come(start):
    server = start("--io-timeout", "100ms")
    open_websocket(server.connect()).send(frame(BINARY, bytes(50))[:-1]).expect_close(1008)
    ws = open_websocket(server.connect()).send(frame(TEXT, "a", False))
    empty = frame(CONTINUATION, final=False) * 1000
    wait_until(lambda: not ws.send(empty).client.is_quiet(), "the close")
    ws.expect_close(1008, "--io-timeout")
    server.wait_stats(client_timeout=2)


@pytest.mark.parametrize("opcode, answer", [(PING, PONG), (BINARY, BINARY)])
def test_a_flood_that_is_never_read_holds_little_and_loses_nothing(start, opcode, answer):
    server = start()
    one = frame(opcode, bytes(range(125)))
    ws = open_websocket(server.connect(receive_buffer=4096))
    count = flood(ws.client, one * 500) // len(one)
    assert server.stats()["buffered_bytes"] < 128 * KIB
    open_websocket(server.connect()).echo()
    ws.client.expect(bytes([0x80 | answer, 125, *range(125)]) * count)


def test_a_client_that_never_reads_is_reset(start):
    server = start("--io-timeout", "1s")
    ws = open_websocket(server.connect(receive_buffer=4096))
    with pytest.raises(ConnectionError):
        for _ in range(256):
            ws.send(frame(BINARY, bytes(100)) * 10_000)
    server.wait_stats(connections=0, websockets=0)


def test_a_pong_never_lands_inside_a_message(start):
    server = start()
    payload = bytes(range(256)) * 16 * KIB
    ws = open_websocket(server.connect(receive_buffer=4096)).send(frame(BINARY, payload))
    wait_until(lambda: not ws.client.is_quiet(), "the echo's start")
    received = server.stats()["bytes_in"]
    ws.send(frame(PING))
    server.wait_stats(bytes_in=received + len(frame(PING)))
    ws.expect(BINARY, payload).expect(PONG)


def test_an_idle_one_keeps_only_its_head(start):
    server = start()
    for _ in range(50):
        ws = open_websocket(server.connect()).echo("x" * 100_000).echo("x" * 9000)
        ws.send(frame(PING)).expect(PONG)
    server.wait_stats(lambda stats: stats["buffered_bytes"] <= 50 * 3000, websockets=50)


@pytest.mark.parametrize("fragmented", [0, 5, 10])
def test_ten_at_the_limit_take_turns_at_the_memory(serve, fragmented):
    server = serve("--max-body", "1M", "--max-buffered", "4M")
    payload = bytes(range(256)) * 4 * KIB
    whole = frame(BINARY, payload)
    in_parts = fragments(BINARY, [payload[at:at + 64 * KIB] for at in range(0, MIB, 64 * KIB)])
    sockets = [open_websocket(server.connect()) for _ in range(10)]

    def talk(number):
        for _ in range(3):
            sockets[number].send(in_parts if number < fragmented else whole).expect(BINARY, payload)

    with ThreadPoolExecutor(10) as threads:
        list(threads.map(talk, range(10)))
    assert not any(server.stats()["rejected"].values())


def test_a_large_message_waits_for_room_and_small_ones_pass(start):
    server = start("--max-buffered", "1M")
    payload = bytes(600 * KIB)
    large = frame(BINARY, payload)
    holder = open_websocket(server.connect()).send(large[:100])
    server.wait_stats(lambda stats: stats["buffered_bytes"] > len(payload))
    received = server.stats()["bytes_in"]
    waiter = open_websocket(server.connect()).send(large[:100])
    server.wait_stats(bytes_in=received + len(upgrade()) + 100)
    open_websocket(server.connect()).echo()
    assert server.stats()["buffered_bytes"] < MIB
    holder.send(large[100:]).expect(BINARY, payload)
    waiter.send(large[100:]).expect(BINARY, payload)


def test_a_message_that_could_never_fit_is_too_big(start):
    server = start("--max-buffered", "1M")
    ws = open_websocket(server.connect()).send(frame_head(BINARY, MIB), b"x")
    ws.expect_close(1009, "--max-buffered")
    ws = open_websocket(server.connect()).send(fragments(BINARY, [bytes(100 * KIB)] * 10))
    ws.expect_close(1009, "--max-buffered")


def test_a_trickle_gives_its_room_to_a_waiter(start):
    server = start("--max-buffered", "1M", "--io-timeout", "1s")
    payload = bytes(600 * KIB)
    holder = open_websocket(server.connect()).send(frame_head(BINARY, len(payload)))

    def is_served():
        ws = open_websocket(server.connect()).send(frame_head(BINARY, len(payload)), b"x")
        wait_until(lambda: not (holder.send(b"x").client.is_quiet() and ws.client.is_quiet()))
        return not holder.client.is_quiet()

    holder.send(b"x")
    server.wait_stats(lambda stats: stats["buffered_bytes"] > len(payload))
    wait_until(is_served)
    holder.expect_close(1008, "others need it")


def test_a_drain_closes_with_1001_but_lets_a_message_finish(serve):
    server = serve()
    message = frame(TEXT, "half sent")
    idle = open_websocket(server.connect())
    busy = open_websocket(server.connect()).send(frame(TEXT, "first"), message[:-3])
    busy.expect(TEXT, "first")
    server.signal(signal.SIGTERM)
    idle.expect_close(1001)
    busy.send(message[-3:]).expect(TEXT, "half sent").expect_close(1001)
    assert server.wait() == 0


@pytest.mark.parametrize("size, count", [(100, 400), (5000, 8), (20_000, 2)])
def test_a_drain_answers_the_messages_that_wait_in_the_socket(serve, size, count):
    server = serve()
    ws = open_websocket(server.connect()).echo()
    with server.frozen():
        ws.send(frame(BINARY, bytes(size)) * count)
        reload(server)
    for _ in range(count):
        ws.expect(BINARY, bytes(size))
    ws.expect_close(1001)


def test_a_client_that_never_pauses_does_not_hold_up_a_drain(start):
    server = start()
    ws = open_websocket(server.connect())
    message = frame(BINARY, bytes(5000))
    ws.send(message, message[:100]).read()
    server.signal(signal.SIGTERM)
    while ws.send(message[100:], message[:100]).read()[0] != CLOSE:
        pass
    ws.client.close()
    assert server.wait() == 0


def test_a_reload_closes_with_1001_and_the_next_worker_takes_over(start):
    server = start("-w", 2)
    sockets = [open_websocket(server.connect()).echo() for _ in range(4)]
    server.signal(signal.SIGHUP)
    for ws in sockets:
        ws.expect_close(1001)
    server.wait_stats(lambda stats: len(server.workers()) == 2, websockets=0, requests=4)
    open_websocket(server.connect()).echo()
