"""Exceptions and warnings."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mcmc_engine._fit import Fit


class Error(Exception):
    """Anything that the engine refuses or fails to do."""

    fits: Sequence[Fit | Error] = ()
    """From `sample_many`: the fit or the error of each data set."""


class InputError(Error, ValueError):
    """Bad options, model or data, or a run that is locked or does not match."""


class ModelError(InputError):
    """A mistake in a model. The message has its lines."""


class DataError(InputError):
    """A mistake in the data or the starting values. The message names the element."""


class RunError(Error, RuntimeError):
    """The work began, and failed."""


class EngineWarning(UserWarning):
    """A reason for doubt, with a stable `code` such as `unused_data`."""

    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code


class ConvergenceWarning(EngineWarning):
    """One of the warnings in the summary of a run."""


def warn(remarks: Iterable[tuple[str, str]], kind: type[EngineWarning] = EngineWarning) -> None:
    """Issues each code and message from the line that called the package."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("mcmc_engine."):
        level, frame = level + 1, frame.f_back
    for code, message in remarks:
        warnings.warn(kind(message, code), stacklevel=level)
