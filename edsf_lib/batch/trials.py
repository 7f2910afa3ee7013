"""Runs a notebook's trials side by side, and caches each so that a stopped run resumes."""

import os
import pickle
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd
import platformdirs
from IPython.display import Pretty, display
from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_limits

from edsf_lib.io.files import write_atomically
from edsf_lib.io.fingerprint import digest, fingerprint, versions


def grid(**axes: Sequence) -> list[dict[str, Any]]:
    """Every combination of the axes' values."""
    return [dict(zip(axes, values)) for values in product(*axes.values())]


def _exit_with_parent(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _run_one(trial: Callable, case: dict[str, Any], path: Path) -> None:
    # One thread each: sums then fall in the same order, whatever the number of workers.
    with threadpool_limits(1):
        start = time.process_time()
        result = trial(**case)
        write_atomically(path, pickle.dumps((result, time.process_time() - start)))


@contextmanager
def _progress(name: str, total: int) -> Iterator[Callable[[int], None]]:
    """Shows a count to whoever is watching, and leaves nothing in the saved notebook."""
    line = display(Pretty(""), display_id=True) if "JPY_SESSION_NAME" in os.environ else None
    last = time.monotonic()

    def show(done: int) -> None:
        nonlocal last
        if line:
            line.update(Pretty(f"{name}: {done} of {total} trials"))
        elif os.environ.get("EDSF_PROGRESS") and time.monotonic() - last > 10:
            last = time.monotonic()
            print(f"  {name}: {done} of {total} trials", file=sys.__stderr__, flush=True)

    yield show
    if line:
        line.update(Pretty(""))


def run_trials(trial: Callable, cases: Sequence[dict[str, Any]]) -> pd.DataFrame:
    """Call trial(**case) for each case. It returns a dict, or a list of them; each becomes a row.

    Rows also hold the case, and the trial's processor `seconds` shared among its rows. The cache key covers the
    case, the trial's code, all that it reads, and library versions, but not files that it opens.
    EDSF_JOBS sets the number of workers, and EDSF_CACHE the cache's folder.
    """
    folder = Path(os.environ.get("EDSF_CACHE") or platformdirs.user_cache_dir("edsf"))
    code = fingerprint(trial)
    paths = [folder / f"{digest(code, fingerprint(case), versions())}.pickle" for case in cases]
    waiting = {path: case for path, case in zip(paths, cases) if not path.exists()}
    jobs = int(os.environ.get("EDSF_JOBS") or cpu_count()) if len(waiting) > 1 else 1
    pool = Parallel(
        jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None,
        initializer=_exit_with_parent, initargs=(os.getpid(),),
    )  # fmt: skip
    with _progress(trial.__name__, len(paths)) as show:
        finished = pool(delayed(_run_one)(trial, case, path) for path, case in waiting.items())
        for done, _ in enumerate(finished, len(paths) - len(waiting) + 1):
            show(done)
    rows = []
    for case, path in zip(cases, paths):
        result, seconds = pickle.loads(path.read_bytes())
        results = result if isinstance(result, list) else [result]
        rows += [{**case, **row, "seconds": seconds / len(results)} for row in results]
    return pd.DataFrame(rows)
