"""Finds the table in a CSV, TSV or xlsx file, and returns its cells as text."""

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Collection, Iterable
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

MAX_BYTES = 50_000_000  # of text, or of an unpacked workbook
MAX_ROWS, MAX_COLUMNS = 1_000_000, 20_000
HEADER_WITHIN = 50  # rows
_SPACES = re.compile(r"[^\S\t\n]+")  # of any width; tabs and line breaks may separate items

Names = str | Iterable[str]  # of columns


def tidy(cell: object) -> str:
    return _SPACES.sub(" ", unicodedata.normalize("NFC", str(cell))).strip()


def as_keys(names: Names, header: Collection[str]) -> set[str]:
    """Names in lower case, like those in `header`. A text that is not in `header` may list several, with commas."""
    if isinstance(names, str):
        names = [names] if tidy(names).casefold() in header else names.split(",")
    return {tidy(name).casefold() for name in names} - {""}


def _header_row(rows: Iterable[Iterable], value: Names) -> int | None:
    for number, row in enumerate(islice(rows, HEADER_WITHIN)):
        cells = {tidy(cell).casefold() for cell in row} - {""}
        if len(cells) > MAX_COLUMNS:
            raise ValueError(f"it has {len(cells):,} columns, and the limit is {MAX_COLUMNS:,}")
        if len(cells) > 1 and as_keys(value, cells) & cells:
            return number
    return None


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


def _from_workbook(path: Path, value: Names) -> list[tuple[pd.DataFrame, str]]:
    from openpyxl import load_workbook  # pandas would hide error cells and merged ranges

    with zipfile.ZipFile(path) as archive:
        _refuse_past(sum(entry.file_size for entry in archive.infolist()), MAX_BYTES, "bytes when unpacked")
    found = []
    for sheet in map(_sheet_cells, load_workbook(path, data_only=True).worksheets):
        if (header := _header_row(sheet.itertuples(index=False), value)) is not None:
            found.append((sheet.iloc[header:], "."))
    if len(found) > 1:
        raise ValueError(f"{len(found)} sheets have a {value!r} column; keep one, or save it as CSV")
    return found


def _from_text(path: Path, value: Names, encoding: str) -> list[tuple[pd.DataFrame, str]]:
    text = path.read_text(encoding)
    _refuse_past(text.count("\n") - 1, MAX_ROWS, "rows")
    for separator in ",;\t|":
        header = _header_row(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True), value)
        if header is not None:
            cells = pd.read_csv(
                io.StringIO(text), sep=separator, skiprows=header, header=None, dtype=object,
                na_filter=False, skip_blank_lines=False, skipinitialspace=True,
            )  # fmt: skip
            return [(cells.set_axis(cells.index + header + 1), "," if separator == ";" else ".")]
    return []


def read_cells(path: Path, value: Names, encoding: str) -> tuple[pd.DataFrame, str]:
    """The cells under the header that names `value`, indexed by row number, and the usual decimal mark."""
    _refuse_past(path.stat().st_size, MAX_BYTES, "bytes")
    try:
        found = _from_workbook(path, value) if path.suffix.lower() == ".xlsx" else _from_text(path, value, encoding)
    except UnicodeError:
        raise ValueError("it is not UTF-8 text; save it as CSV UTF-8 or xlsx, or give its encoding") from None
    except (zipfile.BadZipFile, KeyError, csv.Error) as error:
        raise ValueError(f"it is damaged ({error})") from None
    if not found:
        raise ValueError(
            f"no header with a {value!r} column and at least one other is in its first {HEADER_WITHIN} rows "
            "(cells are separated by commas, semicolons, tabs or bars); name the value column with `value`"
        )
    cells, decimal = found[0]
    columns = {}
    for position, (_, column) in enumerate(cells.items()):
        codes, distinct = pd.factorize(column.fillna(""))  # tidy each distinct cell once
        columns[position] = pd.Index([tidy(cell) for cell in distinct], dtype=object)[codes]
    cells = pd.DataFrame(columns, index=cells.index, dtype=object)
    filled = cells != ""
    cells = cells.loc[filled.any(axis=1), filled.any()]
    return cells.iloc[1:].set_axis(list(cells.iloc[0]), axis=1), decimal
