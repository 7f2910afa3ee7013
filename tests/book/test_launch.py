"""Binder and Colab cannot be reached from a test, so this does what they would, in a new environment."""

import subprocess
import sysconfig
import venv
from pathlib import Path

from edsf_lib import read_record
from edsf_lib.batch.book import write_launch_files
from edsf_lib.shipped import ROOT


def test_a_launch_copy_installs_the_library_and_runs(library_copy, monkeypatch):
    for name in ("pyproject.toml", "README.md"):
        (library_copy / name).write_bytes((ROOT / name).read_bytes())
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init", "--initial-branch", "main"], ["add", "."], [*author, "commit", "--message", "all"]):
        subprocess.run(["git", *command], cwd=library_copy, check=True, capture_output=True)
    for variable in ("PYTHONPATH", "GITHUB_SHA"):
        monkeypatch.delenv(variable, raising=False)
    write_launch_files(Path("launch"), library_copy / "notebooks", library_copy.as_uri())

    venv.create("fresh", with_pip=True)
    python, packages = Path("fresh/bin/python").absolute(), next(Path("fresh/lib").glob("*/site-packages"))
    # It borrows our dependencies, to spare their download, but not our editable copy of the library.
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if "edsf" not in entry.name and not (packages / entry.name).exists():
            (packages / entry.name).symlink_to(entry)
    done = subprocess.run([python, "-m", "papermill", "launch/notebooks/reach.ipynb", "run.ipynb"], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()[-3000:]
    assert (packages / "edsf_lib").is_dir() and read_record("run.ipynb")["metrics"]["reach"] > 0.5
