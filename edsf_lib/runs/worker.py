"""The process that runs trials."""

import os
import pickle
import sys
import threading
import time
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import cloudpickle

from edsf_lib.runs.watching import States, Watch

# With one thread each, sums fall in the same order whatever the number of workers.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
PARENT_CHECK_SECONDS = 0.5


class Entry(NamedTuple):
    """A finished trial, as the cache keeps it."""

    result: bytes  # pickled, since it may only be opened once its inputs are known to be unchanged
    seconds: float
    inputs: States


def timed(trial: Callable, case: dict[str, Any]) -> tuple[Any, float]:
    start = time.process_time()
    result = trial(**case)
    return result, time.process_time() - start


def exit_with_parent(parent: int) -> None:
    def wait() -> None:
        while os.getppid() == parent:
            time.sleep(PARENT_CHECK_SECONDS)
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


@cache
def _watch(cache_folder: str) -> Watch:
    return Watch(cache_folder)


def run_parcel(content: bytes, names: set[str], cache_folder: str) -> Entry | None:
    """None if the parcel cannot be unpacked here."""
    watch = _watch(cache_folder)
    named = watch.named(names)
    try:
        trial, case = pickle.loads(content)
    except ImportError, AttributeError:  # it refers to something that only the caller has
        return None
    result, seconds = timed(trial, case)
    sys.stdout.flush()
    return Entry(cloudpickle.dumps(result), seconds, watch.inputs(named))
