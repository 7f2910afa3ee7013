"""The paper's EDSF and DSF, as ordinary torch modules."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from edsf_lib.functions.base import SetFunction
from edsf_lib.functions.network import ConcaveNetwork, Layer, dense
from edsf_lib.functions.torch_modules import module_function

WIDTHS = (64, 64, 64)
HEADS = 64
ALPHA = 95.0
INIT_SCALE = 0.1


class ConcaveLayer(nn.Module):
    """The torch form of `Layer`: inputs (..., d) to min(inputs @ |weight| + bias, cap), then any minima."""

    cap: Tensor
    smooth: Tensor

    def __init__(self, layer: Layer, dtype: torch.dtype) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.tensor(dense(layer.weight), dtype=dtype))
        # The paper's layers have no bias, so that the empty set stays at 0.
        self.bias = nn.Parameter(torch.tensor(layer.bias, dtype=dtype)) if layer.bias.any() else None
        self.register_buffer("cap", torch.tensor(layer.cap, dtype=dtype))
        self.register_buffer("smooth", torch.tensor(layer.smooth))
        self.sizes, self.has_smooth, self.has_minimum = layer.sizes.tolist(), layer.has_smooth, layer.has_minimum

    def magnitudes(self) -> Tensor:
        """|weight|, so that no optimiser can make the function fall. Unlike `abs`, it lets a weight leave 0."""
        return torch.where(self.weight < 0, -self.weight, self.weight)

    def forward(self, inputs: Tensor) -> Tensor:
        z = inputs.to(self.weight.dtype) @ self.magnitudes()
        if self.bias is not None:
            z = z + self.bias
        pieces = z.clamp(max=self.cap)
        if self.has_smooth:
            cap = torch.where(self.smooth, self.cap, 1)
            pieces = torch.where(self.smooth, -cap * torch.expm1(-z * self.smooth / cap), pieces)
        if self.has_minimum:
            return torch.stack([group.min(-1).values for group in pieces.split(self.sizes, -1)], -1)
        return pieces

    def as_layer(self) -> Layer:
        bias = 0.0 if self.bias is None else self.bias.double().numpy(force=True)
        weight, cap = (tensor.double().numpy(force=True) for tensor in (self.magnitudes(), self.cap))
        return Layer(weight, bias, cap, self.smooth.numpy(force=True), self.sizes)

    def extra_repr(self) -> str:
        return f"inputs={self.weight.shape[0]}, pieces={self.weight.shape[1]}, units={len(self.sizes)}"


class EDSF(nn.Module):
    """The minimum of r linear heads on one trunk of layers h -> min(h @ W, alpha). Maps (..., n) to (...).

    Weights start at `init_scale * abs(N(0, 1))`. The forward pass takes their absolute values, so the function is
    monotone and concave after any step of any optimiser. `names` are the items' names in solvers' answers.

    >>> import torch
    >>> network = EDSF(2, widths=[8], r=4, alpha=1, names=["tea", "milk"])
    >>> sets, values = torch.tensor([[1, 0], [0, 1], [1, 1]]), torch.tensor([3, 1, 4])
    >>> optimiser = torch.optim.Adam(network.parameters(), lr=0.01)
    >>> for step in range(300):
    ...     optimiser.zero_grad()
    ...     (network(sets) - values).abs().mean().backward()
    ...     optimiser.step()
    >>> check_monotone(network).holds, select(network, k=1).items
    (True, ['tea'])
    """

    def __init__(
        self,
        n_items: int,
        widths: Sequence[int] = WIDTHS,
        r: int = HEADS,
        alpha: float = ALPHA,
        *,
        init_scale: float = INIT_SCALE,
        names: Iterable[Hashable] | None = None,
    ) -> None:
        super().__init__()
        sizes = [n_items, *widths, r]
        if not all(isinstance(size, int | np.integer) and size > 0 for size in sizes):
            raise ValueError(f"n_items, the widths and r must be positive whole numbers, got {sizes}")
        if not (alpha > 0 and init_scale > 0):
            raise ValueError(f"alpha and init_scale must be positive, got {alpha} and {init_scale}")
        labels = None if names is None else list(names)
        if labels is not None and len(labels) != n_items:
            raise ValueError(f"expected {n_items} names, one per item, got {len(labels)}")
        *trunk, heads = (init_scale * torch.randn(shape).abs().numpy(force=True) for shape in pairwise(sizes))
        layers = [*(Layer(weight, cap=alpha) for weight in trunk), Layer(heads, sizes=[r])]
        self._copy(ConcaveNetwork(layers, labels), torch.get_default_dtype())

    def _copy(self, network: ConcaveNetwork, dtype: torch.dtype) -> None:
        self.n_items, self.names = network.n_items, network.names
        self.layers = nn.Sequential(*(ConcaveLayer(layer, dtype) for layer in network.layers))

    @staticmethod
    def from_function(network: ConcaveNetwork) -> EDSF:
        """A trainable copy, in double precision, of a Coverage, a loaded EDSF or a regressor's `as_function()`."""
        module = EDSF.__new__(EDSF)  # __init__ would draw weights from the caller's generator
        nn.Module.__init__(module)
        module._copy(network, torch.float64)
        return module

    def forward(self, X: Tensor) -> Tensor:
        return self.layers(X).squeeze(-1)

    def as_function(self) -> SetFunction:
        """The module's present weights, as a set function for the solvers, the checks and `save`."""
        if type(self).forward is not EDSF.forward:  # a subclass may compute anything
            return module_function(self, self.names or self.n_items)
        return ConcaveNetwork([layer.as_layer() for layer in self.layers], self.names)  # type: ignore[operator]


class DSF(EDSF):
    """An EDSF with one head, and so no minimum. It is submodular too.

    >>> check_submodular(DSF(5, widths=[4, 4], alpha=0.2)).holds
    True
    """

    def __init__(
        self,
        n_items: int,
        widths: Sequence[int] = WIDTHS,
        alpha: float = ALPHA,
        *,
        init_scale: float = INIT_SCALE,
        names: Iterable[Hashable] | None = None,
    ) -> None:
        super().__init__(n_items, widths, 1, alpha, init_scale=init_scale, names=names)
