"""Checks of monotonicity, submodularity and curvature: exhaustive when small, else sampled."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from edsf_lib.functions.base import as_set_function
from edsf_lib.functions.sampling import all_sets

EXHAUSTIVE_UP_TO = 16


@dataclass(frozen=True)
class Check:
    """The outcome of a check. A sampled pass is evidence, not proof; a counter-example is proof."""

    holds: bool
    exhaustive: bool
    cases: int
    counterexample: dict[str, Any] | None  # the worst case: a set, the items added, the gains compared

    def __bool__(self) -> bool:
        return self.holds


def check_monotone(f: Any, *, items: Any = None, samples: int = 4096, seed: int = 0) -> Check:
    """Does adding an item never lower the value?"""
    return _check(f, items, samples, seed, 1, lambda value, S, i: (value(S | i) - value(S), np.zeros(len(S))))


def check_submodular(f: Any, *, items: Any = None, samples: int = 4096, seed: int = 0) -> Check:
    """Does item i add at least as much to a set as it does once item j has joined?"""

    def gains(value: Callable, S: np.ndarray, i: np.ndarray, j: np.ndarray) -> tuple:
        return value(S | i) - value(S), value(S | i | j) - value(S | j)

    return _check(f, items, samples, seed, 2, gains)


def check_curvature(f: Any, c: float, *, items: Any = None, samples: int = 4096, seed: int = 0) -> Check:
    """Is the curvature at most c: does each item always add at least (1 - c) of what it adds alone?"""

    def gains(value: Callable, S: np.ndarray, i: np.ndarray) -> tuple:
        return value(S | i) - value(S), (1 - c) * (value(i) - value(S & False))

    return _check(f, items, samples, seed, 1, gains)


def _check(f: Any, items: Any, samples: int, seed: int, added: int, gains: Callable) -> Check:
    """Test gain >= floor, over sets S and `added` distinct items outside them."""
    f = as_set_function(f, items)
    n, value = f.n_items, f
    if n < added:
        return Check(True, True, 0, None)
    if exhaustive := n <= EXHAUSTIVE_UP_TO:
        rows = all_sets(n).astype(bool)
        table, bits = f(rows), 2 ** np.arange(n, dtype=np.uint32)
        groups = np.array(list(combinations(range(n), added)))
        mask, group = np.nonzero(~rows[:, groups].any(2))
        sets, joining = rows[mask], groups[group]
        scale = np.abs(table).max()

        def value(X: np.ndarray) -> np.ndarray:
            return table[X @ bits]
    else:
        rng = np.random.default_rng(seed)
        # Half the densities are log-uniform, since many functions saturate on all but small sets.
        density = np.where(rng.random(samples) < 0.5, rng.random(samples), float(n) ** -rng.random(samples))
        sets = np.array([rng.random(n) < p for p in density])
        joining = np.array([rng.choice(n, added, replace=False) for _ in density])
        np.put_along_axis(sets, joining, False, axis=1)
        scale = np.abs(f(sets)).max()
    gain, floor = gains(value, sets, *(np.arange(n) == column[:, None] for column in joining.T))
    worst = int(np.argmin(gain - floor))
    if gain[worst] >= floor[worst] - 1e-11 * scale:
        return Check(True, exhaustive, len(sets), None)
    example = {
        "set": f.members(sets[worst]),
        "items": [item if f.names is None else f.names[item] for item in joining[worst].tolist()],
        "gain": float(gain[worst]),
        "should_reach": float(floor[worst]),
    }
    return Check(False, exhaustive, len(sets), example)
