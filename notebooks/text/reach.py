# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Reach most people
#
# A survey says who likes which products. Which few should you offer, so that most people find one that they like? Run
#
# ```text
# edsf run reach -p table survey.csv -p k 5
# ```
#
# on [a table with one respondent to a row](surveys). You get this report as a notebook and as `report.html`, with the answer in `chosen.csv`.
# Nothing is learned here: reach is a coverage function, and `select` maximises it. Without a table it runs on a made-up example.

# %% tags=["parameters"]
table = ""  # your CSV, TSV or xlsx survey, or nothing for the example; a file
k = 3  # items to choose; 1..20000
draws = 200  # resampled surveys, to see how stable the choice is; 1..10000
weight = ""  # the column of respondents' weights, if it is not called weight
items = ""  # names of the columns that hold the likes, if the file is ambiguous
ignore = ""  # names of columns to leave out, separated by commas
decimal = ""  # the decimal mark, if the file is ambiguous
item_separator = ""  # what separates names in a list, if the file is ambiguous
encoding = "utf-8-sig"  # the text encoding
seed = 0  # draws the resampled surveys; 0..1e9

# %% tags=["hide-input"]
import pandas as pd
from matplotlib.ticker import MaxNLocator

from edsf_lib import Chapter
from edsf_lib.advice.plain import Numbers, listed
from edsf_lib.advice.reach import Reach
from edsf_lib.documents.examples import flavour_survey
from edsf_lib.functions.sampling import stream
from edsf_lib.io.files import write_csv
from edsf_lib.io.tables import read_survey
from edsf_lib.report.plots import item_bars, panels
from edsf_lib.runs.parameters import checking_input

chapter = Chapter("reach", globals())
chapter.clear("report.html", "chosen.csv")

# %% tags=["hide-input"]
with checking_input():
    options = {
        "items": items,
        "ignore": ignore,
        "decimal": decimal or None,
        "item_separator": item_separator or None,
    }
    if table:
        likes, weights = read_survey(table, weight, encoding=encoding, **options)
    else:
        chapter.refuse_without("table", "weight", *options)
        likes, weights = flavour_survey(seed)
    reach = Reach(likes, weights, k)
best, curve = reach.best, reach.curve()
stability = reach.stability(draws, stream(seed, "reach"))

# %% [markdown]
# ## What each item adds

# %% tags=["hide-input"]
chapter.section("What each item adds")
count = Numbers(reach.total)


def percent(amount):
    return f"{100 * amount / reach.total:.1f}%"


gains = pd.Series(best.gains, pd.Index(best.order, name="item"))
chapter.table(
    pd.DataFrame(
        {
            "liked by": weights @ likes[best.order],
            "adds": gains,
            "reach so far": gains.cumsum(),
        }
    )
    .map(percent)
    .rename_axis("item"),
    "Reach is the share of respondents who like at least one of the items. An item adds those who like none above it.",
)
chapter.table(
    pd.DataFrame(
        {"items": listed(other.items), "reach": percent(other.value)}
        for other in (best, *best.runners_up)
    ),
    "The best set found, and its runners-up.",
)

# %% [markdown]
# ## How many items are enough

# %% tags=["hide-input"]
chapter.section("How many items are enough")
figure, ax = panels(height=2.6)
ax.plot(
    list(curve),
    [100 * found.value / reach.total for found in curve.values()],
    marker="o",
    label="best set found",
)
ax.axhline(
    100 * reach.reachable / reach.total,
    color="grey",
    linestyle="--",
    linewidth=0.8,
    label="all items",
)
ax.set(xlabel="items offered", ylabel="reach, %", ylim=(0, 105))
ax.xaxis.set_major_locator(MaxNLocator(integer=True))
ax.legend(loc="lower right")
chapter.figure(
    figure,
    "Reach against the number of items.",
    "A curve of reach that rises with the number of items.",
)
chapter.table(
    pd.DataFrame(
        {
            "k": size,
            "items": listed(found.items),
            "reach": percent(found.value),
            "at most": percent(found.upper_bound),
        }
        for size, found in curve.items()
    ),
    "No set of that size reaches more than the last column.",
)

# %% [markdown]
# ## Would other respondents give the same answer?

# %% tags=["hide-input"]
chapter.section("Would other respondents give the same answer?")
shares = 100 * stability.head(max(k + 5, 15)).head(40).rename("chosen")
chapter.figure(
    item_bars(shares.to_frame(), "chosen in this share of the draws, %"),
    f"We drew {draws} surveys of the same size from your respondents, with replacement, and chose again in each: a bootstrap. An item near 100% is a safe choice.",
    "A bar for each item, showing how often it was chosen.",
)
chapter.table(
    shares.map("{:.0f}%".format).rename_axis("item").to_frame(), "The same, as numbers."
)

# %% [markdown]
# ## What was read

# %% tags=["hide-input"]
chapter.section("What was read")
left_out = list(map(repr, likes.attrs.get("ignored", [])))
chapter.say(
    f"{len(likes):,} respondents, and {likes.shape[1]:,} items: {listed(likes.columns)}.",
    f"They are weighted by the column {weights.name!r}."
    if weights.name
    else "Each counts once.",
    f"Columns left out: {listed(left_out)}." * bool(left_out),
)

# %% tags=["hide-input"]
proof = f"No {k} items reach more" + (
    "." if best.proved else f" than {percent(best.upper_bound)}."
)
answer = f"Offer {listed(best.items)}, to reach {percent(best.value)} of respondents ({count(best.value)} of {count(reach.total)}). {proof}"
chosen = pd.DataFrame({"item": best.order, "gain": best.gains})
write_csv(chosen.to_dict("records"), chapter.folder / "chosen.csv")
chapter.save_page(
    chapter.folder / "report.html", "The items that reach most people", answer
)
chapter.finish(
    answer,
    {"reach": best.value / reach.total, "upper_bound": best.upper_bound / reach.total},
    chosen=chosen,
    stability=stability.rename_axis("item").rename("share").reset_index(),
)
