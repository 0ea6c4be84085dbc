"""Writes format 1 with h5py, so that `show` and `plot` are tested on values that no run gives."""

import h5py
import numpy as np


def make_result(path, fields, series=None, spacing=1.0, origin=0.0, **attributes):
    """Frame n is at step 10 n and t = n / 2; sample n is at step n and t = n / 20."""
    frames, *shape = np.shape(next(iter(fields.values())))
    with h5py.File(path, "w", track_order=True) as file:
        file.attrs["format_version"] = 1
        for name, text in {"status": "finished", "title": "", **attributes}.items():
            file.attrs[name] = np.bytes_(text.encode())
        for name, values in fields.items():
            file[name] = values
        file["time"] = np.arange(frames) / 2
        file["step"] = np.arange(frames) * 10
        for axis, size in zip("xyz", reversed(shape)):
            file[axis] = origin + (np.arange(size) + 0.5) * spacing
        diagnostics = file.create_group("diagnostics", track_order=True)
        samples = 0
        for name, values in (series or {}).items():
            diagnostics[name] = np.asarray(values, float)
            samples = len(values)
        diagnostics["t"] = np.arange(samples) / 20
        diagnostics["step"] = np.arange(samples)
        file.create_group("parameters")
        file.create_group("timing")
    return path


def make_huge_result(path, shape):
    """One frame of 7s that takes no room on disk."""
    make_result(path, {"u": np.zeros([1] * (len(shape) + 1))})
    with h5py.File(path, "r+") as file:
        del file["u"]
        file.create_dataset("u", (1, *shape), "f4", fillvalue=7)
        for axis, size in zip("xyz", reversed(shape)):
            del file[axis]
            file.create_dataset(axis, (size,), "f8", chunks=(1024,))[-1] = size - 1
    return path
