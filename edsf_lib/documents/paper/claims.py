"""Checks of what the paper says of its experiments. Where it gives no figure, the threshold is ours."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from edsf_lib.documents.claims import check
from edsf_lib.runs.intervals import interval, spread

FOLLOWS_BELOW = 0.2  # of a constant's error
CLIFF_FACTOR = 5
SIMILAR_WITHIN = 2.0  # percent
MUCH_FASTER = 2
SOLVED_FROM = 0.99


def _share_of_constant(errors: ArrayLike, constant_errors: ArrayLike) -> float:
    return float(np.median(np.asarray(errors)) / np.median(np.asarray(constant_errors)))


@check("the fit follows the true values, taken as a median error under a fifth of a constant's")
def follows_truth(errors: ArrayLike, constant_errors: ArrayLike) -> tuple[bool, str]:
    share = _share_of_constant(errors, constant_errors)
    return share < FOLLOWS_BELOW, f"{share:.0%} of the constant's error"


@check("the DSF's output stays constant, taken as in most fits")
def stays_constant(collapsed: ArrayLike) -> tuple[bool, str]:
    flags = np.asarray(collapsed, dtype=bool)
    return flags.mean() > 0.5, f"{flags.sum()} of {len(flags)} fits collapse"


@check("the error falls off a cliff between r = 8 and 16, taken as by a factor of 5")
def has_cliff(mean_errors: pd.Series) -> tuple[bool, str]:
    """The errors are indexed by r."""
    if not {8, 16} <= set(mean_errors.index):
        return False, "r = 8 and 16 were not both run"
    return mean_errors[8] > CLIFF_FACTOR * mean_errors[16], f"from {mean_errors[8]:.1f} to {mean_errors[16]:.1f}"


@check("64 DSFs generalise well, taken as a median error under a fifth of a constant's")
def few_heads_suffice(errors: ArrayLike, constant_errors: ArrayLike, task: str) -> tuple[bool, str]:
    if not np.size(errors):
        return False, f"{task}: r = 64 was not run"
    share = _share_of_constant(errors, constant_errors)
    return share < FOLLOWS_BELOW, f"{task}: {share:.0%} of the constant's error"


@check("the two methods do very similarly, taken as the whole interval of their gap within 2%")
def welfare_is_similar(ascent: ArrayLike, greedy: ArrayLike) -> tuple[bool, str]:
    gaps = 100 * (np.asarray(ascent) / np.asarray(greedy) - 1)
    return abs(gaps.mean()) + interval(gaps) < SIMILAR_WITHIN, f"ascent minus continuous greedy is {spread(gaps)}%"


@check("ascent is much faster, taken as at least twice")
def is_much_faster(ascent_seconds: ArrayLike, greedy_seconds: ArrayLike) -> tuple[bool, str]:
    ratio = np.mean(np.asarray(greedy_seconds)) / np.mean(np.asarray(ascent_seconds))
    return ratio >= MUCH_FASTER, f"{ratio:.1f} times as fast"


@check("a step of ascent needs O(1) evaluations, and a step of continuous greedy ever more")
def evaluations_stay_constant(ascent: pd.Series, greedy: pd.Series) -> tuple[bool, str]:
    """Evaluations for each bidder and step, indexed by the number of items."""
    ascent, greedy = ascent.sort_index(), greedy.sort_index()
    holds = ascent.nunique() == 1 and greedy.iloc[-1] > greedy.iloc[0] > ascent.iloc[0]
    fewest, most = ascent.index[[0, -1]]
    return holds, (
        f"from {fewest} to {most} items, ascent takes {ascent.iloc[0]:g} and {ascent.iloc[-1]:g} for each bidder, "
        f"and continuous greedy {greedy.iloc[0]:,.0f} and {greedy.iloc[-1]:,.0f}"
    )


@check("ascent solves the relaxed problem, taken as within 1%")
def solves_relaxation(reached: ArrayLike, optima: ArrayLike) -> tuple[bool, str]:
    share = np.min(np.asarray(reached) / np.asarray(optima))
    return share > SOLVED_FROM, f"at least {share:.2%} of its optimum"
