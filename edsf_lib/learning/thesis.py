"""The thesis's two stages of training: the autoencoder alone, then jointly with the predictor."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from edsf_lib.functions.sampling import indicator, stream
from edsf_lib.functions.synthetic import random_good_and_bad
from edsf_lib.learning.losses import mse_loss
from edsf_lib.learning.recipe import flushed_denormals
from edsf_lib.models.autoencoder import SetAutoencoder

BATCH = 100
PREDICTOR_WEIGHT = 2.0
Labelled = tuple[np.ndarray, np.ndarray]  # sorted sets (count, k) and their values (count,)


def sorted_sets(count: int, n_items: int, k: int, rng: np.random.Generator) -> np.ndarray:
    """Uniform sets of k items as ascending indices, shape (count, k)."""
    return np.sort([rng.choice(n_items, k, replace=False) for _ in range(count)])


def keep_freed_memory() -> None:
    """Spare each step a quarter of its time in page faults.

    Once glibc has freed a block of up to 32 MiB, it keeps twice that much for reuse (see mallopt(3)).
    """
    np.empty(30 << 20, np.uint8)


def _one_cycle_adam(model: SetAutoencoder, peak_rate: float, steps: int) -> Callable[[Tensor], float]:
    keep_freed_memory()
    optimiser = torch.optim.Adam(model.parameters(), betas=(0.9, 0.99), fused=True)
    rates = iter(peak_rate * np.interp(np.arange(steps) / steps, [0, 0.1, 1], [0.05, 1, 0]))

    def descend(loss: Tensor) -> float:
        optimiser.param_groups[0]["lr"] = float(next(rates))
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
        optimiser.step()
        return loss.item()

    return descend


@flushed_denormals()
def pretrain(
    n_items: int, k: int, iterations: int, seed: int, device: str = "cpu"
) -> tuple[SetAutoencoder, list[float]]:
    """Train a new autoencoder on fresh sets. Returns it with the loss of each iteration."""
    rng = np.random.default_rng(seed)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        model = SetAutoencoder(n_items).to(device)
    descend, losses = _one_cycle_adam(model, 0.01, iterations), []
    for _ in range(iterations):
        members = torch.as_tensor(sorted_sets(BATCH, n_items, k, rng), device=device)
        losses.append(descend(model.reconstruction_loss(members, model.encode(members))))
    return model, losses


@flushed_denormals()
def train_jointly(
    model: SetAutoencoder,
    epochs: Sequence[Labelled],
    validation: Labelled,
    rng: np.random.Generator,
) -> list[dict[str, float]]:
    """Train `model` in place, given each epoch's data. Returns a log with Appendix B's columns."""
    device = model.embedding.weight.device

    def losses(sets: np.ndarray, values: np.ndarray) -> tuple[Tensor, Tensor, Tensor]:
        members = torch.as_tensor(sets, device=device)
        code = model.encode(members)
        rebuilding = model.reconstruction_loss(members, code)
        predicting = mse_loss(model.predict(code), -torch.as_tensor(values, device=device).float())
        return rebuilding + PREDICTOR_WEIGHT * predicting, rebuilding, predicting

    batches = max(1, len(epochs[0][0]) // BATCH)
    descend, log = _one_cycle_adam(model, 0.005, len(epochs) * batches), []
    for epoch, (sets, values) in enumerate(epochs, 1):
        order = np.array_split(rng.permutation(len(sets)), batches)
        train_loss = np.mean([descend(losses(sets[rows], values[rows])[0]) for rows in order])
        with torch.no_grad():
            held_out = zip(("val_loss", "ae_loss", "pp_loss"), map(float, losses(*validation)))
            log.append({"epoch": epoch, "train_loss": float(train_loss), **dict(held_out)})
    return log


def thesis_run(
    n_items: int, k: int, objective: dict, iterations: int, epochs: int, epoch_size: int, seed: int, device: str
) -> dict[str, Any]:
    """Both stages on Equation 4.1, with fresh sets in every epoch. Two chapters share it through the cache."""
    rng = stream(seed, "training", n_items)
    f = random_good_and_bad(n_items, rng=stream(seed, "objective", n_items), **objective)

    def labelled(count: int) -> Labelled:
        sets = sorted_sets(count, n_items, k, rng)
        return sets, f(indicator(sets, n_items))

    start = time.process_time()
    model, losses = pretrain(n_items, k, iterations, seed, device)
    first_stage = {"pretrained": model.weights(), "losses": losses, "pretraining_time": time.process_time() - start}
    log = train_jointly(model, [labelled(epoch_size) for _ in range(epochs)], labelled(1000), rng)
    return first_stage | {"trained": model.weights(), "log": log}
