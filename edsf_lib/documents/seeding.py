"""Seeded starting weights."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch


@contextmanager
def seeded_torch(rng: np.random.Generator) -> Iterator[None]:
    """Modules built inside depend on `rng` alone, and the caller's torch generator is left as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(rng.integers(2**31)))
        yield
