"""Keeps the shipped notebooks in step with their runs and their text twins."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from edsf_lib.io.notebooks import Notebook, read_notebook, read_twin, twin_of, with_outputs, write_notebook, write_twin
from edsf_lib.io.records import read_record
from edsf_lib.runs.parameters import find_notebook, read_parameters
from edsf_lib.shipped import NOTEBOOKS


def _save_pair(notebook: Notebook, path: Path) -> None:
    write_notebook(notebook, path)
    write_twin(notebook, path)
    os.utime(path)  # the notebook has all that its twin has, so it need not be merged when read


def _full_run(path: Path, chapter: Path) -> Notebook:
    record, run = read_record(path), json.loads(path.read_bytes())
    if record.get("notebook") != path.stem:
        raise ValueError(f"{path} holds a run of the chapter {record.get('notebook')!r}")
    is_injected = any("injected-parameters" in cell["metadata"].get("tags", ()) for cell in run["cells"])
    # The run's own defaults may have been lowered, so those of the chapter decide.
    has_defaults = all(p.is_default(record["parameters"].get(name)) for name, p in read_parameters(chapter).items())
    if is_injected or not has_defaults or not record["comparable"]:
        raise ValueError(f"{path} was not run at the chapter's default parameters, or those are not the published ones")
    return run


def adopt(runs: Sequence[Path]) -> list[Path]:
    """Give each run's outputs to the chapter of its name, which keeps its own cells. All are checked first."""
    chapters = {find_notebook(path.stem): path for path in runs}
    checked = {chapter: _full_run(path, chapter) for chapter, path in chapters.items()}
    for chapter, run in checked.items():
        _save_pair(with_outputs(read_notebook(chapter), run), chapter)
    return list(checked)


def sync(folder: Path = NOTEBOOKS) -> list[Path]:
    """Bring the older file of each pair up to date. Returns the notebooks whose pairs changed."""
    changed = []
    for twin in sorted(folder.glob("text/*.py")):
        if not (path := folder / f"{twin.stem}.ipynb").exists():  # a new chapter
            write_notebook(with_outputs(cells := read_twin(twin), cells), path)
            changed.append(path)
    for path in sorted(folder.glob("*.ipynb")):
        pair = [path, twin_of(path)]
        before = [file.is_file() and file.read_bytes() for file in pair]
        _save_pair(read_notebook(path), path)
        if before != [file.read_bytes() for file in pair]:
            changed.append(path)
    return list(dict.fromkeys(changed))
