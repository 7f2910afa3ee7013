"""The paper's two welfare algorithms. Both return shares (bidders, n) whose columns sum to 1."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from edsf_lib.functions.base import SetFunction
from edsf_lib.functions.coverage import Coverage


def project_columns(points: np.ndarray) -> np.ndarray:
    """The nearest point of the probability simplex to each column."""
    totals = np.sort(points, axis=0)[::-1].cumsum(0)
    threshold = ((totals - 1) / np.arange(1, len(points) + 1)[:, None]).max(0)
    return np.maximum(points - threshold, 0)


def gradient_ascent(bidders: Sequence[SetFunction], steps: int = 5000, rate: float = 0.001) -> np.ndarray:
    """Algorithm 1 up to its rounding: projected ascent from equal shares. It has no guarantee."""
    gradients = [f.gradient for f in bidders if f.gradient]
    if len(gradients) < len(bidders):
        raise ValueError("gradient ascent needs a gradient for every bidder")
    shares = np.full((len(bidders), bidders[0].n_items), 1 / len(bidders))
    for _ in range(steps):
        shares = project_columns(shares + rate * np.array([g(row) for g, row in zip(gradients, shares)]))
    return shares


def continuous_greedy(
    bidders: Sequence[SetFunction], rng: np.random.Generator, steps: int = 100, samples: int = 10
) -> np.ndarray:
    """Vondrák (2008), from values alone: steps * samples * (n + 1) of them for each bidder.

    With enough steps and samples, rounding keeps 1 - 1/e of the optimum for monotone submodular bidders.
    """
    n = bidders[0].n_items
    shares = np.zeros((len(bidders), n))
    additions = np.eye(n + 1, n, dtype=bool)  # each item in turn, and then none
    for _ in range(steps):
        drawn = rng.random((len(bidders), samples, 1, n)) < shares[:, None, None]
        values = np.array([f(sets | additions).mean(0) for f, sets in zip(bidders, drawn)])
        gains = values[:, :n] - values[:, n:]
        shares[gains.argmax(0), np.arange(n)] += 1 / steps
    return shares


def round_shares(shares: np.ndarray, rng: np.random.Generator, draws: int = 1) -> np.ndarray:
    """Give each item to a bidder drawn from its column. Returns allocations (draws, bidders, n)."""
    owners = (rng.random((draws, 1, shares.shape[1])) >= shares.cumsum(0)[:-1]).sum(1)
    return owners[:, None] == np.arange(len(shares))[:, None]


def relaxed_optimum(bidders: Sequence[Coverage]) -> float:
    """The best that shares can be worth, by a linear program in them and in how far each element is covered."""
    n = bidders[0].n_items
    reach = sparse.block_diag([sparse.csr_array(f.layers[0].weight.T) for f in bidders])
    elements, shares = reach.shape
    owners = sparse.hstack([sparse.eye_array(n)] * len(bidders))
    rules = sparse.block_array([[-reach, sparse.eye_array(elements)], [owners, None]])
    limits = np.repeat([0, 1], [elements, n])
    worth = np.concatenate([np.zeros(shares), *(f.weights for f in bidders)])
    return -linprog(-worth, rules, limits, bounds=(0, 1)).fun


class Counted(SetFunction):
    """f, with a count of the sets that it has valued and the gradients that it has taken."""

    def __init__(self, f: SetFunction) -> None:
        super().__init__(self._value, f.n_items, gradient=self._slope)
        self.f, self.evaluations = f, 0

    def _value(self, rows: np.ndarray) -> np.ndarray:
        self.evaluations += len(rows)
        return self.f(rows)

    def _slope(self, x: np.ndarray) -> np.ndarray:
        self.evaluations += 1
        return self.f.gradient(x)  # type: ignore[misc]
