"""Which code and machine produced a record, and what has changed since."""

import os
import platform
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from edsf_lib.io.notebooks import Notebook, code_sources
from edsf_lib.runs.digests import cells_digest, library_file_digest, library_name

INJECTED_HEADING = "# Parameters\n"  # how papermill begins the cell that it adds


def hardware() -> dict[str, Any]:
    info = Path("/proc/cpuinfo")
    models = [line for line in info.read_text().splitlines() if "model name" in line] if info.exists() else []
    processor = models[0].partition(": ")[2] if models else platform.processor()
    return {"processor": processor, "architecture": platform.machine(), "cores": os.cpu_count()}


def imported_library() -> set[str]:
    """The library's modules that this process has imported, and the data files that share their names."""
    modules = [module for name, module in list(sys.modules.items()) if name.partition(".")[0] == "edsf_lib"]
    files = [Path(module.__file__) for module in modules if module.__file__]
    files += [data for file in files if (data := file.with_suffix(".json")).is_file()]
    return set(filter(None, map(library_name, files)))


def own_cells_digest(sources: Iterable[str]) -> str:
    return cells_digest(source for source in sources if not source.startswith(INJECTED_HEADING))


def changed_since(record: dict[str, Any], notebook: Notebook) -> list[str]:
    """The code that is no longer what produced the record: the chapter's own, or files of the library."""
    changed = [] if record.get("code") == own_cells_digest(code_sources(notebook)) else ["the chapter"]
    if "library" not in record:  # it cannot show that it is current
        return [*changed, "the library"]
    return changed + [name for name, then in record["library"].items() if library_file_digest(name) != then]
