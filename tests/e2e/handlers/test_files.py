"""tpoold_send_file and tpoold_open_beneath."""

import contextlib
import os
import random
import re
import resource
import signal
import subprocess
import sys
from email.utils import formatdate
from pathlib import Path

import pytest
from client import request
from harness import ROOT, module, over, wait_until
from hyperframe.frame import WindowUpdateFrame

KIB, MIB = 1 << 10, 1 << 20
BYTES = random.Random(1).randbytes(9 * MIB)
SIZES = [0, 1, 64 * KIB, 64 * KIB + 1, 4 * MIB + 1, len(BYTES)]
MODIFIED = 1_000_000_000


def date(seconds):
    return formatdate(seconds, usegmt=True)


def serving(root):
    return "--handler", module("files"), "--set", f"root={root}"


def open_files(server, root):
    names = []
    for link in Path(f"/proc/{server.workers()[0]}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            names.append(os.readlink(link))
    return [name for name in names if name.startswith(f"{root}/")]


def begin_download(server, path):
    client = server.connect(receive_buffer=16 * KIB).ask(path)
    assert client.reply(to_head=True).status == 200
    return client


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("files") / "root"
    (root / "folder").mkdir(parents=True)
    (root.parent / "secret").write_text("secret")
    for size in SIZES:
        (root / str(size)).write_bytes(BYTES[:size])
    (root / "ten.HTML").write_text("0123456789")
    os.utime(root / "ten.HTML", (MODIFIED, MODIFIED))
    (root / "inside").symlink_to("folder/../ten.HTML")
    (root / "folder/up").symlink_to(".//../inside")
    (root / "folder/top").symlink_to("..")
    (root / "folder/above").symlink_to("top/..")
    (root / "outside").symlink_to("../secret")
    (root / "absolute").symlink_to(root.parent / "secret")
    (root / "loop").symlink_to("loop")
    os.mkfifo(root / "fifo")
    return root


@pytest.fixture(scope="module")
def shared(start_shared, transport, root):
    return over(transport, start_shared)(*serving(root))


@pytest.fixture
def server(shared, root):
    """Whatever a test did, it leaves no file open."""
    yield shared
    wait_until(lambda: open_files(shared, root) == [], "the files to be closed")


@pytest.mark.parametrize("route", ["files", "quick"])
def test_pipelined_files_of_every_size_arrive_whole_and_in_order(server, route):
    sizes = SIZES + SIZES[::-1]
    client = server.connect().send(b"".join(request(f"/{route}/{size}") for size in sizes))
    for size in sizes:
        reply = client.reply()
        assert (reply.status, reply.headers["content-length"]) == (200, str(size))
        assert reply.body == BYTES[:size]


@pytest.mark.also_http2
def test_head_gives_the_head_of_get(server):
    client = server.connect()
    head, get = (client.get("/files/ten.HTML", method).headers | {"date": ""}
                 for method in ("HEAD", "GET"))
    assert head == get
    assert get["content-type"].startswith("text/html")
    assert (get["last-modified"], get["accept-ranges"]) == (date(MODIFIED), "bytes")
    assert client.get("/files/ten.HTML?untyped").headers["content-type"] == \
        "application/octet-stream"


@pytest.mark.parametrize("first, last", [(0, 0), (5, 70_000), (4097, len(BYTES) - 2)])
@pytest.mark.also_http2
def test_a_range_gives_just_its_bytes(server, first, last):
    reply = server.get(f"/files/{len(BYTES)}", headers={"Range": f"bytes={first}-{last}"})
    assert reply.status == 206
    assert reply.headers["content-range"] == f"bytes {first}-{last}/{len(BYTES)}"
    assert reply.body == BYTES[first:last + 1]


def test_a_range_may_lie_past_four_gigabytes(server, root):
    with open(root / "sparse", "wb") as file:
        file.seek(5 << 30)
        file.write(BYTES[:MIB])
    assert server.get("/files/sparse", headers={"Range": f"bytes=-{MIB}"}).body == BYTES[:MIB]


@pytest.mark.parametrize("headers, status", [
    ({"If-None-Match": "TAG"}, 304),
    ({"If-None-Match": '"other"'}, 200),
    ({"If-Modified-Since": date(MODIFIED)}, 304),
    ({"If-Modified-Since": date(MODIFIED - 1)}, 200),
    ({"If-Match": '"other"'}, 412),
    ({"If-Range": "TAG", "Range": "bytes=2-"}, 206),
    ({"If-Range": '"other"', "Range": "bytes=2-"}, 200),
    ({"Range": "bytes=10-"}, 416),
])
@pytest.mark.also_http2
def test_conditions_are_obeyed(server, headers, status):
    client = server.connect()
    tag = client.get("/files/ten.HTML").headers["etag"]
    headers = {name: value.replace("TAG", tag) for name, value in headers.items()}
    reply = client.get("/files/ten.HTML", headers=headers)
    assert reply.status == status
    assert reply.headers.get("content-range") == {206: "bytes 2-9/10", 416: "bytes */10"}.get(status)
    assert client.get("/files/1").body == BYTES[:1]


def test_another_file_of_the_same_size_and_time_has_another_tag(server, root):
    tags = set()
    for text in "old", "new":
        (root / "next").write_text(text)
        os.utime(root / "next", (MODIFIED, MODIFIED))
        (root / "next").rename(root / "replaced")
        tags.add(server.get("/files/replaced").headers["etag"])
    assert len(tags) == 2


def rewrite(path, data):
    """In place, and with its old time, as `cp -p` may. Its ctime is sure to differ."""
    before = path.stat().st_ctime_ns
    with open(path, "r+b") as file:
        file.write(data)
    wait_until(lambda: os.utime(path, (MODIFIED, MODIFIED)) or path.stat().st_ctime_ns != before)


@pytest.mark.also_http2
def test_a_file_rewritten_with_its_old_size_and_time_has_another_tag(server, root):
    (root / "rewritten").write_text("old")
    os.utime(root / "rewritten", (MODIFIED, MODIFIED))
    tag = server.get("/files/rewritten").headers["etag"]
    rewrite(root / "rewritten", b"new")
    reply = server.get("/files/rewritten", headers={"If-None-Match": tag})
    assert (reply.status, reply.text) == (200, "new")


@pytest.mark.parametrize("name, type", [
    ("a.3gp", "video/3gpp"), ("a.tar.ZST", "application/zstd"), ("a.woff", "font/woff"),
    ("a.webmanifest", "application/manifest+json"), ("a.webmanifests", "application/octet-stream"),
    ("a.", "application/octet-stream"), ("css", "application/octet-stream")])
def test_the_type_goes_by_the_last_extension(server, root, name, type):
    (root / name).touch()
    assert server.get(f"/files/{name}").headers["content-type"] == type


def test_the_table_of_types_is_sorted():
    extensions = re.findall(r'^    \{"(\w+)"', (ROOT / "proto/media_type.c").read_text(), re.M)
    assert len(extensions) > 100 and extensions == sorted(set(extensions))


def test_the_handlers_own_tag_is_the_one_that_counts(server):
    reply = server.get('/files/1?etag="v1"', headers={"If-None-Match": '"v1"'})
    assert reply.status == 304
    assert [value for name, value in reply.fields if name == "ETag"] == ['"v1"']


@pytest.mark.parametrize("method, query, status", [("GET", "?status=404", 404), ("POST", "", 200)])
def test_a_file_that_is_not_the_resource_is_sent_whole(server, method, query, status):
    reply = server.get(f"/files/ten.HTML{query}", method, {"Range": "bytes=2-", "If-Match": '"x"'})
    assert (reply.status, reply.text, reply.headers.get("etag")) == (status, "0123456789", None)


@pytest.mark.parametrize("path", ["../secret", "%2e%2e%2fsecret", "folder/../../secret", "outside",
                                  "absolute", "/ROOT/../secret", "loop", "fifo", "folder", "",
                                  "missing", "1/x", "x" * 300, "x/" * 3000, "folder/above/secret",
                                  "folder/../1", "./1", "/1", "1/", "folder//up"],
                         ids=lambda path: path[:24])
@pytest.mark.also_http2
def test_only_regular_files_beneath_the_folder_are_found(server, root, path):
    reply = server.get("/files/" + path.replace("/ROOT", str(root)))
    assert (reply.status, reply.text) == (404, "no such file\n")


@pytest.mark.parametrize("path", ["inside", "folder/up", "folder/top/folder/top/inside"])
def test_a_link_may_wander_within_the_folder(server, path):
    assert server.get(f"/files/{path}").text == "0123456789"


@pytest.mark.parametrize("query, logged", [("write", "has another body"),
                                           ("continue", "two steps at once"),
                                           ("unreadable", r"read its file \(Bad file descriptor")])
def test_a_mistake_gives_500(server, query, logged):
    assert server.get(f"/files/{len(BYTES)}?{query}").status == 500
    server.wait_log(logged)


def test_an_error_takes_the_place_of_the_file(server):
    reply = server.get(f"/files/{len(BYTES)}?error")
    assert (reply.status, reply.text) == (410, "gone\n")


def test_a_client_that_leaves_frees_the_file(server, root):
    client = begin_download(server, f"/files/{len(BYTES)}")
    assert open_files(server, root) == [f"{root}/{len(BYTES)}"]
    client.reset()


@pytest.mark.parametrize("left", [2 * MIB, 6 * MIB, len(BYTES) - 1])
def test_a_file_that_shrinks_cuts_the_reply(serve, tmp_path, left):
    (tmp_path / "file").write_bytes(BYTES)
    server = serve(*serving(tmp_path), "--access-log", "-")
    client = begin_download(server, "/files/file")
    os.truncate(tmp_path / "file", left)
    body = client.read_to_end()
    assert len(body) <= left and body == BYTES[:len(body)]
    server.wait_log(r"could not read its file \(it has shrunk\): cut the reply short")
    server.wait_log(rf"/files/file.*\b{len(body)}\b")


@pytest.mark.parametrize("size", [len(BYTES), len(BYTES) + 1], ids=["same size", "larger"])
def test_a_file_that_is_overwritten_cuts_the_reply(serve, tmp_path, size):
    (tmp_path / "file").write_bytes(BYTES)
    os.utime(tmp_path / "file", (MODIFIED, MODIFIED))
    server = serve(*serving(tmp_path))
    client = begin_download(server, "/files/file")
    with open(tmp_path / "file", "r+b") as file:
        file.write(bytes(size))
    with pytest.raises(EOFError):
        client.read(len(BYTES))
    server.wait_log(r"could not read its file \(it was overwritten\): cut the reply short")


def begin_stalled(server, path):
    """Returns a function that reads the rest of the body."""
    if not server.http2:
        client = server.connect(receive_buffer=16 * KIB).ask(path)
        size = int(client.reply(to_head=True).headers["content-length"])
        return lambda: client.read(size)
    client = server.connect_http2(window=KIB)
    stream = client.open(path)
    client.wait(lambda: stream.body)

    def finish():
        client.write(WindowUpdateFrame(stream.id, 1 << 29))
        return client.reply_to(stream).body

    return finish


@pytest.mark.parametrize("size", [100_000, 300_000, MIB, len(BYTES)])
@pytest.mark.parametrize("growth", [b"", b"more"], ids=["same size", "larger"])
@pytest.mark.also_http2
def test_a_rewritten_file_arrives_as_it_was_or_not_at_all(server, root, size, growth):
    """What the kernel has taken by then depends on its buffers, so either is right."""
    old = BYTES[:size]
    (root / "mixed").write_bytes(old)
    os.utime(root / "mixed", (MODIFIED, MODIFIED))
    finish = begin_stalled(server, "/files/mixed")
    rewrite(root / "mixed", old[:2 * KIB] + bytes(size - 4 * KIB) + old[-2 * KIB:] + growth)
    with contextlib.suppress(EOFError):
        is_as_it_was = finish() == old
        assert is_as_it_was


@pytest.mark.parametrize("change", ["rename", "append", "chmod"])
@pytest.mark.also_http2
def test_a_download_outlasts_a_change_that_leaves_its_bytes(server, root, change):
    path = root / change
    path.write_bytes(BYTES[:-3])
    finish = begin_stalled(server, f"/files/{change}")
    if change == "rename":
        (root / "next").write_text("new")
        (root / "next").rename(path)
    elif change == "append":
        with open(path, "ab") as file:
            file.write(b"more")
    else:
        path.chmod(0o400)
    is_whole = finish() == BYTES[:-3]
    assert is_whole


def test_an_append_that_is_under_way_is_not_taken_for_a_rewrite(serve, tmp_path):
    """Only a check that falls within a write can fail, so there are many of both."""
    (tmp_path / "log").write_bytes(b"first")
    client = serve(*serving(tmp_path)).connect()
    script = "import os, time\nwhile os.write(1, bytes(64)): time.sleep(0.0001)"
    batch = b"GET /files/log HTTP/1.1\r\nHost: x\r\nRange: bytes=0-4\r\n\r\n" * 100
    with open(tmp_path / "log", "ab") as log:
        writer = subprocess.Popen([sys.executable, "-c", script], stdout=log)
    try:
        wait_until(lambda: (tmp_path / "log").stat().st_size > 5, "the first append")
        for _ in range(100):
            client.send(batch)
            assert {client.reply().body for _ in range(100)} == {b"first"}
    finally:
        writer.kill()
        writer.wait()


def test_a_download_outlasts_a_reload_and_its_files_growth_and_removal(serve, tmp_path):
    (tmp_path / "file").write_bytes(BYTES)
    server = serve(*serving(tmp_path))
    client = begin_download(server, "/files/file")
    with open(tmp_path / "file", "ab") as file:
        file.write(b"more")
    (tmp_path / "file").unlink()
    server.signal(signal.SIGHUP)
    wait_until(lambda: len(server.workers()) == 2, "the new worker")
    assert client.read(len(BYTES)) == BYTES


def test_slow_downloads_hold_no_thread_and_leave_memory_for_others(serve, root):
    server = serve(*serving(root), "-t", 1, "--max-buffered", "4M", "--max-body", "1M")
    clients = [begin_download(server, f"/files/{len(BYTES)}") for _ in range(24)]
    assert server.get(f"/files/{len(BYTES)}").body == BYTES
    assert clients[0].read(len(BYTES)) == BYTES


def test_without_descriptors_the_answer_is_503(start, root):
    server = start(*serving(root))
    client = server.connect()
    assert client.get("/files/1").status == 200
    [worker] = server.workers()
    limits = resource.prlimit(worker, resource.RLIMIT_NOFILE)
    resource.prlimit(worker, resource.RLIMIT_NOFILE, (0, limits[1]))
    reply = client.get("/files/1")
    resource.prlimit(worker, resource.RLIMIT_NOFILE, limits)
    assert (reply.status, reply.headers["retry-after"]) == (503, "1")
    assert client.get("/files/1").status == 200


def test_the_loop_never_reads_the_disk(serve, tmp_path):
    def disk_bytes(path):
        return int(re.search(r"^read_bytes: (\d+)", Path(path).read_text(), re.M)[1])

    server = serve(*serving(tmp_path))
    [worker] = server.workers()
    if not Path(f"/proc/{worker}/io").exists():
        pytest.skip("the kernel does not count each thread's reads")
    with open(tmp_path / "file", "wb", buffering=0) as file:
        file.write(BYTES)
        os.fsync(file.fileno())
        assert server.get("/files/file").body == BYTES
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    loop = f"/proc/{worker}/task/{worker}/io"
    by_all, by_loop = disk_bytes(f"/proc/{worker}/io"), disk_bytes(loop)
    assert server.get("/files/file").body == BYTES
    if disk_bytes(f"/proc/{worker}/io") == by_all:
        pytest.skip("the file is not on a disk")
    assert disk_bytes(loop) == by_loop
