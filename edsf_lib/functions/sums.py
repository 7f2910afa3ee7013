"""Sums of set functions with weights of either sign."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from edsf_lib.functions.base import SetFunction
from edsf_lib.functions.network import ConcaveNetwork, Layer, weighted_sum


class Sum(SetFunction):
    """sum_i weights[i] * parts[i](x[columns]). Nothing is known of its shape."""

    def __init__(
        self,
        parts: Sequence[SetFunction],
        weights: ArrayLike,
        items: int | Iterable[Hashable] | None = None,
        columns: ArrayLike | None = None,
    ) -> None:
        super().__init__(self._evaluate, parts[0].n_items if items is None else items)
        self.parts, self.weights = list(parts), np.array(weights, float)
        self.columns = np.arange(self.n_items) if columns is None else np.array(columns, int)

    def arguments(self) -> dict[str, Any]:
        return {"parts": self.parts, "weights": self.weights, "items": self.items, "columns": self.columns}

    def _evaluate(self, rows: Any) -> np.ndarray:
        rows = rows[:, self.columns]
        return self.weights @ [part(rows) for part in self.parts]

    def rearranged(self, columns: ArrayLike, items: int | Iterable[Hashable]) -> Sum:
        return Sum(self.parts, self.weights, items, np.asarray(columns)[self.columns])


def combine(parts: Sequence[Any], weights: Sequence[float], offset: float = 0.0) -> ConcaveNetwork | Sum:
    """offset + sum_i weights[i] * parts[i]: as one EDSF, if all parts are EDSFs and no weight is negative."""
    if all(isinstance(part, ConcaveNetwork) for part in parts) and min(weights) >= 0:
        return weighted_sum(parts, weights, offset)
    return Sum([*parts, constant(parts[0].n_items, offset)], [*weights, 1])


def constant(n_items: int, value: float) -> ConcaveNetwork:
    return ConcaveNetwork([Layer(np.zeros((n_items, 1)), value)])


def with_empty_set_at(f: SetFunction, value: float) -> ConcaveNetwork | Sum:
    """The same function of every set but the empty one, with its items unnamed."""
    step = float(f(np.zeros(f.n_items))) - value
    any_item = ConcaveNetwork([Layer(np.ones((f.n_items, 1)), cap=1)])
    return combine([f, any_item], [1, step], -step)
