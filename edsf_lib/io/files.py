"""Writing files safely."""

import csv
import io
import os
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any


def write_atomically(path: str | Path, content: str | bytes) -> None:
    """Readers see the old file or the new one, never a part."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)
        os.replace(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


def write_csv(
    rows: Sequence[Mapping[str, Any]], path: str | Path, header: Sequence[str] = (), separator: str = ","
) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def as_text(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell

    columns = list({name: None for row in [header, *sorted(rows, key=len, reverse=True)] for name in row})
    table: list[list] = [columns, *([row.get(name) for name in columns] for row in rows)]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(map(as_text, line) for line in table)
    write_atomically(path, text.getvalue())
