"""The set functions that the book learns, and the paper's way of drawing data from them."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from edsf_lib.functions.coverage import Coverage
from edsf_lib.functions.network import ConcaveNetwork, Layer
from edsf_lib.functions.sampling import random_sets

PAPER_SAMPLES = 1024
TRAINING_SHARE = 0.8


class Split(NamedTuple):
    """Labelled sets, divided for training and testing."""

    X_train: np.ndarray
    y_train: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray


def paper_split(f: Callable, n_items: int, rng: np.random.Generator, samples: int = PAPER_SAMPLES) -> Split:
    """The paper's data: random sets with their values, 80% for training. Duplicates are kept."""
    X = random_sets(samples, n_items, rng)
    y = f(X)
    cut = int(TRAINING_SHARE * samples)
    return Split(X[:cut], y[:cut], X[cut:], y[cut:])


def random_coverage(n_items: int, universe: int, probability: float, rng: np.random.Generator) -> Coverage:
    """The paper's target: each item covers each element independently."""
    return Coverage(rng.random((n_items, universe)) < probability)


def cut_function(graph: Any) -> Coverage:
    """|cut(S)| + the degrees in S, on a simple networkx graph: twice the number of edges that touch S."""
    import networkx as nx

    return Coverage(nx.incidence_matrix(graph), np.full(graph.number_of_edges(), 2.0), names=graph.nodes)


def random_cut(vertices: int, density: float, rng: np.random.Generator) -> Coverage:
    """The cut function of an Erdős-Rényi graph."""
    import networkx as nx

    return cut_function(nx.gnp_random_graph(vertices, density, seed=rng))


def random_complements(n_items: int, kinds: int, rng: np.random.Generator) -> ConcaveNetwork:
    """Each item supplies one kind of part, and a set is worth its scarcest kind. The full set is 100."""
    supply = np.eye(kinds)[np.arange(n_items) % kinds] * rng.uniform(0.5, 1.5, (n_items, 1))
    return ConcaveNetwork([Layer(100 * supply / supply.sum(0), sizes=[kinds])])


# Table 1's three tasks, Table 3's, and the cut. Each maps a generator to a function.
PAPER_TASKS: dict[str, Callable[[np.random.Generator], Coverage]] = {
    "p = 0.1": partial(random_coverage, 16, 100, 0.1),
    "p = 0.3": partial(random_coverage, 16, 100, 0.3),
    "p = 0.5": partial(random_coverage, 16, 100, 0.5),
    "large": partial(random_coverage, 50, 1000, 0.2),
    "cut": partial(random_cut, 50, 0.2),
}
