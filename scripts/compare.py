#!/usr/bin/env python3
"""Compare effective draws per second with stanli and nutpie.

    scripts/compare.py --model model.stan --data data.json
    scripts/compare.py --posteriordb CLONE [POSTERIOR...]

Every sampler keeps 4,000 draws on the same threads. Its score is the smallest bulk or tail ESS in the
parameters block, by ArviZ, over wall time, as a median over seeds.
The engine is timed as a whole process, and the peers on warm-up and sampling alone. JSON goes to
standard output, a table to standard error, and a chart to a file.
"""

import argparse
import io
import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import zipfile
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path

# Threads of a linear algebra library would compete with the chains for the cores.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import arviz
import numpy as np
from matplotlib.figure import Figure
from samplers import PEERS, Posterior, Run, Sampler, Setup, parameter_names, run_engine

ENGINE = "mcmc-engine"

# Stan's warm-up is too short to estimate a dense metric in more dimensions than this.
MOST_DENSE = 100


@dataclass(frozen=True)
class Score:
    ess_per_second: float = 0.0
    seconds: float | None = None
    divergences: float | None = None
    error: str | None = None


@dataclass(frozen=True)
class Comparison:
    posterior: str
    scores: dict[str, Score]

    def best_peer(self) -> str:
        peers = (name for name in self.scores if name != ENGINE)
        return max(peers, key=lambda name: self.scores[name].ess_per_second)

    def ratio(self) -> float | None:
        """The engine's rate over the best peer's, unless every peer failed."""
        best = self.scores[self.best_peer()].ess_per_second
        return self.scores[ENGINE].ess_per_second / best if best else None


class Database:
    """A git clone of stan-dev/posteriordb, which may be bare."""

    def __init__(self, clone: Path, revision: str) -> None:
        self.clone, self.root = clone, f"{revision}:posterior_database"

    def read(self, path: str) -> bytes:
        return subprocess.check_output(["git", "-C", self.clone, "show", f"{self.root}/{path}"])

    def describe(self, name: str) -> dict[str, str]:
        return dict(json.loads(self.read(f"posteriors/{name}.json")))

    def with_reference_draws(self) -> list[str]:
        files = self.read("posteriors").decode().splitlines()
        names = [file.removesuffix(".json") for file in files if file.endswith(".json")]
        return [name for name in names if self.describe(name).get("reference_posterior_name")]

    def unpack(self, name: str, folder: Path) -> Posterior:
        entry, model, data = self.describe(name), folder / f"{name}.stan", folder / f"{name}.json"
        model.write_bytes(self.read(f"models/stan/{entry['model_name']}.stan"))
        archive = zipfile.ZipFile(io.BytesIO(self.read(f"data/data/{entry['data_name']}.json.zip")))
        files = (file for file in archive.namelist() if not Path(file).name.startswith("."))
        data.write_bytes(archive.read(next(file for file in files if file.endswith(".json"))))
        return Posterior(name, model, data)


def least_ess(run: Run) -> float:
    """Constants, such as the zeros of a Cholesky factor, do not count."""
    moving = [draws for draws in np.moveaxis(run.draws, 2, 0) if np.ptp(draws) != 0]
    sizes = (arviz.ess(x, method=kind) for x in moving for kind in ("bulk", "tail"))
    return min((float(np.nan_to_num(size)) for size in sizes), default=0.0)


def score(sampler: Sampler, posterior: Posterior, setup: Setup, seeds: int) -> Score:
    runs = [sampler(posterior, setup, seed) for seed in range(1, seeds + 1)]
    return Score(
        ess_per_second=statistics.median(least_ess(run) / run.seconds for run in runs),
        seconds=statistics.median(run.seconds for run in runs),
        divergences=statistics.median(run.divergences for run in runs),
    )


def compare(posterior: Posterior, setup: Setup, args: argparse.Namespace) -> Comparison:
    """A peer runs in a process of its own, so that one that hangs or crashes only scores zero."""
    try:
        scores = {ENGINE: score(run_engine, posterior, setup, args.seeds)}
    except RuntimeError as error:
        scores = {ENGINE: Score(error=str(error))}
    for peer in args.peers:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            try:
                if peer == "stanli-dense" and len(parameter_names(posterior)) > MOST_DENSE:
                    raise ValueError(f"not run with over {MOST_DENSE} parameters")
                pending = pool.apply_async(score, (PEERS[peer], posterior, setup, args.seeds))
                scores[peer] = pending.get(args.timeout)
            except multiprocessing.TimeoutError:
                scores[peer] = Score(error=f"no result in {args.timeout:g} s")
            except (RuntimeError, ValueError) as error:
                scores[peer] = Score(error=str(error))
    return Comparison(posterior.name, scores)


def print_row(cells: list[str], width: int) -> None:
    padded = [cells[0].ljust(width), cells[1].ljust(15), *(cell.rjust(11) for cell in cells[2:])]
    print("  ".join(padded), file=sys.stderr, flush=True)


def times(ratio: float | None) -> str:
    return "-" if ratio is None else f"{ratio:.1f}x"


def print_comparison(comparison: Comparison, width: int) -> None:
    peer = comparison.best_peer()
    rates = (f"{comparison.scores[name].ess_per_second:,.0f}" for name in (ENGINE, peer))
    print_row([comparison.posterior, peer, *rates, times(comparison.ratio())], width)
    for name, result in comparison.scores.items():
        if result.error:
            print(f"  {name}: {result.error}", file=sys.stderr)


def overall(comparisons: list[Comparison]) -> dict[str, float | None]:
    ratios = [ratio for each in comparisons if (ratio := each.ratio()) is not None]
    worst = min(ratios, default=None)
    return {"geometric_mean": statistics.geometric_mean(ratios) if worst else worst, "worst": worst}


def draw_chart(comparisons: list[Comparison], path: Path) -> None:
    figure = Figure(figsize=(9, 1.6 + 0.3 * len(comparisons)), layout="constrained")
    rows, panel = range(len(comparisons)), figure.subplots()
    for name, marker in zip(comparisons[0].scores, "osD^v", strict=False):
        rates = [each.scores[name].ess_per_second or np.nan for each in comparisons]
        panel.plot(rates, rows, marker, label=name, fillstyle="full" if name == ENGINE else "none")
    panel.set(xscale="log", xlabel="smallest ESS per second")
    panel.set_ylim(len(rows) - 0.5, -0.5)
    panel.tick_params(axis="x", which="minor", labelsize="x-small")
    panel.grid(color="0.9")
    panel.set_yticks(rows, [each.posterior for each in comparisons], parse_math=False)
    figure.legend(*panel.get_legend_handles_labels(), loc="outside upper right", ncols=5)
    figure.savefig(path)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--model", type=Path, help="a Stan program")
    source.add_argument("--posteriordb", type=Path, metavar="CLONE")
    parser.add_argument("posteriors", nargs="*", help="default: all that have reference draws")
    parser.add_argument("--data", type=Path, help="the model's data, as JSON")
    parser.add_argument("--revision", default="HEAD", help="of posteriordb")
    parser.add_argument("--engine", type=Path, default=Path("target/release/mcmc-engine"))
    parser.add_argument("--simd", default="auto", help="the engine's instruction set")
    parser.add_argument("--chains", type=int, default=16, help="the engine's; peers run 4")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--timeout", type=float, default=900, help="seconds for a peer's seeds")
    parser.add_argument("--chart", type=Path, default=Path("comparison.svg"), help="SVG or PNG")
    args = parser.parse_args()
    if (args.model and args.posteriors) or (args.posteriordb and args.data):
        parser.error("--data goes with --model, and names of posteriors with --posteriordb")
    if min(args.seeds, args.threads, args.chains) < 1:
        parser.error("--seeds, --threads and --chains must be positive")
    for path in (args.engine, args.model, args.data, args.posteriordb, args.chart.parent):
        if path and not path.exists():
            parser.error(f"{path} does not exist")
    return args


def main() -> int:
    args = parse_arguments()
    setup = Setup(args.engine.resolve(), args.simd, args.threads, args.chains)
    with tempfile.TemporaryDirectory() as folder:
        if args.model:
            posteriors = [Posterior(args.model.stem, args.model, args.data)]
        else:
            database = Database(args.posteriordb, args.revision)
            try:
                names = args.posteriors or database.with_reference_draws()
                posteriors = [database.unpack(name, Path(folder)) for name in names]
            except subprocess.CalledProcessError:
                sys.exit(f"cannot read the posteriors from {args.posteriordb}")
        width = max(len("posterior"), *(len(posterior.name) for posterior in posteriors))
        print_row(["posterior", "best peer", "ESS/s", "best peer's", "ratio"], width)
        comparisons = []
        for posterior in posteriors:
            comparisons.append(compare(posterior, setup, args))
            print_comparison(comparisons[-1], width)

    totals = overall(comparisons)
    mean, worst = times(totals["geometric_mean"]), times(totals["worst"])
    print(f"geometric mean {mean}, worst {worst}", file=sys.stderr)
    versions = {name: version(name) for name in ("stanli", "nutpie", "arviz")}
    versions[ENGINE] = subprocess.check_output([setup.engine, "--version"], text=True).split()[-1]
    report = {
        "settings": {name: vars(args)[name] for name in ("simd", "threads", "chains", "seeds")},
        "versions": versions,
        "posteriors": [{**asdict(each), "ratio": each.ratio()} for each in comparisons],
        "overall": totals,
    }
    print(json.dumps(report, indent=2))
    draw_chart(comparisons, args.chart)
    return int(any(each.scores[ENGINE].error for each in comparisons))


if __name__ == "__main__":
    sys.exit(main())
