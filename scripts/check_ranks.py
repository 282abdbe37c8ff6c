"""Checks under mpirun that ranks, stops and kills change no draw.

Usage: check_ranks.py BINARY_WITH_MPI
"""

import json
import math
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

MODEL = """
parameters { vector[6] x; real<lower=0> scale; }
model { scale ~ gamma(4, 4); x[1] ~ std_normal(); x[2:6] ~ normal(0.7 * x[1:5], 1); }
generated quantities { real noisy = normal_rng(x[1], scale); }
"""
# Warm-up whitens the first, and charts the modes of the second.
OTHER_MODELS = {
    "hierarchy": """
parameters { real<lower=0> scale; vector[8] u; }
model { scale ~ std_normal(); u ~ normal(0, scale); rep_array(2, 8) ~ poisson_log(u); }
""",
    "modes": """
parameters { real x; }
model { target += log_mix(0.3, normal_lpdf(x | -5, 1), normal_lpdf(x | 5, 1)); }
""",
}
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n"]
PATIENCE = 120
REFUSED = 2
STOPPED = 75


class Checker:
    def __init__(self, binary: str, folder: Path) -> None:
        self.binary, self.folder = binary, folder

    def start(self, ranks: int, name: str, options: str) -> subprocess.Popen[bytes]:
        command = [self.binary, "sample", "model.stan", "--output", name, "--resume", "--quiet"]
        command += ["--seed", "5", "--chains", "19", "--threads", "2", "--no-summary"]
        return subprocess.Popen([*MPIRUN, str(ranks), *command, *options.split()], cwd=self.folder)

    def finish(self, ranks: int, name: str, options: str) -> tuple[int, list[str]]:
        """The iterations of a run that is taken to its end, and its rows as exact text."""
        assert self.start(ranks, name, options).wait(PATIENCE) == 0, f"{name} failed"
        table = self.folder / f"{name}.csv"
        export = [self.binary, "export", name, "--format", "csv", "--output", str(table), "--quiet"]
        subprocess.run(export, cwd=self.folder, check=True)
        return self.iterations(name, "sampling"), table.read_text().splitlines()

    def iterations(self, name: str, phase: str) -> int:
        manifest = self.folder / name / "run.json"
        return (
            json.loads(manifest.read_text())["iterations"].get(phase, 0) if manifest.exists() else 0
        )

    def same_on_any_ranks(self, name: str, model: str, kernel: str) -> None:
        (self.folder / "model.stan").write_text(model)
        options = f"--kernel {kernel}"
        one, *others = (self.finish(ranks, f"{name}-{ranks}", options) for ranks in (1, 2, 3))
        thin = json.loads((self.folder / f"{name}-1/run.json").read_text()).get("chosen_thin", 1)
        assert len(one[1]) == 19 * math.ceil(one[0] / thin) + 1, f"{name}: rows are missing"
        assert others == [one, one], f"{name}: the ranks differ"
        print(f"{name}: 1, 2 and 3 ranks stop at iteration {one[0]} with the same draws")

    def interrupt(self, ranks: int, options: str, phase: str, number: signal.Signals) -> int:
        """Signals one rank once a checkpoint has been made in `phase`, and returns the status."""
        launcher = self.start(ranks, "broken", f"{options} --checkpoint-every 0.02")
        wait_until(lambda: self.iterations("broken", phase) > 0 or launcher.poll() is not None)
        assert launcher.poll() is None, f"the run ended before a checkpoint in {phase}"
        children = subprocess.check_output(["pgrep", "-P", str(launcher.pid)], text=True)
        os.kill(int(children.split()[-1]), number)
        return launcher.wait(PATIENCE)

    def same_after_interruptions(self) -> None:
        options = "--kernel mh --warmup 200000 --draws 400000 --thin 1000"
        assert self.interrupt(3, options, "warmup", signal.SIGUSR1) == STOPPED
        assert self.iterations("broken", "warmup") < 200_000, "the signal came too late"
        assert self.interrupt(2, options, "sampling", signal.SIGKILL) != 0
        assert self.iterations("broken", "sampling") < 400_000, "the kill came too late"
        assert self.finish(1, "broken", options) == self.finish(2, "unbroken", options)
        print("stopped in warm-up on 3 ranks, killed on 2 and resumed on 1: the same draws")

    def different_jobs_are_refused(self) -> None:
        """A task farm gives each rank its own arguments."""
        jobs = [[self.binary, "sample", "model.stan", "--output", f"farm-{k}"] for k in (1, 2)]
        done = subprocess.run(
            [*MPIRUN, "1", *jobs[0], ":", "-n", "1", *jobs[1]],
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=False,
        )
        assert done.returncode == REFUSED and "ranks 0 and 1 differ" in done.stderr, done.stderr
        assert not list(self.folder.glob("farm-*")), "a refused job wrote a run"
        print("ranks with different arguments are refused")


def wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the run makes no progress"
        time.sleep(0.005)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        checker = Checker(str(Path(sys.argv[1]).resolve()), Path(folder))
        for name, model in OTHER_MODELS.items():
            checker.same_on_any_ranks(name, model, "auto")
        for kernel in ("auto", "mh", "gibbs", "ensemble", "tempering"):
            checker.same_on_any_ranks(kernel, MODEL, kernel)
        checker.same_after_interruptions()
        checker.different_jobs_are_refused()


if __name__ == "__main__":
    main()
