"""Advice in plain words and tables."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from edsf_lib.advice.decisions import Advice, Choice, Sharing
from edsf_lib.advice.plain import Numbers, listed
from edsf_lib.advice.study import Estimate, Study


class Words:
    """The sentences and tables of the report on one table."""

    def __init__(self, advice: Advice, y: pd.Series, rows: np.ndarray) -> None:
        """`rows` gives the file's row number for each value."""
        self.advice, self.y, self.rows = advice, y, rows
        self.number = Numbers(np.ptp(np.delete(y.to_numpy(), advice.discounted)), y.attrs.get("unit", ""))

    def about(self, bidder: str) -> str:
        return f"Bidder {bidder}. " if self.advice.has_bidders else ""

    def lead(self) -> str:
        """The answer. A reason to doubt it comes before it."""
        advice = self.advice
        doubts = [self._weakness(bidder, study) for bidder, study in advice.studies.items() if study.is_weak]
        answer = self._sharing(advice.answer) if isinstance(advice.answer, Sharing) else self._choice(advice.answer)
        extrapolations = [
            f"{self.about(bidder)}This set's value is an extrapolation: {'; '.join(chosen.extrapolations)}."
            for bidder, chosen in advice.chosen.items()
            if chosen.extrapolations
        ]
        return " ".join([*doubts, *answer, *extrapolations, *self._discounted()])

    def _weakness(self, bidder: str, study: Study) -> str:
        ours, mean = self.number(study.errors["the model"]), self.number(study.errors["the mean"])
        return (
            f"{self.about(bidder)}The data barely tell sets apart, so do not rely on the predictions: they are off by "
            f"{ours} on average, and always guessing the mean is off by {mean}."
        )

    def _worth(self, estimate: Estimate) -> str:
        source = "predicted" if estimate.measured is None else "measured"
        return f"{source} at {self.number.give_or_take(estimate.value, estimate.margin)}"

    def _choice(self, choice: Choice) -> Iterable[str]:
        first, second, budget = choice.recommended, choice.runner_up, self.advice.question.budget
        best = "lowest" if self.advice.question.minimise else "highest"
        yield f"For the {best} {self.y.name}, take {listed(first.items)}. That set is {self._worth(first)}."
        if choice.cost is not None:
            yield f"It costs {Numbers(budget / 10)(choice.cost)} of the budget of {Numbers(budget / 10)(budget)}."
        if second is None:
            yield "No other set is allowed."
        else:
            verdict = "really differs" if choice.is_clear else "is too close to tell apart"
            yield f"The runner-up {verdict}: {listed(second.items)}, {self._worth(second)}."
        if choice.best_measured is None:
            yield "No allowed set has been measured."
        elif choice.best_measured.items == first.items:
            yield "No allowed set was measured to be better."
        else:
            items, value = listed(choice.best_measured.items), self.number(choice.best_measured.value)
            yield f"The best allowed set that was measured is {items}, at {value}."

    def _sharing(self, sharing: Sharing) -> Iterable[str]:
        yield "; ".join(f"{bidder} gets {listed(bundle.items)}" for bidder, bundle in sharing.bundles.items()) + "."
        yield f"Together that is worth {self.number.give_or_take(sharing.value, sharing.margin)}."
        if sharing.unsold:
            yield f"Nobody gets {listed(sharing.unsold)}."

    def _discounted(self) -> Iterable[str]:
        if len(slips := self.advice.discounted):
            rows = [f"row {self.rows[slip]} ({self.number(self.y.iloc[slip])})" for slip in slips]
            yield f"These values are so far from all others that they were left out as slips: {listed(rows)}."

    def proof(self) -> str:
        if self.advice.answer.proved:
            return "The search was complete, so the model knows of nothing better."
        return "There were too many possibilities to rule out a better one."

    def what_was_read(self, bidder: str) -> str:
        study = self.advice.studies[bidder]
        sizes, fixed = study.given_sizes, study.f.members(study.always | study.never)
        return (
            f"{self.about(bidder)}{len(sizes):,} rows hold {study.distinct:,} different sets of {sizes.min()} to "
            f"{sizes.max()} of the {study.f.n_items:,} items. Values run from {self.number(study.lowest)} to "
            f"{self.number(study.highest)}."
            + f" These items are in every set or in none, so their worth is unknown: {listed(fixed)}."
            * bool(fixed)
        )

    def shape_and_noise(self, bidder: str) -> str:
        study = self.advice.studies[bidder]
        shape = "never falls as items are added" if study.f.monotone else "can fall when an item is added"
        source = "repeated measurements" if study.noise_from_repeats else "how closely the model fits"
        return (
            f"{self.about(bidder)}The model's value {shape}. Judging by {source}, the noise in one measurement has a "
            f"standard deviation of {self.number(study.noise)}."
        )

    def table(self, estimates: Iterable[tuple[str, Estimate]], label: str = "") -> pd.DataFrame:
        """A row for each set. Its first column is headed `label`, and is left out if that is blank."""
        rows = [
            {
                label: name,
                "items": listed(estimate.items),
                "predicted": self.number(estimate.predicted),
                "measured": "not measured" if estimate.measured is None else self.number(estimate.measured),
                "margin": self.number(estimate.margin),
            }
            for name, estimate in estimates
        ]
        return pd.DataFrame(rows).drop(columns="", errors="ignore")

    def answer_table(self) -> pd.DataFrame:
        answer = self.advice.answer
        if isinstance(answer, Sharing):
            return self.table(answer.bundles.items(), "bidder")
        rows = {
            "recommended": answer.recommended,
            "runner-up": answer.runner_up,
            "best measured": answer.best_measured,
            "the model's choice, overruled by measurements": answer.overruled,
        }
        return self.table([(name, estimate) for name, estimate in rows.items() if estimate], "set")
