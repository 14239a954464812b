"""The echo port returns every byte, in order, whatever the client's pace."""

import random
import select
import time
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import SANITIZED, wait_until
from procfs import is_resting, resident_bytes

MIB = 1 << 20


def send_random(client, mebibytes, seed):
    generator, checksum = random.Random(seed), 0
    for _ in range(mebibytes):
        block = generator.randbytes(MIB)
        checksum = zlib.crc32(block, checksum)
        client.send(block)
    client.half_close()
    return mebibytes * MIB, checksum


def receive_all(client, stall_every=None):
    size = checksum = stalls = 0
    while block := client.sock.recv(MIB):
        size, checksum = size + len(block), zlib.crc32(block, checksum)
        if stall_every and size > stalls * stall_every:
            stalls += 1
            time.sleep(0.1)
    return size, checksum


def write_until_blocked(client):
    """Returns how many bytes were taken before the server stopped reading."""
    sent = 0
    while select.select([], [client.sock], [], 0.3)[1]:
        sent += client.sock.send(bytes(MIB))
        assert sent < 256 * MIB, "the server reads without limit"
    return sent


def test_each_message_comes_back_before_the_next_is_sent(start):
    client = start().connect("echo")
    for message in (b"x", b"hello\n", bytes(range(256)), b"GET / HTTP/1.1\r\n\r\n"):
        client.send(message).expect(message)


def test_a_half_close_gets_the_rest_and_then_a_close(start):
    server = start()
    assert server.connect("echo").send(b"last words").half_close().read_to_end() == b"last words"
    server.connect("echo").half_close().expect_close()
    server.wait_stats(connections=0)


@pytest.mark.parametrize("stall_every", [None, 64 * MIB], ids=["steady", "stalling"])
def test_256_mib_come_back_exactly(start, stall_every):
    client = start().connect("echo")
    with ThreadPoolExecutor() as threads:
        sent = threads.submit(send_random, client, 256, seed=1)
        assert receive_all(client, stall_every) == sent.result()


@pytest.mark.parametrize("mode", ["reject", "block"])
def test_streams_that_outnumber_the_pool_stay_exact(start, mode):
    server = start("-t", 1, "-q", 1, "--when-full", mode)
    clients = [server.connect("echo").send(b"open").expect(b"open") for _ in range(8)]
    with ThreadPoolExecutor(16) as threads:
        sent = [threads.submit(send_random, client, 3, seed) for seed, client in enumerate(clients)]
        assert list(threads.map(receive_all, clients)) == [each.result() for each in sent]


def test_every_block_is_a_work_item(start):
    server = start()
    server.connect("echo").send(b"a").expect(b"a").send(b"b").expect(b"b")
    server.wait_stats(echo_blocks=2)


def test_a_client_that_never_reads_costs_little_and_slows_nobody(start):
    server = start("-t", 1, "-q", 0)
    [worker] = server.workers()
    before = resident_bytes(worker)
    writer = server.connect("echo")
    sent = write_until_blocked(writer)

    wait_until(lambda: is_resting(worker), "the worker to rest")
    assert server.wait_stats(busy=0, queue_depth=0)["buffered_bytes"] <= 2 * MIB
    assert SANITIZED or resident_bytes(worker) - before < 4 * MIB
    assert server.get("/").status == 200
    server.connect("echo").send(b"ping").expect(b"ping")

    assert writer.half_close().read_to_end() == bytes(sent)


def test_a_client_that_never_reads_is_closed_at_the_io_timeout(start):
    server = start("--io-timeout", "200ms")
    with pytest.raises(ConnectionError):
        writer = server.connect("echo")
        for _ in range(256):
            writer.send(bytes(MIB))
    server.wait_stats(connections=0, buffered_bytes=0)
