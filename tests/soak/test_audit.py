"""The soak's audit accepts accounts that agree, and each of its checks can fail."""

from collections import Counter
from dataclasses import replace

import pytest

from soak.accounts import Books, Claim, Entry, Kill, Visit, route_counter
from soak.audit import Audit

ALIVE, KILLED = 1, 2
SERVED = frozenset({"served"})
ROUTE = route_counter("/", 200, "served")


class Round:
    """The killed worker had served "last" without logging it, and had yet to finish "struck"."""

    def __init__(self):
        self.calm = Visit(10, [Claim("a", True, 200, SERVED, 5), Claim("turned away")],
                          Counter(accepted=1, messages_in=3, messages_out=3), ended=1)
        self.struck = Visit(20, [Claim("last", True, 200, SERVED), Claim("struck")],
                            Counter(accepted=1), failure="reset", ended=9)
        self.datagrams = Visit(0, certain=Counter({"datagrams": 5, "datagrams echoed": 3}), ended=1)
        self.cleared = 0
        self.kills = [Kill(KILLED, frozenset({20}), time=9)]
        self.record = [Entry("a", ALIVE, 200, "served", "/"),
                       Entry("last", KILLED, 200, "served", "/"),
                       Entry("struck", KILLED, 200, "cut", "/")]
        self.log = [Entry("a", ALIVE, 200, "served", body_bytes=5)]
        self.counters = Counter({
            "requests": 2, "responses 2xx": 2, ROUTE: 2, "accepted": 2, "messages_in": 3,
            "messages_out": 3, "datagrams echoed": 3, "datagrams refused": 2,
            "rejected queue_full": 2})

    def calmed(self):
        """With no kill, there is no slack."""
        self.kills, self.struck = [], Visit(20, self.struck.claims[:1], Counter(accepted=1))
        self.record.pop()
        self.log.append(Entry("last", KILLED, 200, "served"))
        return self

    def reset(self):
        """The stubs were reset after all had begun, and the record lost its first entry."""
        self.cleared = 0.5
        self.record.pop(0)
        return self

    def faults(self):
        books = Books(self.record, self.log, self.counters)
        audit = Audit([self.calm, self.struck, self.datagrams], self.kills, books, self.cleared)
        return "\n".join(audit.disagreements())


def amend(entries, index=0, **changes):
    entries[index] = replace(entries[index], **changes)


def test_accounts_that_agree_pass():
    for accounts in Round(), Round().calmed(), Round().reset(), Round().calmed().reset():
        assert accounts.faults() == ""


@pytest.mark.parametrize("spoil, fault", [
    (lambda r: setattr(r.calm, "failure", "reset"), "no killed worker had"),
    (lambda r: amend(r.record, 2, outcome="served"), "a kill can cost only one"),
    (lambda r: r.record.pop(0), "the record lacks"),
    (lambda r: r.record.pop(1), "the record lacks"),
    (lambda r: r.calm.claims.append(Claim("fault", is_fault=True)), "the record lacks"),
    (lambda r: r.record.append(r.record[0]), "the record has a 2 times"),
    (lambda r: amend(r.record, 2, name="ghost"), "nobody sent"),
    (lambda r: amend(r.record, status=500), "another status"),
    (lambda r: amend(r.record, outcome="cut"), "another outcome"),
    (lambda r: amend(r.record, 2, worker=ALIVE), "another outcome"),
    (lambda r: r.record.append(Entry("turned away", ALIVE, 499, "cancelled")), "another outcome"),
    (lambda r: amend(r.record, 2, outcome="served"), "requests is 1 short"),
    (lambda r: r.log.pop(), "the log lacks"),
    (lambda r: setattr(r.struck, "ended", 8), "the log lacks"),
    (lambda r: r.log.append(r.log[0]), "the log has a 2 times"),
    (lambda r: r.log.append(Entry("turned away", ALIVE, 200, "served")), "differ"),
    (lambda r: amend(r.log, outcome="cancelled"), "differ"),
    (lambda r: amend(r.log, body_bytes=4), "another size"),
    (lambda r: r.counters.update(requests=2), "more than the record"),
    (lambda r: r.counters.update({ROUTE: -1, route_counter("/", 200, "refused"): 1}), "1 short"),
    (lambda r: r.counters.update({ROUTE: -1, route_counter("/b", 200, "served"): 1}), "1 short"),
    (lambda r: r.counters.update(accepted=-2), "accepted is 0"),
    (lambda r: r.counters.update({"datagrams refused": -1}), "datagrams is 4"),
])
def test_a_kill_excuses_only_what_it_could_cause(spoil, fault):
    spoil(accounts := Round())
    assert fault in accounts.faults()


@pytest.mark.parametrize("spoil, fault", [
    (lambda r: setattr(r.calm, "began", 0.6), "the record lacks"),
    (lambda r: r.log.pop(), "the record lacks"),
    (lambda r: amend(r.log, status=500), "another status"),
    (lambda r: amend(r.log, outcome="cancelled"), "another outcome"),
])
def test_a_reset_excuses_only_what_it_cleared(spoil, fault):
    spoil(accounts := Round().reset())
    assert fault in accounts.faults()


@pytest.mark.parametrize("is_reset", [False, True])
@pytest.mark.parametrize("error", [-1, 1])
@pytest.mark.parametrize("counter", [*Round().counters, "cancelled", "rejected too_large",
                                     "log_dropped"])
def test_with_no_kill_every_counter_is_exact(counter, error, is_reset):
    accounts = Round().calmed().reset() if is_reset else Round().calmed()
    accounts.counters[counter] += error
    assert accounts.faults()
