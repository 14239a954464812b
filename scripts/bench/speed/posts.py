"""Whether /post takes time and memory in proportion to the size of the body."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from bench import probe, usage
from bench.contenders import TPOOLD
from bench.run import Run
from bench.server import connect
from bench.table import figure, verdict
from bench.work import KIB, MIB, Work, head, size_name

SIZES = KIB, MIB, 10 * MIB
REPEATS = 7
# Ten times the bytes may cost twice as much each, as they outgrow caches. Quadratic costs tenfold.
MAX_GROWTH = 2


@dataclass(frozen=True)
class Post:
    columns: ClassVar[Sequence[str]] = (
        "CPU time and added peak memory",
        *map(size_name, SIZES),
        *("Cost of a byte, 10 MiB ÷ 1 MiB", "Target", "Verdict"),
    )

    name: str
    title: str
    content_type: str
    opening: bytes
    item: bytes  # With one %07d, for its number.
    closing: bytes

    def measure(self, run: Run) -> list[str]:
        costs = [self._cost(run, size) for size in SIZES]
        time, memory = (large / small / 10 for small, large in zip(*costs[1:], strict=True))
        cells = [f"{figure(cpu * 1e3)} ms, {peak / MIB:.1f} MiB" for cpu, peak in costs]
        growth = f"time {time:.2f}×, memory {memory:.2f}×"
        return [*cells, growth, f"under {MAX_GROWTH}×", verdict(max(time, memory) < MAX_GROWTH)]

    def _request(self, size: int) -> bytes:
        items = (self.item % number for number in range(size // len(self.item % 0)))
        body = self.opening + b"".join(items) + self.closing
        fields = f"Content-Type: {self.content_type}", f"Content-Length: {len(body)}"
        return head(["POST /post HTTP/1.1", "Host: localhost", *fields]) + body

    def _cost(self, run: Run, size: int) -> tuple[float, float]:
        """The CPU seconds of a request, and the bytes that the first one adds to the peak."""
        request = self._request(size)
        with TPOOLD.start(run, Work()) as server, connect(server.address) as client:

            def cpu_seconds() -> float:
                before = usage.cpu_seconds(server.pid)
                probe.exchange(client, request)
                return usage.cpu_seconds(server.pid) - before

            probe.exchange(client, Work().request())
            rest = usage.peak_resident_bytes(server.pid)
            probe.exchange(client, request)
            peak = usage.peak_resident_bytes(server.pid) - rest
            return statistics.median(cpu_seconds() for _ in range(REPEATS)), peak


ROWS = (
    Post("post-json", "`/post`, JSON", "application/json", b"[", b'{"k%07d":[1.5,"v"]},', b"0]"),
    Post("post-form", "`/post`, form", "application/x-www-form-urlencoded", b"", b"k%07d=v&", b""),
    Post(
        "post-multipart",
        "`/post`, multipart",
        "multipart/form-data; boundary=edge",
        b"",
        b'--edge\r\nContent-Disposition: form-data; name="k%07d"\r\n\r\nvalue\r\n',
        b"--edge--\r\n",
    ),
)
