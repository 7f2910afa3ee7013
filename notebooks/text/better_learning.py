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
# The paper's recipe needs a hand-set cap, and on its large problem does no better than counting the items. Can an EDSF be learned
# more accurately, with nothing to tune? `EDSFRegressor` does so on every task of the paper. It loses where values are not monotone.

# %% tags=["parameters"]
seed = 0  # draws every function and data set; 0..1e9
device = "cpu"  # where to train the neural baselines
instances = 10  # functions for each task of the paper; 1..1e4
curve_instances = 4  # functions at each point of the other studies; 1..1e4
auctions = 100  # auctions for each universe; 1..1e4
samples = 819  # training sets; 20..1e5
sample_counts = [64, 256]  # smaller training sets to try; 20..1e5
noise_levels = [0.05, 0.2]  # noise, in standard deviations of the values; 0.001..10
effort = 1.0  # multiplies the neural baselines' steps; 0.001..100

# %% tags=["hide-input"]
from time import process_time

import networkx as nx
import numpy as np
import pandas as pd

from edsf_lib import EDSFRegressor, SetFunction, allocate
from edsf_lib.runs.trials import grid, run_trials
from edsf_lib.functions.coverage import cut_function, random_coverage
from edsf_lib.functions.sampling import all_sets, indicator, random_sets, stream
from edsf_lib.learning.blend import LEARNERS
from edsf_lib.documents.baselines.classical import CLASSICAL
from edsf_lib.documents.baselines.training import fit_module
from edsf_lib.documents.paper.recipe import fit_recipe
from edsf_lib.documents.paper.scoring import fit_size_only
from edsf_lib.documents.baselines.networks import (
    MLP,
    DeepSets,
    FlexSubNet,
    MonotoneValueNetwork,
    SetTransformer,
)
from edsf_lib.report.chapter import Chapter
from edsf_lib.report.plots import COLOURS, legend_below, log_axis, mean_lines, panels
from edsf_lib.documents.published import published
from edsf_lib.report.verdicts import spread

chapter = Chapter(
    "better_learning", globals(), instances=10, curve_instances=4, auctions=100
)

# %% [markdown]
# ## The idea
#
# No single way of fitting wins everywhere, but a sum of EDSFs with non-negative weights is again an EDSF. So the estimator trains four learners, weighs them by their
# error on held-out training rows, and adds them up.
#
# | learner | what it fits | suits |
# |---|---|---|
# | atoms | a sparse sum of "any of $T$", "all of $T$" and "up to $c$ of $T$", with the groups $T$ found by local search | exact structure |
# | smooth | 128 units of $1 - e^{-w \cdot x}$ | dense coverage |
# | heads | the minimum of 8 heads, softened at first | complements |
# | teacher | an EDSF that copies a Gaussian process, on thousands of sets that the process labels | few or noisy samples |
# | curve, in the teacher's place when that is too slow or left out | one curve $1 - e^{-w \cdot x}$, with $w$ shrunk towards its mean | many items, or many noisy rows |
#
# If a few atoms fit the data exactly, it stops there. Here it recovers "3 for item 0 or 1, and 2 more for both 2 and 3" from half of the sets of eight items.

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
# All methods get the same training sets, and are scored on 1,000 fresh ones. The classical baselines tune themselves on their training rows. Each neural
# baseline gets the best of three step sizes for each task, chosen on a separate function. The estimator's defaults were set on other seeds.

# %%
def squared_sum(rng):
    weights = rng.random(16)
    return SetFunction(lambda X: (X @ weights) ** 2, 16)


def plain_cut(rng):
    edges = nx.to_numpy_array(nx.gnp_random_graph(16, 0.3, seed=rng))
    return SetFunction(lambda X: (X @ edges * (1 - X)).sum(-1), 16)


PAPER = {
    f"p = {p}": lambda rng, p=p: random_coverage(16, 100, p, rng) for p in (0.1, 0.3, 0.5)
}
PAPER |= {
    "large": lambda rng: random_coverage(50, 1000, 0.2, rng),
    "cut": lambda rng: cut_function(nx.gnp_random_graph(50, 0.2, seed=rng)),
}
WIDE = {"300 items": lambda rng: random_coverage(300, 1000, 0.005, rng)}
HOSTILE = {"increasing returns": squared_sum, "not monotone": plain_cut}
NEURAL = {
    "MLP": MLP,
    "Deep Sets": DeepSets,
    "Set Transformer": SetTransformer,
    "MVNN": MonotoneValueNetwork,
    "FlexSubNet-style": FlexSubNet,
}
METHODS = ["EDSFRegressor", "paper's recipe", "size only", *CLASSICAL, *NEURAL]


def learn(task, method, instance, count=samples, noise=0.0, rate=None, options=None):
    rng = stream(seed, task, instance)
    f = (PAPER | HOSTILE | WIDE)[task](rng)
    test, X = random_sets(1000, f.n_items, rng), random_sets(count, f.n_items, rng)
    y = f(X) + noise * f(test).std() * rng.standard_normal(count)
    start = process_time()
    if method == "EDSFRegressor":
        predict = EDSFRegressor(random_state=seed, **(options or {})).fit(X, y).predict
    elif method == "paper's recipe":
        predict = fit_recipe(X, y, rng, steps=round(10_000 * effort), device=device).network
    elif method in NEURAL:
        predict = fit_module(
            NEURAL[method], X, y, seed, steps=round(2000 * effort), rate=rate, device=device
        )
    else:
        predict = (CLASSICAL | {"size only": fit_size_only})[method](X, y)
    return {"time": process_time() - start, "error": abs(predict(test) - f(test)).mean()}


tuning = run_trials(
    learn,
    grid(
        task=PAPER | HOSTILE, method=NEURAL, instance=["tuning"], rate=[0.003, 0.015, 0.08]
    ),
)
rates = tuning.sort_values("error").groupby(["task", "method"]).rate.first()


def study(**axes):
    return run_trials(
        learn,
        [
            case | {"rate": rates.get((case["task"], case["method"]))}
            for case in grid(method=METHODS, **axes)
        ],
    )


main = study(task=PAPER, instance=range(instances))

# %% tags=["hide-input"]
paper = [
    *published("edsf.table.1").edsf_test_l1,
    published("edsf.table.3").test_l1_mean[0],
    published("edsf.text.cut-loss")["test_loss_mean"],
]
paper, mean = (
    pd.Series(paper, list(PAPER)),
    main.pivot_table("error", "method", "task", sort=False),
)
table = main.assign(error=main.error.round(3)).pivot_table(
    "error", "method", "task", aggfunc=spread, sort=False
)
table.loc["published EDSF"] = paper.map("{:.2f}".format)
chapter.table(
    table,
    f"Test L1 error from {samples} training sets: mean and 95% interval over {instances} functions.",
)

figure, ax = panels(height=2.3)
bars = {
    "published EDSF": paper,
    "the paper's recipe, rerun": mean.loc["paper's recipe"],
    "EDSFRegressor": mean.loc["EDSFRegressor"],
}
for offset, (name, errors), colour in zip(
    (-0.27, 0, 0.27), bars.items(), (COLOURS[7], COLOURS[4], COLOURS[0])
):
    ax.bar_label(
        ax.bar(np.arange(5) + offset, errors, 0.27, label=name, color=colour),
        fmt="%.2f",
        fontsize=8,
    )
ax.set(xticks=range(5), xticklabels=PAPER, xlabel="task", ylabel="test L1 error")
ax.margins(y=0.1)
figure.legend(loc="outside upper center", ncols=3)
chapter.figure(
    figure,
    "The same means. At p = 0.1 the recipe sometimes stalls before reaching its cap.",
    "Three bars of test error for each of five tasks.",
)

figure, ax = panels(height=3.6)
points = (
    main[main.task == "p = 0.3"]
    .groupby("method", sort=False)[["time", "error"]]
    .mean()
    .clip(lower=1e-3)
)
for index, (method, (time, error)) in enumerate(points.iterrows()):
    ax.plot(
        time, error, "*os^Dv<>PXp"[index], markersize=12 if index == 0 else 7, label=method
    )
ax.set(xlabel="seconds to fit, on one core", ylabel="test L1 error")
log_axis(ax.xaxis)
log_axis(ax.yaxis)
legend_below(figure)
chapter.figure(
    figure,
    "Error against time at p = 0.3. The recipe is our fast version of it.",
    "A point for each of eleven methods, by fitting time and test error.",
)

# %% [markdown]
# ## Fewer samples, noise, and where we lose

# %%
few = range(curve_instances)
curves = study(task=["p = 0.3"], instance=few, count=sample_counts)
noisy = study(task=["p = 0.3"], instance=few, noise=noise_levels)
hostile = study(task=HOSTILE, instance=few)

# %% tags=["hide-input"]
clean = main[(main.task == "p = 0.3") & (main.instance < curve_instances)]
by_count, by_noise = (
    pd.concat([curves, clean.assign(count=samples)]),
    pd.concat([clean.assign(noise=0.0), noisy]),
)
rivals = (
    pd.concat([curves, noisy, clean])
    .assign(error=lambda t: np.log(t.error))
    .groupby("method")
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
    mean_lines(ax, data[data.method.isin(shown)], column, "error", "method")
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
others = conditions.pivot_table("error", "method", "task", sort=False)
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
# An EDSF cannot fall as items are added, so it is the wrong model for a target that does.
#
# ## What each learner adds

# %%
VARIANTS = {
    f"without {name}": {"learners": [other for other in LEARNERS if other != name]}
    for name in LEARNERS
}
VARIANTS["DSF only"] = {"submodular": True}
cases = grid(
    task=["p = 0.3", "large", "cut", "increasing returns", *WIDE],
    method=["EDSFRegressor"],
    instance=few,
    options=[{}, *VARIANTS.values()],
)
ablation = run_trials(learn, cases)

# %% tags=["hide-input"]
ablation["variant"] = [
    next((name for name, options in VARIANTS.items() if options == given), "default")
    for given in ablation.options
]
chapter.table(
    ablation.pivot_table("error", "variant", "task", sort=False).round(3),
    f"Mean test L1 error over {curve_instances} functions.",
)


# %% [markdown]
# Atoms matter on the cut, the teacher on the large task, and the minimum where returns increase. On these tasks the other learners can stand in for one another.
#
# ## Welfare
#
# These are the auctions of [the welfare chapter](welfare.ipynb), with 64 samples from each bidder. The default estimator replaces the recipe, and `allocate` replaces Algorithm 1.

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
    f"Efficiency in percent, over {auctions} auctions.",
)

# %% [markdown]
# ## What we had to assume
#
# Deep Sets (Zaheer et al., 2017), the Set Transformer, the monotone-value network (MVNN) (Weissteiner et al., 2021) and the FlexSubNet-style network (De and Chakrabarti, 2022) are our own
# small versions, trained for 2,000 steps. Larger ones, trained for longer, may do better.
#
# ## Things to try
#
# - Set `effort` to 10, and see how far the neural baselines close the gap.

# %% tags=["hide-input"]
ours = mean.loc["EDSFRegressor"]
chapter.finish(
    f"Its test errors on the paper's five tasks are {', '.join(f'{e:.2f}' for e in ours)} (published: {', '.join(f'{e:.2f}' for e in paper)}), in at most "
    f"{main[main.method == 'EDSFRegressor'].groupby('task').time.mean().max():.1f} s a fit. Allocations from 64 samples reach {', '.join(f'{e:.1f}%' for e in efficiency.mean())} of the optimum.",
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
