"""The paper's training recipe."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import nn

from edsf_lib.documents.losses import broadcast_l1_loss, l1_loss
from edsf_lib.documents.paper.recipe_loops import loss_and_gradient, matrices
from edsf_lib.functions.network import ConcaveNetwork, Layer
from edsf_lib.learning.adam import adam_step
from edsf_lib.models.edsf import ALPHA, EDSF, HEADS, INIT_SCALE, WIDTHS

STEPS = 10_000
RATE = 0.01
SQUARE_MEMORY = 0.999  # torch's default for Adam


class Fit(NamedTuple):
    network: ConcaveNetwork
    losses: np.ndarray  # the training loss before each step


def objective(X: np.ndarray, y: np.ndarray, sizes: np.ndarray, alpha: float, broadcast: bool) -> Callable:
    """A function of (weights, gradient) that returns the loss and fills the gradient. Equal rows are merged."""
    rows, counts = np.unique(np.column_stack([X, y]), axis=0, return_counts=True)
    sets, values, shares = rows[:, :-1].copy(), rows[:, -1].copy(), counts / len(y)
    targets = np.sort(y) if broadcast else np.empty(0, y.dtype)
    sums = np.append(0, targets).cumsum(dtype=float)
    cap = X.dtype.type(alpha)
    return lambda flat, gradient: loss_and_gradient(flat, gradient, sizes, cap, sets, values, shares, targets, sums)


def _train_compiled(flat: np.ndarray, loss: Callable, steps: int) -> np.ndarray:
    gradient, moments = np.zeros_like(flat), np.zeros((2, len(flat)), flat.dtype)
    losses = np.empty(steps)
    with threadpool_limits(1):  # on products this small, threads that wait for a busy core cost several times over
        for step in range(steps):
            losses[step] = loss(flat, gradient)
            adam_step(flat, gradient, moments, step + 1, RATE, SQUARE_MEMORY, clamp=True)
    return losses


@torch.enable_grad()
def train_module(
    module: nn.Module, X: np.ndarray, y: np.ndarray, steps: int, *, clamp: bool, broadcast: bool = False
) -> np.ndarray:
    """The recipe by autograd, for any module on any device. Returns the loss before each step."""
    like = next(module.parameters())
    inputs, targets = (torch.tensor(array, dtype=like.dtype, device=like.device) for array in (X, y))
    loss_of = broadcast_l1_loss if broadcast else l1_loss
    optimiser = torch.optim.Adam(module.parameters(), RATE, fused=True)
    losses = np.empty(steps)
    for step in range(steps):
        loss = loss_of(module(inputs), targets)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        if clamp:
            for weight in module.parameters():
                weight.detach().clamp_(min=0)
        losses[step] = loss.item()
    return losses


def _network(flat: np.ndarray, sizes: np.ndarray, alpha: float) -> ConcaveNetwork:
    *trunk, heads = matrices(flat, sizes)
    return ConcaveNetwork([*(Layer(weight.T, cap=alpha) for weight in trunk), Layer(heads.T, sizes=[len(heads)])])


def fit_recipe(
    X: np.ndarray,
    y: np.ndarray,
    rng: np.random.Generator,
    *,
    r: int = HEADS,
    widths: Sequence[int] = WIDTHS,
    alpha: float = ALPHA,
    steps: int = STEPS,
    init_scale: float = INIT_SCALE,
    broadcast: bool = False,
    device: str = "cpu",
) -> Fit:
    """Train the minimum of r heads on one trunk of min(x, alpha) layers; r = 1 is the DSF.

    No biases. Weights start at init_scale * |N(0, 1)|, take full-batch Adam steps of 0.01 on the L1
    loss, and are clamped at 0 after each step.

    With `broadcast`, every prediction is compared with every target, which is what torch does to shapes
    (N, 1) and (N,). It is here only to reproduce that fault.
    """
    if not widths or min(r, steps, *widths) < 1 or alpha <= 0:
        raise ValueError("r, steps, alpha and at least one width must be positive")
    X, y = np.asarray(X, np.float32), np.asarray(y, np.float32)
    if X.ndim != 2 or y.shape != X.shape[:1] or not X.size:
        raise ValueError(f"expected X (N, n) and y (N,), neither empty, got {X.shape} and {y.shape}")
    if not (((X == 0) | (X == 1)).all() and np.isfinite(y).all()):
        raise ValueError("X must hold only 0 and 1, and y only finite values")
    sizes = np.array([X.shape[1], *widths, r])
    flat = (init_scale * np.abs(rng.standard_normal(sizes[:-1] @ sizes[1:]))).astype(np.float32)
    if torch.device(device).type == "cpu":
        losses = _train_compiled(flat, objective(X, y, sizes, alpha, broadcast), steps)
        return Fit(_network(flat, sizes, alpha), losses)
    module = EDSF.from_function(_network(flat, sizes, alpha)).to(device, torch.float32)
    losses = train_module(module, X, y, steps, clamp=True, broadcast=broadcast)
    return Fit(cast(ConcaveNetwork, module.as_function()), losses)
