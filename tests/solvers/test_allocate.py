from itertools import product
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from examples import KINDS, LINEAR, check_answers, seeds
from hypothesis import given, settings

from edsf_lib import Bids, Coverage, SetFunction, allocate
from edsf_lib.functions.sampling import all_sets, indicator
from edsf_lib.solvers import allocation, market
from edsf_lib.solvers.allocation import UnprovedPaymentsWarning

N = 5
BRUTE_FORCE_OFF = patch.object(allocation, "EXACT_UP_TO", 0)


def random_market(kind, rng):
    count = int(rng.integers(1, 4))
    bidders = [KINDS[rng.choice(list(KINDS)) if kind == "mixed" else kind](N, rng) for _ in range(count)]
    return bidders, rng.integers(0, 5, count) if rng.random() < 0.5 else np.full(count, N)


def best_welfare(bidders, caps, assign_all=False):
    options = np.array(list(product(range(len(caps) + 1), repeat=N)))[:, None] == np.arange(len(caps))[:, None]
    options = options[(options.sum(2) <= caps).all(1) & (options.sum((1, 2)) >= assign_all * min(N, caps.sum()))]
    return np.max(sum(f(options[:, b]) for b, f in enumerate(bidders)))


@pytest.mark.parametrize("kind", [*KINDS, "mixed"])
@settings(max_examples=20)
@given(seeds)
def test_allocate_against_brute_force(kind, seed):
    bidders, caps = random_market(kind, rng := np.random.default_rng(seed))
    assign_all, noise = rng.random() < 0.5, 1e-9 * sum(np.abs(f(all_sets(N))).max() for f in bidders)

    def solve(method):
        with patch.multiple(market, OFFERS=4, ROUNDS=1):
            answer = allocate(bidders, caps, assign_all=assign_all, method=method)
        given_out = [item for bundle in answer.bundles for item in bundle]
        assert len(set(given_out)) == len(given_out)
        assert answer.value == pytest.approx(sum(f(indicator(b, N)) for f, b in zip(bidders, answer.bundles)))
        for f, bundle, cap in zip(bidders, answer.bundles, caps, strict=True):
            assert len(bundle) <= cap
            for item in set(range(N)) - set(given_out) if len(bundle) < cap else ():
                assert not assign_all and f(indicator([*bundle, item], N)) < f(indicator(bundle, N))
        return answer.value, answer.upper_bound

    check_answers(solve, best_welfare(bidders, caps, assign_all), noise, kind in LINEAR, BRUTE_FORCE_OFF)


@pytest.mark.parametrize("kind", ["bids", "coverage", "table"])
@settings(max_examples=20)
@given(seeds)
def test_payments_against_brute_force(kind, seed):
    bidders, caps = random_market(kind, np.random.default_rng(seed))
    deal = allocate(bidders, caps, payments=True)
    for b, (f, bundle) in enumerate(zip(bidders, deal.bundles)):
        without = best_welfare(bidders[:b] + bidders[b + 1 :], np.delete(caps, b))
        assert deal.payments[b] == pytest.approx(without - deal.value + f(indicator(bundle, N)), abs=1e-9)
    assert deal.payments_proved


def test_one_item_goes_at_the_second_price():
    bidders = {name: Bids([(["vase"], price)], ["vase"]) for name, price in [("Ann", 7), ("Bob", 10), ("Cy", 4)]}
    deal = allocate(bidders, payments=True)
    assert deal.bundles == {"Ann": [], "Bob": ["vase"], "Cy": []} and deal.payments == {"Ann": 0, "Bob": 7, "Cy": 0}


def test_unproved_payments_say_so():
    bidders = [KINDS["table"](8, np.random.default_rng(seed)) for seed in range(3)]
    with pytest.warns(UnprovedPaymentsWarning):
        assert allocate(bidders, payments=True, method="greedy").payments_proved is False


def test_caps_are_matched_by_name():
    bidders = {"Ann": Coverage(np.eye(3)), "Bob": Coverage(np.eye(3))}
    for caps in ({"Bob": 2, "Ann": 1}, pd.Series({"Bob": 2, "Ann": 1})):
        assert list(map(len, allocate(bidders, caps).bundles.values())) == [1, 2]
    assert list(map(len, allocate(list(bidders.values()), pd.Series([2, 1], [1, 0])).bundles)) == [1, 2]
    with pytest.raises(ValueError, match="unknown bidders"):
        allocate(bidders, {"Ann": 1, "Cy": 2})


def test_the_bound_knows_the_caps():
    weights = np.random.default_rng(0).random(80)
    deal = allocate([SetFunction(lambda X: X @ weights, 80, monotone=True, submodular=True)] * 4, caps=2)
    assert deal.upper_bound == deal.value == pytest.approx(np.sort(weights)[-8:].sum())


@pytest.mark.parametrize("seed", range(3))
def test_search_finds_the_packages_of_callables(seed):
    rng = np.random.default_rng(seed)
    packages = [[rng.choice(30, rng.integers(3, 7), replace=False) for _ in range(4)] for _ in range(5)]
    bidders = [Bids([(items, len(items) * rng.uniform(1, 2)) for items in own], 30) for own in packages]
    options = np.array(list(product(range(5), repeat=5)))  # one package each, or none
    rows = np.array([[indicator(items, 30) for items in [*own, []]] for own in packages])[np.arange(5), options]
    optimum = market.welfare(bidders, rows[rows.sum(1).max(1) <= 1]).max()
    exact, searched = allocate(bidders), allocate([SetFunction(f, 30) for f in bidders], time_limit=100)
    assert (exact.value, exact.upper_bound, searched.value) == pytest.approx((optimum,) * 3)


def test_dynamic_programme_and_highs_agree_on_eleven_items():
    rng = np.random.default_rng(3)
    bidders = [Coverage(rng.random((11, 40)) < p) for p in (0.1, 0.2, 0.3, 0.2)]
    with BRUTE_FORCE_OFF:
        by_highs = allocate(bidders, time_limit=120)
    assert allocate(bidders).value == by_highs.value == by_highs.upper_bound
