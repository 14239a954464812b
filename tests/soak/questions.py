"""Requests that any version of HTTP can carry, each with a way to tell its right answer."""

import gzip
import hashlib
import json
import random
from collections.abc import Callable
from dataclasses import dataclass, field

SIZES = 0, 1, 100, 100, 100, 5000, 5000, 70_000, 300_000
CONTENT = random.Random(0).randbytes(1 << 20)  # Also that of /files/content.


@dataclass(frozen=True)
class Question:
    path: str
    is_right: Callable[[bytes], object]
    method: str = "GET"
    body: bytes | None = None
    headers: dict[str, str] = field(default_factory=dict)
    status: int = 200
    otherwise: tuple[int, bytes] | None = None  # Another status and body that are right.


def payload(dice: random.Random, most: int = len(CONTENT)) -> bytes:
    size = min(dice.choice(SIZES), most)
    start = dice.randrange(len(CONTENT) - size)
    return CONTENT[start : start + size]


def hello(_: random.Random) -> Question:
    return Question("/", b"hello from tpoold\n".__eq__)


def status(dice: random.Random) -> Question:
    code = dice.choice([201, 204, 404, 500, 503])
    return Question(f"/status/{code}", b"".__eq__, status=code)


def arguments(dice: random.Random) -> Question:
    values = [str(dice.random()) for _ in range(2)]
    path = f"{dice.choice(['/get', '/delay/2ms'])}?a={values[0]}&a={values[1]}"
    return Question(path, lambda body: json.loads(body)["args"] == {"a": values})


def sleep(_: random.Random) -> Question:
    return Question("/sleep/5ms", lambda body: body.startswith(b"slept"))


def packed(_: random.Random) -> Question:
    return Question("/gzip", lambda body: json.loads(gzip.decompress(body))["gzipped"])


def stream(dice: random.Random) -> Question:
    size = dice.choice(SIZES[1:])
    return Question(f"/stream-bytes/{size}", lambda body: len(body) == size)


def events(_: random.Random) -> Question:
    """A reload ends the stream early."""
    return Question("/sse?count=3&duration=20ms", lambda body: 1 <= body.count(b"ping\n") <= 3)


def echo(dice: random.Random) -> Question:
    data = b"!" + payload(dice)
    return Question("/", data.__eq__, "POST", data)


def form(dice: random.Random) -> Question:
    value = payload(dice, 5000).hex()
    kind, member, body = dice.choice([
        ("application/json", "json", json.dumps({"a": value})),
        ("application/x-www-form-urlencoded", "form", f"a={value}"),
        ("multipart/form-data; boundary=b", "form",
         f'--b\r\nContent-Disposition: form-data; name="a"\r\n\r\n{value}\r\n--b--\r\n'),
    ])
    return Question("/post", lambda reply: json.loads(reply)[member] == {"a": value}, "POST",
                    body.encode(), {"Content-Type": kind})


def upload(dice: random.Random) -> Question:
    data = payload(dice)
    digest = hashlib.sha256(data).hexdigest()
    return Question("/upload", lambda body: json.loads(body)["sha256"] == digest, "POST", data)


def download(dice: random.Random) -> Question:
    start, size = dice.randrange(1000), dice.choice(SIZES[1:])
    headers = {"Range": f"bytes={start}-{start + size - 1}"}
    return Question("/files/content", CONTENT[start : start + size].__eq__, headers=headers,
                    status=206)


# These fit in a socket's buffers, however many are sent before one is read.
SMALL = [hello] * 12 + [status] * 4 + [arguments] * 2 + [sleep]
LARGE = [packed, stream, events, echo, echo, form, form, upload, upload, download, download]
