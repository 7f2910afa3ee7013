"""Coverage functions."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from edsf_lib.functions import row_loops as loops
from edsf_lib.functions.base import Growth
from edsf_lib.functions.items import aligned
from edsf_lib.functions.matrices import RowGrowth, checked_matrix, item_names
from edsf_lib.functions.network import DENSE_ABOVE, ConcaveNetwork, Layer, dense
from edsf_lib.functions.program import MAX_ENTRIES, Program, negated_maxima, one_each

CERTAIN = 40  # stands for -log(1 - p) at p = 1, as 1 - exp(-40) rounds to 1


def _own_rows(incidence: Any) -> tuple[tuple[int, int], Any]:
    """The shape, and a copy of the rows with no 0 stored. Their entries are None if all are 1."""
    is_csr = sparse.issparse(incidence) and incidence.format == "csr" and incidence.ndim == 2
    if not (is_csr and incidence.has_canonical_format and (incidence.data == 1).all()):
        incidence = sparse.csr_array(checked_matrix(incidence, "incidence", highest=1), copy=True)
        incidence.eliminate_zeros()
        if (incidence.data != 1).any():
            return incidence.shape, (incidence.indptr, incidence.indices, incidence.data.astype(float))
    return incidence.shape, (incidence.indptr.copy(), incidence.indices.copy(), None)


class Coverage(ConcaveNetwork):
    """f(S) = the total weight of the elements that some item of S covers.

    `incidence` is items by elements: an array, a sparse matrix, or a DataFrame whose index names the items.
    With 0 and 1 it is the DSF sum_u weight_u * min(1, x @ incidence[:, u]). Entries in between are independent
    chances of covering, and f is then the expected weight. A dict or Series of weights is matched by label.

    >>> f = Coverage([[1, 1, 0, 0], [0, 1, 1, 0], [0, 0, 1, 1]], names=["a", "b", "c"])
    >>> f([[1, 0, 0], [1, 1, 0]]).tolist()
    [2.0, 3.0]
    >>> Coverage([[0.5], [0.5]], weights=[8])([[1, 0], [1, 1]]).round(9).tolist()
    [4.0, 6.0]
    """

    def __init__(self, incidence: Any, weights: Any = None, names: Iterable[Hashable] | None = None) -> None:
        (n, elements), self._rows = _own_rows(incidence)
        weights = aligned(weights, getattr(incidence, "columns", range(elements)), "weights", "elements")
        self.weights = np.ones(elements) if weights is None else np.array(weights, dtype=float)
        if self.weights.shape != (elements,):
            raise ValueError(f"expected {elements} weights, one per element, got {self.weights.shape}")
        if weights is not None and not (np.isfinite(self.weights) & (self.weights >= 0)).all():
            raise ValueError("weights must be finite and non-negative")
        self._widest = elements
        self._declare(item_names(incidence, names, n), submodular=True)
        # Chances multiply, so their logarithms add: an element is missed with chance exp(-its summed strengths).
        indptr, indices, chances = self._rows
        self.is_certain = chances is None
        strengths = None if chances is None else -np.log1p(-chances, where=chances < 1, out=chances * -CERTAIN)
        self._strengths = indptr, indices, strengths

    def _matrix(self, entries: np.ndarray | None) -> sparse.csr_array:
        indptr, indices, _ = self._rows
        entries = np.ones(len(indices)) if entries is None else entries
        return sparse.csr_array((entries, indices, indptr), (self.n_items, len(self.weights)))

    def arguments(self) -> dict[str, Any]:
        return {"incidence": self._matrix(self._rows[2]), "weights": self.weights, "names": self.names}

    @cached_property
    def layers(self) -> list[Layer]:  # type: ignore[override]
        """Built on first use: greedy on a small input takes less time than building them."""
        strengths = self._matrix(self._strengths[2])
        is_dense = strengths.nnz > DENSE_ABOVE * self.n_items * len(self.weights)
        first = Layer(strengths.toarray() if is_dense else strengths, cap=1.0, smooth=not self.is_certain)
        return [first, Layer(self.weights[:, None])]

    def counts(self, x: np.ndarray) -> np.ndarray:
        """How often, or with what summed strength, the row x covers each element."""
        if np.shape(x) != (self.n_items,):  # the compiled loops check no index
            raise ValueError(f"expected one row of {self.n_items} items, got shape {np.shape(x)}")
        (items,) = x.nonzero()
        return loops.column_sums(*self._strengths, items, x[items].astype(float), len(self.weights))

    def worth_left(self, counts: np.ndarray) -> np.ndarray:
        """Of each element, to an item that would surely cover it."""
        return self.weights * (counts < 1 if self.is_certain else np.exp(-counts))

    def _evaluate(self, rows: Any, first_layer: int = 0) -> np.ndarray:
        if first_layer:
            return super()._evaluate(rows, first_layer)
        is_single = rows.shape[0] == 1 and not sparse.issparse(rows)
        counts = self.counts(rows[0])[None] if is_single else dense(rows @ self.layers[0].weight)
        return (np.minimum(counts, 1, out=counts) if self.is_certain else -np.expm1(-counts)) @ self.weights

    def flip_gains(self, x: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        counts, inside, gains = self.counts(x), x[candidates], np.empty(len(candidates))
        gains[~inside] = loops.gains_of(*self._rows, loops.COVER, self.worth_left(counts), candidates[~inside])
        if self.is_certain:
            gains[inside] = -loops.gains_of(*self._rows, loops.COVER, self.weights * (counts == 1), candidates[inside])
        elif inside.any():
            gains[inside] = super().flip_gains(x, candidates[inside])
        return gains

    def _supergradient(self, x: np.ndarray) -> np.ndarray:
        return loops.gains_of(*self._strengths, loops.COVER, self.worth_left(self.counts(x)), np.arange(self.n_items))

    def growth(self, x: np.ndarray) -> Growth:
        worth, starts = self.worth_left(self.counts(x)), self._rows[0]
        most_worth = worth.max(initial=0) * (1 + 1e-9)  # a sum of them may round upwards
        bounds = (starts[1:] - starts[:-1]) * most_worth  # for which no row is read
        return RowGrowth(self._rows, loops.COVER, worth, x, bounds)

    def program(self, negated: bool = False) -> Program | None:
        """An element counts at most as often as it is covered. Negated, it counts once any item covers it."""
        if not self.is_certain or len(self._rows[1]) > MAX_ENTRIES:
            return None
        pairs, elements = self._matrix(None).tocoo(), len(self.weights)
        if negated:
            forms = sparse.diags_array(self.weights[pairs.col]) @ one_each(pairs.row, self.n_items)
            return negated_maxima(forms, np.zeros(pairs.nnz), pairs.col, self.weights)
        return Program(-pairs.T, sparse.eye_array(elements), np.zeros(elements), self.weights)
