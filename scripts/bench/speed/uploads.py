"""/upload, beside libh2o and beside `openssl sha256` reading the same bytes from a socket."""

import json
import os
import socket
import subprocess
import time
from dataclasses import replace

from bench import probe
from bench.contenders import H2O, TPOOLD
from bench.run import Run
from bench.server import Server, connect
from bench.speed.checks import Check
from bench.speed.cliffs import cliff, in_every_placement
from bench.speed.compare import Comparison, judge
from bench.table import median_and_spread
from bench.tools import BenchError, on_server_core
from bench.work import MIB, UPLOAD_PATH, Wire, Work, head, size_name, size_word

MEBIBYTES = 512
TARGET = 0.9


def _send(client: socket.socket, block: bytes) -> None:
    for _ in range(MEBIBYTES):
        client.sendall(block)


def _to_tpoold(server: Server, block: bytes) -> tuple[float, str]:
    """The MiB a second, and the hash."""
    lines = ["PUT /upload HTTP/1.1", "Host: localhost", f"Content-Length: {MEBIBYTES * MIB}"]
    with connect(server.address) as client:
        start = time.monotonic()
        client.sendall(head(lines))
        _send(client, block)
        reply = json.loads(probe.read_reply(client))
        return MEBIBYTES / (time.monotonic() - start), reply["sha256"]


def _to_openssl(block: bytes) -> tuple[float, str]:
    command = on_server_core(["openssl", "sha256", "-r"])
    with socket.create_server(("127.0.0.1", 0)) as listener:
        with connect(listener.getsockname()[1]) as client, listener.accept()[0] as source:
            peer = subprocess.Popen(command, stdin=source.fileno(), stdout=subprocess.PIPE)
            start = time.monotonic()
            _send(client, block)
            client.shutdown(socket.SHUT_WR)
            output, _ = peer.communicate()
            return MEBIBYTES / (time.monotonic() - start), output.decode().partition(" ")[0]


def _beside_openssl(run: Run) -> tuple[str, str]:
    block = os.urandom(MIB)
    ours, theirs = [], []
    with TPOOLD.start(run, Work()) as server:
        for _ in range(run.rounds):
            our_rate, our_hash = _to_tpoold(server, block)
            their_rate, their_hash = _to_openssl(block)
            if our_hash != their_hash:
                raise BenchError(f"tpoold's hash is {our_hash}, and OpenSSL's {their_hash}")
            ours.append(our_rate)
            theirs.append(their_rate)
    ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
    result = f"{median_and_spread(ours, ' MiB/s')}, or {median_and_spread(ratios, '×')}"
    return result, judge(ratios, TARGET)


def _odd(kind: str, title: str, size: int, work: Work) -> Comparison:
    name, title = f"upload-{kind}-{size_word(size)}", f"`/upload` of {size_name(size)}{title}"
    return cliff(name, title, replace(work, path=UPLOAD_PATH, body_bytes=size), H2O)


MANY, FEW = Work(connections=37), Work(connections=3, pumped=True)

ROWS: list[Comparison | Check] = [
    _odd("plain", "", 1001, MANY),
    *in_every_placement(_odd("plain", "", 70_001, MANY)),
    _odd("plain", "", 5_000_003, FEW),
    _odd("chunked", ", chunked", 5_000_003, replace(FEW, chunked=True)),
    _odd("tls", ", over TLS", 1_000_003, Work(Wire.TLS, connections=3)),
    _odd("http2", ", over HTTP/2", 1_000_003, Work(Wire.HTTP2, connections=3)),
    Check("upload-hash", "`/upload`, beside `openssl sha256`", f"{TARGET}×", _beside_openssl),
]
