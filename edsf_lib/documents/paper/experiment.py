"""One fit of the paper's learning experiments. Several chapters share these trials, and so agree."""

from collections.abc import Callable
from typing import Any

from edsf_lib.documents.baselines.simple import SIMPLE
from edsf_lib.documents.paper.recipe import fit_recipe
from edsf_lib.documents.paper.scoring import heads_used, is_stalled, plot_data, score
from edsf_lib.documents.tasks import PAPER_SAMPLES, PAPER_TASKS, paper_split
from edsf_lib.functions.sampling import stream
from edsf_lib.models.edsf import WIDTHS

FOUR_LAYERS = (*WIDTHS, WIDTHS[-1])
# The two models of the authors' notebooks/coverage.ipynb, at commit 02e8666.
AUTHORS_EDSF, AUTHORS_DSF = "EDSF, 4 layers", "DSF, 3 layers, broadcast"
MODELS: dict[str, dict[str, Any]] = {
    AUTHORS_EDSF: {"widths": FOUR_LAYERS},
    "DSF, 4 layers": {"r": 1, "widths": FOUR_LAYERS},
    "EDSF, 3 layers": {},
    "DSF, 3 layers": {"r": 1},
    AUTHORS_DSF: {"r": 1, "broadcast": True},
    "DSF, 4 layers, broadcast": {"r": 1, "widths": FOUR_LAYERS, "broadcast": True},
}


def fit_trial(
    task: str,
    model: str,
    trial: int,
    *,
    seed: int,
    steps: int,
    device: str,
    samples: int = PAPER_SAMPLES,
    changes: dict[str, Any] | None = None,
    draw: Callable | None = None,
) -> dict[str, Any]:
    """Draw a function and its data, fit one of `MODELS` or `SIMPLE`, and score it. Every model gets the same data.

    `changes` are further options of `fit_recipe`. `draw` makes the function, for a task that is not the paper's.
    """
    rng = stream(seed, task, trial)
    f = (draw or PAPER_TASKS[task])(rng)
    data = paper_split(f, f.n_items, rng, samples)
    if model in SIMPLE:
        return score(SIMPLE[model](data.X_train, data.y_train), data)
    options = MODELS[model] | (changes or {})
    network, losses = fit_recipe(data.X_train, data.y_train, rng, steps=steps, device=device, **options)
    return score(network, data, options.get("broadcast", False)) | {
        "stalled": is_stalled(network, data.X_train),
        "heads used": heads_used(network, data.X_train),
        "plot": plot_data(network, losses, data) if trial == 0 else None,
    }
