"""All that the command does, against the command and against exact answers."""

import json
import pickle
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mcmc_engine as mc
import numpy as np
import pandas as pd
import pytest
from support import MEAN, MODELS, ROOT, Y, assert_mean, assert_same, command


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_of_the_manual_run(page: str) -> None:
    Path("examples").symlink_to(ROOT / "examples")
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    names: dict[str, Any] = {}
    exec("\n".join(blocks), names)  # noqa: S102
    assert names["fit"].verdict == "converged"


@pytest.mark.filterwarnings("ignore::mcmc_engine.ConvergenceWarning")
@pytest.mark.parametrize(
    ("model", "data"),
    [("eight_schools.stan", "eight_schools.json"), ("occupancy.bug", "occupancy.R")],
)
def test_a_seed_gives_the_draws_of_the_command(model: str, data: str) -> None:
    done = command("sample", MODELS / model, "--data", MODELS / data, "--seed", 7, "-o", "run")
    assert done.returncode == 0, done.stderr
    fit = mc.sample(MODELS / model, MODELS / data, seed=7)
    assert_same(fit, mc.open("run"))
    summary = json.loads(command("summary", "run", "--json").stdout)
    assert fit.verdict == summary["verdict"]
    assert list(fit.summary()["mean"]) == [row["mean"] for row in summary["variables"]]


def test_the_package_has_the_command() -> None:
    run = [sys.executable, "-m", "mcmc_engine"]
    version = subprocess.run([*run, "--version"], capture_output=True, text=True, check=True)
    assert version.stdout.split() == ["mcmc-engine", mc.__version__]
    assert (
        subprocess.run([*run, "sample", "absent.stan"], capture_output=True, check=False).returncode
        == 2
    )


def test_the_posterior_its_evidence_and_its_loo_are_exact(mean: mc.Model) -> None:
    fit, n = mean.sample({"y": Y}, seed=1), len(Y)
    assert (fit.verdict, fit.status, fit.seed, fit.chains) == ("converged", "done", 1, 16)
    assert_mean(fit, "mu", Y.sum() / (n + 1))
    evidence = fit.evidence()
    exact = -(n * np.log(2 * np.pi) + np.log(n + 1) + Y @ Y - Y.sum() ** 2 / (n + 1)) / 2
    assert abs(evidence.log_evidence - exact) < 4.5 * evidence.mcse
    loo, variance = fit.loo(), 1 + 1 / n
    each = -(np.log(2 * np.pi * variance) + (Y - (Y.sum() - Y) / n) ** 2 / variance) / 2
    assert np.all(abs(loo.pointwise["elpd_loo"] - each) < 4.5 * loo.pointwise["mcse"])
    assert "elpd_loo" in repr(loo)
    direct = -(np.log(2 * np.pi) + (Y - fit["mu"][..., None]) ** 2) / 2
    np.testing.assert_allclose(fit.log_likelihood(), direct)


def test_models_are_compared(mean: mc.Model) -> None:
    far = mc.sample(MEAN.replace("std_normal()", "normal(5, 0.1)"), {"y": Y}, seed=1)
    fits = {"far": far, "near": mean.sample({"y": Y}, seed=1)}
    assert mc.compare(fits).models["elpd_diff"].idxmax() == "near"
    assert mc.compare(fits, "evidence").models.loc["near", "probability"] > 0.999


def test_a_bugs_model_has_dic_and_coda_files() -> None:
    code = "model { mu ~ dnorm(0, 1)\n for (i in 1:5) { y[i] ~ dnorm(mu, TAU) } }"
    fits = {tau: mc.sample(code.replace("TAU", tau), {"y": Y}, seed=1) for tau in ("1", "50")}
    assert fits["1"].dic().mean_deviance == pytest.approx(fits["1"]["deviance"].mean())
    assert mc.compare(fits, "dic").models["dic"].idxmin() == "1"
    fits["1"].export("coda", "coda")
    np.testing.assert_array_equal(mc.open("coda")["mu"], fits["1"]["mu"])


def test_the_mode_and_the_density_are_exact(mean: mc.Model) -> None:
    mode = Y.sum() / (len(Y) + 1)
    optimum = mean.optimize({"y": Y}, seed=1, laplace=2000)
    assert (optimum.status, optimum["mu"]) == ("mode", pytest.approx(mode))
    assert optimum.laplace is not None
    assert_mean(optimum.laplace, "mu", mode)
    values, gradients = mean.log_density([[0.0], [1.0]], {"y": Y})
    assert values[1] - values[0] == pytest.approx(Y.sum() - (len(Y) + 1) / 2)
    np.testing.assert_allclose(gradients[:, 0], [Y.sum(), Y.sum() - len(Y) - 1])
    assert mean.log_density([1.0], {"y": Y})[0] == values[1]
    assert mean.check({"y": Y}).dimension == 1


@pytest.mark.parametrize("output", [None, "run"])
def test_variables_have_their_own_shapes_and_types(output: str | None) -> None:
    code = """data { matrix[2, 3] X; } parameters { real a; } model { a ~ std_normal(); }
        generated quantities { matrix[2, 3] M = a * X; array[2] int k = {3, 4}; vector[0] none; }"""
    X = np.arange(6.0).reshape(2, 3)
    fit = mc.sample(code, {"X": X}, seed=1, output=output, save_warmup=True, warmup=150)
    assert sorted(fit) == ["M", "a", "k", "none"]
    np.testing.assert_array_equal(fit["M"], fit["a"][..., None, None] * X)
    np.testing.assert_array_equal(fit["M[1,3]"], fit["M"][:, :, 0, 2])
    assert fit["k"].dtype == np.int64 and (fit["k"] == [3, 4]).all()
    assert fit["none"].shape == (16, fit.draws, 0)
    assert fit.warmup("M").shape == (16, 150, 2, 3)
    frame = fit.to_frame()
    assert list(frame[frame["chain__"] == 2]["a"]) == list(fit["a"][1])
    with pytest.raises(KeyError, match="there are a, M"):
        fit["b"]


def test_draws_in_memory_are_not_copied_and_outlive_their_fit(mean: mc.Model) -> None:
    fit = mean.sample({"y": Y}, seed=1)
    draws, copy = fit["mu"], fit["mu"].copy()
    assert np.shares_memory(draws, fit["mu"]) and not draws.flags.writeable
    del fit
    mean.sample({"y": -Y}, seed=2)
    np.testing.assert_array_equal(draws, copy)


def test_a_run_is_kept_and_resumed_with_data_from_memory(mean: mc.Model) -> None:
    data = pd.DataFrame({"y": Y})
    first = mean.sample(data, seed=1, draws=200, output="run")
    with pytest.raises(mc.InputError, match="run"):
        mean.sample(data, seed=1, output="run")
    assert_same(first.resume(draws=300), mean.sample(data, seed=1, draws=300))
    assert mean.sample(data, seed=1, draws=400, output="run", resume=True).draws == 400
    with pytest.raises(mc.InputError, match="differs"):
        mean.sample(data + 1, seed=1, draws=500, output="run", resume=True)
    assert command("resume", "run", "--draws", 500).returncode == 0
    assert mc.open("run", burn_in=100).draws == 400


def test_new_data_are_predicted() -> None:
    code = """data { real x; } parameters { real b; } model { b ~ normal(2, 1); }
        generated quantities { real y = b * x; }"""
    fit = mc.sample(code, {"x": 1}, seed=1)
    np.testing.assert_array_equal(fit.generate(data={"x": 3})["y"], fit["b"] * 3)
    other = mc.Model(code=code.replace("b * x", "b + x"))
    np.testing.assert_array_equal(fit.generate(model=other)["y"], fit["b"] + 1)


def test_a_fit_is_shown_reported_and_exported(schools: mc.Fit) -> None:
    assert "typical_effect" in repr(schools) and "onverged" in schools._repr_html_()
    table = schools.summary("effect", interval=[50, 95])
    assert table.loc["effect[2]", "lower_95"] == pytest.approx(
        np.quantile(schools["effect[2]"], 0.025)
    )
    schools.report("report.html")
    assert "typical_effect" in Path("report.html").read_text("utf-8")
    schools.export("stan", "stan-csv")
    np.testing.assert_array_equal(mc.open("stan")["effect"], schools["effect"])


def test_errors_are_typed_and_show_their_source(mean: mc.Model) -> None:
    with pytest.raises(mc.ModelError, match=r"(?s)`x` is not declared.*x ~ normal\(0, 1\)"):
        mc.Model(code="model { x ~ normal(0, 1); }")
    with pytest.raises(mc.DataError, match="`y`"):
        mean.sample({"N": 3, "y": Y})
    with pytest.raises(mc.InputError, match="did you mean `chains`"):
        mean.sample({"y": Y}, chain=4)  # type: ignore[call-arg]
    with pytest.raises(mc.InputError, match="`threads` cannot be -1"):
        mean.sample({"y": Y}, threads=-1)
    with pytest.raises(mc.RunError, match="no good"):
        mc.sample('parameters { real a; } model { if (a > 3) fatal_error("no good"); }', seed=1)


def test_doubts_are_warnings_from_the_callers_line(mean: mc.Model) -> None:
    with pytest.warns(mc.ConvergenceWarning) as caught:
        fit = mean.sample({"y": Y}, seed=1, draws=10, chains=2)
    assert fit.verdict == "not_converged"
    assert [str(one.message) for one in caught] == [one.message for one in fit.warnings]
    assert caught[0].filename == __file__


def test_what_a_model_prints_goes_through_python(capsys: pytest.CaptureFixture[str]) -> None:
    mc.Model(
        code=MEAN.replace("parameters", 'transformed data { print("N=", N); } parameters')
    ).check({"y": Y})
    assert "N=5" in capsys.readouterr().out


def test_starting_values_are_used() -> None:
    code = "parameters { real a; } model { if (a < 90) reject(a); a ~ normal(100, 1); }"
    assert_mean(mc.sample(code, seed=1, init=[{"a": 99}, {"a": np.float32(101)}]), "a", 100)


def test_every_typed_option_is_the_engines(mean: mc.Model) -> None:
    own = {"progress", "output", "overwrite", "resume"}
    for name in set(mc.Options.__annotations__) - own:
        nonsense: dict[str, Any] = {name: [[1]]} if name != "init" else {name: -1}
        with pytest.raises(mc.InputError, match=f"`{name}` cannot be"):
            mean.check({"y": Y}, **nonsense)


def test_a_fit_never_takes_the_run_that_overwrote_it(mean: mc.Model) -> None:
    first = mean.sample({"y": Y}, seed=1, output="run")
    saved = pickle.dumps(first)
    longer = first.resume(draws=first.draws + 10)
    assert pickle.loads(saved).draws == longer.draws
    mean.sample({"y": Y + 9}, seed=1, output="run", overwrite=True)
    uses: list[Callable[[], object]] = [
        lambda: first.summary("mu"),
        lambda: first.export("draws.csv"),
        lambda: pickle.loads(saved),
        first.report,
        first.resume,
    ]
    for use in uses:
        with pytest.raises(mc.InputError, match="another run has replaced"):
            use()
