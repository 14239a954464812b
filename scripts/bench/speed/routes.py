"""What scripted routes, the record and the access log add to a request; a stream's pace."""

import statistics
from dataclasses import replace
from urllib.parse import quote

from bench.contenders import HERE, NGINX, TPOOLD, nginx, tpoold
from bench.rounds import alternate, entered, ratios
from bench.run import Run
from bench.speed.checks import CROWD, Check
from bench.speed.cliffs import CLIFF, cliff, in_every_placement
from bench.speed.compare import Comparison, judge
from bench.table import figure, median_and_spread, verdict
from bench.tools import compile_c, on_client_core, output_of
from bench.work import GREETING, HTTP2, KIB, UNARY, Work, headers


def _flags(pattern: str, count: int) -> list[str]:
    return [
        f"--route=GET {pattern.replace('N', str(number))} /sleep/0?body={quote(GREETING)}"
        for number in range(count)
    ]


def _search(name: str, pattern: str, path: str) -> Comparison:
    """HTTP/2 leaves the kernel least to do, so the time of a search shows best there."""
    flags = _flags(pattern, 3001)
    title = f"{len(flags):,} routes like `{pattern}`, over HTTP/2"
    work = replace(HTTP2, path=path.replace("N", str(len(flags) - 1)))
    peer = replace(tpoold(flags[-1]), name="tpoold with one")
    return cliff(f"routes-{name}", title, work, peer, ours=tpoold(*flags))


def _record(name: str, title: str, work: Work, target: float = CLIFF) -> Comparison:
    ours = tpoold("--record=10000", "--admin=0")
    peer = replace(TPOOLD, name="tpoold without")
    return Comparison(f"record-{name}", f"`--record 10000`, {title}", work, target, ours, [peer])


def _access_log(run: Run) -> tuple[str, str]:
    contenders = tpoold(access_log=True), TPOOLD, nginx(access_log=True), NGINX
    with entered(run, Work(), contenders) as entrants:
        alternate(entrants, run.rounds, run.seconds)
    ours, theirs = ratios(*entrants[:2]), ratios(*entrants[2:])
    result = f"keeps {median_and_spread(ours, '×')}; nginx {median_and_spread(theirs, '×')}"
    return result, judge(ours, statistics.median(theirs))


def _streams(pause_ms: int, events: int) -> Check:
    def measure(run: Run) -> tuple[str, str]:
        program = compile_c(HERE / "streams.c", run.directory)
        file = run.write("tokens.sse", 'data: {"token":"word"}\n\n' * events)
        route = f"--route=/events /delay/0?file={file}&every={pause_ms}ms"
        with tpoold("-t", "2", route).start(run, Work()) as server:
            words = server.address, CROWD, events, pause_ms
            line = output_of(on_client_core([program, *map(str, words)]))
        median, p99, worst = (float(word) * 1e3 for word in line.split()[1:])
        result = f"off by {figure(median)} ms; p99 {figure(p99)} ms; at worst {figure(worst)} ms"
        return result, verdict(p99 <= 5)

    title = f"the gaps of {CROWD:,} streams with `every={pause_ms}ms`, on `/delay` and `-t 2`"
    return Check(f"streams-{pause_ms}ms", title, "within 5 ms at p99", measure)


POST = Work(headers=headers(17, 23), body_bytes=3001, connections=37)

ROWS: list[Comparison | Check] = [
    Comparison(
        "routes-scripted",
        "a scripted route among 1,000 others",
        Work(path="/service500/users/7"),
        ours=tpoold(*_flags("/serviceN/users/{id}", 1001)),
    ),
    _search("rest", "/static/vN/*", "/static/vN/css/site.css"),
    _search("late", "/{a}/{b}/{c}/itemN", "/x/y/z/itemN"),
    _record("keep-alive", "keep-alive", Work(), 0.9),
    *in_every_placement(_record("post", "17 headers and 3,001 B", POST)),
    _record("body", "bodies of 20 KiB", Work(body_bytes=20 * KIB)),
    _record("pipelined", "13 pipelined", Work(connections=37, pipeline=13)),
    _record("http2", "HTTP/2", HTTP2),
    _record("grpc", "gRPC", UNARY),
    _streams(1000, 6),
    _streams(250, 20),
    Check("access-log", "the rate with an access log", "keeps as much as nginx", _access_log),
]
