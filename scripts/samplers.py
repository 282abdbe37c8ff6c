"""The engine and its peers, each run so as to keep 4,000 draws after its default warm-up."""

import json
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import nutpie
import pandas as pd
import stanli
from numpy.typing import NDArray
from nutpie.compile_stan import CompiledStanModel

KEPT_DRAWS = 4000
PEER_CHAINS = 4


@dataclass(frozen=True)
class Posterior:
    name: str
    model: Path
    data: Path | None


@dataclass(frozen=True)
class Setup:
    engine: Path
    simd: str
    threads: int
    chains: int


@dataclass(frozen=True)
class Run:
    # The parameters block, as chains by draws by scalars.
    draws: NDArray[np.float64]
    seconds: float
    divergences: int


Sampler = Callable[[Posterior, Setup, int], Run]


def parameter_names(posterior: Posterior) -> list[str]:
    """The scalars of the parameters block, such as `Sigma.1.2`."""
    model = stanli.bridgestan_model(stan_file=str(posterior.model), data=posterior.data)
    return list(model.param_names())


def stored_parameters(folder: Path, table: pd.DataFrame) -> Iterator[NDArray[np.float64]]:
    """A run directory's parameters, as rows by scalars. A large variable is one column of lists."""
    variables = json.loads((folder / "run.json").read_text())["variables"]
    wanted = {variable["name"] for variable in variables if variable["block"] == "parameters"}
    for name in table.columns:
        if name.partition("[")[0] in wanted:
            yield np.array(table[name].to_list(), float).reshape(len(table), -1)


def run_engine(posterior: Posterior, setup: Setup, seed: int) -> Run:
    """Times the whole process, from reading the model to writing the draws."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "run"
        options = {
            "data": posterior.data,
            "output": folder,
            "chains": setup.chains,
            "draws": KEPT_DRAWS // setup.chains,
            "threads": setup.threads,
            "simd": setup.simd,
            "seed": seed,
        }
        command = [str(setup.engine), "sample", str(posterior.model), "--no-summary"]
        command += [f"--{name}={value}" for name, value in options.items() if value is not None]
        start = time.perf_counter()
        process = subprocess.run(command, capture_output=True, text=True, check=False)
        seconds = time.perf_counter() - start
        if process.returncode:
            raise RuntimeError(process.stderr.strip())
        table = pd.read_parquet(folder / "draws").sort_values(["chain__", "draw__"])
        draws = np.hstack(list(stored_parameters(folder, table)))
    divergences = int(np.sum(table.get("divergent__", 0)))
    return Run(draws.reshape(setup.chains, -1, draws.shape[1]), seconds, divergences)


def run_stanli(posterior: Posterior, setup: Setup, seed: int, metric: str) -> Run:
    """Times warm-up and sampling alone."""
    model = stanli.Model(str(posterior.model), posterior.data, fast_math=True)
    start = time.perf_counter()
    fit = model.sample(
        chains=PEER_CHAINS,
        samples=KEPT_DRAWS // PEER_CHAINS,
        parallel_chains=setup.threads,
        seed=seed,
        metric=metric,
        refresh=0,
    )
    seconds = time.perf_counter() - start
    draws = fit.draws()[:, :, : len(parameter_names(posterior))]
    return Run(draws, seconds, int(np.sum(fit.divergences)))


def run_nutpie(posterior: Posterior, setup: Setup, seed: int, low_rank: bool) -> Run:
    """Times warm-up and sampling alone, on stanli's gradients, which need no C++ compiler.

    nutpie has no public way to load a built library or to defer its conversion to ArviZ.
    """
    bridge = stanli.bridgestan_model(stan_file=str(posterior.model), data=posterior.data)
    library = nutpie._lib.StanLibrary(bridge.lib_path)
    model = CompiledStanModel(
        library=library,
        model=nutpie._lib.StanModel(library, {}, {}, {}, seed, bridge.data, None),
        code="",
        data=None,
        dims={},
        _coords={},
    )
    start = time.perf_counter()
    sampler = nutpie.sample(
        model,
        chains=PEER_CHAINS,
        draws=KEPT_DRAWS // PEER_CHAINS,
        cores=setup.threads,
        seed=seed,
        low_rank_modified_mass_matrix=low_rank,
        progress_bar=False,
        return_raw_trace=True,
        blocking=False,
    )
    try:
        raw = sampler.wait()
    except KeyboardInterrupt:
        raise
    except BaseException as panic:
        # A panic in its Rust code is no `Exception`, and would end the worker without a result.
        raise RuntimeError(str(panic).splitlines()[0]) from panic
    seconds = time.perf_counter() - start

    sampler._return_raw_trace = False
    trace = sampler._extract(raw)
    stems = sorted({name.partition(".")[0] for name in bridge.param_names()})
    blocks = [np.atleast_3d(trace.posterior[stem].values) for stem in stems]
    draws = np.concatenate([block.reshape(*block.shape[:2], -1) for block in blocks], axis=2)
    return Run(draws, seconds, int(trace.sample_stats["diverging"].sum()))


PEERS: dict[str, Sampler] = {
    "stanli": partial(run_stanli, metric="diag_e"),
    "stanli-dense": partial(run_stanli, metric="dense_e"),
    "nutpie": partial(run_nutpie, low_rank=False),
    "nutpie-low-rank": partial(run_nutpie, low_rank=True),
}
