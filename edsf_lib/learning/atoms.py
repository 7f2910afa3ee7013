"""An EDSF as a sparse, non-negative sum of atoms, grown by column generation.

An atom is a group of items T with a cap c: min(|S & T|, c) for c >= 1, so c = 1 is "any of T".
Cap 0 stands for "all of T", the minimum of its items, which expresses complements.
"""

import warnings

import numpy as np
from scipy import sparse
from scipy.linalg import cho_solve, cholesky, solve_triangular
from sklearn.linear_model import lasso_path

from edsf_lib.functions.network import ConcaveNetwork, Layer

ALL = 0
EXACT = 1e-3  # a residual that leaves nothing to learn
SMALLEST_COEFFICIENT = 1e-7
# For noisy data, while looking for an exact fit, and to confirm it.
RIDGE, EXACT_SEARCH_RIDGE, NO_RIDGE = 0.03, 1e-3, 1e-6
ATOMS_PER_ROUND = 80
PAIRS_PROPOSED = 200
CLIMBS, FLIPS = 32, 3  # groups that each round's local search starts from, and items that it flips in each
ROUNDS, EXACT_SEARCH_ROUNDS = 20, 30
PAIRS_STALL, GROUPS_STALL = 0.99, 0.85  # a round that leaves this share of the residual is not nearing an exact fit
LASSO_BELOW = 3  # rows per item; with fewer, dropping negative items does not find those that matter
LASSO_PENALTIES = np.geomspace(1, 0.01, 5)  # as shares of the penalty that leaves no item
CAPPED_GROUP_SIZES = range(3, 251)
CAPPED_GROUP_FLIPS = 60
CAPPED_GROUP_EXPLAINS = 0.6  # the least share of the squared residual
HIGHEST_CAP = 63
SPARE_ROWS = 5  # an exact fit counts as if it had this many more atoms, so that a tiny table proves nothing


def _features(X: np.ndarray, groups: np.ndarray, caps: np.ndarray) -> np.ndarray:
    """Atom values (rows, atoms), for groups (n, atoms)."""
    counts = X @ groups
    counts -= np.where(caps == ALL, groups.sum(0) - 1, 0).astype(counts.dtype)
    return np.clip(counts, 0, np.maximum(caps, 1).astype(counts.dtype), out=counts)


class _Sum:
    """A ridge fit with positive coefficients. Atoms that would turn negative are dropped."""

    def __init__(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray, caps: np.ndarray, ridge: float) -> None:
        features = _features(X, groups, caps).astype(float)
        means = features.mean(0)
        features -= means
        gram = features.T @ features + ridge * np.eye(len(caps))
        moments = features.T @ y
        kept = np.arange(len(caps))
        while True:
            self.root = cholesky(gram[np.ix_(kept, kept)], lower=True, check_finite=False)
            self.coefficients = cho_solve((self.root, True), moments[kept], check_finite=False)
            positive = self.coefficients > SMALLEST_COEFFICIENT
            if positive.all():
                break
            kept = kept[positive]
        self.X, self.y, self.ridge = X, y, ridge
        self.groups, self.caps = groups[:, kept], caps[kept]
        self.features = features[:, kept]
        self.bias = y.mean() - means[kept] @ self.coefficients
        self.residual = y - y.mean() - self.features @ self.coefficients

    def with_atoms(self, groups: np.ndarray, caps: np.ndarray) -> _Sum:
        return _Sum(self.X, self.y, np.hstack([self.groups, groups]), np.append(self.caps, caps), self.ridge)

    def promise(self, groups: np.ndarray, caps: np.ndarray) -> np.ndarray:
        """The signed root of the squared error that each new atom would remove, after refitting."""
        new = _features(self.X, groups, caps)
        new -= new.mean(0)
        overlap = self.features.T.astype(np.float32) @ new
        known = solve_triangular(self.root.astype(np.float32), overlap, lower=True, check_finite=False)
        novelty = np.maximum(np.einsum("ij,ij->j", new, new) - np.einsum("ij,ij->j", known, known), 0)
        return self.residual.astype(np.float32) @ new / np.sqrt(novelty + self.ridge + 1e-3)

    def network(self) -> ConcaveNetwork:
        n = len(self.groups)
        if not len(self.caps):
            return ConcaveNetwork([Layer(np.zeros((n, 1)), self.bias)])
        joint = self.caps == ALL
        capped, together = self.groups[:, ~joint], self.groups[:, joint]
        members = sparse.eye_array(n, format="csc")[:, np.nonzero(together.T)[1]]
        hidden = Layer(
            sparse.hstack([sparse.csr_array(capped), members]),
            cap=np.concatenate([self.caps[~joint], np.ones(members.shape[1])]),
            sizes=np.concatenate([np.ones(capped.shape[1]), together.sum(0)]),
        )
        weights = np.concatenate([self.coefficients[~joint], self.coefficients[joint]])
        return ConcaveNetwork([hidden, Layer(weights[:, None], self.bias)])


def _met_after_flip(X: np.ndarray, groups: np.ndarray, counts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each item and group: the total weight of the rows that meet the group once that item is flipped."""
    unmet, met_once = (counts == 0).astype(np.float32), (counts == 1).astype(np.float32)
    lost, won = (X.T * weights) @ met_once, (X.T * weights) @ unmet
    return weights @ (1 - unmet) + np.where(groups > 0, -lost, won)


def _climb(X: np.ndarray, residual: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Flip the item of each "any of" group that most raises its correlation with the residual."""
    visited = []
    for _ in range(FLIPS):
        counts = X @ groups
        covariance = _met_after_flip(X, groups, counts, residual)
        met = _met_after_flip(X, groups, counts, np.ones_like(residual))
        variance = np.maximum(met - met**2 / len(X), 0)
        best = (covariance / np.sqrt(variance + 0.01)).argmax(0)  # an atom may be constant on the rows
        groups = abs(groups - (np.arange(len(groups))[:, None] == best))
        visited.append(groups)
    return np.hstack(visited)


def _proposals(fit: _Sum, complements: bool, climbs: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """New atoms: single items, the most promising pairs, and neighbours of the present groups."""
    X, residual = fit.X, fit.residual.astype(np.float32)
    singles = np.eye(X.shape[1], dtype=np.float32)
    centred = X - X.mean(0)
    i, j = np.triu_indices(X.shape[1], 1)
    interaction = ((centred.T * residual) @ centred)[i, j]
    groups, caps = [singles], [1] * len(singles)
    kinds = [(1, X, 1)]
    if complements:  # "all of T" is "any of T" with the items and the residual's sign reversed
        kinds.append((ALL, 1 - X, -1))
    for cap, rows, sign in kinds:
        pairs = np.argsort(sign * interaction)[:PAIRS_PROPOSED]
        present = rng.permutation(fit.groups[:, fit.caps == cap], axis=1)[:, :climbs]
        starts = np.hstack([present, singles[:, rng.integers(len(singles), size=climbs)]])
        groups += [singles[:, i[pairs]] + singles[:, j[pairs]], _climb(rows, sign * residual, starts)]
        caps += [cap] * (groups[-1].shape[1] + len(pairs))
    return _new_atoms(fit, np.hstack(groups), np.array(caps))


def _new_atoms(fit: _Sum, groups: np.ndarray, caps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The given atoms, less repeats and those that the fit has."""
    groups, caps = np.hstack([fit.groups, groups]), np.concatenate([fit.caps, caps])
    caps[groups.sum(0) <= 1] = 1  # all of one item is any of it
    first_seen: dict[tuple[bytes, int], int] = {}
    for index, (bits, cap) in enumerate(zip(np.packbits(groups.T > 0, axis=1), caps.tolist())):
        first_seen.setdefault((bits.tobytes(), cap), index)
    new = [index for index in first_seen.values() if index >= len(fit.caps)]
    return groups[:, new], caps[new]


def _capped_group(fit: _Sum) -> _Sum:
    """Add one large capped group, if it explains most of what the single items leave.

    Its effect shows in few rows, so it has to be found before small atoms memorise them.
    """
    strong = fit.groups[:, fit.coefficients > fit.coefficients.max(initial=0) / 3]
    if strong.shape[1] not in CAPPED_GROUP_SIZES:
        return fit
    base = _Sum(fit.X, fit.y, strong, np.ones(strong.shape[1], int), fit.ridge)
    everything = strong.sum(1, keepdims=True)
    all_caps = np.arange(1, min(strong.shape[1], HIGHEST_CAP + 1))
    first_cap = all_caps[base.promise(everything.repeat(len(all_caps), axis=1), all_caps).argmax()]
    score, best = np.sqrt(CAPPED_GROUP_EXPLAINS * base.residual @ base.residual), None
    for cap in range(max(1, first_cap - 3), first_cap + 1):  # a smaller group has a lower cap
        group, reached = everything, -np.inf
        for _ in range(CAPPED_GROUP_FLIPS):
            groups = np.hstack([group, abs(group - strong)])
            scores = base.promise(groups, np.full(groups.shape[1], cap))
            if scores.max() <= reached + 1e-4:
                break
            group, reached = groups[:, [scores.argmax()]], scores.max()
        if reached > score:
            score, best = reached, (group, np.array([cap]))
    return base.with_atoms(*best) if best else fit


def _start(X: np.ndarray, y: np.ndarray, ridge: float) -> _Sum:
    """The additive fit."""
    X, singles = X.astype(np.float32), np.eye(X.shape[1], dtype=np.float32)
    if len(X) < LASSO_BELOW * len(singles):
        rows, values = X - X.mean(0), y - y.mean()
        strongest = max(np.abs(values @ rows).max() / len(X), SMALLEST_COEFFICIENT)
        with warnings.catch_warnings(action="ignore"):  # the support settles long before the lasso converges
            _, path, _ = lasso_path(rows, values, alphas=strongest * LASSO_PENALTIES, positive=True, max_iter=200)
        singles = singles[:, path[:, -1] > 0]
    return _Sum(X, y, singles, np.ones(singles.shape[1], int), ridge)


def _grow(fit: _Sum, rounds: int, complements: bool, climbs: int, rng: np.random.Generator, stall: float) -> _Sum:
    """Each round proposes atoms, adds the most promising, and refits, until one leaves `stall` of the residual."""
    for _ in range(rounds):
        if (before := fit.residual.std()) < EXACT:
            break
        groups, caps = _proposals(fit, complements, climbs, rng)
        scores = fit.promise(groups, caps)
        best = np.argsort(-scores)[: min(ATOMS_PER_ROUND, int((scores > 0).sum()))]
        fit = fit.with_atoms(groups[:, best], caps[best])
        if fit.residual.std() > stall * before:
            break
    return fit


def _if_exact(fit: _Sum, atoms_per_row: float) -> _Sum | None:
    """The fit without its ridge, if that is exact and has few enough atoms."""
    for _ in range(2):
        useful = fit.coefficients * fit.features.std(0) > EXACT / 3  # the ridge leaves a dust of tiny atoms
        fit = _Sum(fit.X, fit.y, fit.groups[:, useful], fit.caps[useful], NO_RIDGE)
    is_small = len(fit.caps) + SPARE_ROWS <= atoms_per_row * len(fit.y)
    return fit if is_small and fit.residual.std() < EXACT else None


def fit_atoms(
    X: np.ndarray, y: np.ndarray, rng: np.random.Generator, *, complements: bool, rounds: int = ROUNDS
) -> ConcaveNetwork:
    """Fit y, of unit scale, with groups of any size."""
    return _grow(_capped_group(_start(X, y, RIDGE)), rounds, complements, CLIMBS, rng, np.inf).network()


def exact_atoms(X: np.ndarray, y: np.ndarray, rng: np.random.Generator, complements: bool) -> ConcaveNetwork | None:
    """An exact fit by few atoms, if there is one. The caller must check it on all rows.

    Single items with one capped group, or with pairs, are so few that matching twice as many rows is no accident,
    so the data may only just determine them. Groups of any size are fitted to most rows, and must match the rest too.
    """
    additive, most = _start(X, y, EXACT_SEARCH_RIDGE), len(y) * 4 // 5
    fit = (
        _if_exact(_capped_group(additive), atoms_per_row=0.5)
        or _if_exact(_grow(additive, EXACT_SEARCH_ROUNDS, False, 0, rng, PAIRS_STALL), atoms_per_row=0.5)
        or _if_exact(_grow(_start(X[:most], y[:most], RIDGE), ROUNDS, complements, CLIMBS, rng, GROUPS_STALL), 0.25)
    )
    return fit.network() if fit else None
