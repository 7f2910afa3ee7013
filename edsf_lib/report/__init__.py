"""What a chapter shows: verdicts, tables, plots and diagrams."""
