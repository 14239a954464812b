"""A server inside a user's program, built against the installed libtpoold as its guide says."""

import contextlib
import functools
import json
import signal
import subprocess
import urllib.error
import urllib.request

import pytest
from harness import BUILD, CFLAGS, INSTRUMENTED, ROOT, wait_until
from outside import in_manual

in_guide = functools.partial(in_manual, "libtpoold.md")
plain_only = pytest.mark.skipif(INSTRUMENTED, reason="the guide's lines have no instrument's flags")

# Runs the `main` of a plugin, and unloads it, twice.
LOADER = """
#include <dlfcn.h>
#include <stdio.h>
int main(void)
{
    for (int i = 0; i < 2; i++) {
        void *plugin = dlopen("./plugin.so", RTLD_NOW);
        if (plugin == NULL || dlsym(plugin, "tpoold_start") != NULL)
            return 2;
        if (((int (*)(void))dlsym(plugin, "main"))() != 0 || dlclose(plugin) != 0)
            return 3;
    }
    return 0;
}
"""


@pytest.fixture(autouse=True)
def first_program(tmp_path):
    (tmp_path / "app.c").write_text(in_guide("c"))


@contextlib.contextmanager
def running(*command, **options):
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                          **options) as program:
        try:
            yield program
        finally:
            program.kill()


def fetch(url, method="GET", body=None):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(urllib.request.Request(url, body, method=method), timeout=30) as reply:
            return reply.status, reply.read()
    except urllib.error.HTTPError as reply:
        with reply:
            return reply.status, reply.read()


def expect_to_count_lines(path):
    with running(path, cwd=path.parent) as program:
        url = program.stdout.readline().strip()
        assert fetch(url) == (200, b"0\n")
        print("one\ntwo", file=program.stdin, flush=True)
        wait_until(lambda: fetch(url) == (200, b"2\n"))
        program.stdin.close()
        assert program.wait(30) == 0


@plain_only
def test_the_first_program_of_the_guide(shell, tmp_path):
    shell(in_guide("sh", "cc -o app"))
    expect_to_count_lines(tmp_path / "app")


@plain_only
def test_in_a_plugin_that_is_unloaded(shell, tmp_path):
    (tmp_path / "loader.c").write_text(LOADER)
    shell("mv app.c plugin.c && cc -o loader loader.c -ldl && " + in_guide("sh", "cc -shared"))
    expect_to_count_lines(tmp_path / "loader")


@plain_only
def test_with_cmake(shell, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.10)
        project(app C)
        add_executable(app app.c)
        {in_guide("cmake")}
        add_library(plugin SHARED app.c)
        target_link_libraries(plugin PRIVATE tpoold::tpoold -Wl,--no-undefined)
        add_library(hello MODULE "{ROOT}/examples/hello.c")
        target_link_libraries(hello PRIVATE tpoold::module)""")
    [library] = (BUILD / "stage").rglob("libtpoold.a")
    shell(f"cmake -B out -DCMAKE_PREFIX_PATH='{library.parent}/cmake' && cmake --build out")
    shell(f"'{BUILD}/tpoold' --check --handler out/libhello.so")
    expect_to_count_lines(tmp_path / "out/app")


def test_the_example_shows_and_changes_its_state(shell, tmp_path):
    shell(f"cc {CFLAGS} -std=c11 -Wall -Wextra -Wpedantic -Werror -o embedded "
          f"'{ROOT}/examples/embedded.c' $(pkg-config --cflags --libs libtpoold)")
    with running(tmp_path / "embedded", "--http", "127.0.0.1:0", stderr=subprocess.PIPE) as program:
        url = f"http://127.0.0.1:{program.stdout.readline().split()[-1]}"

        def state():
            return json.loads(fetch(f"{url}/state")[1])

        for bad in b"", b"99", b"21x":
            assert fetch(f"{url}/target", "PUT", bad)[0] == 400
        assert state() == {"temperature": 20, "target": 20}
        assert fetch(f"{url}/target", "PUT", b"22")[0] == 204
        wait_until(lambda: state() == {"temperature": 22, "target": 22})
        program.send_signal(signal.SIGTERM)
        log = program.communicate(timeout=30)[1]
        assert program.returncode == 0, log
        assert log.splitlines()[-1].startswith("port: stopped served=")
