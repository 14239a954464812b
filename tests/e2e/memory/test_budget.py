"""--max-buffered bounds all the buffers of a process, and shares them out fairly."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from client import request
from harness import SANITIZED, wait_until
from procfs import resident_bytes

MIB = 1 << 20
LIMITS = ("--max-buffered", "16M", "--max-body", "16M")
KIB = 1 << 10
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def announce(server, size):
    """Sends the head of an upload; returns the client and the status that answers the head."""
    client = server.connect()
    return client, client.get("/", "POST", {"Content-Length": size, "Expect": "100-continue"})


def reserve(server, size):
    client, reply = announce(server, size)
    assert reply.status == 100
    return client


def test_room_is_reserved_by_the_head_so_uploads_do_not_starve_each_other(serve):
    server = serve(*LIMITS)
    uploads = [reserve(server, 5 * MIB) for _ in range(2)]
    client, reply = announce(server, 5 * MIB)
    assert reply.status == 503
    assert "buffers_full" in reply.text and "retry-after" in reply.headers
    client.expect_close()

    for upload in uploads:
        assert upload.send(bytes(5 * MIB)).reply().body == bytes(5 * MIB)
    server.wait_stats(lambda stats: stats["buffered_bytes"] < MIB, buffers_full=1)
    reserve(server, 5 * MIB)


def test_uploads_leave_room_for_small_requests_and_for_replies(start):
    server = start(*LIMITS)
    while announce(server, MIB)[1].status == 100:
        pass
    while announce(server, 20_000)[1].status == 100:
        pass
    assert 12.8 * MIB < server.stats()["buffered_bytes"] <= 13 * MIB
    assert len(server.get("/bytes/1000000").body) == 1_000_000
    assert server.get("/", "POST", body=bytes(2000)).body == bytes(2000)
    server.connect("echo").send("small").expect("small")


def test_a_client_that_leaves_gives_its_room_back(start):
    server = start(*LIMITS)
    reserve(server, 12 * MIB).close()
    server.wait_stats(connections=0, buffered_bytes=0)
    reserve(server, 12 * MIB)


def test_chunks_that_outgrow_the_room_wait_for_it(start):
    server = start(*LIMITS)
    holder = reserve(server, 12 * MIB)
    client = server.connect().ask("/", "POST", {"Transfer-Encoding": "chunked"})
    with ThreadPoolExecutor() as pool:
        pool.submit(client.send, b"10000\r\n%s\r\n" % bytes(0x10000) * 80 + b"0\r\n\r\n")
        server.wait_stats(lambda stats: stats["buffered_bytes"] > 12.9 * MIB)
        assert client.is_quiet()
        holder.reset()
    assert len(client.reply().body) == 5 * MIB


def test_a_slow_upload_gives_way_when_room_is_short(start):
    server = start(*LIMITS, "--io-timeout", "1s")
    slow = reserve(server, 12 * MIB)

    def newcomer_is_invited():
        if slow.is_quiet():
            slow.send("x")
        client, reply = announce(server, 12 * MIB)
        client.close()
        return reply.status == 100

    wait_until(newcomer_is_invited, "the slow upload to give way")
    assert slow.reply().status == 408


def test_an_idle_connection_owns_no_buffer(start):
    server = start()
    for _ in range(50):
        assert server.connect().get("/", "POST", body=bytes(100_000)).status == 200
        server.connect("echo").send(bytes(10_000)).expect(bytes(10_000))
    server.wait_stats(lambda stats: 100 * 256 < stats["buffered_bytes"] < 100 * 512, connections=100)


def test_a_thousand_large_uploads_stay_within_the_limit(start):
    server = start(*LIMITS)
    [worker] = server.workers()
    before = resident_bytes(worker)
    announced = [announce(server, 2 * MIB) for _ in range(1000)]
    invited = [client for client, reply in announced if reply.status == 100]
    assert {reply.status for _, reply in announced} == {100, 503}
    for client in invited:
        client.send(bytes(2 * MIB - 1))

    assert server.get("/").status == 200
    assert len(invited) * 2 * MIB <= server.stats()["buffered_bytes"] <= 16 * MIB
    assert SANITIZED or resident_bytes(worker) - before < 20 * MIB
    assert [len(client.send("x").reply().body) for client in invited] == [2 * MIB] * len(invited)


def test_unfinished_heads_count_too(start):
    server = start("--max-buffered", "1M", "--max-body", "100k")
    clients = [server.connect().send("GET / HTTP/1.1\r\nPad: " + "x" * 60_000) for _ in range(40)]
    stats = server.wait_stats(lambda stats: stats["rejected"]["buffers_full"] >= 20)
    assert stats["buffered_bytes"] <= MIB
    assert wait_until(lambda: [c for c in clients if not c.is_quiet()])[0].reply().status == 503


@pytest.mark.parametrize("framing", ["declared", "announced chunks", "chunks"])
def test_ten_uploads_at_the_size_limit_are_refused_at_once_or_finished(start, framing):
    size = 4 * MIB
    server = start("--max-body", size, "--max-buffered", 4 * size)
    headers = {"Content-Length": size} if framing == "declared" else {"Transfer-Encoding": "chunked"}
    body = bytes(size) if framing == "declared" else b"%x\r\n%b\r\n0\r\n\r\n" % (size, bytes(size))
    clients = [server.connect() for _ in range(10)]
    if framing == "chunks":
        for client in clients:
            client.ask("/", "POST", headers, body[:100_000])
        server.wait_stats(lambda stats: stats["bytes_in"] > 1_000_000)
        body = body[100_000:]
    else:
        clients = [client for client in clients
                   if client.get("/", "POST", headers | {"Expect": "100-continue"}).status == 100]
    assert len(clients) == (3 if framing == "declared" else 10)

    with ThreadPoolExecutor(10) as pool:
        replies = list(pool.map(lambda client: client.send(body).reply(), clients))
    assert {(reply.status, len(reply.body)) for reply in replies} == {(200, size)}


@pytest.mark.parametrize("headers, body", [
    ({"Content-Length": 2 * MIB}, None),
    ({"Transfer-Encoding": "chunked"}, b"200000\r\n" + bytes(MIB - 100_000)),
], ids=["declared", "chunked"])
def test_a_body_that_could_never_fit_gets_413(start, headers, body):
    reply = start("--max-buffered=1M").get("/", "POST", headers, body)
    assert reply.status == 413 and "--max-buffered" in reply.text
    assert "retry-after" not in reply.headers


def test_a_slow_reader_gives_way_when_room_is_short(start):
    server = start(*LIMITS, "--io-timeout", "1s")
    slow = server.connect(receive_buffer=4096).ask("/", "POST", body=bytes(12 * MIB))
    assert slow.reply(to_head=True).status == 200

    def newcomer_is_invited():
        with contextlib.suppress(ConnectionError, EOFError):
            slow.read(4096)
        client, reply = announce(server, 12 * MIB)
        client.close()
        return reply.status == 100

    wait_until(newcomer_is_invited, "the slow reader to give way")
    server.wait_log("at this pace")


def test_forms_of_unknown_length_reserve_by_what_has_arrived(start):
    server = start()
    headers = {"Transfer-Encoding": "chunked", "Content-Type": "application/x-www-form-urlencoded"}
    clients = [server.connect().ask("/post", "POST", headers, b"8000\r\n%b\r\n" % (b"a=b&" * 8192))
               for _ in range(20)]
    assert server.wait_stats(lambda stats: stats["bytes_in"] > 20 * 32768)["buffered_bytes"] < 40 * MIB
    assert [client.send("0\r\n\r\n").reply().status for client in clients] == [200] * 20


# A request that an idle server has no room for is told so, and is not asked to try again.


def assert_too_large(server, reply):
    assert reply.status == 413 and "retry-after" not in reply.headers
    assert "could never fit in --max-buffered" in reply.text
    server.wait_stats(too_large=1, buffers_full=0)


@pytest.mark.parametrize("limit", [64 * KIB, 256 * KIB, 1024 * KIB])
def test_chunks_that_outgrow_the_limit_get_413(start, limit):
    server = start("--max-buffered", limit)
    body = b"%x\r\n%b\r\n0\r\n\r\n" % (limit, bytes(limit))
    assert_too_large(server, server.get("/", "POST", {"Transfer-Encoding": "chunked"}, body))


def test_a_body_that_fits_but_leaves_its_handler_too_little_gets_413(start):
    server = start("--max-buffered", "1M")
    assert_too_large(server, server.get("/post", "POST", FORM, b"a=b&" * 150_000))


def test_a_declared_body_that_leaves_no_room_for_its_own_head_gets_413(start):
    server = start("--max-buffered", "256k")
    assert_too_large(server, server.get("/", "POST", {"Content-Length": 203 * KIB}))


# Requests that are sent together are answered, and counted once, when memory is short.


def take_every_buffer(server):
    for _ in range(50):
        server.connect().send("GET / HTTP/1.1\r\n")
    server.wait_stats(lambda stats: stats["buffered_bytes"] >= 64 * 1024, connections=51)


def test_a_body_whose_successor_cannot_be_kept_gets_503(start):
    server = start("--max-buffered=64k")
    client = server.connect().ask("/", "POST", {"Transfer-Encoding": "chunked"}).send("1\r\nx\r\n")
    server.wait_stats(lambda stats: stats["buffered_bytes"] > 4096)
    take_every_buffer(server)
    client.send(b"0\r\n\r\n" + request(headers={"Pad": "x" * 3000}))
    assert client.reply().headers["x-tpoold-refused"] == "buffers_full"
    client.expect_close()


def test_a_head_that_cannot_be_copied_counts_once(start):
    server = start("--max-buffered=120k")
    client = server.connect()
    with server.frozen():
        client.send(request(headers={"Pad": "x" * 33_000}) + request(headers={"Pad": "x" * 20_000}))
    assert [client.reply().status for _ in range(2)] == [200, 200]
    server.wait_stats(requests=2, buffers_full=0)
