"""Coverage functions."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from edsf_lib.functions import coverage_loops as loops
from edsf_lib.functions.base import Growth
from edsf_lib.functions.network import DENSE_ABOVE, ConcaveNetwork, Layer, dense


def _zero_one_rows(incidence: Any) -> Any:
    """The incidence in CSR form, with each 1 stored once and no 0 stored."""
    if np.ndim(incidence) != 2:
        raise ValueError("incidence must be a matrix of items by elements")
    is_csr = isinstance(incidence, sparse.csr_array | sparse.csr_matrix)
    matrix = incidence if is_csr else sparse.csr_array(incidence)
    if matrix.has_canonical_format and (matrix.data == 1).all():
        return matrix
    matrix = matrix.copy()
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    odd = matrix.data[matrix.data != 1]
    if len(odd):
        raise ValueError(f"incidence must hold only 0 and 1, found {odd[0]}")
    return matrix


class Coverage(ConcaveNetwork):
    """f(S) = the total weight of the elements that some item of S covers.

    `incidence` is 0/1, items by elements: an array, a sparse matrix, or a DataFrame whose index names
    the items. It is the DSF sum_u weight_u * min(1, x @ incidence[:, u]).
    """

    def __init__(
        self, incidence: Any, weights: ArrayLike | None = None, names: Iterable[Hashable] | None = None
    ) -> None:
        if names is None and hasattr(incidence, "columns"):
            names = incidence.index
        matrix = _zero_one_rows(incidence)
        n, elements = matrix.shape
        self.rows = matrix.indptr.copy(), matrix.indices.copy()
        self.weights = np.ones(elements) if weights is None else np.array(weights, dtype=float)
        if self.weights.shape != (elements,):
            raise ValueError(f"expected {elements} weights, one per element, got {self.weights.shape}")
        if weights is not None and not (np.isfinite(self.weights) & (self.weights >= 0)).all():
            raise ValueError("weights must be finite and non-negative")
        self._widest = elements
        self._declare(n if names is None else names, submodular=True)
        if self.n_items != n:
            raise ValueError(f"expected {n} names, one per item, got {self.n_items}")

    @cached_property
    def layers(self) -> list[Layer]:  # type: ignore[override]
        """Built on first use: greedy on a small input takes less time than building them."""
        indptr, indices = self.rows
        incidence = sparse.csr_array((np.ones(len(indices)), indices, indptr), (self.n_items, len(self.weights)))
        is_dense = len(indices) > DENSE_ABOVE * self.n_items * len(self.weights)
        return [Layer(incidence.toarray() if is_dense else incidence, cap=1.0), Layer(self.weights[:, None])]

    def counts(self, x: np.ndarray) -> np.ndarray:
        """How often the row x covers each element."""
        if np.shape(x) != (self.n_items,):  # the compiled loops check no index
            raise ValueError(f"expected one row of {self.n_items} items, got shape {np.shape(x)}")
        return loops.cover_counts(*self.rows, np.array(x, dtype=float), len(self.weights))

    def _evaluate(self, rows: Any, first_layer: int = 0) -> np.ndarray:
        is_single = rows.shape[0] == 1 and not sparse.issparse(rows)
        counts = self.counts(rows[0])[None] if is_single else dense(rows @ self.layers[0].weight)
        return np.minimum(counts, 1, out=counts) @ self.weights

    def flip_gains(self, x: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        counts, inside, gains = self.counts(x), x[candidates], np.empty(len(candidates))
        gains[~inside] = loops.row_sums(*self.rows, self.weights * (counts == 0), candidates[~inside])
        gains[inside] = -loops.row_sums(*self.rows, self.weights * (counts == 1), candidates[inside])
        return gains

    def _supergradient(self, x: np.ndarray) -> np.ndarray:
        return loops.row_sums(*self.rows, self.weights * (self.counts(x) < 1), np.arange(self.n_items))

    def growth(self, x: np.ndarray) -> Growth:
        return _CoverageGrowth(self, x)


class _CoverageGrowth(Growth):
    def __init__(self, f: Coverage, x: np.ndarray) -> None:
        self.rows, self.x = f.rows, x.copy()
        self.worth = f.weights * (f.counts(x) == 0)  # of each element, to whichever item covers it next
        most_worth = self.worth.max(initial=0) * (1 + 1e-9)  # a sum of them may round upwards
        self.gains = np.diff(f.rows[0]) * most_worth  # upper bounds, for which no row is read
        self.tops = np.full(isqrt(len(x)), np.inf)

    def best(self, allowed: np.ndarray, costs: np.ndarray | None = None) -> int:
        return loops.best_item(*self.rows, self.worth, self.gains, self.tops, allowed, costs, np.inf)

    def add(self, item: int) -> None:
        indptr, indices = self.rows
        self.x[item] = True
        self.worth[indices[indptr[item] : indptr[item + 1]]] = 0

    def add_best(self, allowed: np.ndarray, count: int) -> None:
        loops.add_best_items(*self.rows, self.worth, self.gains, self.tops, allowed & ~self.x, self.x, count)
