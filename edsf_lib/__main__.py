"""`python -m edsf_lib` is the `edsf` command."""

from edsf_lib.cli import main

raise SystemExit(main())
