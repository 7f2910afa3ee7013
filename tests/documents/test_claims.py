"""Every check behind a verdict can pass, and can fail."""

import numpy as np
import pandas as pd
import pytest

from edsf_lib import Coverage, SetFunction
from edsf_lib.documents.claims import CHECKS
from edsf_lib.documents.paper import claims as paper
from edsf_lib.documents.paper import statements
from edsf_lib.documents.paper.constructions import g_component, submodular_construction
from edsf_lib.documents.thesis import claims as thesis
from edsf_lib.functions.network import ConcaveNetwork, Layer
from edsf_lib.functions.sampling import all_sets
from edsf_lib.report.scorecard import read_results
from edsf_lib.report.verdicts import number

PAIR = Coverage([[1, 1, 0], [0, 1, 1]])
ADDITIVE = Coverage(np.eye(2), [2, 2])
SHOES = ConcaveNetwork([Layer(np.eye(2), sizes=[2])])
FALLING = SetFunction(lambda X: -X.sum(-1), 2)
SQUARE = SetFunction(lambda X: X.sum(-1) ** 2, 2)
BOTH, RNG = np.ones(2), np.random.default_rng(0)
DECAY = 0.5 ** np.arange(20)


def log(**columns):
    return [pd.DataFrame(columns)]


def by_items(*counts):
    return pd.Series(counts, [8, 100])


def rebuilt(wrong, accuracy=95):
    return [np.r_[np.full(wrong, accuracy), np.full(1000 - wrong, 100)]]


# The arguments with which each check holds, and those with which it fails.
CASES = {
    paper.follows_truth: [([1, 1, 90], [10]), ([1, 3, 3], [10])],
    paper.stays_constant: [([True, True, False],), ([True, False],)],
    paper.has_cliff: [(pd.Series({8: 80, 16: 4}),), (pd.Series({1: 80, 8: 5, 16: 4}),)],
    paper.few_heads_suffice: [([1], [10], "a task"), ([9], [10], "a task")],
    paper.welfare_is_similar: [([100, 101], [100, 101]), ([90, 110], [100, 100])],
    paper.is_much_faster: [([1], [3]), ([1], [1.5])],
    paper.evaluations_stay_constant: [(by_items(1, 1), by_items(90, 1010)), (by_items(8, 100), by_items(90, 1010))],
    paper.solves_relaxation: [([99.5], [100]), ([100, 98], [100, 100])],
    statements.polymatroid_is_tight: [([PAIR], all_sets), ([PAIR, SHOES], all_sets)],
    statements.networks_are_submodular: [([PAIR],), ([SHOES],)],
    statements.components_are_dsfs: [([g_component(PAIR, BOTH)],), ([SHOES],)],
    statements.components_have_polytope_L: [
        ([(PAIR, BOTH, g_component(PAIR, BOTH))], all_sets),
        ([(PAIR, BOTH, ADDITIVE)], all_sets),
    ],
    statements.polytopes_intersect_in_polymatroid: [
        ([(PAIR, all_sets(2))], all_sets),
        ([(PAIR, all_sets(2)[:-1])], all_sets),
    ],
    statements.minimum_intersects_polymatroids: [
        ([(PAIR, ADDITIVE, PAIR)], all_sets),
        ([(PAIR, ADDITIVE, ADDITIVE)], all_sets),
    ],
    statements.construction_is_exact: [(submodular_construction, [PAIR]), (submodular_construction, [SHOES])],
    statements.are_monotone: [([SHOES],), ([FALLING],)],
    statements.are_concave: [([SHOES], RNG), ([SQUARE], RNG)],
    thesis.is_monotone: [(PAIR,), (FALLING,)],
    thesis.is_submodular: [(PAIR,), (SHOES,)],
    thesis.keeps_multilinear_ratio: [([0.64],), ([1, 0.63],)],
    thesis.keeps_sampling_ratio: [([0.41], [0.5]), ([0.39], [0.5])],
    thesis.has_stated_search_space: [(10**37,), (10**35,)],
    thesis.loss_approaches_zero: [([[6] + [0.001] * 50],), ([[6] + [0.1] * 50],)],
    thesis.rebuilds_sets: [(rebuilt(10), "thesis.figure.4.3"), (rebuilt(11), "thesis.figure.4.3")],
    thesis.rebuilds_most_of_each_set: [(rebuilt(1),), (rebuilt(1, 85),)],
    thesis.joint_loss_ends_low: [(log(train_loss=[1, 0.007]),), (log(train_loss=[0.007, 0.009]),)],
    thesis.validation_follows_training: [
        (log(train_loss=DECAY, val_loss=2 * DECAY),),
        (log(train_loss=DECAY, val_loss=DECAY + DECAY[::-1]),),
    ],
    thesis.rebuilding_loss_stays_low: [(log(ae_loss=[1, 0, 0]),), (log(ae_loss=[1, 1, 0]),)],
    thesis.predictor_converges_early: [(log(pp_loss=DECAY),), (log(pp_loss=[1] * 10 + [0]),)],
    thesis.errors_stay_in_range: [([np.array([-0.19, 0.14])],), ([np.array([0, 0.16])],)],
    thesis.every_set_improves: [([[1, 2]], [[2, 3]]), ([[1, 2]], [[9, 2]])],
}


@pytest.mark.parametrize("name", CHECKS)
def test_each_check_holds_on_one_case_and_fails_on_another(name):
    assert [CHECKS[name](*arguments).holds for arguments in CASES[CHECKS[name]]] == [True, False]


def test_the_paper_claims_nothing_of_one_head():
    assert not paper.few_heads_suffice([], [10], "a task").holds


def test_every_shipped_verdict_could_have_failed():
    verdicts = [judged for result in read_results().values() for judged in result.record["verdicts"].values()]
    assert len(verdicts) == 69 and all(judged["findings"] or judged["verdict"] == "redrawn" for judged in verdicts)
    for found in (finding for judged in verdicts for finding in judged["findings"]):
        if found["interval"] is None:
            assert found["check"] in CHECKS
            continue
        for ours in (found["control"], 2 * found["published"]):
            again = number("", found["published"], [ours, ours], found["check"], control=found["control"])
            assert again.verdict != "reproduced", found
