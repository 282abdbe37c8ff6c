"""Tests of the installed package. MCMC_ENGINE may name a binary to compare it with."""

from pathlib import Path

import mcmc_engine as mc
import pytest
from support import MEAN, MODELS


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def mean() -> mc.Model:
    return mc.Model(code=MEAN)


@pytest.fixture(scope="session")
def schools() -> mc.Fit:
    return mc.sample(MODELS / "eight_schools.stan", MODELS / "eight_schools.json", seed=1)
