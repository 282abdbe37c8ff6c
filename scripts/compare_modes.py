#!/usr/bin/env python3
"""Compare the modes of `optimize --jacobian` with those of stanli's optimiser, on posteriordb.

    scripts/compare_modes.py --posteriordb CLONE [PATTERN]

stanli has no mode without the Jacobian. Both points are judged by stanli's density: they agree if
its logarithm differs by at most --tolerance. stanli makes one start and stops early, so the engine's
may be higher. The exit status is 1 if one is lower, or if the engine fails where stanli does not.
"""

import argparse
import json
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import stanli
from compare import Database
from samplers import Posterior

FAILURES = ("LOWER", "FAILED")


def heights(posterior: Posterior, values: dict[str, object]) -> tuple[float, float, float]:
    """stanli's log density at its own mode and at `values`, and its optimiser's seconds."""
    data = json.loads(posterior.data.read_text()) if posterior.data else {}
    model = stanli.Model(stan_file=posterior.model, data=data)
    start = time.perf_counter()
    mode = model.optimize(seed=1).unconstrained
    seconds = time.perf_counter() - start
    ours = model.log_prob_grad(model.unconstrain(values))[0] if values else float("nan")
    return float(model.log_prob_grad(mode)[0]), float(ours), seconds


def compare(posterior: Posterior, options: argparse.Namespace) -> tuple[str, str]:
    """The outcome, and its details."""
    files = [str(posterior.model), "--data", str(posterior.data), "--json"]
    checked = json.loads(subprocess.check_output([options.engine, "check", "--quiet", *files]))
    names = ",".join(parameter["name"] for parameter in checked["parameters"])
    command = [options.engine, "optimize", *files, "--keep", names]
    command += ["--jacobian", "--seed", "1", "--threads", "1"]
    start = time.perf_counter()
    try:
        done = subprocess.run(command, capture_output=True, timeout=options.seconds, check=False)
    except subprocess.TimeoutExpired:
        return "slow", f"no answer in {options.seconds} s"
    seconds = time.perf_counter() - start
    found = json.loads(done.stdout) if done.stdout else {"values": {}, "warnings": []}
    codes = " ".join(warning["code"] for warning in found["warnings"])
    with multiprocessing.get_context("fork").Pool(1) as pool:
        try:
            job = pool.apply_async(heights, (posterior, found["values"]))
            theirs, ours, their_seconds = job.get(options.seconds)
        except (RuntimeError, ValueError, multiprocessing.TimeoutError) as error:
            return "no peer", f"{found.get('status')} {codes}; stanli: {error!r:.80}"
    details = f"{seconds:.2f} s beside {their_seconds:.2f} s {codes}"
    if found.get("status") == "no_finite_mode":
        return "no mode", details
    if not found["values"]:
        return "FAILED", f"{details} {done.stderr[-200:]!r}"
    gain = ours - theirs
    outcome = "agrees" if abs(gain) <= options.tolerance else "higher" if gain > 0 else "LOWER"
    return outcome, f"{gain:+.1e}, {details}"


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for names")
    parser.add_argument("--posteriordb", type=Path, required=True, metavar="CLONE")
    parser.add_argument("--revision", default="28f8d3d")
    parser.add_argument(
        "--engine", default=os.environ.get("MCMC_ENGINE", "target/release/mcmc-engine")
    )
    parser.add_argument("--seconds", type=float, default=60, help="for each optimiser")
    parser.add_argument("--tolerance", type=float, default=1e-3)
    options = parser.parse_args()
    database, outcomes = Database(options.posteriordb, options.revision), Counter[str]()
    files = database.read("posteriors").decode().splitlines()
    names = [file.removesuffix(".json") for file in files if file.endswith(".json")]
    for name in filter(re.compile(options.pattern).search, names):
        with tempfile.TemporaryDirectory() as folder:
            outcome, details = compare(database.unpack(name, Path(folder)), options)
        outcomes[outcome] += 1
        print(f"{outcome:8}{name}: {details}", flush=True)
    print(", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common()))
    return int(any(outcomes[outcome] for outcome in FAILURES))


if __name__ == "__main__":
    sys.exit(main())
