"""Writes new sets in the shape of a user's table, so that they can be filled in and pasted under it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from edsf_lib.io.files import write_csv

Writer = Callable[[list[str]], dict[str, str]]  # from a set's items to its cells


def in_marks(columns: list[str], yes: str, no: str) -> Writer:
    return lambda items: dict.fromkeys(columns, no) | dict.fromkeys(items, yes)


def in_list(column: str, join: Callable[[list[str]], str]) -> Writer:
    return lambda items: {column: join(items)}


def in_slots(columns: list[str]) -> Writer:
    """A set with more items than there are slots gets further columns."""
    return lambda items: dict(zip(chain(columns, (f"{columns[-1]} + {extra}" for extra in count(1))), items))


@dataclass
class Layout:
    header: list[str]
    cells: Writer
    bidder_column: str | None = None
    separator: str = ","

    def write(self, sets: Iterable[tuple[str, list[str]]], path: Path) -> None:
        """A row for each pair of a bidder and a set. Every other cell is blank."""
        rows = [
            self.cells(items) | ({self.bidder_column: bidder} if self.bidder_column else {}) for bidder, items in sets
        ]
        write_csv(rows, path, self.header, self.separator)
