#!/usr/bin/env python3
"""Time `mcmc-engine summary` beside `arviz.summary`, and check that they agree.

The engine is timed as a whole process that reads the draws and prints JSON, from a run directory
and from CSV. ArviZ is timed on draws that are already in memory.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import arviz
import numpy as np
import pandas as pd

VARIABLES, CHAINS, DRAWS = 1000, 4, 1000

# With one step size and short trajectories, the wide variables mix far worse than the narrow.
MODEL = f"""
parameters {{ vector[{VARIABLES}] x; }}
model {{ x ~ normal(0, linspaced_vector({VARIABLES}, 1, 10)); }}
"""
SAMPLER = ["--kernel=nuts", "--metric=unit", "--max-depth=3", "--seed=1", "--no-summary"]


def run(*command: object) -> bytes:
    return subprocess.run(list(map(str, command)), capture_output=True, check=True).stdout


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", type=Path, default=Path("target/release/mcmc-engine"))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        model, stored, csv = (Path(folder) / name for name in ("model.stan", "run", "draws.csv"))
        model.write_text(MODEL)
        size = [f"--chains={CHAINS}", f"--draws={DRAWS}"]
        run(args.engine, "sample", model, "--output", stored, *size, *SAMPLER)
        run(args.engine, "export", stored, "--format=csv", "--output", csv)
        table = pd.read_parquet(stored / "draws").sort_values(["chain__", "draw__"])
        values = table.filter(like="x[").to_numpy().reshape(CHAINS, DRAWS, VARIABLES)

        summary = partial(run, args.engine, "summary", "--json", f"--threads={args.threads}")
        peer = partial(arviz.summary, arviz.from_dict(posterior={"x": values}), round_to="none")
        rows = json.loads(summary(stored, "--vars=x"))["variables"]
        reference = peer()
        for ours, theirs in [("rhat", "r_hat"), ("ess_bulk", "ess_bulk"), ("sd", "sd")]:
            np.testing.assert_allclose([row[ours] for row in rows], reference[theirs], rtol=1e-6)

        jobs: dict[str, Callable[[], object]] = {
            f"ArviZ {arviz.__version__}": peer,
            "mcmc-engine, run directory": partial(summary, stored),
            "mcmc-engine, CSV": partial(summary, csv),
        }
        rounds = [[seconds(job) for job in jobs.values()] for _ in range(args.repeats)]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    for name, median in zip(jobs, medians, strict=True):
        print(f"{name:28}{median:8.3f} s{medians[0] / median:8.1f}x")


if __name__ == "__main__":
    main()
