"""Files from the page cache, by tpoold_send_file and by its peers."""

from collections.abc import Iterator
from dataclasses import replace

from bench.contenders import H2O, NGINX, h2o, nginx, tpoold
from bench.speed import http2
from bench.speed.cliffs import CLIFF, in_every_placement
from bench.speed.compare import Comparison
from bench.work import KIB, MIB, Wire, Work, size_name, size_word

OURS = tpoold(module="scripts/bench/files_module.c", serves_file=True)
PATH = "/file"


def _http1(work: Work, target: float | None = None) -> Comparison:
    size = work.download_bytes
    is_long = size > MIB  # wrk would not count the download that a round ends in.
    what = "a range" if work.range_start else "a file"
    return Comparison(
        f"file{'-tls' * work.wire.is_tls}{'-range' * bool(work.range_start)}-{size_word(size)}",
        f"{what} of {size_name(size)}{', over TLS' if work.wire.is_tls else ''}",
        replace(work, path=PATH, pumped=is_long),
        target,
        ours=OURS,
        peers=[NGINX, nginx(sendfile=False)] if size < MIB and not work.wire.is_tls else [NGINX],
        stretch=2 if is_long else 1,
    )


def _small(kept: Comparison) -> Iterator[Comparison]:
    """No target: a peer at its best keeps a file open, and a handler opens it for each request."""
    nginxes = [nginx(keeps_open=False), nginx(sendfile=False, keeps_open=False)]
    yield replace(kept, target=None)
    yield replace(
        kept,
        name=f"{kept.name}-opened",
        title=f"{kept.title}, which the peer too opens each time",
        peers=[h2o(keeps_open=False)] if kept.work.wire.is_http2 else nginxes,
        target=None,
    )


def _over_http2() -> Iterator[Comparison]:
    for wire, size, streams in http2.ODD_BODIES:
        name, title = http2.name_and_title(wire)
        name, title = f"file-{name}-{size_word(size)}", f"a file of {size_name(size)}, {title}"
        work = Work(wire, PATH, download_bytes=size, connections=3, pipeline=streams)
        row = Comparison(name, title, work, CLIFF, OURS, [H2O, NGINX])
        yield from _small(row) if size <= 4 * KIB else [row]


MIDDLE = Work(connections=37, range_start=3_000_001)

ROWS = [
    *_small(_http1(Work(download_bytes=4 * KIB))),
    *in_every_placement(_http1(Work(download_bytes=33_333, connections=37), CLIFF)),
    _http1(Work(download_bytes=MIB, connections=16), 1),
    _http1(Work(download_bytes=7_000_003, connections=3), CLIFF),
    _http1(Work(download_bytes=1024 * MIB, connections=1), 1),
    _http1(Work(Wire.TLS, download_bytes=33_333, connections=13), CLIFF),
    _http1(Work(Wire.TLS, download_bytes=MIB, connections=16), 1),
    *_small(_http1(replace(MIDDLE, download_bytes=1001))),
    _http1(replace(MIDDLE, download_bytes=500_009), CLIFF),
    *_over_http2(),
]
