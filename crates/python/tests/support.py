"""Models and assertions that the tests share."""

import os
import subprocess
import sys
from pathlib import Path

import mcmc_engine as mc
import numpy as np

ROOT = Path(__file__).resolve().parents[3]
MODELS = ROOT / "examples" / "models"

# The posterior of `mu` is normal, with the mean sum(y) / (N + 1) and the variance 1 / (N + 1).
MEAN = """
data { int N; vector[N] y; }
parameters { real mu; }
model { mu ~ std_normal(); y ~ normal(mu, 1); }
"""
Y = np.array([0.3, 1.9, -0.4, 1.2, 0.1 + 0.2])

GROUPS = """
data { int N; int J; vector[N] y; array[N] int<lower=1, upper=J> town; }
parameters { vector[J] level; }
model { level ~ normal(0, 100); y ~ normal(level[town], 0.01); }
"""


def command(*arguments: object) -> subprocess.CompletedProcess[str]:
    binary = os.environ.get("MCMC_ENGINE")
    program = [binary] if binary else [sys.executable, "-m", "mcmc_engine"]
    return subprocess.run(
        [*program, *map(str, arguments)], capture_output=True, text=True, check=False
    )


def assert_mean(fit: mc.Fit, name: str, exact: float) -> None:
    row = fit.summary().loc[name]
    assert abs(row["mean"] - exact) < 4.5 * row["mcse_mean"]


def assert_same(one: mc.Fit, other: mc.Fit) -> None:
    assert one.draws > 0
    assert one.to_frame().equals(other.to_frame())
