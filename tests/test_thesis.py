import decoder_loop
import numpy as np
import pytest
import torch

from edsf_lib import SetFunction, check_monotone, check_submodular
from edsf_lib.functions.sampling import all_sets, indicator, stream
from edsf_lib.documents.baselines.training import fit_module
from edsf_lib.documents.thesis.training import sorted_sets, thesis_run
from edsf_lib.models import baselines
from edsf_lib.documents.thesis.autoencoder import SetAutoencoder
from edsf_lib.documents.thesis.from_samples import latent_step, optimise_from_samples


@pytest.fixture(scope="module")
def run():
    return thesis_run(12, 3, {"c": 0.5, "n_good": 3, "n_bad": 3}, 250, 6, 2000, 0, "cpu")


def test_it_rebuilds_sets_and_learns_values(run):
    model, sets = SetAutoencoder.from_weights(run["trained"]), sorted_sets(200, 12, 3, stream(1))
    assert (latent_step(model, sets, 0) == indicator(sets, 12)).all(1).mean() > 0.95
    last = run["log"][-1]
    assert last["pp_loss"] < 0.05 and last["val_loss"] == pytest.approx(last["ae_loss"] + 2 * last["pp_loss"])


def test_only_feasible_decoding_survives_a_long_step(run):
    model, sets = SetAutoencoder.from_weights(run["trained"]), sorted_sets(200, 12, 3, stream(1))
    assert (latent_step(model, sets, 300).sum(1) < 3).any()
    assert (latent_step(model, sets, 300, feasible=True).sum(1) == 3).all()


def test_all_steps_at_once_equals_a_plain_loop():
    torch.manual_seed(0)
    model, members = SetAutoencoder(12).double(), torch.tensor(sorted_sets(20, 12, 4, stream(2)))
    trained = [weight for name, weight in model.named_parameters() if "predictor" not in name]
    ours, plain = (
        f(model, members, model.encode(members)) for f in (SetAutoencoder.reconstruction_loss, decoder_loop.loss)
    )
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(torch.autograd.grad(3 * ours, trained), torch.autograd.grad(3 * plain, trained))


def test_optimisation_from_samples_ranks_an_additive_function():
    sets = all_sets(6).astype(float)
    assert optimise_from_samples(sets, sets @ [1, 6, 2, 5, 3, 4], 2, 0, stream(0)).nonzero()[0].tolist() == [1, 3]


@pytest.mark.parametrize("name", ["MLP", "DeepSets", "SetTransformer", "MonotoneValueNetwork", "FlexSubNet"])
def test_neural_baselines_learn_and_keep_their_shape(name):
    sets = all_sets(6).astype(float)
    y = np.sqrt(sets @ np.arange(1, 7))
    f = fit_module(getattr(baselines, name), sets, y, 0, steps=400, rate=0.015)
    assert abs(f(sets) - y).mean() < 0.15 * y.std()
    module = getattr(baselines, name)(6).double().requires_grad_(False)
    untrained = SetFunction(lambda X: module(torch.tensor(X)).numpy(), 6)
    assert name not in ("MonotoneValueNetwork", "FlexSubNet") or check_monotone(untrained)
    assert name != "FlexSubNet" or check_submodular(untrained)
