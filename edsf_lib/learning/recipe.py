"""The paper's training recipe."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from edsf_lib.functions.network import ConcaveNetwork, Layer
from edsf_lib.learning.recipe_loops import clamped_adam_step, loss_and_gradient, matrices

_RATE = 0.01


class Fit(NamedTuple):
    network: ConcaveNetwork
    losses: np.ndarray  # the training loss before each step


@contextmanager
def flushed_denormals() -> Iterator[None]:
    """Adam's moments decay into denormals for idle weights, and the CPU is slow on those."""
    was_on = (torch.tensor(1e-30) * 1e-10).item() == 0  # torch has no getter for the flag
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(was_on)


def objective(X: np.ndarray, y: np.ndarray, sizes: np.ndarray, alpha: float, broadcast: bool) -> Callable:
    """A function of (weights, gradient) that returns the loss and fills the gradient. Equal rows are merged."""
    rows, counts = np.unique(np.column_stack([X, y]), axis=0, return_counts=True)
    targets = np.sort(y) if broadcast else y[:0].copy()
    sums = np.append(0, targets).cumsum(dtype=float)
    fixed = (sizes, X.dtype.type(alpha), rows[:, :-1].copy(), rows[:, -1].copy(), counts / len(y), targets, sums)
    return lambda flat, gradient: loss_and_gradient(flat, gradient, *fixed)


@flushed_denormals()
def _train_compiled(flat: np.ndarray, loss: Callable, steps: int) -> list[float]:
    gradient, mean, square = np.zeros((3, len(flat)), flat.dtype)
    losses = []
    with threadpool_limits(1):  # on products this small, threads that wait for a busy core cost several times over
        for step in range(1, steps + 1):
            losses.append(loss(flat, gradient))
            clamped_adam_step(flat, gradient, mean, square, step, _RATE)
    return losses


@torch.enable_grad()
def _train_on_device(
    weights: list[np.ndarray], X: np.ndarray, y: np.ndarray, alpha: float, broadcast: bool, steps: int, device: str
) -> list[float]:
    """The same training by autograd, where compiled code cannot run. It overwrites `weights`."""
    inputs, targets = torch.tensor(X, device=device), torch.tensor(y, device=device)
    trained = [torch.tensor(weight, device=device, requires_grad=True) for weight in weights]
    optimiser, losses = torch.optim.Adam(trained, _RATE, fused=True), []
    for _ in range(steps):
        hidden = inputs
        for weight in trained[:-1]:
            hidden = (hidden @ weight.T).clamp_max(alpha)
        # A kept dimension gives shape (N, 1), which is the broadcast fault.
        loss = ((hidden @ trained[-1].T).min(1, keepdim=broadcast).values - targets).abs().mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        for weight in trained:
            weight.detach().clamp_min_(0)
        losses.append(loss.item())
    for array, result in zip(weights, trained):
        array[:] = result.numpy(force=True)
    return losses


def fit_recipe(
    X: np.ndarray,
    y: np.ndarray,
    rng: np.random.Generator,
    *,
    r: int = 64,
    widths: Sequence[int] = (64, 64, 64),
    alpha: float = 95.0,
    steps: int = 10_000,
    init_scale: float = 0.1,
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
    *trunk, heads = weights = matrices(flat, sizes)
    if torch.device(device).type == "cpu":
        losses = _train_compiled(flat, objective(X, y, sizes, alpha, broadcast), steps)
    else:
        losses = _train_on_device(weights, X, y, alpha, broadcast, steps, device)
    layers = [*(Layer(weight.T, cap=alpha) for weight in trunk), Layer(heads.T, sizes=[r])]
    return Fit(ConcaveNetwork(layers), np.array(losses))
