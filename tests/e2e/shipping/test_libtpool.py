"""libtpool as its users meet it: installed, and found through pkg-config."""

import gzip
import os
import re

import pytest
from harness import BUILD, CFLAGS, INSTRUMENTED, ROOT
from outside import in_manual

STAGE = BUILD / "stage"
HEADERS = (ROOT / "pool/tpool.h").read_text() + (ROOT / "pool/log.h").read_text()
FUNCTIONS = set(re.findall(r"^\w+ \*?(\w+)\(", HEADERS, re.M))

plain_only = pytest.mark.skipif(INSTRUMENTED, reason="instrumentation adds names and libraries")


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


def test_gzip_example_compresses_a_tree_and_stops_at_the_first_error(shell, tmp_path):
    shell(build(ROOT / "examples/pool_gzip.c") + " -lz")
    files = {tmp_path / f"tree/{i % 7}/{i % 3}/{i}": b"%d " % i * i * 100 for i in range(300)}
    for path, data in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    (private := next(iter(files))).chmod(0o600)
    shell("./a.out tree")
    assert private.with_suffix(".gz").stat().st_mode & 0o777 == 0o600
    assert {path: gzip.decompress(path.with_suffix(".gz").read_bytes()) for path in files} == files

    # With one CPU it has one thread, so nothing can start between the error and the cancel.
    first, *rest = shell("find tree -type f ! -name '*.gz'").split()
    for path in rest:
        (tmp_path / f"{path}.gz").unlink()
    report = shell(f"taskset -c {min(os.sched_getaffinity(0))} ./a.out tree", status=1)
    assert report == f"cannot compress {first}: File exists\n"
    assert shell("find tree -name '*.gz'").split() == [f"{first}.gz"]


def test_first_program_of_the_manual(shell):
    shell(build("-x c -"), in_manual("libtpool.md", "c"))
    assert shell("./a.out") == "hello, world\n"


@plain_only
def test_cmake_lines_of_the_manual(shell, tmp_path):
    (tmp_path / "hello.c").write_text(in_manual("libtpool.md", "c"))
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.10)
        project(hello C)
        add_executable(hello hello.c)
        find_package(tpool 99 QUIET)
        if(tpool_FOUND)
            message(FATAL_ERROR "any version will do")
        endif()
        find_package(tpool 0.1 REQUIRED)
        {in_manual("libtpool.md", "cmake")}""")
    [library] = STAGE.rglob("libtpool.so")
    shell(f"cmake -B out -DCMAKE_PREFIX_PATH={library.parent}/cmake && cmake --build out")
    assert shell("env -u LD_LIBRARY_PATH out/hello") == "hello, world\n"


@plain_only
def test_library_builds_alone_with_no_other_library(shell, tmp_path):
    shell(f"PKG_CONFIG_LIBDIR=/nonexistent PKG_CONFIG_PATH= {ROOT}/configure --disable-server "
          f"--disable-shared --prefix={tmp_path}/alone CFLAGS=-O0 && "
          "MAKEFLAGS= make -j2 install DESTDIR=$PWD/root")
    [prefix] = (tmp_path / "root").rglob("alone")
    assert [path for path in prefix.rglob("*") if "tpoold" in path.name] == []
    shell(f"cc -x c - -I{prefix}/include -L{prefix}/lib -ltpool -pthread", in_manual("libtpool.md", "c"))
    assert shell("./a.out") == "hello, world\n"


@plain_only
def test_thread_sanitizer_reports_only_real_races(shell):
    shell(build("-fsanitize=thread -x c -", "gcc"), """
        #include <tpool/tpool.h>
        static int numbers[2000];
        static int increases; /* relaxed, so that it orders nothing */
        static void increase(void *number) {
            ++*(int *)number;
            __atomic_fetch_add(&increases, 1, __ATOMIC_RELAXED);
        }
        int main(int argc, char **argv) {
            tpool_t *pool = tpool_init(4, 2000, TPOOL_BLOCK);
            tpool_group_t *group = tpool_group_new(pool);
            for (int round = 0; round < 6; round++) {
                for (int i = 0; i < 2000; i++) {
                    numbers[i]++;
                    if (round % 2)
                        tpool_group_add(group, increase, &numbers[i]);
                    else
                        tpool_add_work(pool, increase, &numbers[i]);
                }
                while (__atomic_load_n(&increases, __ATOMIC_RELAXED) < (round + 1) * 2000)
                    continue;
                if (argc > 1)
                    numbers[1999] = *argv[1];
                if (round % 2)
                    tpool_group_wait(group, TPOOL_FOREVER);
                else
                    tpool_wait(pool, TPOOL_FOREVER);
            }
            tpool_group_free(group);
            return tpool_destroy(pool, 1);
        }""")
    assert shell("env -u TSAN_OPTIONS ./a.out") == ""
    assert "data race" in shell("env -u TSAN_OPTIONS ./a.out racy", status=66)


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
    assert "format" in shell(build("-x c -"), program, status=1)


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
