#!/usr/bin/env python3
"""CPU time and likelihood calls for the log evidence, beside dynesty's default static sampler.

Both run the problems of examples/src/bin/many_modes.rs. Our error is made no larger than the one that
dynesty reports, by doubling the draws. Only the run that gets there is counted, with its warm-up.
dynesty's likelihood is Python and ours is Rust, so the calls are what carries over to a costly one.
"""

import argparse
import math
import resource
import subprocess
import time
from collections.abc import Callable

import dynesty
import numpy as np
from numpy.typing import NDArray

Point = NDArray[np.float64]


def eggbox(x: Point) -> float:
    return (2 + math.cos(x[0] / 2) * math.cos(x[1] / 2)) ** 5


def shells(x: Point) -> float:
    off_axis = float(x[1:] @ x[1:])
    left, right = (-50 * (math.sqrt((x[0] - c) ** 2 + off_axis) - 2) ** 2 for c in (-3.5, 3.5))
    return float(np.logaddexp(left, right)) - math.log(0.01 * math.tau) / 2


PROBLEMS: dict[str, tuple[Callable[[Point], float], int, float, float]] = {
    "eggbox": (eggbox, 2, 0, 10 * math.pi),
    "shells2": (shells, 2, -6, 6),
    "shells5": (shells, 5, -6, 6),
    "shells10": (shells, 10, -6, 6),
}


def nested(name: str, seed: int) -> tuple[float, float, int, float]:
    """The estimate, its error, the calls and the CPU seconds."""
    likelihood, dim, low, high = PROBLEMS[name]
    start, chance = time.process_time(), np.random.default_rng(seed)
    sampler = dynesty.NestedSampler(
        likelihood, lambda unit: low + (high - low) * unit, dim, rstate=chance
    )
    sampler.run_nested(print_progress=False)
    result = sampler.results
    return result.logz[-1], result.logzerr[-1], sampler.ncall, time.process_time() - start


def tempered(binary: str, name: str, draws: int, seed: int) -> tuple[float, float, int, float]:
    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    start = spent()
    output = subprocess.check_output([binary, name, str(draws), str(seed)], text=True)
    _, _, estimate, error, calls, _ = output.splitlines()[-1].split()
    return float(estimate), float(error), int(calls), spent() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="such as target/release/many_modes")
    parser.add_argument("problems", nargs="*", default=list(PROBLEMS))
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    print(f"{'problem':10}{'sampler':11}{'estimate':>9}{'error':>7}{'calls':>12}{'CPU s':>8}")
    for name in args.problems:
        theirs, draws = nested(name, args.seed), 100
        while (ours := tempered(args.binary, name, draws, args.seed))[1] > theirs[1]:
            draws *= 2
        for who, (estimate, error, calls, seconds) in [("dynesty", theirs), ("tempering", ours)]:
            print(f"{name:10}{who:11}{estimate:9.3f}{error:7.3f}{calls:12,}{seconds:8.2f}")


if __name__ == "__main__":
    main()
