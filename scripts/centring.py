#!/usr/bin/env python3
"""Times the centred and the non-centred text of each family of latent models, with weak and strong data.

Each figure is the median over the seeds of a whole default run. With --times 10 it also gives the
growth of the time with ten times the groups, steps or rows.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MODELS = ROOT / "crates/stan/tests/whitening/families"


def seconds(model: Path, seeds: list[int], **data: int) -> float:
    """Infinite for a run that does not converge."""
    engine = os.environ.get("MCMC_ENGINE", str(ROOT / "target/release/mcmc-engine"))
    assignments = [word for name, value in data.items() for word in ("--set", f"{name}={value}")]
    times = []
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            command = [
                engine,
                "sample",
                str(model),
                "--output",
                f"{folder}/run",
                "--seed",
                str(seed),
                "--max-time",
                "60",
            ]
            start = time.perf_counter()
            status = subprocess.run(
                command + assignments, capture_output=True, check=False
            ).returncode
            times.append(time.perf_counter() - start if status == 0 else float("inf"))
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "families", nargs="*", default=sorted(model.stem for model in MODELS.glob("*.stan"))
    )
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--times", type=int, default=1)
    args = parser.parse_args()
    for family in args.families:
        for strong, kind in enumerate(("weak", "strong")):
            model, line = MODELS / f"{family}.stan", f"{family:15}{kind:7}"
            small = [
                seconds(model, args.seeds, centred=centred, strong=strong, times=1)
                for centred in (1, 0)
            ]
            line += f"centred {small[0]:6.3f} s  non-centred {small[1]:6.3f} s  ratio {max(small) / min(small):4.2f}"
            if args.times > 1:
                large = [
                    seconds(model, args.seeds, centred=centred, strong=strong, times=args.times)
                    for centred in (1, 0)
                ]
                line += f"  growth {large[0] / small[0]:5.1f} and {large[1] / small[1]:5.1f}"
            print(line, flush=True)


if __name__ == "__main__":
    main()
