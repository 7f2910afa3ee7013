"""Notes what a worker reads, through Python's audit events. A module is a file like any other."""

import ast
import os
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import Any

from edsf_lib.runs.digests import library_name
from edsf_lib.runs.inputs import INSTALLED, STANDARD_LIBRARY, Input, is_users, state_of

States = dict[Input, str | None]
LONGEST_PATH = 4096
_SYSTEM = ("/proc/", "/sys/", "/dev/null", "/dev/urandom", "/dev/tty")
_NUMBA_CACHE = (".nbi", ".nbc")
_STARTS_A_PROGRAM = {"subprocess.Popen", "os.system", "os.posix_spawn", "os.exec", "os.fork"}
_REACHES_OUTSIDE = {"socket.connect", "socket.sendto"}
_OPENS_IN_C = {"sqlite3.connect", "ctypes.dlopen"}
_LISTS = {"os.listdir", "os.scandir"}
_EVENTS = {"open", "import", *_LISTS, *_OPENS_IN_C, *_STARTS_A_PROGRAM, *_REACHES_OUTSIDE}


def _is_inside(path: str, folder: str) -> bool:
    return Path(os.path.abspath(path)).is_relative_to(os.path.abspath(folder))


def _is_library_at_work(frame: FrameType | None) -> bool:
    """Is the nearest caller outside the standard library an installed package? They ask the system about itself."""
    while frame and frame.f_code.co_filename.startswith(("<frozen", *STANDARD_LIBRARY)):
        if frame.f_code.co_filename.startswith(INSTALLED):  # which may lie inside the standard library's folder
            break
        frame = frame.f_back
    return frame is not None and frame.f_code.co_filename.startswith(INSTALLED)


def _texts_in(module: str) -> set[str]:
    with suppress(OSError, SyntaxError):
        nodes = ast.walk(ast.parse(Path(module).read_bytes()))
        return {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    return set()


class Watch:
    """All that this process has read since the watch began, as it was when first read.

    It is never reset, because a module can remember what it read for an earlier trial.
    """

    def __init__(self, cache_folder: str) -> None:
        self.read: States = {}
        self.named_by_modules: States = {}
        self.written = {cache_folder}
        self._own = threading.local()
        sys.addaudithook(self._hear)

    @contextmanager
    def _unheard(self) -> Iterator[None]:
        was, self._own.busy = getattr(self._own, "busy", False), True
        try:
            yield
        finally:
            self._own.busy = was

    def _hear(self, event: str, arguments: tuple) -> None:
        if event not in _EVENTS or getattr(self._own, "busy", False):
            return
        caller = sys._getframe().f_back
        module = caller.f_globals.get("__name__", "") if caller else ""
        if module == "tokenize":  # it fetches lines for a traceback or a warning
            return
        is_import = module.startswith(("importlib", "zipimport"))
        with self._unheard():
            if event in _REACHES_OUTSIDE or (event in _STARTS_A_PROGRAM and not _is_library_at_work(caller)):
                self._note(("unseen", event))
            elif event == "open":
                self._opened(arguments[0], arguments[2], is_import)
            elif event == "import":  # only a compiled module comes with its file
                self._opened(arguments[1], os.O_RDONLY, is_import)
            elif event in _OPENS_IN_C and isinstance(arguments[0], str | os.PathLike) and os.path.isfile(arguments[0]):
                self._opened(arguments[0], os.O_RDONLY, False)
            elif event in _LISTS and not is_import and not isinstance(arguments[0], int):
                self._note_path("listing", os.path.abspath(os.fsdecode(arguments[0] or ".")))

    def _opened(self, file: Any, flags: int, is_import: bool) -> None:
        if file is None or isinstance(file, int):
            return
        path = os.path.abspath(os.fsdecode(file))
        is_compiled_module = is_import and path.endswith(".pyc")
        if flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
            self.written.add(path)
        elif is_compiled_module and (is_users(path) or library_name(path.removesuffix("c"))):
            # Python trusts such a file by its source's size and second. Refused, it compiles the source instead.
            raise PermissionError(path)
        elif name := library_name(path):
            self._note(("library", name))
        elif not path.endswith(_NUMBA_CACHE):
            self._note_path("file", path)
            if is_import and path.endswith(".py") and is_users(path):
                self.named_by_modules = self.named(_texts_in(path)) | self.named_by_modules

    def _note_path(self, kind: str, path: str) -> None:
        is_absent_archive = path in sys.path and not os.path.exists(path)  # Python's own pythonXY.zip
        if is_users(path) and not path.startswith(_SYSTEM) and not is_absent_archive:
            self._note((kind, path))
            self._note(("place", ""))  # from another folder, the same code would have found another file

    def _note(self, source: Input) -> None:
        if source not in self.read:
            self.read[source] = state_of(source)

    def named(self, texts: Iterable[str]) -> States:
        """Whatever these texts could name. Python hears nothing when C code opens a file, or a variable is read."""
        with self._unheard():
            names = {text for text in texts if 0 < len(text) < LONGEST_PATH and "\n" not in text}
            paths = {os.path.expanduser(name) for name in names} | {os.environ[n] for n in names if n in os.environ}
            folders = {path for path in paths if os.path.isdir(path) and path.strip("/")}
            paths |= {os.path.join(folder, name.lstrip("/")) for folder in folders for name in names}
            sources = [("variable", name) for name in names if name.isidentifier()]
            sources += [("file", path) for path in paths if not path.startswith(_SYSTEM)]
            sources += [("tree", folder) for folder in folders if not _is_inside(os.getcwd(), folder)]
            return {source: state_of(source) for source in sources}

    def inputs(self, named: States) -> States:
        """All that was read, and all that was named unless the trial writes there."""

        def is_output(kind: str, name: str) -> bool:
            if kind == "tree":
                return any(_is_inside(path, name) for path in self.written)
            return kind == "file" and os.path.abspath(name) in self.written

        with self._unheard():
            for name, module in list(sys.modules.items()):
                file = getattr(module, "__dict__", {}).get("__file__") or ""
                for folder in INSTALLED:
                    if "." not in name and file.startswith(folder) and not library_name(file):
                        self._note(("package", file.removeprefix(folder)))
            named = named | self.named_by_modules
            return {source: state for source, state in named.items() if not is_output(*source)} | self.read
