"""Checks of the paper's lemmas and theorems on given examples. They can refute a statement, but not prove it."""

from collections.abc import Callable, Iterable

import numpy as np

from edsf_lib.documents.claims import check
from edsf_lib.documents.paper.polytopes import Polytope, highest, intersection, polymatroid, polytope_L
from edsf_lib.functions.base import SetFunction
from edsf_lib.functions.checks import check_monotone, check_submodular
from edsf_lib.functions.network import ConcaveNetwork
from edsf_lib.functions.sampling import all_sets

TOLERANCE = 1e-7
CHORDS = 2000  # along which concavity is probed
Directions = Callable[[int], np.ndarray]  # from a number of items to the sets along which to probe a polytope


def _all_zero(gaps: Iterable[float]) -> tuple[bool, str]:
    """Each gap says how far one case is from the statement."""
    found = np.array(list(gaps), dtype=float)
    evidence = f"{len(found)} cases, largest gap {found.max():.0e}" if found.any() else f"all {len(found)} cases"
    return bool(found.max() < TOLERANCE), evidence


def _distance(first: Polytope, second: Polytope, directions: Directions) -> float:
    sets = directions(first.rows.shape[1])
    return np.abs(highest(first, sets) - highest(second, sets)).max()


def largest_error(g: SetFunction, f: SetFunction) -> float:
    """Over all sets."""
    sets = all_sets(f.n_items)
    return np.abs(g(sets) - f(sets)).max()


@check("f(A) is the most that its polymatroid allows on A")
def polymatroid_is_tight(functions: Iterable[SetFunction], directions: Directions) -> tuple[bool, str]:
    probed = ((f, directions(f.n_items)) for f in functions)
    return _all_zero(np.abs(highest(polymatroid(f), sets) - f(sets)).max() for f, sets in probed)


@check("a layered network of this kind is submodular")
def networks_are_submodular(networks: Iterable[SetFunction]) -> tuple[bool, str]:
    return _all_zero(not check_submodular(g) for g in networks)


@check("g_A has two layers and is submodular")
def components_are_dsfs(components: Iterable[ConcaveNetwork]) -> tuple[bool, str]:
    return _all_zero(len(g.layers) != 2 or not check_submodular(g) for g in components)


@check("the polymatroid of g_A is L_A")
def components_have_polytope_L(cases: Iterable[tuple], directions: Directions) -> tuple[bool, str]:
    """Each case is f, A and g_A."""
    return _all_zero(_distance(polymatroid(g), polytope_L(f, A), directions) for f, A, g in cases)


@check("the L_A intersect in the polymatroid of f")
def polytopes_intersect_in_polymatroid(cases: Iterable[tuple], directions: Directions) -> tuple[bool, str]:
    """Each case is f and the sets A."""
    cut_out = ((f, intersection(*(polytope_L(f, A) for A in sets))) for f, sets in cases)
    return _all_zero(_distance(polytope, polymatroid(f), directions) for f, polytope in cut_out)


@check("a minimum's polymatroid is the intersection")
def minimum_intersects_polymatroids(cases: Iterable[tuple], directions: Directions) -> tuple[bool, str]:
    """Each case is f, g and their minimum."""
    return _all_zero(
        _distance(polymatroid(lowest), intersection(polymatroid(f), polymatroid(g)), directions)
        for f, g, lowest in cases
    )


@check("the construction equals the function on every set")
def construction_is_exact(construction: Callable, functions: Iterable[SetFunction]) -> tuple[bool, str]:
    return _all_zero(largest_error(construction(f), f) for f in functions)


@check("every EDSF is monotone")
def are_monotone(functions: Iterable[SetFunction]) -> tuple[bool, str]:
    return _all_zero(not check_monotone(f) for f in functions)


@check("an EDSF is concave on non-negative vectors")
def are_concave(functions: Iterable[SetFunction], rng: np.random.Generator) -> tuple[bool, str]:
    def bulge(g: SetFunction) -> float:
        a, b = 3 * rng.random((2, CHORDS, g.n_items)) ** 4  # mostly small, since large points are past every cap
        return max(0, ((g(a) + g(b)) / 2 - g((a + b) / 2)).max())

    return _all_zero(map(bulge, functions))
