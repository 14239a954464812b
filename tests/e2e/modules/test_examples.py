"""The modules in examples/, built against the installed files."""

import contextlib
import os
import random
import re
import signal
import sqlite3
from pathlib import Path

import pytest
from control import reload
from frames import TEXT, close_frame, frame, open_websocket
from harness import ROOT, SANITIZED, run_tpoold, wait_until
from outside import build_module, repeating

MIB = 1 << 20
FILE_MIB = int(os.environ.get("FILE_MIB", 64))
TOKEN = {"Authorization": "Bearer sesame"}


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


# examples/chat.c.


@pytest.fixture
def chat(installed, tmp_path):
    built = build_module(installed, ROOT / "examples/chat.c", tmp_path / "chat.so")
    return "--handler", built, "--set", f"log={tmp_path}/room"


def join(server, headers=()):
    client = server.connect().ask("/events", headers=headers)
    assert client.reply(to_head=True).headers["content-type"] == "text/event-stream"
    return client


def test_everyone_hears_everyone_and_a_reload_loses_no_line(start, chat):
    server = start(*chat, "-w3", "-t2")
    listeners = []
    while not all(worker["accepted"] for worker in server.stats()["workers"]):
        listeners.append(join(server))
    sockets = [open_websocket(server.connect(), "/socket") for _ in range(3)]

    assert server.get("/say", "POST", body="hello").status == 204
    assert {listener.read_chunk() for listener in listeners} == {b"id: 6\ndata: hello\n\n"}
    sockets[0].send(frame(TEXT, b"hi"))
    assert {listener.read_chunk() for listener in listeners} == {b"id: 9\ndata: hi\n\n"}
    for socket in sockets:
        socket.expect(TEXT, b"hello")
        socket.expect(TEXT, b"hi")

    reload(server)
    assert {listener.read_chunk() for listener in listeners} == {b""}
    assert server.get("/say", "POST", body="again").status == 204
    assert join(server, {"Last-Event-ID": 9}).read_chunk() == b"id: 15\ndata: again\n\n"
    assert server.get("/say", "POST", body="two\nlines").status == 400


def test_lines_that_arrived_before_a_reload_are_all_said(start, chat):
    server = start(*chat)
    socket = open_websocket(server.connect(), "/socket").echo("first")
    lines = "one", "two", "three"
    with server.frozen():
        socket.send(*(frame(TEXT, line) for line in lines))
        reload(server)
    for line in lines:
        socket.expect(TEXT, line)
    socket.expect_close(1001)


def test_lines_that_came_ahead_of_a_close_are_all_said(start, chat, tmp_path):
    lines = [f"{number:01000}" for number in range(40)]
    socket = open_websocket(start(*chat).connect(), "/socket")
    socket.send(*(frame(TEXT, line) for line in lines), close_frame(1000)).client.read_to_end()
    assert (tmp_path / "room").read_text().split() == lines


def test_so_are_those_of_a_client_that_left_far_behind(start, chat, tmp_path):
    server = start(*chat)
    socket = open_websocket(server.connect(), "/socket").echo("first")
    with server.frozen(), open(tmp_path / "room", "a") as room:
        room.write(f"{'.' * 999}\n" * 1000)
        socket.send(*[frame(TEXT, "mine")] * 10, close_frame(1000)).client.close()
    server.wait_stats(websockets=0)
    assert (tmp_path / "room").read_text().count("mine") == 10


# examples/files.c. FILE_MIB sets the size of the large upload.


@pytest.fixture(scope="module")
def files_module(installed, tmp_path_factory):
    output = tmp_path_factory.mktemp("files") / "files.so"
    return build_module(installed, ROOT / "examples/files.c", output)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "files").mkdir()
    return tmp_path / "files"


@pytest.fixture
def server(start, files_module, folder):
    return start("--handler", files_module, "--set", f"folder={folder}", "--set", "token=sesame")


def wait_metric(server, line):
    wait_until(lambda: line in server.get("/metrics", kind="admin").text.splitlines(), line)


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer sesamE"}])
def test_a_stranger_is_refused_before_the_body_is_asked_for(server, folder, headers):
    (folder / "a").write_text("private")
    assert server.get("/files/a", headers=headers).status == 401
    upload = headers | {"Content-Length": 1 << 31, "Expect": "100-continue"}
    reply = server.get("/files/a", "PUT", upload)
    assert (reply.status, reply.headers["www-authenticate"]) == (401, "Bearer")


def test_names_stay_in_the_folder(server, folder):
    (folder.parent / "secret").write_text("secret")
    assert server.get("/files/..%2Fsecret", headers=TOKEN).status == 404
    assert server.get("/files/..%2Fsecret", "PUT", TOKEN, "x").status == 400


def test_only_a_whole_upload_replaces_a_file(server, folder):
    assert server.get("/files/a.html", "PUT", TOKEN, "old").status == 204
    client = server.connect().ask("/files/a.html", "PUT", TOKEN | {"Content-Length": 9}, "half")
    wait_metric(server, "files_received_bytes_total 7")
    wait_metric(server, "files_uploads 1")
    client.close()
    wait_metric(server, "files_uploads 0")
    reply = server.get("/files/a.html", headers=TOKEN)
    assert (reply.text, reply.headers["content-security-policy"]) == ("old", "sandbox")
    assert server.get("/files/a.html", "PUT", TOKEN, "new").status == 204
    assert {file.name: file.read_text() for file in folder.iterdir()} == {"a.html": "new"}


def test_a_large_upload_and_a_ranged_download_take_little_memory(server, folder):
    filler = random.Random(1).randbytes(MIB - 8)

    def block(number):
        return b"%08d" % number + filler

    client = server.connect().ask("/files/large", "PUT", TOKEN | {"Content-Length": FILE_MIB * MIB})
    for number in range(FILE_MIB):
        client.send(block(number))
    assert client.reply().status == 204

    client.ask("/files/large", headers=TOKEN | {"Range": "bytes=3-"})
    assert client.reply(to_head=True).status == 206
    assert client.read(MIB - 3) == block(0)[3:]
    assert all(client.read(MIB) == block(number) for number in range(1, FILE_MIB))
    (folder / "large").unlink()

    status = Path(f"/proc/{server.workers()[0]}/status").read_text()
    peak_kib = int(re.search(r"VmHWM:\s*(\d+)", status)[1])
    print(f"the worker's peak: {peak_kib} KiB")
    assert SANITIZED or peak_kib < 40 * 1024
