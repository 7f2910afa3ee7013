"""Lists and numbers as a person would write them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

SHOWN_ITEMS = 30
DIGITS = 3  # after the first of the values' range
MOST_DECIMALS, LARGEST_PLAIN = 12, 1e18  # past these, a number is not ordinary


def listed(items: Sequence) -> str:
    names = list(map(str, items[:SHOWN_ITEMS])) + [f"{len(items) - SHOWN_ITEMS:,} more"] * (len(items) > SHOWN_ITEMS)
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]])) or "nothing"


@dataclass
class Numbers:
    """Writes numbers to about a thousandth of `spread`, with their unit."""

    spread: float
    unit: str = ""

    def __call__(self, number: float) -> str:
        if np.isnan(number):
            return "–"
        decimals = max(0, DIGITS - int(np.floor(np.log10(self.spread or abs(number) or 1))))
        if decimals > MOST_DECIMALS or abs(number) >= LARGEST_PLAIN:
            text = f"{abs(number):.4g}"
        else:
            text = f"{abs(number):,.{decimals}f}"
            text = text.rstrip("0").rstrip(".") if decimals else text
        sign = "-" if number < 0 and text != "0" else ""
        return f"{sign}{text}%" if self.unit == "%" else f"{sign}{self.unit}{text}"

    def give_or_take(self, value: float, margin: float) -> str:
        return self(value) if self(margin) == self(0) else f"{self(value)}, give or take {self(margin)}"
