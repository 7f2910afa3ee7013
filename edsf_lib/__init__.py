"""Learn what sets are worth, pick the best items, and share items among bidders."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edsf_lib.advice.auction import auction as auction
    from edsf_lib.advice.search import Search as Search
    from edsf_lib.documents.compare import compare as compare
    from edsf_lib.functions.base import SetFunction as SetFunction
    from edsf_lib.functions.bids import Bids as Bids
    from edsf_lib.functions.checks import check_curvature as check_curvature
    from edsf_lib.functions.checks import check_monotone as check_monotone
    from edsf_lib.functions.checks import check_submodular as check_submodular
    from edsf_lib.functions.coverage import Coverage as Coverage
    from edsf_lib.functions.facility_location import FacilityLocation as FacilityLocation
    from edsf_lib.functions.feature_based import FeatureBased as FeatureBased
    from edsf_lib.io.records import read_record as read_record
    from edsf_lib.io.storage import load as load
    from edsf_lib.io.storage import save as save
    from edsf_lib.io.tables import read_table as read_table
    from edsf_lib.learning.regressor import EDSFRegressor as EDSFRegressor
    from edsf_lib.models.edsf import DSF as DSF
    from edsf_lib.models.edsf import EDSF as EDSF
    from edsf_lib.report.chapter import Chapter as Chapter
    from edsf_lib.runs.trials import run_trials as run_trials
    from edsf_lib.solvers.allocation import allocate as allocate
    from edsf_lib.solvers.selection import select as select

# Imported on first use, so that the command line starts without the numerical libraries.
_HOMES = {
    "Bids": "functions.bids",
    "Chapter": "report.chapter",
    "Coverage": "functions.coverage",
    "DSF": "models.edsf",
    "EDSF": "models.edsf",
    "EDSFRegressor": "learning.regressor",
    "FacilityLocation": "functions.facility_location",
    "FeatureBased": "functions.feature_based",
    "Search": "advice.search",
    "SetFunction": "functions.base",
    "allocate": "solvers.allocation",
    "auction": "advice.auction",
    "check_curvature": "functions.checks",
    "check_monotone": "functions.checks",
    "check_submodular": "functions.checks",
    "compare": "documents.compare",
    "load": "io.storage",
    "read_record": "io.records",
    "read_table": "io.tables",
    "run_trials": "runs.trials",
    "save": "io.storage",
    "select": "solvers.selection",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
