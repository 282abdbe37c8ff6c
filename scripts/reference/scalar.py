"""Exact values of Stan's scalar functions."""

import math

import mpmath as mp
from exact import INF, Call, Function, Number, over, section, write


def inv_logit(x: Number) -> Number:
    return 1 / (1 + mp.exp(-x))


def normal_quantile(log_p: Number) -> Number:
    if log_p > -mp.ln2:
        return -normal_quantile(mp.log(-mp.expm1(log_p)))
    return mp.findroot(lambda x: mp.log(mp.ncdf(x)) - log_p, -mp.sqrt(-2 * log_p))


def inc_beta(a: Number, b: Number, x: Number) -> Number:
    return mp.betainc(a, b, 0, x, regularized=True)


def inv_inc_beta(a: Number, b: Number, p: Number) -> Number:
    def miss(log_odds: Number) -> Number:
        return mp.log(inc_beta(a, b, inv_logit(log_odds)) / p)

    return inv_logit(mp.findroot(miss, mp.log(a / b) - 0.1, solver="newton", maxsteps=100))


def student_t_qf(p: Number, nu: Number, mu: Number, sigma: Number) -> Number:
    def miss(log_t: Number) -> Number:
        tail = inc_beta(nu / 2, mp.mpf(0.5), nu / (nu + mp.exp(2 * log_t))) / 2
        return mp.log(tail / min(p, 1 - p))

    start = mp.log(abs(normal_quantile(mp.log(p))))
    log_t = mp.findroot(miss, start, solver="newton", maxsteps=100)
    return mu + sigma * mp.sign(p - 0.5) * mp.exp(log_t)


def owens_t(h: Number, a: Number) -> Number:
    def integrand(x: Number) -> Number:
        return mp.exp(-((h * x) ** 2) / 2) / (1 + x * x)

    return mp.quad(integrand, [0, a / 30, a / 5, a]) * mp.exp(-h * h / 2) / (2 * mp.pi)


def log_mix(weights: Number, *densities: Number) -> Number:
    if len(densities) == 2:
        return log_mix([weights, 1 - weights], densities)
    if isinstance(densities[0][0], list):
        return sum(log_mix(weights, row) for row in densities[0])
    return mp.log(mp.fdot(weights, map(mp.exp, densities[0])))


def lmgamma(count: Number, x: Number) -> Number:
    gammas = mp.fprod(mp.gamma(x - mp.mpf(j) / 2) for j in range(int(count)))
    return mp.log(mp.pi ** (count * (count - 1) / 4) * gammas)


CONSTANTS = {
    "pi": mp.pi,
    "e": mp.e,
    "sqrt2": math.sqrt(2),
    "not_a_number": math.nan,
    "positive_infinity": INF,
    "negative_infinity": -INF,
    "machine_precision": 2.0**-52,
}

# Steps have no slope to compare at the points that matter.
STEPS: dict[str, tuple[Function, list[Call]]] = {
    "is_nan": over(mp.isnan, 1, INF, math.nan),
    "is_inf": over(mp.isinf, 1, INF, -INF, math.nan),
    "int_step": over(lambda x: x > 0, 0.5, 0, -1, math.nan),
    "step": over(lambda x: not x < 0, 0.5, 0, -1, math.nan),
    "round": over(lambda x: mp.sign(x) * mp.floor(abs(x) + 0.5), 2.5, -0.5, 0.5 - 2**-54),
    "to_int": over(int, 3.9, -3.9, 2147483647.5),
    "choose": (mp.binomial, [(5, 2), (33, 16), (2147483647, 1), (65536, 2), (3, 4), (0, 0)]),
}

SMOOTH: dict[str, tuple[Function, list[Call]]] = {
    "abs": over(abs, -2.5, 3),
    "floor": over(mp.floor, 2.5, -2.5),
    "ceil": over(mp.ceil, 2.5, -2.5),
    "trunc": over(int, 2.7, -2.7),
    "fmin": (min, [(1.5, 2.0), (2.0, -1.0)]),
    "fmax": (max, [(1.5, 2.0), (2.0, -1.0)]),
    "fdim": (lambda x, y: max(x - y, 0), [(3.0, 1.5), (1.0, 2.0)]),
    "fmod": (lambda x, y: x - y * int(x / y), [(5.5, 2.0), (-5.5, 2.0), (5.5, -0.3)]),
    "sqrt": over(mp.sqrt, 2, 1e-200),
    "cbrt": over(lambda x: mp.sign(x) * mp.cbrt(abs(x)), 5, -8),
    "square": over(lambda x: x * x, -1.5),
    "inv": over(lambda x: 1 / x, -1.5),
    "inv_sqrt": over(lambda x: 1 / mp.sqrt(x), 1.5),
    "inv_square": over(lambda x: x**-2, -1.5),
    "pow": (mp.power, [(1.5, 2.5), (-1.5, 3), (-1.5, -5), (2, 10), (2, -0.5), (0.0, 2), (7.0, 0)]),
    "elt_pow": (mp.power, [(1.5, 2.5)]),
    "hypot": (mp.hypot, [(3.0, -4.5), (1e200, 2e200)]),
    "ldexp": (lambda x, n: x * 2**n, [(1.5, 3), (3.0, -1000)]),
    "fma": (lambda x, y, z: x * y + z, [(1.5, -2.0, 0.25)]),
    "exp": over(mp.exp, 1.5, -700, 700),
    "exp2": over(lambda x: 2**x, 1.5, -30),
    "expm1": over(mp.expm1, 1.5, 1e-12, -50),
    "log": over(mp.log, 1.5, 1e-300, 0),
    "log2": (lambda *x: mp.log(*x, 2) if x else mp.ln2, [(1.5,), ()]),
    "log10": (lambda *x: mp.log10(*x) if x else mp.ln10, [(1.5,), ()]),
    "log1p": over(mp.log1p, 1.5, -1e-14),
    "log1m": over(lambda x: mp.log(1 - x), 0.5, 1e-14),
    "log1p_exp": over(lambda x: mp.log(1 + mp.exp(x)), 0.5, -50, 800),
    "log1m_exp": over(lambda x: mp.log(1 - mp.exp(x)), -0.5, -1e-14, -50),
    "log_diff_exp": (
        lambda x, y: mp.log(mp.exp(x) - mp.exp(y)),
        [(1.5, 0.5), (900.0, 899.5), (-900.0, -940.0), (2.0, -INF), (-INF, -INF), (1.0, 1.0)],
    ),
    "lmultiply": (lambda x, y: x and x * mp.log(y), [(1.5, 2.5), (0.0, 2.5), (0, 0)]),
    "log_mix": (
        log_mix,
        [
            (0.3, -1.0, -2.5),
            (0.3, -900.0, -905.0),
            (0, -1.0, -2.0),
            (0.3, -INF, -2.0),
            ([0.2, 0.3, 0.5], [-1.0, -2.0, -800.0]),
            ([0.4, 0.6], {"array": [[-1.0, -2.0], [-3.0, -0.5], [1.0, 0.5]]}),
        ],
    ),
    "lambert_w0": over(mp.lambertw, 1.5, -0.36, -0.3678, -0.2, 1e-10, 1e200),
    "lambert_wm1": over(lambda x: mp.lambertw(x, -1), -0.1, -0.36, -0.3678, -1e-200),
    "sin": over(mp.sin, 1.5, 1e6),
    "cos": over(mp.cos, 1.5, -40),
    "tan": over(mp.tan, 1.5),
    "asin": over(mp.asin, 0.5, -0.999999),
    "acos": over(mp.acos, 0.5, 0.999999),
    "atan": over(mp.atan, 0.5, -1e9),
    "atan2": (mp.atan2, [(1.5, 2.0), (-1.5, -2.0)]),
    "sinh": over(mp.sinh, 1.5, -1e-9),
    "cosh": over(mp.cosh, -1.5),
    "tanh": over(mp.tanh, 1.5, -1e-9),
    "asinh": over(mp.asinh, 1.5, -1e9),
    "acosh": over(mp.acosh, 1.5),
    "atanh": over(mp.atanh, 0.5, -1e-9),
    "logit": over(lambda p: mp.log(p / (1 - p)), 0.3, 1e-200, 1 - 1e-12),
    "inv_logit": over(inv_logit, 0.3, -700, 30),
    "log_inv_logit": over(lambda x: mp.log(inv_logit(x)), 0.3, -800, 50),
    "log1m_inv_logit": over(lambda x: mp.log(inv_logit(-x)), 0.3, 800, -50),
    "log_inv_logit_diff": (
        lambda x, y: mp.log(inv_logit(x) - inv_logit(y)),
        [(1.5, 0.5), (41.0, 40.0), (-800.0, -801.0)],
    ),
    "inv_cloglog": over(lambda x: 1 - mp.exp(-mp.exp(x)), 0.3, -50),
    "binary_log_loss": (lambda y, p: -mp.log(p if y else 1 - p), [(1, 0.3), (0, 1e-12)]),
    "erf": over(mp.erf, 0.5, -1e-9),
    "erfc": over(mp.erfc, 0.5, 20, -3),
    "inv_erfc": over(lambda x: -normal_quantile(mp.log(x / 2)) / mp.sqrt(2), 0.5, 1e-200, 1.9),
    "Phi": over(mp.ncdf, 0.5, -30, 6),
    "Phi_approx": over(lambda x: inv_logit(0.07056 * x**3 + 1.5976 * x), 0.5, -8),
    "inv_Phi": over(lambda p: normal_quantile(mp.log(p)), 0.3, 0.1, 1e-300, 0.5001, 1 - 1e-12),
    "std_normal_qf": over(lambda p: normal_quantile(mp.log(p)), 0.8),
    "std_normal_log_qf": over(normal_quantile, -1.5, -1e-20, -0.5, -1e5),
    "student_t_qf": (
        student_t_qf,
        [(p, nu, 0.5, 2.0) for p, nu in [(0.3, 4.0), (0.999, 0.7), (1e-40, 2.5), (0.01, 900.0)]],
    ),
    "owens_t": (owens_t, [(0.5, 0.7), (-1.5, 4.0), (9.0, -0.5), (0.01, 50.0), (6.0, 1.5)]),
    "tgamma": over(mp.gamma, 4.5, -1.5, 150),
    "lgamma": over(mp.loggamma, 4.5, 0.526, 1e-9, -1.5, 1e12),
    "digamma": over(mp.digamma, 4.5, 0.526, 1e-9, -1.3, 1e12),
    "trigamma": over(lambda x: mp.psi(1, x), 4.5, 1e-9, -1.3, 1e12),
    "lmgamma": (lmgamma, [(3, 2.5), (1, 0.5), (10, 40.0)]),
    "gamma_p": (
        lambda a, x: mp.gammainc(a, 0, x, regularized=True),
        [(2.5, 1.5), (0.01, 0.5), (50.0, 1.0), (3000.0, 3050.0)],
    ),
    "gamma_q": (
        lambda a, x: mp.gammainc(a, x, mp.inf, regularized=True),
        [(2.5, 1.5), (1e-7, 0.5), (2.5, 500.0)],
    ),
    "beta": (mp.beta, [(2.5, 1.5), (200.0, 300.0)]),
    "lbeta": (
        lambda a, b: mp.log(mp.beta(a, b)),
        [(2.5, 1.5), (3.0, 3.0), (1e-8, 2.0), (1e14, 2.5), (2001.0, 30.0), (1e6, 2e6)],
    ),
    "inc_beta": (inc_beta, [(2.5, 1.5, 0.3), (0.1, 0.2, 0.99), (300.0, 200.0, 0.3)]),
    "inv_inc_beta": (inv_inc_beta, [(2.5, 1.5, 0.3), (0.5, 8.0, 1e-12), (300.0, 200.0, 0.999)]),
    "lchoose": (
        lambda n, k: mp.log(mp.binomial(n, k)),
        [(7.5, 2.5), (10, 8), (1e12, 3.0), (5.0, 0.0), (3, 4), (0.5, -0.5)],
    ),
    "rising_factorial": (mp.rf, [(2.5, 3), (-2.0, 4), (-2.5, 3), (2.5, 0)]),
    "falling_factorial": (mp.ff, [(5.5, 3), (2.0, 4), (-0.5, 2), (5.5, 2.5), (1e-20, 2)]),
    "log_rising_factorial": (
        lambda x, n: mp.log(mp.rf(x, n)),
        [(2.5, 3.5), (1e13, 2.0), (2500.0, 0.5), (3.0, 1e9)],
    ),
    "log_falling_factorial": (lambda x, n: mp.log(mp.ff(x, n)), [(5.5, 2.5), (1e13, 2.0)]),
    "bessel_first_kind": (mp.besselj, [(2, 1.5), (0, -30.0), (-3, 2.0)]),
    "bessel_second_kind": (mp.bessely, [(2, 1.5), (0, 30.0), (-3, 2.0)]),
    "modified_bessel_first_kind": (mp.besseli, [(2, 1.5), (0, 300.0), (-3, -2.0), (40, 0.5)]),
    "modified_bessel_second_kind": (mp.besselk, [(2, 1.5), (0, 300.0), (0, 1e-8), (-30, 2.0)]),
    "log_modified_bessel_first_kind": (
        lambda v, x: mp.log(mp.besseli(v, x)),
        [(2.5, 1.5), (0.5, 5000.0), (300.0, 2.0), (50.0, 900.0), (-0.5, 0.5)],
    ),
    "hypergeometric_1F0": (lambda a, z: mp.hyper([a], [], z), [(2.5, 0.3)]),
    "hypergeometric_2F1": (
        mp.hyp2f1,
        [(1.5, 0.7, 2.2, 0.3), (1.5, 0.7, 2.3, -8.0), (-3, 0.7, 2.2, 4.0), (0.5, 0.7, 2.5, 0.99)],
    ),
    "hypergeometric_3F2": (mp.hyper, [([1.5, 0.7, 1.0], [2.2, 3.0], 0.6)]),
    "hypergeometric_pFq": (mp.hyper, [([1.5], [2.2, 3.0], 4.0), ([0.5], [1.5], -30.0)]),
}

if __name__ == "__main__":
    write(
        "scalar",
        [
            *(section(name, lambda x=x: x, [()]) for name, x in CONSTANTS.items()),
            *(section(name, *step, slopes=False) for name, step in STEPS.items()),
            *(section(name, *smooth) for name, smooth in SMOOTH.items()),
        ],
    )
