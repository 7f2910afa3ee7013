import numpy as np
import pytest
from examples import KINDS

from edsf_lib import Bids, SetFunction, allocate, auction
from edsf_lib.documents.spectrum import gsvm, lsvm
from edsf_lib.documents.tasks import random_coverage
from edsf_lib.functions.sampling import all_sets, stream
from edsf_lib.solvers.subsets import without_each


def honest_auction(bidders, queries, caps):
    """Runs one on bidders that hide all but their answers, and checks the rules."""
    answers = [[] for _ in bidders]

    def hidden(f, asked):
        return SetFunction(lambda X: (asked.extend(map(f.members, X)), f(X))[1], f.n_items)

    deal = auction(list(map(hidden, bidders, answers)), queries, caps, random_state=0)
    sold = sum(deal.bundles, [])
    assert len(sold) == len(set(sold))
    assert deal.value == pytest.approx(sum(f(f.row(bundle)) for f, bundle in zip(bidders, deal.bundles)))
    for asked, bundle, cap in zip(answers, deal.bundles, caps, strict=True):
        assert len(set(map(tuple, asked))) == len(asked) <= queries and bundle in asked and max(map(len, asked)) <= cap
    return deal


def test_the_value_models_are_the_published_ones():
    assert (gsvm(1).optimum(), lsvm(1).optimum()) == pytest.approx((487.216442, 522.899366), abs=1e-6)
    everything = [489.140473, 164.769406, 163.213362, 198.929777, 268.544885, 186.360794]
    assert [f(np.ones(18)) for f in lsvm(1).bidders] == pytest.approx(everything, abs=1e-6)


@pytest.mark.parametrize("model", [gsvm, lsvm])
def test_it_is_efficient_on_spectrum(model):
    market = model(300)
    assert honest_auction(market.bidders, 100, market.caps).value > 0.98 * market.optimum()


@pytest.mark.parametrize("kind", ["coverage", "bids", "table", "cut"])
@pytest.mark.parametrize("queries", [1, 2, 7, 32])
def test_the_rules_hold_for_any_bidders_and_enough_queries_give_the_optimum(kind, queries):
    bidders, caps = [KINDS[kind](5, stream(kind, number)) for number in range(3)], [5, 2, 0]
    deal, optimum = honest_auction(bidders, queries, caps), allocate(bidders, caps).value
    assert deal.value == pytest.approx(optimum) if queries == 32 else deal.value <= optimum + 1e-9


def test_items_that_count_only_in_company_are_not_set_aside():
    items = list("abcdef")
    bidders = {"Ann": Bids([(["a"], 3), (["b", "c"], 10)], items), "Bob": Bids([(["a"], 2), (["a", "f"], 6)], items)}
    assert auction(bidders, 64, random_state=0).value == 16


def test_it_runs_beyond_the_tables_and_repeats_itself():
    bidders = [random_coverage(22, 100, p, stream("wide", p)) for p in (0.04, 0.08)]
    deal = honest_auction(bidders, 24, [22, 22])
    assert deal.value > 0.85 * allocate(bidders).value and deal == auction(bidders, 24, random_state=0)


def test_the_tables_without_each_bidder():
    offers = [(np.arange(16), stream("offers", number).random(16)) for number in range(3)]
    for number, table in enumerate(without_each(offers, np.zeros(16))):
        (_, a), (_, b) = offers[:number] + offers[number + 1 :]
        pairs = [(s, t) for s in range(16) for t in range(16) if not s & t]
        assert table == pytest.approx(
            [max(a[s] + b[t] for s, t in pairs if not (s | t) & ~m) for m in range(len(all_sets(4)))]
        )
