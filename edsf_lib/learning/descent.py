"""An EDSF of smooth units under a few heads, fitted by Adam on the logarithms of its weights."""

from typing import Any

import numpy as np

from edsf_lib.functions.network import ConcaveNetwork, Layer
from edsf_lib.learning.adam import adam_step

FULL_BATCH_UP_TO = 4096
BATCH = 512
MOST_EXTRA_STEPS = 4  # the most that many rows multiply the steps by
WARM_UP_STEPS = 10
SQUARE_MEMORY = 0.99
FIRST_TEMPERATURE, LAST_TEMPERATURE = 0.3, 0.01  # of the soft minimum
TILT_PENALTY = 20
# These keep exp clear of overflow, and of denormal numbers, which are slow.
LOG_WEIGHT_RANGE = (-25, 6)
LOWEST_EXPONENT = -30


class _Parameters:
    """Named views of one flat array, which Adam can update in one call."""

    def __init__(self, n: int, units: int, heads: int) -> None:
        shapes = [(n, units), (units, heads), (n, heads), (heads,), (1,)]
        ends = np.cumsum([np.prod(shape) for shape in shapes])
        self.flat = np.zeros(ends[-1], np.float32)
        parts = np.split(self.flat, ends[:-1])
        self.w, self.a, self.v, self.b, self.tilt = (part.reshape(shape) for part, shape in zip(parts, shapes))
        self.weights = self.flat[: ends[2]]  # w, a and v


class SoftHeads:
    """Head h scores b[h] + x @ v[:, h] - exp(-x @ w) @ a[:, h]. The value is a soft minimum of the scores."""

    def __init__(self, n: int, units: int, heads: int, typical_size: float, rng: np.random.Generator) -> None:
        self.units, self.heads = units, heads
        self.trained = _Parameters(n, units, heads)  # its w, a and v are logarithms
        self.gradient = _Parameters(n, units, heads)
        self._plain = _Parameters(n, units, heads)
        start = self.trained
        if heads == 1:
            start.w[:] = np.log(4 / typical_size) + rng.normal(0, 0.3, units) + rng.normal(0, 0.5, (n, units))
            start.a[:] = np.log(4 / units)
            start.v[:] = np.log(1e-3 / typical_size)
        else:  # heads that start alike would stay alike
            start.w[:] = np.log(2 / typical_size) + rng.normal(0, 0.7, units) + rng.normal(0, 0.3, (n, units))
            start.a[:] = np.log(4 / units) + rng.normal(0, 0.3, (units, heads))
            start.v[:] = np.log(0.3 / typical_size) + rng.normal(0, 0.3, (n, heads))

    def scores(self, x: Any) -> np.ndarray:
        """Shape (rows, heads)."""
        logs, plain = self.trained.weights, self._plain
        np.exp(np.clip(logs, *LOG_WEIGHT_RANGE, out=logs), out=plain.weights)
        self._missing = np.exp(np.maximum(x @ -plain.w, LOWEST_EXPONENT))
        return x @ plain.v - self._missing @ plain.a + self.trained.b

    def backward(self, x: Any, on_scores: np.ndarray) -> None:
        """Fill `gradient`, given the loss's gradient in the scores last computed."""
        plain, gradient, missing = self._plain, self.gradient, self._missing
        gradient.b[:] = on_scores.sum(0)
        gradient.v[:] = x.T @ on_scores * plain.v
        gradient.a[:] = -(missing.T @ on_scores) * plain.a
        if self.heads == 1:  # the same product, without its (rows, units) factor
            missing *= on_scores
            gradient.w[:] = x.T @ missing * (plain.w * plain.a.T)
        else:
            missing *= on_scores @ plain.a.T
            gradient.w[:] = x.T @ missing * plain.w

    def network(self) -> ConcaveNetwork:
        """The function last computed, under a hard minimum."""
        plain = self._plain
        curved = np.arange(self.units + self.heads) < self.units
        hidden = Layer(np.hstack([plain.w, plain.v]), cap=np.where(curved, 1, np.inf), smooth=curved)
        bias = self.trained.b - plain.a.sum(0, dtype=float)
        return ConcaveNetwork([hidden, Layer(np.vstack([plain.a, np.eye(self.heads)]), bias, sizes=[self.heads])])


def _soft_minimum(scores: np.ndarray, temperature: float) -> tuple[np.ndarray, Any]:
    """Each row's value, and each head's share of it."""
    if scores.shape[1] == 1:
        return scores[:, 0], np.float32(1)
    shares = np.exp(np.maximum((scores.min(1, keepdims=True) - scores) / temperature, LOWEST_EXPONENT))
    shares /= shares.sum(1, keepdims=True)
    return (shares * scores).sum(1), shares


def _student_gradient(errors: np.ndarray, size: np.ndarray, tilt: np.ndarray, tail: float) -> tuple[Any, Any, Any]:
    """The gradient of Student's t loss in the predictions and in the tilt, and the factor on the first.

    An error counts exp(tilt * size) times. The factor undoes the growing precision, to keep one scale for Adam.
    """
    precision = np.exp(tilt * size)
    errors = errors * precision
    scale = np.abs(errors).mean() + 1e-4
    pull = (tail + 1) * errors / (tail * scale**2 + errors**2)
    factor = scale / np.sqrt((precision**2).mean())
    return factor * pull * precision, (pull * errors) @ size + TILT_PENALTY * tilt, factor


def fit_descent(
    X: Any,
    y: np.ndarray,
    rng: np.random.Generator,
    *,
    units: int,
    heads: int,
    steps: int,
    rate: float = 0.1,
    shrink: float = 0.0,
    tail: float = 4.0,
) -> ConcaveNetwork:
    """Fit min over heads of b + v @ x + sum_j a_j (1 - exp(-w_j @ x)), for y of unit scale.

    The loss is Student's t with `tail` degrees of freedom, at a scale that varies with the set's size.
    `shrink` pulls a unit's weights towards one value for all items. The minimum starts soft and hardens.
    """
    rows, n = X.shape
    X, y = X.astype(np.float32), y.astype(np.float32)
    sizes = X.sum(1)
    standard_sizes = (sizes - sizes.mean()) / (sizes.std() + 0.5)
    in_batches = rows > FULL_BATCH_UP_TO
    if in_batches:
        steps *= min(MOST_EXTRA_STEPS, 1 + rows // (4 * FULL_BATCH_UP_TO))

    model = SoftHeads(n, units, heads, max(sizes.mean(), 1), rng)
    trained, gradient = model.trained, model.gradient
    trained.b[:] = y[:FULL_BATCH_UP_TO].mean() - model.scores(X[:FULL_BATCH_UP_TO]).mean(0)
    moments = np.zeros((2, len(trained.flat)), np.float32)
    x, target, size = X, y, standard_sizes
    for step in range(steps):
        if in_batches:
            chosen = rng.integers(rows, size=BATCH)
            x, target, size = X[chosen], y[chosen], standard_sizes[chosen]
        progress = step / steps
        temperature = FIRST_TEMPERATURE * (LAST_TEMPERATURE / FIRST_TEMPERATURE) ** progress
        predicted, shares = _soft_minimum(model.scores(x), temperature)

        on_predicted, gradient.tilt[:], factor = _student_gradient(predicted - target, size, trained.tilt, tail)
        model.backward(x, shares * on_predicted[:, None])
        if shrink:
            gradient.w += factor * shrink * len(target) / rows * (trained.w - trained.w.mean(0))

        schedule = min(1, (step + 1) / WARM_UP_STEPS) * (1 + np.cos(np.pi * progress)) / 2
        adam_step(trained.flat, gradient.flat, moments, step + 1, rate * schedule, SQUARE_MEMORY, clamp=False)
    return model.network()
