"""Other programs beside a run: what they do to its result, and what it does to their files."""

import os
import shutil
import signal

import h5py
import numpy as np
import pytest
from jobs import PLAIN, STRIDED, WAVE, assert_same, attributes, faults, files, wait_until
from numpy.testing import assert_array_equal

CHECKPOINT = "model.checkpoint.h5"
ENDLESS = ("-s", "time.steps=1e8", "-s", "output.every=1e8", "-s", "diagnostics.every=1000")


def run(cusim, *options, **how):
    return cusim("run", cusim.write("model.cfg", WAVE), *PLAIN, *options, **how)


@pytest.fixture
def live(cusim):
    """Starts a run that never ends by itself, and gives its job and its result's path."""
    jobs = []

    def start(*options, **how):
        path = cusim.folder / "model.h5"
        with (cusim.folder / "log").open("w") as log:
            config = cusim.write("model.cfg", WAVE)
            jobs.append(cusim.start("run", config, *PLAIN, *ENDLESS, *options, stderr=log, **how))
        wait_until(path.exists, jobs[-1])
        return jobs[-1], path

    yield start
    for job in jobs:
        job.terminate()
        job.wait(60)


def log(cusim):
    return (cusim.folder / "log").read_text()


@pytest.mark.parametrize("ranks", [None, 2])
def test_writers_are_locked_out_and_others_do_no_harm(cusim, live, ranks):
    job, path = live(ranks=ranks)
    with pytest.raises(OSError, match="lock"):
        h5py.File(path, "r+")
    path.touch()
    path.chmod(0o600)
    os.link(path, cusim.folder / "link.h5")
    shutil.copy(path, cusim.folder / "copy.h5")
    assert len(cusim.read("model.h5")["time"]) == 1
    job.send_signal(signal.SIGUSR1)
    assert job.wait(60) == 75, log(cusim)


def test_a_result_that_is_open_for_writing_is_not_resumed(cusim):
    run(cusim, "-s", "time.steps=20")
    with h5py.File(cusim.folder / "model.h5", "r+"):
        assert "another program has model.h5 open" in run(cusim, "--resume", code=1).stderr
    run(cusim, "--resume")


def replace(path):
    path.with_name("other").write_text("mine")
    path.with_name("other").replace(path)


def annotate(path):
    with h5py.File(path, "r+", locking=False) as file:
        file.attrs["note"] = 7


@pytest.mark.parametrize(
    ("harm", "words", "ranks"),
    [
        (os.unlink, "deleted", None),
        (replace, "replaced", 2),
        (lambda path: os.truncate(path, 0), "written to", None),
        (annotate, "written to", 2),
    ],
)
def test_harm_ends_the_run_with_a_checkpoint(cusim, live, harm, words, ranks):
    job, path = live(ranks=ranks)
    harm(path)
    left = path.read_bytes() if path.exists() else None
    assert job.wait(60) == 1
    assert log(cusim).count(f"model.h5 was {words}") == 1
    assert cusim.read(CHECKPOINT)["u"].shape == (18, 24)
    assert (path.read_bytes() if path.exists() else None) == left


def test_without_locks_a_writer_is_noticed_and_both_keep_their_work(cusim, live):
    job, path = live(*STRIDED, "-s", "checkpoint.every=8", env=faults(no_locks=1))
    wait_until((cusim.folder / CHECKPOINT).exists, job)
    job.send_signal(signal.SIGSTOP)
    os.waitpid(job.pid, os.WUNTRACED)
    with h5py.File(path, "r+") as file:
        file["mine"] = [1, 2]
    job.send_signal(signal.SIGCONT)
    assert job.wait(60) == 1
    assert "model.checkpoint.1.h5" in files(cusim)


def test_a_change_in_place_is_noticed_without_the_time_of_change(cusim, live):
    job, path = live(env=faults(no_locks=1))
    size = path.stat().st_size
    with h5py.File(path, "r+") as file:
        file.attrs.modify("ranks", 5)
    assert path.stat().st_size == size and job.wait(60) == 1
    assert attributes(cusim)["ranks"] == 5


def test_growing_does_not_bring_a_deleted_result_back(cusim, live):
    job, path = live("-s", "diagnostics.every=1", "-s", "time.until=step < 0")
    path.unlink()
    assert job.wait(60) == 1
    assert files(cusim) == {"model.cfg", "log", CHECKPOINT}


def test_a_result_that_was_moved_resumes_once_it_is_back(cusim, live):
    job, path = live(*STRIDED)
    moved = path.rename(cusim.folder / "moved.h5")
    assert job.wait(60) == 1
    moved.rename(path)
    end = ("-s", f"time.steps={attributes(cusim, CHECKPOINT)['step'] + 5}")
    assert "from its checkpoint" in run(cusim, *STRIDED, *ENDLESS, *end, "--resume").stderr
    steps = cusim.read("model.h5")["diagnostics/step"]
    assert_array_equal(steps[:-1], 1000 * np.arange(len(steps) - 1))


def test_a_copy_keeps_what_users_have_added(cusim):
    run(cusim, "-s", "time.steps=10", "-s", "fields.v.units=m")
    path = cusim.folder / "model.h5"
    with h5py.File(path, "r+") as file:
        peak = file.create_dataset("analysis/deep/peak", data=np.arange(24.0), compression="gzip")
        peak.dims[0].attach_scale(file["x"])
        peak.attrs.update({f"n{n}": n for n in range(20)}, units="K", of=file["u"].ref)
        file["analysis/loop"], file["alias"] = file["analysis"], file["diagnostics"]
        file["soft"], file["far"] = h5py.SoftLink("/none"), h5py.ExternalLink("none.h5", "/a")
        file["table"], file["diagnostics/fit"], file["words"] = np.eye(3), [0.5], ["a", "bc"]
        file["pair"] = np.dtype([("a", "i4"), ("b", "f8")])
        file.create_dataset("pairs", data=np.ones(2, file["pair"].dtype), dtype=file["pair"])
        file.create_dataset("refs", data=[file["v"].ref, peak.ref], dtype=h5py.ref_dtype)
        file.attrs.update(note="mine", title="Mine", empty=h5py.Empty("f4"), big=np.arange(3e4))
        file.attrs["corner"] = file["u"].regionref[0, :2, :3]
        file["time"].attrs["units"], file["u"].attrs["checked"] = "s", 1
        file["parameters"].attrs["solver"] = "explicit"
    for steps in (20, 30):
        run(cusim, "--resume", "-s", f"time.steps={steps}")
    with h5py.File(path) as file:
        peak = file["analysis/deep/peak"]
        assert_array_equal(peak, np.arange(24))
        assert peak.compression == "gzip" and peak.attrs["n19"] == 19 and peak.attrs["units"] == "K"
        assert file[peak.attrs["of"]] == file["u"] and len(file["u"]) == 4
        for dataset, axis in ((peak, 0), (file["u"], 2)):
            assert h5py.h5ds.is_attached(dataset.id, file["x"].id, axis)
        assert file["analysis/loop"] == file["analysis"] and file["alias"] == file["diagnostics"]
        assert file.get("soft", getlink=True).path == "/none"
        assert file.get("far", getlink=True).filename == "none.h5"
        assert list(file["words"]) == [b"a", b"bc"] and list(file["diagnostics/fit"]) == [0.5]
        assert file["pairs"][1]["b"] == 1 and file["pair"].dtype.names == ("a", "b")
        assert [file[reference] for reference in file["refs"]] == [file["v"], peak]
        assert_array_equal(file["u"][file.attrs["corner"]], file["u"][:1, :2, :3])
        assert (file.attrs["note"], file.attrs["title"]) == ("mine", "Mine")
        assert isinstance(file.attrs["empty"], h5py.Empty) and file.attrs["big"][-1] == 29999
        assert file["time"].attrs["units"] == "s" and file["u"].attrs["checked"] == 1
        assert file["parameters"].attrs["solver"] == "explicit"
        assert "units" not in file["v"].attrs  # the config's own, which it has dropped
        assert file.id.get_create_plist().get_version()[0] == 0
    assert "finished, 4 frames" in cusim("show", "model.h5").stdout


def test_a_netcdf_variable_keeps_its_dimensions(cusim):
    netcdf = pytest.importorskip("netCDF4")
    run(cusim, "-s", "time.steps=10")
    with netcdf.Dataset(cusim.folder / "model.h5", "a") as data:
        data.createDimension("band", 3)
        data.createVariable("mine", "f8", ("band", "x"))[:] = 7
        data["u"].units = "K"
    run(cusim, "--resume")
    with netcdf.Dataset(cusim.folder / "model.h5") as data:
        assert data["mine"].dimensions == ("band", "x") and (data["mine"][:] == 7).all()
        assert data["u"].dimensions == ("time", "y", "x") and data["u"].shape == (4, 18, 24)
        assert data["u"].units == "K"


def test_files_with_the_names_that_a_run_uses_survive(cusim):
    run(cusim, "-o", "other.h5", "-s", "checkpoint.every=100")
    foreign = (cusim.folder / "other.checkpoint.h5").read_bytes()
    cusim.write(CHECKPOINT, foreign)
    cusim.write("model.h5.tmp", "my draft")
    for options in ([], [], ["--force"], ["--resume", "-s", "time.steps=40"]):
        run(cusim, *options)
        assert (cusim.folder / CHECKPOINT).read_bytes() == foreign
    assert (cusim.folder / "model.h5.tmp.1.h5").read_text() == "my draft"
    cusim.write("model.h5.lock", "my notes")
    assert "model.checkpoint.1.h5" in run(cusim, "--force", "-s", "checkpoint.every=7").stderr
    assert (cusim.folder / "model.checkpoint.1.h5").read_bytes() == foreign
    assert (cusim.folder / "model.h5.lock").read_text() == "my notes"
    run(cusim, "--force")
    assert CHECKPOINT not in files(cusim)  # that one went with the result that was replaced


def test_setting_aside_takes_no_name_that_means_something(cusim):
    cusim.write("F=0_1.checkpoint.h5", "taken")
    for _ in range(2):
        run(cusim, "-o", "F=0.h5")
    assert files(cusim) == {"model.cfg", "F=0.h5", "F=0_1.checkpoint.h5", "F=0_2.h5"}


def test_force_spares_what_the_run_reads(cusim):
    run(cusim, "-s", "checkpoint.every=100")
    before = cusim.read("model.h5")
    (cusim.folder / "link.h5").symlink_to("model.h5")
    for name in ("link.h5", CHECKPOINT):
        start = ("-s", f'fields.u.initial={{ file = "{name}"; dataset = "u"; }}')
        assert f"would replace {name}" in run(cusim, *start, "--force", code=2).stderr
    outer = cusim.write("outer.cfg", '@include "model.cfg"\n')
    assert "part of the config" in cusim("run", outer, "-o", "model.cfg", code=2).stderr
    assert_same(cusim.read("model.h5"), before)
    run(cusim, *start)
    assert_array_equal(cusim.read("model.h5")["u"][0], before["u"][-1])
    assert_same(cusim.read("model.1.h5"), before)


def test_force_spares_what_the_run_reads_through_another_file(cusim):
    run(cusim)
    before = cusim.read("model.h5")
    frames = before["u"].shape
    (cusim.folder / "views").mkdir()
    with h5py.File(cusim.folder / "views/near.h5", "w") as file:
        file["linked"] = h5py.ExternalLink("../model.h5", "u")
        file["root"] = h5py.ExternalLink("../model.h5", "/")
        layout = h5py.VirtualLayout(frames, float)
        layout[...] = h5py.VirtualSource("../model.h5", "u", frames)
        file.create_virtual_dataset("virtual", layout)
        file.create_dataset("raw", frames, float, external=[("model.h5", 0, h5py.h5f.UNLIMITED)])
        file["own"] = before["u"]
    with h5py.File(cusim.folder / "far.h5", "w") as file:
        file["near"] = h5py.ExternalLink("views/near.h5", "/")

    def start(name):
        return "--force", "-s", f'fields.u.initial={{ file = "far.h5"; dataset = "near/{name}"; }}'

    for name in ("linked", "root/u", "virtual", "raw"):
        assert "model.h5, which this run reads by way of" in run(cusim, *start(name), code=2).stderr
    assert_same(cusim.read("model.h5"), before)
    run(cusim, *start("own"))
