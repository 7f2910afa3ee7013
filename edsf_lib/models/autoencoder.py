"""The thesis's model: an LSTM autoencoder of sorted sets, with a value predictor on its code."""

from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn


class Code(NamedTuple):
    """What the decoder reads of a set."""

    state: Tensor  # (batch, 4, width): final hidden states of both layers, then their cell states
    outputs: Tensor  # (batch, k, width): the attention's memory


class _CrossEntropy(torch.autograd.Function):
    """torch's cross-entropy in half the time: the softmax is computed once, and becomes the gradient."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor, wanted: Tensor) -> Tensor:
        rows, ctx.slope = torch.arange(len(wanted), device=wanted.device), logits.softmax(1)
        # The largest probability cannot underflow, so it gives the normaliser safely.
        loss = (logits.amax(1) - ctx.slope.amax(1).log() - logits[rows, wanted]).mean()
        ctx.slope[rows, wanted] -= 1
        return loss

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None]:  # type: ignore[override]
        return ctx.slope.mul_(upstream / len(ctx.slope)), None


class _EveryStep(nn.Linear):
    """A dense layer on (batch, steps, width), run as a 1x1 convolution: on a CPU that can be twice as fast."""

    def forward(self, x: Tensor) -> Tensor:
        if x.ndim != 3:
            return super().forward(x)
        image = nn.functional.conv2d(x[:, None].permute(0, 3, 1, 2), self.weight[:, :, None, None], self.bias)
        return image.permute(0, 2, 3, 1).squeeze(1)


class SetAutoencoder(nn.Module):
    """Two LSTM layers each side, layer normalisation and additive attention.

    Attention follows the decoder's LSTM instead of feeding it, so teacher forcing is one fused
    call. Items are 0..n-1; the end token is n and the start token n + 1.
    """

    def __init__(self, n_items: int, width: int = 64) -> None:
        super().__init__()
        self.end, self.start = n_items, n_items + 1
        self.embedding = nn.Embedding(n_items + 2, width)
        self.encoder = nn.LSTM(width, width, num_layers=2, batch_first=True)
        self.decoder = nn.LSTM(width, width, num_layers=2, batch_first=True)
        self.encoder_norm, self.decoder_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.query, self.key = nn.Linear(width, width // 4), nn.Linear(width, width // 4)
        self.score = nn.Linear(width // 4, 1, bias=False)
        self.readout = nn.Sequential(_EveryStep(2 * width, width), nn.LayerNorm(width), _EveryStep(width, n_items + 1))
        self.predictor = nn.Sequential(
            nn.Linear(5 * width, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1)
        )

    def weights(self) -> dict[str, np.ndarray]:
        """A copy of the weights as arrays, which pickle and hash the same way every time."""
        return {name: tensor.numpy(force=True).copy() for name, tensor in self.state_dict().items()}

    @classmethod
    def from_weights(cls, weights: dict[str, np.ndarray], device: str = "cpu") -> Self:
        tokens, width = weights["embedding.weight"].shape
        model = cls(tokens - 2, width)
        model.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        return model.to(device)

    def encode(self, members: Tensor) -> Code:
        """Sorted item indices (batch, k) to their code."""
        outputs, (hidden, cell) = self.encoder(self.embedding(members))
        return Code(torch.cat([hidden, cell]).transpose(0, 1), self.encoder_norm(outputs))

    def predict(self, code: Code) -> Tensor:
        """The negated value of each set, shape (batch,)."""
        features = torch.cat([code.state.flatten(1), code.outputs.mean(1)], 1)
        return self.predictor(features).squeeze(-1)

    def advance(self, tokens: Tensor, code: Code, keys: Tensor) -> tuple[Tensor, Code]:
        """Feed tokens (batch, t) to the decoder: next-token logits (batch, t, n + 1) and the new code."""
        state = code.state.transpose(0, 1).contiguous()
        decoded, (hidden, cell) = self.decoder(self.embedding(tokens), (state[:2], state[2:]))
        decoded = self.decoder_norm(decoded)
        # tanh(a) = 2 sigmoid(2a) - 1. The sigmoid is several times faster, and softmax ignores the constant.
        squashed = (2 * self.query(decoded)[:, :, None] + 2 * keys[:, None]).sigmoid_()
        scores = 2 * self.score(squashed).squeeze(-1)
        context = scores.softmax(-1) @ code.outputs
        logits = self.readout(torch.cat([decoded, context], -1))
        return logits, Code(torch.cat([hidden, cell]).transpose(0, 1), code.outputs)

    def reconstruction_loss(self, members: Tensor, code: Code) -> Tensor:
        """Cross-entropy per token, the end token included, under teacher forcing."""
        fed = nn.functional.pad(members, (1, 0), value=self.start)
        wanted = nn.functional.pad(members, (0, 1), value=self.end)
        logits, _ = self.advance(fed, code, self.key(code.outputs))
        return _CrossEntropy.apply(logits.flatten(0, 1), wanted.flatten())

    @torch.no_grad()
    def decode(self, code: Code, feasible: bool = False) -> Tensor:
        """Free-running greedy decoding of k tokens. With `feasible`, they are k distinct items."""
        batch, k, _ = code.outputs.shape
        keys = self.key(code.outputs)
        tokens = torch.full((batch, 1), self.start, device=keys.device)
        for _ in range(k):
            logits, code = self.advance(tokens[:, -1:], code, keys)
            logits = logits[:, 0]
            if feasible:
                # The start token has no logit; clamping it bars the end token.
                logits = logits.scatter(1, tokens.clamp(max=self.end), -torch.inf)
            tokens = torch.cat([tokens, logits.argmax(1, keepdim=True)], 1)
        return tokens[:, 1:]
