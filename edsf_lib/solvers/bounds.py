"""Upper bounds, each resting on a property that the function is known to have."""

from collections.abc import Callable, Iterator, Sequence
from time import monotonic

import numpy as np

from edsf_lib.functions.base import SetFunction

Plane = tuple[float, np.ndarray]  # (c, g): f(x) <= c + g @ x on every feasible set
ASCENT_STEPS = 200


def planes(f: SetFunction, found: np.ndarray, floor: np.ndarray, ceiling: np.ndarray) -> Iterator[Plane]:
    """Linear upper bounds of f on the sets between `floor` and `ceiling`. None if nothing is known."""
    if f.monotone:
        yield float(f(ceiling)), np.zeros(f.n_items)
    if f.submodular:
        for anchor in (floor, found) if f.monotone else (floor,):
            outside = np.flatnonzero(ceiling & ~anchor)
            slope = np.zeros(f.n_items)
            slope[outside] = f.flip_gains(anchor, outside)
            yield float(f(anchor)), slope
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
        if monotonic() > deadline:
            break
        rate = 2 / (step + 2)
        tangent = np.array([f.gradient(row) for f, row in zip(functions, x)])  # type: ignore[misc]
        value = sum(float(f(row)) for f, row in zip(functions, x))
        height += rate * (value - np.vdot(tangent, x) - height)
        slope += rate * (tangent - slope)
        bound = min(bound, height + np.vdot(slope, best_vertex(slope)))
        x += rate / 2 * (best_vertex(tangent) - x)
    return x, float(bound)
