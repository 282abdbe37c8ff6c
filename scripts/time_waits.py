#!/usr/bin/env python3
"""Time whole default runs on posteriors that are slow under Stan, beside an ideal peer.

    scripts/time_waits.py --posteriordb CLONE [PATTERN]

The peer needs the gradients in benches/waits/peer_gradients.json: what one of two chains of nutpie
0.16.8, with the better of its metrics, takes to warm up and to reach a bulk ESS of 1,000 and a tail
ESS of 400 between them. It pays for each what stanli does now, and for nothing else.

The shares of the engine's time are those of its checks and summary, and of what only one thread
can do.
"""

import argparse
import json
import re
import statistics
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import wait_data
from compare import Database
from samplers import Posterior
from time_gradients import stanli_seconds

MODELS = Path(__file__).resolve().parent.parent / "benches/waits"


def prepare(name: str, database: Database, folder: Path) -> Posterior:
    if not (model := MODELS / f"{name}.stan").exists():
        return database.unpack(name, folder)
    values, data = getattr(wait_data, name)(np.random.default_rng(1)), folder / "data.json"
    data.write_text(json.dumps(values, default=np.ndarray.tolist))
    return Posterior(name, model, data)


def peer_gradient_seconds(posterior: Posterior, folder: Path) -> float:
    density = folder / "density.stan"
    density.write_text(posterior.model.read_text().partition("generated quantities")[0])
    return stanli_seconds(replace(posterior, model=density))


def run(engine: str, posterior: Posterior, seed: int) -> tuple[float, float, float]:
    """The seconds of a converged run, and its two shares."""
    with tempfile.TemporaryDirectory() as folder:
        options = {"data": posterior.data, "output": f"{folder}/run", "seed": seed, "threads": 2}
        words = [f"--{name}={value}" for name, value in options.items()]
        start = time.perf_counter()
        command = [engine, "sample", str(posterior.model), "--json", *words]
        printed = subprocess.run(command, capture_output=True, check=True).stdout
        seconds = time.perf_counter() - start
        parts = json.loads(Path(folder, "run/run.json").read_text())["seconds"]
    judging = parts["checks"] + json.loads(printed)["seconds"]["summary"]
    return seconds, judging / seconds, parts["serial"] / seconds


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for names")
    parser.add_argument("--posteriordb", type=Path, metavar="CLONE", required=True)
    parser.add_argument("--revision", default="28f8d3d", help="of the clone")
    parser.add_argument("--engine", default="target/release/mcmc-engine")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    database, ratios = Database(args.posteriordb, args.revision), []
    for name, gradients in json.loads((MODELS / "peer_gradients.json").read_text()).items():
        if not re.search(args.pattern, name):
            continue
        with tempfile.TemporaryDirectory() as folder:
            posterior = prepare(name, database, Path(folder))
            peer = gradients * peer_gradient_seconds(posterior, Path(folder))
            runs = [run(args.engine, posterior, seed + 1) for seed in range(args.seeds)]
        seconds, judging, serial = map(statistics.median, zip(*runs, strict=True))
        ratios.append(peer / seconds)
        print(
            f"{name:40}{seconds:7.2f} s  peer {peer:6.1f} s {ratios[-1]:7.1f}x"
            f"  checks {judging:4.0%}  serial {serial:4.0%}",
            flush=True,
        )
    print(f"geometric mean {statistics.geometric_mean(ratios):.1f}x, worst {min(ratios):.1f}x")


if __name__ == "__main__":
    main()
