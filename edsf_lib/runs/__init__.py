"""Trials and their cache, digests of code, and notebook parameters."""
