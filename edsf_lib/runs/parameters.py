"""A notebook's parameters: read from its parameters cell, and checked before any kernel starts.

A parameter is a literal with a comment. Its type is the default's or, for None and [], the annotation's.
The comment may end with "; 1..100" (a range), "; one of a, b" or "; a file".
"""

import ast
import difflib
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from edsf_lib.io.notebooks import read_notebook
from edsf_lib.shipped import NOTEBOOKS

PROFILES = ("paper", "quick")
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
_TRUE, _FALSE, _NONE = ("true", "yes", "on", "1"), ("false", "no", "off", "0"), ("none", "null")
_NUMBER = re.compile(r"[+-]?(\d+(_\d+)*\.?\d*|\.\d+)(e[+-]?\d+)?")
_PLAIN_INTEGER = re.compile(r"[+-]?\d+")
_LEADING_ZERO = re.compile(r"0\d")


class RefusedInput(ValueError):
    """A notebook cannot use what it was given. The command line then exits with 2."""


@contextmanager
def checking_input() -> Iterator[None]:
    """In a notebook: a ValueError inside is the input's fault, and not the code's."""
    try:
        yield
    except ValueError as error:
        raise RefusedInput(error) from None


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
class Expression:
    """A default that only running the cell can tell."""

    source: str


@dataclass(frozen=True)
class Parameter:
    name: str
    default: Any
    comment: str
    annotation: str = ""

    @property
    def is_file(self) -> bool:
        return self.comment.endswith("; a file")

    def is_default(self, value: Any) -> bool:
        return isinstance(self.default, Expression) or repr(value) == repr(self.default)

    def parse(self, given: Any) -> Any:
        """The value that `given`, usually text, means for this parameter."""
        if isinstance(self.default, Expression):
            raise ValueError(
                f"parameter {self.name} cannot be set: its default, {self.default.source}, is not a literal"
            )
        try:
            return self._parse(given)
        except ValueError as error:
            raise ValueError(f"parameter {self.name} {error}, got {given!r}") from None

    def _parse(self, given: Any) -> Any:
        if self.default is not None:
            return self._like(self.default, given)
        if str(given).strip().lower() in _NONE:
            return None
        looks_like_list = isinstance(given, list) or str(given).lstrip().startswith("[")
        is_list = "list" in self.annotation or (looks_like_list and not self.annotation and not self.is_file)
        return self._like([] if is_list else None, given)

    def _like(self, example: Any, given: Any) -> Any:
        if isinstance(example, list):
            if isinstance(given, str):
                given = parse_yaml(given if given.lstrip().startswith("[") else f"[{given}]")
            if not isinstance(given, list) or (example and not given):
                raise ValueError(f"must be a list such as {example or [1, 2]}")
            return [self._like(example[0] if example else None, entry) for entry in given]
        return self._allowed(_scalar(self._kind_for(given) if example is None else type(example), given))

    def _kind_for(self, given: Any) -> type:
        """With no default to go by: the annotation's type, or else the one that `given` looks like."""
        words, text = re.findall(r"\w+", self.annotation), str(given).strip().lower()
        if annotated := [kind for kind in (str, float, int, bool) if kind.__name__ in words]:
            return annotated[0]
        if self.is_file or _LEADING_ZERO.match(text):
            return str
        if _NUMBER.fullmatch(text):
            return int if _PLAIN_INTEGER.fullmatch(text) else float
        return bool if text in ("true", "false") else str

    def _allowed(self, value: Any) -> Any:
        """The value, if the comment's rule allows it."""
        rule = self.comment.rpartition("; ")[2]
        if span := re.fullmatch(r"([\d.e+-]+?)\.\.([\d.e+-]+)", rule):
            if isinstance(value, str) or not float(span[1]) <= value <= float(span[2]):
                raise ValueError(f"must be from {span[1]} to {span[2]}")
        elif rule.startswith("one of ") and str(value) not in rule.removeprefix("one of ").split(", "):
            raise ValueError(f"must be {rule}")
        if self.name == "device" and not re.fullmatch(r"cpu|cuda(:\d+)?", str(value)):
            raise ValueError("must be cpu, cuda or cuda:N")
        if not (self.is_file and value):
            return value
        if not (file := Path(value).expanduser()).is_file():
            raise ValueError("must be a file that exists")
        return str(file)


def _scalar(kind: type, given: Any) -> Any:
    text = str(given).strip().lower()
    if not isinstance(given, list | dict):
        if kind is str:
            return str(given)
        if kind is bool and text in _TRUE + _FALSE:
            return text in _TRUE
        if kind is int and _PLAIN_INTEGER.fullmatch(text):
            return int(text)
        if kind in (int, float) and _NUMBER.fullmatch(text):
            number = float(text)
            if math.isfinite(number) and (kind is float or number.is_integer()):
                return kind(number)
    raise ValueError(f"must be {_KINDS.get(kind, 'left at its default')}")


def _default(value: ast.expr) -> Any:
    try:
        return ast.literal_eval(value)
    except ValueError:
        return Expression(ast.unparse(value))


def read_parameters(notebook: Path) -> dict[str, Parameter]:
    """Parsed with ast, because papermill's own inspector drops some annotated lines."""
    found = {}
    for cell in read_notebook(notebook)["cells"]:
        if "parameters" not in cell["metadata"].get("tags", ()):
            continue
        source = "".join(cell["source"])
        for node in ast.parse(source).body:
            match node:
                case ast.Assign([ast.Name(name)], value):
                    annotation = ""
                case ast.AnnAssign(ast.Name(name), kind, ast.expr() as value):
                    annotation = ast.unparse(kind)
                case _:
                    continue
            last_line = source.splitlines()[(node.end_lineno or 1) - 1]
            comment = last_line.encode()[node.end_col_offset :].decode().strip(" #")
            found[name] = Parameter(name, _default(value), comment, annotation)
    return found


def default_files(notebook: Path, declared: Mapping[str, Parameter]) -> dict[str, str]:
    """The full path of each file that a default names beside the notebook."""
    named = {name: p.default for name, p in declared.items() if p.is_file and isinstance(p.default, str)}
    paths = {name: notebook.absolute().parent / Path(file).expanduser() for name, file in named.items()}
    return {name: str(path) for name, path in paths.items() if path.is_file()}


def parse_parameters(declared: Mapping[str, Parameter], given: Mapping[str, Any]) -> dict[str, Any]:
    for name in given:
        if name not in declared:
            raise unknown("parameter", name, declared)
    return {name: declared[name].parse(value) for name, value in given.items()}


def _profile(notebook: Path, profile: str) -> dict[str, Any]:
    if profile not in PROFILES:
        raise unknown("profile", profile, PROFILES)
    if profile == "paper":
        return {}
    overrides = notebook.with_name("quick.yml")
    if not overrides.is_file():
        raise ValueError(f"{notebook.name} has no quick profile: there is no quick.yml beside it")
    return parse_yaml(overrides.read_text("utf-8")).get(notebook.stem, {})


def check_parameters(notebook: Path, given: Mapping[str, Any], profile: str = "paper") -> dict[str, Any]:
    """The default files, the profile's overrides and then the given ones, each parsed and checked."""
    declared = read_parameters(notebook)
    return parse_parameters(declared, default_files(notebook, declared) | _profile(notebook, profile) | dict(given))
