"""The clients that people reach for, on each kind of address."""

import re
import socket
import ssl
import subprocess

import pytest
from client import PATIENCE
from harness import wait_until
from procfs import is_resting

HELLO = "hello from tpoold\n"


def run(*command, stdin=""):
    done = subprocess.run([str(word) for word in command], input=stdin, capture_output=True,
                          text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr
    return done.stdout


def curl(server, *arguments, stdin=""):
    trust = ["--cacert", server.folder / "cert.pem"] if server.kind == "https" else []
    return run("curl", "-q", "-sSf", "--noproxy", "*", *trust, *arguments, stdin=stdin)


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


def test_nc_with_bare_line_feeds(start):
    server = start()
    nc = ("nc.openbsd", "-N", "127.0.0.1")
    answer = run(*nc, server.port("http"), stdin="GET / HTTP/1.1\nHost: a\n\n")
    assert answer.startswith("HTTP/1.1 200 OK\n") and answer.endswith("\n\n" + HELLO)
    assert run(*nc, server.port("echo"), stdin="one\ntwo\n") == "one\ntwo\n"


def test_curl_reuses_its_connection(server):
    output = curl(server, "-w", "%{num_connects}\n", server.url(), server.url())
    assert output == f"{HELLO}1\n{HELLO}0\n"


@pytest.mark.parametrize("how", [("--data-binary", "@-"), ("-T", "-")], ids=["length", "chunks"])
def test_curl_uploads(server, how):
    body = "0123456789" * 200_000
    assert curl(server, *how, server.url("/"), stdin=body) == body


@pytest.mark.parametrize("flags", [(), ("-k",)], ids=["closing", "keep-alive"])
def test_ab(server, flags):
    report = run("ab", "-n", 100, "-c", 10, *flags, server.url())
    assert re.search(r"Complete requests: +100\nFailed requests: +0\n", report)
    assert "Non-2xx" not in report
    assert not flags or re.search(r"Keep-Alive requests: +100\n", report)


def test_tls_sent_to_a_plain_port_gets_a_400_that_says_so(start):
    hello = ssl.MemoryBIO()
    with pytest.raises(ssl.SSLWantReadError):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.wrap_bio(ssl.MemoryBIO(), hello, server_hostname="localhost").do_handshake()
    reply = start().connect().send(hello.read()).reply()
    assert reply.status == 400 and "TLS" in reply.text


@pytest.mark.parametrize("address", [
    "127.0.0.1:0",
    pytest.param("[::1]:0", marks=pytest.mark.skipif(not has_ipv6(), reason="no IPv6 loopback")),
    "unix:{folder}/{kind}",
])
def test_both_protocols_on_each_kind_of_address(start, tmp_path, address):
    flags = [f"--{kind}={address.format(folder=tmp_path, kind=kind)}" for kind in ("http", "echo")]
    server = start(*flags, listen=())
    assert server.address("http").startswith(address[:5])
    assert server.get("/").text == HELLO
    assert server.connect("echo").send("ping").half_close().read_to_end() == b"ping"


def test_an_idle_server_rests(start):
    server = start()
    assert server.connect().get("/").status == 200
    for pid in (server.pid, *server.workers()):
        wait_until(lambda: is_resting(pid), f"process {pid} to rest")
