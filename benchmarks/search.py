"""Search against Optuna and random search, on the games in a folder's games.npz."""

import sys
import time
import warnings
from pathlib import Path

from measure import duration, report  # isort: skip

import numpy as np
import optuna

from edsf_lib import Search, run_trials
from edsf_lib.documents.real_functions import regrets
from edsf_lib.functions.sampling import all_sets
from edsf_lib.runs.intervals import interval
from edsf_lib.runs.trials import grid

MEASUREMENTS, FEWEST_ITEMS, K, SEEDS = 50, 12, 5, range(80, 88)
games = dict(np.load(Path(sys.argv[1]) / "games.npz"))


def with_search(values, n, k, seed):
    search = Search(n, k or None, random_state=seed)
    for _ in range(MEASUREMENTS):
        [items] = search.ask()
        search.tell(items, values[sum(2**item for item in items)])
    return search.measurements[1].to_numpy()


def with_optuna(sampler, values, n, k, seed):
    def objective(trial):
        if k:  # the k items of highest score, so that every proposal has the right size
            items = np.argsort([trial.suggest_float(str(item), 0, 1) for item in range(n)])[-k:].tolist()
        else:
            items = [item for item in range(n) if trial.suggest_categorical(str(item), [False, True])]
        return values[sum(2**item for item in items)] if items else values[1:].min()

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        study = optuna.create_study(direction="maximize", sampler=getattr(optuna.samplers, sampler)(seed=seed))
        study.optimize(objective, MEASUREMENTS)
    return np.array([trial.value for trial in study.trials])


def one_run(k, method, name, seed):
    values, n = games[name].astype(float), len(games[name]).bit_length() - 1
    sizes, start, seed = all_sets(n).sum(1), time.process_time(), 100 * seed + names.index(name)
    found = with_search(values, n, k, seed) if method == "Search" else with_optuna(method, values, n, k, seed)
    return {"regret": regrets(found, values[sizes == k if k else sizes > 0])[-1], "time": time.process_time() - start}


names = [name for name, v in games.items() if len(v) >= 2**FEWEST_ITEMS and v[1:].argmax() < len(v) - 2]
methods = ["Search", "GPSampler", "TPESampler", "RandomSampler"]
runs, rows = run_trials(one_run, grid(k=[0, K], method=methods, name=names, seed=SEEDS)), []
for (k, method), group in runs.groupby(["k", "method"], sort=False):
    regret = f"{group.regret.mean():.3f} ± {interval(group.groupby('seed').regret.mean()):.3f}"
    rows.append({"size": k or "any", "method": method, "regret": regret, "a run": duration(group.time.median())})
report("search", rows, f"Means and 95% intervals over {len(SEEDS)} seeds, on {len(names)} games.")
