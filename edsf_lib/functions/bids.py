"""A bidder who names packages, and wants at most one of them."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from scipy import sparse

from edsf_lib.functions.base import SetFunction
from edsf_lib.functions.items import Items
from edsf_lib.functions.network import dense
from edsf_lib.functions.program import MAX_ENTRIES, Program, negated_maxima


class Bids(SetFunction):
    """f(S) = the highest bid whose package lies inside S, or 0. It is monotone.

    `bids` lists pairs of a package and its value, and `items` is the number or the names of all the items.

    >>> f = Bids([(["left", "right"], 50), (["hat"], 20)], ["left", "right", "hat"])
    >>> f([[1, 0, 1], [1, 1, 1]]).tolist()
    [20.0, 50.0]
    """

    def __init__(self, bids: Iterable[tuple[Iterable[Hashable], float]], items: int | Iterable[Hashable]) -> None:
        super().__init__(self._evaluate, items, monotone=True)
        packages, prices = [], []
        for bid in bids:
            if not (isinstance(bid, tuple | list) and len(bid) == 2 and np.iterable(bid[0])) or isinstance(bid[0], str):
                raise ValueError(f"a bid is a list of items and a value, such as (['a', 'b'], 5), got {bid!r}")
            packages.append(bid[0])
            prices.append(float(bid[1]))
            if not 0 <= prices[-1] < np.inf:
                raise ValueError(f"a bid's value must be finite and non-negative, got {bid!r}")
        self.prices, self.packages = np.array(prices), self.rows(packages)
        self.sizes = np.diff(self.packages.indptr).astype(int)

    def arguments(self) -> dict[str, Any]:
        packages = [[self.labels[item] for item in package] for package in self.packages.tolil().rows]
        return {"bids": list(zip(packages, self.prices.tolist())), "items": self.items}

    def rearranged(self, columns: Any, items: int | Iterable[Hashable]) -> Bids:
        wider = Items(items)
        packages = ([wider.labels[columns[item]] for item in package] for package in self.packages.tolil().rows)
        return Bids(zip(packages, self.prices), wider.items)

    def _row_width(self, rows: Any) -> int:
        return self.n_items + len(self.prices)

    def _evaluate(self, rows: Any) -> np.ndarray:
        fits = self.sizes <= dense(self.packages @ rows.T).T
        return (fits * self.prices).max(1, initial=0)

    def program(self, negated: bool = False) -> Program | None:
        """At most one bid wins, and the winning bids that name an item may not sum to more than that item."""
        if self.packages.nnz > MAX_ENTRIES:
            return None
        count = len(self.prices)
        if negated:  # a bid counts in full if none of its items is missing, and else for nothing or less
            forms, highest = sparse.diags_array(self.prices) @ self.packages, self.prices.max(initial=0, keepdims=True)
            return negated_maxima(forms, self.prices * (1 - self.sizes), np.zeros(count, int), highest)
        named = np.unique(self.packages.indices)
        on_items = (-np.ones(len(named)), named, np.append(0, np.arange(len(named) + 1)))
        return Program(
            sparse.csr_array(on_items, (1 + len(named), self.n_items)),
            sparse.vstack([np.ones((1, count)), self.packages[:, named].T]),
            np.append(1, np.zeros(len(named))),
            self.prices,
            whole=True,
        )
