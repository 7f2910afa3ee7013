"""The paper's recipe, and the default EDSFRegressor, against the recipe in plain torch."""

from functools import partial

from measure import duration, peak_memory, report, timed  # isort: skip

import networkx as nx
import numpy as np
import plain_torch

from edsf_lib import EDSFRegressor
from edsf_lib.documents.paper.recipe import fit_recipe
from edsf_lib.documents.tasks import cut_function, paper_split, random_coverage

rng = np.random.default_rng(70)
targets = {f"Table 1, p = {p}": random_coverage(16, 100, p, rng) for p in (0.1, 0.3, 0.5)}
targets |= {"Table 3": random_coverage(50, 1000, 0.2, rng), "cut": cut_function(nx.gnp_random_graph(50, 0.2, 70))}
plain_torch.fit(np.eye(4), np.ones(4), rng, steps=10)  # torch's optimisers import much on first use
fit_recipe(np.eye(4), np.ones(4), rng, steps=10)  # and ours compiles
rows = []
for name, f in targets.items():
    X, y, _, _ = paper_split(f, f.n_items, rng)
    plain, ours = (timed(partial(fit, X, y, np.random.default_rng(71)))[0] for fit in (plain_torch.fit, fit_recipe))
    regressor, _ = timed(partial(EDSFRegressor(random_state=0).fit, X, y))
    rows.append(
        {
            "data": name,
            "plain torch": duration(plain),
            "`fit_recipe`": duration(ours),
            "speed-up": f"{plain / ours:.1f}×",
            "`EDSFRegressor`": duration(regressor),
            "its speed-up": f"{plain / regressor:.1f}×",
        }
    )
report("recipe", rows, f"Peak memory of the whole process: {peak_memory()}.")
