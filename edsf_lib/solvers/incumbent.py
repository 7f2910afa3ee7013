"""The best answer so far and the best bound so far, against a deadline."""

from collections.abc import Callable
from time import monotonic

import numpy as np

METHODS = ("auto", "greedy", "search")
ROUNDING = 1e-12  # a gain below this share of the value is no gain
PROVED_WITHIN = 1e-9  # a bound within this share of the value proves it optimal
ASCENT_SHARE, POLISH_SHARE = 0.3, 0.5  # of the time left: for concave ascent, and for local search from its rounding


def deadline_after(time_limit: float, method: str) -> float:
    """Check the options that both solvers take, and start the clock."""
    if method not in METHODS:
        raise ValueError(f"method must be one of {METHODS}, got {method!r}")
    if not time_limit >= 0:
        raise ValueError(f"time_limit must be a number of seconds, 0 or more, got {time_limit!r}")
    return monotonic() + time_limit


class Incumbent:
    """Only a strictly better answer replaces the present one, so ties fall the same way every time."""

    def __init__(self, objective: Callable, x: np.ndarray, deadline: float) -> None:
        self.objective, self.deadline = objective, deadline
        self.x, self.value = x, float(objective(x))
        self._bound = np.inf

    @property
    def bound(self) -> float:
        is_proved = self._bound <= self.value + PROVED_WITHIN * abs(self.value)
        return self.value if is_proved else self._bound

    @property
    def unsettled(self) -> bool:
        """Is there both room to improve and time to try?"""
        return self.bound > self.value and monotonic() < self.deadline

    def offer(self, x: np.ndarray) -> bool:
        value = float(self.objective(x))
        better = value > self.value + ROUNDING * abs(self.value)
        if better:
            self.x, self.value = x, value
        return better

    def limit(self, bound: float) -> None:
        self._bound = min(self._bound, float(bound))

    def share_of_time(self, share: float) -> float:
        """A deadline that leaves the rest for later stages."""
        return monotonic() + share * (self.deadline - monotonic())
