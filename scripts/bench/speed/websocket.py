"""WebSocket's echo, beside its peers and beside tpoold's TCP echo of the same bytes."""

from dataclasses import replace

from bench.contenders import H2O, TPOOLD, WEBSOCKETS, Contender
from bench.speed.cliffs import CLIFF, in_every_placement
from bench.speed.compare import Comparison, Cost
from bench.work import KIB, MIB, WEBSOCKET, Wire, Work, counted, size_name, size_word

MAX_MESSAGE_BYTES = 64 * MIB  # The default of --max-body.

# A step in the cost would show on one side of a buffer's size: 16 KiB or 256 KiB.
COST_SIZES = 64, *(count * KIB for count in (4, 15, 16, 17, 64, 255, 257)), MIB


def _title_and_work(size: int, connections: int) -> tuple[str, Work]:
    title = f"WebSocket, {size_name(size)}, {counted(connections, 'connection')}"
    return title, replace(WEBSOCKET, body_bytes=size, connections=connections)


def _rate(size: int, connections: int, target: float, *peers: Contender) -> Comparison:
    name = f"websocket-{size_word(size)}"
    return Comparison(name, *_title_and_work(size, connections), target, peers=peers)


def _cost(size: int) -> Cost:
    title, work = _title_and_work(size, 100 if size < 64 * KIB else 16)
    tcp = replace(TPOOLD, name="tpoold's TCP echo", work=replace(work, wire=Wire.ECHO))
    return Cost(f"websocket-cpu-{size_word(size)}", title, work, 1.1, peers=[tcp])


ROWS = [
    _rate(64, 100, 1, WEBSOCKETS, H2O),
    Comparison(
        "websocket-pipelined",
        "WebSocket, 64 B, 16 in flight",
        replace(WEBSOCKET, pipeline=16),
        2,
        peers=[WEBSOCKETS],
    ),
    _rate(127, 1, CLIFF, WEBSOCKETS, H2O),
    *in_every_placement(_rate(3001, 37, CLIFF, WEBSOCKETS, H2O)),
    # libh2o's framing, which is wslay's, is far behind at these sizes.
    _rate(70_001, 13, CLIFF, WEBSOCKETS),
    _rate(MIB, 16, 1, WEBSOCKETS),
    _rate(3_000_001, 3, CLIFF, WEBSOCKETS),
    replace(_rate(MAX_MESSAGE_BYTES, 1, CLIFF, WEBSOCKETS), stretch=2),
    *map(_cost, COST_SIZES),
]
