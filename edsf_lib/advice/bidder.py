"""What an auction knows of one bidder, and which bundle it would ask that bidder about next."""

from collections.abc import Callable

import numpy as np

from edsf_lib.advice.belief import Belief, climb, leaders, outlook
from edsf_lib.functions.base import SetFunction
from edsf_lib.functions.items import Items
from edsf_lib.solvers.limits import Limits

SINGLES_SHARE = 0.4  # of the queries: the most that may go on asking for each item alone
RANDOM_FIRST = 8
SHORTLISTED = 150
HEADROOM = 0.1  # a guessed factor exceeds the highest seen by at most this share
PARTNER_SHARES = (0, 0.5, 1)  # of the wanted items, beside which the unwanted ones are tried


class Bidder:
    """A bundle's worth is modelled as the sum of its items' worth alone, times a factor that a process learns.

    If there are too few queries to ask for each item, or some item is worth something only in company, each counts 1.
    """

    def __init__(self, f: SetFunction, cap: int, queries: int, rng: np.random.Generator) -> None:
        self.f, self.left, self.rng, n = f, queries, rng, f.n_items
        self.answers: dict[bytes, float] = {}
        self.ask(np.zeros((1, n), bool))
        self.alone, self.wanted, self.knows_singles = np.ones(n), np.ones(n, bool), False
        if cap and n <= SINGLES_SHARE * queries:
            alone = np.array([self._answer(row) for row in np.eye(n, dtype=bool)]) - self.values[0]
            self.wanted = alone != 0 if self._has_no_use_for(alone == 0, cap) else self.wanted
            if (alone[self.wanted] > 0).all():
                self.alone, self.knows_singles = alone, True
        self.limits = Limits(Items(n), (0, cap), excluded=np.flatnonzero(~self.wanted))
        if self.limits.allows(self.wanted):
            self.ask(self.wanted[None])
        self.ask(self.limits.random_sets(RANDOM_FIRST, rng))
        self.belief = Belief()
        self.shortlist = self.sets if self.limits.few_sets is None else self.limits.few_sets

    @property
    def sets(self) -> np.ndarray:
        return np.frombuffer(b"".join(self.answers), bool).reshape(len(self.answers), -1)

    @property
    def values(self) -> np.ndarray:
        return np.array(list(self.answers.values()))

    def _answer(self, row: np.ndarray) -> float:
        """NaN if it would take a query and none is left."""
        if row.tobytes() not in self.answers and self.left:
            self.answers[row.tobytes()], self.left = float(self.f(row)), self.left - 1
        return self.answers.get(row.tobytes(), np.nan)

    def ask(self, rows: np.ndarray, most: float = np.inf) -> None:
        """Ask about the first rows that are new."""
        until = max(self.left - most, 0)
        for row in rows:
            if self.left <= until:
                return
            self._answer(row)

    def _has_no_use_for(self, idle: np.ndarray, cap: int) -> bool:
        """These items are worth nothing alone. Do they also add nothing together, and beside others?"""
        if idle.all() or not idle.any():
            return False
        for share in PARTNER_SHARES:
            others = self.rng.permutation(np.flatnonzero(~idle))
            partners = np.isin(np.arange(len(idle)), others[: int(share * min(len(others), cap - 1))])
            added = np.isin(np.arange(len(idle)), self.rng.permutation(np.flatnonzero(idle))[: cap - partners.sum()])
            if not np.isclose(self._answer(partners | added), self._answer(partners), rtol=1e-9, atol=0):
                return False
        return True

    def update(self, optimism: float) -> None:
        """Learn from the answers so far. `hopes` will lie this many standard deviations above the prediction."""
        sets, values = self.sets, self.values
        # Where the factor is 1 by definition, it says nothing.
        usable = (sets.sum(1) > self.knows_singles) & ~sets[:, ~self.wanted].any(1)
        self.optimism, self.base, self.process = optimism, values[0], None
        if usable.any():
            X, factors = sets[usable][:, self.wanted], (values[usable] - self.base) / (sets[usable] @ self.alone)
            self.belief.tune(X, factors)
            self.process = self.belief.given(X, factors)
            self.highest = factors.max() + HEADROOM * np.abs(factors).max()

    def hopes(self, rows: np.ndarray) -> np.ndarray:
        """The answer where there is one, and else an optimistic guess. With no query left, a guess is of no use."""
        rows, guesses = rows > 0, np.full(len(rows), self.base)
        if self.process is not None and self.left:
            mean, spread = outlook(self.process, rows[:, self.wanted])
            factors = self.process.unwarp(mean + self.optimism * spread).clip(max=self.highest)
            guesses += factors * (rows @ (self.alone * self.wanted))
        return np.array([self.answers.get(row.tobytes(), guess) for row, guess in zip(rows, guesses)])

    def ask_best(self, rivals: Callable, count: int) -> None:
        """Ask about the new bundles that promise most welfare, given what the `rivals` would make of the rest."""
        ranked = climb(self.limits, lambda rows: self.hopes(rows) + rivals(rows), self.shortlist, self.rng)
        self.ask(ranked, count)
        if self.limits.few_sets is None:
            answered = self.sets[~self.sets[:, ~self.wanted].any(1)]
            self.shortlist = np.vstack([leaders(ranked, SHORTLISTED, self.limits.n), answered])
