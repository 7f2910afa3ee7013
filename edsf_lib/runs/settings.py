"""The parameters of the notebook that this kernel is running."""

import json
import os
import shlex
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import yaml

from edsf_lib.runs.parameters import Parameter, default_files, read_parameters
from edsf_lib.shipped import NOTEBOOKS

FREE = ("seed", "device")  # they may differ in a run that is comparable


def _candidates(name: str, namespace: dict[str, Any]) -> Iterator[Path]:
    """Where the running notebook may be, best evidence first."""
    if source := os.environ.get("EDSF_SOURCE"):
        yield Path(source)
    chapter = NOTEBOOKS / f"{name}.ipynb"
    if chapter.is_file() and set(read_parameters(chapter)) <= set(namespace):
        yield chapter  # a reader's copy is held to the book's defaults
    if session := os.environ.get("JPY_SESSION_NAME"):
        yield from (Path(session), Path(Path(session).name))
    yield Path(f"{name}.ipynb")


def _as_argument(value: Any) -> str:
    return shlex.quote(value if isinstance(value, str) else json.dumps(value, default=str, ensure_ascii=False))


class Settings:
    """Checks the parameters in a notebook's namespace, and gives them their proper types there."""

    def __init__(self, name: str, namespace: dict[str, Any]) -> None:
        paths = (path for path in _candidates(name, namespace) if path.suffix == ".ipynb" and path.is_file())
        self.name, self.path = name, next(paths, None)
        declared = read_parameters(self.path) if self.path else {}
        self.declared: dict[str, Parameter] = {key: p for key, p in declared.items() if key in namespace}
        # A sweep runs copies of the notebook and its files.
        self._originals: dict[str, str] = json.loads(os.environ.get("EDSF_ORIGINALS", "{}"))
        beside = default_files(Path(self._original(str(self.path))), self.declared)
        self.values: dict[str, Any] = {}
        self.changed: dict[str, Any] = {}
        for key, parameter in self.declared.items():
            if parameter.is_default(namespace[key]):
                self.values[key] = namespace[key]
                namespace[key] = beside.get(key, namespace[key])
                continue
            namespace[key] = parameter.parse(namespace[key])  # plain papermill passes `false` as a truthy string
            value = self._original(namespace[key]) if parameter.is_file else namespace[key]
            if parameter.is_default(value) or value == beside.get(key, parameter.default):
                self.values[key] = parameter.default
            else:
                self.values[key] = self.changed[key] = value

    def _original(self, path: str) -> str:
        return self._originals.get(path, path)

    def are_published(self, repeats: Collection[str]) -> bool:
        """Are these the book's settings, or else the defaults, apart from the seed, the device and more `repeats`?"""
        defaults = {key: parameter.default for key, parameter in self.declared.items()}
        published = defaults | yaml.safe_load((NOTEBOOKS / "published.yml").read_bytes()).get(self.name, {})
        return all(
            key in FREE or value == published[key] or (key in repeats and value > published[key])
            for key, value in (defaults | self.changed).items()
        )

    def rerun_command(self) -> str:
        source = Path(self._original(str(self.path))) if self.path else Path(f"{self.name}.ipynb")
        notebook = source.stem if source.parent == NOTEBOOKS else shlex.quote(str(source))
        options = [f"-p {key} {_as_argument(value)}" for key, value in self.changed.items()]
        return " ".join(["edsf run", notebook, *options])
