"""The ways to build and improve an allocation x of shape (bidders, items)."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import LinearConstraint, linear_sum_assignment

from edsf_lib.functions.base import SetFunction
from edsf_lib.functions.bids import Bids
from edsf_lib.functions.compiled import clock
from edsf_lib.functions.program import Program, one_each
from edsf_lib.solvers import bounds, milp
from edsf_lib.solvers.incumbent import ASCENT_SHARE, POLISH_SHARE, Incumbent, share_of_time
from edsf_lib.solvers.packages import MOST_PEELED, find_packages

MAX_ASSIGNMENT_CELLS = 2_000_000  # items times places in bundles
TAKERS = 4  # bidders to whom local search tries to hand each item
OFFERS, ROUNDS = 25, 4  # to each bidder in a round of the search for packages, and rounds that may find nothing


def welfare(functions: Sequence[SetFunction], x: np.ndarray) -> Any:
    """The total value of allocations x, shape (..., bidders, n)."""
    return sum(f(x[..., bidder, :]) for bidder, f in enumerate(functions))


@dataclass
class Market:
    """Bidders with caps that have room for every item. Each item has exactly one owner."""

    functions: list[SetFunction]
    caps: np.ndarray

    @property
    def nothing(self) -> np.ndarray:
        return np.zeros((len(self.functions), self.functions[0].n_items), bool)

    def greedy(self, x: np.ndarray) -> np.ndarray:
        """Repeatedly give the free item that adds most to the bidder it adds most to."""
        free, room = ~x.any(0), (self.caps - x.sum(1)).tolist()
        growths = [f.growth(row) for f, row in zip(self.functions, x)]
        # A bid for an item that has since gone still bounds what its bidder would offer for the others.
        bids = [(-np.inf, bidder, -1) for bidder in range(len(growths)) if room[bidder]]
        while free.any():
            _, bidder, item = heapq.heappop(bids)
            if item >= 0 and free[item]:
                growths[bidder].add(item)
                free[item], room[bidder] = False, room[bidder] - 1
            if room[bidder] and free.any():
                item = growths[bidder].best(free)
                heapq.heappush(bids, (-growths[bidder].gains[item], bidder, item))
        return np.array([growth.x for growth in growths])

    def best_owners(self, slopes: np.ndarray) -> np.ndarray:
        """A point whose product with the slopes no allocation exceeds: if it is quick to find, the best allocation."""
        highest = np.arange(len(slopes))[:, None] == slopes.argmax(0)
        if (highest.sum(1) <= self.caps).all():
            return highest
        places = np.arange(len(slopes)).repeat(self.caps)
        if len(places) * slopes.shape[1] > MAX_ASSIGNMENT_CELLS:  # let bidders keep their caps, but share items
            favourites = ((-slopes).argsort(1).argsort(1) < self.caps[:, None]) & (slopes > 0)
            return min(highest, favourites, key=lambda x: np.vdot(slopes, x))
        x, (place, item) = self.nothing, linear_sum_assignment(slopes[places], maximize=True)
        x[places[place], item] = True
        return x

    def bound(self, best: Incumbent) -> None:
        if len(self.functions) == 1:
            return best.limit(-np.inf)
        nothing = self.nothing[0]
        options = [list(bounds.planes(f, row, nothing, ~nothing)) for f, row in zip(self.functions, best.x)]
        if not all(options):  # nothing is known of some bidder
            return
        for choice in range(max(map(len, options))):
            heights, slopes = map(np.array, zip(*(planes[min(choice, len(planes) - 1)] for planes in options)))
            best.limit(heights.sum() + (np.vdot(slopes, self.best_owners(slopes)) if slopes.any() else 0))

    def _traded(self, x: np.ndarray, giver: int, taker: int, item: int) -> np.ndarray | None:
        """x with the item handed over, for nothing or for the best item in return, if that raises the welfare."""
        pair, returns = [self.functions[giver], self.functions[taker]], np.flatnonzero(x[taker])
        bundles = x[[giver, taker]]
        before = welfare(pair, bundles)
        bundles[:, item] = False, True
        gains = pair[0].flip_gains(bundles[0], returns) + pair[1].flip_gains(bundles[1], returns)
        if len(returns) and (gains.max() > 0 or len(returns) == self.caps[taker]):
            bundles[:, returns[gains.argmax()]] = True, False
        if bundles[1].sum() > self.caps[taker] or welfare(pair, bundles) <= before:
            return None
        x = x.copy()
        x[[giver, taker]] = bundles
        return x

    def trade(self, best: Incumbent) -> None:
        """Hand items to the bidders who want them most, until no such trade helps."""
        improved, items = True, np.arange(best.x.shape[1])
        while improved and best.unsettled:
            improved = False
            wishes = np.array([f.flip_gains(row, items) for f, row in zip(self.functions, best.x)])
            takers = np.argsort(np.where(best.x, np.inf, -wishes), axis=0, kind="stable")[:TAKERS]
            for item, taker in zip(items.tolist() * len(takers), takers.ravel().tolist()):
                if not best.unsettled:
                    return
                if (giver := int(best.x[:, item].argmax())) != taker:
                    x = self._traded(best.x, giver, taker, item)
                    improved |= x is not None and best.offer(x)

    def polish(self, best: Incumbent, start: np.ndarray) -> bool:
        self.trade(other := best.rival(start))
        return best.offer(other.x, other.value)

    def ascend(self, best: Incumbent) -> None:
        if best.unsettled and all(f.concave and f.gradient for f in self.functions):
            x, bound = bounds.relax(
                self.functions, best.x, self.best_owners, share_of_time(best.deadline, ASCENT_SHARE)
            )
            best.limit(bound)
            rounded = self.best_owners(x)
            if (rounded.sum(1) <= self.caps).all() and (rounded.sum(0) == 1).all():
                self.polish(best, rounded)

    def repack(self, best: Incumbent) -> None:
        """Complements hide from greedy and from single moves. So collect packages, and let HiGHS combine them."""
        n, rng, idle = best.x.shape[1], np.random.default_rng(0), 0
        lowest = [float(f(self.nothing[0])) for f in self.functions]
        pools: list[dict[tuple, float]] = [{} for _ in self.functions]
        while idle < ROUNDS and best.unsettled and n <= MOST_PEELED:
            until = share_of_time(best.deadline, POLISH_SHARE)
            for offer, bidder in np.ndindex(OFFERS, len(pools)):
                if clock() > until:
                    break
                f, held = self.functions[bidder], best.x[bidder]
                found = find_packages(f, held & (offer % 2 == 1), rng) if offer and not f.submodular else []
                for x, value in found if offer else [(held, f(held)), (held | True, f(held | True))]:
                    if value > lowest[bidder] and x.sum() <= self.caps[bidder]:
                        pools[bidder][tuple(np.flatnonzero(x).tolist())] = value - lowest[bidder]
            program = milp.joint_program([Bids(pool.items(), n) for pool in pools])
            x = program and self.solve(program, share_of_time(best.deadline, POLISH_SHARE))[0]
            idle = 0 if x is not None and self.polish(best, x) else idle + 1

    def solve(self, program: Program, deadline: float) -> milp.Outcome:
        """With HiGHS. A bidder is given only items that its program reads, and greedy hands out the rest."""
        count, n = self.nothing.shape
        read = np.flatnonzero(np.diff(program.on_items.indptr))
        if not len(read):
            return None, np.inf
        bidders, items = (sparse.csr_array(one_each(part, size).T) for part, size in zip(divmod(read, n), (count, n)))
        rules = [LinearConstraint(items, ub=1), LinearConstraint(bidders, ub=self.caps)]
        found, bound = milp.maximise(program._replace(on_items=program.on_items[:, read]), rules, deadline)
        if found is None:
            return None, bound
        x = self.nothing
        x.flat[read[found]] = True
        return self.greedy(x), bound
