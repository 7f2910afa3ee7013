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
# ```text
# edsf run your_data -p table bundles.csv -p k 5
# ```
#
# to get this report on your table, as a notebook and as `report.html`. The answer goes to `chosen.csv`, the sets to measure next to `next.csv`, and the model to
# `model.safetensors`. For an error or a cost, add `-p minimise true`. With a `bidder` column you get a model for each bidder, numbered in order of appearance, and
# `chosen.csv` shares the items among them. Without a table it runs on a made-up example.

# %% tags=["parameters"]
table = ""  # your CSV, TSV or xlsx table, or nothing for the example; a file
k = 0  # items to choose, where 0 means three, or no limit under a budget; 0..20000
budget = 0.0  # the most to spend, if there are costs; 0..1e300
costs = ""  # a table with the columns item and cost; a file
minimise: bool | None = None  # whether a lower value is better
cap = 0  # the most items for one bidder, or 0 for no limit; 0..20000
suggestions = 5  # sets to propose measuring next; 1..100
value = "value"  # the name of the value column, or of several separated by commas
items = ""  # names of the columns that hold the sets, if the file is ambiguous
ignore = ""  # names of columns to leave out, separated by commas
decimal = ""  # the decimal mark, if the file is ambiguous
item_separator = ""  # what separates names in an items column, if the file is ambiguous
encoding = "utf-8-sig"  # the text encoding
seed = 0  # draws the folds and the fits; 0..1e9

# %% tags=["hide-input"]
import pandas as pd
from threadpoolctl import threadpool_limits

from edsf_lib import Chapter, save
from edsf_lib.advice.decisions import Advice, Question
from edsf_lib.advice.evidence import shape_evidence
from edsf_lib.advice.plain import listed
from edsf_lib.advice.words import Words
from edsf_lib.documents.examples import flavour_trials
from edsf_lib.io.files import write_csv
from edsf_lib.io.tables import Table, read_costs, read_measurements
from edsf_lib.report.plots import item_bars
from edsf_lib.runs.parameters import checking_input

chapter = Chapter("your_data", globals())
chapter.clear(
    "report.html", "chosen.csv", "next.csv", "model.safetensors", "model-[0-9]*.safetensors"
)
_ = threadpool_limits(1)  # the same numbers on any number of cores

# %% tags=["hide-input"]
with checking_input():
    text = {"decimal": decimal or None, "encoding": encoding}
    columns = {"items": items, "ignore": ignore, "item_separator": item_separator or None}
    if table:
        data = read_measurements(table, value, **columns, **text)
    else:
        chapter.refuse_without("table", "value", *columns)
        data = Table.of(*flavour_trials(seed))
    prices = read_costs(costs, **text) if costs else None
    advice = Advice(data.X, data.y, Question(k, prices, budget, cap, minimise), seed)
words = Words(advice, data.y, data.rows)

# %% [markdown]
# ## The answer

# %% tags=["hide-input"]
chapter.section("The answer")
chapter.table(words.answer_table(), words.proof())
chapter.say(
    "Predicted values come from a model fitted to your table, and a measured value is the mean of that set's rows.",
    "The margin is how far off the measured value, or else the predicted one, could be: nine times in ten, it is closer than that.",
    "Where the model and a measurement disagree by more than the noise, the measurement decides.",
    "The empty set is worth 0 to a bidder, unless the table says otherwise."
    * advice.has_bidders,
)

# %% [markdown]
# ## What to measure next

# %% tags=["hide-input"]
chapter.section("What to measure next")
upcoming = advice.measure_next(suggestions)
if upcoming:
    chapter.table(
        words.table(upcoming, "bidder" * advice.has_bidders),
        "These sets could be the best, because they are predicted to be good or the model is unsure of them. "
        "next.csv holds them in the shape of your table: fill in their values, add the rows to your table, and run this again.",
    )
else:
    chapter.say("Every allowed set has been measured.")

# %% [markdown]
# ## What was read

# %% tags=["hide-input"]
chapter.section("What was read")
for bidder in advice.studies:
    chapter.say(words.what_was_read(bidder))
if data.X.attrs.get("ignored"):
    chapter.say(f"Columns left out: {listed(list(map(repr, data.X.attrs['ignored'])))}.")
first_sets = [listed(data.X.columns[row]) for row in data.X.head().to_numpy(bool)]
first_rows = {
    "row": data.rows[:5],
    "items": first_sets,
    "value": map(words.number, data.y.head()),
}
chapter.table(pd.DataFrame(first_rows), "The first rows.")

# %% [markdown]
# ## How far to trust the predictions

# %% tags=["hide-input"]
chapter.section("How far to trust the predictions")
for bidder, study in advice.studies.items():
    chapter.say(words.shape_and_noise(bidder))
    chapter.table(
        study.errors.map(words.number).rename_axis("guess").to_frame("error"),
        "The error is how far off a guess is on average, for sets that were kept from it. Lower is better.",
    )
    evidence = shape_evidence(study.sets, study.means)
    chapter.table(
        evidence.assign(largest=evidence.largest.map(words.number)),
        "What up to 2,000 measured sets say without any model. Noise makes a few small exceptions. Under 10% reads as for, and over 40% as against.",
    )

# %% [markdown]
# ## What each item adds

# %% tags=["hide-input"]
chapter.section("What each item adds")
for bidder, study in advice.studies.items():
    gains = study.item_gains()
    gains = gains[gains["in company"].abs().rank(ascending=False, method="first") <= 25]
    meaning = "In company is the predicted change when the item joins a set like yours, on average."
    meaning += " Alone is its measured value less that of the empty set." * (
        "alone" in gains
    )
    chapter.figure(
        item_bars(gains, f"change in {data.y.name}"),
        f"{words.about(bidder)}The items that matter most. {meaning}",
        "A bar for each item, showing what it adds.",
    )
    chapter.table(gains.map(words.number), "The same, as numbers.")

# %% tags=["hide-input"]
for number, study in enumerate(advice.studies.values(), 1):
    name = f"model-{number}" if advice.has_bidders else "model"
    save(study.model, chapter.folder / f"{name}.safetensors")
header = ["bidder", "item"] if advice.has_bidders else ["item"]
pairs = [
    (bidder, item) for bidder, bundle in advice.chosen.items() for item in bundle.items
]
chosen = pd.DataFrame(pairs, columns=["bidder", "item"])[header]
write_csv(chosen.to_dict("records"), chapter.folder / "chosen.csv", header)
data.layout.write(
    [(bidder, one.items) for bidder, one in upcoming], chapter.folder / "next.csv"
)
chapter.save_page(chapter.folder / "report.html", "What your sets are worth", words.lead())
errors = pd.DataFrame({bidder: study.errors for bidder, study in advice.studies.items()})
chapter.finish(
    words.lead(),
    {
        "predicted_value": sum(bundle.value for bundle in advice.chosen.values()),
        "edsf_error": errors.loc["the model"].mean(),
        "best_baseline_error": errors.drop("the model").min().mean(),
    },
    errors=errors.rename_axis(index="method", columns="bidder")
    .stack()
    .rename("error")
    .reset_index(),
    chosen=chosen,
)
