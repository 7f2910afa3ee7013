# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Plotting a sweep
#
# How does a metric change across a [sweep](../book/sweeps.md)? This page plots any `results.csv`:
#
# ```text
# edsf run sweep_results -p results runs/r_sweep/results.csv -p x r_values -p y soft_loss -p by ""
# ```
#
# With no file it runs the example welfare sweep, and plots that.

# %% tags=["parameters"]
results = ""  # a sweep's results.csv, or nothing for the example; a file
x = "samples"  # the column on the horizontal axis
y = "edsf_efficiency"  # the metric on the vertical axis
by = "universes"  # the column that separates the lines, or nothing
seed = 0  # the example's seed; 0..1e9
device = "cpu"  # where the example trains
profile = "paper"  # quick shortens the example's training; one of paper, quick

# %% tags=["hide-input"]
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
import yaml

from edsf_lib import Chapter
from edsf_lib.report.plots import mean_lines, panels
from edsf_lib.runs.parameters import unknown
from edsf_lib.shipped import NOTEBOOKS

chapter = Chapter("sweep_results", globals())

# %% tags=["hide-input"]
if results:
    runs = pd.read_csv(results)
else:
    example = yaml.safe_load((NOTEBOOKS / "sweeps" / "welfare.yml").read_text())
    example["parameters"] |= {"seed": seed, "device": device}
    if profile == "quick":
        example["parameters"] |= {"instances": 1, "steps": 50, "ascent_steps": 50}
        example["grid"] = {"universes": [50], "samples": [8, 64]}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "sweep.yml").write_text(yaml.safe_dump(example))
        subprocess.run(
            [sys.executable, "-m", "edsf_lib", "sweep", "sweep.yml", "--out", "."],
            cwd=folder,
            capture_output=True,
            check=True,
        )
        runs = pd.read_csv(Path(folder, "results.csv"))

# %% tags=["hide-input"]
for column in filter(None, (x, y, by)):
    if column not in runs:
        raise unknown("column", column, runs)
done = runs[runs.status == "ok"].copy()
for column in filter(None, (x, by)):
    if (
        (
            numbers := pd.to_numeric(
                done[column].astype(str).str.strip("[]"), errors="coerce"
            )
        )
        .notna()
        .all()
    ):
        done[column] = numbers  # a list of one number is that number
done["line"] = [f"{by} = {entry}" for entry in done[by]] if by else y
figure, ax = panels()
mean_lines(ax, done, x, y, "line")
ax.set(xlabel=x, ylabel=y)
ax.legend()
chapter.figure(
    figure,
    "Means over the remaining columns, with 95% intervals where there are several runs.",
    f"Lines of {y} against {x}.",
)
chapter.table(
    runs[[*dict.fromkeys(filter(None, (by, x, y))), "status", "seconds"]].head(20),
    "The first runs.",
)
chapter.finish(
    f"{len(done)} of {len(runs)} runs succeeded, and {y} runs from {done[y].min():.3g} to {done[y].max():.3g}.",
    {"lowest": done[y].min(), "highest": done[y].max()},
    runs=runs,
)
