"""Log densities in Python."""

import traceback
from collections import Counter
from typing import Any

import mcmc_engine as mc
import numpy as np
import pytest
from support import assert_mean, assert_same

# Seven events in two units of time. Under a flat prior the rate is gamma(8, 2).
RATE = {"rate": mc.Real(lower=0)}


def events(x: np.ndarray) -> Any:
    assert (x > 0).all()
    return 7 * np.log(x[..., 0]) - 2 * x[..., 0]


def slope(x: np.ndarray) -> np.ndarray:
    return 7 / x - 2


@pytest.mark.parametrize("vectorized", [False, True])
def test_the_posterior_is_exact_with_or_without_a_gradient(vectorized: bool) -> None:
    def fit(function: Any, gradient: Any) -> mc.Fit:
        return mc.sample_density(function, RATE, gradient=gradient, vectorized=vectorized, seed=1)

    plain, separate = fit(events, None), fit(events, slope)
    assert_mean(plain, "rate", 4)
    assert_mean(separate, "rate", 4)
    assert "divergent__" in separate and "divergent__" not in plain
    assert_same(separate, fit(lambda x: (events(x), slope(x)), True))


def test_priors_count_in_the_posterior_and_the_evidence() -> None:
    # Three successes in three trials, and a parameter that the data say nothing of.
    parameters = {"p": mc.Real(0, 1), "scale": mc.Real(prior=mc.LogNormal(0, 0.5))}
    fit = mc.sample_density(lambda x: 3 * np.log(x[0]), parameters, seed=1)
    assert_mean(fit, "p", 4 / 5)
    assert_mean(fit, "scale", np.exp(0.5**2 / 2))
    evidence = fit.evidence()
    assert abs(evidence.log_evidence + np.log(4)) < 4.5 * evidence.mcse


def test_an_array_is_flat_by_rows_and_comes_back_in_shape() -> None:
    centre = np.arange(6.0)
    fit = mc.sample_density(
        lambda x: (-50 * ((x - centre) ** 2).sum(1), -100 * (x - centre)),
        {"b": mc.Real(shape=(2, 3))},
        gradient=True,
        vectorized=True,
        init={"b": centre.reshape(2, 3)},
        seed=1,
    )
    np.testing.assert_allclose(fit["b"].mean((0, 1)), centre.reshape(2, 3), atol=0.02)


@pytest.mark.filterwarnings("ignore::mcmc_engine.ConvergenceWarning")
@pytest.mark.parametrize("chains", [3, 32])
def test_a_vectorised_call_has_a_row_for_every_chain(chains: int) -> None:
    calls: Counter[tuple[tuple[int, ...], int]] = Counter()

    def density(x: np.ndarray) -> np.ndarray:
        calls[x.shape, len(np.unique(x, axis=0))] += 1
        return -(x**2).sum(1) / 2

    mc.sample_density(density, 2, vectorized=True, kernel="mh", chains=chains, draws=300, seed=1)
    assert {shape for shape, _ in calls} == {(chains, 2)}
    assert calls[(chains, 2), chains] > 0


@pytest.mark.parametrize("vectorized", [False, True])
def test_an_exception_comes_back_with_its_traceback(vectorized: bool) -> None:
    count = iter(range(500))

    def simulate(x: np.ndarray) -> Any:
        if next(count, None) is None:
            raise ZeroDivisionError("the simulator broke")
        return events(x)

    with pytest.raises(ZeroDivisionError, match="the simulator broke") as caught:
        mc.sample_density(simulate, RATE, vectorized=vectorized, seed=1)
    assert traceback.extract_tb(caught.tb)[-1].name == "simulate"


def test_mistakes_are_named() -> None:
    with pytest.raises(TypeError, match="`return` missing"):
        mc.sample_density(lambda x: None, 2)
    with pytest.raises(ValueError, match=r"log density must have the shape \[16\], but has \[\]"):
        mc.sample_density(lambda x: -(x**2).sum(), 2, vectorized=True)
    with pytest.raises(ValueError, match=r"gradient must have the shape \[2\]"):
        mc.sample_density(lambda x: -x @ x, 2, gradient=lambda x: [0.0])
    with pytest.raises(TypeError, match="pair"):
        mc.sample_density(lambda x: -x @ x, 2, gradient=True)
    with pytest.raises(mc.InputError, match="`a`: its bounds"):
        mc.sample_density(events, {"a": mc.Real(1, 0)})
    with pytest.raises(mc.InputError, match="bounds"):
        mc.sample_density(events, RATE, init={"rate": -1})


def test_its_run_is_resumed() -> None:
    options: dict[str, Any] = {"gradient": slope, "seed": 1, "chains": 8}
    mc.sample_density(events, RATE, draws=400, output="run", **options)
    resumed = mc.sample_density(events, RATE, draws=500, output="run", resume=True, **options)
    assert_same(resumed, mc.sample_density(events, RATE, draws=500, **options))


def test_a_parameter_cannot_hide_among_the_statistics() -> None:
    with pytest.raises(mc.InputError, match="lp__"):
        mc.sample_density(lambda x: -x @ x, {"lp__": mc.Real()})


@pytest.mark.filterwarnings("ignore::mcmc_engine.ConvergenceWarning")
@pytest.mark.parametrize("kernel", ["nuts", "ensemble", "mh", "tempering"])
def test_only_the_same_posterior_is_resumed(kernel: Any) -> None:
    def fit(draws: int, scale: float = 1, lower: float = 0) -> mc.Fit:
        return mc.sample_density(
            lambda x: (-x @ (x * np.arange(1, 5)) / 2 / scale, -x * np.arange(1, 5) / scale),
            {"m": mc.Real(lower=lower, shape=(2, 2))},
            gradient=True,
            kernel=kernel,
            seed=1,
            warmup=50,
            draws=draws,
            output="run",
            resume=True,
        )

    fit(10)
    for scale, lower in ((4, 0), (1, -1), (1, 5)):
        with pytest.raises(mc.InputError, match="two posteriors"):
            fit(20, scale, lower)
    assert fit(20).draws == 20
