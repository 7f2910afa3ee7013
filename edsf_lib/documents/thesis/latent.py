"""The thesis's optimiser: move a set's code uphill, and decode it."""

from collections.abc import Mapping

import numpy as np
import torch

from edsf_lib.documents.thesis.autoencoder import Code, SetAutoencoder

NEARLY_ALL = 0.95


def _encoded(model: SetAutoencoder, sets: np.ndarray) -> Code:
    with torch.no_grad():
        return model.encode(torch.as_tensor(sets, device=model.embedding.weight.device))


def predicted_values(model: SetAutoencoder, sets: np.ndarray) -> np.ndarray:
    """What the predictor makes of sorted sets (m, k)."""
    return -model.predictor(_encoded(model, sets)).numpy(force=True)


def rebuilt_share(model: SetAutoencoder, sets: np.ndarray) -> np.ndarray:
    """For each of the sorted sets (m, k), the share of its places that the decoder writes rightly."""
    return (model.decode(_encoded(model, sets)).numpy(force=True) == sets).mean(1)


def move_code(model: SetAutoencoder, sets: np.ndarray, length: float, steps: int = 1) -> Code:
    """Encode sorted sets (m, k), and take `steps` steps of size length / steps down the predictor's gradient.

    All that the predictor reads moves: the final state and, in our variant, the memory.
    """
    code = _encoded(model, sets)
    rate = length / steps
    for _ in range(steps):
        code = Code(*(part.detach().requires_grad_() for part in code))
        on_state, on_memory = torch.autograd.grad(model.predictor(code).sum(), code, materialize_grads=True)
        # The predictor reads the mean of k vectors, so k times the gradient moves that mean by one step.
        code = Code(code.state - rate * on_state, code.memory - rate * sets.shape[1] * on_memory)
    return code


def decoded_counts(model: SetAutoencoder, code: Code, feasible: bool = False) -> np.ndarray:
    """How often the decoder writes each item before its end token, shape (m, n).

    A valid set has k items, each once. `feasible` allows no other.
    """
    tokens = model.decode(code, feasible).numpy(force=True)
    before_end = (tokens == model.end).cumsum(1) == 0
    return np.array([np.bincount(row[kept], minlength=model.end) for row, kept in zip(tokens, before_end)])


def best_length(mean_values: Mapping[float, float], start: float) -> float:
    """The shortest length that brings nearly all of the best gain over `start`, so that a plateau ends the search."""
    gains = {length: value - start for length, value in mean_values.items()}
    best = max(gains.values())
    return min(length for length, gain in gains.items() if gain >= min(best, NEARLY_ALL * best))
