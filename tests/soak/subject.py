"""One server under the soak, and its rounds."""

import contextlib
import random
import signal
import ssl
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import certificates
from harness import SANITIZER_REPORT, WORKER_DEATH, Server

from bench.tools import ROOT, BenchError, compile_c
from soak import http1, http2, messages, routes, stubs, upsets
from soak.accounts import Kill, Visit
from soak.audit import Audit
from soak.books import Reader
from soak.questions import CONTENT
from soak.visitor import NAME_HEADER, Site, Visitor, expect

WORKERS = 2
VISITORS = 8
ROUND_SECONDS = 1.5
PATIENCE_SECONDS = 10
VISITS = http1.VISITS + http2.VISITS + messages.VISITS
LISTENERS = "http", "https", "echo", "udp-echo", "tcp", "admin"
MODULES = "examples/chat.c", "tests/modules/files.c", "tests/modules/lines.c"

Act = Callable[[Visitor], None]


def flags_for(folder: Path) -> list[str | Path]:
    """Also makes the files that they name."""
    files = folder / "files"
    files.mkdir()
    (files / "content").write_bytes(CONTENT)
    with open(files / "endless", "wb") as endless:
        endless.truncate(1 << 30)
    routes.write_files(folder)
    stubs.write_folder(folder / "stubs")

    flags: list[str | Path] = [
        f"--workers={WORKERS}", "--threads=4", "--queue=16", "--thread-idle=200ms", "--control",
        f"--route={upsets.live_route(upsets.CONFIGURED_STATUS)}", "--record=10000",
        f"--access-log={folder / 'access.log'}", "--log-format=json", f"--log-header={NAME_HEADER}",
        f"--set=root={files}", f"--set=log={folder / 'chat'}", f"--stubs={folder / 'stubs'}",
        *(f"--route={route}" for route in routes.scripted(folder)),
    ]
    for source in MODULES:
        options = "-shared", "-fPIC", f"-I{ROOT / 'server/include'}"
        flags += "--handler", compile_c(ROOT / source, folder.parent, *options)
    return [*flags, "--handler=builtin"]


class Subject:
    """Each has its settings changed. Only a restless one is reloaded and has its workers killed."""

    def __init__(self, folder: Path, is_restless: bool, stack: contextlib.ExitStack) -> None:
        folder.mkdir()
        self.name = folder.name
        identity = certificates.issue(folder, "localhost")
        self.server = Server(folder / "server", flags_for(folder) + identity.flags, LISTENERS)
        stack.callback(self._stop)
        self.server.wait_listening()
        self.is_restless = is_restless
        self.tls = ssl.create_default_context(cafile=identity.cert)
        self.scripted = routes.scripted(folder)
        self.reader = Reader(self.server, folder / "access.log")
        self.totals: Counter[str] = Counter()

    def lasting_processes(self) -> list[int]:
        """Those that live through the run, once they have given back all their buffers."""
        self._wait_for("buffered_bytes to be 0", lambda: self.server.stats()["buffered_bytes"] == 0)
        time.sleep(0.1)  # For it to close the connection that asked.
        return [self.server.pid, *([] if self.is_restless else self.server.workers())]

    def round(self, name: str) -> None:
        """Its name seeds the choices. Raises BenchError unless the accounts agree."""
        ports = {kind: self.server.port(kind) for kind in LISTENERS}
        site = Site(ports, self.tls, self.is_restless)
        everyone = [Visitor(site, f"{name}.{n}") for n in range(VISITORS + 2)]
        operator, stub_operator, *visitors = everyone
        end = time.monotonic() + ROUND_SECONDS

        def repeat(visitor: Visitor, acts: Sequence[Act], pause: float) -> None:
            while time.monotonic() < end:
                visitor.dice.choice(acts)(visitor)
                visitor.pause(pause)

        def change(visitor: Visitor) -> None:
            upsets.change(self.server, visitor, self.scripted)
            self.totals["live changes"] += 1
            routes.retry(visitor)

        def change_stubs(visitor: Visitor) -> None:
            self.totals["changes of stubs"] += stubs.change(self.server, visitor)
            stubs.walk_scenario(self.server, visitor)

        with ThreadPoolExecutor(len(everyone)) as threads:
            tasks = [threads.submit(repeat, visitor, VISITS, 0.2) for visitor in visitors]
            tasks.append(threads.submit(repeat, operator, [change], 0.8))
            tasks.append(threads.submit(repeat, stub_operator, [change_stubs], 0.2))
            kills = list(self._upset(site, random.Random(name))) if self.is_restless else []
        for task in tasks:
            task.result()

        self._wait_for_rest()
        for visitor in visitors:
            visitor.at_rest.close()
        self._audit([visit for each in everyone for visit in each.visits], kills, site.cleared)
        self._check_main_log()
        self.server.clients.clear()

    def _upset(self, site: Site, dice: random.Random) -> Iterator[Kill]:
        """A worker is killed only while it serves or drains: a start that fails ends its reload."""
        for upset in dice.choice([["reload"], ["kill"], ["kill", "reload"], ["reload", "kill"]]):
            time.sleep(dice.uniform(0.1, ROUND_SECONDS / 2))
            if upset == "reload":
                site.is_reloaded = True
                self.server.signal(signal.SIGHUP)
                self.totals["reloads"] += 1
                self._wait_for("the reload", self._has_reloaded)
            elif kill := upsets.kill(dice.choice(self.server.workers())):
                self.totals["kills"] += 1
                yield kill

    def _has_reloaded(self) -> bool:
        return bool(self.server.log.count('"message":"reloaded') == self.totals["reloads"])

    def _wait_for(self, what: object, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            if time.monotonic() > deadline:
                raise BenchError(f"gave up on {what}")
            time.sleep(0.05)

    def _wait_for_rest(self) -> None:
        """Until it has nothing in hand, and has had no new client since the look before."""
        left: dict[str, int] = {}
        accepted = 0

        def is_at_rest() -> bool:
            nonlocal accepted
            stats = self.server.stats()
            left.update(connections=stats["connections"], websockets=stats["websockets"],
                        waiting=stats["queue_depth"], running=stats["threads"]["busy"],
                        surplus_workers=len(self.server.workers()) - WORKERS,
                        new_clients=stats["accepted"] - accepted)
            accepted = stats["accepted"]
            return not any(left.values())

        self._wait_for(left, is_at_rest)

    def _audit(self, visits: list[Visit], kills: list[Kill], cleared: float) -> None:
        """Looks again for a while, as the log is written in the background."""
        deadline = time.monotonic() + 2
        while True:
            audit = Audit(visits, kills, self.reader.read(), cleared)
            if not (faults := list(audit.disagreements())):
                break
            expect(time.monotonic() < deadline, "\n".join([f"after {kills}:", *faults[:20]]))
            time.sleep(0.2)
        self.reader.turn_page()
        self.totals["rounds with a reset"] += cleared > 0
        self.totals["broken connections"] += sum(bool(visit.failure) for visit in visits)
        self.totals["lost log lines"] += audit.lost_lines()

    def _check_main_log(self) -> None:
        log = self.server.log
        expect(not SANITIZER_REPORT.search(log), f"a sanitizer reported a fault:\n{log[-5000:]}")
        deaths = len(WORKER_DEATH.findall(log))
        expect(deaths <= self.totals["kills"], f"a worker died by itself:\n{log[-5000:]}")

    def _stop(self) -> None:
        self.server.stop(signal.SIGINT)
