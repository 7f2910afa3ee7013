"""Other targets for experiments: the thesis's objective, and items that complement each other."""

import numpy as np

from edsf_lib.functions.base import SetFunction
from edsf_lib.functions.network import ConcaveNetwork, Layer


def good_and_bad(good: np.ndarray, bad: np.ndarray, c: float, repaired: bool = True) -> SetFunction:
    """The thesis's Equation 4.1, for disjoint boolean masks: items of `bad` past the fifth are discounted.

    As printed it subtracts 10c above the threshold, and is not submodular. The repair adds 5c.
    """
    if repaired:
        units = Layer(np.column_stack([good + (1 - c) * bad, bad]), cap=[np.inf, 5])
        return ConcaveNetwork([units, Layer([[1], [c]])])
    return SetFunction(lambda X: X @ good + np.where(X @ bad <= 5, X @ bad, (1 - c) * (X @ bad) - 10 * c), len(good))


def random_good_and_bad(
    n_items: int, n_good: int, n_bad: int, c: float, rng: np.random.Generator, repaired: bool = True
) -> SetFunction:
    """Equation 4.1 with G and B placed at random among the items."""
    if n_good + n_bad > n_items:
        raise ValueError(f"{n_good} good and {n_bad} bad items do not fit among {n_items}")
    rank = rng.permutation(n_items)
    return good_and_bad(rank < n_good, (rank >= n_good) & (rank < n_good + n_bad), c, repaired)


def random_complements(n_items: int, kinds: int, rng: np.random.Generator) -> ConcaveNetwork:
    """Each item supplies one kind of part, and a set is worth its scarcest kind. The full set is 100."""
    supply = np.eye(kinds)[np.arange(n_items) % kinds] * rng.uniform(0.5, 1.5, (n_items, 1))
    return ConcaveNetwork([Layer(100 * supply / supply.sum(0), sizes=[kinds])])
