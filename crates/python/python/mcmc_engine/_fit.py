"""A fit: its draws, its verdict, and what is computed from them."""

from __future__ import annotations

import html
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from mcmc_engine import _native
from mcmc_engine._data import Data, Path
from mcmc_engine._errors import ConvergenceWarning, Error, InputError, warn
from mcmc_engine._options import Job, Length, Names, encode
from mcmc_engine._results import Comparison, Dic, Evidence, Loo, Remark, build
from mcmc_engine._waiting import Waiter, wait

if TYPE_CHECKING:
    import pandas as pd
    from typing_extensions import Unpack

    from mcmc_engine._model import Model

TABLE_ROWS = 50  # A longer table folds its long variables, as the command's does.


class Fit:
    """Draws in memory or in a run directory. It prints as its summary and verdict.

    `fit["theta"]` is a read-only array of (chain, draw, ...). A scalar such as `"theta[1]"` or a
    statistic such as `"lp__"` serves too. Iterating gives the names of the model's variables.
    """

    def __init__(self, native: _native.Fit, summary: _native.Summary | None = None) -> None:
        """Fits come from `sample`, `open` and their like."""
        self._native, self._summary = native, summary
        self._density: _native.Density | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, self._native.pack()

    @property
    def path(self) -> str | os.PathLike[str] | None:
        """The run directory or file, if it is in one."""
        return self._native.path()

    @property
    def status(self) -> str | None:
        """`done`, `not_converged`, `stopped`, `running` or `failed`. Other samplers' have none."""
        return self._native.status()

    @property
    def chains(self) -> int:
        """The number of chains."""
        return len(self._native.size()[0])

    @property
    def draws(self) -> int:
        """The number of draws in each chain."""
        return self._native.size()[1]

    @cached_property
    def manifest(self) -> dict[str, Any]:
        """The settings, tuning and times, as in `run.json`."""
        return json.loads(self._native.manifest()) or {}

    @property
    def seed(self) -> int | None:
        """The seed, whether it was given or chosen."""
        return int(self.manifest["seed"]) if self.manifest else None

    def _assessed(self) -> _native.Summary:
        if self._summary is None:
            self._summary = wait(self._native.summary("{}"))
        return self._summary

    @property
    def verdict(self) -> Literal["converged", "doubtful", "not_converged"]:
        """Whether the draws can be trusted. A doubtful run has converged, but has `warnings`."""
        return self._assessed().verdict()

    @property
    def warnings(self) -> list[Remark]:
        """What went wrong, and what to do about it."""
        return [Remark(*one) for one in self._assessed().warnings()]

    @property
    def notes(self) -> list[Remark]:
        """What happened without casting doubt on the draws."""
        return [Remark(*one) for one in self._assessed().notes()]

    def summary(
        self, vars: Names = None, *, interval: float | Sequence[float] | None = None
    ) -> pd.DataFrame:
        """Estimates and diagnostics, with a row for each scalar.

        `vars` chooses some, as in `["mu", "beta[2]", "theta*"]`. An `interval` such as 95 adds the
        columns `lower_95` and `upper_95`.
        """
        import pandas as pd

        selection = encode({"vars": vars, "interval": interval})
        summary = self._assessed() if selection == "{}" else wait(self._native.summary(selection))
        rows = summary.rows()
        for row in rows:
            for one in row.pop("intervals", []):
                percent = f"{100 * one['probability']:g}"
                row[f"lower_{percent}"], row[f"upper_{percent}"] = one["lower"], one["upper"]
        return pd.DataFrame(rows).set_index("name")

    def _lines(self) -> tuple[str, list[str], str]:
        """The table, the remarks and the verdict."""
        if not self.draws:
            return "", [], "The run has no draws after warm-up."
        remarks = [f"note: {one.message}" for one in self.notes]
        remarks += [f"warning: {one.message}" for one in self.warnings]
        return self._assessed().table(TABLE_ROWS).rstrip(), remarks, self._assessed().verdict_line()

    def __repr__(self) -> str:
        table, remarks, verdict = self._lines()
        return "\n\n".join(filter(None, [table, "\n".join(remarks), verdict]))

    def _repr_html_(self) -> str:
        table, remarks, verdict = self._lines()
        paragraphs = "".join(f"<p>{html.escape(remark)}</p>" for remark in remarks)
        return f"<p><b>{html.escape(verdict)}</b></p><pre>{html.escape(table)}</pre>{paragraphs}"

    @cached_property
    def _variables(self) -> dict[str, _native.Shaped]:
        return {one["name"]: one for one in self._native.variables()}

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self._native.columns())}

    def keys(self) -> list[str]:
        """The names of the variables, without the sampler's statistics."""
        return [name for name in self._variables if not name.endswith("__")]

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __contains__(self, name: object) -> bool:
        return name in self._variables or name in self._columns

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._array(name, warmup=False)

    def warmup(self, name: str) -> NDArray[Any]:
        """A variable during warm-up, which has draws only after `save_warmup=True`."""
        return self._array(name, warmup=True)

    def _array(self, name: str, warmup: bool) -> NDArray[Any]:
        if name not in self:
            raise KeyError(f"no variable {name!r}; there are {', '.join(self.keys()[:20])}")
        one = self._variables.get(name)
        whole = one or self._variables.get(name.partition("[")[0])
        columns, shape = (one["columns"], one["shape"]) if one else ([self._columns[name]], [])
        return shaped(self._block(columns, warmup), shape, bool(whole and whole["integer"]))

    def _block(self, columns: list[int], warmup: bool = False) -> NDArray[np.float64]:
        """Columns by chains by draws. Neighbours in memory are not copied."""
        view = None if warmup else self._native.view()
        if view is None:
            return wait(self._native.read(columns, warmup))
        run = range(columns[0], columns[0] + len(columns)) if columns else range(0)
        return view[run.start : run.stop] if columns == list(run) else view[columns]

    @property
    def coords(self) -> dict[str, list[str]]:
        """The labels of the data that became indices, under the name of their column."""
        axes = (axis for one in self._variables.values() for axis in one["axes"] if axis)
        return {axis["name"]: axis["labels"] for axis in axes}

    def to_frame(self) -> pd.DataFrame:
        """A row for each draw: `chain__` and `draw__` from 1, the statistics and each scalar."""
        import pandas as pd

        chains, draws = self._native.size()
        block = self._block(list(self._columns.values()))
        rows = block.reshape(len(block), len(chains) * draws).T
        frame = pd.DataFrame(rows, columns=list(self._columns), copy=not rows.flags.writeable)
        frame.insert(0, "draw__", np.tile(np.arange(1, draws + 1), len(chains)))
        frame.insert(0, "chain__", np.repeat(chains, draws))
        return frame

    def to_arviz(
        self,
        *,
        log_likelihood: bool | None = None,
        posterior_predictive: Mapping[str, str] | None = None,
        observed_data: Names = None,
        coords: Mapping[str, Sequence[Any]] | None = None,
        dims: Mapping[str, Sequence[str]] | None = None,
    ) -> Any:
        """An `InferenceData` under ArviZ 0.x, and a `DataTree` under 1.x.

        The log likelihood is the variable `log_lik`. Without one, `log_likelihood=True` computes it
        from the model. `posterior_predictive` maps data to their replicates, as in
        `{"y": "y_hat"}`; by default `y_rep` and its like are found.
        `observed_data` is by default the data on the left of a distribution. `dims` names the
        dimensions of variables and data, and `coords` gives their labels.
        """
        from mcmc_engine._arviz import Converter

        converter = Converter(self, coords or {}, dims or {})
        return converter.convert(log_likelihood, posterior_predictive, observed_data)

    def log_likelihood(self) -> NDArray[np.float64]:
        """That of each observation, as (chain, draw, observation). No `log_lik` is needed."""
        return np.moveaxis(wait(self._native.log_likelihood())[0], 0, -1)

    def loo(self, *, moment_matching: bool = True) -> Loo:
        """Leave-one-out cross-validation, from `log_lik` or else the model's own statements."""
        found, text = wait(self._native.loo(moment_matching))
        pointwise = {name: np.array(values) for name, values in found["pointwise"].items()}
        return build(Loo, found, text, pareto_k=np.array(found["pareto_k"]), pointwise=pointwise)

    def dic(self) -> Dic:
        """The deviance information criterion, from a BUGS model's `deviance`."""
        return build(Dic, *wait(self._native.dic()))

    def evidence(self, *, seed: int = 0) -> Evidence:
        """The log marginal likelihood. A Python log density must keep all its constants."""
        if self._density is not None:
            return build(Evidence, *wait(self._density.evidence(self._native, seed)))
        return build(Evidence, *wait(self._native.evidence(seed)))

    def generate(
        self,
        data: Data = None,
        *,
        model: Model | Path | None = None,
        seed: int | None = None,
        keep: Names = None,
        output: Path | None = None,
        overwrite: bool = False,
    ) -> Fit:
        """A fit with these parameters, and the generated quantities of new data or a new model.

        `data` replace all of the run's own.
        """
        from mcmc_engine._model import as_model

        options = {"seed": seed, "keep": keep, "output": output, "overwrite": overwrite}
        native = None if model is None else as_model(model)._native
        return Fit(wait(self._native.generate(native, Job(data, options))))

    def resume(self, **options: Unpack[Length]) -> Fit:
        """Continues or extends the run in its directory. Use the new fit from then on."""
        if self.path is None:
            raise InputError("only a run with an `output` directory can be resumed")
        job = Job(None, options)
        return run(self._native.resume(job), job)

    def report(
        self,
        path: Path = "report.html",
        *,
        vars: Names = None,
        interval: float | Sequence[float] | None = None,
        svg: Path | None = None,
        overwrite: bool = False,
    ) -> None:
        """Writes the diagnostics and plots as one HTML file, and each plot to the folder `svg`."""
        selection = encode({"vars": vars, "interval": interval})
        doubts = wait(self._native.report(path, svg, overwrite, selection))
        warn((one["code"], one["message"]) for one in doubts)

    def export(
        self,
        path: Path,
        format: Literal["csv", "stan-csv", "coda"] = "csv",
        *,
        overwrite: bool = False,
    ) -> None:
        """Writes the draws as one table, or as a folder of CmdStan's or CODA's files."""
        wait(self._native.export(path, format, overwrite))


def shaped(block: NDArray[np.float64], shape: Sequence[int], is_integer: bool) -> NDArray[Any]:
    """Scalars, first index fastest, by chains by draws, as (chain, draw, *shape)."""
    array: NDArray[Any] = block.reshape(*reversed(shape), *block.shape[1:]).T.swapaxes(0, 1)
    if is_integer and np.isfinite(array).all():
        array = array.astype(np.int64)
    array.flags.writeable = False
    return array


def _unpack(packed: bytes, burn_in: int) -> Fit:
    return Fit(wait(_native.unpack(packed, burn_in)))


def run(task: _native.Task, job: Job) -> Fit:
    """The fit of a task that samples, with its warnings issued. Ctrl-C keeps any draws."""
    waiter = Waiter(task, job.progress)
    fit = Fit(waiter.result(keep_draws=True))
    if waiter.was_interrupted and not fit.draws:
        raise KeyboardInterrupt
    if waiter.was_interrupted or not fit.draws:
        warn_of_stop(f"The run was stopped with {fit.draws} draws in each chain.", fit.status)
        return fit
    told = {code for code, _ in waiter.told}
    try:
        doubts = [one for one in fit.warnings if one.code not in told]
    except KeyboardInterrupt:
        doubts = [Remark("unchecked", "The run has ended, but its diagnosis was interrupted.")]
    except Error as error:
        doubts = [Remark("unchecked", f"The run could not be diagnosed: {error}")]
    warn(doubts, ConvergenceWarning)
    return fit


def warn_of_stop(message: str, status: str | None = "stopped") -> None:
    if status == "stopped":
        warn([("unfinished_run", message)], ConvergenceWarning)


def open(*paths: Path, burn_in: int = 0) -> Fit:
    """Opens run directories, Stan CSV files, CODA files or tables that hold chains of one model."""
    absolute = [os.path.abspath(path) for path in paths]
    return Fit(wait(_native.open(absolute, encode({"burn_in": burn_in}))))


def resume(path: Path, **options: Unpack[Length]) -> Fit:
    """Continues a stopped run, or extends a finished one, with its own model and data."""
    job = Job(None, options)
    return run(_native.resume(os.path.abspath(path), job), job)


def compare(
    fits: Mapping[str, Fit], by: Literal["loo", "evidence", "dic"] = "loo", *, seed: int = 0
) -> Comparison:
    """Compares named fits of the same data, by cross-validation, Bayes factors or DIC."""
    import pandas as pd

    if not isinstance(fits, Mapping) or len(fits) < 2:
        raise InputError("`compare` takes a mapping of two or more fits")
    named = [(str(name), fit._native) for name, fit in fits.items()]
    found, text = wait(_native.compare(named, by, seed))
    models = pd.DataFrame(found["models"]).set_index("name").select_dtypes("number")
    return build(Comparison, found, text, models=models)
