"""scripts/haproxy.cfg, in front of one instance that the test controls."""

import contextlib
import csv
import re
import subprocess

import pytest
from client import Client, open_socket
from harness import ROOT, need, wait_until

PROXY_HEADER = "PROXY UNKNOWN\r\n"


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
    server.wait_stats(requests=4)


def test_an_instance_that_pushes_back_passes_its_checks(start, balance):
    server = start("--proxy-protocol", "-t1", "-q0", "--when-full=block", gated=True)
    held = [server.connect().send(PROXY_HEADER).ask("/gate") for _ in range(2)]
    server.wait_stats(busy=1, connections=2)
    with balance(server).connect() as client:
        client.ask("/")
        server.gate.open()
        assert [each.reply().status for each in [*held, client]] == [200] * 3
