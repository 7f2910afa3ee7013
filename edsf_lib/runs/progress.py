"""A count of finished trials, for whoever is watching."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

TERMINAL_SECONDS = 10  # between lines on a terminal


@contextmanager
def progress(name: str, total: int) -> Iterator[Callable[[int], None]]:
    """Gives a function that shows a count. Nothing is left in the saved notebook."""
    line = None
    if "JPY_SESSION_NAME" in os.environ and "EDSF_SOURCE" not in os.environ:
        from IPython.display import display

        line = display({"text/plain": f"{name}: 0 of {total} trials"}, raw=True, display_id=True)
    last = time.monotonic()

    def show(done: int) -> None:
        nonlocal last
        if line:
            line.update({"text/plain": f"{name}: {done} of {total} trials"}, raw=True)
        elif os.environ.get("EDSF_PROGRESS") and time.monotonic() - last > TERMINAL_SECONDS:
            last = time.monotonic()
            print(f"  {name}: {done} of {total} trials", file=sys.__stderr__, flush=True)

    yield show
    if line:
        line.update({"text/plain": ""}, raw=True)
