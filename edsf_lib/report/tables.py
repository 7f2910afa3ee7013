"""Result tables that say whose numbers they hold."""

import pandas as pd


def under_published(published: pd.DataFrame, ours: pd.DataFrame) -> pd.DataFrame:
    """The published rows above those that we measured, with a first column that says which is which."""
    table = pd.concat({"published": published, "our run": ours}, names=["source", ours.index.name])
    return table[ours.columns]
