"""The made-up data on which the how-to notebooks run when they are given no table."""

import numpy as np
import pandas as pd

from edsf_lib.functions.coverage import Coverage
from edsf_lib.functions.sampling import random_sets, stream

FLAVOURS = ["vanilla", "chocolate", "lemon", "mango", "mint", "coffee", "cherry", "coconut", "hazelnut", "peach"]
CUSTOMERS, TRIALS, TASTES = 200, 120, 4
NOISE = 2


def flavour_survey(seed: int) -> tuple[pd.DataFrame, pd.Series]:
    """Which flavours each customer likes, and their equal weights. Customers of one taste like much the same."""
    rng = stream(seed, "flavours")
    chances = rng.beta(0.5, 1, (TASTES, len(FLAVOURS))) * np.linspace(0.9, 0.3, len(FLAVOURS))
    likes = rng.random((CUSTOMERS, len(FLAVOURS))) < chances[rng.integers(TASTES, size=CUSTOMERS)]
    return pd.DataFrame(likes.astype(int), columns=FLAVOURS), pd.Series(np.ones(CUSTOMERS))


def flavour_trials(seed: int) -> tuple[pd.DataFrame, pd.Series]:
    """Menus, and a noisy count of the customers who found a flavour that they like on each."""
    rng = stream(seed, "menus")
    X = pd.DataFrame(random_sets(TRIALS, len(FLAVOURS), rng), columns=FLAVOURS).astype(int)
    sales = Coverage(flavour_survey(seed)[0].T)(X) + rng.normal(0, NOISE, TRIALS)
    return X, pd.Series(sales.round(), name="value")
