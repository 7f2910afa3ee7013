"""A reader's learners on the paper's five tasks, beside the published errors."""

from collections.abc import Callable, Iterable, Mapping
from inspect import signature
from time import process_time
from typing import Any

import numpy as np
import pandas as pd

from edsf_lib.documents.published import published
from edsf_lib.documents.tasks import PAPER_SAMPLES, PAPER_TASKS, paper_split
from edsf_lib.functions.sampling import stream
from edsf_lib.runs.trials import run_trials


def published_errors() -> pd.DataFrame:
    """The paper's test errors: a row for each model, and a column for each task. It gives none for the DSF's cut."""
    small, large = published("edsf.table.1"), published("edsf.table.3").set_index("model").test_l1_mean
    rows = {
        "published EDSF": [*small.edsf_test_l1, large["EDSF"], published("edsf.text.cut-loss")["test_loss_mean"]],
        "published DSF": [*small.dsf_test_l1, large["DSF"], np.nan],
    }
    return pd.DataFrame.from_dict(rows, orient="index", columns=list(PAPER_TASKS))


def learn_task(
    learner: str, fit: Callable, task: str, draw: Callable, trial: int, seed: int, samples: int
) -> dict[str, float]:
    rng = stream(seed, task, trial)
    f = draw(rng)
    data = paper_split(f, f.n_items, rng, samples)
    start = process_time()
    predict = fit(data.X_train, data.y_train)
    seconds = process_time() - start
    if not callable(predict):
        raise TypeError(f"{learner!r} must return a function predict(X), got {type(predict).__name__}")
    found: Any = predict(data.X_test)
    predicted = np.asarray(found.numpy(force=True) if hasattr(found, "detach") else found, dtype=float)
    if predicted.shape not in (data.y_test.shape, (len(data.y_test), 1)):
        raise ValueError(
            f"{learner!r} must predict one value for each of {len(data.y_test)} sets, got {predicted.shape}"
        )
    if not np.isfinite(predicted).all():
        raise ValueError(f"{learner!r} predicted NaN or infinity on the task {task!r}")
    return {"error": np.abs(predicted.ravel() - data.y_test).mean(), "time": seconds}


def _learners_of(learners: Any, task: str) -> Mapping[str, Callable]:
    if callable(learners) and len(signature(learners).parameters) == 1:  # and so is not a lone fit(X, y)
        learners = learners(task)
    if not (isinstance(learners, Mapping) and learners and all(map(callable, learners.values()))):
        raise TypeError('give the learners by name, as in compare({"mine": fit})')
    return learners


def compare(
    learners: Mapping[str, Callable] | Callable[[str], Mapping[str, Callable]],
    trials: int = 10,
    *,
    tasks: Iterable[str] | Mapping[str, Callable] = tuple(PAPER_TASKS),
    samples: int = PAPER_SAMPLES,
    seed: int = 0,
    each_trial: bool = False,
) -> pd.DataFrame:
    """The mean test L1 error of each learner (rows) on each task (columns), above the published errors.

    A learner is a function fit(X, y) that returns predict(X). Each trial draws a function and `samples` sets,
    of which 80% train, and gives every learner the same. Trials run side by side and are cached, as in
    `run_trials`. With `each_trial` the result has a row for each instead: learner, task, trial, error and time.
    `tasks` names some of the paper's, or maps names to functions that draw a set function from a generator.
    Where learners are tuned for each task, `learners` may be a function from a task's name to them.

    >>> from sklearn.linear_model import Ridge
    >>> table = compare({"ridge": lambda X, y: Ridge().fit(X, y).predict}, trials=2)
    >>> list(table.index), list(table.columns)
    (['ridge', 'published EDSF', 'published DSF'], ['p = 0.1', 'p = 0.3', 'p = 0.5', 'large', 'cut'])
    """
    draws = dict(tasks) if isinstance(tasks, Mapping) else {task: PAPER_TASKS.get(task) for task in tasks}
    if not draws or not all(map(callable, draws.values())):
        raise ValueError(f"tasks must be some of {list(PAPER_TASKS)}, got {list(draws)}")
    if trials < 1:
        raise ValueError(f"trials must be at least 1, got {trials}")
    cases = [
        {"learner": name, "task": task, "trial": trial, "fit": fit, "draw": draw, "seed": seed, "samples": samples}
        for task, draw in draws.items()
        for name, fit in _learners_of(learners, task).items()
        for trial in range(trials)
    ]
    results = run_trials(learn_task, cases).drop(columns=["fit", "draw", "seed", "samples"])
    if each_trial:
        return results
    means = results.pivot_table("error", "learner", "task", sort=False)
    theirs = published_errors()[[task for task, draw in draws.items() if draw is PAPER_TASKS.get(task)]]
    return pd.concat([means, theirs]).dropna(how="all").rename_axis(index="learner", columns="task")
