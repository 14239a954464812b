"""The two accounts of a round: what the clients saw, and what the server says."""

from collections import Counter
from dataclasses import dataclass, field

POOL_REFUSALS = frozenset({"queue_full", "queue_timeout", "queue_target"})


def route_counter(route: str, status: int, outcome: str) -> str:
    return f"route {status} {outcome} at {route}"


@dataclass
class Claim:
    """What a client knows of one request. At first, that is only that it was sent."""

    name: str
    is_seen: bool = False  # Some of a reply came, so the server must know it.
    status: int | None = None
    outcomes: frozenset[str] = frozenset()  # Those that fit what the client saw.
    body_bytes: int | None = None
    is_fault: bool = False  # It asks its handler to cut the reply.


@dataclass
class Visit:
    """One connection, or one socket's datagrams."""

    port: int
    claims: list[Claim] = field(default_factory=list)
    # How much it must have added to counters, and how much more it may have.
    certain: Counter[str] = field(default_factory=Counter)
    possible: Counter[str] = field(default_factory=Counter)
    failure: str | None = None  # How it broke, if the client had no warning.
    began: float = 0
    ended: float = 0


@dataclass(frozen=True)
class Kill:
    worker: int
    ports: frozenset[int]  # Of the clients that it had.
    time: float


@dataclass(frozen=True)
class Entry:
    """A request in the record or the access log. Each has one member that the other lacks."""

    name: str
    worker: int
    status: int
    outcome: str
    route: str = ""
    body_bytes: int = 0


@dataclass
class Books:
    """What the server has added in a round."""

    record: list[Entry]
    log: list[Entry]
    counters: Counter[str]
