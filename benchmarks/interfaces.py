"""The command line: a sweep against a shell loop over papermill, a long sweep, and a report on a user's table."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import duration, report, timed  # isort: skip

import nbformat
import numpy as np
import pandas as pd
import psutil
from nbformat.v4 import new_code_cell, new_notebook

from edsf_lib import EDSFRegressor, read_table, select
from edsf_lib.documents.tasks import random_coverage
from edsf_lib.functions.sampling import random_sets
from edsf_lib.io.records import MEDIA_TYPE
from edsf_lib.shipped import NOTEBOOKS

os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
folder = tempfile.TemporaryDirectory()
os.chdir(folder.name)
SHORT = {"steps": 200, "trials": 1}


def shell(command):
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"EDSF_CACHE": cache, "EDSF_JOBS": "1"}
        return timed(lambda: subprocess.run(command, shell=True, check=True, capture_output=True, env=environment))[0]


def sweep_command(runs, notebook="cut", parameters=SHORT):
    Path(f"{runs}.yml").write_text(
        f"notebook: {notebook}\nparameters: {parameters}\ngrid:\n  seed: {list(range(runs))}"
    )
    return f"edsf sweep {runs}.yml --out {runs}"


def against_a_loop():
    options = " ".join(f"-p {name} {value}" for name, value in SHORT.items())
    loop = shell(
        f"for s in $(seq 0 39); do papermill '{NOTEBOOKS}/cut.ipynb' $s.ipynb {options} -p seed $s || exit; done"
    )
    ours = shell(sweep_command(40))
    yield "40 short runs: a shell loop over papermill", duration(loop)
    yield "40 short runs: `edsf sweep`", f"{duration(ours)} ({loop / ours:.1f}×)"


def long_sweep():
    record = {"format_version": 1, "metrics": {"one": 1}}
    cells = [
        new_code_cell("seed = 0", metadata={"tags": ["parameters"]}),
        new_code_cell(f"print('.' * 500_000)\ndisplay({ {MEDIA_TYPE: record} }, raw=True)"),  # a chapter's size
    ]
    nbformat.write(new_notebook(cells=cells), "bulky.ipynb")
    driver, memory = psutil.Popen(sweep_command(200, "bulky.ipynb", {}).split(), stderr=subprocess.DEVNULL), {}
    while driver.poll() is None:
        memory[len(list(Path("200").glob("runs/*")))] = driver.memory_info().rss / 2**20
        time.sleep(1)
    early, late = (max(rss for done, rss in memory.items() if done <= limit) for limit in (20, 200))
    yield "200 runs: rows that are ok", (pd.read_csv("200/results.csv").status == "ok").sum()
    yield "200 runs: the driver's peak memory after 20, and after all", f"{early:.0f} MB, {late:.0f} MB"


def own_data():
    yield "`edsf --help`", duration(shell("edsf --help"))
    yield "a refused parameter", duration(shell("! edsf run cut -p step 3"))
    rng = np.random.default_rng(75)
    for rows, items in [(200, 12), (20_000, 200)]:
        X = random_sets(rows, items, rng)
        y = random_coverage(items, 500, 3 / items, rng)(X) + rng.normal(size=rows)
        pd.DataFrame(X.astype(int)).add_prefix("item ").assign(value=y).to_csv("table.csv", index=False)
        library, _ = timed(lambda: select(EDSFRegressor(random_state=0).fit(*read_table("table.csv")), 5))
        yield f"{rows:,} rows of {items} items: read, fit and select", duration(library)
        yield (
            f"{rows:,} rows of {items} items: the `your_data` report",
            duration(shell("edsf run your_data -p table table.csv -p k 5")),
        )


parts = {"sweep": against_a_loop, "long_sweep": long_sweep, "own_data": own_data}
for name in sys.argv[1:] or parts:
    report(name, [{"what": what, "measured": figure} for what, figure in parts[name]()])
