"""tpoold's headline figures, beside its peers. The server has one core and the client another."""

from functools import partial
from urllib.parse import quote

from bench import checks, files, handlers, scaling, suite, wires
from bench.checks import Check
from bench.compare import Comparison
from bench.contenders import CAT, EPOLL, H2O, NGINX, fleet, nginx, tpoold
from bench.posts import POSTS
from bench.startup import STARTUP
from bench.upload import UPLOAD
from bench.work import GREETING, KIB, MIB, Wire, Work

PIPELINED = Work(pipeline=16)
ECHO_STREAM = Work(Wire.ECHO, body_bytes=MIB, pipeline=1024, connections=1)
TLS_DOWNLOAD = Work(Wire.TLS, f"/bytes/{MIB}", download_bytes=MIB, connections=16)
SCRIPTED_ROUTES = [
    f"--route=GET /service{number}/users/{{id}} /sleep/0?body={quote(GREETING)}"
    for number in range(1001)
]

ROWS: list[suite.Row] = [
    Comparison("noise", "nginx against itself: the noise", Work(), target=None, ours=NGINX),
    Comparison("keep-alive", "`/`, 256 connections", Work()),
    Comparison("keep-alive-h2o", "the same", Work(), peers=[H2O]),
    Comparison("pipelined", "the same, 16 pipelined", PIPELINED, 8),
    Comparison("pipelined-limit", "the same, beside the limit", PIPELINED, None, peers=[EPOLL]),
    Comparison("echo-stream", "a 1 GiB echo stream", ECHO_STREAM, 0.9, peers=[CAT], unit=" MiB/s"),
    Comparison("get", "`/get?a=1`, beside a fixed reply", Work(path="/get?a=1"), 0.8),
    Comparison("status", "`/status/200`", Work(path="/status/200")),
    Comparison(
        "scripted",
        "a scripted route among 1,000 others",
        Work(path="/service500/users/7"),
        1,
        ours=tpoold(*SCRIPTED_ROUTES),
    ),
    Comparison(
        "module", "the hello module", Work(path="/hello"), ours=tpoold(module="examples/hello.c")
    ),
    Comparison(
        "bytes",
        "`/bytes/65536`, beside a file",
        Work(path="/bytes/65536", download_bytes=64 * KIB),
        peers=[NGINX, nginx(sendfile=False)],
    ),
    Comparison(
        "record",
        "`/` with `--record 10000`, beside tpoold without",
        Work(),
        0.9,
        ours=tpoold("--record", "10000", "--admin", "0"),
        peers=[tpoold()],
    ),
    Comparison("tls-keep-alive", "TLS, 64 connections", Work(Wire.TLS, connections=64), stretch=2),
    Comparison(
        "tls-handshakes", "TLS, full handshakes", Work(Wire.TLS, connections=16, keep_alive=False)
    ),
    Comparison("tls-download", "TLS, 1 MiB replies", TLS_DOWNLOAD),
    Comparison(
        "fleet",
        "`/sleep/20ms`, three instances behind HAProxy",
        Work(path="/sleep/20ms", connections=48, pumped=True),
        2.85,
        ours=fleet(3),
        peers=[fleet(1)],
        stretch=4,
    ),
    Check(
        "keep-alive-cpu",
        "the server's CPU time for `/`, 256 connections",
        "at most 0.9× libh2o's",
        partial(checks.cpu_beside, peer=H2O, at_most=0.9),
    ),
    Check(
        "crowd-pinned",
        "`/`, 10,000 connections, pinned",
        "no 503, no error",
        partial(checks.crowd_is_served, pinned=True),
    ),
    Check(
        "crowd-unpinned",
        "the same, unpinned",
        "no 503, no error",
        partial(checks.crowd_is_served, pinned=False),
    ),
    Check(
        "idle-memory",
        "RSS of 10,000 idle keep-alive connections",
        "at most 512 bytes each",
        checks.idle_connection_memory,
    ),
    Check(
        "idle-tls",
        "RSS of 1,000 idle TLS connections",
        "no more than nginx",
        partial(checks.idle_memory_beside, work=Work(Wire.TLS, connections=1000), peer=NGINX),
    ),
    Check("idle-cpu", "an idle server", "under 0.1% of a core", checks.idle_cpu),
    Check(
        "access-log",
        "throughput with an access log",
        "keeps as much as nginx, unbuffered",
        checks.access_log_cost,
    ),
    Check(
        "delays",
        "10,000 simultaneous `/delay/1` on `-t 2`",
        "all within 1.5 s",
        checks.simultaneous_delays,
    ),
    STARTUP,
    *files.ROWS,
    *handlers.ROWS,
    UPLOAD,
    *POSTS,
    *wires.ROWS,
    *scaling.ROWS,
]

if __name__ == "__main__":
    suite.main(__doc__, ROWS, rounds=17, seconds=0.5)
