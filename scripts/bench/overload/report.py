"""The contenders, their targets, and the tables of results."""

from collections.abc import Iterator, Sequence

from bench.overload.arrivals import BROKEN, UNANSWERED, milliseconds
from bench.overload.trial import CAPACITY, Contender, Trial
from bench.table import figure, markdown, verdict

SHORT_QUEUE = Contender("tpoold -q 16", ["-q", "16"])
QUEUE_TARGET = Contender(
    "tpoold -q 1024 --queue-target 10ms", ["-q", "1024", "--queue-target", "10ms"]
)
CONTENDERS = [
    Contender("tpoold"),
    Contender("tpoold --queue-target off", ["--queue-target", "off"]),
    SHORT_QUEUE,
    QUEUE_TARGET,
    Contender("civetweb", peer=("civetweb.c", "-lcivetweb")),
    Contender("libmicrohttpd", peer=("microhttpd.c", "-lmicrohttpd")),
]

# From this multiple of the capacity on, the two contenders that are tuned for it have targets.
HEAVY_LOAD = 4
SERVED_P99_MS = {SHORT_QUEUE.name: 75, QUEUE_TARGET.name: 50}
QUEUE_FULL_P99_MS = 5
LEAST_GOODPUT = 0.95


def has_targets(contender: Contender, load: float) -> bool:
    return load >= HEAVY_LOAD and contender.name in SERVED_P99_MS


def results_table(trials: Sequence[Trial]) -> str:
    header = ["Load", "Server", "200s a second", "p50", "p99", "503", "p99 of 503s", "Unanswered"]
    rows = [
        [
            f"{trial.plan.load:g}×",
            trial.plan.contender.name,
            figure(trial.goodput()),
            milliseconds(trial.percentile_ms(200, 0.5)),
            milliseconds(trial.percentile_ms(200, 0.99)),
            f"{trial.share(503):.1%}",
            milliseconds(trial.percentile_ms(503, 0.99)),
            f"{trial.share(UNANSWERED, BROKEN):.1%}",
        ]
        for trial in trials
    ]
    return markdown(header, rows)


def targets_table(trials: Sequence[Trial]) -> str:
    rows = [
        [f"{trial.plan.load:g}×", trial.plan.contender.name, target, measured, verdict(met)]
        for trial in trials
        if has_targets(trial.plan.contender, trial.plan.load)
        for target, measured, met in _targets(trial)
    ]
    return markdown(["Load", "Server", "Target", "Measured", "Verdict"], rows)


def _targets(trial: Trial) -> Iterator[tuple[str, str, bool]]:
    share = trial.goodput() / CAPACITY
    yield f"200s: {LEAST_GOODPUT:.0%} of capacity", f"{share:.1%}", share >= LEAST_GOODPUT
    limit_ms = SERVED_P99_MS[trial.plan.contender.name]
    yield _under("p99 of 200s", trial.percentile_ms(200, 0.99), limit_ms)
    if trial.plan.contender is SHORT_QUEUE:
        yield _under("p99 of 503s", trial.percentile_ms(503, 0.99), QUEUE_FULL_P99_MS)
    yield _none("unanswered", len(trial.under_load(UNANSWERED) + trial.under_load(BROKEN)))
    yield _none("failures a second after the load falls", trial.failed_after_recovery())
    yield _none("difference between counters and clients", trial.miscount())


def _under(what: str, measured_ms: float, limit_ms: float) -> tuple[str, str, bool]:
    return f"{what}: under {limit_ms} ms", milliseconds(measured_ms), measured_ms < limit_ms


def _none(what: str, count: int) -> tuple[str, str, bool]:
    return f"{what}: none", str(count), count == 0
