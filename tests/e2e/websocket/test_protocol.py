"""The echo follows RFC 6455: its handshake, its frames and its close."""

import random

import pytest

from client import request
from frames import (BINARY, CLOSE, CONTINUATION, HANDSHAKE, MASK, PING, PONG, PROOF, TEXT,
                    WebSocket, close_frame, fragments, frame, frame_head, open_websocket, upgrade)

SCRIPTS = "κόσμε ✓ 𝄞".encode()


@pytest.fixture
def ws(server):
    with server.connect() as client:
        yield open_websocket(client)


@pytest.mark.parametrize("path", ["/", "/websocket/echo", "/websocket/echo?x=1"])
def test_the_handshake_proves_the_key(server, path):
    client = server.connect().send(upgrade(path))
    reply = client.reply()
    assert reply.status == 101
    assert [field for field in reply.fields if field[0] != "Date"] == [
        ("Upgrade", "websocket"), ("Connection", "Upgrade"), ("Sec-WebSocket-Accept", PROOF)]
    WebSocket(client).echo()


def test_headers_as_browsers_write_them_are_understood(server):
    headers = {"Upgrade": "WebSocket", "Connection": "keep-alive, UPGRADE",
               "Sec-WebSocket-Protocol": "chat, other",
               "Sec-WebSocket-Extensions": "permessage-deflate"}
    reply = server.connect().send(upgrade(headers=headers)).reply()
    assert (reply.status, reply.headers["sec-websocket-protocol"]) == (101, "chat")
    assert "sec-websocket-extensions" not in reply.headers


@pytest.mark.parametrize("key", [None, "", "c2hvcnQ=", "!" * 24, "A" * 24, "A" * 4000])
def test_a_bad_key_is_refused(server, key):
    reply = server.connect().send(upgrade(headers={"Sec-WebSocket-Key": key})).reply()
    assert reply.status == 400 and "Sec-WebSocket-Key" in reply.text


@pytest.mark.parametrize("version", [None, 8, 14])
def test_another_version_is_told_which_to_use(server, version):
    reply = server.connect().send(upgrade(headers={"Sec-WebSocket-Version": version})).reply()
    assert (reply.status, reply.headers["sec-websocket-version"]) == (426, "13")


@pytest.mark.parametrize("asked", [
    request("/websocket/echo"),
    upgrade(headers={"Connection": None}),
    upgrade(headers={"Upgrade": "h2c"}),
    upgrade().replace(b"HTTP/1.1", b"HTTP/1.0"),
    request("/websocket/echo", headers=HANDSHAKE, body="x"),
], ids=["plain", "no connection", "h2c", "1.0", "body"])
def test_what_is_no_upgrade_is_told_what_is(server, asked):
    reply = server.connect().send(asked).reply()
    assert (reply.status, reply.headers["upgrade"]) == (426, "websocket")


def test_other_routes_and_methods_ignore_an_upgrade(server):
    client = server.connect()
    assert client.send(upgrade("/get")).reply().status == 200
    assert client.get("/", "POST", HANDSHAKE).text == "hello from tpoold\n"


@pytest.mark.parametrize("flags, origin, status", [
    ((), "http://localhost", 101),
    ((), "https://LocalHost", 101),
    ((), "http://localhost:81", 403),
    ((), "http://localhost.example", 403),
    ((), "null", 403),
    (("--cors-origin", "http://a.example"), "http://a.example", 101),
    (("--cors-origin", "http://a.example"), "http://b.example", 403),
    (("--cors-origin", "*"), "http://b.example", 101),
])
def test_a_page_of_another_origin_needs_cors_origin(start, flags, origin, status):
    reply = start(*flags).connect().send(upgrade(headers={"Origin": origin})).reply()
    assert reply.status == status
    assert ("--cors-origin" in reply.text) == (status == 403)


def test_requests_before_and_frames_after_an_upgrade_may_come_with_it(server):
    client = server.connect().send(request() * 2 + upgrade("/") + frame(TEXT, "early"))
    assert [client.reply().status for _ in range(3)] == [200, 200, 101]
    WebSocket(client).expect(TEXT, "early")


def test_a_request_after_an_upgrade_is_not_served(server):
    client = server.connect().send(upgrade("/") + request())
    assert client.reply().status == 101
    WebSocket(client).expect_close(1002)


@pytest.mark.parametrize("opcode", [TEXT, BINARY])
def test_messages_of_every_size_come_back(ws, opcode):
    for size in 0, 1, 125, 126, 127, 4096, *range(16370, 16390), 65535, 65536, 3_000_001:
        payload = random.Random(size).randbytes(size)
        payload = payload.hex().encode()[:size] if opcode == TEXT else payload
        ws.send(frame(opcode, payload)).expect(opcode, payload)


def test_fragments_are_joined_and_pings_between_them_are_answered(ws):
    ws.send(frame(TEXT, "a", False), frame(CONTINUATION, "", False), frame(PING, "between"))
    ws.expect(PONG, "between")
    ws.send(frame(CONTINUATION, "b")).expect(TEXT, "ab")
    parts = [bytes([number]) * 7001 for number in range(200)]
    ws.send(fragments(BINARY, parts)).expect(BINARY, b"".join(parts))


def test_a_character_may_span_fragments_and_packets(ws):
    for byte in fragments(TEXT, [bytes([byte]) for byte in SCRIPTS]):
        ws.send(bytes([byte]))
    ws.expect(TEXT, SCRIPTS)


def test_each_ping_is_answered_and_a_pong_is_not(ws):
    payloads = [b"", b"\xff" * 125, b"last"]
    ws.send(frame(PONG, "unasked"), *(frame(PING, payload) for payload in payloads))
    for payload in payloads:
        ws.expect(PONG, payload)


FAULTS = {
    "unmasked": (b"\x81\x01x", 1002),
    **{f"reserved bit {bit:x}": (frame(TEXT | bit, "x"), 1002) for bit in (0x10, 0x20, 0x40)},
    **{f"opcode {opcode}": (frame(opcode), 1002) for opcode in (3, 7, 11, 15)},
    "long ping": (frame(PING, bytes(126)), 1002),
    "fragmented ping": (frame(PING, final=False), 1002),
    "stray continuation": (frame(CONTINUATION, "x"), 1002),
    "message in a message": (frame(TEXT, "a", False) + frame(TEXT, "b"), 1002),
    "padded length": (b"\x82\xfe\x00\x01" + MASK + b"x", 1002),
    "negative length": (frame_head(BINARY, 1 << 63), 1002),
    "short close": (frame(CLOSE, b"\x03"), 1002),
    **{f"code {code}": (close_frame(code), 1002) for code in (0, 999, 1004, 1005, 1015, 5000)},
    "bad reason": (close_frame(1000, b"\xff"), 1007),
    "surrogate": (frame(TEXT, b"\xed\xa0\x80"), 1007),
    "cut character": (frame(TEXT, SCRIPTS[:-1]), 1007),
    "bad first fragment": (frame(TEXT, b"\xf4\x90\x80\x80", False), 1007),
    "bad end of long text": (frame(TEXT, b"a" * 100_000 + b"\xc0\x80"), 1007),
    "over the limit": (frame_head(BINARY, (64 << 20) + 1), 1009),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_closes_after_what_came_before_it(ws, fault):
    data, code = FAULTS[fault]
    ws.send(frame(TEXT, "before"), data, frame(TEXT, "after"))
    ws.expect(TEXT, "before").expect_close(code)


@pytest.mark.parametrize("code", [1000, 1003, 1007, 1014, 3000, 4999])
def test_a_close_is_answered_with_its_code_after_the_echoes(ws, code):
    ws.send(frame(TEXT, "before"), close_frame(code, SCRIPTS), frame(TEXT, "after"))
    ws.expect(TEXT, "before").expect(CLOSE, code.to_bytes(2, "big")).client.expect_close()


def test_a_close_needs_no_code_and_may_cut_a_message_short(ws):
    ws.send(frame(TEXT, "unfinished", False), frame(CLOSE))
    ws.expect(CLOSE).client.expect_close()


def test_a_client_that_half_closes_gets_its_echoes(ws):
    ws.send(frame(TEXT, "whole"), frame(TEXT, "cut short")[:-1]).client.half_close()
    ws.expect(TEXT, "whole").client.expect_close()


@pytest.mark.parametrize("origin, status", [("", 101), ("app", 101), ("10.0.0.1:80", 101), ("null", 403)])
def test_an_origin_that_no_browser_sends_is_let_in(server, origin, status):
    assert server.connect().send(upgrade(headers={"Origin": origin})).reply().status == status
