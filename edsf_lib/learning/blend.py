"""Fits three kinds of learner, and adds them up with the weights that predict held-out rows best.

- Gaussian processes, a plain and a flexible one, suit few or noisy rows.
- A short sum suits exact structure. It is of atoms if the fit is monotone, and else of rules.
- Networks suit many rows, and one with a minimum suits complements.

A monotone fit must be an EDSF. The atoms and networks are, and the processes give way to an EDSF that copies them.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from edsf_lib.functions.sums import Sum, combine
from edsf_lib.learning.falls import shows_a_fall, values_fall
from edsf_lib.learning.learners import Learners
from edsf_lib.learning.process import Process
from edsf_lib.learning.tuning import TUNING_ROWS
from edsf_lib.learning.weights import blend_weights

PLAIN, FLEXIBLE = "plain process", "flexible process"
# Few rows can favour any learner by chance, so the weights then lean towards these.
FEW_ROWS = 45
USUAL_WEIGHTS = {PLAIN: 0.5, FLEXIBLE: 0.25, "network": 0.25}
FOLDS = 5
ENOUGH_HELD_OUT, MOST_HELD_OUT = 120, 5000  # rows
# A second restart is cheap on few rows times items, and on so many rows that the learners read only part of them.
RESTART_CELLS, RESTART_ROWS = 15_000, 50_000


class Fit(NamedTuple):
    function: Any
    weights: dict[str, float]  # of each learner
    held_out: np.ndarray  # each row's prediction by learners that had not seen it, or NaN
    process: Process | None = None  # the better one, which says where the fit is unsure; none if the fit is exact
    held_out_std: np.ndarray | None = None  # how unsure that process was of the held-out rows


def _folds(rows: int) -> Iterator[tuple[Any, slice]]:
    """The rows kept and held out: in blocks from the last backwards, until enough have been held out."""
    size = min(-(-rows // FOLDS), MOST_HELD_OUT)
    for end in range(rows, max(rows - ENOUGH_HELD_OUT, 0), -size):
        held = slice(max(end - size, 0), end)
        yield slice(held.start) if end == rows else np.delete(np.arange(rows), held), held  # a slice copies nothing


def _hold_out(
    X: Any, y: np.ndarray, processes: dict[str, Process], others: dict[str, Callable]
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """Each learner's predictions of rows that it has not seen, and the processes' standard deviations there."""
    predictions = {name: np.full(len(y), np.nan) for name in processes | others}
    stds = {name: np.full(len(y), np.nan) for name in processes}
    for kept, held in _folds(len(y)):
        for name, process in processes.items():
            is_untouched = held.start >= TUNING_ROWS  # so the settings owe nothing to these rows
            fit = (
                partial(Process.given, process.settings)
                if is_untouched
                else partial(Process.fit, flexible=name == FLEXIBLE)
            )
            predictions[name][held], stds[name][held] = fit(X[kept], y[kept]).predict(X[held])
        for name, learner in others.items():
            predictions[name][held] = learner(X[kept], y[kept])(X[held])
    return predictions, stds


def fit_blend(
    X: Any, y: np.ndarray, repeats: np.ndarray, monotone: bool | None, submodular: bool, rng: np.random.Generator
) -> Fit:
    """Fit y, of unit scale, on two or more shuffled, distinct rows. With `monotone=None` the rows decide."""
    binary, is_fall_shown = (X == 1).sum() == (X != 0).sum(), shows_a_fall(X, y)
    learners = Learners(not is_fall_shown if monotone is None else monotone, submodular, rng)
    if binary and not is_fall_shown and (exact := learners.exact(X, y)):
        return Fit(exact, {"short sum": 1.0}, exact(X))

    processes = {name: Process.fit(X, y, flexible=name == FLEXIBLE) for name in (PLAIN, FLEXIBLE)}
    if monotone is None:
        learners.monotone = not values_fall(processes[PLAIN], is_fall_shown, rng)
    others = learners.usable(binary)
    predictions, stds = _hold_out(X, y, processes, others)
    table, held = np.column_stack(list(predictions.values())), ~np.isnan(stds[PLAIN])
    # A set that came up again and again is unlike those that have yet to come up, so its error counts less.
    errors = (table[held] - y[held, None]) * (repeats.min() / repeats[held, None])
    usual = np.array([USUAL_WEIGHTS.get(name, 0) for name in predictions])
    shares = blend_weights(errors, usual, pull=(FEW_ROWS / len(y)) ** 2)
    weights = {name: float(share) for name, share in zip(predictions, shares) if share}

    # Random restarts err in different ways, so their mean is better, where it is cheap.
    restarts = 2 if X.shape[0] * X.shape[1] <= RESTART_CELLS or len(y) > RESTART_ROWS else 1
    chosen = [name for name in others if name in weights] * restarts
    terms = [(others[name](X, y), weights[name] / restarts) for name in chosen]
    held_out = table @ shares
    if trusted := [name for name in processes if name in weights]:
        total = sum(weights[name] for name in trusted)
        teacher = Sum([processes[name] for name in trusted], [weights[name] / total for name in trusted])
        part = learners.copy(teacher, processes[PLAIN].sets) if learners.monotone else teacher
        terms.append((part, total))
        held_out[held] += total * (part(X[held]) - teacher(X[held]))  # a copy errs too
    surest = min(processes, key=lambda name: np.abs(predictions[name] - y)[held].mean())
    return Fit(combine(*zip(*terms)), weights, held_out, processes[surest], stds[surest])
