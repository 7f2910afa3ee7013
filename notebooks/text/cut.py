# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Learning a cut function
#
# Can an EDSF learn the paper's graph-cut function, and does it beat the DSF that the paper leaves unreported?

# %% tags=["parameters"]
seed = 0  # draws every graph, data set and starting point; 0..1e9
device = "cpu"  # where to train
steps = 10_000  # Adam steps in each fit; 1..1e6
trials = 12  # fits of each model; 1..1e4
graph = "erdos_renyi"  # the graph; one of erdos_renyi, barabasi_albert, karate_club, les_miserables
vertices = 50  # size of a random graph; 5..2000
density = 0.2  # share of pairs that a random graph joins; 0.001..1

# %% tags=["hide-input"]
import networkx as nx
import pandas as pd

from edsf_lib import Chapter, run_trials
from edsf_lib.documents.baselines.simple import SIMPLE
from edsf_lib.documents.paper.claims import follows_truth
from edsf_lib.documents.paper.experiment import AUTHORS_DSF, AUTHORS_EDSF, fit_trial
from edsf_lib.documents.published import published
from edsf_lib.documents.tasks import cut_function
from edsf_lib.report.plots import training_run
from edsf_lib.report.tables import under_published
from edsf_lib.report.verdicts import number
from edsf_lib.runs.intervals import spread
from edsf_lib.runs.trials import grid

chapter = Chapter("cut", globals(), repeats=("trials",))

# %% [markdown]
# ## The idea
#
# A cut is not monotone, so the paper adds the degrees:
#
# $$f(S) = |\mathrm{cut}(S)| + \sum_{v \in S} \deg v = 2 \cdot |\text{edges that touch } S|.$$
#
# An edge with one end in $S$ counts once in each term, and an edge with both ends in $S$ counts twice in the second. So
# this is a coverage function of the edges. On the path $0 - 1 - 2$, the set $\{0, 1\}$ cuts one edge and has degrees 1
# and 2, which makes 4.

# %%
chapter.say(f"The library gives {cut_function(nx.path_graph(3))([1, 1, 0]):g}.")

# %% [markdown]
# ## The experiment
#
# The authors' `notebooks/coverage.ipynb` (commit 02e8666) serves this task too. As for [coverage](coverage.ipynb), we judge its
# EDSF of four layers, and show the text's three beside it.

# %%
GRAPHS = {
    "erdos_renyi": lambda rng: nx.gnp_random_graph(vertices, density, seed=rng),
    "barabasi_albert": lambda rng: nx.barabasi_albert_graph(
        vertices, max(1, round(density * vertices / 2)), seed=rng
    ),
    "karate_club": lambda rng: nx.karate_club_graph(),
    "les_miserables": lambda rng: nx.les_miserables_graph(),
}
NETWORKS = [AUTHORS_EDSF, "DSF, 4 layers", "EDSF, 3 layers", "DSF, 3 layers", AUTHORS_DSF]


def draw(rng):
    return cut_function(GRAPHS[graph](rng))


shared = {"task": "cut", "draw": draw, "seed": seed, "steps": steps, "device": device}
cases = grid(model=[*NETWORKS, *SIMPLE], trial=range(trials))
fits = run_trials(fit_trial, [case | shared for case in cases])

# %% tags=["hide-input"]
paper, by_model = published("edsf.text.cut-loss"), fits.groupby("model", sort=False)
test = dict(list(by_model.test))
ours = by_model.agg(
    **{"train": ("train", spread), "test": ("test", spread), "test std": ("test", "std")}
)
theirs = {"test": paper["test_loss_mean"], "test std": paper["test_loss_std"]}
chapter.table(
    under_published(pd.DataFrame(theirs, ["EDSF"]), ours),
    f"L1 loss: our mean and 95% interval over {trials} trials. The paper gives no figure for the DSF.",
    "edsf.text.cut-loss",
)
chapter.judge(
    "edsf.text.cut-loss",
    number(
        "EDSF test", paper["test_loss_mean"], test[AUTHORS_EDSF], control=test["constant"]
    ),
    cause="The recipe's step size never decays, so a fit's last step is noisy.",
)
first, mean = by_model["plot"].first(), by_model.test.mean()
alt = "The {}'s loss curve on the cut function, and its predicted against true values on training and test sets."
chapter.figure(
    training_run({AUTHORS_EDSF: first[AUTHORS_EDSF]}),
    "The EDSF of four layers, in the first trial.",
    alt.format("EDSF"),
    "edsf.figure.10",
)
chapter.judge("edsf.figure.10", follows_truth(test[AUTHORS_EDSF], test["constant"]))
chapter.figure(
    training_run({"DSF, 4 layers": first["DSF, 4 layers"]}),
    "The DSF of four layers on the same data, which the paper does not show.",
    alt.format("DSF"),
)

# %% [markdown]
# ## What we had to assume
#
# The sampling and [the recipe](../book/errata.md) carry over from the coverage experiment, and each trial draws a new graph.
#
# ## Exercises
#
# **1.** Show with two vertices that a plain cut is not monotone.
#
# <details><summary>Solution</summary>
#
# One end of an edge cuts it, and both ends do not. So the second vertex adds $-1$.
#
# ```python
# from edsf_lib import check_monotone
#
# check = check_monotone(lambda x: abs(x[:, 0] - x[:, 1]), items=2)
# assert check.counterexample["gain"] == -1
# ```
#
# </details>
#
# **2.** On a triangle, what is the paper's function worth for one, two and three vertices?
#
# <details><summary>Solution</summary>
#
# One vertex touches two edges, and two touch all three. So the values are 4, 6 and 6.
#
# ```python
# import networkx as nx
# from edsf_lib.documents.tasks import cut_function
#
# f = cut_function(nx.complete_graph(3))
# assert f([[1, 0, 0], [1, 1, 0], [1, 1, 1]]).tolist() == [4, 6, 6]
# ```
#
# </details>
#
# ## Things to try
#
# - Set `graph` to `barabasi_albert`, where degrees differ widely. What happens to the size-only predictor?
# - See how [a better learner](better_learning.ipynb) does on this function.

# %% tags=["hide-input"]
gap = test["DSF, 4 layers"].to_numpy() - test[AUTHORS_EDSF].to_numpy()
chapter.finish(
    f"With four layers the EDSF's test loss is {mean[AUTHORS_EDSF]:.2f} (published: {paper['test_loss_mean']:.2f}), and the DSF's is {mean['DSF, 4 layers']:.2f}. "
    f"On the same graphs, the DSF's loss minus the EDSF's is {spread(gap)}. Counting the vertices scores {mean['size only']:.2f}.",
    {
        "edsf_loss": mean[AUTHORS_EDSF],
        "dsf_loss": mean["DSF, 4 layers"],
        "size_only_loss": mean["size only"],
    },
    fits=fits.drop(columns=["plot", *shared]),
)
