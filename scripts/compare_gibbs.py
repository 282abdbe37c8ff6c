#!/usr/bin/env python3
"""Smallest bulk ESS per second on one thread, beside JAGS and emcee, and the cost of a sweep.

Each time is the CPU time of a whole run: reading the model, compiling, warm-up, sampling and
storing the real parameters. The data are simulated here. Needs `jags` on the PATH.
"""

import argparse
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import arviz as az
import emcee
import numpy as np
import pandas as pd
from numpy.typing import NDArray

# Each scalar as chains by draws, and the seconds that they took.
Run = tuple[dict[str, NDArray[np.float64]], float]

JAGS_CHAINS = 4
JAGS_WARMUP = 500
AR_DIMENSION, AR_CORRELATION = 10, 0.9


@dataclass(frozen=True)
class Problem:
    data: dict[str, Any]
    monitored: list[str]
    stan: str = ""
    jags: str = ""
    start: dict[str, Any] = field(default_factory=dict)


def mixture(labels: int) -> Problem:
    """All chains start from the prior means and the nearest labels, so no labels are swapped."""
    random = np.random.default_rng(1)
    component = random.choice(3, labels, p=[0.3, 0.45, 0.25])
    y = random.normal(np.array([-4.0, 0, 4])[component], np.array([0.8, 1, 0.7])[component])
    return Problem(
        stan="""
            data { int N; vector[N] y; vector[3] centre; vector[3] ones; }
            parameters {
              simplex[3] w; vector[3] mu; vector<lower=0>[3] tau; array[N] int<lower=1, upper=3> z;
            }
            model {
              vector[3] sigma = inv_sqrt(tau);
              w ~ dirichlet(ones); mu ~ normal(centre, 1); tau ~ gamma(2, 2);
              z ~ categorical(w); y ~ normal(mu[z], sigma[z]);
            }""",
        jags="""
            model {
              w ~ ddirch(ones)
              for (k in 1:3) { mu[k] ~ dnorm(centre[k], 1); tau[k] ~ dgamma(2, 2) }
              for (i in 1:N) { z[i] ~ dcat(w); y[i] ~ dnorm(mu[z[i]], tau[z[i]]) }
            }""",
        data={"N": labels, "y": y.tolist(), "centre": [-4, 0, 4], "ones": [1, 1, 1]},
        monitored=["w", "mu", "tau"],
        start={"mu": [-4, 0, 4], "tau": [1, 1, 1], "z": np.digitize(y, [-np.inf, -2, 2]).tolist()},
    )


def hierarchy(groups: int = 100, rows: int = 5000) -> Problem:
    random = np.random.default_rng(1)
    group = random.integers(groups, size=rows)
    y = random.normal(random.normal(1, 1, groups)[group], 2)
    return Problem(
        stan="""
            data { int N; int G; array[N] int g; vector[N] y; }
            parameters { real mu; vector[G] theta; real<lower=0> between; real<lower=0> within; }
            model {
              mu ~ normal(0, 10); between ~ gamma(1, 1); within ~ gamma(1, 1);
              theta ~ normal(mu, inv_sqrt(between)); y ~ normal(theta[g], inv_sqrt(within));
            }""",
        jags="""
            model {
              mu ~ dnorm(0, 0.01); between ~ dgamma(1, 1); within ~ dgamma(1, 1)
              for (j in 1:G) { theta[j] ~ dnorm(mu, between) }
              for (i in 1:N) { y[i] ~ dnorm(theta[g[i]], within) }
            }""",
        data={"N": rows, "G": groups, "g": (group + 1).tolist(), "y": y.tolist()},
        monitored=["mu", "theta", "between", "within"],
    )


def autoregression() -> Problem:
    return Problem(
        stan="""
            data { int D; real rho; }
            parameters { vector[D] x; }
            model { x[1] ~ std_normal(); x[2:] ~ normal(rho * x[:D - 1], sqrt(1 - rho^2)); }""",
        data={"D": AR_DIMENSION, "rho": AR_CORRELATION},
        monitored=["x"],
    )


def cpu_seconds(command: list[str], folder: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    process = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if process.returncode:
        raise SystemExit(f"{command[0]} failed:\n{process.stdout}{process.stderr}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def run_engine(engine: Path, problem: Problem, options: str, seed: int) -> Run:
    """A problem that has no Stan program is run from the same files as under JAGS."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        model = "model.stan" if problem.stan else "model.bug"
        (folder / model).write_text(problem.stan or problem.jags)
        (folder / "data.R").write_text(r_dump(problem.data))
        (folder / "init.R").write_text(r_dump(problem.start))
        line = f"sample {model} --data data.R --output run --threads 1"
        line += " --init init.R" if problem.start else ""
        line += f" --seed {seed} --no-summary --keep {','.join(problem.monitored)} {options}"
        seconds = cpu_seconds([str(engine), *line.split()], folder)
        table = pd.read_parquet(folder / "run/draws").sort_values(["chain__", "draw__"])
    names, chains = [name for name in table if not name.endswith("__")], table["chain__"].nunique()
    return {name: table[name].to_numpy(float).reshape(chains, -1) for name in names}, seconds


def r_dump(values: dict[str, Any]) -> str:
    """NaN stands for a missing value."""
    lines = []
    for name, value in values.items():
        numbers = ["NA" if np.isnan(x) else f"{x:.17g}" for x in np.ravel(value, order="F")]
        text = f"c({','.join(numbers)})"
        if np.ndim(value) > 1:
            text = f"structure({text}, .Dim = c{np.shape(value)})"
        lines.append(f"{name} <- {text}\n")
    return "".join(lines)


def run_jags(problem: Problem, draws: int, seed: int, modules: Sequence[str] = ()) -> Run:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "model.bug").write_text(problem.jags)
        (folder / "data.R").write_text(r_dump(problem.data))
        lines = [f"load {module}" for module in modules]
        lines += ["model in model.bug", "data in data.R", f"compile, nchains({JAGS_CHAINS})"]
        for chain in range(1, JAGS_CHAINS + 1):
            stream = f'.RNG.name <- "base::Mersenne-Twister"\n.RNG.seed <- {100 * seed + chain}\n'
            (folder / f"init{chain}.R").write_text(stream + r_dump(problem.start))
            lines.append(f"parameters in init{chain}.R, chain({chain})")
        lines += ["initialize", f"update {JAGS_WARMUP}"]
        lines += [*(f"monitor {name}" for name in problem.monitored), f"update {draws}"]
        (folder / "run.cmd").write_text("\n".join([*lines, "coda *", "exit\n"]))
        seconds = cpu_seconds(["jags", "run.cmd"], folder)
        files = [folder / f"CODAchain{chain}.txt" for chain in range(1, JAGS_CHAINS + 1)]
        scalars = np.stack([np.loadtxt(file)[:, 1].reshape(-1, draws) for file in files], axis=1)
        names = [line.split()[0] for line in (folder / "CODAindex.txt").read_text().splitlines()]
    return dict(zip(names, scalars, strict=True)), seconds


def run_emcee(steps: int, seed: int, walkers: int = 64, warmup: int = 1000) -> Run:
    lags = np.abs(np.subtract.outer(np.arange(AR_DIMENSION), np.arange(AR_DIMENSION)))
    precision = np.linalg.inv(AR_CORRELATION**lags)

    def log_density(x: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(-0.5 * ((x @ precision) * x).sum(axis=1))

    start = time.process_time()
    sampler = emcee.EnsembleSampler(walkers, AR_DIMENSION, log_density, vectorize=True)
    random = np.random.RandomState(seed)
    points = random.uniform(-2, 2, (walkers, AR_DIMENSION))
    sampler.run_mcmc(emcee.State(points, random_state=random.get_state()), warmup + steps)
    seconds = time.process_time() - start
    scalars = sampler.get_chain(discard=warmup).T
    return {f"x[{at}]": scalar for at, scalar in enumerate(scalars, 1)}, seconds


def efficiency(sampler: Callable[[int], Run], seeds: int) -> tuple[float, float]:
    """The median ESS per second, and the worst R-hat of any run."""
    rates, rhats = [], []
    for seed in range(1, seeds + 1):
        draws, seconds = sampler(seed)
        scalars = [scalar for scalar in draws.values() if np.ptp(scalar) > 0]
        rates.append(min(float(az.ess(scalar)) for scalar in scalars) / seconds)
        rhats.append(max(float(az.rhat(scalar)) for scalar in scalars))
    return statistics.median(rates), max(rhats)


def sweep_seconds(engine: Path, labels: int, repeats: int) -> float:
    """For one chain: the difference between two lengths of run leaves compilation out."""
    problem, sweeps = mixture(labels), 5_000_000 // labels

    def fastest(draws: int) -> float:
        options = f"--no-summing --chains 8 --warmup 0 --draws {draws}"
        return min(run_engine(engine, problem, options, 1)[1] for _ in range(repeats))

    return (fastest(10 + sweeps) - fastest(10)) / (8 * sweeps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", type=Path, default=Path("target/release/mcmc-engine"))
    parser.add_argument("--seeds", type=int, default=3, help="runs of each sampler")
    cases = ["mixture", "hierarchy", "metropolis", "scaling"]
    parser.add_argument("--only", nargs="+", choices=cases, default=cases)
    arguments = parser.parse_args()
    engine = arguments.engine.resolve()
    ours = partial(run_engine, engine)

    contests: dict[str, tuple[Callable[[int], Run], str, Callable[[int], Run]]] = {
        "mixture": (
            partial(ours, mixture(1000), "--draws 2000"),
            "JAGS",
            partial(run_jags, mixture(1000), 2000),
        ),
        "hierarchy": (
            partial(ours, hierarchy(), "--kernel gibbs --draws 2000"),
            "JAGS",
            partial(run_jags, hierarchy(), 2000),
        ),
        "metropolis": (
            partial(ours, autoregression(), "--kernel mh --draws 200000 --thin 10"),
            "emcee",
            partial(run_emcee, 20_000),
        ),
    }
    print("| problem | ESS/s | R-hat | peer | its ESS/s | its R-hat | ratio |")
    print("|---|---:|---:|---|---:|---:|---:|")
    for name, (own, peer, other) in contests.items():
        if name in arguments.only:
            rate, rhat = efficiency(own, arguments.seeds)
            peer_rate, peer_rhat = efficiency(other, arguments.seeds)
            print(
                f"| {name} | {rate:,.0f} | {rhat:.3f} | {peer} | {peer_rate:,.0f} "
                f"| {peer_rhat:.3f} | {rate / peer_rate:.0f} |",
                flush=True,
            )
    if "scaling" in arguments.only:
        print("\n| labels | microseconds for one chain's sweep |\n|---:|---:|")
        for labels in (100, 1000, 10_000):
            seconds = sweep_seconds(engine, labels, arguments.seeds)
            print(f"| {labels:,} | {1e6 * seconds:,.1f} |", flush=True)


if __name__ == "__main__":
    main()
