"""What the paper's chapters measure of a fit."""

from collections.abc import Callable
from typing import Any

import numpy as np

from edsf_lib.documents.tasks import Split
from edsf_lib.functions.network import ConcaveNetwork

FLAT_WITHIN = 0.1  # of the true values' standard deviation
FLAT_SHARE = 0.9  # of the sets
CURVE_POINTS = 500


def is_collapsed(predicted: np.ndarray, true: np.ndarray) -> bool:
    """Is the fit a constant on nearly all sets? An EDSF is 0 on the empty set, so the smallest may fall short."""
    is_flat = np.abs(predicted - np.median(predicted)) < FLAT_WITHIN * true.std()
    return bool(is_flat.mean() >= FLAT_SHARE)


def score(predict: Callable, data: Split, broadcast: bool = False) -> dict[str, Any]:
    """The L1 loss on the training and the test sets, and whether the fit has collapsed.

    With `broadcast` the losses are those that the fault would print: every prediction against every target.
    """

    def loss(predicted: np.ndarray, true: np.ndarray) -> float:
        return float(np.abs((predicted[:, None] if broadcast else predicted) - true).mean())

    on_test = predict(data.X_test)
    return {
        "train": loss(predict(data.X_train), data.y_train),
        "test": loss(on_test, data.y_test),
        "collapsed": is_collapsed(on_test, data.y_test),
    }


def last_hidden(network: ConcaveNetwork, X: np.ndarray) -> np.ndarray:
    """What the heads read, shape (rows, width)."""
    for layer in network.layers[:-1]:
        X = layer(X)
    return X


def is_stalled(network: ConcaveNetwork, X: np.ndarray) -> bool:
    """Does no unit of any layer reach its cap? Then each head is linear on these sets."""
    for layer in network.layers[:-1]:
        X = layer(X)
        if (layer.cap <= X).any():
            return False
    return True


def heads_used(network: ConcaveNetwork, X: np.ndarray) -> int:
    """How many heads are the lowest on some set."""
    return len(np.unique((last_hidden(network, X) @ network.layers[-1].weight).argmin(1)))


def plot_data(predict: Callable, losses: np.ndarray, data: Split) -> dict[str, Any]:
    """What `training_run` draws."""
    steps = np.arange(0, len(losses), max(1, len(losses) // CURVE_POINTS))
    return {
        "curve": np.array([steps, losses[steps]]),
        "train_points": np.array([data.y_train, predict(data.X_train)]),
        "test_points": np.array([data.y_test, predict(data.X_test)]),
    }
