"""Labels as text, and the labels that name the rows of a series, a frame or an array."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from mcmc_engine._errors import DataError

# For each set of labels, the first data that had it and their order there.
Orders: TypeAlias = dict[frozenset[str], tuple[str, list[str]]]


def is_a(value: object, library: str, kind: str) -> bool:
    """Tests a type without importing its library, which has no instances until then."""
    return isinstance(value, getattr(sys.modules.get(library), kind, ()))


def is_missing(item: object) -> bool:
    if isinstance(item, float | np.floating | np.datetime64 | np.timedelta64):
        return bool(np.isnan(item))
    return item is None or type(item).__name__ in ("NAType", "NaTType")


def labels(items: Iterable[Any]) -> list[str | None]:
    def label(item: Any) -> str | None:
        if isinstance(item, bytes):
            return item.decode(errors="replace")
        return None if is_missing(item) else str(item)

    # A date has one spelling, whatever the unit of its array.
    if isinstance(items, np.ndarray) and items.dtype.kind == "M":
        texts = np.datetime_as_string(items, unit="auto").tolist()
        return [None if text == "NaT" else text for text in texts]
    return [item if type(item) is str else label(item) for item in items]


def levels(index: Any) -> list[str]:
    """Truth values are 0 and 1, so that their codes, 1 and 2, never pass for them as numbers."""
    array = np.asarray(index)
    array = array.astype(int) if array.dtype == bool else array
    return list(map(str, array.tolist() if array.dtype.kind in "iu" else labels(array)))


def row_names(value: Any, name: str, orders: Orders, *, is_table: bool = False) -> list[str]:
    """The labels of the first axis, if it has any.

    The model pairs elements by position, so any axis that reorders earlier labels is refused.
    """
    if is_a(value, "xarray", "DataArray"):
        axes = [value.indexes.get(axis) for axis in value.dims]
    elif is_a(value, "pandas", "Series") or is_a(value, "pandas", "DataFrame"):
        axes = [value.index] if is_table else value.axes
    else:
        return []
    names = [levels(axis) if _is_labelled(axis) else [] for axis in axes]
    for own in filter(None, names):
        first, order = orders.setdefault(frozenset(own), (name, own))
        if order != own:
            raise DataError(
                f"{name} has the labels of {first} in another order; give them one order, "
                "as by `sort_index`, or use `to_numpy` to pair them by position"
            )
    return names[0] if names else []


def _is_labelled(index: Any) -> bool:
    """Numbers without a name only count rows. `groupby` and `set_index` give them a name."""
    if index is None or index.nlevels > 1:
        return False
    return bool((index.dtype.kind in "OM" or index.name is not None) and index.is_unique)
