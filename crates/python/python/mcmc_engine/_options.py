"""The options of a call. The engine declares and checks them."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np

from mcmc_engine import _data
from mcmc_engine._data import Data, Path
from mcmc_engine._errors import InputError
from mcmc_engine._labels import Orders

Names: TypeAlias = str | Sequence[str] | None
Init: TypeAlias = float | Path | Mapping[str, Any] | Sequence[Mapping[str, Any]] | None
Time: TypeAlias = float | str | timedelta | None


class Length(TypedDict, total=False):
    """The options with which a stored run goes on."""

    draws: int | None
    target_ess: float | None
    max_draws: int | None
    threads: int | None
    simd: str | None
    checkpoint_every: Time
    max_time: Time
    progress: bool | None


class Options(Length, total=False):
    """The options of `mcmc-engine sample`, with `_` for `-`. `None` is the default of each.

    `output` names a run directory, without which the draws stay in memory. `init` may also be a
    mapping of constrained values, or a list of them. `progress` shows or hides the bar.
    """

    seed: int | None
    chains: int | Literal["auto"] | None
    warmup: int | None
    thin: int | None
    init: Init
    keep: Names
    prior_only: bool | None
    save_warmup: bool | None
    superchains: int | None
    adapt: Literal["pooled", "independent"] | None
    first_chain: int | None
    kernel: Literal["auto", "nuts", "hmc", "mh", "ensemble", "gibbs", "tempering"] | None
    target_accept: float | None
    max_depth: int | None
    step_size: float | None
    metric: str | None
    no_whitening: bool | None
    no_summing: bool | None
    output: Path | None
    overwrite: bool | None
    resume: bool | None


def encode(options: Mapping[str, Any]) -> str:
    """The options that are set, as JSON."""

    def plain(name: str, value: Any) -> Any:
        if isinstance(value, np.generic | np.ndarray):
            value = value.tolist()
        if isinstance(value, list | tuple | set):
            return [plain(name, item) for item in value]
        if isinstance(value, timedelta):
            return value.total_seconds()
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, float) and not np.isfinite(value):
            return str(value)
        if isinstance(value, int | float | str):
            return value
        raise InputError(f"`{name}` cannot be {value!r}")

    return json.dumps({key: plain(key, one) for key, one in options.items() if one is not None})


class Job:
    """The data and options of one call, as the engine takes them."""

    def __init__(self, data: Data, options: Mapping[str, Any]) -> None:
        rest = dict(options)
        self.orders: Orders = {}
        self.data = _data.convert(data, self.orders)
        self.progress: bool | None = rest.pop("progress", None)
        output = rest.pop("output", None)
        # A fit must still find its draws after a change of the working directory.
        self.output = None if output is None else os.path.abspath(output)
        self.overwrite = bool(rest.pop("overwrite", False))
        self.resume = bool(rest.pop("resume", False))
        self.starts = _data.starts(take_starts(rest))
        self.options = encode(rest)


def take_starts(options: dict[str, Any]) -> list[Any]:
    """Takes `init` out of the options if it gives values, and not a radius or a file."""
    init = options.get("init")
    if isinstance(init, Mapping):
        return [options.pop("init")]
    return list(options.pop("init")) if isinstance(init, list | tuple | np.ndarray) else []
