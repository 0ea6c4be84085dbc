"""`cusim show`."""

import io
import re

import h5py
import numpy as np
import pytest
from made_result import make_huge_result, make_result
from numpy.testing import assert_array_equal
from terminal import on_terminal, without_escapes

MODEL = """title = "Decay";
grid = { size = [6, 4]; }; parameters = { k = 0.5; };
fields = { v = { initial = "10 - ix - iy"; units = "m/s"; }; a = { initial = "uniform()"; }; };
update = "v = k * v"; time = { steps = 4; }; output = { every = 2; };
diagnostics = { values = { total = "sum(v)"; }; };
"""
BLOCK = np.arange(120.0).reshape(2, 3, 4, 5)
RAMP = np.arange(100.0)[None, :, None] * np.ones(200)


def numbers(text):
    return np.loadtxt(text.splitlines()[1:-1], ndmin=2)


def test_overview_of_a_real_run(cusim):
    cusim.run(MODEL, "--backend", "reference")
    text = cusim("show", "model.h5").stdout
    for words in ["Decay", "6 x 4", "  v (m/s)\n  a\n", "k = 0.5", "finished", "reference"]:
        assert words in text
    assert "3, from step 0 to 4" in text and "cell/s" in text
    assert re.search(r"v +0.125 +0.625 +0.375 +0.25\n.*\n +total += 9\n", text)


def test_the_config_repeats_a_run(cusim):
    first = cusim.run(MODEL, "-s", "k=0.25", "-s", "grid.size=[5,3]")
    again = cusim.run(cusim("show", "model.h5", "--config").stdout)
    assert first.keys() == again.keys()
    for name in first:
        assert_array_equal(first[name], again[name])


def test_csv_keeps_every_digit_of_the_complete_samples(cusim):
    values = np.random.default_rng(0).normal(size=70000)
    values[:3] = [np.nan, np.inf, 0.1]
    series = {"z": [*values, 5], "a": -values}  # z is a sample ahead, as during a commit
    make_result(cusim.folder / "a.h5", {"u": BLOCK}, series)
    text = cusim("show", "a.h5", "--csv").stdout
    assert text.startswith("step,t,z,a\n") and "\n2,0.1,0.1,-0.1\n" in text
    table = np.loadtxt(io.StringIO(text), delimiter=",", skiprows=1)
    assert_array_equal(table.T, [np.arange(70000), np.arange(70000) / 20, values, -values])


@pytest.mark.parametrize(
    "options, cells",
    [
        ("", BLOCK[1, 1]),
        ("--frame 0 --slice z=2", BLOCK[0, 2]),
        ("--frame -2 --slice y=-1", BLOCK[0, :, -1]),
        ("--slice x=3", BLOCK[1, :, :, 3]),
        ("--slice x=3 --slice y=0", BLOCK[1, None, :, 0, 3]),
    ],
)
def test_small_cuts_are_numbers(cusim, options, cells):
    make_result(cusim.folder / "a.h5", {"first": -BLOCK, "u": BLOCK})
    text = cusim("show", "a.h5", "--field", "u", *options.split()).stdout
    assert_array_equal(numbers(text), cells)
    assert text.endswith(f"diagonal minimum: {0 if '--frame' in options else 60}\n")


def test_the_diagonal_minimum_is_that_of_the_run(cusim):
    cusim.run(MODEL)
    assert cusim("show", "model.h5", "--frame", 0).stdout.endswith("diagonal minimum: 4\n")
    cusim.run(MODEL, "-s", "output.stride=2")
    assert cusim("show", "model.h5", "--frame", 0).stdout.endswith("stored cells: 6\n")


def test_a_checkpoint_is_not_called_damaged(cusim):
    cusim.run(MODEL + "checkpoint = { every = 2; };")
    assert "is a checkpoint" in cusim("show", "model.checkpoint.h5", code=2).stderr


def test_an_uncommitted_frame_is_not_shown(cusim):
    path = make_result(cusim.folder / "a.h5", {"u": BLOCK}, status="running")
    with h5py.File(path, "r+") as file:
        del file["time"]
        file["time"] = [0.0]
    assert "running (or killed), 1 frame" in cusim("show", "a.h5").stdout
    assert_array_equal(numbers(cusim("show", "a.h5", "--field", "u").stdout), BLOCK[0, 1])


@pytest.mark.parametrize(
    "variables, top, bottom",
    [
        ({"COLORTERM": "truecolor"}, "48;2;253;231;37m", "48;2;68;1;84m"),
        ({}, "48;5;226m", "48;5;53m"),
        ({"LC_ALL": "C"}, "48;5;226m", "48;5;53m"),
        ({"NO_COLOR": "1"}, "@@@@", "│    "),
    ],
)
def test_a_map_fits_the_terminal_with_y_upward(cusim, variables, top, bottom):
    make_result(cusim.folder / "a.h5", {"u": RAMP})
    output = on_terminal(cusim, "show", "a.h5", "--range", "20,80", **variables)
    lines, plain = output.splitlines(), without_escapes(output).splitlines()
    assert top in lines[1] and bottom in lines[-5]
    assert len(plain) < 24 and max(map(len, plain)) <= 80
    assert plain[1].split()[0] == "100" and plain[-4].split() == ["0", "x", "200"]
    assert output.isascii() == ("LC_ALL" in variables)
    assert ("\x1b" in output) != ("NO_COLOR" in variables)


def test_a_curve_keeps_a_spike_of_one_cell(cusim):
    line = np.zeros((1, 100000))
    line[0, 50] = 3
    make_result(cusim.folder / "a.h5", {"u": line})
    lines = cusim("show", "a.h5", "--field", "u", env={"LC_ALL": "C"}).stdout.splitlines()
    assert lines[1].split() == ["3", "|*"] and lines[-1] == "min 0, max 3"


def test_one_nan_is_not_averaged_away(cusim):
    cells = RAMP.copy()
    cells[0, 31, 57] = np.nan
    make_result(cusim.folder / "a.h5", {"u": cells})
    assert cusim("show", "a.h5", "--field", "u").stdout.count("?") == 2  # with the key


@pytest.mark.parametrize("shape", [(10**11,), (10**6, 10**6), (10**4, 10**4, 10**4)])
def test_a_field_of_terabytes_is_sampled(cusim, shape):
    make_huge_result(cusim.folder / "a.h5", shape)
    assert "min 7, max 7, in an even sample" in cusim("show", "a.h5", "--field", "u").stdout


def test_text_in_a_file_cannot_steer_the_terminal(cusim):
    make_result(cusim.folder / "a.h5", {"u\x1b": BLOCK}, title="\x1b[2J\x9b 100%s °")
    assert r"\x1b[2J\xc2\x9b 100%s °" in cusim("show", "a.h5").stdout
    assert r"u\x1b at" in cusim("show", "a.h5", "--frame", 0).stdout


def test_text_in_a_config_or_a_name_cannot_steer_the_terminal(cusim):
    text = "\x1b]0;x\x07\x9b\x7f\x08"
    config = cusim.write(
        f"a{text}.cfg",
        f"""title = "{text}\\r\\n"; grid = {{ size = 4; }}; time = {{ steps = 1; }}; # {text}
        fields = {{ u = {{ units = "{text}"; description = "{text}"; }}; }}; update = "u = 1";""",
    )
    result = config.replace(".cfg", ".h5")
    for command in (
        ["run", config, "--backend", "reference"],
        ["run", config, "--backend", "reference"],
        ["check", config],
        ["check", config, "-s", f"update=u = {text}"],
        ["run", "\udc9b\x1b.cfg"],
        ["show", result],
        ["show", result, "--field", "u"],
        ["show", result, "--config"],
    ):
        done = cusim(*command, code=None)
        output = done.stdout + done.stderr
        assert r"\x1b" in output and not set("\x1b\x07\x9b\x7f\x08\ufffd") & set(output), command
    cusim("run", cusim.write("again.cfg", done.stdout), "--backend", "reference")
    with h5py.File(cusim.folder / "again.h5") as file:
        assert file.attrs["title"].decode() == text + "\r\n"


@pytest.mark.parametrize(
    "options, words",
    [
        ("--field temperatrue", "Did you mean temperature?"),
        ("--frame 1", "no frame 1; it has 0 to 0"),
        ("--frame -2", "no frame -2"),
        ("--slice z=0", "no z axis"),
        ("--slice y=100", "0 to 99"),
        ("--slice x=0 --slice y=0", "leave an axis"),
        ("--log --range 0,1", "above zero"),
    ],
)
def test_what_is_not_there_is_named(cusim, options, words):
    make_result(cusim.folder / "a.h5", {"temperature": RAMP})
    assert words in cusim("show", "a.h5", *options.split(), code=2).stderr


def change(name, value):
    def spoil(path):
        with h5py.File(path, "r+") as file:
            place = file.attrs if name == "format_version" else file
            del place[name]
            if value is not None:
                place[name] = value

    return spoil


@pytest.mark.parametrize(
    "spoil, words",
    [
        (lambda path: path.unlink(), "No such file"),
        (lambda path: path.write_text("grid = {};"), "not an HDF5 file"),
        (lambda path: path.write_bytes(path.read_bytes()[:3000]), "truncated"),
        (change("format_version", None), "not a cusim result"),
        (change("format_version", 2), "newer format"),
        (change("time", None), "'time' is missing"),
        (change("time", np.arange(5)), "'step' has the wrong shape"),
        (change("x", np.arange(7)), "'u' does not match"),
        (change("x", np.full(5, np.nan)), "coordinates"),
    ],
)
def test_foreign_and_damaged_files(cusim, spoil, words):
    spoil(make_result(cusim.folder / "a.h5", {"u": BLOCK}))
    message = cusim("show", "a.h5", code=2).stderr
    assert words in message and "a.h5" in message and message.count("\n") == 1
