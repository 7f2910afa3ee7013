import numpy as np
import pytest
import torch
from examples import network, seeds
from hypothesis import given
from torch import nn

from edsf_lib import DSF, EDSF, allocate, check_monotone, check_submodular, load, save, select
from edsf_lib.documents.tasks import PAPER_TASKS, paper_split
from edsf_lib.functions.sampling import all_sets, stream

SETS = torch.tensor(all_sets(6)).float()


def train(model, X, y, steps):
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(steps):
        optimiser.zero_grad()
        (model(X) - y).abs().mean().backward()
        optimiser.step()
    return model


@given(seeds)
def test_the_module_is_the_numpy_form(seed):
    rng = np.random.default_rng(seed)
    f, X = network(4, rng, smooth=True), rng.random((3, 5, 4))
    module, points = EDSF.from_function(f), torch.tensor(X, requires_grad=True)
    values = module(points)
    assert values.detach().numpy() == pytest.approx(f(X))
    assert torch.autograd.grad(values[0, 0], points)[0][0, 0].numpy() == pytest.approx(f.gradient(X[0, 0]))
    assert module.as_function()(X) == pytest.approx(f(X))


@pytest.mark.parametrize(("kind", "heads"), [(EDSF, 64), (DSF, 1)])
def test_the_default_is_the_papers_network(kind, heads):
    torch.manual_seed(0)
    model = kind(16)
    assert [tuple(weight.shape) for weight in model.parameters()] == [(16, 64), (64, 64), (64, 64), (64, heads)]
    weights = nn.utils.parameters_to_vector(model.parameters())
    assert weights.min() >= 0 and weights.mean().item() == pytest.approx(0.1 * np.sqrt(2 / np.pi), rel=0.05)
    assert model(torch.zeros(2, 3, 16)).tolist() == [[0] * 3] * 2


@pytest.mark.parametrize("kind", [EDSF, DSF])
def test_it_stays_monotone_on_falling_data(kind):
    torch.manual_seed(0)
    model = train(kind(6, [8, 8], alpha=2), SETS, SETS[:, 0] - SETS[:, 1:].sum(1), 100)
    assert min(weight.min() for weight in model.parameters()) < 0
    assert check_monotone(model) and (kind is EDSF or check_submodular(model))
    assert model.as_function()(SETS.numpy()) == pytest.approx(model(SETS).detach().numpy(), abs=1e-5)


def test_a_readers_loop_learns_table_1():
    torch.manual_seed(0)
    rng = stream("a reader's loop")
    X, y, X_test, y_test = (torch.tensor(a).float() for a in paper_split(PAPER_TASKS["p = 0.3"](rng), 16, rng))
    assert (train(EDSF(16), X, y, 3000)(X_test) - y_test).abs().mean() < 2.5


def test_solvers_and_save_take_it_directly():
    torch.manual_seed(0)
    first, second = EDSF(6, [5], r=3, alpha=0.2, names="abcdef"), DSF(6, [5], alpha=0.2, names="abcdef")
    with torch.no_grad():
        assert select(first, 2).value == pytest.approx(first(SETS[SETS.sum(1) == 2]).max().item())
        assert allocate([first, second]).value == pytest.approx((first(SETS) + second(1 - SETS)).max().item())
    save(first, "model.safetensors")
    assert select(load("model.safetensors"), 2) == select(first, 2) and set(select(first, 2).items) < set("abcdef")


def test_any_other_module_can_be_chosen_from_and_checked():
    module = nn.Sequential(nn.Linear(3, 1), nn.Dropout(0.5))
    module[0].weight.data = torch.tensor([[0.1, -0.7, 0.3]])
    assert select(module, 1).items == [2] and module.training
    assert not check_monotone(module) and check_submodular(module)


@pytest.mark.parametrize("options", [{"widths": [0]}, {"r": 1.5}, {"alpha": 0}, {"names": "ab"}])
def test_bad_arguments_are_refused(options):
    with pytest.raises(ValueError, match="must be|expected 3 names"):
        EDSF(3, **options)
