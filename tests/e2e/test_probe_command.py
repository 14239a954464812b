"""tpoold --probe URL."""

import socket
import threading

import pytest
from harness import run_tpoold


def probe(url, *flags, **options):
    done = run_tpoold("--probe", url, *flags, **options)
    assert done.stdout == ""
    return done.returncode, done.stderr.removeprefix(f"tpoold: --probe {url}: ").strip()


@pytest.mark.parametrize("path, outcome", [
    ("/readyz", (0, "")),
    ("", (0, "")),
    ("?a=1#b", (0, "")),
    ("/early-hints", (0, "")),
    ("/status/204", (1, "the status is 204")),
    ("/status/503", (1, "the status is 503")),
    ("/redirect/1", (1, "the status is 302")),
    ("/fault/reset", (1, "the connection ended with no reply")),
])
def test_only_200_passes(server, path, outcome):
    assert probe(server.url(path)) == outcome


def test_a_url_may_be_typed_loosely(start):
    port = start().port()
    for start_of_url in ("HTTP://LocalHost", "localhost", "127.0.0.1", "", " http://"):
        assert probe(f"{start_of_url}:{port}/readyz ") == (0, "")


def test_it_reads_no_other_setting(start):
    broken = {"TPOOLD_THREADS": "none", "TPOOLD_CONFIG": "/no/such/file"}
    assert probe(start().url(), env=broken) == (0, "")


def test_it_fails_once_a_stop_begins(start):
    server = start("--drain-delay", "1h")
    server.process.terminate()
    server.wait_stats(lambda _: server.get("/readyz").status == 503)
    assert probe(server.url("/readyz")) == (1, "the status is 503")
    assert server.stop(2) == 0


@pytest.mark.parametrize("url", ["", "http://", "ftp://localhost/", "http://a@localhost/", "/readyz",
                                 "localhost:0", "localhost:65536", "localhost:1/a b", "localhost:1/\r\n"])
def test_a_bad_url_is_a_usage_error(url):
    assert probe(url)[0] == 2


def test_a_closed_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert probe(f":{unused.getsockname()[1]}") == (1, "cannot connect: Connection refused")


def test_silence_ends_at_the_timeout():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert probe(f":{silent.getsockname()[1]}", "--header-timeout", "50ms") == (
            1, "tpoold: --probe: no reply within --header-timeout")


@pytest.mark.parametrize("reply, cause", [
    (b"SSH-2.0 200\r\n", "the reply is not HTTP"),
    (b"HTTP/1.1 2000 OK\r\n\r\n", "the reply is not HTTP"),
    (b"HTTP/1.1 200 OK\r\nA: b\r\n", "the connection ended in the reply's head"),
])
def test_a_broken_reply(reply, cause):
    def answer():
        with listener.accept()[0] as client:
            client.recv(4096)
            client.sendall(reply)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer, daemon=True).start()
        assert probe(f":{listener.getsockname()[1]}") == (1, cause)
