import pickle
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from examples import KINDS, LINEAR, LINEAR_BOTH_WAYS, check_answers, seeds
from hypothesis import given, settings
from numba import njit
from scipy import sparse

from edsf_lib import Coverage, FacilityLocation, FeatureBased, SetFunction, allocate, select
from edsf_lib.functions.compiled import clock
from edsf_lib.functions.sampling import all_sets
from edsf_lib.solvers import methods

N = 7
SETS = all_sets(N)
SIZES = SETS.sum(1)
BRUTE_FORCE_OFF = patch.object(methods, "MAX_ENUMERATED_CELLS", 0)


def random_limits(rng, has_target=False):
    """Options of `select`, which sets they allow, and each set's cost."""
    order = rng.permutation(N).tolist()
    options = {"required": order[: rng.integers(2)], "excluded": order[N - rng.integers(3) :]}
    allowed = SETS[:, options["required"]].all(1) & ~SETS[:, options["excluded"]].any(1)
    costs, has_budget = np.ones(N), rng.random() < 0.4
    if has_budget or (has_target and rng.random() < 0.5):
        options["costs"] = costs = rng.integers(0, 5, N) / 10
    if has_budget:
        options["budget"] = rng.integers(15) / 10
        allowed &= SETS @ costs <= options["budget"] + 1e-9
    options["quotas"] = [(np.flatnonzero(rng.random(N) < 0.4), int(rng.integers(3))) for _ in range(rng.integers(3))]
    for group, most in options["quotas"]:
        allowed &= SETS[:, group].sum(1) <= most
    least, most = sorted(rng.integers(N, size=2).tolist())
    options["k"], sizes = [
        (least, range(least + 1) if has_budget or has_target else [least]),
        (range(least, most + 1), range(least, most + 1)),
        ((least, most), range(least, most + 1)),
        (None if has_budget or has_target else (0, N), range(N + 1)),
    ][rng.integers(4)]
    return options, allowed & np.isin(SIZES, sizes), SETS @ costs


def mask(answer):
    return sum(2**item for item in answer.items)


@pytest.mark.parametrize("kind", KINDS)
@given(seeds)
def test_select_against_brute_force(kind, seed):
    rng = np.random.default_rng(seed)
    f, (options, allowed, _), minimise = KINDS[kind](N, rng), random_limits(rng), rng.random() < 0.3
    if not allowed.any():
        with pytest.raises(ValueError, match="k|budget|quotas"):
            select(f, **options)
        return
    sign, values = -1 if minimise else 1, f(SETS)
    noise = 1e-9 * np.abs(values).max() + 1e-300

    def solve(method):
        answer = select(f, minimise=minimise, method=method, **options)
        assert allowed[mask(answer)] and answer.value == pytest.approx(values[mask(answer)])
        assert sorted(answer.order) == answer.items
        prefixes = np.cumsum([0, *(2**item for item in answer.order)])
        assert answer.gains == pytest.approx(np.diff(values[prefixes]), abs=noise)
        return sign * answer.value, -answer.lower_bound if minimise else answer.upper_bound

    linear = kind in (LINEAR_BOTH_WAYS if minimise else LINEAR)
    check_answers(solve, (sign * values[allowed]).max(), noise, linear, BRUTE_FORCE_OFF)


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=30)
@given(seeds)
def test_targets_against_brute_force(kind, seed):
    rng = np.random.default_rng(seed)
    f, (options, allowed, costs) = KINDS[kind](N, rng), random_limits(rng, has_target=True)
    sign, values = rng.choice([1, 1, -1]), f(SETS)
    options |= {"target": np.quantile(values, rng.random()), "minimise": sign < 0}
    allowed &= sign * (values - options["target"]) >= -1e-13 * np.abs(values).max()
    if not allowed.any():
        with pytest.raises(ValueError, match="target|k|budget|quotas"):
            select(f, **options)
        return
    linear = kind in (LINEAR if sign > 0 else LINEAR_BOTH_WAYS)

    def solve(method):
        try:
            answer = select(f, method=method, **options)
        except ValueError as error:
            assert "no set was found" in str(error)  # which claims no proof
            return -np.inf, np.inf
        assert allowed[mask(answer)] and answer.cost == pytest.approx(costs[mask(answer)])
        return -answer.cost, -answer.lower_bound

    check_answers(solve, -costs[allowed].min(), 1e-9, linear, BRUTE_FORCE_OFF)


@pytest.mark.parametrize("kind", ["coverage", "facilities", "bids", "roots", "table", "cut"])
@settings(max_examples=25)
@given(seeds)
def test_runners_up_against_brute_force(kind, seed):
    rng = np.random.default_rng(seed)
    f, (options, allowed, _) = KINDS[kind](N, rng), random_limits(rng)
    expected = np.sort(f(SETS)[allowed])[::-1][:4]
    for method, exact in [("auto", True), ("highs", kind in LINEAR), ("search", False), ("greedy", False)]:
        if not allowed.any():
            return
        with patch.object(methods, "MAX_ENUMERATED_CELLS", 1e6 * (method == "auto")):
            best = select(f, top=4, method=method.replace("highs", "auto"), **options)
        ranked = [best, *best.runners_up]
        values = [answer.value for answer in ranked]
        assert allowed[list(map(mask, ranked))].all() and len(set(map(mask, ranked))) == len(ranked)
        assert (np.diff(values) <= 1e-9).all()
        assert all(answer.upper_bound >= value - 1e-9 for answer, value in zip(ranked, expected, strict=False))
        assert not exact or (values == pytest.approx(expected) and all(answer.proved for answer in ranked))


def test_a_conflict_names_its_constraints_and_no_others():
    f, quotas = Coverage(np.eye(6)), [([4, 5], 2), ([0, 1, 2], 1), ([3, 4, 5], 1)]
    with pytest.raises(ValueError, match=r"together: k = 3, quotas\[1\], quotas\[2\]$"):
        select(f, 3, quotas=quotas, required=[0])
    with pytest.raises(ValueError, match="no set reaches the target of 5 under k = 4: none passes 4"):
        select(f, 4, target=5)


def test_order_and_gains_by_hand():
    best = select(Coverage([[1, 0, 0, 0], [0, 1, 1, 1], [0, 1, 0, 0]], names="abc"), 2, top=2)
    assert (best.items, best.order, best.gains) == (["a", "b"], ["b", "a"], [3, 1])
    assert repr(best.runners_up) == "[Selection(items=['b', 'c'], value=3.0, upper_bound=3.0)]"
    assert pickle.loads(pickle.dumps(best)) == best


def test_a_large_offset_proves_nothing():
    f = SetFunction(lambda X: 1e9 + X @ [0.3, 0.2, 0.2] + 0.5 * X[:, 1] * X[:, 2], 3, monotone=True)
    assert select(f, 2).value - 1e9 == pytest.approx(0.9, abs=1e-6)
    assert select(f, 2, method="greedy").upper_bound - 1e9 >= 0.9


def test_a_harmful_item_is_left_out_under_a_budget():
    best = select(lambda X: X @ [5, 4, 3, 2] - 6 * X[:, 0] * X[:, 3], costs=[1] * 4, budget=4, items=4)
    assert (best.items, best.value) == ([0, 1, 2], 12)


def test_search_finds_a_package_that_greedy_never_starts_on():
    def f(X):
        return 0.1 * X[:, :10].sum(1) + 10 * X[:, 20:25].min(1)

    assert select(f, 5, items=40, method="search").items == [20, 21, 22, 23, 24]


@pytest.mark.parametrize("method", ["greedy", "search", "auto"])
def test_no_set_is_evaluated_twice(method):
    f, asked = KINDS["table"](12, np.random.default_rng(0)), []

    def counted(X):
        asked.extend(row.tobytes() for row in X)
        return f(X)

    for solve in (
        lambda: select(counted, 4, items=12, top=2, method=method),
        lambda: allocate([counted, f], method=method),
    ):
        asked.clear()
        solve()
        assert len(asked) == len(set(asked)) > 20


def test_a_slow_callable_shows_progress_and_is_cut_short(monkeypatch, capsys):
    now, weights = [0.0], np.random.default_rng(0).random(18)

    def slow(X):
        now[0] += len(X)
        return np.sin(X @ weights)

    for module in ("callables", "incumbent"):
        monkeypatch.setattr(f"edsf_lib.solvers.{module}.clock", lambda: now[0])
    answer = select(slow, 9, items=18, time_limit=200)
    assert now[0] < 250 and not answer.proved and "evaluated" in capsys.readouterr().err


def test_the_clock_skips_what_numba_spends(monkeypatch):
    monkeypatch.setattr("edsf_lib.functions.compiled.monotonic", lambda: 0)
    before = clock()
    njit(lambda x: x + 1)(1)
    assert clock() < before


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


@pytest.mark.parametrize("kind", [Coverage, FacilityLocation, FeatureBased])
def test_lazy_greedy_matches_the_plain_one(kind):
    f = kind(np.random.default_rng(0).random((300, 40)) ** 6)
    assert select(f, 25, method="greedy").order == select(SetFunction(f, 300), 25, method="greedy").order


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
        (lambda f: select(f, (2, 1)), "a range or a pair"),
        (lambda f: select(f, 1, costs=[1, 1, 1]), "need a budget or a target"),
        (lambda f: select(f, budget=1), "needs costs"),
        (lambda f: select(f, costs=[1, 1, 1], budget=np.nan), "0 or more"),
        (lambda f: select(f, costs={0: 1, 1: 1}, budget=1), r"no entry for the items \[2\]"),
        (lambda f: select(f, 1, quotas=[([0], -1)]), "a quota is"),
        (lambda f: select(f, 1, top=0), "top must"),
        (lambda f: select(f, target=np.nan), "finite"),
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
