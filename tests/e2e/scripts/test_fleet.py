"""scripts/fleet and scripts/haproxy.cfg, with a real HAProxy."""

import contextlib
import csv
import os
import random
import re
import signal
import socket
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from client import PATIENCE, Client, open_socket
from harness import ROOT, SANITIZER_REPORT, TPOOLD, environment, need, wait_until

FLEET = ROOT / "scripts/fleet"
PROXY_HEADER = "PROXY UNKNOWN\r\n"


# scripts/fleet: three instances behind a real HAProxy.


def unused_port():
    """HAProxy cannot take port 0. This one lies below those that the kernel hands out, or an
    instance could be given it first."""
    lowest = int(Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split()[0])
    for port in random.sample(range(lowest // 2, lowest), 100):
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    pytest.fail("found no free port")


class Fleet:
    def __init__(self, folder):
        self.port = unused_port()
        self.log_file = folder / "log"
        with open(self.log_file, "wb") as log:
            self.process = subprocess.Popen(
                [FLEET, "--tpoold", TPOOLD, "--port", str(self.port), "--", "--access-log", "on"],
                stdout=log, stderr=log, env=environment(), start_new_session=True)

    @property
    def log(self):
        return self.log_file.read_text()

    def wait_log(self, text):
        wait_until(lambda: text in self.log or self.process.poll() is not None, repr(text))
        assert text in self.log

    def pids(self, name):
        return [int(pid) for pid in re.findall(rf"instance {name} is process (\d+)", self.log)]

    def connect(self):
        return Client(open_socket(f"127.0.0.1:{self.port}"))

    def get(self, *arguments, **options):
        with self.connect() as client:
            return client.get(*arguments, **options)

    def stop(self):
        self.process.terminate()
        assert self.process.wait(PATIENCE) == 0

    def stop_and_count(self, pattern, at_least):
        """How often each target that matches was logged."""
        wait_until(lambda: len(re.findall(pattern, self.log)) >= at_least, "the access log")
        self.stop()
        return Counter(re.findall(pattern, self.log))


@pytest.fixture
def fleet(tmp_path):
    need("haproxy")
    fleet = Fleet(tmp_path)
    try:
        fleet.wait_log("fleet: ready")
        yield fleet
        fleet.stop()
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(fleet.process.pid, signal.SIGKILL)
        print("\n".join(line for line in fleet.log.splitlines() if "status=200" not in line))
    assert not SANITIZER_REPORT.search(fleet.log)


def test_every_instance_serves_and_sees_the_real_client(fleet):
    names = set()

    def all_have_served():
        address = ("127.0.0.1", fleet.port)
        with Client(socket.create_connection(address, PATIENCE, ("127.0.0.7", 0))) as client:
            reply = client.get("/ip")
        assert reply.json() == {"origin": "127.0.0.7"}
        names.add(reply.headers["x-served-by"])
        return names == {"a", "b", "c"}

    wait_until(all_have_served)


def test_only_idempotent_methods_run_again(fleet):
    statuses = {"/status/503": 503, "/fault/close": 502}
    cases = [(method, path) for method in ["GET", "PUT", "POST", "PATCH"] for path in statuses]
    for method, path in cases:
        reply = fleet.get(f"{path}?{method}", method, body="x")
        assert reply.status == statuses[path] and "x-tpoold-refused" not in reply.headers
    expected = {f"{path}?{method}": 2 if method in ("GET", "PUT") else 1 for method, path in cases}
    assert fleet.stop_and_count(r"/\w+/\w+\?[A-Z]+", sum(expected.values())) == expected


def test_a_post_goes_elsewhere_when_an_instance_is_gone(fleet):
    [master] = fleet.pids("b")
    os.kill(master, signal.SIGINT)
    wait_until(lambda: not os.path.exists(f"/proc/{master}/fd/0"), "the instance to end")
    assert [fleet.get("/", "POST", body=str(n)).text for n in range(6)] == list("012345")


def test_a_rolling_restart_fails_no_request_and_repeats_none(fleet):
    done = threading.Event()

    def post_until_done(number):
        sent = []
        deadline = time.monotonic() + 2 * PATIENCE
        while not done.is_set() and time.monotonic() < deadline:
            with fleet.connect() as client:
                for _ in range(1 + 5 * number):
                    sent.append(f"/sleep/20ms?{number}-{len(sent)}")
                    assert client.get(sent[-1], "POST", body="x").status == 200
        return sent

    with ThreadPoolExecutor(8) as threads:
        clients = [threads.submit(post_until_done, number) for number in range(8)]
        try:
            fleet.process.send_signal(signal.SIGUSR2)
            fleet.wait_log("restarted every instance")
        finally:
            done.set()
    sent = [target for client in clients for target in client.result()]
    assert all(len(set(fleet.pids(name))) == 2 for name in "abc")
    assert sent and fleet.stop_and_count(r"/sleep/20ms\?\d+-\d+", len(sent)) == Counter(sent)


@pytest.mark.parametrize("flags", [["--instances", "0"], ["--port", "80x"], ["--port"], ["-t"]])
def test_bad_usage_is_named(flags):
    done = subprocess.run([FLEET, *flags], capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 2 and flags[0] in done.stderr


def test_a_port_in_use_stops_the_fleet():
    need("haproxy")
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        command = [FLEET, "--tpoold", TPOOLD, "--port", str(taken.getsockname()[1])]
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 1 and "in use" in done.stderr


# scripts/haproxy.cfg, in front of one instance that the test controls.


class Balancer:
    def __init__(self, folder, server):
        self.folder = folder
        text = (ROOT / "scripts/haproxy.cfg").read_text()
        text = re.sub(r"^ +server [bc] .*\n", "", text, flags=re.M)
        text = re.sub(r"^( +bind) .*", rf"\1 {folder}/front", text, flags=re.M)
        text = text.replace("8001", str(server.port())).replace("9001", str(server.port("admin")))
        (folder / "cfg").write_text(f"global\n    stats socket {folder}/control\n{text}")
        self.process = subprocess.Popen([need("haproxy"), "-db", "-f", folder / "cfg"])

    def connect(self):
        return Client(open_socket(f"unix:{self.folder}/front"))

    def command(self, line):
        with Client(open_socket(f"unix:{self.folder}/control")) as client:
            return client.send(line + "\n").read_to_end().decode()

    def instance(self):
        rows = csv.DictReader(self.command("show stat").splitlines())
        return next(row for row in rows if row["svname"] == "a")

    def is_up(self):
        with contextlib.suppress(FileNotFoundError, ConnectionRefusedError):
            return self.instance()["check_status"].endswith("L7OK")


@pytest.fixture
def balance(tmp_path):
    with contextlib.ExitStack() as cleanup:
        def launch(server):
            balancer = Balancer(tmp_path, server)
            cleanup.enter_context(balancer.process)
            cleanup.callback(balancer.process.kill)
            wait_until(balancer.is_up, "a first good check")
            return balancer

        yield launch


def test_a_put_whose_body_comes_later_is_tried_again(start, balance):
    server = start("--proxy-protocol")
    balancer = balance(server)
    with balancer.connect() as client:
        client.send("PUT /status/503 HTTP/1.1\r\nHost: a\r\nContent-Length: 1\r\n\r\n")
        wait_until(lambda: "fe=clients" in balancer.command("show sess"), "the head's arrival")
        assert client.send("x").reply().status == 503
    server.wait_stats(requests=2)


def test_a_client_that_leaves_is_cancelled_and_never_runs(start, balance):
    server = start("--proxy-protocol", "-t1", gated=True)
    balancer = balance(server)
    with balancer.connect() as holder:
        holder.ask("/gate")
        server.wait_stats(busy=1)
        with balancer.connect() as leaver:
            leaver.ask("/")
            server.wait_stats(queue_depth=1)
        server.wait_stats(cancelled=1)
        server.gate.open()
        assert holder.reply().status == 200
    server.wait_stats(requests=1, cancelled=1, queue_depth=0)


def test_an_instance_that_pushes_back_passes_its_checks(start, balance):
    server = start("--proxy-protocol", "-t1", "-q0", "--when-full=block", gated=True)
    held = [server.connect().send(PROXY_HEADER).ask("/gate") for _ in range(2)]
    server.wait_stats(busy=1, connections=2)
    with balance(server).connect() as client:
        client.ask("/")
        server.gate.open()
        assert [each.reply().status for each in [*held, client]] == [200] * 3
