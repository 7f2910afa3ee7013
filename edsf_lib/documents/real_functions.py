"""Real set functions, from the data sets that scikit-learn ships."""

from functools import cache

import numpy as np
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits, load_wine
from sklearn.metrics.pairwise import rbf_kernel

from edsf_lib.functions.base import SetFunction
from edsf_lib.functions.facility_location import FacilityLocation
from edsf_lib.functions.sampling import all_sets
from edsf_lib.solvers.subsets import as_masks

TRAINING_ROWS = 40  # so few that a needless feature costs accuracy
CANCER_FEATURES, TREES, DIGITS, OTHER_DIGITS = 14, 14, 14, 300
DIGIT_SCALE, DIGIT_PRICE = 1e-3, 0.012


def _tabulated(values: np.ndarray, items: int) -> SetFunction:
    return SetFunction(lambda X: values[as_masks(X > 0)], items)


def _feature_subsets(features: np.ndarray, target: np.ndarray) -> SetFunction:
    """The R-squared, on other rows, of a ridge regression on the chosen features."""
    data = np.random.default_rng(0).permutation(np.column_stack([features, target]))
    data = (data - data[:TRAINING_ROWS].mean(0)) / data[:TRAINING_ROWS].std(0)
    (A, a), (B, b) = ((part[:, :-1], part[:, -1]) for part in np.split(data, [TRAINING_ROWS]))
    sets = all_sets(features.shape[1]).astype(float)
    grams = A.T @ A * sets[:, :, None] * sets[:, None] + np.eye(features.shape[1])
    slopes = np.linalg.solve(grams, (a @ A * sets)[:, :, None])[:, :, 0]
    return _tabulated(1 - ((slopes @ B.T - b) ** 2).mean(1) / b.var(), features.shape[1])


def _wine() -> SetFunction:
    measurements = load_wine().data
    return _feature_subsets(measurements[:, 1:], measurements[:, 0])


def _cancer() -> SetFunction:
    data = load_breast_cancer()
    return _feature_subsets(data.data[:, :CANCER_FEATURES], data.target)


def _ensemble() -> SetFunction:
    """The R-squared of the mean of some of a forest's trees."""
    from sklearn.ensemble import RandomForestRegressor

    features, target = load_diabetes(return_X_y=True)
    forest = RandomForestRegressor(TREES, max_depth=3, max_features=0.3, random_state=0).fit(features[::2], target[::2])
    sets, guesses = all_sets(TREES), np.array([tree.predict(features[1::2]) for tree in forest])
    errors = sets @ (guesses - target[1::2]) / sets.sum(1, keepdims=True).clip(min=1)
    return _tabulated((1 - (errors**2).mean(1) / target[1::2].var()) * sets.any(1), TREES)


def _exemplars() -> SetFunction:
    """How closely some digits represent others, less a price for each."""
    images = np.random.default_rng(0).permutation(load_digits().data)
    similarity = rbf_kernel(images[:DIGITS], images[DIGITS : DIGITS + OTHER_DIGITS], DIGIT_SCALE)
    sets = all_sets(DIGITS)
    return _tabulated(FacilityLocation(similarity / OTHER_DIGITS)(sets) - DIGIT_PRICE * sets.sum(1), DIGITS)


_MAKERS = {"wine features": _wine, "cancer features": _cancer, "diabetes trees": _ensemble, "digits": _exemplars}
REAL_FUNCTIONS = list(_MAKERS)


@cache
def real_function(name: str) -> SetFunction:
    """Each is a table of every set's value, so its optimum is known."""
    return _MAKERS[name]()


def regrets(found: np.ndarray, possible: np.ndarray) -> np.ndarray:
    """After each measurement: how far the best so far is below the best possible, as a share of the mean's distance."""
    return (possible.max() - np.maximum.accumulate(found)) / (possible.max() - possible.mean())
