"""How much to trust each of several predictions."""

import numpy as np
from scipy.optimize import nnls

SMALLEST_WEIGHT = 0.24  # a smaller one is mostly noise, and costs a fit
REWEIGHTINGS = 10


def blend_weights(errors: np.ndarray, usual: np.ndarray | None = None, pull: float = 0) -> np.ndarray:
    """Weights on the columns of errors, non-negative and summing to 1, of least absolute error. None is tiny.

    Their squared distance from the `usual` weights costs `pull`, in units of the best column's error.
    """
    rows, count = errors.shape
    errors = errors / (np.abs(errors).mean(0).min() + 1e-12)
    pulls = np.empty((0, count)) if usual is None else np.sqrt(pull) * (np.eye(count) - usual[:, None])
    weights = np.full(count, 1 / count)
    for _ in range(REWEIGHTINGS):  # reweighted least squares
        scaled = errors / np.sqrt(rows * (np.abs(errors @ weights) + 0.1))[:, None]
        weights = nnls(np.vstack([scaled, pulls, np.ones(count)]), np.append(np.zeros(rows + len(pulls)), 1))[0]
        weights /= weights.sum()
    weights[weights < min(SMALLEST_WEIGHT, weights.max())] = 0
    return weights / weights.sum()
