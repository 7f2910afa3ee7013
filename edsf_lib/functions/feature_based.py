"""Feature-based functions: a set is worth more the more of each feature it holds, at a falling rate."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from edsf_lib.functions import row_loops as loops
from edsf_lib.functions.base import Growth
from edsf_lib.functions.matrices import RowFunction, RowGrowth, checked_matrix, item_names, item_rows
from edsf_lib.functions.network import dense

# Each curve, and its slope.
CURVES = {"sqrt": (np.sqrt, lambda z: 0.5 / np.sqrt(z)), "log": (np.log1p, lambda z: 1 / (1 + z))}


class FeatureBased(RowFunction):
    """f(S) = the sum over features of concave(that feature's total in S). It is monotone and submodular.

    `features` is non-negative, items by features: an array, a sparse matrix, or a DataFrame whose index names
    the items. It is not copied, so do not change it afterwards. `concave` is "sqrt", or "log" for log(1 + total).

    >>> f = FeatureBased([[9, 0], [16, 0], [0, 4]])
    >>> f([[1, 1, 0], [0, 1, 1]]).tolist()
    [5.0, 6.0]
    """

    def __init__(self, features: Any, concave: str = "sqrt", names: Iterable[Hashable] | None = None) -> None:
        if not isinstance(concave, str) or concave not in CURVES:
            raise ValueError(f"concave must be one of {list(CURVES)}, got {concave!r}")
        self.features, self.curve = checked_matrix(features, "features"), concave
        items = item_names(features, names, self.features.shape[0])
        super().__init__(self._evaluate, items, monotone=True, submodular=True, concave=True, gradient=self._slopes)
        self._rows = item_rows(self.features)

    def arguments(self) -> dict[str, Any]:
        return {"features": self.features, "concave": self.curve, "names": self.names}

    def totals(self, rows: Any) -> np.ndarray:
        """Of each feature in each set. Shape (sets, features)."""
        held = np.flatnonzero(rows.sum(0))  # usually a few of many
        return dense(rows[:, held].astype(float) @ self.features[held])

    def _row_width(self, rows: Any) -> int:
        return sum(self.features.shape)

    def _evaluate(self, rows: Any) -> np.ndarray:
        return CURVES[self.curve][0](self.totals(rows)).sum(1)

    @cached_property
    def _least_entry(self) -> float:
        entries = self._rows[2]
        return float(entries.min(where=entries > 0, initial=1))

    def _slopes(self, x: np.ndarray) -> np.ndarray:
        """The root is infinitely steep at 0. No set has a total between 0 and the least entry, so a chord will do."""
        (curve, slope), least, totals = CURVES[self.curve], self._least_entry, self.totals(x[None])[0]
        at_zero = curve(least) / least if self.curve == "sqrt" else 1
        return self.features @ np.where(totals > 0, slope(totals.clip(min=np.finfo(float).tiny)), at_zero)

    def growth(self, x: np.ndarray) -> Growth:
        return RowGrowth(self._rows, loops.ROOT if self.curve == "sqrt" else loops.LOG, self.totals(x[None])[0], x)
