"""Trains a neural baseline."""

from collections.abc import Callable

import numpy as np
import torch

from edsf_lib.functions.base import SetFunction
from edsf_lib.learning.losses import l1_loss


def fit_module(
    build: Callable, X: np.ndarray, y: np.ndarray, seed: int, *, steps: int, rate: float, device: str = "cpu"
) -> SetFunction:
    """Fit build(n_items) by Adam with cosine decay, on the L1 loss in batches of 128. Nothing is known of it."""
    rng, low = np.random.default_rng(seed), min(y.min(), 0)
    span = y.max() - low or 1.0
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        module = build(X.shape[1]).to(device)

    def tensor(array: np.ndarray) -> torch.Tensor:
        return torch.tensor(array, dtype=torch.float32, device=device)

    inputs, targets = tensor(X), tensor((y - low) / span)
    optimiser = torch.optim.Adam(module.parameters(), fused=True)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = rate * (1 + np.cos(np.pi * step / steps)) / 2
        rows = rng.permutation(len(y))[:128]
        optimiser.zero_grad()
        l1_loss(module(inputs[rows]), targets[rows]).backward()
        optimiser.step()
    module.requires_grad_(False)

    def values(rows: np.ndarray) -> np.ndarray:
        return low + span * module(tensor(rows)).numpy(force=True).astype(float)

    def gradient(x: np.ndarray) -> np.ndarray:
        point = tensor(x).requires_grad_()
        return span * torch.autograd.grad(module(point), point)[0].numpy(force=True)

    return SetFunction(values, X.shape[1], gradient=gradient)
