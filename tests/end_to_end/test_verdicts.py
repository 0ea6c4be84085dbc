"""`until` and `expect` give the same verdict however a run is cut up and resumed."""

import shutil

import h5py
import pytest
from jobs import PLAIN, STRIDED, WAVE, assert_same, attributes

# u halves its distance from 1 every 10 steps, so the change of 10 steps is below 0.01 from step 70.
SETTLING = """grid = { size = 4; }; fields = { u = { }; }; update = "u = 1 - (1 - u) * 0.5^0.1";
    diagnostics = { every = 10; values = { change = "u_mean - previous(u_mean)"; }; };
    time = { steps = 500; until = "change < 0.01"; };"""


def run(cusim, *options, **how):
    return cusim("run", cusim.write("model.cfg", WAVE), *PLAIN, *options, **how)


def as_released(cusim):
    """Takes out what cusim 0.1.0 did not record."""
    with h5py.File(cusim.folder / "model.h5", "r+") as file:
        del file.attrs["failure"]
        file.attrs["settings"] = file.attrs["settings"].split(b"diagnostics.every")[0].decode()


@pytest.mark.parametrize("ends", [[31], [39], [31, 32, 40, 69], [70]])
def test_until_is_not_met_over_a_short_interval(cusim, ends):
    whole = cusim.run(SETTLING, *PLAIN, "-o", "model.h5")
    assert whole["step"][-1] == 70
    for number, end in enumerate(ends):
        options = ("--resume" if number else "--force", "-s", f"time.steps={end}")
        assert ("last step before" in cusim("run", "model.cfg", *options).stderr) == (end != 70)
    found = cusim.run(SETTLING, *PLAIN, "--resume")
    scheduled = found["diagnostics/step"] % 10 == 0
    assert found["diagnostics/change"][scheduled].tobytes() == whole["diagnostics/change"].tobytes()


def test_under_until_the_sampling_may_not_change(cusim):
    cusim.run(SETTLING, *PLAIN, "-s", "time.steps=30")
    done = cusim("run", "model.cfg", "--resume", "-s", "diagnostics.every=1", code=2)
    assert "diagnostics.every was 10" in done.stderr
    as_released(cusim)
    assert cusim.run(SETTLING, *PLAIN, "--resume")["step"][-1] == 70


def test_without_until_the_sampling_may_change(cusim):
    run(cusim, "-s", "time.steps=12")
    found = cusim.run(WAVE, *PLAIN, "--resume", "-s", "diagnostics.every=5")
    assert list(found["diagnostics/step"][3:5]) == [12, 15]
    means = found["diagnostics/u_mean"]
    assert found["diagnostics/drift"][4] == means[4] - means[3]


@pytest.mark.parametrize("options", [(), STRIDED])
@pytest.mark.parametrize("failing", ["u_max < previous(u_min)", "max(u^2) < 0"])
def test_a_failed_expectation_stays_failed(cusim, options, failing):
    options = (*options, "--resume", "-s", f'expect=["step == 30", "{failing}"]')
    first = run(cusim, *options, code=3).stderr.splitlines()[-1]
    before = (cusim.folder / "model.h5").read_bytes()
    assert run(cusim, *options, code=3).stderr.splitlines()[-1] == first
    assert (cusim.folder / "model.h5").read_bytes() == before
    assert f'"{failing}" fails at step 30' in cusim("show", "model.h5").stdout


@pytest.mark.parametrize("ranks", [None, 2])
def test_edited_expectations_are_judged(cusim, ranks):
    run(cusim, "-s", "expect=u_max < -9", code=3)
    for condition, code in [
        ("drift == u_mean - previous(u_mean)", 0),
        ("sum(u^2) > 0", 0),
        ("sum(u^2) < 0", 3),
    ]:
        run(cusim, "--resume", "-s", f"expect={condition}", code=code, ranks=ranks)
    run(cusim, "--resume", "-s", "time.steps=31", ranks=ranks)
    assert attributes(cusim)["failure"] == "" and "Failure" not in cusim("show", "model.h5").stdout


def test_edited_expectations_without_a_full_state(cusim):
    run(cusim, *STRIDED)
    for condition, code in [("u_max > -9", 0), ("u_max < -9", 3), ("sum(u^2) > 0", 2)]:
        run(cusim, *STRIDED, "--resume", "-s", f"expect={condition}", code=code)


def test_a_result_without_a_recorded_verdict_is_judged(cusim):
    options = ("--resume", "-s", "expect=max(u^2) < 0")
    run(cusim, *options, code=3)
    as_released(cusim)
    run(cusim, *options, code=3)


def test_a_result_of_format_1_gets_room_for_its_failure(cusim):
    shutil.copytree(cusim.root / "tests/format1", cusim.folder, dirs_exist_ok=True)
    cusim("run", "kept.cfg", *PLAIN, "--resume", "-s", "expect=total < 0", code=3)
    assert "total < 0" in attributes(cusim, "kept.h5")["failure"]


def test_a_resume_that_starts_again_keeps_the_old_frames(cusim):
    run(cusim, *STRIDED)
    with h5py.File(cusim.folder / "model.h5", "r+") as file:
        file.attrs.modify("status", b"running")
    before = cusim.read("model.h5")
    run(cusim, *STRIDED, "--resume", "-s", "time.steps=3")
    assert_same(cusim.read("model.1.h5"), before)
