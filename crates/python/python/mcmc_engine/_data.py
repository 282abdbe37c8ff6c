"""Mappings, arrays and data frames as the engine's values."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np

from mcmc_engine._errors import DataError
from mcmc_engine._labels import Orders, is_a, is_missing, labels, levels, row_names
from mcmc_engine._native import Values


class Frame(Protocol):
    """A data frame of pandas or polars, or a table of Arrow."""

    @property
    def columns(self) -> Any: ...


Path: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = Mapping[str, Any] | Frame | np.ndarray | Path
Data: TypeAlias = Source | Sequence[Source] | None
Converted: TypeAlias = Values | tuple[str, str] | str


def convert(data: Data, orders: Orders) -> list[Converted]:
    sources = [] if data is None else data if isinstance(data, list | tuple) else [data]
    return [part for source in sources for part in _parts(source, len(sources) == 1, orders)]


def _parts(source: Any, is_alone: bool, orders: Orders) -> list[Converted]:
    if isinstance(source, str | os.PathLike):
        return [os.fspath(source)]
    if isinstance(source, Mapping):
        return _mapping(source, orders)
    if is_a(source, "pyarrow", "Table") or is_a(source, "pyarrow", "RecordBatch"):
        source = source.to_pandas()
    if is_a(source, "polars", "LazyFrame"):
        source = source.collect()
    if is_a(source, "pandas", "DataFrame"):
        # Beside other tables, an index names the rows, and another's column may have its name.
        names = [name for name in source.index.names if is_alone and name is not None]
        keys = [(name, source.index.get_level_values(name)) for name in names if name not in source]
        name = f"the frame with `{source.columns[0]}`" if len(source.columns) else "a frame"
        return [_table([*source.items(), *keys], row_names(source, name, orders, is_table=True))]
    if is_a(source, "polars", "DataFrame"):
        return [_table(source.to_dict().items(), [])]
    if isinstance(source, np.ndarray) and source.dtype.names:
        return [_table(((name, source[name]) for name in source.dtype.names), [])]
    kind = type(source).__name__
    raise DataError(f"data must be a mapping, a data frame, a path or a list of them, not {kind}")


def _table(columns: Iterable[tuple[Any, Any]], rows: list[str]) -> Values:
    values, seen = Values(rows), set()
    for key, column in columns:
        if (name := str(key)) in seen:
            raise DataError(f"the data frame has two columns called `{name}`")
        seen.add(name)
        if not _add(values, name, column):
            # What the model does not use may hold anything, and what it uses is refused as text.
            values.labels(name, labels(column))
    return values


def _mapping(mapping: Mapping[str, Any], orders: Orders) -> list[Converted]:
    # Values whose rows have the same labels make one table.
    groups: dict[tuple[str, ...], Values] = {}
    others = {}
    for key, value in mapping.items():
        name, rows = str(key), tuple(row_names(value, f"`{key}`", orders))
        values = groups.get(rows) or Values(list(rows) or None)
        if not _add(values, name, value):
            if isinstance(value, Mapping | tuple | list | np.ndarray):
                others[name] = _plain(value)
                continue
            values.labels(name, [value if isinstance(value, str) else type(value).__name__])
        groups[rows] = values
    parts: list[Converted] = [*groups.values()]
    return [*parts, ("data.json", json.dumps(others))] if others else parts


def starts(sets: Iterable[Mapping[str, Any]]) -> list[Values]:
    converted = []
    for one in sets:
        if not isinstance(one, Mapping):
            raise DataError("`init` must be a radius, a path, a mapping or a list of mappings")
        converted.append(Values())
        for name, value in one.items():
            if not _add(converted[-1], str(name), value):
                raise DataError(f"the starting value of `{name}` is not an array of numbers")
    return converted


def _add(values: Values, name: str, value: Any) -> bool:
    """Adds numbers, labels or categories. Returns whether the value is one of those."""
    value = _readable(value)
    kind = getattr(value, "dtype", None)
    if is_a(kind, "pandas", "CategoricalDtype"):
        codes = np.asarray(getattr(value, "array", value).codes, dtype=np.int64)
        values.factor(name, levels(value.dtype.categories), codes)
        return True
    if is_a(kind, "polars", "Enum"):
        codes = value.to_physical().cast(int).fill_null(-1).to_numpy()
        values.factor(name, value.dtype.categories.to_list(), codes)
        return True
    if isinstance(value, Mapping):
        return False
    try:
        array = np.asarray(value)
    except ValueError:  # It is ragged.
        return False
    # In a data frame NaN is a missing value, where in an array it is a number.
    has_gaps = type(value).__module__.partition(".")[0] in ("pandas", "polars", "pyarrow")
    if array.dtype.kind == "O" and (numbers := _numbers(array)) is not None:
        array, has_gaps = numbers, True
    if array.dtype.kind in "biuf":
        values.numbers(name, np.require(array, np.float64, "A"), has_gaps)
    elif array.dtype.kind == "c":
        values.numbers(name, np.stack([array.real, array.imag], -1).astype(np.float64), has_gaps)
    elif array.ndim == 1 and not _is_ragged(array):
        # NumPy would make text of a NaN among strings.
        values.labels(name, labels(value if isinstance(value, list | tuple) else array))
    else:
        return False
    return True


def _readable(value: Any) -> Any:
    """Converts what NumPy would refuse, or would strip of its mask or its order of categories."""
    if isinstance(value, np.ma.MaskedArray):
        return value.tolist() if np.ma.is_masked(value) else value
    if isinstance(value, list | tuple):
        is_flat = all(
            issubclass(of, int | float | str | np.generic) for of in set(map(type, value))
        )
        return value if is_flat else [_readable(item) for item in value]
    kind = getattr(value, "dtype", None)
    if is_a(kind, "polars", "Int128") or is_a(kind, "polars", "UInt128"):
        return value.cast(float)
    if is_a(getattr(kind, "pyarrow_dtype", None), "pyarrow", "DictionaryType"):
        value = getattr(value, "array", value).__arrow_array__()
    is_dictionary = is_a(getattr(value, "type", None), "pyarrow", "DictionaryType")
    return value.to_pandas() if is_dictionary and hasattr(value, "to_pandas") else value


def _is_ragged(array: np.ndarray) -> bool:
    nested = list | tuple | dict | np.ndarray
    return array.dtype.kind == "O" and any(isinstance(item, nested) for item in array)


def _numbers(objects: np.ndarray) -> np.ndarray | None:
    """Objects that are all numbers or missing, or are rows of numbers. Text and times are not."""
    if any(isinstance(item, str | bytes | np.datetime64 | np.timedelta64) for item in objects.flat):
        return None
    try:
        flat = np.array([np.nan if is_missing(x) else x for x in objects.flat], np.float64)
    except (TypeError, ValueError, OverflowError):
        return None
    return flat.reshape(objects.shape + flat.shape[1:])


def _plain(value: Any) -> Any:
    """As Stan's JSON would have it, for tuples and for what a model cannot use."""
    if isinstance(value, tuple):
        value = dict(enumerate(value, 1))
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic) or is_a(value, "pandas", "Series"):
        value = value.tolist()
    elif is_a(value, "pandas", "DataFrame") or is_a(value, "xarray", "DataArray"):
        value = value.to_numpy().tolist()
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, complex):
        return [value.real, value.imag]
    return value if isinstance(value, int | float | str | None) else type(value).__name__
