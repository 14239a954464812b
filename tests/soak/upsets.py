"""What an operator does to a server while its clients are there."""

import contextlib
import json
import os
import signal
import time
from pathlib import Path

from control import status_of
from harness import Server, wait_until

from soak.accounts import Kill
from soak.questions import Question
from soak.visitor import BROKEN, Visitor, expect, hear

CONFIGURED_STATUS = 200


def live_route(status: int) -> str:
    return f"GET /live /status/{status}"


def change(server: Server, visitor: Visitor) -> None:
    """Changes every setting. The next request must meet the change, unless a reload drops it."""
    dice = visitor.dice
    status = dice.randrange(201, 204)
    settings = {
        "threads": dice.randint(2, 8),
        "queue": dice.choice([0, 16, 64, 64]),
        "when_full": dice.choice(["reject", "reject", "block"]),
        "queue_timeout": dice.choice(["off", "10ms"]),
        "queue_target": dice.choice(["auto", "off", "5ms"]),
        "handler_timeout": dice.choice(["off", "20s"]),
        "ready": dice.random() < 0.5,
        "routes": [live_route(status)],
    }
    method, body = "PATCH", json.dumps(settings)
    if dice.random() < 0.2:
        method, body, status = "DELETE", "", CONFIGURED_STATUS
    try:
        answer = server.get("/control", method, body=body, kind="admin").status
    except BROKEN:
        answer = 503
    if answer == 503 and visitor.site.is_restless:
        return
    expect(answer == 200, f"{method} /control got {answer}")

    with visitor.connect() as (client, visit):
        question = Question("/live", b"".__eq__, status=status)
        claim, data = visitor.spell(visit, question)
        reply = client.send(data).reply()
        if reply.status == CONFIGURED_STATUS and visitor.site.is_restless:
            question = Question("/live", b"".__eq__)
        hear(claim, question, reply)


def client_ports(pid: int) -> frozenset[int]:
    sockets = {fd.resolve().name for fd in Path(f"/proc/{pid}/fd").iterdir()}
    rows = (line.split() for line in Path(f"/proc/{pid}/net/tcp").read_text().splitlines()[1:])
    ports = (int(row[2].partition(":")[2], 16) for row in rows if f"socket:[{row[9]}]" in sockets)
    return frozenset(filter(None, ports))


def kill(worker: int) -> Kill | None:
    """Stops it first, wherever it is, to learn which clients it has. None if it has just left."""
    with contextlib.suppress(ProcessLookupError, FileNotFoundError):
        now = time.monotonic()
        os.kill(worker, signal.SIGSTOP)
        wait_until(lambda: status_of(worker).get("State", "Z")[0] in "TZ", "the worker to stop")
        done = Kill(worker, client_ports(worker), now)
        os.kill(worker, signal.SIGKILL)
        return done
    return None
