"""Notebook runs, sweeps and the book build."""
