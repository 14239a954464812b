"""A module's own protocol, on --tcp: tests/modules/lines.c, and the example."""

import functools
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import ROOT, module, run_tpoold
from outside import build_module

LINES = "--handler", module("lines")


@pytest.fixture
def serve(start):
    return functools.partial(start, *LINES, listen=("tcp", "admin"))


@pytest.fixture(scope="module")
def server(start_shared):
    return start_shared(*LINES, "--max-body", "100000", listen=("tcp", "admin"))


def ask(server, data):
    with server.connect() as client:
        return client.send(data).half_close().read_to_end()


def prefixed(size):
    return b"#%08d" % size + b"\n" * (size - 9)


def send_in_reads(server, client, pieces):
    """Each piece is read before the next is sent. The server must be reading nothing else."""
    total = server.stats()["bytes_in"]
    for piece in pieces:
        client.send(piece)
        total += len(piece)
        server.wait_stats(bytes_in=total)


def test_replies_keep_their_order_and_outlast_a_half_close(server):
    numbers = b"".join(b"%d\n" % number for number in range(2000))
    assert ask(server, b"steps\nquiet\n" + numbers) == b"first\nsecond\n" + numbers


def test_a_message_may_arrive_a_byte_at_a_time(serve):
    server = serve()
    data = b"one\n" + prefixed(12) + b"two\n"
    with server.connect() as client:
        send_in_reads(server, client, [bytes([byte]) for byte in data])
        client.expect(data)


def test_a_message_may_end_among_the_bytes_already_seen(serve):
    server = serve()
    with server.connect() as client:
        send_in_reads(server, client, [b">one>", b">two"])
        assert client.half_close().read_to_end() == b">one-bad_request\n"


@pytest.mark.parametrize("make", [prefixed, lambda size: b"x" * (size - 1) + b"\n"])
def test_max_body_is_exact(server, make):
    assert ask(server, make(100000) + b"next\n") == make(100000) + b"next\n"
    assert ask(server, b"one\n" + make(100001) + b"next\n") == b"one\n-too_large\n"


def test_a_late_prefix_over_the_limit_is_refused_at_once(serve):
    server = serve()
    with server.connect() as client:
        send_in_reads(server, client, [b"#9999", b"9999"])
        assert client.read_to_end() == b"-too_large\n"


@pytest.mark.parametrize("data, last", [
    (b"!\ntwo\n", b"-bad_request\n"), (b"unfinished", b"-bad_request\n"),
    (b"mistake\ntwo\n", b"-handler_failed\n"), (b"close\ntwo\n", b"")])
def test_earlier_replies_arrive_and_later_messages_do_not_run(server, data, last):
    assert ask(server, b"one\n" + data) == b"one\n" + last


def test_an_unfinished_reply_ends_in_a_reset(server):
    with server.connect() as client:
        client.send(b"break\n").expect(b"first\n")
        with pytest.raises(ConnectionResetError):
            client.sock.recv(1)


def test_a_step_is_cancelled_when_its_client_leaves(server):
    client = server.connect().send(b"wait\n")
    client.expect(b"first\n")
    client.reset()
    server.wait_log("a step was cancelled")


def test_each_message_is_counted_and_logged(serve):
    server = serve("--access-log")
    ask(server, b"one\nquiet\n!")
    server.wait_stats(requests=2, bad_request=1, cancelled=0)
    server.wait_log(r"method=TCP target=/ status=200 bytes_in=6 bytes_out=0 ")
    server.wait_log(r"method=TCP target=/ status=400 .* reason=bad_request")


@pytest.mark.parametrize("when_full, answer", [("reject", b"-queue_full\n"), ("block", b"one\n")])
def test_the_bound_holds(serve, when_full, answer):
    server = serve("-t", 1, "-q", 0, "--when-full", when_full)
    holder, client = server.connect(), server.connect()
    holder.send(b"hold\n")
    server.wait_stats(busy=1)
    send_in_reads(server, client, [b"one\n"])
    if when_full == "block":
        assert client.is_quiet()
        holder.reset()
    client.expect(answer)
    if when_full == "reject":
        holder.reset()


@pytest.mark.parametrize("flag, data, answer", [
    ("--idle-timeout", b"", b""), ("--io-timeout", b"unfinished", b"-client_timeout\n"),
    ("--handler-timeout", b"hold\n", b"-handler_timeout\n")])
def test_deadlines(serve, flag, data, answer):
    assert serve(flag, "100ms").connect().send(data).read_to_end() == answer


def test_large_messages_that_are_let_in_finish_within_max_buffered(serve):
    """Four fit at once. How many more get in depends on how soon those end."""
    server = serve("--max-buffered", "16M", "--max-body", "2M")
    messages = [prefixed(2_000_000), b"x" * 1_999_999 + b"\n"] * 5
    with ThreadPoolExecutor(len(messages)) as threads:
        answers = list(threads.map(functools.partial(ask, server), messages))
    assert set(answers) <= {b"2000000\n", b"-buffers_full\n"}
    assert answers.count(b"2000000\n") >= 4


def test_a_stop_answers_what_has_begun(serve):
    server = serve()
    client = server.connect().send(b"wait\nunfin")
    client.expect(b"first\n")
    server.signal(signal.SIGTERM)
    client.expect(b"second\n")
    assert client.send(b"ished\n").half_close().read_to_end() == b"unfinished\n"
    assert server.wait() == 0


def test_the_proxy_header_names_the_peer(serve):
    header = b"PROXY TCP4 192.0.2.1 192.0.2.2 1000 2000\r\n"
    assert ask(serve("--proxy-protocol"), header + b"peer\n") == b"192.0.2.1\n"


def test_a_client_may_send_and_leave(start, tmp_path):
    server = start(*LINES, "--tcp", f"unix:{tmp_path}/s", listen=("admin",))
    server.connect("tcp").send(b"quiet\n" * 1000).close()
    server.wait_stats(requests=1000, connections=0)


def test_a_waiting_reply_ends_when_its_unix_client_closes(start, tmp_path):
    server = start(*LINES, "--tcp", f"unix:{tmp_path}/s", listen=("admin",))
    with server.connect("tcp") as client:
        client.send(b"wait\n").expect(b"first\n")
    server.wait_stats(cancelled=1, connections=0)


def test_a_slow_reader_gets_every_byte(server):
    data = b"".join(b"%d" % number * 9000 + b"\n" for number in range(400))
    with server.connect(receive_buffer=4096) as client, ThreadPoolExecutor(1) as writer:
        writer.submit(lambda: client.send(data).half_close())
        assert client.read_to_end() == data


@pytest.mark.parametrize("check", [(), ("--check",)])
def test_it_needs_exactly_one_module(tmp_path, check):
    none = run_tpoold("--tcp", 0, *check)
    assert none.returncode != 0 and "--tcp needs a --handler module" in none.stderr
    other = shutil.copy(module("lines"), tmp_path / "other.so")
    two = run_tpoold("--tcp", 0, *LINES, "--handler", other, *check)
    assert two.returncode != 0 and f"both {module('lines')} and {other} have" in two.stderr


def test_the_counter_example(start, installed, tmp_path):
    counter = build_module(installed, ROOT / "examples/counter.c", tmp_path / "counter.so")
    server = start("--handler", counter, listen=("tcp",))
    assert ask(server, b"ADD 5\n add  2 \r\n\nGET\nADD x\nQUIT\nGET\n") == (
        b"7\nERROR expected ADD NUMBER, GET or QUIT\nBYE\n")
    assert ask(server, b"x" * 200) == ask(server, b"GET\0\n") == b"ERROR bad_request\n"
    assert ask(server, b"ADD 1 000\nGET\n") == b"ERROR expected ADD NUMBER, GET or QUIT\n7\n"
    assert ask(server, b"ADD %d\n" % (most := 10**18 - 1) * 19 + b"GET\n") == (
        b"ERROR the total would be too large\n%d\n" % (7 + 18 * most))
