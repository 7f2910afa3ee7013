"""A user's table of sets and their values: which column plays which part."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from edsf_lib.io.columns import flags, holds_flags, numbers, refuse, refuse_case_twins, refuse_summaries
from edsf_lib.io.item_names import as_rows, listed_names, slot_names
from edsf_lib.io.sheets import Names, as_keys, read_cells

SHOWN_COLUMNS = 20
_BIDDER = re.compile(r"bidders?([\s_.-]?(id|name|no|number))?")
_ROW_NUMBER = re.compile(r"|#|index|row|unnamed: \d+")
_ID = re.compile(r"(.*[\s_.-])?id|(set|row|bundle|sample)id")
_BOOKKEEPING = re.compile(
    r"(.*[\s_.-])?(weights?|fold|split|train(ing)?|test|valid(ation)?|holdout|outlier"
    r"|rep(licate|eat)?|run|trial|seed|batch|block|group|count)"
)
_SPREADSHEET_ERRORS = ["#N/A", "#REF!", "#DIV/0!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"]


def read_table(
    path: str | Path,
    value: Names = "value",
    *,
    items: Names = (),
    ignore: Names = (),
    decimal: str | None = None,
    item_separator: str | None = None,
    encoding: str = "utf-8-sig",
) -> tuple[pd.DataFrame, pd.Series]:
    """Read a CSV, TSV or xlsx file into a 0/1 DataFrame with a column per item, and a Series of values.

    The file has a column of marks for each item, or a column that lists names, or a name in each of several columns.
    `items` names those columns. With several `value` columns, each measurement gets a row. A `bidder` column becomes
    the index. Columns that are left out are named in `X.attrs["ignored"]`, and a unit such as % in `y.attrs["unit"]`.
    """
    value = value if isinstance(value, str) else list(value)
    try:
        cells, usual_decimal = read_cells(Path(path), value, encoding)
        _, columns = _take([column for _, column in cells.items()], ignore, "ignore")
        _refuse_faults(columns)
        measured, others = _take(columns, value, "value")
        chosen, others = _take(others, items, "items")
        bidders = _bidders(others)
        others = [column for column in others if column is not bidders]
        holders = chosen or _item_columns(others)
        X = _sets(holders, item_separator)
        if not chosen:
            _refuse_shared_ids(others, X, bidders)
        y = _values(measured, decimal, usual_decimal)
        if not holds_flags(holders[0]) and item_separator is None and X.sum(axis=1).max() < 2:
            raise ValueError("no set has two items; list a set's items in one row, and give item_separator")
    except ValueError as error:
        raise ValueError(f"cannot read {Path(path).name}: {str(error).strip()}") from None
    X = X.loc[y.index] if len(measured) > 1 else X
    X.index = y.index = pd.RangeIndex(len(X)) if bidders is None else pd.Index(list(bidders[y.index]), name="bidder")
    used = {column.name for column in [*measured, *holders, bidders] if column is not None}
    X.attrs["ignored"] = [name for name in cells if name not in used]
    return X, y


def read_costs(path: str | Path, decimal: str | None = None, encoding: str = "utf-8-sig") -> dict[str, float]:
    """Read a file with the columns `item` and `cost`."""
    try:
        cells, usual_decimal = read_cells(Path(path), "cost", encoding)
        cells = cells.rename(columns=str.casefold)
        if list(cells).count("item") != 1 or list(cells).count("cost") != 1:
            raise ValueError("it needs one 'item' column and one 'cost' column")
        refuse(cells["item"], cells["item"].duplicated(), "this item is listed twice")
        return dict(zip(cells["item"], numbers(cells["cost"], decimal, usual_decimal)))
    except ValueError as error:
        raise ValueError(f"cannot read {Path(path).name}: {error}") from None


def _key(column: pd.Series) -> str:
    return column.name.casefold()


def _take(columns: list[pd.Series], names: Names, option: str) -> tuple[list[pd.Series], list[pd.Series]]:
    """The columns that an option names, and the rest."""
    keys = set(map(_key, columns))
    wanted = as_keys(names, keys)
    if missing := sorted(wanted - keys):
        known = ", ".join(repr(column.name) for column in columns[:SHOWN_COLUMNS])
        raise ValueError(f"`{option}` names {missing[0]!r}, which is not among the columns {known}")
    return [c for c in columns if _key(c) in wanted], [c for c in columns if _key(c) not in wanted]


def _refuse_faults(columns: list[pd.Series]) -> None:
    keys = pd.Index(list(map(_key, columns)))
    if (repeats := keys.duplicated() & (keys != "")).any():
        raise ValueError(f"the column {columns[repeats.argmax()].name!r} is repeated in the header")
    if not columns or columns[0].empty:
        raise ValueError("there are no rows under the header")


def _bidders(columns: list[pd.Series]) -> pd.Series | None:
    """A column called `bidder` comes before one called `bidder_id`."""
    found = sorted((column for column in columns if _BIDDER.fullmatch(_key(column))), key=lambda c: len(c.name))
    if not found:
        return None
    bidders = found[0]
    refuse_summaries(bidders)
    refuse(bidders, bidders.isin(["", *_SPREADSHEET_ERRORS]), "the bidder is missing")
    refuse_case_twins(bidders.unique(), "bidders")
    return bidders


def _is_label(column: pd.Series) -> bool:
    return any(pattern.fullmatch(_key(column)) for pattern in (_ROW_NUMBER, _ID, _BIDDER))


def _is_text(column: pd.Series) -> bool:
    return not column.str.fullmatch(r"[\d\s.,eE%$€£+-]*").all()


def _item_columns(columns: list[pd.Series]) -> list[pd.Series]:
    """The columns that hold the sets, where the user has not named them."""
    for label in filter(_is_label, columns):
        refuse_summaries(label)
    if lists := [column for column in columns if _key(column) == "items"]:
        if lists[0].str.fullmatch(r"\d+").all() and any(map(holds_flags, columns)):
            raise ValueError(f"{lists[0].name!r} could count the 0/1 columns or list items; put one in `ignore`")
        for column in columns:
            if column is not lists[0]:
                refuse_summaries(column.tail(1))
        return lists
    for column in filter(holds_flags, columns):
        if (_is_label(column) and not column.is_unique) or _BOOKKEEPING.fullmatch(_key(column)):
            raise ValueError(
                f"the 0/1 column {column.name!r} is named like an id or a note: "
                "list it in `ignore`, or name the item columns in `items`"
            )
    candidates = [column for column in columns if not _is_label(column)]
    if not candidates:
        raise ValueError("it names no items")
    if any(map(holds_flags, candidates)) or not (texts := list(filter(_is_text, candidates))):
        flags(candidates)  # so that a stray cell is reported as one, and not taken for a name
        return candidates
    # Slots draw on the same names, which a column of notes does not.
    sharing = pd.concat([column[column != ""].drop_duplicates() for column in texts]).value_counts()
    if len(texts) > 1 and not all(column.isin(sharing.index[sharing > 1]).any() for column in texts):
        raise ValueError(f"the items could be in any of {[column.name for column in texts]}; name them in `items`")
    return texts


def _sets(columns: list[pd.Series], separator: str | None) -> pd.DataFrame:
    is_list = len(columns) == 1 and _key(columns[0]) == "items"
    if not is_list and any(map(holds_flags, columns)):
        return flags(columns)
    for column in columns:
        refuse(column, column.isin(_SPREADSHEET_ERRORS), "this is a spreadsheet's error, not a set")
    names = listed_names(columns[0], separator) if len(columns) == 1 else slot_names(columns)
    if (X := as_rows(names, columns[0].index)).columns.empty:
        raise ValueError("it names no items")
    return X


def _refuse_shared_ids(columns: list[pd.Series], X: pd.DataFrame, bidders: pd.Series | None) -> None:
    """An id that stands on different sets of one bidder is no set's id. It may tell bidders apart, or join rows."""
    for column in columns:
        if _ID.fullmatch(_key(column)) and not _BIDDER.fullmatch(_key(column)) and not column.is_unique:
            sets = [row.tobytes() for row in np.packbits(X.to_numpy(), axis=1)]
            rows = pd.DataFrame({"id": column, "bidder": bidders, "set": sets}).drop_duplicates()
            refuse(
                column,
                rows.duplicated(["id", "bidder"]) & (rows.id != ""),
                "an earlier row has this id and other items. If it names bidders, call the column 'bidder'; "
                "if such rows make one set, list its items in one row; else list it in `ignore`",
            )


def _values(columns: list[pd.Series], decimal: str | None, usual: str) -> pd.Series:
    """Indexed by row number. Among several columns a cell may be blank, but not a whole row."""
    is_missing = pd.concat(columns, axis=1).eq("").all(axis=1)
    refuse(columns[0], is_missing, "the value is missing")
    readings = [numbers(column[column != ""], decimal, usual) for column in columns if (column != "").any()]
    if len(units := {reading.attrs["unit"] for reading in readings}) > 1:
        raise ValueError(f"the value columns have different units: {sorted(units)}")
    values = pd.concat(readings).sort_index(kind="stable").rename(", ".join(column.name for column in columns))
    values.attrs["unit"] = units.pop()
    return values
