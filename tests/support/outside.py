"""What a module's author does: builds it against the installed files, and keeps it under load."""

import contextlib
import itertools
import shlex
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

from harness import CFLAGS, ROOT


def build_module(installed, source, output, *flags, compiler="cc"):
    cflags = subprocess.check_output(["pkg-config", "--cflags", "tpoold"], env=installed, text=True)
    subprocess.run([compiler, "-shared", "-fPIC", "-Wall", "-Wextra", "-Wpedantic", "-Werror",
                    *shlex.split(cflags), "-o", output, source, *flags],
                   check=True, cwd=output.parent)
    return output


def build_program(installed, output, source, *packages):
    """From the hello module and one more file of examples/, with libtpoold."""
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "libtpoold", *packages],
                                    env=installed, text=True)
    subprocess.run(["cc", *shlex.split(CFLAGS), "-Wall", "-Wextra", "-Werror", "-o", output,
                    "hello.c", source, *shlex.split(flags)], check=True, cwd=ROOT / "examples")
    return output


@contextlib.contextmanager
def repeating(action, threads=2):
    """Calls action(number) over and over while the block runs, and raises what it raises."""
    numbers = itertools.count()
    done = threading.Event()

    def repeat():
        while not done.wait(0.001):
            action(next(numbers))

    with ThreadPoolExecutor(threads) as executor:
        loops = [executor.submit(repeat) for _ in range(threads)]
        try:
            yield
        finally:
            done.set()
            for loop in loops:
                loop.result()
