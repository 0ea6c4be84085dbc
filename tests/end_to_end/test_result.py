"""What `cusim run` writes, where, and how a run ends."""

import os
import shutil

import h5py
import numpy as np
import pytest
from jobs import PLAIN, WAVE, assert_same, attributes, faults, files
from numpy.testing import assert_array_equal

BLOWUP = """
grid = { size = [8]; };
fields = { calm = { }; u = { initial = 1; }; };
update = "u = step == 41 ? 1 / calm : u";
time = { steps = 100000; }; output = { every = 15; }; diagnostics = { every = 2; };
"""


def numbered(size, stride=1, steps=1):
    """Every cell holds its own position, plus a half for each step."""
    index = " + ".join(f"i{a} * {int(np.prod(size[:n]))}" for n, a in enumerate("xyz"[: len(size)]))
    return f"""grid = {{ size = {size}; }}; fields = {{ u = {{ initial = "{index}"; }}; }};
        update = "u = u + 0.5"; time = {{ steps = {steps}; }};
        output = {{ every = 1; stride = {stride}; }};"""


def assert_compact(cusim, found):
    data = sum(values.nbytes for values in found.values())
    assert (cusim.folder / "model.h5").stat().st_size <= 1.1 * data + 2**20 + 2**15 * len(found)


def test_layout_and_attributes(cusim):
    config = WAVE.replace("v = { }", 'v = { units = "µm/s"; description = "speed"; }')
    config = config.replace("steps = 30", "steps = 25; dt = 0.1; start = 2") + 'title = "Wellen ≈";'
    found = cusim.run(config, *PLAIN, "-s", "c=0.05", "-s", "precision=float32")
    assert found["u"].shape == (4, 18, 24) and found["u"].dtype == np.float32
    assert_array_equal(found["step"], [0, 10, 20, 25])
    assert_array_equal(found["diagnostics/step"], [0, 4, 8, 12, 16, 20, 24, 25])
    assert_array_equal(found["time"], 2 + found["step"] * 0.1)
    assert_array_equal(found["diagnostics/t"], 2 + found["diagnostics/step"] * 0.1)
    assert found["step"].dtype == found["diagnostics/step"].dtype == np.int64
    assert found["diagnostics/v_max"][-1] == found["v"][-1].max()
    root = attributes(cusim)
    wanted = {"format_version": 1, "title": "Wellen ≈", "status": "finished", "ranks": 1}
    assert {name: root[name] for name in wanted} == wanted
    assert root["backend"] == "reference" and root["device"] == root["device"].strip() != ""
    assert root["config"].strip() == config.strip() and "c=0.05" in root["overrides"]
    assert root["cusim_version"] in cusim("--version").stdout
    assert attributes(cusim, path="parameters") == {"c": 0.05}
    field = attributes(cusim, path="v")
    assert (field["units"], field["long_name"]) == ("µm/s", "speed")
    timing = attributes(cusim, path="timing")
    phases = [timing[f"{phase}_s"] for phase in ("compile", "update", "reduce", "output")]
    assert min(phases[1:]) > 0 and sum(phases) <= timing["wall_s"]
    assert timing["cell_updates_per_s"] == pytest.approx(24 * 18 * 25 / timing["update_s"])
    with h5py.File(cusim.folder / "model.h5") as file:
        assert [axis[0].name for axis in file["u"].dims] == ["/time", "/y", "/x"]
    assert files(cusim) == {"model.cfg", "model.h5"}


@pytest.mark.parametrize(
    ("size", "stride", "steps", "ranks"),
    [
        ([1], [1], 0, None),
        ([7, 3], [1, 1], 0, None),  # one frame, which must be cut into chunks
        ([5, 4, 3], [9, 9, 9], 2, None),
        ([1200007], [1], 1, None),  # frames of several chunks and pieces, with padding
        ([1200007], [7], 2, 2),
        ([1031, 1033], [1, 1], 2, None),
        ([1031, 1033], [3, 5], 2, None),
        ([601, 907, 3], [1, 1, 2], 1, None),
        ([101, 103, 67], [1, 1, 1], 1, 3),
        ([9, 8, 7], [2, 3, 5], 2, 3),  # one rank keeps no cell
    ],
)
def test_every_cell_lands_in_its_place(cusim, size, stride, steps, ranks):
    found = cusim.run(numbered(size, stride, steps), *PLAIN, ranks=ranks, env=faults())
    kept = tuple(slice(None, None, n) for n in stride[::-1])
    cells = np.arange(np.prod(size)).reshape(size[::-1])[kept]
    assert_array_equal(found["u"], [cells + step / 2 for step in range(steps + 1)])
    assert_array_equal(found["x"], np.arange(0, size[0], stride[0]) + 0.5)
    assert_compact(cusim, found)


def test_definitions_as_output(cusim):
    config = numbered([400, 400], steps=3) + 'definitions = { twice = "2 * u + t"; };'
    found = cusim.run(config, *PLAIN, "-s", 'output.fields=["twice", "u"]', "--verify")
    assert_array_equal(found["twice"], 2 * found["u"] + found["time"][:, None, None])


@pytest.mark.parametrize(("size", "last", "ranks"), [([3], 9000, None), ([120, 100], 8, 2)])
def test_with_until_the_file_grows_and_ends_compact(cusim, size, last, ranks):
    until = ("-s", f"time.until=step >= {last}", "-s", "diagnostics.every=1")
    found = cusim.run(numbered(size, steps=10**12), *PLAIN, *until, ranks=ranks)
    assert_array_equal(found["step"], np.arange(last + 1))
    assert_array_equal(found["diagnostics/u_min"], found["step"] / 2)
    assert_array_equal(
        found["u"] - found["u"][0],
        found["u"] * 0 + (found["step"] / 2).reshape(-1, *[1] * len(size)),
    )
    assert_compact(cusim, found)


def test_until_ends_with_a_frame_or_warns(cusim):
    assert list(cusim.run(WAVE, *PLAIN, "-s", "time.until=step > 10")["step"]) == [0, 10, 12]
    assert list(cusim.run(WAVE, *PLAIN, "-s", "time.until=u_max > 0")["step"]) == [0]
    assert "before" in cusim("run", "model.cfg", *PLAIN, "-s", "time.until=step < 0").stderr


def test_more_parameters_than_hdf5_can_keep_in_order(cusim):
    parameters = "".join(f"p{n} = {n};" for n in range(2**16))
    cusim.run(WAVE.replace("c = 0.1;", "c = 0.1;" + parameters), *PLAIN)
    with h5py.File(cusim.folder / "model.h5") as file:
        assert file["parameters"].attrs["p65535"] == 65535


def test_many_series_and_a_long_config(cusim):
    series = "".join(f's{n} = "u_max + {n}"; ' for n in range(600))
    config = WAVE.replace("values = {", "values = { " + series) + "# remark\n" * 20000
    config = config.replace("c = 0.1;", "c = 0.1;" + "".join(f"p{n} = {n};" for n in range(5000)))
    found = cusim.run(config, *PLAIN)
    assert_array_equal(found["diagnostics/s599"], found["diagnostics/u_max"] + 599)
    assert attributes(cusim)["config"].count("remark") == 20000
    assert attributes(cusim, path="parameters")["p4999"] == 4999
    with h5py.File(cusim.folder / "model.h5") as file:
        series, axis = file["diagnostics/s599"], file["diagnostics/t"]
        assert h5py.h5ds.is_attached(series.id, axis.id, 0)
        assert h5py.h5ds.is_attached(file["v"].id, file["x"].id, 2)
        assert file.id.get_create_plist().get_version()[0] == 0  # of the superblock
    assert_compact(cusim, found)


def test_an_earlier_result_is_kept_with_its_checkpoint(cusim):
    keep = ("-s", "checkpoint.every=100")
    first = cusim.run(WAVE, *PLAIN, *keep)
    cusim.write("model.1.h5", "taken")
    assert "model.2.h5" in cusim("run", "model.cfg", *PLAIN, "-s", "seed=1").stderr
    assert_same(cusim.read("model.2.h5"), first)
    kept = {"model.cfg", "model.h5", "model.1.h5", "model.2.h5", "model.2.checkpoint.h5"}
    assert files(cusim) == kept
    with h5py.File(cusim.folder / "model.h5") as reader:
        assert_same(cusim.run(WAVE, *PLAIN, "--force"), first)
        assert not np.array_equal(reader["u"][0], first["u"][0])
    assert files(cusim) == kept


def test_the_config_is_never_the_output(cusim):
    config = cusim.write("model.cfg", WAVE)
    assert "config itself" in cusim("run", config, "-o", "./model.cfg", "--force", code=2).stderr
    assert files(cusim) == {config} and (cusim.folder / config).read_text() == WAVE


def test_names_folders_and_links(cusim):
    config = cusim.write("model.cfg", WAVE + "checkpoint = { every = 100; };")
    for _ in range(2):
        cusim("run", config, *PLAIN, "-o", "a/b c/F0.03")
    names = {"F0.03", "F0.03.checkpoint.h5", "F0.03_1.h5", "F0.03_1.checkpoint.h5"}
    assert set(os.listdir(cusim.folder / "a/b c")) == names
    (cusim.folder / "model.h5").symlink_to("a/far.h5")
    cusim("run", config, *PLAIN)
    assert (cusim.folder / "model.h5").is_symlink() and "u" in cusim.read("a/far.h5")


@pytest.mark.parametrize("output", ["folder", "new/", "pipe", "model.cfg/out.h5"])
def test_only_a_plain_file_is_replaced(cusim, output):
    (cusim.folder / "folder").mkdir()
    os.mkfifo(cusim.folder / "pipe")
    done = cusim("run", cusim.write("model.cfg", WAVE), *PLAIN, "--force", "-o", output, code=1)
    assert output in done.stderr
    assert files(cusim) == {"folder", "pipe", "model.cfg"} and (cusim.folder / "pipe").is_fifo()


@pytest.mark.parametrize("ranks", [None, 2])
def test_a_run_that_cannot_fit_leaves_nothing(cusim, ranks):
    config = cusim.write("model.cfg", WAVE)
    done = cusim("run", config, *PLAIN, "-s", "time.steps=1e15", ranks=ranks, code=1)
    assert done.stderr.count("cannot write model.h5: it needs") == 1
    cusim("run", config, "-s", "grid.size=[1e7,1e7]", "-o", "new/out.h5", ranks=ranks, code=2)
    assert files(cusim) == {"model.cfg"}


@pytest.mark.parametrize(("options", "ranks"), [(PLAIN, None), (("--backend", "cpu"), 2)])
def test_divergence_ends_the_record_at_the_bad_sample(cusim, options, ranks):
    for resume in ((), ("--resume",)):
        done = cusim(
            "run", cusim.write("model.cfg", BLOWUP), *options, *resume, ranks=ranks, code=3
        )
        assert done.stderr.count("field 'u' holds infinity at step 42") == 1
        found = cusim.read("model.h5")
        assert list(found["step"]) == [0, 15, 30] and found["diagnostics/step"][-1] == 42
        assert attributes(cusim)["status"] == "diverged"
        assert_compact(cusim, found)
    allow = ("-s", "diagnostics.allow_nonfinite=true", "-s", "time.steps=50")
    assert np.isinf(cusim.run(BLOWUP, *PLAIN, "--resume", *allow)["u"][-1]).all()


def test_failed_expectations_are_named_with_their_values(cusim):
    config = numbered([4]) + '\nexpect = ("u_min == 0.5", "u_max == 1", "u_mean < 0");'
    messages = cusim("run", cusim.write("model.cfg", config), *PLAIN, code=3).stderr
    assert "model.cfg:4" in messages and "u_min" not in messages
    assert "u_max = 3.5" in messages and "u_mean = 2" in messages
    assert attributes(cusim)["status"] == "finished"


def test_verify_catches_a_compiler_that_changes_the_arithmetic(cusim):
    config = cusim.write("model.cfg", WAVE.replace("u = u + v", "u = (u + v + 1e9) - 1e9"))
    options = ("--backend", "cpu", "--verify", "--force")
    assert "verified 4 frames" in cusim("run", config, *options).stderr
    flags = "-fassociative-math -fno-signed-zeros -fno-trapping-math -U__GCC_IEC_559"
    script = f'#!/bin/sh\nexec {shutil.which("cc")} "$@" {flags}\n'
    careless = cusim.folder / cusim.write("careless", script)
    careless.chmod(0o755)
    env = {"CC": str(careless), "CUSIM_CACHE_DIR": str(cusim.folder / "cache")}
    messages = cusim("run", config, *options, env=env, code=3).stderr
    assert "--verify failed" in messages and "iy = " in messages and "step 10" in messages
    assert list(cusim.read("model.h5")["step"]) == [0, 10]
    assert "failed --verify" in cusim("run", config, "--resume", "-q").stderr
    found = cusim.read("model.h5")
    cusim("run", config, "-o", "whole.h5")
    assert_same(found, cusim.read("whole.h5"))
    options += ("-s", "update=v = u", "-s", 'definitions={ lost = "(u + 1e9) - 1e9"; }')
    options += ("-s", 'records.seen={ fields = "lost"; every = 7; }')
    assert "the record 'seen'" in cusim("run", config, *options, env=env, code=3).stderr
