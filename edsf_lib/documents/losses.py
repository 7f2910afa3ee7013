"""Losses that refuse to broadcast, and one that does so on purpose."""

from torch import Tensor


def residuals(predicted: Tensor, target: Tensor) -> Tensor:
    """predicted - target, for equal shapes only."""
    if predicted.shape != target.shape:
        raise ValueError(
            f"predictions have shape {tuple(predicted.shape)} and targets {tuple(target.shape)}: "
            "broadcasting would compare every prediction with every target"
        )
    return predicted - target


def l1_loss(predicted: Tensor, target: Tensor) -> Tensor:
    """Mean absolute error."""
    return residuals(predicted, target).abs().mean()


def mse_loss(predicted: Tensor, target: Tensor) -> Tensor:
    """Mean squared error."""
    return residuals(predicted, target).square().mean()


def broadcast_l1_loss(predicted: Tensor, target: Tensor) -> Tensor:
    """The fault in the authors' code: torch's L1 loss on shapes (N, 1) and (N,). A constant minimises it."""
    return (predicted[:, None] - target).abs().mean()
