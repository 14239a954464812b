"""Seeded crowds of unruly clients on a small pool, among reloads.

Every request or message that runs gets exactly one reply, in order, and every echo stream is exact.
Every datagram comes back once, or is counted as refused.
"""

import contextlib
import random
import signal
import socket
import threading
import time
from collections import Counter, namedtuple
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

import frames
from client import request
from datagrams import connect_udp, outcomes, receive, send_all
from harness import module, wait_until
from http2_client import Error

CLIENTS = 12
VISITS_EACH = 8

Question = namedtuple("Question", "name wire answer")


def payload(dice):
    return dice.randbytes(dice.choice([0, 1, 100, 100, 5000, 70_000, 300_000]))


def pieces(dice, data):
    cuts = sorted(dice.randrange(len(data) + 1) for _ in range(dice.randrange(6)))
    return [data[start:end] for start, end in zip([0, *cuts], [*cuts, len(data)]) if start < end]


def stall(dice):
    time.sleep(dice.choice([0, 0, 0, 0.001, 0.005]))


def question(dice, name):
    path = f"{dice.choice(['/quick', '/quick', '/slow', '/steps'])}?{name}"
    body = payload(dice)
    if dice.random() < 0.3:
        parts = [*pieces(dice, body), b""]
        chunks = b"".join(b"%x\r\n%b\r\n" % (len(part), part) for part in parts)
        wire = request(path, "POST", {"Transfer-Encoding": "chunked"}, chunks)
    else:
        wire = request(path, "POST", body=body)
    return Question(name, wire, name.encode() + body)


def message(dice, name):
    data = name.encode() + b"\0" + payload(dice)
    parts = pieces(dice, data) if dice.random() < 0.3 else [data]
    return Question(name, frames.fragments(frames.BINARY, parts), data)


@contextlib.contextmanager
def sending(client, dice, data, half_close):
    """Sends from another thread, as the server stops reading until its replies are read."""
    dice = random.Random(dice.random())

    def send():
        with contextlib.suppress(OSError):  # The reader judges a connection that ends early.
            for piece in pieces(dice, data):
                client.send(piece)
                stall(dice)
            if half_close:
                client.half_close()

    thread = threading.Thread(target=send)
    thread.start()
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            client.half_close()
        thread.join()


def has_ended(client):
    """Waits for the next byte or the end."""
    try:
        return not client.unread and not client.sock.recv(1, socket.MSG_PEEK)
    except ConnectionResetError:
        return True


class Visitor:
    """Makes visits, one connection at a time. What a server may decline, it sends again."""

    def __init__(self, server, seed, may_refuse, may_retire):
        self.server = server
        self.seed = seed
        self.may_refuse = may_refuse
        self.may_retire = may_retire  # A retiring worker closes a connection that is quiet.
        self.answered = []
        self.abandoned = []

    def run(self):
        for number in range(VISITS_EACH):
            name = f"{self.seed}-{number}"
            dice = random.Random(name)
            questions = [question(dice, f"{name}-{n}") for n in range(dice.choice([1, 3, 20]))]
            visit = dice.choice([self.ask_all, self.ask_all, self.echo_all, self.vanish])
            visit(dice, questions)
            if dice.random() < 0.5:
                messages = [message(dice, f"{each.name}-message") for each in questions]
                dice.choice([self.say_all, self.say_all, self.say_and_vanish])(dice, messages)
            if dice.random() < 0.5:
                self.stream_all(dice, [f"{each.name}-stream" for each in questions])

    def ask_all(self, dice, questions):
        while questions:
            with self.server.connect() as client:
                questions = questions[self.ask(client, dice, questions):]

    def ask(self, client, dice, questions):
        """Returns how many were answered."""
        half_close = dice.random() < 0.5
        with sending(client, dice, b"".join(each.wire for each in questions), half_close):
            for count, each in enumerate(questions):
                stall(dice)
                if has_ended(client):
                    assert self.may_retire, f"{each.name} got no reply"
                    return count
                reply = client.reply()
                if reply.status == 503 and self.may_refuse:
                    client.expect_close()
                    return count
                assert (reply.status, reply.body) == (200, each.answer)
                self.answered.append(each.name)
                if reply.headers.get("connection") == "close":  # as when it is moved to a free worker
                    client.expect_close()
                    return count + 1
            if half_close:
                client.expect_close()
        return len(questions)

    def echo_all(self, dice, questions):
        data = b"".join(each.wire for each in questions)
        while data:
            with self.server.connect("echo") as client, sending(client, dice, data, True):
                stall(dice)
                with contextlib.suppress(ConnectionResetError):
                    client.unread[:] = client.read_to_end()
            back = bytes(client.unread)
            assert data.startswith(back)
            assert back == data or self.may_retire or (self.may_refuse and not back)
            data = data[len(back):]

    def say_all(self, dice, messages):
        while messages:
            with self.server.connect() as client:
                messages = messages[self.say(client, dice, messages):]

    def say(self, client, dice, messages):
        """Returns how many were answered."""
        client.send(frames.upgrade("/messages"))
        if has_ended(client):
            assert self.may_retire, "an upgrade got no reply"
            return 0
        if (status := client.reply().status) != 101:
            assert status == 503 and self.may_refuse
            return 0
        data = b"".join(each.wire for each in messages) + frames.close_frame(1000)
        with sending(client, dice, data, False):
            ws = frames.WebSocket(client)
            for count, each in enumerate([*messages, None]):
                stall(dice)
                opcode, answer = ws.read()
                if opcode == frames.CLOSE:
                    code = int.from_bytes(answer[:2], "big")
                    assert (code, each) == (1000, None) or (code == 1001 and self.may_retire)
                    return count
                assert (opcode, answer) == (frames.BINARY, each.answer)
                self.answered.append(each.name)

    def say_and_vanish(self, dice, messages):
        wire = frames.upgrade("/messages")
        self.vanish(dice, [messages[0]._replace(wire=wire + messages[0].wire), *messages[1:]])

    def stream_all(self, dice, names):
        """Over HTTP/2, where it resets some streams, and the others must not notice."""
        self.abandoned += [name for name in names if dice.random() < 0.2]
        while names:
            with self.server.connect_http2() as client:
                names = self.stream(client, dice, names)

    def stream(self, client, dice, names):
        """Returns those that are to be sent again."""
        sent = {}
        with contextlib.suppress(EOFError, ConnectionError):
            for name in names:
                path, body = f"{dice.choice(['/quick', '/slow', '/steps'])}?{name}", payload(dice)
                stream = client.open(path, "POST", end=False)
                sent[name] = stream, body
                client.send_body(stream, body)
                stall(dice)
                if name in self.abandoned:
                    client.cancel(stream)
        wanted = [name for name in names if name not in self.abandoned]
        with contextlib.suppress(EOFError):
            client.wait(lambda: all(name in sent and sent[name][0].is_over for name in wanted))
        return [name for name in wanted
                if name not in sent or not self.is_served(client, name, *sent[name])]

    def is_served(self, client, name, stream, body):
        if not stream.has_ended:
            assert stream.error == Error.REFUSED_STREAM or stream.id > client.goaways[-1][0]
            return False
        if stream.statuses == [503] and self.may_refuse:
            return False
        assert (stream.statuses, stream.body) == ([200], name.encode() + body)
        self.answered.append(name)
        return True

    def vanish(self, dice, questions):
        data = b"".join(each.wire for each in questions)
        self.abandoned += [each.name for each in questions]
        client = self.server.connect(dice.choice(["http", "http", "echo"]))
        with contextlib.suppress(ConnectionError):
            client.sock.send(data[:dice.randrange(len(data) + 1)])
        stall(dice)
        dice.choice([client.reset, client.close])()


def send_datagrams(server, seed, may_refuse):
    """Returns how many were sent, and how many came back. A burst fits the smallest socket."""
    dice = random.Random(seed)
    client = connect_udp(server)
    sent = echoed = 0
    for _ in range(VISITS_EACH * 2):
        sizes = dice.choices([0, 1, 100, 100, 1400], k=dice.randrange(40))
        burst = [dice.randbytes(size) for size in [*sizes, dice.choice([100, 65507])]]
        send_all(client, burst)
        sent += len(burst)
        if may_refuse:
            counts = server.wait_stats(lambda stats: sum(stats["datagrams"].values()) == sent)
            back = receive(client, counts["datagrams"]["echoed"] - echoed)
        else:
            back = receive(client, len(burst))
        assert not Counter(back) - Counter(burst)
        echoed += len(back)
        stall(dice)
    return sent, echoed


def send_lines(server, seed, may_refuse):
    """Lines come back in order, up to the first that is refused."""
    dice = random.Random(seed)
    for _ in range(VISITS_EACH):
        lines = [payload(dice)[:20_000].hex().encode() + b"\n" for _ in range(dice.randrange(1, 6))]
        with server.connect("tcp") as client, ThreadPoolExecutor(1) as reader:
            answers = reader.submit(client.read_to_end)
            for piece in pieces(dice, b"quiet\n".join(lines)):
                client.send(piece)
                stall(dice)
            client.half_close()
            back = answers.result().splitlines(keepends=True)
        if may_refuse and back[-1] == b"-queue_full\n":
            lines[len(back) - 1:] = back[-1:]
        assert back == lines


def reload(server):
    old = set(server.workers())
    server.signal(signal.SIGHUP)
    wait_until(lambda: not old & set(server.workers()), "the old workers to leave")


@pytest.mark.parametrize("reloading", [False, True], ids=["steady", "reloading"])
@pytest.mark.parametrize("when_full", ["reject", "block"])
@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.shortest_deadline(1)  # A drain gives a quiet connection that long.
def test_what_runs_is_answered_once_and_in_order(start, tmp_path, seed, when_full, reloading):
    ledger = tmp_path / "ledger"
    server = start("-w", 2, "-t", 2, "-q", 0, "--when-full", when_full, "--udp-echo", 0,
                   "--handler", module("ledger"), "--set", f"ledger={ledger}",
                   "--handler", module("lines"), "--tcp", 0)
    visitors = [Visitor(server, f"{seed}-{when_full}-{number}", when_full == "reject", reloading)
                for number in range(CLIENTS)]

    with ThreadPoolExecutor(CLIENTS + 2) as threads:
        datagrams = threads.submit(send_datagrams, server, seed, when_full == "reject")
        visits = [threads.submit(visitor.run) for visitor in visitors]
        visits.append(threads.submit(send_lines, server, seed, when_full == "reject"))
        while reloading and wait([*visits, datagrams], timeout=0.01).not_done:
            reload(server)
    for visit in visits:
        visit.result()
    sent, echoed = datagrams.result()
    server.wait_stats(connections=0, busy=0, queue_depth=0,
                      datagrams=outcomes(echoed=echoed, refused=sent - echoed))

    runs = Counter(ledger.read_text().split())
    assert set(runs.values()) == {1}
    abandoned = {name for visitor in visitors for name in visitor.abandoned}
    assert set(runs) - abandoned == {name for visitor in visitors for name in visitor.answered}
