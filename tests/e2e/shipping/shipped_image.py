"""The image, unpacked by other tools and run as process 1. `make check-static` runs this."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from client import Client, open_socket
from harness import need, wait_until
from jail import jailed

ARCHIVE = Path(os.environ["TPOOL_IMAGE"])

# Only a listener on every interface answers here.
ELSEWHERE = "127.0.0.2"


def inspect(transport):
    return json.loads(subprocess.check_output(
        [need("skopeo"), "inspect", "--config", "--raw", f"{transport}:{ARCHIVE.name}"],
        cwd=ARCHIVE.parent))


@pytest.fixture(scope="module")
def config():
    return inspect("oci-archive")["config"]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("image")
    subprocess.run(["tar", "-xf", ARCHIVE, "-C", folder], check=True)
    [tag] = subprocess.check_output([need("umoci"), "list", "--layout", folder], text=True).split()
    subprocess.run(["umoci", "raw", "unpack", "--rootless", "--image", f"{folder}:{tag}", folder / "root"],
                   check=True)
    return folder / "root"


@pytest.fixture
def container(root, config):
    command = [*config["Entrypoint"], "--access-log", "-", "--workers", "2"]
    with jailed(root, command, config["User"], config["Env"]) as jail:
        jail.wait_log("listening echo")
        yield jail


def connect(port=8080):
    return Client(open_socket(f"{ELSEWHERE}:{port}"))


def health(container, config):
    kind, *command = config["Healthcheck"]["Test"]
    assert kind == "CMD"
    return container.run(command)


def test_it_is_one_small_file(root):
    [file] = [path for path in root.rglob("*") if not path.is_dir()]
    assert file.stat().st_size < 10_000_000


def test_dockers_format_holds_the_same_image():
    assert inspect("docker-archive") == inspect("oci-archive")


def test_it_serves_as_process_1_and_not_as_root(container, config):
    status = Path(f"/proc/{container.pid}/status").read_text()
    assert f"NSpid:\t{container.pid}\t1\n" in status and "CapEff:\t0000000000000000\n" in status
    with connect() as client:
        assert client.get("/status/418").status == 418
    with open_socket(f"{ELSEWHERE}:7007") as echo:
        echo.sendall(b"hi")
        assert echo.recv(2) == b"hi"
    container.wait_log("/status/418")
    assert health(container, config) == 0
    assert container.stop() == 0


def test_it_reloads_and_replaces_a_worker(container, config):
    def has_two_but(gone):
        workers = set(container.children(container.pid))
        return len(workers) == 2 and not workers & gone and workers

    first = has_two_but(set())
    assert container.run([*config["Entrypoint"], "--reload", "1"]) == 0
    second = wait_until(lambda: has_two_but(first))
    os.kill(min(second), signal.SIGKILL)
    wait_until(lambda: has_two_but({min(second)}))
    assert health(container, config) == 0


def test_a_stop_finishes_what_was_accepted(container):
    with connect() as client:
        client.send(b"POST / HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nContent-Length: 4\r\n\r\n")
        assert client.reply().status == 100
        os.kill(container.pid, signal.SIGTERM)
        container.wait_log("stopping")
        client.send(b"late")
        assert client.reply().text == "late"
    assert container.process.wait(20) == 0
