"""Where a sweep's runs happen: on this machine, or on a Dask cluster's workers."""

import hashlib
import json
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from edsf_lib.batch.sweep_file import Run, Sweep, library_digest
from edsf_lib.io.files import write_atomically
from edsf_lib.runs.worker import ONE_THREAD

Files = dict[str, bytes]  # all that a run made, by name
CONNECT_SECONDS = 15
POLL_SECONDS = 1.0
RUNS_AHEAD = 2  # for each thread; submitting no more keeps the driver's memory flat


def _execute(sweep: Sweep, run: Run, inputs: Mapping[str, bytes]) -> Files:
    """Run in a scratch folder and return every file made, so that a worker needs no shared disk."""
    from edsf_lib.batch.runner import run_notebook

    if sweep.library != library_digest():
        raise RuntimeError("edsf_lib changed while the sweep was running")
    with tempfile.TemporaryDirectory(prefix="edsf") as folder:
        scratch, parameters = Path(folder), dict(run.parameters)
        notebook, out = scratch / sweep.notebook.name, scratch / "out"
        write_atomically(notebook, sweep.source)
        originals = {str(notebook): str(sweep.notebook)}
        for name, content in inputs.items():
            if hashlib.sha256(content).hexdigest() != run.inputs[name]:
                raise RuntimeError(f"{parameters[name]} changed while the sweep was running")
            parameters[name] = str(scratch / "inputs" / name / Path(parameters[name]).name)
            write_atomically(parameters[name], content)
            originals[parameters[name]] = run.parameters[name]
        environment = ONE_THREAD | {"EDSF_JOBS": "1", "EDSF_ORIGINALS": json.dumps(originals)}
        outcome = run_notebook(notebook, parameters, out / notebook.name, sweep.timeout, environment)
        made = {str(path.relative_to(out)): path.read_bytes() for path in out.rglob("*") if path.is_file()}
        return made | {"outcome.json": json.dumps(asdict(outcome)).encode()}


def _failure(error: BaseException) -> Files:
    outcome: dict = {"status": "failed", "cause": f"{type(error).__name__}: {error}", "seconds": None, "metrics": {}}
    return {"outcome.json": json.dumps(outcome).encode()}


def _arguments(sweep: Sweep, run: Run) -> tuple:
    inputs = {name: Path(run.parameters[name]).read_bytes() for name in run.inputs}
    return replace(sweep, runs=[]), run, inputs


def on_this_machine(sweep: Sweep, runs: list[Run], jobs: int | None) -> Iterable[tuple[Run, Files]]:
    from joblib import Parallel, cpu_count, delayed

    def attempt(run: Run) -> tuple[Run, Files]:
        try:
            return run, _execute(*_arguments(sweep, run))
        except (OSError, RuntimeError) as error:
            return run, _failure(error)

    # Threads suffice, as kernels do the work. As the driver's own children, kernels also end with it.
    pool = Parallel(jobs or cpu_count(), backend="threading", return_as="generator_unordered", batch_size=1)
    return pool(map(delayed(attempt), runs))


class _Workers:
    """A cluster's workers that have the driver's library. Each is asked once, when it joins."""

    def __init__(self, client: Any, library: str) -> None:
        self.client, self.library = client, library
        self._matches: dict[str, bool] = {}
        self._had_none = False

    def _ask(self, address: str) -> None:
        # A worker that has gone, or that lacks the function, gives no answer.
        answer = None
        with suppress(Exception):
            answer = self.client.run(library_digest, workers=[address]).get(address)
        self._matches[address] = answer == self.library
        if not self._matches[address]:
            print(f"Leaving out the worker {address}: it does not have this version of edsf_lib", file=sys.stderr)

    def threads(self) -> dict[str, int]:
        """The number of threads of each worker that can be used now."""
        present = self.client.nthreads()
        for address in present.keys() - self._matches.keys():
            self._ask(address)
        usable = {address: count for address, count in present.items() if self._matches[address]}
        if not usable and not self._had_none:
            print(f"Waiting for workers to join {self.client.scheduler.address}", file=sys.stderr)
        self._had_none = not usable
        return usable


def on_dask(sweep: Sweep, runs: list[Run], address: str) -> Iterator[tuple[Run, Files]]:
    try:
        from distributed import Client, wait
    except ImportError:
        raise ValueError("--scheduler needs Dask: install this package with its [dask] extra") from None
    with Client(address, timeout=CONNECT_SECONDS) as client:
        workers, waiting = _Workers(client, sweep.library), runs[::-1]
        running: dict[Any, tuple[Run, set[str]]] = {}
        while waiting or running:
            usable = workers.threads()
            for future, (run, allowed) in list(running.items()):
                if future.done():
                    del running[future]
                    try:
                        files = future.result()
                    except Exception as error:  # whatever the worker raised, or Dask's KilledWorker
                        files = _failure(error)
                    yield run, files
                elif not allowed & usable.keys():  # every worker that it was offered to has gone
                    del running[future]
                    future.cancel()
                    waiting.append(run)
            while waiting and len(running) < RUNS_AHEAD * sum(usable.values()):
                run = waiting.pop()
                future = client.submit(_execute, *_arguments(sweep, run), pure=False, workers=list(usable))
                running[future] = run, set(usable)
            if running:  # fetch a result at once: until then it is lost with its worker
                with suppress(TimeoutError):
                    wait(list(running), POLL_SECONDS, return_when="FIRST_COMPLETED")
            elif waiting:
                time.sleep(POLL_SECONDS)
