"""Training: the recipes of the paper and the thesis, and EDSFRegressor."""
