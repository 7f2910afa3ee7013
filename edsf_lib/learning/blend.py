"""Blends several learners by their errors on held-out rows. A sum of EDSFs is an EDSF."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
from scipy.optimize import nnls

from edsf_lib.functions.network import ConcaveNetwork, dense, weighted_sum
from edsf_lib.learning.atoms import EXACT, exact_atoms, fit_atoms
from edsf_lib.learning.curve import fit_curve
from edsf_lib.learning.descent import fit_descent
from edsf_lib.learning.teacher import TUNING_ROWS, Teacher

LEARNERS = ("atoms", "smooth", "heads", "teacher", "curve")
HELD_OUT_ROWS = 150  # folds are run until this many rows have been held out
ATOM_ROWS, ATOM_ITEMS = 6000, 2000
TEACHER_ROWS, TEACHER_ITEMS = 2000, 200
LESSON_ROWS = 2000
CURVE_ITEMS = 2000
FOLDS = 5
SMALLEST_WEIGHT = 0.1
REWEIGHTINGS = 10
CONVINCING_ROWS = 20  # a learner that is exact on this many held-out rows has found the function
RESTART_CELLS = 20_000  # rows times items up to which a second restart is cheap


def blend_weights(predictions: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Weights on the columns, non-negative and summing to 1, of least absolute error. None is tiny."""
    errors = predictions - y[:, None]
    errors /= np.abs(errors).mean(0).min() + 1e-12
    weights = np.full(errors.shape[1], 1 / errors.shape[1])
    for _ in range(REWEIGHTINGS):  # reweighted least squares
        scaled = errors / np.sqrt(len(y) * (np.abs(errors @ weights) + 0.1))[:, None]
        weights = nnls(np.vstack([scaled, np.ones_like(weights)]), np.append(np.zeros(len(y)), 1))[0]
        weights /= weights.sum()
    weights[weights < SMALLEST_WEIGHT] = 0
    return weights / weights.sum()


class Blend:
    """Fits y, of unit scale, on shuffled rows. `weights` then says how much each learner was trusted."""

    def __init__(self, learners: Collection[str], submodular: bool, rng: np.random.Generator) -> None:
        self.learners, self.submodular, self.rng = learners, submodular, rng
        self.weights: dict[str, float] = {}
        self._teacher_settings: np.ndarray | None = None

    def fit(self, X: Any, y: np.ndarray) -> ConcaveNetwork:
        rows, n = X.shape
        binary = (X == 1).sum() == (X != 0).sum()
        usable = {
            "atoms": binary and n <= ATOM_ITEMS,
            "teacher": binary and rows <= TEACHER_ROWS and n <= TEACHER_ITEMS,
            "curve": n <= CURVE_ITEMS,
        }
        names = [name for name in LEARNERS if name in self.learners and usable.get(name, True)]
        if "teacher" in names and "curve" in names:  # beside the teacher it adds only noise to the weights
            names.remove("curve")
        if not names:
            raise ValueError(f"none of the learners {list(self.learners)} takes {rows} rows of {n} items")
        if "atoms" in names and rows <= ATOM_ROWS and (exact := exact_atoms(dense(X), y, self.rng)):
            self.weights = {"atoms": 1.0}
            return exact
        can_choose = len(names) > 1 and rows >= FOLDS
        self.weights = self._weigh(names, X, y) if can_choose else {names[0]: 1.0}
        parts = [self._train(name, X, y, final=True) for name in self.weights]
        return weighted_sum(parts, list(self.weights.values()))

    def _weigh(self, names: list[str], X: Any, y: np.ndarray) -> dict[str, float]:
        fold = np.arange(len(y)) % FOLDS
        predictions, truth = [], []
        for number in range(FOLDS):
            train, held = fold != number, fold == number
            columns = []
            for name in names:
                model = self._train(name, X[train], y[train], final=False)
                columns.append(model(dense(X[held]) if name == "teacher" else X[held]))
                if held.sum() >= CONVINCING_ROWS and np.abs(columns[-1] - y[held]).mean() < EXACT:
                    return {name: 1.0}  # the others could only blur it
            predictions.append(np.column_stack(columns))
            truth.append(y[held])
            if sum(map(len, truth)) >= HELD_OUT_ROWS:
                break
        weights = blend_weights(np.vstack(predictions), np.concatenate(truth))
        return {name: float(weight) for name, weight in zip(names, weights) if weight}

    def _train(self, name: str, X: Any, y: np.ndarray, final: bool) -> Any:
        if name == "curve":
            return fit_curve(X, y)
        if name == "teacher":
            # Only the last fit starts from earlier settings: between folds they would leak held-out rows.
            start = self._teacher_settings if final and len(y) > TUNING_ROWS else None
            teacher = Teacher(dense(X), y, start)
            self._teacher_settings = teacher.settings
            return self._copy(teacher, dense(X)) if final else teacher
        learner = {"atoms": self._atoms, "smooth": self._smooth, "heads": self._heads}[name]
        # Random restarts err in different ways, so their mean is better, where it is cheap.
        copies = 2 if final and X.shape[0] * X.shape[1] <= RESTART_CELLS else 1
        return weighted_sum([learner(X, y) for _ in range(copies)], np.full(copies, 1 / copies))

    def _atoms(self, X: Any, y: np.ndarray, rounds: int = 20) -> ConcaveNetwork:
        sets, values = dense(X[:ATOM_ROWS]), y[:ATOM_ROWS]
        return fit_atoms(sets, values, self.rng, complements=not self.submodular, rounds=rounds)

    def _smooth(self, X: Any, y: np.ndarray) -> ConcaveNetwork:
        steps = int(np.clip(1.3 * len(y), 400, 1100))
        return fit_descent(X, y, self.rng, units=128, heads=1, steps=steps, rate=0.15, shrink=0.03, tail=100)

    def _heads(self, X: Any, y: np.ndarray) -> ConcaveNetwork:
        return fit_descent(X, y, self.rng, units=8, heads=1 if self.submodular else 8, steps=400, rate=0.07)

    def _copy(self, teacher: Callable, X: np.ndarray) -> ConcaveNetwork:
        """An EDSF that follows the teacher on the given sets and on many more like them."""
        sizes = self.rng.choice(X.sum(1), (LESSON_ROWS, 1))
        popularity = np.log(X.mean(0)) + self.rng.gumbel(size=(LESSON_ROWS, X.shape[1]))
        rank = (-popularity).argsort(1).argsort(1)  # with Gumbel noise, the top ranks are a weighted sample
        sets = np.unique(np.vstack([X, rank < sizes]), axis=0)
        lesson = teacher(sets)
        students = [
            fit_descent(sets, lesson, self.rng, units=32, heads=1, steps=1000, rate=0.07, shrink=0.5, tail=2),
            self._heads(sets, lesson),
            self._atoms(sets, lesson, rounds=6),
        ]
        weights = blend_weights(np.column_stack([student(sets) for student in students]), lesson)
        trusted = [student for student, weight in zip(students, weights) if weight]
        return weighted_sum(trusted, weights[weights > 0])
