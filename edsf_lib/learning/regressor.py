"""EDSFRegressor: learn a set function from examples, with nothing to tune."""

import warnings
from collections.abc import Hashable
from typing import Any, Literal, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data
from threadpoolctl import threadpool_limits
lazy from torch import nn

from edsf_lib.functions.base import SetFunction
from edsf_lib.functions.items import Items, by_name
from edsf_lib.functions.sums import combine, constant, with_empty_set_at
from edsf_lib.learning.blend import Fit, fit_blend
from edsf_lib.learning.measurements import compact, mean_values, number_sets, slips
from edsf_lib.learning.uncertainty import Uncertainty
lazy from edsf_lib.learning.modules import as_module

MAX_ITEMS = 20_000
COLLAPSED_BELOW = 0.05  # the fit's standard deviation, as a share of the values'
COLLAPSE_ROWS = 5000  # on which that is judged
TARGET_GRID = 2**20  # steps to a standard deviation


class CollapsedFitWarning(UserWarning):
    """The values vary, but the fitted function explains almost none of it."""


class EDSFRegressor(RegressorMixin, BaseEstimator):
    """Learns a set function from 0/1 rows and their values. Where they never really fall, it is an EDSF.

    Parameters
    ----------
    submodular
        Restrict the fit to a DSF, which is monotone and has diminishing returns.
    random_state
        The seed; the same seed and data give the same model.
    monotone
        True always gives an EDSF, and False lets the fit fall. With "auto" the data decide.

    Attributes
    ----------
    function_
        The fitted set function.
    blend_
        The weight that held-out error gave each learner.
    discounted_
        The positions of the rows that were left out as slips, such as a value of -999.
    held_out_
        Each row's prediction by learners that had not seen its set, or NaN. It is not saved.

    Examples
    --------
    >>> import itertools
    >>> X = pd.DataFrame(itertools.product([0, 1], repeat=5), columns=[*"abcde"])
    >>> model = EDSFRegressor(random_state=0).fit(X, X @ [5, 4, 3, 2, 1] - 6 * X.a * X.d)
    >>> model.as_function().monotone, select(model, k=4).items
    (False, ['a', 'b', 'c', 'e'])
    >>> mean, std = model.predict(X.tail(1), return_std=True)
    >>> mean.round(2).tolist()
    [9.0]
    """

    def __init__(
        self, submodular: bool = False, random_state: Any = None, monotone: bool | Literal["auto"] = "auto"
    ) -> None:
        self.submodular, self.random_state, self.monotone = submodular, random_state, monotone

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to X (rows, items), an array, DataFrame or sparse matrix of 0 and 1, and values y (rows,)."""
        monotone = self._wanted_shape()
        shape: Any = getattr(X, "shape", ())
        if len(shape) == 2 and shape[1] > MAX_ITEMS:
            raise ValueError(f"X has {shape[1]:,} items, and the limit is {MAX_ITEMS:,}")
        labels = list(X.columns) if hasattr(X, "columns") else None
        X, y = validate_data(self, _for_sklearn(X), y, accept_sparse="csr", dtype="numeric", y_numeric=True)
        X, y = _non_negative(X), y.astype(float)
        if (X == 1).sum() < (X != 0).sum():
            warnings.warn("X holds numbers other than 0 and 1; they are read as quantities of items", stacklevel=2)
        items = Items(labels or X.shape[1])  # checks the names before the work
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        # Small products run faster on one thread, and the result cannot then depend on the core count.
        with threadpool_limits(1):
            self._fit_sets(X, y, items.items, monotone, rng)
        real = np.delete(np.arange(len(y)), self.discounted_)[:: 1 + len(y) // COLLAPSE_ROWS]
        if np.ptp(y[real]) > 0 and np.std(self.function_(X[real])) < COLLAPSED_BELOW * y[real].std():
            cause = "do the values really rise as items are added?" if monotone else "the items may not explain it"
            warnings.warn(f"the fit is nearly constant although y varies: {cause}", CollapsedFitWarning, stacklevel=2)
        return self

    def _wanted_shape(self) -> bool | None:
        """Whether the fit must be monotone, or None if the data decide."""
        if not isinstance(self.monotone, bool | np.bool_) and self.monotone != "auto":
            raise ValueError(f'monotone must be True, False or "auto", got {self.monotone!r}')
        if self.submodular and not self.monotone:
            raise ValueError("submodular=True gives a DSF, which is monotone, so it cannot go with monotone=False")
        return True if self.submodular else None if self.monotone == "auto" else bool(self.monotone)

    def _fit_sets(
        self, X: Any, y: np.ndarray, items: int | list[Hashable], monotone: bool | None, rng: np.random.Generator
    ) -> None:
        first, numbers = number_sets(X)
        is_slip, is_empty = slips(X, y, numbers), X.sum(1) == 0
        # An empty set far from the rest would dominate the loss. It gets a step of its own instead.
        is_apart = is_empty & _is_far(y[is_empty], y[~is_empty & ~is_slip])
        used = ~is_slip & ~is_apart
        sets = rng.permutation(np.unique(numbers[used]))
        values = mean_values(numbers[used], y[used])[sets]
        centre, scale = values.mean(), values.std()
        seen = np.flatnonzero(X.sum(0)) if np.ptp(values) else np.arange(1)  # an item never seen adds nothing
        if np.ptp(values):
            # Rounding hides the last-digit noise of a change of units, which the search would amplify.
            target = ((values - centre) / scale * TARGET_GRID).round() / TARGET_GRID
            repeats = np.bincount(numbers[used])[sets]
            fit = fit_blend(compact(X, first[sets], seen), target, repeats, monotone, self.submodular, rng)
        else:
            fit = Fit(constant(1, 0), {}, np.zeros(len(sets)))

        function = combine([fit.function], [scale], centre).rearranged(seen, X.shape[1])
        if is_apart.any() and (not monotone or y[is_apart].mean() < function(np.zeros(X.shape[1]))):
            function = with_empty_set_at(function, y[is_apart].mean())
        self.function_: SetFunction = function.rearranged(np.arange(X.shape[1]), items)
        self.blend_, self.discounted_ = fit.weights, np.flatnonzero(is_slip)

        place = np.zeros(len(first), int)
        place[sets] = np.arange(len(sets))
        self.held_out_ = np.where(used, centre + scale * fit.held_out[place[numbers]], np.nan)
        self.uncertainty_: Uncertainty | None = Uncertainty.calibrated(fit, seen, place[numbers], self.held_out_ - y)

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The value of each 0/1 row. With `return_std`, also the standard deviation of a new measurement of it.

        That is scaled so that the prediction plus or minus 1.645 of it held 90% of the held-out values.
        """
        check_is_fitted(self)
        if (names := self.function_.names) is not None and hasattr(X, "columns"):
            X = _for_sklearn(X.iloc[:, by_name(X.columns, names, "columns", "items")])
        X = _non_negative(validate_data(self, X, accept_sparse="csr", reset=False))
        if not return_std:
            return self.function_(X)
        if self.uncertainty_ is None:
            raise ValueError("this model was saved in format 1, which holds no uncertainty; fit it again")
        return self.function_(X), self.uncertainty_(X)

    def as_function(self) -> SetFunction:
        """The fit as a set function, which also takes fractional rows. Its `monotone` says which shape it took."""
        check_is_fitted(self)
        return self.function_

    def as_module(self) -> nn.Module:
        """The fit as a torch module: an `EDSF` if it is monotone."""
        return as_module(self.as_function())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags


def _is_far(some: np.ndarray, others: np.ndarray) -> bool:
    return bool(len(some) and len(others)) and np.abs(some.mean() - others).min() > np.ptp(others)


def _for_sklearn(X: Any) -> Any:
    """scikit-learn knows only text as names, and refuses a mixture."""
    if hasattr(X, "columns") and not all(isinstance(label, str) for label in X.columns):
        return X.set_axis(range(X.shape[1]), axis=1)
    return X


def _non_negative(X: Any) -> Any:
    check_non_negative(X, "EDSFRegressor")
    if sparse.issparse(X):
        X = sparse.csr_array(X, copy=True)
        X.sum_duplicates()
        X.eliminate_zeros()
    return X
