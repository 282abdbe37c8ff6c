"""The public names."""

from mcmc_engine._density import LogNormal, LogUniform, Normal, Real, sample_density
from mcmc_engine._errors import (
    ConvergenceWarning,
    DataError,
    EngineWarning,
    Error,
    InputError,
    ModelError,
    RunError,
)
from mcmc_engine._fit import Fit, compare, open, resume
from mcmc_engine._model import Model, optimize, sample, sample_many
from mcmc_engine._options import Options
from mcmc_engine._results import Check, Comparison, Dic, Evidence, Loo, Optimum, Remark

__all__ = [
    "Check",
    "Comparison",
    "ConvergenceWarning",
    "DataError",
    "Dic",
    "EngineWarning",
    "Error",
    "Evidence",
    "Fit",
    "InputError",
    "LogNormal",
    "LogUniform",
    "Loo",
    "Model",
    "ModelError",
    "Normal",
    "Optimum",
    "Options",
    "Real",
    "Remark",
    "RunError",
    "compare",
    "open",
    "optimize",
    "resume",
    "sample",
    "sample_density",
    "sample_many",
]

# A traceback then shows the names by which they are caught.
for _kind in (Error, InputError, ModelError, DataError, RunError):
    _kind.__module__ = "mcmc_engine"
