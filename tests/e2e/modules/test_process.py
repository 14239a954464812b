"""A module's own metrics, its crashes, and its child processes."""

import os
import resource
import signal
import subprocess
from urllib.parse import quote

import pytest
from harness import ROOT, SANITIZED, module, need, wait_until

MODULE = ("--handler", module("process"))


def no_core_dumps():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def own_lines(server):
    lines = server.get("/metrics", kind="admin").text.splitlines()
    return [line for line in lines if not line.split()[2 * line.startswith("#")].startswith("tpoold_")]


def samples(server):
    pairs = (line.rsplit(" ", 1) for line in own_lines(server) if not line.startswith("#"))
    return {name: int(value) for name, value in pairs}


def test_metrics_are_summed_and_counters_outlast_their_workers(start):
    server = start(*MODULE, "-w", 3)
    for _ in range(9):
        assert server.get("/count?name=hits_total&by=2").status == 204
    assert samples(server) == {"hits_total": 18, "starts_total": 3, "tens": 30}

    assert server.get("/gauge?name=debt&by=-4").status == 204
    assert samples(server)["debt"] == -4
    server.signal(signal.SIGHUP)
    expected = {"debt": 0, "hits_total": 18, "starts_total": 6, "tens": 30}
    wait_until(lambda: samples(server) == expected and len(server.workers()) == 3, "the reload")
    server.kill(server.workers()[0])
    wait_until(lambda: samples(server) == expected | {"starts_total": 7}, "the next worker")


def test_metrics_of_one_name_stand_together(start):
    server = start(*MODULE)
    for name in 'a{x="2",y="é, {}"}', "a_z", "a", 'a{x="1"}':
        assert server.get(f"/gauge?name={quote(name)}").status == 204
    assert own_lines(server)[:8] == [
        "# HELP a Gauged.", "# TYPE a gauge", "a 1", 'a{x="1"} 1', 'a{x="2",y="é, {}"} 1',
        "# HELP a_z Gauged.", "# TYPE a_z gauge", "a_z 1"]
    subprocess.run([need("promtool"), "check", "metrics"], check=True,
                   input=server.get("/metrics", kind="admin").body)


def test_a_name_that_would_spoil_the_page_is_refused(start):
    server = start(*MODULE)
    client = server.connect()
    assert client.get("/count?name=hits").status == 400
    server.wait_log("process.so: cannot have the metric hits: a counter's name ends in _total")
    for name in ["", "1a", "a-b", "a b", "a\n", "a_total", "tpoold_a", "a" * 256, "a{", "a{}", "a}",
                 "a{x=1}", 'a{x="1"', 'a{x="1",}', 'a{x="1"}b', 'a{x="\\"}', 'a{x="1",x="2"}',
                 'a{__name__="b"}', b'a{x="\xff"}']:
        assert client.get(f"/gauge?name={quote(name)}").status == 400, name
    assert set(samples(server)) == {"starts_total", "tens"}


def test_the_number_of_metrics_is_bounded(start):
    server = start(*MODULE)
    client = server.connect()
    statuses = [client.get(f"/gauge?name=g{number}").status for number in range(1023)]
    assert statuses == [204] * 1022 + [400]
    assert client.get("/gauge?name=g0").status == 204
    assert len(samples(server)) == 1024
    server.wait_log("g1022: the modules have 1024 already")


@pytest.mark.parametrize("path, line", [
    ("/abort/secret", r"killed by SIGABRT \(signal 6[^)]*\) in the route GET /abort/\{why\}"),
    pytest.param("/overflow?depth=1000000000", r"killed by SIGSEGV .* in the route /overflow",
                 marks=pytest.mark.skipif(SANITIZED, reason="the sanitizer would report it")),
])
def test_a_crash_names_its_route(start, path, line):
    server = start(*MODULE, preexec_fn=no_core_dumps)
    server.may_lose_workers = True
    [first] = server.workers()
    server.connect().ask(path)
    server.wait_log(line)

    assert server.get("/overflow").status == 200
    [second] = server.workers()
    os.kill(second, signal.SIGABRT)
    assert second != first
    assert "route" not in server.wait_log(f"worker {second} was killed by SIGABRT.*\n")[0]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGPIPE])
def test_a_child_that_is_started_as_the_guide_says_gets_signals(start, number):
    source = (ROOT / "tests/modules/process.c").read_text()
    recipe = source[source.index("static int spawn"):source.index("\nstatic void signal_child")]
    assert recipe in (ROOT / "docs/handlers.md").read_text()
    assert start(*MODULE).get(f"/child?signal={number:d}").text == f"{number:d}"
