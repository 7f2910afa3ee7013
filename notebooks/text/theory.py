# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Set functions, and what EDSFs can represent
#
# Which set functions can an extended deep submodular function express? The paper (Hosseini et al., 2024) answers: every monotone
# one that values the empty set at 0. This chapter explains the terms, builds the proofs' networks, and tests each statement and its limits.

# %% tags=["parameters"]
seed = 0  # draws the random functions and test points; 0..1e9
sizes = [3, 6, 10]  # numbers of items in the random functions; 2..10
directions = 16  # sets along which each polytope is probed, or all sets if fewer; 1..1024

# %% tags=["hide-input"]
import networkx as nx
import numpy as np
import pandas as pd
from mpl_toolkits.mplot3d.art3d import Poly3DCollection
from scipy.optimize import linprog
from scipy.spatial import ConvexHull, HalfspaceIntersection

from edsf_lib import Chapter, Coverage, SetFunction, check_monotone, check_submodular
from edsf_lib.documents.paper import statements
from edsf_lib.documents.paper.constructions import (
    g_component,
    monotone_construction,
    submodular_construction,
)
from edsf_lib.documents.paper.polytopes import (
    highest,
    intersection,
    polymatroid,
    polytope_L,
)
from edsf_lib.documents.tasks import random_coverage
from edsf_lib.functions.network import ConcaveNetwork, Layer
from edsf_lib.functions.sampling import all_sets, stream
from edsf_lib.report.charts import marginal_gains
from edsf_lib.report.colours import COLOURS, MARKERS
from edsf_lib.report.diagrams import diagram
from edsf_lib.report.plots import panels

chapter = Chapter("theory", globals())
rng = stream(seed, "theory")

# %% [markdown]
# ## A breakfast
#
# You pack breakfast from four items. Tea is worth 3 to you, and so is coffee. Both together are worth only 4, since you can drink only so much. Bread is worth 1.
# Jam is worth nothing alone, but on bread it adds 4. So the value of an item depends on its company: tea and coffee are *substitutes*, and bread and jam are *complements*.

# %%
MENU = ["tea", "coffee", "bread", "jam"]


def breakfast(x):
    tea, coffee, bread, jam = np.moveaxis(x, -1, 0)
    return np.minimum(3 * tea + 3 * coffee, 4) + bread + 4 * np.minimum(bread, jam)


# %% tags=["hide-input"]
chapter.explore(
    marginal_gains(breakfast, MENU),
    "Tick items to pack them. Tea shrinks what coffee adds from 3 to 1, and bread raises what jam adds from 0 to 4.",
    "A bar for each of four items, showing what it adds when only tea is packed.",
)

# %% [markdown]
# ## Monotone and submodular
#
# A *set function* $f$ gives a value to every subset of $n$ items. It is *normalised* if $f(\emptyset) = 0$, and *monotone* if adding
# an item never lowers the value. It is *submodular* if returns diminish: an item adds no more to a set than to any subset of it,
#
# $$f(A \cup \{i\}) - f(A) \ge f(B \cup \{i\}) - f(B) \quad \text{for } A \subseteq B,\ i \notin B.$$
#
# The breakfast is normalised and monotone. Its drinks obey this rule, with $3 \ge 1$. Its jam breaks it, so the whole is not submodular.

# %% tags=["hide-input"]
figure, axes = panels(4, height=2.1)
shapes = {
    "additive": lambda s: s,
    "square root": np.sqrt,
    "square": np.square,
    "hill": lambda s: s * (6 - s),
}
for ax, (name, shape), colour, marker in zip(axes, shapes.items(), COLOURS, MARKERS):
    f = SetFunction(lambda X, shape=shape: shape(X.sum(-1)), 6)
    facts = [
        word if check(f) else f"not {word}"
        for word, check in [("monotone", check_monotone), ("submodular", check_submodular)]
    ]
    ax.plot(shape(np.arange(7)), marker=marker, color=colour)
    ax.set(
        title="\n".join(facts), xlabel="items in the set", xticks=[0, 2, 4, 6], ylabel=name
    )
chapter.figure(
    figure,
    "Four functions of a set's size, labelled by the library's checks.",
    "A line, a concave curve, a convex curve and a hill.",
)


# %% [markdown]
# ## DSFs and EDSFs
#
# Write a set as a 0/1 vector $x$. The drinks are worth $\min(3 x_\text{tea} + 3 x_\text{coffee},\ 4)$: a sum with non-negative weights, under a cap. The cap is what makes returns diminish.
# A *deep submodular function* (DSF) feeds such capped sums into further capped sums, layer on layer (Bilmes and Bai, 2017). Any increasing, concave curve may stand in for the cap.
#
# Every DSF is monotone and submodular. So no DSF, however large, can express the jam. But the minimum of two can:
#
# $$f(x) = \min\big(\text{drinks}(x) + 5 x_\text{bread},\ \ \text{drinks}(x) + x_\text{bread} + 4 x_\text{jam}\big).$$
#
# With bread alone the two terms are 5 and 1, and the minimum is 1. With jam alone they are 0 and 4, and it is 0. With both they are 5 and 5.
# An *EDSF* is such a minimum of several DSFs, which are called its *heads*. It stays monotone and concave, but need not be submodular.

# %%
hidden = Layer([[3, 0, 0], [3, 0, 0], [0, 1, 0], [0, 0, 1]], cap=[4, np.inf, np.inf])
heads = Layer([[1, 1], [5, 1], [0, 4]], sizes=[2])  # two sums, under one minimum
as_edsf = ConcaveNetwork([hidden, heads], names=MENU)
largest_gap = abs(as_edsf(all_sets(4)) - breakfast(all_sets(4))).max()
chapter.say(
    f"On the 16 sets, this EDSF differs from the breakfast by at most {largest_gap:g}."
)


# %% tags=["hide-input"]
def draw(network, height):
    """One box per input, piece and minimum, and one arrow per non-zero weight."""
    boxes, arrows = {}, []

    def column(texts, shade):
        x = len({name[0] for name in boxes})
        boxes.update(
            {
                (x, i): (x, -(i + 0.5) / len(texts), text, shade)
                for i, text in enumerate(texts)
            }
        )
        return [(x, i) for i in range(len(texts))]

    previous = column(network.names or [f"x{i + 1}" for i in range(network.n_items)], 3)
    for layer in network.layers:
        pieces = column(
            [f"min(sum, {cap:g})" if cap < np.inf else "sum" for cap in layer.cap], 0
        )
        arrows += [
            (previous[i], pieces[j], {"label": f"{layer.weight[i, j]:g}"})
            for i, j in zip(*layer.weight.nonzero())
        ]
        previous = column(["minimum"], 1) if layer.has_minimum else pieces
        arrows += [(piece, previous[0]) for piece in pieces if layer.has_minimum]
    figure, ax = panels(height=height)
    diagram(ax, boxes, arrows)
    return figure


chapter.figure(
    draw(as_edsf, 2.6),
    "The breakfast as an EDSF. Each arrow shows its weight.",
    "Four items feed three sums, which feed two heads and their minimum.",
)
deep = [
    Layer([[3, 0], [3, 0], [0, 1], [0, 2]], cap=[4, 2]),
    Layer([[1, 0], [1, 2]], cap=[5, 3]),
    Layer([[1], [0.5]]),
]
chapter.figure(
    draw(ConcaveNetwork(deep), 2.6),
    "A DSF with three layers. It has no minimum, so it is submodular whatever its weights.",
    "Four inputs feed two layers of capped sums and one output.",
    "edsf.figure.1",
)

# %% [markdown]
# ## Polymatroids
#
# Can an EDSF express *every* monotone function? The paper's proof goes through geometry.
#
# Give each item a price $x_i \ge 0$, so that no set costs more than it is worth. The prices that do so form the *polymatroid*
# $P_f = \{x \ge 0 : x(A) \le f(A) \text{ for all } A\}$. For one set $A$, the paper keeps only that set's limit and those of the
# single items outside it, and calls the result $L_A$. Then $P_f$ is the intersection of all the $L_A$.
#
# Our example, `three`, is a *coverage function*: each of three items covers two of four elements, and a set is worth the weight of the elements that it covers.

# %%
three = Coverage([[1, 1, 0, 0], [0, 1, 1, 0], [0, 0, 1, 1]], [1, 1, 1, 0.5])


# %% tags=["hide-input"]
def faces(rows, limits):
    planes = np.vstack([np.column_stack([rows, -limits])[rows.any(1)], -np.eye(3, 4)])
    corners = np.unique(
        HalfspaceIntersection(planes, np.full(3, 0.1)).intersections.round(9), axis=0
    )
    for plane in planes:
        if len(on := corners[np.isclose(corners @ plane[:3], -plane[3])]) > 2:
            yield on[ConvexHull(np.delete(on, abs(plane[:3]).argmax(), axis=1)).vertices]


figure, axes = panels(3, 2, height=2.7, subplot_kw={"projection": "3d"})
shown = [np.array(A) for A in ([1, 0, 0], [1, 1, 0], [1, 0, 1], [0, 1, 1], [1, 1, 1])]
solids = {
    f"L for A = {set((A.nonzero()[0] + 1).tolist())}": polytope_L(three, A) for A in shown
}
solids["their intersection"] = intersection(*solids.values())
for ax, (name, solid), colour in zip(
    axes.flat, solids.items(), [COLOURS[4]] * 5 + [COLOURS[5]]
):
    ax.add_collection3d(
        Poly3DCollection(
            list(faces(*solid)), facecolor=colour, edgecolor="k", linewidth=0.6, alpha=0.5
        )
    )
    ax.set(
        title=name,
        **{
            f"{a}{key}": v
            for i, a in enumerate("xyz", 1)
            for key, v in [("label", f"x{i}"), ("lim", (0, 3.5)), ("ticks", [1, 2, 3])]
        },
    )
    ax.view_init(22, 35)
    ax.set_box_aspect(None, zoom=0.8)
    ax.tick_params(pad=-3)
    ax.xaxis.labelpad = ax.yaxis.labelpad = ax.zaxis.labelpad = -5
chapter.figure(
    figure,
    "A three-item polymatroid, cut out by the polytopes L. Every A of one item gives the same box.",
    "A box, three prisms and a simplex, and the solid in which they intersect.",
)

# %% [markdown]
# ## The constructions
#
# For each set $A$ the paper builds a small DSF whose polymatroid is $L_A$:
#
# $$g_A(B) = \min\big(f(A)\,|A \cap B|,\ f(A)\big) + \sum_{j \in B \setminus A} f(\{j\}).$$
#
# It equals $f$ at $A$ and, for submodular $f$, is nowhere below it. So $\min_A g_A = f$ (Theorem 3.9). Charging the value of the full set for each item
# outside $A$ makes this work for any monotone $f$ (Theorem 3.11). Both need $2^n$ heads.

# %% tags=["hide-input"]
chapter.figure(
    draw(g_component(three, [1, 1, 0]), 2.2),
    "The network for A = {1, 2} of the function above, with its weights.",
    "Items 1 and 2 feed a capped sum, item 3 feeds a plain sum, and the two are added.",
    "edsf.figure.2",
)
chapter.figure(
    draw(submodular_construction(Coverage([[1, 1, 0], [0, 1, 1]])), 5),
    "The whole construction for two items worth 2 each and 3 together. Each of the four sets has a capped and a plain unit.",
    "Two inputs feed eight hidden units, which feed four sums and one minimum.",
    "edsf.figure.3",
)


# %% [markdown]
# ## Testing the statements
#
# The test functions are random coverage functions, random DSFs, the rank of a graph's edges (a matroid), and monotone
# functions that are not submodular. One is `shoes`, a left and a right shoe that are worth 1 together and nothing apart. Values are compared on every set. Polytopes are compared by linear programs, along
# the directions of random sets.


# %% tags=["hide-input"]
def forest_size(graph):
    edges = np.array(graph.edges)
    return SetFunction(
        lambda X: [
            len(nx.minimum_spanning_tree(nx.Graph(edges[x == 1].tolist())).edges) for x in X
        ],
        len(edges),
    )


def random_network(n, heads=1, bias=0.0):
    hidden = [Layer(rng.random((n, 4)), cap=1), Layer(rng.random((4, 3)), bias, cap=1.5)]
    return ConcaveNetwork([*hidden, Layer(rng.random((3, heads)), sizes=[heads])])


def random_monotone(n):
    goals, prizes = (
        rng.random((12, n)) < 0.4,
        rng.random(12),
    )  # a set wins the best prize whose goal it holds
    return SetFunction(lambda X: (((1 - X) @ goals.T == 0) * prizes).max(-1) * X.any(-1), n)


shoes = ConcaveNetwork([Layer(np.eye(2), sizes=[2])], names=["left", "right"])
example = check_submodular(shoes).counterexample
submodular = [three, forest_size(nx.complete_graph(5))] + [
    f for n in sizes for f in (random_coverage(n, 20, 0.3, rng), random_network(n))
]
monotone = [*submodular, shoes, *map(random_monotone, sizes)]
edsfs = [random_network(n, heads=4) for n in sizes for _ in range(5)]


def some_sets(n, count=directions):
    return rng.permutation(all_sets(n)[1:])[:count].astype(float)


def error(construction, f):
    return statements.largest_error(construction(f), f)


def with_limit(f):
    """f, a limit, and their minimum. Truncating keeps f submodular."""
    limit = Coverage(np.ones((f.n_items, 1)), [0.7 * f(np.ones(f.n_items))])
    return f, limit, SetFunction(lambda X: np.minimum(f(X), limit(X)), f.n_items)


# %%
parts = [(f, A, g_component(f, A)) for f in submodular for A in some_sets(f.n_items, 2)]
every_set = [(f, all_sets(f.n_items)) for f in submodular]
biased = [random_network(n, bias=0.2) for n in sizes]
are_monotone = statements.are_monotone(edsfs)
are_edsfs = statements.construction_is_exact(monotone_construction, monotone)
tests = {
    "lemma.2.8": [statements.polymatroid_is_tight(submodular, some_sets)],
    "definition.2.6": [statements.networks_are_submodular(biased)],
    "lemma.3.4": [statements.components_are_dsfs(g for _, _, g in parts)],
    "lemma.3.5": [statements.components_have_polytope_L(parts, some_sets)],
    "lemma.3.6": [statements.polytopes_intersect_in_polymatroid(every_set, some_sets)],
    "lemma.3.7": [
        statements.minimum_intersects_polymatroids(map(with_limit, submodular), some_sets)
    ],
    "theorem.3.9": [statements.construction_is_exact(submodular_construction, submodular)],
    "lemma.3.10": [are_monotone],
    "theorem.3.11": [are_edsfs],
    "theorem.3.12": [statements.are_concave(edsfs, rng)],
    "theorem.3.2": [are_monotone, are_edsfs],  # the two directions of the equivalence
}
for name, claims in tests.items():
    chapter.judge(f"edsf.{name}", *claims)

# %% [markdown]
# ## Where each statement stops
#
# Each row drops one assumption, or reads one thing too many into a statement.

# %% tags=["hide-input"]
both, ones, half = np.ones((1, 2)), np.ones((1, 3)), np.full(2, 0.5)
falling = SetFunction(lambda X: X.any(-1) - 0.6 * X.sum(-1), 2)
shifted = SetFunction(lambda X: 1 + X.sum(-1), 2)
pairs = SetFunction(lambda X: np.ceil(X.sum(-1) / 2), 3)
negative_g = SetFunction(
    lambda X: np.minimum(-X.sum(-1), -1), 2
)  # Equation 13 with f(A) = -1
but_one = intersection(*(polytope_L(three, A) for A in all_sets(3)[:-1]))
square = SetFunction(lambda X: X.sum(-1) ** 2, 2)
closure = -linprog(
    -square(all_sets(2)), A_eq=np.vstack([all_sets(2).T, np.ones(4)]), b_eq=[*half, 1]
).fun
limits = [
    (
        "Lemma 2.8",
        "needs submodularity",
        f"the shoes' polymatroid allows {abs(highest(polymatroid(shoes), both)[0]):g} on the pair, which is worth {shoes(both)[0]:g}",
    ),
    (
        "Definition 2.6",
        "a bias breaks normalisation",
        f"with biases of 0.2 the empty set is worth {random_network(3, bias=0.2)(np.zeros(3)):.2f}",
    ),
    (
        "Lemma 3.4",
        "needs f ≥ 0",
        f"with f(A) = -1, an item adds {check_monotone(negative_g).counterexample['gain']:g} to g_A, so it is no DSF",
    ),
    (
        "Lemma 3.5",
        "one g_A is not f",
        f"L for A = {{1, 2}} allows {highest(polytope_L(three, np.array([1, 1, 0])), ones)[0]:g} on the full set, which is worth {three(ones)[0]:g}",
    ),
    (
        "Lemma 3.6",
        "can need every A",
        f"without the full set's L the intersection allows {highest(but_one, ones)[0]:g} on it, not {three(ones)[0]:g}",
    ),
    (
        "Lemma 3.7",
        "a minimum need not be submodular",
        f"for the shoes, gains rise from {example['gain']:g} to {example['should_reach']:g}",
    ),
    (
        "Theorem 3.9",
        "fails on complements",
        f"it misses the shoes by {error(submodular_construction, shoes):g}",
    ),
    (
        "Theorem 3.9",
        "but can do without submodularity",
        f"half the size rounded up is {'' if check_submodular(pairs) else 'not '}submodular, and is missed by {error(submodular_construction, pairs):g}",
    ),
    (
        "Lemma 3.10",
        "needs non-negative weights",
        f"with an additive term of -0.6, an item adds {check_monotone(falling).counterexample['gain']:.1f}",
    ),
    (
        "Theorem 3.11",
        "needs f(∅) = 0",
        f"it misses 1 + |S| by {error(monotone_construction, shifted):g}, at the empty set",
    ),
    (
        "Theorem 3.2",
        'is false with "submodular" read in',
        f"the shoes are an EDSF, and are {'' if check_submodular(shoes) else 'not '}submodular",
    ),
    (
        "Theorem 3.12",
        "concave does not mean tight",
        f"for |S|² the EDSF gives {monotone_construction(square)(half):g} at (½, ½), where no lottery over sets beats {closure:g}",
    ),
]
chapter.table(
    pd.DataFrame(limits, columns=["statement", "limit", "example"]),
    "Counter-examples, each computed.",
)

# %% [markdown]
# ## What we had to assume
#
# Functions are normalised, as the paper's Section 2 says. A test on examples can refute a statement but not prove it: *verified* means that no case failed.
#
# ## Exercises
#
# **1.** Is the breakfast without its jam submodular? Decide by hand, and then check.
#
# <details><summary>Solution</summary>
#
# Yes. What is left is a capped sum plus a plain one, which is a DSF.
#
# ```python
# from edsf_lib import check_submodular
#
# def no_jam(x):
#     return (3 * x[:, 0] + 3 * x[:, 1]).clip(max=4) + x[:, 2]
#
# assert check_submodular(no_jam, items=["tea", "coffee", "bread"])
# ```
#
# </details>
#
# **2.** Write “any two of three keys open the safe, which is worth 1” as a minimum of DSFs.
#
# <details><summary>Solution</summary>
#
# Two keys are present exactly when every pair of keys has at least one present. So take a head for each pair, capped at 1.
#
# ```python
# import numpy as np
# from edsf_lib.functions.sampling import all_sets
#
# x = all_sets(3)
# heads = [(x[:, i] + x[:, j]).clip(max=1) for i, j in [(0, 1), (0, 2), (1, 2)]]
# assert (np.min(heads, axis=0) == (x.sum(1) >= 2)).all()
# ```
#
# </details>
#
# **3.** Greedy takes the item that adds most, again and again. Which two breakfast items does it take, and which two are best?
#
# <details><summary>Solution</summary>
#
# It takes a drink for 3, and then gains only 1 from anything else. Bread and jam are worth 5. Greedy's guarantee needs submodularity.
#
# ```python
# from edsf_lib import select
#
# def breakfast(x):
#     return (3 * x[:, :2].sum(1)).clip(max=4) + x[:, 2] + 4 * x[:, 2:].min(1)
#
# assert select(breakfast, k=2, items=4, method="greedy").value == 4
# assert select(breakfast, k=2, items=4).value == 5
# ```
#
# </details>
#
# ## Things to try
#
# - Pass your own function to `check_submodular`. It is exhaustive up to 16 items and sampled beyond, and says which.

# %% tags=["hide-input"]
results = pd.DataFrame(
    {"statement": name, "holds": all(claim.holds for claim in claims)}
    for name, claims in tests.items()
)
verified = results.holds.sum()
chapter.finish(
    f"{verified} of {len(results)} statements pass all their cases, on functions of up to {max(f.n_items for f in monotone)} items.",
    {"verified": verified},
    statements=results,
)
