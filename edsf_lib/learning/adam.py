"""Adam on a flat array, for the fits that do without torch."""

import numpy as np

from edsf_lib.functions.compiled import compiled

MEAN_MEMORY = 0.9
EPSILON = 1e-8
NEGLIGIBLE = 1e-30  # an idle weight's mean would decay into denormal numbers, which some processors handle slowly


@compiled(fastmath=True, error_model="numpy")
def adam_step(
    weights: np.ndarray,
    gradient: np.ndarray,
    moments: np.ndarray,
    step: int,
    rate: float,
    square_memory: float,
    clamp: bool,
) -> None:
    """torch's update, in place, for steps counted from 1. `moments` has two rows, and starts at 0.

    With `clamp`, weights that fall below 0 are put back there.
    """
    real = weights.dtype.type  # a float64 constant would halve the vectors' width
    mean, square = moments[0], moments[1]
    mean_share, square_share = real(1 - MEAN_MEMORY), real(1 - square_memory)
    stride = real(rate / (1 - MEAN_MEMORY**step))
    unbias = real(1 / (1 - square_memory**step))
    for i in range(len(weights)):
        updated = mean[i] + mean_share * (gradient[i] - mean[i])
        mean[i] = updated if abs(updated) > real(NEGLIGIBLE) else real(0)
        square[i] += square_share * (gradient[i] * gradient[i] - square[i])
        moved = weights[i] - stride * mean[i] / (np.sqrt(square[i] * unbias) + real(EPSILON))
        weights[i] = max(moved, real(0)) if clamp else moved
