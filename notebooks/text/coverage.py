# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Learning coverage functions
#
# Does an EDSF learn coverage functions far better than a DSF, as the paper's Tables 1 and 3 report?

# %% tags=["parameters"]
seed = 0  # draws every function, data set and starting point; 0..1e9
device = "cpu"  # where to train
steps = 10_000  # Adam steps in each fit; 1..1e6
trials = 60  # fits of the authors' two models in each cell of Table 1; 1..1e4
large_trials = 20  # fits in each cell of Table 3; 1..1e4
extra_trials = 20  # fits of each model that we added to Table 1; 1..1e4
shape_trials = 5  # fits of each other DSF architecture; 1..1e4
samples = 1024  # labelled sets, of which 80% train; 20..1e6

# %% tags=["hide-input"]
import pandas as pd

from edsf_lib import Chapter, Coverage, run_trials
from edsf_lib.documents.baselines.simple import SIMPLE
from edsf_lib.documents.paper.claims import follows_truth, stays_constant
from edsf_lib.documents.paper.experiment import AUTHORS_DSF, AUTHORS_EDSF, MODELS, fit_trial
from edsf_lib.documents.published import published
from edsf_lib.report.plots import training_run
from edsf_lib.report.tables import under_published
from edsf_lib.report.verdicts import number
from edsf_lib.runs.intervals import spread, surely_below
from edsf_lib.runs.trials import grid

chapter = Chapter(
    "coverage",
    globals(),
    repeats=("trials", "large_trials", "extra_trials", "shape_trials"),
)

# %% [markdown]
# ## The idea
#
# Each item $i$ covers a set $A_i$ of elements, and a set of items is worth the number of elements it covers:
#
# $$f(S) = \Big|\bigcup_{i \in S} A_i\Big|.$$
#
# With $A_0 = \{a, b\}$ and $A_1 = \{b, c\}$, each item is worth 2 and the pair is worth 3.

# %%
pair = Coverage([[1, 1, 0], [0, 1, 1]])
first, second, both = pair([[1, 0], [0, 1], [1, 1]])
chapter.say(f"The library gives {first:g}, {second:g} and {both:g}.")

# %% [markdown]
# The paper's network takes the set as a 0/1 vector $x$, through layers $h \mapsto \min(Wh, 95)$ of width 64 with
# $W \ge 0$. A DSF ends in one linear output. An EDSF ends in $r = 64$ of them, and takes their minimum.
#
# ## The experiment
#
# The paper's text and its authors' repository describe two experiments. In the text, both models have three layers and
# the L1 loss. In `notebooks/coverage.ipynb` at commit 02e8666, the EDSF has four layers. The DSF there has three, and its
# loss *broadcasts*: it compares every prediction with every target, as [the chapter on the DSF](dsf_baseline.ipynb) explains.
#
# We judge the published numbers on the repository's two models, and show the text's beside them. A DSF of four layers
# completes the comparison at equal depth, and two predictors that ignore which items a set holds give it a scale.
# In Table 1, 16 items each cover each of 100 elements with chance $p$. Every model sees the same functions and the same data.

# %%
TABLE_1 = ["p = 0.1", "p = 0.3", "p = 0.5"]
ADDED = [model for model in MODELS if model not in (AUTHORS_EDSF, AUTHORS_DSF)]
shared = {"seed": seed, "steps": steps, "device": device, "samples": samples}


def fit(cases):
    return run_trials(fit_trial, [case | shared for case in cases])


small = fit(
    grid(task=TABLE_1, model=[AUTHORS_EDSF, AUTHORS_DSF, *SIMPLE], trial=range(trials))
    + grid(task=TABLE_1, model=ADDED, trial=range(extra_trials))
)

# %% [markdown]
# ## Table 1

# %% tags=["hide-input"]
cell = dict(list(small.groupby(["task", "model"])))
table_1 = published("edsf.table.1").set_axis(TABLE_1)
order = [*MODELS, *SIMPLE]
chapter.table(
    under_published(
        pd.DataFrame({"EDSF": table_1.edsf_test_l1, "DSF": table_1.dsf_test_l1}).T,
        small.pivot_table("test", "model", "task", aggfunc=spread).loc[order],
    ),
    f"Test L1 loss: mean and 95% interval. The authors' two models ({AUTHORS_EDSF}; {AUTHORS_DSF}) and the last two rows "
    f"have {trials} trials, and our other rows {extra_trials}. A broadcast row shows what that loss would print.",
    "edsf.table.1",
)
# The published DSF is a reported failure, so its control is the same DSF without the fault.
JUDGED = {"EDSF": (AUTHORS_EDSF, "constant"), "DSF": (AUTHORS_DSF, "DSF, 3 layers")}
faulty = small[small.model == AUTHORS_DSF]
by_ending = faulty.groupby(faulty.collapsed.astype(bool)).size()
chapter.judge(
    "edsf.table.1",
    *(
        number(
            f"{name} {part}, {task}",
            table_1.loc[task, f"{name.lower()}_{part}_l1"],
            cell[task, model][part],
            control=cell[task, control][part],
        )
        for part in ("test", "train")
        for task in TABLE_1
        for name, (model, control) in JUDGED.items()
    ),
    cause=chapter.sentence(
        "the two endings of a broadcast fit",
        len(by_ending) == 2 and by_ending.min() > 0.1 * len(faulty),
        "A broadcast fit either collapses to a constant or fails to, and the mean depends on the mix: see the next table.",
    ),
)

# %% [markdown]
# A fit can go wrong in two ways. It *collapses* if nine tenths of its test predictions lie within a tenth of the true values'
# standard deviation of one number. It *stalls* if no unit ever reaches its cap: each head is then linear, and cannot bend as a set grows.

# %% tags=["hide-input"]
networks = small[small.model.isin(MODELS)].astype({"collapsed": bool, "stalled": bool})
keys = ["task", "model"]
endings = pd.DataFrame(
    {
        "fits": networks.groupby(keys).size(),
        "collapsed, %": 100 * networks.groupby(keys).collapsed.mean().round(2),
        "their loss": networks[networks.collapsed].groupby(keys).test.mean(),
        "stalled, %": 100 * networks.groupby(keys).stalled.mean().round(2),
        "loss if not stalled": networks[~networks.stalled].groupby(keys).test.mean(),
    }
)
chapter.table(endings, "How our fits end: their number, and mean test losses.")

# %% [markdown]
# ## Figures 4 to 9
#
# The paper says that the EDSF follows the true values, and that the DSF's output stays constant. Each figure shows the first
# trial, whatever came of it. Each verdict uses all trials of the authors' model.

# %% tags=["hide-input"]
for figure, task in enumerate(TABLE_1, 4):
    shown = ("EDSF, 3 layers", AUTHORS_EDSF)
    chapter.figure(
        training_run({model: cell[task, model]["plot"].iloc[0] for model in shown}),
        f"The EDSF at {task}.",
        f"Loss curves of two EDSFs at {task}, and their predicted against true values on training and test sets.",
        f"edsf.figure.{figure}",
    )
    chapter.judge(
        f"edsf.figure.{figure}",
        follows_truth(cell[task, AUTHORS_EDSF].test, cell[task, "constant"].test),
    )
for figure, task in enumerate(TABLE_1, 7):
    shown, fits = ("DSF, 3 layers", AUTHORS_DSF), cell[task, AUTHORS_DSF]
    fate = "collapses" if fits.collapsed.iloc[0] else "does not collapse"
    chapter.figure(
        training_run({model: cell[task, model]["plot"].iloc[0] for model in shown}),
        f"The DSF at {task}, with the right loss and with the broadcast one. This broadcast fit {fate}.",
        f"Loss curves of two DSFs at {task}, and their predicted against true values on training and test sets.",
        f"edsf.figure.{figure}",
    )
    deeper = cell[task, "DSF, 4 layers, broadcast"].collapsed
    chapter.judge(
        f"edsf.figure.{figure}",
        stays_constant(fits.collapsed),
        cause=f"{fits.stalled.sum()} of these fits stall. With a fourth layer, {deeper.sum()} of {len(deeper)} collapse.",
    )

# %% [markdown]
# ## Table 3 and the other architectures
#
# Now 50 items cover 1,000 elements with $p = 0.2$. The paper also tries three deeper DSFs here.

# %%
architectures = published("edsf.text.dsf-architectures")
large = fit(grid(task=["large"], model=[*MODELS, *SIMPLE], trial=range(large_trials)))
shaped = fit(
    grid(
        task=["large"],
        model=["DSF, 3 layers", AUTHORS_DSF],
        trial=range(shape_trials),
        changes=architectures[["widths", "alpha"]].to_dict("records"),
    )
)

# %% tags=["hide-input"]
table_3 = published("edsf.table.3").set_index("model")
on_large = large.groupby("model", sort=False)
test = {model: group.test for model, group in on_large}
summary = pd.DataFrame(
    {
        "test loss": on_large.test.agg(spread),
        "std": on_large.test.std(),
        "collapsed, %": 100 * on_large.collapsed.mean().astype(float),
    }
)
chapter.table(
    under_published(table_3.set_axis(["test loss", "std"], axis=1), summary.loc[order]),
    f"Test L1 loss on the large function: our mean and 95% interval over {large_trials} trials.",
    "edsf.table.3",
)
chapter.judge(
    "edsf.table.3",
    *(
        number(
            f"{name} test", table_3.test_l1_mean[name], test[model], control=test[control]
        )
        for name, (model, control) in JUDGED.items()
    ),
    cause="The step size never decays, so a fit's last step is noisy.",
)

shaped["architecture"] = [
    f"{'-'.join(map(str, shape['widths']))}, cap {shape['alpha']}"
    for shape in shaped.changes
]
shaped["loss"] = shaped.model.map({"DSF, 3 layers": "right loss", AUTHORS_DSF: "broadcast"})
by_shape = shaped.pivot_table("test", "architecture", "loss", aggfunc=spread, sort=False)
by_shape = by_shape.add_prefix("ours: ")
by_shape.insert(0, "published", architectures.test_l1.to_numpy())
chapter.table(
    by_shape,
    f"Test L1 loss of the other DSFs: our mean and 95% interval over {shape_trials} trials.",
    "edsf.text.dsf-architectures",
)
losses = shaped.groupby(["architecture", "loss"]).test.get_group
chapter.judge(
    "edsf.text.dsf-architectures",
    *(
        number(
            name, value, losses((name, "broadcast")), control=losses((name, "right loss"))
        )
        for name, value in by_shape.published.items()
    ),
)

# %% [markdown]
# ## At equal depth
#
# With the same depth, loss and data, any gap between the two models is the work of the minimum.

# %% tags=["hide-input"]
paired = pd.concat([small, large]).pivot_table(
    "test", ["task", "trial"], "model", sort=False
)
gaps = pd.DataFrame(
    {
        f"{depth} layers": paired[f"DSF, {depth} layers"] - paired[f"EDSF, {depth} layers"]
        for depth in (3, 4)
    }
).dropna()
chapter.table(
    gaps.groupby("task", sort=False).agg(spread),
    f"The DSF's test loss minus the EDSF's, trial by trial: mean and 95% interval over {min(trials, extra_trials)} of our trials, "
    f"or {large_trials} on the large function.",
)
published_gaps = table_1.dsf_test_l1 - table_1.edsf_test_l1
published_gaps["large"] = table_3.test_l1_mean["DSF"] - table_3.test_l1_mean["EDSF"]
gap_left = (gaps["4 layers"].groupby("task").mean().abs() / published_gaps).max()
depth = paired.loc[TABLE_1[0], [AUTHORS_EDSF, "EDSF, 3 layers"]].dropna()
chapter.say(
    equal_depth := chapter.sentence(
        "equal depth",
        gap_left < 0.1,
        "The gap to the DSF is not the work of the minimum: with four layers each and the right loss, "
        f"at most {gap_left:.0%} of the published gap is left on any task.",
    ),
    chapter.sentence(
        "the fourth layer",
        surely_below(depth[AUTHORS_EDSF], depth["EDSF, 3 layers"]),
        f"The fourth layer matters: at p = 0.1 the text's three layers err by {depth['EDSF, 3 layers'].mean():.2f}, "
        f"and four by {depth[AUTHORS_EDSF].mean():.2f} on the same data.",
    ),
    chapter.sentence(
        "counting the items",
        surely_below(test["size only"], test[AUTHORS_EDSF]),
        f"On the large function, counting the items errs less than the EDSF: {test['size only'].mean():.2f} "
        f"against {test[AUTHORS_EDSF].mean():.2f}.",
    ),
)

# %% [markdown]
# ## What we had to assume
#
# The paper leaves out the sampling, the optimiser and the starting weights. [Errata and assumptions](../book/errata.md) lists what we took
# from the authors' repository. Which of its commits made which table is unknown. Each trial draws a new function.
#
# Each fit is scored at its last step. The step size never falls, so the loss keeps jumping, as the figures show. Even summing in another
# order gives other fits, and can move a mean by about its interval.
#
# ## Exercises
#
# **1.** Each of $s$ items covers each of 100 elements with chance $p$. How many elements do they cover, on average? Take $p = 0.3$ and $s = 4$.
#
# <details><summary>Solution</summary>
#
# An element is missed with chance $(1 - p)^s$, so the mean is $100\,(1 - 0.7^4) = 76$. This curve is why counting the items predicts so well.
#
# ```python
# import numpy as np
# from edsf_lib import Coverage
#
# rng = np.random.default_rng(0)
# values = [Coverage(rng.random((4, 100)) < 0.3)(np.ones(4)) for _ in range(500)]
# assert abs(np.mean(values) - 100 * (1 - 0.7**4)) < 1
# ```
#
# </details>
#
# **2.** The paper draws 1,024 sets of 16 items, with each size from 1 to 15 equally likely, and trains on 819. About what share of its test sets has it seen in training?
#
# <details><summary>Solution</summary>
#
# About a fifth. There are only 16 sets of size 1 and 120 of size 2, and as few of sizes 15 and 14. So the test error is partly a training error.
#
# ```python
# from math import comb
#
# seen = sum(1 - (1 - 1 / (15 * comb(16, s))) ** 819 for s in range(1, 16)) / 15
# assert 0.18 < seen < 0.22
# ```
#
# </details>
#
# ## Things to try
#
# - Set `samples` to 128. Does the size-only predictor overtake the networks?
# - Add `changes=[{"alpha": 40}]` to the grids of Table 1. Do three layers still stall?

# %% tags=["hide-input"]
mean = pd.concat([small, large]).groupby(["model", "task"], sort=False).test.mean()
theirs = [*table_1.edsf_test_l1, table_3.test_l1_mean["EDSF"]]
chapter.finish(
    f"With the authors' four layers the EDSF's test losses are {', '.join(f'{loss:.2f}' for loss in mean[AUTHORS_EDSF])} "
    f"on the four tasks (published: {', '.join(f'{loss:.2f}' for loss in theirs)}). {equal_depth}",
    {
        f"{name.lower()}_{task.removeprefix('p = ')}": mean[f"{name}, 4 layers", task]
        for name in ("EDSF", "DSF")
        for task in [*TABLE_1, "large"]
    },
    **{
        name: table.drop(columns=["plot", *shared])
        for name, table in {"small": small, "large": large, "shaped": shaped}.items()
    },
)
