import networkx as nx
import numpy as np
import pytest
from examples import KINDS, seeds
from hypothesis import given
from scipy.optimize import minimize

from edsf_lib import Coverage
from edsf_lib.documents.paper.constructions import g_component, monotone_construction, submodular_construction
from edsf_lib.documents.paper.continuous import (
    Counted,
    continuous_greedy,
    gradient_ascent,
    project_columns,
    relaxed_optimum,
    round_shares,
)
from edsf_lib.documents.paper.experiment import AUTHORS_DSF, AUTHORS_EDSF, fit_trial
from edsf_lib.documents.paper.scoring import heads_used, is_collapsed, is_stalled, score
from edsf_lib.documents.tasks import Split, cut_function
from edsf_lib.functions.network import ConcaveNetwork, Layer
from edsf_lib.functions.sampling import all_sets, stream


def test_cut_function_matches_networkx():
    graph = nx.gnp_random_graph(7, 0.4, seed=1)
    f = cut_function(graph)
    for row in all_sets(7):
        inside = f.members(row)
        assert f(row) == nx.cut_size(graph, inside) + nx.volume(graph, inside)


@given(seeds)
def test_constructions_are_exact(seed):
    rng, sets = np.random.default_rng(seed), all_sets(5)
    for construct, kind in [(submodular_construction, "coverage"), (monotone_construction, "increasing returns")]:
        f = KINDS[kind](5, rng)
        assert construct(f)(sets) == pytest.approx(f(sets))


def test_g_by_hand():
    f = Coverage([[1, 1, 0], [0, 1, 1], [1, 0, 0]])
    assert g_component(f, [1, 1, 0])(all_sets(3)).tolist() == [0, 3, 3, 3, 1, 4, 4, 4]


@given(seeds)
def test_projection_is_the_nearest_point(seed):
    point = np.random.default_rng(seed).normal(size=4)
    sums_to_one = {"type": "eq", "fun": lambda x: x.sum() - 1}
    nearest = minimize(
        lambda x: ((x - point) ** 2).sum(), point, bounds=[(0, 1)] * 4, constraints=sums_to_one, tol=1e-12
    )
    assert project_columns(point[:, None])[:, 0] == pytest.approx(nearest.x, abs=1e-5)


def test_both_continuous_methods_solve_an_additive_auction():
    rng = np.random.default_rng(0)
    bidders = [Coverage(np.eye(3), weights) for weights in ([5, 1, 1], [1, 5, 5])]
    for shares in (gradient_ascent(bidders, 2000), continuous_greedy(bidders, rng, samples=400)):
        assert shares.sum(0) == pytest.approx(1) and shares.argmax(0).tolist() == [0, 1, 1]
    shares = np.array([[0.2, 0], [0.5, 1], [0.3, 0]])
    assert round_shares(shares, rng, 20_000).mean(0) == pytest.approx(shares, abs=0.01)


def test_evaluations_are_counted():
    bidders = [Counted(Coverage(np.eye(5))) for _ in range(2)]
    gradient_ascent(bidders, steps=7)
    assert bidders[0].evaluations == 7
    continuous_greedy(bidders, stream(0), steps=3, samples=2)
    assert bidders[1].evaluations == 7 + 3 * 2 * (5 + 1)


def test_the_relaxed_optimum_by_hand():
    # Half of each of two items covers the one element of each bidder.
    assert relaxed_optimum([Coverage([[1], [1]], [3]), Coverage([[1], [1]], [2])]) == pytest.approx(5)
    assert relaxed_optimum([Coverage([[1]], [3]), Coverage([[1]], [2])]) == pytest.approx(3)


def test_scores_by_hand():
    X, y = np.array([[0.0], [1.0]]), np.array([0.0, 10.0])
    data = Split(X, y, X, y)
    assert score(lambda X: 10 * X[:, 0], data) == {"train": 0, "test": 0, "collapsed": False}
    assert score(lambda X: 10 * X[:, 0], data, broadcast=True)["test"] == 5
    assert score(lambda X: 0 * X[:, 0] + 3, data) == {"train": 5, "test": 5, "collapsed": True}


def test_a_flat_fit_has_collapsed_even_if_a_few_sets_fall_short():
    true = np.arange(100.0)
    assert is_collapsed(np.where(true < 5, 0, 50), true) and not is_collapsed(np.where(true < 20, 0, 50), true)


@pytest.mark.parametrize(("cap", "stalled"), [(1.5, False), (2.5, True)])
def test_stalling_and_heads(cap, stalled):
    f = ConcaveNetwork([Layer([[1, 0], [1, 1]], cap=cap), Layer([[1, 0, 9], [0, 2, 9]], sizes=[3])])
    assert is_stalled(f, all_sets(2)) == stalled and heads_used(f, all_sets(2)) == 2


def test_the_broadcast_loss_ruins_a_fit_that_otherwise_works():
    sound, faulty, constant = (
        fit_trial("large", model, 1, seed=5, steps=400, device="cpu")
        for model in (AUTHORS_EDSF, AUTHORS_DSF, "constant")
    )
    assert sound["test"] < constant["test"] / 3 and faulty["test"] > 0.95 * constant["test"]
