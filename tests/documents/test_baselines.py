import numpy as np
import pytest
import torch

from edsf_lib import SetFunction, check_monotone, check_submodular
from edsf_lib.documents.baselines import networks
from edsf_lib.documents.baselines.classical import fit_gaussian_process
from edsf_lib.documents.baselines.training import fit_module
from edsf_lib.documents.tasks import random_coverage
from edsf_lib.functions.sampling import all_sets, random_sets


@pytest.mark.parametrize("name", ["MLP", "DeepSets", "SetTransformer", "MonotoneValueNetwork", "FlexSubNet"])
def test_neural_baselines_learn_and_keep_their_shape(name):
    sets = all_sets(6).astype(float)
    y = np.sqrt(sets @ np.arange(1, 7))
    f = fit_module(getattr(networks, name), sets, y, 0, steps=400, rate=0.015)
    assert abs(f(sets) - y).mean() < 0.15 * y.std()
    module = getattr(networks, name)(6).double().requires_grad_(False)
    untrained = SetFunction(lambda X: module(torch.tensor(X)).numpy(), 6)
    assert name not in ("MonotoneValueNetwork", "FlexSubNet") or check_monotone(untrained)
    assert name != "FlexSubNet" or check_submodular(untrained)


def test_a_broadcast_baseline_learns_the_median():
    sets = all_sets(6).astype(float)
    f = fit_module(networks.MLP, sets, sets.sum(1), 0, steps=300, rate=0.01, broadcast=True)
    assert f(sets) == pytest.approx(3, abs=0.1)


def test_gaussian_process_baseline_is_not_misled_by_repeats():
    rng = np.random.default_rng(3)
    f, test = random_coverage(12, 100, 0.5, rng), random_sets(300, 12, rng)
    X = np.unique(random_sets(200, 12, rng), axis=0)
    repeated = np.vstack([X, *[X[X.sum(1) == 1]] * 8])
    once, often = (fit_gaussian_process(rows, f(rows))(test) for rows in (X, repeated))
    assert often == pytest.approx(once)
    assert abs(once - f(test)).mean() < 0.4 * abs(f(test) - np.median(f(X))).mean()
