"""One party's measurements, the model fitted to them, and how far each can be trusted."""

import warnings
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from edsf_lib.functions.base import SetFunction
from edsf_lib.learning.measurements import mean_values, number_sets
from edsf_lib.learning.regressor import CollapsedFitWarning, EDSFRegressor
from edsf_lib.learning.uncertainty import NORMAL_QUANTILE

FEWEST_SETS = 5
FEWEST_REPEATS = 3  # that tell the noise
# Standard errors by which a set's worth may differ from its measurements: two sets then swap only within their margins.
LEEWAY = NORMAL_QUANTILE / np.sqrt(2)
HARDLY_BETTER = 0.9  # of the mean's error
MEDIAN_TO_STD = 1.4826  # for the absolute value of a normal variable
NOISE_ROWS, COMPANY_ROWS = 2000, 50


class Estimate(NamedTuple):
    """What a set is worth, give or take `margin` nine times in ten."""

    items: list
    value: float
    margin: float
    predicted: float
    measured: float | None  # the mean of its measurements
    extrapolations: list[str]  # the ways in which it is unlike every measured set


class Study:
    """With `empty_is_zero`, the empty set is worth 0 unless it was measured."""

    def __init__(self, X: pd.DataFrame, y: pd.Series, seed: int, empty_is_zero: bool = False) -> None:
        rows, values = X.to_numpy(bool), y.to_numpy(float)
        self.given_sizes = rows.sum(1)
        if (distinct := len(number_sets(rows)[0])) < FEWEST_SETS:
            raise ValueError(f"at least {FEWEST_SETS} different sets are needed, and there are {distinct}")
        self.distinct, self.lowest, self.highest = distinct, values.min(), values.max()
        self.always, self.never = rows.all(0), ~rows.any(0)
        assumes_zero = empty_is_zero and self.given_sizes.min() > 0
        if assumes_zero:
            rows, values = np.vstack([rows, np.zeros_like(rows[0])]), np.append(values, 0)
        with warnings.catch_warnings(action="ignore", category=CollapsedFitWarning):  # `is_weak` says so
            self.model = EDSFRegressor(random_state=seed).fit(pd.DataFrame(rows, columns=X.columns, copy=False), values)
        self.f = self.model.as_function()

        kept = np.delete(np.arange(len(values)), self.model.discounted_)
        first, numbers = number_sets(rows[kept])
        order = np.random.default_rng(seed).permutation(len(first))  # so that the first sets are a fair sample
        first, numbers = first[order], np.argsort(order)[numbers]
        self.sets, self.means = rows[kept[first]], mean_values(numbers, values[kept])
        self.counts = np.where(assumes_zero & ~self.sets.any(1), np.inf, np.bincount(numbers))
        self._held_out = self.model.held_out_[kept[first]]
        self._numbers = {row.tobytes(): number for number, row in enumerate(np.packbits(self.sets, axis=1))}
        repeats = len(kept) - len(first)
        self.noise_from_repeats = repeats >= FEWEST_REPEATS
        if self.noise_from_repeats:
            self.noise = float(np.sqrt(((values[kept] - self.means[numbers]) ** 2).sum() / repeats))
        else:
            misses = self.f(self.sets[:NOISE_ROWS]) - self.means[:NOISE_ROWS]
            self.noise = MEDIAN_TO_STD * float(np.median(np.abs(misses)))

    def _find(self, rows: np.ndarray) -> np.ndarray:
        """Each row's number among the measured sets, or -1."""
        return np.array([self._numbers.get(row.tobytes(), -1) for row in np.packbits(rows > 0, axis=1)], int)

    def worth(self, rows: np.ndarray) -> np.ndarray:
        """The model's prediction, but for a measured set never further from its measurements than their noise."""
        predicted, found = self.f(rows), self._find(rows)
        leeway = LEEWAY * self.noise / np.sqrt(self.counts[found])
        return np.where(found < 0, predicted, predicted.clip(self.means[found] - leeway, self.means[found] + leeway))

    def as_function(self) -> SetFunction:
        return SetFunction(self.worth, self.f.items)

    def estimate(self, row: np.ndarray) -> Estimate:
        (number,), items = self._find(row[None]), self.f.members(row)
        predicted, std = (
            float(part[0]) for part in self.model.predict(pd.DataFrame([row], columns=self.f.names), True)
        )
        if number < 0:
            return Estimate(items, predicted, NORMAL_QUANTILE * std, predicted, None, self._extrapolations(row))
        margin = NORMAL_QUANTILE * self.noise / np.sqrt(self.counts[number])
        return Estimate(items, float(self.means[number]), float(margin), predicted, float(self.means[number]), [])

    def _extrapolations(self, row: np.ndarray) -> list[str]:
        found, smallest, largest = [], self.given_sizes.min(), self.given_sizes.max()
        if not smallest <= row.sum() <= largest:
            found.append(f"its size, {row.sum()}, is outside the sizes seen ({smallest} to {largest})")
        if names := self.f.members(row & self.never):
            found.append(f"no measured set holds {names[0]}")
        if names := self.f.members(~row & self.always):
            found.append(f"every measured set holds {names[0]}")
        return found

    @cached_property
    def errors(self) -> pd.Series:
        """The mean absolute error on sets that were held out: of the model, and of two rules that ignore the items."""
        values, sizes = pd.Series(self.means), self.sets.sum(1)
        overall = (values.sum() - values) / (len(values) - 1)  # each leaves out the set that it predicts
        alike = values.groupby(sizes)
        by_size = ((alike.transform("sum") - values) / (alike.transform("size") - 1)).fillna(overall)
        guesses = pd.DataFrame({"the model": self._held_out, "the mean for that size": by_size, "the mean": overall})
        return guesses.sub(values, axis=0).abs()[np.isfinite(self.counts)].dropna().mean()

    @property
    def is_weak(self) -> bool:
        return bool(self.errors["the model"] >= HARDLY_BETTER * self.errors["the mean"])

    def item_gains(self) -> pd.DataFrame:
        """What each item adds to sets like those measured and, if that takes no guess at the empty set, alone."""
        n, others = self.f.n_items, np.flatnonzero(self.sets.any(1))
        company = self.sets[others[: 1 + min(COMPANY_ROWS, COMPANY_ROWS * 200 // n)]]
        flips = [np.where(row, -1, 1) * self.f.flip_gains(row, np.arange(n)) for row in company]
        # To drop a lone item is to ask about the empty set.
        is_alone = company & (company.sum(1, keepdims=True) == 1)
        gains: dict[str, Any] = {"in company": pd.DataFrame(np.where(is_alone, np.nan, flips)).mean()}
        (empty,), singles = self._find(np.zeros((1, n))), np.flatnonzero(self.sets.sum(1) == 1)
        if empty >= 0 and len(singles):
            gains["alone"] = pd.Series(self.means[singles] - self.means[empty], self.sets[singles].argmax(1))
        table = pd.DataFrame(gains, range(n)).set_axis(pd.Index(self.f.labels, name="item"))
        return table[~self.never & ~self.always].sort_values("in company", ascending=False)
