"""Published numbers, verdicts, plots and diagrams."""
