"""How `Search` and `auction` choose a question: hold a belief about each set, and climb to the most promising."""

from collections.abc import Callable

import numpy as np

from edsf_lib.learning.measurements import number_sets
from edsf_lib.learning.process import Process
from edsf_lib.learning.tuning import tune
from edsf_lib.solvers.limits import Limits

RETUNING_GROWTH = 1.2  # settings are tuned again when the measurements have grown by this factor
EVALUATIONS = 40  # of the likelihood, in each tuning
KEPT = 1000  # of the best sets met while climbing
RANDOM_STARTS = 150
CLIMBERS, SIZES = 4, 12  # the best sets climb, and so does the best of each of this many sizes
NEIGHBOURS, NEIGHBOUR_CELLS = (30, 60), 100_000  # tried for each climber: one for each item, within these limits
STEPS, ITEMS_PER_STEP = (3, 25), 8


class Belief:
    """A Gaussian process that follows a growing table. It depends on the table alone, and not on how that grew."""

    _tuned_on = b""

    def tune(self, X: np.ndarray, y: np.ndarray) -> None:
        count = 1
        while (more := int(count * RETUNING_GROWTH) + 1) <= len(y):
            count = more
        if (rows := X[:count].tobytes() + y[:count].tobytes()) != self._tuned_on:
            self._settings = tune(X[:count].astype(float), y[:count], flexible=True, evaluations=EVALUATIONS)
            self._tuned_on = rows

    def given(self, X: np.ndarray, y: np.ndarray) -> Process:
        return Process.given(self._settings, X, y)


def outlook(process: Process, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and standard deviation of measuring each row, on the process's warped scale.

    The noise counts too: what looks like noise is often the function's own roughness, which a new set may profit by.
    """
    mean, doubt, noise = process.belief(rows)
    return mean, np.sqrt(doubt + noise)


def leaders(rows: np.ndarray, count: int, sizes: int) -> np.ndarray:
    """Of rows that are sorted best first: the first few, and the first of each of a few sizes."""
    _, firsts = np.unique(rows.sum(1), return_index=True)
    return rows[np.union1d(np.arange(min(count, len(rows))), np.sort(firsts)[:sizes])]


def _ranked(rows: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    distinct = number_sets(rows)[0]
    order = distinct[np.argsort(-scores[distinct], kind="stable")]
    return rows[order], scores[order]


def climb(limits: Limits, score: Callable, starts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Allowed sets, best first: all if they are few, and else those met on the way up from `starts` and random sets."""
    if limits.few_sets is not None:
        return limits.few_sets[np.argsort(-score(limits.few_sets), kind="stable")]
    count = min(int(np.clip(limits.n, *NEIGHBOURS)), 1 + NEIGHBOUR_CELLS // limits.n)
    near = limits.neighbours(starts[:CLIMBERS], count, rng)
    rows = np.vstack([starts, near, limits.random_sets(RANDOM_STARTS, rng)])
    if not len(rows):
        return rows
    rows, scores = _ranked(rows, score(rows))
    for _ in range(np.clip(limits.n // ITEMS_PER_STEP, *STEPS)):
        near = limits.neighbours(leaders(rows, CLIMBERS, SIZES), count, rng)
        rows, scores = _ranked(np.vstack([rows[:KEPT], near]), np.append(scores[:KEPT], score(near)))
    return rows
