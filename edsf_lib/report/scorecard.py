"""Every published item with its verdict, gathered from executed notebooks."""

import json
from pathlib import Path
from typing import Any

from edsf_lib.io.records import record_in
from edsf_lib.report.published import ITEMS
from edsf_lib.shipped import NOTEBOOKS


def scorecard(folder: Path = NOTEBOOKS) -> list[dict[str, Any]]:
    """One row per item, in the documents' order. An item that no record judges is "missing"."""
    rows = {
        item: {"id": item, "notebook": None, "verdict": "missing", "published": about["numbers"], "ours": None}
        for item, about in ITEMS.items()
    }
    for path in sorted(folder.glob("*.ipynb")):
        record = record_in(json.loads(path.read_bytes())) or {"verdicts": {}}
        for item, judged in record["verdicts"].items():
            rows[item] |= {"notebook": path.stem, "verdict": judged["verdict"]}
            for side in ("published", "ours"):
                rows[item][side] = {finding["what"]: finding[side] for finding in judged["findings"]} or None
    return list(rows.values())
