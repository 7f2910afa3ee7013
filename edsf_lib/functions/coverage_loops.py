"""Compiled loops over a coverage function's rows. Item i covers indices[indptr[i] : indptr[i + 1]]."""

import numpy as np

from edsf_lib.functions.compiled import compiled


@compiled()
def cover_counts(indptr: np.ndarray, indices: np.ndarray, x: np.ndarray, elements: int) -> np.ndarray:
    counts = np.zeros(elements)
    for item in np.flatnonzero(x):
        for entry in range(indptr[item], indptr[item + 1]):
            counts[indices[entry]] += x[item]
    return counts


@compiled(inline="always")
def _row_sum(indptr: np.ndarray, indices: np.ndarray, worth: np.ndarray, item: int) -> float:
    total = 0.0
    for entry in range(np.uint64(indptr[item]), np.uint64(indptr[item + 1])):
        total += worth[np.uint64(indices[entry])]  # unsigned, to skip the test for a negative index
    return total


@compiled()
def row_sums(indptr: np.ndarray, indices: np.ndarray, worth: np.ndarray, items: np.ndarray) -> np.ndarray:
    return np.array([_row_sum(indptr, indices, worth, item) for item in items], dtype=np.float64)


@compiled()
def best_item(
    indptr: np.ndarray,
    indices: np.ndarray,
    worth: np.ndarray,
    gains: np.ndarray,
    tops: np.ndarray,
    allowed: np.ndarray,
    costs: np.ndarray | None,
    highest: float,
) -> int:
    """The first item of greatest gain per cost, which is known to be at most `highest`.

    `gains` holds upper bounds, and only those that could still win are brought up to date. `tops` bounds
    the scores in each block of items, so that a step need not visit them all.
    """
    best, best_score = -1, -1.0
    width = len(gains) // len(tops) + 1
    for block in range(len(tops)):
        if tops[block] <= best_score:
            continue
        top = -1.0
        for item in range(block * width, min((block + 1) * width, len(gains))):
            if not allowed[item]:
                continue
            cost = 1.0 if costs is None else costs[item]
            if gains[item] / cost > best_score:
                gains[item] = _row_sum(indptr, indices, worth, item)
                if gains[item] / cost > best_score:
                    best, best_score = item, gains[item] / cost
                    if best_score >= highest:
                        return best
            top = max(top, gains[item] / cost)
        tops[block] = top
    return best


@compiled()
def add_best_items(
    indptr: np.ndarray,
    indices: np.ndarray,
    worth: np.ndarray,
    gains: np.ndarray,
    tops: np.ndarray,
    allowed: np.ndarray,
    x: np.ndarray,
    count: int,
) -> None:
    highest = np.inf
    for _ in range(count):
        item = best_item(indptr, indices, worth, gains, tops, allowed, None, highest)
        x[item] = True
        allowed[item] = False
        highest = gains[item]  # gains only fall
        for entry in range(indptr[item], indptr[item + 1]):
            worth[indices[entry]] = 0
