"""Editing a chapter, running it and adopting the run, in a copy of the checkout."""

import json
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from edsf_lib import read_record

CELLS = [
    new_markdown_cell("# A tiny chapter\n\nSome words."),
    new_code_cell("steps = 10", metadata={"tags": ["parameters"]}),
    new_code_cell('from edsf_lib import Chapter\n\nchapter = Chapter("tiny", globals())'),
    new_code_cell('chapter.verdicts["edsf.figure.1"] = {"verdict": "redrawn", "findings": []}'),
    new_code_cell('chapter.finish(f"It took {steps} steps.", {"steps": steps})'),
]


def replace(path, old, new):
    assert old in (text := path.read_text())
    path.write_text(text.replace(old, new))


@pytest.fixture
def chapter(library_copy, edsf):
    """The only chapter of the copy, with a finished run of it in `out`."""
    for path in library_copy.glob("notebooks/*.ipynb"):
        path.unlink()
    nbformat.write(new_notebook(cells=CELLS), path := library_copy / "notebooks/tiny.ipynb")
    assert "tiny" in edsf("sync").stdout
    assert edsf("run", "tiny", "--out", "out").returncode == 0
    return path


@pytest.fixture
def twin(chapter):
    return chapter.parent / "text/tiny.py"


def test_adopting_keeps_edits_made_during_the_run(edsf, chapter, twin):
    replace(twin, "Some words.", "Other words.")
    done = edsf("adopt", "out/tiny.ipynb")
    assert done.returncode == 0 and not done.stderr
    assert "Other words." in chapter.read_text() and read_record(chapter)["answer"] == "It took 10 steps."

    replace(twin, "It took", "It needed")
    done = edsf("adopt", "out/tiny.ipynb")
    assert done.returncode == 0 and "older code" in done.stderr
    assert "It needed" in twin.read_text() and "It needed" in chapter.read_text()
    assert not edsf("sync").stdout


def test_a_reduced_run_is_refused(edsf, chapter, twin):
    edsf("run", "tiny", "-p", "steps", 2, "--out", "set")
    replace(twin, "steps = 10", "steps = 2")
    edsf("run", "tiny", "--out", "edited")
    replace(twin, "steps = 2", "steps = 10")
    before = chapter.read_bytes()
    for folder in ("set", "edited"):
        done = edsf("adopt", "out/tiny.ipynb", f"{folder}/tiny.ipynb")
        assert done.returncode == 2 and "default parameters" in done.stderr and chapter.read_bytes() == before


def test_the_page_and_the_scorecard_tell_of_older_code(edsf, library_copy, chapter, twin):
    def older():
        done = edsf("scorecard", "--json")
        assert done.returncode == 0
        return any(row["older_code"] for row in json.loads(done.stdout)), done.stderr

    edsf("adopt", "out/tiny.ipynb")
    replace(twin, "Some words.", "Other words.")
    replace(twin, "steps = 10", "steps = 10  # a comment")
    replace(library_copy / "edsf_lib/report/chapter.py", "What a notebook shows", "What a chapter shows")
    replace(library_copy / "edsf_lib/solvers/milp.py", "import numpy as np", "import numpy as np, os")
    assert older() == (False, "")

    replace(library_copy / "edsf_lib/report/html.py", "MINUTES_FROM = 120", "MINUTES_FROM = 121")
    replace(twin, "It took", "It needed")
    is_older, notice = older()
    assert is_older and "the chapter, report/html.py" in notice
    assert "tiny (from older code)" in edsf("scorecard").stdout

    for page in library_copy.glob("book/*.md"):
        page.unlink()
    (library_copy / "book/start.md").write_text("# Start\n")
    (library_copy / "_toc.yml").write_text("format: jb-book\nroot: book/start\nchapters: [{file: notebooks/tiny}]")
    done = edsf("book", "--out", "site")
    assert done.returncode == 0, done.stderr
    page = Path("site/html/notebooks/tiny.html").read_text()
    assert "This result is from older code" in page and "Other words." in page
