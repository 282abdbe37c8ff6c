"""Stan and BUGS models."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mcmc_engine import _native
from mcmc_engine._data import Data, Path, convert
from mcmc_engine._errors import ConvergenceWarning, DataError, Error, InputError, warn
from mcmc_engine._fit import Fit, run, warn_of_stop
from mcmc_engine._options import Job, Options, encode
from mcmc_engine._results import Check, Optimum, build
from mcmc_engine._waiting import Waiter, wait

if TYPE_CHECKING:
    from typing_extensions import Unpack

NAMED = 5  # The data sets that a warning names.


class Model:
    """A Stan or BUGS model, from a file or from its `code`, checked once and fitted many times.

    Wherever it takes `data`, that is a mapping, a data frame, a path, or a list of them.
    """

    def __init__(
        self,
        path: Path | None = None,
        *,
        code: str | None = None,
        include_paths: Sequence[Path] = (),
    ) -> None:
        if (path is None) == (code is None):
            raise InputError("a model needs either a path or its `code`")
        if isinstance(path, str) and "{" in path and not os.path.exists(path):
            path, code = None, path
        if isinstance(include_paths, str | os.PathLike):
            include_paths = [include_paths]
        self._native: _native.Model = wait(_native.parse(path, code or "", list(include_paths)))
        folders = [os.path.abspath(folder) for folder in include_paths]
        self._origin = path and os.path.abspath(path), code, folders

    def __reduce__(self) -> tuple[Any, ...]:
        return _parse, self._origin

    def __repr__(self) -> str:
        return f"Model({self._origin[0]!r})" if self._origin[0] else "Model(code=...)"

    def sample(self, data: Data = None, **options: Unpack[Options]) -> Fit:
        """Runs the chains, by default 16 until they have converged.

        Ctrl-C after warm-up returns the draws so far, with a warning.
        """
        job = Job(data, options)
        return run(self._native.sample(job), job)

    def sample_many(
        self, data_sets: Iterable[Data], *, common: Data = None, **options: Unpack[Options]
    ) -> list[Fit]:
        """Fits each data set, together with any `common` data, over all cores.

        Each has the `seed` plus its index, and a folder of that number within any `output`. If one
        fails, the others are still fitted, and are the `fits` of the error. Ctrl-C returns those
        that were begun.
        """
        if isinstance(data_sets, str | Mapping) or hasattr(data_sets, "agg"):
            raise DataError("give a list of data sets, such as `[rows for _, rows in groups]`")
        job, sets = Job(common, options), []
        for index, data in enumerate(data_sets):
            try:
                sets.append(convert(data, dict(job.orders)))
            except DataError as error:
                raise DataError(f"data set {index}: {error}") from None
        waiter = Waiter(self._native.sample_each(job, sets), job.progress, len(sets))
        found = [one if isinstance(one, Error) else Fit(*one) for one in waiter.result(True)]
        for index, one in enumerate(found):
            if isinstance(one, Error):
                failure = type(one)(f"data set {index}: {one}")
                failure.fits = found
                raise failure
        fits = [one for one in found if isinstance(one, Fit)]
        if waiter.was_interrupted:
            done = sum(fit.status != "stopped" for fit in fits)
            warn_of_stop(f"The fits were stopped, with {done} of {len(sets)} finished.")
            return fits
        doubted = [at for at, fit in enumerate(fits) if not fit._summary or fit.warnings]
        if doubted:
            some = ", ".join(map(str, doubted[:NAMED])) + ", ..." * (len(doubted) > NAMED)
            message = f"{len(doubted)} of {len(fits)} fits have `warnings`: those at {some}."
            warn([("doubtful_fits", message)], ConvergenceWarning)
        return fits

    def optimize(
        self,
        data: Data = None,
        *,
        jacobian: bool = False,
        laplace: int | None = None,
        starts: int | None = None,
        max_iterations: int | None = None,
        **options: Unpack[Options],
    ) -> Optimum:
        """Finds the mode, and makes `laplace` draws from the normal approximation there.

        Of the options, `seed`, `init`, `keep`, `prior_only`, `output` and `overwrite` apply.
        """
        how = {
            "jacobian": jacobian,
            "laplace": laplace,
            "starts": starts,
            "max_iterations": max_iterations,
        }
        found, text, values, draws = wait(self._native.optimize(Job(data, options), encode(how)))
        return build(Optimum, found, text, values=dict(values), laplace=draws and Fit(draws))

    def check(self, data: Data = None, **options: Unpack[Options]) -> Check:
        """Checks the model with its data, and lists the parameters with their kernels."""
        found = wait(self._native.check(Job(data, options)))
        return Check(found["dimension"], found["parameters"], found["whitening"])

    def log_density(
        self, points: ArrayLike, data: Data = None
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The log density, with the Jacobian, and its gradient at unconstrained points.

        The last axis holds a point. Each call compiles the model, so give many points at once.
        """
        array = np.atleast_1d(np.asarray(points, np.float64))
        rows = array.reshape(int(np.prod(array.shape[:-1])), array.shape[-1])
        found = wait(self._native.log_density(Job(data, {}), rows.tolist()))
        values = np.reshape([one["lp"] for one in found], array.shape[:-1])
        return values[()], np.reshape([one["grad"] for one in found], array.shape)


def _parse(path: str | None, code: str | None, include_paths: list[str]) -> Model:
    return Model(path, code=code, include_paths=include_paths)


def as_model(model: Model | Path) -> Model:
    return model if isinstance(model, Model) else Model(model)


def sample(model: Model | Path, data: Data = None, **options: Unpack[Options]) -> Fit:
    """Samples a Stan or BUGS model, given as a path, as code or as a `Model`.

    `data` is a mapping, a data frame, a path, or a list of them. See `Options` and `Model.sample`.
    """
    return as_model(model).sample(data, **options)


def sample_many(
    model: Model | Path,
    data_sets: Iterable[Data],
    *,
    common: Data = None,
    **options: Unpack[Options],
) -> list[Fit]:
    """Fits a model to each data set, over all cores. See `Model.sample_many`."""
    return as_model(model).sample_many(data_sets, common=common, **options)


def optimize(model: Model | Path, data: Data = None, **options: Any) -> Optimum:
    """Finds the mode of a model. See `Model.optimize`."""
    return as_model(model).optimize(data, **options)
