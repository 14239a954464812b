"""A pytest plugin: a test that fails while the machine stalls is run again.

A test that must beat one of the server's deadlines cannot, if either side is kept from running.
Such a run says nothing, so it is repeated, with a warning. Any other failure stands, and so does
a crash or a sanitizer's report whatever the machine did.
"""

import contextlib
import os
import re
import threading
import time
import warnings

import pytest
from _pytest.runner import runtestprotocol
from procfs import threads_below, time_run_if_awake

SHORTEST_DEADLINE = 0.25  # that a test must beat, in seconds, unless it is marked with its own
LOOK_SECONDS = 0.05
ATTEMPTS = 5
CRASH = re.compile(r"Sanitizer|runtime error:|killed by SIG(SEGV|ABRT|BUS|ILL|FPE)")

_excused = set()
_has_failed = pytest.StashKey[bool]()


@contextlib.contextmanager
def excused(pid):
    """For a process that the test itself stops, which is no stall."""
    _excused.add(pid)
    try:
        yield
    finally:
        _excused.discard(pid)


class Watch:
    """`longest` is the longest time for which a thread of this process, or of one below it, was
    not asleep and yet did not run."""

    def __init__(self):
        self.longest = 0
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._watch, args=(time.monotonic(),))

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._ended.set()
        self._thread.join()

    def _watch(self, looked):
        waiting_since = {}
        while True:
            ended = self._ended.wait(LOOK_SECONDS)
            now = time.monotonic()
            # If this process was stopped, or the whole machine, then this look is late.
            self.longest = max(self.longest, now - looked - LOOK_SECONDS)
            if ended:
                return
            looked = now
            waiting_since = {awake: waiting_since.get(awake, now) for awake in _awake_threads()}
            self.longest = max([self.longest, *(now - since for since in waiting_since.values())])


def _awake_threads():
    """Each with the time that it has run, so a pair comes again only if its thread has not."""
    for pid, thread in threads_below(os.getpid()):
        if pid not in _excused and (ran := time_run_if_awake(pid, thread)) is not None:
            yield thread, ran


def _least_stall(item):
    """A stall is seen as shorter by up to a look at each end. One more is for the test's work."""
    mark = item.get_closest_marker("shortest_deadline")
    return (mark.args[0] if mark else SHORTEST_DEADLINE) - 3 * LOOK_SECONDS


def _has_crashed(reports):
    return any(CRASH.search(report.longreprtext + report.capstdout) for report in reports)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item, nextitem):
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    for attempt in range(1, ATTEMPTS + 1):
        item.stash[_has_failed] = False
        with Watch() as watch:
            reports = runtestprotocol(item, log=False, nextitem=nextitem)
        failures = [report for report in reports if report.failed]
        if (not failures or watch.longest < _least_stall(item) or _has_crashed(reports)
                or attempt == ATTEMPTS):
            break
        warnings.warn(f"run again, as it failed with a stall of {watch.longest:.1f} s:\n"
                      f"{failures[0].longreprtext}")
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True


def pytest_exception_interact(node):
    node.stash[_has_failed] = True


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_teardown(item):
    """A failure also ends the servers that its file shares: their logs are then in its report,
    and the next run finds nothing of it in them."""
    if item.stash[_has_failed]:
        item.session._setupstate.teardown_exact(None)
