"""Piecewise-linear EDSFs as mixed-integer programs, solved by HiGHS.

A unit only needs to stay below each of its pieces, because maximising pushes it up against them. So
there is no big-M, and only the item variables are integer.
"""

from collections.abc import Sequence
from time import monotonic

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from edsf_lib.functions.base import SetFunction
from edsf_lib.functions.network import ConcaveNetwork

MAX_WEIGHTS = 100_000  # past this, HiGHS overruns its time limit while presolving
OBJECTIVE_RANGE = 1e4  # the objective is scaled to this, far above HiGHS's absolute tolerances


def linear_networks(functions: Sequence[SetFunction]) -> list[ConcaveNetwork]:
    """The functions, if all are piecewise-linear networks and together small enough; else none."""
    networks = [f for f in functions if isinstance(f, ConcaveNetwork)]
    layers = [layer for network in networks for layer in network.layers]
    suitable = len(networks) == len(functions) and not any(layer.has_smooth for layer in layers)
    if not suitable or sum((layer.weight != 0).sum() for layer in layers) > MAX_WEIGHTS:
        return []
    return networks


def _encode(network: ConcaveNetwork) -> tuple[sparse.csr_array, np.ndarray, float, float]:
    """A, b, low, span: A @ (items, units) <= b, with the value low + span * (the last unit).

    Each unit is rescaled to [0, 1], so that the solver's tolerances mean the same at any scale.
    """
    low, span = np.zeros(network.n_items), np.ones(network.n_items)
    blocks, limits = [], []
    for depth, layer in enumerate(network.layers):
        next_low, next_span = layer(low), layer(low + span) - layer(low)
        unit = np.arange(len(layer.sizes)).repeat(layer.sizes)
        scale = np.where(next_span > 0, next_span, 1.0)[unit]
        row: list = [None] * (len(network.layers) + 1)
        row[depth] = -sparse.diags_array(1 / scale) @ sparse.csr_array(layer.weight.T).multiply(span)
        row[depth + 1] = sparse.eye_array(len(layer.sizes), format="csr")[unit]
        blocks.append(row)
        limits.append(np.maximum(low @ layer.weight + layer.bias - next_low[unit], 0) / scale)
        low, span = next_low, next_span
    return sparse.block_array(blocks, format="csr"), np.concatenate(limits), low[0], span[0]


def maximise(
    networks: Sequence[ConcaveNetwork], rules: Sequence[LinearConstraint], deadline: float
) -> tuple[np.ndarray | None, float]:
    """Maximise the sum of the networks, each on its own 0/1 row, under linear rules on the joined rows.

    Returns the best rows found, if any, and an upper bound.
    """
    matrices, limits, lows, spans = zip(*map(_encode, networks))
    ends = np.cumsum([matrix.shape[1] for matrix in matrices])
    is_item = np.concatenate([np.arange(m.shape[1]) < f.n_items for m, f in zip(matrices, networks)])
    items = sparse.eye_array(ends[-1], format="csr")[is_item]
    constraints = [LinearConstraint(sparse.block_diag(matrices), ub=np.concatenate(limits))]
    constraints += [LinearConstraint(sparse.csr_array(rule.A) @ items, rule.lb, rule.ub) for rule in rules]
    unit = (sum(spans) or 1.0) / OBJECTIVE_RANGE
    objective = np.zeros(ends[-1])
    objective[ends - 1] = -np.array(spans) / unit
    if (seconds := deadline - monotonic()) <= 0:
        return None, np.inf
    options = {"time_limit": seconds, "mip_rel_gap": 0}
    result = milp(objective, integrality=is_item, bounds=Bounds(0, 1), constraints=constraints, options=options)
    if result.x is None:
        return None, np.inf
    return result.x[is_item].reshape(len(networks), -1) > 0.5, sum(lows) - unit * result.mip_dual_bound
