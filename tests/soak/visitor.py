"""A client that makes visits of every kind, and keeps an account of each."""

import contextlib
import itertools
import json
import random
import socket
import ssl
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from client import PATIENCE, Client, Reply, request
from harness import Server

from bench.tools import BenchError
from soak.accounts import POOL_REFUSALS, Claim, Visit
from soak.questions import Question

HOST = "127.0.0.1"
NAME_HEADER = "X-Request-Id"
BROKEN = EOFError, ConnectionError, ssl.SSLError

# A client that leaves may be too late to stop the refusal of its request.
LEFT = POOL_REFUSALS | {"cancelled"}


@dataclass
class Site:
    """A server in one round, as its clients know it."""

    ports: dict[str, int]
    tls: ssl.SSLContext
    is_restless: bool
    is_reloaded: bool = False  # From now on, a change or a sequence may have been dropped.
    cleared: float = 0  # A time after the last reset, which clears the record.
    # Addresses on loopback, for clients that have no other way to differ.
    sources: Iterator[str] = field(default_factory=lambda: map("127.0.1.{}".format, range(1, 255)))


class Visitor:
    def __init__(self, site: Site, name: str) -> None:
        self.site = site
        self.dice = random.Random(name)
        self.names = (f"{name}.{number}" for number in itertools.count())
        self.visits: list[Visit] = []
        self.at_rest = contextlib.ExitStack()  # Closed when the server has nothing left to do.

    def pause(self, most_seconds: float = 0.01) -> None:
        time.sleep(self.dice.choice([0, self.dice.uniform(0, most_seconds)]))

    def begin(self, port: int) -> Visit:
        self.visits.append(visit := Visit(port, began=time.monotonic()))
        return visit

    @contextlib.contextmanager
    def connect(self, kind: str = "", source: str = "") -> Iterator[tuple[Client, Visit]]:
        """By default to HTTP, plain or over TLS. If the connection breaks, the visit says so."""
        kind = kind or self.dice.choice(["http", "http", "https"])
        sock = socket.create_connection((HOST, self.site.ports[kind]), PATIENCE, (source, 0))
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        visit = self.begin(sock.getsockname()[1])
        visit.certain["accepted"] = 1
        if kind == "https":
            sock = self.site.tls.wrap_socket(sock, server_hostname="localhost",
                                             do_handshake_on_connect=False)
        try:
            with Client(sock) as client:
                yield client, visit
        except BROKEN as error:
            visit.failure = repr(error)
        visit.ended = time.monotonic()

    def leave(self, client: Client) -> None:
        self.dice.choice([client.close, client.reset])()

    def claim(self, visit: Visit) -> tuple[Claim, dict[str, str]]:
        """A new request's claim, and the header that names it."""
        visit.claims.append(claim := Claim(next(self.names)))
        return claim, {NAME_HEADER: claim.name}

    def spell(self, visit: Visit, question: Question) -> tuple[Claim, bytes]:
        """A new request in HTTP/1."""
        claim, name = self.claim(visit)
        headers = question.headers | name
        return claim, request(question.path, question.method, headers, question.body)

    def ask(self, client: Client, visit: Visit, question: Question) -> Reply:
        claim, data = self.spell(visit, question)
        reply = client.send(data).reply()
        hear(claim, question, reply)
        return reply

    def ask_alone(self, question: Question) -> Reply | None:
        """On a new connection, and so of any worker. None if that broke."""
        with self.connect() as (client, visit):
            return self.ask(client, visit, question)
        return None


def expect(is_true: object, what: str) -> None:
    if not is_true:
        raise BenchError(what)


def call_admin(server: Server, visitor: Visitor, method: str, path: str, body: object) -> bool:
    """Whether the change was made. A kill or a reload may get in its way, or drop its stub."""
    try:
        reply = server.get(path, method, body=json.dumps(body) if body else "", kind="admin")
    except BROKEN:
        expect(visitor.site.is_restless, f"{method} {path} broke its connection")
        return False
    if reply.status in (404, 503) and visitor.site.is_reloaded:
        return False
    expect(reply.status in (200, 201), f"{method} {path} got {reply}")
    return True


def settle(claim: Claim, status: int | None, *outcomes: str) -> None:
    claim.is_seen, claim.status, claim.outcomes = True, status, frozenset(outcomes)


def is_refusal(claim: Claim, reply: Reply) -> bool:
    """Whether the pool had no room. If so, that settles the claim."""
    if reason := reply.headers.get("x-tpoold-refused"):
        expect(reason in POOL_REFUSALS and reply.status == 503, f"{claim.name} got {reply}")
        settle(claim, reply.status, reason)
    return bool(reason)


def hear(claim: Claim, question: Question, reply: Reply) -> None:
    claim.body_bytes = len(reply.body)
    if not is_refusal(claim, reply):
        expect((reply.status, reply.body) == question.otherwise
               or (reply.status == question.status and question.is_right(reply.body)),
               f"{claim.name}: {question.path} got {reply.status} {reply.body[:200]!r}")
        settle(claim, reply.status, "served")


def ends_connection(reply: Reply) -> bool:
    return bool(reply.headers.get("connection") == "close")
