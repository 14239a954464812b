"""Reads what a server has added to its counters, its record and its access log."""

import json
import os
from collections import Counter
from pathlib import Path
from typing import Any

from harness import Server

from soak.accounts import Books, Entry, route_counter
from soak.visitor import NAME_HEADER


def counters_in(stats: dict[str, Any]) -> Counter[str]:
    names = "requests", "cancelled", "accepted", "messages_in", "messages_out", "log_dropped"
    counters = Counter({name: stats[name] for name in names})
    for group in "responses", "rejected", "datagrams":
        counters.update({f"{group} {name}": count for name, count in stats[group].items()})
    for each in stats["routes"]:
        counters[route_counter(each["route"], each["status"], each["outcome"])] = each["requests"]
    return counters


class Reader:
    def __init__(self, server: Server, log: Path) -> None:
        self.server = server
        self.log = log
        self.last_id = self.next_last_id = 0
        self.totals: Counter[str] = Counter()
        self.next_totals = self.totals

    def read(self) -> Books:
        """All since the page was last turned."""
        self.next_totals = counters_in(self.server.stats())
        counters = self.next_totals.copy()
        counters.subtract(self.totals)

        path = f"/requests?after={self.last_id}"
        requests = self.server.get(path, kind="admin").json()["requests"]
        self.next_last_id = requests[-1]["id"] if requests else self.last_id
        record = [Entry(each["headers"].get(NAME_HEADER, each["peer"]),
                        each["worker"], each["status"], each["outcome"], route=each["route"])
                  for each in requests]
        lines = map(json.loads, self.log.read_text().split("\n")[:-1])
        log = [Entry(line["http_x_request_id"] or line["client"],
                     line["pid"], line["status"], line.get("reason", "served"),
                     body_bytes=line["bytes_out"])
               for line in lines]
        return Books(record, log, counters)

    def turn_page(self) -> None:
        self.last_id, self.totals = self.next_last_id, self.next_totals
        os.truncate(self.log, 0)
