"""One notebook over a grid of parameters: resumable, on this machine or on a Dask cluster."""

import hashlib
import json
import shutil
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from edsf_lib.io.files import write_atomically, write_csv
from edsf_lib.runs.digests import cells_digest, digest, library_digest, versions
from edsf_lib.runs.parameters import Parameter, check_parameters, find_notebook, parse_yaml, read_parameters, unknown

MAX_RUNS = 10_000
_KEYS = ("notebook", "profile", "parameters", "grid", "timeout")
_SINGLE_THREADED = dict.fromkeys(("EDSF_JOBS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


@dataclass(frozen=True)
class Run:
    key: str  # covers code, parameters and input files
    parameters: dict[str, Any]
    inputs: dict[str, str]  # the SHA-256 of each file parameter's contents


@dataclass(frozen=True)
class Sweep:
    notebook: Path
    source: bytes
    timeout: float | None
    runs: list[Run]


def _sha256(path: str | Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_sweep(path: Path) -> Sweep:
    """Read a sweep file and check its whole grid. Paths in it are relative to the file."""
    spec = parse_yaml(path.read_text("utf-8-sig"))
    if not isinstance(spec, dict) or not isinstance(spec.get("notebook"), str):
        raise ValueError(f"{path} must name a notebook, as in 'notebook: cut'")
    for key in spec:
        if key not in _KEYS:
            raise unknown("key", key, _KEYS)
    fixed, axes = spec.get("parameters") or {}, spec.get("grid") or {}
    if not (isinstance(fixed, dict) and isinstance(axes, dict)):
        raise ValueError("'parameters' and 'grid' must each map names to values")
    for name, values in axes.items():
        if not isinstance(values, list) or not values:
            raise ValueError(f"grid entry {name!r} must be a list of values, such as [1, 2]")
        if name in fixed:
            raise ValueError(f"{name!r} is under both 'parameters' and 'grid'")
    if (count := prod(map(len, axes.values()))) > MAX_RUNS:
        raise ValueError(f"the grid has {count:,} runs, and the limit is {MAX_RUNS:,}")
    timeout = Parameter("timeout", 1.0, "; 0.1..1e7").parse(spec["timeout"]) if "timeout" in spec else None
    beside = path.parent / spec["notebook"]
    notebook = find_notebook(beside if beside.is_file() else spec["notebook"])
    declared, source = read_parameters(notebook), notebook.read_bytes()
    files = [name for name, parameter in declared.items() if parameter.is_file]

    def checked(given: dict[str, Any], profile: str = "paper") -> dict[str, Any]:
        located = {name: path.parent / Path(str(given[name])).expanduser() for name in files if given.get(name)}
        return check_parameters(notebook, given | located, profile)

    fixed = checked(fixed, spec.get("profile", "paper"))
    axes = {name: [checked({name: value})[name] for value in values] for name, values in axes.items()}
    defaults = {name: declared[name].default for name in files}
    paths = {file for name in files for file in axes.get(name, [(defaults | fixed)[name]]) if file}
    contents = {file: _sha256(file) for file in paths}
    cells = ["".join(cell["source"]) for cell in json.loads(source)["cells"] if cell["cell_type"] == "code"]
    code, runs = digest(cells_digest(cells), library_digest(), versions()), {}
    for values in product(*axes.values()):
        parameters = {name: file for name, file in defaults.items() if file} | fixed | dict(zip(axes, values))
        inputs = {name: contents[parameters[name]] for name in files if parameters.get(name)}
        named = {name: (Path(parameters[name]).name, content) for name, content in inputs.items()}
        key = digest(code, sorted((parameters | named).items()))
        runs[key] = Run(key, parameters, inputs)
    return Sweep(notebook, source, timeout, list(runs.values()))


def _execute(run: Run, name: str, source: bytes, files: Mapping[str, bytes], timeout: float | None, code: str) -> dict:
    """Run in a scratch folder and return every file made, so that a worker needs no shared disk."""
    from edsf_lib.batch.runner import run_notebook

    if code != library_digest():
        raise RuntimeError("this worker has another version of edsf_lib than the driver")
    with tempfile.TemporaryDirectory(prefix="edsf") as folder:
        scratch, parameters = Path(folder), dict(run.parameters)
        for key, content in files.items():
            if hashlib.sha256(content).hexdigest() != run.inputs[key]:
                raise RuntimeError(f"{parameters[key]} changed while the sweep was running")
            parameters[key] = str(scratch / "inputs" / key / Path(parameters[key]).name)
            write_atomically(parameters[key], content)
        write_atomically(scratch / name, source)
        out = scratch / "out"
        outcome = run_notebook(scratch / name, parameters, out / name, timeout, _SINGLE_THREADED)
        made = {str(path.relative_to(out)): path.read_bytes() for path in out.rglob("*") if path.is_file()}
        return made | {"outcome.json": json.dumps(asdict(outcome)).encode()}


def _failure(error: BaseException) -> dict[str, bytes]:
    outcome: dict = {"status": "failed", "cause": f"{type(error).__name__}: {error}", "seconds": None, "metrics": {}}
    return {"outcome.json": json.dumps(outcome).encode()}


def _arguments(sweep: Sweep, run: Run) -> tuple:
    files = {name: Path(run.parameters[name]).read_bytes() for name in run.inputs}
    return run, sweep.notebook.name, sweep.source, files, sweep.timeout, library_digest()


def _on_this_machine(sweep: Sweep, runs: list[Run], jobs: int | None) -> Iterable[tuple[Run, dict]]:
    from joblib import Parallel, cpu_count, delayed

    def attempt(run: Run) -> tuple[Run, dict]:
        try:
            return run, _execute(*_arguments(sweep, run))
        except (OSError, RuntimeError) as error:
            return run, _failure(error)

    # Threads suffice, as kernels do the work. As the driver's own children, kernels also end with it.
    pool = Parallel(jobs or cpu_count(), backend="threading", return_as="generator_unordered", batch_size=1)
    return pool(map(delayed(attempt), runs))


def _on_dask(sweep: Sweep, runs: list[Run], address: str) -> Iterator[tuple[Run, dict]]:
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise ValueError("--scheduler needs Dask: install this package with its [dask] extra") from None
    with Client(address, timeout=15) as client:
        waiting, finished = runs[::-1], as_completed()
        running: dict[Any, Run] = {}
        while waiting or running:
            # Submitting only a little ahead keeps the driver's memory flat.
            while waiting and len(running) < 2 * max(1, sum(client.nthreads().values())):
                run = waiting.pop()
                future = client.submit(_execute, *_arguments(sweep, run), pure=False)
                running[future] = run
                finished.add(future)
            future = next(finished)
            try:
                files = future.result()
            except Exception as error:  # whatever the worker raised, or Dask's KilledWorker
                files = _failure(error)
            yield running.pop(future), files


def _stored_outcome(folder: Path, notebook: str) -> dict[str, Any]:
    if not (folder / "outcome.json").exists():
        return {"status": "pending"}
    outcome = json.loads((folder / "outcome.json").read_bytes())
    return outcome if outcome["status"] != "ok" or (folder / notebook).exists() else {"status": "pending"}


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
        results = _on_dask(sweep, left, scheduler) if scheduler else _on_this_machine(sweep, left, jobs)
        written = -float("inf")
        try:
            for done, (run, files) in enumerate(results, 1):
                shutil.rmtree(folder := out / "runs" / run.key, ignore_errors=True)
                for name, content in files.items():  # outcome.json comes last, and marks the run as whole
                    write_atomically(folder / name, content)
                outcomes[run.key] = outcome = json.loads(files["outcome.json"])
                print(f"[{done}/{len(left)}] {run.key} {outcome['status']} {outcome['cause']}", file=sys.stderr)
                if time.monotonic() - written > 5:
                    _write_results(sweep, outcomes, out)
                    written = time.monotonic()
        finally:
            _write_results(sweep, outcomes, out)
    return sum(outcome["status"] != "ok" for outcome in outcomes.values())
