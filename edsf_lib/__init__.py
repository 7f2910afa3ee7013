"""Learn what sets are worth, pick the best items, and share items among bidders."""

# Imported on first use, so that the command line starts without the numerical libraries.
lazy from edsf_lib.advice.auction import auction
lazy from edsf_lib.advice.search import Search
lazy from edsf_lib.documents.compare import compare
lazy from edsf_lib.functions.base import SetFunction
lazy from edsf_lib.functions.bids import Bids
lazy from edsf_lib.functions.checks import check_curvature, check_monotone, check_submodular
lazy from edsf_lib.functions.coverage import Coverage
lazy from edsf_lib.functions.facility_location import FacilityLocation
lazy from edsf_lib.functions.feature_based import FeatureBased
lazy from edsf_lib.io.records import read_record
lazy from edsf_lib.io.storage import load, save
lazy from edsf_lib.io.tables import read_table
lazy from edsf_lib.learning.regressor import EDSFRegressor
lazy from edsf_lib.models.edsf import DSF, EDSF
lazy from edsf_lib.report.chapter import Chapter
lazy from edsf_lib.runs.trials import run_trials
lazy from edsf_lib.solvers.allocation import allocate
lazy from edsf_lib.solvers.selection import select

__all__ = [
    "Bids",
    "Chapter",
    "Coverage",
    "DSF",
    "EDSF",
    "EDSFRegressor",
    "FacilityLocation",
    "FeatureBased",
    "Search",
    "SetFunction",
    "allocate",
    "auction",
    "check_curvature",
    "check_monotone",
    "check_submodular",
    "compare",
    "load",
    "read_record",
    "read_table",
    "run_trials",
    "save",
    "select",
]
