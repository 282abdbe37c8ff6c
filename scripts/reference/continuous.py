"""Exact values of Stan's continuous distributions, from the densities in its functions reference."""

from collections.abc import Iterator
from dataclasses import dataclass

import mpmath as mp
from exact import Call, Function, Number, section, write
from mpmath import exp, gamma, log, ncdf, npdf, pi, sqrt
from scalar import inc_beta, inv_logit


@dataclass
class Family:
    """A density or mass, the probability up to a point, and calls to make of both."""

    density: Function
    below: Function | None
    calls: list[Call]
    # The probability beyond a point, where one minus `below` would need too many digits.
    above: Function | None = None
    forms: tuple[str, ...] = ("cdf", "lcdf", "lccdf")

    def sections(self, name: str, suffix: str) -> Iterator[str]:
        """The fixture's lines for each form."""
        yield section(f"{name}_{suffix}", lambda *x: log(self.density(*x)), self.calls)
        if (below := self.below) is None:
            return
        above = self.above or complement(below)
        tails: dict[str, Function] = {
            "cdf": below,
            "lcdf": lambda *x: log(below(*x)),
            "lccdf": lambda *x: log(above(*x)),
        }
        for form in self.forms:
            calls = self.calls[:1] if form == "cdf" and "lcdf" in self.forms else self.calls
            yield section(f"{name}_{form}", tails[form], calls)


def complement(probability: Function) -> Function:
    """One minus a probability, with more digits where many cancel."""

    def rest(*x: Number) -> Number:
        if (rough := 1 - probability(*x)) > 1e-10:
            return rough
        with mp.extradps(400):
            return 1 - probability(*x)

    return rest


def symmetric(density: Function, below: Function, calls: list[Call]) -> Family:
    """A symmetric family whose last two parameters are a location and a scale."""
    return Family(
        lambda y, *p: density((y - p[-2]) / p[-1], *p[:-2]) / p[-1],
        lambda y, *p: below((y - p[-2]) / p[-1], *p[:-2]),
        calls,
        lambda y, *p: below((p[-2] - y) / p[-1], *p[:-2]),
    )


def gamma_like(shape: Function, x: Function, calls: list[Call], *, inverse: bool) -> Family:
    """A family for which `x`, a multiple of y or of 1/y, is gamma distributed with rate 1."""

    def density(y: Number, *p: Number) -> Number:
        return x(y, *p) ** shape(*p) * exp(-x(y, *p)) / (gamma(shape(*p)) * y)

    def lower(y: Number, *p: Number) -> Number:
        return mp.gammainc(shape(*p), 0, x(y, *p), regularized=True)

    def upper(y: Number, *p: Number) -> Number:
        return mp.gammainc(shape(*p), x(y, *p), mp.inf, regularized=True)

    return Family(density, upper, calls, lower) if inverse else Family(density, lower, calls, upper)


def student_below(t: Number, nu: Number) -> Number:
    if abs(t) < 1e-6:
        return 0.5 + mp.quad(lambda x: student_density(x, nu), [0, t])
    tail = inc_beta(nu / 2, 0.5, nu / (nu + t * t)) / 2
    return tail if t < 0 else 1 - tail


def student_density(t: Number, nu: Number) -> Number:
    return (1 + t * t / nu) ** (-(nu + 1) / 2) / (sqrt(nu) * mp.beta(nu / 2, 0.5))


def skew_normal_below(z: Number, alpha: Number) -> Number:
    if z > 0:
        return 1 - skew_normal_below(-z, -alpha)
    height = npdf(z) * ncdf(alpha * z)
    reach = 1 / (1 - z * (1 + max(alpha, 0) ** 2))
    with mp.workdps(40):
        cuts = [z - reach * width for width in (200, 30, 5, 1, 0)]
        return 2 * height * mp.quad(lambda x: npdf(x) * ncdf(alpha * x) / height, cuts)


def von_mises_density(y: Number, mu: Number, kappa: Number) -> Number:
    return exp(kappa * mp.cos(y - mu)) / (2 * pi * mp.besseli(0, kappa))


def von_mises_arc(start: Number, end: Number, mu: Number, kappa: Number) -> Number:
    crests = [t for t in (mu - 2 * pi, mu, mu + 2 * pi) if start < t < end]
    cuts = sorted([*crests, *(start + (end - start) * part for part in (0, 0.03, 0.97, 1))])
    top = max(cuts, key=lambda t: mp.cos(t - mu))
    with mp.workdps(40):
        mass = mp.quad(lambda t: exp(kappa * (mp.cos(t - mu) - mp.cos(top - mu))), cuts)
    return mass * von_mises_density(top, mu, kappa)


def von_mises_below(y: Number, mu: Number, kappa: Number) -> Number:
    mass = von_mises_arc(-pi, y, mu, kappa)
    return mass if mass < 0.5 else 1 - von_mises_arc(y, pi, mu, kappa)


def exp_mod_density(y: Number, mu: Number, sigma: Number, rate: Number) -> Number:
    edge = mp.erfc((mu + rate * sigma**2 - y) / (sqrt(2) * sigma))
    return rate / 2 * exp(rate / 2 * (2 * mu + rate * sigma**2 - 2 * y)) * edge


def skew_laplace_decay(y: Number, mu: Number, sigma: Number, tau: Number) -> Number:
    return exp(-2 / sigma * ((1 - tau) * (mu - y) if y < mu else tau * (y - mu)))


def beta_density(y: Number, a: Number, b: Number) -> Number:
    return y ** (a - 1) * (1 - y) ** (b - 1) / mp.beta(a, b)


def at(points: list[float], *parameters: float) -> list[Call]:
    """Calls at several points with the same parameters."""
    return [(float(y), *map(float, parameters)) for y in points]


FAMILIES = {
    "std_normal": Family(npdf, ncdf, at([0.7, 9, 40, -50, -24.9, 1e4]), lambda y: ncdf(-y)),
    "normal": symmetric(npdf, ncdf, at([0.7, -90, 21], 1.5, 2)),
    "exp_mod_normal": Family(
        exp_mod_density,
        lambda y, mu, s, rate: ncdf(y, mu, s) - exp_mod_density(y, mu, s, rate) / rate,
        at([0.7, -90, 200], 1.5, 2, 0.8) + at([1], 0, 1, 30) + at([3], 0, 1, 0.001),
    ),
    "skew_normal": Family(
        lambda y, xi, omega, a: 2 * npdf(y, xi, omega) * ncdf(a * (y - xi) / omega),
        lambda y, xi, omega, a: skew_normal_below((y - xi) / omega, a),
        at([0.7, 4, -30, 20], 1.5, 2, 3) + at([-0.1, 0.3], 0, 1, -0.4) + at([-0.05], 0, 1, 40),
    ),
    "student_t": symmetric(
        student_density,
        student_below,
        at([0.7, 1.5, -1e9, 300], 3.5, 1.5, 2) + at([5], 0.3, 0, 1) + at([-2.5], 1e5, 0, 1),
    ),
    "cauchy": symmetric(
        lambda z: 1 / (pi * (1 + z * z)),
        lambda z: 0.5 + mp.atan(z) / pi,
        at([0.7, 1.5, -1e12, 1e12], 1.5, 2),
    ),
    "double_exponential": symmetric(
        lambda z: exp(-abs(z)) / 2,
        lambda z: exp(z) / 2 if z < 0 else 1 - exp(-z) / 2,
        at([0.7, -2000, 90], 1.5, 2),
    ),
    "skew_double_exponential": Family(
        lambda y, mu, s, tau: 2 * tau * (1 - tau) / s * skew_laplace_decay(y, mu, s, tau),
        lambda y, mu, s, tau: (y >= mu) + (tau - (y >= mu)) * skew_laplace_decay(y, mu, s, tau),
        at([0.7, 3, -300, 200], 1.5, 2, 0.3),
    ),
    "logistic": symmetric(
        lambda z: exp(-z) / (1 + exp(-z)) ** 2, inv_logit, at([0.7, -2000, 90], 1.5, 2)
    ),
    "gumbel": Family(
        lambda y, mu, b: exp(-(y - mu) / b - exp(-(y - mu) / b)) / b,
        lambda y, mu, b: exp(-exp(-(y - mu) / b)),
        at([0.7, -8, 1700], 1.5, 2),
    ),
    "lognormal": Family(
        lambda y, mu, s: npdf(log(y), mu, s) / y,
        lambda y, mu, s: ncdf(log(y), mu, s),
        at([0.7, 1e-30, 1e5], 0.5, 0.8),
    ),
    "exponential": Family(
        lambda y, b: b * exp(-b * y), lambda y, b: 1 - exp(-b * y), at([0.7, 1e-20, 90], 1.5)
    ),
    "gamma": gamma_like(
        lambda a, _: a,
        lambda y, _, b: b * y,
        at([0.7, 1e-20, 900], 2.5, 1.5) + at([0.2, 3], 0.01, 2) + at([990, 1100], 2000, 2),
        inverse=False,
    ),
    "chi_square": gamma_like(
        lambda nu: nu / 2, lambda y, _: y / 2, at([0.7, 300], 3.5) + at([1], 2), inverse=False
    ),
    "inv_gamma": gamma_like(
        lambda a, _: a, lambda y, _, b: b / y, at([0.7, 0.001, 1e12], 2.5, 1.5), inverse=True
    ),
    "inv_chi_square": gamma_like(
        lambda nu: nu / 2, lambda y, _: 1 / (2 * y), at([0.7, 0.001, 1e12], 3.5), inverse=True
    ),
    "scaled_inv_chi_square": gamma_like(
        lambda nu, _: nu / 2,
        lambda y, nu, s: nu * s * s / (2 * y),
        at([0.7, 0.01, 1e12], 3.5, 1.5),
        inverse=True,
    ),
    "weibull": Family(
        lambda y, a, s: a / s * (y / s) ** (a - 1) * exp(-((y / s) ** a)),
        lambda y, a, s: -mp.expm1(-((y / s) ** a)),
        at([0.7, 1e-200, 12], 2.5, 1.5) + at([2], 1, 3),
    ),
    "frechet": Family(
        lambda y, a, s: a / s * (y / s) ** (-a - 1) * exp(-((y / s) ** -a)),
        lambda y, a, s: exp(-((y / s) ** -a)),
        at([0.7, 0.2, 1e20], 2.5, 1.5),
    ),
    "rayleigh": Family(
        lambda y, s: y / s**2 * exp(-y * y / (2 * s * s)),
        lambda y, s: 1 - exp(-y * y / (2 * s * s)),
        at([0.7, 1e-12, 20], 1.5),
    ),
    "loglogistic": Family(
        lambda y, a, b: b / a * (y / a) ** (b - 1) / (1 + (y / a) ** b) ** 2,
        lambda y, a, b: 1 / (1 + (y / a) ** -b),
        at([0.7, 1e-20, 1e4], 2.5, 1.5),
        forms=("cdf",),
    ),
    "pareto": Family(
        lambda y, low, a: a * low**a / y ** (a + 1) if y >= low else 0,
        lambda y, low, a: max(1 - (low / y) ** a, 0),
        at([2.7, 1.5 + 1e-9, 1e20, 1], 1.5, 2.5),
    ),
    "pareto_type_2": Family(
        lambda y, mu, s, a: a / s * (1 + (y - mu) / s) ** (-a - 1),
        lambda y, mu, s, a: 1 - (1 + (y - mu) / s) ** -a,
        at([0.7, -1 + 1e-9, 1e20], -1, 1.5, 2.5),
    ),
    "uniform": Family(
        lambda y, a, b: (a <= y <= b) / (b - a),
        lambda y, a, b: min(max((y - a) / (b - a), 0), 1),
        at([0.7, -2, 3], -1, 2.5),
    ),
    "beta": Family(
        beta_density,
        lambda y, a, b: inc_beta(a, b, y),
        at([0.7, 1e-30, 1 - 1e-12], 2.5, 1.5) + at([0.3], 0.05, 0.1) + at([0.61, 0.3], 600, 400),
    ),
    "beta_proportion": Family(
        lambda y, mu, k: beta_density(y, mu * k, (1 - mu) * k),
        lambda y, mu, k: inc_beta(mu * k, (1 - mu) * k, y),
        at([0.7, 1e-30], 0.3, 6.5),
        forms=("lcdf", "lccdf"),
    ),
    "von_mises": Family(
        von_mises_density,
        von_mises_below,
        at([0.7, -3], 1.5, 2) + at([2], -7, 0.2) + at([0.01, -0.4], 0, 900) + at([0.5], 3, 30),
    ),
}

if __name__ == "__main__":
    write("continuous", (s for name, f in FAMILIES.items() for s in f.sections(name, "lpdf")))
