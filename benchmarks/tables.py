"""EDSFRegressor against ridge, boosting and a Gaussian process, on every CSV table in a folder.

Each table lists all subsets. 128 random non-empty sets train, and the other non-empty sets test.
"""

import sys
from functools import partial
from pathlib import Path

from measure import report  # isort: skip

import numpy as np
import pandas as pd

from edsf_lib import EDSFRegressor, read_table
from edsf_lib.documents.baselines.classical import CLASSICAL, fit_gaussian_process

METHODS = CLASSICAL | {
    "per item": partial(fit_gaussian_process, scale_per_item=True),
    "ours": lambda X, y: EDSFRegressor(random_state=0).fit(X, y).predict,
}
rows = []
for path in sorted(Path(sys.argv[1]).glob("*.csv")):
    X, y = (part.to_numpy(float) for part in read_table(path))
    trials = []
    for seed in range(80, 90):
        train, test = np.split(np.random.default_rng(seed).permutation(np.flatnonzero(X.any(1))), [128])
        trials.append({name: abs(fit(X[train], y[train])(X[test]) - y[test]).mean() for name, fit in METHODS.items()})
    errors = pd.DataFrame(trials).mean()
    usual = errors[list(CLASSICAL)]
    rows.append([path.stem, usual.idxmin(), errors.ours / usual.min(), errors.ours / errors.drop("ours").min()])
rows.append(["**geometric mean**", "", *np.exp(np.log([row[2:] for row in rows]).mean(0))])
columns = ["table", "best baseline", "our error / its error", "also against a length scale per item"]
report("tables", [dict(zip(columns, [name, best, f"{a:.2f}", f"{b:.2f}"])) for name, best, a, b in rows])
