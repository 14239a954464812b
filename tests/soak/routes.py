"""The scripted routes, which send paced streams or `pass`, and the questions for them."""

import itertools
import json
import random
from pathlib import Path

from soak.questions import Question, payload
from soak.visitor import Visitor, expect

CUT_AFTER = 2
MANNERS = "sleep", "delay"  # The first keeps its thread between pieces.
PACES = {"whole": "every=0..2ms", "cut": f"every=1ms&cut-after={CUT_AFTER}", "slow": "every=40ms"}
PIECES = {
    "sse": [b"id: %d\ndata: event\n\n" % number for number in range(5)],
    "lines": [b"line %d\n" % number for number in range(5)],
    "grpc": [b"\0\0\0\0\2m%d" % number for number in range(5)],
}
FAILURE = 429, b"later"

# Live changes put one of these before every other route, and no client may notice.
FRONTS = [f"/* /{manner}/0..200us?status=pass" for manner in MANNERS]


def write_files(folder: Path) -> None:
    for kind, pieces in PIECES.items():
        (folder / f"pieces.{kind}").write_bytes(b"".join(pieces))


def scripted(folder: Path) -> list[str]:
    """Every set of routes has these."""
    failure = f"body.{FAILURE[0]}={FAILURE[1].decode()}"
    return [
        *(f"/paced/{manner}/{pace}.{kind} /{manner}/0?file={folder}/pieces.{kind}&{PACES[pace]}"
          for manner, pace, kind in itertools.product(MANNERS, PACES, PIECES)),
        f"/anything/flaky/* /sleep/1ms?status=pass:2,{FAILURE[0]}:1&{failure}",
        f"/stub/flaky /delay/1ms?status=pass:2,{FAILURE[0]}:1&{failure}",
        f"/stub/retry /sleep/0?sequence={FAILURE[0]},{FAILURE[0]},pass&per=X-Case&{failure}",
    ]


def paced(dice: random.Random, pace: str, kind: str) -> str:
    return f"/paced/{dice.choice(MANNERS)}/{pace}.{kind}"


def stream(dice: random.Random) -> Question:
    kind = dice.choice(["sse", "lines"])
    return Question(paced(dice, "whole", kind), b"".join(PIECES[kind]).__eq__)


def flaky_endpoint(dice: random.Random) -> Question:
    """The endpoint behind must get the whole body."""
    text = payload(dice, 70_000).hex()
    return Question("/anything/flaky/a", lambda body: json.loads(body)["data"] == text, "POST",
                    text.encode(), otherwise=FAILURE)


def flaky_stub(_: random.Random) -> Question:
    return Question("/stub/flaky", b"flaky".__eq__, otherwise=FAILURE)


def retry(visitor: Visitor) -> None:
    """Whichever workers it meets, exactly two attempts fail. A refusal takes no turn.

    Only the visitor who changes the routes may do this, as that starts the sequence again.
    """
    question = Question("/stub/retry", b"retry".__eq__, headers={"X-Case": next(visitor.names)},
                        otherwise=FAILURE)
    statuses = []
    for _ in range(4):
        if not (reply := visitor.ask_alone(question)):
            return
        statuses += [reply.status] * (reply.status != 503)
    expect(statuses == [FAILURE[0], FAILURE[0], 200, 200][: len(statuses)]
           or visitor.site.is_reloaded, f"{question.headers} got {statuses}")


QUESTIONS = [stream, stream, flaky_endpoint, flaky_stub]
