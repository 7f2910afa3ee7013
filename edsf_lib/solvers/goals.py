"""What `select` is after: the highest value, or the lowest cost of reaching a target."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.optimize import LinearConstraint

from edsf_lib.functions.base import Growth, SetFunction
from edsf_lib.functions.program import Program
from edsf_lib.solvers import bounds, milp
from edsf_lib.solvers.incumbent import ASCENT_SHARE, Incumbent, share_of_time
from edsf_lib.solvers.limits import NEARLY_FREE, Limits

PATIENCE = 10  # items that greedy adds past the value's peak, in the hope of a complement
ANCHORS = 4  # parts of an answer, at which the cost of a target is bounded
COST_ROUNDING = 1e-9  # relative


class Highest:
    """The allowed set of highest value."""

    def __init__(self, f: SetFunction, limits: Limits) -> None:
        self.f, self.limits = f, limits
        self.base = float(f(limits.floor))
        self.costs = None if limits.budget is None else limits.costs
        self._ranked: dict[bytes, tuple[np.ndarray, np.ndarray]] = {}

    def score(self, X: np.ndarray) -> Any:
        """Of one row or of several: minus infinity unless they are allowed."""
        if X.ndim == 1:
            return self._score_allowed(X) if self.limits.allows(X) else -np.inf
        scores, allowed = np.full(len(X), -np.inf), self.limits.allows(X)
        scores[allowed] = self._score_allowed(X[allowed])
        return scores

    def _score_allowed(self, rows: np.ndarray) -> np.ndarray:
        return self.f(rows)

    def _steps(self, growth: Growth, allowed: np.ndarray, per_cost: bool) -> Iterator[float]:
        """Add the best item that fits, for as long as there is one, and yield each gain."""
        rates = np.maximum(self.costs, NEARLY_FREE) if per_cost and self.costs is not None else None
        for _ in range(self.limits.most - np.count_nonzero(growth.x)):
            if not (allowed := allowed & self.limits.fitting(growth.x)).any():
                return
            gain = growth.gains[item := growth.best(allowed, rates)]
            growth.add(item)
            yield gain

    def fill(self, x: np.ndarray, allowed: np.ndarray, per_cost: bool = True) -> np.ndarray:
        """Grow x greedily, and stop where the value peaked. The set may fall short of the least size."""
        growth, missing = self.f.growth(x), self.limits.least - int(np.count_nonzero(x))
        if self.limits.only_size and self.limits.least == self.limits.most:
            if np.count_nonzero(allowed & ~x) >= missing:
                steps = growth.add_best(allowed, missing)
                if missing == self.limits.most:  # from nothing, so these steps are the set's ranking
                    self._ranked[growth.x.tobytes()] = steps
            return growth.x
        peak, since_peak, idle = x, 0.0, 0
        for step, gain in enumerate(self._steps(growth, allowed, per_cost), 1):
            since_peak, idle = since_peak + gain, idle + 1
            if since_peak > 0 or step <= missing:
                peak, since_peak, idle = growth.x.copy(), 0.0, 0
            elif self.f.submodular or idle > PATIENCE:
                break
        return peak

    def ranking(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The items of x in the order that greedy would add them, and their gains."""
        return self._ranked.get(x.tobytes()) or self.f.growth(x & False).add_best(x, int(np.count_nonzero(x)))

    def bound(self, best: Incumbent) -> None:
        limits = self.limits
        if not limits.room or limits.need == len(limits.free):  # there is one set
            return best.limit(-np.inf)
        for height, slope in bounds.planes(self.f, best.x, limits.floor, limits.ceiling):
            best.limit(height + slope @ limits.best_vertex(slope) if slope.any() else height)
            if best.proved:
                break

    def relaxed_start(self, best: Incumbent) -> np.ndarray | None:
        """Where the function is concave: ascend for a tighter bound, and round the point reached."""
        if not (self.f.concave and self.f.gradient):
            return None
        until = share_of_time(best.deadline, ASCENT_SHARE)
        x, bound = bounds.relax([self.f], best.x[None], lambda g: self.limits.best_vertex(g[0])[None], until)
        best.limit(bound)
        return self.fill(self.limits.best_vertex(x[0]) == 1, self.limits.ceiling)

    def solve(self, program: Program, rules: list[LinearConstraint], deadline: float) -> milp.Outcome:
        return milp.maximise(program, rules, deadline)


class Cheapest(Highest):
    """The allowed set of least cost, or else of fewest items, whose value reaches a target. Its score is -cost."""

    def __init__(self, f: SetFunction, limits: Limits, target: float) -> None:
        super().__init__(f, limits)
        self.target = target - f.tolerance(target, target - self.base)
        self.costs: np.ndarray = np.ones(f.n_items) if limits.costs is None else limits.costs
        self.base = 0.0

    def _score_allowed(self, rows: np.ndarray) -> np.ndarray:
        return np.where(self.f(rows) >= self.target, -(rows @ self.costs), -np.inf)

    def fill(self, x: np.ndarray, allowed: np.ndarray, per_cost: bool = True) -> np.ndarray:
        """Grow x greedily until it reaches the target, and then drop what it can spare."""
        growth, value = self.f.growth(x), float(self.f(x))
        steps = self._steps(growth, allowed, per_cost)
        while value < self.target or np.count_nonzero(growth.x) < self.limits.least:
            if (gain := next(steps, None)) is None:
                return growth.x
            value += gain
        return self.trim(growth.x)

    def trim(self, x: np.ndarray) -> np.ndarray:
        while np.count_nonzero(x) > self.limits.least:
            inside = np.flatnonzero(x & ~self.limits.floor)
            spare = inside[self.f(x) + self.f.flip_gains(x, inside) >= self.target]
            if not len(spare):
                break
            x = x & (np.arange(len(x)) != spare[self.costs[spare].argmax()])
        return x

    def _least_cost(self, height: float, slope: np.ndarray) -> float:
        """Of a fractional set that lifts this plane to the target."""
        useful = self.limits.free[slope[self.limits.free] > 0]
        useful = useful[np.argsort(self.costs[useful] / slope[useful], kind="stable")]
        gains, costs = (np.append(0, part[useful].cumsum()) for part in (slope, self.costs))
        return float(np.interp(self.target - height - slope @ self.limits.floor, gains, costs))

    def bound(self, best: Incumbent) -> None:
        limits, inside = self.limits, np.flatnonzero(best.x & ~self.limits.floor)
        least = np.sort(self.costs[limits.free])[: limits.need].sum()
        for part in range(ANCHORS):
            anchor = limits.floor.copy()
            anchor[inside[: len(inside) * part // ANCHORS]] = True
            for plane in bounds.planes(self.f, anchor, limits.floor, limits.ceiling):
                least = max(least, self._least_cost(*plane))
        best.limit(self._rounded(-least - self.costs @ limits.floor))

    def _rounded(self, bound: float) -> float:
        """Whole costs have a whole total."""
        is_whole = np.isfinite(bound) and (self.costs % 1 == 0).all()
        return float(np.floor(bound + COST_ROUNDING * (1 + abs(bound)))) if is_whole else bound

    def relaxed_start(self, best: Incumbent) -> None:
        return None

    def solve(self, program: Program, rules: list[LinearConstraint], deadline: float) -> milp.Outcome:
        x, bound = milp.cheapest(program, self.target, self.costs, rules, deadline)
        return x, self._rounded(bound)
