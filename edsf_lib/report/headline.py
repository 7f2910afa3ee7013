"""The picture on the book's first page and in the README, drawn from the chapters' records."""

import io
import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from edsf_lib.documents.compare import published_errors
from edsf_lib.io.files import write_atomically
from edsf_lib.report.colours import look
from edsf_lib.report.plots import panels
from edsf_lib.report.scorecard import Result

PICTURE = "book/static/errors.png"
_CHAPTERS = ("coverage", "cut", "better_learning")  # the chapters that it draws on
_TASKS = [
    "small coverage\np = 0.1",
    "small coverage\np = 0.3",
    "small coverage\np = 0.5",
    "large coverage",
    "graph cut",
]
_LEGEND = {
    "published": "the paper's EDSF, as published",
    "paper's recipe": "the paper's EDSF, our rerun",
    "EDSFRegressor": "our EDSFRegressor",
}
_BAR_WIDTH = 0.27


def headline_errors(results: Mapping[str, Result]) -> pd.DataFrame:
    """The mean test errors that the chapters' tables show, with a row for each of the paper's tasks."""
    coverage, cut, better = (results[name].record["metrics"] for name in _CHAPTERS)
    rerun = [coverage[f"edsf_{task}"] for task in ("0.1", "0.3", "0.5", "large")]
    return pd.DataFrame(
        {
            "published": published_errors().loc["published EDSF"],
            "paper's recipe": [*rerun, cut["edsf_loss"]],
            "EDSFRegressor": [better[task] for task in ("p1", "p3", "p5", "large", "cut")],
        }
    )


def redraw_headline(root: Path, results: Mapping[str, Result]) -> None:
    """If its chapters are among the results. The PNG holds its numbers too, so a test can tell if it is out of date."""
    if not results.keys() >= set(_CHAPTERS):
        return
    errors, (figure, ax) = headline_errors(results), panels(height=2.7)
    places = np.arange(len(errors))
    for offset, (model, heights) in enumerate(errors.items(), -1):
        colour = look(model)["color"]
        bars = ax.bar(places + offset * _BAR_WIDTH, heights, _BAR_WIDTH, label=_LEGEND[model], color=colour)
        ax.bar_label(bars, fmt="%.2f", fontsize=8)
    ax.set(xticks=places, xticklabels=_TASKS, ylabel="mean error on unseen sets")
    ax.margins(y=0.1)
    figure.legend(loc="outside upper center", ncols=len(_LEGEND))
    png = io.BytesIO()
    figure.savefig(png, format="png", metadata={"Software": None, "Description": json.dumps(errors.to_dict("list"))})
    write_atomically(root / PICTURE, png.getvalue())
