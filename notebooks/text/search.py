# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Choosing what to measure
#
# Both documents learn from sets that were drawn at random. But when each measurement is an experiment or a training run, you choose it.
# How much sooner do you then find the best set?

# %% tags=["parameters"]
seed = 0  # draws the searches; 0..1e9
trials = 20  # searches of each function by each method; 1..1e4
measurements = 60  # in each search; 10..500
k = 5  # the size of a set, where that is fixed; 4..8

# %% tags=["hide-input"]
import numpy as np

from edsf_lib import Chapter, Search, run_trials
from edsf_lib.advice.belief import Belief, climb
from edsf_lib.documents.real_functions import REAL_FUNCTIONS, real_function, regrets
from edsf_lib.functions.sampling import all_sets, stream
from edsf_lib.report.plots import legend_below, mean_lines, panels
from edsf_lib.runs.intervals import spread, surely_below
from edsf_lib.runs.trials import grid
from edsf_lib.solvers.limits import Limits

chapter = Chapter("search", globals(), repeats=("trials",))

# %% [markdown]
# ## A first search
#
# Twelve chemical measurements of a wine can help to predict its alcohol. With only 40 wines to learn from, a needless measurement makes the prediction worse, so the best
# subset is not the full one. There are 4,095 subsets, and we may try 30. The loop is yours: `ask` for a set, measure it, and `tell` the result.

# %%
wine = real_function("wine features")
search = Search(wine.n_items, random_state=seed)
for _ in range(30):
    [items] = search.ask()
    search.tell(items, float(wine(wine.row(items))))

# %% tags=["hide-input"]
every_value = wine(all_sets(wine.n_items)[1:])
chapter.say(
    f"The best set tried is {search.best.items}, with an R² of {search.best.value:.3f}.",
    f"Of all subsets, {(every_value > search.best.value).sum()} are better. The best has {every_value.max():.3f}, and the full set {every_value[-1]:.3f}.",
)

# %% [markdown]
# ## The idea
#
# The first eight sets are random. From then on, a Gaussian process from [our learner](better_learning.ipynb) gives each unmeasured set a mean $\mu$ and a standard deviation $\sigma$.
# If the best value so far is $b$, measuring that set is expected to raise the record by
#
# $$\mathbb{E}\,[\max(y - b, 0)] = \sigma\,\bigl(z\,\Phi(z) + \varphi(z)\bigr), \qquad z = \frac{\mu - b}{\sigma},$$
#
# where $\varphi$ and $\Phi$ are the normal density and distribution. This *expected improvement* is large if the set is probably good, or if it is unknown enough to be a surprise.
# With a record of 10, a set believed to be $9.9 \pm 0.1$ promises 0.008, and one believed to be $9 \pm 2$ promises 0.40. So the second is measured first.
#
# Where more than a few thousand sets are allowed, `Search` does not list them. It starts from the best measured sets and from random ones, and adds, drops or swaps one item while the promise rises.
#
# ## The experiment
#
# Four real set functions come from scikit-learn's data sets. Each has 12 or 14 items, so we can list every value and know the optimum.
#
# | function | an item is | a set is worth |
# |---|---|---|
# | wine features | a measurement of a wine (Forina and others) | the held-out $R^2$ of a ridge regression for alcohol |
# | cancer features | a measurement of cell nuclei (Wolberg, Street and Mangasarian) | the same, for the diagnosis |
# | diabetes trees | a tree of a small forest (data of Efron, Hastie, Johnstone and Tibshirani) | the held-out $R^2$ of the trees' mean |
# | digits | a handwritten digit (Alpaydin and Kaynak) | how closely it represents 300 others, less a price for each |
#
# *Regret* is how far the best value found is below the optimum, as a share of the distance from the average set to the optimum. It is 0 once the optimum is found.
# The rivals are random sets, and *trusting the model*, which has the same start and the same process but always measures the set with the highest mean.


# %%
def with_search(f, allowed, size, rng):
    search = Search(f.n_items, size, random_state=rng)
    for _ in range(measurements):
        [items] = search.ask()
        search.tell(items, float(f(f.row(items))))
    return search.measurements[1].to_numpy()


def at_random(f, allowed, size, rng):
    return f(rng.permutation(allowed)[:measurements])


def trusting_the_model(f, allowed, size, rng):
    belief, limits = Belief(), Limits(f, size or (1, f.n_items))
    X = np.array(
        [f.row(items) for items in Search(f.n_items, size, random_state=rng).ask(8)]
    )
    while len(X) < measurements:
        belief.tune(X, y := f(X))
        ranked = climb(limits, belief.given(X, y), X[np.argsort(-y)], rng)
        X = np.vstack([X, next(row for row in ranked if not (row == X).all(1).any())])
    return f(X)


METHODS = {
    "Search": with_search,
    "trusting the model": trusting_the_model,
    "random": at_random,
}
SIZES = {"any size": None, f"{k} items": k}
CHECKPOINTS = [*range(5, measurements, 5), measurements]


def one_search(function, sets, method, trial):
    f, size = real_function(function), SIZES[sets]
    allowed = all_sets(f.n_items)[1:].astype(bool)
    allowed = allowed[allowed.sum(1) == size] if size else allowed
    found = METHODS[method](f, allowed, size, stream(seed, function, sets, trial))
    regret = regrets(found, f(allowed))
    return [{"measured": count, "regret": regret[count - 1]} for count in CHECKPOINTS]


runs = run_trials(
    one_search,
    grid(function=REAL_FUNCTIONS, sets=SIZES, method=METHODS, trial=range(trials)),
)

# %% tags=["hide-input"]
figure, axes = panels(2, sharey=True)
averaged = (
    runs.groupby(["sets", "method", "measured", "trial"], sort=False)
    .regret.mean()
    .reset_index()
)
for ax, sets in zip(axes, SIZES):
    mean_lines(ax, averaged[averaged.sets == sets], "measured", "regret", "method")
    ax.set(title=sets, xlabel="sets measured", ylabel="regret")
legend_below(figure)
chapter.figure(
    figure,
    f"Regret, averaged over the four functions, with 95% intervals over {trials} trials. Lower is better.",
    "Regret falls as more sets are measured, for three methods.",
)
final = runs[runs.measured == measurements]
chapter.table(
    final.assign(regret=100 * final.regret).pivot_table(
        "regret", ["sets", "function"], "method", aggfunc=spread, sort=False
    ),
    f"Regret in percent after {measurements} measurements: mean and 95% interval over {trials} trials.",
)

# %% [markdown]
# ## What we had to assume
#
# These functions are smooth enough to learn. Where values are mostly noise, no way of choosing can do much better than chance. [The benchmarks](../book/benchmarks.md) compare `Search`
# with Optuna on rougher functions.
#
# ## Exercises
#
# **1.** Check the two promises in the text, 0.008 and 0.40, by simulation.
#
# <details><summary>Solution</summary>
#
# Draw many values from each belief, and average how far they pass 10.
#
# ```python
# import numpy as np
#
# noise = np.random.default_rng(0).normal(size=1_000_000)
# sure, unsure = ((mean + sd * noise - 10).clip(min=0).mean() for mean, sd in [(9.9, 0.1), (9, 2)])
# assert round(sure, 3) == 0.008 and round(unsure, 2) == 0.40
# ```
#
# </details>
#
# **2.** You stop a search overnight. What must you keep, so that it goes on exactly as it would have?
#
# <details><summary>Solution</summary>
#
# The seed, and the table of measurements in their order.
#
# ```python
# from edsf_lib import Search
#
# today, tomorrow = Search(10, k=3, random_state=1), Search(10, k=3, random_state=1)
# for items in today.ask(12):
#     today.tell(items, sum(items))
# tomorrow.tell_all(*today.measurements)
# assert tomorrow.ask() == today.ask()
# ```
#
# </details>
#
# ## Things to try
#
# - Add noise to what the first search is told, and see how much it can bear.
# - Loop over `search.ask(5)` and tell each result, as if five experiments ran at once.

# %% tags=["hide-input"]
last = averaged[averaged.measured == measurements].pivot_table("regret", "trial", "method")
sooner = chapter.sentence(
    "searching",
    surely_below(last.Search, last.random),
    f"After {measurements} measurements of real set functions, Search has a regret of {last.Search.mean():.1%}, where random sets have {last.random.mean():.1%}.",
)
chapter.finish(
    f"{sooner} Always trusting the model ends at {last['trusting the model'].mean():.1%}.",
    {"regret": last.Search.mean(), "random_regret": last.random.mean()},
    runs=averaged,
    final=runs.groupby(["function", "sets", "method", "trial"], sort=False)
    .agg({"regret": "last", "seconds": "sum"})
    .reset_index(),
)
