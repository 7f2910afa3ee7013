"""Items, and the way between their names and their columns."""

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse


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


class Items:
    """The items that sets are made of, from their number or their names."""

    def __init__(self, items: int | Iterable[Hashable]) -> None:
        self.names = None if isinstance(items, int | np.integer) else list(items)
        self.n_items = int(items) if self.names is None else len(self.names)  # type: ignore[arg-type]
        if self.n_items < 1:
            raise ValueError("a set function needs at least one item")
        if self.names is not None and len(set(self.names)) < self.n_items:
            raise ValueError("two items have the same name")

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

    def positions(self, items: Iterable[Hashable]) -> list[int]:
        """Column indices of items, given by name where they have names."""
        if isinstance(items, str):
            raise TypeError(f"expected a list of items, not one name: write [{items!r}]")
        items = list(items)
        known: Any = range(self.n_items) if self.names is None else self._places
        # True would pass for item 1, when a mask was given in place of a list of items.
        unknown = [item for item in items if isinstance(item, bool | np.bool_) or item not in known]
        if unknown:
            raise ValueError(f"unknown items: {unknown[:5]}")
        return [known[item] for item in items]

    def row(self, items: Iterable[Hashable]) -> np.ndarray:
        """The boolean row that holds these items."""
        row = np.zeros(self.n_items, bool)
        if positions := self.positions(items):
            row[positions] = True
        return row

    def rows(self, sets: Iterable[Iterable[Hashable]]) -> sparse.csr_array:
        """A sparse 0/1 row for each list of items."""
        members = [sorted(set(self.positions(items))) for items in sets]
        columns = np.array([column for row in members for column in row], int)
        starts = np.cumsum([0, *map(len, members)])
        return sparse.csr_array((np.ones(len(columns)), columns, starts), (len(members), self.n_items))

    def members(self, x: np.ndarray) -> list:
        """The items of a 0/1 row: names where there are names, else indices."""
        return self.named(np.flatnonzero(x))

    def named(self, positions: np.ndarray) -> list:
        return positions.tolist() if self.names is None else [self.names[i] for i in positions.tolist()]
