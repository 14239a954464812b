"""Draws goodput, latency and silence against offered load."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from bench.overload.arrivals import BROKEN, UNANSWERED
from bench.overload.report import CONTENDERS
from bench.overload.trial import CAPACITY, HANDLER_MS, THREADS, Trial

# A colour and a marker for each contender. The markers are hollow, as lines often coincide.
STYLES = [
    *(("#0f8a4f", "D"), ("#b0209a", "v"), ("#2467d6", "o"), ("#12336e", "x")),
    *(("#c8480b", "s"), ("#6b7482", "^")),
]


def draw(trials: Sequence[Trial], file: Path) -> None:
    figure = Figure(figsize=(11, 4.1), dpi=130)
    goodput, latency, silence = figure.subplots(1, 3)

    _panel(goodput, "Answered with 200, a second", trials, Trial.goodput)
    goodput.axhline(CAPACITY, color="#6b7482", linestyle="--", linewidth=0.8)
    goodput.annotate("capacity", (0.02, CAPACITY * 1.02), xycoords=("axes fraction", "data"))
    goodput.set_ylim(0, CAPACITY * 1.12)

    _panel(latency, "p99 of those, in ms", trials, lambda trial: trial.percentile_ms(200, 0.99))
    latency.set_yscale("log")
    ticks = [10, 20, 50, 100, 200, 500, 1000]
    latency.set_yticks(ticks, map(str, ticks))
    latency.minorticks_off()

    _panel(silence, "No answer in a second, %", trials, _percent_unanswered)
    silence.set_ylim(-3, 103)

    latency.set_xlabel(f"Offered load, in capacities ({THREADS} threads, {HANDLER_MS} ms each)")
    handles, names = latency.get_legend_handles_labels()
    figure.legend(handles, names, loc="upper center", ncol=3, frameon=False)
    figure.tight_layout(rect=(0, 0, 1, 0.88))
    figure.savefig(file)


def _percent_unanswered(trial: Trial) -> float:
    return 100 * trial.share(UNANSWERED, BROKEN)


def _panel(axes: Any, title: str, trials: Sequence[Trial], read: Callable[[Trial], float]) -> None:
    for contender, (colour, marker) in zip(CONTENDERS, STYLES, strict=True):
        own = [trial for trial in trials if trial.plan.contender is contender]
        points = [trial.plan.load for trial in own], list(map(read, own))
        axes.plot(*points, label=contender.name, color=colour, marker=marker, fillstyle="none")
    loads = sorted({trial.plan.load for trial in trials})
    axes.set_xscale("log")
    axes.set_xticks(loads, [f"{load:g}×" for load in loads])
    axes.minorticks_off()
    axes.set_title(title, loc="left", fontsize="medium")
    axes.grid(color="#e1e4e9")
    axes.spines[["top", "right"]].set_visible(False)
