"""/metrics and /stats tell the truth, about all workers and for the server's whole life."""

import collections
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from client import request
from harness import ROOT, need
from metrics import rejected, scrape


def pids(stats):
    return sorted(worker["pid"] for worker in stats["workers"])


def test_metrics_pass_promtool(start):
    server = start()
    server.get("/sleep/1ms")
    reply = server.get("/metrics", kind="admin")
    assert reply.headers["content-type"].startswith("text/plain; version=0.0.4")
    command = [need("promtool"), "check", "metrics"]
    check = subprocess.run(command, input=reply.body, capture_output=True)
    assert (check.returncode, check.stdout + check.stderr) == (0, b"")


def test_the_manual_names_every_metric_key_and_reason(start):
    server = start()
    stats = server.stats()
    metrics = re.findall(r"^# TYPE (\S+)", server.get("/metrics", kind="admin").text, re.M)
    assert "tpoold_requests_total" in metrics
    manual = (ROOT / "docs/monitoring.md").read_text()
    assert [name for name in [*metrics, *stats, *stats["rejected"]]
            if not re.search(f"`{name}[`{{]", manual)] == []


def test_probes_and_admin_pages_are_not_counted(start):
    server = start()
    for path in "/healthz", "/readyz":
        server.get(path)
    for path in "/", "/metrics", "/missing":
        server.get(path, kind="admin")
    stats = server.wait_stats(requests=0, accepted=2, connections=0)
    assert not any(stats["responses"].values())
    assert stats["handler_seconds"] == {"count": 0, "sum": 0, "buckets": []}


def test_answers_are_counted_by_class(start):
    server = start()
    for status in 200, 204, 302, 404, 404, 404, 503:
        assert server.get(f"/status/{status}").status == status
    server.connect().ask("/fault/close").expect_close()
    stats = server.wait_stats(requests=8)
    assert stats["responses"] == {"1xx": 0, "2xx": 2, "3xx": 1, "4xx": 3, "5xx": 1, "none": 1}
    assert scrape(server)['tpoold_responses_total{class="4xx"}'] == 3
    assert rejected(server) == {}, "a handler's own 503 is no refusal"


def test_pipelined_and_streamed_requests_count_once_each(start):
    server = start()
    client = server.connect().send(request("/") * 40 + request("/stream-bytes/500000"))
    assert all(client.reply().status == 200 for _ in range(41))
    stats = server.wait_stats(requests=41)
    assert stats["queue_wait_seconds"]["count"] == stats["handler_seconds"]["count"] == 41


def test_echo_traffic_is_counted(start):
    server = start()
    client = server.connect("echo").send("four").expect("four").send("more!").expect("more!")
    server.wait_stats(echo_blocks=2, bytes_in=9, bytes_out=9, connections=1, requests=0)
    client.close()
    server.wait_stats(accepted=1, connections=0)


def test_gauges_follow_the_pool_as_it_fills_and_shrinks(start):
    server = start("-t3", "-q5", "--thread-idle=50ms", gated=True)
    server.hold(5)
    assert scrape(server).items() >= {
        "tpoold_queue_depth": 2,
        "tpoold_queue_limit": 5,
        'tpoold_threads{state="busy"}': 3,
        'tpoold_threads{state="idle"}': 0,
        'tpoold_threads{state="retired"}': 0,
        "tpoold_connections": 5,
    }.items()
    server.gate.open()
    server.wait_stats(requests=5, queue_depth=0, busy=0, idle=1, retired=2)


def test_histograms_tell_waiting_from_running(start):
    server = start("-t1", gated=True)
    clients = server.hold(1) + [server.connect().ask("/")]
    since = server.wait_stats(queue_depth=1)["uptime_seconds"]
    server.wait_stats(lambda stats: stats["uptime_seconds"] > since + 0.05)
    server.gate.open()
    assert [client.reply().status for client in clients] == [200, 200]

    stats, samples = server.wait_stats(requests=2), scrape(server)
    for name in "queue_wait_seconds", "handler_seconds":
        buckets = stats[name]["buckets"]
        assert buckets[-1]["up_to"] > 0.05
        least, most = (sum(b[end] * b["count"] for b in buckets) for end in ("above", "up_to"))
        assert least <= stats[name]["sum"] <= most
        assert samples[f"tpoold_{name}_sum"] == stats[name]["sum"]
        for bound in "0.00001", "0.0025", "0.05", "1", "+Inf":
            within = sum(b["count"] for b in buckets if b["up_to"] <= float(bound))
            assert samples[f'tpoold_{name}_bucket{{le="{bound}"}}'] == within


@pytest.mark.parametrize("settings", [{"queue": 2}, {"queue": 50, "queue_timeout": "5ms"}], ids=str)
def test_counters_agree_exactly_with_the_clients(start, settings):
    server = start("-w2", "-t1", "-q0", "--control", gated=True)
    held = server.hold(2)
    server.change(**settings)
    with ThreadPoolExecutor(20) as clients:
        statuses = clients.map(lambda _: server.get("/sleep/10ms").status, range(198))
        server.wait_stats(lambda stats: any(stats["rejected"].values()))
        server.gate.open()
    seen = collections.Counter([*statuses, *(client.reply().status for client in held)])
    assert seen.keys() == {200, 503}

    stats = server.wait_stats(requests=seen[200], accepted=200, cancelled=0)
    assert scrape(server)["tpoold_requests_total"] == seen[200]
    assert sum(rejected(server).values()) == seen[503]
    assert sum(worker["requests"] for worker in stats["workers"]) == seen[200]


def test_every_worker_has_a_row_and_gauges_are_summed(start):
    server = start("-w3", "-t2", "-q7")
    stats = server.wait_stats(queue_limit=21, idle=6, worker_starts=3)
    assert pids(stats) == sorted(server.workers())
    assert {(w["state"], w["queue_limit"]) for w in stats["workers"]} == {("serving", 7)}
    assert scrape(server)["tpoold_workers"] == 3


def test_counters_survive_reloads(start):
    server = start("-q7")
    for count in 1, 2, 3:  # The third worker takes over the first one's counters.
        server.get("/")
        old = server.workers()
        server.signal(signal.SIGHUP)
        stats = server.wait_stats(lambda stats: len(pids(stats)) == 1 and pids(stats) != old)
        assert (stats["requests"], stats["handler_seconds"]["count"]) == (count, count)
        assert (stats["worker_starts"], stats["queue_limit"]) == (count + 1, 7)
        assert stats["workers"][0]["requests"] == 0


def test_counters_survive_a_crash_and_gauges_do_not(start):
    server = start("-t1", "-q1", gated=True)
    server.get("/")
    server.wait_stats(busy=0)
    server.hold(2)
    assert server.get("/").status == 503
    server.wait_stats(queue_full=1)
    (worker,) = server.workers()
    server.kill(worker)
    server.wait_log(f"worker {worker} was killed")
    server.wait_stats(worker_starts=2, requests=1, queue_full=1,
                      busy=0, queue_depth=0, connections=0)


def test_a_single_process_reports_on_itself(start):
    server = start("--no-master")
    server.get("/")
    assert pids(server.wait_stats(requests=1)) == [server.pid]


def test_the_name_stays_text(start):
    name = 'a "b" \\ é'
    assert start("--name", name).stats()["name"] == name
