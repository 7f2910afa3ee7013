"""A Gaussian process on sets. It is no EDSF, but it can label as many sets as an EDSF needs to copy it."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack, solve
from scipy.optimize import minimize

TUNING_ROWS = 500
COLD_EVALUATIONS, WARM_EVALUATIONS = 45, 5  # of the likelihood: from the first guess, and from earlier settings
TREND_RATES = np.linspace(-3, 3, 240)
SIZE_LIMIT = 4  # standard deviations of the size, past which the trend stays level
LEVEL_VARIANCE = 4
JITTER = 1e-7

# Where each setting stands in the vector. Variances and the items' scales are logarithms.
TILT, ITEM_VARIANCE, SMOOTH_VARIANCE, ROUGH_VARIANCE, NOISE, NOISE_TILT = range(6)
SCALES = slice(6, None)
FIRST_GUESS = [0, -2, 0, -5, -5, 0]
TILT_BOUNDS, VARIANCE_BOUNDS, SCALE_BOUNDS = (-3, 3), (-14, 6), (-12, 1)


class _Covariance(NamedTuple):
    total: np.ndarray  # (rows, rows)
    items: np.ndarray  # its term for the items that two rows share
    smooth: np.ndarray  # (distinct sizes, distinct sizes): its term for similar sizes
    rough: np.ndarray  # likewise, for equal sizes


class Teacher:
    """A curve in the set's size, plus a process whose amplitude and noise vary with size.

    A Hamming kernel times exp(tilt * size) is, up to rank one, the covariance of a random coverage
    function. Each item has its own length scale. Settings maximise the marginal likelihood.
    """

    def __init__(self, X: np.ndarray, y: np.ndarray, start: np.ndarray | None = None) -> None:
        self.X = X
        sizes = X.sum(1)
        self.centre, self.spread = sizes.mean(), sizes.std() + 0.5
        self._fit_trend(y)
        residual = y - self._trend(X)
        self.scale = residual.std() + 1e-9
        residual /= self.scale
        self.settings = self._tuned(X[:TUNING_ROWS], residual[:TUNING_ROWS], start)
        covariance = self._kernel(self.settings, X, X).total + np.diag(self._noise(self.settings, X))
        self.weights = solve(covariance, residual, assume_a="sym", check_finite=False)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return self._trend(X) + self.scale * (self._kernel(self.settings, X, self.X).total @ self.weights)

    def _size(self, X: np.ndarray) -> np.ndarray:
        return np.clip((X.sum(1) - self.centre) / self.spread, -SIZE_LIMIT, SIZE_LIMIT)

    def _trend(self, X: np.ndarray) -> np.ndarray:
        return self.level + self.slope * np.exp(self.rate * self._size(X))

    def _fit_trend(self, y: np.ndarray) -> None:
        """Least squares at each rate, then the rate of least absolute error."""
        curves = np.exp(np.outer(self._size(self.X), TREND_RATES))
        centred = curves - curves.mean(0)
        slopes = y @ centred / ((centred**2).sum(0) + 1e-9)
        best = np.abs(centred * slopes + (y.mean() - y)[:, None]).mean(0).argmin()
        self.rate, self.slope = TREND_RATES[best], slopes[best]
        self.level = y.mean() - self.slope * curves[:, best].mean()

    def _tuned(self, X: np.ndarray, y: np.ndarray, start: np.ndarray | None) -> np.ndarray:
        n = X.shape[1]
        evaluations = COLD_EVALUATIONS if start is None else WARM_EVALUATIONS
        if start is None:
            start = np.concatenate([FIRST_GUESS, np.full(n, -np.log(n))])
        bounds = [TILT_BOUNDS, *[VARIANCE_BOUNDS] * 4, TILT_BOUNDS, *[SCALE_BOUNDS] * n]
        options = {"maxfun": evaluations}
        return minimize(self._surprise, start, (X, y), method="L-BFGS-B", jac=True, bounds=bounds, options=options).x

    def _noise(self, settings: np.ndarray, X: np.ndarray) -> np.ndarray:
        return np.exp(settings[NOISE] + 2 * settings[NOISE_TILT] * self._size(X)) + JITTER

    def _kernel(self, settings: np.ndarray, A: np.ndarray, B: np.ndarray) -> _Covariance:
        """The covariance of rows A with rows B."""
        scales = np.exp(settings[SCALES])
        tilt_a, tilt_b = settings[TILT] * self._size(A), settings[TILT] * self._size(B)
        # On 0/1 rows the weighted Hamming distance is a @ s + b @ s - 2 (a * s) @ b.
        items = (2 * A * scales) @ B.T
        items += (settings[ITEM_VARIANCE] + tilt_a - A @ scales)[:, None]
        items += tilt_b - B @ scales
        np.exp(items, out=items)

        sizes_a, first_a, size_of_a = np.unique(A.sum(1), return_index=True, return_inverse=True)
        sizes_b, first_b, size_of_b = np.unique(B.sum(1), return_index=True, return_inverse=True)
        amplitude = np.exp(tilt_a[first_a, None] + tilt_b[first_b])
        gap = np.log1p(sizes_a)[:, None] - np.log1p(sizes_b)
        smooth = amplitude * np.exp(settings[SMOOTH_VARIANCE] - gap**2)
        rough = amplitude * np.exp(settings[ROUGH_VARIANCE]) * (gap == 0)
        by_size = smooth + rough + LEVEL_VARIANCE
        return _Covariance(items + by_size[:, size_of_b][size_of_a], items, smooth, rough)

    def _surprise(self, settings: np.ndarray, X: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log posterior of the settings, and its gradient."""
        covariance, items, smooth, rough = self._kernel(settings, X, X)
        noise, size = self._noise(settings, X), self._size(X)
        covariance[np.diag_indices(len(X))] += noise
        root, failed = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)
        if failed:
            return 1e9, np.zeros_like(settings)  # far worse than any settings that work, so the search backs off
        complexity = np.log(root.diagonal()).sum()
        inverse = lapack.dpotri(root, lower=True, overwrite_c=True)[0]  # its lower triangle
        inverse = inverse + inverse.T
        inverse[np.diag_indices(len(X))] /= 2
        weights = inverse @ y

        # Length scales may differ only as far as the rows can tell them apart.
        precision = (X.shape[1] ** 2 / len(X)) ** 2 + 1
        deviation = settings[SCALES] - settings[SCALES].mean()
        surprise = y @ weights / 2 + complexity + precision * deviation @ deviation / 2

        slope = inverse - np.outer(weights, weights)  # twice the gradient in the covariance
        _, first, size_of = np.unique(X.sum(1), return_index=True, return_inverse=True)
        has_size = np.eye(len(first))[size_of]
        by_size = has_size.T @ slope @ has_size
        on_noise = slope.diagonal() * (noise - JITTER)
        on_items = items * slope
        by_row = on_items.sum(1)
        gradient = np.empty_like(settings)
        gradient[TILT] = by_row @ size + (by_size * (smooth + rough)).sum(1) @ size[first]
        gradient[ITEM_VARIANCE] = by_row.sum() / 2
        gradient[SMOOTH_VARIANCE] = np.vdot(by_size, smooth) / 2
        gradient[ROUGH_VARIANCE] = np.vdot(by_size, rough) / 2
        gradient[NOISE] = on_noise.sum() / 2
        gradient[NOISE_TILT] = on_noise @ size
        gradient[SCALES] = np.exp(settings[SCALES]) * ((on_items @ X * X).sum(0) - by_row @ X) + precision * deviation
        return surprise, gradient
