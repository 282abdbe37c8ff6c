#!/usr/bin/env python3
"""Measures the figures of docs/clusters.md. Run it on an idle Linux machine, after

    cargo build --release -p mcmc-engine-cli -p mcmc-examples --features mpi

Usage: measure_scaling.py [--binaries DIR] [PART...]
"""

import argparse
import json
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

REGRESSION = """
transformed data {
  matrix[5000, 50] x = to_matrix(normal_rng(rep_vector(0, 250000), 1), 5000, 50);
  array[5000] int y = bernoulli_logit_rng(x * rep_vector(0.1, 50));
}
parameters { vector[50] beta; }
model { beta ~ std_normal(); y ~ bernoulli_logit(x * beta); }
"""
NORMAL = "data { int K; } parameters { vector[K] x; } model { x ~ std_normal(); }"

# Long enough that starting a process does not count.
SECONDS = 12.0
TWO_RANKS = ["mpirun", "--allow-run-as-root", "--bind-to", "none", "-n", "2"]


@dataclass
class Measurement:
    seconds: float
    output: str


def measure(command: Sequence[str]) -> Measurement:
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=log, stderr=log)
        process.wait()
        seconds = time.perf_counter() - started
        log.seek(0)
        output = log.read()
    if process.returncode != 0:
        raise RuntimeError(f"{' '.join(command)} exited with {process.returncode}:\n{output}")
    return Measurement(seconds, output)


@dataclass
class Bench:
    binaries: Path
    folder: Path
    repeats: int

    def sample(self, model: str, options: str, launcher: Sequence[str] = ()) -> Measurement:
        path, run = self.folder / "model.stan", self.folder / "run"
        path.write_text(model)
        shutil.rmtree(run, ignore_errors=True)
        command = [str(self.binaries / "mcmc-engine"), "sample", str(path), "--output", str(run)]
        return measure([*launcher, *command, "--seed", "1", *options.split()])

    def manifest(self) -> Any:
        return json.loads((self.folder / "run" / "run.json").read_text())

    def draws_for(self, seconds: float, threads: int) -> int:
        self.sample(REGRESSION, f"--draws 100 --threads {threads} --no-summary")
        return int(100 * seconds / self.manifest()["seconds"]["sampling"])

    def compare(
        self, name: str, run: Callable[[int, Sequence[str]], Measurement], ranks: bool
    ) -> None:
        """Prints the best times of one thread and of two threads or ranks, taken in turns."""
        pairs = [
            (run(1, []), run(1, TWO_RANKS) if ranks else run(2, [])) for _ in range(self.repeats)
        ]
        one, two = (min(pair[side].seconds for pair in pairs) for side in (0, 1))
        kind = "ranks" if ranks else "threads"
        print(f"{name}: {one:.1f} s, and {two:.1f} s on two {kind}: {one / two:.2f} times as fast")

    def scaling(self, ranks: bool) -> None:
        options = f"--draws {self.draws_for(2 * SECONDS, 1)} --no-summary"

        def regression(threads: int, launcher: Sequence[str]) -> Measurement:
            return self.sample(REGRESSION, f"{options} --threads {threads}", launcher)

        def simulator(threads: int, launcher: Sequence[str], draws: int) -> Measurement:
            program = str(self.binaries / "simulator")
            return measure([*launcher, program, "2", str(threads), str(draws)])

        self.compare("regression", regression, ranks)
        pilot = re.findall(r"(\d+) evaluations in ([\d.]+) s", simulator(1, [], 100).output)[0]
        call = float(pilot[1]) / int(pilot[0])
        name, draws = f"simulator, {1e3 * call:.2f} ms a call", int(SECONDS / call)
        self.compare(name, lambda threads, launcher: simulator(threads, launcher, draws), ranks)

    def checkpoints(self) -> None:
        draws = self.draws_for(SECONDS, 2)
        for interval in (60, 1):
            options = f"--draws {draws} --threads 2 --no-summary --checkpoint-every {interval}"
            wall = self.sample(REGRESSION, options).seconds
            share = self.manifest()["seconds"]["checkpoints"] / wall
            print(f"checkpoints every {interval} s: {share:.2%} of {wall:.1f} s")

    def checks(self) -> None:
        """Each fixed length should take over a second, or only the checked run is synced."""
        for name, model, options in [
            ("regression", REGRESSION, "--target-ess 20000"),
            ("50 normals, Metropolis", NORMAL, "--set K=50 --kernel mh --target-ess 10000"),
            ("5,000 normals", NORMAL, "--set K=5000"),
            ("10,000 normals", NORMAL, "--set K=10000"),
        ]:
            options += " --threads 2 --no-summary"
            runs = [self.beside_fixed_length(model, options) for _ in range(self.repeats)]
            checked, last, fixed = (min(times) for times in zip(*runs, strict=True))
            print(
                f"{name}: {fixed:.2f} s at a fixed length; the last check takes {last:.2f} s, "
                f"and the others add {checked / fixed - 1:.1%}"
            )

    def beside_fixed_length(self, model: str, options: str) -> tuple[float, float, float]:
        """The seconds of a run without its last check, of that check, and of the same draws."""
        wall, manifest = self.sample(model, options).seconds, self.manifest()
        last = manifest["seconds"]["last_check"]
        draws = manifest["iterations"]["sampling"]
        options = re.sub(r"--target-ess \d+", "", options) + f" --draws {draws}"
        return wall - last, last, self.sample(model, options).seconds

    def serial(self) -> None:
        """What more cores do not shorten, in a run with one group of chains for each of 128."""
        wall = self.sample(REGRESSION, "--chains 1024 --draws 100 --threads 1 --no-summary").seconds
        seconds = self.manifest()["seconds"]
        parallel = seconds["start"] + seconds["warmup"] - seconds["meetings"] + seconds["sampling"]
        serial, meetings = wall - parallel, seconds["meetings"]
        print(f"1,024 chains: {wall:.1f} s, {serial:.3f} s serial, {meetings:.3f} s of it meetings")
        node = serial + parallel / 128
        print(f"projected on 128 cores: {node:.2f} s, {wall / node:.0f} times as fast")
        print(f"projected on 64 such nodes with 64 times the chains: {node + 63 * meetings:.2f} s")
        self.sample(NORMAL, "--set K=50 --kernel mh --draws 50000 --threads 2 --no-summary")
        values = 16 * 50_000 * 50 / self.manifest()["seconds"]["sampling"]
        print(f"one process stores at least {values / 1e6:.0f} million values a second")

    def traffic(self) -> None:
        monitor = [
            "--mca",
            "pml_monitoring_enable",
            "2",
            "--mca",
            "pml_monitoring_enable_output",
            "1",
        ]
        for length in ("--draws 100", "--draws 200", "--target-ess 1000"):
            options = f"--chains 128 {length} --threads 1 --no-summary"
            output = self.sample(REGRESSION, options, [*TWO_RANKS, *monitor]).output
            size, messages = re.findall(
                r"^I\s+1\s+0\s+(\d+) bytes\s+(\d+) msgs", output, re.MULTILINE
            )[0]
            print(f"{length}: rank 1 sent {int(size) // 64} bytes a chain in {messages} messages")


PARTS: dict[str, Callable[[Bench], None]] = {
    "threads": lambda bench: bench.scaling(ranks=False),
    "ranks": lambda bench: bench.scaling(ranks=True),
    "checkpoints": Bench.checkpoints,
    "checks": Bench.checks,
    "serial": Bench.serial,
    "traffic": Bench.traffic,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binaries", type=Path, default=Path("target/release"))
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part called {unknown.pop()}")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.binaries, Path(folder), arguments.repeats)
        for part in arguments.parts or PARTS:
            PARTS[part](bench)


if __name__ == "__main__":
    main()
