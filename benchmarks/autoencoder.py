"""A training step of the set autoencoder, against the same model decoded one token at a time."""

from measure import duration, report, timed  # isort: skip

import numpy as np
import torch

from edsf_lib.learning.thesis import sorted_sets
from edsf_lib.models.autoencoder import SetAutoencoder


def fused(model, members):
    return model.reconstruction_loss(members, model.encode(members))


def step_by_step(model, members):
    code, logits = model.encode(members), []
    keys = model.key(code.outputs)
    for token in torch.nn.functional.pad(members, (1, 0), value=model.start).T:
        scores, code = model.advance(token[:, None], code, keys)
        logits.append(scores)
    wanted = torch.nn.functional.pad(members, (0, 1), value=model.end)
    return torch.nn.functional.cross_entropy(torch.cat(logits, 1).flatten(0, 1), wanted.flatten())


def seconds_per_step(loss, model, members):
    optimiser = torch.optim.Adam(model.parameters(), fused=True)

    def step():
        optimiser.zero_grad()
        loss(model, members).backward()
        optimiser.step()

    return timed(step, 40)[0]


rows = []
for n, k in [(600, 20), (300, 15)]:
    model, members = SetAutoencoder(n), torch.tensor(sorted_sets(100, n, k, np.random.default_rng(74)))
    torch.testing.assert_close(fused(model, members), step_by_step(model, members))
    ours, loop = (seconds_per_step(loss, model, members) for loss in (fused, step_by_step))
    rows.append(
        {"N, k": f"{n}, {k}", "loop": duration(loop), "fused": duration(ours), "speed-up": f"{loop / ours:.1f}×"}
    )
report("autoencoder", rows)
