# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Real data, and when the minimum helps
#
# Does learning and then deciding work on real set functions? And when does an EDSF beat a plain DSF, which the paper leaves open?

# %% tags=["parameters"]
seed = 0  # draws the samples and the candidate digits; 0..1e9
device = "cpu"  # where to train the neural baseline
trials = 10  # draws of the training sets; 1..1e4
samples = 128  # labelled sets; 20..1000
k = 4  # items to choose; 1..5

# %% tags=["hide-input"]
import networkx as nx
import numpy as np
import pandas as pd
from sklearn.datasets import load_diabetes, load_digits
from sklearn.metrics.pairwise import rbf_kernel

from edsf_lib import (
    Chapter,
    Coverage,
    EDSFRegressor,
    FacilityLocation,
    SetFunction,
    run_trials,
    select,
)
from edsf_lib.documents.baselines.classical import CLASSICAL
from edsf_lib.documents.baselines.networks import MLP
from edsf_lib.documents.baselines.training import fit_module
from edsf_lib.documents.tasks import random_complements, random_coverage
from edsf_lib.functions.network import weighted_sum
from edsf_lib.functions.sampling import all_sets, indicator, random_sets, stream
from edsf_lib.report.plots import legend_below, mean_lines, panels
from edsf_lib.runs.intervals import spread
from edsf_lib.runs.trials import grid

chapter = Chapter("real_data", globals(), repeats=("trials",))


# %% [markdown]
# ## Three set functions
#
# - **Diabetes.** Items are the ten measurements of scikit-learn's diabetes data (Efron, Hastie, Johnstone and Tibshirani). A set is worth the $R^2$ of a linear regression on it.
# - **Digits.** Items are 24 of scikit-learn's handwritten digits (Alpaydin and Kaynak). A set is worth how closely it represents 300 others, each by its most similar member.
# - **Les Misérables.** Items are the 77 characters of networkx's co-appearance graph (Knuth). A set is worth the characters that it holds or meets.
#
# For example, if two chosen digits resemble a third by 0.2 and 0.7, they represent it by 0.7. One more, at 0.6, adds nothing there.
#
# We can compute each for any set, so every decision can be scored against the truth.


# %%
def diabetes():
    data = load_diabetes()
    target = data.target - data.target.mean()
    fitted = (
        data.data[:, s == 1] @ np.linalg.lstsq(data.data[:, s == 1], target)[0]
        for s in all_sets(10)
    )
    explained = np.array([fit @ fit for fit in fitted]) / (target @ target)
    return SetFunction(
        lambda X: explained[(X @ 2 ** np.arange(10)).astype(int)], data.feature_names
    )


def digits():
    images = stream(seed, "digits").permutation(load_digits().data)
    similarity = rbf_kernel(images[:24], images[24:324], gamma=1e-3)
    return FacilityLocation(similarity / 300)


def les_miserables():
    graph = nx.les_miserables_graph()
    return Coverage(
        nx.to_numpy_array(graph, weight=None) + np.eye(len(graph)), names=graph.nodes
    )


TASKS = {"diabetes": diabetes, "digits": digits, "Les Misérables": les_miserables}


# %% [markdown]
# ## Learn, decide, score
#
# Here *EDSF* and *DSF* are [our learner](better_learning.ipynb), with `monotone=True` and with `submodular=True`.
# Each method sees random sets of 1 to $2k$ items. `select` then picks the best $k$ under each learned model.


# %%
def learn_and_decide(task, trial):
    f, rng = TASKS[task](), stream(seed, task, trial)
    sets = np.vstack(
        [
            random_sets(1, f.n_items, rng, size)
            for size in rng.integers(1, 2 * k + 1, samples + 500)
        ]
    )
    X, y, test = sets[:samples], f(sets[:samples]), sets[samples:]
    models = {
        name: EDSFRegressor(submodular=name == "DSF", monotone=True, random_state=trial)
        .fit(X, y)
        .as_function()
        for name in ("EDSF", "DSF")
    }
    models |= {name: SetFunction(fit(X, y), f.n_items) for name, fit in CLASSICAL.items()}
    models["MLP"] = fit_module(MLP, X, y, trial, steps=1000, rate=0.01, device=device)
    optimum = select(f, k).value
    rows = [{"method": "best sample", "decision": 100 * y[X.sum(1) <= k].max() / optimum}]
    for name, model in models.items():
        chosen = indicator(select(model, k, method="search").items, f.n_items)
        rows.append(
            {
                "method": name,
                "error": 100 * abs(model(test) - f(test)).mean() / f(test).std(),
                "decision": 100 * f(chosen) / optimum,
            }
        )
    return rows


real = run_trials(learn_and_decide, grid(task=TASKS, trial=range(trials)))

# %% tags=["hide-input"]
chapter.table(
    real.dropna().pivot_table("error", "method", "task", aggfunc=spread, sort=False),
    f"Test L1 error, in percent of the values' standard deviation: mean and 95% interval over {trials} draws of {samples} sets.",
)
chapter.table(
    real.pivot_table("decision", "method", "task", aggfunc=spread, sort=False),
    f"True value of the {k} chosen items, in percent of the optimum, over the same {trials} draws.",
)


# %% [markdown]
# ## When does the minimum help?
#
# A DSF is submodular, so it cannot let one item raise another's gain. To measure how often that happens, we draw a set and two items outside it, and compare what the
# first adds with and without the second. The *complement share* is the part of that interaction which is positive. We then turn a dial from pure coverage to pure complements.


# %%
def complement_share(f, rng):
    sets, pairs = (
        random_sets(2000, f.n_items, rng),
        rng.random((2000, f.n_items)).argsort(1)[:, :2],
    )
    i, j = indicator(pairs.T[:, :, None], f.n_items)
    sets *= 1 - i - j
    interaction = f(sets + i + j) - f(sets + i) - f(sets + j) + f(sets)
    return round(100 * interaction.clip(min=0).sum() / abs(interaction).sum(), 6)


def dial(mix, trial):
    rng = stream(seed, "dial", trial)
    f = weighted_sum(
        [random_coverage(12, 100, 0.2, rng), random_complements(12, 3, rng)], [1 - mix, mix]
    )
    X, test, share = (
        random_sets(samples, 12, rng),
        random_sets(500, 12, rng),
        complement_share(f, rng),
    )
    fits = {
        name: EDSFRegressor(
            submodular=name == "DSF", monotone=True, random_state=trial
        ).fit(X, f(X))
        for name in ("EDSF", "DSF")
    }
    return [
        {
            "method": name,
            "share": share,
            "error": 100 * abs(fit.predict(test) - f(test)).mean() / f(test).std(),
        }
        for name, fit in fits.items()
    ]


mixed = run_trials(dial, grid(mix=[0, 0.25, 0.5, 1], trial=range(trials)))

# %% tags=["hide-input"]
figure, ax = panels(height=2.9)
mean_lines(ax, mixed.assign(method="our " + mixed.method), "mix", "error", "method")
ax.set(xlabel="weight of the complements", ylabel="test L1 error,\n% of standard deviation")
legend_below(figure)
chapter.figure(
    figure,
    f"From coverage to complements, over {trials} functions.",
    "The errors of the EDSF and the DSF against the weight of the complements.",
)

named = pd.concat([real, mixed.assign(task=mixed.mix.map("dial at {}".format))])
errors = named.pivot_table("error", ["task", "trial"], "method", sort=False)
ratio = (
    (errors.DSF / errors.EDSF.clip(lower=0.1))
    .where(errors.DSF > 0.1, 1.0)
    .groupby("task", sort=False)
)
shares = (
    named.groupby("task")
    .share.mean()
    .fillna({task: complement_share(make(), stream(seed)) for task, make in TASKS.items()})
)
summary = pd.DataFrame(
    {"complement share, %": shares, "DSF error / EDSF error": ratio.median()}
).sort_values("complement share, %")
chapter.table(
    summary,
    f"The median ratio of errors on the same data, over {trials} trials; above 1, the minimum helps. Errors under 0.1% count as exact.",
)

# %% [markdown]
# ## What we had to assume
#
# The diabetes $R^2$ is measured on the data that it is fitted to, which makes it monotone. The MLP takes 1,000 steps at one step size, untuned.
#
# ## Exercises
#
# **1.** Is the $R^2$ of a regression submodular in its features? Try a target that is the difference of two nearly equal features.
#
# <details><summary>Solution</summary>
#
# No. Each feature alone explains almost nothing, and the two together explain everything.
#
# ```python
# import numpy as np
# from sklearn.linear_model import LinearRegression
#
# common, y = np.random.default_rng(0).normal(size=(2, 500))
# X = np.column_stack([10 * common + y, 10 * common])
# first, second, both = (
#     LinearRegression().fit(X[:, chosen], y).score(X[:, chosen], y)
#     for chosen in ([0], [1], [0, 1])
# )
# assert first + second < 0.1 and both > 0.999
# ```
#
# </details>
#
# **2.** Which one character of *Les Misérables* holds or meets most others, and how many of the 77?
#
# <details><summary>Solution</summary>
#
# Valjean, who reaches 37 with himself.
#
# ```python
# import networkx as nx
# import numpy as np
# from edsf_lib import Coverage, select
#
# graph = nx.les_miserables_graph()
# f = Coverage(nx.to_numpy_array(graph, weight=None) + np.eye(77), names=graph.nodes)
# assert (select(f, k=1).items, select(f, k=1).value) == (["Valjean"], 37)
# ```
#
# </details>
#
# ## Things to try
#
# - Replace the diabetes regression by a cross-validated one, whose score can fall when a feature is added.

# %% tags=["hide-input"]
decision, gain = real.groupby(["method", "task"]).decision.mean(), ratio.median()
helps = chapter.sentence(
    "the minimum",
    gain["dial at 0.5"] > 1.5 > gain[list(TASKS)].max(),
    "So the minimum helps where items complement each other, and otherwise adds little.",
)
chapter.finish(
    f"From {samples} samples, the EDSF's choice reaches {', '.join(f'''{decision["EDSF", task]:.1f}% of the optimum on {task}''' for task in TASKS)}. "
    f"A DSF's error is {gain[list(TASKS)].min():.2f} to {gain[list(TASKS)].max():.2f} times the EDSF's on these, and {gain['dial at 0.5']:.1f} times on a half-and-half mix with complements. {helps}",
    {"decision": decision["EDSF"].mean(), "ratio_with_complements": gain["dial at 0.5"]},
    real=real,
    mixed=mixed,
)
