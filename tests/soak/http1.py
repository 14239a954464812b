"""Visits in HTTP/1, by clients who are patient and clients who are not."""

import contextlib
from dataclasses import replace

from client import Client

from soak import questions, routes, stubs
from soak.accounts import Claim, Visit
from soak.questions import Question
from soak.visitor import LEFT, Visitor, ends_connection, expect, hear, is_refusal, settle

SMALL = questions.SMALL + stubs.SMALL
ANY = SMALL + questions.LARGE + stubs.LARGE + routes.QUESTIONS


def unanswerable(path: str, method: str = "GET", **headers: str) -> Question:
    fields = {name.replace("_", "-"): value for name, value in headers.items()}
    return Question(path, lambda _: False, method, headers=fields)


def begin(visitor: Visitor, client: Client, visit: Visit, question: Question) -> Claim | None:
    """Asks, and reads the head of a reply that goes on. None if it has ended already."""
    claim, data = visitor.spell(visit, question)
    head = client.send(data).reply(to_head=True)
    if is_refusal(claim, head):
        client.read_to_end()
        return None
    expect(head.status == 200, f"{claim.name}: {question.path} got {head}")
    if question.path == "/events" and "content-length" in head.headers and visitor.site.is_restless:
        client.read_to_end()  # A worker that drains keeps no listener waiting.
        settle(claim, 200, "served")
        return None
    settle(claim, 200)
    return claim


def converse(visitor: Visitor) -> None:
    with visitor.connect() as (client, visit):
        for _ in range(visitor.dice.choice([1, 5, 30])):
            question = visitor.dice.choice(ANY)(visitor.dice)
            if ends_connection(visitor.ask(client, visit, question)):
                return
            visitor.pause()


def pipeline(visitor: Visitor) -> None:
    """Requests behind a reply that ends the connection must not be counted at all."""
    asked = [visitor.dice.choice(SMALL)(visitor.dice) for _ in range(40)]
    with visitor.connect() as (client, visit):
        claims, data = zip(*(visitor.spell(visit, question) for question in asked))
        client.send(b"".join(data))
        for claim, question in zip(claims, asked):
            hear(claim, question, reply := client.reply())
            if ends_connection(reply):
                return


def leave_early(visitor: Visitor) -> None:
    """While it waits for its reply, or has sent only some of its head or its body."""
    question = visitor.dice.choice([
        unanswerable("/delay/10"),
        unanswerable("/upload", "POST", Content_Length="1000000"),
        unanswerable("/post", "POST", Content_Length="1000000"),
    ])
    with visitor.connect() as (client, visit):
        claim, data = visitor.spell(visit, question)
        if visitor.dice.random() < 0.2:
            client.send(data[:-3])
        else:
            claim.outcomes = LEFT
            client.send(data + questions.payload(visitor.dice) * (question.method != "GET"))
        visitor.pause(0.1)
        client.reset()


def leave_while_queued(visitor: Visitor) -> None:
    """A close looks like a half-close, until the server writes."""
    with visitor.connect() as (client, visit):
        claim, data = visitor.spell(visit, questions.sleep(visitor.dice))
        claim.outcomes = LEFT | {"served"}
        client.send(data)
        visitor.pause(0.005)
        visitor.leave(client)


def leave_download(visitor: Visitor) -> None:
    path = visitor.dice.choice(["/files/endless", "/files/endless", "/drip?duration=10"])
    with visitor.connect() as (client, visit):
        if claim := begin(visitor, client, visit, unanswerable(path)):
            settle(claim, 200, "cancelled")
            visitor.pause(0.1)
            client.reset()


def leave_stream(visitor: Visitor) -> None:
    """After the first piece. If the client is held up, the stream may end before it has left."""
    with visitor.connect() as (client, visit):
        question = unanswerable(routes.paced(visitor.dice, "slow", "sse"))
        if claim := begin(visitor, client, visit, question):
            expect(client.read_chunk() == routes.PIECES["sse"][0], f"{claim.name}: a wrong event")
            settle(claim, 200, "cancelled", "served")
            visitor.pause(0.05)
            visitor.leave(client)


def meet_cut(visitor: Visitor) -> None:
    """All the pieces before the cut must come, and then no last chunk."""
    kind = visitor.dice.choice(["sse", "lines"])
    pieces = routes.PIECES[kind][: routes.CUT_AFTER]
    with visitor.connect() as (client, visit):
        question = unanswerable(routes.paced(visitor.dice, "cut", kind))
        if claim := begin(visitor, client, visit, question):
            claim.is_fault = True
            expect([client.read_chunk() for _ in pieces] == pieces and not client.read_to_end(),
                   f"{claim.name}: {question.path} was not cut where it should be")
            settle(claim, 200, "cut")
            claim.body_bytes = sum(map(len, pieces))


def meet_fault(visitor: Visitor) -> None:
    with visitor.connect() as (client, visit):
        path = visitor.dice.choice(
            ["/fault/reset", "/fault/close", "/fault/truncate", "/stub/fault"])
        claim, data = visitor.spell(visit, unanswerable(path))
        claim.is_fault, claim.outcomes = True, frozenset({"cut"})
        client.send(data)
        with contextlib.suppress(EOFError, ConnectionResetError):
            expect(is_refusal(claim, client.reply()), f"{claim.name}: {path} was served")


def ask_badly(visitor: Visitor) -> None:
    question, status, reason = visitor.dice.choice([
        (unanswerable("/", "POST", Content_Length=str(1 << 40)), 413, "too_large"),
        (replace(unanswerable("/", "POST", Transfer_Encoding="chunked"), body=b"x\r\n"), 400,
         "bad_request"),
    ])
    with visitor.connect() as (client, visit):
        claim, data = visitor.spell(visit, question)
        reply = client.send(data).reply()
        if reply.status == status:
            settle(claim, status, reason)
        else:
            expect(is_refusal(claim, reply), f"{claim.name} got {reply}")


def listen(visitor: Visitor) -> None:
    """Waits for a line that it says on another connection, and so perhaps to another worker."""
    line = next(visitor.names).encode()
    with visitor.connect() as (listener, visit):
        if not (claim := begin(visitor, listener, visit, unanswerable("/events"))):
            return
        is_said = False
        with visitor.connect() as (speaker, other):
            say = Question("/say", b"".__eq__, "POST", line, status=204)
            is_said = visitor.ask(speaker, other, say).status == 204
        while is_said and b"data: %b\n" % line not in (chunk := listener.read_chunk()):
            if not chunk:
                expect(visitor.site.is_restless, f"{claim.name} ended with no reload")
                settle(claim, 200, "served")
                return
        settle(claim, 200, "cancelled", *["served"] * visitor.site.is_restless)
        visitor.leave(listener)


VISITS = [converse] * 4 + [pipeline] * 2 + [
    leave_early, leave_while_queued, leave_download, leave_stream, meet_cut, meet_fault, ask_badly,
    listen]
