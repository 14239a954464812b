"""gRPC's echo, unary and streaming, beside grpc++."""

from dataclasses import replace

from bench.contenders import GRPC
from bench.speed.cliffs import cliff, in_every_placement
from bench.speed.compare import Comparison
from bench.work import UNARY, counted, size_name, size_word


def _stream(messages: int, size: int) -> Comparison:
    work = replace(UNARY, path="/echo.Echo/Stream", connections=3, pipeline=1)
    work = replace(work, messages=messages, body_bytes=size)
    title = f"gRPC, a stream of {counted(messages, 'message')} of {size_name(size)}"
    return cliff(f"grpc-stream-{size_word(size)}", title, work, GRPC)


ROWS = [
    Comparison("grpc-unary", "gRPC, unary echo of 64 B", UNARY, 10, peers=[GRPC]),
    _stream(307, 1),
    *in_every_placement(_stream(101, 1001)),
    _stream(3, 1_000_003),
]
