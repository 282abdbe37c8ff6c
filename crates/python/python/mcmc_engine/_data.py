"""Mappings, arrays and data frames as the engine's values."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np

from mcmc_engine._errors import DataError
from mcmc_engine._native import Values


class Frame(Protocol):
    """A data frame of pandas or polars, or a table of Arrow."""

    @property
    def columns(self) -> Any: ...


Path: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = Mapping[str, Any] | Frame | np.ndarray | Path
Data: TypeAlias = Source | Sequence[Source] | None
Converted: TypeAlias = Values | tuple[str, str] | str


def _is(value: object, library: str, kind: str) -> bool:
    """Tests a type without importing its library, which has no instances until then."""
    return isinstance(value, getattr(sys.modules.get(library), kind, ()))


def convert(data: Data) -> list[Converted]:
    sources = [] if data is None else data if isinstance(data, list | tuple) else [data]
    return [part for source in sources for part in _parts(source, len(sources) == 1)]


def _parts(source: Any, is_alone: bool) -> list[Converted]:
    if isinstance(source, str | os.PathLike):
        return [os.fspath(source)]
    if isinstance(source, Mapping):
        return _mapping(source)
    if _is(source, "pyarrow", "Table"):
        source = source.to_pandas()
    if _is(source, "polars", "LazyFrame"):
        source = source.collect()
    if _is(source, "pandas", "DataFrame"):
        # Beside other tables, an index names the rows, and another's column may have its name.
        names = [name for name in source.index.names if is_alone and name is not None]
        levels = [
            (name, source.index.get_level_values(name)) for name in names if name not in source
        ]
        return [_table([*source.items(), *levels], _row_names(source.index))]
    if _is(source, "polars", "DataFrame"):
        return [_table(source.to_dict().items(), [])]
    if isinstance(source, np.ndarray) and source.dtype.names:
        return [_table(((name, source[name]) for name in source.dtype.names), [])]
    kind = type(source).__name__
    raise DataError(f"data must be a mapping, a data frame, a path or a list of them, not {kind}")


def _row_names(index: Any) -> list[str]:
    is_labels = index.nlevels == 1 and index.dtype.kind == "O" and index.is_unique
    return [str(name) for name in index] if is_labels else []


def _table(columns: Iterable[tuple[Any, Any]], row_names: list[str]) -> Values:
    values, seen = Values(row_names), set()
    for key, column in columns:
        if (name := str(key)) in seen:
            raise DataError(f"the data frame has two columns called `{name}`")
        seen.add(name)
        if not _add(values, name, column):
            # What the model does not use may hold anything, and what it uses is refused as text.
            values.labels(name, _labels(column))
    return values


def _mapping(mapping: Mapping[str, Any]) -> list[Converted]:
    values, others = Values(), {}
    parts: list[Converted] = []
    for key, value in mapping.items():
        if _is(value, "pandas", "Series") and (row_names := _row_names(value.index)):
            parts.append(_table([(key, value)], row_names))
        elif _add(values, str(key), value):
            continue
        elif isinstance(value, Mapping | tuple | list | np.ndarray):
            others[str(key)] = _plain(value)
        else:
            values.labels(str(key), [value if isinstance(value, str) else type(value).__name__])
    if len(parts) + len(others) < len(mapping):
        parts.append(values)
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
    kind = getattr(value, "dtype", None)
    if _is(kind, "pandas", "CategoricalDtype"):
        codes = np.asarray(getattr(value, "array", value).codes, dtype=np.int64)
        values.factor(name, [str(level) for level in value.dtype.categories], codes)
        return True
    if _is(kind, "polars", "Enum"):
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
        array = np.require(array, np.float64, "A")
        if np.ma.is_masked(value):
            array, has_gaps = np.where(value.mask, np.nan, array), True
        values.numbers(name, array, has_gaps)
    elif array.dtype.kind == "c":
        values.numbers(name, np.stack([array.real, array.imag], -1).astype(np.float64), has_gaps)
    elif array.ndim == 1 and not _is_ragged(array):
        # NumPy would make text of a NaN among strings.
        values.labels(name, _labels(value if isinstance(value, list | tuple) else array))
    else:
        return False
    return True


def _is_missing(item: object) -> bool:
    if isinstance(item, float | np.floating | np.datetime64 | np.timedelta64):
        return bool(np.isnan(item))
    return item is None or type(item).__name__ in ("NAType", "NaTType")


def _is_ragged(array: np.ndarray) -> bool:
    nested = list | tuple | dict | np.ndarray
    return array.dtype.kind == "O" and any(isinstance(item, nested) for item in array)


def _numbers(objects: np.ndarray) -> np.ndarray | None:
    """Objects that are all numbers or missing, or are rows of numbers. Digits in text are not."""
    if any(isinstance(item, str | bytes) for item in objects.flat):
        return None
    try:
        flat = np.array([np.nan if _is_missing(x) else x for x in objects.flat], np.float64)
    except (TypeError, ValueError, OverflowError):
        return None
    return flat.reshape(objects.shape + flat.shape[1:])


def _labels(items: Iterable[Any]) -> list[str | None]:
    def label(item: Any) -> str | None:
        if isinstance(item, bytes):
            return item.decode(errors="replace")
        return None if _is_missing(item) else str(item)

    return [item if type(item) is str else label(item) for item in items]


def _plain(value: Any) -> Any:
    """As Stan's JSON would have it, for tuples and for what a model cannot use."""
    if isinstance(value, tuple):
        value = dict(enumerate(value, 1))
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, complex):
        return [value.real, value.imag]
    return value if isinstance(value, int | float | str | None) else type(value).__name__
