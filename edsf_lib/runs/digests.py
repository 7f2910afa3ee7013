"""Digests of source code. Comments, layout and docstrings do not count, and nor does the version of Python."""

import ast
import hashlib
import sys
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from edsf_lib.shipped import PACKAGE, ROOT

LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "torch", "networkx", "numba")
DIGEST_LENGTH = 20
_DOCUMENTED = ast.Module | ast.ClassDef | ast.FunctionDef


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:DIGEST_LENGTH]


def file_digest(path: str | Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def versions() -> dict[str, str]:
    return {"python": sys.version.split()[0]} | {name: version(name) for name in LIBRARIES}


def _outline(node: Any) -> Any:
    """A syntax tree as nested lists. `ast.dump` would differ between versions, which add empty fields and pieces."""
    if isinstance(node, list):
        return [_outline(entry) for entry in node]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if not isinstance(node, ast.AST):
        return node
    fields = dict(ast.iter_fields(node))
    if isinstance(node, _DOCUMENTED) and ast.get_docstring(node) is not None:
        fields["body"] = node.body[1:]
    if isinstance(node, ast.JoinedStr):
        fields["values"] = [piece for piece in node.values if getattr(piece, "value", None) != ""]
    return [type(node).__name__, *((name, _outline(value)) for name, value in sorted(fields.items()) if value)]


@cache
def code_digest(source: str) -> str:
    try:
        return digest(_outline(ast.parse(source)))
    except SyntaxError:  # code that is being edited has changed, too
        return digest(source)


def cells_digest(sources: Iterable[str]) -> str:
    """Covers a notebook's code cells, in order."""
    return digest([code_digest(_as_python(source)) for source in sources if source.strip()])


def _as_python(cell: str) -> str:
    try:
        ast.parse(cell)
        return cell
    except SyntaxError:  # it may hold magics
        from IPython.core.inputtransformer2 import TransformerManager

        return TransformerManager().transform_cell(cell)


def library_name(path: str | Path) -> str | None:
    """The name of a file of the library, such as "solvers/milp.py", or None for any other."""
    path = Path(path)
    is_shipped_page = PACKAGE.parent != ROOT and path.is_relative_to(ROOT)
    if path.is_relative_to(PACKAGE) and path.suffix in (".py", ".json") and not is_shipped_page:
        return path.relative_to(PACKAGE).as_posix()
    return None


def library_file_digest(name: str) -> str | None:
    path = PACKAGE / name
    if not path.is_file():
        return None
    text = path.read_text("utf-8")
    return code_digest(text) if path.suffix == ".py" else digest(text)


def library_digests() -> dict[str, str | None]:
    """The digest of each file of the library, as it is on disk now."""
    names = filter(None, map(library_name, PACKAGE.rglob("*")))
    return {name: library_file_digest(name) for name in sorted(names)}
