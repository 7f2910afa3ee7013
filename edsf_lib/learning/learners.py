"""The learners other than the processes, each as a function of rows and values, within limits that keep it quick."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from edsf_lib.functions.base import SetFunction
from edsf_lib.functions.network import dense
from edsf_lib.functions.sums import combine
from edsf_lib.learning.atoms import EXACT, ROUNDS, exact_atoms, fit_atoms
from edsf_lib.learning.descent import fit_descent
from edsf_lib.learning.measurements import compact, number_sets
from edsf_lib.learning.rules import fit_rules
from edsf_lib.learning.weights import blend_weights

ATOM_LIMITS, RULE_LIMITS = (6000, 600), (2000, 100)  # the most rows and items that each reads
UNITS = 192
MINIMUM = {"units": 16, "heads": 16, "steps": 400, "tail": 10}
STEPS_PER_ROW, STEP_RANGE = 1.3, (400, 1000)
LESSONS, LESSONS_PER_ITEM, LESSON_CELLS = 1500, 4, 40_000_000  # sets on which a teacher is copied
STUDENT = {"units": 32, "steps": 1000, "rate": 0.07, "shrink": 0.3, "tail": 2}
STUDENT_ROUNDS = 6
EXAM = 500  # further sets, on which the students are weighed


def _on_telling_items(fit: Callable, limits: tuple[int, int], X: Any, y: np.ndarray) -> Any:
    """Fit the first rows, on the items that correlate most with what the sets' sizes leave unexplained."""
    rows, items = limits
    X, y = X[:rows], y[:rows]
    sizes = np.vander(np.log1p(X.sum(1), dtype=float), 3)
    residual = y - sizes @ np.linalg.lstsq(sizes, y)[0]
    columns = np.sort(np.argsort(-np.abs(residual @ X) / np.sqrt(X.sum(0) + 1), kind="stable")[:items])
    found = fit(dense(X[:, columns]), y)
    return found and found.rearranged(columns, X.shape[1])


def _sets_like(X: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Random sets with the same sizes and the same popular items."""
    n = X.shape[1]
    sizes = rng.choice((X > 0).sum(1), (count, 1))
    # With Gumbel noise, the top ranks are a weighted sample.
    order = np.argsort(-np.log(X.mean(0) + 1e-9) - rng.gumbel(size=(count, n)))
    drawn = np.empty((count, n), bool)
    np.put_along_axis(drawn, order, np.arange(n) < sizes, axis=1)
    return drawn


@dataclass
class Learners:
    """Each fits y, of unit scale, on shuffled, distinct rows."""

    monotone: bool
    submodular: bool
    rng: np.random.Generator

    def exact(self, X: Any, y: np.ndarray) -> Any:
        """A short sum of atoms that matches every 0/1 row, or None."""
        search = partial(exact_atoms, rng=self.rng, complements=not self.submodular)
        found = _on_telling_items(search, ATOM_LIMITS, X, y)
        return found if found and (found(X) - y).std() < EXACT else None

    def short_sum(self, X: Any, y: np.ndarray, rounds: int = ROUNDS) -> Any:
        """Of atoms, or of rules if it may fall. The rows must be 0/1."""
        if not self.monotone:
            return _on_telling_items(partial(fit_rules, rng=self.rng), RULE_LIMITS, X, y)
        fit = partial(fit_atoms, rng=self.rng, complements=not self.submodular, rounds=rounds)
        return _on_telling_items(fit, ATOM_LIMITS, X, y)

    def network(self, X: Any, y: np.ndarray, **options: Any) -> Any:
        """A wide one with no minimum, which would only add noise where no items complement each other."""
        steps = int(np.clip(STEPS_PER_ROW * len(y), *STEP_RANGE))
        return fit_descent(
            X, y, self.rng, monotone=self.monotone, **{"units": UNITS, "heads": 1, "steps": steps} | options
        )

    def minimum(self, X: Any, y: np.ndarray) -> Any:
        """A narrow network with a minimum, for complements."""
        return self.network(X, y, **MINIMUM)

    def usable(self, binary: bool) -> dict[str, Callable]:
        """Those that suit the rows, and the shape that is wanted."""
        short_sum = {"short sum": self.short_sum} if binary else {}
        return {"network": self.network} | ({} if self.submodular else {"minimum": self.minimum}) | short_sum

    def copy(self, teacher: SetFunction, X: np.ndarray) -> Any:
        """An EDSF that follows the teacher on the sets X, and on many more like them."""
        n = X.shape[1]
        count = min(max(LESSONS, LESSONS_PER_ITEM * n), LESSON_CELLS // n)
        sets = np.vstack([X, _sets_like(X, count, self.rng)], dtype=np.float32)
        sets = compact(sets, number_sets(sets)[0], np.arange(n))
        values = teacher(sets)
        shorter: dict[str, dict] = {"network": STUDENT, "short sum": {"rounds": STUDENT_ROUNDS}}
        learners = self.usable(binary=bool(((X == 0) | (X == 1)).all()))
        students = [learner(sets, values, **shorter.get(name, {})) for name, learner in learners.items()]
        fresh = _sets_like(X, EXAM, self.rng)
        weights = blend_weights(np.column_stack([student(fresh) for student in students]) - teacher(fresh)[:, None])
        return combine([student for student, weight in zip(students, weights) if weight], weights[weights > 0].tolist())
