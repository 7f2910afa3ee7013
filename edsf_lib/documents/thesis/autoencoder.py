"""The thesis's model: an LSTM autoencoder of sorted sets, with a value predictor on its code."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

WIDTH = 64
LAYERS = 2


class Code(NamedTuple):
    """What the decoder reads of a set."""

    state: Tensor  # (batch, 4, width): final hidden states of both layers, then their cell states
    memory: Tensor  # (batch, k, width): the encoder's output at each item, which attention reads


def _packed(hidden: Tensor, cell: Tensor) -> Tensor:
    return torch.cat([hidden, cell]).transpose(0, 1)


def _unpacked(state: Tensor) -> tuple[Tensor, Tensor]:
    hidden, cell = state.transpose(0, 1).contiguous().chunk(2)
    return hidden, cell


class Predictor(nn.Module):
    """The negated value of each set, shape (batch,). The thesis's reads the final state alone."""

    def __init__(self, reads_memory: bool = False) -> None:
        super().__init__()
        self.reads_memory = reads_memory
        inputs = (2 * LAYERS + reads_memory) * WIDTH
        self.layers = nn.Sequential(
            nn.Linear(inputs, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1)
        )

    def forward(self, code: Code) -> Tensor:
        features = code.state.flatten(1)
        if self.reads_memory:
            features = torch.cat([features, code.memory.mean(1)], 1)
        return self.layers(features).squeeze(-1)


class SetAutoencoder(nn.Module):
    """Two LSTM layers each side, layer normalisation and additive attention.

    With `feeds_context`, attention's result is an input of the decoder's LSTM, as in Bahdanau et al. (2015).
    Otherwise attention follows the LSTM, and all steps of teacher forcing run in one call.
    Items are 0..n-1; the end token is n and the start token n + 1.
    """

    def __init__(self, n_items: int, feeds_context: bool = False) -> None:
        super().__init__()
        self.end, self.start = n_items, n_items + 1
        self.feeds_context = feeds_context
        self.embedding = nn.Embedding(n_items + 2, WIDTH)
        self.encoder = nn.LSTM(WIDTH, WIDTH, LAYERS, batch_first=True)
        self.decoder = nn.LSTM(2 * WIDTH if feeds_context else WIDTH, WIDTH, LAYERS, batch_first=True)
        self.encoder_norm, self.decoder_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.query, self.key = nn.Linear(WIDTH, WIDTH // 4), nn.Linear(WIDTH, WIDTH // 4)
        self.score = nn.Linear(WIDTH // 4, 1, bias=False)
        self.readout = nn.Sequential(nn.Linear(2 * WIDTH, WIDTH), nn.LayerNorm(WIDTH), nn.Linear(WIDTH, n_items + 1))
        self.predictor = Predictor()

    def encode(self, members: Tensor) -> Code:
        """Sorted item indices (batch, k) to their code."""
        outputs, (hidden, cell) = self.encoder(self.embedding(members))
        return Code(_packed(hidden, cell), self.encoder_norm(outputs))

    def _attend(self, queries: Tensor, keys: Tensor, memory: Tensor) -> Tensor:
        """For each query (batch, t, width), a weighted mean of the memory."""
        scores = self.score(torch.tanh(self.query(queries)[:, :, None] + keys[:, None])).squeeze(-1)
        return scores.softmax(-1) @ memory

    def advance(self, tokens: Tensor, code: Code) -> tuple[Tensor, Code]:
        """Feed tokens (batch, t) to the decoder: next-token logits (batch, t, n + 1) and the new code."""
        embedded, keys = self.embedding(tokens), self.key(code.memory)
        hidden, cell = _unpacked(code.state)
        if self.feeds_context:
            outputs, contexts = [], []
            for token in embedded.split(1, dim=1):
                contexts.append(self._attend(self.decoder_norm(hidden[-1][:, None]), keys, code.memory))
                output, (hidden, cell) = self.decoder(torch.cat([token, contexts[-1]], -1), (hidden, cell))
                outputs.append(output)
            decoded, context = self.decoder_norm(torch.cat(outputs, 1)), torch.cat(contexts, 1)
        else:
            decoded, (hidden, cell) = self.decoder(embedded, (hidden, cell))
            decoded = self.decoder_norm(decoded)
            context = self._attend(decoded, keys, code.memory)
        return self.readout(torch.cat([decoded, context], -1)), Code(_packed(hidden, cell), code.memory)

    def reconstruction_loss(self, members: Tensor, code: Code) -> Tensor:
        """Cross-entropy per token, the end token included, under teacher forcing."""
        fed = nn.functional.pad(members, (1, 0), value=self.start)
        wanted = nn.functional.pad(members, (0, 1), value=self.end)
        logits, _ = self.advance(fed, code)
        return nn.functional.cross_entropy(logits.flatten(0, 1), wanted.flatten())

    @torch.no_grad()
    def decode(self, code: Code, feasible: bool = False) -> Tensor:
        """Free-running greedy decoding of k tokens. With `feasible`, they are k distinct items."""
        batch, k, _ = code.memory.shape
        tokens = torch.full((batch, 1), self.start, device=code.memory.device)
        for _ in range(k):
            logits, code = self.advance(tokens[:, -1:], code)
            logits = logits[:, 0]
            if feasible:
                logits[:, self.end] = -torch.inf
                logits.scatter_(1, tokens[:, 1:], -torch.inf)
            tokens = torch.cat([tokens, logits.argmax(1, keepdim=True)], 1)
        return tokens[:, 1:]
