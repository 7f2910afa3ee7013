# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Sharing items among bidders
#
# Do learned EDSFs lead to better allocations than learned DSFs or a plain network, as Tables 4 to 8 report? On the same instances, a properly
# trained DSF does about as well as they do. They beat the plain network on the two larger universes, and lose to it on the smallest.

# %% tags=["parameters"]
seed = 0  # draws every bidder, data set, starting point and rounding; 0..1e9
device = "cpu"  # where to train
steps = 10_000  # Adam steps in each fit; 5..1e6
ascent_steps = 5000  # steps of Algorithm 1; 1..1e6
instances = 30  # auctions for each universe; 1..1e4
samples = 64  # labelled sets from each bidder; 5..1e5
universes = [50, 500, 1000]  # numbers of elements; 5..1e5

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

from edsf_lib import Coverage, allocate
from edsf_lib.runs.trials import grid, run_trials
from edsf_lib.functions.coverage import random_coverage
from edsf_lib.functions.sampling import indicator, random_sets, stream
from edsf_lib.documents.baselines.training import fit_module
from edsf_lib.documents.paper.recipe import fit_recipe
from edsf_lib.documents.paper.scoring import SIMPLE
from edsf_lib.documents.baselines.networks import MLP
from edsf_lib.report.chapter import Chapter
from edsf_lib.report.plots import legend_below, panels
from edsf_lib.documents.published import published
from edsf_lib.report.verdicts import number, spread
from edsf_lib.solvers.allocation import welfare
from edsf_lib.documents.paper.continuous import gradient_ascent, round_shares

chapter = Chapter("welfare", globals(), steps=10_000, ascent_steps=5000, instances=30)

# %% [markdown]
# ## The idea
#
# Split the items into bundles $S_1, \dots, S_m$ so that the *welfare* $\sum_b v_b(S_b)$ is greatest. *Efficiency* is the welfare
# reached, as a share of the optimum. Suppose that Ann wants either of two items, for 3, and Bob wants only the first, for 2.
# Bob should get the first and Ann the second, for 5.

# %%
deal = allocate([Coverage([[1], [1]], [3]), Coverage([[1], [0]], [2])])
(ann,), (bob,) = deal.bundles
chapter.say(f"Counting from 0, Ann gets item {ann} and Bob item {bob}, for {deal.value:g}.")

# %% [markdown]
# The paper learns each $v_b$ from samples. Its Algorithm 1 lets bidders hold fractions of items, climbs the learned
# welfare by projected gradient steps, and then gives each item to a bidder drawn by those fractions.
#
# ## The experiment
#
# Three bidders have coverage functions of 8 items, with $p$ = 0.1, 0.3 and 0.5. All methods meet the same auctions, and
# every allocation is scored by the true functions. For each learned model we record four of them: the model's exact optimum; the
# fractions given to their largest holder; one random rounding, as in the paper; and the mean of many.

# %%
ITEMS = 8
OPTIONS = {"EDSF": {}, "DSF": {"r": 1}, "DSF, broadcast loss": {"r": 1, "broadcast": True}}
CAPS = {"EDSF": (125, 125, 200), "DSF": (95, 95, 150), "DSF, broadcast loss": (95, 95, 150)}


def auction(universe, instance):
    rng = stream(seed, universe, instance)
    return [random_coverage(ITEMS, universe, p, rng) for p in (0.1, 0.3, 0.5)], rng


def learn(model, bidder, X, y, rng):
    if model in SIMPLE:
        return SIMPLE[model](X, y)
    if model == "plain network":
        return fit_module(
            MLP, X, y, int(rng.integers(2**31)), steps=steps // 5, rate=0.01, device=device
        )
    return fit_recipe(
        X, y, rng, alpha=CAPS[model][bidder], steps=steps, device=device, **OPTIONS[model]
    ).network


def is_linear(model):
    """A concave function that meets its chord from no items to all is linear along it."""
    empty, half, full = model(np.outer([0, 0.5, 1], np.ones(ITEMS)))
    return 2 * half - empty - full < 0.01 * (full - empty)


def run_auction(universe, model, instance):
    bidders, rng = auction(universe, instance)
    result = {"optimum": allocate(bidders).value}
    if model == "greedy on true values":
        return result | {"welfare": allocate(bidders, method="greedy").value}
    if model == "random":  # what constant models lead to
        return result | {
            "welfare": welfare(
                bidders, round_shares(np.full((3, ITEMS), 1 / 3), rng, 1000)
            ).mean()
        }
    data = [random_sets(samples, ITEMS, rng) for _ in bidders]
    models = [learn(model, b, X, f(X), rng) for b, (f, X) in enumerate(zip(bidders, data))]
    result["exact"] = sum(
        f(indicator(bundle, ITEMS))
        for f, bundle in zip(bidders, allocate(models, items=ITEMS).bundles)
    )
    if model == "size only":  # it has no gradient
        return result | {"welfare": result["exact"]}
    if model == "EDSF":
        result["linear"] = np.mean([is_linear(fit) for fit in models])
    shares = gradient_ascent(models, ascent_steps)
    draws = welfare(bidders, round_shares(shares, rng, 1000))
    largest = welfare(bidders, np.arange(3)[:, None] == shares.argmax(0))
    return result | {
        "largest share": largest,
        "one draw": draws[0],
        "welfare": draws.mean(),
    }


LEARNED = [*OPTIONS, "plain network"]
METHODS = [*LEARNED, "size only", "random", "greedy on true values"]
runs = run_trials(
    run_auction, grid(universe=universes, model=METHODS, instance=range(instances))
)

# %% [markdown]
# ## Tables 4 to 8
#
# These list single auctions with one rounding each. Ours are other random auctions than the paper's, so only the averages
# compare. The verdicts use all our auctions.

# %% tags=["hide-input"]
for column in ("welfare", "exact", "largest share", "one draw"):
    runs[f"{column} %"] = 100 * runs[column] / runs.optimum
cell = dict(list(runs.groupby(["universe", "model"])))
TABLES = {
    4: (50, ["EDSF"]),
    5: (50, ["DSF"]),
    6: (50, ["plain network"]),
    7: (500, ["EDSF", "DSF"]),
    8: (1000, ["EDSF", "DSF"]),
}
at_65 = spread([allocate(auction(65, i)[0]).value for i in range(instances)])
CAUSES = {
    4: f"The published optima fit a universe near 65, where ours are {at_65}. At 50 our fits stall, as the last section shows.",
    5: "The published optima fit a universe near 65. The published DSF is worse than random assignment, which points to a fault.",
    6: "The paper does not describe its plain network.",
    7: "The published DSF is worse than random assignment, which points to a fault.",
    8: "The published DSF likely shares the fault of Tables 5 and 7.",
}
for index, (universe, models) in TABLES.items():
    if universe not in universes:
        continue
    item = f"edsf.table.{index}"
    paper = published(item).set_index("run").head(instances)
    first = {
        model: cell[universe, model].head(len(paper)).set_axis(paper.index)
        for model in LEARNED
    }
    table, findings = pd.DataFrame({"paper: optimum": paper.optimal_welfare}), []
    for model in models:
        column = (
            f"{model.lower()}_efficiency_percent"
            if len(models) > 1
            else "efficiency_percent"
        )
        table[f"paper: {model} %"] = paper[column]
        findings.append(
            number(
                f"{model} efficiency",
                published(item)[column].mean(),
                cell[universe, model]["one draw %"],
                "efficiency",
            )
        )
    table["our optimum"] = first["EDSF"].optimum
    for model in models + ["DSF, broadcast loss"] * ("DSF" in models):
        table[f"{model} %"] = first[model]["one draw %"]
    table = table.astype(float)
    table.loc["mean"] = table.mean()
    chapter.table(
        table, f"Optimal welfare and efficiency, with a universe of {universe}.", item
    )
    findings.append(
        number(
            "optimal welfare",
            published(item).optimal_welfare.mean(),
            cell[universe, "EDSF"].optimum,
            "quantity",
        )
    )
    chapter.judge(item, *findings, cause=CAUSES[index])
if 50 in universes:
    paper = published("edsf.text.vanilla-efficiency")
    chapter.judge(
        "edsf.text.vanilla-efficiency",
        number(
            "plain network",
            paper["vanilla_percent_about"],
            cell[50, "plain network"]["one draw %"],
            "efficiency",
        ),
        number("EDSF", paper["edsf_percent"], cell[50, "EDSF"]["one draw %"], "efficiency"),
        cause="The paper's two figures come from different auctions, and its plain network is not described.",
    )

# %% [markdown]
# ## All methods on the same auctions
#
# Pairing removes the luck of the auction, and averaging over roundings removes the luck of the draw.

# %% tags=["hide-input"]
efficiency = runs.pivot_table("welfare %", ["universe", "instance"], "model", sort=False)
for table, caption in [
    (
        efficiency,
        f"Expected efficiency in percent: mean and 95% interval over {instances} auctions.",
    ),
    (
        efficiency.drop(columns="EDSF").sub(efficiency.EDSF, axis=0),
        "Points of efficiency above the EDSF, auction by auction.",
    ),
]:
    chapter.table(
        table.groupby("universe").agg(spread).T.rename(columns="universe {}".format),
        caption,
    )

# %% [markdown]
# ## Where the efficiency goes
#
# *Learning* loses what the model's exact optimum falls short of the true one. *Relaxation* loses what the fractions, each
# item going to its largest holder, fall short of that. *Rounding* loses what a random draw gives up beyond this. A part
# can be negative, when a later step undoes an error: constant models tie, which gives one bidder everything, and a random draw does better.

# %% tags=["hide-input"]
mean = runs[runs.model.isin(LEARNED)].groupby(["universe", "model"], sort=False).mean()
lost = pd.DataFrame(
    {
        "learning": 100 - mean["exact %"],
        "relaxation": mean["exact %"] - mean["largest share %"],
        "rounding": mean["largest share %"] - mean["welfare %"],
    }
)
figure, axes = panels(len(universes), height=3.2, sharey=True, squeeze=False)
for ax, universe in zip(axes[0], universes):
    lost.loc[universe].rename(
        {"DSF, broadcast loss": "DSF,\nbroadcast", "plain network": "plain\nnetwork"}
    ).plot.bar(ax=ax, legend=False, rot=0, fontsize=8)
    ax.set(title=f"universe {universe}", xlabel="model", ylabel="points of efficiency lost")
legend_below(figure)
chapter.figure(
    figure,
    "Mean efficiency lost at each stage.",
    "Bars of efficiency lost to learning, relaxation and rounding, for four models and each universe.",
)
linear = runs[runs.model == "EDSF"].groupby("universe").linear.mean()
chapter.say(
    "An EDSF that never reaches its cap cannot bend, and so misses the diminishing returns. The share of fits that stay linear from no items to all is "
    + ", ".join(f"{share:.0%} at universe {universe}" for universe, share in linear.items())
    + "."
)

# %% [markdown]
# ## What we had to assume
#
# The number of samples, the caps and the settings of Algorithm 1 come from [the authors' repository](../book/errata.md). The
# plain network has three ReLU layers of 64, and takes a fifth as many steps, with a decaying step size. The paper's
# "predicted" welfare is a whole number, so we read it as the true value of the predicted allocation.
#
# ## Things to try
#
# - Set `universes` to `[50]`, and lower `CAPS`. Do the fits start to bend?
# - [A better learner](better_learning.ipynb) repeats this with `EDSFRegressor` and `allocate`.

# %% tags=["hide-input"]
overall = efficiency.mean()
chapter.finish(
    f"Over {len(efficiency)} shared auctions, Algorithm 1 reaches {overall['EDSF']:.1f}% of the optimum with EDSFs, {overall['DSF']:.1f}% with DSFs, "
    f"{overall['DSF, broadcast loss']:.1f}% with DSFs under the broadcast loss and {overall['plain network']:.1f}% with a plain network. "
    f"Random assignment reaches {overall['random']:.1f}%, and solving the learned EDSFs exactly {mean['exact %'][:, 'EDSF'].mean():.1f}%.",
    {
        "edsf_efficiency": overall["EDSF"],
        "dsf_efficiency": overall["DSF"],
        "random_efficiency": overall["random"],
    },
    runs=runs,
)
