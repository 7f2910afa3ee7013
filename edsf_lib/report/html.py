"""Tables, verdicts and whole pages as HTML. All text is escaped."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from edsf_lib.documents.published import title
from edsf_lib.report.verdicts import Finding
from edsf_lib.runs.intervals import plus_minus, short

_PAGE_STYLE = (
    "body{font:16px/1.5 sans-serif;max-width:50em;margin:2em auto;padding:0 1em}img{max-width:100%}"
    "table{border-collapse:collapse}td,th{padding:.2em .7em;text-align:left;border-bottom:1px solid #ccc}"
)
CHART_TYPE = "application/vnd.vegalite.v5+json"  # JupyterLab shows it without an extension
MINUTES_FROM = 120  # seconds; a longer cost is given in minutes
MARKS = {"reproduced": "Holds", "differs": "Fails", "not comparable": "Not judged"}


def _cell(value: Any) -> str:
    if not isinstance(value, float):
        return escape(str(value))
    if value != value:
        return "–"
    return f"{value:.0f}" if value.is_integer() else short(value)


def table_html(columns: Iterable, rows: Iterable[Iterable]) -> str:
    head = "".join(f"<th>{escape(str(name))}</th>" for name in columns)
    lines = ("".join(f"<td>{_cell(value)}</td>" for value in row) for row in rows)
    body = "".join(f"<tr>{line}</tr>" for line in lines)
    table = f'<table class="table"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
    return f'<div style="overflow-x:auto">{table}</div>'


def image_html(png: bytes, alt: str) -> str:
    return f'<img alt="{escape(alt)}" src="data:image/png;base64,{b64encode(png).decode()}">'


def cost_of(record: dict[str, Any]) -> str:
    """What the run would have taken on one core, with nothing cached."""
    seconds = max(record["seconds"], record["trial_seconds"])
    return f"{seconds / 60:.0f} core-minutes" if seconds > MINUTES_FROM else f"{seconds:.0f} s"


def verdict_html(item: str, verdict: str, cause: str, findings: Sequence[Finding]) -> str:
    html = f"<p><strong>{title(item)}: {verdict}.</strong> {escape(cause)}</p>"
    claims, numbers = [], []
    for found in findings:
        if found.interval is None:
            claims.append(
                f"<li>Claim: {escape(found.what)}. <em>{MARKS[found.verdict]}</em> ({escape(found.ours)}).</li>"
            )
        else:
            ours = plus_minus(found.ours, found.interval) if found.interval else short(found.ours)
            numbers.append((found.what, found.published, ours, found.trials, found.control, found.verdict))
    if claims:
        html += f"<ul>{''.join(claims)}</ul>"
    if numbers:
        html += table_html(["number", "published", "ours", "our trials", "our control", "verdict"], numbers)
    return html


def page_html(heading: str, lead: str, body: str) -> str:
    """A page that needs no other file."""
    head = f'<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{escape(heading)}</title>'
    top = f"<h1>{escape(heading)}</h1><p><strong>{escape(lead)}</strong></p>"
    return f'<!doctype html><html lang="en">{head}<style>{_PAGE_STYLE}</style>{top}{body}</html>'
