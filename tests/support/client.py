"""A client that sends exactly the bytes it is given, and reads replies strictly."""

import json
import select
import socket
import ssl
import struct
from dataclasses import dataclass

# Ends a hang. No passing test waits this long.
PATIENCE = 30


def to_bytes(text):
    return text.encode() if isinstance(text, str) else text


def request(path="/", method="GET", headers=(), body=None):
    """The bytes of an HTTP/1.1 request. Headers are a dict, or pairs if names repeat."""
    fields = list(headers.items() if isinstance(headers, dict) else headers)
    names = {name.lower() for name, _ in fields}
    if "host" not in names:
        fields.insert(0, ("Host", "localhost"))
    if body is not None and not names & {"content-length", "transfer-encoding"}:
        fields.append(("Content-Length", len(to_bytes(body))))
    lines = [f"{method} {path} HTTP/1.1", *(f"{name}: {value}" for name, value in fields)]
    return to_bytes("\r\n".join(lines) + "\r\n\r\n") + to_bytes(body or b"")


@dataclass
class Reply:
    status: int
    fields: list
    body: bytes = b""

    @property
    def headers(self):
        """By lower-case name; `fields` keeps case, order and repeats."""
        return {name.lower(): value for name, value in self.fields}

    @property
    def text(self):
        return self.body.decode()

    def json(self):
        return json.loads(self.body)


def open_socket(address, receive_buffer=None):
    """Connects to HOST:PORT, [V6]:PORT or unix:PATH."""
    if address.startswith("unix:"):
        family, target = socket.AF_UNIX, address.removeprefix("unix:")
    else:
        host, _, port = address.rpartition(":")
        family = socket.AF_INET6 if host.startswith("[") else socket.AF_INET
        target = (host.strip("[]"), int(port))
    sock = socket.socket(family)
    try:
        if family != socket.AF_UNIX:
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if receive_buffer:
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, receive_buffer)
        sock.settimeout(PATIENCE)
        sock.connect(target)
    except OSError:
        sock.close()
        raise
    return sock


class Client:
    def __init__(self, sock):
        self.sock = sock
        self.unread = bytearray()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.sock.close()

    def half_close(self):
        # SSLSocket.shutdown would discard the TLS state that the reply still needs.
        socket.socket.shutdown(self.sock, socket.SHUT_WR)
        return self

    def reset(self):
        self.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close()

    def send(self, data):
        self.sock.sendall(to_bytes(data))
        return self

    def ask(self, path="/", method="GET", headers=(), body=None):
        """Sends a request, and leaves its reply to be read."""
        return self.send(request(path, method, headers, body))

    def get(self, path="/", method="GET", headers=(), body=None):
        return self.ask(path, method, headers, body).reply(to_head=method == "HEAD")

    def is_quiet(self):
        """Whether neither a byte nor a close has arrived so far."""
        if self.unread:
            return False
        self.sock.settimeout(0)
        try:
            self._receive()
            return False
        except (BlockingIOError, ssl.SSLWantReadError):
            return True
        except ConnectionResetError:
            return False
        finally:
            self.sock.settimeout(PATIENCE)

    def is_hung_up(self):
        """Whether the server's close or reset has arrived. Reads nothing."""
        poller = select.poll()
        poller.register(self.sock, select.POLLRDHUP)
        return bool(poller.poll(0))

    def read(self, size):
        while len(self.unread) < size:
            self._need_more()
        data = bytes(self.unread[:size])
        del self.unread[:size]
        return data

    def read_line(self):
        while (end := self.unread.find(b"\r\n")) < 0:
            self._need_more()
        return self.read(end + 2)[:-2]

    def read_to_end(self):
        while self._receive():
            pass
        return self.read(len(self.unread))

    def expect(self, data):
        assert self.read(len(to_bytes(data))) == to_bytes(data)
        return self

    def expect_close(self):
        """An orderly close, with no bytes before it."""
        assert self.read_to_end() == b""

    def reply(self, to_head=False):
        """Reads one reply; with to_head, only its head."""
        version, status, _ = self.read_line().split(b" ", 2)
        assert version == b"HTTP/1.1"
        reply = Reply(int(status), self._read_fields())
        if not (to_head or reply.status < 200 or reply.status in (204, 304)):
            reply.body = self._read_body(reply.headers)
        return reply

    def read_chunk(self):
        """One chunk of a body; the last is empty."""
        data = self.read(int(self.read_line(), 16))
        self.expect(b"\r\n")
        return data

    def _read_fields(self):
        lines = (line.decode("latin-1").split(":", 1) for line in iter(self.read_line, b""))
        return [(name, value.strip(" \t")) for name, value in lines]

    def _read_body(self, headers):
        if "transfer-encoding" in headers:
            assert headers["transfer-encoding"] == "chunked" and "content-length" not in headers
            return b"".join(iter(self.read_chunk, b""))
        if "content-length" in headers:
            return self.read(int(headers["content-length"]))
        return self.read_to_end()

    def _receive(self):
        data = self.sock.recv(1 << 18)
        self.unread += data
        return bool(data)

    def _need_more(self):
        if not self._receive():
            raise EOFError(f"the server closed the connection after {bytes(self.unread[:200])}")
