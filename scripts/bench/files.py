"""Files from the page cache, by tpoold_send_file and by nginx."""

from dataclasses import replace

from bench.compare import Comparison
from bench.contenders import NGINX, h2o, nginx, tpoold
from bench.work import KIB, MIB, Wire, Work, size_name

OURS = tpoold(module="scripts/bench/files_module.c", serves_file=True)
PATH = "/file"


def row(name: str, work: Work) -> Comparison:
    size = work.download_bytes
    is_long = size > MIB  # wrk would not count the download that a round ends in.
    what = "a range" if work.range_start else "a file"
    return Comparison(
        name,
        f"{what} of {size_name(size)}{', over TLS' if work.wire.is_tls else ''}",
        replace(work, path=PATH, pumped=is_long),
        ours=OURS,
        peers=[NGINX, nginx(sendfile=False)] if size < MIB and not work.wire.is_tls else [NGINX],
        stretch=2 if is_long else 1,
    )


def with_peer_opening(kept: Comparison) -> Comparison:
    """A peer at its best keeps a file open, and a handler opens it for each request."""
    nginxes = [nginx(keeps_open=False), nginx(sendfile=False, keeps_open=False)]
    return replace(
        kept,
        name=f"{kept.name}-opened",
        title="the same, with the peer too opening it each time",
        peers=[h2o(keeps_open=False)] if kept.work.wire.is_http2 else nginxes,
        target=None,
    )


SMALL = row("file-4k", Work(download_bytes=4 * KIB))
ROWS = (
    SMALL,
    with_peer_opening(SMALL),
    row("file-1m", Work(download_bytes=MIB, connections=16)),
    row("file-1g", Work(download_bytes=1024 * MIB, connections=1)),
    row("file-tls", Work(Wire.TLS, download_bytes=MIB, connections=16)),
)
