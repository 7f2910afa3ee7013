"""Turns executed notebooks and their records into the book's pages."""

import base64
import json
import re
from collections import Counter
from html import escape
from pathlib import Path
from typing import Any

from edsf_lib.documents.published import ITEMS, anchor, title
from edsf_lib.io.records import MEDIA_TYPE
from edsf_lib.report.html import CHART_TYPE, MARKS, cost_of
from edsf_lib.report.scorecard import Result, older_code_notice, scorecard
from edsf_lib.runs.intervals import short
from edsf_lib.shipped import ROOT

SHOWN_FINDINGS = 2  # of an item, on the scorecard
SHOWN_LATER = {"inconclusive": 1, "reproduced": 2}  # the rank of a verdict among them; any other comes first
_EVIDENCE = re.compile(r"\[([^\]]+)\]\((evidence:[\w.-]+)\)")
_PLACEHOLDER = re.compile(r"\{\{ ([^{}]+) \}\}")


def _raw(html: str) -> str:
    return "```{raw} html\n" + html.replace("`", "&#96;") + "\n```"


def _picture(name: str, alt: str) -> str:
    """It links to itself, so that a tap enlarges it."""
    return f"```{{image}} {name}\n:alt: {json.dumps(alt)}\n:target: ../_images/{name}\n```"


def _findable(html: str) -> str:
    """Search drops numbers from a query, unless it matches an index entry such as "Table 7"."""
    names = [title(item).partition(", ")[2] for item in ITEMS if f'id="{anchor(item)}"' in html]
    entries = "".join(f"```{{index}} ! {name}\n```\n\n" for name in names)
    # An entry's anchor passes to the next block, and raw HTML would lose it.
    return f"{entries}````{{container}}\n{_raw(html)}\n````" if names else _raw(html)


def as_page(notebook: dict[str, Any], changed: list[str], path: Path) -> None:
    """Write a notebook with its outputs as page content, and its answer under its question."""
    cells: list[dict[str, Any]] = []
    notice = older_code_notice(changed).replace("_", r"\_")  # or Markdown would embolden __init__
    answers = [f"```{{warning}}\n{notice}\n```"] if changed else []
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
                blocks.append(_picture(image.name, metadata["image/png"]["alt"]))
                if CHART_TYPE in data:
                    blocks.append(
                        _raw(f'<div class="edsf-chart" data-spec="{escape(json.dumps(data[CHART_TYPE]))}"></div>')
                    )
            elif "edsf" in metadata or MEDIA_TYPE in data:
                (answers if metadata.get("edsf") == "answer" else blocks).append(_findable("".join(data["text/html"])))
            elif "".join(data.get("text/plain", "not a spent progress line")):
                kept.append(output)
        if cell["cell_type"] == "code":
            cell["outputs"] = kept
        if blocks:
            cells.append(markdown_cell(f"shown-{number}", blocks))
    cells.insert(1, markdown_cell("answer", answers))
    path.write_text(json.dumps(notebook | {"cells": cells}))


def markdown_cell(name: str, blocks: list[str]) -> dict[str, Any]:
    return {"cell_type": "markdown", "id": name, "metadata": {}, "source": "\n\n".join(blocks)}


def _address(row: dict[str, Any]) -> str:
    return f"../notebooks/{row['notebook']}.html#{anchor(row['id'])}"


def _link(address: str, html: str) -> str:
    return f'<a class="reference internal" href="{address}">{html}</a>'


def _said_and_found(finding: dict[str, Any]) -> tuple[str, str]:
    if finding["interval"] is None:
        return finding["what"], f"{MARKS[finding['verdict']]} ({finding['ours']})"
    return f"{finding['what']}: {short(finding['published'])}", f"{short(finding['ours'])}, {finding['verdict']}"


def _scorecard_html(rows: list[dict[str, Any]], results: dict[str, Result]) -> str:
    lines = []
    for row in rows:
        name, findings = escape(title(row["id"])), []
        if chapter := row["notebook"]:
            name = _link(_address(row), name)
            findings = results[chapter].record["verdicts"][row["id"]]["findings"]
        # What fails is shown first, since it explains the verdict.
        pairs = [_said_and_found(f) for f in sorted(findings, key=lambda f: SHOWN_LATER.get(f["verdict"], 0))]
        cells = [f"<td>{escape(said)}</td><td>{escape(found)}</td>" for said, found in pairs[:SHOWN_FINDINGS]]
        notes = [row["id"], *["from older code"] * row["older_code"]]
        notes += [f"{SHOWN_FINDINGS} of {len(pairs)} findings shown"] * (len(pairs) > SHOWN_FINDINGS)
        item = f"{name}<br><strong>{row['verdict']}</strong><br><small>{'; '.join(notes)}</small>"
        first, *later = cells or ['<td colspan="2"></td>']
        lines.append(f'<tr><td rowspan="{1 + len(later)}">{item}</td>{first}</tr>')
        lines += [f"<tr>{cell}</tr>" for cell in later]
    head = "<tr><th>item and verdict</th><th>the document says</th><th>we find</th></tr>"
    table = f'<table class="table edsf-scorecard"><thead>{head}</thead><tbody>{"".join(lines)}</tbody></table>'
    return _raw(f'<div style="overflow-x:auto">{table}</div>')


def tally(rows: list[dict[str, Any]]) -> str:
    return ", ".join(f"{count} {verdict}" for verdict, count in Counter(row["verdict"] for row in rows).most_common())


def _costs(results: dict[str, Result]) -> str:
    rows = [f"| [`{name}`](../notebooks/{name}.ipynb) | {cost_of(record)} |" for name, (record, _) in results.items()]
    return "\n".join(["| chapter | cost |", "| --- | --- |", *rows])


def substitutions(results: dict[str, Result]) -> dict[str, str]:
    """What pages write in double braces: the scorecard, chapters' costs, metrics and sentences, and benchmarks."""
    rows = scorecard(results)
    values = {"scorecard": _scorecard_html(rows, results), "tally": tally(rows), "costs": _costs(results)}
    values |= {f"evidence:{row['id']}": _address(row) for row in rows}
    for chapter, (record, _) in results.items():
        for name, value in record["metrics"].items():
            values[f"{chapter}.{name}"] = "–" if value is None else short(value)
        for topic, sentence in record.get("sentences", {}).items():
            values[f"{chapter}: {topic}"] = sentence["text"]
    return values | {f"measured.{path.stem}": path.read_text("utf-8") for path in (ROOT / "book/measured").glob("*.md")}


def fill(page: Path, values: dict[str, str]) -> None:
    """Also turns a link to `evidence:ID` into one that lands on that published item."""
    text = page.read_text("utf-8")
    if missing := [name for name in _PLACEHOLDER.findall(text) if name not in values]:
        raise ValueError(f"book/{page.name} quotes {missing[0]!r}, which no chapter's record holds")
    text = _PLACEHOLDER.sub(lambda found: values[found[1]], text)
    page.write_text(_EVIDENCE.sub(lambda link: _link(values[link[2]], link[1]), text), "utf-8")
