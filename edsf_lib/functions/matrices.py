"""The matrices that define set functions: their checks, and greedy over their rows."""

from collections.abc import Hashable, Iterable
from math import isqrt
from typing import Any

import numpy as np
from scipy import sparse

from edsf_lib.functions import row_loops as loops
from edsf_lib.functions.base import Growth, SetFunction


def checked_matrix(given: Any, what: str, highest: float = np.inf) -> Any:
    """A C-ordered array, or a CSR matrix with no entry stored twice. The input is not copied if it is one."""
    if not sparse.issparse(given):
        given = np.asarray(given)
        is_native = given.dtype.kind in "biu" or given.dtype in (np.float32, np.float64)
        given = np.asarray(given, dtype=None if is_native else float, order="C")
    if given.ndim != 2 or not given.shape[0]:
        raise ValueError(f"{what} must be a matrix with a row for each item, got shape {given.shape}")
    if sparse.issparse(given) and not (given.format == "csr" and given.has_canonical_format):
        given = sparse.csr_array(given, copy=True)
        given.sum_duplicates()
    entries = given.data if sparse.issparse(given) else given
    low, high = entries.min(initial=0), entries.max(initial=0)
    if not (low >= 0 and high <= highest and high < np.inf):
        wanted = "finite and non-negative" if highest == np.inf else f"between 0 and {highest:g}"
        raise ValueError(f"{what} must be {wanted}, found {high if low >= 0 else low}")
    return given


def item_names(given: Any, names: Iterable[Hashable] | None, count: int) -> int | list[Hashable]:
    """The names, or else a DataFrame's index, or else the number of rows."""
    if names is None and not hasattr(given, "columns"):
        return count
    names = list(given.index if names is None else names)
    if len(names) != count:
        raise ValueError(f"expected {count} names, one per item, got {len(names)}")
    return names


def spread_rows(matrix: Any, places: Any, items: int | list[Hashable]) -> tuple[Any, list[Hashable] | None]:
    """The matrix with its rows moved to those places among the items, and the items' names."""
    count, names = (items, None) if isinstance(items, int) else (len(items), items)
    return sparse.eye_array(count, format="csc")[:, places] @ matrix, names


def item_rows(matrix: Any) -> tuple:
    """The starts, columns and entries that `row_loops` reads."""
    if sparse.issparse(matrix):
        return matrix.indptr, matrix.indices, matrix.data
    return np.arange(len(matrix) + 1) * matrix.shape[1], None, matrix.ravel()


class RowGrowth(Growth):
    """Compiled lazy greedy, from the `state` of the set x. `gains` may give upper bounds on the items' gains."""

    def __init__(self, rows: tuple, kind: int, state: np.ndarray, x: np.ndarray, gains: Any = None) -> None:
        self.matrix, self.x = (*rows, kind, state), x.copy()
        self.gains = np.full(len(x), np.inf) if gains is None else gains
        self.tops = np.full(isqrt(len(x)), np.inf)

    def gains_of(self, items: np.ndarray) -> np.ndarray:
        return loops.gains_of(*self.matrix, items)

    def best(self, allowed: np.ndarray, costs: np.ndarray | None = None) -> int:
        return loops.best_item(*self.matrix, self.gains, self.tops, allowed, costs, np.inf)

    def add(self, item: int) -> None:
        self.x[item] = True
        loops.add(*self.matrix, np.array([item]))

    def add_best(self, allowed: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        order = loops.add_best_items(*self.matrix, self.gains, self.tops, allowed & ~self.x, count)
        self.x[order] = True
        return order, self.gains[order]


class RowFunction(SetFunction):
    """A function whose growth is compiled, and so knows fastest what outside items would add."""

    def flip_gains(self, x: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        gains, inside = self.growth(x).gains_of(candidates), x[candidates]
        if inside.any():
            gains[inside] = super().flip_gains(x, candidates[inside])
        return gains
