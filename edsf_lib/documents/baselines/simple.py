"""The two predictors that any learner must beat. Each returns a predict function."""

from collections.abc import Callable

import numpy as np


def fit_constant(X: np.ndarray, y: np.ndarray) -> Callable:
    """The median, which is the best constant under L1."""
    return lambda sets: np.full(len(sets), np.median(y))


def fit_size_only(X: np.ndarray, y: np.ndarray) -> Callable:
    """The median of the sets of each size, interpolated for sizes not seen."""
    sizes = X.sum(1)
    seen = np.unique(sizes)
    medians = [np.median(y[sizes == size]) for size in seen]
    return lambda sets: np.interp(sets.sum(1), seen, medians)


SIMPLE = {"constant": fit_constant, "size only": fit_size_only}
