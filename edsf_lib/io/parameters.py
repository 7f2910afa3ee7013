"""A notebook's parameters: read from its parameters cell, and checked before any kernel starts.

A parameter is a literal with a comment. Its type is the default's, and the comment may end with
"; 1..100" (a range), "; one of a, b" or "; a file".
"""

import ast
import difflib
import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from edsf_lib.shipped import NOTEBOOKS

PROFILES = ("paper", "quick")
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def unknown(what: str, name: object, known: Iterable[str]) -> ValueError:
    """An error that names the nearest right spelling."""
    known = list(known)
    nearest = difflib.get_close_matches(str(name).lower(), known, n=1, cutoff=0.4)
    hint = f"Did you mean {nearest[0]!r}? " if nearest else ""
    return ValueError(f"unknown {what} {name!r}. {hint}Known: {', '.join(known) or 'none'}")


def find_notebook(name: str | Path) -> Path:
    """A path to a notebook, or the name of one of the book's."""
    if Path(name).suffix == ".ipynb" and Path(name).is_file():
        return Path(name).resolve()
    shipped = {path.stem: path for path in sorted(NOTEBOOKS.glob("*.ipynb"))}
    if (stem := str(name).removesuffix(".ipynb")) not in shipped:
        raise unknown("notebook", str(name), shipped)
    return shipped[stem]


class _TextLoader(yaml.BaseLoader):
    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping = super().construct_mapping(node, deep)
        if repeated := [key for key, count in Counter(key.value for key, _ in node.value).items() if count > 1]:
            raise ValueError(f"{repeated[0]!r} is given twice")
        return mapping


def parse_yaml(text: str) -> Any:
    """YAML with every scalar left as text, since only the parameter knows whether 007 is a number."""
    try:
        return yaml.load(text, _TextLoader)
    except yaml.YAMLError as error:
        raise ValueError(f"not valid YAML: {error}") from None


@dataclass(frozen=True)
class Parameter:
    name: str
    default: Any
    comment: str

    @property
    def is_file(self) -> bool:
        return self.comment.endswith("; a file")

    def parse(self, given: Any) -> Any:
        """The value that `given`, usually text, means for this parameter."""
        try:
            return self._like(self.default, given)
        except ValueError as error:
            raise ValueError(f"parameter {self.name} {error}, got {given!r}") from None

    def _like(self, example: Any, given: Any) -> Any:
        if isinstance(example, list):
            if isinstance(given, str):
                given = parse_yaml(given if given.lstrip().startswith("[") else f"[{given}]")
            if not isinstance(given, list) or not given:
                raise ValueError(f"must be a list such as {example}")
            return [self._like(example[0], entry) for entry in given]
        value = _scalar(type(example), given)
        rule = self.comment.rpartition("; ")[2]
        if (span := re.fullmatch(r"(\S+?)\.\.(\S+)", rule)) and not float(span[1]) <= value <= float(span[2]):
            raise ValueError(f"must be from {span[1]} to {span[2]}")
        if rule.startswith("one of ") and value not in rule.removeprefix("one of ").split(", "):
            raise ValueError(f"must be {rule}")
        if self.name == "device" and not re.fullmatch(r"cpu|cuda(:\d+)?", value):
            raise ValueError("must be cpu, cuda or cuda:N")
        if self.is_file and value and not Path(value).expanduser().is_file():
            raise ValueError("must be a file that exists")
        return str(Path(value).expanduser()) if self.is_file and value else value


def _scalar(kind: type, given: Any) -> Any:
    text = str(given).strip().lower()
    if not isinstance(given, list | dict):
        if kind is str:
            return str(given)
        if kind is bool and text in ("true", "yes", "on", "1", "false", "no", "off", "0"):
            return text in ("true", "yes", "on", "1")
        if kind is not bool and re.fullmatch(r"[+-]?(\d+(_\d+)*\.?\d*|\.\d+)(e[+-]?\d+)?", text):
            number = float(text)
            if math.isfinite(number) and (kind is float or number.is_integer()):
                return int(text) if kind is int and text.isdigit() else kind(number)
    raise ValueError(f"must be {_KINDS.get(kind, 'left at its default')}")


def read_parameters(notebook: Path) -> dict[str, Parameter]:
    """Parsed with ast, because papermill's own inspector drops some annotated lines."""
    found = {}
    for cell in json.loads(notebook.read_bytes())["cells"]:
        if "parameters" in cell["metadata"].get("tags", ()):
            source = "".join(cell["source"])
            for node in ast.parse(source).body:
                match node:
                    case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                        after = source.splitlines()[(node.end_lineno or 1) - 1].encode()[node.end_col_offset :]
                        found[name] = Parameter(name, ast.literal_eval(value), after.decode().strip(" #"))
    return found


def check_parameters(notebook: Path, given: Mapping[str, Any], profile: str = "paper") -> dict[str, Any]:
    """The profile's overrides and then the given ones, each parsed and checked."""
    if profile not in PROFILES:
        raise unknown("profile", profile, PROFILES)
    declared = read_parameters(notebook)
    if profile == "quick":
        overrides = notebook.with_name("quick.yml")
        if not overrides.is_file():
            raise ValueError(f"{notebook.name} has no quick profile: there is no quick.yml beside it")
        given = {**parse_yaml(overrides.read_text()).get(notebook.stem, {}), **given}
    for name in given:
        if name not in declared:
            raise unknown("parameter", name, declared)
    return {name: declared[name].parse(value) for name, value in given.items()}
