"""Trains a neural baseline."""

from collections.abc import Callable

import numpy as np
import torch
from torch import nn

from edsf_lib.documents.losses import broadcast_l1_loss, l1_loss
from edsf_lib.documents.seeding import seeded_torch
from edsf_lib.functions.base import SetFunction

BATCH = 128


def differentiable(module: nn.Module, n_items: int, low: float = 0.0, span: float = 1.0) -> SetFunction:
    """low + span * module, with the gradient that Algorithm 1 needs. Nothing else is known of it."""
    like = next(module.requires_grad_(False).parameters())

    def values(rows: np.ndarray) -> np.ndarray:
        return low + span * module(like.new_tensor(rows)).numpy(force=True).astype(float)

    def gradient(x: np.ndarray) -> np.ndarray:
        point = like.new_tensor(x, requires_grad=True)
        return span * torch.autograd.grad(module(point), point)[0].numpy(force=True)

    return SetFunction(values, n_items, gradient=gradient)


def fit_module(
    build: Callable,
    X: np.ndarray,
    y: np.ndarray,
    seed: int,
    *,
    steps: int,
    rate: float,
    broadcast: bool = False,
    device: str = "cpu",
) -> SetFunction:
    """Fit build(n_items) to y scaled to [0, 1], by Adam with cosine decay on the L1 loss."""
    rng = np.random.default_rng(seed)
    with seeded_torch(rng):
        module = build(X.shape[1]).to(device)
    low = min(y.min(), 0)
    span = y.max() - low or 1.0
    inputs, targets = (torch.tensor(array, dtype=torch.float32, device=device) for array in (X, (y - low) / span))
    loss_of = broadcast_l1_loss if broadcast else l1_loss
    optimiser = torch.optim.Adam(module.parameters(), fused=True)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = rate * (1 + np.cos(np.pi * step / steps)) / 2
        rows = rng.permutation(len(y))[:BATCH]
        optimiser.zero_grad()
        loss_of(module(inputs[rows]), targets[rows]).backward()
        optimiser.step()
    return differentiable(module, X.shape[1], low, span)
