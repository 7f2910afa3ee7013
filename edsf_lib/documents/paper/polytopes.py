"""The polytopes of the paper's proofs, and linear programs over them."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog

from edsf_lib.functions.base import SetFunction
from edsf_lib.functions.sampling import all_sets


class Polytope(NamedTuple):
    """The x >= 0 with rows @ x <= limits."""

    rows: np.ndarray
    limits: np.ndarray


def polymatroid(f: SetFunction) -> Polytope:
    """No set's prices add up to more than its value."""
    return Polytope(all_sets(f.n_items), f(all_sets(f.n_items)))


def polytope_L(f: SetFunction, A: np.ndarray) -> Polytope:
    """Only the limit of the set A, and those of the single items outside it."""
    rows = np.vstack([A, np.eye(f.n_items)[A == 0]])
    return Polytope(rows, f(rows))


def intersection(*polytopes: Polytope) -> Polytope:
    inequalities = np.unique(np.vstack([np.column_stack(polytope) for polytope in polytopes]), axis=0)
    return Polytope(inequalities[:, :-1], inequalities[:, -1])


def highest(polytope: Polytope, sets: np.ndarray) -> np.ndarray:
    """The greatest x(A) over the polytope, for each set A."""
    return np.array([-linprog(-A, *polytope).fun for A in np.asarray(sets, dtype=float)])
