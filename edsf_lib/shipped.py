"""Where the notebooks and pages are: inside an installed package, or beside it in a checkout."""

from pathlib import Path

PACKAGE = Path(__file__).parent
ROOT = PACKAGE / "sources" if (PACKAGE / "sources").is_dir() else PACKAGE.parent
NOTEBOOKS = ROOT / "notebooks"
