"""A Gaussian process on sets: it predicts any shape of function, and knows how sure it is."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

from edsf_lib.functions.base import SetFunction, batches
from edsf_lib.functions.network import dense
from edsf_lib.learning import kernel
from edsf_lib.learning.kernel import Rows, Settings
from edsf_lib.learning.tuning import scaled_to, tune, with_noise

USUAL_ROWS, ROWS_PER_ITEM, MOST_CELLS = 1500, 3, 12_000_000  # its cost is cubic in the rows, so it reads only some


def _readable(X: Any, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count = min(max(USUAL_ROWS, ROWS_PER_ITEM * X.shape[1]), MOST_CELLS // X.shape[1])
    return dense(X[:count]).astype(float), y[:count]


class Process(SetFunction):
    """f(x) = unwarp(sum_j weights[j] * covariance(x, sets[j])): the median of the belief about x's value."""

    def __init__(self, settings: Settings, sets: np.ndarray, weights: np.ndarray) -> None:
        super().__init__(self._evaluate, sets.shape[1])
        self.settings, self.sets, self.weights = settings, sets, weights

    @classmethod
    def fit(cls, X: Any, y: np.ndarray, flexible: bool) -> Process:
        """From shuffled rows."""
        X, y = _readable(X, y)
        return cls.given(tune(X, y, flexible), X, y)

    @classmethod
    def given(cls, settings: Settings, X: Any, y: np.ndarray) -> Process:
        """With settings that were tuned on other rows of the same function."""
        X, y = _readable(X, y)
        process = cls(scaled_to(settings, y), X, np.zeros(len(y)))
        process.weights = cho_solve((process._root, True), process.warp(y), check_finite=False)
        return process

    def arguments(self) -> dict[str, Any]:
        return {"settings": self.settings, "sets": self.sets, "weights": self.weights}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_rows", "_root")}

    @cached_property
    def _rows(self) -> Rows:
        return Rows(self.settings, self.sets)

    @cached_property
    def _root(self) -> np.ndarray:
        covariance = kernel.covariance(self.settings, self._rows, self._rows)
        noise = kernel.noise_variance(self.settings, self._rows)
        return cholesky(with_noise(covariance, noise), lower=True, check_finite=False)

    def _row_width(self, rows: Any) -> int:
        return len(self.sets) + self.n_items

    def _seen(self, X: Any) -> tuple[Rows, np.ndarray]:
        """The rows as the kernel reads them, and their covariance with the measured sets."""
        rows = Rows(self.settings, dense(X).astype(float))
        return rows, kernel.covariance(self.settings, rows, self._rows)

    def _whitened(self, covariance: np.ndarray) -> np.ndarray:
        return solve_triangular(self._root, covariance.T, lower=True, check_finite=False)

    def _evaluate(self, rows: Any) -> np.ndarray:
        return self.unwarp(self._seen(rows)[1] @ self.weights)

    def warp(self, values: np.ndarray) -> np.ndarray:
        (centre, spread), (lowest, width) = self.settings["warped"], self.settings["range"]
        return (kernel.log_odds((values - lowest) / width, self.settings["margins"])[0] - centre) / spread

    def unwarp(self, latent: np.ndarray) -> np.ndarray:
        return kernel.unwarp(self.settings, latent)

    def belief(self, X: Any) -> np.ndarray:
        """On the warped scale: the mean and the variance of each row's value, and of the noise. Shape (3, rows)."""
        found = np.empty((3, X.shape[0]))
        for part in batches(X.shape[0], self._row_width(X)):
            rows, covariance = self._seen(X[part])
            doubt = kernel.variance(self.settings, rows) - (self._whitened(covariance) ** 2).sum(0)
            found[:, part] = covariance @ self.weights, doubt.clip(min=0), kernel.noise_variance(self.settings, rows)
        return found

    def predict(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Each row's value, and the standard deviation of a new measurement of it, in the values' unit."""
        mean, doubt, noise = self.belief(X)
        spread = np.sqrt(doubt + noise)
        return self.unwarp(mean), (self.unwarp(mean + spread) - self.unwarp(mean - spread)) / 2

    def joint_belief(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """On the warped scale: the means (rows,) of a few rows' values, and their covariance (rows, rows)."""
        rows, covariance = self._seen(X)
        known = self._whitened(covariance)
        return covariance @ self.weights, kernel.covariance(self.settings, rows, rows) - known.T @ known
