# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Optimising in the latent space
#
# Does moving a set's code uphill give a better set, as the thesis reports? And do its ideas for future work do better?

# %% tags=["parameters"]
seed = 0  # draws the objective, the data and the starting weights; 0..1e9
device = "cpu"  # where to train
models = 5  # training runs on the larger problem; 1..1e3
small_models = 1  # training runs of each decoder on the smaller one; 1..1e3
iterations = 3500  # batches of pre-training; 1..1e6
epochs = 40  # epochs of joint training; 1..1e4
epoch_size = 15_000  # fresh labelled sets in each epoch; 100..1e6
repaired = True  # Equation 4.1 as repaired, or as printed
c = 0.5  # its curvature; 0..1
n_good = 20  # items in G; 1..100
n_bad = 100  # items in B; 7..200
step_sizes = [0.1, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1e3, 1e4]  # total lengths; 0..1e6
trials = 10  # seeds in the comparison on Equation 4.1; 1..1e4
sample_counts = [200, 800]  # labelled sets in that comparison; 50..1e5
hard_targets = ["coverage", "cut"]  # the harder targets; one of coverage, cut
hard_trials = 3  # seeds on each harder target; 1..1e4
hard_samples = 2000  # labelled sets for those; 50..1e5
rounds = 300  # of Q-learning, with 32 episodes each; 1..1e6

# %% tags=["hide-input"]
from functools import partial
from time import process_time

import numpy as np
import pandas as pd

from edsf_lib import Chapter, EDSFRegressor, run_trials, select
from edsf_lib.documents.baselines.classical import fit_ridge
from edsf_lib.documents.published import published
from edsf_lib.documents.tasks import random_coverage, random_cut
from edsf_lib.documents.thesis.claims import every_set_improves
from edsf_lib.documents.thesis.from_samples import optimise_from_samples
from edsf_lib.documents.thesis.latent import (
    best_length,
    decoded_counts,
    move_code,
    predicted_values,
)
from edsf_lib.documents.thesis.objective import random_good_and_bad
from edsf_lib.documents.thesis.q_learning import q_learning
from edsf_lib.documents.thesis.training import sorted_sets, thesis_run, train_jointly
from edsf_lib.functions.sampling import indicator, random_sets, stream
from edsf_lib.report.colours import look
from edsf_lib.report.plots import legend_below, log_axis, mean_lines, panels
from edsf_lib.report.verdicts import number
from edsf_lib.runs.intervals import spread, surely_below
from edsf_lib.runs.trials import grid

chapter = Chapter(
    "thesis_optimizer",
    globals(),
    repeats=("models", "small_models", "trials", "hard_trials"),
)

# %% [markdown]
# ## The idea
#
# Encode a set as $z$, step to $z' = z - \eta \nabla_z \hat f(z)$, where $\hat f$ predicts the negated value, and decode $z'$. The thesis moves the encoder's
# final state. It takes the gradient "at each step" and speaks of a "total step size", so we judge 50 small steps, and show one long step beside them.
#
# Here is the method at its smallest. Three items are worth 1, 2 and 5, a set's code is its 0/1 row, and the decoder writes the item whose entry is largest.
# The first item has $z = (1, 0, 0)$, and the gradient of $\hat f$ is $-(1, 2, 5)$. A step of $\eta = 0.1$ gives $(1.1, 0.2, 0.5)$, which decodes to the same item.
# A step of 0.3 gives $(1.3, 0.6, 1.5)$, which decodes to the best. So the step must be long enough to change the set. A learned decoder adds a second risk: a long step
# leaves the codes that it was trained on.
#
# Through attention the decoder also reads the encoder's output at every item, its *memory*, which the thesis leaves in place. **Our variant** trains a
# predictor that reads the memory too, and moves both. **Feasible decoding**, which the thesis proposes, bars the items already written.
#
# A decoded set is *valid* if it has $k$ different items. We score every result with the true function, counting a repeated item once: a decoder that writes 3, 7, 7 has made
# the set $\{3, 7\}$. The models are those of [the autoencoder chapter](thesis_autoencoder.ipynb). They come from the cache, or are trained here if it is empty.

# %%
objective = {"c": c, "n_good": n_good, "n_bad": n_bad, "repaired": repaired}
settings = {
    "objective": objective,
    "iterations": iterations,
    "epochs": epochs,
    "epoch_size": epoch_size,
    "seed": seed,
    "device": device,
}
cases = grid(n_items=[600], k=[20], feeds_context=[False], trial=range(models)) + grid(
    n_items=[300], k=[15], feeds_context=[True, False], trial=range(small_models)
)
trained = run_trials(thesis_run, [case | settings for case in cases])

THESIS, FEASIBLE = "thesis, 50 steps", "ours, feasible"
VARIANTS = {  # the model, the number of steps, and whether decoding must be feasible
    THESIS: ("trained", 50, False),
    "thesis, one step": ("trained", 1, False),
    "ours": ("ours", 1, False),
    FEASIBLE: ("ours", 1, True),
}


def moved(model, sets, length, variant):
    """How often each item is written, after the codes of `sets` have moved."""
    _, steps, feasible = VARIANTS[variant]
    return decoded_counts(model, move_code(model, sets, length, steps), feasible)


def optimise(model, f, variant, k, trial):
    """Choose the length on 1,000 validation sets, and apply it to 1,000 others."""
    rng = stream(seed, "latent", f.n_items, trial)
    validation, test = (sorted_sets(1000, f.n_items, k, rng) for _ in range(2))

    def outcome(sets, length):
        counts = moved(model, sets, length, variant)
        written = np.minimum(counts, 1)
        return {
            "before": f(indicator(sets, f.n_items)),
            "after": f(written),
            "counting repeats": f(counts),
            "valid": 100.0 * (written.sum(1) == k),
        }

    curve = pd.DataFrame(
        {length: pd.DataFrame(outcome(validation, length)).mean() for length in step_sizes}
    ).T
    length = best_length(curve.after.to_dict(), curve.before.iloc[0])
    return {"curve": curve, "length": length} | outcome(test, length)


planned = [(run, variant) for run in trained.itertuples() for variant in VARIANTS]
outcomes = run_trials(
    optimise,
    [
        {"model": getattr(run, VARIANTS[variant][0]), "f": run.f, "variant": variant}
        | {"k": run.k, "trial": run.trial}
        for run, variant in planned
    ],
)
outcomes["problem"] = [
    f"N = {run.n_items}" + ", Bahdanau" * run.feeds_context for run, _ in planned
]

# %% [markdown]
# ## The thesis's results

# %% tags=["hide-input"]
large = dict(list(outcomes[outcomes.problem == "N = 600"].groupby("variant")))
thesis = large[THESIS]
HOLLOW = {"linestyle": "", "markersize": 7, "markeredgewidth": 1.6, "fillstyle": "none"}
figure, ax = panels(height=2.8)
ax.plot(thesis.before.iloc[0][:20], "-", color="grey", label="before")
for variant in (THESIS, "ours", FEASIBLE):
    ax.plot(large[variant].after.iloc[0][:20], label=variant, **HOLLOW, **look(variant))
ax.set(xlabel="test set", ylabel="true value", xticks=range(0, 20, 2))
legend_below(figure)
chapter.figure(
    figure,
    "The first 20 test sets of the first training run, before and after their codes move.",
    "Values of twenty sets before the step, and after it with three methods.",
    "thesis.figure.4.10",
)
outcomes["mean gain"] = [(o.after - o.before).mean() for o in outcomes.itertuples()]
gains = outcomes.groupby(["problem", "variant"], sort=False)["mean gain"]
of_the_thesis = outcomes[outcomes.variant.str.startswith("thesis")]
state_gain = of_the_thesis.groupby(["problem", "variant"])["mean gain"].mean().max()
memory_gain = gains.mean()["N = 600", FEASIBLE]
state_is_idle = chapter.sentence(
    "moving the state",
    state_gain < 0.1 * memory_gain,
    f"Moving the encoder's state, as the thesis describes, adds little to a set's value with either kind of attention: at most {state_gain:.2f} "
    f"in the mean of our runs, and {of_the_thesis['mean gain'].max():.2f} in the best run.",
)
before, after = (np.stack(thesis[column]) for column in ("before", "after"))
chapter.judge(
    "thesis.figure.4.10",
    every_set_improves(before[:, :20], after[:, :20]),
    cause=state_is_idle,
)

for column in ("before", "after", "counting repeats"):
    outcomes[f"best set, {column}"] = [
        row[column][row.before.argmax()] for _, row in outcomes.iterrows()
    ]
outcomes["valid, %"] = outcomes.valid.map(np.mean)
large = dict(list(outcomes[outcomes.problem == "N = 600"].groupby("variant", sort=False)))
shown = ["mean gain", "valid, %", "best set, after", "best set, counting repeats"]
table = pd.DataFrame(
    {variant: rows[shown].agg(spread) for variant, rows in large.items()}
).T
table.insert(0, "median length", [rows.length.median() for rows in large.values()])
best_before, best_after = (
    large[THESIS][f"best set, {when}"] for when in ("before", "after")
)
chapter.table(
    table.rename_axis("method"),
    f"N = 600: mean and 95% interval over our {models} training runs. Before the step, the best of the 1,000 test sets is worth {spread(best_before)}, and the average one {before.mean():.2f}. "
    "The last column pays for an item each time that it is written.",
    "thesis.text.best-sample",
)
paper = published("thesis.text.best-sample")
chapter.judge(
    "thesis.text.best-sample",
    number("after", paper["after"], best_after, "quantity", control=best_before),
    number(
        "gain",
        paper["after"] - paper["before"],
        best_after - best_before,
        "quantity",
        control=0,
    ),
    cause="The thesis states neither its objective's constants, nor its step, nor how it scored repeated items.",
)

# %% [markdown]
# ## The length of the step, and the kind of attention
#
# The thesis cites Bahdanau's attention, whose result feeds the decoder's LSTM. On the larger problem ours follows the LSTM. That could make the state matter less than it
# did in the thesis, so on the smaller problem we try both.

# %% tags=["hide-input"]
curves = pd.concat(
    row.curve.rename_axis("step")
    .reset_index()
    .assign(problem=row.problem, variant=row.variant)
    for row in outcomes.itertuples()
)
training_runs = f"our {models} training runs at N = 600 and {small_models} at N = 300"
figure, axes = panels(2, 3, height=2.1)
for (value, valid), (problem, curve) in zip(axes, curves.groupby("problem", sort=False)):
    for ax, column, label in [
        (value, "after", "mean true value"),
        (valid, "valid", "valid sets, %"),
    ]:
        mean_lines(ax, curve, "step", column, "variant")
        ax.set(title=problem, xlabel="total length of the steps", ylabel=label)
        log_axis(ax.xaxis)
legend_below(figure)
chapter.figure(
    figure,
    f"Each length on 1,000 validation sets, over {training_runs}.",
    "Mean value and share of valid sets against the length of the step, for three problems and four methods.",
    "thesis.figure.A.7",
)
chapter.table(
    gains.agg(spread).unstack("problem", sort=False),
    f"The mean gain on the test sets, over {training_runs}.",
)
useful = outcomes[outcomes["mean gain"] > 0.1 * memory_gain]
chapter.say(
    chapter.sentence(
        "the grid of lengths",
        useful.length.between(min(step_sizes), max(step_sizes), inclusive="neither").all(),
        "Each run takes the shortest length that brings 95% of its best gain on the validation sets. "
        f"Wherever a method gains, that lies inside the grid: from {useful.length.min():g} to {useful.length.max():g}.",
    )
)

# %% [markdown]
# ## The thesis's future work
#
# The models above saw hundreds of thousands of labelled sets. Now every method gets the same small number, with $N = 600$ and $k = 20$.
#
# - The **thesis's method** and **our variant** with feasible decoding start from the pre-trained autoencoder, train jointly on the samples, and move the best one. We favour them by trying every length and
#   keeping the best *true* value.
# - **Q-learning**, which the thesis proposes, builds a set item by item. A state is a partial set, and an action's reward is the gain of the thesis's predictor, trained on the same samples.
# - **Optimisation from samples** (Balkanski et al., 2016) ranks items by the mean of the samples that hold them. It gets half its samples at size $k - 1$, as it requires.
# - **Linear regression** takes the top $k$ items of a ridge fit.
# - **Our surrogate** is the default `EDSFRegressor`, maximised by `select`. It is concave and ignores order, which covers the thesis's other two proposals.
#
# Two references read the true function: greedy, and Q-learning on true rewards, which shows how much of Q-learning's loss is the predictor's.

# %%
TARGETS = {
    "Equation 4.1": lambda rng: random_good_and_bad(600, rng=rng, **objective),
    "coverage": partial(random_coverage, 600, 300, 0.03),
    "cut": partial(random_cut, 600, 0.03),
}
pretrained = trained.pretrained[0]


def from_few_samples(target, samples, trial):
    rng = stream(seed, target, samples, trial)
    f, sets = TARGETS[target](rng), sorted_sets(samples, 600, 20, rng)
    X = indicator(sets, 600)
    y, rows, clock = f(X), [], process_time()

    def worth(members):
        return f(indicator(members, 600))

    def record(method, value, training=0.0):
        nonlocal clock
        rows.append(
            {"method": method, "value": value, "time": process_time() - clock + training}
        )
        clock = process_time()

    def train(reads_memory):
        scaled = (y - y.mean()) / y.std()
        data, held = [(sets, scaled)] * epochs, (sets[:10], scaled[:10])
        return train_jointly(pretrained, data, held, rng, reads_memory)[0]

    def best_move(model, variant):
        counts = [
            moved(model, sets[[y.argmax()]], length, variant) for length in [0, *step_sizes]
        ]
        return f(np.minimum(counts, 1)).max()

    record("best sample", y.max())
    model = train(reads_memory=False)
    record("thesis's method", best_move(model, THESIS))
    policy = q_learning(partial(predicted_values, model), 600, 20, rng, rounds)
    record("Q-learning", worth(policy), training=rows[-1]["time"])
    record("our variant, feasible", best_move(train(reads_memory=True), FEASIBLE))
    mixed = np.vstack([X[::2], random_sets(samples // 2, 600, rng, size=19)])
    curvature = c if target == "Equation 4.1" else 0
    record("from samples", f(optimise_from_samples(mixed, f(mixed), 20, curvature, rng)))
    record("linear regression", worth(np.argsort(-fit_ridge(X, y)(np.eye(600)))[:20]))
    surrogate = EDSFRegressor(random_state=trial).fit(X, y)
    record("our surrogate", worth(select(surrogate, 20, method="search").items))
    record("Q-learning, true rewards", worth(q_learning(worth, 600, 20, rng, rounds)))
    record("greedy, true function", select(f, 20, method="greedy").value)
    return rows


easy = run_trials(
    from_few_samples,
    grid(target=["Equation 4.1"], samples=sample_counts, trial=range(trials)),
)
hard = run_trials(
    from_few_samples,
    grid(target=hard_targets, samples=[hard_samples], trial=range(hard_trials)),
)

# %% tags=["hide-input"]
most = max(sample_counts)
optimum = select(TARGETS["Equation 4.1"](stream(seed)), 20).value
at_most = easy[easy.samples == most].groupby("method", sort=False)
summary = easy.pivot_table("value", "method", "samples", aggfunc=spread, sort=False)
summary = summary.rename(columns="{} samples".format).assign(
    optimal=at_most.value.agg(lambda values: (values > optimum - 1e-6).sum()),
    seconds=at_most.time.mean(),
)
chapter.table(
    summary,
    f"Equation 4.1: the true value found, as mean and 95% interval over {trials} seeds. The last columns are for {most} samples: "
    f"the seeds that reach the optimum of {optimum:g}, and the time, pre-training aside.",
)
chapter.table(
    hard.pivot_table("value", "method", "target", aggfunc=spread, sort=False),
    f"Harder targets, from {hard_samples:,} samples, over {hard_trials} seeds. Their curvature is too high for a guarantee, so optimisation from samples just returns its ranking.",
)
from_samples = pd.concat([easy, hard]).query("not method.str.contains('true')")
means = from_samples.pivot_table("value", "method", ["target", "samples"], sort=False)
ahead = [
    f"on {target} from {samples:,} samples, {column.idxmax()} ({column.max():.1f} against {column['our surrogate']:.1f})"
    for (target, samples), column in means.items()
    if column.max() > column["our surrogate"]
]
chapter.say(
    f"Of the methods that see only samples, another has a higher mean than our surrogate in {len(ahead)} of {means.shape[1]} settings"
    + (f": {'; '.join(ahead)}." if ahead else ".")
)
value = dict(list(at_most.value))
chapter.say(
    chapter.sentence(
        "Q-learning",
        surely_below(value["Q-learning"], value["Q-learning, true rewards"]),
        f"Q-learning is held back by the predictor: from {most} samples it reaches {value['Q-learning'].mean():.1f}, "
        f"and on true rewards {value['Q-learning, true rewards'].mean():.1f}.",
    )
)

# %% [markdown]
# Random sets of 20 among 600 items overlap little, so on the harder targets the samples say little beyond each item's own worth.
#
# ## What we had to assume
#
# The thesis speaks of a gradient in the predictor's parameters, but only a gradient in the code can change a set. It gives no number of steps and no length.
# It only names Q-learning, so the Q-network and its settings are ours.
#
# Training runs differ, and we make few, since each is slow. They cannot rule out a lucky run in which the state does matter. Raise `models` to look for one.
#
# ## Exercises
#
# **1.** A decoder picks each of 20 items at random among 600. How often is its set valid?
#
# <details><summary>Solution</summary>
#
# The chance of no repeat is $\prod_{i<20} (1 - i/600)$, about 73%. A decoder that is valid far less often is stuck on some items, and not merely guessing.
#
# ```python
# from math import prod
#
# assert round(prod(1 - i / 600 for i in range(20)), 2) == 0.73
# ```
#
# </details>
#
# **2.** The predictor is linear, $\hat f(z) = w \cdot z$. Do 50 small steps end anywhere else than one long step?
#
# <details><summary>Solution</summary>
#
# No, since the gradient is $w$ everywhere. The two readings of the thesis differ only as far as the predictor bends.
#
# ```python
# import torch
#
# w, z = torch.tensor([1.0, -2.0]), torch.zeros(2, requires_grad=True)
# for _ in range(50):
#     z = z - 0.02 * torch.autograd.grad(w @ z, z)[0]
# assert torch.allclose(z, -w)
# ```
#
# </details>
#
# ## Things to try
#
# - Take several short steps, encoding the decoded set again after each.

# %% tags=["hide-input"]
ours, theirs = summary.loc["our surrogate"], summary.loc["thesis's method"]
surrogate = chapter.sentence(
    "our surrogate",
    surely_below(value["thesis's method"], value["our surrogate"]),
    f"From {most} samples our surrogate does better than the thesis's method: it finds the optimum of {optimum:g} in {ours.optimal} of {trials} seeds, "
    f"where that method reaches {value['''thesis's method'''].mean():.1f}.",
)
chapter.finish(
    f"{state_is_idle} The best test set goes from {best_before.mean():.1f} to {best_after.mean():.1f} (published: {paper['before']} to {paper['after']}), and to "
    f"{large[FEASIBLE]['best set, after'].mean():.1f} with our variant and feasible decoding. {surrogate}",
    {
        "best_after": best_after.mean(),
        "optimal_percent": 100 * ours.optimal / trials,
        "speedup": theirs.seconds / ours.seconds,
    },
    outcomes=outcomes[
        ["problem", "variant", "trial", "length", "best set, before", *shown, "seconds"]
    ],
    easy=easy,
    hard=hard,
)
