"""Neural baselines. Each maps 0/1 rows (..., n) to values (...), for targets scaled to [0, 1]."""

import torch
from torch import Tensor, nn

ABSENT_SCORE = -1e4  # softmax gives such a token no weight


def _dense(inputs: int, width: int, outputs: int, hidden: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for size in [inputs] + [width] * (hidden - 1):
        layers += [nn.Linear(size, width), nn.ReLU()]
    return nn.Sequential(*layers, nn.Linear(width, outputs))


class MLP(nn.Module):
    """Three ReLU layers with no constraints."""

    def __init__(self, n_items: int, width: int = 64) -> None:
        super().__init__()
        self.layers = _dense(n_items, width, 1, hidden=3)

    def forward(self, X: Tensor) -> Tensor:
        return self.layers(X).squeeze(-1)


class DeepSets(nn.Module):
    """A network of the sum of the members' encodings (Zaheer et al., 2017)."""

    def __init__(self, n_items: int, width: int = 64) -> None:
        super().__init__()
        self.items = nn.Parameter(torch.randn(n_items, width))
        self.encode, self.decode = _dense(width, width, width, hidden=1), _dense(width, width, 1, hidden=2)

    def forward(self, X: Tensor) -> Tensor:
        return self.decode(X @ self.encode(self.items)).squeeze(-1)


class SetTransformer(nn.Module):
    """Self-attention among the members, then attention pooling (Lee et al., 2019).

    A token that every set holds lets attention sense the set's size, and makes the empty set valid.
    """

    def __init__(self, n_items: int, width: int = 16) -> None:
        super().__init__()
        self.tokens = nn.Parameter(torch.randn(n_items + 1, width))
        self.among, self.pool = nn.Linear(width, 3 * width), nn.Linear(width, 2)
        self.mix, self.decode = _dense(width, width, width, hidden=1), _dense(2 * width, 64, 1, hidden=1)

    def forward(self, X: Tensor) -> Tensor:
        absent = (1 - nn.functional.pad(X, (1, 0), value=1)) * ABSENT_SCORE
        query, key, value = self.among(self.tokens).chunk(3, -1)
        attention = (query @ key.T / key.shape[-1] ** 0.5 + absent[..., None, :]).softmax(-1)
        tokens = self.tokens + attention @ value
        tokens = tokens + self.mix(tokens)
        pooled = (self.pool(tokens) + absent[..., None]).softmax(-2).mT @ tokens
        return self.decode(pooled.flatten(-2)).squeeze(-1)


class MonotoneValueNetwork(nn.Module):
    """Non-negative weights, non-positive biases and ReLU bounded at 1 (Weissteiner et al., 2021)."""

    def __init__(self, n_items: int, width: int = 64) -> None:
        super().__init__()
        shapes = [(n_items, width), (width, width), (width, 1)]
        self.weights = nn.ParameterList(torch.rand(shape) ** 3 * 5 / shape[0] for shape in shapes)
        self.biases = nn.Parameter(0.05 * torch.rand(2, width))

    def forward(self, X: Tensor) -> Tensor:
        for weight, bias in zip(self.weights, self.biases):
            X = nn.functional.hardtanh(X @ weight.abs() - bias.abs(), 0, 1)
        return (X @ self.weights[-1].abs()).squeeze(-1)


class FlexSubNet(nn.Module):
    """A learned concave function applied in turn to mixtures with modular ones (De and Chakrabarti, 2022).

    The concave function is a positive sum of exponentials here, where the original integrates a network.
    """

    def __init__(self, n_items: int, depth: int = 3) -> None:
        super().__init__()
        self.modular = nn.Parameter(0.1 * torch.randn(n_items, depth + 1) - torch.tensor(n_items).log())
        self.rates, self.heights = nn.Parameter(torch.linspace(-1, 3, 16)), nn.Parameter(torch.full((16,), -3.0))
        self.mixing = nn.Parameter(torch.zeros(depth))

    def forward(self, X: Tensor) -> Tensor:
        value, *others = (X @ self.modular.exp()).unbind(-1)
        for share, other in zip(self.mixing.sigmoid(), others):
            mixture = torch.lerp(value, other, share)
            value = -torch.expm1(-mixture[..., None] * self.rates.exp()) @ self.heights.exp()
        return value
