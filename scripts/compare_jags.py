#!/usr/bin/env python3
"""Four BUGS models of ecology and medicine under JAGS and the engine, for answers and for speed.

Both programs get the same model, data, starting values and monitors. The engine runs at its default
settings on one thread. Speed is the least bulk ESS for each CPU second of the whole process. The
data are simulated here. Needs `jags` on the PATH.
"""

import argparse
import pickle
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import arviz as az
import numpy as np
from compare_gibbs import Problem, Run, efficiency, run_engine, run_jags
from scipy.special import expit

JAGS_DRAWS = 5000
# Some 300 comparisons are made, with errors that are estimates themselves.
LARGEST_Z = 4.5


def occupancy(sites: int = 300, visits: int = 4) -> Problem:
    """About one visit in seven did not take place."""
    random = np.random.default_rng(1)
    height, forest = random.normal(size=(2, sites))
    wind = random.normal(size=(sites, visits))
    present = random.random(sites) < expit(0.3 - 0.8 * height + 0.6 * forest)
    y = (random.random((sites, visits)) < present[:, None] * expit(-0.5 - 0.7 * wind)).astype(float)
    y[random.random((sites, visits)) < 0.15] = np.nan
    return Problem(
        jags="""
            model {
              for (k in 1:3) { beta[k] ~ dnorm(0, 0.1) }
              for (k in 1:2) { alpha[k] ~ dnorm(0, 0.1) }
              for (i in 1:M) {
                logit(psi[i]) <- beta[1] + beta[2] * height[i] + beta[3] * forest[i]
                z[i] ~ dbern(psi[i])
                for (j in 1:J) {
                  logit(p[i, j]) <- alpha[1] + alpha[2] * wind[i, j]
                  y[i, j] ~ dbern(z[i] * p[i, j])
                }
              }
              occupied <- sum(z[])
            }""",
        data={"M": sites, "J": visits, "y": y, "height": height, "forest": forest, "wind": wind},
        monitored=["alpha", "beta", "occupied"],
        start={"z": np.ones(sites)},
    )


def survival(animals: int = 500, years: int = 10) -> Problem:
    """Cormack-Jolly-Seber, with a covariate and a random effect of the year, and recapture by sex."""
    random = np.random.default_rng(1)
    first, sex = random.integers(1, years, animals), random.integers(1, 3, animals)
    winter = random.normal(size=years - 1)
    phi = expit(0.8 - 0.4 * winter + random.normal(0, 0.3, years - 1))
    year = np.arange(1, years + 1)
    alive = year == first[:, None]
    for t in range(1, years):
        alive[:, t] |= alive[:, t - 1] & (random.random(animals) < phi[t - 1])
    y = alive & (random.random((animals, years)) < np.array([0.4, 0.55])[sex - 1, None])
    y |= year == first[:, None]
    return Problem(
        jags="""
            model {
              mu ~ dnorm(0, 0.1)
              beta ~ dnorm(0, 0.1)
              sigma ~ dunif(0, 5)
              tau <- pow(sigma, -2)
              for (t in 1:(years - 1)) {
                eps[t] ~ dnorm(0, tau)
                logit(phi[t]) <- mu + beta * winter[t] + eps[t]
              }
              for (s in 1:2) { p[s] ~ dunif(0, 1) }
              for (i in 1:n) {
                z[i, first[i]] <- 1
                for (t in (first[i] + 1):years) {
                  z[i, t] ~ dbern(phi[t - 1] * z[i, t - 1])
                  y[i, t] ~ dbern(p[sex[i]] * z[i, t])
                }
              }
            }""",
        data={
            "n": animals,
            "years": years,
            "y": 1 * y,
            "first": first,
            "sex": sex,
            "winter": winter,
        },
        monitored=["mu", "beta", "sigma", "phi", "p"],
        start={"z": np.where(year > first[:, None], 1, np.nan)},
    )


def abundance(sites: int = 200, visits: int = 3) -> Problem:
    """An N-mixture, with no upper limit on the counts."""
    random = np.random.default_rng(1)
    cover, wind = random.normal(size=sites), random.normal(size=(sites, visits))
    animals = random.poisson(np.exp(1.5 + 0.6 * cover))
    y = random.binomial(animals[:, None], expit(-0.3 - 0.6 * wind))
    return Problem(
        jags="""
            model {
              for (k in 1:2) {
                beta[k] ~ dnorm(0, 0.1)
                alpha[k] ~ dnorm(0, 0.1)
              }
              for (i in 1:M) {
                log(lambda[i]) <- beta[1] + beta[2] * cover[i]
                N[i] ~ dpois(lambda[i])
                for (j in 1:J) {
                  logit(p[i, j]) <- alpha[1] + alpha[2] * wind[i, j]
                  y[i, j] ~ dbin(p[i, j], N[i])
                }
              }
              total <- sum(N[])
            }""",
        data={"M": sites, "J": visits, "y": y, "cover": cover, "wind": wind},
        monitored=["alpha", "beta", "total"],
        start={"N": y.max(axis=1) + 1},
    )


def network(trials: int = 50, treatments: int = 8) -> Problem:
    """A meta-analysis with random effects, which are correlated within the trials of three arms."""
    random = np.random.default_rng(1)
    effect = np.r_[0, random.normal(-0.5, 0.4, treatments - 1)]
    arms = np.where(random.random(trials) < 0.2, 3, 2)
    popularity = np.r_[4, np.ones(treatments - 1)] / (treatments + 3)
    given, size, events = np.full((3, trials, 3), np.nan)
    for i, count in enumerate(arms):
        chosen = np.sort(random.choice(treatments, count, replace=False, p=popularity))
        own = effect[chosen] + random.normal(0, 0.3 / np.sqrt(2), count)
        patients = random.integers(40, 300)
        given[i, :count], size[i, :count] = chosen + 1, patients
        events[i, :count] = random.binomial(patients, expit(random.normal(-1, 0.6) + own - own[0]))
    return Problem(
        jags="""
            model {
              d[1] <- 0
              for (k in 2:treatments) { d[k] ~ dnorm(0, 0.0001) }
              sd ~ dunif(0, 5)
              tau <- pow(sd, -2)
              for (i in 1:trials) {
                mu[i] ~ dnorm(0, 0.0001)
                delta[i, 1] <- 0
                excess[i, 1] <- 0
                for (k in 2:arms[i]) {
                  contrast[i, k] <- d[t[i, k]] - d[t[i, 1]]
                  centre[i, k] <- contrast[i, k] + sum(excess[i, 1:(k - 1)]) / (k - 1)
                  delta[i, k] ~ dnorm(centre[i, k], tau * 2 * (k - 1) / k)
                  excess[i, k] <- delta[i, k] - contrast[i, k]
                }
                for (k in 1:arms[i]) {
                  logit(p[i, k]) <- mu[i] + delta[i, k]
                  r[i, k] ~ dbin(p[i, k], n[i, k])
                }
              }
            }""",
        data={
            "trials": trials,
            "treatments": treatments,
            "arms": arms,
            "t": given,
            "n": size,
            "r": events,
        },
        monitored=["d", "sd"],
        start={"d": np.r_[np.nan, np.zeros(treatments - 1)], "sd": 1, "mu": np.zeros(trials)},
    )


PROBLEMS: dict[str, Callable[[], Problem]] = {
    "occupancy": occupancy,
    "survival": survival,
    "abundance": abundance,
    "network": network,
}


def disagreement(ours: Run, theirs: Run) -> float:
    """The largest difference of a mean or a standard deviation, in Monte Carlo errors."""
    scores = []
    for name, draws in theirs[0].items():
        for method in ["mean", "sd"] if np.ptp(draws) else []:
            both = [ours[0][name], draws]
            error = np.hypot(*(np.asarray(az.mcse(x, method=method)).item() for x in both))
            own, other = (x.mean() if method == "mean" else x.std() for x in both)
            scores.append(abs(own - other) / error)
    return float(np.max(scores))


def jags_run(name: str, modules: list[str], folder: Path | None) -> Run:
    """JAGS takes most of the time, so its run is kept in the `folder`, if there is one."""
    file = folder / f"{'-'.join([name, *modules])}.pickle" if folder else None
    if file and file.exists():
        kept: Run = pickle.loads(file.read_bytes())
        return kept
    run = run_jags(PROBLEMS[name](), JAGS_DRAWS, 1, modules)
    if file:
        file.write_bytes(pickle.dumps(run))
    return run


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", type=Path, default=Path("target/release/mcmc-engine"))
    parser.add_argument("--only", nargs="+", choices=PROBLEMS, default=list(PROBLEMS))
    parser.add_argument("--seeds", type=int, default=5, help="runs of the engine")
    parser.add_argument("--modules", nargs="+", default=[], help="for JAGS to load, such as glm")
    parser.add_argument("--cache", type=Path, help="a folder for JAGS's runs")
    parser.add_argument("--ratio", type=float, default=30, help="the least that passes")
    arguments = parser.parse_args()

    print("| model | CPU s | ESS/s | JAGS's CPU s | its ESS/s | ratio | largest z |")
    print("|---|---:|---:|---:|---:|---:|---:|")
    passes = True
    for name in arguments.only:
        theirs = jags_run(name, arguments.modules, arguments.cache)
        ours = cache(partial(run_engine, arguments.engine.resolve(), PROBLEMS[name](), ""))
        rate = efficiency(ours, arguments.seeds)[0]
        their_rate = efficiency({1: theirs}.__getitem__, 1)[0]
        runs = [ours(seed) for seed in range(1, arguments.seeds + 1)]
        score = np.max([disagreement(run, theirs) for run in runs])
        print(
            f"| {name} | {np.median([run[1] for run in runs]):.2f} | {rate:,.0f} | {theirs[1]:.1f} "
            f"| {their_rate:,.1f} | {rate / their_rate:.0f} | {score:.1f} |",
            flush=True,
        )
        passes &= score <= LARGEST_Z and rate >= arguments.ratio * their_rate
    return int(not passes)


if __name__ == "__main__":
    sys.exit(main())
