"""A module's `before` hook sees every request first, and a route may have a bound of its own."""

import pytest
from client import request
from harness import module

MIB = 1 << 20
SERVICE = ("--handler", module("service"), "--set", "realm=staff")


@pytest.fixture(scope="module")
def server(start_shared, transport):
    return start_shared(*SERVICE, "--handler", "builtin", listen=(transport, "admin"))


@pytest.mark.parametrize("order", ["deny", "delay"])
@pytest.mark.parametrize("path", ["/data", "/get", "/upload", "/nowhere"])
def test_before_can_answer_for_any_route(server, path, order):
    reply = server.get(path, headers={"Before": order})
    assert (reply.status, reply.text) == (401, "denied by staff\n")


def test_before_does_not_see_the_probes_or_admin(server):
    assert server.get("/healthz", headers={"Before": "deny"}).status == 200
    assert server.get("/stats", headers={"Before": "deny"}, kind="admin").status == 200


@pytest.mark.parametrize("size", [0, 5, MIB])
def test_before_runs_once_and_hands_on_its_headers_and_data(server, size):
    seen = int(server.get("/data").text.split()[-1])
    reply = server.get("/data", "POST", {"Before": "mark"}, "x" * size)
    assert (reply.headers["marked"], reply.text) == ("yes", f"mark {'x' * size} {seen + 1}")


@pytest.mark.parametrize("order", ["both", "nothing"])
def test_a_hook_must_either_answer_or_let_through(server, order):
    assert server.get("/get", headers={"Before": order}).status == 500


def test_before_comes_ahead_of_continue_and_of_the_bodys_memory(start):
    server = start(*SERVICE, "--handler", "builtin")
    headers = {"Content-Length": 50 * MIB, "Expect": "100-continue"}
    assert server.connect().get("/", "POST", headers | {"Before": "deny"}).status == 401
    assert server.stats()["buffered_bytes"] < MIB
    assert server.connect().get("/", "POST", headers).status == 100
    assert server.stats()["buffered_bytes"] > 50 * MIB


def test_a_denied_body_is_dropped_and_the_connection_goes_on(start):
    client = start(*SERVICE, "--handler", "builtin").connect()
    client.send(request("/", "POST", {"Before": "deny"}, bytes(MIB)) + request("/", body="next"))
    assert (client.reply().status, client.reply().text) == (401, "next")


def fill(server, count):
    """Sends requests for /limited, each once the server has read the one before."""
    clients = []
    for _ in range(count):
        read = server.stats()["bytes_in"]
        clients.append(server.connect().ask("/limited"))
        server.wait_stats(lambda stats: stats["bytes_in"] > read, busy=min(len(clients), 2))
    return clients


def test_a_route_at_its_limit_refuses_and_takes_no_place_from_the_others(start):
    server = start(*SERVICE, "-t3", "-q0", gated=True)
    clients = fill(server, 4)
    reply = server.get("/limited")
    assert (reply.status, reply.headers["x-tpoold-refused"]) == (503, "route_full")
    assert server.get("/limited", "POST", {"Content-Length": 5}).status == 503
    assert server.get("/").status == 200

    server.gate.open()
    assert sorted(client.reply().text for client in clients) == list("1234")
    server.wait_stats(route_full=2, requests=5)


def test_a_client_that_leaves_frees_its_place_at_the_route(start):
    server = start(*SERVICE, gated=True)
    *running, leaver, stayer = fill(server, 4)
    leaver.close()
    server.wait_stats(cancelled=1)
    newcomer = server.connect().ask("/limited")
    server.gate.open()
    assert sorted(client.reply().text for client in (*running, stayer, newcomer)) == list("1234")


def test_the_wait_at_a_route_falls_under_the_queue_timeout(start):
    server = start(*SERVICE, "--control", gated=True)
    fill(server, 2)
    server.change(queue_timeout="300ms")
    assert server.get("/limited").headers["x-tpoold-refused"] == "queue_timeout"
    assert server.stats()["queue_wait_seconds"]["sum"] >= 0.29


def test_steps_take_turns_within_the_limit_and_are_never_refused(start):
    server = start(*SERVICE, gated=True)
    clients = [server.connect() for _ in range(3)]
    for client in clients:
        assert client.ask("/alone").reply(to_head=True).status == 200
        assert client.read_chunk() == b"begun"
    assert server.get("/notify/go").status == 204
    for place, client in enumerate(clients, 1):
        server.wait_stats(busy=1, queue_depth=0)
        server.gate.release()
        assert client.read_chunk() == b"%d" % place
