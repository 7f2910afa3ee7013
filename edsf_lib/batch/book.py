"""Builds the static book from executed notebooks."""

import base64
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from html import escape
from pathlib import Path
from typing import Any

import yaml

from edsf_lib.documents.published import anchor, title
from edsf_lib.io.files import write_atomically
from edsf_lib.io.notebooks import read_notebook
from edsf_lib.io.records import MEDIA_TYPE
from edsf_lib.report.scorecard import Result, older_code_notice, read_results, scorecard
from edsf_lib.runs.intervals import short
from edsf_lib.shipped import NOTEBOOKS, ROOT

QUICK_BANNER = "Quick book: reduced runs, not comparable with the documents."
SHOWN_DETAILS = 2  # of an item's findings, on the scorecard
_MARKER = ".edsf-book"
_PLACEHOLDER = re.compile(r"\{\{ ([^{}]+) \}\}")
_BUILD = ["-c", "from jupyter_book.cli.main import main; main()", "build", "-W", "--keep-going", "-q", "."]


def _raw(html: str) -> str:
    return "```{raw} html\n" + html.replace("`", "&#96;") + "\n```"


def _as_page(notebook: dict[str, Any], changed: list[str], path: Path) -> None:
    """Write a notebook with its outputs as page content, and its answer under its question."""
    cells: list[dict[str, Any]] = []
    answers = [f"```{{warning}}\n{older_code_notice(changed)}\n```"] if changed else []
    figures = 0
    for number, cell in enumerate(notebook["cells"]):
        cells.append(cell)
        blocks, kept = [], []
        for output in cell.get("outputs", ()):
            data, metadata = output.get("data", {}), output.get("metadata", {})
            if "image/png" in data:
                figures += 1
                image = path.with_name(f"{path.stem}-{figures}.png")
                image.write_bytes(base64.b64decode("".join(data["image/png"])))
                blocks.append(f"```{{image}} {image.name}\n:alt: {json.dumps(metadata['image/png']['alt'])}\n```")
            elif "edsf" in metadata or MEDIA_TYPE in data:
                (answers if metadata.get("edsf") == "answer" else blocks).append(_raw("".join(data["text/html"])))
            elif "".join(data.get("text/plain", "not a spent progress line")):
                kept.append(output)
        if cell["cell_type"] == "code":
            cell["outputs"] = kept
        if blocks:
            cells.append(_markdown(f"shown-{number}", blocks))
    cells.insert(1, _markdown("answer", answers))
    path.write_text(json.dumps(notebook | {"cells": cells}))


def _markdown(name: str, blocks: list[str]) -> dict[str, Any]:
    return {"cell_type": "markdown", "id": name, "metadata": {}, "source": "\n\n".join(blocks)}


def _scorecard_html(rows: list[dict[str, Any]]) -> str:
    lines = []
    for row in rows:
        name, ours = escape(title(row["id"])), row["ours"] or {}
        link = (
            f'<a href="../notebooks/{row["notebook"]}.html#{anchor(row["id"])}">{name}</a>' if row["notebook"] else name
        )
        numbers = [
            f"{what}: {short(row['published'][what])} → {short(v)}" for what, v in ours.items() if isinstance(v, float)
        ]
        details = numbers or list(ours)
        more = f" (and {len(details) - SHOWN_DETAILS} more)" if len(details) > SHOWN_DETAILS else ""
        verdict = row["verdict"] + ("<br><small>from older code</small>" if row["older_code"] else "")
        cells = (f"{link}<br><small>{row['id']}</small>", verdict, escape("; ".join(details[:SHOWN_DETAILS])) + more)
        lines.append(f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>")
    head = "<tr><th>item</th><th>verdict</th><th>published → ours, or the claim checked</th></tr>"
    return _raw(f'<table class="table edsf-scorecard"><thead>{head}</thead><tbody>{"".join(lines)}</tbody></table>')


def tally(rows: list[dict[str, Any]]) -> str:
    return ", ".join(f"{count} {verdict}" for verdict, count in Counter(row["verdict"] for row in rows).most_common())


def substitutions(results: dict[str, Result]) -> dict[str, str]:
    """What pages write in double braces: the scorecard, chapters' metrics and sentences, and benchmark results."""
    rows = scorecard(results)
    values = {"scorecard": _scorecard_html(rows), "tally": tally(rows)}
    for chapter, (record, _) in results.items():
        for name, value in record["metrics"].items():
            values[f"{chapter}.{name}"] = "–" if value is None else short(value)
        for topic, sentence in record.get("sentences", {}).items():
            values[f"{chapter}: {topic}"] = sentence["text"]
    return values | {f"measured.{path.stem}": path.read_text("utf-8") for path in (ROOT / "book/measured").glob("*.md")}


def _fill(page: Path, values: dict[str, str]) -> None:
    text = page.read_text("utf-8")
    if missing := [name for name in _PLACEHOLDER.findall(text) if name not in values]:
        raise ValueError(f"book/{page.name} quotes {missing[0]!r}, which no chapter's record holds")
    page.write_text(_PLACEHOLDER.sub(lambda found: values[found[1]], text), "utf-8")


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


def _write_launch_files(folder: Path, results: Path, url: str) -> None:
    """What the Binder and Colab buttons open. Only a build knows the address to install the library from."""
    requirement = f"git+{url}@{os.environ.get('GITHUB_SHA', 'main')}"
    write_atomically(folder / "requirements.txt", f"{requirement}\n")
    write_atomically(folder / "runtime.txt", "python-3.15\n")
    install = (
        f'import importlib.util\n\nif not importlib.util.find_spec("edsf_lib"):\n    %pip install -q {requirement}'
    )
    cell: dict = _markdown("install", [install]) | {"cell_type": "code", "execution_count": None, "outputs": []}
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
        shutil.copyfile(ROOT / "_toc.yml", stage / "_toc.yml")
        (stage / "_config.yml").write_text(yaml.safe_dump(config))
        finished = read_results(results)
        values = substitutions(finished)
        for page in (stage / "book").glob("*.md"):
            _fill(page, values)
        (stage / "notebooks").mkdir()
        for path in results.glob("*.ipynb"):
            changed = finished[path.stem].changed if path.stem in finished else []
            _as_page(read_notebook(path), changed, stage / "notebooks" / path.name)
        build = subprocess.run([sys.executable, *_BUILD], cwd=stage, capture_output=True, text=True)
        if build.returncode:
            raise ValueError(f"the book did not build:\n{build.stderr[-3000:]}")
        for path in results.glob("*.ipynb"):  # readers download the notebook itself, not its page form
            shutil.copyfile(path, stage / "_build/html/_sources/notebooks" / path.name)
        (stage / "_build/html" / _MARKER).touch()
        shutil.rmtree(site, ignore_errors=True)
        _copy_files(stage / "_build/html", site)
    if "repository" in config:
        _write_launch_files(out / "launch", results, config["repository"]["url"])
    return site / "index.html"
