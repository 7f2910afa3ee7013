import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from sklearn.utils.estimator_checks import parametrize_with_checks

from edsf_lib import Coverage, EDSFRegressor, allocate, check_monotone, check_submodular, load, save, select
from edsf_lib.documents.baselines.classical import fit_ridge
from edsf_lib.documents.paper.scoring import score
from edsf_lib.documents.tasks import cut_function, paper_split, random_complements, random_coverage
from edsf_lib.documents.thesis.objective import random_good_and_bad
from edsf_lib.functions.sampling import all_sets, indicator, random_sets, stream
from edsf_lib.learning.adam import adam_step
from edsf_lib.learning.blend import LEARNERS
from edsf_lib.learning.curve import fit_curve
from edsf_lib.learning.descent import SoftHeads
from edsf_lib.learning.regressor import CollapsedFitWarning
from edsf_lib.learning.teacher import Teacher

SETS = all_sets(8)


def fit(X, y, **options):
    return EDSFRegressor(random_state=0, **options).fit(X, y)


@pytest.fixture(scope="module")
def noisy():
    rng = stream("noisy")
    f, X = random_coverage(8, 60, 0.3, rng), random_sets(100, 8, rng)
    y = f(X) + rng.normal(size=100)
    return f, X, y, fit(X, y)


@pytest.mark.filterwarnings("ignore::UserWarning")  # the checks' rows are not sets, and their values not monotone
@parametrize_with_checks([EDSFRegressor(random_state=0)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda rng: random_coverage(16, 100, 0.1, rng), 0.05),
        (lambda rng: random_coverage(16, 100, 0.3, rng), 0.5),
        (lambda rng: random_coverage(50, 1000, 0.2, rng), 3.2),
        (lambda rng: cut_function(nx.gnp_random_graph(50, 0.2, seed=rng)), 0.01),
    ],
)
def test_accuracy_on_the_papers_tasks(make, limit):
    f = make(rng := stream("accuracy"))
    data = paper_split(f, f.n_items, rng)
    assert score(fit(data.X_train, data.y_train).predict, data)["test"] < limit


def test_it_finds_the_thesis_optimum_from_sets_of_one_size():
    f, X = random_good_and_bad(600, 20, 100, 0.5, rng := stream("thesis")), random_sets(1000, 600, rng, size=20)
    assert f(indicator(select(fit(sparse.csr_array(X), f(X)), 20).items, 600)) == 20


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("submodular", [False, True])
def test_each_learner_beats_ridge_and_keeps_its_shape(noisy, learner, submodular):
    f, X, y, _ = noisy
    model, inner = fit(X, y, learners=[learner], submodular=submodular), SETS[1:-1]
    assert abs(model.predict(inner) - f(inner)).mean() < abs(fit_ridge(X, y)(inner) - f(inner)).mean()
    assert check_monotone(model) and model.as_function().concave
    assert not submodular or (model.as_function().submodular and check_submodular(model))


@pytest.mark.parametrize(("sizes", "limit"), [([20], 1.05), (range(1, 31), 0.7)])
def test_it_keeps_up_with_ridge_on_few_rows_for_each_item(sizes, limit):
    f = random_coverage(250, 300, 0.03, rng := stream("wide"))
    X, test = np.split(np.vstack([random_sets(1, 250, rng, size) for size in rng.choice(sizes, 1500)]), [500])
    ours, ridge = (abs(predict(test) - f(test)).mean() for predict in (fit(X, f(X)).predict, fit_ridge(X, f(X))))
    assert ours < limit * ridge


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_the_curve_recovers_a_curve(container):
    X, weights = random_sets(200, 8, rng := stream("curve")), rng.uniform(0.1, 0.5, 8)
    curve = fit_curve(container(X), 2 - 3 * np.exp(X @ -weights))
    assert curve(SETS) == pytest.approx(2 - 3 * np.exp(SETS @ -weights), abs=0.1)


def test_the_minimum_learns_complements():
    f, X = random_complements(8, 2, rng := stream("complements")), random_sets(100, 8, rng)
    edsf, dsf = (abs(fit(X, f(X), submodular=flag).predict(SETS) - f(SETS)).mean() for flag in (False, True))
    assert edsf < dsf / 3


def test_units_and_containers_change_nothing(noisy):
    _, X, y, model = noisy
    expected = model.predict(SETS)
    assert (fit(X, 1e-9 * y - 1e-4).predict(SETS) + 1e-4) * 1e9 == pytest.approx(expected, abs=1e-6)
    assert fit(sparse.coo_matrix(X), y).predict(sparse.csr_array(SETS)) == pytest.approx(expected)
    assert model.as_module()(torch.tensor(SETS)).detach().numpy() == pytest.approx(expected)


def test_awkward_data(noisy):
    f, X, y, model = noisy
    assert fit(X, np.full(100, 0.1)).predict(SETS) == pytest.approx(0.1)
    assert fit(X[:1], y[:1]).predict(SETS) == pytest.approx(y[0])
    unseen = fit(np.pad(X, [(0, 0), (0, 1)]), y)
    assert unseen.predict(np.pad(SETS, [(0, 0), (0, 1)], constant_values=1)) == pytest.approx(model.predict(SETS))
    far_below = fit(np.vstack([X, SETS[0]]), np.append(y, -1e4)).predict(SETS)
    assert far_below == pytest.approx([-1e4, *model.predict(SETS)[1:]])
    assert abs(fit(np.tile(X, (3, 1)), np.tile(y, 3)).predict(SETS) - f(SETS))[1:].mean() < 1


def test_a_collapsed_fit_is_never_silent(noisy):
    X = noisy[1]
    with pytest.warns(CollapsedFitWarning):
        fit(X, -X.sum(1))


def test_teacher_gradient(noisy):
    _, X, y, _ = noisy
    y = (y - y.mean()) / y.std()
    teacher, settings = Teacher(X, y), stream(0).normal(-1, 0.3, 14)
    slopes = [
        teacher._surprise(settings + h, X, y)[0] - teacher._surprise(settings - h, X, y)[0] for h in 1e-5 * np.eye(14)
    ]
    assert teacher._surprise(settings, X, y)[1] == pytest.approx(np.array(slopes) / 2e-5, abs=1e-4)


def test_saved_models_open_whole(noisy):
    _, X, y, _ = noisy
    frame = pd.DataFrame(X, columns=[*"abcdefg", "größe"])
    save(model := fit(frame, y), "model.safetensors")
    again = load("model.safetensors")
    assert (again.predict(frame) == model.predict(frame)).all()
    assert again.get_params() == model.get_params() and again.blend_ == model.blend_
    assert select(again, 3) == select(model, 3) and set(select(again, 3).items) < set(frame)
    assert sorted(sum(allocate([again, model]).bundles, [])) == sorted(frame)
    save(Coverage(sparse.eye_array(50), np.arange(50), names=np.arange(100, 150)), "coverage.safetensors")
    assert select(load("coverage.safetensors"), 2).items == [148, 149]


@pytest.mark.parametrize("heads", [1, 3])
def test_descent_has_the_gradient_and_the_function_of_its_torch_form(heads):
    rng = stream("descent")
    model, x = SoftHeads(6, 4, heads, 3, rng), np.float32(random_sets(20, 6, rng))
    on_scores = np.float32(rng.normal(size=(20, heads)))
    scores = model.scores(x)
    assert model.network()(x) == pytest.approx(scores.min(1), abs=1e-5)
    model.backward(x, on_scores)
    w, a, v, b = leaves = [torch.tensor(getattr(model.trained, name), requires_grad=True) for name in "wavb"]
    rows = torch.tensor(x)
    ((b + rows @ v.exp() - (-rows @ w.exp()).exp() @ a.exp()) * torch.tensor(on_scores)).sum().backward()
    for name, leaf in zip("wavb", leaves):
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
