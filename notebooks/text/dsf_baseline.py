# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Why did the paper's DSF fail?
#
# The paper's DSF outputs a constant, and the paper suggests that coverage functions are too complex for it. They are not:
# each is exactly a DSF. We test two other causes against the published numbers. A loss that broadcasts is the likelier one, though we
# cannot know which code made the tables.

# %% tags=["parameters"]
seed = 0  # draws every function, data set and starting point; 0..1e9
device = "cpu"  # where to train
steps = 10_000  # Adam steps in each fit; 1..1e6
trials = 10  # fits in each cell; 1..1e4

# %% tags=["hide-input"]
import pandas as pd
import torch

from edsf_lib.runs.trials import grid, run_trials
from edsf_lib.functions.coverage import random_coverage
from edsf_lib.functions.sampling import all_sets, paper_split, stream
from edsf_lib.documents.losses import l1_loss
from edsf_lib.documents.paper.recipe import fit_recipe
from edsf_lib.documents.paper.scoring import SIMPLE, broadcast_errors, errors
from edsf_lib.report.chapter import Chapter
from edsf_lib.report.plots import MARKERS, log_axis, panels
from edsf_lib.documents.published import published
from edsf_lib.report.verdicts import number, spread

chapter = Chapter("dsf_baseline", globals(), steps=10_000, trials=10)

# %% [markdown]
# ## Every coverage function is a DSF
#
# Give each element $u$ one hidden unit, fed with weight 1 by the items that cover it and capped at 1:
#
# $$f(x) = \sum_u \min\Big(1, \sum_{i \,:\, u \in A_i} x_i\Big).$$

# %%
incidence, sets = stream(seed).random((16, 100)) < 0.3, all_sets(16)
exact_dsf = (sets @ incidence.astype(float)).clip(max=1).sum(1)
union_sizes = [incidence[row == 1].any(0).sum() for row in sets]
chapter.say(
    f"Over all {len(sets):,} sets, this DSF differs from the size of the union by at most {abs(exact_dsf - union_sizes).max():g}."
)

# %% [markdown]
# ## Two candidate causes
#
# **A broadcast loss.** In the authors' repository the DSF returns shape $(N, 1)$, while the EDSF and the targets have shape
# $(N,)$. Subtracting them compares every prediction with every target. The loss becomes
# $\frac{1}{N^2}\sum_{i,j} |\hat y_i - y_j|$, and the constant median minimises it. Even perfect predictions are punished:

# %%
y = torch.tensor([0.0, 10.0])
chapter.say(
    f"Perfect predictions of 0 and 10 have a broadcast loss of {(y[:, None] - y).abs().mean():g}."
)
try:
    l1_loss(y[:, None], y)
except ValueError as refusal:
    chapter.say(f"The library's own loss refuses: {refusal}.")

# %% [markdown]
# **A saturated start.** If the weights start ten times larger, a whole layer sits at its cap. The output is then constant, and
# no gradient passes through that layer. This would hit the EDSF too, so we train both.
#
# ## The experiment

# %%
SETTINGS = {
    "p = 0.1": (16, 100, 0.1),
    "p = 0.3": (16, 100, 0.3),
    "p = 0.5": (16, 100, 0.5),
    "large": (50, 1000, 0.2),
}
CAUSES = {
    "no fault": {"r": 1},
    "broadcast": {"r": 1, "broadcast": True},
    "broadcast, 4 layers": {"r": 1, "broadcast": True, "widths": [64] * 4},
    "saturated": {"r": 1, "init_scale": 1.0},
    "saturated EDSF": {"init_scale": 1.0},
}


def fit_with_fault(setting, model, trial):
    rng = stream(seed, SETTINGS[setting], trial)
    f = random_coverage(*SETTINGS[setting], rng)
    data = paper_split(f, f.n_items, rng)
    if model in SIMPLE:
        return errors(SIMPLE[model](data.X_train, data.y_train), data)
    network, _ = fit_recipe(
        data.X_train, data.y_train, rng, steps=steps, device=device, **CAUSES[model]
    )
    score = (
        broadcast_errors if "broadcast" in model else errors
    )  # the number that each fault would have printed
    return score(network, data) | {
        "variation": network(data.X_test).std() / data.y_test.std()
    }


fits = run_trials(
    fit_with_fault, grid(setting=SETTINGS, model=[*CAUSES, *SIMPLE], trial=range(trials))
)

# %% tags=["hide-input"]
paper = pd.Series(
    [*published("edsf.table.1").dsf_test_l1, published("edsf.table.3").test_l1_mean[1]],
    list(SETTINGS),
)
test = fits.groupby(["model", "setting"], sort=False).test
table = fits.pivot_table("test", "model", "setting", aggfunc=spread, sort=False)
matches = pd.Series(
    {
        m: sum(
            number(s, paper[s], test.get_group((m, s))).verdict == "reproduced"
            for s in SETTINGS
        )
        for m in table.index
    }
)
table["matches"] = matches.map(f"{{}} of {len(SETTINGS)}".format)
table.loc["published DSF"] = paper.map("{:.2f}".format)
chapter.table(
    table,
    f"Test L1 loss over {trials} trials, and how many published numbers each row reproduces by the scorecard's rule.",
)
variation = fits.pivot_table("variation", "model", "setting", aggfunc="median", sort=False)
chapter.table(
    variation.map("{:.0%}".format),
    "Standard deviation of the predictions, as a share of the truth's, in the median trial.",
)

figure, ax = panels(height=3.2)
for offset, (model, marker) in enumerate(zip(CAUSES, MARKERS)):
    rows = fits[fits.model == model]
    ax.plot(
        rows.setting.map(paper.index.get_loc) + 0.13 * (offset - 2),
        rows.test,
        marker,
        alpha=0.6,
        label=model,
    )
ax.plot(range(len(paper)), paper, "k_", markersize=70, label="published DSF")
ax.set(
    xticks=range(len(paper)),
    xticklabels=paper.index,
    xlabel="setting",
    ylabel="test L1 loss",
)
log_axis(ax.yaxis)
figure.legend(loc="outside lower center", ncols=3, markerscale=1, handles=ax.lines[:-1])
chapter.figure(
    figure,
    "Each trial's loss. The black lines are the published DSF.",
    "Test losses under each fault in four settings, beside the published DSF losses.",
)

# %% [markdown]
# ## Weighing the two
#
# Any fault that yields a constant gives roughly the constant's error, so the numbers alone cannot separate the two causes
# well. Three things favour the broadcast. A saturated start ruins the EDSF too, yet the paper's EDSF trains. At $p = 0.1$ the published
# loss is well above a constant's, and only the three-layer broadcast fits, which stall there, match it. And the mismatch of shapes is in the repository.
#
# No row matches all four numbers. At $p = 0.3$ and $0.5$ only some three-layer fits stall, so their intervals are wide and a match says little.
#
# ## What we had to assume
#
# [The recipe](../book/errata.md), and that the printed test loss came from the same loss function as the training.
#
# ## Things to try
#
# - Lower `init_scale` from 1.0. Where does training start to work?

# %% tags=["hide-input"]
mean = test.mean()
chapter.finish(
    f"Of the {len(SETTINGS)} published DSF losses, the broadcast loss reproduces {matches['broadcast']} with three layers and "
    f"{matches['broadcast, 4 layers']} with four, and a saturated start {matches['saturated']}. On the large function a saturated start also "
    f"takes the EDSF to {mean['saturated EDSF', 'large']:.1f}, while a DSF with no fault scores {mean['no fault', 'large']:.1f}.",
    {"broadcast_matches": matches["broadcast"], "saturated_matches": matches["saturated"]},
    fits=fits,
)
