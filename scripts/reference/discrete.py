"""Exact values of Stan's discrete distributions and linear models. Tails are sums of the mass."""

from collections.abc import Iterator

import mpmath as mp
from continuous import Family
from exact import Argument, Call, Function, Number, section, write
from mpmath import beta, binomial, exp, factorial, log, ncdf, npdf
from scalar import inv_logit


def summed(mass: Function, calls: list[Call], first: int = 0, *, bounded: bool = False) -> Family:
    """A family whose support starts at `first` and, if `bounded`, ends at its first parameter."""

    def below(n: Number, *p: Number) -> Number:
        if bounded and n >= p[0]:
            return 1
        return mp.fsum(mass(mp.mpf(k), *p) for k in range(first, int(n) + 1))

    return Family(mass, below, calls)


def binomial_mass(n: Number, trials: Number, p: Number) -> Number:
    return binomial(trials, n) * p**n * (1 - p) ** (trials - n)


def binomial_logit_mass(n: Number, trials: Number, x: Number) -> Number:
    return binomial(trials, n) * inv_logit(x) ** n * inv_logit(-x) ** (trials - n)


def poisson_mass(n: Number, rate: Number) -> Number:
    return rate**n * exp(-rate) / factorial(n)


def neg_binomial_mass(n: Number, mu: Number, phi: Number) -> Number:
    return binomial(n + phi - 1, n) * (mu / (mu + phi)) ** n * (phi / (mu + phi)) ** phi


def at(counts: list[int], *parameters: float) -> list[Call]:
    """Calls at several counts with the same parameters."""
    return [(n, *parameters) for n in counts]


FAMILIES = {
    "bernoulli": Family(
        lambda n, p: p if n else 1 - p,
        lambda n, p: 1 if n else 1 - p,
        at([0, 1], 0.3) + at([0], 1e-20),
    ),
    "bernoulli_logit": Family(
        lambda n, x: binomial_logit_mass(n, 1, x), None, [(1, 0.7), (1, 25.0), (0, 820.0)]
    ),
    "binomial": summed(
        binomial_mass,
        at([3, 0, 9, 10], 10, 0.3) + at([2, 410, 500], 1000, 0.4) + at([3], 10**9, 2e-9),
        bounded=True,
    ),
    "binomial_logit": Family(
        binomial_logit_mass, None, [(3, 10, 0.7), (1, 1, 1200.0), (0, 1, 820.0), (9, 9, 25.0)]
    ),
    "beta_binomial": summed(
        lambda n, m, a, b: binomial(m, n) * beta(n + a, m - n + b) / beta(a, b),
        at([3, 0, 9], 10, 2.5, 1.5) + at([1, 60, 199], 200, 30.0, 70.0) + at([4], 10, 1e9, 2e9),
        bounded=True,
    ),
    "hypergeometric": Family(
        lambda n, m, a, b: binomial(a, n) * binomial(b, m - n) / binomial(a + b, m),
        None,
        [(2, 5, 7, 9), (0, 0, 3, 4), (10, 60, 20, 100)],
    ),
    "discrete_range": Family(
        lambda n, low, high: (low <= n <= high) / (high - low + 1),
        lambda n, low, high: min(max((n - low + 1) / (high - low + 1), 0), 1),
        at([2, -4, 5, 9], -1, 5),
    ),
    "poisson": summed(poisson_mass, at([3, 0, 40], 2.5) + at([5, 910], 900.0) + at([0], 1e-20)),
    "poisson_log": Family(lambda n, x: poisson_mass(n, exp(x)), None, [(3, 0.7), (2, -800.0)]),
    "neg_binomial": summed(
        lambda n, a, b: neg_binomial_mass(n, a / b, a),
        at([3, 0, 70], 2.5, 1.5) + at([20], 300.0, 0.5),
    ),
    "neg_binomial_2": summed(
        neg_binomial_mass,
        at([3, 0, 100], 2.5, 1.5) + at([3, 12], 5.0, 1e12) + at([40], 100.0, 0.05),
    ),
    "neg_binomial_2_log": Family(
        lambda n, x, phi: neg_binomial_mass(n, exp(x), phi),
        None,
        [(3, 0.7, 1.5), (0, 2.0, 0.1), (3, 0.7, 1e12), (3, -800.0, 2.0)],
    ),
    "beta_neg_binomial": summed(
        lambda n, r, a, b: mp.rf(r, n) / factorial(n) * beta(b + n, a + r) / beta(b, a),
        at([3, 0, 300], 2.5, 4.5, 1.5) + at([2, 45, 150], 6.3, 60.0, 40.5),
    ),
    "yule_simon": summed(lambda n, a: a * beta(n, a + 1), at([3, 1, 400], 2.5), first=1),
}


def rows(*arguments: Argument) -> Iterator[list[Number]]:
    """The arguments for each row, with scalars repeated."""
    count = max((len(a) for a in arguments if isinstance(a, list)), default=1)
    return ([a[row] if isinstance(a, list) else a for a in arguments] for row in range(count))


def predictor(x: Argument, alpha: Argument, coefficients: list[Number]) -> list[Number] | Number:
    """`alpha + x * beta`, for a row vector or the columns of a matrix."""
    eta = [a + mp.fdot(row, coefficients) for a, *row in rows(alpha, *x)]
    return eta if len(eta) > 1 else eta[0]


def glm(mass: Function, start: int = 1) -> Function:
    """The log of `mass` with a predictor made of the three arguments from `start` on."""
    return lambda *a: sum(
        log(mass(*row))
        for row in rows(*a[:start], predictor(*a[start : start + 3]), *a[start + 3 :])
    )


def categorical(outcomes: Argument, weights: list[Number]) -> Number:
    return sum(log(weights[int(k) - 1] / sum(weights)) for (k,) in rows(outcomes))


def categorical_logit(outcomes: Argument, logits: list[Number]) -> Number:
    return categorical(outcomes, [exp(x) for x in logits])


def categorical_glm(y: Argument, x: Argument, alpha: Argument, columns: Argument) -> Number:
    etas = [predictor(x, a, column) for a, column in zip(alpha, columns, strict=True)]
    return sum(categorical_logit(k, logits) for k, *logits in rows(y, *etas))


def ordered(below: Function) -> Function:
    """The log mass of categories cut from a latent variable with this distribution function."""

    def one(k: Number, eta: Number, *cutpoints: Number) -> Number:
        cuts = [-mp.inf, *cutpoints, mp.inf]
        return log(below(cuts[int(k)] - eta) - below(cuts[int(k) - 1] - eta))

    def total(outcomes: Argument, eta: Argument, c: Argument) -> Number:
        by_cut = map(list, zip(*c, strict=True)) if isinstance(c[0], list) else c
        with mp.extradps(500):
            return sum(one(*row) for row in rows(outcomes, eta, *by_cut))

    return total


X = {"columns": [[0.5, -1.0, 2.0], [1.5, 0.0, -0.5]]}
ROW = {"row": [0.5, -1.0]}
BETA, THREE, CUTS = [0.4, -0.7], [0.2, 1.3, 0.6], [-1.0, 0.5, 2.0]
WEIGHTS = {"columns": [[0.4, -0.7], [0.0, 1.0], [-0.3, 0.2]]}
ORDINAL: list[Call] = [
    *((k, 0.3, CUTS) for k in (2, 1, 4)),
    (3, -40.0, CUTS),
    (2, 45.0, CUTS),
    ([1, 3, 4], THREE, CUTS),
    ([2, 1], BETA, {"array": [CUTS, [0.0, 0.1, 3.0]]}),
]

COMPOSITE: dict[str, tuple[Function, list[Call]]] = {
    "normal_id_glm_lpdf": (
        glm(npdf),
        [(THREE, X, 0.3, BETA, 1.5), (0.7, X, THREE, BETA, THREE), (THREE, ROW, 0.3, BETA, 1.5)],
    ),
    "bernoulli_logit_glm_lpmf": (
        glm(FAMILIES["bernoulli_logit"].density),
        [([1, 0, 1], X, 0.3, BETA), (1, X, THREE, BETA), ([1, 0, 1], ROW, THREE, BETA)],
    ),
    "binomial_logit_glm_lpmf": (
        glm(binomial_logit_mass, start=2),
        [([1, 0, 4], [3, 2, 4], X, 0.3, BETA), (1, 3, X, THREE, BETA)],
    ),
    "poisson_log_glm_lpmf": (glm(FAMILIES["poisson_log"].density), [([1, 0, 4], X, 0.3, BETA)]),
    "neg_binomial_2_log_glm_lpmf": (
        glm(FAMILIES["neg_binomial_2_log"].density),
        [([1, 0, 4], X, 0.3, BETA, 2.5)],
    ),
    "categorical_lpmf": (
        lambda outcomes, p: sum(log(p[int(k) - 1]) for (k,) in rows(outcomes)),
        [(2, [0.2, 0.5, 0.3]), ([3, 1, 3], [0.2, 0.5, 0.3])],
    ),
    "categorical_logit_lpmf": (
        categorical_logit,
        [(2, THREE), ([3, 1, 3], THREE), (1, [900.0, 902.0, -900.0])],
    ),
    "categorical_logit_glm_lpmf": (
        categorical_glm,
        [([3, 1, 2], X, THREE, WEIGHTS), (2, X, THREE, WEIGHTS), ([3, 1], ROW, THREE, WEIGHTS)],
    ),
    "ordered_logistic_lpmf": (ordered(inv_logit), ORDINAL),
    "ordered_probit_lpmf": (ordered(ncdf), ORDINAL),
    "ordered_logistic_glm_lpmf": (
        lambda y, x, b, c: ordered(inv_logit)(y, predictor(x, 0, b), c),
        [([1, 3, 4], X, BETA, CUTS), (2, ROW, BETA, CUTS)],
    ),
}

if __name__ == "__main__":
    write(
        "discrete",
        [
            *(s for name, family in FAMILIES.items() for s in family.sections(name, "lpmf")),
            *(section(name, *composite) for name, composite in COMPOSITE.items()),
        ],
    )
