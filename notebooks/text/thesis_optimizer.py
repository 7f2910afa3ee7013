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
# Does moving a set's code uphill give a better set? Somewhat, until the decoder starts to repeat items. The thesis's own ideas for future work
# do much better: decoding that must stay feasible, and above all a concave model that ignores order.

# %% tags=["parameters"]
seed = 0  # draws the objective, the data and the starting weights; 0..1e9
device = "cpu"  # where to train
iterations = 3500  # batches of pre-training; 1..1e6
epochs = 40  # epochs of joint training; 1..1e4
epoch_size = 15_000  # fresh labelled sets in each epoch; 100..1e6
repaired = True  # Equation 4.1 as repaired, or as printed
c = 0.5  # its curvature; 0..1
n_good = 20  # items in G; 1..100
n_bad = 100  # items in B; 7..200
step_sizes = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 10.0, 15.0, 30.0]  # lengths; 0..1e6
trials = 10  # seeds in the comparison on Equation 4.1; 1..1e4
sample_counts = [200, 400, 800, 2000]  # labelled sets in that comparison; 50..1e5
hard_trials = 5  # seeds on each harder target; 1..1e4
hard_samples = 2000  # labelled sets for those; 50..1e5

# %% tags=["hide-input"]
from time import process_time

import networkx as nx
import numpy as np
import pandas as pd

from edsf_lib import EDSFRegressor, select
from edsf_lib.runs.trials import grid, run_trials
from edsf_lib.functions.coverage import cut_function, random_coverage
from edsf_lib.functions.sampling import indicator, random_sets, stream
from edsf_lib.documents.thesis.objective import random_good_and_bad
from edsf_lib.documents.baselines.classical import fit_ridge
from edsf_lib.documents.thesis.training import sorted_sets, thesis_run, train_jointly
from edsf_lib.documents.thesis.autoencoder import SetAutoencoder
from edsf_lib.report.chapter import Chapter
from edsf_lib.report.plots import legend_below, log_axis, mean_lines, panels
from edsf_lib.documents.published import published
from edsf_lib.report.verdicts import claim, number, spread
from edsf_lib.documents.thesis.from_samples import latent_step, optimise_from_samples

chapter = Chapter(
    "thesis_optimizer", globals(), iterations=3500, epochs=40, trials=10, hard_trials=5
)

# %% [markdown]
# ## The idea
#
# Encode a set as $z$, step to $z' = z - \eta \nabla_z \hat f(z)$, where $\hat f$ predicts the negated value, and decode $z'$. We always score the result
# with the true function, counting a repeated item once: a decoder that writes 3, 7, 7 has made the set $\{3, 7\}$.
#
# The models are those of [the autoencoder chapter](thesis_autoencoder.ipynb). They come from the cache, or are trained here if it is empty.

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
runs = run_trials(
    thesis_run,
    [{"n_items": 600, "k": 20, **settings}, {"n_items": 300, "k": 15, **settings}],
)
large, small = runs.itertuples()
VARIANTS = {
    "thesis's method": {},
    "feasible decoding": {"feasible": True},
    "state moved alone": {"move_outputs": False},
}


def outcomes(run, purpose, steps):
    """The true value of 1,000 random sets, before and after each kind and length of step."""
    f = random_good_and_bad(
        run.n_items, rng=stream(seed, "objective", run.n_items), **objective
    )
    sets = sorted_sets(1000, run.n_items, run.k, stream(seed, purpose, run.n_items))
    model, before, tables = (
        SetAutoencoder.from_weights(run.trained, device),
        f(indicator(sets, run.n_items)),
        [],
    )
    for case in grid(variant=VARIANTS, step=steps):
        rows = latent_step(model, sets, case["step"], **VARIANTS[case["variant"]])
        tables.append(
            pd.DataFrame(
                case
                | {
                    "before": before,
                    "after": f(rows),
                    "infeasible": 100.0 * (rows.sum(1) < run.k),
                }
            )
        )
    return pd.concat(tables)


sweeps = {run.n_items: outcomes(run, "validation", step_sizes) for run in (large, small)}
chosen = (
    sweeps[600].groupby(["variant", "step"]).after.mean().unstack().idxmax(axis=1)
)  # chosen on other sets than we report
tested = outcomes(large, "test", set(chosen))
tested = {
    variant: tested[(tested.variant == variant) & (tested.step == step)]
    for variant, step in chosen.items()
}

# %% [markdown]
# ## The thesis's results

# %% tags=["hide-input"]
thesis = tested["thesis's method"]
figure, ax = panels(height=2.8)
ax.plot(thesis.before[:20], "k.-", label="before")
for variant, marker in zip(list(VARIANTS)[:2], "os"):
    ax.plot(
        tested[variant].after[:20],
        marker=marker,
        label=f"{variant}, step {chosen[variant]:g}",
    )
ax.set(xlabel="test set", ylabel="true value", xticks=range(0, 20, 2))
legend_below(figure)
chapter.figure(
    figure,
    "The first 20 test sets, before and after the step.",
    "Values of twenty sets before the step, and after it with each kind of decoding.",
    "thesis.figure.4.10",
)
improved = (thesis.after > thesis.before)[:20].sum()
feasibly = (tested["feasible decoding"].after > thesis.before)[:20].sum()
chapter.judge(
    "thesis.figure.4.10",
    claim(
        "the two curves never touch",
        improved == 20,
        f"{improved} of 20 sets improve, and {feasibly} with feasible decoding",
    ),
    cause="A step long enough to change every set also makes the decoder repeat items. The thesis does not say how it scored repeats.",
)

best, paper = thesis.before.argmax(), published("thesis.text.best-sample")
table = pd.DataFrame(
    {
        variant: {
            "step": chosen[variant],
            "that set, after": t.after[best],
            "mean, after": t.after.mean(),
            "infeasible %": t.infeasible.mean(),
        }
        for variant, t in tested.items()
    }
).T.rename_axis("variant")
caption = f"Before the step, the best of the 1,000 test sets is worth {thesis.before[best]:g} and the mean {thesis.before.mean():.2f}."
chapter.table(table, caption, "thesis.text.best-sample")
chapter.judge(
    "thesis.text.best-sample",
    number("before", paper["before"], thesis.before[best], "quantity"),
    number("after", paper["after"], thesis.after[best], "quantity"),
    number(
        "gain",
        paper["after"] - paper["before"],
        thesis.after[best] - thesis.before[best],
        "quantity",
    ),
    cause="Nearly every decoded set repeats items, which can cost more than the step gains. The thesis states neither its step nor how it scored repeats.",
)

figure, axes = panels(2, 2, height=2.3)
for (value, infeasible), (n_items, sweep) in zip(axes, reversed(sweeps.items())):
    for ax, column, label in [
        (value, "after", "mean true value"),
        (infeasible, "infeasible", "infeasible sets, %"),
    ]:
        mean_lines(ax, sweep, "step", column, "variant")
        ax.set(title=f"N = {n_items}", xlabel="step size", ylabel=label)
        log_axis(ax.xaxis)
legend_below(figure)
chapter.figure(
    figure,
    "The step-size sweep, on 1,000 validation sets.",
    "Mean value and share of infeasible sets against the step size, at both problem sizes.",
    "thesis.figure.A.7",
)
curve, start = (
    sweeps[300]
    .query('variant == "thesis\'s method"')
    .groupby("step")[["after", "infeasible"]]
    .mean(),
    sweeps[300].before.mean(),
)
chapter.judge(
    "thesis.figure.A.7",
    claim(
        "some step improves the sets",
        curve.after.max() > start,
        f"from {start:.2f} to {curve.after.max():.2f} on average",
    ),
    claim(
        "long steps give repeated items",
        curve.infeasible.iloc[-1] > 50,
        f"{curve.infeasible.iloc[-1]:.0f}% of sets at step {curve.index[-1]:g}",
    ),
)

# %% [markdown]
# ## The thesis's future work
#
# The model above saw hundreds of thousands of labelled sets. Now every method gets the same small number, with $N = 600$ and $k = 20$.
#
# - The **thesis's method** starts from the pre-trained autoencoder, trains jointly on the samples, and moves the best one. We favour it by trying every step size and
#   keeping the best *true* value.
# - **Feasible decoding** does the same, but bars the items already written.
# - **Optimisation from samples** (Balkanski et al., 2016) ranks items by the mean of the samples that hold them. It gets half its samples at size $k - 1$, as it requires.
# - **Linear regression** takes the top $k$ items of a ridge fit.
# - **Our surrogate** is the default `EDSFRegressor`, maximised by `select`.

# %%
TARGETS = {
    "Equation 4.1": lambda rng: random_good_and_bad(600, rng=rng, **objective),
    "coverage": lambda rng: random_coverage(600, 300, 0.03, rng),
    "cut": lambda rng: cut_function(nx.gnp_random_graph(600, 0.03, seed=rng)),
}
pretrained = large.pretrained


def compare(target, samples, trial):
    rng = stream(seed, target, samples, trial)
    f, sets = TARGETS[target](rng), sorted_sets(samples, 600, 20, rng)
    X = indicator(sets, 600)
    y, rows, clock = f(X), [], process_time()

    def record(method, value, shared=0.0):
        nonlocal clock
        rows.append(
            {"method": method, "value": value, "time": process_time() - clock + shared}
        )
        clock = process_time()

    record("best sample", y.max())
    model, scaled = (
        SetAutoencoder.from_weights(pretrained, device),
        (y - y.mean()) / y.std(),
    )
    train_jointly(model, [(sets, scaled)] * epochs, (sets[:10], scaled[:10]), rng)
    training, clock = process_time() - clock, process_time()
    for method in list(VARIANTS)[:2]:
        moved = [
            latent_step(model, sets[[y.argmax()]], step, **VARIANTS[method])
            for step in [0, *step_sizes, 100]
        ]
        record(method, f(np.array(moved)).max(), training)
    mixed = np.vstack([X[::2], random_sets(samples // 2, 600, rng, size=19)])
    record(
        "from samples",
        f(
            optimise_from_samples(
                mixed, f(mixed), 20, c if target == "Equation 4.1" else 0, rng
            )
        ),
    )
    record(
        "linear regression",
        f(indicator(np.argsort(-fit_ridge(X, y)(np.eye(600)))[:20], 600)),
    )
    record(
        "our surrogate",
        f(
            indicator(
                select(
                    EDSFRegressor(random_state=trial).fit(X, y), 20, method="search"
                ).items,
                600,
            )
        ),
    )
    record("greedy, true function", select(f, 20, method="greedy").value)
    return rows


easy = run_trials(
    compare, grid(target=["Equation 4.1"], samples=sample_counts, trial=range(trials))
)
hard = run_trials(
    compare,
    grid(target=["coverage", "cut"], samples=[hard_samples], trial=range(hard_trials)),
)

# %% tags=["hide-input"]
figure, ax = panels(height=3.4)
mean_lines(ax, easy, "samples", "value", "method")
ax.set(xlabel="labelled sets", ylabel="true value of the set found")
log_axis(ax.xaxis, sample_counts)
legend_below(figure)
chapter.figure(
    figure,
    f"Equation 4.1: mean and 95% interval over {trials} seeds.",
    "The value reached by seven methods against the number of samples.",
)

focus = min(sample_counts, key=lambda count: abs(count - 800))
optimum = select(TARGETS["Equation 4.1"](stream(seed)), 20).value
at_focus = easy[easy.samples == focus].groupby("method", sort=False)
summary = pd.DataFrame(
    {
        "value": at_focus.value.agg(spread),
        "seeds at the optimum": at_focus.value.agg(lambda v: (v > optimum - 1e-6).sum()),
        "seconds": at_focus.time.mean(),
    }
)
chapter.table(
    summary,
    f"With {focus} samples. The optimum is {optimum:g}. The two recurrent methods also need {large.pretraining_time:.0f} s of pre-training, once.",
)
chapter.table(
    hard.pivot_table("value", "method", "target", aggfunc=spread, sort=False),
    f"Harder targets, from {hard_samples:,} samples, over {hard_trials} seeds. Their curvature is too high for a guarantee, so optimisation from samples just returns its ranking.",
)

# %% [markdown]
# Random sets of 20 among 600 items overlap little, so on the harder targets the samples say little beyond each item's own worth. Linear regression is then a strong baseline.
#
# ## What we had to assume
#
# The thesis speaks of a gradient in the predictor's parameters, but only a gradient in the code can change a set. It moves just the final state. With attention
# the decoder mostly copies from the encoder's outputs, so we move those too, and show the state alone beside it. We take one step, of the length that does best on validation sets. The fate of one set is noisy, so the means are the better guide.
#
# ## Things to try
#
# - Take several short steps, encoding the decoded set again after each.

# %% tags=["hide-input"]
ours, theirs = summary.loc["our surrogate"], summary.loc["thesis's method"]
chapter.finish(
    f"The thesis's step takes the best test set from {thesis.before[best]:g} to {thesis.after[best]:g} (published: 8.5 to 11.5), or to "
    f"{tested['feasible decoding'].after[best]:g} with feasible decoding. The mean rises from {thesis.before.mean():.1f} to {thesis.after.mean():.1f}, and the optimum is {optimum:g}. From {focus} samples our surrogate finds it in "
    f"{ours['seeds at the optimum']} of {trials} seeds, in {ours.seconds:.1f} s; the thesis's method reaches {theirs.value} in {theirs.seconds:.0f} s.",
    {
        "best_after": thesis.after[best],
        "optimal_percent": 100 * ours["seeds at the optimum"] / trials,
        "speedup": theirs.seconds / ours.seconds,
    },
    easy=easy,
    hard=hard,
)
