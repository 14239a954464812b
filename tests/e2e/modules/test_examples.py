"""The modules in examples/, built against the installed files."""

import contextlib
import fcntl
import os
import random
import re
import resource
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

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


@pytest.mark.parametrize("method, headers, for_absent, for_present", [
    ("PUT", {"If-None-Match": "*"}, 204, 412),
    ("PUT", {"If-None-Match": '"tag"'}, 204, 204),
    ("PUT", {"If-Match": "*"}, 412, 204),
    ("PUT", {"If-Match": '"tag"'}, 412, 412),
    ("PUT", {"Content-Range": "bytes 3-5/6"}, 400, 400),
    ("PUT", {"Content-Range": "bytes 0-2/3"}, 204, 204),
    ("DELETE", {"If-Match": "*"}, 412, 204),
    ("DELETE", {"If-Match": '"tag"'}, 412, 412),
])
def test_store_obeys_conditions(start_store, method, headers, for_absent, for_present):
    client = start_store().connect()
    assert client.get("/kv/present", "PUT", body="old").status == 204
    for path, status in ("/kv/absent", for_absent), ("/kv/present", for_present):
        before = client.get(path).text
        assert client.get(path, method, headers, "new").status == status
        after = "new" if method == "PUT" else "no such key\n"
        assert client.get(path).text == (after if status == 204 else before)


def test_store_opens_a_database_of_version_0_2_with_any_keys(start_store, tmp_path):
    keys = sorted(["a", "a/", "/a", "a//b", "./a", "../a", "a/../b", "..", ".a", "%2F", "é ?#"])
    with contextlib.closing(sqlite3.connect(tmp_path / "store.db")) as database, database:
        database.execute("CREATE TABLE store (key TEXT PRIMARY KEY, value BLOB NOT NULL,"
                         " type TEXT NOT NULL)")
        database.executemany("INSERT INTO store VALUES (?, ?, 'a/b')",
                             [(key, key.encode()) for key in keys])
    client = start_store().connect()
    assert client.get("/kv").text.splitlines() == keys
    for safe in "/", "":
        assert [client.get(f"/kv/{quote(key, safe)}").text for key in keys] == keys


def test_store_does_not_take_a_failure_for_a_missing_key(start_store, tmp_path):
    server = start_store()
    with contextlib.closing(sqlite3.connect(tmp_path / "store.db")) as database:
        database.execute("DROP TABLE store")
    assert server.get("/kv/a").status == 500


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


def join(server, last_id=None):
    client = server.connect().ask("/events", headers={"Last-Event-ID": last_id} if last_id else {})
    assert client.reply(to_head=True).headers["content-type"] == "text/event-stream"
    return client


def test_everyone_hears_everyone_and_a_reload_loses_no_line(start, chat):
    server = start(*chat, "-w3", "-t2")
    listeners = []
    while not all(worker["accepted"] for worker in server.stats()["workers"]):
        listeners.append(join(server))
        assert listeners[-1].read_chunk() == b"id: 0\n\n"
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
    assert join(server, "9").read_chunk() == b"id: 9\n\nid: 15\ndata: again\n\n"
    assert server.get("/say", "POST", body="two\nlines").status == 400


@pytest.mark.parametrize("history", ["", "old\n"])
def test_a_listener_that_has_had_no_event_misses_none_in_a_reload(start, chat, tmp_path, history):
    (tmp_path / "room").write_text(history)
    server = start(*chat)
    listener = join(server)
    last_id = re.fullmatch(r"id: (\d+)\n\n", listener.read_chunk().decode())[1]
    reload(server)
    assert listener.read_chunk() == b""
    assert server.get("/say", "POST", body="meanwhile").status == 204
    assert re.findall(rb"data: (.*)", join(server, last_id).read_chunk()) == [b"meanwhile"]


@pytest.mark.parametrize("last_id", ["0", "2", "-4", "400", "4x", "9" * 30])
def test_an_id_that_the_room_never_gave_gets_all_of_it(start, chat, tmp_path, last_id):
    (tmp_path / "room").write_text("one\ntwo\n")
    assert join(start(*chat), last_id).read_chunk() == (
        b"id: 0\n\nid: 4\ndata: one\n\nid: 8\ndata: two\n\n")


def test_a_line_does_not_run_into_what_a_crash_left(start, chat, tmp_path):
    (tmp_path / "room").write_text("one\ntw")
    server = start(*chat)
    listener = join(server)
    assert listener.read_chunk() == b"id: 4\n\n"
    assert server.get("/say", "POST", body="three").status == 204
    assert listener.read_chunk() == b"id: 7\ndata: tw\n\nid: 13\ndata: three\n\n"


def test_a_line_that_does_not_fit_the_disk_is_refused_and_leaves_no_part(start, chat, tmp_path):
    (tmp_path / "room").write_text(history := "old\n" * MIB)
    server = start(*chat)
    resource.prlimit(server.workers()[0], resource.RLIMIT_FSIZE, (len(history) + 5,) * 2)
    assert server.get("/say", "POST", body="too long").status == 507
    open_websocket(server.connect(), "/socket").send(frame(TEXT, "too long")).expect_close(1011)
    assert server.get("/say", "POST", body="fits").status == 204
    assert (tmp_path / "room").read_text().removeprefix(history) == "fits\n"


def test_a_line_too_long_to_read_ends_the_stream(start, chat, tmp_path):
    (tmp_path / "room").write_text("x" * 20_000 + "\n")
    server = start(*chat)
    assert server.get("/events", headers={"Last-Event-ID": 0}).text == "id: 0\n\n"
    server.wait_log("cannot read a line at 0")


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
def files(files_module, folder):
    return "--handler", files_module, "--set", f"folder={folder}", "--set", "token=sesame"


@pytest.fixture
def server(start, files):
    return start(*files)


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


def contents(folder):
    return {file.name: file.read_text() for file in folder.iterdir()}


def put(server, body, headers=(), path="/files/a"):
    return server.get(path, "PUT", [*TOKEN.items(), *headers], body)


def test_a_part_never_replaces_a_file(server, folder):
    (folder / "a").write_text("abcdef")
    for part in "bytes 4-5/6", "bytes 0-1/6", "bytes 0-1/*", "bytes 0-5/6", "":
        stated = [("Content-Range", part)]
        assert put(server, None, [*stated, ("Content-Length", 2), ("Expect", "100-continue")]
                   ).status == 400
        assert put(server, "2\r\nef\r\n0\r\n\r\n", [*stated, ("Transfer-Encoding", "chunked")]
                   ).status == 400
    assert contents(folder) == {"a": "abcdef"}
    assert put(server, "ef", [("Content-Range", "bytes 0-1/2")]).status == 204
    assert contents(folder) == {"a": "ef"}


def test_an_upload_obeys_its_conditions(server, folder):
    before, exactly = "Sun, 09 Sep 2001 01:46:39 GMT", "Sun, 09 Sep 2001 01:46:40 GMT"
    for lines, for_absent, for_present in [
        (["If-Match: TAG"], 412, 204),
        (['If-Match: "a", TAG'], 412, 204),
        (['If-Match: "a"', "if-match: TAG"], 412, 204),
        (["If-Match: *"], 412, 204),
        (['If-Match: "stale"'], 412, 412),
        (["If-Match: W/TAG"], 412, 412),
        (["If-None-Match: *"], 204, 412),
        (['If-None-Match: "a"', "If-None-Match: W/TAG"], 204, 412),
        (['If-None-Match: "a"'], 204, 204),
        (["If-Match: TAG", "If-None-Match: *"], 412, 412),
        ([f"If-Unmodified-Since: {exactly}"], 204, 204),
        ([f"If-Unmodified-Since: {before}"], 204, 412),
        (["If-Unmodified-Since: Sunday, 09-Sep-01 01:46:39 GMT"], 204, 412),
        (["If-Unmodified-Since: Sun Sep  9 01:46:39 2001"], 204, 412),
        (["If-Unmodified-Since: never"], 204, 204),
        ([f"If-Unmodified-Since: {before}", "If-Match: TAG"], 412, 204),
    ]:
        (folder / "absent").unlink(missing_ok=True)
        (folder / "a").write_text("old")
        os.utime(folder / "a", (10**9, 10**9))
        tag = server.get("/files/a", headers=TOKEN).headers["etag"]
        headers = [line.replace("TAG", tag).split(": ") for line in lines]
        statuses = [put(server, "new", headers, f"/files/{name}").status for name in ("absent", "a")]
        assert statuses == [for_absent, for_present], lines
        assert contents(folder) == {"a": "new" if for_present == 204 else "old",
                                    **({"absent": "new"} if for_absent == 204 else {})}, lines


def test_an_upload_gives_the_tag_that_downloads_have(server):
    tag = put(server, "one").headers["etag"]
    assert server.get("/files/a", headers=TOKEN | {"If-None-Match": tag}).status == 304
    assert put(server, "two", [("If-Match", tag)]).status == 204
    waiting = [("If-Match", tag), ("Content-Length", 5), ("Expect", "100-continue")]
    assert put(server, None, waiting).status == 412


def test_a_folder_is_not_replaced(server, folder):
    (folder / "a").mkdir()
    assert put(server, "new").status == 409 and os.listdir(folder) == ["a"]


@pytest.mark.parametrize("processes", [1, 2])
@pytest.mark.parametrize("exists", [False, True])
def test_of_two_writers_that_finish_together_one_wins(start, files, folder, processes, exists):
    servers = [start(*files) for _ in range(processes)]
    condition = ("If-Match", put(servers[0], "old").headers["etag"]) if exists else (
        "If-None-Match", "*")
    lock = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        writers = {body: server.connect().ask("/files/a", "PUT", [*TOKEN.items(), condition], body)
                   for body, server in [("one", servers[0]), ("two", servers[-1])]}
        blocked = rf"-> FLOCK .*:{folder.stat().st_ino} "
        wait_until(lambda: len(re.findall(blocked, Path("/proc/locks").read_text())) == 2,
                   "both writers at the lock")
    finally:
        os.close(lock)
    bodies = {writer.reply().status: body for body, writer in writers.items()}
    assert sorted(bodies) == [204, 412] and contents(folder) == {"a": bodies[204]}


def test_writers_that_retry_lose_no_update(start, files, folder):
    server = start(*files, "-w2")
    (folder / "a").write_text("0")

    def increase(_):
        while True:
            old = server.get("/files/a", headers=TOKEN)
            status = put(server, str(int(old.text) + 1), [("If-Match", old.headers["etag"])]).status
            if status != 412:
                return status

    with ThreadPoolExecutor(4) as executor:
        assert set(executor.map(increase, range(60))) == {204}
    assert contents(folder) == {"a": "60"}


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
