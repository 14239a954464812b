"""What the benchmark asks of tpoold's admin listener."""

import http.client
import json
import time
from typing import Any

from bench.server import PATIENCE_SECONDS
from bench.tools import BenchError


def stats(port: int) -> Any:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE_SECONDS)
    connection.request("GET", "/stats")
    result = json.load(connection.getresponse())
    connection.close()
    return result


def await_workers(port: int, count: int) -> None:
    """The master listens before its workers serve."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while sum(worker["state"] == "serving" for worker in stats(port)["workers"]) < count:
        if time.monotonic() > deadline:
            raise BenchError("the workers did not start")
        time.sleep(0.01)
