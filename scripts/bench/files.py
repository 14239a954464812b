"""Files from the page cache, by tpoold_send_file and by nginx."""

from dataclasses import replace

from bench.compare import Comparison
from bench.contenders import NGINX, nginx, tpoold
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


SMALL = row("file-4k", Work(download_bytes=4 * KIB))
ROWS = (
    SMALL,
    replace(
        SMALL,
        name="file-4k-opened",
        title="the same, with nginx too opening it each time",
        peers=[nginx(keeps_open=False), nginx(sendfile=False, keeps_open=False)],
        target=None,
    ),
    row("file-1m", Work(download_bytes=MIB, connections=16)),
    row("file-1g", Work(download_bytes=1024 * MIB, connections=1)),
    row("file-tls", Work(Wire.TLS, download_bytes=MIB, connections=16)),
)
