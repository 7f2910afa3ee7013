"""Set functions as linear programs, which is what lets HiGHS optimise them exactly."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

MAX_ENTRIES = 100_000  # a function that needs more offers no program


class Program(NamedTuple):
    """f(x) = offset + the greatest worth @ z, over z in [0, 1] with on_items @ x + on_extras @ z <= limits.

    If `whole`, some best z holds only 0 and 1, and the solver may branch on it.
    """

    on_items: Any
    on_extras: Any
    limits: np.ndarray
    worth: np.ndarray
    offset: float = 0.0
    whole: bool = False


def one_each(columns: np.ndarray, width: int) -> sparse.csr_array:
    """A matrix whose row r has a 1 in columns[r]."""
    return sparse.csr_array((np.ones(len(columns)), columns, np.arange(len(columns) + 1)), (len(columns), width))


def negated_maxima(forms: Any, biases: np.ndarray, groups: np.ndarray, highest: np.ndarray) -> Program:
    """The program of -sum_g max(0, forms[r] @ x + biases[r] for each r in group g), with maxima up to highest[g]."""
    scale = 1 / np.where(highest > 0, highest, 1)[groups]
    return Program(sparse.diags_array(scale) @ forms, -one_each(groups, len(highest)), -biases * scale, -highest)
