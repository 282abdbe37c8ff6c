#!/usr/bin/env python3
"""Print the peak memory and the time of long, many-chained and wide runs, and of reading them."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MODEL = "data { int N; } parameters { vector[N] x; } model { x ~ std_normal(); }"
CASES = [
    "--set N=50 --draws 10000",
    "--set N=50 --draws 100000",
    "--set N=50 --target-ess 1000000",
    "--set N=50 --chains 4096 --draws 100",
    "--set N=100000 --warmup 100 --draws 50",
]


def measure(label: str, command: list[str], folder: Path) -> None:
    start = time.perf_counter()
    process = subprocess.Popen([*command, "--quiet"], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{label} ended with status {os.waitstatus_to_exitcode(status)}")
    # Linux counts in KiB.
    megabytes, busy = usage.ru_maxrss * 1024 / 1e6, usage.ru_utime + usage.ru_stime
    elapsed = time.perf_counter() - start
    print(f"{label:50}{megabytes:7.0f} MB{elapsed:8.1f} s{busy:8.1f} s of CPU", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    binary = str(parser.parse_args().binary.resolve())
    for options in CASES:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "model.stan").write_text(MODEL)
            sample = [binary, "sample", "model.stan", "--output=run", "--seed=1", "--threads=2"]
            measure(f"sample {options}", [*sample, *options.split()], folder)
            measure(
                "  summary on 16 threads", [binary, "summary", "run", "--threads", "16"], folder
            )
            measure("  report", [binary, "report", "run", "--threads", "2"], folder)
            measure("  export", [binary, "export", "run"], folder)


if __name__ == "__main__":
    main()
