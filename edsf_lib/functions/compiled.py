"""numba's decorator, with its cache on disk wherever there is room for one, and a clock that skips its work."""

from collections.abc import Callable
from time import monotonic
from typing import Any

from numba import njit
from numba.core import event

_COMPILING = event.TimingListener()
event.register("numba:compiler_lock", _COMPILING)


def compiled(**options: Any) -> Callable[[Callable], Any]:
    """As `njit(cache=True, **options)`. Where no folder can be written, each process compiles afresh."""

    def decorate(function: Callable) -> Any:
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:  # numba found no writable folder, beside the source or in the user's cache
            return njit(**options)(function)

    return decorate


def clock() -> float:
    """Seconds, less those spent compiling, so that a first call has as long to search as a second."""
    return monotonic() - (_COMPILING.duration if _COMPILING.done else 0)
