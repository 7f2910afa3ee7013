"""The book's plotting style, and the plots that chapters share."""

from collections.abc import Iterable, Mapping
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from cycler import cycler
from matplotlib.figure import Figure

from edsf_lib.report.colours import COLOURS, look
from edsf_lib.runs.intervals import interval

LONGEST_NAME = 30  # characters on an axis
STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "font.size": 9.5,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "lines.markersize": 4,
    "savefig.facecolor": "white",  # an opaque ground stays legible in dark mode
    "savefig.dpi": 130,
    "text.parse_math": False,  # an item called $x_$ is a name
}


def panels(columns: int = 1, rows: int = 1, height: float = 2.9, **options: Any) -> tuple[Figure, Any]:
    """A figure of the page's width, and its axes."""
    mpl.rcParams.update(STYLE)
    figure = Figure(figsize=(7.6, height * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, **options)


def log_axis(axis: Any, ticks: Iterable[float] | None = None) -> None:
    """Make `ax.xaxis` or `ax.yaxis` logarithmic, with plain numbers as labels."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})
    if ticks is not None:
        axis.set_ticks(list(ticks))
    elif np.ptp(np.log10(axis.get_view_interval())) < 2.5:
        axis.set_major_locator(mpl.ticker.LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_locator(mpl.ticker.NullLocator())


def mean_lines(ax: Any, trials: pd.DataFrame, x: str, y: str, by: str) -> None:
    """One line of means per group, with 95% intervals held within the range of the trials."""
    for index, (name, group) in enumerate(trials.groupby(by, sort=False)):
        cells = group.groupby(x)[y]
        mean, half, style = cells.mean(), cells.agg(interval), look(name, index)
        ax.plot(mean, label=str(name), **style)
        band = np.maximum(mean - half, cells.min()), np.minimum(mean + half, cells.max())
        ax.fill_between(mean.index, *band, color=style["color"], alpha=0.15, linewidth=0)


def item_bars(table: pd.DataFrame, label: str) -> Figure:
    """A horizontal bar for each row and column."""
    figure, ax = panels(height=1.2 + 0.22 * len(table))
    width = 0.8 / table.shape[1]
    for number, (name, column) in enumerate(table.items()):
        ax.barh(np.arange(len(table)) - 0.4 + (number + 0.5) * width, column, width, label=name)
    ax.set(yticks=range(len(table)), yticklabels=[str(name)[:LONGEST_NAME] for name in table.index])
    ax.set(xlabel=label, ylabel="item")
    ax.ticklabel_format(axis="x", scilimits=(-9, 15), useOffset=False)
    ax.invert_yaxis()
    if table.shape[1] > 1:
        ax.legend()
    return figure


def legend_below(figure: Figure, columns: int = 4, **options: Any) -> None:
    entries = {label: handle for ax in figure.axes for handle, label in zip(*ax.get_legend_handles_labels())}
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns, **options)


def training_run(runs: Mapping[str, Mapping[str, Any]]) -> Figure:
    """The paper's three panels, for one or more fits: the loss, and predicted against true values."""
    figure, (curve, *scatters) = panels(3, height=2.8)
    for index, (name, run) in enumerate(runs.items()):
        style = look(name, index)
        curve.plot(*run["curve"], linewidth=0.8, color=style["color"])
        for ax, part in zip(scatters, ("train", "test")):
            ax.scatter(*run[f"{part}_points"], s=7, alpha=0.6, linewidths=0, label=name, **style)
            ax.set(title=f"{part} sets", xlabel="true value", ylabel="predicted value")
    for ax in scatters:
        ax.axline((0, 0), slope=1, color="grey", linewidth=0.6)
    curve.set(title="training loss", xlabel="step", ylabel="L1 loss")
    log_axis(curve.yaxis)
    legend_below(figure, markerscale=2.5)
    return figure
