"""The thesis's point of comparison: maximising a function that is known only from samples."""

import numpy as np

from edsf_lib.functions.sampling import indicator, random_sets


def optimise_from_samples(X: np.ndarray, y: np.ndarray, k: int, c: float, rng: np.random.Generator) -> np.ndarray:
    """Balkanski, Rubinstein and Singer (2016), from rows of k and of k - 1 items, at curvature c."""
    full, short = X.sum(1) == k, X.sum(1) == k - 1
    if not (full.any() and short.any()):
        raise ValueError(f"optimisation from samples needs sets of both {k} and {k - 1} items")

    def mean_where(chosen: np.ndarray, values: np.ndarray) -> np.ndarray:
        counts = chosen.sum(0)
        return np.where(counts > 0, values @ chosen / np.maximum(counts, 1), values.mean())

    scores = mean_where(X[full], y[full]) - mean_where(1 - X[short], y[short])
    top = np.argsort(-scores, kind="stable")[:k]
    if (1 - c) * scores[top].sum() >= y[short].mean():
        return indicator(top, X.shape[1])
    return random_sets(1, X.shape[1], rng, size=k)[0]
