"""Runs a notebook's trials side by side, and caches each so that a stopped run resumes."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from itertools import islice, product
from typing import Any

import pandas as pd
from loky import ProcessPoolExecutor, cpu_count
from threadpoolctl import threadpool_limits

from edsf_lib.runs.cache import Cache, Finished
from edsf_lib.runs.packing import Parcel, pack, users_modules_by_value
from edsf_lib.runs.progress import progress
from edsf_lib.runs.worker import ONE_THREAD, Entry, exit_with_parent, run_parcel, timed

# loky replaces a worker that grows by more bytes than this. Its default is less than importing torch takes.
ROOM_TO_GROW = {"LOKY_MAX_MEMORY_LEAK_SIZE": "2e9"}

library_used: set[str] = set()  # the library's files behind every trial so far, for the chapter's record


class UncachedTrialWarning(UserWarning):
    """A trial cannot be sent to a worker, so it runs in this process, every time."""


def grid(**axes: Iterable) -> list[dict[str, Any]]:
    """Every combination of the axes' values."""
    return [dict(zip(axes, values)) for values in product(*axes.values())]


def _jobs() -> int:
    given = os.environ.get("EDSF_JOBS") or str(cpu_count())
    if not given.isdecimal() or int(given) < 1:
        raise ValueError(f"EDSF_JOBS must be a whole number from 1 up, got {given!r}")
    return int(given)


def _in_workers(parcels: Iterator[tuple[int, Parcel]], cache: Cache) -> Iterator[tuple[int, Entry | None]]:
    """Workers are new for each call, so that they import the code as it is now."""
    jobs = _jobs()
    pool = None
    running: dict[Future, tuple[int, str]] = {}
    try:
        while True:
            for index, parcel in islice(parcels, jobs - len(running)):
                pool = pool or ProcessPoolExecutor(
                    jobs, initializer=exit_with_parent, initargs=(os.getpid(),), env=ONE_THREAD | ROOM_TO_GROW
                )
                running[pool.submit(run_parcel, parcel.content, parcel.names, str(cache.folder))] = index, parcel.key
            if not running:
                return
            for future in sorted(wait(running, return_when=FIRST_COMPLETED).done, key=lambda f: bool(f.exception())):
                index, key = running.pop(future)
                if entry := future.result():
                    cache.put(key, entry)
                yield index, entry
    finally:
        if pool:
            pool.shutdown(kill_workers=True)


def _finish(trial: Callable, cases: list[dict[str, Any]], name: str) -> list[Finished]:
    cache = Cache()
    finished: dict[int, Finished] = {}
    obstacle = "a worker could not unpack it"

    def not_in_cache() -> Iterator[tuple[int, Parcel]]:
        """One parcel at a time, since each holds a copy of the data that the trial reads."""
        nonlocal obstacle
        for index, case in enumerate(cases):
            try:
                parcel = pack((trial, case))
            except Exception as error:  # an object's own pickling may raise anything
                obstacle = str(error)
                continue
            if found := cache.get(parcel.key):
                finished[index] = found
            else:
                show(len(finished))
                yield index, parcel

    with progress(name, len(cases)) as show:
        with users_modules_by_value(), closing(_in_workers(not_in_cache(), cache)) as entries:  # type: ignore[type-var]
            for index, entry in entries:
                if entry:
                    finished[index] = Finished.of(entry)
                    show(len(finished))
        if left := [index for index in range(len(cases)) if index not in finished]:
            warnings.warn(f"{name} runs here, without the cache: {obstacle}", UncachedTrialWarning, stacklevel=3)
        for index in left:
            with threadpool_limits(1):
                finished[index] = Finished(*timed(trial, cases[index]), set())
            show(len(finished))
    return [finished[index] for index in range(len(cases))]


def run_trials(trial: Callable, cases: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """Call `trial(**case)` for each case. It returns a dict, or a list of them; each becomes a row.

    Rows also hold the case, and the trial's processor `seconds` shared among its rows. A cached result is used
    only if the trial's code, its case, all that it refers to, and the files that it read or names are unchanged.
    EDSF_JOBS sets the number of workers, and EDSF_CACHE the cache's folder.

    >>> run_trials(lambda k: {"square": k * k}, [{"k": 2}, {"k": 3}])[["k", "square"]]
       k  square
    0  2       4
    1  3       9
    """
    arguments = [dict(case) for case in cases]
    name = getattr(trial, "__name__", "trial")
    rows = []
    for case, (result, seconds, library) in zip(arguments, _finish(trial, arguments, name)):
        results = result if isinstance(result, list) else [result]
        if not all(isinstance(row, Mapping) for row in results):
            raise TypeError(f"{name} must return a dict or a list of dicts, got {type(result).__name__}")
        rows += [{**case, **row, "seconds": seconds / len(results)} for row in results]
        library_used.update(library)
    return pd.DataFrame(rows)
