"""An EDSF of smooth units beside a minimum of linear heads, fitted by Adam on the logarithms of its weights."""

from typing import Any

import numpy as np

from edsf_lib.functions.network import ConcaveNetwork, Layer
from edsf_lib.functions.sums import Sum
from edsf_lib.learning.adam import adam_step

FULL_BATCH_UP_TO = 4096
BATCH = 512
ROWS_PER_EXTRA_RUN, MOST_RUNS = 16_000, 4  # many rows multiply the steps
WARM_UP_STEPS = 10
SQUARE_MEMORY = 0.99
FIRST_TEMPERATURE, LAST_TEMPERATURE = 0.3, 0.005  # of the soft minimum
TILT_PENALTY = 200
ITEM_FREEDOM = 0.9  # the share of an item's overall strength that shrinking spares
# These keep exp clear of overflow, and of denormal numbers, which are slow.
LOG_WEIGHT_RANGE = (-25, 6)
LOWEST_EXPONENT = -30


class _Parameters:
    """Named views of one flat array, which Adam can update in one call."""

    def __init__(self, n: int, units: int, heads: int) -> None:
        shapes = [(n, units), (units,), (n, heads), (n, 1), (heads, 1), (1,)]
        ends = np.cumsum([np.prod(shape) for shape in shapes])
        self.flat = np.zeros(ends[-1], np.float32)
        self.w, self.a, self.v, self.harm, self.b, self.tilt = map(np.reshape, np.split(self.flat, ends[:-1]), shapes)
        self.weights = self.flat[: ends[3]]  # w, a, v and harm


class SoftHeads:
    """Head h scores b[h] + x @ (v[:, h] - harm) - exp(-x @ w) @ a. The value is a soft minimum of the scores.

    If it must be `monotone`, there is no harm.
    """

    def __init__(
        self, n: int, units: int, heads: int, typical_size: float, rng: np.random.Generator, monotone: bool = True
    ) -> None:
        self.units, self.heads, self.monotone = units, heads, monotone
        self.trained = start = _Parameters(n, units, heads)  # its weights are logarithms
        self.gradient = _Parameters(n, units, heads)
        self._plain = _Parameters(n, units, heads)
        start.w[:] = np.log(4 / typical_size) + rng.normal(0, 0.3, units) + rng.normal(0, 0.5, (n, units))
        start.a[:] = np.log(4 / units)
        # Heads that start faint, or alike, would stay so.
        start.v[:] = np.log((0.2 if heads > 1 else 1e-3) / typical_size) + rng.normal(0, 0.4, (n, heads))
        start.harm[:] = np.log(1 / typical_size)

    def scores(self, x: Any) -> np.ndarray:
        """Shape (heads, rows), in which NumPy's minimum over heads is several times faster."""
        logs, plain = self.trained.weights, self._plain
        np.exp(np.clip(logs, *LOG_WEIGHT_RANGE, out=logs), out=plain.weights)
        plain.harm *= not self.monotone
        self._missing = x @ -plain.w
        np.exp(np.maximum(self._missing, LOWEST_EXPONENT, out=self._missing), out=self._missing)
        return np.ascontiguousarray((x @ (plain.v - plain.harm)).T) + self.trained.b - self._missing @ plain.a

    def backward(self, x: Any, on_scores: np.ndarray) -> None:
        """Fill `gradient`, given the loss's gradient in the scores last computed."""
        plain, gradient, missing = self._plain, self.gradient, self._missing
        on_rows, on_slopes = on_scores.sum(0), x.T @ on_scores.T
        gradient.b[:, 0] = on_scores.sum(1)
        gradient.v[:] = on_slopes * plain.v
        gradient.harm[:] = -on_slopes.sum(1, keepdims=True) * plain.harm
        gradient.a[:] = -(on_rows @ missing) * plain.a
        missing *= on_rows[:, None]
        gradient.w[:] = x.T @ missing * (plain.w * plain.a)

    def network(self) -> ConcaveNetwork | Sum:
        """The function last computed, under a hard minimum."""
        plain, curved = self._plain, np.arange(self.units + self.heads) < self.units
        hidden = Layer(
            np.hstack([plain.w, plain.v]),
            bias=np.append(np.zeros(self.units), self.trained.b),
            cap=np.where(curved, 1, np.inf),
            smooth=curved,
            sizes=[*[1] * self.units, self.heads],
        )
        edsf = ConcaveNetwork([hidden, Layer(np.append(plain.a, 1)[:, None], -plain.a.sum(dtype=float))])
        return edsf if self.monotone else Sum([edsf, ConcaveNetwork([Layer(plain.harm)])], [1, -1])


def _soft_minimum(scores: np.ndarray, temperature: float) -> tuple[np.ndarray, np.ndarray]:
    """Each row's value, and each head's share of it."""
    shares = np.exp(np.maximum((scores.min(0) - scores) / temperature, LOWEST_EXPONENT))
    shares /= shares.sum(0)
    return (shares * scores).sum(0), shares


def _student_gradient(errors: np.ndarray, size: np.ndarray, tilt: np.ndarray, tail: float) -> tuple[Any, Any, Any]:
    """The gradient of Student's t loss in the predictions and in the tilt, and the factor on the first.

    An error counts exp(tilt * size) times. The factor undoes the growing precision, to keep one scale for Adam.
    """
    precision = np.exp(tilt * size)
    errors = errors * precision
    scale = np.abs(errors).sum() / len(errors) + 1e-4
    pull = (tail + 1) * errors / (tail * scale**2 + errors**2)
    factor = scale / np.sqrt(precision @ precision / len(errors))
    return factor * pull * precision, (pull * errors) @ size + TILT_PENALTY * tilt, factor


def fit_descent(
    X: Any,
    y: np.ndarray,
    rng: np.random.Generator,
    *,
    units: int,
    heads: int,
    steps: int,
    rate: float = 0.15,
    shrink: float = 0.03,
    tail: float = 100.0,
    monotone: bool = True,
) -> ConcaveNetwork | Sum:
    """Fit sum_j a_j (1 - exp(-w_j @ x)) + min over heads of (b + v @ x), for y of unit scale.

    Unless the fit must be `monotone`, a linear term is taken off: every set function is an EDSF less such a term.
    The loss is Student's t with `tail` degrees of freedom, at a scale that varies with the set's size.
    `shrink` pulls each weight towards its unit's strength times its item's. The minimum starts soft and hardens.
    """
    rows, n = X.shape
    X, y = X.astype(np.float32, copy=False), y.astype(np.float32)
    sizes = X.sum(1)
    standard_sizes = (sizes - sizes.mean()) / (sizes.std() + 0.5)
    in_batches = rows > FULL_BATCH_UP_TO
    if in_batches:
        steps *= min(MOST_RUNS, 2 + rows // ROWS_PER_EXTRA_RUN)

    model = SoftHeads(n, units, heads, max(sizes.mean(), 1), rng, monotone)
    trained, gradient = model.trained, model.gradient
    trained.b[:, 0] = y[:FULL_BATCH_UP_TO].mean() - model.scores(X[:FULL_BATCH_UP_TO]).mean(1)
    moments = np.zeros((2, len(trained.flat)), np.float32)
    over_items, over_units = np.full(n, 1 / n, np.float32), np.full(units, ITEM_FREEDOM / units, np.float32)
    x, target, size = X, y, standard_sizes
    for step in range(steps):
        if in_batches:
            chosen = rng.integers(rows, size=BATCH)
            x, target, size = X[chosen], y[chosen], standard_sizes[chosen]
        progress = step / steps
        temperature = FIRST_TEMPERATURE * (LAST_TEMPERATURE / FIRST_TEMPERATURE) ** progress
        predicted, shares = _soft_minimum(model.scores(x), temperature)

        on_predicted, gradient.tilt[:], factor = _student_gradient(predicted - target, size, trained.tilt, tail)
        model.backward(x, shares * on_predicted)
        deviation = trained.w - over_items @ trained.w
        deviation -= (deviation @ over_units)[:, None]
        gradient.w += factor * shrink * len(target) / rows * deviation

        schedule = min(1, (step + 1) / WARM_UP_STEPS) * (1 + np.cos(np.pi * progress)) / 2
        adam_step(trained.flat, gradient.flat, moments, step + 1, rate * schedule, SQUARE_MEMORY, clamp=False)
    return model.network()
