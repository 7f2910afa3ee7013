"""What is sent to a worker, and the key made from it.

The worker is a new process, so it knows nothing of the caller that is not in the parcel.
"""

import functools
import hashlib
import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath
from types import CodeType
from typing import Any, NamedTuple

import cloudpickle

from edsf_lib.runs.inputs import is_users

_CACHED_FUNCTION = type(functools.cache(len))
_CLASS_TRACKING_ID = re.compile("[0-9a-f]{32}")


class Parcel(NamedTuple):
    content: bytes
    key: str
    names: set[str]  # every text and path in it, since any may name a file


def _cached(function: Any, options: dict[str, Any]) -> Any:
    return functools.lru_cache(**options)(function)


class _Packer(cloudpickle.Pickler):
    """Adds the two decorators of the standard library that cloudpickle cannot send."""

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, _CACHED_FUNCTION) and _is_sent_whole(obj.__module__):
            return _cached, (obj.__wrapped__, obj.cache_parameters())
        if isinstance(obj, functools.cached_property):
            return functools.cached_property, (obj.func,), {"attrname": obj.attrname}
        return super().reducer_override(obj)


class _Keyer(_Packer):
    """Pickles the same objects, less what differs between two processes that run the same code."""

    def __init__(self, names: set[str]) -> None:
        super().__init__(file := io.BytesIO())
        self.file, self.names = file, names

    def key(self, value: Any) -> str:
        self.dump(value)
        return hashlib.sha256(self.file.getbuffer()).hexdigest()

    def persistent_id(self, obj: Any) -> Any:
        if isinstance(obj, str | PurePath):
            self.names.add(os.fspath(obj))
        if type(obj) is str:  # pickle would note whether equal strings are one object
            return bytearray(obj, "utf-8", "surrogatepass")
        if type(obj) in (set, frozenset):  # their order changes with the process
            return [type(obj), *sorted(bytes.fromhex(_Keyer(self.names).key(member)) for member in obj)]
        if isinstance(obj, CodeType):  # its file and lines move with comments
            symbols = ascii([obj.co_names, obj.co_varnames, obj.co_freevars, obj.co_cellvars]).encode()
            signature = obj.co_argcount, obj.co_posonlyargcount, obj.co_kwonlyargcount, obj.co_flags
            return [bytearray(obj.co_code + obj.co_exceptiontable), symbols, *signature, *obj.co_consts]
        if (torch := sys.modules.get("torch")) and isinstance(obj, torch.storage.TypedStorage):  # pickled by address
            values = torch.empty(0, dtype=obj.dtype, device=obj._untyped_storage.device).set_(obj)
            return [str(obj.dtype), values.view(torch.uint8).numpy(force=True)]
        return None

    def reducer_override(self, obj: Any) -> Any:
        reduced = super().reducer_override(obj)
        if not (isinstance(obj, type) and isinstance(reduced, tuple)):
            return reduced
        build, arguments, *rest = reduced
        if rest:  # the class's attributes, among which Python keeps its line
            rest[0][0].pop("__firstlineno__", None)
        stable = tuple(a for a in arguments if not (isinstance(a, str) and _CLASS_TRACKING_ID.fullmatch(a)))
        return build, stable, *rest


def _is_sent_whole(module: str) -> bool:
    return module == "__main__" or module not in sys.modules or module in cloudpickle.list_registry_pickle_by_value()


@contextmanager
def users_modules_by_value() -> Iterator[None]:
    """Inside, the user's own modules are packed as they stand in this process, with whatever was set on them."""
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [
        module
        for name, module in list(sys.modules.items())
        if name not in {"__main__", *registered}
        and (attributes := getattr(module, "__dict__", {})).get("__name__") == name
        and os.path.isabs(file := attributes.get("__file__") or "")
        and file.endswith(".py")
        and is_users(file)
    ]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def pack(value: Any) -> Parcel:
    content = io.BytesIO()
    _Packer(content).dump(value)
    names: set[str] = set()
    key = _Keyer(names).key(value)
    # Each function carries the path of its script, whose other lines must not count.
    scripts = {name for name in names if name.endswith(".py")} & _loaded_files()
    return Parcel(content.getvalue(), key, names - scripts)


def _loaded_files() -> set[str | None]:
    return {getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())}
