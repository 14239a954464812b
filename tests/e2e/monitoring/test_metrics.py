"""/metrics, /stats and /history tell the truth, about all workers and for the server's whole
life."""

import collections
import itertools
import os
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from client import request
from control import status_of, with_and_without_master
from faults import Call, Faults
from harness import ROOT, module, need, wait_until
from metrics import rejected, scrape

MIB = 1 << 20
BODIES = ("--handler", module("bodies"), "--access-log")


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


# Each request counts once, as what its client really got.


def logged(server, count):
    """The fields of each line of the access log, once it has that many."""
    def lines():
        found = [dict(re.findall(r"(\w+)=(\S*)", line))
                 for line in server.log.splitlines() if " request " in line]
        return len(found) >= count and found

    return wait_until(lines, f"{count} lines in the access log")


def test_a_reply_that_its_client_leaves_is_no_success(start):
    server = start("--access-log")
    client = server.connect(receive_buffer=4096).ask("/", "POST", body=bytes(8 * MIB))
    assert client.reply(to_head=True).status == 200
    client.reset()
    [line] = logged(server, 1)
    assert (line["status"], line["reason"]) == ("200", "cancelled")
    stats = server.wait_stats(requests=0, cancelled=1)
    assert 0 < int(line["bytes_out"]) < stats["bytes_out"] < 8 * MIB


@pytest.mark.parametrize("path, sent", [("/begin-stream?fail", 5), ("/fault/truncate", 55)])
def test_a_reply_that_its_handler_cuts_is_no_success(start, path, sent):
    server = start(*BODIES, "--handler", "builtin")
    with pytest.raises(EOFError):
        server.get(path)
    [line] = logged(server, 1)
    assert (line["status"], line["bytes_out"], line["reason"]) == ("200", str(sent), "cut")
    assert server.stats()["responses"] == {
        "none": 1, "1xx": 0, "2xx": 0, "3xx": 0, "4xx": 0, "5xx": 0}


def test_what_a_drain_cuts_is_logged(start):
    server = start(*BODIES, "--drain-timeout=100ms", gated=True)
    server.may_lose_workers = True
    server.hold(1)
    assert server.connect().ask("/begin-stream").reply(to_head=True).status == 200
    assert server.stop() == 1
    assert {(line["target"], line["status"], line["reason"]) for line in logged(server, 2)} == {
        ("/gate", "0", "drain_timeout"), ("/begin-stream", "200", "drain_timeout")}


def test_a_504_goes_to_the_request_of_a_batch_that_was_late(start):
    server = start(*BODIES, "--handler-timeout=1s", gated=True)
    server.may_lose_workers = True
    client = server.connect().send(request("/status/201") + request("/status/202") +
                                   request("/quick-gate") + request("/status/203"))
    assert [client.reply().status for _ in range(3)] == [201, 202, 504]
    server.gate.open()
    client.expect_close()
    assert [(line["target"], line["status"]) for line in logged(server, 3)[:3]] == [
        ("/status/201", "201"), ("/status/202", "202"), ("/quick-gate", "504")]


def test_times_include_requests_that_were_not_served(start):
    server = start("-t1", "--control", gated=True)
    [running] = server.hold(1)
    server.change(queue_timeout="200ms")
    assert server.get("/").status == 503
    running.reset()
    server.wait_stats(cancelled=1)
    server.gate.open()
    stats = server.wait_stats(lambda stats: stats["handler_seconds"]["count"] == 1, requests=0)
    assert stats["handler_seconds"]["sum"] >= 0.2
    assert stats["queue_wait_seconds"]["count"] == 2 and stats["queue_wait_seconds"]["sum"] >= 0.2


def test_a_draining_workers_free_threads_and_queue_are_not_capacity(start):
    server = start("-t4", "-q10", gated=True)
    server.hold(1)
    server.signal(signal.SIGHUP)
    server.wait_stats(lambda stats: sorted(w["state"] for w in stats["workers"]) ==
                      ["draining", "serving"], busy=1, idle=4, retired=0, queue_limit=10)


def test_a_client_that_has_its_reply_finds_it_counted_by_any_worker(start):
    server = start("-w3")
    client = server.connect()
    for count in range(1, 101):
        assert client.get("/").status == 200
        assert server.stats()["requests"] == count


@pytest.mark.parametrize("path, counted", [("/stats", r'"requests": ?%d,'),
                                           ("/metrics", r"\ntpoold_requests_total %d\n")])
def test_the_loop_serves_on_while_a_page_waits_for_a_count(start, tmp_path, path, counted):
    faults = Faults(tmp_path / "plan")
    server = start("-w2", env=faults.env)
    served = itertools.count(1)

    def probe_overtakes_the_page():
        """The page waits only so long, so a slow machine may need another try."""
        count = next(served)
        with faults.failing(Call.END_WRITE, 0):
            assert server.get("/").status == 200
            wait_until(lambda: faults.count == 1, "one worker to be held before its count")
            page = server.connect("admin").ask(path)
            assert server.get("/healthz", kind="admin").status == 200
            has_waited = page.is_quiet()
        is_counted = re.search(counted % count, page.reply().text)
        server.wait_stats(requests=count)
        return has_waited and is_counted

    wait_until(probe_overtakes_the_page, "a page that waits while its loop answers a probe")


def test_the_probes_answer_when_every_buffer_is_taken(start):
    server = start("--max-buffered=64k")
    for _ in range(50):
        server.connect().send("GET / HTTP/1.1\r\n")
    server.wait_stats(lambda stats: stats["buffered_bytes"] >= 64 * 1024, connections=50)
    assert server.get("/").headers["x-tpoold-refused"] == "buffers_full"
    assert [server.get(path).status for path in ("/healthz", "/readyz")] == [200, 200]


def stalling_threads(start, tmp_path, *flags):
    """A server of three threads, of which two have retired and cannot get through their hook."""
    stall = tmp_path / "stall"
    # A worker that leaves a stuck thread behind does not join the last one to retire either.
    env = {"TSAN_OPTIONS": os.environ["TSAN_OPTIONS"] + ":report_thread_leaks=0"}
    server = start(*BODIES, "--set", f"stall_thread={stall}", "-t3", "--thread-idle=10ms", *flags,
                   gated=True, env=env)
    server.wait_stats(retired=2)
    stall.touch()
    return server, stall


def test_a_thread_in_its_start_hook_is_busy_so_the_bound_holds(start, tmp_path):
    server, stall = stalling_threads(start, tmp_path, "-q1")
    clients = [server.connect().ask("/gate") for _ in range(10)]
    server.wait_stats(busy=3, queue_full=6)
    stall.unlink()
    server.gate.open()
    assert sorted(client.reply().status for client in clients) == [200] * 4 + [503] * 6


def test_the_start_hook_falls_under_the_handler_timeout(start, tmp_path):
    server, stall = stalling_threads(start, tmp_path, "--handler-timeout=1s")
    server.may_lose_workers = True
    [stuck] = server.workers()
    server.hold(1)
    reply = server.get("/")
    assert (reply.status, reply.headers["x-tpoold-refused"]) == (504, "handler_timeout")
    assert "thread_start" in reply.text
    server.gate.open()
    server.wait_log("has a stuck handler")
    stall.unlink()
    wait_until(lambda: stuck not in server.workers(), "the stuck worker's end")
    wait_until(lambda: server.get("/").status == 200, "the replacement")


# /history: the last ten minutes, and their events.


def history(server, query="", **options):
    return server.get(f"/history{query}", kind="admin", **options).json()


@with_and_without_master
def test_it_samples_though_nobody_looks(start, mode):
    server = start("-t2", "-q3", *mode)
    for _ in range(3):
        server.get("/")
    server.connect().ask("/", headers={"Bad Name": "x"}).reply()
    since = history(server)["now"]
    samples = wait_until(lambda: (seen := history(server)["samples"])
                         and seen[-1]["time"] > since and seen)

    assert sum(sample["requests"] for sample in samples) == 3
    assert [sample["rejected"] for sample in samples if sample["rejected"]] == [{"bad_request": 1}]
    last = samples[-1]
    assert (sum(last["threads"].values()), last["queue_limit"]) == (2, 3)
    assert last not in history(server, f"?after={last['id']}")["samples"]
    assert history(server, f"?after={last['id'] - 1}")["samples"][0] == last
    assert history(server, f"?after={10 ** 9}")["samples"] == []
    assert history(server, "?after=x") == {"error": "expected the id of a sample", "field": "after"}


def test_samples_have_failing_replies_and_wasted_time_but_no_refusal_among_them(start):
    server = start("-t1", "-q0", gated=True)
    assert [server.get(f"/status/{status}").status for status in (404, 500, 503)] == [404, 500, 503]
    server.connect().ask("/fault/close").expect_close()
    [held] = server.hold(1)
    assert server.get("/").status == 503
    held.reset()
    server.wait_stats(cancelled=1)
    server.gate.open()
    wasted = server.wait_stats(lambda stats: stats["wasted_seconds"] > 0)["wasted_seconds"]
    since = history(server)["now"]
    samples = wait_until(lambda: (seen := history(server)["samples"])
                         and seen[-1]["time"] > since and seen)

    assert sum(sample["failed"] for sample in samples) == 3
    assert sum(sample["wasted_seconds"] for sample in samples) == pytest.approx(wasted)
    assert {sample["learned_bound"] for sample in samples} == {0}


def test_events_outlast_their_workers_and_only_the_token_shows_their_causes(start):
    server = start("-w2", "--admin-token=open-sesame-1234", "--drain-delay=10m")
    server.may_lose_workers = True
    kinds = ["start"]

    def expect(kind):
        kinds.append(kind)
        wait_until(lambda: [event["kind"] for event in history(server)["events"]] == kinds, kinds)

    first, second = server.workers()
    for pid, number, kind in [
            (first, signal.SIGSTOP, "suspend"), (first, signal.SIGCONT, "resume"),
            (first, signal.SIGKILL, "crash"), (second, signal.SIGTERM, "replace"),
            (server.pid, signal.SIGHUP, "reload"), (server.pid, signal.SIGTERM, "stop")]:
        os.kill(pid, number)
        if kind == "suspend":
            wait_until(lambda: status_of(pid)["State"][0] == "T")
        expect(kind)

    crash = history(server, headers={"Authorization": "Bearer open-sesame-1234"})["events"][3]
    assert crash.pop("cause") == f"worker {first} was killed by SIGKILL (signal 9)"
    assert crash["worker"] == first
    assert history(server)["events"][3] == crash
    server.stop(signal.SIGINT)
