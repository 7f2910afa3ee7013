"""How alike the values of two sets are expected to be, and the scale on which values are compared.

Functions with an `xp` take NumPy arrays or, with `xp=torch`, tensors. Settings are a dict of arrays:

- "size": the centre and the spread of the sets' sizes.
- "VIEW.scales": for a view of the sets, the logarithm of a common scale, and then each feature's share in it.
- "VIEW.amplitude": the weights of `traits` in the logarithm of that term's standard deviation.
- "noise": the same for the noise, which has the first two traits only.
- "range": the lowest value, and the distance to the highest.
- "margins": the logarithms of the room below and above that range, in units of it.
- "warped": the centre and the spread of the warped values.
"""

from typing import Any

import numpy as np
from scipy import sparse

from edsf_lib.functions.network import dense

Settings = dict[str, Any]

VIEWS = {
    "members": lambda X, xp: X,
    "shares": lambda X, xp: X / X.sum(1)[:, None].clip(min=1),  # mixtures and ensembles act through their average
    "size": lambda X, xp: xp.log1p(X.sum(1))[:, None],
}
LEVEL_VARIANCE = 4.0
SPARSE_BELOW = 0.03  # the share of non-zero features under which sparse products are faster
SIZE_LIMIT = 4  # standard deviations of the size, past which amplitudes stay level
EXPONENT_LIMIT = 60  # keeps exp clear of overflow, and of denormal numbers, which are slow
LEAST_MARGIN = 0.03  # with less, values that tie at one end would be stretched without limit


def views_of(settings: Settings) -> list[str]:
    return [view for view in VIEWS if f"{view}.scales" in settings]


def traits(settings: Settings, X: Any, xp: Any = np) -> Any:
    """For each row: 1, its standardised size, and its centred members. Shape (rows, 2 + n)."""
    centre, spread = settings["size"]
    size = ((X.sum(1) - centre) / spread).clip(-SIZE_LIMIT, SIZE_LIMIT)[:, None]
    return xp.hstack([xp.ones_like(size), size, X - 0.5])


def log_amplitude(weights: Any, row_traits: Any) -> Any:
    return row_traits[:, : len(weights)] @ weights


def scales(settings: Settings, view: str, xp: Any = np) -> Any:
    logarithms = settings[f"{view}.scales"]
    return xp.exp(logarithms[0] + logarithms[1:])


class Rows:
    """Sets (rows, n), with all that the kernel reads of them."""

    def __init__(self, settings: Settings, X: Any, xp: Any = np) -> None:
        self.traits = traits(settings, X, xp)
        self.features = {view: VIEWS[view](X, xp) for view in views_of(settings)}
        for view, features in self.features.items():
            if xp is np and np.count_nonzero(features) < SPARSE_BELOW * features.size:
                self.features[view] = sparse.csr_array(features)
        self.squares = {view: features**2 for view, features in self.features.items()}


def log_term(settings: Settings, view: str, A: Rows, B: Rows, xp: Any = np) -> Any:
    """The logarithm of amplitude(a) amplitude(b) exp(-sum_i scale_i (a_i - b_i)^2), for a in A and b in B."""
    scale, amplitude = scales(settings, view, xp), settings[f"{view}.amplitude"]
    exponent = dense((A.features[view] * (2 * scale)) @ B.features[view].T)
    exponent += (log_amplitude(amplitude, A.traits) - A.squares[view] @ scale)[:, None]
    exponent += log_amplitude(amplitude, B.traits) - B.squares[view] @ scale
    return exponent


def term(settings: Settings, view: str, A: Rows, B: Rows) -> np.ndarray:
    exponent = log_term(settings, view, A, B)
    return np.exp(exponent.clip(-EXPONENT_LIMIT, EXPONENT_LIMIT, out=exponent), out=exponent)


def covariance(settings: Settings, A: Rows, B: Rows) -> np.ndarray:
    total = np.full((len(A.traits), len(B.traits)), LEVEL_VARIANCE)
    for view in A.features:
        total += term(settings, view, A, B)
    return total


def variance(settings: Settings, A: Rows) -> np.ndarray:
    """The diagonal of `covariance(settings, A, A)`."""
    exponents = [2 * log_amplitude(settings[f"{view}.amplitude"], A.traits) for view in A.features]
    return LEVEL_VARIANCE + np.exp(np.clip(exponents, -EXPONENT_LIMIT, EXPONENT_LIMIT)).sum(0)


def noise_variance(settings: Settings, A: Rows) -> np.ndarray:
    return np.exp(2 * log_amplitude(settings["noise"], A.traits))


def log_odds(shares: np.ndarray, margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The warp of values scaled to [0, 1], and its slope. A narrow margin stretches that end; wide ones do nothing."""
    below, above = LEAST_MARGIN + np.exp(margins)
    return np.log((shares + below) / (1 + above - shares)), 1 / (shares + below) + 1 / (1 + above - shares)


def unwarp(settings: Settings, latent: Any, xp: Any = np) -> Any:
    """The values that standardised, warped values stand for."""
    (centre, spread), (lowest, width) = settings["warped"], settings["range"]
    below, above = LEAST_MARGIN + xp.exp(settings["margins"])
    return lowest + width * ((1 + below + above) * (1 + xp.tanh((centre + spread * latent) / 2)) / 2 - below)
