"""Trials, notebook runs, sweeps and the book build."""
