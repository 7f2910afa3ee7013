"""One notebook over many settings: what is left to run, and the table of results."""

import json
import shutil
import sys
import time
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from edsf_lib.batch.executors import on_dask, on_this_machine
from edsf_lib.batch.sweep_file import Sweep
from edsf_lib.io.files import write_atomically, write_csv

WRITE_EVERY_SECONDS = 5


def _stored_outcome(folder: Path, notebook: str) -> dict[str, Any]:
    """A run whose files are missing, empty or cut off is pending."""
    try:
        outcome = json.loads((folder / "outcome.json").read_bytes())
        if outcome["status"] != "ok" or (isinstance(outcome["metrics"], dict) and _is_whole(folder / notebook)):
            return outcome
    except OSError, ValueError, LookupError, TypeError:
        pass
    return {"status": "pending"}


def _is_whole(notebook: Path) -> bool:
    return "cells" in json.loads(notebook.read_bytes())


def _write_results(sweep: Sweep, outcomes: dict[str, dict], out: Path) -> None:
    rows = []
    for run in sweep.runs:
        outcome = outcomes[run.key]
        ending = {name: outcome.get(name) for name in ("status", "cause", "seconds")}
        taken = {"run", *ending}
        row = {f"parameter_{name}" if name in taken else name: value for name, value in run.parameters.items()}
        metrics = outcome.get("metrics", {})
        row |= {f"metric_{name}" if name in taken | set(row) else name: value for name, value in metrics.items()}
        rows.append({"run": f"runs/{run.key}", **row, **ending})
    write_csv(rows, out / "results.csv")


def run_sweep(sweep: Sweep, out: Path, jobs: int | None = None, scheduler: str | None = None) -> int:
    """Run whatever has not yet succeeded in `out`. Returns the number of runs that failed."""
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(out / ".lock").acquire(blocking=False)
    except Timeout:
        raise ValueError(f"another sweep is running in {out}") from None
    with lock:
        outcomes = {run.key: _stored_outcome(out / "runs" / run.key, sweep.notebook.name) for run in sweep.runs}
        left = [run for run in sweep.runs if outcomes[run.key]["status"] != "ok"]
        print(f"{len(sweep.runs) - len(left)} of {len(sweep.runs)} runs are already done", file=sys.stderr)
        results = on_dask(sweep, left, scheduler) if scheduler else on_this_machine(sweep, left, jobs)
        written = -float("inf")
        try:
            for done, (run, files) in enumerate(results, 1):
                shutil.rmtree(folder := out / "runs" / run.key, ignore_errors=True)
                for name, content in files.items():  # outcome.json comes last, and marks the run as whole
                    write_atomically(folder / name, content)
                outcomes[run.key] = outcome = json.loads(files["outcome.json"])
                print(f"[{done}/{len(left)}] {run.key} {outcome['status']} {outcome['cause']}", file=sys.stderr)
                if time.monotonic() - written > WRITE_EVERY_SECONDS:
                    _write_results(sweep, outcomes, out)
                    written = time.monotonic()
        finally:
            _write_results(sweep, outcomes, out)
    return sum(outcome["status"] != "ok" for outcome in outcomes.values())
