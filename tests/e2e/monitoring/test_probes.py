"""/healthz, /readyz, --probe, and an admin listener that answers when nothing else does."""

import signal
import socket
import threading

import pytest
from harness import run_tpoold, wait_until

ADMIN_PATHS = ["/", "/metrics", "/stats", "/healthz", "/readyz"]


def assert_admin_answers(server):
    for path in ADMIN_PATHS:
        assert server.get(path, kind="admin").status == 200, path


@pytest.mark.also_http2
@pytest.mark.parametrize("path, text", [("/healthz", "ok\n"), ("/readyz", "ready\n")])
def test_probes_answer_on_every_listener_and_to_any_method(server, path, text):
    for kind in server.kind, "admin":
        client = server.connect(kind)
        assert client.get(path, "HEAD").status == 200
        assert client.get(path, "OPTIONS").status == 200
        reply = client.get(f"{path}?from=balancer")
        assert (reply.status, reply.text) == (200, text)
        assert reply.headers["cache-control"] == "no-store"


@pytest.mark.also_http2
def test_each_listener_keeps_to_its_own_pages(server):
    assert server.get("/metrics").status == 404
    assert server.get("/stats").status == 404
    assert server.get("/sleep/0", kind="admin").status == 404
    assert server.get("/stats", "POST", kind="admin").status == 405


@pytest.mark.also_http2
def test_overload_does_not_fail_the_probes(serve):
    server = serve("-t1", "-q1", gated=True)
    server.hold(2)
    assert server.get("/").status == 503
    assert server.get("/healthz").status == 200
    assert server.get("/readyz").status == 200


def test_readiness_fails_from_the_start_of_a_stop_while_service_goes_on(start):
    server = start("--drain-delay=10m")
    server.signal(signal.SIGTERM)
    stats = server.wait_stats(ready=False)
    assert [worker["state"] for worker in stats["workers"]] == ["stopping"]
    for kind in "http", "admin":
        reply = server.get("/readyz", kind=kind)
        assert (reply.status, reply.text) == (503, "draining\n")
        assert server.get("/healthz", kind=kind).status == 200
    assert server.get("/").status == 200
    server.stop(signal.SIGINT)


def test_admin_shows_a_drain_until_it_ends(start):
    server = start(gated=True)
    (client,) = server.hold(1)
    server.signal(signal.SIGTERM)
    server.wait_stats(lambda stats: stats["workers"][0]["state"] == "draining", busy=1)
    assert server.get("/readyz", kind="admin").status == 503
    assert server.get("/healthz", kind="admin").status == 200
    server.gate.open()
    assert client.reply().status == 200
    client.close()
    assert server.wait() == 0


def test_a_reload_never_fails_readiness(start):
    server = start(gated=True)
    server.hold(1)
    server.signal(signal.SIGHUP)

    def old_worker_drains():
        assert server.get("/readyz").status == 200
        stats = server.stats()
        assert stats["ready"]
        return [worker["state"] for worker in stats["workers"]] == ["draining", "serving"]

    wait_until(old_worker_drains)
    assert all(server.get("/readyz", kind="admin").status == 200 for _ in range(20))


@pytest.mark.parametrize("mode", ["reject", "block"])
def test_admin_answers_when_the_pool_is_full(start, mode):
    server = start("-t1", "-q1", "--when-full", mode, gated=True)
    server.hold(2)
    for _ in range(3):
        server.connect().ask("/gate")
    assert_admin_answers(server)
    server.wait_stats(busy=1, queue_depth=1, queue_full=3 if mode == "reject" else 0)


def test_admin_answers_at_the_connection_limit(start):
    server = start("--max-connections=3")
    for _ in range(3):
        assert server.connect().get("/").status == 200
    over_the_limit = server.connect().ask("/")
    assert_admin_answers(server)
    assert server.stats()["connections"] == 3
    assert over_the_limit.is_quiet()


def test_admin_answers_when_the_buffers_are_full(start):
    server = start("--max-header=4k", "--max-body=16k", "--max-buffered=128k")
    for size in [8000] * 20 + [1000] * 20:
        server.connect().ask("/", "POST", {"Content-Length": size})
    server.wait_stats(lambda stats: stats["buffered_bytes"] > 124 << 10)
    assert_admin_answers(server)


def test_another_worker_answers_for_one_that_is_frozen(start):
    server = start("-w2")
    frozen = server.workers()[0]
    with server.frozen(frozen):
        assert_admin_answers(server)
        assert len(server.stats()["workers"]) == 2


# tpoold --probe URL.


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


@pytest.mark.parametrize("url", [
    "", "http://", "ftp://localhost/", "http://a@localhost/", "/readyz",
    "localhost:0", "localhost:65536", "localhost:1/a b", "localhost:1/\r\n",
])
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
