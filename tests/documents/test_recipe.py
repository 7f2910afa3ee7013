from itertools import pairwise

import numpy as np
import plain_torch
import pytest
import torch
from examples import seeds
from hypothesis import given
from torch.nn.utils import parameters_to_vector

from edsf_lib import EDSF
from edsf_lib.documents.losses import l1_loss, mse_loss
from edsf_lib.documents.paper.recipe import fit_recipe, objective, train_module
from edsf_lib.documents.tasks import paper_split, random_coverage
from edsf_lib.functions.network import ConcaveNetwork, Layer


@pytest.mark.parametrize("broadcast", [False, True])
@pytest.mark.parametrize("alpha", [1.0, 6.0, 20.0, 1e3])  # from every layer capped to none
@given(seed=seeds)
def test_the_three_forms_equal_plain_torch(alpha, broadcast, seed):
    rng = np.random.default_rng(seed)
    sizes = [5, *rng.integers(3, 9, rng.integers(1, 5)), rng.integers(1, 5)]
    weights = [torch.tensor(rng.random((b, a)), requires_grad=True) for a, b in pairwise(sizes)]
    X, y = torch.tensor(rng.random((60, 5)) < 0.5).double(), torch.tensor(rng.integers(1, 4, 60) * 3.1)
    X[:, 0] = 1  # an empty set would tie every head
    predicted = plain_torch.forward(weights, X, alpha)
    loss = ((predicted[:, None] if broadcast else predicted) - y).abs().mean()
    flat = parameters_to_vector(weights).numpy(force=True)
    ours = np.full_like(flat, np.nan)
    our_loss = objective(X.numpy(), y.numpy(), np.array(sizes), alpha, broadcast)(flat, ours)
    *trunk, heads = (weight.numpy(force=True).T for weight in weights)
    numpy_form = ConcaveNetwork([*(Layer(w, cap=alpha) for w in trunk), Layer(heads, sizes=[heads.shape[1]])])
    assert numpy_form(X.numpy()) == pytest.approx(predicted.numpy(force=True))
    torch.testing.assert_close(EDSF.from_function(numpy_form)(X), predicted)
    assert our_loss == pytest.approx(loss.item(), rel=1e-7)
    assert ours == pytest.approx(parameters_to_vector(torch.autograd.grad(loss, weights)).numpy(), abs=1e-9)


@pytest.mark.parametrize("broadcast", [False, True])
def test_other_devices_train_as_the_cpu_does(broadcast):
    rng = np.random.default_rng(0)
    X, y, _, _ = paper_split(random_coverage(16, 100, 0.3, rng), 16, rng, 200)
    fit = fit_recipe(X, y, np.random.default_rng(1), r=4, widths=[8], alpha=3.0, steps=30, broadcast=broadcast)
    rng = np.random.default_rng(1)
    weights = [np.float32(0.1 * np.abs(rng.standard_normal(shape))) for shape in [(8, 16), (4, 8)]]
    module = EDSF.from_function(ConcaveNetwork([Layer(weights[0].T, cap=3), Layer(weights[1].T, sizes=[4])])).float()
    losses = train_module(module, X, y, 30, clamp=True, broadcast=broadcast)
    assert losses == pytest.approx(fit.losses, rel=1e-4)
    np.testing.assert_allclose(module.as_function().layers[1].weight, fit.network.layers[1].weight, atol=1e-3)


def test_training_follows_plain_torch():
    rng = np.random.default_rng(0)
    data = paper_split(random_coverage(50, 1000, 0.2, rng), 50, rng, 200)
    weights, losses = plain_torch.fit(data.X_train, data.y_train, np.random.default_rng(1), steps=30)
    fit = fit_recipe(data.X_train, data.y_train, np.random.default_rng(1), steps=30)
    expected = plain_torch.forward(weights, torch.tensor(data.X_test).float(), 95.0).detach().numpy()
    assert fit.losses == pytest.approx(losses, rel=1e-3)
    assert fit.network(data.X_test) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("loss", [l1_loss, mse_loss])
def test_losses_refuse_to_broadcast(loss):
    assert loss(torch.tensor([1.0, 3.0]), torch.tensor([2.0, 2.0])) == 1
    with pytest.raises(ValueError, match="broadcasting"):
        loss(torch.ones(4, 1), torch.ones(4))


def test_recipe_refuses_a_column_of_targets():
    with pytest.raises(ValueError, match="expected X"):
        fit_recipe(np.eye(3), np.ones((3, 1)), np.random.default_rng(0))
