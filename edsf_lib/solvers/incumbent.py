"""The best answers so far and the best bound so far, against a deadline."""

from collections.abc import Callable

import numpy as np

from edsf_lib.functions.compiled import clock

METHODS = ("auto", "greedy", "search")
# Values are compared to within these shares of their distance from a base, and to within their last few digits.
NO_GAIN, PROVED_WITHIN, LAST_DIGITS = 1e-12, 1e-9, 8 * float(np.finfo(float).eps)
ASCENT_SHARE, POLISH_SHARE = 0.3, 0.5  # of the time left: for concave ascent, and for local search from its rounding
BEFORE_HIGHS_SHARE = 0.4  # of the time left, for all search when HiGHS is to follow


def deadline_after(time_limit: float, method: str) -> float:
    """Check the options that both solvers take, and start the clock."""
    if method not in METHODS:
        raise ValueError(f"method must be one of {METHODS}, got {method!r}")
    if not time_limit >= 0:
        raise ValueError(f"time_limit must be a number of seconds, 0 or more, got {time_limit!r}")
    return clock() + time_limit


def share_of_time(deadline: float, share: float) -> float:
    """An earlier deadline, which leaves the rest for later stages."""
    return clock() + share * (deadline - clock())


class Incumbent:
    """The `top` best answers, best first. Only a strictly better answer passes another, so ties always fall alike.

    `score` gives minus infinity for an answer that is not allowed. `base` is the score of choosing nothing, so
    that a large offset does not hide differences.
    """

    def __init__(self, score: Callable, base: float, deadline: float, top: int = 1) -> None:
        self.score, self.base, self.deadline, self.top = score, base, deadline, top
        self.ranking: list[tuple[float, np.ndarray]] = []
        self._others = np.inf  # no answer outside the ranking scores more

    @property
    def x(self) -> np.ndarray:
        return self.ranking[0][1]

    @property
    def value(self) -> float:
        return self.ranking[0][0] if self.ranking else -np.inf

    def _exceeds(self, a: float, b: float, share: float) -> bool:
        return a > b + share * abs(b - self.base) + LAST_DIGITS * abs(b)

    def bound(self, rank: int = 0) -> float:
        """No answer scores more, apart from those ranked before this one."""
        if rank >= len(self.ranking):
            return self._others
        value = self.ranking[rank][0]
        return self._others if self._exceeds(self._others, value, PROVED_WITHIN) else value

    @property
    def proved(self) -> bool:
        if len(self.ranking) < self.top:
            return self._others == -np.inf
        return self.bound(self.top - 1) == self.ranking[-1][0]

    @property
    def unsettled(self) -> bool:
        """Is there both room to improve and time to try?"""
        return not self.proved and clock() < self.deadline

    def offer(self, x: np.ndarray, value: float | None = None) -> bool:
        """Say whether x entered the ranking. Give its score if it is known."""
        value = float(self.score(x) if value is None else value)
        rank = sum(not self._exceeds(value, other, NO_GAIN) for other, _ in self.ranking)
        if value == -np.inf or rank >= self.top or any((x == other).all() for _, other in self.ranking):
            return False
        self.ranking.insert(rank, (value, x))
        del self.ranking[self.top :]
        return True

    def replace(self, x: np.ndarray) -> None:
        """Make x the only answer, even if it merely ties."""
        self.ranking = [(float(self.score(x)), x)]

    def limit(self, bound: float) -> None:
        """Note that no answer outside the ranking scores more than this."""
        self._others = min(self._others, float(bound))

    def rival(self, x: np.ndarray) -> Incumbent:
        """A fresh start from x, with the same bound and part of the time."""
        other = Incumbent(self.score, self.base, share_of_time(self.deadline, POLISH_SHARE))
        other.offer(x)
        other.limit(self.bound())
        return other
