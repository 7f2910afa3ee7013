import re

import numpy as np
import pandas as pd
import pytest

from edsf_lib.advice.decisions import Advice, Question
from edsf_lib.advice.evidence import shape_evidence
from edsf_lib.advice.plain import Numbers, listed
from edsf_lib.advice.reach import Reach
from edsf_lib.advice.words import Words
from edsf_lib.functions.sampling import all_sets, random_sets, stream

TREES = pd.DataFrame(all_sets(4), columns=["ash", "elm", "oak", "yew"])


def advise(X, y, name="value", **question):
    y = pd.Series(np.asarray(y, float), X.index, name=name)
    advice = Advice(X, y, Question(**question))
    return advice, Words(advice, y, np.arange(len(y)) + 2).lead()


def for_bidders(**values):
    X = pd.concat({bidder: TREES.loc[given.index] for bidder, given in values.items()}, names=["bidder"]).droplevel(1)
    return X, pd.concat(values.values())


def test_measurements_come_first():
    y = np.array([0, 4, 8, 9, 6.0])[TREES.sum(axis=1)]
    y[[3, 12, 7, 11]] = 10, 8.5, 6, 6
    advice, lead = advise(TREES, y, k=2)
    assert advice.answer.recommended.items == advice.answer.best_measured.items == ["ash", "elm"]
    assert "take ash and elm. That set is measured at 10" in lead and "extrapolation" not in lead
    assert advice.measure_next(5) == []


@pytest.mark.parametrize("seed", range(4))
def test_no_recommendation_was_measured_worse_beyond_the_noise(seed):
    rng = stream("rough", seed)
    X, truth = pd.concat([TREES] * 3), TREES.sum(axis=1) + rng.normal(size=16)
    advice, _ = advise(X, np.tile(truth, 3) + rng.normal(0, 0.1, 48), k=2)
    choice, noise = advice.answer, advice.studies[""].noise
    assert noise == pytest.approx(0.1, rel=0.4) and choice.best_measured.value - choice.recommended.value < 2 * noise


def test_a_harmful_item_stays_out_of_the_budget():
    y = TREES @ [5, 4, 3, 2] - 6 * TREES.ash * TREES.yew
    advice, lead = advise(TREES, y, costs=dict.fromkeys(TREES, 1), budget=4)
    assert advice.answer.recommended.items == ["ash", "elm", "oak"] and "It costs 3 of the budget of 4." in lead
    assert "The runner-up really differs" in lead


@pytest.mark.parametrize("name", ["error", "Test loss", "runTime", "cost_usd", "RMSE"])
def test_a_value_named_like_a_cost_is_asked_about(name):
    with pytest.raises(ValueError, match="Set minimise"):
        advise(TREES, TREES @ [1, 2, 3, 4], name)


@pytest.mark.parametrize(
    ("name", "minimise", "items"), [("error", True, "ash"), ("time", False, "yew"), ("gloss", None, "yew")]
)
def test_the_direction(name, minimise, items):
    assert advise(TREES, TREES @ [1, 2, 3, 4], name, k=1, minimise=minimise)[0].answer.recommended.items == [items]


def test_a_weak_signal_is_said_first_and_the_runner_up_is_no_different():
    X = pd.DataFrame(random_sets(120, 7, rng := stream("weak")), columns=[*"abcdefg"])
    _, lead = advise(X, rng.normal(size=120))
    assert lead.startswith("The data barely tell sets apart") and "too close to tell apart" in lead


def test_extrapolation_and_slips_are_named():
    X = pd.DataFrame(all_sets(7), columns=[*"abcdefg"]).loc[lambda X: X.sum(axis=1) <= 3]
    y = (X @ np.arange(7.0)).mask(X.index == 3, -999)
    advice, lead = advise(X, y, k=5)
    assert "its size, 5, is outside the sizes seen (0 to 3)" in lead and "row 5 (-999)" in lead
    assert "No allowed set has been measured" in lead and advice.answer.recommended.items == [*"cdefg"]
    upcoming = [estimate.items for _, estimate in advice.measure_next(4)]
    assert upcoming[0] == [*"cdefg"] and len(set(map(tuple, upcoming))) == 4 and {*map(len, upcoming)} == {5}


def test_nothing_is_worth_nothing_to_a_bidder():
    north = pd.Series([45, 55, 95, 45, 85, 95, 130], range(1, 8))
    advice, lead = advise(*for_bidders(North=north, West=north[:-1] / 5))
    assert lead.startswith("North gets ash, elm") and advice.chosen["West"].value == 0
    assert advice.answer.value == pytest.approx(130, abs=1) and advice.studies["West"].item_gains().alone["elm"] == 11


def test_worth_alone_is_never_a_guess():
    advice, _ = advise(TREES[1:], TREES[1:] @ [1, 2, 3, -4] + 50)
    gains = advice.studies[""].item_gains()
    assert list(gains) == ["in company"] and gains["in company"].tolist() == pytest.approx([3, 2, 1, -4], abs=0.01)


def test_gains_in_company_are_for_sets_of_every_size():
    X = pd.DataFrame(all_sets(9), columns=[*"abcdefghi"])
    gains = advise(X, X.sum(axis=1).clip(upper=3))[0].studies[""].item_gains()
    assert gains["in company"].mean() < 0.3  # it is 1 beside two items or fewer, which is rare


def test_an_item_that_harms_everyone_stays_out():
    advice, lead = advise(*for_bidders(Ann=TREES @ [5, 1, 1, -2], Bob=TREES @ [1, 5, 5, -1]))
    assert "Ann gets ash; Bob gets elm and oak. Together that is worth 15. Nobody gets yew." in lead
    assert advise(*for_bidders(Ann=TREES @ [5, 1, 1, -2], Bob=TREES @ [1, 5, 4, -1]), cap=1)[0].answer.value == 10


@pytest.mark.parametrize(
    ("has_bidders", "question", "message"),
    [
        (True, {"k": 2}, "k does not apply"),
        (True, {"budget": 2, "costs": dict.fromkeys(TREES, 1)}, "costs does not apply"),
        (True, {"minimise": True}, "minimise does not apply"),
        (False, {"cap": 2}, "no bidder column"),
        (False, {"budget": 2}, "go together"),
        (False, {"k": 5}, "from 0 to the 4 items"),
        (False, {"budget": 2, "costs": {"ash": 1}}, "no entry for the items"),
    ],
)
def test_what_does_not_apply_is_refused(has_bidders, question, message):
    y = TREES.sum(axis=1)
    with pytest.raises(ValueError, match=message):
        advise(*(for_bidders(Ann=y) if has_bidders else (TREES, y)), **question)


def test_numbers_and_lists_are_plain():
    assert list(map(Numbers(5e6, "$"), [1234567.8, -20.2, -0.1])) == ["$1,234,568", "-$20", "$0"]
    assert Numbers(0.0003)(0.0000125) == "0.0000125" and Numbers(14.5, "%").give_or_take(31, 1e-9) == "31%"
    assert [listed(items) for items in ([], ["a"], ["a", "b", "c"])] == ["nothing", "a", "a, b and c"]
    assert re.search(r"29 and 10 more$", listed(range(40)))


def test_evidence_by_hand():
    evidence = shape_evidence(all_sets(2), np.array([0, 1, 2, 1.5]))
    assert evidence.to_numpy().tolist() == [[5, 1, 0.5, "mixed"], [2, 0, 0, "for"]]


def test_reach_by_hand():
    likes = pd.DataFrame([[1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1], [1, 0, 1]] * 20, columns=["ash", "elm", "oak"])
    reach = Reach(likes, pd.Series([1, 1, 2, 5, 1] * 20), 2)
    assert [found.value for found in reach.curve().values()] == [120, 180, 200] and reach.best.order == ["oak", "elm"]
    stability = reach.stability(50, stream(0))
    assert stability.sum() == pytest.approx(2) and stability.oak == 1 and stability.elm > 0.8


def test_a_tie_favours_no_item_in_the_bootstrap():
    stability = Reach(pd.DataFrame({"a": [1, 0], "b": [1, 0]}), pd.Series([1, 1]), 1).stability(100, stream(0))
    assert stability.tolist() == pytest.approx([0.5, 0.5], abs=0.15)
