"""An EDSF of smooth units under a few heads, fitted by Adam on the logarithms of its weights."""

from typing import Any

import numpy as np

from edsf_lib.functions.network import ConcaveNetwork, Layer

FULL_BATCH_UP_TO = 4096
BATCH = 512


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
    typical, spread_size = max(sizes.mean(), 1), (sizes - sizes.mean()) / (sizes.std() + 0.5)
    if minibatch := rows > FULL_BATCH_UP_TO:
        steps *= min(4, 1 + rows // (4 * FULL_BATCH_UP_TO))

    shapes = [(n, units), (units, heads), (n, heads), (heads,), (1,)]
    ends = np.cumsum([np.prod(shape) for shape in shapes])
    theta, exp_theta, gradient, mean, square = np.zeros((5, ends[-1]), np.float32)

    def views(flat: np.ndarray) -> list[np.ndarray]:
        return [part.reshape(shape) for part, shape in zip(np.split(flat, ends[:-1]), shapes)]

    log_w, log_a, log_v, b, tilt = views(theta)
    w, a, v, _, _ = views(exp_theta)
    d_w, d_a, d_v, d_b, d_tilt = views(gradient)
    several = heads > 1
    log_w[:] = np.log((2 if several else 4) / typical) + rng.normal(0, 0.7 if several else 0.3, units)
    log_w += rng.normal(0, 0.3 if several else 0.5, (n, units))
    log_a[:] = np.log(4 / units) + several * rng.normal(0, 0.3, (units, heads))
    log_v[:] = np.log((0.3 if several else 1e-3) / typical) + several * rng.normal(0, 0.3, (n, heads))
    weights = slice(0, ends[2])

    x, target, size = X, y, spread_size
    for step in range(steps):
        if minibatch:
            chosen = rng.integers(rows, size=BATCH)
            x, target, size = X[chosen], y[chosen], spread_size[chosen]
        progress = step / steps
        # The limits keep exp clear of overflow and of slow denormals.
        np.exp(np.clip(theta[weights], -25, 6, out=theta[weights]), out=exp_theta[weights])
        missing = np.exp(np.maximum(x @ -w, -30))
        scores = x @ v - missing @ a
        if step == 0:
            b[:] = target.mean() - scores.mean(0)
        scores += b
        if several:
            temperature = 0.3 * (1 / 30) ** progress
            share = np.exp(np.maximum((scores.min(1, keepdims=True) - scores) / temperature, -30))
            share /= share.sum(1, keepdims=True)
            predicted = (share * scores).sum(1)
        else:
            share, predicted = np.float32(1), scores[:, 0]

        precision = np.exp(tilt * size)
        error = (predicted - target) * precision
        scale = np.abs(error).mean() + 1e-4
        pull = (tail + 1) * error / (tail * scale**2 + error**2)
        d_tilt[:] = (pull * error) @ size + 20 * tilt
        # Dividing the growing precision out again keeps the gradient at one scale for Adam.
        steady = scale / np.sqrt((precision**2).mean())
        d_scores = share * (steady * pull * precision)[:, None]
        d_b[:], d_v[:], d_a[:] = d_scores.sum(0), x.T @ d_scores * v, -(missing.T @ d_scores) * a
        missing *= d_scores @ a.T if several else d_scores
        d_w[:] = x.T @ missing * (w if several else w * a.T)
        if shrink:
            d_w += steady * shrink * len(target) / rows * (log_w - log_w.mean(0))

        mean += 0.1 * (gradient - mean)
        square += 0.01 * (gradient**2 - square)
        schedule = min(1, (step + 1) / 10) * (1 + np.cos(np.pi * progress)) / 2
        unbias = np.sqrt(1 - 0.99 ** (step + 1)) / (1 - 0.9 ** (step + 1))
        theta -= float(rate * schedule * unbias) * mean / (np.sqrt(square) + 1e-9)

    curved = np.arange(units + heads) < units
    hidden = Layer(np.hstack([w, v]), cap=np.where(curved, 1, np.inf), smooth=curved)
    output = Layer(np.vstack([a, np.eye(heads)]), bias=b - a.sum(0, dtype=float), sizes=[heads])
    return ConcaveNetwork([hidden, output])
