"""Digests of code, so that changed code never meets an old result. Comments and layout do not count."""

import ast
import dis
import hashlib
import sys
import time
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from edsf_lib.shipped import PACKAGE

LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "torch", "networkx", "numba")
_IMPORTED_AT = time.time()
_GLOBAL_READS = ("LOAD_GLOBAL", "LOAD_NAME")


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


@cache
def versions() -> dict[str, str]:
    return {"python": sys.version.split()[0]} | {name: version(name) for name in LIBRARIES}


def syntax_of(source: str) -> str:
    """The syntax tree of source code, without docstrings or signatures' types."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            del node.body[0]
        if isinstance(node, ast.FunctionDef):
            node.returns = None
        if isinstance(node, ast.arg):
            node.annotation = None
    return ast.dump(tree)


def _read_module(name: str) -> tuple[str, list[str]]:
    """The digest of one of the library's modules, and the library's modules that it imports."""
    path = PACKAGE.joinpath(*name.split(".")[1:])
    if path.is_dir():  # a package gives access to all that is in it
        files = sorted(file for file in path.rglob("*.py") if file.stem != "__init__")
        return "", [".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts) for file in files]
    path = path.with_suffix(".py")
    # This process would run the old code and a new worker the new, under one key.
    if _IMPORTED_AT < path.stat().st_mtime <= time.time():
        raise RuntimeError(f"{name} changed after it was imported; restart the kernel or the command")
    return _parse_module(path.read_text("utf-8"))


@cache
def _parse_module(source: str) -> tuple[str, list[str]]:
    imported = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and (module := node.module or "").startswith("edsf_lib"):
            folder = PACKAGE.joinpath(*module.split(".")[1:])
            imported += [f"{module}.{a.name}" if (folder / f"{a.name}.py").exists() else module for a in node.names]
    return digest(syntax_of(source)), imported


def library_digest(module: str = "edsf_lib") -> str:
    """Covers a module of the library and all that it imports from the library."""
    seen, waiting = {}, [module]
    while waiting:
        if (name := waiting.pop()) not in seen:
            seen[name], imported = _read_module(name)
            waiting += imported
    return digest(sorted(seen.items()))


def _module_digest(name: str) -> str:
    if name.partition(".")[0] == "edsf_lib":
        return library_digest(name)
    file = getattr(sys.modules.get(name), "__file__", None)
    release = getattr(sys.modules.get(name.partition(".")[0]), "__version__", None)
    return digest(name, release or (file and Path(file).read_bytes()))


def _code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_objects(constant)


def fingerprint(value: Any, parents: tuple = ()) -> str:
    """Covers a value or, for a notebook's function, its code and every global, default and closure it reads."""
    import joblib

    if any(value is parent for parent in parents):
        return "recursion"

    def of(*inner: Any) -> list[str]:
        return [fingerprint(entry, (*parents, value)) for entry in inner]

    if isinstance(value, ModuleType):
        return _module_digest(value.__name__)
    if isinstance(value, dict):
        return digest("dict", of(*value.items()))
    if isinstance(value, list | tuple):
        return digest(type(value).__name__, of(*value))
    if isinstance(value, set | frozenset):
        return digest("set", sorted(of(*value)))
    if isinstance(value, FunctionType | type):
        home = sys.modules.get(value.__module__)
        if value.__module__ != "__main__" and getattr(home, name := value.__qualname__, None) is value:
            return digest(name, _module_digest(value.__module__))
    if isinstance(value, type):
        members = [member for name, member in vars(value).items() if callable(member) or name[0] != "_"]
        return digest(of(*value.__bases__, *members))
    if isinstance(value, FunctionType):
        codes = list(_code_objects(value.__code__))
        names = sorted({name for code in codes for name in code.co_names})
        constants = [c for code in codes for c in code.co_consts if not isinstance(c, CodeType)]
        loads = {op.argval for code in codes for op in dis.get_instructions(code) if op.opname in _GLOBAL_READS}
        reads = {name: value.__globals__[name] for name in sorted(loads) if name in value.__globals__}
        closure = [cell.cell_contents for cell in value.__closure__ or ()]
        imports = [library_digest() for name in names if name.startswith("edsf_lib")]
        body = [(code.co_code, code.co_names, code.co_varnames) for code in codes]
        return digest(body, imports, of(constants, reads, closure, value.__defaults__, value.__kwdefaults__))
    if type(value).__module__.partition(".")[0] in ("__main__", "edsf_lib", "functools"):
        return digest(of(type(value), value.__reduce_ex__(2)[1:3]))
    return joblib.hash(value)


def cells_digest(sources: Iterable[str]) -> str:
    """Covers a notebook's code cells, in order."""
    from IPython.core.inputtransformer2 import TransformerManager

    as_python = TransformerManager().transform_cell  # cells may hold magics
    return digest([syntax_of(as_python(source)) for source in sources if source.strip()])
