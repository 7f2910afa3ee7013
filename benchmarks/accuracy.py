"""EDSFRegressor against standard learners, on real set functions in a folder: games.npz, tables/ and lab/."""

import sys
from functools import partial
from pathlib import Path

from measure import report  # isort: skip

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import GroupKFold

from edsf_lib import EDSFRegressor, read_table, run_trials
from edsf_lib.documents.baselines.classical import CLASSICAL, fit_gaussian_process
from edsf_lib.functions.sampling import all_sets
from edsf_lib.runs.trials import grid

BASELINES = CLASSICAL | {"process per item": partial(fit_gaussian_process, scale_per_item=True)}
TRAINING_SETS, SEEDS = 128, range(80, 88)
LEAST_RATIO = 0.1  # in a mean, so that one function that is learned exactly cannot carry it
folder = Path(sys.argv[1])


def split(source, name, seed):
    """128 random non-empty sets train, and the other non-empty sets test."""
    if source == "games":
        y = np.load(folder / "games.npz")[name].astype(float)
        X = all_sets(len(y).bit_length() - 1).astype(float)
    else:
        X, y = (part.to_numpy(float) for part in read_table(folder / "tables" / f"{name}.csv"))
    train, test = np.split(np.random.default_rng(seed).permutation(np.flatnonzero(X.any(1))), [TRAINING_SETS])
    return X[train], y[train], X[test], y[test]


def theirs(source, name, seed):
    X, y, sets, truth = split(source, name, seed)
    return {method: abs(fit(X, y)(sets) - truth).mean() for method, fit in BASELINES.items()}


def ours(source, name, seed):
    X, y, sets, truth = split(source, name, seed)
    mean, std = EDSFRegressor(random_state=0).fit(X, y).predict(sets, return_std=True)
    return {"error": abs(mean - truth).mean(), "held": (abs(mean - truth) <= 1.645 * std).mean()}


def complete_functions(source, names):
    cases = grid(source=[source], name=names, seed=SEEDS)
    rivals, own = (run_trials(trial, cases).groupby("name").mean(numeric_only=True) for trial in (theirs, ours))
    ratios = own.error / rivals[list(BASELINES)].min(axis=1)
    rows = [[name, rivals.loc[name, list(BASELINES)].idxmin(), ratios[name], own.held[name]] for name in names]
    rows.append(["**mean**", "", np.exp(np.log(ratios.clip(lower=LEAST_RATIO)).mean()), own.held.mean()])
    columns = ["function", "best baseline", "our error / its error", "values inside our 90% interval"]
    table = [dict(zip(columns, [name, best, f"{ratio:.2f}", f"{held:.0%}"])) for name, best, ratio, held in rows]
    report(source, table, f"The median ratio is {ratios.median():.2f}.")


def laboratory(name, fold):
    path = folder / "lab" / f"{name}.csv"
    columns = [column for column in pd.read_csv(path, nrows=0) if column.startswith("function")]
    X, y = (part.to_numpy(float) for part in read_table(path, columns))
    folds = GroupKFold(5, shuffle=True, random_state=80).split(X, y, X @ 2.0 ** np.arange(X.shape[1]))
    train, test = list(folds)[fold]
    models = {"ours": EDSFRegressor(random_state=0), "random forest": RandomForestRegressor(500, random_state=0)}
    return {key: abs(model.fit(X[train], y[train]).predict(X[test]) - y[test]).mean() for key, model in models.items()}


def stems(pattern):
    return sorted(path.stem for path in folder.glob(pattern))


complete_functions("games", sorted(np.load(folder / "games.npz")))
complete_functions("tables", stems("tables/*.csv"))
errors = run_trials(laboratory, grid(name=stems("lab/*.csv"), fold=range(5))).groupby("name")[["ours", "random forest"]]
report("lab", errors.mean().map("{:.2f}".format).rename_axis("table").reset_index().to_dict("records"))
