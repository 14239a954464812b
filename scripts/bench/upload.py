"""/upload, beside `openssl sha256` reading the same bytes from a socket."""

import json
import os
import socket
import subprocess
import time

from bench import probe
from bench.checks import Check
from bench.compare import judge
from bench.contenders import TPOOLD
from bench.run import Run
from bench.server import Server, connect
from bench.table import median_and_spread
from bench.tools import BenchError, on_server_core
from bench.work import MIB, Work, head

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


def upload_speed(run: Run) -> tuple[str, str]:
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


UPLOAD = Check("upload", "`/upload`, beside `openssl sha256`", f"{TARGET}×", upload_speed)
