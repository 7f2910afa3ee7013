"""What a trial can read apart from its parcel, and the present state of each such input."""

import os
import site
import sys
import sysconfig
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from edsf_lib.runs.digests import digest, file_digest, library_file_digest
from edsf_lib.shipped import PACKAGE

Input = tuple[str, str]  # a kind of `_STATES`, and a name
MAX_FOLDER_FILES = 10_000


def _folders(*paths: str | Path) -> tuple[str, ...]:
    return tuple(os.path.join(path, "") for path in paths)


STANDARD_LIBRARY = _folders(sysconfig.get_path("stdlib"), sysconfig.get_path("platstdlib"))
INSTALLED = _folders(*site.getsitepackages(), site.getusersitepackages())
_NOT_THE_USERS = (*STANDARD_LIBRARY, *INSTALLED, *_folders(PACKAGE))


def is_users(path: str) -> bool:
    """Is this absolute path outside Python, the installed packages and this library?"""
    return not os.path.join(path, "").startswith(_NOT_THE_USERS)


def _never_the_same() -> str:
    return os.urandom(16).hex()


def _file(path: str) -> str | None:
    if os.path.isfile(path):
        return file_digest(path)
    if os.path.isdir(path):
        return "folder"
    return _never_the_same() if os.path.exists(path) else None  # reading a pipe or a device would use it up


def _stamp(path: str | Path) -> str:
    status = os.stat(path)
    return f"{status.st_size} {status.st_mtime_ns}"


def _tree(folder: str) -> str:
    files = (os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names)
    paths = sorted(islice(files, MAX_FOLDER_FILES + 1))
    if len(paths) > MAX_FOLDER_FILES:
        return _never_the_same()
    return digest([(path, os.path.exists(path) and _stamp(path)) for path in paths if "__pycache__" not in path])


def _package(first_file: str) -> str:
    """Installing another version of a package rewrites its first file."""
    return digest([_stamp(folder + first_file) for folder in INSTALLED if os.path.isfile(folder + first_file)])


_STATES: dict[str, Callable[[str], str | None]] = {
    "file": _file,
    "listing": lambda folder: digest(sorted(os.listdir(folder))),
    "tree": _tree,
    "library": library_file_digest,
    "package": _package,
    "variable": lambda name: digest(os.environ[name]) if name in os.environ else None,
    "place": lambda _: digest(os.getcwd(), sorted({os.path.abspath(folder) for folder in sys.path})),
    "unseen": lambda _: _never_the_same(),  # another program, or the network
}


def state_of(source: Input) -> str | None:
    """Text that changes when the input does. None means that it is not there."""
    kind, name = source
    try:
        return _STATES[kind](name)
    except OSError, ValueError:
        return None
