# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Gradient ascent against continuous greedy
#
# Is the paper's Algorithm 1 as good as Vondrák's continuous greedy, and cheaper? And what does its rounding guarantee?

# %% tags=["parameters"]
seed = 0  # draws every bidder, sample and rounding; 0..1e9
device = "cpu"  # where to train
steps = 10_000  # Adam steps for each learned bidder; 1..1e6
trials = 20  # auctions of 16 items; 1..1e4
scaling_trials = 5  # auctions of each other size; 1..1e4
sizes = [8, 16, 32, 64, 100]  # numbers of items in the race; 2..1000
ascent_steps = 5000  # steps of Algorithm 1; 1..1e6
greedy_steps = 200  # steps of continuous greedy; 1..1e5
greedy_samples = 10  # random sets for each bidder and step; 1..1e4

# %% tags=["hide-input"]
from time import process_time

import numpy as np
import pandas as pd

from edsf_lib import Chapter, allocate, run_trials
from edsf_lib.documents.paper import claims
from edsf_lib.documents.paper.continuous import (
    Counted,
    continuous_greedy,
    gradient_ascent,
    relaxed_optimum,
    round_shares,
)
from edsf_lib.documents.paper.recipe import fit_recipe
from edsf_lib.documents.published import published
from edsf_lib.documents.tasks import PAPER_SAMPLES, random_coverage
from edsf_lib.functions.network import ConcaveNetwork, Layer
from edsf_lib.functions.sampling import random_sets, stream
from edsf_lib.report.plots import legend_below, log_axis, mean_lines, panels
from edsf_lib.report.verdicts import number
from edsf_lib.runs.intervals import spread, surely_below
from edsf_lib.runs.trials import grid
from edsf_lib.solvers.market import welfare

chapter = Chapter("continuous_greedy", globals(), repeats=("trials", "scaling_trials"))


# %% [markdown]
# ## The idea
#
# Both methods move fractional shares $a_{bi}$ and then round them. Algorithm 1 climbs a concave extension, for coverage
# $\sum_u \min(1, \sum_i a_{bi})$ over the items $i$ that cover $u$. Continuous greedy (Vondrák, 2008) works on the
# *expected* value of a bundle drawn from the shares. It starts from nothing, and at each step gives a sliver of every item to the
# bidder with the largest expected gain, estimated from samples. For submodular bidders it keeps $1 - 1/e$ of the optimum.
#
# The two extensions differ. Holding half of each of two items that cover one element is worth 1 to the first, and $3/4$ to the second.
#
# ## Sixteen items
#
# The authors run both methods on learned EDSFs, with 1,024 samples and a cap of 95, and round once
# (`notebooks/config_edsf_social_welfare.yaml`, commit a06566a). We judge that. The text does not mention learning, so we also give both methods the true functions.

# %%
ASCENT, GREEDY = "gradient ascent", "continuous greedy"


def auction(items, trial):
    rng = stream(seed, items, trial)
    return [random_coverage(items, 1000, p, rng) for p in (0.1, 0.3, 0.5)], rng


def solve(method, models, rng):
    """The shares that a method ends with."""
    if method == ASCENT:
        return gradient_ascent(models, ascent_steps)
    if method == GREEDY:
        return continuous_greedy(models, rng, greedy_steps, greedy_samples)
    return np.full((len(models), models[0].n_items), 1 / len(models))


def rounded(bidders, shares, rng):
    draws = welfare(bidders, round_shares(shares, rng, 200))
    return {
        "one rounding": draws[0],
        "mean of 200": draws.mean(),
        "best of 200": draws.max(),
    }


def sixteen_items(trial):
    bidders, rng = auction(16, trial)
    data = [random_sets(PAPER_SAMPLES, 16, rng) for _ in bidders]
    learned = [
        fit_recipe(X, f(X), rng, steps=steps, device=device).network
        for f, X in zip(bidders, data)
    ]
    optima = {
        "optimum": allocate(bidders).value,
        "relaxed optimum": relaxed_optimum(bidders),
    }
    rows = []
    for given, models, methods in [
        ("learned EDSFs", learned, [ASCENT, GREEDY]),
        ("true functions", bidders, [ASCENT, GREEDY]),
        ("nothing", bidders, ["random allocation"]),
    ]:
        for method in methods:
            shares = solve(method, models, rng)
            row = {"given": given, "method": method, "relaxed": welfare(bidders, shares)}
            rows.append(row | rounded(bidders, shares, rng) | optima)
    return rows


sixteen = run_trials(sixteen_items, grid(trial=range(trials)))

# %% tags=["hide-input"]
paper = published("edsf.text.continuous-greedy")
paper = {ASCENT: paper["gradient_ascent_mean"], GREEDY: paper["continuous_greedy_mean"]}
by_method = sixteen.groupby(["given", "method"], sort=False)
table = by_method[["one rounding", "mean of 200", "best of 200"]].agg(spread)
table = table.add_prefix("ours: ")
table.insert(0, "published", pd.Series({("learned EDSFs", m): v for m, v in paper.items()}))
chapter.table(
    table,
    f"True welfare: our mean and 95% interval over {trials} auctions. The optimum averages {sixteen.optimum.mean():.0f}.",
    "edsf.text.continuous-greedy",
)
once = {
    method: by_method.get_group(("learned EDSFs", method))["one rounding"]
    for method in paper
}
chance = by_method.get_group(("nothing", "random allocation"))["one rounding"]
many = by_method.get_group(("learned EDSFs", GREEDY))["best of 200"].mean()
chapter.judge(
    "edsf.text.continuous-greedy",
    *(number(m, value, once[m], "welfare", control=chance) for m, value in paper.items()),
    claims.welfare_is_similar(once[ASCENT], once[GREEDY]),
    cause=f"We have not found the cause. Keeping the best of 200 roundings would give continuous greedy {many:.0f}, but the authors round once.",
)
chapter.say(
    chapter.sentence(
        "the better method",
        surely_below(once[GREEDY], once[ASCENT]),
        f"On learned EDSFs ascent does better than continuous greedy, by {spread(once[ASCENT].to_numpy() - once[GREEDY].to_numpy())}.",
    )
)


# %% [markdown]
# ## What a step costs
#
# The paper sets continuous greedy's $O((mn)^5)$ function evaluations a step against a gradient of cost $O(1)$. That has two readings.
#
# - **As a count of evaluations**, a gradient is one pass through each bidder's function, however many items there are. This is what the paper compares, and what we judge.
# - **As time**, it cannot be constant, since a gradient has an entry for every item and reads every weight.
#
# The $O((mn)^5)$ is what Vondrák's proof needs. In practice a few samples serve, but each is still valued once for every item.
# We count the evaluations and take the time, on the true functions. Both methods are vectorised, and `allocate` runs its greedy and local search.


# %% tags=["hide-input"]
def race(items, trial):
    bidders, rng = auction(items, trial)
    bound = allocate(bidders, method="auto" if items <= 16 else "search").upper_bound
    allocate(bidders, method="search")  # load the compiled loops before timing
    start = process_time()
    value = allocate(bidders, method="search").value
    rows = [{"method": "allocate", "time": process_time() - start, "welfare": value}]
    for method, its_steps in [(ASCENT, ascent_steps), (GREEDY, greedy_steps)]:
        counted = [Counted(f) for f in bidders]
        start = process_time()
        shares = solve(method, counted, rng)
        rows.append(
            {
                "method": method,
                "time": process_time() - start,
                "evaluations": counted[0].evaluations / its_steps,
                "welfare": rounded(bidders, shares, rng)["mean of 200"],
            }
        )
    return [row | {"quality": 100 * row["welfare"] / bound} for row in rows]


scaling = run_trials(race, grid(items=sizes, trial=range(scaling_trials)))

# %% tags=["hide-input"]
figure, axes = panels(3, height=3)
labels = {
    "quality": "welfare, % of an upper bound",
    "time": "seconds in all",
    "evaluations": "evaluations a bidder and step",
}
for ax, (column, label) in zip(axes, labels.items()):
    mean_lines(ax, scaling, "items", column, "method")
    ax.set(xlabel="items", ylabel=label)
    log_axis(ax.xaxis, sizes)
for ax in axes[1:]:
    log_axis(ax.yaxis)
legend_below(figure)
chapter.figure(
    figure,
    f"Quality, time and evaluations over {scaling_trials} auctions of each size. Up to 16 items the bound is the optimum.",
    "Welfare, running time and function evaluations of three methods against the number of items.",
    "edsf.text.speed-100-items",
)
seconds = dict(list(scaling[scaling["items"] == max(sizes)].groupby("method").time))
speedup = seconds[GREEDY].mean() / seconds[ASCENT].mean()
chapter.judge(
    "edsf.text.speed-100-items",
    claims.is_much_faster(seconds[ASCENT], seconds[GREEDY]),
    cause="Both methods are vectorised here, and their times depend on the processor.",
)
evaluations = scaling.pivot_table("evaluations", "items", "method")
chapter.judge(
    "edsf.text.complexity",
    claims.evaluations_stay_constant(evaluations[ASCENT], evaluations[GREEDY]),
)


# %% [markdown]
# ## Where Algorithm 1 does badly
#
# Let each of $n$ bidders want all $n$ items or none: $v(x) = \min_i x_i$, an EDSF. Equal shares are already optimal for the relaxation,
# with welfare 1. But rounding them gives one bidder everything with probability $n^{1-n}$.


# %%
def all_or_nothing(n):
    bidders = [ConcaveNetwork([Layer(np.eye(n), sizes=[n])])] * n
    shares = gradient_ascent(bidders, ascent_steps)
    draws = welfare(bidders, round_shares(shares, stream(seed, n), 100_000))
    return {
        "relaxed": welfare(bidders, shares),
        "rounded": draws.mean(),
        "formula": float(n) ** (1 - n),
        "allocate": allocate(bidders).value,
    }


bad = run_trials(all_or_nothing, grid(n=[2, 3, 4, 5]))
chapter.table(
    bad.drop(columns="seconds"),
    "Welfare with n all-or-nothing bidders, as the mean of 100,000 roundings.",
)


# %% [markdown]
# The paper promises nothing of the rounding. It says that the relaxed problem is convex, and that ascent solves it. For coverage bidders that
# problem is a linear program, so we can check.

# %% tags=["hide-input"]
ascent = by_method.get_group(("true functions", ASCENT))
chapter.judge(
    "edsf.algorithm.1", claims.solves_relaxation(ascent.relaxed, ascent["relaxed optimum"])
)
chapter.say(
    f"The relaxed value is {(ascent.relaxed / ascent.optimum).mean():.0%} of the best allocation's, "
    f"and a rounding is worth {(ascent['mean of 200'] / ascent.optimum).mean():.0%} on average."
)

# %% [markdown]
# ## What we had to assume
#
# The paper says only "various probabilities"; the same file gives 0.1, 0.3 and 0.5. Step sizes and sample counts come from [the authors' repository](../book/errata.md).
#
# ## Exercises
#
# **1.** A bidder holds $1/n$ of each of $n$ items that all cover one element. What do the two extensions give, as $n$ grows?
#
# <details><summary>Solution</summary>
#
# The concave one always gives 1. The expected value is $1 - (1 - 1/n)^n$, which falls to $1 - 1/e$. That is the source of the famous ratio.
#
# ```python
# import numpy as np
#
# drawn = np.random.default_rng(0).random((20_000, 100)) < 1 / 100
# assert abs(drawn.any(1).mean() - (1 - 1 / np.e)) < 0.01
# ```
#
# </details>
#
# **2.** Three bidders each want all of three items or none. How often does rounding equal shares give one of them everything?
#
# <details><summary>Solution</summary>
#
# In 3 of the 27 ways to hand out the items, which is $3^{1-3} = 1/9$.
#
# ```python
# from itertools import product
#
# ways = list(product(range(3), repeat=3))
# assert sum(len(set(owners)) == 1 for owners in ways) / len(ways) == 1 / 9
# ```
#
# </details>
#
# ## Things to try
#
# - Lower `ascent_steps` until ascent's welfare drops. How much of its time was needed?

# %% tags=["hide-input"]
chapter.finish(
    f"On learned EDSFs with 16 items, ascent reaches {once[ASCENT].mean():.0f} and continuous greedy {once[GREEDY].mean():.0f} (published: "
    f"{paper[ASCENT]:.0f} and {paper[GREEDY]:.0f}). A random allocation reaches {chance.mean():.0f}, and the optimum is {sixteen.optimum.mean():.0f}. "
    f"At {max(sizes)} items a step takes {evaluations[ASCENT].iloc[-1]:g} against {evaluations[GREEDY].iloc[-1]:,.0f} evaluations for each bidder, "
    f"and continuous greedy takes {speedup:.1f} times ascent's time. With four all-or-nothing bidders, rounding keeps {bad.rounded[2]:.1%} of the optimum.",
    {
        "ascent": once[ASCENT].mean(),
        "continuous_greedy": once[GREEDY].mean(),
        "speedup": speedup,
    },
    sixteen=sixteen,
    scaling=scaling,
    all_or_nothing=bad,
)
