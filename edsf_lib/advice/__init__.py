"""From measurements to decisions: what to choose, and what to measure next."""
