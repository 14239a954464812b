"""Runs the real tpoold for a test, and watches it from outside."""

import atexit
import contextlib
import functools
import json
import os
import re
import shutil
import ssl
import subprocess
import tempfile
import time
from pathlib import Path
from signal import SIGCONT, SIGKILL, SIGSTOP, SIGTERM

import pytest
from client import PATIENCE, Client, open_socket
from http2_client import Http2Client
from procfs import is_asleep
from stalls import excused


def without_spaces(path):
    """The folder, or a link to it: LD_PRELOAD, configure and $(pkg-config) cannot take a space."""
    if " " not in str(path):
        return path
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    folder.chmod(0o755)
    (folder / "link").symlink_to(path)
    return folder / "link"


ROOT = without_spaces(Path(__file__).resolve().parents[2])
BUILD = without_spaces(Path(os.environ.get("TPOOL_BUILD", ROOT / "build/release")).resolve())
TPOOLD = BUILD / os.environ.get("TPOOL_PROGRAM", "tpoold")

HAS_TLS = "#define HAVE_OPENSSL" in (BUILD / "configured.h").read_text()
HAS_SYSTEMD = "#define HAVE_LIBSYSTEMD" in (BUILD / "configured.h").read_text()
LOADS_MODULES = "#define STATIC_LINK 0" in (BUILD / "configured.h").read_text()
CFLAGS = re.search(r"^CFLAGS =(.*)", (BUILD / "GNUmakefile").read_text(), re.M)[1]
SANITIZED = "-fsanitize" in CFLAGS
INSTRUMENTED = SANITIZED or "--coverage" in CFLAGS

SANITIZER_REPORT = re.compile(r"Sanitizer|runtime error:")
WORKER_DEATH = re.compile(r"worker \d+ (was killed|exited with)")


def module(name):
    """The handler module built from tests/modules/NAME.c."""
    return BUILD / "tests/modules" / f"{name}.so"


def lack(what):
    """Skips the test, except in CI, which must run everything."""
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    give_up(f"needs {what}: run scripts/packages install peers")


def need(program):
    """The path of a program that scripts/test does not install, and that the test may lack."""
    path = shutil.which(program) or shutil.which(program, path="/usr/sbin")
    if path is None:
        lack(program)
    return path


def wait_until(condition, what="the condition"):
    """Polls until condition() is true, and returns its value. `what` may be a function."""
    deadline = time.monotonic() + PATIENCE
    pause = 0.001
    while not (value := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"gave up on {what() if callable(what) else what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.03)
    return value


def environment(extra=None):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("TPOOLD_")}
    return inherited | {name: str(value) for name, value in (extra or {}).items()}


def run_tpoold(*flags, env=None, **options):
    """For a tpoold that ends by itself. Returns the CompletedProcess, with text output."""
    done = subprocess.run([TPOOLD, *map(str, flags)], env=environment(env), timeout=PATIENCE,
                          capture_output=True, text=True, errors="replace", **options)
    assert not SANITIZER_REPORT.search(done.stderr), done.stderr
    return done


def over(transport, start):
    """`start`, for servers whose clients use "http", "https" or "http2"."""
    kind = "http" if transport == "http2" else transport
    return functools.partial(start, listen=(kind, "echo", "admin"), http2=transport == "http2")


class Gate:
    """Each request for /gate holds its pool thread until it is let through. Its reply is its
    place, from 1, in the order in which such requests started in their process."""

    def __init__(self, path):
        os.mkfifo(path)
        self.fifo = os.open(path, os.O_RDWR)
        self.released = 0
        self._arrivals = path.with_suffix(".arrivals")
        self._arrivals.touch()
        self.flags = ["--handler", module("gate"), "--handler", "builtin", "--set", f"gate={path}",
                      "--set", f"arrivals={self._arrivals}"]

    @property
    def arrivals(self):
        """How many requests have a place. /stats calls a thread busy before its request has one."""
        return self._arrivals.stat().st_size

    def wait_arrivals(self, count):
        wait_until(lambda: self.arrivals == count, f"{count} requests at the gate")

    def release(self, count=1):
        self.released += os.write(self.fifo, bytes(count))

    def open(self):
        self.release(4096)


class Server:
    """`listen` names the listeners to open on port 0, and the first is the default `kind`.
    `prefix` is a command that execs the server. With `http2`, clients of the default kind speak
    that. Other options go to Popen."""

    def __init__(self, folder, flags, listen, env=None, prefix=(), program=TPOOLD, http2=False,
                 **options):
        folder.mkdir()
        self.folder = folder
        self.kind = listen[0] if listen else "http"
        self.http2 = http2
        self.clients = []
        self.may_lose_workers = False
        self._tls = None
        command = [*prefix, program, "--ports-file", folder / "ports.json"]
        for kind in listen:
            command += [f"--{kind}", "127.0.0.1:0"]
        if "https" in listen and "--tls-cert" not in flags:
            command += ["--tls-cert-out", folder / "cert.pem"]
        options.setdefault("cwd", folder)
        with open(folder / "log", "wb") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.process = subprocess.Popen([str(word) for word in [*command, *flags]],
                                            env=environment(env), start_new_session=True,
                                            **(streams | options))
        self.pid = self.process.pid

    def wait_listening(self):
        def listening():
            assert self.process.poll() is None, f"tpoold ended at start-up:\n{self.log}"
            return (self.folder / "ports.json").exists()

        wait_until(listening, "the ports file")
        assert self.addresses
        self.wait_asleep()

    def wait_asleep(self):
        """Until the master, and then each worker's loop, has dealt with what woke it."""
        for pid in self.pid, *self.workers():
            wait_until(lambda: is_asleep(pid), f"process {pid} to sleep")

    @property
    def log(self):
        """Standard output and standard error so far."""
        return (self.folder / "log").read_text(errors="replace")

    def wait_log(self, pattern):
        return wait_until(lambda: re.search(pattern, self.log), f"{pattern!r} in the log")

    @property
    def addresses(self):
        """The last that were listed: the file goes when the server does."""
        with contextlib.suppress(FileNotFoundError):
            self._addresses = json.loads((self.folder / "ports.json").read_text())
        return self._addresses

    def address(self, kind=None):
        return self.addresses[kind or self.kind][0]

    def port(self, kind=None):
        return int(self.address(kind).rpartition(":")[2])

    def url(self, path="/", kind=None):
        scheme = "https" if (kind or self.kind) == "https" else "http"
        return f"{scheme}://{self.address(kind)}{path}"

    def connect(self, kind=None, receive_buffer=None):
        """A Client that is closed, at the latest, when the test ends."""
        if self.http2 and kind is None:
            return self.connect_http2()
        sock = open_socket(self.address(kind), receive_buffer)
        if (kind or self.kind) == "https":
            self._tls = self._tls or ssl.create_default_context(cafile=self.folder / "cert.pem")
            sock = self._tls.wrap_socket(sock, server_hostname="localhost")
        self.clients.append(client := Client(sock))
        return client

    def connect_http2(self, kind=None, receive_buffer=None, **options):
        """By prior knowledge, also over TLS."""
        return Http2Client(self.connect(kind or self.kind, receive_buffer).sock, **options)

    def get(self, path="/", method="GET", headers=(), body=None, kind=None):
        """One request on a connection of its own."""
        with self.connect(kind) as client:
            return client.get(path, method, headers, body)

    def stats(self):
        return self.get("/stats", kind="admin").json()

    def wait_stats(self, condition=lambda stats: True, **expected):
        """Polls /stats until `condition` holds and the named values match. The members of
        "threads" and "rejected" can be named too: wait_stats(busy=2, queue_full=1)."""
        seen = {}

        def matches():
            stats = self.stats()
            values = stats | stats["threads"] | stats["rejected"]
            seen.update({name: values[name] for name in expected})
            return seen == expected and condition(stats) and stats

        return wait_until(matches, lambda: f"/stats reaching {expected or condition}: saw {seen}")

    def change(self, **settings):
        """Through /control. A deadline that is set once the threads are held cannot catch the
        requests that hold them."""
        reply = self.get("/control", "PATCH", body=json.dumps(settings), kind="admin")
        assert reply.status == 200, reply.text
        return reply.json()

    def hold(self, count):
        """Sends `count` requests for /gate. Each is at the gate, or in a queue behind threads
        that all are, before the next is sent."""
        clients = []
        for _ in range(count):
            before = wait_until(self._held, "the pool to settle")
            clients.append(self.connect().ask("/gate"))
            wait_until(lambda: (held := self._held()) and sum(held) > sum(before), "a hold")
        return clients

    def _held(self):
        """How many requests are at the gate, and how many items wait; None while the pool has
        anything else in hand."""
        at_gate = self.gate.arrivals - self.gate.released
        rows = [(row["queue_depth"], row["threads"]) for row in self.stats()["workers"]]
        if sum(threads["busy"] for _, threads in rows) != at_gate or any(
                waiting and threads["idle"] + threads["retired"] for waiting, threads in rows):
            return None
        return at_gate, sum(waiting for waiting, _ in rows)

    def workers(self):
        """The process ids of the master's children."""
        children = Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text()
        return [int(pid) for pid in children.split()]

    def kill(self, *workers):
        """Returns once the master has collected them. Until then a dying worker can still accept
        a connection, and a stop would count its death as a drain that was cut short."""
        self.may_lose_workers = True
        for pid in workers:
            os.kill(pid, SIGKILL)
        wait_until(lambda: not set(workers) & set(self.workers()), "the workers being collected")

    @contextlib.contextmanager
    def frozen(self, worker=None):
        """Stops a worker, by default the only one. It then finds all that happened meanwhile in
        one pass."""
        [worker] = [worker] if worker else self.workers()
        with excused(worker):
            os.kill(worker, SIGSTOP)
            try:
                wait_until(lambda: ") T " in Path(f"/proc/{worker}/stat").read_text(), "the stop")
                yield
            finally:
                with contextlib.suppress(ProcessLookupError):  # The test may have killed it.
                    os.kill(worker, SIGCONT)

    def signal(self, number):
        self.process.send_signal(number)

    def wait(self):
        """The exit status. A test that takes it judges it; otherwise it must be 0."""
        return self.process.wait(PATIENCE)

    def stop(self, number=SIGTERM):
        self.signal(number)
        return self.wait()

    def finish(self):
        """Stops the server, and fails unless it ran and ended cleanly."""
        for client in self.clients:
            client.close()
        try:
            if self.process.returncode is None:
                assert self.stop() == 0, "tpoold did not exit cleanly"
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, SIGKILL)
            print(self.log[-20000:])
        assert not SANITIZER_REPORT.search(self.log), "a sanitizer reported a fault"
        assert self.may_lose_workers or not WORKER_DEATH.search(self.log), "a worker died"
