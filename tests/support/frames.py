"""WebSocket over a Client: any frame can be sent, and frames are read strictly."""

from client import request, to_bytes

CONTINUATION, TEXT, BINARY, CLOSE, PING, PONG = 0, 1, 2, 8, 9, 10
MASK = b"\x37\xfa\x21\x3d"

# The example of RFC 6455, 1.3.
HANDSHAKE = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Version": 13,
             "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ=="}
PROOF = "s3pPLMBiTxaQ9kYGzzhZRbK+xOo="


def upgrade(path="/websocket/echo", headers=()):
    """The bytes of the request. A header whose value is None is left out."""
    fields = HANDSHAKE | dict(headers)
    return request(path, headers={k: v for k, v in fields.items() if v is not None})


def length(size, flag=0):
    if size < 126:
        return bytes([flag | size])
    if size < 1 << 16:
        return bytes([flag | 126]) + size.to_bytes(2, "big")
    return bytes([flag | 127]) + size.to_bytes(8, "big")


def frame_head(opcode, size, final=True):
    return bytes([0x80 * final | opcode]) + length(size, 0x80) + MASK


def frame(opcode, payload=b"", final=True):
    payload = to_bytes(payload)
    size = len(payload)
    masked = int.from_bytes(payload, "big") ^ int.from_bytes((MASK * (size // 4 + 1))[:size], "big")
    return frame_head(opcode, size, final) + masked.to_bytes(size, "big")


def fragments(opcode, parts):
    return b"".join(frame(CONTINUATION if number else opcode, part, number == len(parts) - 1)
                    for number, part in enumerate(parts))


def close_frame(code, reason=b""):
    return frame(CLOSE, code.to_bytes(2, "big") + to_bytes(reason))


class WebSocket:
    """Of a Client whose 101 has been read."""

    def __init__(self, client):
        self.client = client

    def send(self, *frames):
        self.client.send(b"".join(frames))
        return self

    def read(self):
        """The opcode and the payload of the next frame, which must be whole and unmasked."""
        first, second = self.client.read(2)
        more = self.client.read({126: 2, 127: 8}.get(second, 0))
        size = int.from_bytes(more, "big") if more else second
        assert first & 0xf0 == 0x80 and bytes([second]) + more == length(size)
        return first & 0x0f, self.client.read(size)

    def expect(self, opcode, payload=b""):
        got = self.read()
        assert got[0] == opcode and len(got[1]) == len(to_bytes(payload)), (got[0], got[1][:200])
        assert got[1] == to_bytes(payload)
        return self

    def echo(self, text="still there"):
        return self.send(frame(TEXT, text)).expect(TEXT, text)

    def expect_close(self, code, reason=""):
        """A Close whose reason has those words. Answers it, and then nothing may follow."""
        opcode, payload = self.read()
        assert (opcode, int.from_bytes(payload[:2], "big")) == (CLOSE, code), payload[:200]
        assert reason in payload[2:].decode()
        self.send(close_frame(code)).client.expect_close()
        self.client.close()


def open_websocket(client, path="/websocket/echo", headers=()):
    reply = client.send(upgrade(path, headers)).reply()
    assert (reply.status, reply.headers.get("sec-websocket-accept")) == (101, PROOF), reply
    return WebSocket(client)
