"""Exact log densities at huge and tiny shapes, where the usual formulas cancel or overflow.

A narrow density is probed with powers of two, since rounding its arguments would move it.
"""

from collections.abc import Iterator

import continuous
import discrete
import mpmath as mp
from exact import Argument, Call, Function, Number, section, write
from mpmath import log, loggamma, pi

HUGE, TINY = 2.0**60, 1e-30
# About one standard deviation at a huge shape.
STEP = 2.0**-30
# For families that raise the outcome to their shape, and so its rounding error too.
STEEP = 2.0**20

UNIVARIATE: dict[str, list[Call]] = {
    "gamma": [
        (1 + STEP, HUGE, HUGE),
        (1.001, 3e5, 3e5),
        (1.5, HUGE, HUGE),
        (1e-9, 1e6, 2.0),
        (0.7, TINY, TINY),
    ],
    "chi_square": [(HUGE * (1 + STEP), HUGE), (0.7, TINY)],
    "inv_gamma": [(1.0, HUGE, HUGE * (1 + STEP)), (0.7, TINY, TINY)],
    "inv_chi_square": [(1 / HUGE, HUGE), (0.7, TINY)],
    "scaled_inv_chi_square": [(1.0, HUGE, 1 + STEP), (0.7, TINY, 2.0)],
    "beta": [(0.5 + STEP, HUGE, HUGE), (3e-18, 2.5, HUGE), (0.3, 3e5, 7e5), (0.7, TINY, TINY)],
    "beta_proportion": [(0.5 + STEP, 0.5, HUGE), (0.7, 0.3, TINY)],
    "student_t": [(0.7, HUGE, 1.5, 2.0), (0.7, TINY, 1.5, 2.0)],
    "exp_mod_normal": [(0.7, 1.5, 2.0, rate) for rate in (51.0, 170.0, 1e9, HUGE, TINY)],
    "skew_normal": [(2.7, 1.5, 2.0, HUGE), (0.7, 1.5, 2.0, 1e6)],
    "von_mises": [(STEP, 0.0, HUGE), (0.7, 1.5, TINY)],
    "weibull": [(1 + 1 / STEEP, STEEP, 1.0), (0.7, TINY, 1.5)],
    "frechet": [(1 + 1 / STEEP, STEEP, 1.0), (0.7, TINY, 1.5)],
    "loglogistic": [(1 + 1 / STEEP, 1.0, STEEP), (0.7, 1.5, TINY)],
    "pareto": [(1 + 1 / STEEP, 1.0, STEEP), (2.7, 1.5, TINY)],
    "pareto_type_2": [(0.7, -1.0, HUGE, HUGE), (0.7, -1.0, TINY, TINY)],
    "neg_binomial": [(3, HUGE, HUGE), (3, TINY, TINY)],
    "neg_binomial_2": [(3, 2.5, HUGE), (0, 2.5, HUGE), (3, 2.5, TINY), (3, TINY, 1.5)],
    "neg_binomial_2_log": [(3, 0.7, HUGE), (0, 0.7, HUGE), (3, 0.7, TINY)],
    "beta_binomial": [(3, 10, HUGE, 2 * HUGE), (3, 10, 2.5, HUGE), (3, 10, TINY, TINY)],
    "beta_neg_binomial": [(3, 2.5, HUGE, HUGE), (3, HUGE, HUGE, 2.5), (3, TINY, TINY, TINY)],
    "yule_simon": [(3, HUGE), (3, TINY)],
}
UPPER_TAILS: dict[str, list[Call]] = {
    "neg_binomial_2": [(0, 5.0, TINY), (3, 0.02, 0.009), (40, 5.0, 1e-9), (3, 2.5, HUGE)],
    "beta_binomial": [(3, 10, HUGE, 2 * HUGE), (3, 10, TINY, TINY)],
}


def log_multinomial_beta(alpha: list[Number]) -> Number:
    return sum(map(loggamma, alpha)) - loggamma(sum(alpha))


def dirichlet(shares: list[Number], alpha: list[Number]) -> Number:
    kernel = sum((a - 1) * log(p) for p, a in zip(shares, alpha, strict=True))
    return kernel - log_multinomial_beta(alpha)


def dirichlet_multinomial(counts: list[Number], alpha: list[Number]) -> Number:
    ways = loggamma(sum(counts) + 1) - sum(loggamma(n + 1) for n in counts)
    posterior = [n + a for n, a in zip(counts, alpha, strict=True)]
    return ways + log_multinomial_beta(posterior) - log_multinomial_beta(alpha)


def bivariate_t(y: list[Number], nu: Number, mean: list[Number], scale: Argument) -> Number:
    residual, sigma = mp.matrix(y) - mp.matrix(mean), mp.matrix(scale)
    square = (residual.T * sigma**-1 * residual)[0]
    return -log(2 * pi) - log(mp.det(sigma)) / 2 - (nu / 2 + 1) * log(1 + square / nu)


def bivariate_lkj(correlation: Argument, eta: Number) -> Number:
    return (eta - 1) * log(mp.det(mp.matrix(correlation))) - log(mp.beta(eta, 0.5))


def bivariate_wishart(sign: int) -> Function:
    """The Wishart density for a sign of 1, and the inverse Wishart for -1."""

    def density(outcome: Argument, nu: Number, scale: Argument) -> Number:
        w = mp.matrix(outcome)
        ratio = (mp.matrix(scale) ** -1 * w) ** sign
        kernel = nu * log(mp.det(ratio) / 4) - ratio[0, 0] - ratio[1, 1] - 3 * log(mp.det(w))
        return (kernel - log(pi)) / 2 - loggamma(nu / 2) - loggamma((nu - 1) / 2)

    return density


def square(diagonal: float, beside: float) -> Argument:
    return {"columns": [[diagonal, beside], [beside, diagonal]]}


def sections() -> Iterator[str]:
    """The fixture's lines for each density. The first call of each is an ordinary one."""
    for name, calls in UNIVARIATE.items():
        suffix = "lpdf" if name in continuous.FAMILIES else "lpmf"
        family = (continuous.FAMILIES | discrete.FAMILIES)[name]
        yield section(f"{name}_{suffix}", logarithm(family.density), [family.calls[0], *calls])
    for name, calls in UPPER_TAILS.items():
        family = discrete.FAMILIES[name]
        if family.below:
            above = logarithm(continuous.complement(family.below))
            yield section(f"{name}_lccdf", above, [family.calls[0], *calls])
    shapes = (2.5, 1e6, HUGE, TINY)
    counts = [([40, 0, 60], [a, a, 2 * a]) for a in shapes]
    yield section("dirichlet_multinomial_lpmf", dirichlet_multinomial, counts)

    # These have no slope in one element of a constrained argument alone.
    shares = [([0.25 + STEP, 0.25, 0.5 - STEP], [a, a, 2 * a]) for a in shapes]
    yield section("dirichlet_lpdf", dirichlet, shares, slopes=False)
    points = [([0.7, -1.0], nu, [0.2, 0.1], square(2.0, 0.5)) for nu in shapes]
    yield section("multi_student_t_lpdf", bivariate_t, points, slopes=False)
    correlations = [(square(1.0, 0.0), eta) for eta in shapes]
    yield section("lkj_corr_lpdf", bivariate_lkj, correlations, slopes=False)
    pairs = [(square(1.0, 0.0), nu, square(nu, nu**0.5)) for nu in (4.0, 2.0**20, HUGE)]
    yield section("inv_wishart_lpdf", bivariate_wishart(-1), pairs, slopes=False)
    yield section("wishart_lpdf", bivariate_wishart(1), [p[::-1] for p in pairs], slopes=False)


def logarithm(density: Function) -> Function:
    """With the digits that a huge shape cancels."""

    def log_density(*arguments: Number) -> Number:
        with mp.extradps(100):
            return log(density(*arguments))

    return log_density


if __name__ == "__main__":
    write("extreme", sections())
