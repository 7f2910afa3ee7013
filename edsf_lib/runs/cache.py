"""Finished trials on disk. One is returned only while all that it read is unchanged."""

import os
import pickle
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs

from edsf_lib.io.files import write_atomically
from edsf_lib.runs.digests import digest, versions
from edsf_lib.runs.inputs import state_of
from edsf_lib.runs.worker import Entry


class Finished(NamedTuple):
    result: Any
    seconds: float
    library: set[str]  # the library's files that it used

    @staticmethod
    def of(entry: Entry) -> Finished:
        library = {name for kind, name in entry.inputs if kind == "library"}
        return Finished(pickle.loads(entry.result), entry.seconds, library)


class Cache:
    """Looks at each input once, so it serves one call of `run_trials`."""

    def __init__(self) -> None:
        self.folder = Path(os.environ.get("EDSF_CACHE") or platformdirs.user_cache_dir("edsf")).absolute()
        self._state_of = cache(state_of)

    def _path(self, key: str) -> Path:
        return self.folder / f"{digest(key, versions())}.pickle"

    def get(self, key: str) -> Finished | None:
        try:
            entry = pickle.loads(self._path(key).read_bytes())
            is_current = all(self._state_of(source) == state for source, state in entry.inputs.items())
            return Finished.of(entry) if is_current else None
        except Exception:  # missing or damaged, and pickle may raise anything
            return None

    def put(self, key: str, entry: Entry) -> None:
        write_atomically(self._path(key), pickle.dumps(entry))
