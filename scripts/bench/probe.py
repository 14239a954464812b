"""Single requests: to check that a server does the work, before it is timed."""

import functools
import hashlib
import http.client
import itertools
import re
import socket
import ssl

from bench import http2, websocket
from bench.server import Address, connect
from bench.tools import BenchError
from bench.work import GREETING, UPLOAD_PATH, Wire, Work


def exchange(client: socket.socket, request: bytes) -> bytes:
    """The body of the reply, which must be a 200, or a 206 for a range."""
    client.sendall(request)
    return read_reply(client)


def read_reply(client: socket.socket) -> bytes:
    with http.client.HTTPResponse(client) as reply:
        try:
            reply.begin()
            body = reply.read()
        except http.client.HTTPException as error:
            raise BenchError(f"broken reply: {error!r}") from error
        if reply.status not in (200, 206):
            raise BenchError(f"status {reply.status}: {body[:80]!r}")
        return body


def first_exchange(client: socket.socket, work: Work) -> bytes:
    """On a new connection of any wire but the echo stream. Returns the body of the reply."""
    if work.wire.is_http2:
        return http2.exchange(client, work)
    if work.wire is Wire.WEBSOCKET:
        return b"".join(payload for _, payload in websocket.exchange(client, work))
    if work.wire is Wire.UDP:
        client.send(work.body())
        return client.recv(1 << 16)
    return exchange(client, work.request())


def reply_body(address: Address, work: Work) -> bytes:
    with open_connection(address, work.wire) as client:
        return first_exchange(client, work)


def verify(address: Address, work: Work) -> None:
    if work.wire is Wire.ECHO:
        return  # The pump counts every byte.
    body = reply_body(address, work)
    if work.download_bytes and len(body) != work.download_bytes:
        raise BenchError(f"{len(body)} bytes came instead of {work.download_bytes}")
    if work.path == UPLOAD_PATH and hashlib.sha256(work.body()).hexdigest().encode() not in body:
        raise BenchError(f"wrong hash: {body[:120]!r}")
    is_known = work.path == "/" or work.wire in (Wire.GRPC, Wire.WEBSOCKET)
    if is_known and body != (work.body() or GREETING):
        raise BenchError(f"wrong reply of {len(body)} bytes: {body[:40]!r}")


def reply_bytes(address: Address, work: Work) -> int:
    """The size of the whole reply, with its head and framing."""
    with connect(address) as client:
        client.sendall(work.request())
        with client.makefile("rb") as stream:
            lines = list(itertools.takewhile(bytes.strip, stream))
            size = sum(map(len, lines)) + 2
            if length := re.search(rb"(?im)^content-length: *(\d+)", b"".join(lines)):
                return size + len(stream.read(int(length[1])))
            while True:
                line = stream.readline()
                size += len(line) + len(stream.read(int(line, 16) + 2))
                if int(line, 16) == 0:
                    return size


def open_connection(address: Address, wire: Wire) -> socket.socket:
    client = connect(address, udp=wire is Wire.UDP)
    return _tls_context(wire).wrap_socket(client) if wire.is_tls else client


@functools.cache
def _tls_context(wire: Wire) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE  # The run made the certificate a moment ago.
    if wire.is_http2:
        context.set_alpn_protocols(["h2"])
    return context
