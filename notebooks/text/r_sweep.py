# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # How many DSFs under the minimum?
#
# The paper's Table 2 has the error fall sharply once $r$ reaches 16. We find no such cliff on coverage functions,
# which need no minimum at all. The number of heads does matter when items complement each other, but only if the training lets
# more than one head learn, which the paper's recipe rarely does.

# %% tags=["parameters"]
seed = 0  # draws every function, data set and starting point; 0..1e9
device = "cpu"  # where to train
steps = 10_000  # Adam steps in each fit; 1..1e6
trials = 5  # fits for each r and target; 1..1e4
r_values = [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024]  # numbers of heads; 1..8192

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

from edsf_lib.runs.trials import grid, run_trials
from edsf_lib.functions.coverage import random_coverage
from edsf_lib.functions.sampling import paper_split, stream
from edsf_lib.documents.thesis.objective import random_complements
from edsf_lib.learning.descent import fit_descent
from edsf_lib.documents.paper.recipe import fit_recipe
from edsf_lib.documents.paper.scoring import SIMPLE, errors
from edsf_lib.report.chapter import Chapter
from edsf_lib.report.plots import legend_below, log_axis, mean_lines, panels
from edsf_lib.documents.published import published
from edsf_lib.report.verdicts import claim, number, spread

chapter = Chapter("r_sweep", globals(), steps=10_000, trials=5)

# %% [markdown]
# ## The idea
#
# An EDSF is $h(S) = \min(f_1(S), \dots, f_r(S))$. A left and a right shoe are worth $\min(x_1, x_2)$: nothing alone, and 1
# together. The second shoe adds more than the first did, so no DSF can say this, but two heads can.
#
# ## The experiment
#
# The paper says Table 2 shares Table 1's setting. Values there lie between 0 and 100, where always answering 50 errs by
# at most 50, yet Table 2 starts at 82. That figure fits Table 3's setting, so we run both. In the third target each of 16
# items supplies one of four kinds of part, and a set is worth its scarcest kind.

# %%
TARGETS = {
    "stated setting": lambda rng: random_coverage(16, 100, 0.3, rng),
    "Table 3's setting": lambda rng: random_coverage(50, 1000, 0.2, rng),
    "complements": lambda rng: random_complements(16, 4, rng),
}


def fit_with_heads(target, r, trial):
    rng = stream(seed, target, trial)
    f = TARGETS[target](rng)
    data = paper_split(f, f.n_items, rng)
    network, _ = fit_recipe(
        data.X_train, data.y_train, rng, r=r, steps=steps, device=device
    )
    *trunk, heads = network.layers
    hidden = data.X_train
    for layer in trunk:
        hidden = layer(hidden)
    simple = {
        name: errors(fit(data.X_train, data.y_train), data)["test"]
        for name, fit in SIMPLE.items()
    }
    return (
        errors(network, data)
        | simple
        | {"heads used": len(np.unique((hidden @ heads.weight).argmin(1)))}
    )


fits = run_trials(fit_with_heads, grid(target=TARGETS, r=r_values, trial=range(trials)))


# %% [markdown]
# A hard minimum sends the gradient to the lowest head alone. If one head starts lowest on every set, the others never learn. So we also fit the
# complements with a learner from [our own estimator](better_learning.ipynb), whose minimum starts soft and hardens.

# %%
def fit_softly(r, trial):
    rng = stream(seed, "complements", trial)
    data = paper_split(TARGETS["complements"](rng), 16, rng)
    scale = data.y_train.std()
    network = fit_descent(
        data.X_train, data.y_train / scale, rng, units=8, heads=r, steps=max(1, steps // 10)
    )
    hidden, heads = network.layers
    winners = (hidden(data.X_train) @ heads.weight + heads.bias).argmin(1)
    return errors(lambda X: scale * network(X), data) | {
        "heads used": len(np.unique(winners))
    }


soft = run_trials(fit_softly, grid(r=r_values, trial=range(trials)))
fits = pd.concat([fits, soft.assign(target="complements, soft minimum")], ignore_index=True)

# %% [markdown]
# ## Table 2

# %% tags=["hide-input"]
table_2 = published("edsf.table.2").set_index("r").test_l1
ours = fits.pivot_table("test", "r", "target", aggfunc=spread, sort=False)
ours.insert(0, "published", table_2)
for name in SIMPLE:
    ours.loc[name] = (
        fits[fits.r == r_values[0]].dropna().groupby("target")[name].agg(spread)
    )
chapter.table(
    ours,
    f"Test L1 loss: mean and 95% interval over {trials} trials. The last rows use no network.",
    "edsf.table.2",
)

figure, (loss, used) = panels(2, height=3.2)
for ax, column, label in [
    (loss, "test", "test L1 loss"),
    (used, "heads used", "heads that win on some set"),
]:
    mean_lines(ax, fits, "r", column, "target")
    ax.set(xlabel="heads r", ylabel=label)
    log_axis(ax.xaxis, r_values[::2])
loss.plot(table_2, "k:x", label="published")
log_axis(loss.yaxis)
legend_below(figure, 3)
chapter.figure(
    figure,
    "The same losses, and how many heads are the lowest on at least one training set.",
    "Test loss and number of heads in use against r, for two coverage settings and for complements, with the published curve.",
    "edsf.table.2",
)

large = fits[fits.target == "Table 3's setting"]
chapter.judge(
    "edsf.table.2",
    *(
        number(f"r = {r}", table_2.get(r, np.nan), group.test)
        for r, group in large.groupby("r")
        if r in table_2
    ),
    cause="Judged in Table 3's setting. The published plateau is near a constant's error, so those fits likely collapsed; ours do not.",
)
coverage = (
    fits[~fits.target.str.startswith("complements")]
    .groupby(["target", "r"])
    .test.mean()
    .unstack()
)
nearest = min(r_values, key=lambda r: abs(r - 64))
ratios = coverage[nearest] / coverage[max(r_values)]
chapter.judge(
    "edsf.text.components-used",
    *(
        claim(
            f"{nearest} heads come within 20% of the loss of {max(r_values)}, or beat it",
            ratio < 1.2,
            f"{target}: ratio {ratio:.2f}",
        )
        for target, ratio in ratios.items()
    ),
)

# %% [markdown]
# ## What we had to assume
#
# The paper gives one number for each $r$, with no trial count, and does not say which $p$ it used: we take 0.3 in
# the stated setting. The rest is [the paper's recipe](../book/errata.md).
#
# ## Things to try
#
# - Give the complements eight kinds of part. How many heads does it take?
# - Run the same grid as a [sweep](../book/sweeps.md): `edsf sweep r_sweep`.

# %% tags=["hide-input"]
mean, low, high = fits.groupby(["target", "r"]).test.mean(), min(r_values), max(r_values)
in_large, in_complements, softened = (
    mean["Table 3's setting"],
    mean["complements"],
    mean["complements, soft minimum"],
)
chapter.finish(
    f"In Table 3's setting the test loss stays between {in_large.min():.1f} and {in_large.max():.1f} for r from {low} to {high} "
    f"(published: {table_2.min():.1f} to {table_2.max():.1f}). On complements the recipe's best is {in_complements.min():.1f}. "
    f"With a soft minimum the loss falls from {softened[low]:.2f} at r = {low} to {softened.min():.2f} at r = {softened.idxmin()}.",
    {
        "stated_loss": mean["stated setting"].mean(),
        "large_loss": in_large.mean(),
        "complements_loss": in_complements.mean(),
        "soft_loss": softened.mean(),
    },
    fits=fits,
)
