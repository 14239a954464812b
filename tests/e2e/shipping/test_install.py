"""What `make install` leaves, and the programs that a user builds against it."""

import re
import signal
import subprocess

import pytest
from harness import BUILD, INSTRUMENTED, ROOT, SANITIZED, TPOOLD, wait_until
from outside import build_program

HARDENED = re.search(r"^am__append_\d+ = -pie", (BUILD / "GNUmakefile").read_text(), re.M)
EXAMPLES = ROOT / "examples"


# What `make install` leaves, and how the binary is linked.


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("path", [
    "bin/tpoold", "libtpool.so", "libtpool.a", "pkgconfig/tpool.pc", "pkgconfig/tpoold.pc",
    "include/tpool/tpool.h", "include/tpool/log.h", "include/tpool/tpoold.h",
    "man*/tpoold.[18]", "man3/tpool*.3", "systemd/system/tpoold.service",
])
def test_is_installed(path):
    assert list((BUILD / "stage").rglob(path))


@pytest.mark.skipif(SANITIZED, reason="a sanitizer exports names of its own")
def test_modules_see_the_functions_of_their_header_and_no_others():
    symbols = output_of("nm", "--dynamic", "--defined-only", TPOOLD)
    header = (ROOT / "server/include/tpoold.h").read_text()
    declared = set(re.findall(r"^(?!typedef)\w.*?\b(tpoold_\w+)\(", header, re.M))
    assert set(re.findall(r" T (\w+)", symbols)) == declared


@pytest.mark.skipif(not HARDENED, reason="built with --disable-hardening")
def test_the_binary_is_hardened():
    elf = output_of("readelf", "--wide", "--dynamic", "--segments", "--dyn-syms", TPOOLD)
    for mark in (r"Flags:.* NOW", r"Flags:.* PIE", "GNU_RELRO", r"GNU_STACK.* RW ",
                 "__stack_chk_fail", r"printf_chk"):
        assert re.search(mark, elf), mark


# A user's own program and test suite, built against the installed libtpoold.


@pytest.fixture(scope="module")
def hello(installed, tmp_path_factory):
    return build_program(installed, tmp_path_factory.mktemp("own") / "hello", "hello_main.c")


def test_it_serves_its_own_module_alone_and_through_a_reload(start, hello):
    server = start(program=hello)
    assert (server.get("/hello").text, server.get("/get").status) == ("hello, world\n", 404)
    [old] = server.workers()
    server.signal(signal.SIGHUP)
    wait_until(lambda: old not in server.workers())
    assert server.get("/hello?name=again").text == "hello, again\n"


def test_other_handlers_join_it(start, hello):
    server = start(gated=True, program=hello)
    server.gate.open()
    assert [server.get(path).status for path in ("/hello", "/get", "/gate")] == [200, 200, 200]


def test_its_settings_read_back(hello, tmp_path):
    def settings(*flags):
        text = subprocess.check_output([hello, "--check", *flags], text=True)
        return [line.partition("#")[0].strip() for line in text.splitlines()], text

    first, text = settings("--set", "a=b")
    assert "# handler is not set" in text and "# echo is not set" in text
    (tmp_path / "conf").write_text(text)
    assert settings("-c", tmp_path / "conf")[0] == first


def test_the_example_suite_passes(installed, tmp_path):
    suite = build_program(installed, tmp_path / "suite", "hello_test.c", "check")
    assert "100%: Checks: 1," in subprocess.check_output([suite], text=True)


@pytest.mark.skipif(INSTRUMENTED, reason="the instruments have names of their own")
def test_it_defines_only_its_own_names():
    symbols = subprocess.check_output(["nm", "--extern-only", "--defined-only", "--format=just-symbols",
                                       BUILD / "libtpoold.a"], text=True).split()
    assert "tpoold_main" in symbols
    assert [name for name in symbols if not name.startswith("tpoold_")] == []


def test_the_guide_shows_what_is_tested():
    guide = (ROOT / "docs/libtpoold.md").read_text()
    assert (EXAMPLES / "hello_main.c").read_text() in guide
    assert guide.split("```c\n")[-1].split("```")[0] in (EXAMPLES / "hello_test.c").read_text()
