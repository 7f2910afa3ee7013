"""Exact allocation of a few items, by dynamic programming over subsets.

A set is a bit mask, and a table has an entry for each. An offer is a bidder's bundles, and its value for each.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from edsf_lib.functions.compiled import compiled

Offer = tuple[np.ndarray, np.ndarray]


def as_masks(rows: np.ndarray) -> np.ndarray:
    return rows @ (1 << np.arange(rows.shape[-1]))


@compiled()
def with_bidder(table: np.ndarray, bundles: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The best that can be made of each set once this bidder joins. It takes at most 3^n steps."""
    joined = np.full(len(table), -np.inf)
    for number in range(len(bundles)):
        bundle, value = np.uint64(bundles[number]), values[number]
        rest = part = np.uint64(len(table) - 1) ^ bundle
        while True:
            joined[part | bundle] = max(joined[part | bundle], table[part] + value)
            if not part:
                break
            part = (part - np.uint64(1)) & rest
    return joined


def best_bundles(offers: Sequence[Offer], spare: np.ndarray) -> list[int]:
    """One bundle from each offer, of greatest total. `spare` is the worth of each set that could be left over."""
    tables = [spare]
    for offer in offers[:-1]:
        tables.append(with_bidder(tables[-1], *offer))
    left, chosen = len(spare) - 1, []
    for (bundles, values), table in zip(offers[::-1], tables[::-1]):
        totals = np.where(bundles & left == bundles, values + table[left & ~bundles], -np.inf)
        chosen.append(int(bundles[totals.argmax()]))
        left ^= chosen[-1]
    return chosen[::-1]


def without_each(offers: Sequence[Offer], table: np.ndarray) -> Iterator[np.ndarray]:
    """For each bidder in turn, the table once all the others have joined. Halving saves most of the work."""
    if len(offers) == 1:
        yield table
        return
    halves = offers[: len(offers) // 2], offers[len(offers) // 2 :]
    for half, others in (halves, halves[::-1]):
        joined = table
        for offer in others:
            joined = with_bidder(joined, *offer)
        yield from without_each(half, joined)
