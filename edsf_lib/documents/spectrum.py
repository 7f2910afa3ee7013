"""The two standard value models for spectrum auctions, drawn as in the Spectrum Auction Test Suite.

GSVM is by Goeree and Holt (2010), and LSVM by Scheffel, Ziegler and Bichler (2012). A seed gives the instance
that the literature reports, as the generator is Java's.
"""

from collections import deque
from functools import partial
from typing import NamedTuple

import numpy as np

from edsf_lib.functions.base import SetFunction
from edsf_lib.functions.sampling import all_sets
from edsf_lib.solvers.subsets import as_masks, best_bundles

ITEMS = 18
NATIONAL_CIRCLE, REGIONAL_CIRCLE, DEAR_ITEMS = 12, 6, range(4, 8)
ROWS, COLUMNS = 3, 6
# Percent of the welfare, with 100 queries. Tables 2 and 9 of Soumalias et al., "Prices, Bids, Values".
PUBLISHED_LOSSES = {
    "a plain network": {"LSVM": 2.91},
    "monotone-value networks": {"GSVM": 0.0, "LSVM": 0.70},
    "BOCA": {"LSVM": 0.39},
    "MLHCA, with demand queries for 40 of its 100": {"LSVM": 0.04},
}
_FIRST_COLUMN = sum(1 << COLUMNS * row for row in range(ROWS))
_LAST_COLUMN = _FIRST_COLUMN << COLUMNS - 1


class JavaRandom:
    """The linear congruential generator that Java's documentation specifies for java.util.Random."""

    MULTIPLIER, INCREMENT, MODULUS = 0x5DEECE66D, 11, 2**48

    def __init__(self, seed: int) -> None:
        self.state = (seed ^ self.MULTIPLIER) % self.MODULUS

    def bits(self, count: int) -> int:
        self.state = (self.state * self.MULTIPLIER + self.INCREMENT) % self.MODULUS
        return self.state >> (48 - count)

    def uniform(self, low: float, high: float) -> float:
        return low + (high - low) * ((self.bits(26) << 27) + self.bits(27)) / 2**53

    def child(self) -> JavaRandom:
        """Seeded with nextLong, which adds two signed 32-bit draws."""
        high, low = ((self.bits(32) + 2**31) % 2**32 - 2**31 for _ in range(2))
        return JavaRandom((high << 32) + low)


class Instance(NamedTuple):
    bidders: list[SetFunction]
    caps: list[int]
    bases: np.ndarray  # (bidders, items): each item's base value, which is 0 if it is of no interest

    def optimum(self) -> float:
        """The greatest welfare. Only bundles of items of interest need be tried."""
        sets, offers = all_sets(ITEMS), []
        for f, cap, base in zip(self.bidders, self.caps, self.bases):
            bundles = np.flatnonzero(~sets[:, base == 0].any(1) & (sets.sum(1) <= cap))
            offers.append((bundles, f(sets[bundles])))
        offers.sort(key=lambda offer: len(offer[0]))  # the last is the cheapest to handle
        chosen = best_bundles(offers, np.zeros(len(sets)))
        return float(sum(values[bundles == bundle][0] for (bundles, values), bundle in zip(offers, chosen)))


def _global_synergy(base: np.ndarray, X: np.ndarray) -> np.ndarray:
    return (1 + 0.2 * (X @ (base > 0) - 1)) * (X @ base)


def gsvm(seed: int) -> Instance:
    """Six regional bidders and a national one. Each further item of interest adds a fifth to the worth of all."""
    master = JavaRandom(seed)
    master.child()
    bases = np.zeros((REGIONAL_CIRCLE + 1, ITEMS))
    for bidder, base in enumerate(bases):
        generator, is_national = master.child(), bidder == REGIONAL_CIRCLE
        near = [(2 * bidder + step) % NATIONAL_CIRCLE for step in range(4)]
        near += [NATIONAL_CIRCLE + (bidder + step) % REGIONAL_CIRCLE for step in range(2)]
        for item in range(NATIONAL_CIRCLE) if is_national else sorted(near):
            base[item] = generator.uniform(0, (10 if is_national else 20) * (2 if item in DEAR_ITEMS else 1))
    bidders = [SetFunction(partial(_global_synergy, base), ITEMS) for base in bases]
    return Instance(bidders, [4] * REGIONAL_CIRCLE + [NATIONAL_CIRCLE], bases)


def _spread(groups: np.ndarray) -> np.ndarray:
    """Bit masks of the grid, with their neighbours."""
    sideways = (groups & ~_LAST_COLUMN) << 1 | (groups & ~_FIRST_COLUMN) >> 1
    return groups | sideways | groups << COLUMNS | groups >> COLUMNS


def _local_synergy(base: np.ndarray, height: float, middle: float, X: np.ndarray) -> np.ndarray:
    left, values = as_masks((X > 0) & (base > 0)), np.zeros(len(X))
    while left.any():
        group = left & -left  # the lowest item, which then floods its group
        while ((wider := _spread(group) & left) != group).any():
            group = wider
        members = group[:, None] >> np.arange(ITEMS) & 1
        values += (1 + height / (100 * (1 + np.exp(middle - members.sum(1))))) * (members @ base)
        left ^= group
    return values


def _around(row: int, column: int) -> list[int]:
    """The items within two steps of a home, breadth first: up, right, down, left."""
    found, waiting = [(row, column)], deque([(row, column)])
    while waiting:
        r, c = waiting.popleft()
        for place in ((r - 1, c), (r, c + 1), (r + 1, c), (r, c - 1)):
            is_near = abs(place[0] - row) + abs(place[1] - column) <= 2
            if is_near and 0 <= place[0] < ROWS and 0 <= place[1] < COLUMNS and place not in found:
                found.append(place)
                waiting.append(place)
    return [r * COLUMNS + c for r, c in found]


def lsvm(seed: int) -> Instance:
    """A national bidder and five regional ones, on a grid. A connected group is worth more the larger it is."""
    master = JavaRandom(seed)
    master.child()
    bases, bidders = np.zeros((6, ITEMS)), []
    for bidder, base in enumerate(bases):
        places, values = master.child(), master.child()
        for item in _around(places.bits(31) % ROWS, places.bits(31) % COLUMNS) if bidder else range(ITEMS):
            base[item] = values.uniform(3, 20 if bidder else 9)
        bidders.append(SetFunction(partial(_local_synergy, base, *((160, 4) if bidder else (320, 10))), ITEMS))
    return Instance(bidders, [ITEMS] * len(bases), bases)
