"""The one rule by which every published result is judged."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit


class Finding(NamedTuple):
    what: str
    published: Any
    ours: Any
    interval: float | None  # half the width of our 95% interval
    verdict: str


def interval(samples: ArrayLike) -> float:
    """Half the width of the 95% Student interval of the mean; 0 for one sample."""
    values = np.ravel(np.asarray(samples, dtype=float))
    count = len(values)
    return float(stdtrit(count - 1, 0.975) * values.std(ddof=1) / np.sqrt(count)) if count > 1 else 0.0


def short(value: float) -> str:
    return format(value, _precision(value))


def _precision(value: float) -> str:
    return ".0f" if abs(value) >= 1000 else ".2f" if abs(value) >= 0.1 else ".2g"


def plus_minus(mean: float, half: float) -> str:
    """Both to the mean's precision, and never split across lines."""
    return f"{short(mean)}\N{NO-BREAK SPACE}±\N{NO-BREAK SPACE}{half:{_precision(mean)}}"


def spread(samples: ArrayLike) -> str:
    """The mean and its 95% interval, as text."""
    mean = float(np.mean(np.asarray(samples, dtype=float)))
    return plus_minus(mean, interval(samples)) if np.size(samples) > 1 else short(mean)


def number(what: str, published: float, samples: ArrayLike, kind: str = "loss") -> Finding:
    """Judge a "loss" (lower is better), an "efficiency" in percent, or a "quantity" (neither is better)."""
    mean, half = float(np.mean(np.asarray(samples, dtype=float))), interval(samples)
    tolerance = 2.0 if kind == "efficiency" else 0.2 * abs(mean)
    better = {"loss": mean < published, "efficiency": mean > published, "quantity": False}[kind]
    verdict = "reproduced" if abs(published - mean) <= max(half, tolerance) else "better" if better else "differs"
    return Finding(what, float(published), mean, half, verdict)


def claim(what: str, holds: Any, ours: str) -> Finding:
    """Judge something that the text says, by a computed truth value and the evidence for it."""
    return Finding(what, "claimed", ours, None, "reproduced" if holds else "differs")


def overall(findings: Sequence[Finding], is_statement: bool = False) -> str:
    verdicts = {finding.verdict for finding in findings}
    if is_statement:
        return "verified" if verdicts == {"reproduced"} else "refuted"
    if len(verdicts) == 1:
        return verdicts.pop()
    return "partly reproduced" if "reproduced" in verdicts else "differs"
