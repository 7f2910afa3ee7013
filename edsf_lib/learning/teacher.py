"""A Gaussian process on sets. It is no EDSF, but it can label as many sets as an EDSF needs to copy it."""

import numpy as np
from scipy.linalg import lapack, solve
from scipy.optimize import minimize

TUNING_ROWS = 500


class Teacher:
    """A curve in the set's size, plus a process whose amplitude and noise vary with size.

    A Hamming kernel times exp(tilt * size) is, up to rank one, the covariance of a random coverage
    function. Each item has its own length scale. Settings maximise the marginal likelihood.
    """

    def __init__(self, X: np.ndarray, y: np.ndarray, start: np.ndarray | None = None) -> None:
        self.X, sizes = X, X.sum(1)
        self.centre, self.spread = sizes.mean(), sizes.std() + 0.5
        rates = np.linspace(-3, 3, 240)
        curves = np.exp(np.outer(self._size(X), rates))
        centred = curves - curves.mean(0)
        slopes = y @ centred / ((centred**2).sum(0) + 1e-9)
        best = np.abs(centred * slopes + (y.mean() - y)[:, None]).mean(0).argmin()
        self.rate, self.slope = rates[best], slopes[best]
        self.level = y.mean() - self.slope * curves[:, best].mean()
        residual = y - self._trend(X)
        self.scale = residual.std() + 1e-9
        residual /= self.scale

        n = X.shape[1]
        # Tilt; log variances of the item, smooth size and rough size terms; log noise, its tilt; length scales.
        self.settings = minimize(
            self._surprise,
            np.concatenate([[0, -2, 0, -5, -5, 0], np.full(n, -np.log(n))]) if start is None else start,
            (X[:TUNING_ROWS], residual[:TUNING_ROWS]),
            method="L-BFGS-B",
            jac=True,
            bounds=[(-3, 3)] + [(-14, 6)] * 4 + [(-3, 3)] + [(-12, 1)] * n,
            options={"maxfun": 45 if start is None else 5},
        ).x
        covariance = self._kernel(self.settings, X, X)[0] + np.diag(self._noise(self.settings, X))
        self.weights = solve(covariance, residual, assume_a="sym", check_finite=False)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return self._trend(X) + self.scale * (self._kernel(self.settings, X, self.X)[0] @ self.weights)

    def _size(self, X: np.ndarray) -> np.ndarray:
        return np.clip((X.sum(1) - self.centre) / self.spread, -4, 4)

    def _trend(self, X: np.ndarray) -> np.ndarray:
        return self.level + self.slope * np.exp(self.rate * self._size(X))

    def _noise(self, settings: np.ndarray, X: np.ndarray) -> np.ndarray:
        return np.exp(settings[4] + 2 * settings[5] * self._size(X)) + 1e-7

    def _kernel(self, settings: np.ndarray, A: np.ndarray, B: np.ndarray) -> tuple[np.ndarray, ...]:
        """The covariance of rows A with rows B; its item term; its smooth and rough terms by size."""
        scales = np.exp(settings[6:])
        left, right = settings[0] * self._size(A), settings[0] * self._size(B)
        items = (2 * A * scales) @ B.T
        items += (settings[1] + left - A @ scales)[:, None]
        items += right - B @ scales
        np.exp(items, out=items)
        (a, first_a, of_a), (b, first_b, of_b) = (np.unique(Z.sum(1), True, True) for Z in (A, B))
        amplitude, gap = np.exp(left[first_a, None] + right[first_b]), np.log1p(a)[:, None] - np.log1p(b)
        smooth, rough = amplitude * np.exp(settings[2] - gap**2), amplitude * np.exp(settings[3]) * (gap == 0)
        return items + (smooth + rough + 4)[:, of_b][of_a], items, smooth, rough

    def _surprise(self, settings: np.ndarray, X: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log posterior of the settings, and its gradient."""
        covariance, items, smooth, rough = self._kernel(settings, X, X)
        noise, size = self._noise(settings, X), self._size(X)
        covariance[np.diag_indices(len(X))] += noise
        root, failed = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)
        if failed:
            return 1e9, np.zeros_like(settings)
        complexity = np.log(root.diagonal()).sum()
        inverse = lapack.dpotri(root, lower=True, overwrite_c=True)[0]
        inverse = inverse + inverse.T
        inverse[np.diag_indices(len(X))] /= 2
        weights = inverse @ y
        slope = inverse - np.outer(weights, weights)  # twice the gradient in the covariance
        _, first, which = np.unique(X.sum(1), True, True)
        of_size = np.eye(len(first))[which]
        by_size, on_noise = of_size.T @ slope @ of_size, slope.diagonal() * (noise - 1e-7)
        items *= slope
        by_row = items.sum(1)
        on_tilt = by_row @ size + (by_size * (smooth + rough)).sum(1) @ size[first]
        on_variances = np.array([by_row.sum(), np.vdot(by_size, smooth), np.vdot(by_size, rough), on_noise.sum()])
        on_scales = np.exp(settings[6:]) * ((items @ X * X).sum(0) - by_row @ X)
        # Length scales may differ only as far as the rows can tell them apart.
        precision = (X.shape[1] ** 2 / len(X)) ** 2 + 1
        deviation = settings[6:] - settings[6:].mean()
        gradient = [[on_tilt], on_variances / 2, [on_noise @ size], on_scales + precision * deviation]
        return y @ weights / 2 + complexity + precision * deviation @ deviation / 2, np.concatenate(gradient)
