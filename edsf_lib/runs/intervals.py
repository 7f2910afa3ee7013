"""The mean of some trials with its 95% interval, as numbers and as text."""

from typing import Any

CONFIDENCE = 0.95
WHOLE_FROM, TWO_DECIMALS_FROM = 1000, 0.1


def _values(samples: Any) -> Any:
    import numpy as np  # not at the top, so that the book's pages can be filled without it

    return np.ravel(np.asarray(samples, dtype=float))


def interval(samples: Any) -> float:
    """Half the width of the 95% Student interval of the mean; 0 for one sample."""
    from scipy.special import stdtrit

    values = _values(samples)
    if len(values) < 2:
        return 0.0
    return float(stdtrit(len(values) - 1, (1 + CONFIDENCE) / 2) * values.std(ddof=1) / len(values) ** 0.5)


def surely_below(lower: Any, higher: Any) -> bool:
    """For paired trials: is the whole interval of `higher - lower` above 0? One trial is never sure."""
    gaps = _values(higher) - _values(lower)
    return len(gaps) > 1 and bool(gaps.mean() > interval(gaps))


def _precision(value: float) -> str:
    if abs(value) >= WHOLE_FROM:
        return ".0f"
    return ".2f" if abs(value) >= TWO_DECIMALS_FROM else ".2g"


def short(value: float) -> str:
    return format(value, _precision(value))


def plus_minus(mean: float, half: float) -> str:
    """Both to the mean's precision, and never split across lines."""
    return f"{short(mean)}\N{NO-BREAK SPACE}±\N{NO-BREAK SPACE}{half:{_precision(mean)}}"


def spread(samples: Any) -> str:
    """The mean and its 95% interval, as text."""
    values = _values(samples)
    return plus_minus(values.mean(), interval(values)) if len(values) > 1 else short(values.mean())
