"""Stubs from WireMock's mapping files, beside nginx's fixed reply and beside WireMock."""

import json
import statistics
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from bench import probe, usage, wiremock
from bench.contenders import NGINX, Contender, tpoold
from bench.rounds import alternate, entered, ratios
from bench.run import Run
from bench.server import Address, connect, free_port, spell
from bench.speed.checks import Check
from bench.speed.compare import judge
from bench.speed.startup import start_ms
from bench.table import median_and_spread, verdict
from bench.tools import BenchError, Command
from bench.work import GREETING, MIB, Work, head

OF_NGINX, OF_WIREMOCK = 0.8, 5
JAVA_WARM_UP_SECONDS = 18  # On one core, its compiler shares the time with the requests.
JAVA_ROUND_SECONDS = 2  # Among 10,000 stubs it answers only a few requests a second.
MANY = 1000
LOAD_MS, LOAD_MIB, CHANGE_MS = 50, 10, 5

Stub = Mapping[str, object]

REPLY: dict[str, object] = {"status": 200, "headers": {"Content-Type": "text/plain"}, "body": GREETING.decode()}
PAYMENT = {"amount": 1250, "currency": "EUR", "card": {"number": "4242424242424242", "cvc": "123"}}
CLIENTS = Work(connections=64)


def _numbered(number: int) -> Stub:
    request = {"method": "GET", "urlPathPattern": f"/service{number}/users/[0-9]+"}
    return {"request": request, "response": REPLY}


def _serving(mappings: Sequence[Stub], *flags: str) -> Contender:
    def command(run: Run, work: Work, address: Address) -> Command:
        folder = wiremock.write_folder(run.new_path("stubs"), mappings, each=len(mappings))
        return tpoold("--stubs", str(folder), *flags).command(run, work, address)

    return Contender("tpoold", command)


def _wiremock(mappings: Sequence[Stub]) -> Contender:
    def command(run: Run, _work: Work, address: Address) -> Command:
        assert isinstance(address, int)
        folder = wiremock.write_folder(run.new_path("stubs"), mappings, each=len(mappings))
        return wiremock.command(folder, address, "--no-request-journal", "--disable-request-logging")

    return Contender("WireMock", command)


@dataclass(frozen=True)
class Rate:
    columns: ClassVar[Sequence[str]] = (
        *("Stub", "tpoold", "nginx", "Ratio", f"Verdict, for {OF_NGINX}×"),
        *("WireMock", "Ratio", f"Verdict, for {OF_WIREMOCK}×"),
    )

    name: str
    title: str
    mappings: Sequence[Stub]
    work: Work  # Its reply is the greeting.

    def tpoold(self, *flags: str) -> Contender:
        return _serving(self.mappings, *flags)

    def measure(self, run: Run) -> list[str]:
        with entered(run, self.work, [self.tpoold(), NGINX]) as (ours, nginx):
            alternate([ours, nginx], run.rounds, run.seconds)
            if probe.reply_body(ours.server.address, self.work) != GREETING:
                raise BenchError("the stub gave another reply")

        # Alone, as it compiles and collects garbage between its rounds too.
        few = replace(self.work, connections=8)
        with entered(run, few, [_wiremock(self.mappings)], JAVA_WARM_UP_SECONDS) as (java,):
            alternate([java], min(run.rounds, 3), JAVA_ROUND_SECONDS)
        cells = [median_and_spread(ours.rates, "/s")]
        of_java = [rate / max(java.rates) for rate in ours.rates]
        for peer, outcome, target in (nginx, ratios(ours, nginx), OF_NGINX), (java, of_java, OF_WIREMOCK):
            cells += [median_and_spread(peer.rates, "/s"), median_and_spread(outcome, "×")]
            cells.append(judge(outcome, target))
        return cells


def _resident_mib(run: Run, folder: Path) -> float:
    work = Work(path="/service0/users/7")
    with tpoold("--stubs", str(folder)).start(run, work) as server:
        probe.verify(server.address, work)
        return usage.resident_bytes(server.pid) / MIB


def _load(run: Run) -> tuple[str, str]:
    root = {"request": {"url": "/"}, "response": REPLY}
    folders = [
        wiremock.write_folder(run.new_path("stubs"), [root, *map(_numbered, range(count))])
        for count in (1, MANY + 1)
    ]
    one, many = (
        statistics.median(start_ms(run.binary, ("--stubs", str(folder), *run.flags)) for _ in range(11))
        for folder in folders
    )
    added = _resident_mib(run, folders[1]) - _resident_mib(run, folders[0])
    result = f"{many - one:.1f} ms and {added:.1f} MiB; the whole start takes {many:.1f} ms"
    return result, verdict(many - one < LOAD_MS and added < LOAD_MIB)


def _change_ms(admin: int, number: int) -> float:
    body = json.dumps(_numbered(number)).encode()
    lines = ["POST /__admin/mappings HTTP/1.1", f"Host: {spell(admin)}", "Content-Type: application/json"]
    with connect(admin) as client:
        started = time.monotonic()
        client.sendall(head([*lines, f"Content-Length: {len(body)}"]) + body)
        if not (reply := client.recv(4096)).startswith(b"HTTP/1.1 201"):
            raise BenchError(f"the change was answered with {reply[:200]!r}")
        return (time.monotonic() - started) * 1000


def _change(run: Run) -> tuple[str, str]:
    """The slower case: the stubs that are there came through the API too."""
    admin = free_port()
    work = Work(path=f"/service{MANY + 100}/users/7", workers=2, pinned=False)
    with _serving([_numbered(0)], "--control", "--admin", spell(admin)).start(run, work) as server:
        times = [_change_ms(admin, number) for number in range(1, MANY + 101)][-101:]
        probe.verify(server.address, work)
    median = statistics.median(times)
    return f"{median:.2f} ms; at most {max(times):.2f} ms", verdict(median < CHANGE_MS)


RATES = [
    Rate(
        "stub-plain",
        "a plain stub",
        [{"request": {"method": "GET", "url": "/users/7"}, "response": REPLY}],
        replace(CLIENTS, path="/users/7"),
    ),
    Rate(
        "stub-template",
        "a template with a path segment and a query parameter",
        [{
            "request": {"method": "GET", "urlPathTemplate": "/greetings/{word}"},
            "response": REPLY | {
                "body": "{{request.path.[1]}} from {{request.query.name}}\n",
                "transformers": ["response-template"],
            },
        }],
        replace(CLIENTS, path="/greetings/hello?name=tpoold"),
    ),
    Rate(
        "stub-json",
        "`equalToJson` on a payment",
        [{
            "request": {"method": "POST", "url": "/payments", "bodyPatterns": [{"equalToJson": PAYMENT}]},
            "response": REPLY,
        }],
        replace(CLIENTS, path="/payments", content=json.dumps(PAYMENT).encode()),
    ),
    Rate(
        "stub-oldest",
        "the oldest of 10,000, whose URLs are regexes",
        [_numbered(number) for number in range(10_000)],
        replace(CLIENTS, path="/service0/users/7"),
    ),
]

ROWS: list[Rate | Check] = [
    *RATES,
    Check("stub-load", "what 1,000 mapping files add to a start", f"under {LOAD_MS} ms and {LOAD_MIB} MiB", _load),
    Check("stub-change", "adding a stub to 1,000, in two workers", f"under {CHANGE_MS} ms", _change),
]
