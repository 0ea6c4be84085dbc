"""Gives xarray the complete entries of a result.

Its own engines refuse a file that was killed within a commit, or fill it up. They also open files
by name, again and again, and HDF5 hands them what it has cached of a file that has since grown.
"""

from __future__ import annotations

import os
import weakref
from typing import Any

import h5py
import numpy as np
import xarray
from xarray.core import indexing

from ._errors import ConfigError

_HIDDEN = {"CLASS", "NAME", "DIMENSION_LIST", "REFERENCE_LIST", "coordinates"}
# How netCDF marks an axis without a variable, and a variable that has the name of one.
_BARE_DIMENSION = "This is a netCDF dimension"
_NOT_AN_AXIS = "_nc4_non_coord_"


def _close(*files: Any) -> None:
    for file in files:
        file.close()


class _File:
    """Read through Python, so HDF5 takes no lock, and shares nothing with other readers."""

    def __init__(self, path: str) -> None:
        self._path = os.path.abspath(path)
        self._identity = self._open(path)

    def _open(self, path: str) -> tuple[int, object]:
        try:
            stream = open(path, "rb")
        except OSError as cause:
            raise ConfigError(f"cannot read {path}: {cause.strerror}") from None
        try:
            self.root = h5py.File(stream)
        except OSError as cause:
            stream.close()
            raise ConfigError(f"cannot read {path}: {cause}") from None
        self.close = weakref.finalize(self, _close, self.root, stream)
        return os.fstat(stream.fileno()).st_ino, self.root.attrs.get("run_id")

    def find(self, name: str) -> Any:
        """Opens the file again if it was closed, as xarray's own engines do."""
        if not self.close.alive and self._open(self._path) != self._identity:
            self.close()
            raise ConfigError(f"{self._path} has been replaced since its Dataset was closed")
        return self.root[name]

    def __reduce__(self) -> Any:
        return type(None), ()  # a copy has its cells in memory


class _Cells(xarray.backends.BackendArray):
    """The start of a dataset. Pickling reads it."""

    def __init__(self, file: _File | None, dataset: Any, shape: tuple[int, ...]) -> None:
        self.file, self.dataset, self.shape, self.dtype = file, dataset, shape, dataset.dtype
        self.name = dataset.name if file else ""

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        support = indexing.IndexingSupport.OUTER_1VECTOR
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read)

    def _read(self, key: tuple[Any, ...]) -> np.ndarray:
        bounded = [
            slice(*part.indices(size)) if isinstance(part, slice) else np.arange(size)[part]
            for part, size in zip(key, self.shape)
        ]
        if self.file and not self.dataset:
            self.dataset = self.file.find(self.name)
        return np.asarray(self.dataset[tuple(bounded)])

    def __reduce__(self) -> Any:
        return _Cells, (None, self._read((slice(None),) * len(self.shape)), self.shape)


class _Closer:
    """For Dataset.close, which is pickled with the rest."""

    def __init__(self, file: _File | None) -> None:
        self.file = file

    def __call__(self) -> None:
        if self.file:
            self.file.close()


def _attribute(value: Any) -> Any:
    if isinstance(value, h5py.Empty):
        return ""
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _attributes(item: Any) -> dict[str, Any]:
    names = [name for name in item.attrs if name not in _HIDDEN and not name.startswith("_N")]
    return {name: _attribute(item.attrs[name]) for name in names}


def _variable(file: _File, name: str, dataset: Any) -> xarray.Variable:
    """Each axis is as long as its scale: the cells of an entry are visible before its time."""
    axes, is_scale = {}, h5py.h5ds.is_scale(dataset.id)
    for axis, size in enumerate(dataset.shape):
        scale = dataset if is_scale else next(iter(dataset.dims[axis].values()), None)
        if scale is not None and scale.shape[0] <= size:
            axes[scale.name.rpartition("/")[2]] = scale.shape[0]
        else:
            axes[f"{name}_{axis}"] = size
    cells = indexing.LazilyIndexedArray(_Cells(file, dataset, tuple(axes.values())))
    return xarray.Variable(list(axes), cells, _attributes(dataset))


class Backend(xarray.backends.BackendEntrypoint):
    def open_dataset(
        self,
        filename_or_obj: Any,
        drop_variables: Any = None,
        group: str | None = None,
        **_: Any,
    ) -> xarray.Dataset:
        file = _File(filename_or_obj)
        items = file.root.get(group or "/")
        if not isinstance(items, h5py.Group):
            known = [name for name in file.root if isinstance(file.root.get(name), h5py.Group)]
            raise ConfigError(f"{filename_or_obj} has no group {group!r}, but {', '.join(known)}")
        # The time axis is opened first, and HDF5 keeps its length, even if a commit comes now.
        names = sorted(items, key=lambda name: name not in ("time", "t"))
        found = {name: items.get(name) for name in names}
        datasets = {
            name.removeprefix(_NOT_AN_AXIS): item
            for name, item in found.items()
            if isinstance(item, h5py.Dataset)
            and not _attribute(item.attrs.get("NAME", "")).startswith(_BARE_DIMENSION)
        }
        variables = {name: _variable(file, name, item) for name, item in datasets.items()}
        labels = " ".join(_attribute(d.attrs.get("coordinates", "")) for d in datasets.values())
        coordinates = [name for name in variables if name in labels.split()]
        result = xarray.Dataset(variables, attrs=_attributes(items)).set_coords(coordinates)
        result.set_close(_Closer(file))
        return result
