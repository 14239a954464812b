"""Steers tests/faults/shim.c, which makes a running server's calls fail or fall short."""

import contextlib
import ctypes
import enum
import itertools
import mmap
import os

import pytest

from harness import BUILD, CFLAGS

Call = enum.IntEnum("Call", "ALLOCATE ACCEPT READ WRITE FORK START_THREAD END_WRITE")
SHORT = 0


class Plan(ctypes.Structure):
    _fields_ = [(name, ctypes.c_long) for name in "call error first period calls faults".split()]


class Faults:
    """Start the server with `env`."""

    def __init__(self, path):
        path.write_bytes(bytes(ctypes.sizeof(Plan)))
        with open(path, "r+b") as file:
            self._plan = Plan.from_buffer(mmap.mmap(file.fileno(), 0))
        self.env = {
            "LD_PRELOAD": BUILD / "tests/faults/shim.so",
            "FAULT_PLAN": path,
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        }

    @property
    def count(self):
        """How many calls have suffered since `failing` last began."""
        return self._plan.faults

    @contextlib.contextmanager
    def failing(self, call, error, first=1, period=0):
        """Call number `first` fails with `error`, and with a period, every so many after it."""
        if call == Call.ALLOCATE and "-fsanitize=thread" in CFLAGS:
            pytest.skip("ThreadSanitizer's malloc is in the program, so it comes before the shim's")
        plan = self._plan
        plan.error, plan.first, plan.period, plan.calls, plan.faults = error, first, period, 0, 0
        plan.call = call
        try:
            yield
        finally:
            plan.call = 0

    def each_in_turn(self, call, error, action, period=0, stride=1):
        """Repeats `action` with its first call failing, then its second, until it has no more."""
        for first in itertools.count(1, stride):
            with self.failing(call, error, first, period):
                action()
            if self.count == 0:
                assert first > 1, f"the shim saw no {call.name}"
                return
