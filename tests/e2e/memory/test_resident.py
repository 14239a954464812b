"""Memory stays within what the limits promise."""

import contextlib
import re
import ssl
from pathlib import Path

import pytest

from client import Client, open_socket, request
from harness import SANITIZED, wait_until
from tls_client import ManualTls, context_for, needs_tls

MIB = 1 << 20
MAX_HEADER = 64 * 1024
MAX_BODY = 64 * MIB
CHUNKED = {"Transfer-Encoding": "chunked"}

uncapped = pytest.mark.skipif(SANITIZED, reason="a sanitizer's own memory fits under no cap")


def start_capped(start, cap):
    """The kernel refuses the server more than `cap` bytes of heap and stacks."""
    return start("-t", 2, prefix=["prlimit", f"--data={cap}"])


def head_of_size(size):
    return request(headers={"Padding": "p" * (size - len(request(headers={"Padding": ""})))})


def resident_bytes(server, field):
    status = Path(f"/proc/{server.workers()[0]}/status").read_text()
    return int(re.search(rf"{field}:\s+(\d+)", status)[1]) * 1024


@uncapped
def test_input_at_each_limit_is_served_under_a_cap(start):
    client = start_capped(start, 3 * MAX_BODY).connect()
    body = bytes(range(256)) * (MAX_BODY // 256)
    assert client.send(head_of_size(MAX_HEADER)).reply().status == 200
    for reply in (client.get("/", "POST", body=body),
                  client.get("/", "POST", CHUNKED, b"%x\r\n%b\r\n0\r\n\r\n" % (MAX_BODY, body))):
        is_exact = reply.body == body
        assert reply.status == 200 and is_exact


@uncapped
@pytest.mark.parametrize("status, beginning", [
    (431, head_of_size(MAX_HEADER + 1)),
    (414, b"GET /" + b"a" * MAX_HEADER),
    (413, request("/", "POST", {"Content-Length": MAX_BODY + 1})),
    (413, request("/", "POST", CHUNKED, b"%x\r\n" % (MAX_BODY + 1))),
], ids=["head", "target", "body", "chunk"])
def test_input_past_a_limit_is_refused_before_the_rest_comes(start, status, beginning):
    assert start_capped(start, MAX_BODY).connect().send(beginning).reply().status == status


@uncapped
def test_body_that_the_cap_cannot_hold_gets_503(start):
    server = start_capped(start, MAX_BODY)
    client = server.connect()
    with contextlib.suppress(ConnectionError):
        client.ask("/", "POST", body=bytes(MAX_BODY))
    assert client.reply().status == 503
    assert server.get("/").status == 200


@pytest.mark.parametrize("chunked", [False, True], ids=["declared", "chunked"])
def test_a_thousand_uploads_stay_within_max_buffered(start, chunked):
    budget, size = (12 * MIB, 64 * 1024) if SANITIZED else (32 * MIB, 256 * 1024)
    server = start("-t", 4, "--max-buffered", budget, "--header-timeout=1h")
    assert server.get("/post", "POST", body="warm").status == 200
    at_rest = resident_bytes(server, "VmHWM")
    # JSON needs six bytes for each of these, so a reply outweighs its request.
    body = b"\x01" * size
    wire = (request("/post", "POST", CHUNKED, b"%x\r\n%b\r\n0\r\n\r\n" % (size, body)) if chunked
            else request("/post", "POST", body=body))

    clients = [server.connect() for _ in range(1000)]
    for part in wire[:200], wire[200:-1], wire[-1:]:
        for client in clients:
            if client.is_quiet():
                with contextlib.suppress(ConnectionError):  # It was refused meanwhile.
                    client.send(part)
        assert server.get("/get").status == 200
        assert server.stats()["buffered_bytes"] <= budget
    statuses = set()
    for client in clients:
        with client:
            statuses.add(client.reply(to_head=True).status)

    assert statuses == {200, 503}
    server.wait_stats(connections=0, buffered_bytes=0)
    assert server.connect().send(wire).reply().json()["data"] == body.decode()
    if not SANITIZED:
        # The allocator cannot reuse every gap that a freed buffer leaves.
        assert resident_bytes(server, "VmHWM") - at_rest < 1.5 * budget


@uncapped
def test_what_handlers_used_goes_back_once_the_server_is_idle(start):
    server = start()
    assert server.get("/post", "POST", body="warm").status == 200
    at_rest = resident_bytes(server, "VmRSS")
    wire = request("/post", "POST", body=b"\x01" * (MIB // 4))
    clients = [server.connect().send(wire) for _ in range(32)]
    assert {client.reply().status for client in clients} == {200}
    wait_until(lambda: resident_bytes(server, "VmRSS") - at_rest < 4 * MIB, "memory to go back")


def announce_a_huge_hello(server):
    server.clients.append(client := Client(open_socket(server.address("https"))))
    client.send(bytes([22, 3, 1, 0, 4, 1, 2, 1, 0]))


def send_only_the_hello(server):
    client = ManualTls(server, context_for(server))
    with pytest.raises(ssl.SSLWantReadError):
        client.tls.do_handshake()
    client.wire.sendall(client.outgoing.read())


def hold_back_the_end_of_a_record(server):
    client = ManualTls(server, context_for(server))
    with contextlib.suppress(AssertionError):  # It was refused.
        client.handshake(client.wire.sendall).wire.sendall(client.encrypt(bytes(16000))[:-1])


@needs_tls
@pytest.mark.parametrize("stall", [announce_a_huge_hello, send_only_the_hello,
                                   hold_back_the_end_of_a_record])
def test_stalled_tls_clients_stay_within_max_buffered_and_leave_room(start, stall):
    budget = 4 * MIB
    server = start("--max-buffered", budget, "--header-timeout=1h", "--idle-timeout=1h",
                   listen=("http", "https", "admin"))
    assert server.get("/", kind="https").status == 200
    at_rest = resident_bytes(server, "VmHWM")
    for _ in range(400):
        with contextlib.suppress(ConnectionError):
            stall(server)

    server.wait_stats(lambda stats: stats["rejected"]["buffers_full"] >= 300)
    assert [server.get(path).status for path in ("/", "/healthz")] == [200, 200]
    assert server.connect_http2().get("/").status == 200
    if not SANITIZED:
        assert resident_bytes(server, "VmHWM") - at_rest < 1.5 * budget
    for client in server.clients:
        client.close()
    server.wait_stats(connections=0, buffered_bytes=0)
    assert server.get("/", kind="https").status == 200


def is_served_over_tls(server):
    """The client stays, so that repeating this uses up any room that is left."""
    with contextlib.suppress(OSError, EOFError):
        return server.connect("https").get().status == 200
    return False


@needs_tls
@pytest.mark.parametrize("stall", [announce_a_huge_hello, send_only_the_hello])
def test_stalled_handshakes_give_way_to_a_new_one(start, stall):
    server = start("--max-buffered", "1M", "--header-timeout=1h", "--idle-timeout=1h",
                   listen=("https", "admin"))
    established = server.connect("https")
    announce_a_huge_hello(server)
    oldest = server.clients[-1]
    assert established.get().status == 200
    for _ in range(60):
        stall(server)
    server.wait_stats(lambda stats: stats["rejected"]["buffers_full"] > 0)
    wait_until(lambda: is_served_over_tls(server) and oldest.is_hung_up(), "the oldest to give way")
    assert established.get().status == 200


def waiting_streams(server):
    client = server.connect_http2()
    client.write(*(frame for _ in range(500) for frame in client.prepare("/delay/20")[1]))
    client.sync()


def half_a_head(server):
    server.connect().send("GET / HT")


@uncapped
@pytest.mark.parametrize("hold, count", [(waiting_streams, 40), (half_a_head, 3000)])
def test_requests_and_connections_themselves_count_towards_max_buffered(start, hold, count):
    server = start("--max-buffered=8M", "--header-timeout=1h")
    server.get("/delay/0")
    at_rest = resident_bytes(server, "VmHWM")
    for _ in range(count):
        with contextlib.suppress(EOFError):  # It was turned away.
            hold(server)
    counted = server.wait_stats(lambda stats: stats["buffered_bytes"] > 7 * MIB)["buffered_bytes"]
    assert counted <= 12 * MIB and resident_bytes(server, "VmHWM") - at_rest < 14 * MIB
    assert server.get("/healthz").status == 200
