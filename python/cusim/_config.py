"""Turns Python's configs, settings and options into the library's.

A dict becomes the text of a config, so that one reader checks both and the result can repeat it.
"""

from __future__ import annotations

import math
import numbers
import operator
import os
import re
from collections.abc import Mapping
from ctypes import c_char_p
from typing import Any, Optional, Union

import numpy as np

from . import _library
from ._dlpack import is_array, to_numpy
from ._errors import ConfigError

Path = Union[str, "os.PathLike[str]"]
Config = Union[Path, Mapping[str, Any]]
Settings = Optional[Mapping[str, Any]]

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_DATA = re.compile(r"(fields\.\w+\.initial|arrays\.\w+|points\.\w+\.at)(\.file)?")
_DEEPEST = 100
_TUNINGS = ("auto", "on", "off")


def encode(text: Path) -> bytes:
    """A name or a path for C, which would end it at a NUL."""
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ConfigError(f"{text!r} holds a NUL character")
    return encoded


def _quote(text: str, path: str) -> str:
    """Escapes all but printable characters. A file's name may have bytes that are not UTF-8."""
    if "\0" in text or re.search("[\ud800-\udc7f\udd00-\udfff]", text):
        raise ConfigError(f"{path} holds a NUL character or a lone surrogate")

    def escape(letter: str) -> str:
        if letter.isprintable():
            return "\\" + letter if letter in '"\\' else letter
        return "".join(f"\\x{byte:02X}" for byte in letter.encode(errors="surrogateescape"))

    return '"' + "".join(map(escape, text)) + '"'


def _check_name(name: object, group: str) -> str:
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise ConfigError(
            f"{name!r} in {group} is not a name, which has ASCII letters, digits and _, "
            "and does not start with a digit"
        )
    return name


def _as_data(file: str, path: str) -> str:
    """Where data may stand, a bare string would be an expression."""
    data = _DATA.fullmatch(path)
    return f"{{ file = {file}; }}" if data and not data[2] else file


class _Writer:
    """Writes values as a config has them, and sets their arrays aside."""

    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}

    def members(self, group: Mapping[str, Any], path: str, depth: int) -> list[str]:
        lines = []
        for key, value in group.items():
            _check_name(key, path or "the config")
            if value is not None:
                lines.append(f"{key} = {self.value(value, f'{path}.{key}'.lstrip('.'), depth)};")
        return lines

    def value(self, value: Any, path: str, depth: int = 0) -> str:
        if depth > _DEEPEST:
            raise ConfigError(f"{path[:80]} is nested more than {_DEEPEST} deep")
        if isinstance(value, os.PathLike):
            return _as_data(_quote(os.fsdecode(value), path), path)
        if isinstance(value, str):
            return _quote(value, path)
        if isinstance(value, (bool, np.bool_)) and _DATA.fullmatch(path.partition("[")[0]):
            return str(int(value))
        if isinstance(value, (bool, np.bool_)):
            return "true" if value else "false"
        if isinstance(value, numbers.Integral):
            return str(int(value))
        if isinstance(value, numbers.Real):
            if not math.isfinite(value):
                raise ConfigError(f"{path} is {value}, but numbers must be finite")
            return repr(float(value))
        if isinstance(value, Mapping):
            return " ".join(["{", *self.members(value, path, depth + 1), "}"])
        if isinstance(value, (list, tuple, range)):
            items = [self.value(item, f"{path}[{i}]", depth + 1) for i, item in enumerate(value)]
            return f"[{', '.join(items)}]"
        if isinstance(value, np.ndarray) and value.dtype.kind in "UO":
            return self.value(value.tolist(), path, depth + 1)
        if is_array(value):
            return self.array(to_numpy(value, path), path, depth)
        raise ConfigError(f"{path} cannot be of the type {type(value).__name__}")

    def array(self, array: np.ndarray, path: str, depth: int) -> str:
        data = _DATA.fullmatch(path)
        if not data or array.ndim == 0:
            return self.value(array.tolist(), path, depth)
        if array.ndim > 3:
            raise ConfigError(f"{path} has the shape {array.shape}, but data has 1 to 3 axes")
        name = data[1].replace(".", "_")
        own_type = np.float32 if array.dtype == np.float32 else np.float64
        self.arrays[name] = np.require(array, own_type, ["C", "A"])
        return _as_data(f'"<{name}>"', path)

    def settings(self, settings: Settings) -> _library.Settings:
        if not isinstance(settings, (Mapping, type(None))):
            raise ConfigError('settings are a dict, such as {"D": 0.5, "time.end": 10}')
        lines = []
        for path, value in (settings or {}).items():
            for part in path.split(".") if isinstance(path, str) else [path]:
                _check_name(part, "the settings")
            lines.append(f"{path}={self.value(value, path)}".encode())
        arrays = [
            _library.Array(name.encode(), a.ctypes.data, a.itemsize == 4, a.ndim, a.shape)
            for name, a in self.arrays.items()
        ]
        result = _library.Settings(
            (c_char_p * len(lines))(*lines),
            len(lines),
            (_library.Array * len(arrays))(*arrays),
            len(arrays),
        )
        result.owner = self  # of the cells
        return result


def make_settings(settings: Settings) -> _library.Settings:
    return _Writer().settings(settings)


def make_config(config: Config, settings: Settings) -> _library.Config:
    writer, result = _Writer(), _library.Config()
    if isinstance(config, Mapping):
        result.text = "".join(f"{line}\n" for line in writer.members(config, "", 0)).encode()
    elif isinstance(config, (str, os.PathLike)):
        result.path = encode(config)
    else:
        raise ConfigError(f"a config is a path or a dict, not of the type {type(config).__name__}")
    result.settings = result.owner = writer.settings(settings)
    return result


def _count(name: str, value: int | None, least: int) -> int:
    if value is None:
        return 0
    if not least <= operator.index(value) < 2**31:
        raise ConfigError(f"`{name}` cannot be {value}")
    return operator.index(value)


def make_options(
    backend: str, device: int | None, threads: int | None, fuse: int | None, tune: str
) -> _library.Options:
    if tune not in _TUNINGS:
        raise ConfigError(f"`tune` needs auto, on or off, not {tune!r}")
    return _library.Options(
        backend=encode(backend),
        has_device=device is not None,
        device=_count("device", device, 0),
        threads=_count("threads", threads, 1),
        fuse=_count("fuse", fuse, 1),
        tune=_TUNINGS.index(tune),
    )
