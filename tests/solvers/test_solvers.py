from itertools import product
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from examples import KINDS, seeds
from hypothesis import given
from scipy import sparse

from edsf_lib import Coverage, SetFunction, allocate, select
from edsf_lib.functions.sampling import all_sets, indicator
from edsf_lib.solvers import allocation, selection

LINEAR = ("coverage", "edsf", "dsf")


def check_answers(solve, optimum, noise, linear, brute_force_off):
    """Every route gives value <= optimum <= bound, and the exact routes close the gap."""
    greedy, search, exact = (solve(method) for method in ("greedy", "search", "auto"))
    with brute_force_off:
        large = solve("auto")
    for answer in (greedy, search, exact, large):
        assert greedy.value - noise <= answer.value <= optimum + noise
        assert answer.upper_bound >= max(optimum - noise, answer.value)
    for answer in (exact, large) if linear else (exact,):
        assert (answer.value, answer.upper_bound) == pytest.approx((optimum, optimum), abs=1000 * noise)


@pytest.mark.parametrize("kind", KINDS)
@given(seeds)
def test_select_against_brute_force(kind, seed):
    rng, n = np.random.default_rng(seed), 7
    f, sets, order = KINDS[kind](n, rng), all_sets(n), rng.permutation(n).tolist()
    required, excluded = order[: rng.integers(2)], order[n - rng.integers(3) :]
    k, costs = int(rng.integers(len(required), n - len(excluded) + 1)), rng.integers(0, 5, n) / 10
    budget = costs[required].sum() + rng.integers(10) / 10
    affordable = sets @ costs <= budget + 1e-9
    options, feasible = [
        ({"k": k}, sets.sum(1) == k),
        ({"costs": costs, "budget": budget}, affordable),
        ({"k": k, "costs": costs, "budget": budget}, affordable & (sets.sum(1) <= k)),
    ][rng.integers(3)]
    feasible &= sets[:, required].all(1) & ~sets[:, excluded].any(1)

    def solve(method):
        answer = select(f, required=required, excluded=excluded, method=method, **options)
        mask = sum(2**item for item in answer.items)
        assert len(set(answer.items)) == len(answer.items) and feasible[mask]
        assert answer.value == pytest.approx(f(sets[mask]))
        return answer

    off = patch.object(selection, "MAX_ENUMERATED_CELLS", 0)
    check_answers(solve, f(sets[feasible]).max(), 1e-9 * np.abs(f(sets)).max(), kind in LINEAR, off)


@pytest.mark.parametrize("kind", [*KINDS, "mixed"])
@given(seeds)
def test_allocate_against_brute_force(kind, seed):
    rng, n = np.random.default_rng(seed), 5
    count = int(rng.integers(1, 4))
    bidders = [KINDS[rng.choice(list(KINDS)) if kind == "mixed" else kind](n, rng) for _ in range(count)]
    caps = rng.integers(0, 5, count) if rng.random() < 0.5 else np.full(count, n)
    options = np.array(list(product(range(count + 1), repeat=n)))[:, None] == np.arange(count)[:, None]
    options = options[(options.sum(2) <= caps).all(1) & (options.sum((1, 2)) == min(n, caps.sum()))]
    optimum = sum(f(options[:, b]) for b, f in enumerate(bidders)).max()

    def solve(method):
        answer = allocate(bidders, caps, method=method)
        given_out = [item for bundle in answer.bundles for item in bundle]
        assert len(set(given_out)) == len(given_out) == min(n, caps.sum())
        assert all(len(bundle) <= cap for bundle, cap in zip(answer.bundles, caps, strict=True))
        assert answer.value == pytest.approx(sum(f(indicator(b, n)) for f, b in zip(bidders, answer.bundles)))
        return answer

    noise = 1e-9 * sum(np.abs(f(all_sets(n))).max() for f in bidders)
    check_answers(solve, optimum, noise, kind in LINEAR, patch.object(allocation, "EXACT_UP_TO", 0))


def test_dynamic_programme_and_highs_agree_on_eleven_items():
    rng = np.random.default_rng(3)
    bidders = [Coverage(rng.random((11, 40)) < p) for p in (0.1, 0.2, 0.3, 0.2)]
    with patch.object(allocation, "EXACT_UP_TO", 0):
        by_highs = allocate(bidders, time_limit=120)
    assert allocate(bidders).value == by_highs.value == by_highs.upper_bound


@pytest.mark.parametrize("kind", KINDS)
@given(seeds)
def test_greedy_is_the_textbook_one(kind, seed):
    f, x = KINDS[kind](12, np.random.default_rng(seed)), np.zeros(12, bool)
    for _ in range(3):
        values = np.where(x, -np.inf, f(x | np.eye(12, dtype=bool)))
        if np.isclose(values, values.max(), rtol=1e-9, atol=0).sum() > 1:
            return  # rounding decides a tie
        x[values.argmax()] = True
    assert select(f, 3, method="greedy").items == np.flatnonzero(x).tolist()


@pytest.mark.parametrize("seed", range(4))
def test_compiled_greedy_matches_the_plain_one_on_many_items(seed):
    rng = np.random.default_rng(seed)
    fast = [Coverage(rng.random((150, 300)) < 0.02, rng.integers(1, 2 + 5 * seed, 300)) for _ in range(3)]
    plain = [SetFunction(f, 150) for f in fast]
    assert allocate(fast, 60, method="greedy").bundles == allocate(plain, 60, method="greedy").bundles
    for goal in ({"k": 70, "excluded": range(20, 50)}, {"costs": rng.integers(1, 9, 150), "budget": 150}):
        assert select(fast[0], **goal, method="greedy").items == select(plain[0], **goal, method="greedy").items


def test_laziness_needs_submodularity():
    def f(X):  # item 29 is worthless until item 0 is in
        return X @ np.linspace(2, 0, 30) + 10 * X[:, 0] * X[:, 29]

    answer = select(f, 2, items=30, method="greedy")
    assert answer.items == [0, 29] and answer.upper_bound == np.inf


def test_ties_fall_to_the_first_items():
    f = Coverage(np.eye(6))
    assert [select(f, k).items for k in (0, 2, 6)] == [[], [0, 1], list(range(6))]


def test_no_time_still_gives_greedy_on_a_large_sparse_problem():
    f = Coverage(sparse.random_array((20_000, 5000), density=0.001, rng=0) > 0)
    answer = select(f, 20, time_limit=0)
    assert answer == select(f, 20, method="greedy") and len(answer.items) == 20


def test_names_in_and_out():
    frame = pd.DataFrame([[1, 1, 0], [0, 1, 0], [0, 0, 1]], index=["a", "b", "c"])
    assert select(Coverage(frame), costs={"c": 1, "a": 5, "b": 1}, budget=2).items == ["b", "c"]
    assert select(Coverage(frame), 2, required=["b"], excluded=["c"]).items == ["a", "b"]
    reversed_bidder = SetFunction(lambda X: X @ [9, 1.5, 0], ["c", "b", "a"])
    assert allocate([Coverage(frame), reversed_bidder]).bundles == [["a"], ["b", "c"]]
    assert allocate([Coverage(frame), Coverage(frame.iloc[[1, 2, 0]], [0, 0, 5])]).value == 7


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: select(f, 4), "from 0 to the 3 items"),
        (lambda f: select(f, 1.5), "whole number"),
        (lambda f: select(f), "give k"),
        (lambda f: select(f, 1, required=[0, 1]), "2 items are required"),
        (lambda f: select(f, 1, required=[0], excluded=[0]), "both required and excluded"),
        (lambda f: select(f, 3, excluded=[0]), "only 2 items"),
        (lambda f: select(f, 1, required=[-1]), "unknown items"),
        (lambda f: select(f, costs=[1, np.nan, 1], budget=2), "NaN"),
        (lambda f: select(f, costs=[3, 1, 1], budget=2, required=[0]), "required items cost"),
        (lambda f: select(f, 1, method="best"), "method must"),
        (lambda f: select(lambda X: X[:, 0] * np.nan, 1, items=3), "NaN"),
        (lambda f: allocate([f, Coverage(np.eye(4))]), "different items"),
        (lambda f: allocate([f, f], caps=[1]), "caps must"),
        (lambda f: allocate([]), "no bidders"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call(Coverage(np.eye(3)))
