"""Random set functions of every kind that the solvers treat differently."""

import numpy as np
import pytest
from hypothesis import strategies
from scipy import sparse

from edsf_lib import Bids, Coverage, FacilityLocation, FeatureBased, SetFunction
from edsf_lib.functions.network import ConcaveNetwork, Layer

seeds = strategies.integers(0, 2**31)


def network(n, rng, smooth=False, minimum=True):
    first = Layer(
        rng.random((n, 6)) * (rng.random((n, 6)) < 0.6),
        bias=rng.normal(0, 0.3, 6),
        cap=rng.uniform(0.5, 2, 6),
        smooth=smooth & (rng.random(6) < 0.7),
        sizes=[1, 2, 3] if minimum else None,
    )
    second = Layer(rng.random((len(first.sizes), 3)), rng.normal(size=3), sizes=[3] if minimum else None)
    scale = 10.0 ** rng.integers(-6, 7)
    return ConcaveNetwork([first, second, Layer(scale * rng.random((len(second.sizes), 1)))])


def table(n, rng):
    values = rng.normal(size=2**n)
    return SetFunction(lambda X: values[(X @ 2 ** np.arange(n)).astype(int)], n)


def cut(n, rng):
    weights = np.triu(rng.random((n, n)), 1)
    return SetFunction(lambda X: (X @ (weights + weights.T) * (1 - X)).sum(-1), n, submodular=True)


def increasing_returns(n, rng):
    weights = rng.random(n)
    return SetFunction(lambda X: (X @ weights) ** 3, n, monotone=True)


def concave_hill(n, rng):
    weights = rng.normal(size=n)
    return SetFunction(
        lambda X: -((X @ weights - 1) ** 2), n, concave=True, gradient=lambda x: -2 * (x @ weights - 1) * weights
    )


def patchy(n, rng):
    """Numbers from 0 to 1, with many of each end."""
    return rng.uniform(-1, 1.3, (n, 6)).clip(0, 1)


def bids(n, rng):
    return Bids([(np.flatnonzero(rng.random(n) < 0.35), rng.random()) for _ in range(rng.integers(6))], n)


KINDS = {
    "coverage": lambda n, rng: Coverage(rng.random((n, 12)) < 0.3, rng.random(12)),
    "chances": lambda n, rng: Coverage(patchy(n, rng), rng.random(6)),
    "facilities": lambda n, rng: FacilityLocation(patchy(n, rng)),
    "sparse facilities": lambda n, rng: FacilityLocation(sparse.csr_array(patchy(n, rng))),
    "roots": lambda n, rng: FeatureBased(patchy(n, rng)),
    "sparse logarithms": lambda n, rng: FeatureBased(sparse.csr_array(patchy(n, rng)), "log"),
    "bids": bids,
    "edsf": network,
    "smooth edsf": lambda n, rng: network(n, rng, smooth=True),
    "dsf": lambda n, rng: network(n, rng, minimum=False),
    "table": table,
    "cut": cut,
    "increasing returns": increasing_returns,
    "concave hill": concave_hill,
}
LINEAR = ("coverage", "facilities", "sparse facilities", "bids", "edsf", "dsf")  # HiGHS can maximise these
LINEAR_BOTH_WAYS = LINEAR[:4]


def check_answers(solve, optimum, noise, linear, brute_force_off):
    """Every route gives score <= optimum <= bound, and the exact routes close the gap. `solve` gives both."""
    greedy, search, exact = (solve(method) for method in ("greedy", "search", "auto"))
    with brute_force_off:
        large = solve("auto")
    for score, bound in (greedy, search, exact, large):
        assert greedy[0] - noise <= score <= optimum + noise
        assert bound >= max(optimum - noise, score)
    for answer in (exact, large) if linear else (exact,):
        assert answer == pytest.approx((optimum, optimum), abs=1000 * noise)
