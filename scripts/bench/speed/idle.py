"""What idle connections and an idle server cost."""

import contextlib
import time
from dataclasses import replace

from bench import probe, usage
from bench.contenders import NGINX, TPOOLD, WEBSOCKETS, Contender
from bench.rounds import entered
from bench.run import Run
from bench.speed.checks import CROWD, Check
from bench.table import verdict
from bench.work import HTTP2, WEBSOCKET, Wire, Work

# libwebsockets polls every connection for each event, so 10,000 would take it a minute to open.
SMALL_CROWD = 2500


def _bytes_each(run: Run, work: Work, contender: Contender) -> float:
    # A warm-up with many connections would leave free memory for the crowd to use unseen.
    with entered(run, replace(work, connections=1), [contender]) as (entrant,):
        before = usage.resident_bytes(entrant.server.pid)
        with contextlib.ExitStack() as stack:
            for _ in range(work.connections):
                client = probe.open_connection(entrant.server.address, work.wire)
                probe.first_exchange(stack.enter_context(client), work)
            after = usage.resident_bytes(entrant.server.pid)
    return (after - before) / work.connections


def _keep_alive(run: Run) -> tuple[str, str]:
    each = _bytes_each(run, Work(connections=CROWD), TPOOLD)
    return f"{each:.0f} bytes each", verdict(each <= 512)


def _beside(name: str, protocol: str, work: Work, peer: Contender, is_target: bool = True) -> Check:
    def measure(run: Run) -> tuple[str, str]:
        ours, theirs = (_bytes_each(run, work, contender) for contender in (TPOOLD, peer))
        result = f"{ours:.0f} bytes each; {peer.name} {theirs:.0f}"
        return result, verdict(ours <= theirs) if is_target else ""

    title = f"RSS of {work.connections:,} idle {protocol} connections"
    return Check(f"idle-{name}", title, f"no more than {peer.name}" if is_target else "", measure)


def _cpu(run: Run) -> tuple[str, str]:
    seconds = 3
    with entered(run, Work(), [TPOOLD]) as (ours,):
        ours.play(0.1)
        before = usage.cpu_seconds(ours.server.pid)
        time.sleep(seconds)
        share = (usage.cpu_seconds(ours.server.pid) - before) / seconds
    return f"{share:.3%} of a core", verdict(share < 0.001)


ROWS = [
    Check(
        "idle-http1",
        f"RSS of {CROWD:,} idle keep-alive connections",
        "at most 512 bytes each",
        _keep_alive,
    ),
    _beside("tls", "TLS", Work(Wire.TLS, connections=1000), NGINX),
    _beside("http2", "HTTP/2", replace(HTTP2, connections=SMALL_CROWD), NGINX, is_target=False),
    _beside("websocket", "WebSocket", replace(WEBSOCKET, connections=SMALL_CROWD), WEBSOCKETS),
    Check("idle-cpu", "an idle server", "under 0.1% of a core", _cpu),
]
