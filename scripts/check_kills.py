#!/usr/bin/env python3
"""Kill runs at random moments, resume them, and compare each with a run that was never stopped."""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

CONTINUOUS = """
parameters { real mu; real<lower=0> sigma; vector[3] z; }
model { mu ~ normal(0, 2); sigma ~ lognormal(0, 0.5); z ~ normal(mu, 1); 1.5 ~ normal(z[1], sigma); }
generated quantities { real next = normal_rng(z[1], sigma); }
"""
DISCRETE = """
parameters { real mu; real<lower=0, upper=1> p; array[3] int<lower=0, upper=1> on; }
model { mu ~ student_t(4, 0, 1); p ~ beta(2, 2); on ~ bernoulli(p); for (i in 1:3) i ~ normal(mu + on[i], 1); }
"""
CASES = [
    (CONTINUOUS, "--kernel auto --target-ess 3000"),
    (CONTINUOUS, "--kernel nuts --draws 150 --adapt independent --warmup 100"),
    (CONTINUOUS, "--kernel hmc --draws 300"),
    (CONTINUOUS, "--kernel ensemble --draws 600"),
    (CONTINUOUS, "--kernel mh --draws 2000 --thin 7"),
    (CONTINUOUS, "--kernel gibbs --draws 200"),
    (DISCRETE, "--kernel auto --draws 200 --warmup 100"),
    (CONTINUOUS, "--kernel tempering --draws 100"),
    (DISCRETE, "--kernel tempering --draws 100 --warmup 100"),
]


def contents(run: Path) -> list[bytes]:
    """Every bit of the warm-up and the draws, as pandas reads them."""
    tables = (
        pd.read_parquet(run / phase).sort_values(["chain__", "draw__"])
        for phase in ("warmup", "draws")
    )
    return [table.to_numpy(float).tobytes() for table in tables]


def finish(sample: list[str], run: Path, seconds: float, chance: random.Random) -> int:
    """Run `sample` to its end, killing it at random, and return the number of kills."""
    kills = 0
    while True:
        resumes = (run / "run.json").exists() and chance.random() < 0.5
        command = (
            [sample[0], "resume", str(run)]
            if resumes
            else [*sample, "--output", str(run), "--resume"]
        )
        command += ["--no-summary", "--quiet", "--threads", str(chance.randint(1, 3))]
        command += ["--checkpoint-every", str(seconds / chance.choice([0.1, 5, 20, 100]))]
        # Half of the kills come early, in start-up and recovery. The wait grows, so every run ends.
        wait = seconds * (1 + kills / 10) * chance.random() ** 2
        try:
            subprocess.run(command, timeout=wait, check=True)
        except subprocess.TimeoutExpired:
            kills += 1
        else:
            return kills


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    chance = random.Random(args.seed)
    for text, options in CASES:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "model.stan").write_text(text)
            sample = [args.binary, "sample", str(folder / "model.stan"), *options.split()]
            sample += ["--chains", "19", "--save-warmup", "--seed", str(args.seed)]
            start = time.perf_counter()
            subprocess.run(
                [*sample, "--output", str(folder / "whole"), "--no-summary", "--quiet"], check=True
            )
            seconds, expected = time.perf_counter() - start, contents(folder / "whole")
            kills = runs = 0
            while kills * len(CASES) < args.kills:
                runs += 1
                run = folder / str(runs)
                kills += finish(sample, run, seconds, chance)
                if contents(run) != expected:
                    sys.exit(f"{options}: the draws differ after {kills} kills")
            print(f"{options}: {kills} kills in {runs} runs, all identical", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
