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
# Can the thesis's network rebuild sets and predict their values as well as reported? It can, given many labelled sets. Its objective,
# though, is not submodular as printed.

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

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
import torch

from edsf_lib import check_monotone, check_submodular
from edsf_lib.runs.trials import run_trials
from edsf_lib.functions.sampling import indicator, stream
from edsf_lib.documents.thesis.objective import good_and_bad, random_good_and_bad
from edsf_lib.documents.thesis.training import sorted_sets, thesis_run
from edsf_lib.documents.thesis.autoencoder import SetAutoencoder
from edsf_lib.report.chapter import Chapter
from edsf_lib.report.plots import log_axis, panels
from edsf_lib.documents.published import published
from edsf_lib.report.verdicts import claim, number

chapter = Chapter("thesis_autoencoder", globals(), iterations=3500, epochs=40)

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
falls, rises = (
    check(forms["as printed"]).counterexample
    for check in (check_monotone, check_submodular)
)
sound = check_monotone(forms["repaired"]) and check_submodular(forms["repaired"])
chapter.judge(
    "thesis.equation.4.1",
    claim(
        "it is monotone",
        not falls,
        f"an item adds {falls['gain']:g}" if falls else "every set checked",
    ),
    claim(
        "it is submodular",
        not rises,
        f"a gain rises from {rises['gain']:g} to {rises['should_reach']:g}"
        if rises
        else "every set checked",
    ),
    cause=f"The sign and size of the constant are wrong. The repaired form {'passes' if sound else 'fails'} both checks.",
)

# %% [markdown]
# ## The experiment
#
# First the [autoencoder](thesis_background.ipynb) alone learns to rebuild random sets. Then it trains together with the predictor, on cross-entropy plus twice the
# squared error of the negated value. We score 1,000 fresh sets, and the decoder reads its own output, not the answer.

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


@torch.no_grad()
def examine(run, weights):
    """For each fresh set: the share of its items rebuilt, and the error of its predicted value."""
    f = random_good_and_bad(
        run.n_items, rng=stream(seed, "objective", run.n_items), **objective
    )
    sets = sorted_sets(1000, run.n_items, run.k, stream(seed, "test", run.n_items))
    model = SetAutoencoder.from_weights(weights, device)
    code = model.encode(torch.tensor(sets, device=device))
    accuracy = 100 * (model.decode(code).cpu().numpy() == sets).mean(1)
    return accuracy, -model.predict(code).cpu().numpy() - f(indicator(sets, run.n_items))


before = {run.n_items: examine(run, run.pretrained)[0] for run in (large, small)}
after = {run.n_items: examine(run, run.trained) for run in (large, small)}


# %% tags=["hide-input"]
def ids(*numbers):
    return [f"thesis.figure.{number}" for number in numbers if number]


def exact(accuracy):
    return int((accuracy == 100).sum())


def judge_accuracy(item, accuracy, needed):
    chapter.judge(
        item,
        claim(
            f"at least {needed} of 1,000 sets are rebuilt exactly",
            exact(accuracy) >= needed,
            f"{exact(accuracy):,}",
        ),
        *[
            claim(
                "no set is below 90%", accuracy.min() >= 90, f"lowest {accuracy.min():.0f}%"
            )
        ]
        * (needed == 990),
        cause="One wrong token can shift the rest of a sorted set.",
    )


def pretraining(run, *items):
    figure, (loss, rebuilt) = panels(2, height=2.6)
    loss.plot(run.losses, linewidth=0.5)
    loss.set(xlabel="iteration", ylabel="cross-entropy")
    log_axis(loss.yaxis)
    rebuilt.plot(before[run.n_items], ".", markersize=2)
    rebuilt.set(xlabel="fresh set", ylabel="items rebuilt, %", ylim=(-3, 103))
    chapter.figure(
        figure,
        f"Pre-training at N = {run.n_items}, k = {run.k}.",
        "A falling loss curve, and the accuracy of each of 1,000 sets.",
        *items,
    )
    last = np.mean(run.losses[-50:])
    chapter.judge(
        items[0],
        claim(
            "the loss approaches 0, taken as under 0.01",
            last < 0.01,
            f"it ends at {last:.1g}",
        ),
    )
    judge_accuracy(items[1], before[run.n_items], 990)


def joint_training(run, *items):
    log, paper = (
        pd.DataFrame(run.log).set_index("epoch"),
        published("thesis.appendix.B").set_index("epoch"),
    )
    figure, axes = panels(2, 2, height=2.2)
    for ax, column, name in zip(
        axes.flat,
        log,
        ("joint, training", "joint, validation", "autoencoder part", "predictor part"),
    ):
        ax.plot(log[column], label="ours")
        if run is large:
            ax.plot(paper[column], "x", color="k", label="Appendix B")
            axes[0, 0].legend()
        ax.set(title=name, xlabel="epoch", ylabel="loss")
        log_axis(ax.yaxis)
    chapter.figure(
        figure,
        f"Joint training at N = {run.n_items}. The two parts are validation losses.",
        "Four loss curves against the epoch.",
        *items,
    )
    end, by_ten = log.iloc[-1], 1 - log.pp_loss.iloc[:10].iloc[-1] / log.pp_loss.iloc[0]
    together = np.corrcoef(np.log(log.train_loss), np.log(log.val_loss))[0, 1]
    claims = [
        claim(
            "the training loss ends under 0.008",
            end.train_loss < 0.008,
            f"{end.train_loss:.2g}",
        ),
        claim(
            "the validation loss follows the training loss",
            together > 0.9,
            f"their logarithms correlate at {together:.2f}; it ends at {end.val_loss:.2g}",
        ),
        claim(
            "the autoencoder's part stays near 0, taken as a median under 0.05",
            log.ae_loss.median() < 0.05,
            f"{log.ae_loss.median():.1g}",
        ),
        claim(
            "the predictor converges in about 10 epochs, taken as losing 90% of its loss",
            by_ten > 0.9,
            f"{by_ten:.0%}",
        ),
    ]
    for item, finding in zip(items, claims):
        chapter.judge(
            item, finding, cause="The thesis does not state its data or step sizes."
        )


def final_test(run, accuracy_item, error_item):
    accuracy, error = after[run.n_items]
    figure, (rebuilt, predicted) = panels(2, height=2.6)
    rebuilt.plot(accuracy, ".", markersize=2)
    rebuilt.set(xlabel="fresh set", ylabel="items rebuilt, %", ylim=(-3, 103))
    predicted.plot(error, ".", markersize=2)
    predicted.axhspan(-0.2, 0.15, color="grey", alpha=0.15)
    predicted.set(xlabel="fresh set", ylabel="predicted − true value")
    caption = f"After joint training at N = {run.n_items}. The band is the range published for N = 600."
    chapter.figure(
        figure,
        caption,
        "The accuracy and the prediction error of each of 1,000 sets.",
        *ids(accuracy_item, error_item),
    )
    if accuracy_item:
        judge_accuracy(*ids(accuracy_item), accuracy, 995)
    inside = (error >= -0.2) & (error <= 0.15)
    evidence = f"{error.min():.2f} to {error.max():.2f}; {inside.sum():,} sets inside"
    chapter.judge(
        *ids(error_item),
        claim("errors lie within -0.2 to 0.15", inside.all(), evidence),
        cause="The range is set by the few rarest sets.",
    )


# %% [markdown]
# ## 600 items, sets of 20

# %% tags=["hide-input"]
pretraining(large, *ids("4.2", "4.3"))
joint_training(large, *ids("4.4", "4.5", "4.6", "4.7"))
final_test(large, "4.8", "4.9")

paper, log = (
    published("thesis.appendix.B").set_index("epoch"),
    pd.DataFrame(large.log).set_index("epoch"),
)
beside = pd.concat({"thesis": paper, "ours": log}, axis=1).dropna()
beside = beside[[(who, column) for column in paper for who in ("thesis", "ours")]].set_axis(
    [f"{column[:-5]}: {who}" for column in paper for who in ("thesis", "ours")], axis=1
)
chapter.table(
    beside.map("{:.3f}".format),
    "The log of every epoch that is legible in the thesis: training, validation, autoencoder and predictor losses.",
    "thesis.appendix.B",
)
chapter.judge(
    "thesis.appendix.B",
    *(
        number(f"{name} loss at epoch {epoch}", paper[column][epoch], log[column][epoch])
        for epoch in beside.index[[-1, 0]]
        for name, column in [("validation", "val_loss"), ("training", "train_loss")]
    ),
    cause="The path depends on the step sizes and on the sets in an epoch, which the thesis does not state.",
)

# %% [markdown]
# ## 300 items, sets of 15
#
# The thesis gives only captions for these figures, so we hold them to the claims made for the larger problem.

# %% tags=["hide-input"]
pretraining(small, *ids("A.1", "A.2"))
joint_training(small, *ids("A.3", "A.4", "A.5", "A.6"))
final_test(small, None, "A.8")

# %% [markdown]
# ## What we had to assume
#
# - **The objective.** The thesis gives no $c$, $|G|$ or $|B|$. We place $G$ and $B$ at random, and use the repaired equation.
# - **Sizes and steps.** Width 64, and Adam with a step size that rises and then falls to 0. Every epoch draws fresh sets. Each size is one training run, as in the thesis.
# - **The predictor's output is linear**, since a softmax over one output is constant.
# - **The predictor also reads the mean of the encoder's outputs**, not just its final state. The decoder copies from those outputs through attention, so the
#   [optimiser](thesis_optimizer.ipynb) needs a gradient on them.
# - **Attention follows the decoder's LSTM** instead of feeding it, so that all steps train in one fused call.
#
# ## Things to try
#
# - Set `repaired` to `False`. The rare sets with six bad items then drop sharply in value: does the predictor follow?

# %% tags=["hide-input"]
accuracy, error = after[600]
chapter.finish(
    f"At N = 600 it rebuilds {exact(before[600]):,} of 1,000 fresh sets exactly, and {exact(accuracy):,} after joint training (published: 990 and 995). "
    f"The joint loss ends at {log.train_loss.iloc[-1]:.4f}, and prediction errors run from {error.min():.2f} to {error.max():.2f}, after {epochs * epoch_size:,} labelled sets.",
    {
        "exact_before": exact(before[600]),
        "exact_after": exact(accuracy),
        "joint_loss": log.train_loss.iloc[-1],
    },
    runs=runs[["n_items", "k", "log", "seconds"]],
)
