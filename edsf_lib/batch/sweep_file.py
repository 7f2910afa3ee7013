"""Reads a sweep file, and checks every run in it before any starts."""

import json
from dataclasses import dataclass
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from edsf_lib.io.notebooks import code_sources, read_notebook
from edsf_lib.runs.digests import cells_digest, digest, file_digest, library_digests, versions
from edsf_lib.runs.parameters import (
    Parameter,
    check_parameters,
    find_notebook,
    parse_parameters,
    parse_yaml,
    read_parameters,
    unknown,
)

MAX_RUNS = 10_000
_KEYS = ("notebook", "profile", "parameters", "grid", "cases", "timeout")


@dataclass(frozen=True)
class Run:
    key: str  # covers code, parameters and input files
    parameters: dict[str, Any]
    inputs: dict[str, str]  # the SHA-256 of each file parameter's contents


@dataclass(frozen=True)
class Sweep:
    notebook: Path
    source: bytes
    library: str  # its digest when the sweep was read
    timeout: float | None
    runs: list[Run]


def library_digest() -> str:
    return digest(library_digests())


def _sections(spec: dict[str, Any]) -> tuple[dict, dict, list[dict]]:
    """The fixed parameters, the grid's axes, and the cases."""
    for key in spec:
        if key not in _KEYS:
            raise unknown("key", key, _KEYS)
    fixed, axes, cases = spec.get("parameters") or {}, spec.get("grid") or {}, spec.get("cases", [{}])
    if not (isinstance(fixed, dict) and isinstance(axes, dict)):
        raise ValueError("'parameters' and 'grid' must each map names to values")
    if not (isinstance(cases, list) and cases and all(isinstance(case, dict) for case in cases)):
        raise ValueError("'cases' must be a list of settings, such as [{a: 1, b: 2}, {a: 3, b: 4}]")
    for name, values in axes.items():
        if not isinstance(values, list) or not values:
            raise ValueError(f"grid entry {name!r} must be a list of values, such as [1, 2]")
        if name in fixed:
            raise ValueError(f"{name!r} is under both 'parameters' and 'grid'")
        if any(name in case for case in cases):
            raise ValueError(f"{name!r} is under both 'cases' and 'grid'")
    if (count := len(cases) * prod(map(len, axes.values()))) > MAX_RUNS:
        raise ValueError(f"the sweep has {count:,} runs, and the limit is {MAX_RUNS:,}")
    return fixed, axes, cases


def read_sweep(path: Path) -> Sweep:
    """Each case is crossed with the grid. Paths in the file are relative to it."""
    spec = parse_yaml(path.read_text("utf-8-sig"))
    if not isinstance(spec, dict) or not isinstance(spec.get("notebook"), str):
        raise ValueError(f"{path} must name a notebook, as in 'notebook: cut'")
    fixed, axes, cases = _sections(spec)
    timeout = Parameter("timeout", 1.0, "; 0.1..1e7").parse(spec["timeout"]) if "timeout" in spec else None
    beside = path.parent / spec["notebook"]
    notebook = find_notebook(beside if beside.is_file() else spec["notebook"])
    declared = read_parameters(notebook)
    files = [name for name, parameter in declared.items() if parameter.is_file]

    def located(given: dict[str, Any]) -> dict[str, Any]:
        return given | {name: path.parent / Path(str(given[name])).expanduser() for name in files if given.get(name)}

    def parsed(given: dict[str, Any]) -> dict[str, Any]:
        return parse_parameters(declared, located(given))

    defaults = {name: file for name in files if isinstance(file := declared[name].default, str) and file}
    fixed = defaults | check_parameters(notebook, located(fixed), spec.get("profile", "paper"))
    points = product(*([(name, parsed({name: value})[name]) for value in values] for name, values in axes.items()))
    settings = [fixed | case | dict(point) for case, point in product(map(parsed, cases), points)]
    paths = {setting[name] for setting in settings for name in files if setting.get(name)}
    contents = {file: file_digest(file) for file in paths}
    source, library = read_notebook(notebook), library_digest()
    code = digest(cells_digest(code_sources(source)), library, versions())
    runs = {}
    for parameters in settings:
        inputs = {name: contents[parameters[name]] for name in files if parameters.get(name)}
        named = {name: (Path(parameters[name]).name, content) for name, content in inputs.items()}
        key = digest(code, sorted((parameters | named).items()))
        runs[key] = Run(key, parameters, inputs)
    return Sweep(notebook, json.dumps(source).encode(), library, timeout, list(runs.values()))
