"""From a survey of who likes what: the k items that reach most people, and how sure that choice is."""

from math import comb

import numpy as np
import pandas as pd
from scipy import sparse

from edsf_lib.functions.coverage import Coverage
from edsf_lib.learning.measurements import number_sets
from edsf_lib.solvers.selection import Selection, select

RUNNERS_UP = 4
SIZES_PAST_K, MOST_SIZES = 3, 15  # on the curve
CURVE_SECONDS = 0.5  # for each of its points
EXACT_DRAWS_UP_TO = 5_000_000  # sets times kinds of respondent; past it, a draw is solved by local search


class Reach:
    """A respondent is reached by a set if it holds an item that they like. Reach is the sum of their weights."""

    def __init__(self, likes: pd.DataFrame, weights: pd.Series, k: int) -> None:
        rows = likes.to_numpy(bool)
        first, self._kinds = number_sets(rows)  # respondents who like the same items count as one
        self._incidence, self._weights = sparse.csr_array(rows[first].T), weights.to_numpy(float)
        self.k, self.total = k, float(self._weights.sum())
        self.f = Coverage(self._incidence, np.bincount(self._kinds, self._weights), likes.columns)
        self.best = select(self.f, k, top=1 + RUNNERS_UP)
        self.reachable = float(self.f(np.ones(self.f.n_items)))

    def curve(self) -> dict[int, Selection]:
        """The best set of each size, up to a little past k."""
        largest = min(self.k + SIZES_PAST_K, self.f.n_items)
        sizes = sorted({self.k, *np.linspace(1, largest, min(largest, MOST_SIZES)).round().astype(int).tolist()})
        return {k: self.best if k == self.k else select(self.f, k, time_limit=CURVE_SECONDS) for k in sizes}

    def stability(self, draws: int, rng: np.random.Generator) -> pd.Series:
        """The share of resampled surveys in which each item is chosen."""
        n, people = self.f.n_items, len(self._weights)
        method = "auto" if comb(n, self.k) * len(self.f.weights) <= EXACT_DRAWS_UP_TO else "search"
        chosen = np.zeros(n)
        for _ in range(draws):
            drawn, order = rng.integers(people, size=people), rng.permutation(n)  # so that ties favour no item
            weights = np.bincount(self._kinds[drawn], self._weights[drawn], len(self.f.weights))
            chosen[order[select(Coverage(self._incidence[order], weights), self.k, method=method).items]] += 1
        return pd.Series(chosen / draws, self.f.labels).sort_values(ascending=False, kind="stable")
