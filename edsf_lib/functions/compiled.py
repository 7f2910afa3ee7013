"""numba's decorator, with its cache on disk wherever there is room for one."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(**options: Any) -> Callable[[Callable], Any]:
    """As `njit(cache=True, **options)`. Where no folder can be written, each process compiles afresh."""

    def decorate(function: Callable) -> Any:
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:  # numba found no writable folder, beside the source or in the user's cache
            return njit(**options)(function)

    return decorate
