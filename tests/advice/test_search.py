import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad
from scipy.stats import norm

from edsf_lib import Search
from edsf_lib.advice.search import NothingLeftError, _log_improvement
from edsf_lib.documents.real_functions import REAL_FUNCTIONS, real_function, regrets
from edsf_lib.functions.sampling import all_sets, stream

WEIGHTS = stream("search").normal(size=30)


def total(items):
    return WEIGHTS[items].sum()


def run(search, measure, count, batch=1):
    asked = []
    for _ in range(count // batch):
        for items in search.ask(batch):
            search.tell(items, measure(items))
            asked.append(items)
    return asked


@pytest.mark.parametrize("minimise", [False, True])
@pytest.mark.parametrize("batch", [1, 5])
def test_it_finds_what_chance_would_not(minimise, batch):
    run(search := Search(30, 4, minimise=minimise, random_state=0), total, 60, batch)
    optimum = np.sort(WEIGHTS)[:4].sum() if minimise else np.sort(WEIGHTS)[-4:].sum()
    assert search.best.value == total(search.best.items) and search.best.value / optimum > 0.95


@pytest.mark.parametrize("name", REAL_FUNCTIONS)
def test_it_beats_chance_on_real_functions(name):
    f, rng = real_function(name), stream(name)
    run(search := Search(f.n_items, random_state=0), lambda items: f(f.row(items)), 40)
    values = f(all_sets(f.n_items)[1:])
    chance = np.mean([regrets(rng.choice(values, 40), values)[-1] for _ in range(100)])
    assert values.argmax() < len(values) - 1 and regrets(search.measurements[1].to_numpy(), values)[-1] < chance


def test_it_copes_with_noise_failures_and_slips():
    rng, broken = stream("trouble"), int(WEIGHTS[:12].argmax())

    def measure(items):
        return None if broken in items else -999 if rng.random() < 0.03 else total(items) + rng.normal(0, 0.1)

    asked = run(search := Search(12, random_state=0), measure, 60)
    assert sum(broken in items for items in asked[30:]) < 10
    assert total(search.best.items) > 0.9 * np.delete(WEIGHTS[:12], broken).clip(min=0).sum()


@pytest.mark.parametrize(
    ("options", "count"),
    [({}, 32), ({"k": 2}, 10), ({"k": (1, 2)}, 15), ({"costs": [1, 1, 2, 2, 9], "budget": 3}, 10)],
)
def test_it_asks_for_each_allowed_set_once_and_then_says_so(options, count):
    search = Search(5, random_state=0, **options)
    asked = search.ask(2) + run(search, total, 6, batch=3) + search.ask(100)  # two stay pending
    assert len(asked) == len(set(map(tuple, asked))) == count
    with pytest.raises(NothingLeftError):
        search.ask()


def test_a_large_ground_set_under_a_budget():
    costs = stream("costs").uniform(1, 5, 300)
    search = Search(300, costs=costs, budget=20, random_state=0)
    assert all(costs[items].sum() <= 20 for items in run(search, len, 12))


def test_a_search_resumes_from_its_table():
    names = list("abcdefghijklmn")
    first, again, resumed = (Search(names, random_state=3) for _ in range(3))

    def measure(items):
        return None if len(items) == 3 else np.sin(total([names.index(item) for item in items]))

    assert run(first, measure, 21) == run(again, measure, 21)
    X, y = first.measurements
    resumed.tell_all(X.iloc[:, ::-1], y)
    assert resumed.best == first.best and resumed.ask(3) == first.ask(3)


def test_the_best_is_allowed_and_repeats_are_averaged():
    search = Search(["a", "b", "c"], k=1)
    assert search.best is None
    for items, value in [(["a", "b"], 99), (["a"], 5), (["a"], 1), (["b"], 4), (["c"], None)]:
        search.tell(items, value)
    assert search.best == (["b"], 4)


def test_the_expected_improvement_is_its_integral():
    for z in (-5, -0.5, 2):
        assert np.exp(_log_improvement(np.array(z))) == pytest.approx(
            quad(lambda t, z: t * norm.pdf(t - z), 0, 20, z)[0], 1e-4
        )
    assert (np.diff(_log_improvement(np.linspace(-60, 9, 200))) > 0).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Search(3, costs=[1, 1, 1]), "need a budget"),
        (lambda: Search(3, (2, 3), [2, 2, 2], 3), "no set meets"),
        (lambda: Search(3).ask(0), "whole number"),
        (lambda: Search(3).tell([5], 1), "unknown items"),
        (lambda: Search(3).tell([0], np.inf), "infinite"),
        (lambda: Search(3).tell_all([[0, 2, 1]], [1]), "only 0 and 1"),
        (lambda: Search(3).tell_all([[0, 1, 1]], [1, 2]), "for each of 2 values"),
        (lambda: Search(["a"]).tell_all(pd.DataFrame({"b": [1]}), [1]), "unknown items"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()
