"""One step of the paper's recipe on a CPU, compiled: torch spends most of a step this small on dispatch.

Weights lie end to end in one flat array. Layer i is a matrix (sizes[i + 1], sizes[i]), and the heads come last.
The elementwise helpers write into their first argument, in loops that numba compiles quickly and vectorises.
"""

import numpy as np
import scipy.linalg  # noqa: F401  numba multiplies with its BLAS, which a thread limit reaches only once loaded

from edsf_lib.functions.compiled import compiled

_compiled = compiled(fastmath=True, error_model="numpy")


@_compiled
def matrices(flat: np.ndarray, sizes: np.ndarray) -> list[np.ndarray]:
    views, start = [], 0
    for inputs, outputs in zip(sizes[:-1], sizes[1:]):
        views.append(flat[start : start + inputs * outputs].reshape(outputs, inputs))
        start += inputs * outputs
    return views


@_compiled
def _cap(z: np.ndarray, alpha: float) -> np.ndarray:
    entries = z.reshape(-1)
    for i in range(len(entries)):
        entries[i] = min(entries[i], alpha)
    return z


@_compiled
def _stop_at_cap(upstream: np.ndarray, hidden: np.ndarray, alpha: float) -> np.ndarray:
    entries, heights = upstream.reshape(-1), hidden.reshape(-1)
    for i in range(len(entries)):
        entries[i] *= heights[i] < alpha
    return upstream


@_compiled
def _above_cap(z: np.ndarray, alpha: float) -> np.ndarray:
    entries = z.reshape(-1)
    for i in range(len(entries)):
        entries[i] = max(entries[i], alpha) - alpha
    return z


@_compiled
def _where_positive(upstream: np.ndarray, excess: np.ndarray) -> np.ndarray:
    entries, heights = upstream.reshape(-1), excess.reshape(-1)
    for i in range(len(entries)):
        entries[i] *= heights[i] > 0
    return upstream


@_compiled
def _subtract(total: np.ndarray, term: np.ndarray) -> None:
    for i in range(len(total)):
        total[i] -= term[i]


@_compiled
def _copy(target: np.ndarray, source: np.ndarray) -> None:
    for i in range(len(target)):
        target[i] = source[i]


@_compiled
def _fold(trunk: list[np.ndarray], alpha: float) -> tuple[list[np.ndarray], list[int]]:
    """Multiply the leading layers together, for as long as no set can push a unit to the cap.

    products[i] maps a set to layer i before its cap. If the layer that ends this has only a few such units,
    the next is folded in as well, and those units are returned so that their excess can be taken off.
    """
    products, capped = [trunk[0]], [0][:0]  # an empty list that numba knows to hold integers
    while len(products) < len(trunk) and not capped:
        last = products[-1]
        reached = [unit for unit in range(len(last)) if last[unit].sum() >= alpha]
        if len(reached) > len(last) // 2:
            break
        capped = reached
        products.append(trunk[len(products)] @ last)
    return products, capped


@_compiled
def _rows(matrix: np.ndarray, chosen: list[int]) -> np.ndarray:
    rows = np.empty((len(chosen), matrix.shape[1]), matrix.dtype)
    for i, row in enumerate(chosen):
        for j in range(matrix.shape[1]):
            rows[i, j] = matrix[row, j]
    return rows


@_compiled
def _lowest(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's least entry, and its row. Sweeping whole rows vectorises, and argmin does not."""
    least, winners = scores[0], np.zeros(scores.shape[1], np.int32)
    for head in range(1, len(scores)):
        row = scores[head]
        for i in range(len(row)):
            winners[i] = head if row[i] < least[i] else winners[i]
            least[i] = min(row[i], least[i])
    return least, winners


@_compiled
def _broadcast_error(predicted: float, targets: np.ndarray, sums: np.ndarray) -> tuple[float, float]:
    """The mean distance to all the sorted targets, and its slope."""
    count, below = len(targets), np.searchsorted(targets, predicted)
    above = count - np.searchsorted(targets, predicted, side="right")
    return (predicted * (2 * below - count) + sums[-1] - 2 * sums[below]) / count, (below - above) / count


@_compiled
def _through_heads(
    heads: np.ndarray,
    on_heads: np.ndarray,
    last: np.ndarray,
    alpha: float,
    y: np.ndarray,
    share: np.ndarray,
    targets: np.ndarray,
    sums: np.ndarray,
) -> tuple[float, np.ndarray]:
    """The loss, and its gradient in the last layer before its cap. Each row goes back through its lowest head."""
    predicted, winners = _lowest(heads @ last.T)
    loss, upstream = 0.0, np.empty_like(last)
    on_heads.fill(0)
    for i in range(len(last)):
        if len(targets):
            error, sign = _broadcast_error(predicted[i], targets, sums)
        else:
            error, sign = abs(predicted[i] - y[i]), np.sign(predicted[i] - y[i])
        loss += share[i] * error
        slope, head = last.dtype.type(share[i] * sign), winners[i]
        for unit in range(last.shape[1]):
            on_heads[head, unit] += slope * last[i, unit]
            upstream[i, unit] = slope * heads[head, unit] * (last[i, unit] < alpha)
    return loss, upstream


@_compiled
def loss_and_gradient(
    flat: np.ndarray,
    gradient: np.ndarray,
    sizes: np.ndarray,
    alpha: float,
    X: np.ndarray,
    y: np.ndarray,
    share: np.ndarray,
    targets: np.ndarray,
    sums: np.ndarray,
) -> float:
    """The L1 loss, with row i weighted by share[i]. `gradient` is overwritten with what autograd would give.

    Rows are compared with y or, if there are any, with all the sorted `targets`, whose partial `sums` start at 0.
    """
    trunk, gradients = matrices(flat, sizes), matrices(gradient, sizes)
    heads, on_heads = trunk.pop(), gradients.pop()
    products, capped = _fold(trunk, alpha)
    folded = len(products)

    z = X @ products[-1].T
    if capped:
        # What the cap takes off those units is a few more inputs, with negative weights.
        excess = _above_cap(_rows(products[-2], capped) @ X.T, alpha)
        onward = _rows(trunk[folded - 1].T, capped)
        _subtract(z.reshape(-1), (excess.T @ onward).reshape(-1))
    hidden = [_cap(z, alpha)]
    for weight in trunk[folded:]:
        hidden.append(_cap(hidden[-1] @ weight.T, alpha))

    loss, upstream = _through_heads(heads, on_heads, hidden[-1], alpha, y, share, targets, sums)

    for layer in range(len(trunk) - 1, folded - 1, -1):
        below = hidden[layer - folded]
        np.dot(upstream.T, below, gradients[layer])
        upstream = _stop_at_cap(upstream @ trunk[layer], below, alpha)

    on_product = upstream.T @ X
    for layer in range(folded - 1, 0, -1):
        np.dot(on_product, products[layer - 1].T, gradients[layer])
        on_product = trunk[layer].T @ on_product
        if capped and layer == folded - 1:
            on_onward = excess @ upstream
            on_capped = _where_positive(onward @ upstream.T, excess) @ X
            for i, unit in enumerate(capped):
                _subtract(gradients[layer][:, unit], on_onward[i])
                _subtract(on_product[unit], on_capped[i])
    _copy(gradients[0].reshape(-1), on_product.reshape(-1))
    return loss
