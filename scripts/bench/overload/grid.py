"""Whether default settings keep the goodput up, for any load, patience and number of workers."""

from collections.abc import Sequence

from bench.overload.trial import Contender, Plan, Trial
from bench.table import markdown, verdict

LOADS = 1.25, 3, 10
PATIENCES = 0.3, 1, 3
WORKERS = 1, 2
LEAST_GOODPUT = 0.9

# In all the workers together. So few that a full default queue outlasts the longest patience, and
# the bound alone cannot pass.
THREADS = 4

# In patiences. At 1.25 times the capacity, the wait takes four of them to reach one.
SETTLING = 3
MEASURED = 5
LEAST_MEASURED_SECONDS = 3


def plans(patience: float, measured_seconds: float | None) -> list[Plan]:
    """To be run at once: the handlers sleep, so they take little from one another."""
    measured = measured_seconds or max(MEASURED * patience, LEAST_MEASURED_SECONDS)
    seconds = SETTLING * patience + measured
    servers = [Contender("tpoold", threads=THREADS // count, workers=count) for count in WORKERS]
    return [Plan(server, load, seconds, patience) for load in LOADS for server in servers]


def table(trials: Sequence[Trial]) -> str:
    header = ["Patience", "Load", "Workers", "200s, of capacity", "Target", "Verdict"]
    return markdown(header, list(map(_row, trials)))


def _row(trial: Trial) -> list[str]:
    plan = trial.plan
    share = trial.goodput(since=SETTLING * plan.patience) / plan.contender.capacity
    case = f"{plan.patience:g} s", f"{plan.load:g}×", str(plan.contender.workers)
    return [*case, f"{share:.1%}", f"{LEAST_GOODPUT:.0%}", verdict(share >= LEAST_GOODPUT)]
