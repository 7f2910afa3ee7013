from itertools import pairwise

import numpy as np
import plain_torch
import pytest
import torch
from examples import seeds
from hypothesis import given

from edsf_lib.functions.coverage import random_coverage
from edsf_lib.functions.sampling import paper_split
from edsf_lib.learning.losses import l1_loss, mse_loss
from edsf_lib.learning.recipe import Objective, fit_recipe


@pytest.mark.parametrize("broadcast", [False, True])
@pytest.mark.parametrize("alpha", [1.0, 6.0, 20.0, 1e3])  # from every layer capped to none
@given(seed=seeds)
def test_gradients_equal_autograd(alpha, broadcast, seed):
    rng = np.random.default_rng(seed)
    sizes = [5, *rng.integers(3, 9, rng.integers(1, 5)), rng.integers(1, 5)]
    weights = [torch.tensor(rng.random((b, a)), requires_grad=True) for a, b in pairwise(sizes)]
    X, y = torch.tensor(rng.random((60, 5)) < 0.5).double(), torch.tensor(rng.integers(1, 4, 60) * 3.1)
    X[:, 0] = 1  # an empty set would tie every head
    predicted = plain_torch.forward(weights, X, alpha)
    loss = ((predicted[:, None] if broadcast else predicted) - y).abs().mean()
    ours = [torch.empty_like(weight) for weight in weights]
    with torch.no_grad():
        torch.testing.assert_close(Objective(X, y, alpha, broadcast)(weights, ours), loss)
    torch.testing.assert_close(ours, list(torch.autograd.grad(loss, weights)))


def test_training_follows_plain_torch():
    rng = np.random.default_rng(0)
    data = paper_split(random_coverage(50, 1000, 0.2, rng), 50, rng, 200)
    weights, losses = plain_torch.fit(data.X_train, data.y_train, np.random.default_rng(1), steps=30)
    fit = fit_recipe(data.X_train, data.y_train, np.random.default_rng(1), steps=30)
    expected = plain_torch.forward(weights, torch.tensor(data.X_test).float(), 95.0).detach().numpy()
    assert fit.losses == pytest.approx(losses, rel=1e-3)
    assert fit.network(data.X_test) == pytest.approx(expected, rel=1e-3)
    assert (torch.tensor(1e-30) * 1e-10).item() > 0, "denormals were left flushed"


@pytest.mark.parametrize("loss", [l1_loss, mse_loss])
def test_losses_refuse_to_broadcast(loss):
    assert loss(torch.tensor([1.0, 3.0]), torch.tensor([2.0, 2.0])) == 1
    with pytest.raises(ValueError, match="broadcasting"):
        loss(torch.ones(4, 1), torch.ones(4))


def test_recipe_refuses_a_column_of_targets():
    with pytest.raises(ValueError, match="expected X"):
        fit_recipe(np.eye(3), np.ones((3, 1)), np.random.default_rng(0))
