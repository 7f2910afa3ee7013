"""The paper's exact constructions. Those with a head per subset take up to 10 items."""

import numpy as np

from edsf_lib.functions.base import SetFunction
from edsf_lib.functions.network import ConcaveNetwork, Layer
from edsf_lib.functions.sampling import all_sets

MAX_ITEMS = 10


def _minimum_of_g(f: SetFunction, subsets: np.ndarray, outside_prices: np.ndarray) -> ConcaveNetwork:
    """min over A of: min(f(A) |B & A|, f(A)) + the prices of the items of B outside A."""
    worth, count = f(subsets), len(subsets)
    weight = np.hstack([subsets.T * worth, (1 - subsets.T) * outside_prices[:, None]])
    hidden = Layer(weight, cap=np.concatenate([worth, np.full(count, np.inf)]))
    return ConcaveNetwork([hidden, Layer(np.tile(np.eye(count), (2, 1)), sizes=[count])], f.names)


def _every_subset(f: SetFunction) -> np.ndarray:
    if f.n_items > MAX_ITEMS:
        raise ValueError(f"the construction has 2^n heads, so takes up to {MAX_ITEMS} items, not {f.n_items}")
    return all_sets(f.n_items)


def g_component(f: SetFunction, A: np.ndarray) -> ConcaveNetwork:
    """g_A of Equation 13, for the 0/1 row A: a DSF with two hidden units."""
    return _minimum_of_g(f, np.asarray(A, dtype=float)[None], f(np.eye(f.n_items)))


def submodular_construction(f: SetFunction) -> ConcaveNetwork:
    """Theorem 3.9: the minimum of every g_A. Equals f if f is normalised, monotone and submodular."""
    return _minimum_of_g(f, _every_subset(f), f(np.eye(f.n_items)))


def monotone_construction(f: SetFunction) -> ConcaveNetwork:
    """Theorem 3.11: an item outside A costs f(everything). Equals f if f is normalised and monotone."""
    return _minimum_of_g(f, _every_subset(f), np.full(f.n_items, f(np.ones(f.n_items))))
