"""Results as Markdown tables."""

import statistics
from collections.abc import Sequence


def markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A table whose columns also line up in a terminal."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * width for width in widths]
    return "\n".join(
        "| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in [header, rule, *rows]
    )


def figure(value: float) -> str:
    """Three significant digits: 0.25, 12.3, 155k, 1.72M."""
    rounded = float(f"{value:.3g}")
    for scale, suffix in (1e9, "G"), (1e6, "M"), (1e3, "k"):
        if rounded >= scale:
            return f"{rounded / scale:.3g}{suffix}"
    return f"{rounded:.3g}"


def duration(seconds: float) -> str:
    return f"{figure(seconds * 1e6)} µs" if seconds < 999e-6 else f"{figure(seconds * 1e3)} ms"


def quartiles(samples: Sequence[float]) -> tuple[float, float, float]:
    if len(samples) == 1:
        return samples[0], samples[0], samples[0]
    low, median, high = statistics.quantiles(samples, method="inclusive")
    return low, median, high


def median_and_spread(samples: Sequence[float], unit: str = "") -> str:
    """'155k/s ±4%': the median, and half the interquartile range as a share of it."""
    low, median, high = quartiles(samples)
    spread = (high - low) / 2 / median if median else 0
    return f"{figure(median)}{unit} ±{spread:.0%}"


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"
