from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

from edsf_lib import Chapter, read_record
from edsf_lib.documents.claims import Claim
from edsf_lib.runs.parameters import read_parameters
from edsf_lib.shipped import NOTEBOOKS

CUT = NOTEBOOKS / "cut.ipynb"
HOLDS = Claim("a", True, "", "")


def defaults(path):
    return {name: parameter.default for name, parameter in read_parameters(path).items()}


def verdict_with(namespace):
    chapter = Chapter("cut", namespace, repeats=["trials"])
    chapter.judge("edsf.figure.10", HOLDS)
    return chapter.verdicts["edsf.figure.10"]["verdict"]


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ({"seed": 7, "trials": 500}, "reproduced"),
        ({"trials": 2}, "not comparable"),
        ({"steps": 100}, "not comparable"),
        ({"steps": 1_000_000}, "not comparable"),
    ],
)
def test_only_the_published_setting_is_judged(changes, verdict):
    assert verdict_with(defaults(CUT) | changes) == verdict


def test_editing_the_defaults_does_not_move_the_published_setting(monkeypatch):
    edited = Path("cut.ipynb")
    edited.write_text(CUT.read_text("utf-8").replace("steps = 10_000", "steps = 100"), "utf-8")
    monkeypatch.setenv("EDSF_SOURCE", str(edited))
    assert verdict_with(defaults(edited)) == "not comparable"


def test_a_sentence_that_fails_its_check_is_dropped():
    chapter = Chapter("mine", {})
    assert chapter.sentence("the mean", 3.1 > 2.0, "It falls.") == "It falls."
    notice = chapter.sentence("the mean", 3.1 < 2.0, "It rises.")
    assert "fails the check" in notice and "the mean" in notice and "rises" not in str(chapter.sentences) + notice


@pytest.mark.parametrize("is_saved", [True, False])
def test_a_readers_notebook_runs_as_in_jupyterlab(monkeypatch, is_saved):
    work = """
from edsf_lib import Chapter, run_trials
chapter = Chapter("my study", globals())
rows = run_trials(lambda x: {"y": scale * x}, [{"x": 2}])
chapter.finish("Done.", {"y": rows.y[0]}, rows=rows)
"""
    notebook = new_notebook(cells=[new_code_cell("scale = 3", metadata={"tags": ["parameters"]}), new_code_cell(work)])
    if is_saved:
        nbformat.write(notebook, "Untitled.ipynb")
    monkeypatch.setenv("JPY_SESSION_NAME", str(Path("Untitled.ipynb").absolute()))
    nbformat.write(NotebookClient(notebook, kernel_name="python3").execute(), "done.ipynb")
    record = read_record("done.ipynb")
    assert record["metrics"] == {"y": 6} and record["parameters"] == ({"scale": 3} if is_saved else {})
