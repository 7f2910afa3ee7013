"""The ways to improve an answer to `select`: local search, enumeration and HiGHS. Each serves every goal."""

import numpy as np
from scipy.optimize import LinearConstraint

from edsf_lib.functions.program import Program
from edsf_lib.solvers.goals import Highest
from edsf_lib.solvers.incumbent import BEFORE_HIGHS_SHARE, Incumbent, share_of_time
from edsf_lib.solvers.packages import MOST_PEELED, peel

MAX_ENUMERATED_CELLS = 25_000_000  # sets times items: every subset of 20 items fits


def _without(x: np.ndarray, item: int | np.integer) -> np.ndarray:
    return x & (np.arange(len(x)) != item)


def exchange(goal: Highest, best: Incumbent) -> None:
    """Drop one item and refill without it, until no such change helps."""
    limits, improved = goal.limits, bool(best.ranking)
    while improved:
        improved = False
        for item in np.flatnonzero(best.x & ~limits.floor):
            if not best.unsettled:
                return
            before = best.value
            best.offer(goal.fill(_without(best.x, item), _without(limits.ceiling, item)))
            improved |= best.value > before


def add_runners_up(goal: Highest, best: Incumbent) -> None:
    """Offer the sets that are one step from a ranked set: with an item more, an item fewer, or one swapped."""
    limits, visited = goal.limits, set()
    while waiting := [x for _, x in best.ranking if x.tobytes() not in visited]:
        visited.add((x := waiting[0]).tobytes())
        for stem in [x, *(_without(x, item) for item in np.flatnonzero(x & ~limits.floor))]:
            best.offer(stem)
            if np.count_nonzero(stem) < limits.most:
                options = np.flatnonzero(limits.ceiling & limits.fitting(stem))
                for item in options[np.argsort(-goal.f.flip_gains(stem, options), kind="stable")[: best.top]]:
                    best.offer(stem | (np.arange(len(x)) == item))
        if len(best.ranking) == best.top and not best.unsettled:
            return


def _polish(goal: Highest, best: Incumbent, start: np.ndarray | None) -> None:
    if start is not None:
        exchange(goal, other := best.rival(start))
        for value, x in other.ranking:
            best.offer(x, value)


def _from_above(goal: Highest) -> np.ndarray:
    """The best set met while dropping items from the largest. It finds complements that greedy never starts on."""
    chain = np.array(list(peel(goal.f, goal.limits.ceiling, goal.limits.floor)))
    return chain[goal.score(chain).argmax()]


def search(goal: Highest, best: Incumbent) -> None:
    limits = goal.limits
    if limits.costs is not None and best.unsettled:  # gain per cost alone can miss one dear, good item
        best.offer(goal.fill(limits.floor, limits.ceiling, per_cost=False))
    exchange(goal, best)
    if best.unsettled and best.ranking:
        _polish(goal, best, goal.relaxed_start(best))
    if best.unsettled and not goal.f.submodular and len(limits.free) <= MOST_PEELED:
        _polish(goal, best, _from_above(goal))


def enumerate_sets(goal: Highest, best: Incumbent) -> None:
    for rows in goal.limits.every_set():
        if not best.unsettled:
            return
        scores = goal.score(rows)
        for row in np.argsort(-scores, kind="stable")[: best.top]:
            best.offer(rows[row], scores[row])
    best.limit(-np.inf)


def _differing_from(sets: np.ndarray) -> LinearConstraint:
    return LinearConstraint(np.where(sets, -1.0, 1.0), lb=1 - sets.sum(1))


def with_highs(goal: Highest, program: Program, best: Incumbent) -> None:
    """For runners-up, ask again and again for the best set that is not yet ranked."""
    rules = list(goal.limits.rules().values())
    while best.unsettled:
        ranked = [x for _, x in best.ranking if best.top > 1]
        x, bound = goal.solve(program, rules + [_differing_from(np.array(ranked))] if ranked else rules, best.deadline)
        entered = x is not None and best.offer(x)  # HiGHS may break a limit by its tolerance, and is then refused
        best.limit(bound)
        if not entered or best.top == 1:
            return


def improve(goal: Highest, best: Incumbent, method: str) -> None:
    """All that the method does after greedy."""
    deadline = best.deadline
    if method == "auto" and goal.limits.has_at_most(MAX_ENUMERATED_CELLS / goal.f.n_items):
        exchange(goal, best)  # a good answer first, in case the function is too slow to enumerate in time
        return enumerate_sets(goal, best)
    program = goal.f.program() if method == "auto" and best.unsettled else None
    best.deadline = deadline if program is None else share_of_time(deadline, BEFORE_HIGHS_SHARE)
    search(goal, best)
    best.deadline = deadline
    if program is not None:
        with_highs(goal, program, best)
