# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Auctions that ask
#
# A bidder cannot tell you what each of 262,144 bundles is worth. If you may ask about 100, which do you ask about, and how much welfare do you lose?

# %% tags=["parameters"]
seed = 0  # draws the questions, and the coverage bidders; 0..1e9
device = "cpu"  # where to train the paper's networks
instances = 50  # of each value model, from instance 101 on; 1..1e4
curve_instances = 5  # for the smaller numbers of queries, and the paper's method; 1..1e4
query_counts = [25, 50, 100]  # for each bidder; 5..1000
steps = 10000  # of the paper's training; 1..1e6
wide_instances = 5  # with 50 items; 1..1e4

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

from edsf_lib import Bids, Chapter, allocate, auction, run_trials
from edsf_lib.documents.paper.continuous import gradient_ascent, round_shares
from edsf_lib.documents.paper.recipe import fit_recipe
from edsf_lib.documents.spectrum import PUBLISHED_LOSSES, gsvm, lsvm
from edsf_lib.documents.tasks import random_coverage
from edsf_lib.functions.sampling import random_sets, stream
from edsf_lib.report.plots import legend_below, mean_lines, panels
from edsf_lib.report.tables import under_published
from edsf_lib.runs.intervals import interval, spread
from edsf_lib.runs.trials import grid
from edsf_lib.solvers.market import welfare

chapter = Chapter(
    "auctions", globals(), repeats=("instances", "curve_instances", "wide_instances")
)

# %% [markdown]
# ## A first auction
#
# Three plots of land are for sale. The farmer wants the two that touch, and the builder wants any one. The auction does not see these bids. It can only ask what a bundle is worth.

# %%
plots = ["north", "middle", "south"]
farmer = Bids([(["north", "middle"], 10), (["middle", "south"], 9)], plots)
builder = Bids([(["north"], 4), (["middle"], 5), (["south"], 2)], plots)
deal = auction({"farmer": farmer, "builder": builder}, queries=8, random_state=seed)
chapter.say(f"It allocates {deal.bundles}, for a welfare of {deal.value:g}.")

# %% [markdown]
# The *welfare* is the sum of the bidders' values. Giving the farmer its favourite would yield $10 + 2 = 12$, and the optimum is $9 + 4 = 13$.
# The *efficiency loss* of the first is $1 - 12/13$, or 7.7%. With three items, eight queries cover every bundle. With 18 they cannot.
#
# ## The idea
#
# 1. Ask each bidder about each item alone, and about a few random bundles. Items that add nothing, alone or in company, are set aside for that bidder.
# 2. Write a bundle's value as the sum of its items' values alone, times a factor. The factor is above 1 for complements, and below 1 for substitutes. As in [`Search`](search.ipynb),
#    a Gaussian process learns it. A bidder's *hope* $h_b(S)$ is its answer if it has given one, and otherwise the prediction plus 1, 2 or 4 standard deviations, in turn.
# 3. Ask bidder $b$ about the new bundles $S$ with the highest $h_b(S) + W_{-b}(\bar S)$, where $W_{-b}(\bar S)$ is the most that the others could hope to make of the remaining items.
#    A hope is then either confirmed or dashed. Repeat.
# 4. Spend the last four queries without optimism, so that the best allocation found is also asked for. Then choose the best allocation of bundles that were valued.
#
# Up to 18 items, $W_{-b}$ is exact, by dynamic programming. Beyond that, local search finds a hopeful allocation, and prices stand in for $W_{-b}$.
#
# ## The experiment
#
# The field tests on two models of spectrum licences, each with 18 items. In **GSVM** (Goeree and Holt, 2010) each further licence that a bidder wants raises the worth of the others
# by a fifth. In **LSVM** (Scheffel, Ziegler and Bichler, 2012) the licences lie on a grid, and only those that touch reinforce each other. We draw the instances as the Spectrum Auction
# Test Suite does (Weiss, Lubin and Seuken, 2017), and the tests check their published optima. The auction was developed on instances from 300 on.
#
# Beside it run two methods that ask about random bundles. One allocates among those bundles. The other is the paper's: fit an EDSF to each bidder, and round the result of Algorithm 1.
# We score it by the true values of what it hands out, although nobody was asked about those bundles.


# %%
def by_asking(bidders, caps, queries, rng):
    return auction(bidders, queries, caps, rng).value


def among_random_bundles(bidders, caps, queries, rng):
    n, bids = bidders[0].n_items, []
    for f, cap in zip(bidders, caps):
        X = np.vstack(
            [random_sets(1, n, rng, size) for size in rng.integers(1, cap + 1, queries)]
        )
        bids.append(Bids(zip(map(np.flatnonzero, X), f(X)), n))
    return allocate(bids).value


def as_in_the_paper(bidders, caps, queries, rng):
    data = [random_sets(queries, f.n_items, rng) for f in bidders]
    fits = [
        fit_recipe(X, f(X), rng, steps=steps, device=device) for f, X in zip(bidders, data)
    ]
    shares = gradient_ascent([fit.network for fit in fits], steps // 2)
    drawn = round_shares(shares, rng, 200)
    # It knows no caps, so a bidder keeps the items of which it had the largest shares.
    ranks = np.argsort(np.argsort(-(drawn * (1 + shares)), axis=-1), axis=-1)
    return welfare(bidders, drawn & (ranks < np.array(caps)[:, None])).mean()


MODELS = {"GSVM": gsvm, "LSVM": lsvm}
OURS, PAPERS = "our auction", "the paper's method"
METHODS = {OURS: by_asking, "random bundles": among_random_bundles, PAPERS: as_in_the_paper}


def sell(model, method, queries, instance):
    market = MODELS[model](instance)
    found = METHODS[method](
        market.bidders, market.caps, queries, stream(seed, model, instance)
    )
    return {"loss": round(100 * (1 - found / market.optimum()), 9) + 0.0}


most, first = max(query_counts), range(101, 101 + curve_instances)
curves = run_trials(
    sell, grid(model=MODELS, method=METHODS, queries=query_counts, instance=first)
)
full = run_trials(
    sell,
    grid(model=MODELS, method=[OURS], queries=[most], instance=range(101, 101 + instances)),
)

# %% tags=["hide-input"]
figure, axes = panels(2, sharey=True)
for ax, model in zip(axes, MODELS):
    mean_lines(ax, curves[curves.model == model], "queries", "loss", "method")
    ax.set(
        title=model,
        xlabel="queries to each bidder",
        ylabel="efficiency loss, %",
        xticks=query_counts,
    )
legend_below(figure)
chapter.figure(
    figure,
    f"Efficiency loss, with 95% intervals over {curve_instances} instances. Lower is better.",
    "Efficiency loss against the number of queries, for three methods on two value models.",
)

losses, others = (
    full.groupby("model").loss,
    curves[(curves.queries == most) & (curves.method != OURS)],
)
measured = pd.concat([full, others]).pivot_table(
    "loss", "method", "model", aggfunc=spread, sort=False
)
theirs = pd.DataFrame(PUBLISHED_LOSSES).T.map("{:.2f}".format, na_action="ignore")
chapter.table(
    under_published(theirs, measured),
    f"Efficiency loss in percent, with {most} queries: mean and 95% interval over {instances} instances for our auction, and {curve_instances} for the other two. "
    "The published figures are for 100 queries, from Tables 2 and 9 of Soumalias, Heiss, Weissteiner and Seuken, Prices, Bids, Values.",
)
missed = full[full.loss > 0]
chapter.say(
    f"Our auction finds the optimum in {len(full) - len(missed)} of {len(full)} instances, and its worst loss is {full.loss.max():.2f}%.",
    f"With no miss in {instances} instances of a model, misses could still be as common as {1 - 0.05 ** (1 / instances):.0%}, at 95% confidence."
    * missed.empty,
    f"An instance takes at most {full.seconds.max():.0f} s on one core.",
)
ahead = [
    name
    for name, loss in PUBLISHED_LOSSES.items()
    if any(loss[m] < losses.mean()[m] - 0.005 for m in loss)
]
chapter.say(
    f"Its mean is worse than the published one of: {'; '.join(ahead)}."
    if ahead
    else "No published mean is lower."
)

# %% [markdown]
# ## Fifty items
#
# Three bidders have coverage functions, with densities of 0.02, 0.04 and 0.06 on 500 elements. The optimum is out of reach, so the yardstick is what `allocate` finds when it is
# given the true functions.


# %%
def sell_fifty(instance):
    rng = stream(seed, "fifty", instance)
    bidders = [random_coverage(50, 500, p, rng) for p in (0.02, 0.04, 0.06)]
    informed = allocate(bidders, method="search", time_limit=100).value
    found = {name: method(bidders, [50] * 3, most, rng) for name, method in METHODS.items()}
    return [
        {"method": name, "share": 100 * value / informed} for name, value in found.items()
    ]


wide = run_trials(sell_fifty, grid(instance=range(wide_instances)))

# %% tags=["hide-input"]
chapter.table(
    wide.groupby("method", sort=False).share.agg(spread).to_frame("welfare, %"),
    f"Welfare in percent of the informed allocation's, with {most} queries: mean and 95% interval over {wide_instances} instances.",
)

# %% [markdown]
# ## What we had to assume
#
# - Bidders answer truthfully, and without error. The auction sets no prices, so nothing here makes that worth their while. The published mechanisms spend many of their queries on the
#   economies that leave out one bidder, which payments need, and ours spends all on the allocation.
# - The published mechanisms start from 40 random bundles. Ours chooses all its queries, and spends 19 on the empty set and single items.
# - The paper proposes no query protocol, and its cap of 95 was set for other functions. Algorithm 1 was made for bidders with diminishing returns, and these have the opposite.
#
# ## Exercises
#
# **1.** In GSVM, a bidder's base values for three licences are 10, 10 and 20. What is the bundle worth, and what factor does our auction have to learn?
#
# <details><summary>Solution</summary>
#
# It is worth $(1 + 0.2 \cdot 2) \cdot 40 = 56$, so the factor is 1.4. It depends only on how many wanted items a bundle holds, which makes GSVM easy.
#
# ```python
# import numpy as np
# from edsf_lib.documents.spectrum import gsvm
#
# market = gsvm(1)
# f, base = market.bidders[0], market.bases[0]
# three = np.flatnonzero(base)[:3]
# assert np.isclose(f(f.row(three)), 1.4 * base[three].sum())
# ```
#
# </details>
#
# **2.** In the first auction, suppose that each bidder pays what its presence costs the other. What do they pay?
#
# <details><summary>Solution</summary>
#
# Alone, the builder would get 5 and not 4, so the farmer pays 1. Alone, the farmer would get 10 and not 9, so the builder pays 1.
#
# ```python
# from edsf_lib import Bids, allocate
#
# plots = ["north", "middle", "south"]
# farmer = Bids([(["north", "middle"], 10), (["middle", "south"], 9)], plots)
# builder = Bids([(["north"], 4), (["middle"], 5), (["south"], 2)], plots)
# assert allocate([farmer, builder], payments=True).payments == [1, 1]
# ```
#
# </details>
#
# ## Things to try
#
# - Set `query_counts` to `[10, 20, 40]`. Below 45 queries the auction cannot afford to ask about each item alone.

# %% tags=["hide-input"]
mean, record = losses.mean(), PUBLISHED_LOSSES["BOCA"]["LSVM"]
verdict = chapter.sentence(
    "the record",
    record > mean.LSVM and most == 100,
    f"With 100 value queries to each bidder, our auction loses {mean.LSVM:.2f}% of the welfare on LSVM, where the best published figure for such queries is {record}%.",
)
chapter.finish(
    f"{verdict} Its 95% interval there is ±{interval(losses.get_group('LSVM')):.2f}, and on GSVM it loses {mean.GSVM:.2f}%. "
    f"The paper's method loses {others[(others.method == PAPERS) & (others.model == 'LSVM')].loss.mean():.0f}% on LSVM.",
    {
        "gsvm": mean.GSVM,
        "lsvm": mean.LSVM,
        "fifty_items": wide[wide.method == OURS].share.mean(),
    },
    curves=curves[(curves.queries < most) | (curves.method != OURS)],
    full=full,
    wide=wide,
)
