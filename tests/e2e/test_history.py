"""/history: the last ten minutes, and their events."""

import os
import signal

from control import status_of, with_and_without_master
from harness import wait_until


def history(server, query="", **options):
    return server.get(f"/history{query}", kind="admin", **options).json()


@with_and_without_master
def test_it_samples_though_nobody_looks(start, mode):
    server = start("-t2", "-q3", *mode)
    for _ in range(3):
        server.get("/")
    server.connect().ask("/", headers={"Bad Name": "x"}).reply()
    since = history(server)["now"]
    samples = wait_until(lambda: (seen := history(server)["samples"])
                         and seen[-1]["time"] > since and seen)

    assert sum(sample["requests"] for sample in samples) == 3
    assert [sample["rejected"] for sample in samples if sample["rejected"]] == [{"bad_request": 1}]
    last = samples[-1]
    assert (sum(last["threads"].values()), last["queue_limit"]) == (2, 3)
    assert last not in history(server, f"?after={last['id']}")["samples"]
    assert history(server, f"?after={last['id'] - 1}")["samples"][0] == last
    assert history(server, f"?after={10 ** 9}")["samples"] == []
    assert history(server, "?after=x") == {"error": "expected the id of a sample", "field": "after"}


def test_events_outlast_their_workers_and_only_the_token_shows_their_causes(start):
    server = start("-w2", "--admin-token=open-sesame-1234", "--drain-delay=10m")
    server.may_lose_workers = True
    kinds = ["start"]

    def expect(kind):
        kinds.append(kind)
        wait_until(lambda: [event["kind"] for event in history(server)["events"]] == kinds, kinds)

    first, second = server.workers()
    for pid, number, kind in [
            (first, signal.SIGSTOP, "suspend"), (first, signal.SIGCONT, "resume"),
            (first, signal.SIGKILL, "crash"), (second, signal.SIGTERM, "replace"),
            (server.pid, signal.SIGHUP, "reload"), (server.pid, signal.SIGTERM, "stop")]:
        os.kill(pid, number)
        if kind == "suspend":
            wait_until(lambda: status_of(pid)["State"][0] == "T")
        expect(kind)

    crash = history(server, headers={"Authorization": "Bearer open-sesame-1234"})["events"][3]
    assert crash.pop("cause") == f"worker {first} was killed by SIGKILL (signal 9)"
    assert crash["worker"] == first
    assert history(server)["events"][3] == crash
    server.stop(signal.SIGINT)
