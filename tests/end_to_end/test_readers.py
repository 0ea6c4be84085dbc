"""Other programs get the right values, axes and times from a result, finished or killed."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import Cusim
from jobs import PLAIN, faults, logged_calls
from numpy.testing import assert_allclose, assert_array_equal


class Result:
    """u = x + 10 y + 100 z + 1000 t, thinned along x. A killed one lacks its last frame."""

    def __init__(self, cusim, dimensions, killed):
        self.path = cusim.folder / "model.h5"
        self.axes = {"z": -3 + 2 * np.arange(3), "y": 2 + np.arange(4) / 4, "x": 1 + np.arange(5)}
        self.axes = dict(list(self.axes.items())[-dimensions:])
        self.times = [1, 2, 3] if killed else [1, 2, 3, 3.5]
        formula = " + ".join(["1000 * t", "x", "10 * y", "100 * z"][: dimensions + 1])
        config = f"""title = "Ramp"; parameters = {{ rate = 1000; }};
            grid = {{ size = {[9, 4, 3][:dimensions]}; spacing = {[0.5, 0.25, 2][:dimensions]};
                      origin = {[1, 2, -3][:dimensions]}; centering = "node"; }};
            fields = {{ u = {{ initial = "{formula}"; units = "°C"; }}; }};
            update = "u = u + rate * dt"; time = {{ start = 1; dt = 0.5; steps = 5; }};
            output = {{ every = 2; stride = {[2, 1, 1][:dimensions]}; }};
            checkpoint = {{ every = 4; }};"""
        command = ("run", cusim.write("model.cfg", config), *PLAIN, "--force")
        calls = logged_calls(cusim, *command)
        if killed:
            renames = [n for n, call in enumerate(calls, 1) if call.name == "rename"]
            cusim(*command, env=faults(at=renames[1], signal=9), code=-signal.SIGKILL)
        mesh = np.meshgrid(self.times, *self.axes.values(), indexing="ij")
        weights = [1000, *[100, 10, 1][-dimensions:]]
        self.u = sum(weight * values for weight, values in zip(weights, mesh))


@pytest.fixture(scope="module", params=[(1, False), (2, False), (3, False), (2, True)], ids=str)
def result(request, tmp_path_factory):
    return Result(Cusim(tmp_path_factory.mktemp("readers")), *request.param)


def test_h5py(result):
    with h5py.File(result.path) as file:
        assert_array_equal(file["u"], result.u)
        for axis, values in zip(file["u"].dims, [result.times, *result.axes.values()]):
            assert_array_equal(axis[0], values)


@pytest.mark.parametrize("engine", ["netcdf4", "h5netcdf"])
def test_xarray(result, engine):
    pytest.importorskip("netCDF4" if engine == "netcdf4" else engine)
    xarray = pytest.importorskip("xarray")
    with xarray.open_dataset(result.path, engine=engine) as data:
        assert data.u.dims == ("time", *result.axes) and data.u.units == "°C"
        assert_array_equal(data.u, result.u)
        for name, values in {"time": result.times, **result.axes}.items():
            assert_array_equal(data[name], values)
        assert data.title == "Ramp" and data.backend == "reference"
        assert data.status == ("finished" if result.times[-1] == 3.5 else "running")
    with xarray.open_dataset(result.path, engine=engine, group="diagnostics") as data:
        assert_array_equal(data.t, result.times)
        assert_array_equal(data.u_max, [frame.max() for frame in result.u])
    if hasattr(xarray, "open_datatree"):
        with xarray.open_datatree(result.path, engine=engine) as tree:
            assert tree["diagnostics"].u_min.dims == ("t",) and tree["parameters"].rate == 1000


def test_netcdf_can_append(result, tmp_path):
    netcdf = pytest.importorskip("netCDF4")
    copy = shutil.copy(result.path, tmp_path)
    with netcdf.Dataset(copy, "a") as data:
        data.createVariable("mine", "f8", ("x",))[:] = 7
    with h5py.File(copy) as file:
        assert_array_equal(file["mine"], [7] * 5)
        assert_array_equal(file["u"], result.u)


def test_ncdump(result):
    if not shutil.which("ncdump"):
        pytest.skip("needs ncdump")
    text = subprocess.check_output(["ncdump", result.path], encoding="utf-8")
    assert f"double u(time, {', '.join(result.axes)})" in text and "phony" not in text
    data = text[text.index("\ndata:") :]
    for name, values in {"u": result.u, "time": result.times, **result.axes}.items():
        numbers = data.split(f"\n {name} =")[1].split(";")[0]
        assert_array_equal([float(word) for word in numbers.split(",")], np.ravel(values))


def test_vtk(result):
    python = os.environ.get("CUSIM_VTK_PYTHON")
    if not python:
        pytest.skip("set CUSIM_VTK_PYTHON to a Python that has vtk 9.7 or later")
    script = Path(__file__).with_name("vtk_dump.py")
    found = json.loads(subprocess.check_output([python, script, result.path]))
    mesh = np.meshgrid(*result.axes.values(), indexing="ij")[::-1]
    assert found.keys() == {"netcdf", "vtkhdf"}
    for reader, seen in found.items():
        assert seen["times"] == result.times, reader
        assert_array_equal(seen["frames"], result.u.reshape(len(result.times), -1), reader)
        points = np.transpose(seen["points"])[: len(mesh)]
        assert_allclose(points, [axis.ravel() for axis in mesh], err_msg=reader)
