import os
import subprocess
import sys
from pathlib import Path

import pytest
from toy import write_toy

from edsf_lib.io.records import read_record


def test_parameters_mean_what_the_user_meant(edsf):
    name = '007 "{x}" \\ $(y)'
    given = ["-p", "flag", "false", "-p", "rate", "1e-3", "-p", "sizes", "[3,4]", "-p", "name", name]
    done = edsf("run", write_toy(), *given, "--out", "{out}")
    assert done.returncode == 0, done.stderr
    assert read_record("{out}/toy.ipynb")["answer"] == repr([0.001, False, name, [3, 4]])


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("sede", "1", "Did you mean 'seed'"),
        ("seed", "1.5", "whole number"),
        ("seed", "-1", "from 0 to 1000"),
        ("rate", "nan", "must be a number"),
        ("flag", "maybe", "true or false"),
        ("sizes", "[1, 20]", "from 1 to 10"),
        ("ending", "fine", "one of ok"),
        ("data", "absent.csv", "file that exists"),
    ],
)
def test_bad_parameters_start_nothing(edsf, name, value, message):
    done = edsf("run", write_toy(), "-p", name, value, "--out", "out")
    assert done.returncode == 2 and message in done.stderr and not Path("out").exists()


@pytest.mark.parametrize(
    ("ending", "cause"),
    [("raise", "KeyError"), ("exit", "final record"), ("kill", "kernel died"), ("hang", "timed out")],
)
def test_a_cut_short_run_fails_and_keeps_its_output(edsf, ending, cause):
    source = write_toy()
    if ending == "exit":  # a source that already holds a record must not pass for finished
        edsf("run", source, "--out", "first")
        source = Path("first/toy.ipynb")
    done = edsf("run", source, "-p", "ending", ending, "--out", "out", "--timeout", 12)
    assert done.returncode == 1 and cause in done.stderr
    assert '"partial output\\n"' in Path("out/toy.ipynb").read_text()


def test_a_run_never_replaces_its_source(edsf):
    before = write_toy().read_bytes()
    assert edsf("run", "toy.ipynb", "--out", ".").returncode == 2 and Path("toy.ipynb").read_bytes() == before


@pytest.mark.parametrize("arguments", [["--help"], ["run", "cut", "-p", "step", "1"], ["scorecard"]])
def test_answers_without_numerical_libraries(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "edsf_lib", *arguments]
    imports = subprocess.run(command, capture_output=True, text=True).stderr
    assert "edsf_lib.cli" in imports and "torch" not in imports and "numpy" not in imports


def test_workers_do_not_change_the_numbers(edsf):
    losses = []
    for jobs in "12":
        done = edsf("run", "cut", "--profile", "quick", "--out", jobs, EDSF_JOBS=jobs, EDSF_CACHE=f"cache{jobs}")
        assert done.returncode == 0, done.stderr
        losses.append([row[:-1] for row in read_record(f"{jobs}/cut.ipynb")["trials"]["fits"]["data"]])
    assert losses[0] == losses[1]


def test_a_long_temporary_folder(edsf):
    (folder := Path("t" * 120).absolute()).mkdir()
    done = edsf("run", "cut", "--profile", "quick", "-p", "trials", 1, "--out", "out", TMPDIR=str(folder))
    assert done.returncode == 0, done.stderr


def test_an_install_where_nothing_can_be_written(library_copy):
    for folder in list(library_copy.glob("edsf_lib/**/")):
        (folder / "__pycache__").touch()  # a file in the folder's place stops even root
    Path("home").touch()
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(Path("home").absolute()))
    script = "from edsf_lib import Coverage, select; print(select(Coverage([[1, 0], [1, 1]]), 1).items)"
    assert subprocess.check_output([sys.executable, "-c", script], env=os.environ | nowhere, text=True) == "[1]\n"
