"""Exact answers from HiGHS, for functions that offer a linear program."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from edsf_lib.functions.base import SetFunction
from edsf_lib.functions.compiled import clock
from edsf_lib.functions.program import MAX_ENTRIES, Program

OBJECTIVE_RANGE = 1e4  # the objective is scaled to this, far above HiGHS's absolute tolerances
PRESOLVE_UP_TO = 8000  # variables; presolving does not look at the clock, and on more it takes seconds
INFEASIBLE = 2

Outcome = tuple[np.ndarray | None, float]  # the best items found, if any, and an upper bound


def joint_program(functions: Sequence[SetFunction]) -> Program | None:
    """The sum of the functions, each on its own copy of the items, if all offer programs that are small enough."""
    programs, entries = [], 0
    for f in functions:
        if (program := f.program()) is None or (entries := entries + program.on_items.nnz) > MAX_ENTRIES:
            return None
        programs.append(program)
    on_items, on_extras, limits, worth, offsets, _ = zip(*programs)
    whole = all(program.whole for program in programs if program.worth.any())
    blocks = (sparse.block_diag(part, format="csc") for part in (on_items, on_extras))
    return Program(*blocks, np.concatenate(limits), np.concatenate(worth), sum(offsets), whole)  # type: ignore


def _solve(gains: np.ndarray, whole: Any, rules: list[LinearConstraint], deadline: float) -> Outcome:
    """Maximise gains @ z over z in [0, 1]."""
    if (seconds := deadline - clock()) <= 0:
        return None, np.inf
    unit = (np.abs(gains).sum() or 1.0) / OBJECTIVE_RANGE
    options = {"time_limit": seconds, "mip_rel_gap": 0, "presolve": len(gains) <= PRESOLVE_UP_TO}
    result = milp(-gains / unit, integrality=whole, bounds=Bounds(0, 1), constraints=rules, options=options)
    if result.x is None:
        return None, -np.inf if result.status == INFEASIBLE else np.inf
    return result.x > 0.5, -unit * result.mip_dual_bound


def maximise_linear(gains: np.ndarray, rules: list[LinearConstraint]) -> np.ndarray | None:
    """The 0/1 row of greatest gains @ x under the rules, or None if there is none."""
    return _solve(gains, 1, rules, np.inf)[0]


def _with_extras(program: Program, rules: list[LinearConstraint]) -> tuple[np.ndarray, list[LinearConstraint]]:
    """Which variables are whole, and all the constraints, over the items and then the extras."""
    n, extras = program.on_items.shape[1], len(program.worth)
    items = sparse.eye_array(n, n + extras, format="csr")
    own = LinearConstraint(sparse.hstack([program.on_items, program.on_extras]), ub=program.limits)
    wider = [LinearConstraint(sparse.csr_array(rule.A) @ items, rule.lb, rule.ub) for rule in rules]
    return np.append(np.ones(n), np.full(extras, program.whole)), [own, *wider]


def maximise(program: Program, rules: list[LinearConstraint], deadline: float) -> Outcome:
    """The program's greatest value, under linear rules on its items."""
    n = program.on_items.shape[1]
    found, bound = _solve(np.append(np.zeros(n), program.worth), *_with_extras(program, rules), deadline)
    return None if found is None else found[:n], program.offset + bound


def cheapest(
    program: Program, target: float, costs: np.ndarray, rules: list[LinearConstraint], deadline: float
) -> Outcome:
    """The least cost at which the program reaches the target. The bound is on minus that cost."""
    whole, rules = _with_extras(program, rules)
    unit = np.abs(program.worth).max(initial=0) or 1.0
    worth = np.append(np.zeros(len(costs)), program.worth)
    rules.append(LinearConstraint(worth / unit, lb=(target - program.offset) / unit))
    found, bound = _solve(np.append(-costs, np.zeros(len(program.worth))), whole, rules, deadline)
    return None if found is None else found[: len(costs)], bound
