"""A kill, or a full disk, at each call that changes a file: nothing is lost, and resuming is exact.

With CUSIM_TEST_EVERY_CALL set, no call is passed over and every wreck is resumed.
"""

import os
import shutil
import signal

import pytest
from jobs import (
    PLAIN,
    RECORDS,
    STRIDED,
    WAVE,
    assert_begins,
    assert_same,
    attributes,
    faults,
    files,
    logged_calls,
)

CHECKPOINT = "model.checkpoint.h5"
THOROUGH = "CUSIM_TEST_EVERY_CALL" in os.environ

# Few series, because each adds the same calls again.
SMALL = """
grid = { size = [12, 9]; }; boundary = "periodic";
fields = { u = { initial = "uniform()"; }; };
update = "u = (u[1] + u[0, -1] + uniform()) / 3";
time = { steps = 9; }; output = { every = 3; }; diagnostics = { every = 2; };
"""
# Frames of 700 kB, so that room for 2 grows to 4, and is then trimmed to 3.
GROWING = ("-s", "grid.size=[350,250]", "-s", "time.until=step >= 2", "-s", "output.every=1")
GROWING += ("-s", "fields.u.initial=ix + iy", "-s", "update=u = u + 1")
GROWING += ("-s", "records.most={ every = 1; stride = [1, 9]; }")

# Scalars, and a step that is held across frames and checkpoints and cut short for samples.
VARYING = ("-s", "scalars={ s = 1; n = 0; }", "-s", "diagnostics={ interval = 0.7; }")
VARYING += ("-s", 'update=("u = u[1] / s + dt * t + n", "s, n = 1 + mean(u), n + 1")')
VARYING += ("-s", 'time={ dt = "1 / (3 + max(u) / s)"; dt_every = 4; end = 2.1; }')

# The options of a run, and what was done before it.
SCENES = {
    "frames": ((*RECORDS, "-s", "checkpoint.every=7"), None),
    "checkpoints": ((*STRIDED, "-s", "checkpoint.every=4"), None),
    "growing": (GROWING, None),
    "extending": ((), "finished"),
    "rewinding": ((*STRIDED, *RECORDS, "-s", "checkpoint.every=4"), "killed"),
    "varying": ((*VARYING, *RECORDS, "-s", "checkpoint.every=7"), None),
}


class Scene:
    def __init__(self, cusim, name):
        options, before = SCENES[name]
        self.cusim = cusim
        self.command = ("run", cusim.write("wave.cfg", SMALL), "-o", "model.h5", "--resume")
        self.command += (*PLAIN, *options)
        self.saved = cusim.folder / "saved"
        self.saved.mkdir()
        if before == "finished":
            cusim(*self.command, "-s", "time.steps=5")
        elif before == "killed":  # as the second checkpoint is about to replace the first
            calls = logged_calls(cusim, *self.command)
            renames = [n for n, c in enumerate(calls, 1) if c[:2] == ("rename", CHECKPOINT)]
            self.restore()
            cusim(*self.command, env=faults(at=renames[1], signal=9), code=-signal.SIGKILL)
        for path in cusim.folder.glob("model.*"):
            shutil.copy(path, self.saved)
        self.calls = logged_calls(cusim, *self.command)
        self.whole = cusim.read("model.h5")
        self.files = files(cusim)
        self.resumed = set()

    def restore(self):
        for path in self.cusim.folder.glob("model.*"):
            path.unlink()
        shutil.copytree(self.saved, self.cusim.folder, dirs_exist_ok=True)

    def points(self, every=1):
        """Numbers of calls. Nobody reads the draft of a result, so only some writes to it count."""
        for number, call in enumerate(self.calls, 1):
            hidden = call.path == "model.h5.tmp" and "write" in call.name
            closing = call.name == "ftruncate" or (call.by_hdf5 and call.offset == 0)
            if THOROUGH or closing or number % (29 if hidden else every) == 0:
                yield number

    def check_wreck(self):
        """Reads the files and resumes them. Returns how many frames and samples they showed."""
        cusim, counts = self.cusim, (0, 0)
        looks = sorted(files(cusim))
        if CHECKPOINT in looks:
            looks.append(cusim.read(CHECKPOINT)["u"].tobytes())
        if "model.h5" in looks:
            part, facts = cusim.read("model.h5"), attributes(cusim)
            counts = assert_begins(self.whole, part)
            assert attributes(cusim, path="VTKHDF/Steps")["NSteps"] <= counts[0]
            if facts["status"] != "running":
                assert facts["status"] == "finished"
                assert part["step"][-1] in (facts["planned_steps"], self.whole["step"][-1])
            looks += [facts["status"], *(values.size for values in part.values())]
        if THOROUGH or tuple(looks) not in self.resumed:  # many wrecks look alike
            self.resumed.add(tuple(looks))
            cusim(*self.command, env=faults())
            assert_same(cusim.read("model.h5"), self.whole)
            assert attributes(cusim)["status"] == "finished"
            afresh = "model.1.h5" in files(cusim)  # as it does if the wreck had no full state
            assert files(cusim) - {"model.1.h5"} == self.files
            assert not afresh or (CHECKPOINT not in looks and STRIDED[1] in self.command)
        return counts


@pytest.mark.parametrize("name", SCENES)
def test_a_kill_before_each_call(cusim, name):
    scene = Scene(cusim, name)
    seen = []
    for number in scene.points(every=5 if name == "varying" else 1):
        scene.restore()
        done = cusim(*scene.command, env=faults(at=number, signal=9), code=None)
        assert done.returncode == -signal.SIGKILL, done.stderr
        seen.append(scene.check_wreck())
    assert len(set(seen)) > 2
    if name != "rewinding":  # which computes the entries past its checkpoint again
        assert [frames for frames, _ in seen] == sorted(frames for frames, _ in seen)


@pytest.mark.parametrize("name", ["checkpoints", "growing", "extending"])
def test_a_disk_that_fills_up(cusim, name):
    scene = Scene(cusim, name)
    failures = 0
    for number in scene.points(every=7):
        scene.restore()
        done = cusim(*scene.command, env=faults(at=number), code=None)
        if done.returncode != 0:
            assert done.returncode == 1, done.stderr
            assert "model." in done.stderr and "No space left" in done.stderr
            failures += 1
        assert not [name for name in files(cusim) if name.endswith((".tmp", ".lock"))]
        scene.check_wreck()
    assert failures > 3


def test_no_write_to_a_live_file_can_tear(cusim):
    """A kill can cut a write between two pages, so HDF5's own must each lie within one."""
    series = "".join(f's{n} = "u_max + {n}"; ' for n in range(300))
    config = WAVE.replace("values = {", "values = { " + series)
    config = config.replace("v = { }", f'v = {{ description = "{"long " * 1500}"; }}')
    config += f'title = "{"t" * 3000}"; checkpoint = {{ every = 12; }};'
    calls = logged_calls(cusim, "run", cusim.write("model.cfg", config), *PLAIN, *RECORDS)
    live = [call for call in calls if call.path == "model.h5" and call.by_hdf5]
    assert len(live) > 300
    for call in live:
        assert "write" in call.name and call.offset % 4096 + call.length <= 4096, call


def test_data_is_on_disk_before_it_is_shown(cusim):
    config = cusim.write("model.cfg", WAVE + "checkpoint = { every = 12; };")
    unsynced = set()
    for call in logged_calls(cusim, "run", config, *PLAIN, *RECORDS):
        if call.name == "fdatasync":
            unsynced.discard(call.path)
        elif call.name == "rename":
            assert call.path + ".tmp" not in unsynced
        elif "write" in call.name and (call.path.endswith(".tmp") or not call.by_hdf5):
            unsynced.add(call.path)
        elif call.path == "model.h5":
            assert call.path not in unsynced
    assert not unsynced
