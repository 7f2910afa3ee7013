"""Hosseini et al. (2024): its tasks, training recipe, constructions and welfare algorithms."""
