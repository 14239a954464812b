"""The suite runs a test again if it failed while the machine stalled, and only then."""

import subprocess
import sys

import pytest
from harness import ROOT, environment, wait_until
from stalls import ATTEMPTS

TEST = """
import os, subprocess, time
import pytest
from stalls import excused

REPORT = "AddressSanitizer"
runs = 0

def stall(pid):
    subprocess.run(f"kill -STOP {{pid}}; sleep 0.5; kill -CONT {{pid}}", shell=True)

@pytest.fixture(scope="module")
def child():
    with subprocess.Popen("cat", stdin=subprocess.PIPE) as process:
        yield process.pid

{mark}
def test_it(child):
    global runs
    runs += 1
    with open("children", "a") as file:
        print(child, file=file)
    {body}
"""


@pytest.fixture
def run(tmp_path):
    def run(body, mark=""):
        """Whether the test passed, how many servers it had, and whether a warning came."""
        (tmp_path / "test_it.py").write_text(TEST.format(body=body, mark=mark))
        (tmp_path / "children").write_text("")
        done = subprocess.run([sys.executable, "-Bm", "pytest", "-pstalls"], cwd=tmp_path,
                              env=environment({"PYTHONPATH": ROOT / "tests/support",
                                               "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}),
                              capture_output=True, text=True)
        children = set((tmp_path / "children").read_text().split())
        return done.returncode == 0, len(children), "run again" in done.stdout

    return run


@pytest.mark.parametrize("process", ["child", "os.getpid()"])
def test_a_failure_in_a_stall_is_run_again_with_new_servers_and_a_warning(run, process):
    assert run(f"if runs == 1: stall({process}); assert False") == (True, 2, True)


def test_a_test_that_always_fails_does_so_however_many_stalls_there_are(run):
    assert run("stall(child); assert False") == (False, ATTEMPTS, True)


@pytest.mark.parametrize("body, mark", [
    ("time.sleep(0.3); assert runs > 1", ""),
    ("with excused(child): stall(child); assert runs > 1", ""),
    ("stall(child); print(REPORT); assert runs > 1", ""),
    ("stall(child); assert runs > 1", "@pytest.mark.shortest_deadline(60)"),
], ids=["no stall", "stopped by the test", "a crash", "too short a stall"])
def test_any_other_failure_stands(run, body, mark):
    """The machine may add a stall of its own to any one run."""
    wait_until(lambda: run(body, mark) == (False, 1, False), "a failure that stands")
