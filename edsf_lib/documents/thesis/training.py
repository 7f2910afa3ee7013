"""The thesis's two stages of training: the autoencoder alone, then jointly with the predictor."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import Tensor

from edsf_lib.documents.losses import mse_loss
from edsf_lib.documents.seeding import seeded_torch
from edsf_lib.documents.thesis.autoencoder import Predictor, SetAutoencoder
from edsf_lib.documents.thesis.objective import random_good_and_bad
from edsf_lib.functions.sampling import indicator, stream

BATCH = 100
PREDICTOR_WEIGHT = 2.0
VALIDATION_SETS = 1000
# The thesis states none of these.
PRETRAINING_RATE, JOINT_RATE = 0.01, 0.005
FIRST_RATE_SHARE, WARM_UP_SHARE = 0.05, 0.1
LONGEST_GRADIENT = 1.0
OUR_SHARE_OF_EPOCHS = 0.25

Labelled = tuple[np.ndarray, np.ndarray]  # sorted sets (count, k) and their values (count,)


def sorted_sets(count: int, n_items: int, k: int, rng: np.random.Generator) -> np.ndarray:
    """Uniform sets of k items as ascending indices, shape (count, k)."""
    return np.sort([rng.choice(n_items, k, replace=False) for _ in range(count)])


def _one_cycle_adam(model: SetAutoencoder, peak_rate: float, steps: int) -> Callable[[Tensor], float]:
    """A function that takes one step on a loss. The step size rises to its peak, and then falls to 0."""
    optimiser = torch.optim.Adam(model.parameters(), betas=(0.9, 0.99), fused=True)
    rates = iter(peak_rate * np.interp(np.arange(steps) / steps, [0, WARM_UP_SHARE, 1], [FIRST_RATE_SHARE, 1, 0]))

    def descend(loss: Tensor) -> float:
        optimiser.param_groups[0]["lr"] = float(next(rates))
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), LONGEST_GRADIENT)
        optimiser.step()
        return loss.item()

    return descend


def pretrain(
    n_items: int, k: int, iterations: int, rng: np.random.Generator, feeds_context: bool = False, device: str = "cpu"
) -> tuple[SetAutoencoder, list[float]]:
    """Train a new autoencoder on fresh sets. Returns it with the loss of each iteration."""
    with seeded_torch(rng):
        model = SetAutoencoder(n_items, feeds_context).to(device)
    descend = _one_cycle_adam(model, PRETRAINING_RATE, iterations)
    losses = []
    for _ in range(iterations):
        members = torch.as_tensor(sorted_sets(BATCH, n_items, k, rng), device=device)
        losses.append(descend(model.reconstruction_loss(members, model.encode(members))))
    model.zero_grad()
    return model, losses


def train_jointly(
    pretrained: SetAutoencoder,
    epochs: Sequence[Labelled],
    validation: Labelled,
    rng: np.random.Generator,
    reads_memory: bool = False,
) -> tuple[SetAutoencoder, list[dict[str, float]]]:
    """Train a copy with a new predictor, given each epoch's data. Returns it with Appendix B's columns."""
    device = pretrained.embedding.weight.device
    model = deepcopy(pretrained)
    with seeded_torch(rng):
        model.predictor = Predictor(reads_memory).to(device)

    def losses(sets: np.ndarray, values: np.ndarray) -> dict[str, Tensor]:
        members = torch.as_tensor(sets, device=device)
        code = model.encode(members)
        rebuilding = model.reconstruction_loss(members, code)
        predicting = mse_loss(model.predictor(code), -torch.as_tensor(values, device=device).float())
        return {"val_loss": rebuilding + PREDICTOR_WEIGHT * predicting, "ae_loss": rebuilding, "pp_loss": predicting}

    batches = max(1, len(epochs[0][0]) // BATCH)
    descend = _one_cycle_adam(model, JOINT_RATE, len(epochs) * batches)
    log = []
    for epoch, (sets, values) in enumerate(epochs, 1):
        order = np.array_split(rng.permutation(len(sets)), batches)
        train_loss = np.mean([descend(losses(sets[rows], values[rows])["val_loss"]) for rows in order])
        with torch.no_grad():
            held_out = {name: loss.item() for name, loss in losses(*validation).items()}
        log.append({"epoch": epoch, "train_loss": float(train_loss), **held_out})
    model.zero_grad()
    return model, log


def thesis_run(
    n_items: int,
    k: int,
    feeds_context: bool,
    trial: int,
    *,
    objective: dict,
    iterations: int,
    epochs: int,
    epoch_size: int,
    seed: int,
    device: str,
) -> dict[str, Any]:
    """Both stages on Equation 4.1, with fresh sets in every epoch. Two chapters share it through the cache.

    `trained` is the thesis's model. In `ours` the predictor reads the attention's memory too.
    """
    rng = stream(seed, "thesis", n_items, trial)
    f = random_good_and_bad(n_items, rng=rng, **objective)

    def labelled(count: int) -> Labelled:
        sets = sorted_sets(count, n_items, k, rng)
        return sets, f(indicator(sets, n_items))

    data, validation = [labelled(epoch_size) for _ in range(epochs)], labelled(VALIDATION_SETS)
    pretrained, losses = pretrain(n_items, k, iterations, rng, feeds_context, device)
    trained, log = train_jointly(pretrained, data, validation, rng)
    our_epochs = data[: max(1, int(OUR_SHARE_OF_EPOCHS * epochs))]
    ours, _ = train_jointly(pretrained, our_epochs, validation, rng, reads_memory=True)
    return {"f": f, "pretrained": pretrained, "trained": trained, "ours": ours, "losses": losses, "log": log}
