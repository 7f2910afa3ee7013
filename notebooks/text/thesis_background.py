# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The thesis's building blocks
#
# Hu's thesis (2020) maximises a set function that is known only from samples. It turns a set into a vector, learns to predict the
# value from that vector, moves the vector uphill, and turns it back into a set. This chapter draws the parts, and checks the thesis's background statements.

# %% tags=["parameters"]
seed = 0  # draws the test functions; 0..1e9
cases = 20  # random functions for each statement; 1..1e4

# %% tags=["hide-input"]
from math import comb

import numpy as np
import pandas as pd
import torch

from edsf_lib import (
    Chapter,
    Coverage,
    SetFunction,
    check_monotone,
    check_submodular,
    select,
)
from edsf_lib.documents.tasks import random_coverage
from edsf_lib.documents.thesis import claims
from edsf_lib.documents.thesis.from_samples import optimise_from_samples
from edsf_lib.functions.sampling import all_sets, stream
from edsf_lib.report.diagrams import diagram
from edsf_lib.report.plots import panels

chapter = Chapter("thesis_background", globals(), repeats=("cases",))
rng = stream(seed, "background")


def show(number, boxes, arrows, caption, alt, height=2.0):
    figure, ax = panels(height=height)
    diagram(ax, boxes, arrows)
    chapter.figure(figure, caption, alt, f"thesis.figure.{number}")


def chain(*names):
    return list(zip(names, names[1:]))


def in_a_row(*boxes):
    return {i: (i, 0, text, shade) for i, (text, shade) in enumerate(boxes)}, chain(
        *range(len(boxes))
    )


def unrolled(name, inputs, outputs, left=0, shade=0):
    """A recurrent layer, with its inputs below and its outputs above."""
    boxes, arrows = {}, chain(*[(name, t) for t in range(len(inputs))])
    for t, (below, above) in enumerate(zip(inputs, outputs)):
        boxes |= {
            (name, t): (left + t, 1, name, shade),
            (name, t, "in"): (left + t, 0, below, 3),
        }
        arrows.append(((name, t, "in"), (name, t)))
        if above:
            boxes[name, t, "out"] = (left + t, 2, above, 3)
            arrows.append(((name, t), (name, t, "out")))
    return boxes, arrows


# %% [markdown]
# ## From a set to a vector and back
#
# An *autoencoder* learns to rebuild its input from a code. A *recurrent* network reads a sequence one token at a time, and carries a state along:
# $h_t = \phi(W h_{t-1} + U x_t)$. An LSTM is one whose gates decide what the state keeps. A set becomes a sequence by sorting it.

# %% tags=["hide-input"]
boxes, arrows = in_a_row(
    ("input", 3), ("encoder", 0), ("code", 2), ("decoder", 1), ("rebuilt input", 3)
)
show(
    "2.1",
    boxes,
    arrows,
    "An autoencoder.",
    "A chain from input through encoder, code and decoder to the rebuilt input.",
    0.9,
)
boxes, arrows = unrolled("state", ["x1", "x2", "x3", "x4"], ["y1", "y2", "y3", "y4"])
show(
    "2.2",
    boxes,
    arrows,
    "A recurrent network, unrolled. Every step uses the same weights.",
    "Four states in a row, each with an input and an output.",
)

# %% [markdown]
# The decoder scores every possible next token. *Softmax*, $e^{z_i} / \sum_j e^{z_j}$, turns the scores into probabilities. In training the decoder is
# fed the right previous token (*teacher forcing*); in use it is fed its own.

# %% tags=["hide-input"]
z = torch.linspace(-6, 6, 100)
figure, ax = panels(height=2.1)
for count, style in [(1, ":"), (2, "-"), (10, "--")]:
    ax.plot(
        z,
        torch.nn.functional.pad(z[:, None], (0, count - 1)).softmax(1)[:, 0],
        style,
        label=f"{count} output{'s' * (count > 1)}",
    )
ax.set(xlabel="score of one output, the others being 0", ylabel="its probability")
ax.legend()
chapter.figure(
    figure,
    "Softmax. Over a single output it is always 1.",
    "Two S-shaped curves and a flat line at 1.",
    "thesis.figure.2.3",
)

encoder = unrolled("encoder", ["the", "cat", "sleeps"], [None] * 3)
decoder = unrolled(
    "decoder",
    ["start", "le", "chat", "dort"],
    ["le", "chat", "dort", "end"],
    left=3,
    shade=1,
)
arrows = [*encoder[1], *decoder[1], (("encoder", 2), ("decoder", 0))]
show(
    "2.4",
    encoder[0] | decoder[0],
    arrows,
    "Translation: the encoder's last state starts the decoder.",
    "An encoder reads three English words, and a decoder writes three French ones.",
)

# %% [markdown]
# One state is a narrow channel. With *additive attention* (Bahdanau et al., 2015) the decoder, in state $q$, also reads an average of all the encoder's outputs $o_s$,
# weighted by the softmax of $v^\top \tanh(W_1 q + W_2 o_s)$.

# %% tags=["hide-input"]
left = ["sorted set", "embedding", "encoder LSTM 1", "encoder LSTM 2", "layer norm"]
right = ["previous item", "embedding", "decoder LSTM 1", "decoder LSTM 2", "layer norm"]
boxes = {
    (x, y): (x, y, text, shade if y else 3)
    for x, texts, shade in [(0, left, 0), (2, right, 1)]
    for y, text in enumerate(texts)
}
boxes |= {"attention": (1, 5, "attention", 2), "next": (2, 6, "softmax: next item", 3)}
arrows = [
    arrow for x in (0, 2) for arrow in chain(*[(x, y) for y in range(5)], "attention")
]
arrows += [((0, y), (2, y), {"label": "final state"}) for y in (2, 3)] + [
    ("attention", "next"),
    ((2, 4), "next"),
]
show(
    "2.5",
    boxes,
    arrows,
    "The thesis's autoencoder.",
    "An encoder stack and a decoder stack, joined by their states and by attention.",
    3.8,
)

# %% [markdown]
# ## Predicting the value
#
# The predictor is a dense network with ReLU activations, $\max(z, 0)$. The thesis ends it with a softmax, but over one output that is constant,
# so the output must be linear. *Layer normalisation* standardises each example across its features, so it does not depend on the batch.

# %% tags=["hide-input"]
widths = [3, 4, 4, 2]
boxes = {
    (x, i): (x, i - n / 2, ["input", "unit", "unit", "output"][x], [3, 0, 0, 1][x])
    for x, n in enumerate(widths)
    for i in range(n)
}
arrows = [(a, b) for a in boxes for b in boxes if b[0] == a[0] + 1]
show(
    "3.1",
    boxes,
    arrows,
    "A dense network: each unit reads the whole layer before it.",
    "Four fully connected layers.",
    2.3,
)
boxes, arrows = in_a_row(
    ("code", 2),
    ("flatten", 3),
    ("dense, ReLU", 0),
    ("dense, ReLU", 0),
    ("linear", 1),
    ("−f(S)", 3),
)
show(
    "3.2",
    boxes,
    arrows,
    "The predictor, with its output made linear.",
    "A chain from the code through two dense layers to one value.",
    0.9,
)
figure, ax = panels(height=1.8)
ax.plot(z, z.relu())
ax.set(xlabel="input", ylabel="ReLU")
chapter.figure(
    figure,
    "ReLU.",
    "A line that is flat at zero for negative inputs and then rises.",
    "thesis.figure.3.3",
)

figure, axes = panels(2, height=2.2)
for ax, name, pooled in zip(axes, ("batch", "layer"), (np.s_[:, 1], np.s_[1, :])):
    cells = np.zeros((4, 6))
    cells[pooled] = 1
    ax.pcolormesh(cells, cmap="Blues", vmin=-0.2, vmax=1.4, edgecolors="white")
    ax.set(
        title=f"{name} normalisation",
        xlabel="features",
        ylabel="examples in the batch",
        xticks=[],
        yticks=[],
    )
chapter.figure(
    figure,
    "The dark cells share one mean and one standard deviation.",
    "Two grids: one with a dark column, one with a dark row.",
    "thesis.figure.4.1",
)

terms = [
    ("batch", "the examples behind one update of the weights"),
    ("epoch", "one pass through all the training examples, in one or more batches"),
]
chapter.table(
    pd.DataFrame(terms, columns=["term", "meaning"]),
    "Batches and epochs.",
    "thesis.table.4.1",
)

# %% [markdown]
# ## Checking the statements
#
# Let two items cover $\{a, b\}$ and $\{b, c\}$, so that each is worth 2 and the pair 3. Take each by the toss of a coin. The four sets are then worth 0, 2, 2 and 3,
# or $7/4$ on average. Such an average changes smoothly with the coins' chances, so it has a gradient to climb, which a set has not.
#
# The thesis quotes two guarantees. Climbing the *multilinear extension*, the expected value of a random set, keeps $1 - 1/e$ of the optimum.
# From samples alone one can keep $(1 - c)/(1 + c - c^2)$ (Balkanski et al., 2016), where the *curvature* $c$ is the largest share of its value that an item can lose
# in company. We test both on 8 items with $k = 3$, where expectations can be exact.

# %%
sets, k = all_sets(8).astype(float), 3


def climbed(f):
    def expected(x):
        return np.where(sets == 1, x[..., None, :], 1 - x[..., None, :]).prod(-1) @ f(sets)

    x = np.zeros(8)
    for _ in range(50):
        x[np.argsort(-expected(np.maximum(x, np.eye(8))))[:k]] += 1 / 50
    return expected(x) / select(f, k).value


def from_samples(f):
    c = 1 - min((f(np.ones(8)) - f(1 - np.eye(8))) / f(np.eye(8)))
    value = np.mean([f(optimise_from_samples(sets, f(sets), k, c, rng)) for _ in range(50)])
    return {"from samples": value / select(f, k).value, "curvature": c}


# Each item also covers an element of its own, which keeps the curvature below 1.
functions = [
    Coverage(
        np.hstack([rng.random((8, 6)) < 0.3, np.eye(8)]),
        rng.random(14) + np.repeat([0, 1], [6, 8]),
    )
    for _ in range(cases)
]
results = pd.DataFrame({"multilinear": climbed(f)} | from_samples(f) for f in functions)

# %% tags=["hide-input"]
worst = results.min()
chapter.judge(
    "thesis.text.known-guarantees",
    claims.keeps_multilinear_ratio(results.multilinear),
    claims.keeps_sampling_ratio(results["from samples"], results.curvature),
)
chapter.judge("thesis.text.search-space", claims.has_stated_search_space(comb(600, 20)))


def by_unions(f):
    masks, values = np.arange(16), f(all_sets(4))
    return (
        values[masks[:, None] | masks] + values[masks[:, None] & masks]
        <= values[:, None] + values + 1e-9
    ).all()


def lovasz(f, x):
    levels = np.sort(x)[::-1]
    return -np.diff(levels, append=0) @ f(x >= levels[:, None])


mixed = [
    SetFunction(lambda X, w=w, power=power: (X @ w) ** power, 4)
    for w, power in zip(rng.random((cases, 4)), rng.uniform(0.3, 1.7, cases))
]
agree = sum(by_unions(f) == check_submodular(f).holds for f in mixed)
convex = sum(
    all(
        2 * lovasz(f, (a + b) / 2) <= lovasz(f, a) + lovasz(f, b) + 1e-9
        for a, b in rng.random((50, 2, 4))
    )
    == check_submodular(f).holds
    for f in mixed
)
dip = SetFunction(lambda X: np.array([0, 2, 1, 3])[X.sum(-1).astype(int)], 3)
sensors = random_coverage(4, 30, 0.4, rng)
early, late = (
    sensors(np.maximum(base, [0, 0, 0, 1])) - sensors(base)
    for base in ([1, 1, 0, 0], [1, 1, 1, 0])
)
remarks = [
    (
        "Definition 2's two forms of submodularity are equivalent.",
        f"They agree on {agree} of {cases} functions.",
    ),
    (
        "The Lovász extension of a submodular function is convex.",
        f"Convexity and submodularity agree on {convex} of {cases}.",
    ),
    (
        "A sensor adds at most as much to the smaller set.",
        chapter.sentence(
            "the sensors",
            early > late,
            f"The sign is reversed: one adds {early:g} to two sensors and {late:g} to three.",
        ),
    ),
    (
        "Monotone means f(S) ≤ f(N) for all S.",
        f"Too weak: values 0, 2, 1, 3 by size satisfy it, yet an item adds {check_monotone(dip).counterexample['gain']:g}.",
    ),
]
chapter.table(
    pd.DataFrame(remarks, columns=["the thesis says", "computed"]),
    "Other statements of the thesis's first chapter.",
)

# %% [markdown]
# ## What we had to assume
#
# The figures are redrawn from the text's descriptions. Our Figure 2.5 applies attention after the decoder's LSTM. The thesis's may feed it into the LSTM, so [the autoencoder chapter](thesis_autoencoder.ipynb) trains both kinds.
#
# ## Exercises
#
# **1.** Why can a predictor not end in a softmax over one output?
#
# <details><summary>Solution</summary>
#
# That softmax is $e^z / e^z = 1$ whatever $z$ is, so its gradient is 0 and nothing is learned.
#
# ```python
# import torch
#
# z = torch.tensor([3.7], requires_grad=True)
# output = z.softmax(0)
# output.backward()
# assert output.item() == 1 and z.grad.item() == 0
# ```
#
# </details>
#
# **2.** Two items cover $\{a, b\}$ and $\{b, c\}$. What is the curvature, and what share of the optimum can samples then guarantee?
#
# <details><summary>Solution</summary>
#
# Each item is worth 2 alone and adds 1 beside the other, so $c = 1/2$. The guarantee is $0.5 / 1.25$, or 40%.
#
# ```python
# from edsf_lib import Coverage, check_curvature
#
# f, c = Coverage([[1, 1, 0], [0, 1, 1]]), 0.5
# assert check_curvature(f, c) and not check_curvature(f, c - 0.01)
# assert (1 - c) / (1 + c - c**2) == 0.4
# ```
#
# </details>

# %% tags=["hide-input"]
chapter.finish(
    f"In {cases} small cases the multilinear route keeps at least {worst.multilinear:.0%} of the optimum. There are {comb(600, 20):.1e} sets to search in the thesis's problem.",
    {"multilinear_ratio": worst.multilinear, "samples_ratio": worst["from samples"]},
    guarantees=results,
)
