"""The one rule by which every published result is judged."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from edsf_lib.documents.claims import Claim
from edsf_lib.runs.intervals import interval


class _Kind(NamedTuple):
    share: float  # of the published number, by which ours may miss it
    points: float  # or an amount
    better: int  # the sign of a change for the better


_KINDS = {
    "loss": _Kind(0.2, 0, -1),
    "efficiency": _Kind(0, 2, 1),
    "welfare": _Kind(0.02, 0, 1),
    "optimum": _Kind(0.02, 0, 0),
    "quantity": _Kind(0.2, 0, 0),
}


class Finding(NamedTuple):
    what: str
    published: Any
    ours: Any
    interval: float | None  # half the width of our 95% interval; None for a claim
    verdict: str
    check: str  # a claim's check, or a number's kind
    control: float | None = None
    trials: int | None = None


def number(what: str, published: ArrayLike, samples: ArrayLike, kind: str = "loss", *, control: ArrayLike) -> Finding:
    """Judge a published number, or the mean of published rows, by our samples of it.

    `control` is what the same trials give without the effect in question: a constant, or a random allocation.
    If that would pass too, agreement shows nothing. A wide interval can only make the verdict "inconclusive".
    """
    theirs, ours, trivial = (float(np.mean(np.asarray(side, dtype=float))) for side in (published, samples, control))
    rule, half = _KINDS[kind], interval(samples)
    tolerance = rule.share * abs(theirs) + rule.points
    gap = abs(ours - theirs)
    if np.size(samples) < 2:  # one run has no interval, which is the widest of all
        verdict = "inconclusive"
    elif gap <= tolerance and half <= tolerance and abs(trivial - theirs) > tolerance:
        verdict = "reproduced"
    elif gap > tolerance and gap > np.hypot(half, interval(published)):
        verdict = "better" if np.sign(ours - theirs) == rule.better else "differs"
    else:
        verdict = "inconclusive"
    return Finding(what, theirs, ours, half, verdict, kind, trivial, np.size(samples))


def as_finding(found: Finding | Claim) -> Finding:
    if isinstance(found, Finding):
        return found
    return Finding(found.what, "claimed", found.evidence, None, "reproduced" if found.holds else "differs", found.check)


def overall(findings: Sequence[Finding], is_statement: bool = False) -> str:
    verdicts = {finding.verdict for finding in findings}
    if not verdicts:
        raise ValueError("a verdict needs at least one finding")
    if is_statement:
        return "verified" if verdicts == {"reproduced"} else "refuted"
    if "reproduced" in verdicts:
        return "reproduced" if len(verdicts) == 1 else "partly reproduced"
    return next(verdict for verdict in ("differs", "better", "inconclusive") if verdict in verdicts)
