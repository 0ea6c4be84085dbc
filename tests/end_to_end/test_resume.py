"""Signals, --max-wall and --resume, and what they leave on disk."""

import os
import resource
import shutil
import signal
import subprocess

import h5py
import pytest
from jobs import (
    PLAIN,
    STRIDED,
    WAVE,
    assert_begins,
    assert_same,
    attributes,
    faults,
    files,
    wait_until,
)

CHECKPOINT = "model.checkpoint.h5"
KEEP = ("-s", "checkpoint.minutes=15")
ENDLESS = ("-s", "time.steps=1e15", "-s", "output.every=1e15")


def run(cusim, *options, **how):
    return cusim("run", cusim.write("model.cfg", WAVE), *options, **how)


def whole_run(cusim, *options):
    run(cusim, "-o", "whole.h5", *PLAIN, *options)
    return cusim.read("whole.h5")


def interrupt(cusim, *options, number=signal.SIGUSR1):
    """Stops a run after its first chunk of steps."""
    return run(cusim, *PLAIN, *options, env=faults(at=1, signal=int(number)), code=75)


def advance(cusim, *options, times=5):
    for _ in range(times):
        interrupt(cusim, "--resume", *options)
    return attributes(cusim, CHECKPOINT)["step"]


def damage(path):
    with h5py.File(path, "r+") as file:
        file["v"][3, 5] += 1e-9


@pytest.mark.parametrize(
    "number", [signal.SIGUSR1, signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGXCPU]
)
def test_a_signal_leaves_a_checkpoint(cusim, number):
    whole = whole_run(cusim)
    assert number.name in interrupt(cusim, number=number).stderr
    assert attributes(cusim)["status"] == "interrupted"
    assert cusim.read(CHECKPOINT)["u"].shape == (18, 24)
    assert "from its checkpoint" in run(cusim, "--resume", "--backend", "cpu").stderr
    assert_same(cusim.read("model.h5"), whole)
    assert attributes(cusim)["backend"] == "cpu"
    assert files(cusim) == {"model.cfg", "model.h5", "whole.h5"}


def test_a_signal_that_also_ended_the_reader_of_a_pipe(cusim):
    reading, writing = os.pipe()
    os.close(reading)
    stop = faults(at=1, signal=int(signal.SIGINT))
    run(cusim, *PLAIN, env=stop, stdout=writing, stderr=writing, code=75)
    os.close(writing)
    assert attributes(cusim)["status"] == "interrupted" and CHECKPOINT in files(cusim)


def test_messages_for_closed_streams_do_not_land_in_the_result(cusim):
    whole = whole_run(cusim)
    closed = {"preexec_fn": lambda: os.closerange(1, 3)}
    run(cusim, *PLAIN, "--verify", "--max-wall", "0.001s", code=75, **closed)
    assert b"bits are equal" not in (cusim.folder / "model.h5").read_bytes()
    run(cusim, *PLAIN, "--resume", **closed)
    assert_same(cusim.read("model.h5"), whole)


@pytest.mark.parametrize("ranks", [None, 2])
def test_a_stop_does_not_wait_for_the_reference_or_skip_its_verdict(cusim, ranks):
    """The one pass reaches the last step, whose frame is due only after resuming."""
    # Each rank's part is too large for a core's cache, and the step cheap, so that fusing pays.
    model = ("-s", "time.steps=2", "-s", "grid.size=[512,2048]", "-s", "boundary=periodic")
    model += ("-s", "update=u = (u[1] + u[0, 1]) / 2")
    options = (*model, "--backend", "cpu", "--threads", "1", "--fuse", "2", "--verify")
    whole = whole_run(cusim, *model)
    stop = faults(at=3, signal=int(signal.SIGUSR1))  # once the kernels are compiled
    assert "verified 1 frame " in run(cusim, *options, env=stop, ranks=ranks, code=75).stderr
    assert attributes(cusim, CHECKPOINT)["step"] == 2
    run(cusim, *options, "--resume")
    assert_same(cusim.read("model.h5"), whole)


def test_a_finished_run_in_a_read_only_folder_is_left_alone(cusim):
    # Without this capability, root heeds permissions too.
    launcher = ["setpriv", "--bounding-set", "-dac_override"] if os.geteuid() == 0 else []
    if subprocess.run([*launcher, "true"], check=False).returncode:
        pytest.skip("root cannot give up its rights here")
    run(cusim, *PLAIN)
    before = (cusim.folder / "model.h5").read_bytes()
    command = [*launcher, cusim.program, "run", "model.cfg", "--resume", *PLAIN, "-s"]
    cusim.folder.chmod(0o555)
    codes = [
        subprocess.run([*command, f"time.steps={steps}"], cwd=cusim.folder, check=False).returncode
        for steps in (30, 31)
    ]
    cusim.folder.chmod(0o755)
    assert codes == [0, 1] and (cusim.folder / "model.h5").read_bytes() == before


def test_stopping_at_every_step_changes_no_bit_and_copies_nothing(cusim):
    options = (*STRIDED, "-s", "time.steps=13")
    whole = whole_run(cusim, *options)
    interrupt(cusim, *options)
    with (cusim.folder / "model.h5").open("rb") as held:
        assert advance(cusim, *options, times=11) == 12
        run(cusim, *PLAIN, *options, "--resume", "--verify")
        assert held.read() == (cusim.folder / "model.h5").read_bytes()
    assert_same(cusim.read("model.h5"), whole)
    timing = attributes(cusim, path="timing")
    assert timing["cell_updates_per_s"] * timing["update_s"] == pytest.approx(24 * 18 * 13)


def test_a_run_with_no_end_in_sight(cusim):
    """It commits samples as it goes, shuts out a second writer, and stops when asked."""
    config = cusim.write("model.cfg", WAVE)
    job = cusim.start("run", config, *PLAIN, *ENDLESS, env={"HDF5_USE_FILE_LOCKING": "TRUE"})
    try:
        wait_until((cusim.folder / "model.h5").exists, job)
        for options in (["--force"], ["--resume"], []):
            assert (
                "another run is writing model.h5" in cusim("run", config, *options, code=1).stderr
            )
        wait_until(lambda: len(cusim.read("model.h5")["diagnostics/t"]) > 1, job)
        assert attributes(cusim)["status"] == "running"
        with h5py.File(cusim.folder / "model.h5"):
            job.terminate()
            assert job.wait(60) == 75
    finally:
        job.kill()
    assert (
        cusim.read("model.h5")["diagnostics/step"][-1] > attributes(cusim, CHECKPOINT)["step"] - 4
    )


def test_max_wall_stops_the_run_but_always_after_some_progress(cusim):
    for step in (1, 2):
        done = run(cusim, *PLAIN, *ENDLESS, "--resume", "--max-wall", "0.01s", code=75)
        assert "--max-wall" in done.stderr and attributes(cusim, CHECKPOINT)["step"] == step


def test_checkpoints_by_wall_time(cusim):
    options = (*PLAIN, *ENDLESS, "-s", "checkpoint.minutes=0.001")
    job = cusim.start("run", cusim.write("model.cfg", WAVE), *options)
    try:
        wait_until((cusim.folder / CHECKPOINT).exists, job)
    finally:
        job.kill()
        job.wait()
    assert attributes(cusim, CHECKPOINT)["step"] > 0


def test_resume_starts_afresh_and_leaves_a_finished_run_alone(cusim):
    run(cusim, *PLAIN, "--resume")
    before = (cusim.folder / "model.h5").read_bytes()
    for options in ([], ["-s", "time.steps=7"]):
        assert "nothing to do" in run(cusim, "--resume", *options).stderr
    assert (cusim.folder / "model.h5").read_bytes() == before


def test_a_run_that_met_its_until_is_not_extended(cusim):
    until = ("-s", "time.until=step > 10", *STRIDED)
    run(cusim, *PLAIN, *until)
    assert "nothing to do" in run(cusim, "--resume", *until, "-s", "time.steps=99").stderr


@pytest.mark.parametrize("options", [(), (*STRIDED, *KEEP), ("-s", "output.fields=[]", *KEEP)])
def test_extending_keeps_the_last_frame(cusim, options):
    whole = whole_run(cusim, *options)
    run(cusim, *PLAIN, *options, "-s", "time.steps=13")
    (cusim.folder / "model.h5").chmod(0o640)
    run(cusim, *PLAIN, *options, "--resume")
    found = cusim.read("model.h5")
    assert list(found["step"]) == [0, 10, 13, 20, 30]
    assert list(found["diagnostics/step"][3:6]) == [12, 13, 16]
    means = found["diagnostics/u_mean"]
    assert found["diagnostics/drift"][5] == means[5] - means[3]  # the scheduled one before
    assert means[-1] == whole["diagnostics/u_mean"][-1]
    assert "time.steps" not in attributes(cusim)["overrides"]
    assert (cusim.folder / "model.h5").stat().st_mode & 0o777 == 0o640
    if options:
        assert attributes(cusim, CHECKPOINT)["step"] == 30


@pytest.mark.parametrize("option", ["output.stride=2", 'output.fields=["u"]'])
def test_extending_needs_a_full_state(cusim, option):
    run(cusim, *PLAIN, "-s", option, "-s", "time.steps=13")
    before = (cusim.folder / "model.h5").read_bytes()
    assert "no full state" in run(cusim, "--resume", "-s", option, code=2).stderr
    assert (cusim.folder / "model.h5").read_bytes() == before


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("c=0.2", "parameters.c"),
        ("grid.size=[24,19]", "grid.size"),
        ("precision=float32", "precision"),
        ("seed=1", "seed"),
        ("time.dt=0.5", "time.dt"),
        ("boundary=periodic", "boundary"),
        ("update=u = 2 * u * c", "update"),
        ("fields.v.initial=1", "fields.v.initial"),
        ("output.stride=2", "output.stride"),
        ("diagnostics.values.drift=u_max", "diagnostics.values.drift"),
    ],
)
def test_a_changed_model_is_refused_by_name(cusim, change, named):
    interrupt(cusim)
    before = (cusim.folder / "model.h5").read_bytes()
    assert named in run(cusim, "--resume", "-s", change, code=2).stderr
    assert (cusim.folder / "model.h5").read_bytes() == before


def test_layout_and_schedule_may_change(cusim):
    whole = whole_run(cusim)
    advance(cusim)
    config = "# a remark\n" + WAVE.replace("u + v", "u+v").replace("c = 0.1", "c = 1e-1")
    found = cusim.run(config, *PLAIN, "--resume", "-s", "output.every=8", "-s", "title=again")
    assert list(found["step"]) == [0, 8, 16, 24, 30]
    assert found["u"][-1].tobytes() == whole["u"][-1].tobytes()
    assert attributes(cusim)["config"].startswith("# a remark")


def test_an_end_before_the_saved_state_is_refused(cusim):
    assert advance(cusim) == 5
    assert "step 5" in run(cusim, "--resume", "-s", "time.steps=4", code=2).stderr
    run(cusim, *PLAIN, "--resume", "-s", "time.steps=5")
    assert list(cusim.read("model.h5")["step"]) == [0, 5]


def test_an_end_that_would_drop_frames_is_refused(cusim):
    advance(cusim, *STRIDED, times=2)
    early = (cusim.folder / CHECKPOINT).read_bytes()
    assert advance(cusim, *STRIDED, times=9) == 11
    cusim.write(CHECKPOINT, early)
    assert "step 10" in run(cusim, *STRIDED, "--resume", "-s", "time.steps=9", code=2).stderr


@pytest.mark.parametrize("options", [(), STRIDED])
@pytest.mark.parametrize("harm", ["cell", "step", "cut", "empty", "foreign"])
def test_a_damaged_checkpoint_is_passed_over(cusim, harm, options):
    options = (*options, "-s", "output.every=2")
    whole = whole_run(cusim, *options, *KEEP)
    advance(cusim, *options, times=3)
    path = cusim.folder / CHECKPOINT
    if harm == "cell":
        damage(path)
    elif harm == "step":
        with h5py.File(path, "r+") as file:
            file.attrs.modify("step", 4)
    elif harm == "foreign":
        shutil.copy(cusim.folder / "whole.checkpoint.h5", path)
    else:
        path.write_bytes(path.read_bytes()[: 4000 if harm == "cut" else 0])
    messages = run(cusim, *PLAIN, *options, "--resume").stderr
    assert "not using the checkpoint" in messages
    assert (
        "again at step 0" if "output.stride=2" in options else "step 2, from its last"
    ) in messages
    assert_same(cusim.read("model.h5"), whole)
    assert ("model.1.h5" in files(cusim)) == ("output.stride=2" in options)


def test_a_damaged_checkpoint_never_costs_a_finished_result(cusim):
    run(cusim, *PLAIN, *STRIDED, *KEEP, "-s", "time.steps=13")
    damage(cusim.folder / CHECKPOINT)
    assert "no full state" in run(cusim, *PLAIN, *STRIDED, *KEEP, "--resume", code=2).stderr
    assert cusim.read("model.h5")["step"][-1] == 13


def test_a_checkpoint_ahead_of_its_result_is_passed_over(cusim):
    whole = whole_run(cusim)
    interrupt(cusim)
    older = (cusim.folder / "model.h5").read_bytes()
    advance(cusim)
    cusim.write("model.h5", older)
    assert "lacks entries" in run(cusim, *PLAIN, "--resume").stderr
    assert_same(cusim.read("model.h5"), whole)


@pytest.mark.parametrize("kind", ["text", "hdf5", "cut"])
def test_a_foreign_or_damaged_result_is_left_alone(cusim, kind):
    path = cusim.folder / "model.h5"
    if kind == "cut":
        interrupt(cusim)
        path.write_bytes(path.read_bytes()[:20000])
    elif kind == "hdf5":
        h5py.File(path, "w").close()
    else:
        path.write_text("notes")
    before = path.read_bytes()
    assert "cannot resume model.h5" in run(cusim, "--resume", code=2).stderr
    assert path.read_bytes() == before


def test_a_compressed_copy_of_a_result_resumes(cusim):
    if not shutil.which("h5repack"):
        pytest.skip("needs h5repack")
    whole = whole_run(cusim)
    advance(cusim)
    repack = ["h5repack", "-f", "u,v:GZIP=1", "model.h5", "packed.h5"]
    subprocess.run(repack, cwd=cusim.folder, check=True)
    (cusim.folder / "packed.h5").replace(cusim.folder / "model.h5")
    run(cusim, *PLAIN, "--resume")
    assert_same(cusim.read("model.h5"), whole)


def test_a_file_system_without_locks_or_reservations(cusim):
    whole = whole_run(cusim)
    interrupt(cusim)
    for option in ("--resume", "--force"):
        assert "cannot lock" in run(cusim, *PLAIN, option, env=faults(no_locks=1)).stderr
        assert_same(cusim.read("model.h5"), whole)


def limit_files_to(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def test_a_file_size_limit_spares_the_earlier_result(cusim):
    whole = whole_run(cusim)
    run(cusim, *PLAIN)
    limit = limit_files_to((cusim.folder / "model.h5").stat().st_size + 2**16)
    for options in (["--resume"], ["--force"], []):
        done = run(cusim, *PLAIN, *options, "-s", "time.steps=3000", preexec_fn=limit, code=1)
        assert "model.h5: File too large" in done.stderr
        assert_same(cusim.read("model.h5"), whole)
        assert files(cusim) == {"model.cfg", "model.h5", "whole.h5"}


def test_a_file_size_limit_met_while_growing(cusim):
    options = ("-s", "grid.size=[100,100]", "-s", "output.every=2", "-s", "time.until=step > 20")
    whole = whole_run(cusim, *options)
    run(cusim, *PLAIN, *options, preexec_fn=limit_files_to(2**20 + 2**19), code=1)
    assert assert_begins(whole, cusim.read("model.h5"))[0] >= 4
    run(cusim, *PLAIN, *options, "--resume")
    assert_same(cusim.read("model.h5"), whole)


@pytest.mark.parametrize("size", ["[24,3]", "[8,7,6]"])
def test_the_rank_count_may_change(cusim, size):
    options = (*PLAIN, *KEEP, "-s", f"grid.size={size}", "-s", "output.stride=2")
    config = cusim.write("model.cfg", WAVE.replace('x = "periodic"', 'all = "periodic"'))
    cusim("run", config, *options, "-o", "whole.h5")
    cusim("run", config, *options, "-s", "time.steps=20", ranks=4)
    done = cusim("run", config, *options, "--resume", "--verify", ranks=3)
    assert done.stderr.count("from its checkpoint") == 1 and attributes(cusim)["ranks"] == 3
    assert_same(cusim.read("model.h5"), cusim.read("whole.h5"))
    assert (
        attributes(cusim, CHECKPOINT)["checksum"]
        == attributes(cusim, "whole.checkpoint.h5")["checksum"]
    )


def test_a_result_and_checkpoint_of_format_1_resume(cusim):
    kept = cusim.root / "tests/format1"
    for use_checkpoint in (True, False):
        shutil.copytree(kept, cusim.folder, dirs_exist_ok=True)
        if not use_checkpoint:
            (cusim.folder / "kept.checkpoint.h5").unlink()
        done = cusim("run", "kept.cfg", "--resume", *PLAIN)
        assert ("from its checkpoint" if use_checkpoint else "from its last frame") in done.stderr
        cusim("run", "kept.cfg", "-o", "whole.h5", "--force", *PLAIN)
        assert_same(cusim.read("kept.h5"), cusim.read("whole.h5"))
