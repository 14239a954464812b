"""examples/files.c, built against the installed files. FILE_MIB sets the size of the large upload."""

import os
import random
import re
from pathlib import Path

import pytest
from harness import ROOT, SANITIZED, wait_until
from outside import build_module

MIB = 1 << 20
FILE_MIB = int(os.environ.get("FILE_MIB", 64))
TOKEN = {"Authorization": "Bearer sesame"}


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
