"""How far a new measurement may fall from a fit's prediction."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from edsf_lib.functions.base import batches
from edsf_lib.learning.blend import Fit
from edsf_lib.learning.process import Process

COVERAGE, NORMAL_QUANTILE = 0.9, 1.645
TINY = 1e-12


@dataclass
class Uncertainty:
    """A standard deviation for each row: `factor`, times the process's on `columns` if there is a process."""

    factor: float
    process: Process | None
    columns: np.ndarray

    @classmethod
    def calibrated(cls, fit: Fit, columns: np.ndarray, places: np.ndarray, errors: np.ndarray) -> Uncertainty:
        """The process says where the fit is unsure, and the held-out errors say how much.

        Each measured row has a place among the fit's rows, and an error that is NaN unless it was held out.
        """
        held = ~np.isnan(errors)
        scores = np.abs(errors[held])
        if fit.held_out_std is not None:
            scores /= fit.held_out_std[places[held]] + TINY
        return cls(float(np.quantile(scores, COVERAGE, method="inverted_cdf")) / NORMAL_QUANTILE, fit.process, columns)

    def __call__(self, X: Any) -> np.ndarray:
        if self.process is None:
            return np.full(X.shape[0], self.factor)
        parts = [self.process.predict(X[part][:, self.columns])[1] for part in batches(*X.shape)]
        return self.factor * np.concatenate(parts)

    def arguments(self) -> dict[str, Any]:
        return vars(self)
