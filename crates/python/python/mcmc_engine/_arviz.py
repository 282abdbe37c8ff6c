"""A fit in ArviZ's groups."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mcmc_engine._errors import InputError
from mcmc_engine._fit import Fit, shaped
from mcmc_engine._native import VERSION
from mcmc_engine._waiting import wait

try:
    import arviz
    import xarray
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("`to_arviz` needs ArviZ: pip install arviz") from error

# The dimensions and the values of each variable.
Group: TypeAlias = dict[str, tuple[tuple[str, ...], NDArray[Any]]]

SAMPLE = ("chain", "draw")
LOG_LIK = "log_lik"
STATISTICS = {
    "accept_stat__": "acceptance_rate",
    "divergent__": "diverging",
    "max_depth_reached__": "reached_max_treedepth",
    "n_leapfrog__": "n_steps",
    "stepsize__": "step_size",
    "treedepth__": "tree_depth",
}
FLAGS = ("divergent__", "max_depth_reached__")
REPLICATE = re.compile(r"(.+?)[._]?(?:rep|new|pred|ppc|sim|tilde)")
COMMENT = re.compile(r"//.*|#.*|/\*[\s\S]*?\*/")
INDEX = re.compile(r"\[[^\[\]]*\]")
OUTCOME = re.compile(r"([\w.]+)[\s)']*~|_lu?p[dm]f\s*\(\s*(\w+)\s*\|")


def _listed(names: Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def outcomes_in(code: str) -> set[str]:
    """The names on the left of a `~`, or before the bar of a density."""
    code, found = COMMENT.sub("", code), 1
    while found:
        code, found = INDEX.subn("", code)
    return {left or argument for left, argument in OUTCOME.findall(code)}


@lru_cache(maxsize=64)
def _template(layout: tuple[tuple[str, tuple[str, ...], tuple[int, ...]], ...]) -> xarray.Dataset:
    """A dataset without values, since xarray copies one sooner than it makes one."""
    blanks = {name: (axes, np.broadcast_to(0.0, shape)) for name, axes, shape in layout}
    attrs = {"inference_library": "mcmc-engine", "inference_library_version": VERSION}
    dataset = xarray.Dataset(blanks, attrs=attrs)
    return dataset.assign_coords({axis: np.arange(size) for axis, size in dataset.sizes.items()})


class Converter:
    def __init__(
        self, fit: Fit, coords: Mapping[str, Sequence[Any]], dims: Mapping[str, Sequence[str]]
    ) -> None:
        self.fit, self.coords = fit, dict(coords)
        self.dims = {name: _listed(axes) for name, axes in dims.items()}
        self.code, data = wait(fit._native.inputs())
        self.data: dict[str, NDArray[Any]] = {name: _narrowed(array) for name, array in data}

    def convert(
        self,
        log_likelihood: bool | None,
        replicates: Mapping[str, str] | None,
        observed: Sequence[str] | None,
    ) -> Any:
        fit, is_prior = self.fit, self.fit._native.is_prior_only()
        outcomes = outcomes_in(self.code) & set(self.data)
        if replicates is None:
            replicates = self._replicates(outcomes or set(self.data))
        if not isinstance(replicates, Mapping):
            raise InputError('`posterior_predictive` must be a mapping, such as {"y": "y_hat"}')
        if observed is None:
            observed = [name for name in self.data if name in outcomes or name in replicates]
        observed = _listed(observed)
        known = {*fit, *self.data, *replicates, LOG_LIK}
        unknown = [name for name in observed if name not in self.data]
        unknown += [name for name in self.dims if name not in known]
        if unknown := unknown + [name for name in replicates.values() if name not in fit]:
            raise InputError(f"the fit and its data have no `{unknown[0]}`")
        for name, replicate in replicates.items():
            if replicate in self.dims:
                self.dims.setdefault(name, self.dims[replicate])
        if log_likelihood is None:
            log_likelihood = LOG_LIK in fit._variables and not is_prior
        elsewhere = {LOG_LIK, *replicates.values()}
        given = {name: (self._axes(name, one.ndim), one) for name, one in self.data.items()}
        groups: dict[str, Group] = {
            "prior" if is_prior else "posterior": {
                name: self._drawn(name, name) for name in fit if name not in elsewhere
            },
            "prior_predictive" if is_prior else "posterior_predictive": {
                name: self._drawn(replicate, name) for name, replicate in replicates.items()
            },
            "sample_stats_prior" if is_prior else "sample_stats": {
                STATISTICS.get(name, name[:-2]): (
                    SAMPLE,
                    fit[name] != 0 if name in FLAGS else fit[name],
                )
                for name in fit._variables
                if name.endswith("__")
            },
            "observed_data": {name: given.pop(name) for name in observed},
            "constant_data": given,
        }
        if log_likelihood:
            groups["log_likelihood"] = self._log_likelihood(observed)
        datasets: dict[str, Any] = {
            name: self._dataset(group) for name, group in groups.items() if group
        }
        if arviz.__version__.startswith("0."):
            return arviz.InferenceData(**datasets)
        return xarray.DataTree.from_dict(datasets)

    def _replicates(self, outcomes: set[str]) -> dict[str, str]:
        """Generated quantities that are named after an outcome of their shape."""
        found: dict[str, str] = {}
        for name, one in self.fit._variables.items():
            match = REPLICATE.fullmatch(name) if one["block"] != "parameters" else None
            data = self.data[match[1]] if match and match[1] in outcomes else None
            if match and data is not None and data.shape == tuple(one["shape"]):
                found.setdefault(match[1], name)
        return found

    def _axes(self, name: str, count: int, labelled: Sequence[Any] = ()) -> tuple[str, ...]:
        axes = list(self.dims.get(name, (f"{name}_dim_{at}" for at in range(count))))
        if len(axes) != count:
            raise InputError(f"`{name}` has {count} dimensions, but `dims` names {len(axes)}")
        for at, axis in enumerate(labelled):
            if axis and name not in self.dims:
                is_taken = axis["name"] in (*axes, *SAMPLE)
                axes[at] = f"{axis['name']}_{at}" if is_taken else axis["name"]
            if axis:
                self.coords.setdefault(axes[at], axis["labels"])
        return tuple(axes)

    def _drawn(self, variable: str, name: str) -> tuple[tuple[str, ...], NDArray[Any]]:
        """A variable of the fit under this name. One that is named as data has their dimensions."""
        array = self.fit[variable]
        name = variable if variable in self.dims else name
        labelled = self.fit._variables[variable]["axes"] if name == variable else ()
        return SAMPLE + self._axes(name, array.ndim - 2, labelled), array

    def _log_likelihood(self, observed: Sequence[str]) -> Group:
        """It takes the name of the one outcome whose elements it matches, if there is one."""
        fit = self.fit
        if LOG_LIK in fit._variables:
            fits = len(observed) == 1 and self.data[observed[0]].shape == fit[LOG_LIK].shape[2:]
            name = observed[0] if fits else LOG_LIK
            return {name: self._drawn(LOG_LIK, name)}
        block, outcomes = wait(fit._native.log_likelihood())
        matching = (name for name in observed if np.array_equal(self.data[name], outcomes))
        name = next(matching, LOG_LIK) if outcomes is not None else LOG_LIK
        return {name: (SAMPLE + self._axes(name, 1), shaped(block, [len(block)], False))}

    def _dataset(self, group: Group) -> xarray.Dataset:
        group = {f"{name}_" if name in SAMPLE else name: one for name, one in group.items()}
        template = _template(tuple((name, axes, one.shape) for name, (axes, one) in group.items()))
        dataset = template.copy(data={name: group[str(name)][1] for name in template.data_vars})
        # A variable with the name of a dimension is its coordinate.
        labels = {axis: list(self.coords[axis]) for axis in self.coords if axis in dataset.dims}
        labels |= {name: list(group[name][1]) for name in group if name in dataset.dims}
        return dataset.assign_coords(labels) if labels else dataset


def _narrowed(array: NDArray[np.float64]) -> NDArray[Any]:
    """Whole numbers as integers, which ArviZ plots as counts."""
    is_whole = np.all(np.abs(array) < 2**31) and np.all(array == np.rint(array))
    return array.astype(np.int64) if is_whole else array
