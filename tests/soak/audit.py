"""Compares four accounts of a round, in which every request has a name. They must agree exactly.

The clients: no connection breaks without warning, even in a reload.
    Those that a killed worker had open may break.
The record: it has each request once, with the status and outcome that its client saw. It has none
that was turned away unread, as by a GOAWAY.
    In a killed worker, an unfinished request is `cut`, or is missing if its client got nothing. One
    whose last byte had only just left may be `cut` too.
The access log: it has the record's requests, each once, with the same worker, status and outcome,
and the size of the body that the client received.
    A kill may cost one line: that of the reply which had only just left.
The counters: requests by outcome, class, route and status add up to the record. Connections,
messages and datagrams add up to what the clients sent and received.
    A request that a kill cut is not counted. One request, one connection, one message and one batch
    of datagrams may be half counted, and the datagrams that the worker held are lost.

A client that gives up cannot know how far its request got. That request may be missing from all
three of the server's accounts; otherwise they must agree on it.

A reset of the stubs clears the record. For the connections that began before it, the log then
stands in for what the record lacks. The log names no route, so in such a round all routes are one.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from soak.accounts import POOL_REFUSALS, Books, Claim, Entry, Kill, Visit, route_counter

# How long before a kill a worker can have taken the work that the kill found unfinished.
LAST_MOMENT_SECONDS = 0.5
DATAGRAMS_IN_A_BATCH = 64

# How the names of counters begin. A request adds at most one to each of these tallies.
REQUEST_TALLIES = ("requests", "cancelled", "rejected"), ("responses",), ("route",)


def counters_of(entry: Entry) -> list[str]:
    """Those to which a request adds one."""
    if entry.outcome == "served":
        names, outcome = ["requests", f"responses {entry.status // 100}xx"], "served"
    elif entry.outcome == "cut":
        names, outcome = ["requests", "responses none"], "served"
    elif entry.outcome == "cancelled":
        names, outcome = ["cancelled"], "cancelled"
    else:
        names, outcome = [f"rejected {entry.outcome}"], "refused"
    return [*names, route_counter(entry.route, entry.status, outcome)]


def as_one_route(counters: Counter[str]) -> Counter[str]:
    merged: Counter[str] = Counter()
    for name, count in counters.items():
        merged[name.partition(" at ")[0]] += count
    return merged


class Audit:
    """`cleared` is a time after the round's last reset, or 0 if it had none."""

    def __init__(self, visits: Sequence[Visit], kills: Sequence[Kill], books: Books,
                 cleared: float = 0) -> None:
        self.visits = visits
        self.kills = {kill.worker: kill for kill in kills}
        self.books = books
        self.claims = {claim.name: (claim, visit) for visit in visits for claim in visit.claims}
        self.cleared = cleared
        self.log = {entry.name: entry for entry in books.log}
        self.record = {name: replace(self.log[name], body_bytes=0)
                       for name, (_, visit) in self.claims.items()
                       if visit.began < cleared and name in self.log}
        self.record.update((entry.name, entry) for entry in books.record)

    def disagreements(self) -> Iterator[str]:
        yield from self._check_connections()
        yield from self._check_names("the record", self.books.record)
        yield from self._check_names("the log", self.books.log)
        for claim, visit in self.claims.values():
            fault = self._check_record(claim, visit) or self._check_log(claim, visit)
            if fault:
                entry, line = self.record.get(claim.name), self.log.get(claim.name)
                yield f"{fault}: client {claim}, record {entry}, log {line}"
        if self.lost_lines() > len(self.kills):
            yield f"the log lacks {self.lost_lines()} lines, and a kill can cost only one"
        yield from self._check_request_counters()
        yield from self._check_other_counters()

    def lost_lines(self) -> int:
        return sum(not self._died(e) for name, e in self.record.items() if name not in self.log)

    def _died(self, entry: Entry) -> bool:
        """Whether it may have been unfinished when its worker was killed."""
        return entry.outcome == "cut" and entry.worker in self.kills

    def _was_struck(self, visit: Visit) -> bool:
        return any(visit.port in kill.ports for kill in self.kills.values())

    def _met_a_kill(self, visit: Visit) -> bool:
        return any(visit.began < kill.time + LAST_MOMENT_SECONDS
                   and visit.ended > kill.time - LAST_MOMENT_SECONDS
                   for kill in self.kills.values())

    def _check_connections(self) -> Iterator[str]:
        for visit in self.visits:
            if visit.failure and not self._was_struck(visit):
                yield f"a connection broke that no killed worker had: {visit}"

    def _check_names(self, book: str, entries: list[Entry]) -> Iterator[str]:
        for name, count in Counter(entry.name for entry in entries).items():
            if name not in self.claims:
                yield f"{book} has a request that nobody sent: {name!r}"
            elif count > 1:
                yield f"{book} has {name} {count} times"

    def _check_record(self, claim: Claim, visit: Visit) -> str | None:
        entry = self.record.get(claim.name)
        if entry is None:
            is_due = claim.is_seen or (claim.is_fault and not self._was_struck(visit))
            may_be_lost = visit.began < self.cleared and self._met_a_kill(visit)
            return "the record lacks a request" if is_due and not may_be_lost else None
        if claim.status not in (None, entry.status):
            return "the record has another status"
        is_unknown = visit.failure and not claim.outcomes and entry.worker in self.kills
        if not (entry.outcome in claim.outcomes or is_unknown or self._died(entry)):
            return "the record has another outcome"
        return None

    def _check_log(self, claim: Claim, visit: Visit) -> str | None:
        entry, line = self.record.get(claim.name), self.log.get(claim.name)
        if line is None:
            kill = entry and self.kills.get(entry.worker)
            may_be_lost = kill and visit.ended > kill.time - LAST_MOMENT_SECONDS
            return "the log lacks a request" if entry and not may_be_lost else None
        if entry != replace(line, route=entry.route if entry else "", body_bytes=0):
            return "the log and the record differ"
        if claim.body_bytes not in (None, line.body_bytes):
            return "the log has another size"
        return None

    def _check_request_counters(self) -> Iterator[str]:
        """Takes what the record and the clients explain from the counters, and judges the rest."""
        rest = Counter({name: count for name, count in self.books.counters.items()
                        if any(map(name.startswith, REQUEST_TALLIES))})
        unsure = len(self.kills)  # Each may have been between a counter and the record.
        for entry in self.record.values():
            if not self._died(entry):
                rest.subtract(counters_of(entry))
            elif entry.name in self.claims:
                unsure += self.claims[entry.name][0].is_fault
        if self.cleared:
            rest = as_one_route(rest)
        yield from (f"{name} is {-count} short" for name, count in rest.items() if count < 0)

        # Datagrams and echo connections are refused too, but their clients are not told why.
        refused = sum(rest.pop(f"rejected {reason}", 0) for reason in POOL_REFUSALS)
        least, most = self._range("refused")
        least, most = (n + self.books.counters["datagrams refused"] for n in (least, most))
        slack = len(self.kills) * DATAGRAMS_IN_A_BATCH
        if not least - slack <= refused <= most + slack + unsure:
            yield f"{refused} refusals are not in the record, and clients explain {least} to {most}"
        for tally in REQUEST_TALLIES:
            surplus = {name: count for name, count in (+rest).items() if name.startswith(tally)}
            if sum(surplus.values()) > unsure:
                yield f"the counters have more than the record: {surplus}"

    def _check_other_counters(self) -> Iterator[str]:
        totals = self.books.counters.copy()
        totals["datagrams"] = totals["datagrams echoed"] + totals["datagrams refused"]
        # What a worker can have done, and yet to count.
        uncounted = {"accepted": 1, "messages_in": 0, "messages_out": 1, "log_dropped": 0,
                     "datagrams echoed": DATAGRAMS_IN_A_BATCH, "datagrams": self._last_datagrams()}
        for name, slack in uncounted.items():
            least, most = self._range(name)
            least -= slack * len(self.kills)
            if not least <= totals[name] <= most:
                yield f"{name} is {totals[name]}, and clients make it {least} to {most}"

    def _range(self, counter: str) -> tuple[int, int]:
        least = sum(visit.certain[counter] for visit in self.visits)
        return least, least + sum(visit.possible[counter] for visit in self.visits)

    def _last_datagrams(self) -> int:
        """Those that were sent just before a kill."""
        return sum(visit.certain["datagrams"] for visit in self.visits if self._met_a_kill(visit))
