"""examples/job.c: a background job that runs in one worker only."""

import itertools
import os
import re
import signal

import pytest
from control import reload, reload_fully
from harness import ROOT, run_tpoold, wait_until
from outside import build_module

HOUR_MS = 3_600_000


@pytest.fixture(scope="module")
def job_module(installed, tmp_path_factory):
    return build_module(installed, ROOT / "examples/job.c", tmp_path_factory.mktemp("job") / "job.so")


@pytest.fixture
def start_job(start, job_module, tmp_path):
    (tmp_path / "space.log").touch()
    return lambda every_ms, *flags, **options: start(
        "--handler", job_module, "--set", f"folder={tmp_path}", "--set", f"every_ms={every_ms}",
        *flags, **options)


def runners(folder):
    """The process of each run so far."""
    return [int(pid) for pid in re.findall(r"pid=(\d+) ", (folder / "space.log").read_text())]


def runner_after_more_runs(folder):
    goal = len(runners(folder)) + 3
    wait_until(lambda: len(runners(folder)) >= goal, "more runs")
    return runners(folder)[-1]


def wait_holders(server, count):
    wait_until(lambda: f"\njob_holders {count}\n" in server.get("/metrics", kind="admin").text,
               f"{count} holders")


def test_one_worker_runs_it_through_a_death_and_a_reload(start_job, tmp_path):
    server = start_job(1, "-w3")
    first = runner_after_more_runs(tmp_path)
    server.kill(first)
    second = runner_after_more_runs(tmp_path)
    reload_fully(server)
    third = runner_after_more_runs(tmp_path)

    assert third in server.workers()
    assert [pid for pid, _ in itertools.groupby(runners(tmp_path))] == [first, second, third]
    wait_holders(server, 1)


def test_a_worker_that_drains_hands_it_on_before_it_leaves(start_job, tmp_path):
    server = start_job(1, gated=True)
    old = runner_after_more_runs(tmp_path)
    server.hold(1)
    reload(server)
    wait_until(lambda: runners(tmp_path)[-1] != old, "a run in the new worker")
    assert old in server.workers()


def test_it_stops_in_a_drain(start_job, tmp_path):
    server = start_job(1, gated=True)
    runner_after_more_runs(tmp_path)
    [held] = server.hold(1)
    server.signal(signal.SIGTERM)
    wait_holders(server, 0)
    before = runners(tmp_path)
    server.gate.open()
    assert (held.reply().status, server.wait(), runners(tmp_path)) == (200, 0, before)


def test_the_schedule_outlasts_its_worker(start_job, tmp_path):
    server = start_job(HOUR_MS)
    [first] = wait_until(lambda: runners(tmp_path), "the first run")
    reload_fully(server)
    wait_holders(server, 1)
    assert server.stop() == 0 and runners(tmp_path) == [first]

    os.utime(tmp_path / "job.lock", (0, 0))
    server = start_job(HOUR_MS)
    wait_until(lambda: runners(tmp_path) == [first, *server.workers()], "the run that is due")


@pytest.mark.parametrize("folder, every_ms, cause", [
    (".", "1s", "every_ms=NUMBER"), (".", "0", "every_ms=NUMBER"), ("absent", "1", "No such file"),
])
def test_it_says_why_it_cannot_start(job_module, tmp_path, folder, every_ms, cause):
    done = run_tpoold("--http", 0, "--handler", job_module, "--set", f"folder={folder}",
                      "--set", f"every_ms={every_ms}", cwd=tmp_path)
    assert (done.returncode, cause in done.stderr) == (1, True)
