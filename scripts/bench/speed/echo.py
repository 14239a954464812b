"""The echoes of TCP and UDP, beside programs that do nothing else."""

from bench.contenders import CAT, RECVMMSG
from bench.speed.cliffs import CLIFF, in_every_placement
from bench.speed.compare import Comparison
from bench.work import MIB, Wire, Work, size_name, size_word

TARGET = 0.9
MAX_DATAGRAM_BYTES = 65_507
STREAM = Work(Wire.ECHO, body_bytes=MIB, pipeline=1024, connections=1)


def _tcp(connections: int, stretch: int) -> Comparison:
    name, title = f"tcp-connections-{connections}", f"TCP echo, 64 B, {connections} connections"
    work = Work(Wire.ECHO, body_bytes=64, connections=connections)
    return Comparison(name, title, work, TARGET, peers=[CAT], stretch=stretch)


def _udp(size: int, in_flight: int, target: float = CLIFF) -> Comparison:
    name, title = f"udp-{size_word(size)}", f"UDP echo, {size_name(size)}, {in_flight} in flight"
    work = Work(Wire.UDP, body_bytes=size, connections=1, pipeline=in_flight)
    return Comparison(name, title, work, target, peers=[RECVMMSG])


ROWS = [
    Comparison("tcp-stream", "TCP echo of 1 GiB", STREAM, TARGET, peers=[CAT], unit=" MiB/s"),
    _tcp(16, stretch=1),
    _tcp(500, stretch=3),
    # No more is in flight than a socket's buffer holds by default.
    _udp(64, 64, TARGET),
    _udp(509, 1),
    *in_every_placement(_udp(1473, 37)),
    _udp(9001, 7),
    _udp(MAX_DATAGRAM_BYTES, 2),
]
