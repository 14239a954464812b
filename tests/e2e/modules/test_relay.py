"""examples/relay.c, and what two tiers do to each other."""

import socket

import pytest
from client import PATIENCE, Client
from harness import ROOT, run_tpoold
from outside import build_module


@pytest.fixture(scope="module")
def relay_module(installed, tmp_path_factory):
    output = tmp_path_factory.mktemp("relay") / "relay.so"
    return build_module(installed, ROOT / "examples/relay.c", output, "-lcurl")


@pytest.fixture
def relay_to(start, relay_module):
    return lambda url, *flags: start("--handler", relay_module, "--set", f"upstream={url}", *flags)


class Upstream:
    """A socket whose every byte the test chooses."""

    def __init__(self, listener):
        self.listener = listener
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"

    def accept(self):
        """The connection, and the first line of its request."""
        call = Client(self.listener.accept()[0])
        call.sock.settimeout(PATIENCE)
        return call, list(iter(call.read_line, b""))[0].decode()


@pytest.fixture
def upstream():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(PATIENCE)
        yield Upstream(listener)


def test_replies_pass_whole_over_one_connection(start, relay_to):
    back = start()
    client = relay_to(back.url(), "-t1").connect()
    for path in "/bytes/100000?seed=1", "/status/404", "/status/204", "/json":
        direct, relayed = back.get(path), client.get(path)
        assert (relayed.status, relayed.body) == (direct.status, direct.body)
        assert relayed.headers.get("content-type") == direct.headers.get("content-type")
    assert len({client.get("/whoami").json()["connection"] for _ in range(3)}) == 1


def test_a_path_keeps_its_meaning_and_stays_below_the_upstreams(relay_to, upstream):
    front = relay_to(f"{upstream.url}/api/")
    for path in "/../a", "/a/%2e%2e", "/a%2F..%2F..%2Fb", "/a%00":
        assert front.get(path).status == 400
    front.connect().ask("/a%20b/%3F%23%25%0D%0A%C3%A9/..c?x=%2F&y")
    call, line = upstream.accept()
    with call:
        assert line == "GET /api/a%20b/%3F%23%25%0D%0A%C3%A9/..c?x=%2F&y HTTP/1.1"


@pytest.mark.parametrize("answer", [
    "", "not HTTP\r\n\r\n", "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf",
    "HTTP/1.1 600 Odd\r\nContent-Length: 0\r\n\r\n",
])
def test_a_broken_reply_is_a_502(relay_to, upstream, answer):
    client = relay_to(upstream.url).connect().ask()
    upstream.accept()[0].send(answer).close()
    reply = client.reply()
    assert (reply.status, "half" in reply.text) == (502, False)


def test_it_hangs_up_when_its_client_does_and_its_thread_serves_on(relay_to, upstream):
    front = relay_to(upstream.url, "-t1")
    for leave in Client.close, Client.reset:
        client = front.connect().ask()
        with upstream.accept()[0] as call:
            leave(client)
            call.expect_close()
    front.wait_stats(busy=0, cancelled=2)


def test_it_hangs_up_at_the_handler_timeout(relay_to, upstream):
    client = relay_to(upstream.url, "--handler-timeout", "1s").connect().ask()
    with upstream.accept()[0] as call:
        call.expect_close()
    assert client.reply().status == 504


@pytest.mark.parametrize("url", ["", "http://", "http:///a", "127.0.0.1", "http://127.0.0.1/?a"])
def test_it_needs_an_upstream_with_a_host(relay_module, url):
    done = run_tpoold("--http", 0, "--handler", relay_module, "--set", f"upstream={url}")
    assert (done.returncode, "upstream=http://HOST" in done.stderr) == (1, True)


def fill(front, back):
    """One request runs in the back tier, and two wait there. Those hold the three threads of the
    front, where two more wait."""
    clients = [front.connect().ask("/gate")]
    back.gate.wait_arrivals(1)
    for tier in back, front:
        for waiting in 1, 2:
            clients.append(front.connect().ask("/gate"))
            tier.wait_stats(queue_depth=waiting)
    return clients


@pytest.fixture
def tiers(start, relay_to):
    back = start("-t1", "-q8", gated=True)
    return relay_to(back.url(), "-t3", "-q2"), back


def test_a_slow_tier_fills_the_one_in_front_and_both_recover(tiers):
    front, back = tiers
    clients = fill(front, back)
    assert front.get("/get").status == 503
    front.wait_stats(busy=3, queue_full=1)
    back.wait_stats(busy=1, queue_depth=2, queue_full=0)

    back.gate.open()
    assert sorted(client.reply().text for client in clients) == list("12345")
    assert front.get("/get").status == 200
    for tier in tiers:
        tier.wait_stats(busy=0, queue_depth=0, cancelled=0)


def test_clients_that_give_up_empty_both_tiers_while_the_slow_one_is_still_held(tiers):
    front, back = tiers
    for count, client in enumerate(reversed(fill(front, back)), 1):
        client.reset()
        front.wait_stats(cancelled=count)
    front.wait_stats(busy=0, queue_depth=0)
    back.wait_stats(busy=1, queue_depth=0)

    back.gate.open()
    assert front.get("/gate").text == "2"


def test_a_full_tiers_refusal_reaches_the_client_and_is_not_retried(start, relay_to):
    back = start("-t1", "-q0", gated=True)
    front = relay_to(back.url())
    back.hold(1)
    reply = front.get("/get")
    assert (reply.status, reply.headers["retry-after"]) == (503, "1")
    back.wait_stats(queue_full=1)
