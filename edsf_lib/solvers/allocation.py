"""Sharing items among bidders so that their total value is greatest."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import LinearConstraint

from edsf_lib.functions.base import SetFunction, as_set_function
from edsf_lib.functions.network import ConcaveNetwork, Layer
from edsf_lib.functions.sampling import all_sets
from edsf_lib.solvers import bounds, milp
from edsf_lib.solvers.incumbent import ASCENT_SHARE, POLISH_SHARE, Incumbent, deadline_after

EXACT_UP_TO = 16
VECTORISED_BITS = 8  # the dynamic programme handles all splits of this many items in one array


@dataclass(frozen=True)
class Allocation:
    """One bundle per bidder, and their total value. No feasible allocation exceeds `upper_bound`."""

    bundles: list[list]
    value: float
    upper_bound: float


def allocate(
    bidders: Sequence[Any],
    caps: int | Sequence[int] | None = None,
    *,
    items: int | Iterable[Hashable] | None = None,
    method: str = "auto",
    time_limit: float = 10.0,
) -> Allocation:
    """Give each item to one bidder, maximising the sum of their values.

    `caps` limits bundle sizes, with one number for all or one each. Items stay out only when every cap
    is reached. `items`, `method` and `time_limit` are as in `select`; "auto" solves up to 16 items by
    dynamic programming over subsets.
    """
    deadline = deadline_after(time_limit, method)
    functions = _same_items(bidders, items)
    named = functions[0]
    count, n = len(functions), named.n_items
    limits = np.asarray(n if caps is None else caps)
    if limits.dtype.kind not in "iu" or limits.shape not in ((), (count,)) or (limits < 0).any():
        raise ValueError(f"caps must be one whole number, 0 or more, or one for each of {count} bidders")
    limits = np.full(count, np.minimum(limits, n))
    if limits.sum() < n:  # a bidder who values nothing takes what is left over
        functions.append(ConcaveNetwork([Layer(np.zeros((n, 1)))]))
        limits = np.append(limits, n - limits.sum())

    best = Incumbent(lambda x: welfare(functions, x), _greedy(functions, limits), deadline)
    _bound(functions, best)
    if method == "auto" and n <= EXACT_UP_TO:
        _dynamic_programme(functions, limits, best)
    if method != "greedy":
        _search(functions, limits, best)
    if method == "auto" and best.unsettled and (networks := milp.linear_networks(functions)):
        one_owner = LinearConstraint(sparse.hstack([sparse.eye_array(n)] * len(networks)), 1, 1)
        capped = LinearConstraint(sparse.block_diag([np.ones((1, n))] * len(networks)), ub=limits)
        x, bound = milp.maximise(networks, [one_owner, capped], deadline)
        if x is not None:
            best.offer(x)
        best.limit(bound)
    return Allocation([named.members(row) for row in best.x[:count]], best.value, best.bound)


def welfare(functions: Sequence[SetFunction], x: np.ndarray) -> Any:
    """The total value of allocations x, shape (..., bidders, n)."""
    return sum(f(x[..., bidder, :]) for bidder, f in enumerate(functions))


def _same_items(bidders: Sequence[Any], items: Any) -> list[SetFunction]:
    """The bidders as set functions over the first one's items, in its order."""
    if not len(bidders):
        raise ValueError("there are no bidders")
    if items is None:  # plain callables take their items from another bidder
        described = (as_set_function(b) for b in bidders if isinstance(b, SetFunction) or hasattr(b, "as_function"))
        items = next((f.names or f.n_items for f in described), None)
    first, *others = (as_set_function(bidder, items) for bidder in bidders)
    aligned = [first]
    for number, f in enumerate(others, 1):
        ours, theirs = (set(g.names or range(g.n_items)) for g in (first, f))
        if ours != theirs:
            odd = sorted(ours ^ theirs, key=str)[:6]
            raise ValueError(f"bidders 0 and {number} have different items: only one of them has {odd}")
        order = np.array(f.positions(first.names or range(first.n_items)))
        aligned.append(f if (np.diff(order) > 0).all() else _reordered(f, order))
    return aligned


def _reordered(f: SetFunction, order: np.ndarray) -> SetFunction:
    if isinstance(f, ConcaveNetwork):
        old = f.layers[0]
        return ConcaveNetwork([Layer(old.weight[order], old.bias, old.cap, old.smooth, old.sizes), *f.layers[1:]])
    back = np.argsort(order)
    return SetFunction(lambda X: f(X[:, back]), f.n_items, monotone=f.monotone, submodular=f.submodular)


def _greedy(functions: list[SetFunction], caps: np.ndarray) -> np.ndarray:
    """Repeatedly give the free item that adds most to the bidder it adds most to."""
    free, room = np.ones(functions[0].n_items, bool), caps.tolist()
    growths = [f.growth(~free) for f in functions]
    for _ in range(len(free)):
        bids = {bidder: growth.best(free) for bidder, growth in enumerate(growths) if room[bidder]}
        bidder, item = max(bids.items(), key=lambda bid: growths[bid[0]].gains[bid[1]])
        growths[bidder].add(item)
        free[item] = False
        room[bidder] -= 1
    return np.array([growth.x for growth in growths])


def _highest_bidder(slopes: np.ndarray) -> np.ndarray:
    return np.arange(len(slopes))[:, None] == slopes.argmax(0)


def _bound(functions: list[SetFunction], best: Incumbent) -> None:
    nothing = np.zeros_like(best.x[0])
    if len(functions) == 1:
        return best.limit(best.value)
    options = [list(bounds.planes(f, row, nothing, ~nothing)) for f, row in zip(functions, best.x)]
    if not all(options):  # nothing is known of some bidder
        return
    for choice in range(max(map(len, options))):
        heights, slopes = zip(*(planes[min(choice, len(planes) - 1)] for planes in options))
        best.limit(sum(heights) + np.max(slopes, axis=0).sum())


def _subset_pairs(bits: int) -> tuple[np.ndarray, np.ndarray]:
    """Every mask with every submask of it, ordered by mask."""
    masks = np.arange(2**bits)
    whole, part = np.nonzero(masks[:, None] & masks == masks)
    return whole, part


def _best_split(a: np.ndarray, b: np.ndarray, n: int) -> np.ndarray:
    """For each set S, the greatest a[T] + b[S - T]: 3^n sums, the low bits vectorised."""
    low = min(n, VECTORISED_BITS)
    whole, part = _subset_pairs(low)
    rest = whole ^ part
    starts = np.searchsorted(whole, np.arange(2**low))
    a, b = a.reshape(-1, 2**low), b.reshape(-1, 2**low)
    result = np.full_like(a, -np.inf)
    for high, high_part in zip(*_subset_pairs(n - low)):
        sums = a[high_part].take(part) + b[high ^ high_part].take(rest)
        np.maximum(result[high], np.maximum.reduceat(sums, starts), out=result[high])
    return result.ravel()


def _dynamic_programme(functions: list[SetFunction], caps: np.ndarray, best: Incumbent) -> None:
    n = functions[0].n_items
    sets, masks = all_sets(n), np.arange(2**n)
    tables: list[np.ndarray] = []
    totals: list[np.ndarray] = []  # totals[b][S]: the best that bidders 0..b make of S
    for bidder, (f, cap) in enumerate(zip(functions, caps)):
        if not best.unsettled:
            return
        within_cap = sets.sum(1) <= cap
        table = np.full(2**n, -np.inf)
        table[within_cap] = f(sets[within_cap])
        tables.append(table)
        if bidder < len(functions) - 1:
            totals.append(_best_split(totals[-1], table, n) if totals else table)
    left, bundles = masks[-1], []
    for table, earlier in zip(tables[:0:-1], totals[::-1]):
        parts = masks[masks & left == masks]
        bundles.append(parts[(table[parts] + earlier[left ^ parts]).argmax()])
        left ^= bundles[-1]
    best.offer(sets[[left, *bundles[::-1]]].astype(bool))
    best.limit(best.value)


def _search(functions: list[SetFunction], caps: np.ndarray, best: Incumbent) -> None:
    # Complements hide from greedy and from single moves, so try each bidder taking all.
    for bidder in np.flatnonzero(caps >= best.x.shape[1]):
        if best.unsettled:
            best.offer(np.outer(np.arange(len(caps)) == bidder, np.ones_like(best.x[0])))
    _trade(functions, caps, best)
    if best.unsettled and all(f.concave and f.gradient for f in functions):
        x, bound = bounds.relax(functions, best.x, _highest_bidder, best.share_of_time(ASCENT_SHARE))
        best.limit(bound)
        rounded = _highest_bidder(x)
        if (rounded.sum(1) <= caps).all():
            other = Incumbent(best.objective, rounded, best.share_of_time(POLISH_SHARE))
            other.limit(best.bound)
            _trade(functions, caps, other)
            best.offer(other.x)


def _trade(functions: list[SetFunction], caps: np.ndarray, best: Incumbent) -> None:
    """Hand one item over, for nothing or for the best item in return, until no such trade helps."""
    improved = True
    while improved:
        improved = False
        for giver, taker in permutations(range(len(functions)), 2):
            for item in np.flatnonzero(best.x[giver]):
                if not best.unsettled:
                    return
                x, returns = best.x.copy(), np.flatnonzero(best.x[taker])
                x[[giver, taker], item] = False, True
                gains = sum(functions[b].flip_gains(x[b], returns) for b in (giver, taker))
                if len(returns) and (np.max(gains) > 0 or len(returns) == caps[taker]):
                    x[[giver, taker], returns[np.argmax(gains)]] = True, False
                if x[taker].sum() <= caps[taker] and best.offer(x):
                    improved = True
