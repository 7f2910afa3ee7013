"""Every published item with its verdict, gathered from executed notebooks."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from edsf_lib.documents.published import ITEMS
from edsf_lib.io.notebooks import read_notebook
from edsf_lib.io.records import record_in
from edsf_lib.runs.provenance import changed_since
from edsf_lib.shipped import NOTEBOOKS

NAMED_CHANGES = 3


class Result(NamedTuple):
    record: dict[str, Any]
    changed: list[str]  # the code that is no longer what produced the record


def older_code_notice(changed: list[str]) -> str:
    named = ", ".join(changed[:NAMED_CHANGES])
    more = f" and {len(changed) - NAMED_CHANGES} more" if len(changed) > NAMED_CHANGES else ""
    return f"This result is from older code. Changed since the run: {named}{more}."


def read_results(folder: Path = NOTEBOOKS) -> dict[str, Result]:
    """The result of each finished notebook in the folder."""
    results = {}
    for path in sorted(folder.glob("*.ipynb")):
        notebook = read_notebook(path)
        if record := record_in(notebook):
            results[path.stem] = Result(record, changed_since(record, notebook))
    return results


def scorecard(results: Mapping[str, Result]) -> list[dict[str, Any]]:
    """One row per item, in the documents' order. An item that no record judges is "missing"."""
    unjudged = {"notebook": None, "verdict": "missing", "older_code": False, "ours": None}
    rows = {item: {"id": item, **unjudged, "published": about["numbers"]} for item, about in ITEMS.items()}
    for name, (record, changed) in results.items():
        for item, judged in record["verdicts"].items():
            rows[item] |= {"notebook": name, "verdict": judged["verdict"], "older_code": bool(changed)}
            for side in ("published", "ours"):
                rows[item][side] = {finding["what"]: finding[side] for finding in judged["findings"]} or None
    return list(rows.values())
