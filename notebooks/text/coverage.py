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
# Does an EDSF learn coverage functions far better than a DSF, as the paper's Tables 1 and 3 report? The EDSF's
# figures largely hold. The gap mostly does not: a DSF trained in the same way stalls more often, but otherwise does nearly as well.

# %% tags=["parameters"]
seed = 0  # draws every function, data set and starting point; 0..1e9
device = "cpu"  # where to train
steps = 10_000  # Adam steps in each fit; 1..1e6
trials = 100  # fits in each cell of Table 1; 1..1e4
large_trials = 20  # fits in each cell of Table 3; 1..1e4
extra_trials = 20  # fits of each model that we added to Table 1; 1..1e4
shape_trials = 10  # fits of each other DSF architecture; 1..1e4
samples = 1024  # labelled sets, of which 80% train; 20..1e6

# %% tags=["hide-input"]
import pandas as pd

from edsf_lib import Coverage
from edsf_lib.runs.trials import grid, run_trials
from edsf_lib.functions.coverage import random_coverage
from edsf_lib.functions.sampling import paper_split, stream
from edsf_lib.documents.paper.recipe import fit_recipe
from edsf_lib.documents.paper.scoring import SIMPLE, broadcast_errors, errors, plot_data
from edsf_lib.report.chapter import Chapter
from edsf_lib.report.plots import training_run
from edsf_lib.documents.published import published
from edsf_lib.report.verdicts import claim, number, spread

chapter = Chapter(
    "coverage",
    globals(),
    steps=10_000,
    trials=100,
    large_trials=20,
    extra_trials=20,
    shape_trials=10,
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
# The paper's network takes the set as a 0/1 vector $x$, through three layers $h \mapsto \min(Wh, 95)$ of width 64 with
# $W \ge 0$. A DSF ends in one linear output. An EDSF ends in $r = 64$ of them, and takes their minimum.
#
# ## The experiment
#
# Every model sees the same functions and the same data. We add the DSF with the faulty loss of
# [the chapter on the DSF](dsf_baseline.ipynb), scored as that loss would score it; an EDSF with the four layers that the authors' own
# notebook uses; and two predictors that ignore which items a set holds.

# %%
TABLE_1 = {
    p: (16, 100, p) for p in (0.1, 0.3, 0.5)
}  # items, elements, chance that an item covers an element
TABLE_3 = (50, 1000, 0.2)
MODELS = {
    "EDSF": {},
    "DSF": {"r": 1},
    "DSF, broadcast loss": {"r": 1, "broadcast": True},
    "EDSF, 4 layers": {"widths": [64] * 4},
}


def fit_coverage(setting, model, trial, shape=None):
    rng = stream(seed, setting, trial)
    data = paper_split(random_coverage(*setting, rng), setting[0], rng, samples)
    if model in SIMPLE:
        return errors(SIMPLE[model](data.X_train, data.y_train), data)
    options = MODELS[model] | (shape or {})
    network, losses = fit_recipe(
        data.X_train, data.y_train, rng, steps=steps, device=device, **options
    )
    last_hidden = data.X_train
    for layer in network.layers[:-1]:
        last_hidden = layer(last_hidden)
    return (broadcast_errors if options.get("broadcast") else errors)(network, data) | {
        "capped": (last_hidden >= network.layers[0].cap[0]).mean(),
        "variation": network(data.X_test).std() / data.y_test.std(),
        "plot": plot_data(network, losses, data) if trial == 0 else None,
    }


small = run_trials(
    fit_coverage,
    grid(setting=TABLE_1.values(), model=["EDSF", "DSF", *SIMPLE], trial=range(trials))
    + grid(
        setting=TABLE_1.values(),
        model=["DSF, broadcast loss", "EDSF, 4 layers"],
        trial=range(extra_trials),
    ),
)

# %% [markdown]
# ## Table 1

# %% tags=["hide-input"]
small["p"] = small.setting.str[2]
cell = dict(list(small.groupby(["p", "model"])))
table_1 = published("edsf.table.1").set_index("probability")
ours = small.pivot_table("test", "model", "p", aggfunc=spread).astype(object)
ours.loc["EDSF, published"], ours.loc["DSF, published"] = (
    table_1.edsf_test_l1,
    table_1.dsf_test_l1,
)
order = [
    "EDSF, published",
    "EDSF",
    "EDSF, 4 layers",
    "DSF, published",
    "DSF, broadcast loss",
    "DSF",
    *SIMPLE,
]
chapter.table(
    ours.loc[order].rename(columns="p = {}".format),
    f"Test L1 loss: mean and 95% interval over {trials} trials, or {extra_trials} for the broadcast loss and for four layers.",
    "edsf.table.1",
)
networks = small[small.model.isin(["EDSF", "EDSF, 4 layers", "DSF"])]
stalled = networks.capped == 0
stalls = pd.DataFrame(
    {
        "stalled, %": 100 * stalled.groupby([networks.p, networks.model]).mean().round(2),
        "their loss": networks[stalled].groupby(["p", "model"]).test.mean(),
        "the others' loss": networks[~stalled].groupby(["p", "model"]).test.mean(),
    }
)
chapter.table(
    stalls.rename(str, level="p"),
    "Why some intervals are wide. A fit stalls if no unit of its last hidden layer reaches the cap, so that it cannot bend as a set grows. "
    "A fourth layer starts nearer the cap.",
)
chapter.judge(
    "edsf.table.1",
    *(
        number(
            f"{model} {part}, p = {p}",
            table_1.loc[p, f"{model.lower()}_{part}_l1"],
            cell[p, model][part],
        )
        for part in ("test", "train")
        for p in TABLE_1
        for model in ("EDSF", "DSF")
    ),
    cause="The published DSF looks like a training failure. At p = 0.1 some of our three-layer fits stall.",
)

# %% [markdown]
# ## Figures 4 to 9
#
# Each figure shows the first trial, whatever came of it. The paper says that the EDSF follows the true values and that
# the DSF's output stays constant. We take *follows* to mean an error under a fifth of the constant's, and *constant*
# to mean under a tenth of the true values' standard deviation, in the median trial.

# %% tags=["hide-input"]
for figure, p in enumerate(TABLE_1, 4):
    chapter.figure(
        training_run(
            {model: cell[p, model]["plot"].iloc[0] for model in ("EDSF", "EDSF, 4 layers")}
        ),
        f"The EDSF at p = {p}.",
        f"Loss curves of two EDSFs at p = {p}, and their predicted against true values on training and test sets.",
        f"edsf.figure.{figure}",
    )
    share = cell[p, "EDSF"].test.median() / cell[p, "constant"].test.median()
    chapter.judge(
        f"edsf.figure.{figure}",
        claim(
            "the fit follows the true values",
            share < 0.2,
            f"{share:.0%} of the constant's error",
        ),
        cause="Too many three-layer fits stall.",
    )
for figure, p in enumerate(TABLE_1, 7):
    chapter.figure(
        training_run(
            {
                model: cell[p, model]["plot"].iloc[0]
                for model in ("DSF", "DSF, broadcast loss")
            }
        ),
        f"The DSF at p = {p}, with the right loss and with the broadcast one.",
        f"Loss curves of two DSFs at p = {p}, and their predicted against true values on training and test sets.",
        f"edsf.figure.{figure}",
    )
    right, faulty = (
        cell[p, model].variation.median() for model in ("DSF", "DSF, broadcast loss")
    )
    evidence = f"it varies {right:.0%} as much as the truth, and {faulty:.0%} with the broadcast loss"
    chapter.judge(
        f"edsf.figure.{figure}",
        claim("the DSF's output is constant", right < 0.1, evidence),
        cause="Trained like the EDSF, the DSF does not collapse.",
    )

# %% [markdown]
# ## Table 3 and the other architectures
#
# Now 50 items cover 1,000 elements with $p = 0.2$. The paper also tries three deeper DSFs here.

# %%
SHAPES = [
    {"widths": row.widths, "alpha": row.alpha}
    for row in published("edsf.text.dsf-architectures").itertuples()
]
large = run_trials(
    fit_coverage,
    grid(
        setting=[TABLE_3],
        model=["EDSF", "DSF", "DSF, broadcast loss", *SIMPLE],
        trial=range(large_trials),
    ),
)
shaped = run_trials(
    fit_coverage,
    grid(
        setting=[TABLE_3],
        model=["DSF", "DSF, broadcast loss"],
        shape=SHAPES,
        trial=range(shape_trials),
    ),
)

# %% tags=["hide-input"]
table_3 = published("edsf.table.3").set_index("model")
test = large.groupby("model", sort=False).test
summary = pd.DataFrame({"ours": test.agg(spread), "our std": test.std()})
summary.insert(0, "published", table_3.test_l1_mean)
summary.insert(1, "its std", table_3.test_l1_std)
chapter.table(
    summary,
    f"Test L1 loss on the large function, over {large_trials} trials.",
    "edsf.table.3",
)
chapter.judge(
    "edsf.table.3",
    *(
        number(f"{model} test", table_3.test_l1_mean[model], test.get_group(model))
        for model in table_3.index
    ),
    cause="The published DSF is about as bad as a constant, which points to a training failure.",
)

shaped["architecture"] = [
    f"{'-'.join(map(str, s['widths']))}, cap {s['alpha']}" for s in shaped["shape"]
]
by_shape = shaped.pivot_table("test", "architecture", "model", aggfunc=spread, sort=False)
by_shape.insert(0, "published", published("edsf.text.dsf-architectures").test_l1.to_numpy())
chapter.table(
    by_shape,
    f"Test L1 loss of the other DSFs, over {shape_trials} trials.",
    "edsf.text.dsf-architectures",
)
trained_alike = shaped[shaped.model == "DSF"].groupby("architecture").test
chapter.judge(
    "edsf.text.dsf-architectures",
    *(
        number(name, value, trained_alike.get_group(name))
        for name, value in by_shape.published.items()
    ),
    cause="These too look like training failures: compare the broadcast column.",
)

# %% [markdown]
# ## What we had to assume
#
# The paper leaves out the sampling, the optimiser and the starting weights. [Errata and assumptions](../book/errata.md) lists what we took
# from the authors' repository. Each trial draws a new function. The verdicts judge the method as the paper states it, so
# they use three layers and the DSF trained like the EDSF.
#
# Each fit is scored at its last step. The step size never falls, so the loss keeps jumping, as the figures show. Even summing in another
# order gives other fits, and can move a mean by about its interval.
#
# ## Things to try
#
# - Set `samples` to 128. Does the size-only predictor overtake the networks?
# - Give the four-layer entry of `MODELS` the option `"r": 1`. Does the minimum matter then?

# %% tags=["hide-input"]
mean, working = (
    small.groupby(["model", "p"]).test.mean(),
    networks[~stalled].groupby("model").test.mean(),
)
unstalled = (
    f"Fits that do not stall average {working['EDSF']:.2f} for the EDSF and {working['DSF']:.2f} for the DSF. "
    if {"EDSF", "DSF"} <= set(working.index)  # in a short run every fit may stall
    else ""
)
chapter.finish(
    f"At p = 0.3 and 0.5 the EDSF's test loss is {mean['EDSF', 0.3]:.2f} and {mean['EDSF', 0.5]:.2f}, and the DSF's is "
    f"{mean['DSF', 0.3]:.2f} and {mean['DSF', 0.5]:.2f} (published: {table_1.dsf_test_l1[0.3]:.1f} and {table_1.dsf_test_l1[0.5]:.1f}). "
    f"At p = 0.1 the EDSF scores {mean['EDSF', 0.1]:.2f} with the paper's three layers and {mean['EDSF, 4 layers', 0.1]:.2f} with four. "
    f"{unstalled}On the large function the EDSF scores {test.mean()['EDSF']:.2f}, and counting the items scores {test.mean()['size only']:.2f}.",
    {f"{model.lower()}_{p}": mean[model, p] for model in ("EDSF", "DSF") for p in TABLE_1}
    | {f"{model.lower()}_large": test.mean()[model] for model in ("EDSF", "DSF")},
    **{
        name: table.drop(columns="plot")
        for name, table in {"small": small, "large": large, "shaped": shaped}.items()
    },
)
