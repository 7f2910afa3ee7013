"""Notebooks and their text twins. The twin of NAME.ipynb is text/NAME.py, which holds its cells without outputs."""

import json
from pathlib import Path
from typing import Any

from edsf_lib.io.files import write_atomically
from edsf_lib.io.records import MEDIA_TYPE, record_in

Notebook = dict[str, Any]
TWIN_FORMAT = "py:percent"


def twin_of(path: Path) -> Path:
    return path.parent / "text" / f"{path.stem}.py"


def code_sources(notebook: Notebook) -> list[str]:
    return ["".join(cell["source"]) for cell in notebook["cells"] if cell["cell_type"] == "code"]


def read_notebook(path: Path) -> Notebook:
    """A notebook as last edited. As in Jupytext, a twin that is newer supplies the cells."""
    notebook, twin = json.loads(path.read_bytes()), twin_of(path)
    if not (path.with_name("jupytext.toml").is_file() and twin.is_file()):
        return notebook
    if twin.stat().st_mtime_ns <= path.stat().st_mtime_ns:
        return notebook
    return with_outputs(read_twin(twin), notebook)


def read_twin(twin: Path) -> Notebook:
    import jupytext

    return jupytext.read(twin, fmt=TWIN_FORMAT)


def with_outputs(edited: Notebook, run: Notebook) -> Notebook:
    """The cells of `edited`, with the outputs of the cells of `run` that they came from, and with its record."""
    import nbformat
    from jupytext.combine import map_outputs_to_inputs

    now, then = (nbformat.reads(json.dumps(notebook), as_version=4) for notebook in (edited, run))
    cells = []
    for number, (cell, origin) in enumerate(zip(now.cells, map_outputs_to_inputs(now.cells, then.cells))):
        cell.id = f"cell-{number}"
        if cell.cell_type == "code":
            earlier = {"outputs": [], "execution_count": None} if origin is None else then.cells[origin]
            cell.update(outputs=earlier["outputs"], execution_count=earlier["execution_count"])
        cells.append(cell)
    merged = nbformat.from_dict({**then, "cells": cells})
    if record_in(then) and not record_in(merged):  # its cell was rewritten past recognition
        ending = next(c for c in then.cells if any(MEDIA_TYPE in out.get("data", {}) for out in c.get("outputs", ())))
        last = [cell for cell in merged.cells if cell.cell_type == "code"][-1]
        last.outputs = last.outputs + ending.outputs
    return merged


def write_notebook(notebook: Notebook, path: Path) -> None:
    import nbformat

    write_atomically(path, nbformat.writes(nbformat.from_dict(notebook)) + "\n")


def as_twin(notebook: Notebook, path: Path) -> str:
    """The text that Jupytext pairs with a notebook at `path`."""
    import jupytext
    import nbformat
    from jupytext.config import load_jupytext_config

    cells = nbformat.reads(json.dumps(notebook), as_version=4)
    return jupytext.writes(cells, fmt=TWIN_FORMAT, config=load_jupytext_config(str(path.absolute())))


def write_twin(notebook: Notebook, path: Path) -> None:
    write_atomically(twin_of(path), as_twin(notebook, path))
