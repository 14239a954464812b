"""libtpool as its users meet it: installed, and found through pkg-config."""

import re
import subprocess

import pytest
from harness import BUILD, CFLAGS, INSTRUMENTED, ROOT

STAGE = BUILD / "stage"
HEADERS = (ROOT / "pool/tpool.h").read_text() + (ROOT / "pool/log.h").read_text()
FUNCTIONS = set(re.findall(r"^\w+ \*?(\w+)\(", HEADERS, re.M))

plain_only = pytest.mark.skipif(INSTRUMENTED, reason="instrumentation adds names and libraries")


@pytest.fixture
def shell(installed, tmp_path):
    def run(command, stdin="", succeeds=True):
        done = subprocess.run(command, shell=True, input=stdin, env=installed, cwd=tmp_path,
                              text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                              timeout=60)
        assert (done.returncode == 0) == succeeds, done.stdout
        return done.stdout

    return run


def build(source, compiler="cc"):
    return (f"{compiler} {CFLAGS} -Wall -Wextra -Wpedantic -Werror {source} "
            "$(pkg-config --cflags --libs tpool)")


def test_classic_example_runs_every_task(shell):
    shell(build(ROOT / "examples/pool_classic.c"))
    done = re.findall(r"INFO task (\d+) is done\n", shell("./a.out"))
    assert sorted(map(int, done)) == list(range(100))


def test_elastic_example_shrinks_grows_and_shrinks(shell):
    shell(build(ROOT / "examples/pool_elastic.c"))
    assert re.findall(r"\d+", shell("./a.out"))[1:] == ["2", "16", "2"]


def test_first_program_of_the_manual(shell):
    program = re.search(r"```c\n(.*?)```", (ROOT / "docs/libtpool.md").read_text(), re.S)[1]
    shell(build("-x c -"), program)
    assert shell("./a.out") == "hello, world\n"


@pytest.mark.parametrize("compiler", ["cc -x c -std=c99", "c++ -x c++ -std=c++11"])
def test_headers_suit_c99_cxx_and_debug_builds(shell, compiler):
    shell(build("-DDEBUG -", compiler), """
        #include <log.h>
        #include <syslog.h>
        #include <tpool.h>
        int main(void) {
            tpool_options_t options = TPOOL_OPTIONS_INIT;
            log_t *log = log_open(NULL, 0);
            lprintf(log, INFO, "%d", tpool_destroy(tpool_create(&options), 1));
            log_close(log);
        }""")
    assert shell("./a.out").endswith(" INFO 0\n")


def test_compiler_checks_log_formats(shell):
    program = '#include <log.h>\nint main(void) { return lprintf(0, INFO, "%s", 1); }'
    assert "format" in shell(build("-x c -"), program, succeeds=False)


@plain_only
def test_static_library_is_enough(shell):
    shell(build(f"-static {ROOT}/examples/pool_elastic.c"))
    assert "in a burst: 16 threads" in shell("./a.out")


@plain_only
def test_shared_library_exports_the_headers_and_needs_only_libc(shell):
    [library] = STAGE.rglob("libtpool.so")
    assert set(shell(f"nm -D --defined-only -j {library}").split()) == FUNCTIONS
    needed = re.findall(r"NEEDED +(\S+)", shell(f"objdump -p {library}"))
    assert [name for name in needed if not name.startswith("ld")] == ["libc.so.6"]


@plain_only
def test_static_library_hides_the_rest_under_its_own_prefixes(shell):
    [library] = STAGE.rglob("libtpool.a")
    symbols = re.findall(r"GLOBAL (\w+) +\d+ (\w+)", shell(f"readelf -sW {library}"))
    assert {name for visibility, name in symbols if visibility == "DEFAULT"} == FUNCTIONS
    assert all(name in FUNCTIONS or name.startswith(("tpool__", "log__")) for _, name in symbols)


def test_every_function_has_a_man_page():
    [pages] = STAGE.rglob("man3")
    for name in FUNCTIONS:
        assert f".Fn {name} " in (pages / f"{name}.3").read_text()
