"""Workers that ask to be replaced cannot pile up."""

from control import wait_count, worker_of
from harness import wait_until


def states(stats):
    return sorted(worker["state"] for worker in stats["workers"])


def test_a_stuck_worker_serves_on_while_three_others_drain(start):
    server = start("--handler-timeout=100ms", "--drain-timeout=0", "--io-timeout=0", gated=True)
    server.may_lose_workers = True
    uploads = []
    for count in range(1, 5):
        # An unfinished upload keeps its worker from leaving.
        upload = server.connect()
        upload.send("POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 1\r\n"
                    "Expect: 100-continue\r\n\r\n")
        upload.expect("HTTP/1.1 100 Continue\r\n\r\n")
        uploads.append(upload)
        assert server.get("/gate").status == 504
        wait_count(server, "has a stuck handler", count)
        server.wait_stats(lambda stats: states(stats) == ["draining"] * min(count, 3) + ["serving"])

    last = int(server.wait_log(r"worker (\d+) .* once an earlier one has drained")[1])
    with server.connect() as client:
        assert worker_of(client) == last
    assert len(server.workers()) == 4

    server.gate.open()
    uploads[0].close()
    server.wait_stats(worker_starts=5)
    uploads[3].send("x")
    assert uploads[3].reply().text == "x"
    uploads[3].close()
    wait_until(lambda: last not in server.workers(), "the last stuck worker's end")
