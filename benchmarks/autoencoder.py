"""A training step of the set autoencoder, against the same model decoded one token at a time."""

from measure import duration, report, timed  # isort: skip

import decoder_loop
import numpy as np
import torch

from edsf_lib.documents.thesis.training import keep_freed_memory, sorted_sets
from edsf_lib.documents.thesis.autoencoder import Code, SetAutoencoder


def seconds_per_step(loss, model, members, decoder_only):
    fixed = Code(*(part.detach().requires_grad_() for part in model.encode(members)))

    def step():
        model.zero_grad()
        loss(model, members, fixed if decoder_only else model.encode(members)).backward()

    return timed(step, 40)[0]


keep_freed_memory()  # for both sides, as in training
rows = []
for n, k in [(600, 20), (300, 15)]:
    model, members = SetAutoencoder(n), torch.tensor(sorted_sets(100, n, k, np.random.default_rng(74)))
    for part in ("decoder", "whole model"):
        losses = SetAutoencoder.reconstruction_loss, decoder_loop.loss
        ours, loop = (seconds_per_step(loss, model, members, part == "decoder") for loss in losses)
        times = {"loop": duration(loop), "fused": duration(ours), "speed-up": f"{loop / ours:.1f}×"}
        rows.append({"N, k": f"{n}, {k}", "part": part, **times})
report("autoencoder", rows)
