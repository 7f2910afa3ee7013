"""What measured sets alone say about monotonicity and diminishing returns."""

import numpy as np
import pandas as pd

MOST_SETS, MOST_STEPS = 2000, 3000
FOR_BELOW, AGAINST_FROM = 0.1, 0.4  # shares of exceptions
ROUNDING = 1e-9  # of the values' range


def _reading(comparisons: int, exceptions: int) -> str:
    if not comparisons:
        return "no evidence"
    if exceptions < FOR_BELOW * comparisons:
        return "for"
    return "mixed" if exceptions < AGAINST_FROM * comparisons else "against"


def shape_evidence(sets: np.ndarray, values: np.ndarray) -> pd.DataFrame:
    """For distinct sets in no particular order: how often each property fails, and by how much at worst."""
    rows, values = sets[:MOST_SETS].astype(np.float32), values[:MOST_SETS]
    sizes = rows.sum(1)
    inside = (rows @ rows.T == sizes[:, None]) & ~np.eye(len(rows), dtype=bool)
    smaller, larger = np.nonzero(inside)
    rises = values[larger] - values[smaller]
    # Two steps that add the same item, one to a part of the other's set, show whether its gain shrank.
    steps = np.flatnonzero(sizes[larger] - sizes[smaller] == 1)[:MOST_STEPS]
    item, base = (rows[larger[steps]] - rows[smaller[steps]]).argmax(1), smaller[steps]
    early, late = np.nonzero((item[:, None] == item) & inside[np.ix_(base, base)])
    found = {}
    for claim, margins in [
        ("a larger set is worth at least as much", rises),
        ("an item adds no more to a larger set", rises[steps[early]] - rises[steps[late]]),
    ]:
        against = -margins[margins < -ROUNDING * np.ptp(values)]
        found[claim] = len(margins), len(against), against.max(initial=0), _reading(len(margins), len(against))
    columns = ["comparisons", "exceptions", "largest", "evidence"]
    return pd.DataFrame.from_dict(found, orient="index", columns=columns).rename_axis("claim")
