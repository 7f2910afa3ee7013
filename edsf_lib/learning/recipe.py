"""The paper's training recipe, with its backward pass written by hand for speed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from edsf_lib.functions.network import ConcaveNetwork, Layer


class Fit(NamedTuple):
    network: ConcaveNetwork
    losses: np.ndarray  # the training loss before each step


@contextmanager
def flushed_denormals() -> Iterator[None]:
    """Adam's moments decay into denormals for idle weights, and the CPU is slow on those."""
    was_on = (torch.tensor(1e-30) * 1e-10).item() == 0  # torch has no getter for the flag
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(was_on)


class _Folded:
    """The trunk's leading layers as one matrix, for as long as no set can push a unit to the cap.

    If the layer that ends this has only a few such units, the next layer is folded in as well, and
    what those units lose to the cap is taken off it afterwards.
    """

    def __init__(self, X: Tensor, trunk: Sequence[Tensor], alpha: float) -> None:
        self.X, self.trunk, self.alpha = X, trunk, alpha
        self.products = [trunk[0]]  # products[i] maps a set to layer i before its cap
        self.capped: Tensor | None = None
        for weight in trunk[1:]:
            highest = self.products[-1].sum(1)
            if highest.max().item() >= alpha:
                if len(capped := (highest >= alpha).nonzero()[:, 0]) > len(highest) // 2:
                    break
                self.capped = capped
            self.products.append(torch.mm(weight, self.products[-1]))
            if self.capped is not None:
                break
        self.depth = len(self.products)

    def forward(self) -> Tensor:
        z = torch.mm(self.X, self.products[-1].T)
        if self.capped is not None:
            self.excess = torch.mm(self.products[-2].index_select(0, self.capped), self.X.T).sub_(self.alpha).relu_()
            self.onward = self.trunk[self.depth - 1].index_select(1, self.capped)
            z.addmm_(self.excess.T, self.onward.T, alpha=-1)
        return z

    def backward(self, upstream: Tensor, gradients: Sequence[Tensor]) -> None:
        on_product = torch.mm(upstream.T, self.X)
        for layer in range(self.depth - 1, 0, -1):
            torch.mm(on_product, self.products[layer - 1].T, out=gradients[layer])
            on_product = torch.mm(self.trunk[layer].T, on_product)
            if self.capped is not None and layer == self.depth - 1:
                gradients[layer][:, self.capped] -= torch.mm(self.excess, upstream).T
                on_excess = torch.mm(self.onward.T, upstream.T).mul_(self.excess.sign())
                on_product.index_add_(0, self.capped, torch.mm(on_excess, self.X), alpha=-1)
        gradients[0].copy_(on_product)


class Objective:
    """The L1 loss of the paper's network on a data set, and its gradient.

    It equals autograd's, with less work: equal rows are merged, leading layers are multiplied together
    first, and each row goes back through its winning head alone.

    With `broadcast`, every prediction is compared with every target, which is what torch does to shapes
    (N, 1) and (N,). It is here only to reproduce that fault.
    """

    def __init__(self, X: Tensor, y: Tensor, alpha: float, broadcast: bool = False) -> None:
        if X.ndim != 2 or y.shape != X.shape[:1]:
            raise ValueError(f"expected X (N, n) and y (N,), got {tuple(X.shape)} and {tuple(y.shape)}")
        if not (((X == 0) | (X == 1)).all() and y.isfinite().all()):
            raise ValueError("X must hold only 0 and 1, and y only finite values")
        rows, counts = torch.cat([X, y[:, None]], 1).unique(dim=0, return_counts=True)
        self.X, self.y = rows[:, :-1].contiguous(), rows[:, -1].contiguous()
        self.share = counts.to(y.dtype) / len(y)
        self.alpha, self.broadcast = alpha, broadcast
        self.targets = y.sort().values
        self.partial_sums = torch.cat([y.new_zeros(1), self.targets.cumsum(0)])

    def _errors(self, predicted: Tensor) -> tuple[Tensor, Tensor]:
        """Each row's loss and its slope."""
        if not self.broadcast:
            residual = predicted - self.y
            return residual.abs(), residual.sign()
        count = len(self.targets)
        below = torch.searchsorted(self.targets, predicted)
        above = count - torch.searchsorted(self.targets, predicted, right=True)
        total = predicted * (2 * below - count) + self.partial_sums[-1] - 2 * self.partial_sums[below]
        return total / count, (below - above).to(predicted.dtype) / count

    def __call__(self, weights: Sequence[Tensor], gradients: Sequence[Tensor]) -> Tensor:
        """The loss. Weights have shape (outputs, inputs), heads last; `gradients` is overwritten."""
        *trunk, heads = weights
        linear = _Folded(self.X, trunk, self.alpha)
        hidden = [linear.forward().clamp_max_(self.alpha)]
        for weight in trunk[linear.depth :]:
            hidden.append(torch.mm(hidden[-1], weight.T).clamp_max_(self.alpha))

        scores = torch.mm(hidden[-1], heads.T)
        # numpy's argmin is vectorised and torch's is not.
        winner = torch.from_numpy(scores.numpy().argmin(1)) if scores.is_cpu else scores.argmin(1)
        errors, slope = self._errors(scores.gather(1, winner[:, None])[:, 0])
        slope = slope.mul_(self.share)[:, None]
        # An accumulating index_add_ has no fixed order on a GPU, so there it would not repeat.
        if scores.is_cpu:
            gradients[-1].zero_().index_add_(0, winner, hidden[-1] * slope)
        else:
            torch.mm(scores.zero_().scatter_(1, winner[:, None], slope).T, hidden[-1], out=gradients[-1])

        upstream = heads.index_select(0, winner).mul_(slope)
        for layer in range(len(trunk) - 1, linear.depth - 1, -1):
            upstream.mul_((self.alpha - hidden.pop()).sign_())
            torch.mm(upstream.T, hidden[-1], out=gradients[layer])
            upstream = torch.mm(upstream, trunk[layer])
        linear.backward(upstream.mul_((self.alpha - hidden[0]).sign_()), gradients)
        return errors.dot(self.share)


def fit_recipe(
    X: np.ndarray,
    y: np.ndarray,
    rng: np.random.Generator,
    *,
    r: int = 64,
    widths: Sequence[int] = (64, 64, 64),
    alpha: float = 95.0,
    steps: int = 10_000,
    init_scale: float = 0.1,
    broadcast: bool = False,
    device: str = "cpu",
) -> Fit:
    """Train the minimum of r heads on one trunk of min(x, alpha) layers; r = 1 is the DSF.

    No biases. Weights start at init_scale * |N(0, 1)|, take full-batch Adam steps of 0.01 on the L1
    loss, and are clamped at 0 after each step.
    """
    if not widths or min(r, steps, *widths) < 1 or alpha <= 0:
        raise ValueError("r, steps, alpha and at least one width must be positive")
    inputs, targets = (torch.tensor(np.asarray(a), dtype=torch.float32, device=device) for a in (X, y))
    objective = Objective(inputs, targets, alpha, broadcast)
    shapes = [(outputs, fan_in) for fan_in, outputs in pairwise([inputs.shape[1], *widths, r])]
    sizes = [rows * columns for rows, columns in shapes]
    flat = inputs.new_tensor(init_scale * np.abs(rng.standard_normal(sum(sizes))))
    gradient, mean, square = (torch.zeros_like(flat) for _ in range(3))
    weights, gradients = ([p.view(s) for p, s in zip(t.split(sizes), shapes)] for t in (flat, gradient))
    step, losses = flat.new_zeros(()), []
    with flushed_denormals(), torch.inference_mode():
        for _ in range(steps):
            losses.append(objective(weights, gradients).item())
            # The kernel behind Adam(fused=True): the optimiser's Python wrapper costs a third of a step.
            torch._fused_adam_(
                [flat], [gradient], [mean], [square], [], [step.add_(1)],
                lr=0.01, beta1=0.9, beta2=0.999, weight_decay=0.0, eps=1e-8, amsgrad=False, maximize=False,
            )  # fmt: skip
            flat.clamp_min_(0)
    *trunk, heads = (weight.T.numpy(force=True) for weight in weights)
    layers = [*(Layer(weight, cap=alpha) for weight in trunk), Layer(heads, sizes=[r])]
    return Fit(ConcaveNetwork(layers), np.array(losses))
