"""A user's table of sets and their values."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from edsf_lib.io.sheets import MAX_COLUMNS, read_cells, tidy

MAX_CELLS = 200_000_000  # rows times items
_FLAGS = dict.fromkeys(["1", "1.0", "1,0", "1.00", "1,00", "true", "yes"], 1)
_FLAGS |= dict.fromkeys(["0", "0.0", "0,0", "0.00", "0,00", "false", "no"], 0)
_ID_NAME = re.compile(r"|#|index|row|unnamed: \d+|(.*[\s_.-])?id|(set|row|bundle|sample)id")


def read_table(
    path: str | Path,
    value: str = "value",
    *,
    ignore: Iterable[str] = (),
    decimal: str | None = None,
    item_separator: str | None = None,
    encoding: str = "utf-8-sig",
) -> tuple[pd.DataFrame, pd.Series]:
    """Read a CSV, TSV or xlsx file into a 0/1 DataFrame with a column per item, and a Series of values.

    The file has a column per item (0/1, true/false, yes/no), or an `items` column that lists names.
    A `bidder` column becomes the index. Id columns and those in `ignore` are left out, and named in
    `X.attrs["ignored"]`. Give `decimal` or `item_separator` when an error says the file is ambiguous.
    """
    try:
        cells, usual_decimal = read_cells(Path(path), value, encoding)
        skipped = {tidy(name).casefold() for name in ([ignore] if isinstance(ignore, str) else ignore)}
        ignored = [name for name in cells if name.casefold() in skipped]
        cells = cells.drop(columns=ignored)
        keys = pd.Index([name.casefold() for name in cells])
        if (repeats := keys.duplicated() & (keys != "")).any():
            raise ValueError(f"the column {cells.columns[repeats][0]!r} is repeated in the header")
        if cells.empty:
            raise ValueError("there are no rows under the header")
        if cells.iloc[-1].str.fullmatch(r"(?i)(grand )?(total|sum):?").any():
            raise ValueError(f"row {cells.index[-1]} looks like a totals row, which is not a set; remove it")
        roles = (tidy(value).casefold(), "items", "bidder")
        values, lists, bidders = (cells.loc[:, keys == key].iloc[:, 0] if key in keys else None for key in roles)
        if values is None:
            raise ValueError(f"the value column {value!r} cannot be ignored")
        y = _numbers(values, decimal, usual_decimal)
        others = [column for _, column in cells.loc[:, ~keys.isin(roles)].items()]
        X = _item_columns(others) if lists is None else _item_lists(lists, others, item_separator)
        if X.columns.empty:
            raise ValueError("it names no items")
        if bidders is not None:
            _refuse(bidders, bidders == "", "the bidder is missing")
            _refuse_case_twins(bidders.unique(), "bidders")
    except ValueError as error:
        raise ValueError(f"cannot read {Path(path).name}: {str(error).strip()}") from None
    X.index = y.index = pd.RangeIndex(len(X)) if bidders is None else pd.Index(list(bidders), name="bidder")
    X.attrs["ignored"] = ignored + [c.name for c in others if lists is not None or c.name not in X]
    return X, y


def read_costs(path: str | Path, decimal: str | None = None, encoding: str = "utf-8-sig") -> dict[str, float]:
    """Read a file with the columns `item` and `cost`."""
    try:
        cells, usual_decimal = read_cells(Path(path), "cost", encoding)
        cells = cells.rename(columns=str.casefold)
        if list(cells).count("item") != 1 or list(cells).count("cost") != 1:
            raise ValueError("it needs one 'item' column and one 'cost' column")
        _refuse(cells["item"], cells["item"].duplicated(), "this item is listed twice")
        return dict(zip(cells["item"], _numbers(cells["cost"], decimal, usual_decimal)))
    except ValueError as error:
        raise ValueError(f"cannot read {Path(path).name}: {error}") from None


def _refuse(column: pd.Series, bad: pd.Series, why: str) -> None:
    if bad.any():
        row = bad.idxmax()
        raise ValueError(f"row {row}, column {column.name!r} holds {column[row][:40]!r}: {why}")


def _refuse_case_twins(names: Iterable[str], what: str) -> None:
    seen: dict[str, str] = {}
    for name in names:
        if seen.setdefault(name.casefold(), name) != name:
            raise ValueError(f"the {what} {seen[name.casefold()]!r} and {name!r} differ only in letter case")


def _numbers(column: pd.Series, decimal: str | None, usual: str) -> pd.Series:
    """Read a whole column under the one decimal mark that fits it."""
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', got {decimal!r}")
    _refuse(column, column == "", "the value is missing")
    text, readings = column.str.replace("\N{MINUS SIGN}", "-"), {}
    for mark in [decimal] if decimal else sorted(".,", key=lambda mark: mark != usual):
        grouping = rf"[{'.,'.replace(mark, '')}\s']"
        whole = rf"[1-9]\d{{0,2}}({grouping}\d{{3}})+|\d*"
        fits = text.str.fullmatch(rf"[+-]?({whole})([{mark}]\d*)?([eE][+-]?\d+)?") & text.str.match(r"[^eE]*\d")
        plain = text.where(fits, "nan").str.replace(grouping, "", regex=True).str.replace(mark, ".")
        readings[mark] = pd.to_numeric(plain, errors="coerce").astype(float)
    likeliest = max(readings.values(), key=lambda numbers: np.isfinite(numbers).sum())
    _refuse(column, ~np.isfinite(likeliest), "not a number, or not written like the others")
    if not decimal and all(numbers.notna().all() for numbers in readings.values()):
        unusual = text.str.contains(".,".replace(usual, ""), regex=False)
        _refuse(column, unusual, "its mark could be a decimal or group thousands; give decimal as '.' or ','")
    return likeliest.rename(column.name)


def _flags(column: pd.Series) -> pd.Series:
    return column.map({cell: _FLAGS.get(cell.casefold(), -1) for cell in column.unique()})


def _item_columns(columns: list[pd.Series]) -> pd.DataFrame:
    items = {}
    for column in columns:
        flags = _flags(column)
        if not _ID_NAME.fullmatch(column.name.casefold()):
            _refuse(column, flags < 0, "expected 0/1, true/false or yes/no; if this is no item, list it in `ignore`")
            items[column.name] = flags.astype(np.int8)
        elif (flags >= 0).all() and not column.is_unique:
            raise ValueError(f"the 0/1 column {column.name!r} is named like an id: rename it, or list it in `ignore`")
    return pd.DataFrame(items)


def _item_lists(column: pd.Series, others: list[pd.Series], separator: str | None) -> pd.DataFrame:
    if column.str.fullmatch(r"\d+").all() and any((_flags(other) >= 0).all() for other in others):
        raise ValueError(f"{column.name!r} could count the 0/1 columns or list items; put one or the other in `ignore`")
    bracketed = column.str.fullmatch(r"\[.*\]|\{.*\}").all()  # lists as Python or JSON prints them
    text = column.str[1:-1] if bracketed else column
    if separator is None:
        used = [mark for mark in ";,|\n" if text.str.contains(mark, regex=False).any()]
        if len(used) > 1:
            raise ValueError(f"the item lists hold both {used[0]!r} and {used[1]!r}; give item_separator")
        if not used:
            _refuse(column, text.str.contains(r"[\s+/&]"), "this could be one item or several; give item_separator")
        separator = used[0] if used else ";"
    names = text.reset_index(drop=True).str.split(separator, regex=False).explode().str.strip()
    names = names.str.strip("'\"") if bracketed else names
    names = names[names != ""]
    codes, distinct = pd.factorize(names, sort=True)
    _refuse_case_twins(distinct, "items")
    if len(distinct) > MAX_COLUMNS or len(distinct) * len(column) > MAX_CELLS:
        raise ValueError(
            f"it has {len(column):,} rows of {len(distinct):,} items, and the limits are "
            f"{MAX_COLUMNS:,} items and {MAX_CELLS:,} rows times items"
        )
    rows = np.zeros((len(column), len(distinct)), np.int8)
    rows[names.index, codes] = 1
    return pd.DataFrame(rows, columns=list(distinct), copy=False)
