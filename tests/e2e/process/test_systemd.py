"""The units, readiness notices and socket activation."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from client import PATIENCE, Client, open_socket
from control import activated, needs_libsystemd, needs_root, reload_fully, with_and_without_master
from harness import BUILD, ROOT, TPOOLD, need


@pytest.fixture
def units(tmp_path):
    """The units, pointed at the binary under test."""
    service = (BUILD / "scripts/deploy/tpoold.service").read_text()
    (tmp_path / "tpoold.service").write_text(re.sub(r'=".*/tpoold"', f"={TPOOLD}", service))
    (tmp_path / "tpoold.socket").write_text((ROOT / "scripts/deploy/tpoold.socket").read_text())
    return [tmp_path / "tpoold.service", tmp_path / "tpoold.socket"]


def analyze(*arguments):
    done = subprocess.run([need("systemd-analyze"), *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stderr


def test_the_units_pass_verification(units):
    assert "tpoold" not in analyze("verify", "--man=no", *units)


def test_the_service_is_hardened(units):
    analyze("security", "--offline=yes", "--threshold=20", units[0])


@pytest.fixture
def notices(tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(tmp_path / "notify"))
        manager.settimeout(PATIENCE)
        yield manager


@needs_libsystemd
@with_and_without_master
def test_start_and_stop_are_announced(start, notices, mode):
    server = start(*mode, env={"NOTIFY_SOCKET": notices.getsockname()}, wait=False)
    assert notices.recv(100) == b"READY=1"
    assert server.get().status == 200
    assert server.stop() == 0 and notices.recv(100) == b"STOPPING=1"


@needs_libsystemd
@pytest.mark.parametrize("content", ["threads = 2", "threads = none"])
def test_a_reload_ends_in_readiness_even_if_it_fails(start, notices, tmp_path, content):
    (conf := tmp_path / "conf").write_text("")
    server = start("-c", conf, env={"NOTIFY_SOCKET": notices.getsockname()})
    conf.write_text(content)
    server.signal(signal.SIGHUP)
    assert [notices.recv(100) for _ in range(3)] == [b"READY=1", b"RELOADING=1", b"READY=1"]


@needs_libsystemd
@pytest.mark.parametrize("flags, admins", [([], 0), (["--admin", 0], 1)])
def test_activated_sockets_replace_the_defaults_and_last(start, tmp_path, flags, admins):
    path = tmp_path / "echo"
    with (socket.create_server(("127.0.0.1", 0)) as http,
          socket.create_server(str(path), family=socket.AF_UNIX) as echo,
          Client(open_socket(address := f"127.0.0.1:{http.getsockname()[1]}")) as early):
        early.ask()
        server = activated(start, {"tpoold.socket": http, "echo": echo}, *flags)
        assert early.reply().status == 200
        early.close()
    reload_fully(server)
    assert server.addresses["http"] == [address] and len(server.addresses["admin"]) == admins
    server.connect("echo").send("ping").expect("ping").close()
    assert server.stop() == 0 and path.is_socket()


@needs_libsystemd
@needs_root
def test_another_user_reaches_the_unix_socket_of_the_unit(start, units):
    """It makes the socket as systemd would, in a folder that stands for /run."""
    service, unit = (file.read_text() for file in units)
    [place] = map(Path, re.findall(r"^ListenStream=(/.*)", unit, re.M))
    emptied = Path("/run", re.search(r"^RuntimeDirectory=(.*)", service, re.M)[1])
    assert not place.is_relative_to(emptied)

    with contextlib.ExitStack() as cleanup:
        os.chmod(run := cleanup.enter_context(tempfile.TemporaryDirectory()), 0o755)
        path = f"{run}/{place.name}"
        listener = cleanup.enter_context(socket.create_server(path, family=socket.AF_UNIX))
        os.chmod(path, int(re.search(r"^SocketMode=(.*)", unit, re.M)[1], 8))
        server = activated(start, {"http": listener}, "--user", "nobody")
        for _ in range(2):
            subprocess.run(["curl", "-fsS", "--unix-socket", path, "localhost/"], check=True,
                           user=54321, group=54321, extra_groups=[], timeout=PATIENCE)
            reload_fully(server)


@needs_libsystemd
def test_an_activated_socket_must_be_a_listening_stream(start):
    with socket.socket(type=socket.SOCK_DGRAM) as datagrams:
        server = activated(start, {"http": datagrams}, wait=False)
    assert server.wait() == 1 and "needs ListenStream=" in server.log


@needs_libsystemd
def test_an_activated_socket_listens_on_after_a_stop(start):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert activated(start, {"http": listener}).stop() == 0
        assert listener.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN)
