"""Choosing the best set, and sharing items among bidders."""
