"""Greedy coverage against submodlib-py and apricot-select, and the welfare solvers.

An optional argument names a folder with OR-Library's scp*.txt and rail*.txt, and registries*.csv.
"""

import sys
from functools import partial
from pathlib import Path

from measure import duration, peak_memory, report, timed  # isort: skip

import numpy as np
from scipy import sparse
from submodlib_peer import time_submodlib

from edsf_lib import Coverage, allocate, select
from edsf_lib.documents.paper.continuous import continuous_greedy, round_shares
from edsf_lib.documents.tasks import random_coverage
from edsf_lib.solvers.market import welfare


def from_lists(lists):
    lists = [sorted(set(members)) for members in lists]
    indptr = np.cumsum([0, *map(len, lists)], dtype=np.int32)
    return sparse.csr_matrix((np.ones(indptr[-1]), np.concatenate(lists).astype(np.int32), indptr))


def read_instance(path):
    """Items by elements. Costs are ignored."""
    if path.suffix == ".csv":
        return from_lists([int(item) - 1 for item in line.split(",")] for line in path.read_text().split()).T.tocsr()
    numbers = map(int, path.read_text().split())
    elements, items = next(numbers), next(numbers)

    def counted():
        return [next(numbers) - 1 for _ in range(next(numbers))]

    if path.name.startswith("rail"):
        return from_lists((next(numbers), counted())[1] for _ in range(items))
    for _ in range(items):
        next(numbers)
    return from_lists(counted() for _ in range(elements)).T.tocsr()


def ours(matrix, k):
    return select(Coverage(matrix), k, method="greedy").items


def with_apricot(matrix, k, optimizer):
    from apricot import MaxCoverageSelection

    return MaxCoverageSelection(k, optimizer=optimizer).fit(matrix).ranking


rng = np.random.default_rng(72)
files = [
    path for folder in sys.argv[1:] for pattern in ("scp*", "rail*", "reg*.csv") for path in Path(folder).glob(pattern)
]
instances = {path.stem: read_instance(path) for path in sorted(files)}
instances |= {f"random, {n:,}": from_lists(rng.integers(n // 2, size=(n, 20))) for n in (1000, 10_000, 100_000)}
default, _ = timed(lambda: select(Coverage(instances["random, 100,000"]), 100), 2)  # the first call may compile
note = f"The default `select` took {duration(default)} on the largest. "
note += f"Peak memory, without the peers: {peak_memory()}."

rows = []
for name, matrix in instances.items():
    k, sets = 50 if matrix.shape[0] < 100_000 else 100, [set(row) for row in matrix.tolil().rows]
    mine, items = timed(partial(ours, matrix, k), 20)
    first, first_items = time_submodlib("coverage", (sets, matrix.shape[1]), k, 4)
    second, second_items = min(
        (timed(partial(with_apricot, matrix, k, way), 2) for way in ("lazy", "naive")), key=lambda t: t[0]
    )
    covered = [len(set().union(*(sets[item] for item in chosen))) for chosen in (items, first_items, second_items)]
    rows.append(
        {
            "input": name,
            "items, k": f"{matrix.shape[0]:,}, {k}",
            "ours": duration(mine),
            "submodlib-py": f"{duration(first)} ({first / mine:.1f}×)",
            "apricot-select": f"{duration(second)} ({second / mine:.0f}×)",
            "covered by each": " / ".join(map(str, covered)),
        }
    )
report("greedy", rows, note)

rows = []
for items, probabilities in [(14, (0.1, 0.3, 0.5)), (100, (0.1, 0.3, 0.5)), (100, (0.01, 0.03, 0.05))]:
    bidders = [random_coverage(items, 1000, p, rng) for p in probabilities]
    seconds, shares = timed(partial(continuous_greedy, bidders, rng), 2)
    rounded = welfare(bidders, round_shares(shares, rng, 200)).mean()
    limit = {"time_limit": seconds / 12, "method": "search"} if items == 100 else {}
    mine, deal = timed(partial(allocate, bidders, **limit), 2)
    rows.append(
        {
            "items, densities": f"{items}, {probabilities}",
            "`allocate`": f"{deal.value:.0f} in {duration(mine)}",
            "its bound": f"{deal.upper_bound:.0f}",
            "continuous greedy": f"{rounded:.0f} in {duration(seconds)}",
            "speed-up": f"{seconds / mine:.1f}×",
        }
    )
report("welfare", rows)
