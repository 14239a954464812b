"""A server as a daemon, and as a terminal's job."""

import contextlib
import json
import os
import pwd
import signal
import socket
import subprocess

import pytest
from client import PATIENCE, Client, open_socket
from control import (failure_of, needs_root, reload, reload_fully, status_of, wait_gone,
                     with_and_without_master)
from harness import SANITIZER_REPORT, TPOOLD, module, run_tpoold, wait_until

FILES = ["--pidfile", "pid", "--log-file", "log", "--ports-file", "ports"]
HEEDING_HUP = ["env", "--default-signal=HUP"]  # The tests themselves may run under nohup.
ATTACHED = ["sh", "-c", 'exec <"$TERMINAL" && exec "$@"', "sh"]


# --daemon, --pidfile, --user, --ports-file and the files of Unix sockets.


@pytest.fixture
def home(tmp_path):
    """A daemon's working folder. Afterwards, any daemon that still has its pidfile there ends."""
    yield tmp_path
    with contextlib.suppress(FileNotFoundError):
        os.kill(int((tmp_path / "pid").read_text()), signal.SIGKILL)


@with_and_without_master
def test_a_daemon_is_listening_when_the_command_returns(home, mode):
    done = run_tpoold("-d", "--http", 0, *FILES, *mode, cwd=home)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    pid = int((home / "pid").read_text())
    [address] = json.loads((home / "ports").read_text())["http"]
    with Client(open_socket(address)) as client:
        assert client.get().status == 200
    assert os.getsid(pid) == pid
    os.kill(pid, signal.SIGTERM)
    wait_gone(pid)
    assert not (home / "pid").exists()
    assert " stopped served=1 " in (home / "log").read_text()


def test_relative_paths_keep_their_meaning_in_a_daemon(home):
    (home / "conf").write_text("http = unix:first\n")
    assert run_tpoold("-d", "-c", "conf", *FILES, cwd=home).returncode == 0
    (home / "conf").write_text("http = unix:second\n")
    os.kill(int((home / "pid").read_text()), signal.SIGHUP)
    wait_until(lambda: "reloaded" in (home / "log").read_text())
    assert (home / "second").is_socket() and not (home / "first").exists()


@pytest.mark.parametrize("flags, cause", [
    (["--echo", "unix:no/such/folder"], "No such file or directory"),
    (["--handler", module("hooks"), "--set", "fail_start=."], "the database is down"),
    (["--ports-file", "no/such/folder"], "cannot write --ports-file"),
])
def test_a_daemon_that_cannot_start_says_so_on_the_terminal(home, flags, cause):
    assert cause in failure_of(run_tpoold("-d", "--http", 0, *FILES, *flags, cwd=home), 1)
    assert not (home / "pid").exists()


@needs_root
def test_a_daemon_with_no_log_file_logs_to_syslog(home):
    """In a mount namespace, where /dev holds only null and the test's own syslog socket."""
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode != 0:
        pytest.skip("cannot make a mount namespace here")
    (home / "dev").mkdir()
    (home / "dev/null").touch()
    script = 'mount --bind /dev/null dev/null && mount --rbind dev /dev && exec "$@"'
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as syslog:
        syslog.bind(str(home / "dev/log"))
        syslog.settimeout(PATIENCE)
        done = subprocess.run(["unshare", "--mount", "sh", "-c", script, "sh", TPOOLD, "-d",
                               "--http", "0", "--pidfile", "pid"], cwd=home, timeout=PATIENCE,
                              capture_output=True, text=True, check=True)
        assert not SANITIZER_REPORT.search(done.stderr)
        assert b"capacity" in syslog.recv(4096) and b"listening http" in syslog.recv(4096)


def test_a_stale_pidfile_is_no_obstacle_and_a_live_one_is(start, tmp_path):
    (pidfile := tmp_path / "pid").write_text(f"{os.getpid()}\nleft over\n")
    server = start("--pidfile", pidfile)
    reload_fully(server)
    line = failure_of(run_tpoold("--http", 0, "--pidfile", pidfile), 1)
    assert f"already running as process {server.pid}" in line
    assert pidfile.read_text() == f"{server.pid}\n"


@pytest.mark.parametrize("make", [os.mkfifo, lambda path: path.symlink_to("target")])
def test_a_pidfile_must_be_a_regular_file(tmp_path, make):
    (tmp_path / "target").write_text("precious")
    make(tmp_path / "pid")
    assert "--pidfile" in failure_of(run_tpoold("--http", 0, "--pidfile", tmp_path / "pid"), 1)
    assert (tmp_path / "pid").exists() and (tmp_path / "target").read_text() == "precious"


@with_and_without_master
def test_a_stale_unix_socket_is_replaced_and_a_live_one_is_not(start, tmp_path, mode):
    path = tmp_path / 'a "socket"'
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(path))
    server = start("--http", f"unix:{path}", *mode, listen=())
    assert "already in use" in failure_of(run_tpoold("--http", f"unix:{path}"), 1)
    assert server.get().status == 200
    assert server.stop() == 0 and not path.exists()


def test_another_file_is_never_replaced_by_a_socket(tmp_path):
    (path := tmp_path / "file").write_text("precious")
    assert "is not a socket" in failure_of(run_tpoold("--http", f"unix:{path}"), 1)
    assert path.read_text() == "precious"


def test_an_exit_leaves_a_successors_socket_alone(start, tmp_path):
    flags = ["--http", f"unix:{tmp_path}/socket"]
    first = start(*flags, listen=())
    (tmp_path / "socket").unlink()
    second = start(*flags, listen=())
    assert first.stop() == 0 and second.get().status == 200


def test_the_ports_file_is_written_through_a_link(start, tmp_path):
    (link := tmp_path / "link").symlink_to(target := tmp_path / "target")
    start("--ports-file", link, wait=False)
    wait_until(lambda: target.exists() and target.read_text().endswith("}\n"))
    assert link.is_symlink() and len(json.loads(target.read_text())["echo"]) == 1


@needs_root
@pytest.mark.parametrize("by_number", [False, True])
def test_user_drops_the_workers_ids_and_groups_but_not_the_masters(start, by_number):
    user = pwd.getpwnam("nobody")
    server = start("--user", user.pw_uid if by_number else "nobody", "--handler", module("stall"),
                   extra_groups=[0, 1])
    reload_fully(server)
    status = status_of(server.get("/pid").text)
    assert (status["Uid"], status["Gid"]) == ([str(user.pw_uid)] * 4, [str(user.pw_gid)] * 4)
    assert set(map(int, status["Groups"])) == set(os.getgrouplist("nobody", user.pw_gid))
    assert int(status["CapEff"][0], 16) == 0
    assert status_of(server.pid)["Uid"] == ["0"] * 4


def test_anyone_may_name_themselves_as_the_user(start):
    assert start("--user", pwd.getpwuid(os.getuid()).pw_name).get().status == 200


# A server that was started from a terminal, and that terminal's end.


def as_job(on_hup):
    """The session's leader is a shell, and the server its child."""
    script = f'exec <"$TERMINAL"; "$@" & trap "{on_hup}" HUP; echo "job $!"; wait; wait'
    return ["sh", "-c", script, "sh"]


@pytest.fixture
def in_terminal(start):
    """Returns the server, and a function that closes its terminal."""
    with contextlib.ExitStack() as files:
        def launch(*flags, prefix=ATTACHED):
            window, device = (files.enter_context(open(fd, "rb")) for fd in os.openpty())
            server = start(*flags, prefix=[*HEEDING_HUP, *prefix],
                           env={"TERMINAL": os.ttyname(device.fileno())})
            return server, window.close

        yield launch


@with_and_without_master
def test_closing_the_terminal_drains_the_server(in_terminal, mode):
    server, close = in_terminal(*mode)
    client = server.connect()
    assert client.get().status == 200
    close()
    server.wait_log("stopping on SIGHUP")
    client.close()
    assert server.wait() == 0 and "stopped served=1" in server.log


def test_a_hup_reloads_while_the_terminal_is_open(in_terminal):
    server, _ = in_terminal()
    reload(server)
    assert server.stop() == 0


def test_under_nohup_it_stays(in_terminal):
    server, close = in_terminal(prefix=[*ATTACHED, "nohup"])
    close()
    server.wait_log("INFO reloaded")
    assert server.get().status == 200


def test_a_shell_passes_the_hangup_on(in_terminal):
    server, close = in_terminal(prefix=as_job(r"kill -HUP \$!"))
    server.wait_log("job ")
    close()
    assert server.wait() == 0 and "stopping on SIGHUP" in server.log


def test_a_server_that_outlived_its_terminal_still_reloads(in_terminal):
    server, close = in_terminal(prefix=as_job("echo disowned"))
    master = int(server.wait_log(r"job (\d+)")[1])
    close()
    server.wait_log("disowned")
    subprocess.run(["sh", "-c", f"kill -HUP {master}"], check=True)
    server.wait_log("INFO reloaded")
    os.kill(master, signal.SIGTERM)
    wait_gone(master)
    assert server.wait() == 0
