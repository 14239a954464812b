"""One shape of overload: its server, its clients, and the goodput that they get."""

import contextlib
import enum
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bench.overload import arrivals, proxies
from bench.overload.admin import await_workers
from bench.overload.arrivals import PATIENCE, SERVED, Arrival, Client, Protocol
from bench.run import Run
from bench.server import free_port, serving, spell
from bench.tools import BenchError, on_client_core
from bench.work import MIB, counted, size_name

SETTLING_SECONDS = 5 * PATIENCE
DEFAULT_THREADS = 32

# Beside the slow route of a mixed cell, so many trivial requests come for each of its own.
TRIVIAL_FOR_EACH = 10
TRIVIAL_PATH = "/sleep/0"

# What a cell may ask of the machine in a second, in small requests, and what else costs in those.
# It is about a third of a core, for the generator, the proxy and the server together.
AFFORDABLE = 2100
HANDSHAKE_COST = 5
MEBIBYTE_COST = 6

# A proxy has many clients. Without one, each worker is to get one connection, the least it needs.
CHANNELS_TO_A_PROXY = 32


class Route(enum.Enum):
    SLEEP = "sleep"
    BURN = "burn"
    MIXED = "mixed"


HANDLER_MS = {Route.SLEEP: 200, Route.BURN: 50, Route.MIXED: 500}


class Front(enum.Enum):
    DIRECT = "direct"
    HAPROXY = "haproxy"
    NGINX = "nginx"


class Body(enum.Enum):
    GET_1B = "get1b"
    GET_100K = "get100k"
    GET_1M = "get1m"
    POST_1B = "post1b"
    POST_100K = "post100k"
    POST_1M = "post1m"

    @property
    def size(self) -> int:
        return {"b": 1, "k": 100_000, "m": MIB}[self.value[-1]]

    @property
    def is_upload(self) -> bool:
        return self.value.startswith("post")


@dataclass(frozen=True)
class Cell:
    load: float  # A multiple of the capacity.
    protocol: Protocol
    body: Body
    route: Route
    workers: int
    front: Front

    @property
    def name(self) -> str:
        words = self.protocol.value, self.body.value, self.route.value, f"w{self.workers}"
        return "-".join([f"{self.load:g}x", *words, self.front.value])

    @property
    def title(self) -> str:
        body = f"{'uploads' if self.body.is_upload else 'replies'} of {size_name(self.body.size)}"
        return f"{body}, {counted(self.threads, 'thread')} a worker, {self.capacity:g} a second"

    @property
    def computes(self) -> bool:
        """Then the server has one core, which is its capacity, and all else has another."""
        return self.route is Route.BURN

    @property
    def threads(self) -> int:
        """In each worker: the default, unless the machine could not offer the load for so many."""
        if self.computes:
            return DEFAULT_THREADS
        each = 1 + HANDSHAKE_COST * (self.protocol is Protocol.TLS)
        carried = 1 if self.body.is_upload else 1 / self.load  # A refusal has no such body.
        cost = each * (1 + self._trivial_for_each) + MEBIBYTE_COST * carried * self.body.size / MIB
        in_all = AFFORDABLE / cost / self.load * HANDLER_MS[self.route] / 1000
        return min(DEFAULT_THREADS, int(in_all / self.workers))

    @property
    def capacity(self) -> float:
        """Requests a second, without the trivial ones."""
        return (1 if self.computes else self.workers * self.threads) * 1000 / HANDLER_MS[self.route]

    @property
    def _trivial_for_each(self) -> int:
        return TRIVIAL_FOR_EACH if self.route is Route.MIXED else 0

    @property
    def _reply_bytes(self) -> int:
        return 1 if self.body.is_upload else self.body.size

    def play(self, run: Run, seed: int) -> list[Client]:
        """The load lasts until every client of the measured seconds has its outcome."""
        stretches = SETTLING_SECONDS, run.seconds, PATIENCE
        draws = random.Random(f"{seed} {self.name}")
        rate = self.load * self.capacity
        endpoint = "burn" if self.computes else "sleep"
        path = f"/{endpoint}/{HANDLER_MS[self.route]}ms?size={self._reply_bytes}"
        upload_bytes = self.body.size if self.body.is_upload else 0
        plan = [Arrival(at, path, upload_bytes) for at in _poisson(draws, rate, stretches)]
        if trivial_rate := rate * self._trivial_for_each:
            plan += [Arrival(at, TRIVIAL_PATH) for at in _poisson(draws, trivial_rate, stretches)]

        channels = self.workers if self.front is Front.DIRECT else CHANNELS_TO_A_PROXY
        with self._serving(run) as port:
            clients = arrivals.play(run, port, plan, self.protocol, channels, self.computes)
        prefix_bytes = 5 if self.protocol is Protocol.GRPC else 0
        for client in _served(clients):
            if client.reply_bytes != prefix_bytes + self._reply_bytes:
                raise BenchError(f"a reply to {path} had {client.reply_bytes} bytes")
        return clients

    def goodput(self, clients: Sequence[Client], seconds: float) -> float:
        """As a share of the capacity, in so many seconds after the settling.

        A request at either edge counts by the part of its latency that lies inside. Otherwise a few
        that end together, as computing ones do, would move the figure by a tenth.
        """
        served = 0.0
        for client in _served(clients):
            start = client.arrival.at - SETTLING_SECONDS
            inside = min(start + client.latency, seconds) - max(start, 0)
            served += max(inside, 0) / client.latency
        return served / seconds / self.capacity

    @contextlib.contextmanager
    def _serving(self, run: Run) -> Iterator[int]:
        """Yields the port for clients."""
        port, admin, front_port = free_port(), free_port(), free_port()
        flags = ["--http", spell(port)]
        if self.protocol is Protocol.TLS and self.front is Front.DIRECT:
            certificate, key = map(str, run.certificate)
            flags = ["--https", spell(port), "--tls-cert", certificate, "--tls-key", key]
        if self.front is Front.HAPROXY:
            flags += ["--proxy-protocol"]
        if self.threads != DEFAULT_THREADS:
            flags += ["-t", str(self.threads)]
        flags += ["--admin", spell(admin), "-w", str(self.workers), *run.flags]

        with serving([run.binary, *flags], admin, pinned=self.computes):
            await_workers(admin, self.workers)
            if self.front is Front.DIRECT:
                yield port
                return
            if self.front is Front.HAPROXY:
                proxy = proxies.haproxy(run, self.protocol, front_port, port, admin)
            else:
                proxy = proxies.nginx(run, self.protocol, front_port, port)
            with serving(on_client_core(proxy, self.computes), front_port, pinned=False):
                yield front_port


def _served(clients: Sequence[Client]) -> Iterator[Client]:
    return (c for c in clients if c.status == SERVED and c.arrival.path != TRIVIAL_PATH)


def _poisson(draws: random.Random, rate: float, stretches: Sequence[float]) -> Iterator[float]:
    """Poisson arrivals, given that each stretch of so many seconds has the number expected of it.

    By chance alone, 1.25 times a small capacity could otherwise be no overload.
    """
    start = 0.0
    for seconds in stretches:
        yield from (start + draws.random() * seconds for _ in range(round(rate * seconds)))
        start += seconds
