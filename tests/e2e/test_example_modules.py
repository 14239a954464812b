"""The modules in examples/, built against the installed files."""

import contextlib
import os
import random
import signal
import sqlite3

import pytest

from harness import ROOT, run_tpoold, wait_until
from outside import build_module, repeating


@pytest.fixture(scope="module")
def store_module(installed, tmp_path_factory):
    output = tmp_path_factory.mktemp("store") / "store.so"
    return build_module(installed, ROOT / "examples/store.c", output, "-lsqlite3")


@pytest.fixture
def start_store(start, store_module, tmp_path):
    return lambda *flags: start("--handler", store_module, "-t", 2,
                                "--set", f"database={tmp_path}/store.db", *flags)


def test_hello(start, installed, tmp_path):
    hello = build_module(installed, ROOT / "examples/hello.c", tmp_path / "hello.so")
    server = start("--handler", hello, "-t", 1)
    assert server.get("/hello").text == "hello, world\n"
    assert server.get("/hello?name=Zo%C3%AB").text == "hello, Zoë\n"


def test_guide_shows_the_hello_that_is_tested():
    assert (ROOT / "examples/hello.c").read_text() in (ROOT / "docs/handlers.md").read_text()


def test_store_keeps_values_and_their_types(start_store):
    client = start_store().connect()
    for value in [random.Random(1).randbytes(300_000), b""]:
        assert client.get("/kv/a%20b/'c", "PUT", {"Content-Type": "text/html"}, value).status == 204
        reply = client.get("/kv/a%20b/'c")
        assert (reply.status, reply.body) == (200, value)
        assert reply.headers["content-type"] == "text/html"
        assert reply.headers["content-security-policy"] == "sandbox"
    assert client.get("/kv").text == "a b/'c\n"
    statuses = [client.get("/kv/a%20b/'c", method).status for method in ["DELETE", "DELETE", "GET"]]
    assert statuses == [204, 404, 404]


def test_store_refuses_bad_keys_and_stores_nothing(start_store):
    client = start_store().connect()
    for key in ["", "a%0Ab", "a%00b", "x" * 513]:
        assert client.get(f"/kv/{key}", "PUT", body="value").status == 400
    reply = client.get("/kv")
    assert (reply.status, reply.text) == (200, "")


def test_store_streams_a_long_list(start_store, tmp_path):
    server = start_store()
    keys = [f"key{number:04}" for number in range(1024)]
    with contextlib.closing(sqlite3.connect(tmp_path / "store.db")) as database, database:
        database.executemany("INSERT INTO store VALUES (?, '', '')", zip(keys))
    reply = server.get("/kv")
    assert (reply.headers["transfer-encoding"], reply.text.split()) == ("chunked", keys)


@pytest.mark.parametrize("flags, cause", [
    ([], "--set database=FILE"), (["--set", "database=/dev/null/x"], "unable to open"),
])
def test_store_says_why_it_cannot_start(store_module, flags, cause):
    done = run_tpoold("--http", "0", "--handler", store_module, *flags)
    assert (done.returncode, cause in done.stderr) == (1, True)


def test_every_acknowledged_write_survives_reloads_and_kills(start_store):
    server = start_store("-w", 2)
    acknowledged = []

    def write(number):
        assert server.get(f"/kv/{number}", "PUT", body=str(number)).status == 204
        acknowledged.append(number)

    def try_to_write(number):
        with contextlib.suppress(EOFError, OSError):
            write(-1 - number)

    def wait_for_writes():
        goal = len(acknowledged) + 10
        wait_until(lambda: len(acknowledged) >= goal, "more writes")

    with repeating(write, threads=4):
        for _ in range(2):
            wait_for_writes()
            old = set(server.workers())
            server.signal(signal.SIGHUP)
            wait_until(lambda: not old & set(server.workers()), "the old workers leaving")

    with repeating(try_to_write, threads=4):
        wait_for_writes()
        server.kill(server.workers()[0])
        wait_for_writes()
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()

    client = start_store().connect()
    assert [client.get(f"/kv/{n}").text for n in acknowledged] == list(map(str, acknowledged))
