"""What a notebook shows and records: text, tables, figures, verdicts, and its final record."""

import base64
import io
import json
import math
import os
import time
import warnings
from collections.abc import Collection
from html import escape
from pathlib import Path
from typing import Any

from IPython.display import HTML, Image, display
lazy import pandas as pd
lazy from matplotlib.figure import Figure
lazy from vl_convert import vegalite_to_png

from edsf_lib.documents.claims import Claim
from edsf_lib.documents.published import ITEMS, anchor, title
from edsf_lib.io.files import write_atomically
from edsf_lib.io.records import FORMAT_VERSION, MEDIA_TYPE
from edsf_lib.report.html import CHART_TYPE, cost_of, image_html, page_html, table_html, verdict_html
from edsf_lib.report.verdicts import Finding, as_finding, overall
from edsf_lib.runs.digests import library_digests, versions
from edsf_lib.runs.parameters import RefusedInput
from edsf_lib.runs.provenance import hardware, imported_library, own_cells_digest
from edsf_lib.runs.settings import Settings
from edsf_lib.runs.trials import library_used

# Taken once: a kernel goes on running the code that it imported, whatever is edited later.
_LIBRARY = library_digests()


class Chapter:
    """Made just after the parameters cell, as Chapter(name, globals()).

    A run is comparable with the documents if its parameters are the published ones. The seed and
    the device may differ, and the parameters named in `repeats`, which count trials, may be larger.

    >>> chapter = Chapter("mine", {})
    >>> chapter.sentence("the winner", 2 > 1, "Ours wins.")
    'Ours wins.'
    """

    def __init__(self, name: str, namespace: dict[str, Any], repeats: Collection[str] = ()) -> None:
        self.name, self.namespace = name, namespace
        self.started = time.monotonic()
        self.settings = Settings(name, namespace)
        self.comparable = self.settings.are_published(repeats)
        self.verdicts: dict[str, dict[str, Any]] = {}
        self.sentences: dict[str, dict[str, Any]] = {}
        self._anchored: set[str] = set()
        self._shown: list[str] = []

    @property
    def folder(self) -> Path:
        """Where this run's files go."""
        return Path(os.environ.get("EDSF_OUT") or Path("runs") / self.name)

    def clear(self, *patterns: str) -> None:
        """Remove the files that an earlier run left in the folder, so that a failure leaves no old answer."""
        old = [path for pattern in patterns for path in self.folder.glob(pattern)]
        for name, parameter in self.settings.declared.items():
            given = self.namespace[name]
            if parameter.is_file and given and any(path.samefile(given) for path in old):
                raise RefusedInput(f"this run would replace its own {name}, {given}; choose another output folder")
        for path in old:
            path.unlink()

    def refuse_without(self, missing: str, *dependent: str) -> None:
        """These parameters do nothing without the missing one, so setting one is a mistake."""
        if given := [name for name in dependent if name in self.settings.changed]:
            raise RefusedInput(f"{given[0]} does not apply without a {missing}")

    def _show(self, html: str, role: str = "text") -> None:
        self._shown.append(html)
        # The classes stop MathJax from reading a user's dollar signs.
        display(HTML(f'<div class="edsf-{role} tex2jax_ignore mathjax_ignore">{html}</div>'), metadata={"edsf": role})

    def _anchors(self, items: tuple[str, ...]) -> str:
        new = [item for item in items if item not in self._anchored]
        self._anchored.update(new)
        return "".join(f'<span id="{anchor(item)}"></span>' for item in new)

    def _caption(self, caption: str, items: tuple[str, ...]) -> str:
        """Also marks the items that state nothing to judge as redrawn."""
        for item in items:
            if ITEMS[item]["kind"] == "illustration":
                self.verdicts[item] = {"verdict": "redrawn", "findings": [], "cause": ""}
        source = f"<strong>{title(*items)}.</strong> " if items else ""
        return f'<p class="edsf-caption">{source}{escape(caption)}</p>'

    def sentence(self, topic: str, holds: Any, text: str) -> str:
        """`text` if its check holds, and otherwise a notice in its place. Pages quote it as {{ NOTEBOOK: topic }}."""
        if not holds:
            text = f"This run fails the check behind our sentence on {topic}, so that sentence is left out."
        self.sentences[topic] = {"holds": bool(holds), "text": text}
        return text

    def say(self, *sentences: str) -> None:
        """A paragraph of plain text, such as sentences built from results."""
        self._show(f"<p>{escape(' '.join(sentences))}</p>")

    def section(self, heading: str) -> None:
        """A heading for `save_page`, which does not see the notebook's Markdown."""
        self._shown.append(f"<h2>{escape(heading)}</h2>")

    def table(self, table: pd.DataFrame, caption: str, *items: str) -> None:
        """A table, and the ids of the published items that it rebuilds. A named index becomes the first columns."""
        table = table.reset_index(drop=not any(table.index.names))
        self._show(
            self._anchors(items) + self._caption(caption, items) + table_html(table, table.itertuples(index=False))
        )

    def figure(self, figure: Figure, caption: str, alt: str, *items: str) -> None:
        """A figure, and the ids of the published items that it rebuilds."""
        if any(ax.axison and not (ax.get_xlabel() and ax.get_ylabel()) for ax in figure.axes):
            raise ValueError("every axis needs a label")
        png = io.BytesIO()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # in a user's names, which the table beside it spells
            figure.savefig(png, format="png", metadata={"Software": None})
        if anchors := self._anchors(items):
            self._show(anchors)
        display(Image(png.getvalue(), alt=alt))
        self._shown.append(image_html(png.getvalue(), alt))
        self._show(self._caption(caption, items))

    def explore(self, chart: Any, caption: str, alt: str) -> None:
        """An Altair chart that a reader can explore, with a picture of it for where scripts do not run."""
        png = vegalite_to_png(spec := chart.to_dict(), scale=1.3)
        forms = {CHART_TYPE: spec, "image/png": base64.b64encode(png).decode()}
        display(forms, metadata={"image/png": {"alt": alt}}, raw=True)
        self._shown.append(image_html(png, alt))
        self._show(self._caption(caption, ()))

    def judge(self, item: str, *found: Finding | Claim, cause: str = "") -> None:
        """Give a published item its verdict. `cause` is shown where something is not reproduced."""
        findings = [as_finding(one) for one in found]
        verdict = overall(findings, is_statement=ITEMS[item]["kind"] == "statement")
        if verdict in ("reproduced", "verified"):
            cause = ""
        if not self.comparable:
            verdict, cause = "not comparable", "This run does not use the published settings."
            findings = [finding._replace(verdict=verdict) for finding in findings]
        self.verdicts[item] = {"verdict": verdict, "findings": [f._asdict() for f in findings], "cause": cause}
        self._show(self._anchors((item,)) + verdict_html(item, verdict, cause, findings), "verdict")

    def save_page(self, path: Path, heading: str, lead: str) -> None:
        """Write all that was shown so far as one HTML file that needs nothing else."""
        write_atomically(path, page_html(heading, lead, "".join(self._shown)))

    def finish(self, answer: str, metrics: dict[str, Any], **trials: pd.DataFrame) -> None:
        """End the notebook with its answer, which the book moves to the top, and its record."""
        self._show(f"<p>{escape(answer)}</p>", "answer")
        seconds = time.monotonic() - self.started
        # Cached trials took no time now, so their own clocks say what the chapter costs.
        trial_seconds = sum(float(table["seconds"].sum()) for table in trials.values() if "seconds" in table)
        machine = hardware()
        record = {
            "format_version": FORMAT_VERSION,
            "notebook": self.name,
            "parameters": json.loads(json.dumps(self.settings.values, default=repr)),
            "comparable": self.comparable,
            "answer": answer,
            "metrics": {name: float(value) if math.isfinite(value) else None for name, value in metrics.items()},
            "trials": {name: json.loads(t.to_json(orient="split", index=False)) for name, t in trials.items()},
            "verdicts": self.verdicts,
            "sentences": self.sentences,
            "code": own_cells_digest(self.namespace.get("In", ())),
            "library": {name: _LIBRARY.get(name) for name in sorted(imported_library() | library_used)},
            "versions": versions(),
            "hardware": machine,
            "seconds": seconds,
            "trial_seconds": trial_seconds,
        }
        command = f'<code class="tex2jax_ignore mathjax_ignore">{escape(self.settings.rerun_command())}</code>'
        footer = f"<p>Rerun it with {command}. This run cost {cost_of(record)} on {escape(machine['processor'])}.</p>"
        display({MEDIA_TYPE: record, "text/html": footer}, raw=True)
