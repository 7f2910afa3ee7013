"""How much to trust each of several predictions."""

import numpy as np
from scipy.optimize import nnls

SMALLEST_WEIGHT = 0.24  # a smaller one is mostly noise, and costs a fit
REWEIGHTINGS = 10


def blend_weights(errors: np.ndarray) -> np.ndarray:
    """Weights on the columns of errors, non-negative and summing to 1, of least absolute error. None is tiny."""
    errors = errors / (np.abs(errors).mean(0).min() + 1e-12)
    weights = np.full(errors.shape[1], 1 / errors.shape[1])
    for _ in range(REWEIGHTINGS):  # reweighted least squares
        scaled = errors / np.sqrt(len(errors) * (np.abs(errors @ weights) + 0.1))[:, None]
        weights = nnls(np.vstack([scaled, np.ones_like(weights)]), np.append(np.zeros(len(errors)), 1))[0]
        weights /= weights.sum()
    weights[weights < min(SMALLEST_WEIGHT, weights.max())] = 0
    return weights / weights.sum()
