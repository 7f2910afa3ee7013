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
# Do learned EDSFs lead to better allocations than learned DSFs or a plain network, as Tables 4 to 8 report?

# %% tags=["parameters"]
seed = 0  # draws every bidder, data set, starting point and rounding; 0..1e9
device = "cpu"  # where to train
steps = 10_000  # Adam steps in each fit; 5..1e6
ascent_steps = 5000  # steps of Algorithm 1; 1..1e6
instances = 40  # auctions in each setting; 1..1e4
plain_instances = 15  # at most this many for the plain network, which is slow; 1..1e4
samples = 64  # labelled sets from each bidder; 5..1e5
universes = [50, 500, 1000]  # numbers of elements; 5..1e5

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

from edsf_lib import Chapter, Coverage, allocate, run_trials
from edsf_lib.documents.baselines.networks import MLP
from edsf_lib.documents.baselines.simple import fit_size_only
from edsf_lib.documents.baselines.training import differentiable
from edsf_lib.documents.paper.continuous import gradient_ascent, round_shares
from edsf_lib.documents.paper.recipe import fit_recipe, train_module
from edsf_lib.documents.published import printed_average, published
from edsf_lib.documents.seeding import seeded_torch
from edsf_lib.documents.tasks import random_coverage
from edsf_lib.functions.sampling import indicator, random_sets, stream
from edsf_lib.report.plots import legend_below, panels
from edsf_lib.report.verdicts import number
from edsf_lib.runs.intervals import spread, surely_below
from edsf_lib.solvers.allocation import welfare

chapter = Chapter("welfare", globals(), repeats=("instances", "plain_instances"))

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
# ## The settings
#
# Three bidders have coverage functions of 8 items. The text gives them the densities 0.1, 0.3 and 0.5 throughout, and names no caps.
# The authors' repository has these files, under `notebooks/`:
#
# | our name | judges | densities | caps | source |
# |---|---|---|---|---|
# | 50, dense | Tables 4 and 5 | 0.2, 0.5, 0.8 | 60, with 6,000 steps | `config_coverage.yaml`, commits d0fb721 and 5d2b367 |
# | 50 | Table 6, and is the text's setting for Tables 4 and 5 | 0.1, 0.3, 0.5 | 40 | `config_vnn_social_welfare.yaml`, commit a06566a |
# | 500 | Table 7 | 0.1, 0.3, 0.5 | 95 | no file: the cap of the paper's Appendix A |
# | 1000 | Table 8 | 0.1, 0.3, 0.5 | 125, 125, 200 for the EDSF; 95, 95, 150 for the DSF | `config_comp_social_welfare.yaml`, commit a06566a |
#
# The authors' DSF and plain network train under [the broadcast loss](dsf_baseline.ipynb). We judge them so, and also run them without it.

# %%
ITEMS = 8
STATED, DENSE = (0.1, 0.3, 0.5), (0.2, 0.5, 0.8)
DENSE_50 = "50, dense"
CAPS = {50: (40, 40, 40), 1000: (125, 125, 200)}
DSF_CAPS = CAPS | {1000: (95, 95, 150)}
DEFAULT_CAPS = (95, 95, 95)


def setting_of(universe):
    return {
        "universe": universe,
        "densities": STATED,
        "steps": steps,
        "EDSF": CAPS.get(universe, DEFAULT_CAPS),
        "DSF": DSF_CAPS.get(universe, DEFAULT_CAPS),
    }


settings = {str(universe): setting_of(universe) for universe in universes}
if 50 in universes:
    caps = dict.fromkeys(["EDSF", "DSF"], (60, 60, 60))
    dense = setting_of(50) | caps | {"densities": DENSE, "steps": steps * 6 // 10}
    settings = {DENSE_50: dense} | settings


# %% [markdown]
# ## The experiment
#
# Within a setting all methods meet the same auctions, and every allocation is scored by the true functions. For each learned model we record four
# of them: the model's exact optimum; the fractions given to their largest holder; one random rounding, as in the paper; and the mean of many.


# %%
def learn(model, setting, bidder, X, y, rng):
    kind, broadcast = model.removesuffix(", broadcast"), model.endswith("broadcast")
    if kind == "size only":
        return fit_size_only(X, y)
    if kind == "plain network":
        with seeded_torch(rng):
            network = MLP(ITEMS).to(device)
        train_module(network, X, y, setting["steps"], clamp=False, broadcast=broadcast)
        return differentiable(network, ITEMS)
    options = {"r": 64 if kind == "EDSF" else 1, "alpha": setting[kind][bidder]}
    return fit_recipe(
        X, y, rng, steps=setting["steps"], broadcast=broadcast, device=device, **options
    ).network


def run_auction(setting, model, instance):
    rng = stream(seed, setting["universe"], instance)
    bidders = [
        random_coverage(ITEMS, setting["universe"], p, rng) for p in setting["densities"]
    ]
    result = {"optimum": allocate(bidders).value}
    if model == "greedy on true values":
        return result | {"welfare": allocate(bidders, method="greedy").value}
    if model == "random":
        equal_shares = np.full((3, ITEMS), 1 / 3)
        draws = welfare(bidders, round_shares(equal_shares, rng, 1000))
        return result | {"welfare": draws.mean()}
    data = [random_sets(samples, ITEMS, rng) for _ in bidders]
    models = [
        learn(model, setting, b, X, f(X), rng)
        for b, (f, X) in enumerate(zip(bidders, data))
    ]
    bundles = allocate(models, assign_all=True, items=ITEMS).bundles
    result["exact"] = sum(
        f(indicator(bundle, ITEMS)) for f, bundle in zip(bidders, bundles)
    )
    if model == "size only":  # it has no gradient
        return result | {"welfare": result["exact"]}
    shares = gradient_ascent(models, ascent_steps)
    draws = welfare(bidders, round_shares(shares, rng, 1000))
    largest = welfare(bidders, np.arange(3)[:, None] == shares.argmax(0))
    return result | {
        "largest share": largest,
        "one draw": draws[0],
        "welfare": draws.mean(),
    }


LEARNED = ["EDSF", "DSF", "DSF, broadcast"]
PLAIN = ["plain network", "plain network, broadcast"]
METHODS = [*LEARNED, "size only", "random", "greedy on true values"]
planned = [(name, model, instances) for name in settings for model in METHODS]
if 50 in universes:
    planned += [("50", model, min(instances, plain_instances)) for model in PLAIN]
planned = [(name, model, i) for name, model, count in planned for i in range(count)]
auctions = run_trials(
    run_auction,
    [
        {"setting": settings[name], "model": model, "instance": i}
        for name, model, i in planned
    ],
).assign(setting=[name for name, _, _ in planned])

# %% [markdown]
# ## Tables 4 to 8
#
# These list single auctions with one rounding each. Ours are other random auctions than the paper's, so only the averages
# compare. The verdicts use all our auctions, each averaged over 1,000 roundings, and a random allocation as the control.

# %% tags=["hide-input"]
for column in ("welfare", "exact", "largest share", "one draw"):
    auctions[f"{column} %"] = 100 * auctions[column] / auctions.optimum
cell = dict(list(auctions.groupby(["setting", "model"])))
FAULTY = "The broadcast loss does not say which set has which value, so the allocation depends on how each fit fails. "
SPREAD = "Single auctions vary widely, and the paper has only {} of them."
TABLES = {  # the setting, and our model for each published column
    4: (DENSE_50, {"efficiency_percent": "EDSF"}),
    5: (DENSE_50, {"efficiency_percent": "DSF, broadcast"}),
    6: ("50", {"efficiency_percent": "plain network, broadcast"}),
    7: (
        "500",
        {"edsf_efficiency_percent": "EDSF", "dsf_efficiency_percent": "DSF, broadcast"},
    ),
    8: (
        "1000",
        {"edsf_efficiency_percent": "EDSF", "dsf_efficiency_percent": "DSF, broadcast"},
    ),
}


def judged(what, theirs, name, model):
    ours, chance = (cell[name, method]["welfare %"] for method in (model, "random"))
    return number(what, theirs, ours, "efficiency", control=chance)


for index, (name, columns) in TABLES.items():
    if name not in settings:
        continue
    item = f"edsf.table.{index}"
    paper = published(item).set_index("run")
    table = pd.DataFrame({"published: optimum": paper.optimal_welfare})
    for column, model in columns.items():
        table[f"published: {model.removesuffix(', broadcast')} %"] = paper[column]
    numbered = {
        model: rows.set_index(rows.instance + 1)
        for (s, model), rows in cell.items()
        if s == name
    }
    table["ours: optimum"] = numbered["EDSF"].optimum
    for model in columns.values():
        table[f"ours: {model} %"] = numbered[model]["one draw %"]
    table = table.astype(float)
    table.loc["mean"] = table.mean()
    if printed := printed_average(item):
        theirs = [printed[column] for column in ("optimal_welfare", *columns)]
        table.loc["mean, as printed"] = pd.Series(theirs, table.columns[: len(theirs)])
    chapter.table(
        table,
        f'Optimal welfare and efficiency in the setting "{name}", for the paper\'s {len(paper)} auctions and the first of ours.',
        item,
    )
    findings = [
        judged(f"{model} efficiency", paper[column], name, model)
        for column, model in columns.items()
    ]
    optima, chance = cell[name, "EDSF"].optimum, cell[name, "random"].welfare
    findings.append(
        number("optimal welfare", paper.optimal_welfare, optima, "optimum", control=chance)
    )
    unknown = "The repository has no caps for this universe. " if name == "500" else ""
    faulty = FAULTY * any(model.endswith("broadcast") for model in columns.values())
    chapter.judge(item, *findings, cause=unknown + faulty + SPREAD.format(len(paper)))
if 50 in universes:
    chapter.judge(
        "edsf.text.vanilla-efficiency",
        judged(
            "plain network", published("edsf.table.6").efficiency_percent, "50", PLAIN[1]
        ),
        judged("EDSF", published("edsf.table.4").efficiency_percent, DENSE_50, "EDSF"),
        cause="The text's 77% and 90% are the means of Tables 6 and 4, so they compare different settings.",
    )
    theirs = published("edsf.table.4").optimal_welfare.mean()
    dense, stated = (cell[name, "EDSF"].optimum.mean() for name in (DENSE_50, "50"))
    chapter.say(
        chapter.sentence(
            "the densities",
            abs(dense - theirs) < 0.02 * theirs < abs(stated - theirs),
            f"Table 4's mean optimum of {theirs:.1f} fits the repository's densities, which give {dense:.1f}, and not the text's, which give {stated:.1f}.",
        )
    )

# %% [markdown]
# ## All methods on the same auctions
#
# Pairing removes the luck of the auction, and averaging over roundings removes the luck of the draw.

# %% tags=["hide-input"]
efficiency = auctions.pivot_table("welfare %", ["setting", "instance"], "model", sort=False)
above = efficiency.drop(columns="EDSF").sub(efficiency.EDSF, axis=0)
counts = (
    f"our {instances} auctions, or {min(instances, plain_instances)} for the plain network"
)
for table, caption in [
    (efficiency, f"Expected efficiency in percent: mean and 95% interval over {counts}."),
    (above, f"Points of efficiency above the EDSF, auction by auction, over {counts}."),
]:
    rows = table.stack().dropna().rename("points").reset_index()
    chapter.table(
        rows.pivot_table("points", "model", "setting", aggfunc=spread, sort=False), caption
    )
overall = efficiency.mean()
lead, faulty_lead = (overall.EDSF - overall[model] for model in LEARNED[1:])
remarks = [
    chapter.sentence(
        "the DSF in auctions",
        surely_below(efficiency["DSF, broadcast"], efficiency.EDSF)
        and lead < faulty_lead / 4,
        f"The EDSF's lead over the DSF comes from the broadcast loss: it is {faulty_lead:.1f} points with that loss, and {lead:.1f} without.",
    )
]
if 50 in universes:
    plain = efficiency.loc["50"].dropna()
    remarks.append(
        chapter.sentence(
            "the plain network",
            surely_below(plain[PLAIN[1]], plain[PLAIN[0]]),
            f"The same loss holds back the plain network, which reaches {plain[PLAIN[1]].mean():.1f}% with it and {plain[PLAIN[0]].mean():.1f}% without, "
            f"where the EDSF reaches {plain.EDSF.mean():.1f}%.",
        )
    )
chapter.say(*remarks)

# %% [markdown]
# ## Where the efficiency goes
#
# *Learning* loses what the model's exact optimum falls short of the true one. *Relaxation* loses what the fractions, each
# item going to its largest holder, fall short of that. *Rounding* loses what a random draw gives up beyond this. A part
# is negative where a later step undoes an error.

# %% tags=["hide-input"]
mean = (
    auctions[auctions.model.isin(LEARNED)].groupby(["setting", "model"], sort=False).mean()
)
lost = pd.DataFrame(
    {
        "learning": 100 - mean["exact %"],
        "relaxation": mean["exact %"] - mean["largest share %"],
        "rounding": mean["largest share %"] - mean["welfare %"],
    }
).rename({"DSF, broadcast": "DSF,\nbroad-\ncast"})
figure, axes = panels(len(settings), height=3.2, sharey=True, squeeze=False)
for ax, name in zip(axes[0], settings):
    lost.loc[name].plot.bar(ax=ax, legend=False, rot=0, fontsize=8)
    ax.set(title=f"universe {name}", xlabel="model", ylabel="points of efficiency lost")
legend_below(figure)
chapter.figure(
    figure,
    f"Mean efficiency lost at each stage, over {instances} auctions.",
    "Bars of efficiency lost to learning, relaxation and rounding, for three models in each setting.",
)

# %% [markdown]
# ## What we had to assume
#
# The number of samples and the settings of Algorithm 1 come from [the authors' repository](../book/errata.md). Which of its commits made which table is unknown: we matched
# each file to a table by its universe, its model and the published optima. Every network has three hidden layers of 64. The paper's
# "predicted" welfare is a whole number, so we read it as the true value of the predicted allocation.
#
# ## Exercises
#
# **1.** In the example of Ann and Bob, each item goes to one of them at random. What is the expected efficiency?
#
# <details><summary>Solution</summary>
#
# The four allocations are worth 3, 3, 5 and 2. Their mean is 3.25, or 65% of 5. Chance already does this well, which is why each verdict needs a control.
#
# ```python
# import numpy as np
# from edsf_lib import Coverage
#
# ann, bob = Coverage([[1], [1]], [3]), Coverage([[1], [0]], [2])
# to_ann = np.array([[1, 1], [1, 0], [0, 1], [0, 0]])
# assert (ann(to_ann) + bob(1 - to_ann)).mean() / 5 == 0.65
# ```
#
# </details>
#
# **2.** Give each item in turn to whoever gains most from it. What can go wrong for Ann and Bob?
#
# <details><summary>Solution</summary>
#
# Ann gains most from the first item and takes it. The second is then of no use to anyone, so the welfare is 3, not 5.
#
# ```python
# from edsf_lib import Coverage, allocate
#
# bidders = [Coverage([[1], [1]], [3]), Coverage([[1], [0]], [2])]
# assert allocate(bidders, method="greedy").value == 3
# assert allocate(bidders).value == 5
# ```
#
# </details>
#
# ## Things to try
#
# - Lower the caps of the dense setting to 40. What happens to the EDSF?
# - [A better learner](better_learning.ipynb) repeats this with `EDSFRegressor` and `allocate`.

# %% tags=["hide-input"]
chapter.finish(
    f"Over {len(efficiency)} shared auctions, Algorithm 1 reaches {overall['EDSF']:.1f}% of the optimum with EDSFs and {overall['DSF']:.1f}% with DSFs. "
    f"A random allocation reaches {overall['random']:.1f}%. {' '.join(remarks)}",
    {
        "edsf_efficiency": overall["EDSF"],
        "dsf_efficiency": overall["DSF"],
        "random_efficiency": overall["random"],
    },
    runs=auctions,
)
