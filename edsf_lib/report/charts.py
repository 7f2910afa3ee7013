"""Figures that a reader can explore. They hold all their data, so they need no kernel and no network."""

from collections.abc import Callable, Sequence
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from edsf_lib.functions.sampling import all_sets
from edsf_lib.report.colours import COLOURS

WIDTH, HEIGHT = 250, 220  # pixels, so that a chart fits a phone


def marginal_gains(f: Callable, names: Sequence[str]) -> Any:
    """A box to tick for each item. The title gives the set's value, and the bars what each item adds to the others."""
    sets = all_sets(len(names))
    rows = [
        {"set": mask, "item": name, "held": bool(row[i]), "value": float(f(row))}
        | {"gain": float(f(sets[mask | 1 << i]) - f(sets[mask & ~(1 << i)]))}
        for mask, row in enumerate(sets)
        for i, name in enumerate(names)
    ]
    boxes = [
        alt.param(f"has{i}", value=i == 0, bind=alt.binding_checkbox(name=f"{name} ")) for i, name in enumerate(names)
    ]
    chosen = " + ".join(f"has{i} * {1 << i}" for i in range(len(names)))
    table = pd.DataFrame(rows).assign(state=lambda t: np.where(t.held, "in the set", "not in it"))
    base = alt.Chart(table).transform_filter(f"datum.set == {chosen}")
    bars = base.mark_bar().encode(
        alt.X("gain:Q", title="what it adds to the others", scale=alt.Scale(domain=[0, table.gain.max()])),
        alt.Y("item:N", sort=list(names), title=None),
        alt.Color("state:N", title=None, scale=alt.Scale(domain=["in the set", "not in it"], range=COLOURS[:2])).legend(
            orient="bottom"
        ),
    )
    title = base.transform_aggregate(value="max(value)").transform_calculate(text="'The set is worth ' + datum.value")
    heading = title.mark_text(fontSize=14, fontWeight="bold").encode(
        text="text:N", x=alt.value(WIDTH / 2), y=alt.value(-12)
    )
    return (bars + heading).add_params(*boxes).properties(width=WIDTH, height=HEIGHT // 2)


def sliding_fit(fits: pd.DataFrame, slider: str) -> Any:
    """The columns `predicted` against `true`, at one value of the column `slider`, whose values are evenly spaced."""
    steps = np.unique(fits[slider]).tolist()
    bar = alt.binding_range(min=steps[0], max=steps[-1], step=steps[1] - steps[0], name=f"{slider} ")
    position = alt.param("position", value=steps[-1], bind=bar)
    ends = [0, float(fits[["true", "predicted"]].max().max())]
    x, y = (
        axis(f"{name}:Q", title=f"{name} value").scale(domain=ends)
        for axis, name in [(alt.X, "true"), (alt.Y, "predicted")]
    )
    points = alt.Chart(fits.round(3)).mark_circle(size=70, color=COLOURS[0]).encode(x, y, tooltip=list(fits))
    diagonal = alt.Chart(pd.DataFrame({"true": ends, "predicted": ends})).mark_line(color="grey", strokeWidth=1)
    chart = diagonal.encode(x, y) + points.transform_filter(alt.datum[slider] == position)
    return chart.add_params(position).properties(width=WIDTH, height=HEIGHT)
