import numpy as np
import pytest
import torch

from edsf_lib import check_curvature, check_monotone, check_submodular
from edsf_lib.documents.thesis.autoencoder import Code, SetAutoencoder
from edsf_lib.documents.thesis.from_samples import optimise_from_samples
from edsf_lib.documents.thesis.latent import best_length, decoded_counts, move_code, predicted_values, rebuilt_share
from edsf_lib.documents.thesis.objective import good_and_bad
from edsf_lib.documents.thesis.q_learning import q_learning
from edsf_lib.documents.thesis.training import sorted_sets, thesis_run
from edsf_lib.functions.sampling import all_sets, indicator, stream

SETS = sorted_sets(200, 12, 3, stream(1))


@pytest.fixture(scope="module", params=[False, True], ids=["attention follows", "attention feeds"])
def run(request):
    sizes = {"iterations": 250, "epochs": 6, "epoch_size": 2000}
    return thesis_run(
        12, 3, request.param, 0, objective={"c": 0.5, "n_good": 3, "n_bad": 3}, seed=0, device="cpu", **sizes
    )


def test_it_rebuilds_sets_and_learns_values(run):
    assert rebuilt_share(run["trained"], SETS).mean() > 0.95
    assert abs(predicted_values(run["trained"], SETS) - run["f"](indicator(SETS, 12))).mean() < 0.25
    last = run["log"][-1]
    assert last["pp_loss"] < 0.05 and last["val_loss"] == pytest.approx(last["ae_loss"] + 2 * last["pp_loss"])


@pytest.mark.parametrize(("name", "moves_memory"), [("trained", False), ("ours", True)])
def test_only_our_variant_moves_the_memory(run, name, moves_memory):
    model = run[name]
    start, end = move_code(model, SETS, 0), move_code(model, SETS, 0.5, steps=10)
    assert torch.equal(start.memory, end.memory) != moves_memory
    assert (model.predictor(end) < model.predictor(start)).float().mean() > 0.95  # it predicts the negated value


def test_only_feasible_decoding_survives_a_long_step(run):
    code = move_code(run["ours"], SETS, 300)
    free, feasible = (decoded_counts(run["ours"], code, flag) for flag in (False, True))
    assert ((free > 0).sum(1) < 3).any() and ((feasible == 1).sum(1) == 3).all()


@pytest.mark.parametrize("feeds_context", [False, True])
def test_all_steps_at_once_equal_one_at_a_time(feeds_context):
    torch.manual_seed(0)
    model, tokens = SetAutoencoder(12, feeds_context).double(), torch.tensor(SETS[:20])
    code = model.encode(tokens)
    at_once, _ = model.advance(tokens, code)
    for place in range(3):
        logits, code = model.advance(tokens[:, place : place + 1], code)
        torch.testing.assert_close(logits[:, 0], at_once[:, place])


@pytest.mark.parametrize("feeds_context", [False, True])
def test_only_bahdanaus_attention_reaches_the_decoders_state(feeds_context):
    model, tokens = SetAutoencoder(12, feeds_context), torch.tensor(SETS[:2])
    code = model.encode(tokens)
    states = [model.advance(tokens, Code(code.state, memory))[1].state for memory in (code.memory, code.memory + 1)]
    assert torch.equal(*states) != feeds_context


def test_the_best_length_is_the_start_of_a_plateau():
    assert best_length({1: 5.0, 10: 9.9, 100: 10.0}, start=5) == 10
    assert best_length({1: 4.0, 10: 4.9, 100: 3.0}, start=5) == 10


def test_q_learning_finds_the_best_items_of_an_additive_function():
    weights = np.array([1, 6, 2, 5, 3, 4, 0, 0]) / 3
    assert q_learning(lambda sets: weights[sets].sum(1), 8, 3, stream(0), rounds=200).tolist() == [1, 3, 5]


@pytest.mark.parametrize("c", [0.05, 0.5])
def test_equation_4_1(c):
    bad = np.arange(10) < 8
    printed, repaired = (good_and_bad(~bad, bad, c, repair) for repair in (False, True))
    assert not check_submodular(printed) and check_monotone(printed).holds == (c <= 1 / 16)
    assert check_submodular(repaired) and check_curvature(repaired, c) and not check_curvature(repaired, c - 0.01)
    assert (printed(np.ones(10)), repaired(np.ones(10))) == pytest.approx((10 - 18 * c, 10 - 3 * c))


def test_optimisation_from_samples_ranks_an_additive_function():
    sets = all_sets(6).astype(float)
    assert optimise_from_samples(sets, sets @ [1, 6, 2, 5, 3, 4], 2, 0, stream(0)).nonzero()[0].tolist() == [1, 3]
