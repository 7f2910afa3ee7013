"""A function that may fall, as a short sum of rules such as "a and b but not c: -3".

Rules are added greedily and then pruned, as in Friedman's multivariate adaptive regression splines.
A rule is a set of literals, where literal i says that item i is in the set, and literal n + i that it is not.
"""

import numpy as np

from edsf_lib.functions.network import ConcaveNetwork, Layer
from edsf_lib.functions.sums import Sum

Rule = frozenset[int]
ALWAYS: Rule = frozenset()

MOST_RULES = 120
PRICE = 12  # of a rule, in units of rows * log(squared error); the search tries many, so this is above the usual BIC
PATIENCE = 8  # rules in a row that may fail to earn their price
SWEEPS = 4  # of growing and pruning
RESTARTS, OTHER_SETS = 6, 1000
NEGLIGIBLE = 1e-9  # a mean squared error that counts as none


def _holds(literals: np.ndarray, rules: list[Rule]) -> np.ndarray:
    """Shape (rows, rules)."""
    return np.column_stack([literals[:, sorted(rule)].prod(1) for rule in rules])


def _cost(squared_error: float, rows: int, rules: int) -> float:
    return rows * np.log(max(squared_error / rows, NEGLIGIBLE)) + PRICE * rules


def _stems(rule: Rule) -> list[Rule]:
    """What a new rule may extend by one literal: this rule, or it with one literal dropped."""
    return [rule, *(rule - {literal} for literal in sorted(rule))]


def _grow(literals: np.ndarray, y: np.ndarray, rules: list[Rule]) -> list[Rule]:
    """Add the rule that removes most error after refitting, for as long as that pays."""
    rules, rows, width = list(rules), *literals.shape
    basis = np.linalg.qr(_holds(literals, rules))[0]
    residual = y - basis @ (y @ basis)
    stems: dict[Rule, None] = {}
    stem_rows, novelty = np.empty((0, rows)), np.empty((0, width))  # what each stem and literal adds to the basis
    new, least, idle = rules, np.inf, 0
    while len(rules) < min(MOST_RULES, rows * 2 // 3) and residual @ residual > NEGLIGIBLE * rows and idle < PATIENCE:
        for stem in [stem for rule in new for stem in _stems(rule)]:
            if stem not in stems:
                stems[stem] = None
                holds = _holds(literals, [stem])[:, 0]
                extended = literals[holds > 0]
                known = ((basis[holds > 0].T @ extended) ** 2).sum(0)
                stem_rows, novelty = np.vstack([stem_rows, holds]), np.vstack([novelty, extended.sum(0) - known])
        gains = np.where(novelty > 1e-6, (stem_rows * residual @ literals) ** 2 / novelty.clip(min=1e-6), 0)
        if not gains.any():
            break
        lengths = np.array([len(stem) for stem in stems])[:, None]
        number, literal = divmod(int((gains * (1 - 1e-6 * lengths)).argmax()), width)  # the shortest of equals
        new = [list(stems)[number] | {literal}]
        rules += new
        direction = stem_rows[number] * literals[:, literal]
        direction -= basis @ (direction @ basis)
        direction /= np.linalg.norm(direction)
        basis = np.column_stack([basis, direction])
        residual -= direction * (direction @ residual)
        novelty -= (stem_rows * direction @ literals) ** 2
        cost = _cost(residual @ residual, rows, len(rules))
        least, idle = min(least, cost), 0 if cost < least else idle + 1
    return rules


def _prune(literals: np.ndarray, y: np.ndarray, rules: list[Rule]) -> list[Rule]:
    """Drop the least useful rule again and again, and keep the cheapest list met. The first rule is the constant."""
    features = _holds(literals, rules)
    inverse = np.linalg.inv(features.T @ features)
    coefficients = inverse @ (y @ features)
    error = ((y - features @ coefficients) ** 2).sum()
    lists = [(_cost(error, len(y), len(rules)), rules)]
    while len(rules) > 1:
        losses = coefficients**2 / inverse.diagonal()
        worst = 1 + int(losses[1:].argmin())
        kept, pull = np.arange(len(rules)) != worst, inverse[worst] / inverse[worst, worst]
        coefficients = (coefficients - pull * coefficients[worst])[kept]
        inverse = (inverse - np.outer(pull, inverse[worst]))[kept][:, kept]
        error, rules = error + losses[worst], rules[:worst] + rules[worst + 1 :]
        lists.append((_cost(error, len(y), len(rules)), rules))
    return min(lists, key=lambda found: found[0])[1]


def _as_difference(rules: list[Rule], coefficients: np.ndarray, n: int) -> Sum:
    """As a difference of two EDSFs: "all of P and none of N" is "all of P" less "all of P and any of N"."""
    units, weights, singles = [], [], np.eye(n)
    for rule, coefficient in zip(rules, coefficients):
        present = [np.append(singles[literal], 0) for literal in sorted(rule) if literal < n]
        absent = [literal - n for literal in rule if literal >= n]
        units.append(present or [np.append(np.zeros(n), 1)])  # the last entry of a piece is its bias
        weights.append(coefficient)
        if absent:
            units.append([*present, np.append(singles[absent].sum(0), 0)])
            weights.append(-coefficient)
    pieces = np.concatenate(units).T
    hidden = Layer(pieces[:n], pieces[n], cap=1, sizes=list(map(len, units)))
    halves = [Layer(np.clip(sign * np.array(weights), 0, None)[:, None]) for sign in (1, -1)]
    return Sum([ConcaveNetwork([hidden, half]) for half in halves], [1, -1])


def _search(literals: np.ndarray, y: np.ndarray, rules: list[Rule]) -> list[Rule]:
    for _ in range(SWEEPS):
        rules, earlier = _prune(literals, y, _grow(literals, y, rules)), rules
        if rules == earlier:
            break
    return rules


def _fitted(literals: np.ndarray, y: np.ndarray, rules: list[Rule]) -> Sum:
    return _as_difference(rules, np.linalg.lstsq(_holds(literals, rules), y)[0], literals.shape[1] // 2)


def fit_rules(X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Sum:
    """Fit y, of unit scale, on 0/1 rows.

    If one list of rules matches them exactly then many do, and they differ elsewhere. So several are found, each
    starting from some of the rows, and the one is taken that is nearest to their median on other sets.
    """
    literals = np.hstack([X, 1 - X], dtype=float)
    fits = [_fitted(literals, y, _search(literals, y, [ALWAYS]))]
    if ((fits[0](X) - y) ** 2).mean() > NEGLIGIBLE:
        return fits[0]
    for _ in range(RESTARTS):
        some = rng.permutation(len(y))[: len(y) * 2 // 3 + 1]
        fits.append(_fitted(literals, y, _search(literals, y, _search(literals[some], y[some], [ALWAYS]))))
    others = rng.permuted(X[rng.integers(len(X), size=OTHER_SETS)], axis=0)
    predictions = np.array([fit(others) for fit in fits])
    return fits[np.abs(predictions - np.median(predictions, axis=0)).sum(1).argmin()]
