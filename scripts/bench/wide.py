"""tpoold in every shape of work, beside the fastest peer that can do the same."""

from collections.abc import Iterator
from dataclasses import replace

from bench import few, suite
from bench.compare import Comparison
from bench.contenders import CAT, H2O, HAPROXY, MICROHTTPD, NGINX, tpoold
from bench.work import KIB, MIB, Wire, Work, size_name

# A lone connection waits for each hand-off to the pool, and may take 1.5 times as long.
LONE_TARGET = 1 / 1.5
ECHO_TARGET = 0.9

BROWSER_HEADERS = (
    "User-Agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/120.0.0.0 Safari/537.36",
    "Accept: text/html,application/xhtml+xml,application/xml;q=0.9,image/webp,*/*;q=0.8",
    "Accept-Encoding: gzip, deflate, br",
    "Accept-Language: en-GB,en;q=0.9",
    "Cache-Control: max-age=0",
    "Connection: keep-alive",
    "Referer: http://localhost/a/page/that/links/here",
    'Sec-Ch-Ua: "Chromium";v="120"',
    "Sec-Ch-Ua-Mobile: ?0",
    'Sec-Ch-Ua-Platform: "Linux"',
    "Sec-Fetch-Dest: document",
    "Sec-Fetch-Mode: navigate",
    "Sec-Fetch-Site: same-origin",
    "Upgrade-Insecure-Requests: 1",
    "Cookie: " + "; ".join(f"cookie{number}={'c' * 40}" for number in range(8)),
)


def cell(name: str, title: str, work: Work, *flags: str, stretch: int = 1) -> Comparison:
    # HAProxy answers from one buffer, and every connection would have buffers of that size.
    peers = [NGINX, MICROHTTPD, H2O] + ([HAPROXY] if work.body_bytes <= MIB else [])
    return Comparison(name, title, work, ours=tpoold(*flags), peers=peers, stretch=stretch)


def connections() -> Iterator[Comparison]:
    yield Comparison("lone", "1 connection", Work(connections=1), LONE_TARGET)
    for count, stretch in (4, 1), (32, 1), (1000, 1), (10_000, 3):
        work = Work(connections=count, pumped=count >= 1000)
        yield cell(f"connections-{count}", f"{count:,} connections", work, stretch=stretch)
    yield cell("close", "a connection per request", Work(connections=64, keep_alive=False))
    yield cell("browser", "a browser's 1 KiB head", Work(headers=BROWSER_HEADERS))
    yield cell("pipelined", "16 pipelined", Work(pipeline=16))
    yield cell("unix", "Unix socket", Work(Wire.UNIX))


def bodies() -> Iterator[Comparison]:
    for kind, chunked in ("body", False), ("chunked", True):
        for size, count in (1, 64), (KIB, 64), (64 * KIB, 64), (MIB, 16), (64 * MIB, 2):
            yield cell(
                f"{kind}-{size_name(size).replace(' ', '').lower()}",
                f"{size_name(size)} body{', chunked,' if chunked else ''} sent back",
                Work(body_bytes=size, chunked=chunked, connections=count, pumped=size >= MIB),
                stretch=3 if size > MIB else 1,
            )


def tls() -> Iterator[Comparison]:
    work = Work(Wire.TLS, connections=32)
    yield cell("tls", "TLS, 32 connections", work, stretch=2)
    yield cell("tls-handshakes", "TLS, full handshakes", replace(work, keep_alive=False))
    upload = replace(work, body_bytes=64 * KIB)
    yield cell("tls-body", "TLS, 64 KiB body sent back", upload, stretch=2)


def echo() -> Iterator[Comparison]:
    for count, stretch in (16, 1), (500, 3):
        work = Work(Wire.ECHO, body_bytes=64, connections=count)
        title = f"64-byte echoes, {count} connections"
        yield Comparison(f"echo-{count}", title, work, ECHO_TARGET, peers=[CAT], stretch=stretch)


def settings() -> Iterator[Comparison]:
    for count in "1", "1000":
        flags = "-t", count, "--min-threads", count
        yield cell(f"threads-{count}", f"`-t {count}`", Work(), *flags)
    yield cell("block", "`--when-full block`", Work(), "--when-full", "block")
    flags_of_full_pool = "--when-full block -t 4 -q 60"
    yield cell("block-full", f"`{flags_of_full_pool}`", Work(), *flags_of_full_pool.split())
    yield cell("unpinned", "one worker, unpinned", Work(pinned=False))
    yield cell("workers-2", "two workers, unpinned", Work(workers=2, pinned=False))


ROWS: list[suite.Row] = [*few.ROWS, *connections(), *bodies(), *tls(), *echo(), *settings()]

if __name__ == "__main__":
    suite.main(__doc__, ROWS, rounds=9, seconds=0.4)
