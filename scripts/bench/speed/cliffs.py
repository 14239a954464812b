"""Rows that look for a cliff: an odd size or placement at which tpoold is slow."""

from collections.abc import Iterator
from dataclasses import replace

from bench.contenders import TPOOLD, Contender
from bench.speed.compare import Comparison
from bench.work import Work

# A row under this share of its peer's rate needs a profile.
CLIFF = 0.6


def cliff(
    name: str, title: str, work: Work, *peers: Contender, ours: Contender = TPOOLD
) -> Comparison:
    return Comparison(name, title, work, CLIFF, ours, peers)


def in_every_placement(pinned: Comparison) -> Iterator[Comparison]:
    yield pinned
    for name, title, workers in ("unpinned", "unpinned", 1), ("workers-2", "on two workers", 2):
        work = replace(pinned.work, pinned=False, workers=workers)
        name, title = f"{pinned.name}-{name}", f"{pinned.title}, {title}"
        yield replace(pinned, name=name, title=title, work=work)
