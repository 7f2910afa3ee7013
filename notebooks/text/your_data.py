# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Your own data
#
# Which items should you pick, given [a table](../book/tables.md) of sets and what they were worth? Run
#
# ```
# edsf run your_data -p table bundles.csv -p k 5
# ```
#
# to get this report on your table, as a notebook and as `report.html`, with the answer in `chosen.csv` and the model in `model.safetensors`. With a `bidder` column
# you get a model for each bidder, numbered in order of appearance, and `chosen.csv` shares the items among them. Without a table it runs on a made-up example.

# %% tags=["parameters"]
table = ""  # your CSV, TSV or xlsx table, or nothing for the example; a file
k = 0  # items to choose, where 0 means three, or no limit under a budget; 0..20000
budget = 0.0  # the most to spend, if there are costs; 0..1e300
costs = ""  # a table with the columns item and cost; a file
cap = 0  # the most items for one bidder, or 0 for no limit; 0..20000
suggestions = 5  # sets to propose measuring next; 1..100
value = "value"  # the name of the value column, or of several separated by commas
items = ""  # names of the columns that hold the sets, if the file is ambiguous
ignore = ""  # names of columns to leave out, separated by commas
decimal = ""  # the decimal mark, if the file is ambiguous
item_separator = ""  # what separates names in an items column, if the file is ambiguous
encoding = "utf-8-sig"  # the text encoding
seed = 0  # draws the folds and the fits; 0..1e9
device = "cpu"  # where to train the neural baseline

# %% tags=["hide-input"]
import warnings

import numpy as np
import pandas as pd
from scipy import sparse
from threadpoolctl import threadpool_limits

from edsf_lib import Chapter, Coverage, EDSFRegressor, allocate, read_table, save, select
from edsf_lib.documents.baselines.classical import CLASSICAL
from edsf_lib.documents.baselines.networks import MLP
from edsf_lib.documents.baselines.simple import SIMPLE
from edsf_lib.documents.baselines.training import fit_module
from edsf_lib.functions.sampling import indicator, random_sets, stream
from edsf_lib.io.files import write_csv
from edsf_lib.io.tables import read_costs
from edsf_lib.learning.regressor import CollapsedFitWarning
from edsf_lib.report.plots import panels

chapter = Chapter("your_data", globals())
rng = stream(seed, "your data")
threadpool_limits(1)  # the same numbers on any number of cores
warnings.filterwarnings("ignore", "Glyph")  # the table under the plot spells every name
warnings.simplefilter("ignore", CollapsedFitWarning)  # the report says so in its own words

# %% [markdown]
# ## What was read

# %% tags=["hide-input"]
if table:
    options = {
        "decimal": decimal or None,
        "item_separator": item_separator or None,
        "encoding": encoding,
    }
    X, y = read_table(table, value, items=items, ignore=ignore, **options)
else:  # how many of 200 customers like at least one of the flavours on offer
    flavours = [
        "vanilla",
        "chocolate",
        "lemon",
        "mango",
        "mint",
        "coffee",
        "cherry",
        "coconut",
        "hazelnut",
        "peach",
    ]
    customers = Coverage(rng.random((10, 200)) < np.linspace(0.4, 0.05, 10)[:, None])
    X = pd.DataFrame(random_sets(120, 10, rng), columns=flavours).astype(int)
    y = pd.Series(customers(X) + rng.normal(0, 2, 120)).round()

# %% tags=["hide-input"]
chapter.section("What was read")
names, has_bidders = list(X.columns), X.index.name == "bidder"
groups = (
    {bidder: (X[X.index == bidder], y[X.index == bidder]) for bidder in X.index.unique()}
    if has_bidders
    else {"": (X, y)}
)
if bool(costs) != (budget > 0):
    raise ValueError("costs and a budget above 0 go together")
if cap and not has_bidders:
    raise ValueError("cap limits each bidder, but the table has no bidder column")
if k > len(names):
    raise ValueError(f"k is {k}, but the table has only {len(names)} items")
prices = (
    read_costs(costs, decimal or None, encoding) if costs else dict.fromkeys(names, 0.0)
)
if unmatched := sorted(set(prices) ^ set(names)):
    raise ValueError(
        f"the table and the costs must name the same items, but only one has {unmatched[:5]}"
    )
prices, size = (
    np.array([prices[name] for name in names]),
    k or (None if costs else min(3, len(names))),
)
goal = {"k": size} | ({"costs": prices, "budget": budget} if costs else {})


def listed(row):
    members = [names[i] for i in np.flatnonzero(row)]
    return (
        ", ".join(members[:30]) + f" and {len(members) - 30} more" * (len(members) > 30)
        or "nothing"
    )


def with_unit(number):
    unit = y.attrs.get("unit", "")
    return f"{number}%" if unit == "%" else f"{unit}{number}"


def rounded(prediction):
    """To about a thousandth of the values' range."""
    decimals = max(0, 3 - int(np.floor(np.log10(np.ptp(y) or 1))))
    return with_unit(f"{prediction:,.{decimals}f}")


def about(bidder):
    return f"Bidder {bidder}. " if has_bidders else ""


def set_numbers(rows):
    return np.unique(np.packbits(rows, axis=1), axis=0, return_inverse=True)[1]


def averaged(sets, values):
    """Each distinct set once, with its mean measured value."""
    numbers = set_numbers(sets.to_numpy())
    return sets.to_numpy()[np.unique(numbers, return_index=True)[1]], values.groupby(
        numbers
    ).mean().to_numpy()


observed = {bidder: averaged(*data) for bidder, data in groups.items()}
for bidder, (rows, _) in observed.items():
    values, sizes = groups[bidder][1], rows.sum(1)
    if len(rows) < 5:
        raise ValueError(
            f"{about(bidder)}At least 5 different sets are needed, and there are {len(rows)}"
        )
    chapter.say(
        f"{about(bidder)}{len(values):,} rows hold {len(rows):,} different sets of {sizes.min()} to {sizes.max()} of the {len(names):,} items. "
        f"Values run from {values.min():.6g} to {values.max():.6g}."
    )
    if (fixed := rows.all(0) | ~rows.any(0)).any():
        chapter.say(
            f"These items are in every set or in none, so their worth is unknown: {listed(fixed)}."
        )
if X.attrs.get("ignored"):
    chapter.say(f"Columns left out: {', '.join(map(repr, X.attrs['ignored']))}.")
chapter.table(
    pd.DataFrame(
        {
            "set": map(listed, X.head(5).to_numpy()),
            "measured value": y.head(5).map("{:.6g}".format).map(with_unit),
        }
    ),
    "The first rows.",
)

# %% [markdown]
# ## Does the model's shape suit the data?
#
# An EDSF assumes that adding an item never lowers the value. This evidence comes from your measurements alone. Noise makes a few small exceptions; many or large ones count against the assumption.

# %% tags=["hide-input"]
chapter.section("Does the model's shape suit the data?")


def evidence(rows, values):
    some = rng.permutation(len(rows))[:2000]
    rows, values = rows[some].astype(np.float32), values[some]
    inside = (rows @ (1 - rows).T == 0) & ~np.eye(len(rows), dtype=bool)
    smaller, larger = np.nonzero(inside)
    rises = values[larger] - values[smaller]
    # Two one-item steps that add the same item, one to a subset of the other's set, show whether its gain shrank.
    steps = np.flatnonzero(rows.sum(1)[larger] - rows.sum(1)[smaller] == 1)[:3000]
    item, base = (rows[larger[steps]] - rows[smaller[steps]]).argmax(1), smaller[steps]
    early, late = np.nonzero((item[:, None] == item) & inside[np.ix_(base, base)])
    for question, margins in [
        ("a larger set is worth at least as much", rises),
        ("an item adds no more to a larger set", rises[steps[early]] - rises[steps[late]]),
    ]:
        against = -margins[margins < -1e-9 * np.ptp(values)]
        reading = (
            "no evidence"
            if not len(margins)
            else "for"
            if len(against) < 0.1 * len(margins)
            else "mixed"
            if len(against) < 0.4 * len(margins)
            else "against"
        )
        yield {
            "property": question,
            "comparisons": len(margins),
            "exceptions": len(against),
            "largest": f"{against.max(initial=0):.3g}",
            "evidence": reading,
        }


for bidder, data in observed.items():
    chapter.table(
        pd.DataFrame(evidence(*data)),
        f"{about(bidder)}Monotonicity and diminishing returns, among up to 2,000 measured sets. Under 10% exceptions reads as for, and over 40% as against.",
    )


# %% [markdown]
# ## How far to trust the predictions
#
# Each method is scored on sets that it was not trained on. All measurements of one set stay in the same fold.


# %%
def cross_validate(sets, values):
    """The mean absolute error of each method, and the EDSFs of the folds."""
    some = rng.permutation(len(sets))[:5000]
    rows, values = sets.to_numpy()[some], values.to_numpy()[some]
    numbers, rows = set_numbers(rows), rows.astype(float)
    fold, errors, committee = rng.permutation(numbers.max() + 1)[numbers] % 5, [], []
    baselines = SIMPLE | {
        name: fit
        for name, fit in CLASSICAL.items()
        if name == "ridge" or rows.size <= 50_000 and len(rows) <= 1500
    }
    baselines["neural network"] = lambda X, y: fit_module(
        MLP, X, y, seed, steps=300, rate=0.01, device=device
    )
    for held in (fold == number for number in range(5 if rows.size <= 50_000 else 2)):
        committee.append(
            EDSFRegressor(random_state=seed).fit(rows[~held], values[~held]).as_function()
        )
        fits = {"EDSF": committee[-1]} | {
            name: fit(rows[~held], values[~held]) for name, fit in baselines.items()
        }
        errors.append(
            pd.DataFrame(
                {name: abs(fit(rows[held]) - values[held]) for name, fit in fits.items()}
            )
        )
    return pd.concat(errors).mean(), committee


models = {
    bidder: EDSFRegressor(random_state=seed).fit(*data) for bidder, data in groups.items()
}
checked = {bidder: cross_validate(*data) for bidder, data in groups.items()}

# %% tags=["hide-input"]
chapter.section("How far to trust the predictions")
cautions = []
for bidder, (errors, _) in checked.items():
    caption = f"{about(bidder)}Cross-validated mean absolute error, on up to 5,000 rows. Lower is better."
    chapter.table(
        errors.sort_values().map("{:.3g}".format).rename_axis("method").to_frame("error"),
        caption,
    )
    if errors.idxmin() == "EDSF":
        chapter.say("The EDSF predicts best.")
    else:
        useless = (
            " The EDSF is hardly better than a constant, so do not rely on its answer."
            * bool(0.9 * errors.constant < errors.EDSF)
        )
        cautions.append(
            f"{about(bidder)}A baseline predicts better than the EDSF: {errors.idxmin()} errs by {errors.min():.3g}, against {errors.EDSF:.3g}.{useless}"
        )
        chapter.say(cautions[-1])

# %% [markdown]
# ## What each item is worth

# %% tags=["hide-input"]
chapter.section("What each item is worth")
for bidder, model in models.items():
    f, company = (
        model.as_function(),
        rng.permutation(observed[bidder][0])[:100].astype(bool),
    )
    worth = pd.DataFrame(
        {
            "alone": f(sparse.eye_array(len(names))) - f(np.zeros(len(names))),
            "in company": np.mean(
                [abs(f.flip_gains(row, np.arange(len(names)))) for row in company], axis=0
            ),
        },
        index=pd.Index(names, name="item"),
    ).nlargest(25, "in company")
    figure, ax = panels(height=1.2 + 0.22 * len(worth))
    for offset, column in zip((-0.2, 0.2), worth):
        ax.barh(np.arange(len(worth)) + offset, worth[column], 0.4, label=column)
    ax.set(
        yticks=range(len(worth)),
        yticklabels=[name[:30] for name in worth.index],
        xlabel="predicted gain in value",
        ylabel="item",
    )
    ax.invert_yaxis()
    ax.legend()
    caption = f"{about(bidder)}What the top items are predicted to add to the empty set, and on average to sets like yours."
    chapter.figure(
        figure, caption, "A pair of bars for each item: its gain alone and in company."
    )
    chapter.table(worth.map("{:.3g}".format), "The same predicted gains.")

# %% [markdown]
# ## The answer

# %%
best = {bidder: select(model, **goal) for bidder, model in models.items()}
deal = allocate(list(models.values()), cap or None) if has_bidders else None

# %% tags=["hide-input"]
chapter.section("The answer")


def as_row(items):
    return indicator(X.columns.get_indexer(items), len(names)).astype(np.int8)


def feasible(rows):
    return (
        (rows @ prices <= budget * (1 + 1e-12)) & (rows.sum(1) <= (size or len(names)))
        if costs
        else rows.sum(1) == size
    )


def described(label, bidder, row):
    rows, values = observed[bidder]
    measured, sizes = values[(rows == row).all(1)], rows.sum(1)
    if not sizes.min() <= row.sum() <= sizes.max():
        cautions.append(
            f"{about(bidder)}The answer has {row.sum()} items, outside the sizes seen ({sizes.min()} to {sizes.max()}), so its value is an extrapolation."
        )
        chapter.say(cautions[-1])
    predicted = rounded(models[bidder].as_function()(row))
    return {
        "set": label,
        "items": listed(row),
        "predicted value": predicted,
        "measured value": with_unit(f"{measured[0]:.6g}")
        if len(measured)
        else "not measured",
    }


for bidder, (rows, values) in observed.items():
    lines, allowed = (
        [described("best predicted", bidder, as_row(best[bidder].items))],
        feasible(rows),
    )
    if allowed.any():
        lines.append(
            described(
                "best measured within the limits",
                bidder,
                rows[allowed][values[allowed].argmax()],
            )
        )
    lines.append(described("best measured of all", bidder, rows[values.argmax()]))
    proof = (
        "No set is better under the model."
        if best[bidder].upper_bound == best[bidder].value
        else f"Under the model no set exceeds {best[bidder].upper_bound:.6g}."
    )
    chapter.table(
        pd.DataFrame(lines),
        f"{about(bidder)}The best {f'set within a budget of {budget:g}' if costs else f'{size} items'}. {proof}",
    )
if has_bidders:
    lines = [
        described(f"for {bidder}", bidder, as_row(bundle))
        for bidder, bundle in zip(models, deal.bundles)
    ]
    chapter.table(
        pd.DataFrame(lines),
        f"The allocation. Under the models none exceeds {deal.upper_bound:.6g}.",
    )

# %% [markdown]
# ## What to measure next
#
# These unmeasured sets could be the best: they are predicted to be good, or the models of the folds disagree about them. The ranking is the prediction plus twice the disagreement.

# %% tags=["hide-input"]
chapter.section("What to measure next")
for bidder, (_, committee) in checked.items():
    leaders = [as_row(best[bidder].items)] + [
        indicator(select(f, **goal, method="greedy").items, len(names)).astype(np.int8)
        for f in committee
    ]
    candidates = np.repeat(leaders, 200, axis=0)
    for row in candidates[
        np.arange(len(candidates)) % 200 > 0
    ]:  # swap one item of each leader
        if 0 < row.sum() < len(names):
            leaders.append(
                row
                ^ indicator(
                    [rng.choice(np.flatnonzero(row == side)) for side in (0, 1)], len(names)
                ).astype(np.int8)
            )
    candidates, seen = (
        np.unique(leaders, axis=0),
        {row.astype(np.int8).tobytes() for row in observed[bidder][0]},
    )
    candidates = candidates[
        feasible(candidates) & np.array([row.tobytes() not in seen for row in candidates])
    ]
    predicted, doubt = (
        models[bidder].as_function()(candidates),
        np.std([f(candidates) for f in committee], axis=0),
    )
    ranked = [
        {
            "items": listed(candidates[i]),
            "predicted value": rounded(predicted[i]),
            "disagreement": f"{doubt[i]:.2g}",
        }
        for i in np.argsort(-predicted - 2 * doubt, kind="stable")[:suggestions]
    ]
    if ranked:
        chapter.table(
            pd.DataFrame(ranked), f"{about(bidder)}The sets most worth measuring next."
        )
    else:
        chapter.say(f"{about(bidder)}Every set near the best has been measured.")

# %% tags=["hide-input"]
for number, model in enumerate(models.values(), 1):
    save(
        model,
        chapter.folder
        / (f"model-{number}.safetensors" if has_bidders else "model.safetensors"),
    )
if has_bidders:
    chosen = [
        {"bidder": bidder, "item": item}
        for bidder, bundle in zip(models, deal.bundles)
        for item in bundle
    ]
    shares = "; ".join(
        f"{bidder} gets {listed(as_row(bundle))}"
        for bidder, bundle in zip(models, deal.bundles)
    )
    answer = f"In the best allocation found, {shares}. Its predicted total value is {rounded(deal.value)}."
else:
    chosen = [{"item": item} for item in best[""].items]
    answer = f"The best set found is {listed(as_row(best[''].items))}, with a predicted value of {rounded(best[''].value)}."
answer = " ".join([answer, *cautions])
write_csv(chosen, chapter.folder / "chosen.csv")
chapter.save_page(chapter.folder / "report.html", "What your sets are worth", answer)
errors = pd.DataFrame({bidder: errors for bidder, (errors, _) in checked.items()})
chapter.finish(
    answer,
    {
        "predicted_value": (deal or best[""]).value,
        "edsf_error": errors.loc["EDSF"].mean(),
        "best_baseline_error": errors.drop("EDSF").min().mean(),
    },
    errors=errors.rename_axis(index="method", columns="bidder")
    .stack()
    .rename("error")
    .reset_index(),
    chosen=pd.DataFrame(chosen),
)
