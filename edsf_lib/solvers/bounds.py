"""Upper bounds, each resting on a property that the function is known to have."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from edsf_lib.functions.base import SetFunction
from edsf_lib.functions.compiled import clock
from edsf_lib.functions.program import Program

Plane = tuple[float, np.ndarray]  # (c, g): f(x) <= c + g @ x on every feasible set
ASCENT_STEPS = 200


class Negated(SetFunction):
    """Minus a function, so that every method need only maximise."""

    def __init__(self, f: SetFunction) -> None:
        super().__init__(self._evaluate, f.items)
        self.f, self.precision = f, f.precision

    def _evaluate(self, rows: np.ndarray) -> np.ndarray:
        return -self.f(rows)

    def flip_gains(self, x: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        return -self.f.flip_gains(x, candidates)

    def program(self, negated: bool = False) -> Program | None:
        return self.f.program(not negated)


def _plane(f: SetFunction, anchor: np.ndarray, items: np.ndarray, gains: np.ndarray) -> Plane:
    slope = np.zeros(f.n_items)
    slope[items] = gains
    return float(f(anchor)), slope


def _planes_below(f: SetFunction, floor: np.ndarray, ceiling: np.ndarray) -> Iterator[Plane]:
    if f.monotone:
        yield float(f(floor)), np.zeros(f.n_items)
    if f.submodular:  # an item adds least when it comes last
        free = np.flatnonzero(ceiling & ~floor)
        yield _plane(f, floor, free, -f.flip_gains(ceiling, free))


def planes(f: SetFunction, found: np.ndarray, floor: np.ndarray, ceiling: np.ndarray) -> Iterator[Plane]:
    """Linear upper bounds of f on the sets between `floor` and `ceiling`. None if nothing is known."""
    if isinstance(f, Negated):
        yield from ((-height, -slope) for height, slope in _planes_below(f.f, floor, ceiling))
    if f.monotone:
        yield float(f(ceiling)), np.zeros(f.n_items)
    if f.submodular:
        for anchor in (floor, found) if f.monotone else (floor,):
            outside = np.flatnonzero(ceiling & ~anchor)
            yield _plane(f, anchor, outside, f.flip_gains(anchor, outside))
    elif f.concave and f.gradient:
        slope = f.gradient(found.astype(float))
        yield float(f(found) - slope @ found), slope


def relax(
    functions: Sequence[SetFunction], start: np.ndarray, best_vertex: Callable, deadline: float
) -> tuple[np.ndarray, float]:
    """Frank-Wolfe ascent on sum_b f_b(x[b]), for concave f_b. Returns its last point and an upper bound.

    `best_vertex(g)` maximises g * x over the relaxed feasible region. An average of tangent planes still
    lies above a concave function, and unlike a single one it stays tight at a kink.
    """
    x, bound = start.astype(float), np.inf
    height, slope = 0.0, np.zeros_like(x)
    for step in range(ASCENT_STEPS):
        if clock() > deadline:
            break
        rate = 2 / (step + 2)
        tangent = np.array([f.gradient(row) for f, row in zip(functions, x)])  # type: ignore[misc]
        value = sum(float(f(row)) for f, row in zip(functions, x))
        height += rate * (value - np.vdot(tangent, x) - height)
        slope += rate * (tangent - slope)
        bound = min(bound, height + np.vdot(slope, best_vertex(slope)))
        x += rate / 2 * (best_vertex(tangent) - x)
    return x, float(bound)
