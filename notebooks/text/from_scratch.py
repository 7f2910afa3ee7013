# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Build it yourself
#
# How little code does it take to build the paper's EDSF, its Algorithm 1 and the thesis's optimiser? This chapter writes all three in plain torch, and checks the first two against the library.

# %% tags=["parameters"]
seed = 0  # draws the starting weights and the training sets; 0..1e9
steps = 600  # of each training; 40..1e5

# %% tags=["hide-input"]
from itertools import combinations

import numpy as np
import pandas as pd
import torch
from torch import nn

from edsf_lib import EDSF, Chapter, Coverage, select
from edsf_lib.documents.paper.continuous import gradient_ascent
from edsf_lib.functions.sampling import all_sets
from edsf_lib.report.charts import sliding_fit

chapter = Chapter("from_scratch", globals())
torch.manual_seed(seed)
torch.set_num_threads(1)

# %% [markdown]
# ## The data
#
# We learn [the breakfast](theory.ipynb#a-breakfast) of the last chapter. Each of its 16 sets is a row of zeros and ones. The row $(1, 1, 1, 0)$ is tea, coffee and bread, and is worth $4 + 1 = 5$.

# %%
MENU = ["tea", "coffee", "bread", "jam"]
X = torch.tensor(all_sets(4), dtype=torch.float32)  # (16, 4)
tea, coffee, bread, jam = X.T
y = (3 * tea + 3 * coffee).clamp(max=4) + bread + 4 * torch.minimum(bread, jam)  # (16,)

# %% [markdown]
# ## The network
#
# An EDSF with one hidden layer is three equations:
#
# $$h = \min(x W, \alpha), \qquad s = h V, \qquad f(x) = \min_j s_j, \qquad W, V \ge 0.$$
#
# The cap $\alpha$ makes returns diminish, and the minimum over the $r$ heads lets items complement each other. The weights must not be negative, or the value could fall.
# We use their absolute values, so that no training step can break this.


# %%
class TinyEDSF(nn.Module):
    def __init__(self, items, width, r, alpha=1.0):
        super().__init__()
        self.W = nn.Parameter(torch.rand(items, width))
        self.V = nn.Parameter(torch.rand(width, r))
        self.alpha = alpha

    def forward(self, x):  # (sets, items)
        h = (x @ self.W.abs()).clamp(max=self.alpha)  # h = min(x W, alpha)
        s = h @ self.V.abs()  # s = h V, of shape (sets, r)
        return s.min(dim=-1).values  # f = min_j s_j, of shape (sets,)


# %% [markdown]
# The last shape matters. Had we returned `(sets, 1)`, subtracting `y` would compare every prediction with every target, which is [what befell the paper's DSF](dsf_baseline.ipynb).
#
# ## The backward pass
#
# Training moves each weight against the derivative of the loss. A minimum has the derivative of its lowest term, so for one set only the lowest head $j^*$ learns:
#
# $$\frac{\partial f}{\partial V_{uj}} = \begin{cases} h_u & j = j^* \\ 0 & \text{otherwise.} \end{cases}$$
#
# Likewise a unit at its cap passes nothing back to $W$. `backward` applies these rules for us.

# %%
model = TinyEDSF(items=4, width=3, r=3)
model(X[5:6]).sum().backward()  # one set: tea and bread

# %% tags=["hide-input"]
chapter.table(
    pd.DataFrame(
        model.V.grad.double().numpy(), columns=["head 1", "head 2", "head 3"]
    ).rename_axis("unit"),
    "The gradient of f in V, for one set. Only one head's column is not zero.",
)

# %% [markdown]
# ## Training
#
# The paper's loss is the mean absolute error, $\frac1N \sum_i |f(x_i) - y_i|$, and its optimiser is Adam. We also let the step size fall to 0, so that the last steps settle.


# %%
MOST_HEADS = 5


def train(model):
    optimiser = torch.optim.Adam(model.parameters(), lr=0.05)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    history = []
    for _ in range(steps):
        predicted = model(X)
        loss = (predicted - y).abs().mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        history.append(predicted.detach())
    return history


def error_of(history):
    return float((history[-1] - y).abs().mean())


# A head that is never the lowest never learns, so keep the best of three starts.
models, histories = {}, {}
for r in range(1, MOST_HEADS + 1):
    starts = [TinyEDSF(items=4, width=8, r=r) for _ in range(3)]
    trained = [(model, train(model)) for model in starts]
    models[r], histories[r] = min(trained, key=lambda pair: error_of(pair[1]))

# %% tags=["hide-input"]
names = [" + ".join(np.array(MENU)[row > 0]) or "nothing" for row in X.numpy()]
errors = {r: error_of(history) for r, history in histories.items()}


def frames(slider, predictions):
    return pd.concat(
        pd.DataFrame(
            {slider: at, "set": names, "true": y.double(), "predicted": found.double()}
        )
        for at, found in predictions.items()
    )


chapter.explore(
    sliding_fit(
        frames("step", {s: histories[MOST_HEADS][s] for s in range(0, steps, steps // 40)}),
        "step",
    ),
    "Training with five heads. Each point is a set, and a perfect fit lies on the line. Slide to go back in time.",
    "Predicted against true values, at the end of training.",
)
chapter.explore(
    sliding_fit(frames("r", {r: history[-1] for r, history in histories.items()}), "r"),
    "The trained fit, for each number of heads. Slide to r = 1, which is a DSF.",
    "Predicted against true values, with five heads.",
)
chapter.say(
    f"The mean error with 1 to 5 heads is {', '.join(f'{e:.2f}' for e in errors.values())}.",
)

# %% [markdown]
# ## Checking it, and choosing a set
#
# The library's `EDSF` is the same network, with any number of layers. Given our weights, it must give our values. And `select` takes any torch module, so it can pick the best two items from ours.

# %%
ours, library = models[MOST_HEADS], EDSF(4, widths=[8], r=MOST_HEADS, alpha=1)
library.layers[0].weight.data, library.layers[1].weight.data = ours.W.data, ours.V.data
network_gap = float((library(X) - ours(X)).detach().abs().max())
best = select(ours, k=2, items=MENU)
chapter.say(
    f"The two differ by at most {network_gap:g}. The best pair is {' and '.join(best.items)}, at {best.value:.1f}."
)

# %% [markdown]
# ## Algorithm 1
#
# The paper shares items among bidders by letting bidder $b$ hold a fraction $a_{bi}$ of item $i$. An EDSF is concave in these fractions, so climbing finds their best values:
#
# $$a \leftarrow \Pi\Big(a + \eta\, \nabla \sum_b v_b(a_b)\Big).$$
#
# The projection $\Pi$ moves each item's fractions to the nearest that are non-negative and sum to 1. It lowers them all by one amount, and cuts them off at 0.
# Here Ann wants either of two items, for 3, and Bob wants only the first, for 2.


# %%
def welfare(a):  # (bidders, items)
    return 3 * a[0].sum().clamp(max=1) + 2 * a[1, 0].clamp(max=1)


def project(a):
    totals = a.sort(dim=0, descending=True).values.cumsum(0)
    lowered_by = ((totals - 1) / torch.arange(1, len(a) + 1)[:, None]).max(0).values
    return (a - lowered_by).clamp(min=0)


shares = torch.full((2, 2), 0.5)
for _ in range(1500):
    (slope,) = torch.autograd.grad(welfare(shares.requires_grad_()), shares)
    shares = project(shares.detach() + 0.001 * slope)
owners = torch.multinomial(shares.T, 1)[:, 0]  # the rounding: draw each item's owner

# %% tags=["hide-input"]
theirs = gradient_ascent([Coverage([[1], [1]], [3]), Coverage([[1], [0]], [2])], 1500)
ascent_gap = float(abs(shares.numpy() - theirs).max())
chapter.say(
    f"The two items go to {' and '.join(['Ann', 'Bob'][owner] for owner in owners)}, and the fractions are worth {welfare(shares):.2f}.",
    f"They differ from the library's by at most {ascent_gap:.3f}.",
)

# %% [markdown]
# ## The thesis's optimiser
#
# The thesis climbs too, but in a space that it learns. An *encoder* turns a set into a code $z$, a *predictor* estimates its value $\hat f(z)$, and a *decoder* turns the code back into a set.
# They train together, on
#
# $$\text{loss} = \text{cross-entropy of the rebuilt set} + \big(\hat f(z) - y\big)^2.$$
#
# Our sets are 3 of 12 items, written in order, and a set is worth the sum of its items' weights. The networks see only the worse 80% of them. We leave out the thesis's attention.

# %%
N, K, WIDTH = 12, 3, 32
weights = torch.randn(N)
sets = torch.tensor(list(combinations(range(N), K)))  # (220, 3)
seen = sets[weights[sets].sum(1).argsort()[: len(sets) * 4 // 5]]

embed = nn.Embedding(N + 1, WIDTH)  # token N starts the decoder
encoder, decoder = (
    nn.GRU(WIDTH, WIDTH, batch_first=True),
    nn.GRU(WIDTH, WIDTH, batch_first=True),
)
predictor, readout = nn.Linear(WIDTH, 1), nn.Linear(WIDTH, N)


def encode(sets):
    return encoder(embed(sets))[1][0]  # z: the last state, (sets, WIDTH)


def next_scores(z, written):
    tokens = nn.functional.pad(written, (1, 0), value=N)
    return readout(decoder(embed(tokens), z[None])[0])  # (sets, written + 1, N)


def decode(z):
    written = torch.empty((len(z), 0), dtype=torch.long)
    for _ in range(K):
        written = torch.hstack([written, next_scores(z, written)[:, -1:].argmax(-1)])
    return written


networks = nn.ModuleList([embed, encoder, decoder, predictor, readout])
optimiser = torch.optim.Adam(networks.parameters(), lr=0.01)
for _ in range(steps):
    z = encode(seen)
    rebuilding = nn.functional.cross_entropy(next_scores(z, seen[:, :-1]).mT, seen)
    predicting = (predictor(z)[:, 0] - weights[seen].sum(1)).square().mean()
    optimiser.zero_grad()
    (rebuilding + predicting).backward()
    optimiser.step()

# %% [markdown]
# To improve a set, encode it, move the code uphill, and decode: $z' = z + \eta\, \nabla_z \hat f(z)$. We start from the 20 best sets that were seen.

# %%
z = encode(seen[-20:]).detach().requires_grad_()
(uphill,) = torch.autograd.grad(predictor(z).sum(), z)
moved = {
    length: decode(z + length * uphill / uphill.norm(dim=1, keepdim=True))
    for length in (0, 1, 2, 4, 8, 16)
}

# %% tags=["hide-input"]
worth = {
    length: nn.functional.one_hot(found, N).amax(1).float() @ weights
    for length, found in moved.items()
}
moves = pd.DataFrame(
    {
        "length of the move": length,
        "sets changed": int((moved[length] != seen[-20:]).any(1).sum()),
        "mean value": float(values.mean()),
        "best value": float(values.max()),
    }
    for length, values in worth.items()
)
chapter.table(
    moves,
    f"The true values of the 20 decoded sets, with a repeated item counted once. The best of all sets is worth {weights.topk(K).values.sum():.2f}.",
)

# %% [markdown]
# A move that is too short decodes to the same set, and one that is too long leaves the codes that the decoder knows. [The thesis's chapter](thesis_optimizer.ipynb) measures what lies between, at full size.
#
# ## Exercises
#
# **1.** Work out $\partial f / \partial W$ by hand for $f(x) = 2 \min(x W, 1)$ with $x = (1, 1)$: first at $W = (0.2, 0.3)$, and then at $W = (0.7, 0.6)$.
#
# <details><summary>Solution</summary>
#
# Below the cap the derivative is $2x = (2, 2)$. Above it, the derivative is 0, so a unit that is capped on every set is stuck.
#
# ```python
# import torch
#
# for start, expected in [([0.2, 0.3], [2, 2]), ([0.7, 0.6], [0, 0])]:
#     W = torch.tensor(start, requires_grad=True)
#     (2 * (torch.ones(2) @ W).clamp(max=1)).backward()
#     assert W.grad.tolist() == expected
# ```
#
# </details>
#
# **2.** Project the fractions $(0.9, 0.5, -0.2)$ of one item.
#
# <details><summary>Solution</summary>
#
# Lowering all three by 0.2 and cutting off at 0 gives $(0.7, 0.3, 0)$, which sums to 1.
#
# ```python
# import numpy as np
# from edsf_lib.documents.paper.continuous import project_columns
#
# assert np.allclose(project_columns(np.array([[0.9], [0.5], [-0.2]])), [[0.7], [0.3], [0]])
# ```
#
# </details>
#
# **3.** What would be lost without `.abs()` in the forward pass?
#
# <details><summary>Solution</summary>
#
# Monotonicity. One negative weight is enough to make an item lower the value.
#
# ```python
# import torch
# from edsf_lib import check_monotone
#
# layer = torch.nn.Linear(2, 1, bias=False)
# layer.weight.data = torch.tensor([[1.0, -0.5]])
# assert check_monotone(layer).counterexample["items"] == [1]
# ```
#
# </details>

# %% tags=["hide-input"]
chapter.finish(
    f"A few lines each. Our EDSF learns the breakfast to a mean error of {errors[MOST_HEADS]:.2f}, where a DSF stays at {errors[1]:.2f}, and its values differ from the library's by {network_gap:g}.",
    {
        "edsf_error": errors[MOST_HEADS],
        "dsf_error": errors[1],
        "network_gap": network_gap,
        "ascent_gap": ascent_gap,
    },
    moves=moves,
)
