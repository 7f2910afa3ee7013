"""Errors of a fit on the paper's split, and the two predictors that any learner must beat."""

from collections.abc import Callable
from typing import Any

import numpy as np

from edsf_lib.functions.sampling import Split


def errors(predict: Callable, data: Split) -> dict[str, float]:
    """Mean absolute error on the training and the test sets."""
    return {
        "train": float(np.abs(predict(data.X_train) - data.y_train).mean()),
        "test": float(np.abs(predict(data.X_test) - data.y_test).mean()),
    }


def broadcast_errors(predict: Callable, data: Split) -> dict[str, float]:
    """What a broadcast L1 loss would report: every prediction against every target."""
    return {
        "train": float(np.abs(predict(data.X_train)[:, None] - data.y_train).mean()),
        "test": float(np.abs(predict(data.X_test)[:, None] - data.y_test).mean()),
    }


def plot_data(predict: Callable, losses: np.ndarray, data: Split) -> dict[str, Any]:
    """What `training_run` draws."""
    steps = np.arange(0, len(losses), max(1, len(losses) // 500))
    return {
        "curve": np.array([steps, losses[steps]]),
        "train_points": np.array([data.y_train, predict(data.X_train)]),
        "test_points": np.array([data.y_test, predict(data.X_test)]),
    }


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
