"""Which sets are allowed. Each constraint is stated here once, in each form that some method needs."""

from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from itertools import combinations, islice
from math import comb
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import LinearConstraint

from edsf_lib.functions.base import CELLS_AT_ONCE
from edsf_lib.functions.items import Items, aligned
from edsf_lib.solvers import milp

MAX_ENUMERATED_SIZE = 30  # choosing or leaving out more items gives too many sets, and they are slow even to count
CELLS_BETWEEN_CLOCKS = CELLS_AT_ONCE // 16  # enumeration looks at the clock this often
FEW_SETS = 2500
NEARLY_FREE = 1e-100  # stands for a cost of 0 in a gain per cost
BUDGET_ROUNDING = 1e-12  # so that 0.1 + 0.2 fits in 0.3


def is_count(number: Any) -> bool:
    return isinstance(number, Integral) and not isinstance(number, bool) and int(number) >= 0


def _size_range(k: Any, n: int, or_fewer: bool) -> tuple[int, int]:
    if k is None:
        return 0, n
    if is_count(k) and k <= n:
        return 0 if or_fewer else int(k), int(k)
    ends = (k.start, k.stop - 1) if isinstance(k, range) and k.step == 1 else k
    if isinstance(ends, tuple | list) and len(ends) == 2 and all(map(is_count, ends)) and ends[0] <= min(ends[1], n):
        return int(ends[0]), min(int(ends[1]), n)
    raise ValueError(f"k must be a whole number from 0 to the {n} items, or a range or a pair of them, got {k!r}")


def _item_costs(items: Items, costs: Any) -> np.ndarray:
    costs = np.asarray(aligned(costs, items.labels, "costs", "items"), dtype=float)
    if costs.shape != (items.n_items,):
        raise ValueError(f"expected a cost for each of the {items.n_items} items, got {costs.size}")
    if not (np.isfinite(costs) & (costs >= 0)).all():
        raise ValueError("costs must be finite and non-negative, with no NaN")
    return costs


def _quota_rows(items: Items, quotas: list) -> tuple[sparse.csr_array, np.ndarray]:
    for quota in quotas:
        if not (isinstance(quota, tuple | list) and len(quota) == 2 and np.iterable(quota[0]) and is_count(quota[1])):
            raise ValueError(f"a quota is a list of items and the most to take, such as (['a', 'b'], 1), got {quota!r}")
    return items.rows(group for group, _ in quotas), np.array([most for _, most in quotas])


class Limits:
    """Sets between `floor` and `ceiling`, of `least` to `most` items, within the budget and each quota.

    A single k is an exact size, or the most if there is a budget or `or_fewer` is set.
    """

    def __init__(
        self,
        items: Items,
        k: Any = None,
        costs: Any = None,
        budget: float | None = None,
        quotas: Iterable = (),
        required: Iterable[Hashable] = (),
        excluded: Iterable[Hashable] = (),
        or_fewer: bool = False,
    ) -> None:
        self.n, self.k, self.budget = items.n_items, k, budget
        self.least, self.most = _size_range(k, self.n, or_fewer or budget is not None)
        self.costs: Any = None if costs is None else _item_costs(items, costs)
        if budget is not None and (costs is None or not budget >= 0):
            raise ValueError(f"a budget needs costs, and must be 0 or more, got {budget!r}")
        self.funds = np.inf if budget is None else float(budget) * (1 + BUDGET_ROUNDING)
        quotas = list(quotas)
        self.groups: Any
        self.quotas: np.ndarray
        self.groups, self.quotas = _quota_rows(items, quotas) if quotas else (None, np.zeros(0))
        self.floor, self.excluded = items.row(required), items.row(excluded)
        self._refuse_plain_conflicts(items, held := int(np.count_nonzero(self.floor)))
        self.ceiling = self.floor | (self.fitting(self.floor) & ~self.excluded)
        self.free = np.flatnonzero(self.ceiling & ~self.floor)
        self.need, self.room = max(self.least - held, 0), min(self.most - held, len(self.free))  # of free items

    def _refuse_plain_conflicts(self, items: Items, held: int) -> None:
        if (both := self.floor & self.excluded).any():
            raise ValueError(f"both required and excluded: {items.members(both)}")
        if held > self.most:
            raise ValueError(f"{held} items are required, but k is {self.k}")
        if self.least > (left := self.n - np.count_nonzero(self.excluded)):
            raise ValueError(f"k is {self.k}, but only {left} items are not excluded")
        if self.budget is not None and self.costs @ self.floor > self.funds:
            raise ValueError(f"the budget is {self.budget}, but the required items cost {self.costs @ self.floor}")

    @property
    def only_size(self) -> bool:
        return self.budget is None and self.groups is None

    def allows(self, X: np.ndarray) -> Any:
        """For one boolean row, or several, that hold the required items, and no excluded one."""
        sizes = np.count_nonzero(X, axis=1 if X.ndim > 1 else None)
        allowed = (self.least <= sizes) & (sizes <= self.most)
        if self.budget is not None:
            allowed &= X @ self.costs <= self.funds
        if self.groups is not None:
            allowed &= (self.quotas >= (self.groups @ X.T).T).all(-1)
        return allowed

    def fitting(self, x: np.ndarray) -> np.ndarray:
        """The items outside x that could join it within the budget and the quotas."""
        fits = ~x
        if self.budget is not None:
            fits &= self.costs <= self.funds - self.costs @ x
        if self.groups is not None:
            fits &= (self.groups @ x >= self.quotas) @ self.groups == 0
        return fits

    def rules(self) -> dict[str, LinearConstraint]:
        """The constraints for HiGHS, each under a name that a user would know."""
        rules = {}
        if self.k is not None:
            rules[f"k = {self.k}"] = LinearConstraint(np.ones(self.n), self.least, self.most)
        if self.floor.any():
            rules["the required items"] = LinearConstraint(self.floor, lb=self.floor.sum())
        if self.excluded.any():
            rules["the excluded items"] = LinearConstraint(self.excluded, ub=0)
        if self.budget is not None and self.funds < np.inf:
            unit = self.funds or self.costs.max() or 1.0
            shares = (self.costs / unit).clip(max=2)  # any item above 1 is out of reach
            rules[f"the budget of {self.budget}"] = LinearConstraint(shares, ub=self.funds / unit)
        for number, most in enumerate(self.quotas):
            rules[f"quotas[{number}]"] = LinearConstraint(self.groups[[number]], ub=most)
        return rules

    def nearest(self, x: np.ndarray) -> np.ndarray:
        """The allowed set that shares most with x. If there is none, the error names the constraints that conflict."""
        rules = self.rules()
        if (found := milp.maximise_linear(np.where(x, 1.0, 0.0), list(rules.values()))) is not None:
            return found
        for name in list(rules):  # drop each that the conflict does not need
            others = {other: rule for other, rule in rules.items() if other != name}
            if milp.maximise_linear(np.zeros(self.n), list(others.values())) is None:
                rules = others
        raise ValueError(f"no set meets all of these together: {', '.join(rules)}")

    def best_vertex(self, slope: np.ndarray) -> np.ndarray:
        """A fractional point whose slope @ x no allowed set exceeds."""
        x, candidates = self.floor.astype(float), self._within_quotas(slope)
        if count := min(self.room, len(candidates)):
            top = candidates[np.argpartition(-slope[candidates], count - 1)[:count]]
            top = top[np.argsort(-slope[top], kind="stable")]
            x[top[: max(self.need, np.count_nonzero(slope[top] > 0))]] = 1
        if self.budget is None:
            return x
        knapsack, costs = self.floor.astype(float), np.maximum(self.costs, NEARLY_FREE)
        order = self.free[np.argsort(-slope[self.free] / costs[self.free], kind="stable")]
        left = self.funds - self.costs @ self.floor - self.costs[order].cumsum()
        knapsack[order] = np.clip(1 + left / costs[order], 0, 1) * (slope[order] > 0)
        return min(x, knapsack, key=slope.dot)

    def _within_quotas(self, slope: np.ndarray) -> np.ndarray:
        """The free items, less those that their group has no room for. An item counts in its first group only."""
        if self.groups is None:
            return self.free
        kept, unclaimed = self.ceiling & ~self.floor, self.ceiling & ~self.floor
        rooms = (self.quotas - self.groups @ self.floor).clip(min=0).astype(int)
        for members, room in zip(np.split(self.groups.indices, self.groups.indptr[1:-1]), rooms):
            members = members[unclaimed[members]]
            unclaimed[members] = False
            kept[members[np.argsort(-slope[members], kind="stable")[room:]]] = False
        return np.flatnonzero(kept)

    def _sizes(self) -> range:
        """How many free items an allowed set can hold."""
        most = min(self.room, len(self._within_quotas(np.zeros(self.n))))
        if self.budget is not None:
            cheapest = np.sort(self.costs[self.free]).cumsum() + self.costs @ self.floor
            most = min(most, int((cheapest <= self.funds).sum()))
        return range(self.need, most + 1)

    def has_at_most(self, most: float) -> bool:
        """Would `every_set` try no more sets than this?"""
        count = 0
        for size in self._sizes():
            if min(size, len(self.free) - size) > MAX_ENUMERATED_SIZE:
                return False
            if (count := count + comb(len(self.free), size)) > most:
                return False
        return True

    @cached_property
    def few_sets(self) -> np.ndarray | None:
        """Every allowed set, if there are few."""
        return np.vstack(list(self.every_set())) if self.has_at_most(FEW_SETS) else None

    def random_sets(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Up to `count` allowed rows. Each takes free items in a random order, up to a random size or the budget."""
        order = rng.permuted(np.tile(self.free, (count, 1)), axis=1)
        sizes = self._sizes()
        taken = np.arange(len(self.free)) < rng.integers(sizes.start, max(sizes.stop, sizes.start + 1), (count, 1))
        if self.budget is not None:
            taken &= self.costs[order].cumsum(1) + self.costs @ self.floor <= self.funds
        rows = np.tile(self.floor, (count, 1))
        np.put_along_axis(rows, order, taken, axis=1)
        return rows[self.allows(rows)]

    def neighbours(self, X: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """Up to `count` allowed rows near each of X: with an item more, an item fewer, or one swapped."""
        rows = X.repeat(count, axis=0)
        draws = rng.random(rows.shape, np.float32) + 1
        inside, outside = draws * (rows & ~self.floor), draws * (~rows & self.ceiling)
        # Add, drop or swap; if the size is fixed, only swap.
        moves = rng.integers(3 if self.least < self.most else 1, size=len(rows))
        for choices, moving in ((inside, moves != 1), (outside, moves != 2)):
            which = np.flatnonzero(moving & choices.any(1))
            rows[which, choices[which].argmax(1)] ^= True
        return rows[self.allows(rows)]

    def every_set(self) -> Iterator[np.ndarray]:
        """In batches of boolean rows."""
        for size in self._sizes():
            choices = combinations(self.free.tolist(), size)
            while chunk := list(islice(choices, 1 + CELLS_BETWEEN_CLOCKS // self.n)):
                rows = np.tile(self.floor, (len(chunk), 1))
                np.put_along_axis(rows, np.array(chunk, dtype=int), True, axis=1)
                yield rows[self.allows(rows)]
