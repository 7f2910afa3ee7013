"""From a table of measurements to a recommendation: which set to take, or how to share the items."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from edsf_lib.advice.search import NothingLeftError, Search
from edsf_lib.advice.study import Estimate, Study
from edsf_lib.functions.base import SetFunction
from edsf_lib.functions.items import Items
from edsf_lib.functions.sums import with_empty_set_at
from edsf_lib.solvers.allocation import EXACT_UP_TO, allocate
from edsf_lib.solvers.limits import Limits
from edsf_lib.solvers.selection import select

USUAL_K = 3
CANDIDATES = 5  # from the model, and as many from the measurements
_LOWER_IS_BETTER = re.compile(
    r"(?<![a-z])(err(or)?|loss|cost|(run)?time|latency|duration|delay|seconds|r?mse|mae|regret|risk)(e?s)?(?![a-z])"
)


@dataclass
class Question:
    """What the user asks of a table. A `k` or a `cap` of 0 is not set."""

    k: int = 0
    costs: dict[str, float] | None = None
    budget: float = 0
    cap: int = 0
    minimise: bool | None = None

    def check(self, X: pd.DataFrame, y: pd.Series) -> None:
        """Refuse what does not apply to this table, and ask what cannot be assumed."""
        words = re.sub("(?<=[a-z])(?=[A-Z])", " ", str(y.name)).casefold()
        if self.minimise is None and _LOWER_IS_BETTER.search(words):
            raise ValueError(f"is a lower {y.name!r} better? Set minimise to true or false")
        if X.index.name == "bidder":
            if given := [name for name in ("k", "costs", "budget", "minimise") if getattr(self, name)]:
                raise ValueError(
                    f"{given[0]} does not apply when items are shared among bidders. Limit their bundles with cap, "
                    "or give one bidder's rows without the bidder column"
                )
        elif self.cap:
            raise ValueError("cap limits each bidder, but the table has no bidder column")
        elif (self.costs is None) == (self.budget > 0):
            raise ValueError("costs and a budget above 0 go together")
        else:
            Limits(Items(X.columns), **self.limits(X.shape[1]))

    def limits(self, n_items: int) -> dict[str, Any]:
        if self.costs is None:
            return {"k": self.k or min(USUAL_K, n_items)}
        return {"k": self.k or None, "costs": self.costs, "budget": self.budget}


@dataclass
class Choice:
    recommended: Estimate
    runner_up: Estimate | None  # None if no other set is allowed
    best_measured: Estimate | None  # of the allowed sets
    overruled: Estimate | None  # the model's favourite, if measurements put another set above it
    proved: bool  # that the model knows no better set
    cost: float | None

    @property
    def is_clear(self) -> bool:
        """Is the runner-up further behind than the margins allow?"""
        first, second = self.recommended, self.runner_up
        return second is None or abs(first.value - second.value) > np.hypot(first.margin, second.margin)


def choose(study: Study, question: Question) -> Choice:
    """The model proposes, and measurements come first: see `Study.worth`."""
    f, sign, options = study.f, -1 if question.minimise else 1, question.limits(study.f.n_items)
    limits = Limits(f, **options)
    best = select(f, **options, minimise=bool(question.minimise), top=CANDIDATES)
    allowed = limits.allows(study.sets)
    measured = study.sets[allowed][np.argsort(-sign * study.means[allowed], kind="stable")[:CANDIDATES]]
    proposed = [f.row(answer.items) for answer in (best, *best.runners_up)]
    rows = np.array(list({row.tobytes(): row for row in [*proposed, *measured]}.values()))
    first, *others = rows[np.argsort(-sign * study.worth(rows), kind="stable")]
    return Choice(
        recommended=study.estimate(first),
        runner_up=study.estimate(others[0]) if others else None,
        best_measured=study.estimate(measured[0]) if len(measured) else None,
        overruled=study.estimate(proposed[0]) if (first != proposed[0]).any() else None,
        proved=best.proved,
        cost=None if limits.costs is None else float(limits.costs @ first),
    )


@dataclass
class Sharing:
    bundles: dict[str, Estimate]
    unsold: list
    proved: bool

    @property
    def value(self) -> float:
        return sum(bundle.value for bundle in self.bundles.values())

    @property
    def margin(self) -> float:
        return float(np.linalg.norm([bundle.margin for bundle in self.bundles.values()]))


def _as_bidder(study: Study) -> SetFunction:
    """Few items are shared by trying every bundle. With more, the search needs to know the model's shape."""
    if study.f.n_items <= EXACT_UP_TO:
        return study.as_function()
    empty = study.estimate(np.zeros(study.f.n_items, bool))
    if abs(empty.predicted - empty.value) <= study.errors["the model"]:
        return study.f
    return with_empty_set_at(study.f, empty.value).rearranged(np.arange(study.f.n_items), study.f.items)


def share(studies: dict[str, Study], question: Question) -> Sharing:
    deal = allocate({bidder: _as_bidder(study) for bidder, study in studies.items()}, question.cap or None)
    f = next(iter(studies.values())).f
    rows = {bidder: f.row(bundle) for bidder, bundle in deal.bundles.items()}
    bundles = {bidder: studies[bidder].estimate(row) for bidder, row in rows.items()}
    return Sharing(bundles, f.members(~np.any(list(rows.values()), axis=0)), deal.upper_bound == deal.value)


def _next_sets(study: Study, first: Estimate, count: int, seed: int, **options: Any) -> list[list]:
    """The answer itself if it has not been measured, and then what `Search` would ask."""
    search = Search(study.f.items, random_state=seed, **options)
    search.tell_all(study.sets, study.means)
    sets = [first.items] if first.measured is None else []
    for items in sets:
        search.tell(items, first.value)  # as for any pending set, suppose that it comes out as predicted
    try:
        return sets + search.ask(count - len(sets)) if count > len(sets) else sets
    except NothingLeftError:
        return sets


class Advice:
    """All that the report says about a table. Without bidders, the one study has the name ""."""

    def __init__(self, X: pd.DataFrame, y: pd.Series, question: Question, seed: int = 0) -> None:
        question.check(X, y)
        self.question, self.seed, self.has_bidders = question, seed, X.index.name == "bidder"
        self.positions = X.groupby(X.index, sort=False).indices if self.has_bidders else {"": np.arange(len(X))}
        self.studies: dict[str, Study] = {}
        for bidder, rows in self.positions.items():
            try:
                self.studies[bidder] = Study(X.iloc[rows], y.iloc[rows], seed, empty_is_zero=self.has_bidders)
            except ValueError as error:
                raise ValueError(f"for bidder {bidder!r}, {error}" if self.has_bidders else error) from None
        self.answer = share(self.studies, question) if self.has_bidders else choose(self.studies[""], question)

    @property
    def chosen(self) -> dict[str, Estimate]:
        return self.answer.bundles if isinstance(self.answer, Sharing) else {"": self.answer.recommended}

    @property
    def discounted(self) -> np.ndarray:
        """The positions of the table's rows that were left out as slips."""
        found = [
            rows[np.isin(np.arange(len(rows)), self.studies[b].model.discounted_)] for b, rows in self.positions.items()
        ]
        return np.sort(np.concatenate(found))

    def measure_next(self, count: int) -> list[tuple[str, Estimate]]:
        """Up to `count` sets for each study. A bidder's are about the size of its bundle."""
        found = []
        for bidder, study in self.studies.items():
            first, n = self.chosen[bidder], study.f.n_items
            options = self.question.limits(n) | {"minimise": bool(self.question.minimise)}
            if self.has_bidders:
                options = {"k": (max(len(first.items) - 1, 1), min(len(first.items) + 1, self.question.cap or n))}
            sets = _next_sets(study, first, count, self.seed, **options)
            found += [(bidder, study.estimate(study.f.row(items))) for items in sets]
        return found
