"""Results and records as Datasets. xarray takes long to import, so it waits until it is needed."""

from __future__ import annotations

import ctypes
import os
from typing import TYPE_CHECKING, Any

import numpy as np

from ._config import Path
from ._library import Record

if TYPE_CHECKING:
    import xarray


def open(path: Path, group: str | None = None) -> xarray.Dataset:
    """A result, its "diagnostics" or a record, as a lazy Dataset of the complete entries.

    The run may be going on, or killed. The Dataset stays with its file even if that is moved aside.
    """
    import xarray

    from ._backend import Backend

    return xarray.open_dataset(os.fspath(path), engine=Backend, group=group)


def _copy(address: int | None, shape: tuple[int, ...], cell_type: type) -> np.ndarray:
    cells: np.ndarray = np.empty(shape, cell_type)
    if address:
        ctypes.memmove(cells.ctypes.data, address, cells.nbytes)
    return cells


def from_record(record: Record) -> xarray.Dataset:
    import xarray

    axes = [axis.decode() for axis in record.axes[: record.dimensions]]
    shape = (record.count, record.value_count, *record.shape[: record.dimensions])
    cells = _copy(record.cells, shape, np.float32 if record.is_float else np.float64)
    variables: dict[str, Any] = {"step": ("time", _copy(record.steps, shape[:1], np.int64))}
    for i, value in enumerate(record.values[: record.value_count]):
        labels = {"units": value.units, "long_name": value.description}
        attributes = {key: text.decode() for key, text in labels.items() if text is not None}
        variables[value.name.decode()] = (["time", *axes], cells[:, i], attributes)
    coordinates: dict[str, Any] = {"time": _copy(record.times, shape[:1], np.float64)}
    for coordinate in record.coordinates[: record.coordinate_count]:
        along = [coordinate.axis] if coordinate.axis >= 0 else []
        values = _copy(coordinate.values, tuple(record.shape[i] for i in along), np.float64)
        coordinates[coordinate.name.decode()] = ([axes[i] for i in along], values)
    if axes == ["point"]:
        coordinates["point"] = np.arange(shape[2])
    return xarray.Dataset(variables, coordinates)
