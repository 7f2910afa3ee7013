import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from edsf_lib.shipped import ROOT

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"  # tests run side by side
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EDSF_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def edsf():
    def run(*arguments, **environment):
        command = ["edsf", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, timeout=900)

    return run


@pytest.fixture
def library_copy(tmp_path, monkeypatch):
    """A checkout that a test may edit, which new processes import."""
    copy = tmp_path / "checkout"
    for folder in ("edsf_lib", "notebooks", "book"):
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("_config.yml", "_toc.yml"):
        shutil.copy(ROOT / name, copy)
    monkeypatch.setenv("PYTHONPATH", str(copy))
    return copy
