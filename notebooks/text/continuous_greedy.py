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
# Is the paper's Algorithm 1 as good as Vondrák's continuous greedy, and faster? On random coverage bidders the two are
# close, and it wins on time as the items grow many. But its rounding has no guarantee, and can do arbitrarily badly.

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
from scipy import sparse
from scipy.optimize import linprog

from edsf_lib import allocate
from edsf_lib.runs.trials import grid, run_trials
from edsf_lib.functions.coverage import random_coverage
from edsf_lib.functions.network import ConcaveNetwork, Layer
from edsf_lib.functions.sampling import random_sets, stream
from edsf_lib.documents.paper.recipe import fit_recipe
from edsf_lib.report.chapter import Chapter
from edsf_lib.report.plots import legend_below, log_axis, mean_lines, panels
from edsf_lib.documents.published import published
from edsf_lib.report.verdicts import claim, number, spread
from edsf_lib.solvers.allocation import welfare
from edsf_lib.documents.paper.continuous import continuous_greedy, gradient_ascent, round_shares

chapter = Chapter("continuous_greedy", globals(), trials=20, scaling_trials=5)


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
# ## The race
#
# Both are vectorised: continuous greedy evaluates all of a bidder's samples and items in one call. Its *calls* count the
# sets valued, and ascent's the gradients taken. `allocate` runs its greedy and local search. The paper does not say
# whether the bidders were learned, or how often it rounded, so at 16 items we try both ways.

# %%
def auction(items, trial):
    rng = stream(seed, items, trial)
    return [random_coverage(items, 1000, p, rng) for p in (0.1, 0.3, 0.5)], rng


def rounded(bidders, shares, rng):
    draws = welfare(bidders, round_shares(shares, rng, 200))
    return {"welfare": draws.mean(), "best draw": draws.max()}


def race(items, trial):
    bidders, rng = auction(items, trial)
    allocate(bidders, method="search")  # load the compiled loops before timing
    start = process_time()
    deal = allocate(bidders, method="search")
    rows = [{"method": "allocate", "time": process_time() - start, "welfare": deal.value}]
    for method, calls, solve in [
        ("gradient ascent", ascent_steps, lambda: gradient_ascent(bidders, ascent_steps)),
        (
            "continuous greedy",
            greedy_steps * greedy_samples * (items + 1),
            lambda: continuous_greedy(bidders, rng, greedy_steps, greedy_samples),
        ),
    ]:
        start = process_time()
        shares = solve()
        rows.append(
            {
                "method": method,
                "time": process_time() - start,
                "calls": 3 * calls,
                "relaxed": welfare(bidders, shares),
            }
        )
        rows[-1] |= rounded(bidders, shares, rng)
    bound = allocate(bidders).upper_bound if items <= 16 else deal.upper_bound
    return [row | {"bound": bound} for row in rows]


def ascend_learned(trial):
    bidders, rng = auction(16, trial)
    models = []
    for f, cap in zip(bidders, (125, 125, 200)):
        X = random_sets(64, 16, rng)
        models.append(
            fit_recipe(X, f(X), rng, alpha=cap, steps=steps, device=device).network
        )
    shares = gradient_ascent(models, ascent_steps)
    return {"method": "ascent on learned EDSFs"} | rounded(bidders, shares, rng)


sixteen = run_trials(race, grid(items=[16], trial=range(trials)))
learned = run_trials(ascend_learned, grid(trial=range(trials)))
scaling = run_trials(race, grid(items=sizes, trial=range(scaling_trials)))

# %% tags=["hide-input"]
paper = published("edsf.text.continuous-greedy")
by_method = pd.concat([sixteen, learned]).groupby("method", sort=False)
paper = {
    "gradient ascent": paper["gradient_ascent_mean"],
    "continuous greedy": paper["continuous_greedy_mean"],
}
table = pd.DataFrame(
    {
        "published": paper,
        "one rounding": by_method.welfare.agg(spread),
        "best of 200 roundings": by_method["best draw"].agg(spread).drop("allocate"),
    },
    index=[*paper, "ascent on learned EDSFs", "allocate"],
)
table.loc["optimum", "one rounding"] = spread(by_method.get_group("allocate").bound)
chapter.table(
    table.rename_axis("method"),
    f"True welfare with 16 items: mean and 95% interval over {trials} auctions. The last two rows need no rounding.",
    "edsf.text.continuous-greedy",
)
gap = (
    by_method.welfare.get_group("gradient ascent").to_numpy()
    / by_method.welfare.get_group("continuous greedy").to_numpy()
    - 1
)
chapter.judge(
    "edsf.text.continuous-greedy",
    *(
        number(method, value, by_method.welfare.get_group(method), "quantity")
        for method, value in paper.items()
    ),
    claim(
        "the two are within 2% of each other",
        abs(gap.mean()) < 0.02,
        f"ascent is {'ahead' if gap.mean() > 0 else 'behind'} by {spread(100 * np.sign(gap.mean()) * gap)}%",
    ),
    cause="We judge one rounding, as Algorithm 1 states. The published pair is nearer to the best of many roundings, which is a likely cause.",
)

scaling["quality"] = 100 * scaling.welfare / scaling.bound
figure, axes = panels(3, height=3)
for ax, column, label in zip(
    axes,
    ("quality", "time", "calls"),
    ("welfare, % of an upper bound", "seconds", "function calls"),
):
    mean_lines(ax, scaling, "items", column, "method")
    ax.set(xlabel="items", ylabel=label)
    log_axis(ax.xaxis, sizes)
log_axis(axes[1].yaxis)
axes[2].yaxis.set_major_formatter("{x:,.0f}")
legend_below(figure)
chapter.figure(
    figure,
    f"Quality, time and calls over {scaling_trials} auctions of each size. Up to 16 items the bound is the optimum.",
    "Welfare, running time and function calls of three methods against the number of items.",
    "edsf.text.speed-100-items",
)
largest = scaling[scaling["items"] == max(sizes)].groupby("method").time.mean()
speedup = largest["continuous greedy"] / largest["gradient ascent"]
chapter.judge(
    "edsf.text.speed-100-items",
    claim(
        "ascent is much faster, taken as at least twice",
        speedup >= 2,
        f"{speedup:.1f} times at {max(sizes)} items",
    ),
    cause="Once continuous greedy is vectorised, ascent's many steps outweigh their low cost.",
)

# %% [markdown]
# ## What a gradient costs
#
# The paper sets continuous greedy's $O((mn)^5)$ samples a step, which its proof uses and practice does not, against a gradient of cost
# $O(1)$. That is true as a count of passes through each bidder's function. It is not true of the work: a gradient has an entry
# for every item, and reads every weight.

# %%
work = {
    n: len(random_coverage(n, 1000, 0.3, stream(seed)).rows[1]) for n in (10, 100, 1000)
}
evidence = ", ".join(f"{weights:,} weights at {n} items" for n, weights in work.items())
chapter.judge(
    "edsf.text.complexity",
    claim(
        "a gradient's work does not grow with the problem",
        work[1000] < 2 * work[10],
        evidence,
    ),
    cause="O(1) holds only as a count of network passes, and leaves out the training.",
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
def relaxed_optimum(trial):
    """The variables are the shares, then how far each bidder covers each element."""
    bidders, _ = auction(16, trial)
    reach = sparse.block_diag([f.layers[0].weight.T for f in bidders])
    elements, shares = reach.shape
    owners = sparse.hstack([sparse.eye_array(16)] * 3)
    rules = sparse.block_array([[-reach, sparse.eye_array(elements)], [owners, None]])
    limits = np.repeat([0, 1], [elements, 16])
    return -linprog(
        np.repeat([0, -1], [shares, elements]), rules, limits, bounds=(0, 1)
    ).fun


ascent = by_method.get_group("gradient ascent")
reached = (ascent.relaxed / ascent.trial.map(relaxed_optimum)).min()
chapter.judge(
    "edsf.algorithm.1",
    claim(
        "ascent solves the relaxed problem, taken as within 1%",
        reached > 0.99,
        f"at least {reached:.2%} of its optimum",
    ),
)
chapter.say(
    f"Even here the relaxed value is {(ascent.relaxed / ascent.bound).mean():.0%} of the best allocation's, and one rounding keeps {(ascent.welfare / ascent.bound).mean():.0%}."
)

# %% [markdown]
# ## What we had to assume
#
# The paper says only "various probabilities"; we use 0.1, 0.3 and 0.5 again. In the race both methods get the true functions, so that
# learning plays no part. The learned bidders are fitted as in [the welfare chapter](welfare.ipynb). Step sizes and sample counts come from [the authors' repository](../book/errata.md).
#
# ## Things to try
#
# - Lower `ascent_steps` until ascent's welfare drops. How much of its time was needed?

# %% tags=["hide-input"]
mean, best = by_method.welfare.mean(), by_method["best draw"].mean()
chapter.finish(
    f"With 16 items, ascent reaches {mean['gradient ascent']:.0f} and continuous greedy {mean['continuous greedy']:.0f} (published: "
    f"{paper['gradient ascent']:.0f} and {paper['continuous greedy']:.0f}), of an optimum of {sixteen.bound.mean():.0f}. "
    f"The best of 200 roundings reaches {best['gradient ascent']:.0f} and {best['continuous greedy']:.0f}. At {max(sizes)} items "
    f"ascent is {speedup:.1f} times as fast. With four all-or-nothing bidders it keeps {bad.rounded[2]:.1%} of the optimum.",
    {
        "ascent": mean["gradient ascent"],
        "continuous_greedy": mean["continuous greedy"],
        "speedup": speedup,
    },
    sixteen=sixteen,
    learned=learned,
    scaling=scaling,
    all_or_nothing=bad,
)
