"""The one interface: a set function maps 0/1 rows of shape (..., n) to values of shape (...)."""

import sys
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from edsf_lib.functions.program import Program

CELLS_AT_ONCE = 2**20  # numbers held by one batch of an evaluation
FIRST_LAZY_BATCH, LAZY_GROWTH = 8, 4  # stale gains that lazy greedy updates at once, and the factor on each retry
ROUNDING = 1e-11  # a difference below this share of the values' range may be a rounding error
ROUNDINGS = 16  # in the last place of the largest value: a few, in each of four values


def batches(count: int, width: int) -> Iterator[slice]:
    """Slices of `count` rows, each small enough to hold at `width` numbers a row."""
    step = max(1, CELLS_AT_ONCE // max(width, 1))
    return (slice(start, start + step) for start in range(0, count, step))


def by_name(labels: Iterable[Hashable], wanted: Sequence[Hashable], what: str, kind: str) -> list[int]:
    """Where each wanted name stands among the labels of `what`. They must be the same names, once each."""
    labels = list(labels)
    places = {label: place for place, label in enumerate(labels)}
    known = set(wanted)
    for problem, names in [
        (f"unknown {kind}", [label for label in labels if label not in known]),
        (f"no entry for the {kind}", [name for name in wanted if name not in places]),
        (f"repeated {kind}", [label for place, label in enumerate(labels) if places[label] != place]),
    ]:
        if names:
            raise ValueError(f"the {what} have {problem} {names[:5]}")
    return [places[name] for name in wanted]


def aligned(given: Any, wanted: Sequence[Hashable], what: str, kind: str) -> Any:
    """The values of a dict or a Series, in the order of the wanted names. Anything else is returned as it is."""
    if not hasattr(given, "keys"):
        return given
    labels, values = zip(*given.items()) if len(given) else ((), ())
    if hasattr(given, "index") and labels == tuple(range(len(wanted))) and set(labels) != set(wanted):
        return list(values)  # pandas numbers a Series that has no labels
    return [values[place] for place in by_name(labels, wanted, what, kind)]


class SetFunction:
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
        self.names = None if isinstance(items, int | np.integer) else list(items)
        self.n_items = int(items) if self.names is None else len(self.names)  # type: ignore[arg-type]
        if self.n_items < 1:
            raise ValueError("a set function needs at least one item")
        if self.names is not None and len(set(self.names)) < self.n_items:
            raise ValueError("two items have the same name")
        self._values, self.gradient = values, gradient
        self.monotone, self.submodular, self.concave = monotone, submodular, concave

    @property
    def items(self) -> int | list[Hashable]:
        """The items as they were given: their names, or else their number."""
        return self.n_items if self.names is None else self.names

    @cached_property
    def _places(self) -> dict[Hashable, int]:
        return {name: place for place, name in enumerate(self.labels)}

    @property
    def labels(self) -> Sequence[Hashable]:
        """What answers call each item."""
        return range(self.n_items) if self.names is None else self.names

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

    def positions(self, items: Iterable[Hashable]) -> list[int]:
        """Column indices of items, given by name where they have names."""
        items = list(items)
        known: Any = range(self.n_items) if self.names is None else self._places
        # True would pass for item 1, when a mask was given in place of a list of items.
        unknown = [item for item in items if isinstance(item, bool | np.bool_) or item not in known]
        if unknown:
            raise ValueError(f"unknown items: {unknown[:5]}")
        return [known[item] for item in items]

    def row(self, items: Iterable[Hashable]) -> np.ndarray:
        """The boolean row that holds these items."""
        if isinstance(items, str):
            raise TypeError(f"expected a list of items, not one name: write [{items!r}]")
        row = np.zeros(self.n_items, bool)
        if positions := self.positions(items):
            row[positions] = True
        return row

    def members(self, x: np.ndarray) -> list:
        """The items of a 0/1 row: names where there are names, else indices."""
        return self.named(np.flatnonzero(x))

    def named(self, positions: np.ndarray) -> list:
        return positions.tolist() if self.names is None else [self.names[i] for i in positions.tolist()]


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
