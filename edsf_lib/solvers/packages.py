"""Finds the bundles that a function values as wholes, by dropping items from large sets."""

from collections.abc import Iterator

import numpy as np

from edsf_lib.functions.base import SetFunction

MOST_PEELED = 200  # items; peeling evaluates half their square
OFFERED_SHARES = (0.5, 1.0)  # of the items, in a random offer


def peel(f: SetFunction, x: np.ndarray, kept: np.ndarray, rng: np.random.Generator | None = None) -> Iterator:
    """x, and then each set left as the item that is least missed goes, down to `kept`. `rng` breaks ties."""
    yield x
    while len(inside := np.flatnonzero(x & ~kept)):
        inside = inside if rng is None else rng.permutation(inside)
        x = x & (np.arange(len(x)) != inside[f.flip_gains(x, inside).argmax()])
        yield x


def find_packages(f: SetFunction, held: np.ndarray, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, float]]:
    """Offer `held` and random other items, and peel. Yield each set that lost value in the next step, and its value."""
    nothing, offered = np.zeros_like(held), held | (rng.random(len(held)) < rng.uniform(*OFFERED_SHARES))
    lowest, above, value_above = f(nothing), offered, float(f(offered))
    for x in peel(f, offered, nothing, rng):
        if (value := float(f(x))) < value_above:
            yield above, value_above
        if f.monotone and value <= lowest:
            return
        above, value_above = x, value
