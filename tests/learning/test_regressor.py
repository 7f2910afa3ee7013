import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from sklearn.utils.estimator_checks import parametrize_with_checks

from edsf_lib import EDSF, Coverage, EDSFRegressor, allocate, check_monotone, check_submodular, load, save, select
from edsf_lib.documents.baselines.classical import fit_gaussian_process, fit_ridge
from edsf_lib.documents.paper.scoring import score
from edsf_lib.documents.tasks import cut_function, paper_split, random_complements, random_coverage
from edsf_lib.documents.thesis.objective import random_good_and_bad
from edsf_lib.functions.sampling import all_sets, indicator, random_sets, stream
from edsf_lib.learning.falls import shows_a_fall
from edsf_lib.learning.measurements import slips
from edsf_lib.learning.regressor import CollapsedFitWarning

SETS = all_sets(8)


def fit(X, y, **options):
    return EDSFRegressor(random_state=0, **options).fit(X, y)


@pytest.fixture(scope="module")
def noisy():
    rng = stream("noisy")
    f, X = random_coverage(8, 60, 0.3, rng), random_sets(100, 8, rng)
    y = f(X) + rng.normal(size=100)
    return f, X, y, fit(X, y)


@pytest.fixture(scope="module")
def falling(noisy):
    f, X, y, _ = noisy
    return f(SETS) - 15 * SETS[:, 0], X, y - 15 * X[:, 0], fit(X, y - 15 * X[:, 0])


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


@pytest.mark.parametrize("options", [{}, {"monotone": True}, {"submodular": True}])
def test_monotone_data_give_an_edsf_that_beats_ridge(noisy, options):
    f, X, y, _ = noisy
    model, inner = fit(X, y, **options), SETS[1:-1]
    assert abs(model.predict(inner) - f(inner)).mean() < abs(fit_ridge(X, y)(inner) - f(inner)).mean()
    assert check_monotone(model) and model.as_function().concave and isinstance(model.as_module(), EDSF)
    assert "submodular" not in options or (model.as_function().submodular and check_submodular(model))


def test_values_that_fall_are_learned(falling):
    truth, X, y, model = falling
    ours, forced = (abs(m.predict(SETS) - truth)[1:].mean() for m in (model, fit(X, y, monotone=True)))
    assert not model.as_function().monotone and ours < forced / 2
    assert model.as_module()(torch.tensor(SETS)).detach().numpy() == pytest.approx(model.predict(SETS))
    best = select(model, (0, 8), method="search")
    assert best.value == pytest.approx(model.predict(SETS).max()) and best.upper_bound >= best.value
    assert 0 not in sum(allocate([model, model]).bundles, [])


def test_one_harmful_item_among_many_is_found_without_a_measured_fall():
    weights = np.append(-2, (rng := stream("harm")).uniform(1, 3, 39))
    X = np.vstack([random_sets(1, 40, rng, size) for size in rng.integers(8, 25, 300)])
    gains = fit(X, X @ weights).as_function().flip_gains(np.arange(40) % 2 == 1, np.array([0]))
    assert not shows_a_fall(X, X @ weights) and gains == pytest.approx(-2, abs=0.1)


def test_the_mean_of_an_ensemble_is_learned():
    members = stream("ensemble").normal(size=(8, 30)) * np.linspace(1, 4, 8)[:, None]
    X = stream(0).permutation(SETS[SETS.sum(1) > 2])
    y = -((X @ members / X.sum(1, keepdims=True)) ** 2).mean(1)
    predictors = fit(X[:100], y[:100]).predict, fit_gaussian_process(X[:100], y[:100], scale_per_item=True)
    ours, standard = (abs(predict(X[100:]) - y[100:]).mean() for predict in predictors)
    assert ours < standard / 3


def test_intervals_hold_about_nine_in_ten():
    held = []
    for seed in range(4):
        f, X = random_coverage(12, 60, 0.2, rng := stream("intervals", seed)), random_sets(600, 12, rng)
        y = f(X) - 4 * X[:, :seed].sum(1) + rng.normal(size=600)
        mean, std = fit(X[:120], y[:120]).predict(X[120:], return_std=True)
        held.append(abs(mean - y[120:]) < 1.645 * std)
    assert 0.85 < np.mean(held) < 0.95


def test_repeats_and_the_order_of_rows_change_nothing(noisy):
    _, X, y, model = noisy
    order = stream("order").permutation(400) % 100
    again = fit(X[order], y[order])
    assert np.array(again.predict(SETS, True)) == pytest.approx(np.array(model.predict(SETS, True)))


@pytest.mark.parametrize("slip", [-999, 9999])
def test_slips_are_named_and_left_out(noisy, slip):
    f, X, y, model = noisy
    rows = np.flatnonzero(X.sum(1) == 4)[:2]
    spoiled = fit(X, np.where(np.isin(np.arange(100), rows), slip, y))
    assert spoiled.discounted_.tolist() == rows.tolist() and not len(model.discounted_)
    errors = [abs(m.predict(SETS) - f(SETS))[1:].mean() for m in (spoiled, model)]
    assert errors[0] < 1.5 * errors[1]


@pytest.mark.parametrize("package", [[0, 1, 2, 3], range(8)])
def test_a_rare_package_is_no_slip(package):
    y = SETS.sum(1) + 1000 * SETS[:, package].min(1).astype(float)
    assert not slips(SETS, y, np.arange(256)).any()


@pytest.mark.parametrize(
    "labels",
    [
        [*range(7, -1, -1)],
        [*"abcdefg", 7],
        pd.date_range("2020-01-01", periods=8),
        pd.date_range("2020-01-01", periods=8).date,
        pd.MultiIndex.from_product([["a", "b"], range(4)]),
        [*"abcdefgh"],
    ],
)
def test_columns_are_matched_by_any_label_and_the_labels_are_saved(labels):
    frame = pd.DataFrame(SETS, columns=labels)
    save(fit(frame, y := SETS @ np.arange(8.0)), "model.safetensors")
    model = load("model.safetensors")
    assert model.predict(frame.iloc[:, ::-1]) == pytest.approx(y, abs=1e-3)
    assert select(model, 1).items == [frame.columns[-1]]
    with pytest.raises(ValueError, match="no entry for the items"):
        model.predict(frame.iloc[:, 1:])


@pytest.mark.parametrize("options", [{"monotone": "yes"}, {"monotone": False, "submodular": True}])
def test_a_shape_that_makes_no_sense_is_refused(options):
    with pytest.raises(ValueError, match="monotone"):
        fit(SETS, SETS.sum(1), **options)


@pytest.mark.parametrize(("sizes", "limit"), [([20], 1.05), (range(1, 31), 0.7)])
def test_it_keeps_up_with_ridge_on_few_rows_for_each_item(sizes, limit):
    f = random_coverage(250, 300, 0.03, rng := stream("wide"))
    X, test = np.split(np.vstack([random_sets(1, 250, rng, size) for size in rng.choice(sizes, 1500)]), [500])
    ours, ridge = (abs(predict(test) - f(test)).mean() for predict in (fit(X, f(X)).predict, fit_ridge(X, f(X))))
    assert ours < limit * ridge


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


@pytest.mark.filterwarnings("ignore:the fit is nearly constant")
def test_awkward_data(noisy):
    _, X, y, model = noisy
    assert fit(X, np.full(100, 0.1)).predict(SETS) == pytest.approx(0.1)
    assert fit(X[:1], y[:1]).predict(SETS) == pytest.approx(y[0])
    assert 0.1 < np.median(fit(X[:3], [1, 1, 2]).predict(SETS, return_std=True)[1]) < 10
    unseen = fit(np.pad(X, [(0, 0), (0, 1)]), y)
    assert unseen.predict(np.pad(SETS, [(0, 0), (0, 1)], constant_values=1)) == pytest.approx(model.predict(SETS))
    far_below = fit(np.vstack([X, SETS[0]]), np.append(y, -1e4)).predict(SETS)
    assert far_below == pytest.approx([-1e4, *model.predict(SETS)[1:]])


def test_a_collapsed_fit_is_never_silent(noisy):
    X = noisy[1]
    with pytest.warns(CollapsedFitWarning):
        fit(X, -X.sum(1), monotone=True)


@pytest.mark.parametrize("data", ["noisy", "falling"])
def test_saved_models_open_whole(data, request):
    _, X, y, _ = request.getfixturevalue(data)
    frame = pd.DataFrame(X, columns=[*"abcdefg", "größe"])
    save(model := fit(frame, y), "model.safetensors")
    again = load("model.safetensors")
    assert np.array_equal(again.predict(frame, return_std=True), model.predict(frame, return_std=True))
    assert again.get_params() == model.get_params() and again.blend_ == model.blend_
    assert select(again, 3) == select(model, 3) and set(select(again, 3).items) < set(frame)
    assert sorted(sum(allocate([again, model], assign_all=True).bundles, [])) == sorted(frame)
    save(Coverage(sparse.eye_array(50), np.arange(50), names=np.arange(100, 150)), "coverage.safetensors")
    assert select(load("coverage.safetensors"), 2).items == [148, 149]
