"""Facility location and feature-based selection against their peers, package bids, and the time limit."""

from functools import partial

from measure import duration, report, timed  # isort: skip

import numpy as np
from apricot import FeatureBasedSelection
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel
from submodlib_peer import time_submodlib

from edsf_lib import Bids, Coverage, FacilityLocation, FeatureBased, SetFunction, allocate, select
from edsf_lib.functions.sampling import indicator

K = 100
rng = np.random.default_rng(76)


def ours(kind, matrix):
    return select(kind(matrix), K, method="greedy").items


def with_submodlib(similarity):
    return time_submodlib("facility location", similarity, K, repeats=3)


def with_apricot(features):
    def greedy(optimizer):
        return FeatureBasedSelection(K, optimizer=optimizer).fit(features).ranking

    return min((timed(partial(greedy, way), 2) for way in ("two-stage", "lazy", "naive")), key=lambda found: found[0])


def race(name, kind, matrix, peer, run):
    mine, items = timed(partial(ours, kind, matrix), 5)
    theirs, their_items = run(matrix)
    values = [kind(matrix)(indicator(chosen, len(matrix))) for chosen in (items, their_items)]
    return {
        "input": name,
        "ours": duration(mine),
        "peer": f"{peer}: {duration(theirs)}",
        "speed-up": f"{theirs / mine:.1f}×",
        "our value / its value": f"{values[0] / values[1]:.4f}",
    }


def random_bids(bidders, each, items, sizes, by_size=True):
    """A bid is worth the sum or else the mean of its items' common values, times a factor of the bidder's own."""
    common = rng.uniform(1, 10, items)
    packages = [[rng.choice(items, rng.integers(*sizes), replace=False) for _ in range(each)] for _ in range(bidders)]
    combine = np.sum if by_size else np.mean
    return [Bids([(p, combine(common[p]) * rng.uniform(1, 2)) for p in own], items) for own in packages]


rows = []
for n in (1000, 3000, 10_000):
    similarity = rbf_kernel(rng.normal(size=(n, 20))).astype(np.float32)
    rows.append(race(f"facility location, {n:,} points", FacilityLocation, similarity, "submodlib-py", with_submodlib))
features = rng.exponential(size=(100_000, 25))
rows.append(race("feature-based, 100,000 rows of 25", FeatureBased, features, "apricot-select", with_apricot))
report("functions", rows)

rows = []
for bidders, each, sizes, by_size in [
    (1000, 1, (1, 7), True),
    (200, 5, (1, 7), False),
    (50, 20, (1, 11), False),
    (200, 5, (3, 7), True),
]:
    seconds, deal = timed(partial(allocate, random_bids(bidders, each, 100, sizes, by_size)))
    what = f"100 items; {bidders:,} bidders with {each} each, on {sizes[0]} to {sizes[1] - 1} items"
    what += ", worth more the larger" * by_size
    rows.append([what, f"{100 * (deal.upper_bound / deal.value - 1):.1f}%", duration(seconds)])
markets = [random_bids(5, 4, 30, (3, 7)) for _ in range(10)]
seconds, deals = timed(lambda: [allocate([SetFunction(f, 30) for f in market]) for market in markets])
gap = np.mean([allocate(market).value / deal.value - 1 for market, deal in zip(markets, deals)])
rows.append(
    ["30 items; 5 bidders with 4 each, as plain callables (mean of 10)", f"{100 * gap:.1f}%", duration(seconds / 10)]
)
coverage = Coverage(sparse.random_array((20_000, 4000), density=0.001, rng=rng) > 0)
seconds, best = timed(lambda: select(coverage, K, time_limit=1))
rows.append(
    [
        "coverage, 20,000 items, with `time_limit=1`",
        f"{100 * (best.upper_bound / best.value - 1):.1f}%",
        duration(seconds),
    ]
)
report("bids", [dict(zip(["problem", "gap", "time"], row)) for row in rows])
