"""What a notebook shows and records: text, tables, figures, verdicts, and its final record."""

import io
import json
import os
import platform
import time
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from IPython.display import HTML, Image, display

from edsf_lib.io.files import write_atomically
from edsf_lib.io.fingerprint import cells_digest, versions
from edsf_lib.io.parameters import find_notebook, read_parameters
from edsf_lib.io.records import FORMAT_VERSION, MEDIA_TYPE
from edsf_lib.report.published import ITEMS, anchor, title
from edsf_lib.report.verdicts import Finding, overall, plus_minus, short

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_PAGE_STYLE = (
    "body{font:16px/1.5 sans-serif;max-width:50em;margin:2em auto;padding:0 1em}img{max-width:100%}"
    "table{border-collapse:collapse}td,th{padding:.2em .7em;text-align:left;border-bottom:1px solid #ccc}"
)


def hardware() -> dict[str, Any]:
    info = Path("/proc/cpuinfo")
    models = [line for line in info.read_text().splitlines() if "model name" in line] if info.exists() else []
    processor = models[0].partition(": ")[2] if models else platform.processor()
    return {"processor": processor, "architecture": platform.machine(), "cores": os.cpu_count()}


def _html_table(table: "pd.DataFrame") -> str:
    """Every cell is escaped. A named index becomes the first columns."""
    table = table.reset_index(drop=not any(table.index.names))
    head = "".join(f"<th>{escape(str(name))}</th>" for name in table)
    body = "".join(f"<tr>{''.join(f'<td>{_cell(c)}</td>' for c in row)}</tr>" for row in table.itertuples(index=False))
    html = f'<table class="table"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
    return f'<div style="overflow-x:auto">{html}</div>'


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return "–" if value != value else f"{value:.0f}" if value.is_integer() else short(value)
    return escape(str(value))


class Chapter:
    """Made just after the parameters cell, as Chapter(name, globals()).

    A run is comparable with the documents if its parameters are the notebook's defaults. The seed and
    the device may differ, and each parameter in `at_least` need only reach the published size given there.
    """

    def __init__(self, name: str, namespace: dict[str, Any], **at_least: float) -> None:
        self.name, self.namespace, self.started = name, namespace, time.monotonic()
        declared = read_parameters(find_notebook(os.environ.get("EDSF_SOURCE") or name))
        self.parameters = {key: declared[key].parse(namespace[key]) for key in declared}
        namespace.update(self.parameters)  # plain papermill passes `false` as a truthy string
        self.comparable = all(
            value >= at_least[key] if key in at_least else value == declared[key].default
            for key, value in self.parameters.items()
            if key not in ("seed", "device")
        )
        self.verdicts: dict[str, dict[str, Any]] = {}
        self._anchored: set[str] = set()
        self._shown: list[str] = []

    @property
    def folder(self) -> Path:
        """Where this run's files go."""
        return Path(os.environ.get("EDSF_OUT") or Path("runs") / self.name)

    def _show(self, html: str, role: str = "text") -> None:
        self._shown.append(html)
        # The classes stop MathJax from reading a user's dollar signs.
        display(HTML(f'<div class="edsf-{role} tex2jax_ignore mathjax_ignore">{html}</div>'), metadata={"edsf": role})

    def _anchors(self, items: tuple[str, ...]) -> str:
        new = [item for item in items if item not in self._anchored]
        self._anchored.update(new)
        return "".join(f'<span id="{anchor(item)}"></span>' for item in new)

    def _caption(self, caption: str, items: tuple[str, ...]) -> str:
        source = f"<strong>{title(*items)}.</strong> " if items else ""
        return f'<p class="edsf-caption">{source}{escape(caption)}</p>'

    def say(self, text: str) -> None:
        """A paragraph of plain text, such as a sentence built from results."""
        self._show(f"<p>{escape(text)}</p>")

    def section(self, heading: str) -> None:
        """A heading for `save_page`, which does not see the notebook's Markdown."""
        self._shown.append(f"<h2>{escape(heading)}</h2>")

    def table(self, table: "pd.DataFrame", caption: str, *items: str) -> None:
        """A table, and the ids of the published items that it rebuilds."""
        self._show(self._anchors(items) + self._caption(caption, items) + _html_table(table))

    def figure(self, figure: "Figure", caption: str, alt: str, *items: str) -> None:
        """A figure, and the ids of the published items that it rebuilds."""
        if any(ax.axison and not (ax.get_xlabel() and ax.get_ylabel()) for ax in figure.axes):
            raise ValueError("every axis needs a label")
        figure.savefig(png := io.BytesIO(), format="png", metadata={"Software": None})
        if anchors := self._anchors(items):
            self._show(anchors)
        image = Image(png.getvalue(), alt=alt)
        display(image)
        self._shown.append(f'<img alt="{escape(alt)}" src="data:image/png;base64,{image._repr_png_()[0]}">')
        self._show(self._caption(caption, items))
        for item in items:
            if ITEMS[item]["kind"] == "diagram":
                self.verdicts[item] = {"verdict": "redrawn", "findings": [], "cause": ""}

    def judge(self, item: str, *findings: Finding, cause: str = "") -> None:
        """Give a published item its verdict. `cause` is shown where something is not reproduced."""
        import pandas as pd

        is_statement = ITEMS[item]["kind"] == "statement"
        if all(finding.verdict == "reproduced" for finding in findings):
            cause = ""
        verdict = overall(findings, is_statement)
        if not self.comparable:
            verdict, cause = "not comparable", "This run does not use the published settings."
            findings = tuple(finding._replace(verdict=verdict) for finding in findings)
        self.verdicts[item] = {"verdict": verdict, "findings": [f._asdict() for f in findings], "cause": cause}
        html = f"{self._anchors((item,))}<p><strong>{title(item)}: {verdict}.</strong> {escape(cause)}</p>"
        marks = {"reproduced": "Holds", "differs": "Fails", "not comparable": "Not judged"}
        claims = [
            f"<li>Claim: {escape(f.what)}. <em>{marks[f.verdict]}</em> ({escape(f.ours)}).</li>"
            for f in findings
            if f.interval is None
        ]
        numbers = [
            (f.what, f.published, plus_minus(f.ours, f.interval) if f.interval else short(f.ours), f.verdict)
            for f in findings
            if f.interval is not None
        ]
        html += f"<ul>{''.join(claims)}</ul>" if claims else ""
        html += (
            _html_table(pd.DataFrame(numbers, columns=["number", "published", "ours", "verdict"])) if numbers else ""
        )
        self._show(html, "verdict")

    def save_page(self, path: Path, heading: str, lead: str) -> None:
        """Write all that was shown so far as one HTML file that needs nothing else."""
        head = (
            f'<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{escape(heading)}</title>'
        )
        body = f"<h1>{escape(heading)}</h1><p><strong>{escape(lead)}</strong></p>{''.join(self._shown)}"
        write_atomically(path, f'<!doctype html><html lang="en">{head}<style>{_PAGE_STYLE}</style>{body}</html>')

    def finish(self, answer: str, metrics: dict[str, Any], **trials: "pd.DataFrame") -> None:
        """End the notebook with its answer, which the book moves to the top, and its record."""
        self._show(f"<p>{escape(answer)}</p>", "answer")
        seconds = time.monotonic() - self.started
        # Cached trials took no time now, so their own clocks say what the chapter costs.
        trial_seconds = sum(float(table["seconds"].sum()) for table in trials.values() if "seconds" in table)
        record = {
            "format_version": FORMAT_VERSION,
            "notebook": self.name,
            "parameters": self.parameters,
            "comparable": self.comparable,
            "answer": answer,
            "metrics": {name: float(value) if abs(value) < float("inf") else None for name, value in metrics.items()},
            "trials": {name: json.loads(t.to_json(orient="split", index=False)) for name, t in trials.items()},
            "verdicts": self.verdicts,
            "code": cells_digest(self.namespace.get("In", ())),
            "versions": versions(),
            "hardware": (machine := hardware()),
            "seconds": seconds,
            "trial_seconds": trial_seconds,
        }
        cost = max(seconds, trial_seconds)
        duration = f"{cost / 60:.0f} core-minutes" if cost > 120 else f"{cost:.0f} s"
        rerun = f"Rerun it with <code>edsf run {escape(self.name)}</code>. "
        rerun += f"This run cost {duration} on {escape(machine['processor'])}."
        display({MEDIA_TYPE: record, "text/html": f"<p>{rerun}</p>"}, raw=True)
