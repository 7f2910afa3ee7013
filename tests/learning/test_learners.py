import numpy as np
import pytest
import torch
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel

from edsf_lib.functions.sampling import all_sets, random_sets, stream
from edsf_lib.learning import kernel
from edsf_lib.learning.adam import adam_step
from edsf_lib.learning.descent import SoftHeads
from edsf_lib.learning.process import Process
from edsf_lib.learning.rules import fit_rules
from edsf_lib.learning.tuning import surprise, tune
from edsf_lib.learning.weights import blend_weights


@pytest.mark.parametrize("n", [6, 120])  # the second has sparse features
def test_the_gradient_of_the_surprise(n):
    rng = stream("surprise")
    X, y = np.vstack([random_sets(8, n, rng, size) for size in (1, 2, 3)]), rng.random(24)
    settings = tune(X, y, flexible=True, evaluations=1)
    rows = kernel.Rows(settings, X)
    for name, gradient in surprise(settings, rows, y)[1].items():
        step = 1e-5 * rng.normal(size=len(gradient))
        up, down = (surprise(settings | {name: settings[name] + h}, rows, y)[0] for h in (step, -step))
        assert gradient @ step == pytest.approx((up - down) / 2, rel=1e-4, abs=1e-11), name


def test_a_process_agrees_with_scikit_learns():
    rng, sets = stream("process"), all_sets(5).astype(float)
    X, y, scales = sets[::2], rng.normal(size=16), rng.uniform(0.1, 1, 5)
    settings = {
        "size": np.array([0, 1]),
        "margins": np.zeros(2),
        "noise": np.log([0.3, 1]),
        "members.scales": np.log([1, *scales]),
        "members.amplitude": np.log([2, 1]),
    }
    ours = Process.given(settings, X, y)
    same = ConstantKernel(4) * RBF((2 * scales) ** -0.5) + ConstantKernel(kernel.LEVEL_VARIANCE)
    theirs = GaussianProcessRegressor(same, alpha=0.09, optimizer=None).fit(X, ours.warp(y))
    mean, covariance = theirs.predict(sets, return_cov=True)
    assert ours.belief(sets)[:2] == pytest.approx(np.array([mean, covariance.diagonal()]), abs=1e-5)
    assert ours.joint_belief(sets)[1] == pytest.approx(covariance, abs=1e-5)
    assert ours.unwarp(ours.warp(y)) == pytest.approx(y)


def test_rules_recover_a_decision_tree():
    X = stream("rules").permutation(all_sets(9)).astype(float)
    y = np.where(X[:, 0], np.where(X[:, 1], -2, 1), np.where(X[:, 2], 0.5, np.where(X[:, 3], 3, 0)))
    assert fit_rules(X[:120], y[:120], stream(0))(X) == pytest.approx(y)


@pytest.mark.parametrize("monotone", [True, False])
def test_descent_has_the_gradient_and_the_function_of_its_torch_form(monotone):
    rng = stream("descent")
    model, x = SoftHeads(6, 4, 3, 3, rng, monotone), np.float32(random_sets(20, 6, rng))
    on_scores = np.float32(rng.normal(size=(3, 20)))
    scores = model.scores(x)
    assert model.network()(x) == pytest.approx(scores.min(0), abs=1e-5)
    model.backward(x, on_scores)
    names, rows = ["w", "a", "v", "harm", "b"], torch.tensor(x)
    w, a, v, harm, b = leaves = [torch.tensor(getattr(model.trained, name), requires_grad=True) for name in names]
    heads = b + (rows @ (v.exp() - harm.exp() * (not monotone))).T - (-rows @ w.exp()).exp() @ a.exp()
    (heads * torch.tensor(on_scores)).sum().backward()
    for name, leaf in zip(names, leaves):
        assert getattr(model.gradient, name) == pytest.approx(leaf.grad.numpy(), abs=1e-4)


def test_the_compiled_adam_is_torchs():
    rng = stream("adam")
    ours, moments = np.float32(rng.normal(size=9)), np.zeros((2, 9), np.float32)
    theirs = torch.tensor(ours, requires_grad=True)
    optimiser = torch.optim.Adam([theirs], 0.01)
    for step, gradient in enumerate(np.float32(rng.normal(size=(20, 9))), 1):
        theirs.grad = torch.tensor(gradient)
        optimiser.step()
        adam_step(ours, gradient, moments, step, 0.01, 0.999, clamp=False)
    assert ours == pytest.approx(theirs.detach().numpy(), abs=1e-5)


def test_weights_follow_the_errors_or_the_usual_ones_as_far_as_they_are_pulled():
    errors, usual = stream("weights").normal(size=(2000, 2)) * [1, 0.8], np.array([1.0, 0.0])
    assert blend_weights(errors) == pytest.approx([0.39, 0.61], abs=0.05)  # as the inverse variances
    assert blend_weights(errors, usual, pull=2)[0] > 0.75
