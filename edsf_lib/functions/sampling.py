"""Sets as 0/1 rows: enumerated, or drawn at random."""

import numpy as np
from numpy.typing import ArrayLike


def stream(*labels: object) -> np.random.Generator:
    """A generator that depends on its labels alone, and not on what ran before."""
    return np.random.default_rng(list("/".join(map(str, labels)).encode()))


def all_sets(n_items: int) -> np.ndarray:
    """Every subset, shape (2^n, n). Row m holds the items whose bits are set in m."""
    masks = np.arange(2**n_items, dtype="<u4").view(np.uint8).reshape(-1, 4)
    return np.unpackbits(masks, axis=1, count=n_items, bitorder="little")


def indicator(members: ArrayLike, n_items: int) -> np.ndarray:
    """Item indices (..., k) as 0/1 rows (..., n). A repeated index counts once."""
    indices = np.asarray(members, dtype=np.intp)
    rows = np.zeros((*indices.shape[:-1], n_items))
    np.put_along_axis(rows, indices, 1.0, axis=-1)
    return rows


def random_sets(count: int, n_items: int, rng: np.random.Generator, size: int | None = None) -> np.ndarray:
    """Uniform sets of one size or, as in the paper, of a size uniform on 1..n-1. Shape (count, n)."""
    sizes = rng.integers(1, n_items, (count, 1)) if size is None else np.full((count, 1), size)
    return rng.permuted(np.arange(n_items) < sizes, axis=1).astype(float)
