"""The guides for a handler and for the pool, followed with their own programs and commands."""

import contextlib
import re
import shlex
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import BUILD, INSTRUMENTED, ROOT
from outside import run_shell

pytestmark = pytest.mark.skipif(INSTRUMENTED, reason="the guides' lines have no instrument's flags")


class Reader:
    """Saves each file that the guide says to, and runs the guide's lines beside them."""

    def __init__(self, name, env, folder):
        self.text = (ROOT / "docs" / name).read_text()
        self.env = env | {"PATH": f"{BUILD}:{env['PATH']}"}
        self.folder = folder
        self.address = ""
        for file, source in re.findall(r"Save this as `(.*?)`:\n\n```c\n(.*?)```", self.text, re.S):
            (folder / file).write_text(source)

    def line(self, start):
        """The first command that starts so, and what the guide says that it prints."""
        match = re.search(rf"^(\$ )?({re.escape(start)}.*)\n((?:[^$`].*\n)*)", self.text, re.M)
        return match[2], match[3] if match[1] else ""

    def run(self, command, status=0):
        command = re.sub("^cc ", "cc -Wall -Wextra -Wpedantic -Werror ", command)
        command = re.sub("^curl ", "curl -s ", command).replace("localhost:8080", self.address)
        return run_shell(self.env, self.folder, command, status=status)

    def follow(self, *starts, status=0):
        for command, output in map(self.line, starts):
            assert self.run(command, status) == output

    def serve(self, start, line):
        server = start(*shlex.split(self.line(line)[0])[1:], cwd=self.folder)
        self.address = f"127.0.0.1:{server.port()}"
        return server

    def edit(self, file, old, new):
        assert f"`{old}` to `{new}`" in " ".join(self.text.split())
        (self.folder / file).write_text((self.folder / file).read_text().replace(old, new))


BUILD_MODULE = "cc -shared -fPIC $(pkg-config --cflags tpoold) -o "


def test_hello(start, installed, tmp_path):
    reader = Reader("guide-handlers.md", installed, tmp_path)
    reader.follow(BUILD_MODULE + "hello.so")
    reader.serve(start, "tpoold --handler hello.so")
    reader.follow("curl 'localhost:8080/hello")


def test_the_shop_sells_refuses_passes_its_test_and_reloads(start, installed, tmp_path):
    reader = Reader("guide-handlers.md", installed, tmp_path)
    with contextlib.closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.executescript(shlex.split(reader.line("sqlite3 shop.db")[0])[2])
        reader.follow(BUILD_MODULE + "shop.so")
        server = reader.serve(start, "tpoold --handler shop.so")
        reader.follow("curl -X POST localhost:8080/buy/tea", "curl -X POST localhost:8080/buy/jam")

        burst, statuses = reader.line("seq 10")
        database.execute("BEGIN EXCLUSIVE")
        with ThreadPoolExecutor() as executor:
            printed = executor.submit(reader.run, burst)
            server.wait_stats(queue_full=5)
            database.commit()
        assert sorted(printed.result().split()) == sorted(statuses.split())
        assert database.execute("SELECT n FROM stock").fetchall() == [(94,)]

    reader.follow("cc -o shop_test", "./shop_test")
    reader.edit("shop.c", "sold", "thanks")
    reader.follow(BUILD_MODULE + "shop.so", "tpoold --reload")
    assert server.get("/buy/tea", "POST").text == "thanks\n"


def test_the_pool_counts_lines_and_refuses_when_full(installed, tmp_path):
    reader = Reader("guide-pool.md", installed, tmp_path)
    reader.follow("cc -o lines", "seq 50000", "ls part")
    reader.edit("lines.c", "TPOOL_BLOCK", "TPOOL_REJECT")
    reader.follow("cc -o lines", "mkfifo")
    reader.follow("yes stuck", status=1)
