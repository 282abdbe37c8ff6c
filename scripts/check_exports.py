#!/usr/bin/env python3
"""Check that pandas, ArviZ and cmdstanpy read the same numbers from a run and from its exports."""

import argparse
import json
import subprocess
import tempfile
import warnings
from pathlib import Path

import arviz as az
import cmdstanpy
import numpy as np
import pandas as pd
from numpy.testing import assert_array_equal

MODEL = """
parameters { simplex[3] p; }
model { p ~ dirichlet([2, 3, 4]'); }
generated quantities {
  matrix[2, 3] m = [p', -p'];
  int pick = categorical_rng(p);
  real tiny = 6.8e-309;
  matrix[2, 501] wide = rep_matrix(p[1:2], 501);
}
"""
CHAINS = 9
CASES = [
    "--kernel nuts",
    "--kernel hmc --save-warmup",
    "--kernel mh --save-warmup --thin 4",
    "--kernel gibbs",
]


def check(binary: str, folder: Path, options: str, stansummary: str | None) -> None:
    def engine(line: str) -> str:
        done = subprocess.run(
            [binary, *line.split()], cwd=folder, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    (folder / "model.stan").write_text(MODEL)
    engine(
        f"sample model.stan --output run --chains {CHAINS} --warmup 50 --draws 61 --seed 1 --no-summary {options}"
    )
    engine("export run --format stan-csv --output stan")
    engine("export run --format csv --output draws.csv")

    stored = pd.read_parquet(folder / "run/draws").sort_values(
        ["chain__", "draw__"], ignore_index=True
    )
    p = stored[["p[1]", "p[2]", "p[3]"]].to_numpy().reshape(CHAINS, -1, 3)
    assert stored["pick"].dtype.kind == "i"
    assert_array_equal(np.stack(stored["wide"].to_list()), np.tile(p[..., :2].reshape(-1, 2), 501))
    pick = stored["pick"].to_numpy().reshape(CHAINS, -1)
    expected = {
        "p": p,
        "m": np.stack([p, -p], axis=2),
        "pick": pick,
        "tiny": np.full(pick.shape, 6.8e-309),
    }

    table = pd.read_csv(folder / "draws.csv", float_precision="round_trip")
    for column in stored.columns.drop("wide"):
        assert_array_equal(table[column], stored[column])

    files = sorted(map(str, (folder / "stan").glob("*.csv")))
    inference = az.from_cmdstan(files)
    fit = cmdstanpy.from_csv(files)
    for name, values in expected.items():
        assert_array_equal(inference["posterior"][name], values)
        assert_array_equal(fit.stan_variable(name), values.reshape(-1, *values.shape[2:]))

    inference.to_dataframe(groups=["posterior", "sample_stats"], var_names=["pick", "lp"]).to_csv(
        folder / "az.csv"
    )
    for path in ("run", "stan", "draws.csv", "az.csv"):
        summary = json.loads(engine(f"summary {path} --vars pick --json"))
        assert np.isclose(summary["variables"][0]["mean"], pick.mean(), rtol=1e-12), path

    if stansummary:
        output = folder / "summary.csv"
        subprocess.check_output([stansummary, f"--csv_filename={output}", "--sig_figs=9", *files])
        means = pd.read_csv(output, comment="#", index_col="name")["Mean"]
        assert np.isclose(means["m[2,3]"], -p[..., 2].mean(), rtol=1e-7)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--stansummary", help="also try CmdStan's program at this path")
    args = parser.parse_args()
    warnings.simplefilter("ignore", DeprecationWarning)
    for options in CASES:
        with tempfile.TemporaryDirectory() as folder:
            check(str(args.binary.resolve()), Path(folder), options, args.stansummary)
        print(f"{options}: every reader agrees", flush=True)


if __name__ == "__main__":
    main()
