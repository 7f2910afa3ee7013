"""Maximising a function known only from samples: the thesis's latent step, and Balkanski et al."""

import numpy as np
import torch

from edsf_lib.functions.sampling import indicator, random_sets
from edsf_lib.models.autoencoder import Code, SetAutoencoder


def latent_step(
    model: SetAutoencoder, sets: np.ndarray, step: float, feasible: bool = False, move_outputs: bool = True
) -> np.ndarray:
    """Encode sorted sets (m, k), move each code down the predictor's gradient, and decode to rows (m, n).

    A row has fewer than k items where the decoder repeated one or ended early; `feasible` prevents both.
    """
    members = torch.as_tensor(sets, device=model.embedding.weight.device)
    code = Code(*(part.detach().requires_grad_() for part in model.encode(members)))
    on_state, on_outputs = torch.autograd.grad(model.predict(code).sum(), code)
    # The predictor reads the mean of k outputs, so k times the gradient moves that mean by one step.
    outputs = code.outputs - move_outputs * step * sets.shape[1] * on_outputs
    tokens = model.decode(Code(code.state - step * on_state, outputs), feasible).cpu().numpy()
    tokens[(tokens == model.end).cumsum(1) > 0] = model.end
    return indicator(tokens, model.end + 1)[:, :-1]


def optimise_from_samples(X: np.ndarray, y: np.ndarray, k: int, c: float, rng: np.random.Generator) -> np.ndarray:
    """Balkanski, Rubinstein and Singer (2016), from rows of k and of k - 1 items, at curvature c."""
    full, short = X.sum(1) == k, X.sum(1) == k - 1
    if not (full.any() and short.any()):
        raise ValueError(f"optimisation from samples needs sets of both {k} and {k - 1} items")

    def mean_where(chosen: np.ndarray, values: np.ndarray) -> np.ndarray:
        counts = chosen.sum(0)
        return np.where(counts > 0, values @ chosen / np.maximum(counts, 1), values.mean())

    scores = mean_where(X[full], y[full]) - mean_where(1 - X[short], y[short])
    top = np.argsort(-scores, kind="stable")[:k]
    if (1 - c) * scores[top].sum() >= y[short].mean():
        return indicator(top, X.shape[1])
    return random_sets(1, X.shape[1], rng, size=k)[0]
