#!/usr/bin/env python3
"""Likelihood calls to a smallest bulk ESS of 1,000, warm-up included, beside emcee.

Both samplers get the same Python likelihood, and flat priors between the same bounds. Both start
all over the prior, or near the reference point if the problem has one. Our count is that of a
default run, which also waits for R-hat. emcee's is the better of its two moves, with four walkers
for each parameter. It is granted hindsight: the best burn-in, and no count or draws of walkers that
got stuck. A run of emcee that reaches the limit gives a lower bound. The data are simulated here.
"""

import argparse
import ctypes as c
import math
import statistics
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import arviz as az
import emcee
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

ESS = 1000
MOVES = {"stretch": emcee.moves.StretchMove, "DE": emcee.moves.DEMove}


@dataclass
class Problem:
    bounds: list[tuple[float, float]]
    # Of points in rows.
    log_likelihood: Callable[[Array], Array]
    reference: list[float] | None = None


def fitted(
    model: Callable[[Array], tuple[Array, Array]], truth: list[float]
) -> Callable[[Array], Array]:
    """The log likelihood of normal data from `model`, which gives their means and variances."""
    mean, variance = model(np.array([truth]))
    data = np.random.default_rng(1).normal(mean, np.sqrt(variance))

    def log_likelihood(points: Array) -> Array:
        mean, variance = model(points)
        return np.asarray(-0.5 * ((data - mean) ** 2 / variance + np.log(variance)).sum(axis=1))

    return log_likelihood


def supernovae() -> Problem:
    """Standardised magnitudes in a flat universe with evolving dark energy, and ten calibrators."""
    rng = np.random.default_rng(2)
    grid = np.linspace(0, 1.5, 151)
    at = rng.integers(2, 151, 300)
    stretch, colour, host = rng.normal(0, 1, 310), rng.normal(0, 0.1, 310), rng.integers(0, 2, 310)

    def model(points: Array) -> tuple[Array, Array]:
        hubble, matter, w0, wa, peak, alpha, beta, step, scatter = points.T[..., None]
        dark = (1 + grid) ** (3 * (1 + w0 + wa)) * np.exp(-3 * wa * grid / (1 + grid))
        slowness = 1 / np.sqrt(matter * (1 + grid) ** 3 + (1 - matter) * dark)
        comoving = np.cumsum(slowness[:, 1:] + slowness[:, :-1], axis=1) * grid[1] / 2
        modulus = 25 + 5 * np.log10(299792.458 / hubble * (1 + grid[at]) * comoving[:, at - 1])
        modulus = np.hstack([modulus, np.full((len(points), 10), 32.0)])
        return modulus + peak - alpha * stretch + beta * colour + step * host, scatter**2 + 0.01

    bounds = [
        (50, 100),
        (0, 1),
        (-3, 0),
        (-3, 2),
        (-21, -18),
        (0, 1),
        (0, 6),
        (-0.5, 0.5),
        (0, 0.5),
    ]
    return Problem(list(bounds), fitted(model, [70, 0.3, -1, 0, -19.3, 0.14, 3.1, 0.05, 0.1]))


def orbit() -> Problem:
    """Forty radial velocities of a star with one planet, whose period a periodogram has suggested."""
    times = np.random.default_rng(3).uniform(0, 200, 40)

    def model(points: Array) -> tuple[Array, Array]:
        period, amplitude, e, omega, phase, drift, jitter = points.T[..., None]
        mean = 2 * np.pi * times / period + phase
        anomaly = mean + 0.85 * e * np.sign(np.sin(mean))
        for _ in range(6):
            anomaly -= (anomaly - e * np.sin(anomaly) - mean) / (1 - e * np.cos(anomaly))
        true = 2 * np.arctan(np.sqrt((1 + e) / (1 - e)) * np.tan(anomaly / 2))
        return drift + amplitude * (np.cos(true + omega) + e * np.cos(omega)), jitter**2 + 4

    bounds = [(15, 20), (0, 50), (0, 0.9), (0, 2 * np.pi), (0, 2 * np.pi), (-20, 20), (0, 10)]
    truth = [17.3, 12, 0.3, 2.5, 3.5, 1, 1.5]
    return Problem(list(bounds), fitted(model, truth), [17.25, 10, 0.2, 3, 3, 0, 2])


def epidemic() -> Problem:
    """The rates of an SEIR epidemic, from the logarithms of 20 counts of the infectious."""

    def model(points: Array) -> tuple[Array, Array]:
        # Plain numbers are quicker than arrays of a few points.
        return np.array([solve(*point[:5]) for point in points.tolist()]), points[:, 5:] ** 2

    def solve(
        contact: float, onset: float, recovery: float, seed: float, seen: float
    ) -> list[float]:
        def rates(s: float, e: float, i: float) -> tuple[float, float, float]:
            return -contact * s * i, contact * s * i - onset * e, onset * e - recovery * i

        s, e, i, curve = 1 - 10**seed, 0.0, 10**seed, []
        for _ in range(120):
            ds, de, di = rates(s, e, i)
            ds, de, di = rates(s + ds / 4, e + de / 4, i + di / 4)
            s, e, i = s + ds / 2, e + de / 2, i + di / 2
            curve.append(seen * i)
        return [math.log(max(share, 1e-300)) for share in curve[5::6]]

    bounds = [(0.1, 2), (0.05, 1), (0.05, 1), (-6, -2), (0.05, 1), (0.01, 1)]
    return Problem(list(bounds), fitted(model, [0.9, 0.3, 0.2, -3.5, 0.4, 0.15]))


def normal() -> Problem:
    """Thirty coordinates with a dense correlation and scales from 1e-9 to 1e3."""
    rng = np.random.default_rng(4)
    scales, root = np.logspace(-9, 3, 30), rng.normal(size=(30, 35))
    root /= np.linalg.norm(root, axis=1, keepdims=True)
    whiten, centre = np.linalg.inv(np.linalg.cholesky(root @ root.T)), scales * rng.normal(size=30)

    def log_likelihood(points: Array) -> Array:
        return np.asarray(-0.5 * (((points - centre) / scales @ whiten.T) ** 2).sum(axis=1))

    return Problem([(-math.inf, math.inf)] * 30, log_likelihood)


PROBLEMS = {make.__name__: make for make in (supernovae, orbit, epidemic, normal)}

Doubles = c.POINTER(c.c_double)
DensityFn = c.CFUNCTYPE(c.c_int32, c.c_void_p, Doubles, Doubles, Doubles)


class Parameter(c.Structure):
    _fields_ = (
        ("name", c.c_char_p),
        ("bounds", c.c_double * 2),
        ("prior", c.c_int64),
        ("moments", c.c_double * 2),
        ("has_reference", c.c_int64),
        ("reference", c.c_double),
    )


class Density(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("dim", c.c_int64),
        ("evaluate", DensityFn),
        ("unused", c.c_int64 * 8),
        ("parameters", c.POINTER(Parameter)),
    )


class Options(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("seed", c.c_uint64),
        ("defaults", c.c_int64 * 11),
        ("threads", c.c_int64),
        ("further_defaults", c.c_int64 * 6),
    )


def smallest_ess(draws: Array) -> float:
    """Of draws by chain, iteration and parameter."""
    return min(float(az.ess(column / column.std())) for column in np.moveaxis(draws, 2, 0))


def ours(library: c.CDLL, problem: Problem, seed: int) -> tuple[int, Array]:
    """The calls of a default run, and its draws."""
    dim, calls = len(problem.bounds), 0

    def evaluate(_context: int, point: Any, result: Any, _gradient: Any) -> int:
        nonlocal calls
        calls += 1
        try:
            result[0] = problem.log_likelihood(np.array([point[:dim]]))[0]
        except Exception:  # noqa: BLE001
            traceback.print_exc()
            return 1
        return 0

    parameters = (Parameter * dim)()
    for i, one in enumerate(parameters):
        one.name, one.bounds = f"p{i}".encode(), problem.bounds[i]
        if problem.reference:
            one.has_reference, one.reference = 1, problem.reference[i]
    density = Density(c.sizeof(Density), dim, DensityFn(evaluate), parameters=parameters)
    options, run, info = Options(), c.c_void_p(), (c.c_int64 * 8)(64)
    library.mcmc_options_init(c.byref(options), c.c_size_t(c.sizeof(Options)))
    options.seed, options.threads = seed, 1
    library.mcmc_last_error.restype, library.mcmc_run_draws.restype = c.c_char_p, Doubles
    if library.mcmc_sample(c.byref(density), c.byref(options), c.byref(run)) != 0:
        sys.exit(library.mcmc_last_error().decode())
    library.mcmc_run_info(run, info)
    columns = [library.mcmc_run_draws(run, one.name)[: info[1] * info[2]] for one in parameters]
    library.mcmc_run_free(run)
    return calls, np.array(columns).T.reshape(info[1], info[2], dim)


def theirs(problem: Problem, move: str, seed: int, limit: float) -> tuple[float, Array | None]:
    """emcee's calls within the bounds, and its draws unless it reached the `limit`."""
    rng, (lower, upper) = np.random.default_rng(seed), np.array(problem.bounds).T
    dim, walkers, calls = len(lower), 4 * len(lower), 0

    def log_density(points: Array) -> Array:
        nonlocal calls
        inside = ((lower < points) & (points < upper)).all(axis=1)
        values = np.full(len(points), -np.inf)
        if inside.any():
            values[inside] = problem.log_likelihood(points[inside])
        calls += int(inside.sum())
        return values

    low, high = np.nan_to_num(lower, neginf=-2), np.nan_to_num(upper, posinf=2)
    start = rng.uniform(low, high, (walkers, dim))
    if problem.reference:
        start = problem.reference + 0.05 * (start - (low + high) / 2)
    sampler = emcee.EnsembleSampler(walkers, dim, log_density, moves=MOVES[move](), vectorize=True)
    state = emcee.State(start, random_state=np.random.RandomState(seed).get_state())
    while calls < limit:
        state = sampler.run_mcmc(
            state, max(200, sampler.iteration // 4), skip_initial_state_check=True
        )
        heights, steps = sampler.get_log_prob(), sampler.iteration
        late = heights[-steps // 10 :].mean(axis=0)
        free = late > np.median(late) - dim
        chains = sampler.get_chain()[:, free].swapaxes(0, 1)
        kept = [chains[:, int(share * steps) :] for share in (0.1, 0.25, 0.5, 0.75)]
        ess, draws = max(((smallest_ess(one), one) for one in kept), key=lambda pair: pair[0])
        if ess >= ESS:
            spare = draws.shape[1] / steps * (1 - ESS / ess)
            return calls * free.mean() * (1 - spare), draws
    return limit, None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="the path of libmcmc.so")
    parser.add_argument("problems", nargs="*", default=list(PROBLEMS))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--limit", type=float, default=20, help="emcee's calls, over ours")
    args = parser.parse_args()
    ratios, is_sound = [], True
    for name in args.problems:
        problem = PROBLEMS[name]()
        calls, draws = ours(c.CDLL(args.library), problem, args.seed)
        line, counts = f"{name}: {calls:,} calls for an ESS of {smallest_ess(draws):,.0f}", []
        for move in MOVES:
            count, other = theirs(problem, move, args.seed, args.limit * calls)
            counts.append(count)
            line += f"; {move} {'over ' if other is None else ''}{count:,.0f}"
            if other is not None:
                gap = np.abs(other.mean(axis=(0, 1)) - draws.mean(axis=(0, 1))) / draws.std(
                    axis=(0, 1)
                )
                line += f" (means within {gap.max():.2f} sd)"
                is_sound &= gap.max() < 5 * math.sqrt(2 / ESS)
        ratios.append(calls / min(counts))
        is_sound &= smallest_ess(draws) >= ESS
        bound = "under " if min(counts) == args.limit * calls else ""
        print(f"{line}; ratio {bound}{ratios[-1]:.2f}", flush=True)
    overall = statistics.geometric_mean(ratios)
    print(f"geometric mean: at most {overall:.2f}")
    return 0 if is_sound and overall <= 0.5 and max(ratios) <= 1 else 1


if __name__ == "__main__":
    sys.exit(main())
