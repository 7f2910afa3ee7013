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
# The paper's Table 2 has the error fall sharply once $r$, the number of DSFs, reaches 16. Is that cliff real, and is the minimum its cause?

# %% tags=["parameters"]
seed = 0  # draws every function, data set and starting point; 0..1e9
device = "cpu"  # where to train
steps = 10_000  # Adam steps in each fit; 1..1e6
trials = 5  # fits for each r; 1..1e4
wide_trials = 1  # at most this many from r = 256 on, where a fit takes minutes; 1..1e4
r_values = [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024]  # numbers of heads; 1..8192

# %% tags=["hide-input"]
from functools import partial

import pandas as pd

from edsf_lib import Chapter, run_trials
from edsf_lib.documents.paper.claims import CLIFF_FACTOR, few_heads_suffice, has_cliff
from edsf_lib.documents.paper.experiment import fit_trial
from edsf_lib.documents.paper.scoring import score
from edsf_lib.documents.published import published
from edsf_lib.documents.tasks import paper_split, random_complements
from edsf_lib.functions.sampling import stream
from edsf_lib.learning.descent import fit_descent
from edsf_lib.report.colours import look
from edsf_lib.report.plots import legend_below, log_axis, mean_lines, panels
from edsf_lib.report.verdicts import number
from edsf_lib.runs.intervals import spread, surely_below
from edsf_lib.runs.trials import grid

chapter = Chapter("r_sweep", globals(), repeats=("trials", "wide_trials"))

# %% [markdown]
# ## The idea
#
# An EDSF is $h(S) = \min(f_1(S), \dots, f_r(S))$. A left and a right shoe are worth $\min(x_1, x_2)$: nothing alone, and 1
# together. The second shoe adds more than the first did, so no DSF can say this, but two heads can.
#
# ## The experiment
#
# The text says that Table 2 shares Table 1's setting. Values there lie between 0 and 100, where always answering 50 errs by
# at most 50, yet Table 2 starts at 82. That figure fits Table 3's task, so we judge it there, and show the stated one beside it.
#
# In the authors' `notebooks/coverage.ipynb` (commit 02e8666), $r$ is the last entry of the list of widths. Changing it changes two things
# at once: the number of heads, and the width of the last hidden layer. So we also change each alone. A last variant keeps the
# narrow layer but raises every cap, since $r$ units capped at 95 need large weights to reach values near 1,000.

# %%
AUTHORS = "width r, r heads"
VARIANTS = {
    AUTHORS: lambda r: {"widths": [64, 64, r], "r": r},
    "width r, one head": lambda r: {"widths": [64, 64, r], "r": 1},
    "width 64, r heads": lambda r: {"widths": [64, 64, 64], "r": r},
    "width r, r heads, cap 760": lambda r: {"widths": [64, 64, r], "r": r, "alpha": 760},
}
WIDE_FROM = 256
narrow = [r for r in r_values if r <= 64] or r_values[:1]
shared = {"seed": seed, "steps": steps, "device": device}


def fit(task, counts_of_variants, **options):
    planned = [
        (variant, r, trial)
        for variant, counts in counts_of_variants.items()
        for r in counts
        for trial in range(trials if r < WIDE_FROM else min(trials, wide_trials))
    ]
    common = {"task": task, "model": "EDSF, 3 layers"} | shared | options
    cases = [common | {"trial": t, "changes": VARIANTS[v](r)} for v, r, t in planned]
    variant, r, _ = zip(*planned)
    return run_trials(fit_trial, cases).assign(variant=variant, r=r)


large = fit("large", dict.fromkeys(VARIANTS, narrow) | {AUTHORS: r_values})
stated = fit("p = 0.3", {AUTHORS: narrow})
flat = grid(task=["large", "p = 0.3"], model=["constant"], trial=range(trials))
flat = run_trials(fit_trial, [case | shared for case in flat])
constant = dict(list(flat.groupby("task").test))

# %% [markdown]
# ## Table 2

# %% tags=["hide-input"]
table_2 = published("edsf.table.2").set_index("r").test_l1
errors = dict(list(large.groupby(["variant", "r"]).test))
authors = large[large.variant == AUTHORS].groupby("r")
ours = pd.DataFrame(
    {
        "published": table_2,
        "ours: Table 3's task": authors.test.agg(spread),
        "ours: collapsed, %": 100 * authors.collapsed.mean().round(2),
        "ours: stated task": stated.groupby("r").test.agg(spread),
    }
).loc[sorted(set(r_values))]
counted = f"{trials} trials, or {min(trials, wide_trials)} from r = {WIDE_FROM} on"
chapter.table(
    ours,
    f"Test L1 loss with widths [64, 64, r]: our mean and 95% interval over {counted}. "
    f"A constant errs by {constant['large'].mean():.1f} on Table 3's task, and by {constant['p = 0.3'].mean():.1f} on the stated one.",
    "edsf.table.2",
)


def control(r):
    """Below the cliff the published number is a failure, so its control is the wide layer."""
    is_failure = table_2[r] > 0.5 * constant["large"].mean()
    return errors["width 64, r heads", r] if is_failure else constant["large"]


cliff = has_cliff(authors.test.mean())
chapter.judge(
    "edsf.table.2",
    cliff,
    *(
        number(f"r = {r}", table_2[r], errors[AUTHORS, r], control=control(r))
        for r in r_values
        if r in table_2
    ),
    cause="The paper gives one fit for each r, and single fits vary widely.",
)
chapter.judge(
    "edsf.text.components-used",
    few_heads_suffice(errors.get((AUTHORS, 64), []), constant["large"], "50 items"),
    few_heads_suffice(stated.test[stated.r == 64], constant["p = 0.3"], "16 items"),
)

# %% [markdown]
# ## The width or the minimum?

# %% tags=["hide-input"]
figure, ax = panels(height=3.4)
mean_lines(ax, large, "r", "test", "variant")
ax.plot(table_2, ":", label="published", **look("published"))
ax.set(xlabel="r", ylabel="test L1 loss")
log_axis(ax.xaxis, r_values)
log_axis(ax.yaxis)
legend_below(figure, 3)
chapter.figure(
    figure,
    f"Table 3's task: our mean and 95% interval over {counted}.",
    "Test loss against r for four ways of changing the network, with the published curve.",
)
controls = large[large.r.isin(narrow)]
chapter.table(
    controls.pivot_table("test", "r", "variant", aggfunc=spread, sort=False),
    f"The same losses, over {trials} trials.",
)
mean = controls.pivot_table("test", "r", "variant")
fewest, most = mean.index[[0, -1]]
falls = mean.loc[fewest] / mean.loc[most]
raised = mean["width r, r heads, cap 760"]
chapter.say(
    cause := chapter.sentence(
        "the cause of the cliff",
        falls["width r, one head"] > CLIFF_FACTOR and falls["width 64, r heads"] < 2,
        f"The cause is the last layer's width, not the minimum. From r = {fewest} to {most}, widening that layer under one head takes "
        f"the loss from {mean['width r, one head'][fewest]:.1f} to {mean['width r, one head'][most]:.1f}. "
        f"One head on a wide layer already reaches {mean['width 64, r heads'][fewest]:.1f}.",
    ),
    chapter.sentence(
        "the cap",
        (raised < 0.5 * mean[AUTHORS]).any(),
        f"The cap plays a part: raising it takes the loss at r = {(best := (raised / mean[AUTHORS]).idxmin())} "
        f"from {mean[AUTHORS][best]:.1f} to {raised[best]:.1f}.",
    ),
)

# %% [markdown]
# ## Where heads are needed
#
# A coverage function is a DSF, so it needs no minimum. Here each of 16 items supplies one of four kinds of part, and a set is worth its scarcest kind.
#
# A hard minimum sends the gradient to the lowest head alone. If one head starts lowest on every set, the others never learn. So we also fit
# a learner from [our own estimator](better_learning.ipynb), whose minimum starts soft and hardens.

# %%
draw = partial(random_complements, 16, 4)


def fit_softly(r, trial):
    rng = stream(seed, "complements", trial)
    data = paper_split(draw(rng), 16, rng)
    scale = data.y_train.std()
    network = fit_descent(
        data.X_train, data.y_train / scale, rng, units=8, heads=r, steps=max(1, steps // 10)
    )
    return score(lambda X: scale * network(X), data)


counts = narrow[::2]
hard = fit("complements", {"width 64, r heads": counts}, draw=draw)
soft = run_trials(fit_softly, grid(r=counts, trial=range(trials)))

# %% tags=["hide-input"]
chapter.table(
    pd.DataFrame(
        {
            "the paper's recipe": hard.groupby("r").test.agg(spread),
            "its heads that win on some set": hard.groupby("r")["heads used"].mean(),
            "our soft minimum": soft.groupby("r").test.agg(spread),
        }
    ),
    f"Test L1 loss on complements: mean and 95% interval over {trials} trials.",
)
with_hard, with_soft = (fits.test[fits.r == counts[-1]] for fits in (hard, soft))
chapter.say(
    chapter.sentence(
        "the soft minimum",
        surely_below(with_soft, with_hard),
        f"With {counts[-1]} heads the soft minimum errs less than the recipe: {with_soft.mean():.2f} against {with_hard.mean():.2f}.",
    )
)

# %% [markdown]
# ## What we had to assume
#
# The paper gives one number for each $r$, with no trial count, and does not say which $p$ it used: we take 0.3 in
# the stated task. We give a last layer of width $r$ as many heads. The rest is [the paper's recipe](../book/errata.md).
#
# ## Exercises
#
# **1.** A last hidden layer has 8 units, each capped at 95. How large must its outgoing weights be, on average, to give a value of 1,000?
#
# <details><summary>Solution</summary>
#
# At least $1000 / (8 \cdot 95) = 1.3$. They start near 0.08, so the hidden units are driven to their caps first, and there they stop learning.
#
# ```python
# import numpy as np
#
# start = 0.1 * np.abs(np.random.default_rng(0).normal(size=10_000)).mean()
# assert 1000 / (8 * 95) > 15 * start
# ```
#
# </details>
#
# **2.** A bicycle takes a frame and two wheels. Write the number of bicycles, allowing halves, as an EDSF of two frames and four wheels. How many heads does it need?
#
# <details><summary>Solution</summary>
#
# Two: one counts the frames, and one counts half the wheels. One is too few, since the function is not submodular.
#
# ```python
# import numpy as np
# from edsf_lib import check_monotone, check_submodular
#
# def bicycles(x):
#     return np.minimum(x[:, :2].sum(1), x[:, 2:].sum(1) / 2)
#
# assert check_monotone(bicycles, items=6) and not check_submodular(bicycles, items=6)
# ```
#
# </details>
#
# ## Things to try
#
# - Give the complements eight kinds of part. How many heads does it take?
# - Run the same grid as a [sweep](../book/sweeps.md): `edsf sweep r_sweep`.

# %% tags=["hide-input"]
real = chapter.sentence(
    "the cliff",
    cliff.holds,
    f"The cliff is real: on Table 3's task the test loss falls {cliff.evidence} between r = 8 and 16 "
    f"(published: {table_2[8]:.1f} to {table_2[16]:.1f}).",
)
fits = pd.concat([large, stated, hard]).drop(columns=["plot", "draw", "model", *shared])
chapter.finish(
    f"{real} {cause}",
    {
        "stated_loss": stated.test.mean(),
        "large_loss": authors.test.mean().mean(),
        "complements_loss": hard.test.mean(),
        "soft_loss": soft.test.mean(),
    },
    fits=fits,
    soft=soft,
)
