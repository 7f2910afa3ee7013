"""Search: choose which set to measure next, so as to find the best in few measurements."""

from collections.abc import Hashable, Iterable
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr
from threadpoolctl import ThreadpoolController

from edsf_lib.advice.belief import Belief, climb, outlook
from edsf_lib.functions.items import Items, by_name
from edsf_lib.functions.network import dense
from edsf_lib.learning.measurements import mean_values, number_sets, slips
from edsf_lib.solvers.limits import Limits, is_count

RANDOM_FIRST = 8  # measurements, before there is anything to believe
FAILURE_QUANTILE = 0.25  # a failed set counts as this poor, so that the search leaves a region that fails
MOST_MODELLED = 600  # sets: of more, the best half of this number and a random half
STARTS = 20  # best measured sets, from which to climb
FAR_BELOW = -6  # standard deviations, past which the expected improvement is its asymptote
_THREADS = ThreadpoolController()


class NothingLeftError(ValueError):
    """Every allowed set has been measured, or has been asked for."""


class Measured(NamedTuple):
    items: list
    value: float


def _log_improvement(z: np.ndarray) -> np.ndarray:
    """The logarithm of E[max(z + N, 0)] for a standard normal N."""
    near, far = z.clip(min=FAR_BELOW), z.clip(max=FAR_BELOW)
    exact = np.log(near * ndtr(near) + np.exp(-(near**2) / 2) / np.sqrt(2 * np.pi))
    return exact - (far**2 - FAR_BELOW**2) / 2


class Search:
    """Asks for the set that is expected to improve most on the best so far, and learns from what it is told.

    `items` is their number or their names. `k`, `costs` and `budget` are as in `select`; with none of them, a set may
    have any size. The questions depend only on the seed, on what was told in which order, and on what is pending.

    >>> search = Search(["salt", "thyme", "lemon", "honey"], k=2, random_state=0)
    >>> for _ in range(6):
    ...     [items] = search.ask()
    ...     search.tell(items, len("".join(items)) + ("lemon" in items) + ("honey" in items))
    >>> search.best
    Measured(items=['lemon', 'honey'], value=12.0)
    """

    def __init__(
        self,
        items: int | Iterable[Hashable],
        k: int | range | tuple[int, int] | None = None,
        costs: Any = None,
        budget: float | None = None,
        minimise: bool = False,
        random_state: Any = None,
    ) -> None:
        if costs is not None and budget is None:
            raise ValueError("costs need a budget")
        self._items = Items(items)
        self._limits = Limits(self._items, k, costs, budget)
        if budget is not None and self._limits.least:
            self._limits.nearest(self._limits.floor)  # raises if no set of that size is affordable
        self._sign = -1 if minimise else 1
        self._seed = int(np.random.default_rng(random_state).integers(2**63))
        self._sets, self._values = np.zeros((0, self._items.n_items), bool), np.zeros(0)
        self._pending: dict[bytes, np.ndarray] = {}
        self._belief = Belief()

    def tell(self, items: Iterable[Hashable], value: float | None) -> None:
        """Record a measurement of any set, asked for or not. None says that it failed."""
        self.tell_all(self._items.row(items)[None], [value])

    def tell_all(self, X: Any, y: Any) -> None:
        """Record a table: 0/1 rows, whose columns are matched by name, and their values, with NaN for a failure."""
        if hasattr(X, "columns") and (self._items.names is not None or set(X.columns) == set(self._items.labels)):
            X = X.iloc[:, by_name(X.columns, self._items.labels, "columns", "items")]
        X, values = np.asarray(dense(X)), pd.Series(y).to_numpy(float, na_value=np.nan)
        if X.shape != (len(values), self._items.n_items):
            raise ValueError(
                f"expected a row of {self._items.n_items} items for each of {len(values)} values, got {X.shape}"
            )
        if not ((X == 0) | (X == 1)).all():
            raise ValueError("X must hold only 0 and 1")
        if np.isinf(values).any():
            raise ValueError("a value is infinite; tell None for a measurement that failed")
        self._sets, self._values = np.vstack([self._sets, X == 1]), np.append(self._values, values)
        for row in (X == 1) if self._pending else ():
            self._pending.pop(row.tobytes(), None)

    @property
    def measurements(self) -> tuple[pd.DataFrame, pd.Series]:
        """All that was told, as X and y. Give them to a new search's `tell_all` to resume."""
        return pd.DataFrame(self._sets.astype(np.int8), columns=self._items.labels), pd.Series(
            self._values, name="value"
        )

    @property
    def best(self) -> Measured | None:
        """The allowed set whose measurements have the best mean, or None if there is none yet."""
        known = ~np.isnan(self._values) & self._limits.allows(self._sets)
        if not known.any():
            return None
        sets, values = _merged(self._sets[known], self._values[known])
        top = (self._sign * values).argmax()
        return Measured(self._items.members(sets[top]), float(values[top]))

    def ask(self, n: int = 1) -> list[list]:
        """n different allowed sets, none measured or pending: fewer if no more are left, and an error if none is."""
        if not (is_count(n) and n):
            raise ValueError(f"n must be a whole number, 1 or more, got {n!r}")
        questions: list[list] = []
        taken = {row.tobytes() for row in self._sets} | set(self._pending)
        with _THREADS.limit(limits=1):  # so that the questions cannot depend on the core count
            while len(questions) < n and (row := self._next(taken)) is not None:
                taken.add(row.tobytes())
                self._pending[row.tobytes()] = row
                questions.append(self._items.members(row))
        if not questions:
            raise NothingLeftError("no set is left to ask for: every allowed one is measured or pending")
        return questions

    def _next(self, taken: set[bytes]) -> np.ndarray | None:
        rng = np.random.default_rng([self._seed, len(taken)])
        sets, values, failed = self._evidence()
        if len(values) < RANDOM_FIRST or not np.ptp(values):
            ranked = self._limits.random_sets(STARTS, rng)
        else:
            ranked = self._by_promise(sets, values, failed, rng)
        # The empty set comes last, as it can seldom be measured. Listing ends soon, since few sets are taken.
        nothing = self._limits.floor[None][self._limits.allows(self._limits.floor[None])]
        rows = chain((row for rows in chain([ranked], self._limits.every_set()) for row in rows if row.any()), nothing)
        return next((row for row in rows if row.tobytes() not in taken), None)

    def _evidence(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The measured sets and their values, to be maximised, and the sets that failed or gave a wild low value."""
        is_good, values = ~np.isnan(self._values), self._sign * self._values
        if not is_good.any():
            return self._sets[is_good], values[is_good], self._sets
        good, measured = self._sets[is_good], values[is_good]
        is_good[is_good] = ~slips(good, measured, number_sets(good)[1]) | (measured > np.median(measured))
        sets, values = _merged(self._sets[is_good], values[is_good])
        if len(values) > MOST_MODELLED:
            top, rest = np.split(np.argsort(np.where(self._limits.allows(sets), -values, np.inf)), [MOST_MODELLED // 2])
            some = np.random.default_rng(self._seed)
            kept = some.permutation(np.append(top, some.choice(rest, MOST_MODELLED // 2, replace=False)))
            sets, values = sets[kept], values[kept]
        return sets, values, self._sets[~is_good][-MOST_MODELLED:]

    def _by_promise(self, sets: np.ndarray, values: np.ndarray, failed: np.ndarray, rng: Any) -> np.ndarray:
        self._belief.tune(sets, values)
        X, y = np.vstack([sets, failed]), np.append(values, np.full(len(failed), np.quantile(values, FAILURE_QUANTILE)))
        process = self._belief.given(X, y)
        if self._pending:  # suppose that they come out as predicted, so that the next question goes elsewhere
            pending = np.array(list(self._pending.values()))
            X, y = np.vstack([X, pending]), np.append(y, process(pending))
            process = self._belief.given(X, y)
        allowed = self._limits.allows(X)
        record = process.warp(y[allowed].max() if allowed.any() else y.min())

        def promise(rows: np.ndarray) -> np.ndarray:
            mean, spread = outlook(process, rows)
            return np.log(spread) + _log_improvement((mean - record) / spread)

        return climb(self._limits, promise, X[allowed][np.argsort(-y[allowed], kind="stable")[:STARTS]], rng)


def _merged(sets: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each set once, in the order first told, with its mean value."""
    first, numbers = number_sets(sets)
    order = np.argsort(first)
    return sets[first[order]], mean_values(numbers, values)[order]
