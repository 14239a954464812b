"""What an operator does to a server while its clients are there."""

import contextlib
import os
import signal
import time
from pathlib import Path

from control import status_of
from harness import Server, wait_until

from soak import routes
from soak.accounts import Kill
from soak.questions import Question
from soak.visitor import Visitor, call_admin, expect

CONFIGURED_STATUS = 200


def live_route(status: int) -> str:
    return f"GET /live /status/{status}"


def change(server: Server, visitor: Visitor, scripted: list[str]) -> None:
    """Changes every setting. The next request must meet the change, unless a reload drops it."""
    dice = visitor.dice
    status = dice.randrange(201, 204)
    settings: dict[str, object] | None = {
        "threads": dice.randint(2, 8),
        "queue": dice.choice([0, 16, 64, 64]),
        "when_full": dice.choice(["reject", "reject", "block"]),
        "queue_timeout": dice.choice(["off", "10ms"]),
        "queue_target": dice.choice(["auto", "off", "5ms"]),
        "handler_timeout": dice.choice(["off", "20s"]),
        "ready": dice.random() < 0.5,
        "routes": [live_route(status), *scripted, *dice.sample(routes.FRONTS, dice.randrange(2))],
    }
    if dice.random() < 0.2:
        settings, status = None, CONFIGURED_STATUS
    if not call_admin(server, visitor, "PATCH" if settings else "DELETE", "/control", settings):
        return

    reply = visitor.ask_alone(Question("/live", b"".__eq__, status=status,
                                       otherwise=(CONFIGURED_STATUS, b"")))
    if reply and reply.status == CONFIGURED_STATUS != status:
        expect(visitor.site.is_reloaded, f"the route for {status} is not in force")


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
