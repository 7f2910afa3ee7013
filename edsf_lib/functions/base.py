"""The one interface: a set function maps 0/1 rows of shape (..., n) to values of shape (...)."""

import sys
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

CELLS_AT_ONCE = 2**20  # numbers held by one batch of an evaluation
FIRST_LAZY_BATCH = 8  # stale gains that lazy greedy updates at once; it doubles until one stays on top


def batches(count: int, width: int) -> Iterator[slice]:
    """Slices of `count` rows, each small enough to hold at `width` numbers a row."""
    step = max(1, CELLS_AT_ONCE // max(width, 1))
    return (slice(start, start + step) for start in range(0, count, step))


class SetFunction:
    """A callable together with what is known of it. Solvers rely on the flags and on nothing else.

    `values` takes rows (m, n) and returns (m,). `items` is their number or their names. `concave`
    speaks of `values` on all of [0, 1]^n, and is of use with `gradient`, which maps a point (n,)
    to a supergradient (n,).
    """

    rounding = 1e-11  # differences below this share of the largest value may be rounding errors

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
        self.names = None if isinstance(items, int | np.integer) else list(items)
        self.n_items = int(items) if self.names is None else len(self.names)  # type: ignore[arg-type]
        if self.n_items < 1:
            raise ValueError("a set function needs at least one item")
        if self.names is not None and len(set(self.names)) < self.n_items:
            raise ValueError("two items have the same name")
        self._values, self.gradient = values, gradient
        self.monotone, self.submodular, self.concave = monotone, submodular, concave

    def __call__(self, X: Any) -> np.ndarray:
        """Values of rows (..., n). A DataFrame's columns are matched by name, if the items have names."""
        if self.names is not None and hasattr(X, "columns"):
            X = X.iloc[:, np.argsort(self.positions(X.columns))]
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

    def growth(self, x: np.ndarray) -> "Growth":
        """A copy of the boolean set x, ready to grow greedily."""
        return Growth(self, x)

    def positions(self, items: Iterable[Hashable]) -> list[int]:
        """Column indices of items, given by name where they have names."""
        known: Any = range(self.n_items) if self.names is None else {name: i for i, name in enumerate(self.names)}
        items = list(items)
        # True would pass for item 1, when a mask was given in place of a list of items.
        unknown = [item for item in items if isinstance(item, bool | np.bool_) or item not in known]
        if unknown:
            raise ValueError(f"unknown items: {unknown[:5]}")
        return [known[item] for item in items]

    def members(self, x: np.ndarray) -> list:
        """The items of a 0/1 row: names where there are names, else indices."""
        indices = np.flatnonzero(x).tolist()
        return indices if self.names is None else [self.names[i] for i in indices]


class Growth:
    """A set that gains one item at a time, and finds the item that adds most."""

    def __init__(self, f: SetFunction, x: np.ndarray) -> None:
        self.f, self.x = f, x.copy()
        self.gains = np.full(f.n_items, np.inf)  # exact where fresh, else an upper bound
        self.fresh = np.zeros(f.n_items, bool)

    def best(self, allowed: np.ndarray, costs: np.ndarray | None = None) -> int:
        """The allowed item of greatest gain, or gain per cost; the first of equals.

        From one call to the next, `allowed` may only shrink, and the costs must stay the same.
        """
        batch = FIRST_LAZY_BATCH
        while True:
            scores = np.where(allowed, self.gains if costs is None else self.gains / costs, -np.inf)
            top = int(scores.argmax())
            if self.fresh[top]:
                return top
            stale = np.flatnonzero(allowed & ~self.fresh)
            if np.isfinite(self.gains[top]):
                stale = stale[np.argsort(-scores[stale], kind="stable")[:batch]]
                batch *= 2
            self.gains[stale], self.fresh[stale] = self.f.flip_gains(self.x, stale), True

    def add(self, item: int) -> None:
        self.x[item], self.fresh[:] = True, False
        if not self.f.submodular:  # only submodularity makes an old gain an upper bound
            self.gains[:] = np.inf

    def add_best(self, allowed: np.ndarray, count: int) -> None:
        """Take `count` greedy steps. At least that many allowed items must be outside the set."""
        for _ in range(count):
            self.add(self.best(allowed & ~self.x))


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
