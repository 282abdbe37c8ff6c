"""Sampling a log density that is written in Python."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mcmc_engine import _native
from mcmc_engine._errors import Error, InputError
from mcmc_engine._fit import Fit, open, run
from mcmc_engine._options import Job, Options, take_starts

if TYPE_CHECKING:
    from typing_extensions import Unpack

CHAINS = 16  # The engine's default. The rows of a vectorised call must be known beforehand.


@dataclass(frozen=True)
class Normal:
    """A normal prior."""

    mean: float
    sd: float


@dataclass(frozen=True)
class LogNormal:
    """A prior under which the logarithm is normal, with this mean and standard deviation."""

    mean: float
    sd: float


@dataclass(frozen=True)
class LogUniform:
    """A prior that is flat in the logarithm."""


@dataclass(frozen=True)
class Real:
    """A real parameter, or an array of them with this `shape`, strictly between its bounds.

    The `prior` is cut at the bounds and normalised, and is flat by default. Chains start all over
    it, or else near the `reference`. Bounds and references may be arrays.
    """

    lower: ArrayLike | None = None
    upper: ArrayLike | None = None
    prior: Normal | LogNormal | LogUniform | None = None
    reference: ArrayLike | None = None
    shape: int | tuple[int, ...] = ()

    def _flat(self, name: str, value: ArrayLike) -> list[float]:
        """A value for each element, last index fastest."""
        try:
            return np.broadcast_to(np.asarray(value, np.float64), self.shape).ravel().tolist()
        except ValueError:
            raise InputError(f"`{name}` has the shape {self.shape}, unlike {value!r}") from None

    def _declarations(self, name: str) -> Iterator[_native.Declaration]:
        prior = self.prior
        if not isinstance(prior, Normal | LogNormal | LogUniform | None):
            raise InputError(f"the prior of `{name}` must be Normal, LogNormal or LogUniform")
        normal = (prior.mean, prior.sd) if isinstance(prior, Normal | LogNormal) else None
        lower = self._flat(name, -math.inf if self.lower is None else self.lower)
        upper = self._flat(name, math.inf if self.upper is None else self.upper)
        references = None if self.reference is None else self._flat(name, self.reference)
        for at, index in enumerate(np.ndindex(np.broadcast_shapes(self.shape))):
            element = f"{name}[{','.join(str(i + 1) for i in index)}]" if index else name
            kind = isinstance(prior, LogNormal | LogUniform), normal
            yield element, (lower[at], upper[at]), kind, references[at] if references else None


def sample_density(
    log_density: Callable[[NDArray[np.float64]], Any],
    parameters: Mapping[str, Real] | int,
    *,
    gradient: bool | Callable[[NDArray[np.float64]], ArrayLike] | None = None,
    vectorized: bool = False,
    **options: Unpack[Options],
) -> Fit:
    """Samples `log_density` plus the log priors of the `parameters`. A number n declares `x[n]`.

    The function gets one flat array of the parameters, in their order and their own units, and is
    never called outside their bounds. Negative infinity and NaN reject a point. An exception ends
    the run, and is raised here. `gradient` is another function, or `True` if `log_density` returns
    the pair of both. If `vectorized`, each gets an array with a row for every chain.

    The calls come from another thread, and from just one unless `threads` says otherwise.
    """
    if isinstance(parameters, int | np.integer) and parameters > 0:
        parameters = {"x": Real(shape=int(parameters))}
    reals = parameters if isinstance(parameters, Mapping) else {}
    if not reals or not all(isinstance(one, Real) for one in reals.values()):
        raise InputError("`parameters` must map names to `Real`s, or be their number")
    if taken := [name for name in reals if str(name).endswith("__")]:
        raise InputError(f"`{taken[0]}` cannot name a parameter, since `__` marks a statistic")
    declarations = [one for name, real in reals.items() for one in real._declarations(name)]
    rest: dict[str, Any] = dict(options)
    starts = [_point(reals, start) for start in take_starts(rest)]
    if any(len(start) != len(declarations) for start in starts):
        raise InputError(f"`init` must be a list of points, each of {len(declarations)} numbers")
    rows = None
    if vectorized:
        chains = CHAINS if rest.get("chains") is None else rest["chains"]
        if not isinstance(chains, int | np.integer) or chains < 1:
            raise InputError("a vectorized density needs a whole number of `chains`")
        rows = rest["chains"] = int(chains)
    separate = gradient if callable(gradient) else None
    is_joint = separate is None and bool(gradient)
    density, job = (
        _native.Density(log_density, is_joint, separate, declarations, rows),
        Job(None, rest),
    )
    fit = run(density.sample(job, starts, _last_draws(job, [one[0] for one in declarations])), job)
    fit._density = density
    return fit


def _last_draws(job: Job, names: list[str]) -> list[list[float]]:
    """For each chain of a run that is to be resumed, `lp__` and the parameters, if all are kept."""
    if not job.resume or job.output is None:
        return []
    try:
        fit = open(job.output)
        columns = [fit._columns[name] for name in ("lp__", *names)]
        return fit._block(columns)[:, :, -1].T.tolist() if fit.draws else []
    except (Error, KeyError):  # Resuming has its own word on a run that is absent or damaged.
        return []


def _point(reals: Mapping[str, Real], start: Any) -> list[float]:
    if not isinstance(start, Mapping):
        return np.asarray(start, np.float64).ravel().tolist()
    if set(start) != set(reals):
        raise InputError(f"each start needs values for just {', '.join(reals)}")
    return [value for name, real in reals.items() for value in real._flat(name, start[name])]
