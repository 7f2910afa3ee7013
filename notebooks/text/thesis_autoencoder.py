# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # An autoencoder of sets, with a value predictor
#
# Can the thesis's network rebuild sets and predict their values as well as reported? And is its objective submodular?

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

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

from edsf_lib import Chapter, run_trials
from edsf_lib.documents.published import published
from edsf_lib.documents.thesis import claims
from edsf_lib.documents.thesis.latent import predicted_values, rebuilt_share
from edsf_lib.documents.thesis.objective import good_and_bad
from edsf_lib.documents.thesis.training import sorted_sets, thesis_run
from edsf_lib.functions.sampling import indicator, stream
from edsf_lib.report.colours import look
from edsf_lib.report.plots import log_axis, panels
from edsf_lib.report.verdicts import number
from edsf_lib.runs.trials import grid

chapter = Chapter("thesis_autoencoder", globals(), repeats=("models", "small_models"))

# %% [markdown]
# ## The objective
#
# Items of a good group $G$ are worth 1, and items in no group nothing. Items of a bad group $B$ are worth 1 until there are five, and $1 - c$ after that.
# For more than five, Equation 4.1 prints
#
# $$f(S) = |S \cap G| + (1 - c)\,|S \cap B| - 10c,$$
#
# so the sixth item of $B$ adds $1 - 16c$ and the seventh $1 - c$. Writing $+5c$ for $-10c$ repairs it, and makes it a DSF:
# $|S \cap G| + (1 - c)\,|S \cap B| + c \min(|S \cap B|, 5)$.

# %% tags=["hide-input"]
is_bad = np.arange(10) < 8
forms = {
    name: good_and_bad(~is_bad, is_bad, c, repaired=name == "repaired")
    for name in ("as printed", "repaired")
}
values = pd.DataFrame(
    {name: f(np.tri(9, 10, -1)) for name, f in forms.items()}
).T.rename_axis("items of B")
chapter.table(
    values, f"The value of sets of bad items, at c = {c:g}.", "thesis.equation.4.1"
)
as_printed, mended = (
    [claims.is_monotone(f), claims.is_submodular(f)] for f in forms.values()
)
objective_fails = chapter.sentence(
    "the objective",
    not as_printed[1].holds and all(claim.holds for claim in mended),
    "Equation 4.1 is not submodular as printed. With +5c for −10c it is monotone and submodular.",
)
chapter.judge("thesis.equation.4.1", *as_printed, cause=objective_fails)

# %% [markdown]
# ## The experiment
#
# First the [autoencoder](thesis_background.ipynb) alone learns to rebuild random sets. Then it trains together with the predictor, on cross-entropy plus twice the
# squared error of the negated value. We score 1,000 fresh sets, and the decoder reads its own output, not the answer.
#
# The thesis reports one training run. We make several, each with its own objective, data and starting weights. The figures show the first, and the verdicts judge the median one.
# On the smaller problem we train two decoders: in one, attention follows the LSTM; in the other it feeds the LSTM, as in Bahdanau et al. (2015), whom the thesis cites.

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
runs = run_trials(thesis_run, [case | settings for case in cases])


def examined(run):
    """For each of 1,000 fresh sets: the percentage of its items rebuilt, and the error of its predicted value."""
    sets = sorted_sets(
        1000, run.n_items, run.k, stream(seed, "test", run.n_items, run.trial)
    )
    return {
        "before": 100 * rebuilt_share(run.pretrained, sets),
        "after": 100 * rebuilt_share(run.trained, sets),
        "error": predicted_values(run.trained, sets) - run.f(indicator(sets, run.n_items)),
        "history": pd.DataFrame(run.log).set_index("epoch"),
    }


runs = runs.join(pd.DataFrame(map(examined, runs.itertuples())))
large, small = (runs[runs.n_items == n_items] for n_items in (600, 300))

# %% tags=["hide-input"]
appendix_b = published("thesis.appendix.B").set_index("epoch")
COLOUR = look("the thesis's model")["color"]
UNSTATED = "The thesis does not state its data or step sizes."


def ids(*numbers):
    return [f"thesis.figure.{number}" for number in numbers]


def draw_pretraining(run, *items):
    figure, (loss, rebuilt) = panels(2, height=2.6)
    loss.plot(run.losses, linewidth=0.5, color=COLOUR)
    loss.set(xlabel="iteration", ylabel="cross-entropy")
    log_axis(loss.yaxis)
    rebuilt.plot(run.before, ".", markersize=2, color=COLOUR)
    rebuilt.set(xlabel="fresh set", ylabel="items rebuilt, %", ylim=(-3, 103))
    chapter.figure(
        figure,
        f"Pre-training at N = {run.n_items}, k = {run.k}.",
        "A falling loss curve, and the accuracy of each of 1,000 sets.",
        *items,
    )


def draw_joint_training(run, *items):
    figure, axes = panels(2, 2, height=2.2)
    titles = ("joint, training", "joint, validation", "autoencoder part", "predictor part")
    for ax, column, title in zip(axes.flat, run.history, titles):
        ax.plot(run.history[column], label="our run", color=COLOUR)
        if run.n_items == 600:
            ax.plot(
                appendix_b[column], linestyle="", label="published", **look("published")
            )
            axes[0, 0].legend()
        ax.set(title=title, xlabel="epoch", ylabel="loss")
        log_axis(ax.yaxis)
    chapter.figure(
        figure,
        f"Joint training at N = {run.n_items}. The two parts are validation losses.",
        "Four loss curves against the epoch.",
        *items,
    )


def draw_final_test(run, *items):
    figure, (rebuilt, predicted) = panels(2, height=2.6)
    rebuilt.plot(run.after, ".", markersize=2, color=COLOUR)
    rebuilt.set(xlabel="fresh set", ylabel="items rebuilt, %", ylim=(-3, 103))
    predicted.plot(run.error, ".", markersize=2, color=COLOUR)
    predicted.axhspan(-0.2, 0.15, color="grey", alpha=0.15)
    predicted.set(xlabel="fresh set", ylabel="predicted − true value")
    chapter.figure(
        figure,
        f"After joint training at N = {run.n_items}. The band is the range published for N = 600.",
        "The accuracy and the prediction error of each of 1,000 sets.",
        *items,
    )


# %% [markdown]
# ## 600 items, sets of 20

# %% tags=["hide-input"]
first = large.iloc[0]
draw_pretraining(first, *ids("4.2", "4.3"))
chapter.judge(
    "thesis.figure.4.2", claims.loss_approaches_zero(large.losses), cause=UNSTATED
)
chapter.judge(
    "thesis.figure.4.3",
    claims.rebuilds_sets(large.before, "thesis.figure.4.3"),
    claims.rebuilds_most_of_each_set(large.before),
    cause="One wrong token can shift the rest of a sorted set.",
)

draw_joint_training(first, *ids("4.4", "4.5", "4.6", "4.7"))
for item, check in zip(
    ids("4.4", "4.5", "4.6", "4.7"),
    (
        claims.joint_loss_ends_low,
        claims.validation_follows_training,
        claims.rebuilding_loss_stays_low,
        claims.predictor_converges_early,
    ),
):
    chapter.judge(item, check(large.history), cause=UNSTATED)

draw_final_test(first, *ids("4.8", "4.9"))
chapter.judge(
    "thesis.figure.4.8",
    claims.rebuilds_sets(large.after, "thesis.figure.4.8"),
    cause=UNSTATED,
)
chapter.judge(
    "thesis.figure.4.9",
    claims.errors_stay_in_range(large.error),
    cause="The range is set by the few rarest sets.",
)

beside = pd.DataFrame(
    {
        f"{column.removesuffix('_loss')}: {who}": log[column]
        for column in appendix_b
        for who, log in [("published", appendix_b), ("ours", first.history)]
    }
).dropna()
chapter.table(
    beside.map("{:.3f}".format),
    "The log of every epoch that is legible in the thesis, beside our first run: training, validation, autoencoder and predictor losses.",
    "thesis.appendix.B",
)
# The control is a model that has learned nothing more since the other end of the log.
ends = beside.index[[-1, 0]]
chapter.judge(
    "thesis.appendix.B",
    *(
        number(
            f"{name} loss at epoch {epoch}",
            appendix_b[column][epoch],
            [log[column][epoch] for log in large.history],
            control=[log[column][other] for log in large.history],
        )
        for epoch, other in (ends, ends[::-1])
        for name, column in [("validation", "val_loss"), ("training", "train_loss")]
    ),
    cause="The path depends on the step sizes and on the sets in an epoch, which the thesis does not state.",
)

# %% [markdown]
# ## 300 items, sets of 15
#
# The thesis gives only captions for these figures, so we redraw them and judge nothing. They show the decoder with Bahdanau's attention.

# %% tags=["hide-input"]
first = small.iloc[0]
draw_pretraining(first, *ids("A.1", "A.2"))
draw_joint_training(first, *ids("A.3", "A.4", "A.5", "A.6"))
draw_final_test(first, *ids("A.8"))

summary = pd.DataFrame(
    {
        "N": runs.n_items,
        "attention": runs.feeds_context.map({True: "feeds", False: "follows"}),
        "exact, before": [(accuracy == 100).sum() for accuracy in runs.before],
        "exact, after": [(accuracy == 100).sum() for accuracy in runs.after],
        "joint loss": [log.train_loss.iloc[-1] for log in runs.history],
        "largest error": [abs(error).max() for error in runs.error],
    }
)
chapter.table(
    summary,
    f"Each of our {len(runs)} training runs: the sets of 1,000 rebuilt exactly before and after joint training, the last training loss, and the largest error of a predicted value.",
)

# %% [markdown]
# ## What we had to assume
#
# - **The objective.** The thesis gives no $c$, $|G|$ or $|B|$. We place $G$ and $B$ at random, and use the repaired equation.
# - **Sizes and steps.** Width 64, and Adam with a step size that rises and then falls to 0. Every epoch draws fresh sets.
# - **The predictor's output is linear**, since a softmax over one output is constant.
# - **On the larger problem, attention follows the decoder's LSTM**, so that all steps train in one call.
#
# ## Exercises
#
# **1.** With $c = 1/2$, what do the fifth, sixth and seventh bad items add, as Equation 4.1 is printed? Which property does each step break?
#
# <details><summary>Solution</summary>
#
# They add 1, $-7$ and $1/2$. The fall breaks monotonicity, and the rise after it breaks submodularity.
#
# ```python
# import numpy as np
# from edsf_lib.documents.thesis.objective import good_and_bad
#
# f = good_and_bad(np.zeros(7, bool), np.ones(7, bool), 0.5, repaired=False)
# assert np.diff(f(np.tri(7)[3:])).tolist() == [1, -7, 0.5]
# ```
#
# </details>
#
# **2.** Of 600 items, 100 are bad. How often does a random set of 20 hold more than five of them, so that the discount shows?
#
# <details><summary>Solution</summary>
#
# About one time in ten, by the hypergeometric distribution. On all other sets the objective is additive.
#
# ```python
# from scipy.stats import hypergeom
#
# assert 0.09 < hypergeom(600, 100, 20).sf(5) < 0.11
# ```
#
# </details>
#
# ## Things to try
#
# - Set `repaired` to `False`. The rare sets with six bad items then drop sharply in value: does the predictor follow?

# %% tags=["hide-input"]
median = summary[summary.N == 600].median(numeric_only=True)
chapter.finish(
    f"At N = 600 the median of {models} runs rebuilds {median['exact, before']:,.0f} of 1,000 fresh sets exactly, and {median['exact, after']:,.0f} after joint training (published: 990 and 995). "
    f"Its joint loss ends at {median['joint loss']:.4f}, and no predicted value errs by more than {median['largest error']:.2f}, after {epochs * epoch_size:,} labelled sets. {objective_fails}",
    {
        "exact_before": median["exact, before"],
        "exact_after": median["exact, after"],
        "joint_loss": median["joint loss"],
    },
    runs=summary.join(runs[["trial", "seconds"]]),
    first_log=large.history.iloc[0].reset_index(),
)
