# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # A better learner
#
# The paper's recipe needs a hand-set cap and depth. Can a set function be learned more accurately, with nothing to tune? And where does that fail?

# %% tags=["parameters"]
seed = 0  # draws every function and data set; 0..1e9
device = "cpu"  # where to train the neural baselines
instances = 4  # functions for each task of the paper; 1..1e4
curve_instances = 2  # functions at each point of the other studies; 1..1e4
auctions = 20  # auctions for each universe; 1..1e4
samples = 819  # training sets, with a quarter as many again for testing; 20..1e5
sample_counts = [64, 256]  # smaller training sets to try; 20..1e5
noise_levels = [0.05, 0.2]  # noise, in standard deviations of the values; 0.001..10
wide_items = 300  # items of the widest coverage function; 10..2000
effort = 1.0  # multiplies the neural baselines' steps; 0.001..100

# %% tags=["hide-input"]
from functools import partial
from math import ceil

import networkx as nx
import numpy as np
import pandas as pd

from edsf_lib import Chapter, EDSFRegressor, SetFunction, allocate, compare, run_trials
from edsf_lib.documents.baselines import networks
from edsf_lib.documents.baselines.classical import CLASSICAL
from edsf_lib.documents.baselines.simple import fit_size_only
from edsf_lib.documents.baselines.training import fit_module
from edsf_lib.documents.compare import published_errors
from edsf_lib.documents.paper.experiment import FOUR_LAYERS
from edsf_lib.documents.paper.recipe import fit_recipe
from edsf_lib.documents.published import published
from edsf_lib.documents.tasks import (
    PAPER_TASKS,
    TRAINING_SHARE,
    random_complements,
    random_coverage,
)
from edsf_lib.functions.sampling import all_sets, indicator, random_sets, stream
from edsf_lib.learning.falls import shows_a_fall
from edsf_lib.learning.learners import Learners
from edsf_lib.learning.process import Process
from edsf_lib.report.colours import look
from edsf_lib.report.plots import legend_below, log_axis, mean_lines, panels
from edsf_lib.report.tables import under_published
from edsf_lib.runs.intervals import spread
from edsf_lib.runs.trials import grid

chapter = Chapter(
    "better_learning", globals(), repeats=("instances", "curve_instances", "auctions")
)

# %% [markdown]
# ## The idea
#
# Different ways of fitting suit different functions. So the estimator trains three kinds of learner, weighs them by their error on held-out training rows, and adds them up.
# A few rows can favour any learner by chance, so the weights lean towards the plain process until the rows say otherwise.
#
# | learner | what it fits | suits |
# |---|---|---|
# | Gaussian process | values that are alike for sets that are alike. A *plain* one compares members and sizes. A *flexible* one also compares the members' shares, lets items differ more, and stretches the values near their ends | few or noisy samples |
# | short sum | a few terms such as "any of $T$", "all of $T$" and "up to $c$ of $T$", with the groups $T$ found by local search | exact structure |
# | network | a sum of units $1 - e^{-w \cdot x}$. A wide one has 192 of them. A narrow one has 16, and adds the *minimum* of 16 linear heads | many samples; complements |
#
# First it merges repeated sets, and sets aside values that must be slips, such as −999. Then it asks the plain process whether some item surely lowers the value.
#
# - If none does, the fit is an EDSF. The short sum and the networks already are, and a sum of EDSFs is an EDSF. The processes are not, so they label some thousands of sets, and
#   the other two kinds of learner copy them.
# - If one does, the processes stay as they are, the short sum may say "$a$ but not $b$" with either sign, and the networks may subtract a linear term. That loses no generality:
#   add a large enough multiple of its size to any set function and it is monotone, and so, by the paper's Theorem 3.11, an EDSF plus a constant.
#
# The better process also says where the fit is unsure, and the held-out errors say by how much.
#
# If a short sum fits the data exactly, the estimator stops there. Here it recovers "3 for item 0 or 1, and 2 more for both 2 and 3" from half of the sets of eight items.

# %%
X = stream(seed).permutation(all_sets(8))
y = 3 * X[:, :2].max(1) + 2 * X[:, 2:4].min(1)
model = EDSFRegressor(random_state=seed).fit(X[:128], y[:128])
chapter.say(
    f"Its largest error on the other half is {abs(model.predict(X[128:]) - y[128:]).max():.3f}."
)


# %% [markdown]
# ## The experiment
#
# `compare` takes learners by name, each a function `fit(X, y)` that returns `predict(X)`. It gives all of them the same functions and data, which
# are those of the paper's chapters. Add your own to `learners` below, or call `compare({"mine": fit}, trials=10)` anywhere.
#
# The paper's recipe has its authors' four layers. The classical baselines tune themselves on their training rows. Each neural
# baseline gets the best of three step sizes for each task, chosen on a separate function. The estimator's defaults were set on other seeds.


# %%
def squared_sum(rng):
    weights = rng.random(16)
    return SetFunction(lambda X: (X @ weights) ** 2, 16)


def plain_cut(rng):
    edges = nx.to_numpy_array(nx.gnp_random_graph(16, 0.3, seed=rng))
    return SetFunction(lambda X: (X @ edges * (1 - X)).sum(-1), 16)


WIDE = {f"{wide_items} items": partial(random_coverage, wide_items, 1000, 0.005)}
HOSTILE = {"increasing returns": squared_sum, "not monotone": plain_cut}
TASKS = PAPER_TASKS | HOSTILE | WIDE | {"complements": partial(random_complements, 16, 4)}
NEURAL = {
    "MLP": networks.MLP,
    "Deep Sets": networks.DeepSets,
    "Set Transformer": networks.SetTransformer,
    "MVNN": networks.MonotoneValueNetwork,
    "FlexSubNet-style": networks.FlexSubNet,
}
RATES = [0.003, 0.015, 0.08]


def estimator(X, y, **options):
    return EDSFRegressor(random_state=seed, **options).fit(X, y).predict


def recipe(X, y):
    steps, rng = round(10_000 * effort), stream(seed, "recipe", y.sum())
    return fit_recipe(X, y, rng, widths=FOUR_LAYERS, steps=steps, device=device).network


def neural(name, rate):
    steps = round(2000 * effort)
    return partial(
        fit_module, NEURAL[name], seed=seed, steps=steps, rate=rate, device=device
    )


def measure(learners, tasks, trials, seed=seed):
    return compare(
        learners,
        trials,
        tasks={task: TASKS[task] for task in tasks},
        samples=ceil(samples / TRAINING_SHARE),
        seed=seed,
        each_trial=True,
    )


candidates = {(name, rate): neural(name, rate) for name in NEURAL for rate in RATES}
tuning = measure(candidates, PAPER_TASKS | HOSTILE, 1, seed=seed + 1)
tuning[["learner", "rate"]] = tuning.learner.tolist()
rates = tuning.sort_values("error").groupby(["task", "learner"]).rate.first()


def learners(task):
    own = {"EDSFRegressor": estimator, "paper's recipe": recipe, "size only": fit_size_only}
    return own | CLASSICAL | {name: neural(name, rates[task, name]) for name in NEURAL}


main = measure(learners, PAPER_TASKS, instances)

# %% tags=["hide-input"]
paper = published_errors().loc["published EDSF"]
mean = main.pivot_table("error", "learner", "task", sort=False)
table = main.assign(error=main.error.round(3)).pivot_table(
    "error", "learner", "task", aggfunc=spread, sort=False
)
chapter.table(
    under_published(paper.to_frame("EDSF").T, table),
    f"Test L1 error from {samples} training sets: our mean and 95% interval over {instances} functions. "
    "One unlucky fit can sway the recipe's mean here. The paper's chapters run it on more functions.",
)

figure, ax = panels(height=3.6)
points = (
    main[main.task == "p = 0.3"]
    .groupby("learner", sort=False)[["time", "error"]]
    .mean()
    .clip(lower=1e-3)
)
for index, (method, (time, error)) in enumerate(points.iterrows()):
    ax.scatter(time, error, s=60, label=method, **look(method, index))
ax.set(xlabel="seconds to fit, on one core", ylabel="test L1 error")
log_axis(ax.xaxis)
log_axis(ax.yaxis)
legend_below(figure)
chapter.figure(
    figure,
    f"Error against time at p = 0.3, over {instances} functions. The recipe is our fast version of it.",
    "A point for each of eleven methods, by fitting time and test error.",
)

# %% [markdown]
# ## Fewer samples, noise, and where we lose
#
# A learner is only a function, so we can wrap it: one wrapper hides most of its rows, and another adds noise to its values. The test values stay clean.


# %%
def from_fewer(fit, count):
    return lambda X, y: fit(X[:count], y[:count])


def with_noise(fit, noise):
    def fit_noisy(X, y):
        errors = stream(seed, "noise", y.sum()).standard_normal(len(y))
        return fit(X, y + noise * y.std() * errors)

    return fit_noisy


def study(hinder, column, levels):
    hindered = {
        (name, level): hinder(fit, level)
        for name, fit in learners("p = 0.3").items()
        for level in levels
    }
    results = measure(hindered, ["p = 0.3"], curve_instances)
    results[["learner", column]] = results.learner.tolist()
    return results


curves = study(from_fewer, "count", sample_counts)
noisy = study(with_noise, "noise", noise_levels)
hostile = measure(learners, HOSTILE, curve_instances)

# %% tags=["hide-input"]
METHODS = list(mean.index)
clean = main[(main.task == "p = 0.3") & (main.trial < curve_instances)]
by_count = pd.concat([curves, clean.assign(count=samples)])
by_noise = pd.concat([clean.assign(noise=0.0), noisy])
rivals = (
    pd.concat([curves, noisy, clean])
    .assign(error=lambda t: np.log(t.error))
    .groupby("learner")
    .error.mean()
    .nsmallest(5)
    .index
)
shown = [method for method in METHODS if method in [*rivals, *METHODS[:2]]]
figure, (left, right) = panels(2, height=3.3)
for ax, data, column, label in [
    (left, by_count, "count", "training sets"),
    (right, by_noise, "noise", "noise, in standard deviations"),
]:
    mean_lines(ax, data[data.learner.isin(shown)], column, "error", "learner")
    ax.set(xlabel=label, ylabel="test L1 error,\nagainst clean values")
    log_axis(ax.yaxis)
log_axis(left.xaxis, [*sample_counts, samples])
legend_below(figure)
chapter.figure(
    figure,
    f"The best methods and the paper's recipe at p = 0.3, over {curve_instances} functions.",
    "Test error against the number of samples and against noise.",
)

conditions = pd.concat(
    [
        curves.assign(task=curves["count"].map("{} sets".format)),
        noisy.assign(task=noisy.noise.map("noise {}".format)),
        hostile,
    ]
)
others = conditions.pivot_table("error", "learner", "task", sort=False)
chapter.table(
    others,
    f"Mean test L1 error over {curve_instances} functions. The last two targets are a squared sum and a plain graph cut.",
)
everything = pd.concat([mean, others], axis=1)
losses = [
    f"{task} ({column.idxmin()}, {column.min():.2f} against {column.iloc[0]:.2f})"
    for task, column in everything.items()
    if column.idxmin() != "EDSFRegressor"
]
chapter.say(
    f"Another method has the lowest mean error on {len(losses)} of {everything.shape[1]} tasks: {'; '.join(losses)}."
)

# %% [markdown]
# ## What each learner adds
#
# Here each learner fits alone. The last rows force a shape on the whole estimator. An EDSF cannot fall as items are added, so it is the wrong shape for a target that does.


# %% tags=["hide-input"]
def alone(name):
    def fit(X, y):
        X, first = np.unique(X, axis=0, return_index=True)
        order = (rng := stream(seed, name)).permutation(len(X))
        X, y = X[order], y[first][order]
        target, others = (
            (y - y.mean()) / y.std(),
            Learners(not shows_a_fall(X, y), False, rng),
        )
        fits = others.usable(binary=True)
        f = fits.get(name, partial(Process.fit, flexible=name == "flexible process"))(
            X, target
        )
        return lambda sets: y.mean() + y.std() * f(sets)

    return fit


PARTS = ["plain process", "flexible process", "short sum", "network", "minimum"]
VARIANTS = {name: alone(name) for name in PARTS} | {
    "the estimator": estimator,
    "with monotone=True": partial(estimator, monotone=True),
    "with submodular=True": partial(estimator, submodular=True),
}
ablation = measure(
    VARIANTS,
    ["p = 0.3", "large", "cut", "complements", "not monotone", *WIDE],
    curve_instances,
)

# %% tags=["hide-input"]
parts = ablation.pivot_table("error", "learner", "task", sort=False).round(3)
chapter.table(parts, f"Mean test L1 error over {curve_instances} functions.")
chapter.say(
    "The best single learner is: "
    + "; ".join(
        f"on {task}, the {name}" for task, name in parts.loc[PARTS].idxmin().items()
    )
    + "."
)


# %% [markdown]
# ## Welfare
#
# These are the auctions of [the welfare chapter](welfare.ipynb) at the text's densities, with 64 samples from each bidder. The default estimator replaces the recipe, and `allocate` replaces Algorithm 1.


# %%
def auction(universe, instance):
    rng = stream(seed, universe, instance)
    bidders = [random_coverage(8, universe, p, rng) for p in (0.1, 0.3, 0.5)]
    data = [random_sets(64, 8, rng) for _ in bidders]
    deal = allocate(
        [EDSFRegressor(random_state=seed).fit(X, f(X)) for f, X in zip(bidders, data)]
    )
    return {
        "efficiency": 100
        * sum(f(indicator(bundle, 8)) for f, bundle in zip(bidders, deal.bundles))
        / allocate(bidders).value
    }


deals = run_trials(auction, grid(universe=[50, 500, 1000], instance=range(auctions)))

# %% tags=["hide-input"]
efficiency = deals.groupby("universe").efficiency
theirs = [
    published("edsf.table.4").efficiency_percent.mean(),
    *(published(f"edsf.table.{i}").edsf_efficiency_percent.mean() for i in (7, 8)),
]
chapter.table(
    pd.DataFrame({"published": theirs, "ours": efficiency.agg(spread)}),
    f"Efficiency in percent: our mean and 95% interval over {auctions} auctions. The published figure at 50 is from denser bidders.",
)

# %% [markdown]
# ## What we had to assume
#
# Deep Sets (Zaheer et al., 2017), the Set Transformer (Lee et al., 2019), the monotone-value network (MVNN) (Weissteiner et al., 2021) and the FlexSubNet-style network (De and Chakrabarti, 2022) are our own
# small versions, trained for 2,000 steps. Larger ones, trained for longer, may do better.
#
# ## Exercises
#
# **1.** A plain cut of one edge is $|x_0 - x_1|$, which falls. Write it as an EDSF less a linear term.
#
# <details><summary>Solution</summary>
#
# Adding $x_0 + x_1$ gives $2 \min(1, x_0 + x_1)$, which is a DSF.
#
# ```python
# from edsf_lib.functions.sampling import all_sets
#
# x = all_sets(2).astype(int)
# assert (abs(x[:, 0] - x[:, 1]) == 2 * x.sum(1).clip(max=1) - x.sum(1)).all()
# ```
#
# </details>
#
# **2.** Six items are worth 1 to 6, but the first two together lose 5. What shape does the estimator choose, and what does forcing the other cost?
#
# <details><summary>Solution</summary>
#
# It lets the fit fall, and is exact. No monotone function can follow the drop.
#
# ```python
# from edsf_lib import EDSFRegressor
# from edsf_lib.functions.sampling import all_sets
#
# X = all_sets(6).astype(int)
# y = X @ [1, 2, 3, 4, 5, 6] - 5 * X[:, 0] * X[:, 1]
# free, forced = (EDSFRegressor(random_state=0, monotone=m).fit(X, y) for m in ("auto", True))
# assert not free.as_function().monotone
# assert abs(free.predict(X) - y).max() < 0.01 < abs(forced.predict(X) - y).mean()
# ```
#
# </details>
#
# ## Things to try
#
# - Set `effort` to 10, and see how far the neural baselines close the gap.

# %% tags=["hide-input"]
ours = mean.loc["EDSFRegressor"]
share = (ours / paper).max()
better = chapter.sentence(
    "the estimator",
    share < 1 and (ours < mean.loc["paper's recipe"]).all(),
    f"EDSFRegressor has nothing to tune, and at most {share:.0%} of the published error on each of the paper's five tasks.",
)
chapter.finish(
    f"{better} Its test errors are {', '.join(f'{e:.2f}' for e in ours)} (published: {', '.join(f'{e:.2f}' for e in paper)}), in at most "
    f"{main[main.learner == 'EDSFRegressor'].groupby('task').time.mean().max():.1f} s a fit. Allocations from 64 samples reach {', '.join(f'{e:.1f}%' for e in efficiency.mean())} of the optimum.",
    dict(zip(["p1", "p3", "p5", "large", "cut"], ours.round(3)))
    | {f"welfare_{universe}": value for universe, value in efficiency.mean().items()},
    tuning=tuning,
    main=main,
    curves=curves,
    noisy=noisy,
    hostile=hostile,
    ablation=ablation,
    deals=deals,
)
