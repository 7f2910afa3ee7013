"""Learn what sets are worth, pick the best items, and share items among bidders."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edsf_lib.functions.base import SetFunction
    from edsf_lib.functions.checks import check_curvature, check_monotone, check_submodular
    from edsf_lib.functions.coverage import Coverage
    from edsf_lib.io.storage import load, save
    from edsf_lib.io.tables import read_table
    from edsf_lib.learning.regressor import EDSFRegressor
    from edsf_lib.solvers.allocation import allocate
    from edsf_lib.solvers.selection import select

# Imported on first use, so that the command line starts without the numerical libraries.
_HOMES = {
    "Coverage": "functions.coverage",
    "EDSFRegressor": "learning.regressor",
    "SetFunction": "functions.base",
    "allocate": "solvers.allocation",
    "check_monotone": "functions.checks",
    "check_submodular": "functions.checks",
    "check_curvature": "functions.checks",
    "load": "io.storage",
    "read_table": "io.tables",
    "save": "io.storage",
    "select": "solvers.selection",
}
__all__ = [
    "Coverage", "EDSFRegressor", "SetFunction", "allocate", "check_monotone", "check_submodular",
    "check_curvature", "load", "read_table", "save", "select",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
