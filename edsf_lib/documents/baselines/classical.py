"""scikit-learn baselines, each tuned on its own training rows. Each returns a predict function."""

import warnings
from collections.abc import Callable

import numpy as np
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import GridSearchCV, ShuffleSplit


def fit_ridge(X: np.ndarray, y: np.ndarray) -> Callable:
    """The penalty is chosen by leave-one-out error."""
    return RidgeCV(np.logspace(-4, 3, 15)).fit(X, y).predict


def fit_boosting(X: np.ndarray, y: np.ndarray) -> Callable:
    """The trees' depth is chosen on a held-out quarter."""
    trees = GradientBoostingRegressor(n_estimators=300, learning_rate=0.06, subsample=0.7, random_state=0)
    held_out = ShuffleSplit(1, test_size=0.25, random_state=0)
    search = GridSearchCV(trees, {"max_depth": [2, 3, 5]}, cv=held_out, scoring="neg_mean_absolute_error")
    return search.fit(X, y).predict


def fit_gaussian_process(X: np.ndarray, y: np.ndarray, scale_per_item: bool = False) -> Callable:
    """An RBF kernel with noise, set by marginal likelihood."""
    # An exact repeat makes the likelihood unbounded as the noise falls to 0, which drowns the other rows.
    distinct = np.unique(np.column_stack([X, y]), axis=0)
    X, y = distinct[:, :-1], distinct[:, -1]
    scale = np.sqrt(X.shape[1]) * (np.ones(X.shape[1]) if scale_per_item else 1.0)
    # A shared scale far below one item relates no two sets, and the optimiser cannot climb back from there.
    shortest = 1e-5 if scale_per_item else 1.0
    kernel = ConstantKernel() * RBF(scale, (shortest, 1e5)) + WhiteKernel(0.1, (1e-8, 10))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # noise-free data hits a bound
        return GaussianProcessRegressor(kernel, normalize_y=True).fit(X, y).predict


CLASSICAL = {"ridge": fit_ridge, "boosting": fit_boosting, "Gaussian process": fit_gaussian_process}
