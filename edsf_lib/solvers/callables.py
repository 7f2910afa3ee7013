"""Care for callables that may be slow, such as one that trains a model for each set."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from tqdm import tqdm

from edsf_lib.functions.base import SetFunction
from edsf_lib.functions.compiled import clock

MOST_REMEMBERED, MOST_REMEMBERED_BITS = 200_000, 2**30  # sets, and sets times items
SECONDS_PER_CALL = 0.2  # so that the clock and the progress line are looked at often enough
SLOW_SECONDS, QUIET_SECONDS = 0.002, 2  # a set takes this long, and all have taken this long, before progress shows


class _OutOfTime(Exception):
    pass


class Remembered(SetFunction):
    """The same function, which evaluates no set twice, shows progress if it is slow, and can be cut short."""

    def __init__(self, f: SetFunction) -> None:
        shape = {"monotone": f.monotone, "submodular": f.submodular, "concave": f.concave}
        super().__init__(self._evaluate, f.items, gradient=f.gradient, **shape)
        self.f, self.precision, self.deadline = f, f.precision, np.inf
        self.known: dict[bytes, float] = {}
        self.evaluated, self.seconds = 0, 0.0
        self.progress: tqdm | None = None

    def _evaluate(self, rows: np.ndarray) -> np.ndarray:
        if rows.dtype.kind == "f":  # a fractional point of the ascent
            return self.f(rows)
        packed = np.ascontiguousarray(np.packbits(rows, axis=1))
        keys = packed.view(f"V{packed.shape[1]}").ravel().tolist()
        values = np.array([self.known.get(key, np.nan) for key in keys])
        new = np.flatnonzero(np.isnan(values))
        while len(new):
            count = 1 + int(SECONDS_PER_CALL * self.evaluated / (self.seconds + 1e-9))
            part, new = new[:count], new[count:]
            values[part] = self._timed(rows[part])
            if len(self.known) < min(MOST_REMEMBERED, MOST_REMEMBERED_BITS // self.n_items):
                self.known.update((keys[row], values[row]) for row in part.tolist())
        return values

    def _timed(self, rows: np.ndarray) -> np.ndarray:
        if (start := clock()) > self.deadline:
            raise _OutOfTime
        values = self.f(rows)
        self.evaluated, self.seconds = self.evaluated + len(rows), self.seconds + clock() - start
        if self.progress is not None:
            self.progress.update(len(rows))
        elif self.seconds > max(QUIET_SECONDS, SLOW_SECONDS * self.evaluated):
            self.progress = tqdm(desc="evaluated", unit=" sets", initial=self.evaluated, leave=False)
        return values


@contextmanager
def remembering(functions: Sequence[SetFunction]) -> Iterator[list[Any]]:
    """The functions, with each that wraps a callable remembered. The built-in kinds are faster than a memory."""
    functions = [Remembered(f) if type(f) is SetFunction else f for f in functions]
    try:
        yield functions
    finally:
        for f in functions:
            if isinstance(f, Remembered) and f.progress is not None:
                f.progress.close()


@contextmanager
def until(deadline: float, functions: Sequence[SetFunction]) -> Iterator[None]:
    """Leave the block once the deadline has passed and a remembered function meets a new set."""
    remembered = [f for f in functions if isinstance(f, Remembered)]
    for f in remembered:
        f.deadline = deadline
    with suppress(_OutOfTime):
        yield
    for f in remembered:
        f.deadline = np.inf
