"""A regressor's fit as a torch module."""

from typing import Any

import torch
from torch import Tensor, nn

from edsf_lib.functions.base import SetFunction
from edsf_lib.functions.sums import Sum
from edsf_lib.learning import kernel
from edsf_lib.learning.process import Process
from edsf_lib.models.edsf import EDSF


class ProcessModule(nn.Module):
    """A process's prediction. Its `weights` can be trained; its sets and settings are fixed."""

    sets: Tensor

    def __init__(self, process: Process) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.tensor(process.weights))
        self.register_buffer("sets", torch.tensor(process.sets))
        self.setting_names = list(process.settings)
        for number, setting in enumerate(process.settings.values()):
            self.register_buffer(f"setting_{number}", torch.tensor(setting))

    def forward(self, X: Tensor) -> Tensor:
        settings = {name: self.get_buffer(f"setting_{number}") for number, name in enumerate(self.setting_names)}
        rows = kernel.Rows(settings, X.reshape(-1, X.shape[-1]).to(self.sets.dtype), torch)
        measured = kernel.Rows(settings, self.sets, torch)
        terms = torch.stack([kernel.log_term(settings, view, rows, measured, torch) for view in rows.features])
        covariance = kernel.LEVEL_VARIANCE + terms.clamp(-kernel.EXPONENT_LIMIT, kernel.EXPONENT_LIMIT).exp().sum(0)
        return kernel.unwarp(settings, covariance @ self.weights, torch).reshape(X.shape[:-1])


class SumModule(nn.Module):
    """A weighted sum of modules, which maps (..., n) to (...)."""

    columns: Tensor

    def __init__(self, f: Sum) -> None:
        super().__init__()
        self.n_items, self.names = f.n_items, f.names
        self.parts = nn.ModuleList(map(as_module, f.parts))
        self.weights = nn.Parameter(torch.tensor(f.weights))
        self.register_buffer("columns", torch.tensor(f.columns))

    def forward(self, X: Tensor) -> Tensor:
        return torch.stack([part(X[..., self.columns]) for part in self.parts], -1) @ self.weights


def as_module(f: SetFunction) -> nn.Module:
    makers: dict[type, Any] = {Sum: SumModule, Process: ProcessModule}
    return makers.get(type(f), EDSF.from_function)(f)
