import numpy as np
import pandas as pd
import pytest
from examples import KINDS, network, seeds
from hypothesis import given
from scipy import sparse

from edsf_lib import Coverage, SetFunction, check_monotone, check_submodular
from edsf_lib.functions.network import ConcaveNetwork, Layer, weighted_sum
from edsf_lib.functions.sampling import all_sets, indicator, random_sets


@given(seeds)
def test_coverage_is_the_weight_of_a_union(seed):
    rng = np.random.default_rng(seed)
    incidence, weights, sets = rng.random((5, 9)) < 0.3, rng.random(9), all_sets(5)
    unions = [{u for i in np.flatnonzero(row) for u in np.flatnonzero(incidence[i])} for row in sets]
    expected = [sum(weights[u] for u in union) for union in unions]
    for matrix in (incidence, sparse.coo_matrix(incidence)):
        f = Coverage(matrix, weights)
        assert f(sets) == pytest.approx(expected)
        assert f(sparse.csr_array(sets)) == pytest.approx(expected)
        assert f(sets.reshape(4, 8, 5)).shape == (4, 8)
        assert f(sets[7]) == pytest.approx(expected[7])


def test_frames_are_matched_by_name():
    f = Coverage(pd.DataFrame([[1, 1], [0, 1]], index=["big", "small"]))
    assert f(pd.DataFrame({"small": [1, 0], "big": [0, 1]})).tolist() == [1, 2]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Coverage([[0, 2]]), "only 0 and 1"),
        (lambda: Coverage([[0, np.nan]]), "only 0 and 1"),
        (lambda: Coverage([[0, 1]], [1, -1]), "non-negative"),
        (lambda: Coverage([[0, 1]], [1]), "one per element"),
        (lambda: Coverage([[0, 1]])(np.ones(3)), "rows of 1 items"),
        (lambda: SetFunction(lambda X: X.sum(), 2)(np.ones((3, 2))), "one value per row"),
        (lambda: ConcaveNetwork([Layer(np.ones((2, 3)))]), "do not fit"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_paper_sampling_is_uniform_in_size_and_items():
    X = random_sets(6000, 4, np.random.default_rng(0))
    assert np.bincount(X.sum(1).astype(int), minlength=5) / 6000 == pytest.approx([0, 1 / 3, 1 / 3, 1 / 3, 0], abs=0.02)
    assert X.mean(0) == pytest.approx(0.5, abs=0.02)
    assert indicator([[1, 1, 2]], 3).tolist() == [[0, 1, 1]]


@pytest.mark.parametrize("kind", KINDS)
@given(seeds)
def test_every_function_keeps_its_flags(kind, seed):
    rng = np.random.default_rng(seed)
    f = KINDS[kind](5, rng)
    assert not f.monotone or check_monotone(f)
    assert not f.submodular or check_submodular(f)
    x, noise = rng.random(5) < 0.5, 1e-9 * np.abs(f(all_sets(5))).max()
    assert f.flip_gains(x, np.arange(5)) == pytest.approx(f(x ^ np.eye(5, dtype=bool)) - f(x), abs=noise)
    if f.concave:
        for point in (rng.random(5), x.astype(float)):
            others = rng.random((50, 5))
            assert (f(others) <= f(point) + (others - point) @ f.gradient(point) + noise).all()


@pytest.mark.parametrize("n", [3, 40])
def test_checks_give_true_counterexamples(n):
    both = SetFunction(lambda X: X[:, :2].min(1) - 0.1 * X[:, 2], n)
    falling = check_monotone(both)
    assert not falling and falling.exhaustive == (n == 3) and falling.counterexample["items"] == [2]
    rising = check_submodular(both, samples=20_000).counterexample
    assert set(rising["items"]) == {0, 1} and rising["should_reach"] - rising["gain"] == pytest.approx(1)


@given(seeds)
def test_networks_add_up(seed):
    rng = np.random.default_rng(seed)
    f, g, X = network(4, rng, smooth=True), KINDS["coverage"](4, rng), rng.random((3, 5, 4))
    assert weighted_sum([f, g], [2, 3], -1)(X) == pytest.approx(2 * f(X) + 3 * g(X) - 1)
