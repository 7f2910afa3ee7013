"""The 69 tables, figures and statements of the two documents, with their published numbers."""

import json
from pathlib import Path
from typing import Any

ITEMS: dict[str, dict[str, Any]] = json.loads(Path(__file__).with_suffix(".json").read_bytes())


def published(item: str) -> Any:
    """An item's numbers: a DataFrame for a table, else a dict."""
    import pandas as pd

    numbers = ITEMS[item]["numbers"]
    return pd.DataFrame(numbers["rows"], columns=numbers["columns"]) if "rows" in numbers else numbers


def title(item: str, *following: str) -> str:
    """ "edsf.table.1" as "Paper, Table 1". With the items that directly follow it, as "Paper, Tables 1 to 3"."""
    document, kind, number = item.split(".", 2)
    topic = number.replace("-", " ").replace("dsf", "DSF").replace("speed", "speed at")
    place = f"text on {topic}" if kind == "text" else f"{kind.capitalize()} {number}"
    if following:
        place = f"{kind.capitalize()}s {number} {'to' if following[1:] else 'and'} {following[-1].split('.', 2)[2]}"
    return f"{'Paper' if document == 'edsf' else 'Thesis'}, {place}"


def anchor(item: str) -> str:
    return item.replace(".", "-").lower()
