import numpy as np
import pytest

from edsf_lib import compare
from edsf_lib.documents.tasks import PAPER_TASKS, paper_split
from edsf_lib.functions.sampling import stream


def zero(X, y):
    return lambda rows: np.zeros(len(rows))


def mean_as_a_column(X, y):
    return lambda rows: np.full((len(rows), 1), y.mean())


def test_errors_stand_beside_the_published_ones():
    table = compare({"zero": zero, "mean": mean_as_a_column}, trials=2)
    assert list(table.index) == ["zero", "mean", "published EDSF", "published DSF"]
    assert table.loc["published EDSF"].tolist() == [1.1127, 1.0913, 0.9852, 5.3377, 4.6309]
    for task, draw in PAPER_TASKS.items():
        streams = [stream(0, task, trial) for trial in range(2)]
        splits = [paper_split(f := draw(rng), f.n_items, rng) for rng in streams]
        assert table.loc["zero", task] == pytest.approx(np.mean([data.y_test for data in splits]))
        assert table.loc["mean", task] == pytest.approx(np.mean([abs(d.y_test - d.y_train.mean()) for d in splits]))


@pytest.mark.parametrize(
    ("learners", "task", "message"),
    [
        (zero, "cut", "by name"),
        ({"mine": zero}, "cuts", "tasks must be"),
        ({"mine": lambda X, y: 3}, "cut", "'mine' must return a function"),
        ({"mine": lambda X, y: lambda rows: rows}, "cut", "one value for each"),
        ({"mine": lambda X, y: lambda rows: np.nan * rows[:, 0]}, "cut", "NaN"),
    ],
)
def test_a_faulty_learner_is_named(learners, task, message):
    with pytest.raises((TypeError, ValueError), match=message):
        compare(learners, trials=1, tasks=[task])


def test_learners_may_differ_by_task():
    def learners(task):
        level = {"p = 0.1": 0.0, "cut": 1e6}[task]
        return {"flat": lambda X, y: lambda sets: np.full(len(sets), level)}

    table = compare(learners, trials=1, tasks=["p = 0.1", "cut"], samples=20)
    assert table.loc["flat", "p = 0.1"] <= 100 and table.loc["flat", "cut"] > 0.99e6
