"""Exact values of the Wiener distributions, also far out in their tails.

The tails come from the series of Blurton and others (2017), and not by integrating the density.
"""

from collections.abc import Callable, Iterator

import mpmath as mp
from exact import Call, Function, Number, section, write
from mpmath import exp, log, ncdf, pi, sqrt
from mpmath.calculus.quadrature import GaussLegendre

# A process has ended by this time, in squares of the separation, but for a share of exp(-197).
HORIZON = 40
with mp.workdps(60):
    NODES = GaussLegendre(mp.mp).calc_nodes(3, 200)

# y, alpha, tau, beta, delta
PLAIN: list[Call] = [
    (0.9, 1.5, 0.3, 0.4, 0.8),
    (1.19, 1.5, 0.3, 0.5, -1.2),
    (1.21, 1.5, 0.3, 0.7, 0.0),
    (0.301, 2.0, 0.3, 0.2, 1.0),
    (12.0, 1.1, 0.2, 0.6, 2.0),
    (0.5, 1.5, 0.3, 0.999, 0.5),
    (2.5, 1.5, 0.3, 0.001, -0.5),
    (0.8, 1.5, 0.3, 0.001, 0.5),
    (0.44, 6.0, 0.3, 0.5, 25.0),
    (0.7, 6.0, 0.3, 0.5, -25.0),
    (900.0, 40.0, 0.3, 0.5, 0.01),
]
# Then the variabilities of delta, beta and tau.
VARIED: list[Call] = [
    (0.9, 1.5, 0.3, 0.4, 0.8, 0.7, 0.1, 0.1),
    (0.9, 1.5, 0.3, 0.4, 0.8, 1.7, 0, 0),
    (9.0, 1.5, 0.3, 0.4, -0.8, 3.0, 0, 0),
    (0.32, 1.5, 0.3, 0.6, 0.8, 0.5, 0.02, 0),
    (1.4, 1.2, 0.3, 0.5, 1.5, 0, 0.4, 0),
    (1.4, 1.2, 0.3, 0.5, 1.5, 0.3, 0, 0.3),
    (0.4, 1.2, 0.3, 0.5, 1.5, 0.3, 0, 0.3),
]


def images(t: Number, a: Number, beta: Number) -> Iterator[Number]:
    """The signed distances of the start's mirror images from the upper boundary."""
    count = 2 + int(sqrt(mp.mp.dps * 1.2 * t) / a)
    return (a * (1 - beta + 2 * k) for k in range(-count, count + 1))


def density(t: Number, a: Number, beta: Number, delta: Number, spread: Number) -> Number:
    way, growth = a * (1 - beta), 1 + spread**2 * t
    tilt = exp(((spread * way) ** 2 + 2 * way * delta - delta**2 * t) / (2 * growth)) / sqrt(growth)
    return tilt * sum(r * exp(-(r**2) / (2 * t)) for r in images(t, a, beta)) / sqrt(2 * pi * t**3)


def below(t: Number, a: Number, beta: Number, delta: Number, spread: Number) -> Number:
    def term(r: Number, sign: int) -> Number:
        c = a * (1 - beta) - sign * abs(r)
        z = (sign * (delta + spread**2 * c) * t - abs(r)) / sqrt(t * (1 + spread**2 * t))
        return exp(delta * c + (spread * c) ** 2 / 2) * ncdf(z)

    if t <= 0:
        return 0
    return sum(mp.sign(r) * (term(r, 1) + term(r, -1)) for r in images(t, a, beta))


def mean(function: Callable[[Number], Number], low: Number, width: Number, parts: int) -> Number:
    """Over a uniform distribution, by Gauss's rule on equal parts."""
    if not width:
        return function(low)
    nodes = ((part + (1 + x) / 2, weight) for part in range(parts) for x, weight in NODES)
    return sum(weight * function(low + width * s / parts) for s, weight in nodes) / (2 * parts)


def averaged(form: str) -> Function:
    def logarithm(y: Number, a: Number, tau: Number, beta: Number, *rest: Number) -> Number:
        delta, spread, starts, delays = (*rest, 0, 0, 0)[:4]

        def given(start: Number) -> Number:
            def tail(t: Number) -> Number:
                return below(t, a, start, delta, spread)

            t = y - tau
            if form == "lpdf" and delays:
                return (tail(t) - tail(t - delays)) / delays
            if form == "lpdf":
                return density(t, a, start, delta, spread)
            span = min(delays, t)
            lower = mean(tail, t - span, span, 1) if span < t else mean(tail, 0, t, 8) * t / delays
            return lower if form == "lcdf_unnorm" else tail(HORIZON * a**2) - lower

        return log(mean(given, beta - starts / 2, starts, 1))

    return logarithm


def sections() -> Iterator[str]:
    """The first call of each section is one of a form that stanli checks."""
    for form in ("lpdf", "lcdf_unnorm", "lccdf_unnorm"):
        yield section(f"wiener_{form}", averaged(form), PLAIN)
        yield section(f"wiener_{form}", averaged(form), VARIED)
    yield section("wiener_lpdf", averaged("lpdf"), [call[:6] for call in VARIED[:3]])


if __name__ == "__main__":
    write("wiener", sections())
