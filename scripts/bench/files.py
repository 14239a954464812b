"""Files from the page cache, by tpoold_send_file and by nginx."""

from dataclasses import replace

from bench.compare import Comparison
from bench.contenders import NGINX, nginx, tpoold
from bench.work import KIB, MIB, Wire, Work, size_name

OURS = tpoold(module="scripts/bench/files_module.c", serves_file=True)


def _row(name: str, size: int, connections: int, wire: Wire = Wire.TCP) -> Comparison:
    is_long = size > MIB  # wrk would not count the download that a round ends in.
    return Comparison(
        name,
        f"a file of {size_name(size)}{', over TLS' if wire.is_tls else ''}",
        Work(wire, "/file", download_bytes=size, connections=connections, pumped=is_long),
        ours=OURS,
        peers=[NGINX, nginx(sendfile=False)] if size < MIB else [NGINX],
        stretch=2 if is_long else 1,
    )


SMALL = _row("file-4k", 4 * KIB, 256)
ROWS = (
    SMALL,
    replace(
        SMALL,
        name="file-4k-opened",
        title="the same, with nginx too opening it each time",
        peers=[nginx(keeps_open=False), nginx(sendfile=False, keeps_open=False)],
        target=None,
    ),
    _row("file-1m", MIB, 16),
    _row("file-1g", 1024 * MIB, 1),
    _row("file-tls", MIB, 16, Wire.TLS),
)
