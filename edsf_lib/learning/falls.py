"""Does the value really fall when some item is added, or is that only noise?"""

from typing import Any

import numpy as np

from edsf_lib.functions.network import dense
from edsf_lib.learning.process import Process

COMPARED_ROWS = 2000
ADDITIONS, SUSPECTS = 2000, 200  # that are predicted, and whose doubt is computed too
ROUNDING = 1e-4  # of a value of unit scale
# A fall must be this many standard deviations deep: if measured sets show one too, and if they do not.
SURE, CERTAIN = 3, 6
COMMON = 0.1  # falls count anyway if they are measured, and are this share of all predicted change


def shows_a_fall(X: Any, y: np.ndarray) -> bool:
    """Is some set worth less than a part of it?"""
    held, y = (dense(X[:COMPARED_ROWS]) > 0).astype(np.float32), y[:COMPARED_ROWS]
    is_part = held @ held.T == held.sum(1)[:, None]
    return bool((is_part & (y[:, None] > y + ROUNDING)).any())


def values_fall(process: Process, is_shown: bool, rng: np.random.Generator) -> bool:
    """Ask the process about adding items to sets like the measured ones. `is_shown` is from `shows_a_fall`."""
    n = process.n_items
    sets, item = process.sets[rng.integers(len(process.sets), size=ADDITIONS)], np.arange(ADDITIONS) * n // ADDITIONS
    without, including = sets.copy(), sets
    without[np.arange(ADDITIONS), item] = 0
    including[np.arange(ADDITIONS), item] = including[np.arange(ADDITIONS), item].clip(min=1)
    gains = process(including) - process(without)
    suspects = np.argsort(gains)[:SUSPECTS]
    mean, covariance = process.joint_belief(np.vstack([without[suspects], including[suspects]]))
    difference = np.hstack([-np.eye(SUSPECTS), np.eye(SUSPECTS)])
    doubt = np.sqrt((difference @ covariance * difference).sum(1).clip(min=0)) + ROUNDING
    depth = (-difference @ mean / doubt).max()
    are_common = -gains.clip(max=0).sum() > COMMON * np.abs(gains).sum()
    return depth > CERTAIN or (is_shown and (depth > SURE or are_common))
