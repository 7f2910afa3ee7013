"""Builds the static book from executed notebooks."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import yaml
from vl_convert import javascript_bundle

from edsf_lib.batch.pages import as_page, fill, markdown_cell, substitutions
from edsf_lib.io.files import write_atomically
from edsf_lib.io.notebooks import read_notebook
from edsf_lib.report.headline import redraw_headline
from edsf_lib.report.scorecard import read_results
from edsf_lib.shipped import NOTEBOOKS, ROOT

QUICK_BANNER = "Quick book: reduced runs, not comparable with the documents."
_MARKER = ".edsf-book"
_BUILD = ["-c", "from jupyter_book.cli.main import main; main()", "build", "-W", "--keep-going", "-q", "."]


def _copy_files(source: Path, target: Path) -> None:
    """Unlike copytree, it leaves out permissions, which would make the copy of a read-only install read-only."""
    for path in source.rglob("*"):
        if path.is_file():
            write_atomically(target / path.relative_to(source), path.read_bytes())


def _configuration(quick: bool) -> dict[str, Any]:
    config = yaml.safe_load((ROOT / "_config.yml").read_bytes())
    if quick:
        config["html"]["announcement"] = QUICK_BANNER
    if repository := os.environ.get("GITHUB_REPOSITORY"):
        url = f"{os.environ.get('GITHUB_SERVER_URL', 'https://github.com')}/{repository}"
        config["repository"] = {"url": url, "branch": "launch"}
        config["html"]["use_repository_button"] = True
        config["launch_buttons"] = {
            "binderhub_url": "https://mybinder.org",
            "colab_url": "https://colab.research.google.com",
            "notebook_interface": "jupyterlab",
        }
    return config


def write_launch_files(folder: Path, results: Path, url: str) -> None:
    """What the Binder and Colab buttons open. Only a build knows the address to install the library from."""
    requirement = f"git+{url}@{os.environ.get('GITHUB_SHA', 'main')}"
    write_atomically(folder / "requirements.txt", f"{requirement}\n")
    write_atomically(folder / "runtime.txt", "python-3.15\n")
    install = (
        f'import importlib.util\n\nif not importlib.util.find_spec("edsf_lib"):\n    %pip install -q {requirement}'
    )
    cell: dict = markdown_cell("install", [install]) | {"cell_type": "code", "execution_count": None, "outputs": []}
    for path in results.glob("*.ipynb"):
        notebook = read_notebook(path)
        notebook["cells"].insert(1, cell)
        write_atomically(folder / "notebooks" / path.name, json.dumps(notebook))


def build_book(out: Path, results: Path = NOTEBOOKS, quick: bool = False) -> Path:
    """Build into out/html, with warnings as errors, from the notebooks in `results`. Returns the first page."""
    site, config = out / "html", _configuration(quick)
    if site.exists() and any(site.iterdir()) and not (site / _MARKER).exists():
        raise ValueError(f"{site} holds files that are not a built book; choose another output folder")
    with tempfile.TemporaryDirectory(prefix="edsf") as folder:
        stage = Path(folder)
        _copy_files(ROOT / "book", stage / "book")
        write_atomically(stage / "book/static/vega.js", javascript_bundle())  # type: ignore[call-arg]
        shutil.copyfile(ROOT / "_toc.yml", stage / "_toc.yml")
        (stage / "_config.yml").write_text(yaml.safe_dump(config))
        finished = read_results(results)
        values = substitutions(finished)
        redraw_headline(stage, finished)
        for page in (stage / "book").glob("*.md"):
            fill(page, values)
        (stage / "notebooks").mkdir()
        for path in results.glob("*.ipynb"):
            changed = finished[path.stem].changed if path.stem in finished else []
            as_page(read_notebook(path), changed, stage / "notebooks" / path.name)
        build = subprocess.run([sys.executable, *_BUILD], cwd=stage, capture_output=True, text=True)
        if build.returncode:
            raise ValueError(f"the book did not build:\n{build.stderr[-3000:]}")
        for path in results.glob("*.ipynb"):  # readers download the notebook itself, not its page form
            shutil.copyfile(path, stage / "_build/html/_sources/notebooks" / path.name)
        (stage / "_build/html" / _MARKER).touch()
        shutil.rmtree(site, ignore_errors=True)
        _copy_files(stage / "_build/html", site)
    if "repository" in config:
        write_launch_files(out / "launch", results, config["repository"]["url"])
    return site / "index.html"
