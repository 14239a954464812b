"""Three tests to copy: a retry policy, a stream that is cut, and a retry storm.

With tpoold and haproxy on the PATH:  pytest incident_test.py
"""

import asyncio
import contextlib
import json
import socket
import subprocess
import time
from http.client import HTTPConnection, IncompleteRead

import pytest


def call(address, method, path, body=None, headers=None):
    with contextlib.closing(HTTPConnection(address, timeout=30)) as connection:
        connection.request(method, path, body, headers or {})
        reply = connection.getresponse()
        return reply.status, reply.read()


class Service:
    def __init__(self, ports):
        self.address, self.admin_address = ports["http"][0], ports["admin"][0]

    def admin(self, method, path, body=None):
        status, text = call(self.admin_address, method, path, body and json.dumps(body))
        assert status < 300, text
        return json.loads(text)

    def script(self, *routes):
        self.admin("PATCH", "/control", {"routes": routes})

    def requests(self, query=""):
        return self.admin("GET", f"/requests?{query}")["requests"]


@pytest.fixture
def start(tmp_path):
    """Starts a tpoold with these flags, in the test's folder and on ports that it picks."""
    with contextlib.ExitStack() as stack:
        def start_one(*flags):
            ports = tmp_path / "ports.json"
            usual = "--http 0 --admin 0 --control --record 1000 --ports-file ports.json".split()
            tpoold = stack.enter_context(subprocess.Popen(["tpoold", *usual, *flags], cwd=tmp_path))
            stack.callback(tpoold.terminate)
            while not ports.exists() and tpoold.poll() is None:
                time.sleep(0.01)
            return Service(json.loads(ports.read_text()))

        yield start_one


# ---- A retry policy, against stubs ----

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
    http-request disable-l7-retry if METH_POST
    server a {backend}
"""

STUBS = [
    {"request": {"method": "GET", "urlPathPattern": "/orders/[0-9]+"},
     "response": {"status": 200, "jsonBody": {"state": "shipped"}}},
    {"request": {"method": "POST", "url": "/orders"}, "response": {"status": 201}},
]


@contextlib.contextmanager
def haproxy_before(service, folder):
    """Yields its address. It tries any request but a POST up to three times, while it gets 500."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        config = folder / "haproxy.cfg"
        config.write_text(HAPROXY_CONFIG.format(listener=listener.fileno(), backend=service.address))
        command = ["haproxy", "-db", "-f", config]
        with subprocess.Popen(command, pass_fds=[listener.fileno()]) as haproxy:
            try:
                yield f"127.0.0.1:{listener.getsockname()[1]}"
            finally:
                haproxy.terminate()


def test_reads_are_retried_twice_and_orders_never(start, tmp_path):
    (tmp_path / "mappings").mkdir()
    (tmp_path / "mappings/orders.json").write_text(json.dumps({"mappings": STUBS}))
    service = start("--stubs", ".")

    def attempts(query):
        return [entry["status"] for entry in service.requests(query)]

    with haproxy_before(service, tmp_path) as front:
        service.script("/* /sleep/5ms?sequence=500,500,pass&per=X-Request-Id")
        status, body = call(front, "GET", "/orders/1", headers={"X-Request-Id": "a"})
        assert (status, json.loads(body)) == (200, {"state": "shipped"})
        assert attempts("header=X-Request-Id:a") == [500, 500, 200]

        assert call(front, "POST", "/orders", "item=7", {"X-Request-Id": "b"})[0] == 500
        assert attempts("body=item=7") == [500]

        service.script("/* /status/500")  # down for good
        assert call(front, "GET", "/orders/2")[0] == 500
        assert attempts("path=/orders/2") == [500, 500, 500]

        service.admin("DELETE", "/control")  # recovered
        assert call(front, "POST", "/orders", "item=8")[0] == 201


# ---- A stream that is cut ----


def complete(address, prompt):
    """The client under test. Returns a model's tokens, and whether it got them all."""
    try:
        text, is_whole = call(address, "POST", "/v1/chat", prompt)[1], True
    except IncompleteRead as cut:
        text, is_whole = cut.partial, False
    return [event.removeprefix("data: ") for event in text.decode().split("\n\n")[:-1]], is_whole


def test_half_an_answer_is_not_taken_for_the_whole(start, tmp_path):
    tokens = ["Once", "upon", "a", "time"]
    (tmp_path / "tokens.sse").write_text("".join(f"data: {token}\n\n" for token in tokens))
    route = "POST /v1/chat /sleep/20ms?file=tokens.sse&every=5ms"
    service = start("--route", route)
    assert complete(service.address, "first") == (tokens, True)

    service.script(route + "&cut-after=2")
    assert complete(service.address, "second") == (tokens[:2], False)
    assert [(entry["body"], entry["outcome"]) for entry in service.requests()] == [
        ("first", "served"), ("second", "cut")]


# ---- A retry storm ----

# Four threads of 20 ms serve 200 requests a second. Users come at half that rate, but each tries up
# to four times. So once the queue is longer than they will wait, they keep it so.
USUAL = "/orders /sleep/20ms"
USERS_PER_SECOND, ATTEMPTS, TIMEOUT = 100, 4, 0.25


async def attempt(address):
    reader, writer = await asyncio.open_connection(*address.split(":"))
    with contextlib.closing(writer):
        writer.write(b"GET /orders HTTP/1.1\r\nHost: shop\r\n\r\n")
        return b" 200 " in await reader.readline()


async def user(address):
    for _ in range(ATTEMPTS):
        with contextlib.suppress(asyncio.TimeoutError):
            if await asyncio.wait_for(attempt(address), TIMEOUT):
                return


async def users(address):
    began, arrived = time.monotonic(), []
    while True:
        arrived.append(asyncio.create_task(user(address)))
        await asyncio.sleep(began + len(arrived) / USERS_PER_SECOND - time.monotonic())


async def recovers_from_a_slow_spell(service, seconds):
    """Whether, within that time, half a second passes in which it serves all who come."""
    async def counters():
        stats = await asyncio.to_thread(service.admin, "GET", "/stats")
        return stats["requests"], stats["cancelled"] + sum(stats["rejected"].values())

    load = asyncio.create_task(users(service.address))
    await asyncio.to_thread(service.script, "/orders /sleep/100ms")
    while (await counters())[1] < 30:
        await asyncio.sleep(0.05)
    await asyncio.to_thread(service.script, USUAL)  # the cause is gone

    served, lost = await counters()
    for _ in range(2 * seconds):
        await asyncio.sleep(0.5)
        served_before, lost_before = served, lost
        served, lost = await counters()
        if served > served_before and lost == lost_before:
            break
    load.cancel()
    return served > served_before and lost == lost_before


@pytest.mark.parametrize("flags, seconds, recovers", [
    (["--queue-target", "off"], 2, False),
    ([], 20, True),
], ids=["a plain queue stays broken", "the default heals"])
def test_a_retry_storm(start, flags, seconds, recovers):
    service = start("--threads", "4", "--drain-timeout", "100ms", "--route", USUAL, *flags)
    assert asyncio.run(recovers_from_a_slow_spell(service, seconds)) == recovers
    stats = service.admin("GET", "/stats")
    assert (stats["rejected"]["queue_target"] > 0) == recovers  # It refuses a few to save the rest.
