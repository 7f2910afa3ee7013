"""An EDSF as a torch module."""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from edsf_lib.functions.network import ConcaveNetwork, Layer


class _TorchLayer(nn.Module):
    cap: Tensor
    smooth: Tensor
    unit: Tensor

    def __init__(self, layer: Layer) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.tensor(sparse.csr_array(layer.weight).toarray()))
        self.bias, self.sizes = nn.Parameter(torch.tensor(layer.bias)), layer.sizes
        self.register_buffer("cap", torch.tensor(layer.cap))
        self.register_buffer("smooth", torch.tensor(layer.smooth))
        self.register_buffer("unit", torch.tensor(np.arange(len(layer.sizes)).repeat(layer.sizes)))

    def forward(self, inputs: Tensor) -> Tensor:
        # Clamping here keeps the module an EDSF whatever an optimiser does to its weights.
        z = inputs.to(self.weight.dtype) @ self.weight.clamp(min=0) + self.bias
        pieces, cap = torch.minimum(z, self.cap), self.cap[self.smooth]
        pieces[..., self.smooth] = -cap * torch.expm1(z[..., self.smooth] / -cap)
        units = pieces.new_full((*pieces.shape[:-1], len(self.sizes)), torch.inf)
        return units.scatter_reduce(-1, self.unit.expand_as(pieces), pieces, "amin")

    def as_layer(self) -> Layer:
        tensors = (self.weight.clamp(min=0), self.bias, self.cap, self.smooth)
        weight, bias, cap, smooth = (tensor.numpy(force=True) for tensor in tensors)
        return Layer(weight, bias, cap, smooth, self.sizes)


class EDSF(nn.Module):
    """A trainable copy of a ConcaveNetwork. Maps (..., n) to (...), in double precision."""

    def __init__(self, network: ConcaveNetwork) -> None:
        super().__init__()
        self.layers, self.names = nn.Sequential(*map(_TorchLayer, network.layers)), network.names

    def forward(self, X: Tensor) -> Tensor:
        return self.layers(X).squeeze(-1)

    def as_function(self) -> ConcaveNetwork:
        """The module's present weights, as a set function for the solvers and checks."""
        return ConcaveNetwork([layer.as_layer() for layer in self.layers], self.names)  # type: ignore
