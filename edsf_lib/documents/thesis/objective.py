"""The thesis's objective, Equation 4.1."""

import numpy as np

from edsf_lib.functions.base import SetFunction
from edsf_lib.functions.network import ConcaveNetwork, Layer

THRESHOLD = 5  # items of B that count in full


def good_and_bad(good: np.ndarray, bad: np.ndarray, c: float, repaired: bool = True) -> SetFunction:
    """Equation 4.1, for disjoint boolean masks: items of `bad` past the fifth are discounted.

    As printed it subtracts 10c above the threshold, and is not submodular. The repair adds 5c.
    """
    if repaired:
        units = Layer(np.column_stack([good + (1 - c) * bad, bad]), cap=[np.inf, THRESHOLD])
        return ConcaveNetwork([units, Layer([[1], [c]])])

    def as_printed(X: np.ndarray) -> np.ndarray:
        bad_count = X @ bad
        return X @ good + np.where(bad_count <= THRESHOLD, bad_count, (1 - c) * bad_count - 10 * c)

    return SetFunction(as_printed, len(good))


def random_good_and_bad(
    n_items: int, n_good: int, n_bad: int, c: float, rng: np.random.Generator, repaired: bool = True
) -> SetFunction:
    """Equation 4.1 with G and B placed at random among the items."""
    if n_good + n_bad > n_items:
        raise ValueError(f"{n_good} good and {n_bad} bad items do not fit among {n_items}")
    rank = rng.permutation(n_items)
    return good_and_bad(rank < n_good, (rank >= n_good) & (rank < n_good + n_bad), c, repaired)
