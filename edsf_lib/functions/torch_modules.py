"""Any torch module as a set function, of which nothing is known."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain

import numpy as np
import torch
from torch import nn

from edsf_lib.functions.base import SetFunction


@contextmanager
def _evaluating(module: nn.Module) -> Iterator[None]:
    """Dropout and batch normalisation would make a set's value depend on chance and on the other rows."""
    modes = {part: part.training for part in module.modules()}
    module.eval()
    try:
        yield
    finally:
        for part, training in modes.items():
            part.training = training


def module_items(module: nn.Module) -> int | None:
    """The number of inputs, if the module states it."""
    while isinstance(module, nn.Sequential) and len(module):
        module = module[0]
    return getattr(module, "n_items", None) or getattr(module, "in_features", None)


def module_function(module: nn.Module, items: int | Iterable[Hashable]) -> SetFunction:
    """The module maps rows (m, n) to (m,) or (m, 1). It is called in its own precision, on its own device."""
    tensors = chain(module.parameters(), module.buffers())
    like = next((tensor for tensor in tensors if tensor.is_floating_point()), torch.empty(0))

    def values(rows: np.ndarray) -> np.ndarray:
        with torch.no_grad(), _evaluating(module):
            found = module(torch.tensor(rows, dtype=like.dtype, device=like.device))
        found = found.double().numpy(force=True)
        return found[:, 0] if found.shape == (len(rows), 1) else found

    function = SetFunction(values, items)
    function.precision = max(function.precision, torch.finfo(like.dtype).eps)
    return function
