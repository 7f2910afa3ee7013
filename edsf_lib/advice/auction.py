"""An auction that asks bidders what bundles are worth, and chooses each question from the answers so far."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from edsf_lib.advice.bidder import Bidder
from edsf_lib.functions.base import SetFunction
from edsf_lib.functions.bids import Bids
from edsf_lib.functions.sums import constant
from edsf_lib.solvers.allocation import Allocation, allocate, bundle_caps, by_bidder, named_bidders, same_items
from edsf_lib.solvers.incumbent import Incumbent
from edsf_lib.solvers.limits import is_count
from edsf_lib.solvers.market import Market, welfare
from edsf_lib.solvers.subsets import as_masks, without_each

TABULATED_UP_TO = 18  # items
OPEN_ROUNDS = 25
CLOSING_ROUNDS = 4  # of one question each and no optimism, so that the best allocation found is also asked for
OPTIMISMS = (1, 2, 4)  # standard deviations, in turn: a belief can be too sure of bundles unlike those asked


def _tabulated_rivals(bidders: list[Bidder]) -> list[Callable]:
    """For each bidder, a function of its bundles: the most that the others could hope to make of the rest."""
    offers = [(as_masks(bidder.shortlist), bidder.hopes(bidder.shortlist)) for bidder in bidders]
    tables = without_each(offers, np.zeros(2 ** bidders[0].f.n_items))
    return [partial(lambda table, rows: table[as_masks(~rows)], table) for table in tables]


def _hoped_allocations(bidders: list[Bidder], caps: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each round: a locally best allocation of the hopes, and what each item adds to each bidder's bundle."""
    n = bidders[0].f.n_items
    market = Market([*(SetFunction(bidder.hopes, n) for bidder in bidders), constant(n, 0)], np.append(caps, n))
    x = market.greedy(market.nothing)
    while True:
        best = Incumbent(partial(welfare, market.functions), 0, np.inf)
        best.offer(x)
        market.trade(best)
        x = best.x
        yield x, np.where(x, -1, 1) * [f.flip_gains(row, np.arange(n)) for f, row in zip(market.functions, x)]


def _ask_in_rounds(bidders: list[Bidder], caps: np.ndarray) -> None:
    hoped = _hoped_allocations(bidders, caps)
    for open_rounds in range(OPEN_ROUNDS, -CLOSING_ROUNDS, -1):
        counts = [-((CLOSING_ROUNDS - b.left) // open_rounds) if open_rounds > 0 else min(b.left, 1) for b in bidders]
        if max(counts) <= 0:
            continue
        for bidder in bidders:
            bidder.update(OPTIMISMS[open_rounds % len(OPTIMISMS)] if open_rounds > 0 else 0)
        if bidders[0].f.n_items <= TABULATED_UP_TO:
            for bidder, rivals, count in zip(bidders, _tabulated_rivals(bidders), counts):
                bidder.ask_best(rivals, count)
            continue
        # Only bundles that fit together can win, so ask for one allocation whole, and then for bundles near it.
        x, gains = next(hoped)
        for number, (bidder, count) in enumerate(zip(bidders, counts)):
            prices, left = np.delete(gains, number, axis=0).max(0), bidder.left
            bidder.ask(bundle := (x[number] & bidder.wanted)[None], count)
            bidder.shortlist = np.vstack([bundle, bidder.shortlist])
            bidder.ask_best(partial(np.dot, b=-prices), count - (left - bidder.left))


def _winning_bids(bidders: list[Bidder]) -> list[int]:
    """For each bidder, the number of the answer that wins. Its first answer is for the empty set."""
    n, gains = bidders[0].f.n_items, [bidder.values - bidder.values[0] for bidder in bidders]
    bids = [Bids(zip(map(np.flatnonzero, b.sets[gain > 0]), gain[gain > 0]), n) for b, gain in zip(bidders, gains)]
    # `allocate` also hands out items that add nothing, so find the answer that each bundle owes its worth to.
    fits = [~np.delete(b.sets, bundle, axis=1).any(1) for b, bundle in zip(bidders, allocate(bids).bundles)]
    return [int(np.where(fit, gain, -np.inf).argmax()) for fit, gain in zip(fits, gains)]


def auction(
    bidders: Sequence[Any] | Mapping[Hashable, Any],
    queries: int = 100,
    caps: Any = None,
    random_state: Any = None,
    *,
    items: int | Iterable[Hashable] | None = None,
) -> Allocation:
    """Ask each bidder what up to `queries` bundles are worth, and then allocate only bundles that were valued.

    So the result's `value` is known, and not predicted. Its `upper_bound` is infinite, as other bundles could be
    worth anything. Items may stay unsold. `bidders`, `caps` and `items` are as in `allocate`. A bidder is only ever
    called, with one bundle at a time.

    >>> rooms = ["attic", "cellar"]
    >>> bidders = {"Ann": Bids([(rooms, 10)], rooms), "Bob": Bids([(["attic"], 7)], rooms)}
    >>> auction(bidders, queries=10, random_state=0).bundles
    {'Ann': ['attic', 'cellar'], 'Bob': []}
    """
    if not (is_count(queries) and queries):
        raise ValueError(f"queries must be a whole number, 1 or more, got {queries!r}")
    names, given = named_bidders(bidders)
    functions, rng = same_items(given, items), np.random.default_rng(random_state)
    limits = bundle_caps(caps, names or range(len(given)), functions[0].n_items)
    with threadpool_limits(1):  # so that the questions cannot depend on the core count
        asked = [Bidder(f, int(cap), queries, rng) for f, cap in zip(functions, limits)]
        _ask_in_rounds(asked, limits)
    winning = _winning_bids(asked)
    bundles = [functions[0].members(bidder.sets[number]) for bidder, number in zip(asked, winning)]
    value = sum(bidder.values[number] for bidder, number in zip(asked, winning))
    return Allocation(by_bidder(names, bundles), float(value), np.inf)
