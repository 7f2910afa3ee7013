"""Sharing items among bidders so that their total value is greatest."""

import warnings
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from edsf_lib.functions.base import SetFunction, as_set_function
from edsf_lib.functions.items import aligned
from edsf_lib.functions.sampling import all_sets
from edsf_lib.functions.sums import constant
from edsf_lib.solvers import milp
from edsf_lib.solvers.callables import remembering, until
from edsf_lib.solvers.incumbent import BEFORE_HIGHS_SHARE, Incumbent, deadline_after, share_of_time
from edsf_lib.solvers.limits import is_count
from edsf_lib.solvers.market import Market, welfare
from edsf_lib.solvers.subsets import best_bundles

EXACT_UP_TO = 16  # items
EXACT_STEPS = 1e9  # the most that the dynamic programme may take, about a second's worth, if HiGHS could do the work
MAIN_SHARE = 0.5  # of the time, for the allocation itself when payments are to follow


class UnprovedPaymentsWarning(UserWarning):
    """Payments rest on allocations that were not proved optimal, so bidding truthfully may not be best."""


@dataclass(frozen=True)
class Allocation:
    """A bundle for each bidder, and their total value. No allowed allocation exceeds `upper_bound`.

    `bundles` and `payments` are dicts if the bidders came in one, and else lists. `payments_proved` says that
    every allocation behind the payments was proved optimal.
    """

    bundles: Any
    value: float
    upper_bound: float
    payments: Any = field(default=None, repr=False)
    payments_proved: bool | None = field(default=None, repr=False)


def allocate(
    bidders: Sequence[Any] | Mapping[Hashable, Any],
    caps: Any = None,
    *,
    assign_all: bool = False,
    payments: bool = False,
    items: int | Iterable[Hashable] | None = None,
    method: str = "auto",
    time_limit: float = 10.0,
) -> Allocation:
    """Give each item to at most one bidder, maximising the sum of their values.

    `bidders` is a list, or a dict by name. `caps` limits bundle sizes: one number for all, or one for each, in order
    or by name. An item stays out only if every cap is reached or, unless `assign_all`, it would lower the welfare.
    With `payments`, each bidder pays what its presence costs the others (the VCG rule). `items`, `method` and
    `time_limit` are as in `select`; "auto" solves up to 16 items by dynamic programming over subsets.

    The payments' own allocations share the `time_limit`. If one is not proved optimal, there is a warning.

    >>> rooms = ["attic", "cellar"]
    >>> bidders = {"Ann": Bids([(rooms, 10)], rooms), "Bob": Bids([(["attic"], 7)], rooms)}
    >>> deal = allocate(bidders, payments=True)
    >>> deal
    Allocation(bundles={'Ann': ['attic', 'cellar'], 'Bob': []}, value=10.0, upper_bound=10.0)
    >>> deal.payments
    {'Ann': 7.0, 'Bob': 0.0}
    """
    deadline = deadline_after(time_limit, method)
    names, given = named_bidders(bidders)
    with remembering(same_items(given, items)) as functions:
        limits = bundle_caps(caps, names or range(len(given)), functions[0].n_items)
        solve = partial(_solve, assign_all=assign_all, method=method)
        best = solve(functions, limits, deadline=share_of_time(deadline, MAIN_SHARE) if payments else deadline)
        prices, proved = _vcg(functions, limits, best, solve, deadline) if payments else (None, None)
    bundles = [functions[0].members(row) for row in best.x[: len(functions)]]
    return Allocation(by_bidder(names, bundles), best.value, best.bound(), by_bidder(names, prices), proved)


def named_bidders(bidders: Any) -> tuple[list[Hashable] | None, list[Any]]:
    """Their names, if they have any, and the bidders."""
    if not len(bidders):
        raise ValueError("there are no bidders")
    if not hasattr(bidders, "keys"):
        return None, list(bidders)
    return list(bidders.keys()), [bidder for _, bidder in bidders.items()]


def by_bidder(names: list[Hashable] | None, entries: list | None) -> Any:
    return entries if names is None or entries is None else dict(zip(names, entries))


def bundle_caps(caps: Any, names: Sequence[Hashable], n: int) -> np.ndarray:
    caps = n if caps is None else aligned(caps, names, "caps", "bidders")
    each = list(caps) if np.iterable(caps) else [np.asarray(caps)[()]] * len(names)
    if len(each) != len(names) or not all(map(is_count, each)):
        raise ValueError(f"caps must be one whole number, 0 or more, or one for each of {len(names)} bidders")
    return np.array([min(int(cap), n) for cap in each])


def same_items(bidders: Sequence[Any], items: Any) -> list[SetFunction]:
    """The bidders as set functions over the first one's items, in its order."""
    if items is None:  # plain callables take their items from another bidder
        described = (as_set_function(b) for b in bidders if isinstance(b, SetFunction) or hasattr(b, "as_function"))
        items = next((f.items for f in described), None)
    elif np.iterable(items):
        items = list(items)
    first, *others = (as_set_function(bidder, items) for bidder in bidders)
    functions = [first]
    for number, f in enumerate(others, 1):
        if f.items != first.items:
            if odd := set(first.labels) ^ set(f.labels):
                odd_ones = sorted(odd, key=str)[:6]
                raise ValueError(f"bidders 0 and {number} have different items: only one of them has {odd_ones}")
            f = f.rearranged(first.positions(f.labels), first.items)
        functions.append(f)
    return functions


def _solve(
    functions: list[SetFunction],
    caps: np.ndarray,
    assign_all: bool,
    method: str,
    deadline: float,
    start: np.ndarray | None = None,
) -> Incumbent:
    """Its rows are the bidders', and then perhaps one for the items that stay out."""
    n, market = functions[0].n_items, Market(functions, caps)
    can_harm = not assign_all and not all(f.monotone for f in functions)
    if (left_over := n if can_harm else n - caps.sum()) > 0:  # a last bidder, who values nothing, takes them
        market = Market([*functions, constant(n, 0)], np.append(caps, left_over))
    base = welfare(market.functions, market.nothing)
    best = Incumbent(partial(welfare, market.functions), base, deadline)
    best.offer(market.greedy(market.nothing))
    if start is not None:
        best.offer(market.greedy(np.vstack([start, market.nothing[len(start) :]])))
    market.bound(best)
    if method != "greedy" and best.unsettled:
        with until(deadline, functions):
            _improve(market, best, method)
    if can_harm:  # a tie may have left out items that do no harm
        x = best.x.copy()
        x[-1] = False
        best.replace(market.greedy(x))
    return best


def _improve(market: Market, best: Incumbent, method: str) -> None:
    (count, n), deadline = best.x.shape, best.deadline
    is_small = method == "auto" and n <= EXACT_UP_TO
    is_quick = is_small and count * 3**n <= EXACT_STEPS
    program = milp.joint_program(market.functions) if method == "auto" and not is_quick else None
    if is_small and program is None:
        market.trade(best)  # a good answer first, in case the functions are too slow to tabulate in time
        return _dynamic_programme(market, best)
    best.deadline = deadline if program is None else share_of_time(deadline, BEFORE_HIGHS_SHARE)
    if not (program and program.whole):  # on package bids HiGHS's own search is better than ours
        market.trade(best)
        market.ascend(best)
        if not all(f.submodular for f in market.functions):
            market.repack(best)
    best.deadline = deadline
    if program is not None and best.unsettled:
        x, bound = market.solve(program, deadline)
        if x is not None:
            best.offer(x)
        best.limit(bound)


def _dynamic_programme(market: Market, best: Incumbent) -> None:
    sets = all_sets(best.x.shape[1]).astype(bool)
    sizes, offers = sets.sum(1), []
    for f, cap in zip(market.functions, market.caps):
        if not best.unsettled:
            return
        offers.append((bundles := np.flatnonzero(sizes <= cap), f(sets[bundles])))
    first = np.full(len(sets), -np.inf)  # the first bidder takes what the others leave
    first[offers[0][0]] = offers[0][1]
    others = sets[best_bundles(offers[1:], first)]
    best.offer(np.vstack([~others.any(0), others]))
    best.limit(-np.inf)


def _vcg(
    functions: list[SetFunction], caps: np.ndarray, best: Incumbent, solve: Any, deadline: float
) -> tuple[list[float], bool]:
    """Each bidder pays the others' welfare without it, less their welfare with it."""
    x, prices, proved = best.x[: len(functions)], [0.0] * len(functions), best.proved
    winners = np.flatnonzero(x.any(1)).tolist() if len(functions) > 1 else []
    for done, winner in enumerate(winners):
        f, others = functions[winner], functions[:winner] + functions[winner + 1 :]
        own_deadline = share_of_time(deadline, 1 / (len(winners) - done))
        without = solve(others, np.delete(caps, winner), deadline=own_deadline, start=np.delete(x, winner, axis=0))
        price = without.value - welfare(others, np.delete(x, winner, axis=0))
        # Only an answer that is not optimal could ask more than the bundle is worth.
        prices[winner] = float(min(price, f(x[winner]) - f(np.zeros_like(x[winner]))) if not best.proved else price)
        proved &= without.proved
    if not proved:
        message = "the payments rest on allocations that are not proved optimal; a longer time_limit may prove them"
        warnings.warn(message, UnprovedPaymentsWarning, stacklevel=3)
    return prices, proved
