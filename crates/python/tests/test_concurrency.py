"""Signals, threads, processes and many data sets."""

import contextlib
import io
import multiprocessing
import pickle
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from typing import Any

import mcmc_engine as mc
import numpy as np
import pandas as pd
import pytest
from mcmc_engine import _progress
from support import GROUPS, Y, assert_same

ENDLESS: dict[str, Any] = {"seed": 1, "draws": 10**12, "thin": 20, "max_time": 120}


@contextlib.contextmanager
def ctrl_c_at(words: str) -> Iterator[None]:
    """Sends the signal, from another thread, once the progress has these words."""
    reached = threading.Event()

    def press() -> None:
        reached.wait()
        signal.raise_signal(signal.SIGINT)

    def show(_: object, share: float | None, line: str) -> None:
        if line.startswith(words) and not line.startswith("sampling 0"):
            reached.set()

    threading.Thread(target=press, daemon=True).start()
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_progress.Bar, "show", show)
        yield
    signal.signal(signal.SIGINT, earlier)
    assert reached.is_set()


@pytest.mark.filterwarnings("ignore::mcmc_engine.EngineWarning")
@pytest.mark.parametrize("output", [None, "run"])
def test_ctrl_c_keeps_the_draws(mean: mc.Model, output: str | None) -> None:
    with ctrl_c_at("sampling"), pytest.warns(mc.ConvergenceWarning, match="stopped with"):
        fit = mean.sample({"y": Y}, output=output, chains=8, **ENDLESS)
    assert fit.status == "stopped" and fit.manifest["seconds"]["sampling"] < 100
    assert_same(fit, mean.sample({"y": Y}, chains=8, **{**ENDLESS, "draws": 20 * fit.draws}))


def test_ctrl_c_before_any_draw_is_raised(mean: mc.Model) -> None:
    with ctrl_c_at("warm-up"), pytest.raises(KeyboardInterrupt):
        mean.sample({"y": Y}, warmup=10**12, **ENDLESS)


def test_ctrl_c_stops_a_python_density() -> None:
    with ctrl_c_at("sampling"), pytest.warns(mc.ConvergenceWarning, match="stopped with"):
        fit = mc.sample_density(lambda x: -x @ x, 1, chains=1, **{**ENDLESS, "thin": 1})
    assert fit["x"].size > 0


def test_ctrl_c_keeps_the_data_sets_that_were_begun(mean: mc.Model) -> None:
    with ctrl_c_at("0/5"), pytest.warns(mc.ConvergenceWarning, match="0 of 5 finished"):
        fits = mean.sample_many([{"y": Y}] * 5, threads=2, **ENDLESS)
    assert [fit.status for fit in fits] == ["stopped"] * 2


def test_a_bar_is_drawn_in_a_terminal_and_a_notebook(
    mean: mc.Model, monkeypatch: pytest.MonkeyPatch
) -> None:
    def sample() -> None:
        with pytest.warns(mc.ConvergenceWarning):
            mean.sample({"y": Y}, **{**ENDLESS, "max_time": 0.7, "thin": 1000})

    terminal = type("Terminal", (io.StringIO,), {"isatty": lambda _: True})()
    monkeypatch.setattr(_progress, "DELAY", 0)
    monkeypatch.setattr(sys, "stderr", terminal)
    sample()
    assert terminal.getvalue().startswith("\r[") and terminal.getvalue().endswith(" \r")

    shown: list[str] = []
    handle, shell = SimpleNamespace(update=shown.append), SimpleNamespace(kernel=None)
    display = SimpleNamespace(HTML=str, display=lambda *_, **__: handle)
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: shell))
    monkeypatch.setitem(sys.modules, "IPython.display", display)
    sample()
    assert shown[0].startswith("<progress") and shown[-1] == ""


@pytest.mark.parametrize("output", [None, "run"])
def test_a_fit_pickles_with_its_model_data_and_labels(output: str | None) -> None:
    frame = pd.DataFrame(
        {"y": [1.0, 1.01] * 4, "town": pd.Categorical(list("bbaabbaa"), ["b", "a"])}
    )
    fit = mc.sample(GROUPS, frame, seed=1, output=output)
    copy = pickle.loads(pickle.dumps(fit))
    assert_same(copy, fit)
    assert (copy.coords, copy.verdict, copy.status) == (fit.coords, fit.verdict, "done")
    assert pickle.loads(pickle.dumps(copy.loo())).elpd_loo == fit.loo().elpd_loo


def fit_shifted(model: mc.Model, shift: int) -> mc.Fit:
    fit = model.sample({"y": Y + shift}, seed=10 + shift)
    assert fit.loo().p_loo > 0
    return fit


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("way", ["threads", "many", *multiprocessing.get_all_start_methods()])
def test_fits_side_by_side_have_the_draws_of_fits_alone(mean: mc.Model, way: str) -> None:
    alone = [fit_shifted(mean, shift) for shift in range(3)]
    if way == "threads":
        with ThreadPoolExecutor(3) as threads:
            together = list(threads.map(fit_shifted, [mean] * 3, range(3)))
    elif way == "many":
        together = mc.sample_many(mean, ({"y": Y + k} for k in range(3)), common={"N": 5}, seed=10)
    else:
        with multiprocessing.get_context(way).Pool(2) as pool:
            together = pool.starmap_async(fit_shifted, [(mean, k) for k in range(3)]).get(120)
    for one, other in zip(alone, together, strict=True):
        assert_same(one, other)


def test_one_data_set_is_not_taken_for_many(mean: mc.Model) -> None:
    frame = pd.DataFrame({"y": Y, "site": 1})
    for one in ({"y": Y}, frame, frame.groupby("site")):
        with pytest.raises(mc.DataError, match="a list of data sets"):
            mean.sample_many(one)


def test_one_bad_data_set_loses_no_other(mean: mc.Model) -> None:
    with pytest.raises(mc.DataError, match="data set 1: .*`y") as caught:
        mean.sample_many([{"y": Y}, {"y": [1, None]}, {"y": -Y}], seed=1, output="runs")
    last = caught.value.fits[2]
    assert isinstance(last, mc.Fit)
    np.testing.assert_array_equal(last["mu"], mc.open("runs/2")["mu"])
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), mc.DataError)
