#!/usr/bin/env python3
"""Measures the installed Python package: many small fits, memory, callbacks and Ctrl-C."""

import argparse
import logging
import resource
import signal
import threading
import time
import warnings
from collections.abc import Callable

import arviz
import emcee
import mcmc_engine as mc
import numpy as np
import pandas as pd
import stanli

DATA_SETS = 200
ROWS = 30
REGRESSION = """
data { int N; vector[N] x; vector[N] y; }
parameters { real a; real b; real<lower=0> sigma; }
model { a ~ normal(0, 5); b ~ normal(0, 5); sigma ~ exponential(1); y ~ normal(a + b * x, sigma); }
"""
WIDE = "parameters { vector[2000] x; } model { x ~ std_normal(); }"


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """The wall and CPU seconds."""
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


def many() -> None:
    """From data frames to ArviZ objects, each sampler at its defaults with one parse."""
    random = np.random.default_rng(1)
    xs = random.normal(size=(DATA_SETS, ROWS))
    frames = [pd.DataFrame({"x": x, "y": 1 + 2 * x + random.normal(size=ROWS)}) for x in xs]
    results: list[arviz.InferenceData] = []

    def with_stanli() -> None:
        mir = stanli.stan_to_mir(REGRESSION)
        for frame in frames:
            data = {"N": len(frame), "x": frame["x"].to_numpy(), "y": frame["y"].to_numpy()}
            results.append(stanli.Model(mir=mir, data=data).sample(refresh=0).to_arviz())

    def in_one_call() -> None:
        results.extend(fit.to_arviz() for fit in mc.sample_many(REGRESSION, frames, seed=1))

    def in_a_loop() -> None:
        model = mc.Model(code=REGRESSION)
        results.extend(model.sample(frame, seed=1).to_arviz() for frame in frames)

    for work in (with_stanli, in_one_call, in_a_loop):
        wall, cpu = timed(work)
        ess = np.median([arviz.ess(one).to_array().min() for one in results])
        print(f"{work.__name__:12} {wall:6.2f} s, {cpu:6.2f} CPU s, median least ESS {ess:.0f}")
        results.clear()


def memory() -> None:
    """The growth of the peak, over the size of the draws. Linux counts it in KiB."""

    def peak() -> int:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024

    before = peak()
    fit = mc.sample(WIDE, seed=1, draws=4000)
    sampled, draws = peak(), fit.to_arviz().posterior["x"].values
    print(
        f"{draws.nbytes / 1e9:.2f} GB of draws: peak {(sampled - before) / draws.nbytes:.2f} times"
    )
    print(f"NumPy and ArviZ then add {(peak() - sampled) / draws.nbytes:.2f} times")


def callbacks() -> None:
    """All that a sampler takes, over its calls of a cheap function."""
    calls = 0

    def density(x: np.ndarray) -> float:
        nonlocal calls
        calls += 1
        return -0.5 * float(x @ x)

    starts = np.random.default_rng(1).normal(size=(16, 5))
    ways: dict[str, Callable[[], object]] = {
        "the function alone": lambda: [density(x) for x in [starts[0]] * 100_000],
        "emcee": lambda: emcee.EnsembleSampler(16, 5, density).run_mcmc(starts, 6000),
        "mcmc-engine": lambda: mc.sample_density(density, 5, seed=1, draws=6000),
    }
    for name, work in ways.items():
        calls = 0
        _, cpu = timed(work)
        print(f"{name:18} {1e6 * cpu / calls:5.1f} CPU µs for each of {calls} calls")


def interrupt() -> None:
    delay = 5
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(delay, signal.raise_signal, [signal.SIGINT]).start()
    wall, _ = timed(lambda: mc.sample(WIDE, seed=1, draws=10**9, thin=10))
    print(f"the draws were returned {wall - delay:.2f} s after Ctrl-C")


if __name__ == "__main__":
    measures = {one.__name__: one for one in (memory, many, callbacks, interrupt)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures, nargs="?", help="by default, all")
    chosen = parser.parse_args().measure
    warnings.simplefilter("ignore")
    logging.disable()
    for measure in [measures[chosen]] if chosen else measures.values():
        measure()
