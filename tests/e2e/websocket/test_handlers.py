"""WebSockets through tpoold.h, as tests/modules/messages.c uses them."""

import pytest

from frames import (BINARY, CLOSE, PING, PONG, TEXT, close_frame, frame, open_websocket, upgrade)
from harness import module, wait_until

FLAGS = "--handler", module("messages")


def greeted(server, path="/commands"):
    return open_websocket(server.connect(), path).expect(TEXT, "hello")


def wait_counts(server, **counts):
    wait_until(lambda: server.get("/counts").json() == counts, f"{counts}")


@pytest.fixture(scope="module")
def shared(start_shared):
    return start_shared(*FLAGS)


def test_a_handler_accepts_with_headers_or_refuses_with_a_reply(shared):
    client = shared.connect()
    assert client.send(upgrade("/commands", {"X-Unwelcome": 1})).reply().status == 401
    assert client.get("/commands").text == "plain"
    assert client.send(upgrade("/unflagged")).reply().text == "plain"
    assert client.send(upgrade("/commands")).reply().headers["x-welcome"] == "yes"


@pytest.mark.parametrize("size", [0, 5, 100_000])
def test_a_step_sends_any_number_of_messages(shared, size):
    payload = (bytes(range(256)) * 400)[:size]
    ws = greeted(shared).send(frame(BINARY, payload), frame(TEXT, "next"))
    ws.expect(BINARY, payload).expect(BINARY, payload).expect(TEXT, "next")


def test_the_last_step_closes_normally(shared):
    open_websocket(shared.connect(), "/once").expect(TEXT, "only this").expect_close(1000)
    greeted(shared).send(frame(TEXT, "end")).expect_close(1000)


def test_a_close_cuts_its_reason_at_a_character_and_cancels_the_next_step(start):
    server = start(*FLAGS)
    ws = greeted(server).send(frame(TEXT, "close " + "é" * 100), frame(TEXT, "unheard"))
    ws.expect(CLOSE, (4000).to_bytes(2, "big") + "é".encode() * 61)
    ws.client.expect_close()  # though it does not answer
    wait_counts(server, heard=1, cancelled=1)


@pytest.mark.parametrize("kind, words", [
    ("text", "not UTF-8"), ("type", "neither"), ("null", "is NULL"), ("code", "code 1005"),
    ("status", "set a status"), ("again", "accepted a WebSocket"), ("write", "wrote a body")])
def test_a_mistake_is_logged_and_closes_after_the_earlier_answers(start, kind, words):
    server = start(*FLAGS)
    ws = greeted(server).send(frame(TEXT, "before"), frame(TEXT, f"mistake {kind}"))
    ws.expect(TEXT, "before").expect_close(1011)
    server.wait_log(f"/commands .*{words}")


def test_a_message_with_a_nul_is_no_string(shared):
    greeted(shared).send(frame(TEXT, "a\0b")).expect_close(1011)


def test_a_route_limits_its_messages(shared):
    greeted(shared, "/short").echo("x" * 10).send(frame(TEXT, "x" * 11)).expect_close(1009)


def test_pings_are_answered_while_a_step_runs_and_while_one_waits(start):
    server = start(*FLAGS, gated=True)
    ws = greeted(server).send(frame(TEXT, "gate"))
    server.wait_stats(busy=1)
    ws.send(frame(TEXT, "nap 60000"), frame(PING, "runs")).expect(PONG, "runs")
    server.gate.release()
    ws.expect(TEXT, "gate")
    wait_counts(server, heard=2, cancelled=0)
    ws.send(frame(PING, "waits")).expect(PONG, "waits")
    ws.send(close_frame(1000)).expect_close(1000)
    wait_counts(server, heard=2, cancelled=1)


def test_messages_sent_before_a_close_reach_a_slow_handler(start):
    """Though all of them together take longer than it may stop reading."""
    server = start(*FLAGS, "--io-timeout", "1s")
    naps = [frame(TEXT, "nap 20")] * 60
    ws = greeted(server).send(*naps, frame(TEXT, "last"), close_frame(1000))
    ws.expect(TEXT, "last").expect_close(1000)
    wait_counts(server, heard=61, cancelled=1)


def test_a_close_waits_for_unread_messages_only_so_long(start):
    server = start(*FLAGS, "--io-timeout", "100ms")
    ws = greeted(server).send(frame(TEXT, "nap 60000"))
    wait_counts(server, heard=1, cancelled=0)
    ws.send(frame(TEXT, "unheard"), close_frame(1000)).expect_close(1000)
    wait_counts(server, heard=1, cancelled=1)


def test_a_handler_that_never_reads_does_not_hold_up_a_close(start):
    server = start(*FLAGS, "--io-timeout", "1h")
    ws = open_websocket(server.connect(), "/ticks").expect(TEXT, "tick").expect(TEXT, "tick")
    ws.send(frame(TEXT, "unheard"), close_frame(3000))
    while (got := ws.read()) == (TEXT, b"tick"):
        pass
    assert got == (CLOSE, (3000).to_bytes(2, "big"))
    wait_counts(server, heard=0, cancelled=1)


def test_a_client_that_vanishes_cancels_the_next_step(start):
    server = start(*FLAGS)
    greeted(server).client.reset()
    greeted(server).client.close()
    wait_counts(server, heard=0, cancelled=2)
    server.wait_stats(cancelled=2, websockets=0)


def test_a_step_past_the_handler_timeout_closes(start):
    server = start(*FLAGS, "--handler-timeout", "1s", gated=True)
    greeted(server).send(frame(TEXT, "gate")).expect_close(1011, "--handler-timeout")
    server.gate.release()
    server.wait_stats(handler_timeout=1)


def test_a_slow_step_does_not_wait_for_the_messages_that_came_with_its_own(start):
    server = start(*FLAGS, gated=True)
    ws = greeted(server).send(frame(TEXT, "gate") * 2)
    server.wait_stats(busy=1)
    server.get("/sleep/2ms")
    server.gate.release()
    ws.expect(TEXT, "gate")
    server.gate.release()
    ws.expect(TEXT, "gate")


def test_a_drain_does_not_wait_for_messages_that_no_step_asks_for(start):
    server = start(*FLAGS)
    ws = open_websocket(server.connect(), "/ticks").send(frame(BINARY, bytes(1000)) * 40)
    server.process.terminate()
    while (last := ws.read())[0] != CLOSE:
        pass
    assert last[1][:2] == (1001).to_bytes(2, "big")


def test_a_drain_lets_a_running_step_answer_and_ends_a_waiting_one(start):
    server = start(*FLAGS, gated=True)
    waiting = greeted(server).send(frame(TEXT, "nap 60000"))
    running = greeted(server).send(frame(TEXT, "gate"))
    wait_counts(server, heard=2, cancelled=0)
    server.process.terminate()
    waiting.expect_close(1001)
    server.gate.release()
    running.expect(TEXT, "gate").expect_close(1001)
    assert server.wait() == 0
