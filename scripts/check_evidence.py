#!/usr/bin/env python3
"""Checks that the evidence, give or take 1.96 errors, covers the truth in at least 90% of default runs."""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LEAST_COVERAGE = 0.9

# Each model with its exact log evidence.
MODELS = {
    "banana": (
        "parameters { real a; real b; } model { a ~ std_normal(); b ~ normal(a^2, 0.5); }",
        0.0,
    ),
    # The product of two uniform chances has the density -log(x).
    "chances": (
        "parameters { real<lower=0, upper=1> p; real<lower=0, upper=1> q; } model { 60 ~ binomial(200, p * q); }",
        math.log(sum(1 / k for k in range(61, 202)) / 201),
    ),
    "hierarchy": (
        """parameters { real mu; real<lower=0> tau; vector[50] theta; vector<lower=0>[10] lambda; }
        model { mu ~ normal(0, 2); tau ~ std_normal(); theta ~ normal(mu, tau); lambda ~ cauchy(0, 1);
                1 ~ normal(mu, 1); }""",
        math.log(statistics.NormalDist(0, math.sqrt(5)).pdf(1)),
    ),
}


def estimate(model: str, seed: int) -> tuple[float, float]:
    """The log evidence from one run, and its error."""
    engine = os.environ.get("MCMC_ENGINE", str(ROOT / "target/release/mcmc-engine"))
    with tempfile.TemporaryDirectory() as folder:
        path, run = Path(folder, "model.stan"), f"{folder}/run"
        path.write_text(model)
        sample = [engine, "sample", str(path), "--output", run, "--seed", str(seed), "--no-summary"]
        subprocess.run(sample, capture_output=True, check=True)
        evidence = [engine, "evidence", run, "--seed", str(seed), "--json"]
        result = json.loads(subprocess.run(evidence, capture_output=True, check=True).stdout)
    return result["log_evidence"], result["mcse"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200, help="how many")
    seeds, worst = range(1, parser.parse_args().seeds + 1), 1.0
    for name, (model, truth) in MODELS.items():
        results = [estimate(model, seed) for seed in seeds]
        scores = [(found - truth) / error for found, error in results]
        coverage = statistics.mean(abs(score) <= 1.96 for score in scores)
        print(
            f"{name:10} covers {coverage:.1%}; median error {statistics.median(error for _, error in results):.4f};",
            f"misses in errors: mean {statistics.mean(scores):.2f}, sd {statistics.stdev(scores):.2f}",
            flush=True,
        )
        worst = min(worst, coverage)
    return int(worst < LEAST_COVERAGE)


if __name__ == "__main__":
    sys.exit(main())
