"""A request that an idle server has no room for is told so, and is not asked to try again."""

import pytest

KIB = 1 << 10
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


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
