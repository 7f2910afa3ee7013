import numpy as np
import pandas as pd
import pytest
from examples import KINDS, network, patchy, seeds
from hypothesis import given
from scipy import sparse

from edsf_lib import Bids, Coverage, FacilityLocation, FeatureBased, SetFunction, check_monotone, check_submodular
from edsf_lib.functions.network import ConcaveNetwork, Layer, weighted_sum
from edsf_lib.functions.sampling import all_sets, indicator, random_sets

FRAME = pd.DataFrame(np.eye(2), ["a", "b"], ["x", "y"])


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


@given(seeds)
def test_the_other_kinds_follow_their_definitions(seed):
    matrix, sets = patchy(5, np.random.default_rng(seed)), all_sets(5)
    chosen = sets[:, :, None] * matrix
    for container in (np.array, np.asfortranarray, sparse.coo_array, pd.DataFrame):
        assert Coverage(container(matrix))(sets) == pytest.approx((1 - (1 - chosen).prod(1)).sum(1))
        assert FacilityLocation(container(matrix))(sets) == pytest.approx(chosen.max(1).sum(1))
        assert FeatureBased(container(matrix))(sets) == pytest.approx(np.sqrt(chosen.sum(1)).sum(1))
        assert FeatureBased(container(matrix), "log")(sets) == pytest.approx(np.log1p(chosen.sum(1)).sum(1))


def test_a_bidder_is_worth_its_best_bid_that_fits():
    f = Bids([(["a", "b"], 5), (["c"], 3), (("b", "c"), 4)], ["a", "b", "c"])
    assert f(all_sets(3)).tolist() == [0, 0, 0, 5, 3, 3, 4, 5]


def test_a_similarity_matrix_is_not_copied():
    similarity = np.ones((3, 4), np.float32)
    assert np.shares_memory(FacilityLocation(similarity).similarity, similarity)


def test_weights_are_matched_by_label():
    assert Coverage(FRAME, pd.Series({"y": 10, "x": 1}))(np.eye(2)).tolist() == [1, 10]
    assert Coverage(FRAME, pd.Series([10, 1]))(np.eye(2)).tolist() == [10, 1]
    assert Coverage(np.eye(2), pd.Series([10, 1], [1, 0]))(np.eye(2)).tolist() == [1, 10]


def test_an_offset_hides_no_counterexample():
    assert not check_submodular(lambda X: 1e9 + 0.001 * X.prod(1), items=2)


def test_frames_are_matched_by_name():
    f = Coverage(pd.DataFrame([[1, 1], [0, 1]], index=["big", "small"]))
    assert f(pd.DataFrame({"small": [1, 0], "big": [0, 1]})).tolist() == [1, 2]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Coverage([[0, 2]]), "between 0 and 1, found 2"),
        (lambda: Coverage([[0, np.nan]]), "found nan"),
        (lambda: Coverage(FRAME, pd.Series({"x": 1, "z": 2})), r"unknown elements \['z'\]"),
        (lambda: Coverage(FRAME, {"x": 1}), r"no entry for the elements \['y'\]"),
        (lambda: FacilityLocation([[1, np.nan]]), "found nan"),
        (lambda: FacilityLocation(sparse.csr_array([[1, -2.0]])), "non-negative, found -2"),
        (lambda: FacilityLocation([1, 2]), "must be a matrix"),
        (lambda: FacilityLocation(np.eye(2), names="abc"), "expected 2 names"),
        (lambda: FeatureBased([[np.inf]]), "finite"),
        (lambda: FeatureBased([[1]], "square"), "concave must be one of"),
        (lambda: Bids([("ab", 1)], "ab"), "a list of items and a value"),
        (lambda: Bids([(["a"], -1)], "ab"), "non-negative"),
        (lambda: Bids([(["a"], np.nan)], "ab"), "finite"),
        (lambda: Bids([(["c"], 1)], "ab"), "unknown items"),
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
    order = rng.permutation(5)
    assert f.rearranged(order, list("abcde"))(all_sets(5)) == pytest.approx(f(all_sets(5)[:, order]), abs=noise)
    if f.concave:
        for point in (rng.random(5), x.astype(float)):
            others = all_sets(5) if kind == "roots" else rng.random((50, 5))  # the root has no tangent at 0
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
