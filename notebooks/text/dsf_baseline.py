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
# The paper's DSF outputs a constant, and the paper suggests that coverage functions are too complex for it. Its authors' notebook
# records another cause. Does that cause explain the published numbers, and what is left of the comparison without it?

# %% tags=["parameters"]
seed = 0  # draws every function, data set and starting point; 0..1e9
device = "cpu"  # where to train
steps = 10_000  # Adam steps in each fit of a DSF; 10..1e6
trials = 20  # fits of each DSF in each cell; 1..1e4
baseline_trials = 3  # fits of each other network; 1..1e4

# %% tags=["hide-input"]
import pandas as pd
import torch

from edsf_lib import Chapter, run_trials
from edsf_lib.documents.baselines.networks import MLP, DeepSets, SetTransformer
from edsf_lib.documents.baselines.training import fit_module
from edsf_lib.documents.compare import published_errors
from edsf_lib.documents.losses import broadcast_l1_loss, l1_loss
from edsf_lib.documents.paper.experiment import AUTHORS_DSF, AUTHORS_EDSF, fit_trial
from edsf_lib.documents.paper.scoring import score
from edsf_lib.documents.tasks import PAPER_SAMPLES, PAPER_TASKS, paper_split
from edsf_lib.functions.sampling import all_sets, stream
from edsf_lib.report.colours import look
from edsf_lib.report.plots import legend_below, log_axis, panels
from edsf_lib.report.tables import under_published
from edsf_lib.report.verdicts import number
from edsf_lib.runs.intervals import spread
from edsf_lib.runs.trials import grid

chapter = Chapter("dsf_baseline", globals(), repeats=("trials", "baseline_trials"))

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
# ## The broadcast loss
#
# In the authors' repository the DSF returns shape $(N, 1)$, while the EDSF and the targets have shape $(N,)$. Subtracting them compares
# every prediction with every target. This is on record: `notebooks/coverage.ipynb`, at commit 02e8666, stores torch's warning of
# targets `[819]` against outputs `[819, 1]`.
#
# The loss becomes $\frac{1}{N^2}\sum_{i,j} |\hat y_i - y_j|$, and the constant median minimises it. Even perfect predictions are punished:

# %%
y = torch.tensor([0.0, 10.0])
chapter.say(
    f"Perfect predictions of 0 and 10 have a broadcast loss of {broadcast_l1_loss(y, y):g}."
)
try:
    l1_loss(y[:, None], y)
except ValueError as refusal:
    chapter.say(f"The library's own loss refuses: {refusal}.")

# %% [markdown]
# ## The DSF, with and without it
#
# These are the first trials of [the coverage chapter](coverage.ipynb), which judges the published numbers on all of its trials.

# %%
TASKS = ["p = 0.1", "p = 0.3", "p = 0.5", "large"]
FAULTY = {AUTHORS_DSF: "DSF, 3 layers", "DSF, 4 layers, broadcast": "DSF, 4 layers"}
shared = {"seed": seed, "steps": steps, "device": device, "samples": PAPER_SAMPLES}
models = [*FAULTY, *FAULTY.values(), AUTHORS_EDSF, "constant"]
cases = grid(task=TASKS, model=models, trial=range(trials))
fits = run_trials(fit_trial, [case | shared for case in cases])

# %% tags=["hide-input"]
paper = published_errors().loc["published DSF", TASKS]
test = dict(list(fits.groupby(["model", "task"]).test))
table = fits.pivot_table("test", "model", "task", aggfunc=spread, sort=False)
chapter.table(
    under_published(paper.to_frame("DSF").T, table),
    f"Test L1 loss: our mean and 95% interval over {trials} trials. A broadcast row shows what that loss would print.",
)
collapsed = fits.pivot_table("collapsed", "model", "task", sort=False)
chapter.table(
    collapsed.map("{:.0%}".format),
    f"The share of these {trials} fits that collapse to a constant.",
)

figure, ax = panels(height=3.2)
for offset, model in enumerate(models[:4]):
    rows = fits[fits.model == model]
    places = rows.task.map(TASKS.index) + 0.15 * (offset - 1.5)
    ax.plot(places, rows.test, linestyle="", label=model, **look(model))
middles = pd.RangeIndex(len(TASKS))
ax.hlines(paper, middles - 0.35, middles + 0.35, "k", label="DSF, published")
ax.set(xticks=middles, xticklabels=TASKS, xlabel="task", ylabel="test L1 loss")
log_axis(ax.yaxis)
legend_below(figure, 3)
chapter.figure(
    figure,
    f"The loss of each of our {trials} trials.",
    "Test losses of DSFs with and without the broadcast loss on four tasks, beside the published DSF losses.",
)

verdicts = pd.DataFrame(
    {
        task: {
            model: number(
                task, paper[task], test[model, task], control=test[sound, task]
            ).verdict
            for model, sound in FAULTY.items()
        }
        for task in TASKS
    }
)
chapter.table(
    verdicts.rename_axis("model"),
    f"The published DSF loss against these {trials} trials, by the scorecard's rule.",
)
matches = verdicts == "reproduced"

# %% [markdown]
# ## The other baselines
#
# The repository's plain network, Deep Sets and Set Transformer return the same shape as its DSF, and so share the fault. The
# version of the paper that we follow reports only the plain network, in [the welfare chapter](welfare.ipynb).

# %%
NETWORKS = {"plain network": MLP, "Deep Sets": DeepSets, "Set Transformer": SetTransformer}


def fit_baseline(network, loss, task, trial):
    rng = stream(seed, task, trial)
    f = PAPER_TASKS[task](rng)
    data, broadcast = paper_split(f, f.n_items, rng), loss == "broadcast"
    predict = fit_module(
        NETWORKS[network],
        data.X_train,
        data.y_train,
        trial,
        steps=steps // 5,
        rate=0.01,
        broadcast=broadcast,
        device=device,
    )
    return score(predict, data, broadcast)


baselines = run_trials(
    fit_baseline,
    grid(
        network=NETWORKS,
        loss=["broadcast", "right"],
        task=TASKS,
        trial=range(baseline_trials),
    ),
)

# %% tags=["hide-input"]
keys = ["network", "loss"]
table = baselines.pivot_table("test", keys, "task", aggfunc=spread, sort=False)
table["collapsed"] = baselines.groupby(keys).collapsed.mean().map("{:.0%}".format)
chapter.table(
    table,
    f"Test L1 loss: mean and 95% interval over our {baseline_trials} trials, and the share of all a row's fits that collapse.",
)
by_loss = baselines.pivot_table("test", ["network", "task"], "loss")
harm = (by_loss.broadcast / by_loss.right).min()
chapter.say(
    chapter.sentence(
        "the other baselines",
        harm > 2,
        f"The fault ruins all three: on every task it multiplies the loss by at least {harm:.1f}.",
    )
)

# %% [markdown]
# ## What we had to assume
#
# [The recipe](../book/errata.md), and that the printed test loss came from the same loss function as the training. The three other networks are our own small
# versions, trained for a fifth as many steps, with a decaying step size.
#
# ## Exercises
#
# **1.** The targets are 0, 10 and 20. What is the broadcast loss of perfect predictions, and of always predicting 10?
#
# <details><summary>Solution</summary>
#
# Perfect predictions score $80/9 = 8.9$, and the constant scores $20/3 = 6.7$. So training prefers the constant.
#
# ```python
# import torch
#
# y = torch.tensor([0.0, 10.0, 20.0])
# perfect, constant = ((p[:, None] - y).abs().mean() for p in (y, torch.full((3,), 10.0)))
# assert torch.isclose(perfect, torch.tensor(80 / 9))
# assert torch.isclose(constant, torch.tensor(20 / 3))
# ```
#
# </details>
#
# **2.** Write the coverage function with $A_0 = \{a, b\}$ and $A_1 = \{b, c\}$ as a DSF.
#
# <details><summary>Solution</summary>
#
# There is a unit for each element: $\min(1, x_0) + \min(1, x_0 + x_1) + \min(1, x_1)$.
#
# ```python
# from edsf_lib import Coverage
# from edsf_lib.functions.sampling import all_sets
#
# x = all_sets(2)
# dsf = x[:, 0] + x.sum(1).clip(max=1) + x[:, 1]
# assert (dsf == Coverage([[1, 1, 0], [0, 1, 1]])(x)).all()
# ```
#
# </details>
#
# ## Things to try
#
# - Add `"changes": {"init_scale": 1.0}` to `shared`. A whole layer then starts at its cap. Is the EDSF spared?

# %% tags=["hide-input"]
mean = fits.pivot_table("test", "task", "model", sort=False)
ratio = (mean["DSF, 4 layers"] / mean[AUTHORS_EDSF]).max()
numbers = chapter.sentence(
    "the published DSF",
    matches.any().all(),
    f"The published DSF losses reproduce under the broadcast loss: {matches.loc[AUTHORS_DSF].sum()} of {len(TASKS)} with the notebook's "
    "three layers, and all with three or four.",
)
conclusion = chapter.sentence(
    "the paper's conclusion",
    ratio < 1.5,
    "The conclusion drawn from them does not. With the right loss and the EDSF's depth, a DSF's loss is "
    f"at most {ratio:.2f} times the EDSF's.",
)
chapter.finish(
    f"{numbers} {conclusion}",
    {"broadcast_matches": matches.loc[AUTHORS_DSF].sum(), "dsf_over_edsf": ratio},
    fits=fits.drop(columns=["plot", *shared]),
    baselines=baselines,
)
