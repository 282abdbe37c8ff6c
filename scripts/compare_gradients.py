#!/usr/bin/env python3
"""Compare a model's log density and gradient with stanli's at seeded random points.

    scripts/compare_gradients.py MODEL.stan...

Each model's data is the JSON file of the same name beside it, if there is one, or `--data`.
The exit status is 1 if any model differs or cannot be compared.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import stanli
from numpy.typing import NDArray

Array = NDArray[np.float64]


class NoComparison(Exception):
    """One of the engines gave no answer; the message says why."""


def reference(
    model: Path, data: Path | None, count: int, radius: float
) -> tuple[Array, Array, Array]:
    """Points at which stanli's density is finite, with its log densities and gradients there."""
    try:
        compiled = stanli.Model(stan_file=model, data=json.loads(data.read_text()) if data else {})
    except RuntimeError as error:
        raise NoComparison(f"stanli: {error}") from None
    random = np.random.default_rng(1)
    found = []
    for _ in range(50 * count):
        point = random.uniform(-radius, radius, compiled.n_unconstrained)
        try:
            density, gradient = compiled.log_prob_grad(point)
        except RuntimeError:
            continue
        if np.isfinite(density) and np.isfinite(gradient).all():
            found.append((point, density, np.array(gradient)))
        if len(found) == count:
            points, densities, gradients = map(np.array, zip(*found, strict=True))
            return points, densities, gradients
    raise NoComparison("stanli rejects almost every point; try another --radius")


def ours(engine: str, model: Path, data: Path | None, points: Array) -> tuple[Array, Array]:
    """The engine's log densities and gradients."""
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(points.tolist(), file)
        file.flush()
        command = [engine, "log-density", str(model), "--at", file.name]
        command += ["--data", str(data)] if data else []
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise NoComparison(" ".join(done.stderr.split()))
    answers = json.loads(done.stdout)
    densities = np.array([answer["lp"] for answer in answers], float)
    return densities, np.array([answer["grad"] for answer in answers], float)


def relative_error(model: Path, options: argparse.Namespace) -> float:
    """The largest error in a component of the gradient, or in a difference of log densities."""
    beside = model.with_suffix(".json")
    data = options.data or (beside if beside.exists() else None)
    points, densities, gradients = reference(model, data, options.points, options.radius)
    our_densities, our_gradients = ours(options.engine, model, data, points)
    # A component that cancels to near zero is judged against the largest.
    floor = 1e-3 * np.abs(gradients).max(axis=1, keepdims=True, initial=1.0)
    in_gradient = np.abs(our_gradients - gradients) / (np.abs(gradients) + floor)
    # The engines may drop different constants.
    in_density = np.ptp(our_densities - densities) / np.abs(densities).max(initial=1.0)
    return float(np.max([*in_gradient.ravel(), in_density]))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("models", nargs="+", type=Path, metavar="MODEL")
    parser.add_argument("--data", type=Path, help="one JSON file for all the models")
    parser.add_argument(
        "--engine", default=os.environ.get("MCMC_ENGINE", "target/release/mcmc-engine")
    )
    parser.add_argument("--points", type=int, default=4)
    parser.add_argument(
        "--radius", type=float, default=1.0, help="of the unconstrained coordinates"
    )
    parser.add_argument("--tolerance", type=float, default=1e-6)
    options = parser.parse_args()
    agreed = 0
    for model in options.models:
        try:
            error = relative_error(model, options)
        except NoComparison as cause:
            print(f"FAIL  {model}: {cause}", flush=True)
            continue
        agrees = error <= options.tolerance
        agreed += agrees
        print(f"{'ok  ' if agrees else 'FAIL'}  {model}: relative error {error:.1e}", flush=True)
    print(f"{agreed} of {len(options.models)} agree")
    return int(agreed < len(options.models))


if __name__ == "__main__":
    sys.exit(main())
