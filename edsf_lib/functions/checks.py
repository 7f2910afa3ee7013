"""Checks of monotonicity, submodularity and curvature: exhaustive when small, else sampled."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from edsf_lib.functions.base import SetFunction, as_set_function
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
    """Does adding an item never lower the value?

    >>> check_monotone(lambda X: X @ [2, -1], items=["jam", "salt"]).counterexample["items"]
    ['salt']
    """

    def gains(value: Callable, S: np.ndarray, i: np.ndarray) -> tuple:
        return value(S | i) - value(S), np.zeros(len(S))

    return _check(f, items, samples, seed, 1, gains)


def check_submodular(f: Any, *, items: Any = None, samples: int = 4096, seed: int = 0) -> Check:
    """Does item i add at least as much to a set as it does once item j has joined?

    >>> check = check_submodular(lambda X: X.min(1), items=["left", "right"])
    >>> check.holds, check.exhaustive, check.counterexample["items"]
    (False, True, ['left', 'right'])
    """

    def gains(value: Callable, S: np.ndarray, i: np.ndarray, j: np.ndarray) -> tuple:
        return value(S | i) - value(S), value(S | i | j) - value(S | j)

    return _check(f, items, samples, seed, 2, gains)


def check_curvature(f: Any, c: float, *, items: Any = None, samples: int = 4096, seed: int = 0) -> Check:
    """Is the curvature at most c: does each item always add at least (1 - c) of what it adds alone?

    >>> f = Coverage([[1, 1, 0], [0, 1, 1]])
    >>> check_curvature(f, 0.5).holds, check_curvature(f, 0.4).holds
    (True, False)
    """

    def gains(value: Callable, S: np.ndarray, i: np.ndarray) -> tuple:
        return value(S | i) - value(S), (1 - c) * (value(i) - value(S & False))

    return _check(f, items, samples, seed, 1, gains)


def _every_case(n: int, added: int) -> tuple[np.ndarray, np.ndarray]:
    """Every set (cases, n), with every group of `added` items outside it (cases, added)."""
    sets = all_sets(n).astype(bool)
    groups = np.array(list(combinations(range(n), added)))
    which_set, which_group = np.nonzero(~sets[:, groups].any(2))
    return sets[which_set], groups[which_group]


def _random_cases(n: int, added: int, samples: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    # Half the densities are log-uniform, since many functions saturate on all but small sets.
    densities = np.where(rng.random(samples) < 0.5, rng.random(samples), float(n) ** -rng.random(samples))
    sets = np.array([rng.random(n) < density for density in densities])
    joining = np.array([rng.choice(n, added, replace=False) for _ in densities])
    np.put_along_axis(sets, joining, False, axis=1)
    return sets, joining


def _tabulated(f: SetFunction) -> Callable:
    """f on boolean rows, with each of the 2^n sets evaluated once."""
    table = f(all_sets(f.n_items))
    bits = 2 ** np.arange(f.n_items, dtype=np.uint32)
    return lambda rows: table[rows @ bits]


def _check(f: Any, items: Any, samples: int, seed: int, added: int, gains: Callable) -> Check:
    """Test gain >= floor, over sets S and `added` distinct items outside them."""
    f = as_set_function(f, items)
    n = f.n_items
    if n < added:
        return Check(True, True, 0, None)
    exhaustive = n <= EXHAUSTIVE_UP_TO
    if exhaustive:
        sets, joining = _every_case(n, added)
        value = _tabulated(f)
        values = value(all_sets(n))
    else:
        sets, joining = _random_cases(n, added, samples, np.random.default_rng(seed))
        value = f
        values = f(sets)
    joining_rows = [np.arange(n) == column[:, None] for column in joining.T]
    gain, floor = gains(value, sets, *joining_rows)
    worst = int(np.argmin(gain - floor))
    if gain[worst] >= floor[worst] - f.tolerance(np.abs(values).max(), np.ptp(values)):
        return Check(True, exhaustive, len(sets), None)
    example = {
        "set": f.members(sets[worst]),
        "items": f.named(joining[worst]),
        "gain": float(gain[worst]),
        "should_reach": float(floor[worst]),
    }
    return Check(False, exhaustive, len(sets), example)
