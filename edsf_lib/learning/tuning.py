"""The settings of a Gaussian process that make the measured values most likely, under a prior."""

import numpy as np
from scipy.linalg import blas, lapack
from scipy.optimize import minimize

from edsf_lib.learning import kernel
from edsf_lib.learning.kernel import Rows, Settings

TUNING_ROWS = 320
EVALUATIONS = 60  # of the likelihood
SETTLED = 1e-5  # a step that removes less than this share of the surprise ends the search
REACH = 5  # standard deviations of its prior that a setting may move
JITTER, RELATIVE_JITTER = 1e-7, 1e-11  # keep the covariance of noise-free values invertible
COMPLEX_STEP = 1e-20
FAILED = 1e6  # far more surprise than any settings that work give, so the search backs off

PLAIN_VIEWS, FLEXIBLE_VIEWS = ("members", "size"), ("members", "shares", "size")

# The priors' means and standard deviations, for logarithms.
NOISE_TILT, SIZE_TILT = (0, 0.5), (0, 1.5)
FLEXIBLE_NOISE, PLAIN_NOISE = (-2, 2), (-3, 4)
LEVELS = {"members": (-0.5, 1.5), "shares": (-1, 1.5), "size": (0, 1.5)}
COMMON_SCALE_SPREAD = 1.5
FREE_MARGIN, NO_WARP = (0, 2), (8, 0)
ITEM_SCALE_SPREADS = {"members": 1.4, "shares": 0.5, "size": 0}
ITEM_TILT_SPREAD = 0.15
PLAIN_FREEDOM = 0.15  # of those spreads
ROWS_PER_PAIR = 0.3  # with fewer rows for each pair of items, the items' own settings are held closer together


def _priors(X: np.ndarray, flexible: bool) -> dict[str, np.ndarray]:
    """For each setting that is tuned, rows of (mean, standard deviation)."""
    rows, n = X.shape
    freedom = (1 if flexible else PLAIN_FREEDOM) / np.hypot(1, ROWS_PER_PAIR * n**2 / rows)
    noise, margin = (FLEXIBLE_NOISE, FREE_MARGIN) if flexible else (PLAIN_NOISE, NO_WARP)
    priors: dict[str, list] = {"noise": [noise, NOISE_TILT], "margins": [margin, margin]}
    for view in FLEXIBLE_VIEWS if flexible else PLAIN_VIEWS:
        features = kernel.VIEWS[view](X, np)
        typical = -np.log(4 * features.var(0).sum() + 1e-3)  # at this scale two random rows correlate by 0.6
        own = [(0, freedom * ITEM_SCALE_SPREADS[view])] * features.shape[1]
        priors[f"{view}.scales"] = [(typical, COMMON_SCALE_SPREAD), *own]
        tilts = [(0, freedom * ITEM_TILT_SPREAD)] * n if flexible and view == "members" else []
        priors[f"{view}.amplitude"] = [LEVELS[view], SIZE_TILT, *tilts]
    return {name: np.array(prior, float) for name, prior in priors.items()}


def warp(shares: np.ndarray, margins: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
    """Standardised log odds, the logarithm of that map's Jacobian, and the centre and spread that were removed."""
    warped, slopes = kernel.log_odds(shares, margins)
    centre = warped.mean()
    spread = np.sqrt(((warped - centre) ** 2).mean() + 1e-24)
    return (warped - centre) / spread, np.log(slopes / spread).sum(), np.array([centre, spread])


def with_noise(covariance: np.ndarray, noise: np.ndarray) -> np.ndarray:
    covariance[np.diag_indices(len(noise))] += noise + JITTER + RELATIVE_JITTER * covariance.diagonal()
    return covariance


def surprise(settings: Settings, rows: Rows, shares: np.ndarray) -> tuple[float, Settings | None]:
    """The negative log likelihood of values scaled to [0, 1], and its gradient in each setting that is tuned."""
    terms = {view: kernel.term(settings, view, rows, rows) for view in rows.features}
    noise = kernel.noise_variance(settings, rows)
    covariance = np.full((len(shares), len(shares)), kernel.LEVEL_VARIANCE)
    for term in terms.values():  # in place here and below, as fresh memory costs more than the arithmetic
        covariance += term
    root, failed = lapack.dpotrf(with_noise(covariance, noise).T, lower=True, overwrite_a=True)
    if failed:
        return FAILED, None
    complexity = np.log(root.diagonal()).sum()
    inverse = lapack.dpotri(root, lower=True, overwrite_c=True)[0]  # its lower triangle
    inverse = np.add(inverse, inverse.T, order="C")
    inverse[np.diag_indices(len(shares))] /= 2
    latent, stretch, _ = warp(shares, settings["margins"])
    weights = inverse @ latent

    # Twice the gradient in the covariance: the inverse, less the weights' outer product.
    slope = blas.dger(-1, weights, weights, a=inverse.T, overwrite_a=True).T
    gradient = {"noise": slope.diagonal() * noise @ rows.traits[:, :2]}
    for view, term in terms.items():
        term *= slope
        by_row, features = term.sum(1), rows.features[view]
        gradient[f"{view}.amplitude"] = by_row @ rows.traits[:, : len(settings[f"{view}.amplitude"])]
        own = kernel.scales(settings, view) * ((term @ features * features).sum(0) - by_row @ rows.squares[view])
        gradient[f"{view}.scales"] = np.append(own.sum(), own)
    # The imaginary part of a tiny imaginary step is the derivative, free of rounding.
    moved = [warp(shares, settings["margins"] + step) for step in 1j * COMPLEX_STEP * np.eye(2)]
    gradient["margins"] = np.imag([weights @ values - jacobian for values, jacobian, _ in moved]) / COMPLEX_STEP
    return latent @ weights / 2 + complexity - stretch, gradient


def scaled_to(settings: Settings, y: np.ndarray) -> Settings:
    """The settings, with the range of these values, and their centre and spread once warped."""
    lowest, width = y.min(), np.ptp(y) or 1.0
    centre, spread = warp((y - lowest) / width, settings["margins"])[2]
    if not np.ptp(y):  # equal values have no spread to go by, so one unit stands for it
        spread = kernel.log_odds(np.zeros(1), settings["margins"])[1][0]
    return settings | {"range": np.array([lowest, width]), "warped": np.array([centre, spread])}


def tune(X: np.ndarray, y: np.ndarray, flexible: bool, evaluations: int = EVALUATIONS) -> Settings:
    """Settings for shuffled rows, of which the first few hundred are enough.

    A flexible process also sees the items' shares, warps the values, and lets the items differ more.
    """
    sizes = X.sum(1)
    fixed = {"size": np.array([sizes.mean(), sizes.std() + 0.5])}
    priors = _priors(X[:TUNING_ROWS], flexible)
    means, spreads = np.vstack(list(priors.values())).T
    ends = np.cumsum([len(prior) for prior in priors.values()])
    free = spreads > 0
    rows, shares = Rows(fixed | priors, X[:TUNING_ROWS]), (y - y.min()) / (np.ptp(y) or 1)

    def as_settings(scores: np.ndarray) -> Settings:
        flat = means.copy()
        flat[free] += spreads[free] * scores
        return fixed | dict(zip(priors, np.split(flat, ends[:-1])))

    def objective(scores: np.ndarray) -> tuple[float, np.ndarray]:
        """Of the settings' standard scores under the prior."""
        value, gradient = surprise(as_settings(scores), rows, shares[:TUNING_ROWS])
        if gradient is None:
            return value, np.zeros_like(scores)
        return value + scores @ scores / 2, (np.concatenate([gradient[n] for n in priors]) * spreads)[free] + scores

    scores = np.zeros(free.sum())
    if np.ptp(shares[:TUNING_ROWS]):
        options = {"maxfun": evaluations, "maxcor": 20, "ftol": SETTLED}
        bounds = [(-REACH, REACH)] * len(scores)
        scores = minimize(objective, scores, method="L-BFGS-B", jac=True, bounds=bounds, options=options).x
    return as_settings(scores)
