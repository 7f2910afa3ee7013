"""One model, one colour and marker, in every figure of the book."""

from typing import Any

# Blues are ours, oranges the paper's EDSF, greens its DSF, purples its fault, and browns the thesis.
# Most are Okabe and Ito's or Tol's, which colour-blind readers can tell apart. A row lists one method's names.
_LOOKS = [
    ("#0072B2", "o", ["EDSFRegressor", "our EDSF", "Search", "allocate", "our auction", "ours, feasible"]),
    ("#56B4E9", "s", ["our DSF", "trusting the model", "ours"]),
    ("#D55E00", "s", ["EDSF, 4 layers", "paper's recipe", "the paper's method", "gradient ascent"]),
    ("#F0BE28", "D", ["EDSF, 3 layers", "width r, r heads"]),
    ("#117733", "^", ["DSF, 4 layers"]),
    ("#5FBF7F", "v", ["DSF, 3 layers"]),
    ("#7B3294", "<", ["DSF, 4 layers, broadcast"]),
    ("#CC79A7", ">", ["DSF, 3 layers, broadcast"]),
    ("#8C510A", "p", ["thesis, 50 steps", "the thesis's model"]),
    ("#D8B365", "h", ["thesis, one step"]),
    ("#000000", "x", ["published"]),
    ("#999999", "P", ["random", "random bundles", "size only"]),
    ("#BBCC33", "^", ["continuous greedy"]),
    ("#EE8866", "v", ["ridge"]),
    ("#AAAA00", "<", ["boosting"]),
    ("#009988", "D", ["Gaussian process"]),
    ("#EE3377", ">", ["MLP"]),
    ("#AA4499", "p", ["Deep Sets"]),
    ("#CC3311", "h", ["Set Transformer"]),
    ("#556677", "X", ["MVNN"]),
    ("#9988EE", "*", ["FlexSubNet-style"]),
]
MODEL_LOOKS = {name: {"color": colour, "marker": marker} for colour, marker, names in _LOOKS for name in names}

# For whatever is not a model. No model has these colours.
COLOURS = ["#332288", "#44AA99", "#882255", "#999933", "#6699CC", "#CC6677"]
MARKERS = "os^Dv<>P"


def look(name: Any, position: int = 0) -> dict[str, str]:
    """Matplotlib's `color` and `marker` for a model, or else for the series at this position."""
    other = {"color": COLOURS[position % len(COLOURS)], "marker": MARKERS[position % len(MARKERS)]}
    return MODEL_LOOKS.get(name, other)
