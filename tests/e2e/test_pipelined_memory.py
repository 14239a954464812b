"""Requests that are sent together are answered, and counted once, when memory is short."""

from client import request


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
