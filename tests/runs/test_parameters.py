import shlex
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from edsf_lib.runs.parameters import check_parameters
from edsf_lib.runs.settings import Settings

CELL = """
seed = 0
steps = 10
trials = 5
anything = None
label: str | None = None
entries = []
rates: list[float] = []
doubled = 2 * steps
shape = {"a": 1}
data = "data.csv"  # read in; a file
"""


@pytest.fixture
def notebook():
    Path("project").mkdir()
    Path("project/data.csv").touch()
    nbformat.write(new_notebook(cells=[new_code_cell(CELL, metadata={"tags": ["parameters"]})]), "project/mine.ipynb")
    return Path("project/mine.ipynb").resolve()


def settings_with(notebook, monkeypatch, **changes):
    monkeypatch.setenv("JPY_SESSION_NAME", str(notebook))
    exec(CELL, namespace := {})
    namespace |= changes
    return Settings("any name", namespace), namespace


@pytest.mark.parametrize(
    ("name", "given", "meant"),
    [
        ("anything", "3", 3),
        ("anything", "1e-3", 0.001),
        ("anything", "false", False),
        ("anything", "007", "007"),
        ("anything", "[1, a]", [1, "a"]),
        ("anything", "None", None),
        ("label", "3", "3"),
        ("entries", "1, 2.5", [1, 2.5]),
        ("entries", "[]", []),
        ("rates", "[1]", [1.0]),
    ],
)
def test_empty_defaults_can_be_set(notebook, name, given, meant):
    assert repr(check_parameters(notebook, {name: given})[name]) == repr(meant)


@pytest.mark.parametrize(
    ("name", "message"), [("doubled", "2 \\* steps"), ("shape", "its default"), ("rates", "number")]
)
def test_others_are_refused_by_name(notebook, name, message):
    with pytest.raises(ValueError, match=f"parameter {name} .*{message}"):
        check_parameters(notebook, {name: "x"})


def test_a_default_file_is_found_from_any_folder_and_is_no_change(notebook, monkeypatch):
    found = check_parameters(notebook, {})
    assert found == {"data": str(notebook.with_name("data.csv"))}
    for injected in ({}, found):
        settings, namespace = settings_with(notebook, monkeypatch, **injected)
        assert namespace["data"] == found["data"] and settings.values["data"] == "data.csv" and not settings.changed


@pytest.mark.parametrize(
    ("changes", "published"),
    [({"seed": 3, "trials": 9}, True), ({"trials": 4}, False), ({"steps": 1_000_000}, False), ({"steps": "10"}, True)],
)
def test_only_more_repeats_keep_a_run_comparable(notebook, monkeypatch, changes, published):
    assert settings_with(notebook, monkeypatch, **changes)[0].are_published(["trials"]) == published


def test_the_rerun_command_gives_the_same_parameters(notebook, monkeypatch):
    changes = {"steps": 3, "label": "it's $(x)", "entries": [1, "b c"]}
    _, _, path, *options = shlex.split(settings_with(notebook, monkeypatch, **changes)[0].rerun_command())
    again = check_parameters(Path(path), dict(zip(options[1::3], options[2::3])))
    assert again == changes | check_parameters(notebook, {})
