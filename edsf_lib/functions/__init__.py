"""Set functions: what one is, the built-in ones, sampling and property checks."""
