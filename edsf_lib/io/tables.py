"""A user's table of sets and their values: which column plays which part."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from edsf_lib.io.columns import flags, holds_flags, numbers, refuse, refuse_case_twins, refuse_summaries
from edsf_lib.io.item_names import as_rows, list_writer, listed_names, slot_names
from edsf_lib.io.layout import Layout, in_list, in_marks, in_slots
from edsf_lib.io.sheets import Names, as_keys, read_cells, usual_decimal

SHOWN_COLUMNS = 20
_BIDDER = re.compile(r"bidders?([\s_.-]?(id|name|no|number))?")
_ROW_NUMBER = re.compile(r"|#|index|row|unnamed: \d+")
_ID = re.compile(r"(.*[\s_.-])?id|(set|row|bundle|sample)id")
_RESPONDENT = re.compile(r"(respondent|participant)s?([\s_.-]?(id|name|no|number))?")
_WEIGHT = re.compile(r"weights?|wt|wgt")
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

    >>> pd.DataFrame({"items": ["tea", "tea; milk"], "value": [3, 4]}).to_csv("bundles.csv")
    >>> X, y = read_table("bundles.csv")
    >>> list(X.columns), y.tolist()
    (['milk', 'tea'], [3.0, 4.0])
    """
    options = {"decimal": decimal, "item_separator": item_separator, "encoding": encoding}
    table = read_measurements(path, value, items=items, ignore=ignore, **options)  # type: ignore[arg-type]
    return table.X, table.y


@dataclass
class Table:
    """Sets and a number for each, with what it takes to point into their file, or to write more rows like it."""

    X: pd.DataFrame
    y: pd.Series
    rows: np.ndarray  # the file's row number for each
    layout: Layout
    has_lists: bool = False

    @classmethod
    def of(cls, X: pd.DataFrame, y: pd.Series) -> Table:
        """For data that came from no file."""
        return cls(X, y, np.arange(len(X)) + 2, Layout([*X.columns, y.name], in_marks(list(X.columns), "1", "0")))


@contextmanager
def _naming(path: str | Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"cannot read {Path(path).name}: {str(error).strip()}") from None


def _columns(cells: pd.DataFrame, ignore: Names) -> list[pd.Series]:
    _, columns = _take([column for _, column in cells.items()], ignore, "ignore")
    _refuse_faults(columns)
    return columns


def _left_out(cells: pd.DataFrame, *used: pd.Series | None) -> list[str]:
    names = {column.name for column in used if column is not None}
    return [name for name in cells if name not in names]


def read_measurements(
    path: str | Path,
    value: Names = "value",
    *,
    items: Names = (),
    ignore: Names = (),
    decimal: str | None = None,
    item_separator: str | None = None,
    encoding: str = "utf-8-sig",
) -> Table:
    """As `read_table`."""
    value = value if isinstance(value, str) else list(value)
    with _naming(path):
        cells, separator = read_cells(Path(path), value, encoding)
        measured, others = _take(_columns(cells, ignore), value, "value")
        chosen, others = _take(others, items, "items")
        bidders = _bidders(others)
        others = [column for column in others if column is not bidders]
        holders = chosen or _item_columns(others)
        X = _sets(holders, item_separator)
        if not chosen:
            _refuse_shared_ids(others, X, bidders)
        y = _values(measured, decimal, usual_decimal(separator))
        if not holds_flags(holders[0]) and item_separator is None and X.sum(axis=1).max() < 2:
            raise ValueError("no set has two items; list a set's items in one row, and give item_separator")
    layout = Layout(list(cells), _writer(holders, X, item_separator), getattr(bidders, "name", None), separator)
    rows, X = y.index.to_numpy(), X.loc[y.index] if len(measured) > 1 else X
    X.index = y.index = pd.RangeIndex(len(X)) if bidders is None else pd.Index(list(bidders[y.index]), name="bidder")
    X.attrs["ignored"] = _left_out(cells, *measured, *holders, bidders)
    return Table(X, y, rows, layout, has_lists=len(holders) == 1 and not _are_marks(holders))


def read_survey(
    path: str | Path,
    weight: str = "",
    *,
    items: Names = (),
    ignore: Names = (),
    decimal: str | None = None,
    item_separator: str | None = None,
    encoding: str = "utf-8-sig",
) -> tuple[pd.DataFrame, pd.Series]:
    """Who likes what, one respondent to a row, and their weights: from the column named, or one called weight, or 1."""
    with _naming(path):
        cells, separator = read_cells(Path(path), weight or None, encoding)
        chosen, others = _take(_columns(cells, ignore), items, "items")
        weighed, others = _take(others, [weight] if weight else filter(_WEIGHT.fullmatch, map(_key, others)), "weight")
        if len(weighed) > 1:
            raise ValueError(f"the weights could be in any of {[c.name for c in weighed]}; name one as `weight`")
        holders = chosen or _item_columns([column for column in others if not _RESPONDENT.fullmatch(_key(column))])
        X, weights = _sets(holders, item_separator), pd.Series(1.0, cells.index)
        if not chosen:
            _refuse_repeated_respondents(others)
        for column in weighed:
            weights = numbers(column, decimal, usual_decimal(separator)).rename(column.name)
            refuse(column, weights < 0, "a weight cannot be negative")
        if not weights.sum():
            raise ValueError("every weight is 0")
    X.attrs["ignored"] = _left_out(cells, *weighed, *holders)
    return X, weights


def read_costs(path: str | Path, decimal: str | None = None, encoding: str = "utf-8-sig") -> dict[str, float]:
    """Read a file with the columns `item` and `cost`."""
    with _naming(path):
        cells, separator = read_cells(Path(path), "cost", encoding)
        cells = cells.rename(columns=str.casefold)
        if list(cells).count("item") != 1 or list(cells).count("cost") != 1:
            raise ValueError("it needs one 'item' column and one 'cost' column")
        refuse(cells["item"], cells["item"].duplicated(), "this item is listed twice")
        return dict(zip(cells["item"], numbers(cells["cost"], decimal, usual_decimal(separator))))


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


def _are_marks(columns: list[pd.Series]) -> bool:
    return [_key(column) for column in columns] != ["items"] and any(map(holds_flags, columns))


def _writer(columns: list[pd.Series], X: pd.DataFrame, separator: str | None) -> Callable:
    """Writes a set as the cells that these columns would hold."""
    names = [column.name for column in columns]
    if not _are_marks(columns):
        return in_list(names[0], list_writer(columns[0], separator)) if len(names) == 1 else in_slots(names)
    marks = {1: "1", 0: "0"}
    for column in columns[:SHOWN_COLUMNS]:
        bits = X[column.name].drop_duplicates()
        marks |= dict(zip(bits, column[bits.index]))
    return in_marks(names, marks[1], marks[0])


def _sets(columns: list[pd.Series], separator: str | None) -> pd.DataFrame:
    if _are_marks(columns):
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


def _refuse_repeated_respondents(columns: list[pd.Series]) -> None:
    for column in columns:
        if _ID.fullmatch(_key(column)) or _RESPONDENT.fullmatch(_key(column)):
            refuse_summaries(column)
            why = "an earlier row has it too. Give each respondent one row, or list this column in `ignore`"
            refuse(column, column.duplicated() & (column != ""), why)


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
