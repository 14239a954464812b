"""What a module's author does: builds it against the installed files, and keeps it under load."""

import contextlib
import itertools
import re
import shlex
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

from harness import CFLAGS, ROOT


def run_shell(env, folder, command, stdin="", status=0):
    """Returns all that it printed."""
    done = subprocess.run(command, shell=True, input=stdin, env=env, cwd=folder, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=180)
    assert done.returncode == status, done.stdout
    return done.stdout


def in_manual(page, language, start=""):
    """The page's first block of code that starts so."""
    blocks = re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)
    return next(block for block in blocks if block.startswith(start))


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
