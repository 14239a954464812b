"""Takes a service through an incident, and checks what HAProxy's retries make of it.

With tpoold and haproxy on the PATH:  pytest incident_test.py
"""

import json
import socket
import subprocess
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pytest

HAPROXY_CONFIG = """
defaults
    mode http
    timeout connect 5s
    timeout client 30s
    timeout server 30s
listen orders
    bind fd@{listener}
    retries 2
    retry-on 500
    server a {backend}
"""


def call(address, method, path, body=None, headers=None):
    connection = HTTPConnection(address, timeout=30)
    connection.request(method, path, body, headers or {})
    with connection.getresponse() as reply:
        return reply.status, reply.read()


class Service:
    def __init__(self, ports):
        self.address, self.admin_address = ports["http"][0], ports["admin"][0]

    def admin(self, method, path, body=None):
        status, text = call(self.admin_address, method, path, body)
        assert status == 200, text
        return json.loads(text)

    def change(self, **settings):
        self.admin("PATCH", "/control", json.dumps(settings))


@pytest.fixture
def service(tmp_path):
    ports = tmp_path / "ports.json"
    flags = "--http 0 --admin 0 --control --record 1000 --threads 8".split()
    route = "GET /orders /sleep/10ms"
    with subprocess.Popen(["tpoold", *flags, "--route", route, "--ports-file", ports]) as tpoold:
        while not ports.exists() and tpoold.poll() is None:
            time.sleep(0.01)
        yield Service(json.loads(ports.read_text()))
        tpoold.terminate()


@pytest.fixture
def front(service, tmp_path):
    """HAProxy's address. It tries a request up to three times while the answer is 500."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        config = tmp_path / "haproxy.cfg"
        config.write_text(HAPROXY_CONFIG.format(listener=listener.fileno(), backend=service.address))
        command = ["haproxy", "-db", "-f", config]
        with subprocess.Popen(command, pass_fds=[listener.fileno()]) as haproxy:
            yield f"127.0.0.1:{listener.getsockname()[1]}"
            haproxy.terminate()


class Traffic:
    """Sends requests through HAProxy, eight at a time, and asks the service what it saw."""

    def __init__(self, service, front, count):
        def order(name):
            return call(front, "GET", "/orders", headers={"X-Request-Id": name})[0]

        names = [f"order-{number}" for number in range(count)]
        service.admin("DELETE", "/requests")
        began = time.monotonic()
        with ThreadPoolExecutor(8) as pool:
            self.answers = dict(zip(names, pool.map(order, names)))
        self.seconds = time.monotonic() - began

        self.attempts = defaultdict(list)  # the statuses, by request id
        for entry in service.admin("GET", "/requests?path=/orders")["requests"]:
            self.attempts[entry["headers"]["X-Request-Id"]].append(entry["status"])

    def needed_no_retry(self):
        return self.attempts == {name: [200] for name in self.answers}


def test_an_incident(service, front):
    assert Traffic(service, front, 16).needed_no_retry()

    service.change(routes=["GET /orders /sleep/50ms"])  # five times as slow
    slow = Traffic(service, front, 16)
    assert slow.needed_no_retry() and slow.seconds >= 16 / 8 * 0.05

    service.change(threads=4)  # half its threads
    starved = Traffic(service, front, 16)
    assert starved.needed_no_retry() and starved.seconds >= 16 / 4 * 0.05

    service.change(routes=["GET /orders /sleep/50ms?status=200:70,500:30&seed=1"])  # 30% fail
    failing = Traffic(service, front, 40)
    for name, answer in failing.answers.items():
        assert failing.attempts[name] in ([200], [500, 200], [500, 500, 200], [500, 500, 500])
        assert answer == failing.attempts[name][-1]
    assert not failing.needed_no_retry()

    service.admin("DELETE", "/control")  # recovered
    assert Traffic(service, front, 16).needed_no_retry()
