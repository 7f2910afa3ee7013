"""Times submodlib-py, whose newest build is for Python 3.12, in an environment of its own that `make bench` creates."""

import pickle
import subprocess
import sys
from pathlib import Path

from measure import timed

PYTHON = Path(__file__).parents[1] / ".venv-submodlib" / "bin" / "python"


def time_submodlib(kind, data, k, repeats):
    """The shortest time from its own form of the input to the answer, and the items. Sending them is not timed."""
    request = pickle.dumps((kind, data, k, repeats))
    done = subprocess.run([PYTHON, __file__], input=request, stdout=subprocess.PIPE, check=True)
    seconds, *items = done.stdout.splitlines()[-1].split()
    return float(seconds), list(map(int, items))


def _serve(kind, data, k, repeats):
    from submodlib import FacilityLocationFunction, SetCoverFunction

    def greedy():
        if kind == "coverage":
            f = SetCoverFunction(len(data[0]), *data)
        else:
            f = FacilityLocationFunction(len(data), "dense", separate_rep=False, sijs=data)
        return [item for item, _ in f.maximize(k, "LazyGreedy", show_progress=False)]

    seconds, items = timed(greedy, repeats)
    print(seconds, *items)


if __name__ == "__main__":
    _serve(*pickle.load(sys.stdin.buffer))
