"""Checks of what the thesis says. Where it gives no figure, the threshold is ours.

Results of training come as one entry for each seed. The thesis reports one run, so the median seed is judged.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from edsf_lib.documents.claims import check
from edsf_lib.documents.published import published
from edsf_lib.functions.base import SetFunction
from edsf_lib.functions.checks import check_monotone, check_submodular

NEAR_ZERO = 0.01
LAST_ITERATIONS = 50
LOW_REBUILDING_LOSS = 0.05
SAME_TREND = 0.9
CONVERGED_SHARE = 0.9


def _over_seeds(values: ArrayLike, style: str) -> tuple[float, str]:
    """The median, and in words also the range."""
    found = np.asarray(values, dtype=float)
    median = float(np.median(found))
    return median, f"{median:{style}} in the median seed; from {found.min():{style}} to {found.max():{style}}"


@check("it is monotone")
def is_monotone(f: SetFunction) -> tuple[bool, str]:
    example = check_monotone(f).counterexample
    return not example, f"an item adds {example['gain']:g}" if example else "every set checked"


@check("it is submodular")
def is_submodular(f: SetFunction) -> tuple[bool, str]:
    if example := check_submodular(f).counterexample:
        return False, f"a gain rises from {example['gain']:g} to {example['should_reach']:g}"
    return True, "every set checked"


@check("the multilinear route keeps 1 - 1/e of the optimum")
def keeps_multilinear_ratio(ratios: ArrayLike) -> tuple[bool, str]:
    worst = np.min(np.asarray(ratios))
    return worst >= 1 - np.exp(-1), f"at least {worst:.0%} in {np.size(ratios)} cases"


@check("optimisation from samples keeps (1 - c)/(1 + c - c²) of the optimum")
def keeps_sampling_ratio(ratios: ArrayLike, curvatures: ArrayLike) -> tuple[bool, str]:
    c = np.asarray(curvatures)
    margin = np.min(np.asarray(ratios) - (1 - c) / (1 + c - c**2))
    return margin >= 0, f"the smallest margin is {100 * margin:.0f} points"


@check("there are about 10^37 sets to search")
def has_stated_search_space(count: int) -> tuple[bool, str]:
    return round(np.log10(float(count))) == 37, f"{count:.2e}"


@check("the loss approaches 0, taken as under 0.01")
def loss_approaches_zero(curves: Sequence[Sequence[float]]) -> tuple[bool, str]:
    median, words = _over_seeds([np.mean(curve[-LAST_ITERATIONS:]) for curve in curves], ".1g")
    return median < NEAR_ZERO, words


@check("no more sets are rebuilt wrongly than the thesis reports")
def rebuilds_sets(accuracies: Sequence[np.ndarray], item: str) -> tuple[bool, str]:
    """`accuracies` holds each set's share of items rebuilt, in percent."""
    thesis = published(item)
    median, words = _over_seeds([thesis["out_of"] * (accuracy < 100).mean() for accuracy in accuracies], ".0f")
    return median <= thesis["imperfect_sets"], f"{thesis['imperfect_sets']} in the thesis, and {words}"


@check("no set is rebuilt with under 90% of its items right")
def rebuilds_most_of_each_set(accuracies: Sequence[np.ndarray]) -> tuple[bool, str]:
    median, words = _over_seeds([accuracy.min() for accuracy in accuracies], ".0f")
    return median >= published("thesis.figure.4.3")["lowest_accuracy_percent_above"], f"the lowest is {words}"


@check("the training loss ends under 0.008")
def joint_loss_ends_low(logs: Sequence[pd.DataFrame]) -> tuple[bool, str]:
    median, words = _over_seeds([log.train_loss.iloc[-1] for log in logs], ".2g")
    return median < published("thesis.figure.4.4")["final_loss_below"], words


@check("the validation loss follows the training loss, taken as their logarithms correlating above 0.9")
def validation_follows_training(logs: Sequence[pd.DataFrame]) -> tuple[bool, str]:
    correlations = [np.log(log.train_loss).corr(np.log(log.val_loss)) for log in logs]
    median, words = _over_seeds(correlations, ".2f")
    return median > SAME_TREND, words


@check("the autoencoder's part stays near 0, taken as under 0.05 in the median epoch")
def rebuilding_loss_stays_low(logs: Sequence[pd.DataFrame]) -> tuple[bool, str]:
    median, words = _over_seeds([log.ae_loss.median() for log in logs], ".1g")
    return median < LOW_REBUILDING_LOSS, words


@check("the predictor converges in about 10 epochs, taken as losing 90% of the first epoch's loss")
def predictor_converges_early(logs: Sequence[pd.DataFrame]) -> tuple[bool, str]:
    epochs = published("thesis.figure.4.7")["converged_after_epochs_about"]
    median, words = _over_seeds([1 - log.pp_loss.head(epochs).min() / log.pp_loss.iloc[0] for log in logs], ".0%")
    return median > CONVERGED_SHARE, words


@check("all prediction errors lie within -0.2 to 0.15")
def errors_stay_in_range(errors: Sequence[np.ndarray]) -> tuple[bool, str]:
    thesis = published("thesis.figure.4.9")
    outside = [((error < thesis["difference_min"]) | (error > thesis["difference_max"])).sum() for error in errors]
    median, words = _over_seeds(outside, ".0f")
    return median == 0, f"the sets outside number {words}"


@check("each of the 20 sets improves, so that the two curves never touch")
def every_set_improves(before: ArrayLike, after: ArrayLike) -> tuple[bool, str]:
    """Both have shape (seeds, sets)."""
    improved = np.asarray(after) > np.asarray(before)
    median, words = _over_seeds(improved.sum(1), ".0f")
    return median == improved.shape[1], f"the sets that improve number {words}"
