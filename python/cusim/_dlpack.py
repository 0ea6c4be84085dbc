"""Arrays of other libraries, in and out."""

from __future__ import annotations

import ctypes
import weakref
from ctypes import PYFUNCTYPE, c_char_p, c_void_p, py_object
from typing import Any

import numpy as np

from . import _library
from ._errors import ConfigError

_CAPSULE_NAME = b"dltensor"
_LEGACY_STREAM = 1
_NUMPY_FETCHES = np.lib.NumpyVersion(np.__version__) >= "2.1.0"  # arrays from other devices

_new_capsule = PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
_open_capsule = PYFUNCTYPE(c_void_p, py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
# A capsule that nobody takes must release its tensor, maybe while an exception is on its way, where
# no Python code may run. DLPack prescribes that destructor, so NumPy's serves any producer.
_destructor = PYFUNCTYPE(c_void_p, py_object)(("PyCapsule_GetDestructor", ctypes.pythonapi))(
    np.empty(1).__dlpack__()
)


class View:
    """The cells of a field where they lie, for any library's `from_dlpack`. Do not write to them.

    They stay valid and unchanged while this, or any array made from it, is held.
    """

    __module__ = "cusim"

    def __init__(self, view: ctypes._Pointer[_library.View]) -> None:
        weakref.finalize(self, view.contents.release, view).atexit = False
        self._view = view
        tensor = view.contents.tensor
        self._device = (tensor.memory, tensor.device)
        self.shape: tuple[int, ...] = tuple(tensor.shape[: tensor.dimensions])

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._device

    def __dlpack__(
        self,
        *,
        stream: object = None,  # the cells are ready for any
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if dl_device is not None and tuple(dl_device) != self._device:
            raise BufferError("a view stays on its device; sim[name] is a copy on the host")
        if copy and self._device[0] == _library.HOST_MEMORY:
            return np.from_dlpack(self).copy().__dlpack__()
        if copy:
            raise BufferError("a view is not copied: take it, and copy the array")
        _library.lib.cusim_share(self._view)
        return _new_capsule(self._view, _CAPSULE_NAME, _destructor)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if self._device[0] != _library.HOST_MEMORY:
            raise TypeError("this view is on a GPU; sim[name] is a copy on the host")
        convert: Any = np.array if copy else np.asarray
        return convert(np.from_dlpack(self), dtype)

    def __reduce__(self) -> Any:
        raise TypeError("a view cannot be pickled or copied")


def is_array(value: object) -> bool:
    protocols = ("__array__", "__array_interface__", "__dlpack__")
    return any(hasattr(value, name) for name in protocols)


def device_of(value: Any) -> tuple[int, ...]:
    if not hasattr(value, "__dlpack_device__"):
        return (_library.HOST_MEMORY, 0)
    return tuple(map(int, value.__dlpack_device__()))


def _take(value: Any) -> np.ndarray:
    from_dlpack: Any = np.from_dlpack
    if isinstance(value, np.ndarray):
        return value
    if device_of(value)[0] != _library.HOST_MEMORY and _NUMPY_FETCHES:
        return from_dlpack(value, device="cpu")
    if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
        return from_dlpack(value)
    return np.asarray(value)


def to_numpy(value: object, name: str) -> np.ndarray:
    """Real numbers in the host's memory, with NaN for any that are masked."""
    try:
        array = _take(value)
    except (BufferError, RuntimeError, TypeError, ValueError) as cause:
        raise ConfigError(f"{name} cannot be read as an array: {cause}") from cause
    if array.dtype.kind not in "biuf":
        raise ConfigError(f"{name} needs real numbers, not {array.dtype}")
    if np.ma.is_masked(array):
        return np.ma.filled(array.astype(np.float64), np.nan)
    return np.asarray(array)


def borrow(value: Any) -> _library.Tensor:
    """A tensor on a GPU, which lasts as long as the result."""
    capsule = value.__dlpack__(stream=_LEGACY_STREAM)
    tensor = _library.Tensor.from_address(_open_capsule(capsule, _CAPSULE_NAME))
    tensor.owner = capsule
    return tensor
