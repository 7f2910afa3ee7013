"""Finds the table in a CSV, TSV or xlsx file, and returns its cells as text."""

import csv
import io
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

MAX_BYTES = 50_000_000  # of text, or of an unpacked workbook
MAX_ROWS, MAX_COLUMNS = 1_000_000, 20_000
HEADER_WITHIN = 50  # rows
SEPARATORS = ",;\t|"
_SPACES = re.compile(r"[^\S\t\n]+")  # of any width; tabs and line breaks may separate items

Names = str | Iterable[str]  # of columns


def tidy(cell: object) -> str:
    return _SPACES.sub(" ", unicodedata.normalize("NFC", str(cell))).strip()


def as_keys(names: Names, header: Collection[str]) -> set[str]:
    """Names in lower case, like those in `header`. A text that is not in `header` may list several, with commas."""
    if isinstance(names, str):
        names = [names] if tidy(names).casefold() in header else names.split(",")
    return {tidy(name).casefold() for name in names} - {""}


def _header_row(rows: Iterable[Iterable], value: Names | None) -> int | None:
    if value is None:
        return _fullest_row(rows)
    for number, row in enumerate(islice(rows, HEADER_WITHIN)):
        cells = {tidy(cell).casefold() for cell in row} - {""}
        if len(cells) > MAX_COLUMNS:
            raise ValueError(f"it has {len(cells):,} columns, and the limit is {MAX_COLUMNS:,}")
        if len(cells) > 1 and as_keys(value, cells) & cells:
            return number
    return None


def _fullest_row(rows: Iterable[Iterable]) -> int | None:
    """The header of a table that need not have any one column. Only its first cell may be blank."""
    filled = [[bool(tidy(cell)) for cell in row] for row in islice(rows, HEADER_WITHIN)]
    counts = [sum(row[1:]) for row in filled]
    return counts.index(max(counts)) if any(counts) else None


def _likeliest_separator(text: str) -> str:
    """The one that gives most rows the same number of cells."""

    def agreement(separator: str) -> int:
        widths = map(len, islice(csv.reader(io.StringIO(text), delimiter=separator), HEADER_WITHIN))
        return max(Counter(width for width in widths if width > 1).values(), default=0)

    return max(SEPARATORS, key=agreement)


def usual_decimal(separator: str) -> str:
    return "," if separator == ";" else "."


def _refuse_past(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise ValueError(f"it has {amount:,} {what}, and the limit is {limit:,}")


def _sheet_cells(sheet: Any) -> pd.DataFrame:
    """Every cell of a merged range gets the range's text."""
    _refuse_past(sheet.max_row * sheet.max_column, MAX_BYTES, "cells")
    cells = pd.DataFrame([["" if cell is None else str(cell) for cell in row] for row in sheet.values], dtype=object)
    for merged in sheet.merged_cells.ranges:
        top, left = merged.min_row - 1, merged.min_col - 1
        cells.iloc[top : merged.max_row, left : merged.max_col] = cells.iat[top, left]
    return cells.set_axis(cells.index + 1)


def _from_workbook(path: Path, value: Names | None) -> list[tuple[pd.DataFrame, str]]:
    from openpyxl import load_workbook  # pandas would hide error cells and merged ranges

    with zipfile.ZipFile(path) as archive:
        _refuse_past(sum(entry.file_size for entry in archive.infolist()), MAX_BYTES, "bytes when unpacked")
    found = []
    for sheet in map(_sheet_cells, load_workbook(path, data_only=True).worksheets):
        if (header := _header_row(sheet.itertuples(index=False), value)) is not None:
            found.append((sheet.iloc[header:], ","))
    if len(found) > 1:
        what = "a table" if value is None else f"a {value!r} column"
        raise ValueError(f"{len(found)} sheets have {what}; keep one, or save it as CSV")
    return found


def _from_text(path: Path, value: Names | None, encoding: str) -> list[tuple[pd.DataFrame, str]]:
    text = path.read_text(encoding)
    _refuse_past(text.count("\n") - 1, MAX_ROWS, "rows")
    for separator in _likeliest_separator(text) if value is None else SEPARATORS:
        header = _header_row(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True), value)
        if header is not None:
            cells = pd.read_csv(
                io.StringIO(text), sep=separator, skiprows=header, header=None, dtype=object,
                na_filter=False, skip_blank_lines=False, skipinitialspace=True,
            )  # fmt: skip
            return [(cells.set_axis(cells.index + header + 1), separator)]
    return []


def read_cells(path: Path, value: Names | None, encoding: str) -> tuple[pd.DataFrame, str]:
    """The cells under the header that names `value`, if that is given, indexed by row number. And their separator."""
    _refuse_past(path.stat().st_size, MAX_BYTES, "bytes")
    try:
        found = _from_workbook(path, value) if path.suffix.lower() == ".xlsx" else _from_text(path, value, encoding)
    except UnicodeError:
        raise ValueError("it is not UTF-8 text; save it as CSV UTF-8 or xlsx, or give its encoding") from None
    except (zipfile.BadZipFile, KeyError, csv.Error) as error:
        raise ValueError(f"it is damaged ({error})") from None
    if not found and value is None:
        raise ValueError("it has no header with two or more columns, separated by commas, semicolons, tabs or bars")
    if not found:
        raise ValueError(
            f"no header with a {value!r} column and at least one other is in its first {HEADER_WITHIN} rows "
            "(cells are separated by commas, semicolons, tabs or bars); name the value column with `value`"
        )
    cells, separator = found[0]
    _refuse_past(cells.shape[1] - 1, MAX_COLUMNS, "columns after the first")
    columns = {}
    for position, (_, column) in enumerate(cells.items()):
        codes, distinct = pd.factorize(column.fillna(""))  # tidy each distinct cell once
        columns[position] = pd.Index([tidy(cell) for cell in distinct], dtype=object)[codes]
    cells = pd.DataFrame(columns, index=cells.index, dtype=object)
    filled = cells != ""
    cells = cells.loc[filled.any(axis=1), filled.any()]
    return cells.iloc[1:].set_axis(list(cells.iloc[0]), axis=1), separator
