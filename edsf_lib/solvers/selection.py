"""The best set under a size, a budget, quotas or a target."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from edsf_lib.functions.base import SetFunction, as_set_function
from edsf_lib.solvers.bounds import Negated
from edsf_lib.solvers.callables import remembering, until
from edsf_lib.solvers.goals import Cheapest, Highest
from edsf_lib.solvers.incumbent import Incumbent, deadline_after
from edsf_lib.solvers.limits import Limits, is_count
from edsf_lib.solvers.methods import add_runners_up, improve


@dataclass(frozen=True, repr=False)
class Selection:
    """The chosen items, in column order, with their value and their `cost`, which without costs is their number.

    No allowed set is worth more than `upper_bound`. When minimising none is worth less than `lower_bound`, and
    under a target none costs less. `proved` says that the bound in use is met. For a runner-up, all this speaks
    of the sets that are not ranked before it. `order` ranks the items by their `gains` to those before them.
    """

    items: list
    value: float
    upper_bound: float = np.inf
    lower_bound: float = -np.inf
    cost: float = 0.0
    proved: bool = False
    order: list = field(default_factory=list)
    gains: list[float] = field(default_factory=list)
    runners_up: list[Selection] = field(default_factory=list)
    _shown: tuple[str, ...] = ("upper_bound",)

    def __repr__(self) -> str:
        return f"Selection({', '.join(f'{name}={getattr(self, name)!r}' for name in ('items', 'value', *self._shown))})"


def select(
    f: Any,
    k: int | range | tuple[int, int] | None = None,
    *,
    costs: Any = None,
    budget: float | None = None,
    quotas: Iterable[tuple[Iterable[Hashable], int]] = (),
    target: float | None = None,
    minimise: bool = False,
    top: int = 1,
    required: Iterable[Hashable] = (),
    excluded: Iterable[Hashable] = (),
    items: int | Iterable[Hashable] | None = None,
    method: str = "auto",
    time_limit: float = 10.0,
) -> Selection:
    """The set of highest value, or of lowest with `minimise`, or else the cheapest that reaches `target`.

    `f` is a set function, a fitted model, a torch module, or a callable on 0/1 rows with its `items`. `k` is an
    exact size (the most, beside a budget or a target), or a range, or a pair of the least and the most. `costs` is
    a sequence in item order, or a mapping by item. A quota is a group of items, and the most to take from it.
    `top` counts the answer and its runners-up. "greedy" is plain greedy; "search" adds ascent and local search;
    "auto" adds enumeration and HiGHS. Greedy always finishes, whatever the `time_limit` in seconds, and no answer
    is worse than it.

    All of these combine. If no set is allowed, the error names the constraints that conflict.

    >>> f = Coverage([[1, 1, 0, 0], [0, 1, 1, 0], [0, 0, 1, 1]], names=["a", "b", "c"])
    >>> select(f, k=2)
    Selection(items=['a', 'c'], value=4.0, upper_bound=4.0)
    >>> select(f, costs={"a": 3, "b": 1, "c": 1}, budget=2).items
    ['b', 'c']
    >>> select(f, k=range(1, 4), quotas=[(["a", "c"], 1)], excluded=["a"]).gains
    [2.0, 1.0]
    >>> select(f, target=4)
    Selection(items=['a', 'c'], value=4.0, cost=2.0, lower_bound=2.0)
    >>> best = select(lambda X: X @ [1, 5, 2], k=2, items=3, minimise=True, top=2)
    >>> best, best.runners_up[0].items
    (Selection(items=[0, 2], value=3.0, lower_bound=3.0), [0, 1])
    """
    deadline, quotas = deadline_after(time_limit, method), list(quotas)
    if k is None and budget is None and target is None and not quotas:
        raise ValueError("give k, or both costs and budget, or quotas, or a target")
    if costs is not None and budget is None and target is None:
        raise ValueError("costs need a budget or a target")
    if not (is_count(top) and top):
        raise ValueError(f"top must be a whole number, 1 or more, got {top!r}")
    if target is not None and not np.isfinite(target):
        raise ValueError(f"target must be a finite number, got {target!r}")
    with remembering([as_set_function(f, items)]) as [f]:
        limits = Limits(f, k, costs, budget, quotas, required, excluded, or_fewer=target is not None)
        sign = -1 if minimise else 1
        goal = Highest(Negated(f) if minimise else f, limits)
        solve = partial(_solve, f, method=method, deadline=deadline)
        if target is None:
            best = solve(goal, _greedy(goal), top=top)
        else:
            highest, goal = goal, Cheapest(goal.f, limits, sign * target)
            if goal.score(start := _greedy(goal)) == -np.inf:  # greedy missed it, so see how far the value can go
                furthest = solve(highest, _greedy(highest), top=1)
                if furthest.value < goal.target:
                    raise ValueError(_out_of_reach(goal, furthest, sign, target))
                start = goal.trim(furthest.x)
            best = solve(goal, start, top=top)
        first, *others = (_selection(goal, best, rank, sign) for rank in range(len(best.ranking)))
    return replace(first, runners_up=others) if others else first


def _greedy(goal: Highest) -> np.ndarray:
    x = goal.fill(goal.limits.floor, goal.limits.ceiling)
    # Greedy may use up the budget or the quotas before it reaches the least size.
    return x if goal.limits.allows(x) else goal.limits.nearest(x)


def _solve(f: SetFunction, goal: Highest, start: np.ndarray, method: str, deadline: float, top: int) -> Incumbent:
    best = Incumbent(goal.score, goal.base, deadline, top)
    best.offer(start)
    goal.bound(best)
    if method != "greedy":
        with until(deadline, [f]):
            improve(goal, best, method)
    if top > 1 and not best.proved:
        add_runners_up(goal, best)
    return best


def _out_of_reach(goal: Cheapest, furthest: Incumbent, sign: int, target: float) -> str:
    within = f" under {', '.join(names)}" if (names := list(goal.limits.rules())) else ""
    if furthest.bound() < goal.target:
        return f"no set reaches the target of {target}{within}: none passes {sign * furthest.bound():.6g}"
    return f"no set was found that reaches the target of {target}{within}: the best has {sign * furthest.value:.6g}"


def _selection(goal: Highest, best: Incumbent, rank: int, sign: int) -> Selection:
    (score, x), bound, f = best.ranking[rank], best.bound(rank), goal.f
    (order, gains), has_target = goal.ranking(x), isinstance(goal, Cheapest)
    side = "lower_bound" if has_target or sign < 0 else "upper_bound"
    return Selection(
        items=f.members(x),
        value=sign * (float(f(x)) if has_target else score) + 0.0,  # adding 0 turns -0.0 into 0.0
        cost=float(len(order) if goal.limits.costs is None else x @ goal.limits.costs),
        proved=bound == score,
        order=f.named(order),
        gains=(sign * gains + 0.0).tolist(),
        _shown=("cost", side) if has_target else (side,),
        **{side: bound if side == "upper_bound" else 0.0 - bound},  # type: ignore[arg-type]
    )
