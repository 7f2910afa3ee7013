"""The paper's recipe as anyone would first write it. The benchmarks' peer and the tests' reference."""

from itertools import pairwise

import numpy as np
import torch


def forward(weights, X, alpha):
    for weight in weights[:-1]:
        X = torch.minimum(X @ weight.T, X.new_tensor(alpha))
    return (X @ weights[-1].T).min(1).values


def fit(X, y, rng, steps=10_000, r=64, widths=(64, 64, 64), alpha=95.0):
    """Returns the weights and the loss before each step."""
    X, y = torch.tensor(X).float(), torch.tensor(y).float()
    draws = [0.1 * np.abs(rng.standard_normal((b, a))) for a, b in pairwise([X.shape[1], *widths, r])]
    weights = [torch.tensor(draw).float().requires_grad_() for draw in draws]
    optimiser, losses = torch.optim.Adam(weights, lr=0.01), []
    for _ in range(steps):
        optimiser.zero_grad()
        loss = torch.nn.functional.l1_loss(forward(weights, X, alpha), y)
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
        with torch.no_grad():
            for weight in weights:
                weight.clamp_(min=0)
    return weights, losses
