#!/usr/bin/env python3
"""Time `mcmc-engine summary` beside `arviz.summary`, and check that they agree.

The engine is timed as a whole process, which reads the draws from a CSV file and prints JSON.
ArviZ is timed on draws that are already in memory.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import arviz
import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")


def simulate(chains: int, draws: int, variables: int) -> NDArray[np.float64]:
    """Autoregressions whose coefficients range from antithetic to slow."""
    values = np.random.default_rng(1).normal(size=(chains, draws, variables))
    memory = np.linspace(-0.3, 0.9, variables)
    for draw in range(1, draws):
        values[:, draw] = memory * values[:, draw - 1] + np.sqrt(1 - memory**2) * values[:, draw]
    return values


def write_table(values: NDArray[np.float64], path: Path) -> None:
    chains, draws, variables = values.shape
    positions = np.indices((chains, draws)).reshape(2, -1).T + 1
    header = ",".join(["chain", "draw", *(f"x[{index + 1}]" for index in range(variables))])
    rows = np.hstack([positions, values.reshape(-1, variables)])
    np.savetxt(path, rows, "%.9g", ",", header=header, comments="")


def timed(work: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", type=Path, default=Path("target/release/mcmc-engine"))
    parser.add_argument("--variables", type=int, default=1000)
    parser.add_argument("--chains", type=int, default=4)
    parser.add_argument("--draws", type=int, default=1000, help="in each chain")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()

    values = simulate(args.chains, args.draws, args.variables)
    posterior = arviz.from_dict(posterior={"x": values})
    ours, theirs = [], []
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "draws.csv"
        write_table(values, table)
        command = [args.engine, "summary", table, "--json", "--threads", str(args.threads)]
        for _ in range(args.repeats):
            output, seconds = timed(lambda: subprocess.check_output(command))
            ours.append(seconds)
            reference, seconds = timed(lambda: arviz.summary(posterior, round_to="none"))
            theirs.append(seconds)

    rows = json.loads(output)["variables"]
    for our_name, their_name in [("rhat", "r_hat"), ("ess_bulk", "ess_bulk"), ("sd", "sd")]:
        np.testing.assert_allclose([row[our_name] for row in rows], reference[their_name], 1e-4)
    engine, peer = statistics.median(ours), statistics.median(theirs)
    print(
        f"mcmc-engine {engine:.3f} s, ArviZ {arviz.__version__} {peer:.3f} s: {peer / engine:.1f}x"
    )
    return 0


if __name__ == "__main__":
    sys.exit(main())
