"""EDSFs as data: layers of non-negative weights, caps and minima."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from edsf_lib.functions.base import SetFunction, batches
from edsf_lib.functions.matrices import spread_rows
from edsf_lib.functions.program import MAX_ENTRIES, Program

DENSE_ABOVE = 0.05  # the share of non-zero weights from which dense products are faster


def dense(matrix: Any) -> np.ndarray:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


class Layer:
    """Maps inputs (..., d) to units (..., u), through p pieces.

    Piece j is z = inputs @ weight[:, j] + bias[j], limited to min(z, cap[j]) or, where smooth[j], to
    cap[j] * (1 - exp(-z / cap[j])). Each unit is the minimum of the next sizes[i] pieces.
    """

    def __init__(
        self,
        weight: Any,
        bias: ArrayLike = 0.0,
        cap: ArrayLike = np.inf,
        smooth: ArrayLike = False,
        sizes: ArrayLike | None = None,
    ) -> None:
        is_sparse = sparse.issparse(weight)
        self.weight = sparse.csr_array(weight, dtype=float) if is_sparse else np.array(weight, dtype=float)
        if self.weight.ndim != 2:
            raise ValueError(f"weights must be a matrix, got shape {self.weight.shape}")
        pieces = self.weight.shape[1]
        self.bias, self.cap = np.full(pieces, bias, float), np.full(pieces, cap, float)
        self.smooth = np.full(pieces, smooth, bool)
        self.sizes = np.ones(pieces, int) if sizes is None else np.array(sizes, int)
        entries: Any = self.weight.data if is_sparse else self.weight
        if not (entries.min(initial=0) >= 0 and entries.max(initial=0) < np.inf):
            raise ValueError("weights must be finite and non-negative")
        if not (np.isfinite(self.bias) & (self.cap >= 0)).all():
            raise ValueError("biases must be finite, and caps non-negative")
        if (self.smooth & ((self.cap == 0) | (self.cap == np.inf))).any():
            raise ValueError("a smooth piece needs a positive, finite cap")
        if self.sizes.ndim != 1 or self.sizes.sum() != pieces or (self.sizes < 1).any():
            raise ValueError(f"sizes must divide the {pieces} pieces among units")
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.has_minimum, self.has_smooth = len(self.sizes) < pieces, bool(self.smooth.any())

    def pieces(self, z: np.ndarray) -> np.ndarray:
        limited = np.minimum(z, self.cap)
        if self.has_smooth:
            cap = self.cap[self.smooth]
            limited[..., self.smooth] = -cap * np.expm1(z[..., self.smooth] / -cap)
        return limited

    def units(self, pieces: np.ndarray) -> np.ndarray:
        return np.minimum.reduceat(pieces, self.starts, axis=-1) if self.has_minimum else pieces

    def arguments(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("weight", "bias", "cap", "smooth", "sizes")}

    def __call__(self, inputs: Any) -> np.ndarray:
        return self.units(self.pieces(dense(inputs @ self.weight) + self.bias))


class ConcaveNetwork(SetFunction):
    """An EDSF: monotone and concave by construction, and submodular if it takes no minimum.

    Sums and caps distribute over minima, so any stack of layers is a minimum of DSFs.
    """

    def __init__(self, layers: Sequence[Layer], names: Iterable[Hashable] | None = None) -> None:
        self.layers = list(layers)
        items = self.layers[0].weight.shape[0] if names is None else names
        self._declare(items, submodular=not any(layer.has_minimum for layer in self.layers))
        given = [self.n_items] + [len(layer.sizes) for layer in self.layers]
        taken = [layer.weight.shape[0] for layer in self.layers] + [1]
        if given != taken:
            raise ValueError(f"the layers do not fit together: they give {given} values and take {taken}")
        self._widest = max(layer.weight.shape[1] for layer in self.layers)

    def _declare(self, items: int | Iterable[Hashable], submodular: bool) -> None:
        super().__init__(
            self._evaluate, items, monotone=True, submodular=submodular, concave=True, gradient=self._supergradient
        )

    def arguments(self) -> dict[str, Any]:
        return {"layers": self.layers, "names": self.names}

    def rearranged(self, columns: ArrayLike, items: Any) -> ConcaveNetwork:
        first, *later = self.layers
        weight, names = spread_rows(first.weight, columns, items)
        return ConcaveNetwork([Layer(weight, first.bias, first.cap, first.smooth, first.sizes), *later], names)

    def _row_width(self, rows: Any) -> int:
        return self._widest + (0 if sparse.issparse(rows) else self.n_items)

    def _evaluate(self, rows: Any, first_layer: int = 0) -> np.ndarray:
        for layer in self.layers[first_layer:]:
            rows = layer(rows)
        return rows[:, 0]

    def flip_gains(self, x: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        first = self.layers[0]
        values = np.empty(len(candidates))
        z = x @ first.weight + first.bias
        for part in batches(len(candidates), self._widest):
            flipped = candidates[part]
            moved = z + np.where(x[flipped], -1.0, 1.0)[:, None] * dense(first.weight[flipped])
            values[part] = self._evaluate(first.units(first.pieces(moved)), first_layer=1)
        return values - self(x)

    def _supergradient(self, x: np.ndarray) -> np.ndarray:
        slopes = []
        for layer in self.layers:
            z = layer.weight.T @ x + layer.bias
            pieces = layer.pieces(z)
            x = layer.units(pieces)
            slope = (z < layer.cap).astype(float)
            if layer.has_smooth:
                slope[layer.smooth] = 1 - pieces[layer.smooth] / layer.cap[layer.smooth]
            if layer.has_minimum:  # tied pieces share their unit's slope
                lowest = (pieces == x.repeat(layer.sizes)).astype(float)
                slope *= lowest / np.add.reduceat(lowest, layer.starts).repeat(layer.sizes)
            slopes.append(slope)
        gradient = np.ones(1)
        for layer, slope in zip(self.layers[::-1], slopes[::-1]):
            gradient = layer.weight @ (gradient.repeat(layer.sizes) * slope)
        return gradient

    def program(self, negated: bool = False) -> Program | None:
        """A unit only needs to stay below each of its pieces, because maximising pushes it up against them.

        Each unit is rescaled to [0, 1], so that the solver's tolerances mean the same at any scale.
        """
        entries = sum((layer.weight != 0).sum() for layer in self.layers)
        if negated or entries > MAX_ENTRIES or any(layer.has_smooth for layer in self.layers):
            return None
        low, span = np.zeros(self.n_items), np.ones(self.n_items)
        blocks, limits = [], []
        for depth, layer in enumerate(self.layers):
            next_low, next_span = layer(low), layer(low + span) - layer(low)
            unit = np.arange(len(layer.sizes)).repeat(layer.sizes)
            scale = np.where(next_span > 0, next_span, 1.0)[unit]
            row: list = [None] * (len(self.layers) + 1)
            row[depth] = -sparse.diags_array(1 / scale) @ sparse.csr_array(layer.weight.T).multiply(span)
            row[depth + 1] = sparse.eye_array(len(layer.sizes), format="csr")[unit]
            blocks.append(row)
            limits.append(np.maximum(low @ layer.weight + layer.bias - next_low[unit], 0) / scale)
            low, span = next_low, next_span
        matrix, n = sparse.block_array(blocks, format="csc"), self.n_items
        worth = np.append(np.zeros(matrix.shape[1] - n - 1), span)
        return Program(matrix[:, :n], matrix[:, n:], np.concatenate(limits), worth, low[0])


def weighted_sum(
    networks: Sequence[ConcaveNetwork],
    weights: ArrayLike,
    offset: float = 0.0,
    names: Iterable[Hashable] | None = None,
) -> ConcaveNetwork:
    """offset + the sum of weights[i] * networks[i], as one network."""
    depth = max(len(network.layers) for network in networks)
    identity = Layer([[1.0]])  # carries a shallow network's value through the remaining levels
    layers = []
    for level in range(depth):
        parts = [net.layers[level] if level < len(net.layers) else identity for net in networks]
        blocks = [sparse.csr_array(part.weight) for part in parts]
        weight = sparse.block_diag(blocks) if level else sparse.hstack(blocks)
        if weight.nnz > DENSE_ABOVE * weight.shape[0] * weight.shape[1]:
            weight = weight.toarray()
        fields = ("bias", "cap", "smooth", "sizes")
        layers.append(Layer(weight, *(np.concatenate([getattr(p, name) for p in parts]) for name in fields)))
    return ConcaveNetwork([*layers, Layer(np.reshape(weights, (-1, 1)), offset)], names)
