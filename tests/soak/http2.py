"""Visits in HTTP/2, with requests and with gRPC calls."""

import contextlib
from collections.abc import Callable

from client import Reply
from http2_client import Error, Http2Client, Stream

from soak import questions, routes
from soak.accounts import POOL_REFUSALS, Claim, Visit
from soak.http1 import ANY
from soak.questions import Question
from soak.visitor import BROKEN, LEFT, Visitor, expect, hear, is_refusal, settle

CALL = {"content-type": "application/grpc", "te": "trailers"}
METADATA: list[dict[str, str]] = [
    {}, {}, {"x-sleep": "2ms"}, {"x-sleep": "5ms", "grpc-timeout": "3m"}]

Judge = Callable[[Claim, Stream, Reply], None]


class Streams:
    """Those of one connection. A client may cancel some, and the others must not notice."""

    def __init__(self, visitor: Visitor, visit: Visit, client: Http2Client) -> None:
        self.visitor = visitor
        self.visit = visit
        self.client = client
        self.awaited: list[tuple[Claim, Stream, Judge]] = []

    def open(self, question: Question, judge: Judge, pieces: list[bytes],
             is_cut: bool = False) -> None:
        claim, name = self.visitor.claim(self.visit)
        claim.is_fault = is_cut
        stream, opening = self.client.prepare(question.path, question.method,
                                              question.headers | name, end=not pieces)
        self.awaited.append((claim, stream, judge))
        self.client.write(*opening)
        for number, piece in enumerate(pieces, 1):
            self.client.send_body(stream, piece, end=number == len(pieces))
        if self.visitor.dice.random() < 0.1 and not is_cut:
            self.awaited.pop()
            claim.outcomes = LEFT | {"served"}
            self.client.cancel(stream)

    def ask(self, question: Question) -> None:
        self.open(question, lambda claim, _, reply: hear(claim, question, reply),
                  [] if question.body is None else [question.body])

    def finish(self) -> None:
        """A stream that a GOAWAY has turned away must not be counted at all."""
        with contextlib.suppress(*BROKEN):
            self.client.wait(lambda: all(stream.is_over for _, stream, _ in self.awaited))
        last = min((last for last, _ in self.client.goaways), default=len(self.client.streams) * 2)
        unanswered = []
        for claim, stream, judge in self.awaited:
            if stream.has_ended:
                judge(claim, stream, self.client.reply_to(stream))
            elif stream.error == Error.INTERNAL and claim.is_fault:
                judge(claim, stream, Reply(stream.statuses[0], [], bytes(stream.body)))
            elif stream.error == Error.REFUSED_STREAM or stream.id > last:
                claim.is_fault = False
            else:
                claim.is_seen = bool(stream.blocks)
                unanswered.append((claim.name, stream.error))
        if unanswered:
            raise EOFError(f"no reply to {unanswered}")


def on_a_connection(act: Callable[[Visitor, Streams], None]) -> Callable[[Visitor], None]:
    def make_visit(visitor: Visitor) -> None:
        with visitor.connect() as (client, visit):
            streams = Streams(visitor, visit, Http2Client(client.sock))
            with contextlib.suppress(*BROKEN):  # What came before the end is still to be judged.
                act(visitor, streams)
            streams.finish()

    return make_visit


def multiplex(visitor: Visitor, streams: Streams) -> None:
    for _ in range(visitor.dice.choice([1, 5, 20])):
        streams.ask(visitor.dice.choice(ANY)(visitor.dice))
        visitor.pause(0.005)


def overload(visitor: Visitor, streams: Streams) -> None:
    for _ in range(30):
        streams.ask(questions.sleep(visitor.dice))


def judge_call(sent: bytes, has_deadline: bool) -> Judge:
    def judge(claim: Claim, stream: Stream, reply: Reply) -> None:
        code = dict(stream.blocks[-1]).get("grpc-status")
        if code == "14":
            settle(claim, 503, *POOL_REFUSALS)
        elif code == "4" and has_deadline:
            settle(claim, None, *LEFT)
        else:
            expect((code, reply.body) == ("0", sent), f"{claim.name} got {stream.blocks}")
            settle(claim, 200, "served")
            claim.body_bytes = len(sent)

    return judge


def call(visitor: Visitor, streams: Streams) -> None:
    dice = visitor.dice
    for _ in range(dice.choice([1, 10])):
        data = [questions.payload(dice, 70_000) for _ in range(dice.choice([1, 1, 5]))]
        messages = [b"\0" + len(each).to_bytes(4, "big") + each for each in data]
        metadata = dice.choice(METADATA)
        question = Question("/echo.Echo/Stream", bool, "POST", headers=CALL | metadata)
        streams.open(question, judge_call(b"".join(messages), "grpc-timeout" in metadata), messages)
        visitor.pause(0.005)


def judge_cut(kind: str) -> Judge:
    def judge(claim: Claim, stream: Stream, reply: Reply) -> None:
        if dict(stream.blocks[-1]).get("grpc-status") == "14":
            settle(claim, 503, *POOL_REFUSALS)
        elif not is_refusal(claim, reply):
            body = b"".join(routes.PIECES[kind][: routes.CUT_AFTER])
            expect((stream.has_ended, reply.body) == (False, body), f"{claim.name} got {stream}")
            settle(claim, 500 if kind == "grpc" else 200, "cut")
            claim.body_bytes = len(body)

    return judge


def follow_streams(visitor: Visitor, streams: Streams) -> None:
    """Paced ones. A cut must not disturb the others on its connection."""
    dice = visitor.dice
    for _ in range(dice.choice([1, 5])):
        pace, kind = dice.choice([("whole", "grpc"), ("cut", "grpc"), ("cut", "sse")])
        question = Question(routes.paced(dice, pace, kind), bool, "POST",
                            headers=CALL if kind == "grpc" else {})
        whole = b"".join(routes.PIECES[kind])
        judge = judge_cut(kind) if pace == "cut" else judge_call(whole, has_deadline=False)
        streams.open(question, judge, [bytes(5)], is_cut=pace == "cut")
        streams.ask(routes.stream(dice))


VISITS = [on_a_connection(act)
          for act in (multiplex, multiplex, call, call, follow_streams, overload)]
