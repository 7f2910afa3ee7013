"""The machine-readable record that ends every executed notebook."""

import json
from pathlib import Path
from typing import Any

MEDIA_TYPE = "application/vnd.edsf.record+json"
FORMAT_VERSION = 1


def record_in(notebook: dict[str, Any]) -> dict[str, Any] | None:
    """The record of a parsed notebook. Without one, the notebook did not run to its end."""
    for cell in reversed(notebook["cells"]):
        for output in cell.get("outputs", ()):
            if record := output.get("data", {}).get(MEDIA_TYPE):
                if record["format_version"] != FORMAT_VERSION:
                    raise ValueError(f"the record has format version {record['format_version']}, not {FORMAT_VERSION}")
                return record
    return None


def read_record(path: str | Path) -> dict[str, Any]:
    """The record of an executed notebook: parameters, metrics, trials, verdicts, versions, hardware, time.

    >>> from edsf_lib.shipped import NOTEBOOKS
    >>> read_record(NOTEBOOKS / "cut.ipynb")["parameters"]["graph"]
    'erdos_renyi'
    """
    if (record := record_in(json.loads(Path(path).read_bytes()))) is None:
        raise ValueError(f"{path} holds no record: it was not run to its end")
    return record
