"""Compiled loops for functions that are sums over the columns of a matrix with a row for each item.

Row i has entries[starts[i] : starts[i + 1]], in those `columns`. `columns` is None if rows are dense, and `entries`
is None if all are 1. A set's `state` holds a number for each column, which the function's kind gives a meaning.
They share this file because numba's cache does not notice a change in another.
"""

from typing import Any

import numpy as np

from edsf_lib.functions.compiled import compiled

# The state is: the worth not yet covered; the greatest entry so far; the total so far, under a root or a logarithm.
COVER, CLOSEST, ROOT, LOG = range(4)
REORDERED = {"reassoc", "nnan", "nsz", "contract"}  # lets sums and maxima be vectorised


@compiled(forceinline=True, fastmath=REORDERED)
def _gain(starts: np.ndarray, columns: Any, entries: Any, kind: int, state: np.ndarray, item: int) -> float:
    start, end = np.uint64(starts[item]), np.uint64(starts[item + 1])  # unsigned, to skip the test for a negative index
    total = state.dtype.type(0)
    if entries is None:
        for entry in range(start, end):
            total += state[entry - start if columns is None else np.uint64(columns[entry])]
    elif kind == CLOSEST:
        for entry in range(start, end):
            old = state[entry - start if columns is None else np.uint64(columns[entry])]
            total += max(entries[entry], old) - old
    else:
        for entry in range(start, end):
            old, new = state[entry - start if columns is None else np.uint64(columns[entry])], entries[entry]
            if kind == COVER:
                total += old * new
            elif kind == ROOT:
                total += np.sqrt(old + new) - np.sqrt(old)
            else:
                total += np.log1p(new / (1 + old))
    return total


@compiled(fastmath=REORDERED)
def gains_of(starts: np.ndarray, columns: Any, entries: Any, kind: int, state: np.ndarray, items: Any) -> np.ndarray:
    gains = np.empty(len(items))
    for place in range(len(items)):
        gains[place] = _gain(starts, columns, entries, kind, state, items[place])
    return gains


@compiled(fastmath=REORDERED)
def add(starts: np.ndarray, columns: Any, entries: Any, kind: int, state: np.ndarray, items: np.ndarray) -> None:
    for item in items:
        start, end = np.uint64(starts[item]), np.uint64(starts[item + 1])
        for entry in range(start, end):
            column = entry - start if columns is None else np.uint64(columns[entry])
            if entries is None:
                state[column] = 0
            elif kind == CLOSEST:
                state[column] = max(state[column], entries[entry])
            elif kind == COVER:
                state[column] *= 1 - entries[entry]
            else:
                state[column] += entries[entry]


@compiled(fastmath=REORDERED)
def sums_of_closest(starts: np.ndarray, columns: Any, entries: Any, state: np.ndarray, sets: np.ndarray) -> np.ndarray:
    """For each set, the sum of the columns' greatest entries. `state` is scratch space."""
    sums = np.empty(len(sets))
    for number in range(len(sets)):
        state[:] = 0
        add(starts, columns, entries, CLOSEST, state, np.flatnonzero(sets[number]))
        sums[number] = state.sum()
    return sums


@compiled()
def column_sums(starts: np.ndarray, columns: Any, entries: Any, items: Any, shares: Any, width: int) -> np.ndarray:
    """The sum of those items' sparse rows, each times its share."""
    sums = np.zeros(width)
    for item, share in zip(items, shares):
        for entry in range(np.uint64(starts[item]), np.uint64(starts[item + 1])):
            sums[np.uint64(columns[entry])] += share if entries is None else share * entries[entry]
    return sums


@compiled(fastmath=REORDERED)
def best_item(
    starts: np.ndarray,
    columns: Any,
    entries: Any,
    kind: int,
    state: np.ndarray,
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
                gains[item] = _gain(starts, columns, entries, kind, state, item)
                if gains[item] / cost > best_score:
                    best, best_score = item, gains[item] / cost
                    if best_score >= highest:
                        return best
            top = max(top, gains[item] / cost)
        tops[block] = top
    return best


@compiled()
def add_best_items(
    starts: np.ndarray,
    columns: Any,
    entries: Any,
    kind: int,
    state: np.ndarray,
    gains: np.ndarray,
    tops: np.ndarray,
    allowed: np.ndarray,
    count: int,
) -> np.ndarray:
    order, highest = np.empty(count, np.int64), np.inf
    for step in range(count):
        order[step] = item = best_item(starts, columns, entries, kind, state, gains, tops, allowed, None, highest)
        allowed[item] = False
        highest = gains[item]  # gains only fall
        add(starts, columns, entries, kind, state, order[step : step + 1])
    return order
