"""Facility location: how well a set of items represents some points."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from scipy import sparse

from edsf_lib.functions import row_loops as loops
from edsf_lib.functions.base import Growth
from edsf_lib.functions.matrices import RowFunction, RowGrowth, checked_matrix, item_names, item_rows, spread_rows
from edsf_lib.functions.network import dense
from edsf_lib.functions.program import MAX_ENTRIES, Program, negated_maxima, one_each


class FacilityLocation(RowFunction):
    """f(S) = the sum over points of the greatest similarity to an item of S. It is monotone and submodular.

    `similarity` is non-negative, items by points: an array, a sparse matrix, or a DataFrame whose index names
    the items. It need not be square. It is not copied, so do not change it afterwards.

    >>> f = FacilityLocation([[9, 5, 0], [5, 9, 2], [0, 2, 9]], names=["west", "centre", "east"])
    >>> select(f, k=2, method="greedy").order
    ['centre', 'east']
    """

    def __init__(self, similarity: Any, names: Iterable[Hashable] | None = None) -> None:
        self.similarity = checked_matrix(similarity, "similarity")
        count, self.n_points = self.similarity.shape
        super().__init__(self._evaluate, item_names(similarity, names, count), monotone=True, submodular=True)
        self._rows = item_rows(self.similarity)

    def arguments(self) -> dict[str, Any]:
        return {"similarity": self.similarity, "names": self.names}

    def rearranged(self, columns: Any, items: Any) -> FacilityLocation:
        return FacilityLocation(*spread_rows(self.similarity, columns, items))

    def _closest(self, x: np.ndarray) -> np.ndarray:
        """Each point's greatest similarity in the set. Single precision, if that is the input's, is twice as fast."""
        closest = np.zeros(self.n_points, np.float32 if self.similarity.dtype == np.float32 else float)
        loops.add(*self._rows, loops.CLOSEST, closest, np.flatnonzero(x))
        return closest

    def _evaluate(self, rows: Any) -> np.ndarray:
        return loops.sums_of_closest(*self._rows, np.zeros(self.n_points), np.ascontiguousarray(dense(rows) != 0))

    def growth(self, x: np.ndarray) -> Growth:
        return RowGrowth(self._rows, loops.CLOSEST, self._closest(x), x)

    def program(self, negated: bool = False) -> Program | None:
        """Each point is shared out among the items that are in the set."""
        if np.count_nonzero(self._rows[2]) > MAX_ENTRIES / 3:
            return None
        pairs = sparse.coo_array(self.similarity, dtype=float)
        items, points = one_each(pairs.row, self.n_items), one_each(pairs.col, self.n_points)
        if negated:
            highest = self._closest(np.ones(self.n_items)).astype(float)
            return negated_maxima(sparse.diags_array(pairs.data) @ items, np.zeros(pairs.nnz), pairs.col, highest)
        return Program(
            sparse.vstack([-items, sparse.csr_array((self.n_points, self.n_items))]),
            sparse.vstack([sparse.eye_array(pairs.nnz), points.T]),
            np.append(np.zeros(pairs.nnz), np.ones(self.n_points)),
            pairs.data,
        )
