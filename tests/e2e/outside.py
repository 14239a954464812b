"""What a module's author does: builds it against the installed files, and keeps it under load."""

import contextlib
import itertools
import shlex
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor


def build_module(installed, source, output, *flags, compiler="cc"):
    cflags = subprocess.check_output(["pkg-config", "--cflags", "tpoold"], env=installed, text=True)
    subprocess.run([compiler, "-shared", "-fPIC", "-Wall", "-Wextra", "-Wpedantic", "-Werror",
                    *shlex.split(cflags), "-o", output, source, *flags],
                   check=True, cwd=output.parent)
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
