"""Whether default settings keep the goodput up, in every pair of the ways that overload varies."""

import itertools
import sys
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple

from bench.attempts import Attempts
from bench.overload import arrivals
from bench.overload.arrivals import REFUSED, SERVED, UNANSWERED, Client, Protocol
from bench.overload.arrivals import milliseconds, percentile_ms
from bench.overload.cell import SETTLING_SECONDS, Body, Cell, Front, Route
from bench.run import Run
from bench.table import markdown, verdict

LEAST_GOODPUT = {Route.SLEEP: 0.9, Route.BURN: 0.9, Route.MIXED: 0.85}
REFUSAL_P90_MS = 10
# Beyond this, a miss may be the generator's and not the server's.
LATENESS_P90_MS = 2

COLUMNS = (
    *("Cell", "Threads", "Capacity", "Goodput", "p90 of refusals"),
    *("Refused", "Left", "Failed", "p90 of lateness", "Verdict"),
)

DIMENSIONS: Sequence[Iterable[object]] = (1.25, 3, 10), Protocol, Body, Route, (1, 3), Front
CELLS = [
    Cell(10, Protocol.CLOSE, Body.POST_100K, Route.SLEEP, 3, Front.DIRECT),
    Cell(10, Protocol.CLOSE, Body.POST_1B, Route.SLEEP, 1, Front.HAPROXY),
    Cell(10, Protocol.CLOSE, Body.GET_1B, Route.SLEEP, 3, Front.NGINX),
    Cell(1.25, Protocol.KEEP_ALIVE, Body.POST_1M, Route.SLEEP, 3, Front.DIRECT),
    Cell(3, Protocol.KEEP_ALIVE, Body.GET_1B, Route.SLEEP, 1, Front.DIRECT),
    Cell(1.25, Protocol.KEEP_ALIVE, Body.POST_100K, Route.SLEEP, 3, Front.HAPROXY),
    Cell(3, Protocol.KEEP_ALIVE, Body.GET_1M, Route.SLEEP, 1, Front.HAPROXY),
    Cell(1.25, Protocol.KEEP_ALIVE, Body.POST_100K, Route.SLEEP, 3, Front.NGINX),
    Cell(3, Protocol.TLS, Body.POST_1M, Route.SLEEP, 1, Front.DIRECT),
    Cell(10, Protocol.TLS, Body.POST_100K, Route.SLEEP, 3, Front.HAPROXY),
    Cell(10, Protocol.TLS, Body.POST_1B, Route.SLEEP, 3, Front.NGINX),
    Cell(10, Protocol.HTTP2, Body.GET_1M, Route.SLEEP, 3, Front.DIRECT),
    Cell(3, Protocol.HTTP2, Body.GET_1B, Route.SLEEP, 3, Front.HAPROXY),
    Cell(1.25, Protocol.HTTP2, Body.POST_1M, Route.SLEEP, 3, Front.NGINX),
    Cell(3, Protocol.GRPC, Body.GET_100K, Route.SLEEP, 3, Front.DIRECT),
    Cell(3, Protocol.GRPC, Body.GET_100K, Route.SLEEP, 1, Front.HAPROXY),
    Cell(1.25, Protocol.GRPC, Body.POST_1B, Route.SLEEP, 3, Front.NGINX),
    Cell(3, Protocol.GRPC, Body.GET_1B, Route.SLEEP, 1, Front.NGINX),
    Cell(10, Protocol.CLOSE, Body.GET_100K, Route.BURN, 3, Front.HAPROXY),
    Cell(1.25, Protocol.CLOSE, Body.GET_1M, Route.BURN, 1, Front.NGINX),
    Cell(3, Protocol.KEEP_ALIVE, Body.POST_1B, Route.BURN, 1, Front.DIRECT),
    Cell(1.25, Protocol.TLS, Body.GET_1B, Route.BURN, 3, Front.DIRECT),
    Cell(3, Protocol.TLS, Body.POST_100K, Route.BURN, 1, Front.HAPROXY),
    Cell(10, Protocol.HTTP2, Body.POST_100K, Route.BURN, 1, Front.DIRECT),
    Cell(10, Protocol.HTTP2, Body.POST_1B, Route.BURN, 1, Front.HAPROXY),
    Cell(1.25, Protocol.HTTP2, Body.GET_100K, Route.BURN, 1, Front.NGINX),
    Cell(10, Protocol.GRPC, Body.POST_1M, Route.BURN, 3, Front.HAPROXY),
    Cell(10, Protocol.GRPC, Body.GET_1B, Route.BURN, 3, Front.NGINX),
    Cell(10, Protocol.CLOSE, Body.GET_1B, Route.MIXED, 1, Front.DIRECT),
    Cell(3, Protocol.CLOSE, Body.POST_1M, Route.MIXED, 1, Front.HAPROXY),
    Cell(1.25, Protocol.KEEP_ALIVE, Body.POST_100K, Route.MIXED, 3, Front.HAPROXY),
    Cell(10, Protocol.KEEP_ALIVE, Body.GET_100K, Route.MIXED, 1, Front.NGINX),
    Cell(1.25, Protocol.TLS, Body.GET_1M, Route.MIXED, 1, Front.DIRECT),
    Cell(1.25, Protocol.TLS, Body.GET_100K, Route.MIXED, 1, Front.HAPROXY),
    Cell(1.25, Protocol.TLS, Body.GET_1M, Route.MIXED, 1, Front.NGINX),
    Cell(3, Protocol.HTTP2, Body.POST_1B, Route.MIXED, 1, Front.DIRECT),
    Cell(3, Protocol.HTTP2, Body.GET_1B, Route.MIXED, 3, Front.HAPROXY),
    Cell(3, Protocol.GRPC, Body.POST_100K, Route.MIXED, 1, Front.DIRECT),
    Cell(10, Protocol.GRPC, Body.GET_1M, Route.MIXED, 3, Front.HAPROXY),
    Cell(10, Protocol.GRPC, Body.POST_100K, Route.MIXED, 3, Front.NGINX),
]


def _pairs(shapes: Iterable[Sequence[object]]) -> set[object]:
    return {pair for shape in shapes for pair in itertools.combinations(enumerate(shape), 2)}


# No pair is impossible, so none is excused.
_uncovered = _pairs(itertools.product(*DIMENSIONS)) - _pairs(map(astuple, CELLS))
assert not _uncovered, f"no cell has {_uncovered}"


def table(cells: Sequence[Cell], run: Run, seed: int, at_once: int, attempts: Attempts) -> str:
    """Cells that sleep run `at_once` at a time, and one that computes runs alone."""
    rows: dict[Cell, list[str]] = {}

    def measure(lane: Sequence[Cell]) -> None:
        for cell in lane:
            rows[cell] = [cell.name, *[""] * (len(COLUMNS) - 2), "**failed**"]
            with attempts.at(cell.name):
                rows[cell] = _row(cell, cell.play(run, seed), run.seconds)
                sys.stderr.write(" | ".join(rows[cell]) + "\n")

    # What the cells share is made before they could race to make it.
    _ = arrivals.build(run), run.certificate, run.client_env
    with ThreadPoolExecutor(at_once) as threads:
        list(threads.map(measure, _lanes([cell for cell in cells if not cell.computes], at_once)))
    measure([cell for cell in cells if cell.computes])
    return markdown(COLUMNS, [rows[cell] for cell in cells])


def _lanes(cells: Sequence[Cell], count: int) -> list[list[Cell]]:
    """The cells with TLS share one, as handshakes take most of the machine."""
    lanes: list[list[Cell]] = [[] for _ in range(count)]
    lanes[0] += [cell for cell in cells if cell.protocol is Protocol.TLS]
    for cell in cells:
        if cell.protocol is not Protocol.TLS:
            min(lanes, key=len).append(cell)
    return lanes


def _row(cell: Cell, clients: Sequence[Client], seconds: float) -> list[str]:
    goodput = cell.goodput(clients, seconds)
    measured = [c for c in clients if 0 <= c.arrival.at - SETTLING_SECONDS < seconds]
    refusals = [client.latency for client in measured if client.status == REFUSED]
    left = sum(client.status == UNANSWERED for client in measured)
    failed = sum(client.status not in (SERVED, REFUSED, UNANSWERED) for client in measured)
    refusal_ms = percentile_ms(refusals, 0.9)
    lateness_ms = percentile_ms([client.lateness for client in measured], 0.9)

    # A refusal that comes after its client has left has no time, and must not pass for that.
    is_prompt = len(refusals) > left + failed and refusal_ms <= REFUSAL_P90_MS
    met = goodput >= LEAST_GOODPUT[cell.route] and is_prompt
    doubt = ", with a late generator" if not met and lateness_ms > LATENESS_P90_MS else ""
    return [
        *(cell.name, str(cell.threads), f"{cell.capacity:g}/s"),
        *(f"{goodput:.1%}", milliseconds(refusal_ms)),
        *(f"{count / len(measured):.1%}" for count in (len(refusals), left, failed)),
        *(milliseconds(lateness_ms), verdict(met) + doubt),
    ]
