"""What is computed from a model or a fit. The fields are those of the command's JSON."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from mcmc_engine._errors import warn

if TYPE_CHECKING:
    import pandas as pd

    from mcmc_engine._fit import Fit


class Remark(NamedTuple):
    """A warning or a note, with a stable name for programs."""

    code: str
    message: str


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """It prints as the command would."""

    text: str
    warnings: list[Remark]

    def __repr__(self) -> str:
        return self.text


R = TypeVar("R", bound=Result)


def build(kind: type[R], found: dict[str, Any], text: str, **others: Any) -> R:
    """Makes a result of what the engine has found, and issues its warnings."""
    found = {**found, **others, "text": text}
    for key in ("warnings", "notes"):
        found[key] = [Remark(one["code"], one["message"]) for one in found.get(key, [])]
    warn(found["warnings"])
    return kind(**{field.name: found[field.name] for field in fields(kind)})


@dataclass(frozen=True, repr=False, eq=False)
class Loo(Result):
    """Leave-one-out cross-validation. A higher `elpd_loo` predicts better."""

    elpd_loo: float
    se: float
    mcse: float
    p_loo: float
    se_p_loo: float
    k_threshold: float
    pareto_k: NDArray[np.float64]
    pointwise: dict[str, NDArray[np.float64]]
    """Each observation's `elpd_loo`, `mcse`, `p_loo` and `ess`."""
    notes: list[Remark]


@dataclass(frozen=True, repr=False, eq=False)
class Evidence(Result):
    """The log marginal likelihood, with its Monte Carlo error."""

    log_evidence: float
    mcse: float
    method: str
    notes: list[Remark]


@dataclass(frozen=True, repr=False, eq=False)
class Dic(Result):
    """The deviance information criterion, with its Monte Carlo error. Lower is better."""

    dic: float
    mcse: float
    mean_deviance: float
    p_d: float
    notes: list[Remark]


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Result):
    """Several models side by side."""

    models: pd.DataFrame
    """A row for each, under its name."""


@dataclass(frozen=True, repr=False, eq=False)
class Optimum(Result):
    """The mode. `optimum["theta"]` is a variable's value there."""

    status: str
    """`mode`, `on_bound`, `not_unique`, `no_finite_mode` or `not_converged`."""
    lp: float | None
    values: dict[str, NDArray[np.float64]]
    starts: int
    reached_by: int
    other_modes: list[dict[str, Any]]
    laplace: Fit | None
    """The draws from the normal approximation, if they were asked for and it exists."""

    def __getitem__(self, name: str) -> NDArray[np.float64]:
        return self.values[name]


@dataclass(frozen=True)
class Check:
    """A model that is valid with its data."""

    dimension: int
    """The number of coordinates to sample."""
    parameters: list[dict[str, Any]]
    """The `name`, `shape`, `integer` and `kernel` of each."""
    whitening: str | None
