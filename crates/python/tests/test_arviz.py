"""These hold under ArviZ 0.23 and 1.x alike."""

from typing import Any

import arviz as az
import mcmc_engine as mc
import numpy as np
import pandas as pd
import pytest
from support import GROUPS, MEAN, MODELS, Y

GENERATED = """generated quantities {
    array[N] real y_rep = normal_rng(rep_vector(mu, N), 1);
    vector[N] log_lik;
    for (n in 1:N) log_lik[n] = normal_lpdf(y[n] | mu, 1);
}"""


def names(data: Any, group: str) -> set[str]:
    return set(getattr(data, group).data_vars)


def test_arviz_agrees_with_the_summary_and_with_loo(schools: mc.Fit) -> None:
    data, own = schools.to_arviz(log_likelihood=True), schools.summary()
    assert names(data, "observed_data") == names(data, "log_likelihood") == {"estimate"}
    assert names(data, "constant_data") == {"schools", "standard_error"}
    assert {"lp", "diverging", "energy", "acceptance_rate"} <= names(data, "sample_stats")
    assert data.sample_stats["diverging"].dtype == bool
    assert np.shares_memory(data.posterior["effect"].values, schools["effect"])
    assert float(az.rhat(data)["spread"]) == pytest.approx(own.loc["spread", "rhat"])
    loo = az.loo(data)
    elpd = loo.elpd_loo if az.__version__.startswith("0.") else loo.elpd
    assert elpd == pytest.approx(schools.loo(moment_matching=False).elpd_loo, abs=0.1)


def test_generated_quantities_go_to_their_groups() -> None:
    fit = mc.sample(MEAN + GENERATED, {"y": Y}, seed=1)
    data = fit.to_arviz(dims={"y": ["day"]}, coords={"day": list("MTWRF")})
    assert names(data, "posterior") == {"mu"}
    np.testing.assert_array_equal(data.posterior_predictive["y"], fit["y_rep"])
    np.testing.assert_array_equal(data.log_likelihood["y"].sel(day="T"), fit["log_lik[2]"])
    assert data.observed_data["y"].sel(day="W") == Y[2]
    assert "y_rep" in names(fit.to_arviz(posterior_predictive={}), "posterior")
    prior = mc.sample(MEAN + GENERATED, {"y": Y}, seed=1, prior_only=True).to_arviz()
    assert (names(prior, "prior"), names(prior, "prior_predictive")) == ({"mu"}, {"y"})


def test_labels_are_coordinates_also_from_a_run_directory() -> None:
    frame = pd.DataFrame({"y": [3.0, 1.0, 3.0, 1.0], "town": ["York", "Bath", "York", "Bath"]})
    for fit in (mc.sample(GROUPS, frame, seed=1, output="run"), mc.open("run")):
        data = fit.to_arviz()
        assert float(data.posterior["level"].sel(town="York").mean()) == pytest.approx(3, abs=0.01)
        assert list(data.constant_data["town"].values) == [2, 1, 2, 1]


def test_a_likelihood_in_another_order_is_not_named_after_the_data() -> None:
    code = MEAN.replace("y ~ normal(mu, 1);", "for (n in 1:N) y[N + 1 - n] ~ normal(mu, 1);")
    assert names(
        mc.sample(code, {"y": Y}, seed=1).to_arviz(log_likelihood=True), "log_likelihood"
    ) == {"log_lik"}


@pytest.mark.filterwarnings("ignore::mcmc_engine.ConvergenceWarning")
def test_bugs_models_and_densities_convert() -> None:
    fit = mc.sample(MODELS / "occupancy.bug", MODELS / "occupancy.R", seed=1, draws=100)
    data = fit.to_arviz()
    assert data.posterior["z"].shape == (16, fit.draws, 60)
    assert np.isnan(data.observed_data["seen"]).any()
    density = mc.sample_density(lambda x: -x @ x / 2, 2, seed=1, draws=50).to_arviz()
    assert names(density, "posterior") == {"x"}


def test_dims_apply_under_either_name_and_keep_the_labels() -> None:
    fit = mc.sample(MEAN + GENERATED, {"y": Y}, seed=1)
    data = fit.to_arviz(dims={"y_rep": "day", "log_lik": ["point"]})
    assert data.posterior_predictive["y"].dims[2:] == data.observed_data["y"].dims == ("day",)
    assert data.log_likelihood["y"].dims[2:] == ("point",)
    for wrong in ({"why": ["day"]}, {"y": ["day", "hour"]}):
        with pytest.raises(mc.InputError):
            fit.to_arviz(dims=wrong)
    groups = mc.sample(GROUPS, {"y": [3.0, 1.0], "town": ["York", "Bath"]}, seed=1)
    assert list(groups.to_arviz(dims={"level": ["place"]}).posterior["place"]) == ["Bath", "York"]


def test_only_outcomes_have_replicates_and_any_name_serves() -> None:
    code = """data { real x; real y; } parameters { real draw; } model { y ~ normal(draw + x, 1); }
        generated quantities { real x_new = normal_rng(x, 1); }"""
    data = mc.sample(code, {"x": 1, "y": 2}, seed=1).to_arviz()
    assert (names(data, "posterior"), names(data, "observed_data")) == ({"draw_", "x_new"}, {"y"})
