"""The Python package's `run` and `open`."""

import pickle
import re

import cusim as package
import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

xarray = pytest.importorskip("xarray")

START = np.random.default_rng(2).random((5, 7)).astype("f4")
BLUR = {
    "grid": {"size": np.array([7, 5]), "spacing": 0.5},
    "parameters": {"k": 0.9},
    "arrays": {"w": np.ones((3, 1)) / 3, "cube": np.arange(8).reshape(2, 2, 2)},
    "fields": {"u": {"initial": START, "units": "K"}},
    "boundary": "periodic",
    "update": "u = k * correlate(u, w) + cube{1, 0, 1}",
    "time": {"steps": 4},
    "output": {"every": 2, "file": None},
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda settings=None, **how: package.run(
        BLUR, settings, backend="reference", **{"output": "a.h5", **how}
    )


@pytest.mark.parametrize("engine", ["netCDF4", "h5netcdf"])
def test_a_result_opens_as_in_xarray(run, engine):
    pytest.importorskip(engine)
    run()
    for group in (None, "diagnostics", "config-arrays"):
        with xarray.open_dataset("a.h5", group=group, engine=engine.lower()) as want:
            xarray.testing.assert_equal(package.open("a.h5", group), want)


def test_a_result_is_lazy_and_labelled(run):
    result = run()
    whole = h5py.File("a.h5")["u"][...]
    assert not result.u.variable._in_memory
    assert_array_equal(result.u[-1, ::-2, [5, 0, -1]], whole[-1, ::-2][:, [5, 0, -1]])
    assert (result.status, result.failure, result.u.units) == ("finished", "", "K")
    assert_array_equal(pickle.loads(pickle.dumps(result)).u, whole)
    assert package.open("a.h5", "parameters").attrs == {"k": 0.9}
    with pytest.raises(package.ConfigError, match="no group 'shots', but .*diagnostics"):
        package.open("a.h5", "shots")
    with pytest.raises(package.ConfigError, match="cannot read b.h5"):
        package.open("b.h5")


def test_only_complete_entries_show(run):
    run().close()
    with h5py.File("a.h5", "r+") as file:
        file["time"].resize((2,))
    assert package.open("a.h5").u.values.shape == (2, 5, 7)


def test_a_dataset_stays_with_its_file(run):
    first, second, third = run(), run({"k": 0}), run({"k": 1}, force=True)
    assert_array_equal(first.u, package.open("a.1.h5").u)
    assert (second.u[-1] == 5).all() and (third.u[-1] > 20).all()


def test_a_closed_dataset_reads_on_from_the_same_file(run):
    with run() as result, package.open("a.h5") as other:
        first, last = result.u[0], other.u[-1]
    assert_array_equal(first, START)
    run(force=True)
    with pytest.raises(package.ConfigError, match="has been replaced"):
        last.load()


def test_the_result_repeats_the_run_from_anywhere(cusim, run, tmp_path):
    want = run({"arrays.w": np.array([[0.25, 0.5, 0.25]])}).u.values
    (tmp_path / "a.h5").rename(tmp_path / "moved.h5")
    config = cusim.write("elsewhere/again.cfg", cusim("show", "moved.h5", "--config").stdout)
    cusim("run", config, "--backend", "reference")
    assert_array_equal(cusim.read("again.h5")["u"], want)


def test_a_repeat_under_the_results_own_name_keeps_its_arrays(cusim, run):
    want = run({"time.steps": 6}).u.values
    arrays = package.open("a.h5", "config-arrays").load()
    config = cusim.write("a.cfg", cusim("show", "a.h5", "--config").stdout)
    cusim("run", config, "--backend", "reference", "-s", "time.steps=2")
    cusim("run", config, "--backend", "reference", "--resume")
    assert_array_equal(package.open("a.h5").u, want)
    xarray.testing.assert_equal(package.open("a.h5", "config-arrays"), arrays)


def test_a_run_resumes_only_from_the_same_arrays(run):
    short = run()
    longer = run({"time.steps": 8}, resume=True)
    assert (short.sizes["time"], longer.sizes["time"]) == (3, 5)
    assert_array_equal(longer.u, run({"time.steps": 8}, output="b.h5").u)
    assert run({"time.steps": 8}, resume=True).run_id == short.run_id
    assert_array_equal(package.open("a.h5", "config-arrays").fields_u_initial, START)
    with pytest.raises(package.ConfigError, match="fields.u.initial"):
        run({"time.steps": 12, "fields.u.initial": START + 1}, resume=True)


@pytest.mark.parametrize("text", ['x"; }; seed = 3; #\n@include "y"\\', "\\x41\t\u202e\x7f é ", ""])
def test_text_is_kept_as_it_is(cusim, run, text):
    assert package.run({**BLUR, "title": text}, output="b.h5", backend="reference").title == text
    assert run({"title": text}).title == text


def test_failures_are_exceptions(run):
    with pytest.raises(package.ConfigError, match="output.file"):
        run(output=None)
    assert run({"output.file": "named.h5"}, output=None).status == "finished"
    with pytest.raises(package.Diverged, match='expect "u_max < 0" fails'):
        run({"expect": "u_max < 0"})
    with pytest.raises(package.MachineError, match="a.h5"):
        run(output="a.h5/below.h5")
    with pytest.warns(package.ConfigWarning, match="'k' is unused") as caught:
        run({"update": "u = u"})
    assert caught[0].filename == __file__


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_manuals_scripts_run(cusim, page):
    text = (cusim.root / page).read_text()
    cusim.write("model.cfg", "".join(re.findall(r"^```cfg\n(.*?)^```", text, re.M | re.S)))
    script = "".join(re.findall(r"^```python\n(.*?)^```", text, re.M | re.S))
    assert "cusim.run" in script and cusim.python(script).stderr == ""


def test_files_may_be_open_in_h5py(run):
    """Where the two share one HDF5 library, as on Debian."""
    first = run().u[-1].values
    with h5py.File("a.h5") as file:
        settings = {"fields.u.initial": {"file": "a.h5", "dataset": "u"}}
        assert_array_equal(run(settings, output="b.h5").u[0], first)
        try:
            assert run({"time.steps": 6}, resume=True).sizes["time"] == 4
        except package.MachineError as error:
            assert "must close it first" in str(error)
        assert_array_equal(file["u"][-1], first)
