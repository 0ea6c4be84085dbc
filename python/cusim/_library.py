"""cusim.h, for ctypes, which lets go of the GIL for each call."""

from __future__ import annotations

import ctypes
import os
from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    c_bool,
    c_char,
    c_char_p,
    c_double,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint8,
    c_uint16,
    c_uint64,
    c_void_p,
)

from _cusim_command import find_within, nvrtc_folders

from . import _errors

# The versions whose structs these are.
ABI = "0.2"

FIELD, FAMILY = 0, 1
HOST_MEMORY, CUDA_MEMORY = 1, 2
MOST_AXES = 8


class Failure(Structure):
    _fields_ = [("place", c_char * 512), ("message", c_char * 4096)]

    def exception(self, status: int) -> _errors.Error:
        return _errors.for_status(status, _errors.word(self.place, self.message))


class Array(Structure):
    _fields_ = [
        ("name", c_char_p),
        ("cells", c_void_p),
        ("is_float", c_bool),
        ("dimensions", c_int),
        ("shape", c_int64 * 3),
    ]


class Settings(Structure):
    _fields_ = [
        ("overrides", POINTER(c_char_p)),
        ("override_count", c_int),
        ("arrays", POINTER(Array)),
        ("array_count", c_int),
    ]


class Config(Structure):
    _fields_ = [("path", c_char_p), ("text", c_char_p), ("settings", Settings)]


class Options(Structure):
    _fields_ = [
        ("backend", c_char_p),
        ("has_device", c_bool),
        ("device", c_int),
        ("threads", c_int),
        ("fuse", c_int),
        ("tune", c_int),
        ("split", c_int * 3),
    ]


class Progress(Structure):
    _fields_ = [
        ("step", c_int64),
        ("steps", c_int64),
        ("fraction", c_double),
        ("may_end_sooner", c_bool),
        ("cells", c_double),
    ]


OnNote = CFUNCTYPE(None, c_void_p, c_bool, c_char_p, c_char_p)
OnProgress = CFUNCTYPE(None, c_void_p, POINTER(Progress))
OnEnd = CFUNCTYPE(None, c_void_p, POINTER(c_char_p))  # a summary starts with the output's path
WantsStop = CFUNCTYPE(c_int, c_void_p)


class RunOptions(Structure):
    _fields_ = [
        ("output", c_char_p),
        ("resume", c_bool),
        ("force", c_bool),
        ("verify", c_bool),
        ("max_wall", c_double),
        ("spent_seconds", c_double),
        ("context", c_void_p),
        ("on_note", OnNote),
        ("on_progress", OnProgress),
        ("on_end", OnEnd),
        ("wants_stop", WantsStop),
        ("exits_on_stop", c_bool),
    ]


class Series(Structure):
    _fields_ = [("count", c_int), ("names", POINTER(c_char_p)), ("values", POINTER(c_double))]


class Label(Structure):
    _fields_ = [("name", c_char_p), ("units", c_char_p), ("description", c_char_p)]


class Coordinate(Structure):
    _fields_ = [("name", c_char_p), ("axis", c_int), ("values", c_void_p)]


class Record(Structure):
    _fields_ = [
        ("count", c_int64),
        ("steps", c_void_p),
        ("times", c_void_p),
        ("value_count", c_int),
        ("values", POINTER(Label)),
        ("dimensions", c_int),
        ("axes", c_char_p * 3),
        ("shape", c_int64 * 3),
        ("start", c_int64 * 3),
        ("coordinate_count", c_int),
        ("coordinates", Coordinate * 3),
        ("is_float", c_bool),
        ("cells", c_void_p),
    ]


class Info(Structure):
    _fields_ = [
        ("kind", c_int),
        ("is_float", c_bool),
        ("dimensions", c_int),
        ("shape", c_int64 * MOST_AXES),
        ("start", c_int64 * MOST_AXES),
        ("bytes", c_size_t),
    ]


class Tensor(Structure):
    _fields_ = [
        ("data", c_void_p),
        ("memory", c_int32),
        ("device", c_int32),
        ("dimensions", c_int32),
        ("type", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    ]


class View(Structure):
    _fields_ = [("tensor", Tensor), ("owner", c_void_p), ("release", CFUNCTYPE(None, c_void_p))]


def _load() -> ctypes.CDLL:
    """The package's own library, unless it runs from a checkout."""
    own = find_within("cusim", "libcusim.so")
    name = own[0] if own else os.environ.get("CUSIM_LIBRARY", f"libcusim.so.{ABI}")
    try:
        return ctypes.CDLL(name)
    except OSError as cause:
        advice = "install the package with pip, or name the library in CUSIM_LIBRARY"
        raise ImportError(f"cannot load libcusim ({cause}): {advice}") from None


lib = _load()
lib.cusim_version.restype = c_char_p
VERSION: str = lib.cusim_version().decode()
if not VERSION.startswith(f"{ABI}."):
    raise ImportError(f"this package needs libcusim {ABI}, and has found {VERSION}")


def _declare() -> None:
    sim, name, failure = c_void_p, c_char_p, POINTER(Failure)
    config, options = POINTER(Config), POINTER(Options)
    functions: dict[str, tuple[object, ...]] = {  # the result, and then the arguments
        "seek_nvrtc_in": (None, c_char_p),
        "run": (c_int, config, options, POINTER(RunOptions), failure),
        "open": (c_int, config, options, POINTER(sim), failure),
        "close": (None, sim),
        "take_warning": (c_char_p, sim),
        "backend": (c_char_p, sim),
        "gpu": (c_int, sim),
        "step_briefly": (c_int, sim, POINTER(c_int64), failure),
        "wait": (c_int, sim, failure),
        "steps": (c_int64, sim),
        "time": (c_double, sim),
        "set": (c_int, sim, POINTER(Settings), failure),
        "reset": (c_int, sim, failure),
        "sample": (c_int, sim, POINTER(Series), failure),
        "read_record": (c_int, sim, name, POINTER(Record), failure),
        "describe": (c_int, sim, name, POINTER(Info), failure),
        "read": (c_int, sim, name, c_void_p, c_size_t, failure),
        "write": (c_int, sim, name, c_void_p, c_size_t, failure),
        "write_tensor": (c_int, sim, name, POINTER(Tensor), failure),
        "lend": (c_int, sim, name, c_bool, POINTER(POINTER(View)), failure),
        "share": (None, POINTER(View)),
    }
    for suffix, (result, *arguments) in functions.items():
        function = getattr(lib, f"cusim_{suffix}")
        function.restype, function.argtypes = result, arguments


_declare()
_NVRTC_FOLDERS = os.fsencode(":".join(nvrtc_folders()))  # the library keeps no copy
lib.cusim_seek_nvrtc_in(_NVRTC_FOLDERS)
