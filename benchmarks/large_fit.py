"""EDSFRegressor on 100,000 rows of 1,000 sparse items."""

from measure import duration, peak_memory, report, timed  # isort: skip

import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge

from edsf_lib import EDSFRegressor
from edsf_lib.documents.tasks import random_coverage

rng = np.random.default_rng(73)
sizes = rng.integers(1, 41, 105_000)
members = np.concatenate([np.sort(rng.choice(1000, size, replace=False)) for size in sizes])
X = sparse.csr_array((np.ones(len(members)), members, np.append(0, sizes.cumsum())))
y = random_coverage(1000, 500, 0.02, rng)(X)
rows = []
for model in (EDSFRegressor(random_state=0), Ridge()):
    seconds, _ = timed(lambda model=model: model.fit(X[5000:], y[5000:]))
    error = abs(model.predict(X[:5000]) - y[:5000]).mean()
    rows.append({"model": f"`{type(model).__name__}`", "fit": duration(seconds), "test L1 error": f"{error:.2f}"})
report("large_fit", rows, f"Peak memory of the whole process: {peak_memory()}.")
