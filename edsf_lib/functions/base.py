"""The one interface: a set function maps 0/1 rows of shape (..., n) to values of shape (...)."""

import sys
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from edsf_lib.functions.items import Items, by_name
from edsf_lib.functions.program import Program

CELLS_AT_ONCE = 2**20  # numbers held by one batch of an evaluation
FIRST_LAZY_BATCH, LAZY_GROWTH = 8, 4  # stale gains that lazy greedy updates at once, and the factor on each retry
ROUNDING = 1e-11  # a difference below this share of the values' range may be a rounding error
ROUNDINGS = 16  # in the last place of the largest value: a few, in each of four values


def batches(count: int, width: int) -> Iterator[slice]:
    """Slices of `count` rows, each small enough to hold at `width` numbers a row."""
    step = max(1, CELLS_AT_ONCE // max(width, 1))
    return (slice(start, start + step) for start in range(0, count, step))


class SetFunction(Items):
    """A callable together with what is known of it. Solvers rely on the flags and on nothing else.

    `values` takes rows (m, n) and returns (m,). `items` is their number or their names. `concave`
    speaks of `values` on all of [0, 1]^n, and is of use with `gradient`, which maps a point (n,)
    to a supergradient (n,).

    The flags are trusted, so a false one makes a bound false.

    >>> team = SetFunction(lambda X: X.sum(1) ** 2, ["a", "b", "c"], monotone=True)
    >>> team([[1, 0, 0], [1, 1, 0]]).tolist()
    [1.0, 4.0]
    """

    precision = float(np.finfo(float).eps)  # of the numbers in which it computes

    def __init__(
        self,
        values: Callable,
        items: int | Iterable[Hashable],
        *,
        monotone: bool = False,
        submodular: bool = False,
        concave: bool = False,
        gradient: Callable | None = None,
    ) -> None:
        super().__init__(items)
        self._values, self.gradient = values, gradient
        self.monotone, self.submodular, self.concave = monotone, submodular, concave

    def __call__(self, X: Any) -> np.ndarray:
        """Values of rows (..., n). A DataFrame's columns are matched by name, if the items have names."""
        if self.names is not None and hasattr(X, "columns"):
            X = X.iloc[:, by_name(X.columns, self.names, "columns", "items")]
        X = sparse.csr_array(X) if sparse.issparse(X) else np.asarray(X)
        if X.shape[-1:] != (self.n_items,):
            raise ValueError(f"expected rows of {self.n_items} items, got shape {X.shape}")
        rows = X if X.ndim == 2 else X.reshape(-1, self.n_items)
        values = np.empty(rows.shape[0])
        for part in batches(len(values), self._row_width(rows)):
            found = np.asarray(self._evaluate(rows[part]), dtype=float)
            if found.shape != values[part].shape:
                raise ValueError(
                    f"a set function gives one value per row, but rows of shape {rows[part].shape} gave "
                    f"shape {found.shape}; sum over the last axis only"
                )
            values[part] = found
        if not np.isfinite(values).all():
            raise ValueError("the set function returned NaN or infinity")
        return values.reshape(X.shape[:-1])[()]

    def _row_width(self, rows: Any) -> int:
        return self.n_items

    def _evaluate(self, rows: Any) -> np.ndarray:
        return self._values((rows.toarray() if sparse.issparse(rows) else rows).astype(float))

    def flip_gains(self, x: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        """For each candidate, the change in value when it alone joins or leaves the set x."""
        values = np.empty(len(candidates))
        for part in batches(len(candidates), self.n_items):
            flipped = candidates[part]
            rows = np.tile(x, (len(flipped), 1))
            rows[np.arange(len(flipped)), flipped] = ~x[flipped]
            values[part] = self(rows)
        return values - self(x)

    def tolerance(self, largest: float, spread: float) -> float:
        """How much values may differ by rounding alone, given the largest in size and how far they range."""
        return ROUNDINGS * self.precision * abs(largest) + ROUNDING * abs(spread)

    def program(self, negated: bool = False) -> Program | None:
        """The function, or minus it, as a linear program: if it is piecewise linear and small enough."""
        return None

    def rearranged(self, columns: Any, items: int | list[Hashable]) -> SetFunction:
        """The function of `items` that reads only `columns` of each row, in that order."""
        f = SetFunction(lambda X: self(X[:, columns]), items, monotone=self.monotone, submodular=self.submodular)
        f.precision = self.precision
        return f

    def growth(self, x: np.ndarray) -> Growth:
        """A copy of the boolean set x, ready to grow greedily."""
        return Growth(self, x)


class Growth:
    """A set that gains one item at a time, and finds the item that adds most."""

    def __init__(self, f: SetFunction, x: np.ndarray) -> None:
        self.f, self.x = f, x.copy()
        self.gains = np.full(f.n_items, np.inf)  # exact where fresh, else an upper bound
        self.fresh = np.zeros(f.n_items, bool)

    def gains_of(self, items: np.ndarray) -> np.ndarray:
        """What each of these items, which are outside the set, would add to it."""
        return self.f.flip_gains(self.x, items)

    def best(self, allowed: np.ndarray, costs: np.ndarray | None = None) -> int:
        """The allowed item of greatest gain, or gain per cost; the first of equals.

        From one call to the next, `allowed` may only shrink, and the costs must stay the same.
        """
        contenders, batch = np.flatnonzero(allowed), FIRST_LAZY_BATCH
        while True:
            scores = self.gains[contenders] if costs is None else self.gains[contenders] / costs[contenders]
            top, fresh = scores.argmax(), self.fresh[contenders]
            if fresh[top]:
                return int(contenders[top])
            stale = np.flatnonzero(~fresh)
            if len(stale) < len(fresh):  # an item whose bound is below a known gain is out of the race
                stays = scores >= scores[fresh].max()
                contenders, scores, stale = contenders[stays], scores[stays], np.flatnonzero(~fresh[stays])
            if len(stale) > batch and scores[stale].max() < np.inf:
                stale = stale[np.argpartition(-scores[stale], batch)[:batch]]
            updated = contenders[stale]
            self.gains[updated], self.fresh[updated] = self.gains_of(updated), True
            batch *= LAZY_GROWTH

    def add(self, item: int) -> None:
        self.x[item], self.fresh[:] = True, False
        if not self.f.submodular:  # only submodularity makes an old gain an upper bound
            self.gains[:] = np.inf

    def add_best(self, allowed: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Take `count` greedy steps, and give each one's item and gain. Enough allowed items must be outside."""
        order, gains = np.empty(count, int), np.empty(count)
        for step in range(count):
            order[step] = item = self.best(allowed & ~self.x)
            gains[step] = self.gains[item]
            self.add(item)
        return order, gains


def as_set_function(f: Any, items: int | Iterable[Hashable] | None = None) -> SetFunction:
    """A SetFunction from itself, a fitted model, a torch module, or a plain callable with its `items`."""
    if hasattr(f, "as_function"):
        f = f.as_function()
    if isinstance(f, SetFunction):
        return f
    if not callable(f):
        raise TypeError(f"expected a set function, a fitted model or a callable, got {type(f).__name__}")
    torch = sys.modules.get("torch")  # whoever holds a module has imported torch; nobody else should wait for it
    if torch and isinstance(f, torch.nn.Module):
        from edsf_lib.functions.torch_modules import module_function, module_items

        if (items := module_items(f) if items is None else items) is None:
            raise TypeError("this torch module needs items=, the number of items or their names")
        return module_function(f, items)
    if items is None:
        raise TypeError("a plain callable needs items=, the number of items or their names")
    return SetFunction(f, items)
