"""Prepares measured rows for learning: repeats are merged, and values that must be slips are set aside."""

from typing import Any

import numpy as np
from scipy import sparse

from edsf_lib.functions.base import batches
from edsf_lib.functions.network import dense

DENSE_CELLS, DENSE_SHARE = 200_000, 0.1  # rows are made dense if there are this few cells, or this share is filled
HASH_RANGE = 2**38  # a sum of 20,000 such whole numbers is exact
MOST_SLIPS = 0.1  # as a share of the measurements at each end
FEWEST_TO_JUDGE = 20  # measurements


def compact(X: Any, rows: np.ndarray, columns: np.ndarray) -> Any:
    """X[rows][:, columns] in single precision, dense or sparse as suits its filling, whichever way it came."""
    parts = (X[rows[part]][:, columns].astype(np.float32) for part in batches(len(rows), X.shape[1]))
    cells = len(rows) * len(columns)
    filled = X.nnz if sparse.issparse(X) else np.count_nonzero(X)
    if cells > DENSE_CELLS and filled < DENSE_SHARE * X.shape[0] * len(columns):
        return sparse.vstack([sparse.csr_array(part) for part in parts], format="csr")
    sets = np.empty((len(rows), len(columns)), np.float32)
    for where, part in zip(batches(len(rows), X.shape[1]), parts):
        sets[where] = dense(part)
    return sets


def number_sets(X: Any) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each distinct set, and the number of each row's set. The rows' order does not affect it."""
    codes = np.random.default_rng(0).integers(HASH_RANGE, size=(X.shape[1], 2)).astype(float)
    hashes = np.concatenate([X[part] @ codes for part in batches(X.shape[0], X.shape[1])])
    _, first, numbers = np.unique(hashes[:, 0] + 1j * hashes[:, 1], return_index=True, return_inverse=True)
    return first, numbers


def mean_values(numbers: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The mean of each set's measurements. Equal measurements give exactly their value."""
    some = np.zeros(numbers.max() + 1)
    some[numbers] = y
    return some + np.bincount(numbers, y - some[numbers]) / np.bincount(numbers).clip(min=1)


def _far_below(y: np.ndarray, highest: float) -> np.ndarray:
    """The few lowest values, if the gap above them is wider than the range from there up to `highest`."""
    values = np.sort(y)[: int(MOST_SLIPS * len(y)) + 1]
    gaps = np.flatnonzero((np.diff(values) > highest - values[1:]) & (highest > values[1:]))
    return y <= (values[gaps[-1]] if len(gaps) else -np.inf)


def _could_be_real(X: Any, far: np.ndarray, others: np.ndarray) -> bool:
    """Do a few items mark the far rows out? They may be a package, or a poison."""
    common = np.flatnonzero(dense(X[far]).all(0))
    held = (X[:, common] != 0).sum(1)[others]
    return 0 < len(common) <= 2 * len(far) and not (held == len(common)).any()


def slips(X: Any, y: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Which rows hold a value such as -999: far from all others, among larger and smaller sets, and unexplained."""
    _, first, measurement = np.unique(numbers + 1j * y, return_index=True, return_inverse=True)
    values, sizes = y[first], X.sum(1)[first]
    found = np.zeros(len(first), bool)
    if len(first) < FEWEST_TO_JUDGE:
        return found[measurement]
    for sign in (1, -1):  # the low end, and then the high end as if it were low
        signed = sign * values
        far = _far_below(signed, signed[~_far_below(-signed, -np.quantile(signed, MOST_SLIPS))].max())
        if far.any() and not _could_be_real(X, first[far], first[~far]):
            found |= far & (sizes >= sizes[~far].min()) & (sizes <= sizes[~far].max())
    return found[measurement]
