"""A model in memory."""

from __future__ import annotations

import operator
import threading
import warnings
import weakref
from collections.abc import Callable
from ctypes import POINTER, c_int64, c_void_p
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _config, _dlpack, _errors, _library, _result
from ._errors import ConfigError, ConfigWarning
from ._library import lib

if TYPE_CHECKING:
    import xarray


class Simulation:
    """A model in memory, at step 0. It writes no result, and needs no end.

    `config` is a path, or a dict of the same structure in which an array may stand wherever data
    does. `settings` are overrides, as for `--set`, and the keywords are the command's options.
    """

    __module__ = "cusim"

    def __init__(
        self,
        config: _config.Config,
        settings: _config.Settings = None,
        *,
        backend: str = "auto",
        device: int | None = None,
        threads: int | None = None,
        fuse: int | None = None,
        tune: str = "auto",
    ) -> None:
        self._lock = threading.RLock()
        self._failure = _library.Failure()
        self._handle = c_void_p()
        self._close = weakref.finalize(self, lib.cusim_close, self._handle)
        self._close.atexit = False  # a daemon thread may still be stepping
        options = _config.make_options(backend, device, threads, fuse, tune)
        source = _config.make_config(config, settings)
        self._settle(lib.cusim_open(source, options, self._handle, self._failure), depth=3)

    def close(self) -> None:
        """Frees all that no view holds. `with` does so too, and so does the garbage collector."""
        with self._lock:
            self._close()
            self._handle.value = None

    def __enter__(self) -> Simulation:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise TypeError("a simulation cannot be pickled or copied: pass its config")

    def __repr__(self) -> str:
        if not self._handle:
            return "<cusim.Simulation, closed>"
        return f"<cusim.Simulation on {self.backend}, at step {self.steps}, t = {self.t:g}>"

    def _ask(self, function: Callable[..., Any], *arguments: object) -> Any:
        with self._lock:
            if not self._handle:
                raise ConfigError("the simulation is closed")
            return function(self._handle, *arguments)

    def _settle(self, status: int, depth: int) -> None:
        """Raises a call's failure. Warnings name the code that is `depth` calls up."""
        failure = self._failure.exception(status) if status else None
        while self._handle and (message := lib.cusim_take_warning(self._handle)):
            warnings.warn(_errors.word(b"", message), ConfigWarning, stacklevel=depth)
        if failure:
            raise failure

    def _call(self, function: Callable[..., int], *arguments: object) -> None:
        with self._lock:
            self._settle(self._ask(function, *arguments, self._failure), depth=4)

    @property
    def backend(self) -> str:
        """Which one runs: cuda, cpu or reference."""
        return self._ask(lib.cusim_backend).decode()

    @property
    def steps(self) -> int:
        """How many steps have been made."""
        return self._ask(lib.cusim_steps)

    @property
    def t(self) -> float:
        """The time that they have reached."""
        return self._ask(lib.cusim_time)

    def step(self, n: int = 1) -> None:
        """Makes `n` steps, fused as in a run. Ctrl-C stops it at a whole step.

        A GPU may still be at work on the last of them, which whatever reads the state waits for.
        """
        left = c_int64(operator.index(n))
        if left.value != n:
            raise ConfigError(f"cannot make {n} steps: the count runs from 0 to 2^53")
        while left:
            self._call(lib.cusim_step_briefly, left)

    def wait(self) -> None:
        """Returns when the device has made all steps, as a timing needs."""
        self._call(lib.cusim_wait)

    def set(self, settings: _config.Settings) -> None:
        """Changes parameters, points or other settings, and keeps the state and the time."""
        self._call(lib.cusim_set, _config.make_settings(settings))

    def reset(self) -> None:
        """Starts again at step 0, from the initial values of the config as it is now."""
        self._call(lib.cusim_reset)

    def sample(self) -> dict[str, float]:
        """The series now. Raises `Diverged` where a run would stop."""
        series = _library.Series()
        with self._lock:
            self._call(lib.cusim_sample, series)
            return {series.names[i].decode(): series.values[i] for i in range(series.count)}

    def record(self, name: str) -> xarray.Dataset:
        """A copy of a record's entries so far, laid out as in a result."""
        record = _library.Record()
        with self._lock:
            self._call(lib.cusim_read_record, _config.encode(name), record)
            return _result.from_record(record)

    def _describe(self, name: str) -> tuple[int, tuple[int, ...], type]:
        """The kind, shape and type of what a name stands for."""
        if not isinstance(name, str):
            raise TypeError(f"a simulation is indexed by names, not by {type(name).__name__}")
        info = _library.Info()
        self._call(lib.cusim_describe, _config.encode(name), info)
        shape = tuple(info.shape[: info.dimensions])
        return info.kind, shape, np.float32 if info.is_float else np.float64

    def __getitem__(self, name: str) -> np.ndarray:
        """A copy of a field, a definition, a scalar or a parameter, or of a family with its indices
        as leading axes."""
        with self._lock:
            _, shape, cell_type = self._describe(name)
            cells: np.ndarray = np.empty(shape, cell_type)
            self._call(lib.cusim_read, _config.encode(name), cells.ctypes.data, cells.nbytes)
        return cells[()]

    def __setitem__(self, name: str, value: object) -> None:
        """Sets a field, family, scalar or array. A number fills it, and an array on the
        simulation's GPU stays there."""
        with self._lock:
            kind, shape, cell_type = self._describe(name)
            is_near = _dlpack.device_of(value) == (_library.CUDA_MEMORY, self._ask(lib.cusim_gpu))
            if is_near and kind in (_library.FIELD, _library.FAMILY):
                tensor = _dlpack.borrow(value)
                if tensor.dimensions > 0:
                    _check_shape(name, tuple(tensor.shape[: tensor.dimensions]), shape)
                    self._call(lib.cusim_write_tensor, _config.encode(name), tensor)
                    return
            cells = _dlpack.to_numpy(value, f"'{name}'")
            if cells.ndim > 0:
                _check_shape(name, cells.shape, shape)
            cells = np.require(np.broadcast_to(cells, shape), cell_type, ["C", "A"])
            self._call(lib.cusim_write, _config.encode(name), cells.ctypes.data, cells.nbytes)

    def view(self, name: str, *, compact: bool = False) -> _dlpack.View:
        """A field for `from_dlpack`, with no copy. `compact` packs its rows, as JAX needs."""
        view = POINTER(_library.View)()
        self._call(lib.cusim_lend, _config.encode(name), compact, view)
        return _dlpack.View(view)


def _check_shape(name: str, shape: tuple[int, ...], wanted: tuple[int, ...]) -> None:
    if shape != wanted:
        advice = "; x is the last axis, so it may need transposing" if shape == wanted[::-1] else ""
        raise ConfigError(f"'{name}' has the shape {wanted}, not {shape}{advice}")
