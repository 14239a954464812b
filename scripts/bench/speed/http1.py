"""HTTP/1 in every shape of work, beside the fastest peer that can do the same."""

from collections.abc import Iterator

from bench.contenders import EPOLL, H2O, HAPROXY, MICROHTTPD, NGINX, fleet, tpoold
from bench.speed.compare import Comparison, Cost
from bench.work import KIB, MIB, Wire, Work, counted, size_name, size_word

PIPELINED = Work(pipeline=16)

# A few connections, unpinned, are how people first run wrk. Each request then waits for its
# hand-off to the pool.
FEW_TARGETS = {1: 0.75, 2: 0.75, 4: 0.75, 8: 1, 16: 1}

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


def beside_all(name: str, title: str, work: Work, *flags: str, stretch: int = 1) -> Comparison:
    # HAProxy answers from one buffer, and every connection would have buffers of that size.
    peers = [NGINX, MICROHTTPD, H2O] + ([HAPROXY] if work.body_bytes <= MIB else [])
    return Comparison(name, title, work, ours=tpoold(*flags), peers=peers, stretch=stretch)


def _keep_alive() -> Iterator[Comparison]:
    title = "keep-alive, 256 connections"
    yield Comparison("http1-keep-alive", title, Work(), peers=[NGINX, H2O])
    yield Cost("http1-cpu", title, Work(), peers=[H2O])
    title = "16 pipelined, 256 connections"
    yield Comparison("http1-pipelined", title, PIPELINED, 8)
    yield Comparison("http1-pipelined-limit", title, PIPELINED, None, peers=[EPOLL])
    yield beside_all("http1-browser", "a browser's 1 KiB head", Work(headers=BROWSER_HEADERS))


def _connections() -> Iterator[Comparison]:
    for count, target in FEW_TARGETS.items():
        title = f"{counted(count, 'connection')}, unpinned"
        work = Work(connections=count, pinned=False)
        yield Comparison(f"http1-unpinned-{count}", title, work, target)
    for count, stretch in (256, 1), (10_000, 3):
        title = f"{count:,} connections, unpinned"
        work = Work(connections=count, pinned=False, pumped=count >= 1000)
        yield beside_all(f"http1-unpinned-{count}", title, work, stretch=stretch)
    for count, stretch in (4, 1), (32, 1), (1000, 1), (10_000, 3):
        title = f"{count:,} connections"
        work = Work(connections=count, pumped=count >= 1000)
        yield beside_all(f"http1-connections-{count}", title, work, stretch=stretch)
    work = Work(connections=64, keep_alive=False)
    yield beside_all("http1-close", "a connection for each request", work)
    yield beside_all("http1-unix", "a Unix socket", Work(Wire.UNIX))


def _bodies() -> Iterator[Comparison]:
    for kind, chunked in ("body", False), ("chunked", True):
        for size, count in (1, 64), (KIB, 64), (64 * KIB, 64), (MIB, 16), (64 * MIB, 2):
            yield beside_all(
                f"http1-{kind}-{size_word(size)}",
                f"{size_name(size)} body{', chunked,' if chunked else ''} sent back",
                Work(body_bytes=size, chunked=chunked, connections=count, pumped=size >= MIB),
                stretch=3 if size > MIB else 1,
            )


def _settings() -> Iterator[Comparison]:
    for count in "1", "1000":
        flags = "-t", count, "--min-threads", count
        yield beside_all(f"http1-threads-{count}", f"`-t {count}`", Work(), *flags)
    blocking = "--when-full block"
    for name, words in ("block", blocking), ("block-full", f"{blocking} -t 4 -q 60"):
        yield beside_all(f"http1-{name}", f"`{words}`", Work(), *words.split())
    yield beside_all("http1-workers-2", "two workers, unpinned", Work(workers=2, pinned=False))
    yield Comparison(
        "http1-fleet",
        "`/sleep/20ms`, three instances behind HAProxy",
        Work(path="/sleep/20ms", connections=48, pumped=True),
        2.85,
        ours=fleet(3),
        peers=[fleet(1)],
        stretch=4,
    )


ROWS = [
    Comparison("noise", "nginx against itself: the noise", Work(), target=None, ours=NGINX),
    *(*_keep_alive(), *_connections(), *_bodies(), *_settings()),
]
