"""The 69 tables, figures and statements of the two documents, with their published numbers."""

import json
from pathlib import Path
from typing import Any

ITEMS: dict[str, dict[str, Any]] = json.loads(Path(__file__).with_suffix(".json").read_bytes())
DOCUMENTS = {"edsf": "Paper", "thesis": "Thesis"}


def published(item: str) -> Any:
    """An item's numbers: a DataFrame for a table, else a dict."""
    import pandas as pd

    numbers = ITEMS[item]["numbers"]
    return pd.DataFrame(numbers["rows"], columns=numbers["columns"]) if "rows" in numbers else numbers


def printed_average(item: str) -> dict[str, float]:
    """The last row of one of the paper's tables of auctions, if it has one."""
    numbers = ITEMS[item]["numbers"]
    return dict(zip(numbers["columns"][1:], numbers.get("average", ())))


def title(*items: str) -> str:
    """The id "edsf.table.1" as "Paper, Table 1", and consecutive ones as "Paper, Tables 1 to 3"."""
    document, kind, number = items[0].split(".", 2)
    if kind == "text":
        place = f"text on {ITEMS[items[0]]['topic']}"
    elif len(items) == 1:
        place = f"{kind.capitalize()} {number}"
    else:
        last = items[-1].split(".", 2)[2]
        place = f"{kind.capitalize()}s {number} {'and' if len(items) == 2 else 'to'} {last}"
    return f"{DOCUMENTS[document]}, {place}"


def anchor(item: str) -> str:
    return item.replace(".", "-").lower()
