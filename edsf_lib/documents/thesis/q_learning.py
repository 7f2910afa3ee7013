"""Q-learning, which the thesis's last chapter proposes: a state is a partial set, and an action adds an item."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from edsf_lib.documents.seeding import seeded_torch

WIDTH = 32
EPISODES_A_ROUND = 32
RATE = 0.02
FIRST_EXPLORATION, LAST_EXPLORATION = 1.0, 0.1  # the chance of a random action


class _Q(nn.Module):
    """The reward still to come after adding each item: a term for the size, one for the item, one for the pair."""

    def __init__(self, n_items: int, k: int) -> None:
        super().__init__()
        self.of_size = nn.Parameter(torch.zeros(k))
        self.summary = nn.Sequential(nn.Linear(n_items, WIDTH), nn.ReLU())
        self.of_state = nn.Linear(WIDTH, 1)
        self.of_item = nn.Linear(WIDTH, n_items)
        nn.init.zeros_(self.of_item.weight)
        nn.init.zeros_(self.of_item.bias)

    def forward(self, states: Tensor) -> Tensor:
        """0/1 rows (..., n) to (..., n). An item that the set holds cannot be added."""
        summary = self.summary(states)
        q = self.of_size[states.sum(-1, keepdim=True).long()] + self.of_state(summary) + self.of_item(summary / WIDTH)
        return q.masked_fill(states > 0, -torch.inf)


@torch.no_grad()
def _play(q: _Q, shape: tuple[int, int, int], exploration: float, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Episodes from the empty set: the states of the given shape (episodes, k, n), and the actions taken in them."""
    episodes, k, n = shape
    state, states, actions = torch.zeros(episodes, n), [], []
    for _ in range(k):
        at_random = (torch.as_tensor(rng.random((episodes, n))) - state).argmax(1)
        explores = torch.as_tensor(rng.random(episodes) < exploration)
        states.append(state)
        actions.append(torch.where(explores, at_random, q(state).argmax(1)))
        state = state.scatter(1, actions[-1][:, None], 1.0)
    return torch.stack(states, 1), torch.stack(actions, 1)


def q_learning(value: Callable, n_items: int, k: int, rng: np.random.Generator, rounds: int = 300) -> np.ndarray:
    """The k items that the learned policy picks. `value` maps sorted sets (m, size) to (m,).

    An action's reward is the gain in `value`, so an episode's rewards add up to the value of its last set.
    """
    with seeded_torch(rng):
        q = _Q(n_items, k)
    optimiser = torch.optim.Adam(q.parameters(), RATE)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, rounds)
    for exploration in np.linspace(FIRST_EXPLORATION, LAST_EXPLORATION, rounds):
        states, actions = _play(q, (EPISODES_A_ROUND, k, n_items), exploration, rng)
        values = np.column_stack([value(np.sort(actions[:, :size].numpy())) for size in range(1, k + 1)])
        rewards = torch.as_tensor(np.diff(values, prepend=0), dtype=torch.float32)
        estimates = q(states)
        best_next = nn.functional.pad(estimates.detach()[:, 1:].amax(-1), (0, 1))  # nothing follows the last action
        loss = nn.functional.mse_loss(estimates.gather(-1, actions[..., None]).squeeze(-1), rewards + best_next)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    _, actions = _play(q, (1, k, n_items), 0.0, rng)
    return np.sort(actions[0].numpy())
