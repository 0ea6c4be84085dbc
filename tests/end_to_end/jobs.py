"""What the tests of kills, resuming and batch jobs share."""

import os
import time
from collections import namedtuple
from pathlib import Path

import h5py
from conftest import PROGRAM

# Noise, a boundary that moves, and previous() both in a series and in a reduction: all that a
# restart can get wrong.
WAVE = """
grid = { size = [24, 18]; };
boundary = { x = "periodic"; y = { value = "t / (9 + t)"; }; };
parameters = { c = 0.1; };
fields = { u = { initial = "uniform()"; }; v = { }; };
update = ("v = 0.9 * v + c * laplacian(u) + (uniform() - 0.5) / 64", "u = u + v");
diagnostics = { every = 4; values = { drift = "u_mean - previous(u_mean)";
                                      risen = "sum(u > previous(u_mean))"; }; };
time = { steps = 30; };
output = { every = 10; };
"""
RECORDS = (
    "-s",
    "points={ pair = { at = ([2.2, 3], [7, 5.9]); }; }",
    "-s",
    """records={ traces = { fields = "u"; every = 1; points = "pair"; };
        row = { fields = "u"; every = 2; from = 3; region = { iy = -2; }; }; }""".replace("\n", ""),
)
STRIDED = ("-s", "output.stride=2")
PLAIN = ("--backend", "reference")  # starts soonest

Call = namedtuple("Call", "name path offset length by_hdf5")


def faults(files="model.", **settings):
    """The environment that preloads tests/faults/faults.c, with its FAULT_ variables."""
    build = Path(os.environ.get("CUSIM_BUILD", PROGRAM.parent))
    return {
        "LD_PRELOAD": str(build / "libfaults.so"),
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        "FAULT_FILES": files,
        **{f"FAULT_{name.upper()}": str(value) for name, value in settings.items()},
    }


def logged_calls(cusim, *arguments, ranks=None, code=0, **settings):
    """Runs the program, and returns the calls by which it changed its files."""
    log = cusim.folder / "calls.log"
    cusim(*arguments, ranks=ranks, code=code, env=faults(log=log, **settings))
    rows = [line.split("\t") for line in log.read_text().splitlines()]
    log.unlink()
    return [Call(name, path, *map(int, numbers)) for name, path, *numbers in rows]


def attributes(cusim, name="model.h5", path="/"):
    with h5py.File(cusim.folder / name) as file:
        return {k: v.decode() if isinstance(v, bytes) else v for k, v in file[path].attrs.items()}


def files(cusim):
    return {path.name for path in cusim.folder.iterdir()}


def assert_same(found, wanted):
    assert found.keys() == wanted.keys()
    for path, values in wanted.items():
        assert found[path].shape == values.shape, path
        assert found[path].tobytes() == values.tobytes(), path


def assert_begins(whole, part):
    """All that `part` shows is right, and no axis is longer than its data. Returns its lengths."""
    assert part.keys() == whole.keys()
    frames, samples = len(part["time"]), len(part["diagnostics/t"])
    assert frames > 0
    for path, values in part.items():
        group, _, name = path.rpartition("/")
        if name.removeprefix("_nc4_non_coord_") in ("x", "y", "z", "point"):
            assert values.tobytes() == whole[path].tobytes(), path
            continue
        entries = len(
            part[{"": "time", "diagnostics": "diagnostics/t"}.get(group, f"{group}/time")]
        )
        assert values.tobytes() == whole[path][: len(values)].tobytes(), path
        assert len(values) >= entries, path
        if name == "step":  # all that came before the last frame is there
            assert entries >= (whole[path] <= part["step"][frames - 1]).sum(), path
    return frames, samples


def wait_until(condition, job):
    deadline = time.monotonic() + 120
    while not condition():
        assert job.poll() is None or condition(), "the run ended first"
        assert time.monotonic() < deadline
        time.sleep(0.01)
