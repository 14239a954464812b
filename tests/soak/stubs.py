"""The folder of stubs, the questions for them, and the changes that /__admin makes to them."""

import json
import random
import time
from pathlib import Path
from typing import Any

from harness import Server

from soak.questions import CONTENT, Question, payload
from soak.visitor import Visitor, call_admin, expect

Mapping = dict[str, Any]

FILES = {f"{size}.bin": CONTENT[:size] for size in (1, 5000, 300_000)}
STATES = "Started", "second", "third"
TEMPLATE = {"transformers": ["response-template"]}
IN_FOLDER = "folder"  # The version of /stub/live that is in force when no call has added one.
ADDED = {"matchesJsonPath": "$.added"}


def mapping(name: str, response: Mapping, **request: object) -> Mapping:
    return {"id": name, "name": name, "request": {"urlPath": f"/stub/{name}", **request},
            "response": response}


def body_of(version: str) -> bytes:
    return f"{version}\n".encode() * 100


def live(version: str) -> Mapping:
    """It is slow, so that requests are under way when it is replaced."""
    return mapping("live", {"body": body_of(version).decode(), "fixedDelayMilliseconds": 1,
                            "chunkedDribbleDelay": {"numberOfChunks": 3, "totalDuration": 5}})


MAPPINGS = [
    *(mapping(name, {"body": name}) for name in ("plain", "flaky", "retry")),
    mapping("template",
            {"status": 201, "body": "{{request.query.a}} {{jsonPath request.body '$.b'}}"}
            | TEMPLATE,
            method="POST", queryParameters={"a": {"matches": "[0-9]+"}},
            bodyPatterns=[{"matchesJsonPath": "$.b"}]),
    mapping("file", {"bodyFileName": "{{request.query.name}}", **TEMPLATE,
                     "transformerParameters": {"disableBodyFileTemplating": True}}),
    mapping("fault", {"fault": "CONNECTION_RESET_BY_PEER"}),
    mapping("picky", {"body": "picky"}, urlPath="/anything/picky",
            bodyPatterns=[{"equalToJson": {"picky": True}}]),
    live(IN_FOLDER),
    *(mapping("turn", {"body": state})
      | {"id": state, "scenarioName": "turns", "requiredScenarioState": state,
         "newScenarioState": STATES[(number + 1) % len(STATES)]}
      for number, state in enumerate(STATES)),
]


def write_folder(folder: Path) -> None:
    for name in "mappings", "__files":
        (folder / name).mkdir(parents=True)
    (folder / "mappings/all.json").write_text(json.dumps({"mappings": MAPPINGS}))
    for name, data in FILES.items():
        (folder / "__files" / name).write_bytes(data)


def plain(_: random.Random) -> Question:
    return Question("/stub/plain", b"plain".__eq__)


def missing(_: random.Random) -> Question:
    return Question("/stub/template", lambda body: body.startswith(b"no stub takes GET /stub/te"),
                    status=404)


def template(dice: random.Random) -> Question:
    a, b = dice.randrange(10**9), "b" + payload(dice, 70_000).hex()
    return Question(f"/stub/template?a={a}", f"{a} {b}".encode().__eq__, "POST",
                    json.dumps({"b": b}).encode(), status=201)


def body_file(dice: random.Random) -> Question:
    name = dice.choice(list(FILES))
    return Question(f"/stub/file?name={name}", FILES[name].__eq__)


def picky(dice: random.Random) -> Question:
    """What the stub does not take goes on to the endpoint behind it."""
    if dice.random() < 0.5:
        return Question("/anything/picky", b"picky".__eq__, "POST", b'{"picky": true}')
    return Question("/anything/picky", lambda body: json.loads(body)["json"] == {"picky": False},
                    "POST", b'{"picky": false}')


def any_version(_: random.Random) -> Question:
    """A request keeps its stub, so a reply is all of one version."""
    return Question("/stub/live", lambda body: body == body_of(body.decode().partition("\n")[0]))


SMALL = [plain, plain, missing, any_version]
LARGE = [template, template, body_file, body_file, picky, any_version]


def expect_version(visitor: Visitor, version: str) -> None:
    """At once, and again after a while in which a worker may have been replaced."""
    for pause in 0.2, 0:
        reply = visitor.ask_alone(any_version(visitor.dice))
        if reply and reply.status == 200 and not visitor.site.is_reloaded:
            expect(reply.body == body_of(version), f"{version} is not in force: {reply.text:.40}")
        visitor.pause(pause)


def change(server: Server, visitor: Visitor) -> int:
    """Adds a stub, replaces it, and removes it in one of four ways. Returns the number of changes.

    Each stub has a new id, so that whatever the server keeps of it adds up. A kill or a reload can
    end this at any call, so the first removes what the last attempt may have left.
    """
    first, second = next(visitor.names), next(visitor.names)
    own = {"id": first, "priority": 1, "metadata": {"added": True}}
    removals: list[tuple[str, str, object]] = [
        ("DELETE", f"mappings/{first}", None),
        ("POST", "mappings/remove-by-metadata", ADDED),
        ("POST", "mappings/import",
         {"mappings": MAPPINGS, "importOptions": {"deleteAllNotInImport": True}}),
        ("POST", "reset", None),
    ]
    steps = [(removals[1], IN_FOLDER),
             (("POST", "mappings", live(first) | own), first),
             (("PUT", f"mappings/{first}", live(second) | own), second),
             (visitor.dice.choices(removals, weights=[6, 3, 6, 1])[0], IN_FOLDER)]
    for done, ((method, path, body), version) in enumerate(steps):
        is_done = call_admin(server, visitor, method, f"/__admin/{path}", body)
        if path == "reset":
            visitor.site.cleared = time.monotonic()
        if not is_done:
            return done
        expect_version(visitor, version)
    return len(steps)


def walk_scenario(server: Server, visitor: Visitor) -> None:
    """Only the visitor who resets the stubs may do this. A refusal makes no move."""
    first = visitor.dice.randrange(len(STATES))
    if not call_admin(server, visitor, "PUT", "/__admin/scenarios/turns/state",
                      {"state": STATES[first]}):
        return
    seen = []
    for _ in range(5):
        if not (reply := visitor.ask_alone(Question("/stub/turn", lambda b: b.decode() in STATES))):
            return
        seen += [reply.text] * (reply.status == 200)
    expect(tuple(seen) == (STATES * 3)[first : first + len(seen)] or visitor.site.is_reloaded,
           f"from {STATES[first]}, the scenario went through {seen}")
