"""Sets that are written as names: a list in one column, or a name in each of several."""

import ast
import re
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from edsf_lib.io.columns import refuse, refuse_case_twins, refuse_summaries
from edsf_lib.io.sheets import MAX_COLUMNS, tidy

MAX_CELLS = 200_000_000  # rows times items
SEPARATORS = ";,|\n"
_NOTHING = r"\(?(?i:none|nothing|empty( set)?|null|nan|n/?a|[-–—∅]+)\)?"
_COLLECTION = r"(?:frozenset|set)?[\[({]((?s:.*))[\])}]"  # as Python, NumPy or JSON prints one
_NUMPY_NUMBER = r"np\.\w+\((-?[\d.]+)\)"
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_BETWEEN_QUOTED = re.compile(r"(np\.str_|[\s,()])*")


def _unquoted(inside: str) -> list[str] | None:
    """The names in `'a', 'b'`, or None if it is not written in that way."""
    if not _BETWEEN_QUOTED.fullmatch(_QUOTED.sub("", inside)):
        return None
    return [tidy(ast.literal_eval(name) if "\\" in name else name[1:-1]) for name in _QUOTED.findall(inside)]


def _split(column: pd.Series, text: pd.Series, separator: str | None) -> pd.Series:
    if separator is None:
        used = [mark for mark in SEPARATORS if text.str.contains(mark, regex=False).any()]
        if len(used) > 1:
            raise ValueError(f"the item lists hold both {used[0]!r} and {used[1]!r}; give item_separator")
        if not used:
            refuse(column, text.str.contains(r"[\s+/&]"), "this could be one item or several; give item_separator")
        separator = used[0] if used else SEPARATORS[0]
    return text.str.split(separator, regex=False)


def _lists(column: pd.Series, separator: str | None) -> pd.Series:
    """A list of names for each row."""
    is_nothing = (column == "") | column.str.fullmatch(_NOTHING)
    if not (is_nothing | column.str.fullmatch(_COLLECTION)).all():
        refuse(column, column.str.match(r"(frozenset\()?[\[({]+['\"]"), "this list is not written like the others")
        return _split(column, column, separator)
    inside = column.mask(is_nothing, "").str.replace(r"(?s)^frozenset\((\{.*\})\)$", r"\1", regex=True)
    inside = inside.str.replace(f"^{_COLLECTION}$", r"\1", regex=True)
    if (quoted := inside.map(_unquoted)).notna().all():
        return quoted
    lists = _split(column, inside.str.replace(_NUMPY_NUMBER, r"\1", regex=True), separator)
    return lists.map(lambda names: [name.strip().strip("'\"") for name in names])


def listed_names(column: pd.Series, separator: str | None) -> pd.Series:
    """A name in each entry, indexed by its row. Entries may be blank."""
    return _lists(column, separator).explode().dropna().astype(object).str.strip()


def list_writer(column: pd.Series, separator: str | None) -> Callable[[list[str]], str]:
    """Writes a set in the way that this column lists them."""
    filled = column[(column != "") & ~column.str.fullmatch(_NOTHING)]
    if filled.str.fullmatch(_COLLECTION).all():
        return repr
    mark = separator or next(mark for mark in SEPARATORS if filled.str.contains(mark, regex=False).any())
    return (f"{mark} " if filled.str.contains(f"{mark} ", regex=False).any() else mark).join


def slot_names(columns: Sequence[pd.Series]) -> pd.Series:
    """As `listed_names`, from one name in each cell."""
    names = pd.concat(columns)
    names = names[~names.str.fullmatch(_NOTHING)]
    is_repeat = (names != "") & pd.MultiIndex.from_arrays([names.index, names]).duplicated()
    if is_repeat.any():
        row, name = next(iter(names[is_repeat].items()))
        raise ValueError(f"row {row} holds {name!r} twice, so its cells are neither items' names nor 0/1 marks")
    return names


def as_rows(names: pd.Series, rows: pd.Index) -> pd.DataFrame:
    """0/1 rows. A word such as "none" or "mean" is an item only if some set holds it beside another."""
    names = names[names != ""]
    distinct = pd.Index(names.unique(), dtype=object)
    loners = distinct.difference(names[names.index.duplicated(keep=False)].unique())
    refuse_summaries(names[names.isin(loners)])
    names = names[~names.isin(loners[loners.str.fullmatch(_NOTHING)])]
    codes, items = pd.factorize(names, sort=True)
    refuse_case_twins(items, "items")
    if len(items) > MAX_COLUMNS or len(items) * len(rows) > MAX_CELLS:
        raise ValueError(
            f"it has {len(rows):,} rows of {len(items):,} items, and the limits are "
            f"{MAX_COLUMNS:,} items and {MAX_CELLS:,} rows times items"
        )
    sets = np.zeros((len(rows), len(items)), np.int8)
    sets[rows.get_indexer(names.index), codes] = 1
    return pd.DataFrame(sets, rows, list(items), copy=False)
