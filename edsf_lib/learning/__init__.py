"""EDSFRegressor, and the learners that it blends."""
