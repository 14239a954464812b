"""The static build. `make check-static` runs this."""

import shutil
import subprocess

import pytest
from harness import TPOOLD, run_tpoold
from jail import jailed
from outside import build_program


def is_static(program):
    return "INTERP" not in subprocess.check_output(["readelf", "--segments", program], text=True)


def test_it_needs_no_library():
    assert is_static(TPOOLD)


def test_it_serves_from_an_empty_root(tmp_path):
    shutil.copy(TPOOLD, tmp_path)
    flags = "--http localhost:8000 --https :8443 --udp-echo 7000 --admin 8001 -w auto".split()
    with jailed(tmp_path, ["/tpoold", *flags], user="4321:4321") as jail:
        jail.wait_log("listening admin")
        for url in (":8000/gzip", ":8000/image/png", "https://localhost:8443/get", ":8001/", ":8001/metrics"):
            assert jail.run(["/tpoold", "--probe", url]) == 0, url
        assert jail.stop() == 0


def test_a_module_is_refused_with_the_way_out():
    done = run_tpoold("--handler", "hello.so")
    assert (done.returncode, done.stderr) == (
        2, "tpoold: --handler hello.so: a static tpoold cannot load modules; link the module in "
           "with libtpoold, or use the ordinary build\n")


@pytest.mark.parametrize("user, status", [("nobody", 0), ("no-such-user", 1)])
def test_users_are_looked_up(user, status):
    assert run_tpoold("--check", "--user", user).returncode == status


def test_a_users_module_links_statically(start, installed, tmp_path):
    hello = build_program(installed, tmp_path / "hello", "hello_main.c")
    assert is_static(hello)
    assert start(program=hello).get("/hello").text == "hello, world\n"
