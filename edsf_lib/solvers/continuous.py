"""The paper's two welfare algorithms. Both return shares (bidders, n) whose columns sum to 1."""

from collections.abc import Sequence

import numpy as np

from edsf_lib.functions.base import SetFunction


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
    shares, additions = np.zeros((len(bidders), n)), np.eye(n + 1, n, dtype=bool)
    for _ in range(steps):
        drawn = rng.random((len(bidders), samples, 1, n)) < shares[:, None, None]
        values = np.array([f(sets | additions).mean(0) for f, sets in zip(bidders, drawn)])
        shares[(values[:, :n] - values[:, n:]).argmax(0), np.arange(n)] += 1 / steps
    return shares


def round_shares(shares: np.ndarray, rng: np.random.Generator, draws: int = 1) -> np.ndarray:
    """Give each item to a bidder drawn from its column. Returns allocations (draws, bidders, n)."""
    owners = (rng.random((draws, 1, shares.shape[1])) >= shares.cumsum(0)[:-1]).sum(1)
    return owners[:, None] == np.arange(len(shares))[:, None]
