"""Reads a column of text as numbers, or columns of marks as 0 and 1. Columns are indexed by row number."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

SHOWN_CHARACTERS = 40
_UNIT = r"[%$€£¥₹]"
_SUMMARY = r"(?i:(grand |sub ?)?(totals?|sum|average|avg|mean|median):?)"
_TICKS, _CROSSES = set("✓✔√☑✅"), set("x×✗✘❌")
_YES = {"1", "1.0", "1,0", "1.00", "1,00", "true", "t", "yes", "y"} | _TICKS
_NO = {"0", "0.0", "0,0", "0.00", "0,00", "false", "f", "no", "n", "☐"}
_EMOJI_STYLE = "\N{VARIATION SELECTOR-16}"


def refuse(column: pd.Series, bad: pd.Series, why: str) -> None:
    """Raise an error that gives the first bad cell, if there is one."""
    if bad.any():
        row = bad.idxmax()
        raise ValueError(f"row {row}, column {column.name!r} holds {column[row][:SHOWN_CHARACTERS]!r}: {why}")


def refuse_case_twins(names: Iterable[str], what: str) -> None:
    seen: dict[str, str] = {}
    for name in names:
        if seen.setdefault(name.casefold(), name) != name:
            raise ValueError(f"the {what} {seen[name.casefold()]!r} and {name!r} differ only in letter case")


def refuse_summaries(labels: pd.Series) -> None:
    is_summary = labels.isin([label for label in labels.unique() if re.fullmatch(_SUMMARY, label)])
    if is_summary.any():
        raise ValueError(f"row {is_summary.idxmax()} looks like a totals row, which is not a set; remove it")


def _without_unit(column: pd.Series) -> tuple[pd.Series, str]:
    """The first unit found is the column's. Only a zero may go without it."""
    found = re.search(_UNIT, "".join(column))
    if not found:
        return column, ""
    unit = re.escape(found[0])
    bare = column.str.replace(rf"^([+-]?){unit} ?| ?{unit}$", r"\1", regex=True, n=1)
    refuse(column, (bare == column) & (column != "0"), f"it lacks the unit {found[0]} that others have")
    return bare, found[0]


def numbers(column: pd.Series, decimal: str | None, usual: str) -> pd.Series:
    """Read a whole column under the one decimal mark that fits it. Its unit, if any, goes to `attrs`."""
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', got {decimal!r}")
    refuse(column, column == "", "the value is missing")
    text, unit = _without_unit(column.str.replace("\N{MINUS SIGN}", "-"))
    readings = {}
    for mark in [decimal] if decimal else sorted(".,", key=lambda mark: mark != usual):
        grouping = rf"[{'.,'.replace(mark, '')}\s']"
        whole = rf"[1-9]\d{{0,2}}({grouping}\d{{3}})+|\d*"
        fits = text.str.fullmatch(rf"[+-]?({whole})([{mark}]\d*)?([eE][+-]?\d+)?") & text.str.match(r"[^eE]*\d")
        plain = text.where(fits, "nan").str.replace(grouping, "", regex=True).str.replace(mark, ".")
        readings[mark] = pd.to_numeric(plain, errors="coerce").astype(float)
    likeliest = max(readings.values(), key=lambda reading: np.isfinite(reading).sum())
    refuse(column, ~np.isfinite(likeliest), "not a number, or not written like the others")
    if not decimal and all(reading.notna().all() for reading in readings.values()):
        unusual = text.str.contains(".,".replace(usual, ""), regex=False)
        refuse(column, unusual, "its mark could be a decimal or group thousands; give decimal as '.' or ','")
    likeliest.attrs["unit"] = unit
    return likeliest


def _marks(column: pd.Series) -> dict[str, str]:
    """Each distinct cell, and the mark that it stands for."""
    return {cell: cell.casefold().removesuffix(_EMOJI_STYLE) for cell in column.unique()}


def holds_flags(column: pd.Series) -> bool:
    used = set(_marks(column).values()) - {""}
    return bool(used) and used <= _YES | _NO | _CROSSES


def flags(columns: Sequence[pd.Series]) -> pd.DataFrame:
    """A cross means no beside ticks, and otherwise yes. A blank means no unless the table has another way to say it."""
    marks = [_marks(column) for column in columns]
    used = {mark for found in marks for mark in found.values()}
    meaning = dict.fromkeys(_YES, 1) | dict.fromkeys(_NO, 0) | dict.fromkeys(_CROSSES, int(not used & _TICKS))
    if all(meaning.get(mark) != 0 for mark in used):
        meaning[""] = 0
    items = {}
    for column, found in zip(columns, marks):
        read = column.map({cell: meaning.get(mark, -1) for cell, mark in found.items()})
        refuse(column, read < 0, "expected 0/1, yes/no or the like; if this is no item, list it in `ignore`")
        items[column.name] = read.astype(np.int8)
    return pd.DataFrame(items)
