"""The plainest EDSF: one saturating curve of a weighted count of the items. It needs few rows for each item."""

from typing import Any

import numpy as np
from scipy import sparse

from edsf_lib.functions.network import ConcaveNetwork, Layer, dense

PENALTIES = np.logspace(-3, 3, 25)  # relative to the mean eigenvalue
CAUTION = 1.1  # each degree of freedom counts this much, which keeps the ridge from matching every row
RATES = np.geomspace(0.01, 30, 40)  # relative to the mean count
ALTERNATIONS = 4


def _ridge(X: Any, y: np.ndarray) -> np.ndarray:
    """Slopes beside a free intercept, with the penalty of least generalised cross-validation error."""
    rows, means = len(y), X.mean(0)
    y = y - y.mean()
    spectrum, axes = np.linalg.eigh(dense(X.T @ X) - rows * np.outer(means, means))
    moments = y @ X @ axes
    damped = spectrum + (spectrum.mean() + 1e-9) * PENALTIES[:, None]
    unexplained = y @ y - (moments**2 * (2 * damped - spectrum) / damped**2).sum(1)
    freedom = rows - 1 - CAUTION * (spectrum / damped).sum(1)
    best = (unexplained / np.maximum(freedom, 1e-6) ** 2).argmin()
    return axes @ (moments / damped[best])


def _best_curve(counts: np.ndarray, y: np.ndarray) -> tuple[float, float, float]:
    """The rate, height and level of the rising curve level + height * (1 - exp(-rate * count)) nearest to y."""
    rates = RATES / (counts.mean() + 1e-9)
    curves = -np.expm1(-np.outer(counts, rates))
    centred = curves - curves.mean(0)
    heights = np.maximum(y @ centred, 0) / ((centred**2).sum(0) + 1e-12)
    best = (heights * (y @ centred)).argmax()
    return rates[best], heights[best], y.mean() - heights[best] * curves[:, best].mean()


def fit_curve(X: Any, y: np.ndarray) -> ConcaveNetwork:
    """Alternate between the curve and Gauss-Newton steps on the weights, which are shrunk towards their mean."""
    weights = np.ones(X.shape[1])
    if np.ptp(X.sum(1)) == 0:  # sets of one size show only how items differ, so the worst item counts for nothing
        weights = _ridge(X, y)
        weights -= weights.min()
    else:
        for _ in range(ALTERNATIONS):
            rate, height, level = _best_curve(X @ weights, y)
            missing = height * np.exp(-rate * (X @ weights))
            slopes = sparse.diags_array(rate * missing) @ X
            common = weights.mean()
            residual = y - (level + height - missing)
            weights = np.maximum(common + _ridge(slopes, residual + slopes @ (weights - common)), 0)
    rate, height, level = _best_curve(X @ weights, y)
    return ConcaveNetwork([Layer(rate * weights[:, None], cap=1, smooth=True), Layer(np.array([[height]]), level)])
