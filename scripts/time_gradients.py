#!/usr/bin/env python3
"""Time one chain's gradient beside stanli's with fast_math.

    cargo build --release -p mcmc-stan --example time_gradient
    scripts/time_gradients.py [--posteriordb CLONE] [PATTERN]

The cases are dense products and factorisations and a loop that depends on parameters, or else the
posteriors of posteriordb. PATTERN is a regular expression for their names. Each time is the least of
many near the origin, and the engine's is an eighth of that for eight chains. Where a call from
Python would show in stanli's, it is timed inside its sampler, which adds about 0.3 microseconds.
The ratio is stanli's time over the engine's, and the exit status is 1 if any is below 1.
"""

import argparse
import json
import math
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import stanli
from compare import Database
from samplers import Posterior

SECONDS = 0.06
# A call from Python takes a few microseconds.
PYTHON_SHOWS = 20e-6

SQUARES = "matrix[N, N] A; matrix[N, N] B;"
SCALES = "real<lower=0> s; real<lower=0> t; real<lower=0> u;"
COVARIANCE = "add_diag(gp_exp_quad_cov(x, s, t), u)"
DOMINANT = "add_diag(A, N)"

# The parameters and the model block of each case, and the values of N.
CASES = {
    "product": (SQUARES, "target += -sum(square(A * B));", (10, 30, 100, 300, 1000)),
    "crossprod": ("matrix[N, N] A;", "target += -sum(square(crossprod(A)));", (30, 300)),
    "low-rank": (
        "matrix[N, 8] A; matrix[8, N] B;",
        "to_vector(A * B) ~ normal(1, 2);",
        (30, 300),
    ),
    "times-vector": ("matrix[N, N] A; vector[N] b;", "y ~ normal(A * b, 1);", (30, 300)),
    "cholesky": (
        "matrix[N, N] A;",
        f"target += sum(cholesky_decompose({DOMINANT} + A'));",
        (30, 100, 300, 1000),
    ),
    "triangular-solve": (
        SQUARES,
        f"target += sum(mdivide_left_tri_low({DOMINANT}, B));",
        (30, 300),
    ),
    "inverse": ("matrix[N, N] A;", f"target += sum(inverse({DOMINANT}));", (12, 30, 300)),
    "determinant": ("matrix[N, N] A;", f"target += log_determinant({DOMINANT});", (30, 300, 1000)),
    "process": (
        SCALES,
        f"y ~ multi_normal_cholesky(rep_vector(0, N), cholesky_decompose({COVARIANCE}));",
        (30, 60, 250, 1000),
    ),
    "process-by-loops": (
        SCALES,
        """matrix[N, N] K;
        for (i in 1:N) for (j in 1:i) {
          K[i, j] = s * exp(-t * abs(x[i] - x[j])) + (i == j) * u;
          K[j, i] = K[i, j];
        }
        y ~ multi_normal(rep_vector(0, N), K);""",
        (250,),
    ),
    "latent-process": (
        f"{SCALES} vector[N] z;",
        f"y ~ normal(cholesky_decompose({COVARIANCE}) * z, 1);",
        (30, 250, 1000),
    ),
    "while-series": (
        SCALES,
        """for (n in 1:N) {
          real rate = s + 0.2 * t * y[n];
          real total = 0;
          real term = 0;
          int k = 0;
          while (k < 200 && (k < 2 || term > total - 25)) {
            k += 1;
            term = k * rate - u * lgamma(k + 1);
            total = log_sum_exp(total, term);
          }
          target += -total;
        }""",
        (100,),
    ),
}


def written_cases(folder: Path, pattern: str) -> Iterator[Posterior]:
    for kind, (parameters, block, sizes) in CASES.items():
        for size in sizes:
            if re.search(pattern, name := f"{kind}-{size}"):
                model, data = folder / "model.stan", folder / "data.json"
                model.write_text(
                    "data { int N; array[N] real x; vector[N] y; }\n"
                    f"parameters {{ {parameters} }}\nmodel {{ {block} }}\n"
                )
                x, y = np.random.default_rng(1).normal(size=(2, size)).tolist()
                data.write_text(json.dumps({"N": size, "x": x, "y": y}))
                yield Posterior(name, model, data)


def stored_cases(database: Database, folder: Path, pattern: str) -> Iterator[Posterior]:
    for file in database.read("posteriors").decode().splitlines():
        if file.endswith(".json") and re.search(pattern, name := file.removesuffix(".json")):
            try:
                case = database.unpack(name, folder)
            except subprocess.CalledProcessError:
                print(f"{name:64} not timed: the clone lacks its data")
                continue
            case.model.write_text(
                re.split(r"generated\s+quantities\s*\{", case.model.read_text())[0]
            )
            yield case


def quickest(job: Callable[[], int]) -> float:
    """The least seconds for each gradient in some runs of `job`, which returns how many it took."""
    least, end = math.inf, time.perf_counter() + SECONDS
    while time.perf_counter() < end:
        start = time.process_time()
        least = min(least, 1 / job() * (time.process_time() - start))
    return least


def stanli_seconds(case: Posterior) -> float:
    model = stanli.Model(str(case.model), case.data, fast_math=True)
    point = np.random.default_rng(1).uniform(-0.2, 0.2, model.n_unconstrained)

    def called() -> int:
        model.log_prob_grad(point)
        return 1

    def sampled() -> int:
        fit = model.sample(
            chains=1,
            warmup=0,
            samples=32,
            max_depth=7,
            step_size=1e-6,
            adapt_engaged=False,
            init_radius=0.2,
            refresh=0,
        )
        return int(fit["n_leapfrog__"].sum())

    called()
    seconds = quickest(called)
    return min(seconds, quickest(sampled)) if seconds < PYTHON_SHOWS else seconds


def engine_seconds(timer: str, case: Posterior) -> float:
    command = [timer, str(case.model), str(case.data)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return float(done.stdout)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("pattern", nargs="?", default="", metavar="PATTERN")
    parser.add_argument("--posteriordb", type=Path, metavar="CLONE", help="time these instead")
    parser.add_argument("--revision", default="HEAD", help="of the clone")
    parser.add_argument("--timer", default="target/release/examples/time_gradient")
    options = parser.parse_args()
    ratios = []
    print(f"{'microseconds':64} {'engine':>10} {'stanli':>10}  ratio")
    with tempfile.TemporaryDirectory() as scratch:
        cases = written_cases(Path(scratch), options.pattern)
        if options.posteriordb:
            database = Database(options.posteriordb, options.revision)
            cases = stored_cases(database, Path(scratch), options.pattern)
        for case in cases:
            try:
                theirs = stanli_seconds(case)
                ours = engine_seconds(options.timer, case)
            except RuntimeError as error:
                print(f"{case.name:64} not timed: {' '.join(str(error).split())[:200]}", flush=True)
                continue
            ratios.append(theirs / ours)
            times = f"{ours * 1e6:10.2f} {theirs * 1e6:10.2f}"
            print(f"{case.name:64} {times} {ratios[-1]:6.2f}", flush=True)
    print(f"{sum(ratio < 1 for ratio in ratios)} of {len(ratios)} are slower than stanli's")
    return int(min(ratios, default=0) < 1)


if __name__ == "__main__":
    sys.exit(main())
