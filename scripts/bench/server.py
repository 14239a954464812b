"""Starts a server on loopback, and stops it with all that it forked."""

import contextlib
import os
import random
import select
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.tools import BenchError, Command, on_server_core

PATIENCE_SECONDS = 30

# Below the range from which the kernel gives ports to clients, one of which could come first.
_ports = iter(random.sample(range(20000, 32768), 10000))

# A port of 127.0.0.1, or a Unix socket.
Address = int | Path


@dataclass(frozen=True)
class Server:
    pid: int
    address: Address

    def stop(self) -> None:
        """Asks it to end, and waits until it has. Otherwise it is killed."""
        os.kill(self.pid, signal.SIGTERM)
        handle = os.pidfd_open(self.pid)
        has_ended = select.select([handle], [], [], PATIENCE_SECONDS)[0]
        os.close(handle)
        if not has_ended:
            raise BenchError("the server did not stop")


def free_port() -> int:
    for port in _ports:
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            with socket.socket(type=socket.SOCK_DGRAM) as udp:
                udp.bind(("127.0.0.1", port))
            return port
    raise BenchError("no port is free")


def spell(address: Address) -> str:
    """As tpoold and nginx write it."""
    return f"unix:{address}" if isinstance(address, Path) else f"127.0.0.1:{address}"


def connect(address: Address, udp: bool = False) -> socket.socket:
    is_unix = isinstance(address, Path)
    family = socket.AF_UNIX if is_unix else socket.AF_INET
    client = socket.socket(family, socket.SOCK_DGRAM if udp else socket.SOCK_STREAM)
    client.settimeout(PATIENCE_SECONDS)
    try:
        client.connect(str(address) if is_unix else ("127.0.0.1", address))
    except OSError:
        client.close()
        raise
    return client


def read_exactly(client: socket.socket, size: int) -> bytes:
    data = bytearray()
    while len(data) < size:
        if not (more := client.recv(size - len(data))):
            raise BenchError("the server closed the connection")
        data += more
    return bytes(data)


@contextlib.contextmanager
def serving(
    command: Command, address: Address, pinned: bool = True, udp: bool = False
) -> Iterator[Server]:
    """Runs `command`, which stays in the foreground, and yields once `address` accepts."""
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            on_server_core(command, pinned), stdout=log, stderr=log, start_new_session=True
        )
        try:
            if not _comes_up(process, address, udp):
                log.seek(0)
                raise BenchError(f"{command[0]} did not start: {log.read().strip()}")
            yield Server(process.pid, address)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _comes_up(process: subprocess.Popen[bytes], address: Address, udp: bool) -> bool:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError), connect(address, udp) as client:
            if udp:  # Only an answer shows that something listens.
                client.send(b"?")
                client.recv(1)
            return True
        time.sleep(0.01)
    return False
