"""Timing and reporting, shared by the benchmarks."""

import os
import resource
import time
from pathlib import Path

# Set before numpy loads. Every comparison is on one thread.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ[variable] = "1"


def timed(call, repeats=1):
    """The shortest of several wall times, and the last result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def duration(seconds):
    return f"{1000 * seconds:.3g}\N{NO-BREAK SPACE}ms" if seconds < 0.9995 else f"{seconds:.3g}\N{NO-BREAK SPACE}s"


def peak_memory():
    """Of this process so far, on Linux."""
    return f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB"


def report(name, rows, note=""):
    """Print a table, and store it where the book's benchmark page includes it."""
    from edsf_lib.runs.provenance import hardware

    lines = [rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)]
    table = "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
    text = f"{table}\n\n{note} Measured on {hardware()['processor']} with {hardware()['cores']} cores.".replace(
        "\n ", "\n"
    )
    print(text, flush=True)
    (Path(__file__).parents[1] / "book" / "measured" / f"{name}.md").write_text(text + "\n")
