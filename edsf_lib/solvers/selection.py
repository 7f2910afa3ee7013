"""The best set under a size or a budget."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations, islice
from math import comb
from numbers import Integral
from typing import Any

import numpy as np
from scipy.optimize import LinearConstraint

from edsf_lib.functions.base import CELLS_AT_ONCE, SetFunction, as_set_function
from edsf_lib.solvers import bounds, milp
from edsf_lib.solvers.incumbent import ASCENT_SHARE, POLISH_SHARE, ROUNDING, Incumbent, deadline_after

MAX_ENUMERATED_CELLS = 25_000_000  # sets times items: every subset of 20 items fits
MAX_ENUMERATED_SIZE = 20  # choosing or leaving out more items always passes that limit, and is slow even to count
CELLS_BETWEEN_CLOCKS = CELLS_AT_ONCE // 16  # enumeration looks at the clock this often
NEARLY_FREE = 1e-100  # stands for a cost of 0 in a gain per cost


@dataclass(frozen=True)
class Selection:
    """The chosen items and their value. No feasible set is worth more than `upper_bound`."""

    items: list
    value: float
    upper_bound: float


def select(
    f: Any,
    k: int | None = None,
    *,
    costs: Any = None,
    budget: float | None = None,
    required: Iterable[Hashable] = (),
    excluded: Iterable[Hashable] = (),
    items: int | Iterable[Hashable] | None = None,
    method: str = "auto",
    time_limit: float = 10.0,
) -> Selection:
    """Maximise f over sets of exactly k items, or within a budget (then of at most k, if given).

    `f` is a set function, a fitted model, a torch module, or a callable on 0/1 rows with its `items`.
    `costs` is a sequence in item order, or a mapping by item. "greedy" is plain greedy; "search" adds
    ascent and local search; "auto" adds enumeration and HiGHS. Greedy always finishes, whatever the
    `time_limit` in seconds, and no answer is worse than it.
    """
    deadline = deadline_after(time_limit, method)
    problem = _Problem(as_set_function(f, items), k, costs, budget, required, excluded)
    best = Incumbent(problem.f, problem.fill(problem.floor, problem.ceiling), deadline)
    problem.bound(best)
    if method == "auto" and problem.is_small():
        problem.exchange(best)  # a good answer first, in case the function is too slow to enumerate in time
        problem.enumerate(best)
    if method != "greedy":
        problem.search(best)
    if method == "auto" and best.unsettled and (networks := milp.linear_networks([problem.f])):
        x, bound = milp.maximise(networks, problem.rules(), deadline)
        if x is not None and problem.affordable(x[0]):  # HiGHS may overspend by its tolerance
            best.offer(x[0])
        best.limit(bound)
    return Selection(problem.f.members(best.x), best.value, best.bound)


def _item_costs(f: SetFunction, costs: Any) -> np.ndarray:
    if hasattr(costs, "keys"):
        by_position = dict(zip(f.positions(costs.keys()), dict(costs).values()))
        costs = [by_position[i] for i in sorted(by_position)]
    costs = np.asarray(costs, dtype=float)
    if costs.shape != (f.n_items,):
        raise ValueError(f"expected a cost for each of the {f.n_items} items, got {costs.size}")
    if not (np.isfinite(costs) & (costs >= 0)).all():
        raise ValueError("costs must be finite and non-negative, with no NaN")
    return costs


class _Problem:
    """The feasible sets: between `floor` and `ceiling`, with `room` more items and within the budget."""

    def __init__(self, f: SetFunction, k: Any, costs: Any, budget: Any, required: Any, excluded: Any) -> None:
        if (costs is None) != (budget is None) or (k is None and budget is None):
            raise ValueError("give k, or both costs and budget")
        if k is not None and (isinstance(k, bool) or not isinstance(k, Integral) or not 0 <= int(k) <= f.n_items):
            raise ValueError(f"k must be a whole number from 0 to the {f.n_items} items, got {k!r}")
        if isinstance(required, str) or isinstance(excluded, str):
            raise TypeError("required and excluded are lists of items, not one name")
        self.f = f
        self.k = f.n_items if k is None else int(k)
        self.floor, self.ceiling = np.zeros(f.n_items, bool), np.ones(f.n_items, bool)
        self.floor[f.positions(required)] = True
        self.ceiling[f.positions(excluded)] = False
        if (both := self.floor & ~self.ceiling).any():
            raise ValueError(f"both required and excluded: {f.members(both)}")
        self.room = self.k - int(np.count_nonzero(self.floor))
        if self.room < 0:
            raise ValueError(f"{self.floor.sum()} items are required, but k is {k}")
        self.costs = None if costs is None else _item_costs(f, costs)
        if self.costs is None and self.k > np.count_nonzero(self.ceiling):
            raise ValueError(f"k is {k}, but only {self.ceiling.sum()} items are not excluded")
        if self.costs is not None:
            self.budget = float(budget) * (1 + ROUNDING)  # so that 0.1 + 0.2 fits in 0.3
            if not self.affordable(self.floor):
                raise ValueError(f"the budget is {budget}, but the required items cost {self.costs @ self.floor}")
            self.ceiling &= self.floor | (self.costs <= self.budget - self.costs @ self.floor)
        self.free = np.flatnonzero(self.ceiling & ~self.floor)
        self.room = min(self.room, len(self.free))

    def affordable(self, X: np.ndarray) -> Any:
        return np.ones(X.shape[:-1], bool) if self.costs is None else X @ self.costs <= self.budget

    def fill(self, x: np.ndarray, allowed: np.ndarray, per_cost: bool = True) -> np.ndarray:
        """Grow x greedily. Under a budget, stop where the value peaked."""
        growth = self.f.growth(x)
        allowed = allowed & ~x
        steps = self.k - int(np.count_nonzero(x))
        if self.costs is None:
            if np.count_nonzero(allowed) < steps:  # an exchange with nothing to exchange for
                allowed = self.ceiling
            growth.add_best(allowed, steps)
            return growth.x
        rates = np.maximum(self.costs, NEARLY_FREE) if per_cost else None
        peak, since_peak = x, 0.0
        for _ in range(steps):
            allowed &= ~growth.x & (self.costs <= self.budget - self.costs @ growth.x)
            if not allowed.any():
                break
            item = growth.best(allowed, rates)
            since_peak += growth.gains[item]
            growth.add(item)
            if since_peak > 0:
                peak, since_peak = growth.x.copy(), 0.0
        return peak

    def best_vertex(self, slope: np.ndarray) -> np.ndarray:
        """A fractional point whose slope @ x no feasible set exceeds."""
        x, gains = self.floor.astype(float), slope[self.free]
        if self.room:
            top = np.argpartition(-gains, self.room - 1)[: self.room]
            x[self.free[top]] = 1 if self.costs is None else gains[top] > 0
        if self.costs is None:
            return x
        knapsack = self.floor.astype(float)
        costs = np.maximum(self.costs[self.free], NEARLY_FREE)
        order = np.argsort(-gains / costs, kind="stable")
        left = self.budget - self.costs @ self.floor - (self.costs[self.free][order].cumsum())
        knapsack[self.free[order]] = np.clip(1 + left / costs[order], 0, 1) * (gains[order] > 0)
        return min(x, knapsack, key=slope.dot)

    def bound(self, best: Incumbent) -> None:
        if not self.room or (self.costs is None and self.room == len(self.free)):
            return best.limit(best.value)
        for height, slope in bounds.planes(self.f, best.x, self.floor, self.ceiling):
            best.limit(height + slope @ self.best_vertex(slope) if slope.any() else height)
            if best.bound == best.value:
                break

    def _sizes(self) -> range:
        """How many free items a feasible set can hold."""
        if self.costs is None:
            return range(self.room, self.room + 1)
        cheapest = np.sort(self.costs[self.free]).cumsum() + self.costs @ self.floor
        return range(min(self.room, int((cheapest <= self.budget).sum())) + 1)

    def is_small(self) -> bool:
        cells = 0
        for size in self._sizes():
            if min(size, len(self.free) - size) > MAX_ENUMERATED_SIZE:
                return False
            cells += comb(len(self.free), size) * self.f.n_items
            if cells > MAX_ENUMERATED_CELLS:
                return False
        return True

    def _feasible_sets(self) -> Iterator[np.ndarray]:
        for size in self._sizes():
            choices = combinations(self.free.tolist(), size)
            while chunk := list(islice(choices, 1 + CELLS_BETWEEN_CLOCKS // self.f.n_items)):
                rows = np.tile(self.floor, (len(chunk), 1))
                np.put_along_axis(rows, np.array(chunk, dtype=int), True, axis=1)
                yield rows[self.affordable(rows)]

    def enumerate(self, best: Incumbent) -> None:
        for rows in self._feasible_sets():
            if not best.unsettled:
                return
            if len(rows):
                best.offer(rows[self.f(rows).argmax()])
        best.limit(best.value)

    def search(self, best: Incumbent) -> None:
        if self.costs is not None and best.unsettled:  # gain per cost alone can miss one dear, good item
            best.offer(self.fill(self.floor, self.ceiling, per_cost=False))
        self.exchange(best)
        if self.f.concave and self.f.gradient and best.unsettled:
            until = best.share_of_time(ASCENT_SHARE)
            x, bound = bounds.relax([self.f], best.x[None], lambda g: self.best_vertex(g[0])[None], until)
            best.limit(bound)
            rounded = self.best_vertex(x[0]) == 1
            if rounded.sum() <= self.k and self.affordable(rounded):
                other = Incumbent(self.f, self.fill(rounded, self.ceiling), best.share_of_time(POLISH_SHARE))
                other.limit(best.bound)
                self.exchange(other)
                best.offer(other.x)

    def exchange(self, best: Incumbent) -> None:
        """Drop one item and refill without it, until no such change helps."""
        improved = True
        while improved:
            improved = False
            for item in np.flatnonzero(best.x & ~self.floor):
                if not best.unsettled:
                    return
                others = np.arange(self.f.n_items) != item
                improved |= best.offer(self.fill(best.x & others, self.ceiling & others))

    def rules(self) -> list[LinearConstraint]:
        rules = [
            LinearConstraint(np.ones(self.f.n_items), self.k if self.costs is None else 0, self.k),
            LinearConstraint(self.floor, lb=self.floor.sum()),
            LinearConstraint(~self.ceiling, ub=0),
        ]
        if self.costs is not None:
            unit = self.costs[self.ceiling].max(initial=0) or 1.0
            rules.append(LinearConstraint(self.costs * self.ceiling / unit, ub=self.budget / unit))
        return rules
