"""What `make install` leaves, and how the binary is linked."""

import re
import subprocess

import pytest
from harness import BUILD, ROOT, SANITIZED, TPOOLD

HARDENED = re.search(r"^am__append_\d+ = -pie", (BUILD / "GNUmakefile").read_text(), re.M)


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
