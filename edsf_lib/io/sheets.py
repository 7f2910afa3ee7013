"""Finds the table in a CSV, TSV or xlsx file, and returns its cells as text."""

import csv
import io
import unicodedata
import zipfile
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import pandas as pd

MAX_BYTES = 50_000_000  # of text, or of an unpacked workbook
MAX_ROWS, MAX_COLUMNS = 1_000_000, 20_000
HEADER_WITHIN = 50  # rows


def tidy(cell: object) -> str:
    return unicodedata.normalize("NFC", str(cell)).strip()


def _header_row(rows: Iterable[Iterable], value: str) -> int | None:
    for number, row in enumerate(islice(rows, HEADER_WITHIN)):
        cells = [name for cell in row if (name := tidy(cell).casefold())]
        if len(cells) > MAX_COLUMNS:
            raise ValueError(f"it has {len(cells):,} columns, and the limit is {MAX_COLUMNS:,}")
        if len(cells) > 1 and tidy(value).casefold() in cells:
            return number
    return None


def _refuse_past(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise ValueError(f"it has {amount:,} {what}, and the limit is {limit:,}")


def _from_workbook(path: Path, value: str) -> list[tuple[pd.DataFrame, str]]:
    with zipfile.ZipFile(path) as archive:
        _refuse_past(sum(entry.file_size for entry in archive.infolist()), MAX_BYTES, "bytes when unpacked")
    found = []
    for sheet in pd.read_excel(path, sheet_name=None, header=None, dtype=str, na_filter=False).values():
        if (header := _header_row(sheet.itertuples(index=False), value)) is not None:
            found.append((sheet.set_axis(sheet.index + 1).iloc[header:], "."))
    if len(found) > 1:
        raise ValueError(f"{len(found)} sheets have a {value!r} column; keep one, or save it as CSV")
    return found


def _from_text(path: Path, value: str, encoding: str) -> list[tuple[pd.DataFrame, str]]:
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


def read_cells(path: Path, value: str, encoding: str) -> tuple[pd.DataFrame, str]:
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
