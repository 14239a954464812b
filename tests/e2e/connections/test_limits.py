"""Sizes, connections and descriptors: at each limit all works, and past it the answer is clear."""

import resource

import pytest
from client import request
from harness import wait_until
from procfs import descriptors, is_resting

MAX_HEADER = 2048
MAX_BODY = 100_000
CHUNKED = {"Transfer-Encoding": "chunked"}


@pytest.fixture(scope="module")
def small(start_shared, transport):
    return start_shared("--max-header", MAX_HEADER, "--max-body", MAX_BODY, listen=(transport,))


def head_of(size):
    return request(headers={"Pad": "x" * (size - len(request(headers={"Pad": ""})))})


def expect_refusal(client, status):
    assert client.reply().status == status
    client.expect_close()


def test_a_head_at_the_limit_is_served_however_many_are_pipelined(small):
    client = small.connect().send(head_of(MAX_HEADER) * 3)
    assert [client.reply().status for _ in range(3)] == [200] * 3


def test_a_head_past_the_limit_is_431(small):
    expect_refusal(small.connect().send(head_of(MAX_HEADER + 1)), 431)


def test_a_head_is_refused_before_it_ends(small):
    expect_refusal(small.connect().send(head_of(2 * MAX_HEADER)[:-4]), 431)


def test_a_target_past_the_limit_is_414(small):
    expect_refusal(small.connect().send("GET /" + "x" * MAX_HEADER), 414)


def test_a_body_at_the_limit_is_served(small):
    body = bytes(MAX_BODY)
    assert small.get("/", "POST", body=body).body == body
    chunks = b"a\r\n%s\r\n" % bytes(10) * (MAX_BODY // 10) + b"0\r\n\r\n"
    assert small.get("/", "POST", CHUNKED, chunks).body == body


def test_a_declared_body_past_the_limit_is_413_at_once(small):
    expect_refusal(small.connect().ask("/", "POST", {"Content-Length": MAX_BODY + 1}), 413)


def test_a_client_that_sends_the_whole_body_first_still_reads_its_413(small):
    expect_refusal(small.connect().ask("/", "POST", body=bytes(20 * MAX_BODY)), 413)


@pytest.mark.parametrize("path", ["/", "/dump"])
def test_chunks_past_the_limit_are_413(small, path):
    chunks = b"%x\r\n%s\r\n1\r\nx" % (MAX_BODY, bytes(MAX_BODY))
    expect_refusal(small.connect().ask(path, "POST", CHUNKED, chunks), 413)


@pytest.mark.parametrize("endless, status", [
    (b"1;" + b"x" * 2 * MAX_HEADER, 413),
    (b"0\r\n" + b"A: b\r\n" * MAX_HEADER, 431),
], ids=["extension", "trailers"])
def test_chunk_framing_has_a_limit_too(small, endless, status):
    expect_refusal(small.connect().ask("/", "POST", CHUNKED, endless), status)


def test_at_the_connection_limit_the_next_waits_for_a_close(start):
    server = start("--max-connections", 3)
    held = [server.connect(), server.connect(), server.connect("echo")]
    server.wait_stats(connections=3)
    waiting = server.connect().ask("/")
    wait_until(lambda: is_resting(server.workers()[0]), "the worker to rest")
    assert waiting.is_quiet() and server.stats()["connections"] == 3
    assert held[0].get("/").status == 200

    held[2].close()
    assert waiting.reply().status == 200


def test_out_of_descriptors_the_server_rests_and_then_serves_again(start):
    server = start()
    [worker] = server.workers()
    _, hard = resource.prlimit(worker, resource.RLIMIT_NOFILE)
    limit = descriptors(worker) + 5
    resource.prlimit(worker, resource.RLIMIT_NOFILE, (limit, hard))
    clients = [server.connect().ask("/") for _ in range(40)]

    server.wait_log("Too many open files")
    wait_until(lambda: is_resting(worker), "the worker to rest")
    assert clients[-1].is_quiet()
    for client in clients:
        assert client.reply().status == 200
        client.close()
    assert server.workers() == [worker]
    assert server.log.count("Too many open files") < 40


def test_refused_clients_that_never_close_are_let_go(start):
    server = start()
    [worker] = server.workers()
    before = descriptors(worker)
    for _ in range(20):
        assert server.connect().send("nonsense\r\n\r\n").reply().status == 400
    wait_until(lambda: descriptors(worker) == before, "the lingering to end")


# At the connection limit, the listeners take turns at the places that come free.


@pytest.mark.parametrize("quiet, busy", [("http", "echo"), ("echo", "http")])
def test_a_busy_listener_does_not_shut_out_a_quiet_one(start, quiet, busy):
    server = start("--max-connections", 1)
    holder = server.connect(busy).send(request())
    holder.read(1)
    waiting = server.connect(quiet).send(request())

    for _ in range(5):
        later = server.connect(busy).send(request())
        holder.reset()
        wait_until(lambda: not (waiting.is_quiet() and later.is_quiet()), "the place to be taken")
        if not waiting.is_quiet():
            break
        holder = later
    assert not waiting.is_quiet()
