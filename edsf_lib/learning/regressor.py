"""EDSFRegressor: learn a monotone set function from examples, with nothing to tune."""

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data
from threadpoolctl import threadpool_limits

from edsf_lib.functions.network import ConcaveNetwork, Layer, dense, weighted_sum
from edsf_lib.learning.blend import LEARNERS, Blend

if TYPE_CHECKING:
    from edsf_lib.models.edsf import EDSF

MAX_ITEMS = 20_000
COLLAPSED_BELOW = 0.05  # the fit's standard deviation, as a share of the values'
DENSE_CELLS, DENSE_SHARE = 200_000, 0.1  # rows are made dense if there are this few cells, or this share is filled
TARGET_GRID = 2**16  # steps to a standard deviation


class CollapsedFitWarning(UserWarning):
    """The values vary, but the fitted function explains almost none of it."""


class EDSFRegressor(RegressorMixin, BaseEstimator):
    """Learns an EDSF, so a monotone and concave function, from 0/1 rows and their values.

    Parameters
    ----------
    submodular : restrict the fit to a DSF, which has diminishing returns.
    learners : which of "atoms", "smooth", "heads", "teacher" and "curve" to blend. For ablations.
    random_state : the seed; the same seed and data give the same model.

    Attributes
    ----------
    network_ : the fitted function.
    blend_ : the weight that held-out error gave each learner.
    """

    def __init__(self, submodular: bool = False, learners: Sequence[str] = LEARNERS, random_state: Any = None) -> None:
        self.submodular, self.learners, self.random_state = submodular, learners, random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to X (rows, items), an array, DataFrame or sparse matrix of 0 and 1, and values y (rows,)."""
        if not set(self.learners) or not set(self.learners) <= set(LEARNERS):
            raise ValueError(f"learners must be some of {LEARNERS}, got {self.learners!r}")
        shape: Any = getattr(X, "shape", ())
        if len(shape) == 2 and shape[1] > MAX_ITEMS:
            raise ValueError(f"X has {shape[1]:,} items, and the limit is {MAX_ITEMS:,}")
        labels = list(X.columns) if hasattr(X, "columns") else None
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype="numeric", y_numeric=True)
        X, y = _non_negative(X), y.astype(float)
        if (X.data != 1).any():
            warnings.warn("X holds numbers other than 0 and 1; they are read as quantities of items", stacklevel=2)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        # Small products run faster on one thread, and the result cannot then depend on the core count.
        with threadpool_limits(1):
            network = self._fit_sets(X, y, rng)
        self.network_ = ConcaveNetwork(network.layers, labels)
        if np.ptp(y) > 0 and np.std(self.network_(X)) < COLLAPSED_BELOW * y.std():
            message = "the fit is nearly constant although y varies: do the values really rise as items are added?"
            warnings.warn(message, CollapsedFitWarning, stacklevel=2)
        return self

    def _fit_sets(self, X: sparse.csr_array, y: np.ndarray, rng: np.random.Generator) -> ConcaveNetwork:
        n = X.shape[1]
        empty = np.diff(X.indptr) == 0
        seen = np.unique(X.indices)  # an item never seen adds nothing
        # An empty set far below the rest would dominate the loss. It gets a step of its own instead.
        apart = empty.any() and not empty.all() and y[~empty].min() - y[empty].mean() > np.ptp(y[~empty])
        rows = rng.permutation(np.flatnonzero(~(empty & apart)))
        centre, scale = y[rows].mean(), y[rows].std()
        self.blend_: dict[str, float] = {}
        if np.ptp(y[rows]) == 0 or not len(seen):
            network = ConcaveNetwork([Layer(np.zeros((n, 1)), centre)])
        else:
            sets = X[rows][:, seen].astype(float)
            cells = sets.shape[0] * sets.shape[1]
            if cells <= DENSE_CELLS or sets.nnz > DENSE_SHARE * cells:
                sets = dense(sets)
            # Rounding hides the last-digit noise of a change of units, which the search would amplify.
            target = ((y[rows] - centre) / scale * TARGET_GRID).round() / TARGET_GRID
            blend = Blend(self.learners, self.submodular, rng)
            first, *later = weighted_sum([blend.fit(sets, target)], [scale], centre).layers
            weight = sparse.eye_array(n, format="csc")[:, seen] @ first.weight
            network = ConcaveNetwork([Layer(weight, first.bias, first.cap, first.smooth, first.sizes), *later])
            self.blend_ = blend.weights
        if apart and (step := network(np.zeros(n)) - y[empty].mean()) > 0:
            any_item = ConcaveNetwork([Layer(np.ones((n, 1)), cap=1)])
            network = weighted_sum([network, any_item], [1, step], -step)
        return network

    def predict(self, X: Any) -> np.ndarray:
        """The value of each 0/1 row."""
        check_is_fitted(self)
        return self.network_(_non_negative(validate_data(self, X, accept_sparse="csr", reset=False)))

    def as_function(self) -> ConcaveNetwork:
        """The fit as a set function, which also takes fractional rows."""
        check_is_fitted(self)
        return self.network_

    def as_module(self) -> "EDSF":
        """The fit as a torch module."""
        from edsf_lib.models.edsf import EDSF

        return EDSF.from_function(self.as_function())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags


def _non_negative(X: Any) -> sparse.csr_array:
    check_non_negative(X, "EDSFRegressor")
    X = sparse.csr_array(X, copy=True)
    X.sum_duplicates()
    X.eliminate_zeros()
    return X
