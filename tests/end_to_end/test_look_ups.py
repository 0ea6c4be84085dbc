"""Entries of arrays, and interpolation between them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

RANDOM = np.random.default_rng(1)


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_look_ups_of_every_kind(cusim, precision):
    line, block = RANDOM.random(50), RANDOM.random((3, 9, 40))
    np.save(cusim.folder / "block.npy", block)
    np.savetxt(cusim.folder / "column.txt", line)
    np.savetxt(cusim.folder / "row.txt", line[None])
    wanted = {
        "column{ix}": line[:37],
        "row{ix}[3]": np.roll(line[:37], -3),
        "row{ix - 1}": np.r_[np.nan, line[:36]],
        "column{step} + row{2 * t}": line[2] + line[4],
        "block{step, iy, ix}": block[2, :, :37],
        "block{kind > 1, 8 - iy, kind + 1}": None,
        "column{kind}": None,
        "column{sqrt(kind - 99)}": np.nan,
        "column{1e30 * (kind + 2.25)}": np.nan,
        "squares{ix / 2}": np.rint(np.arange(37) / 2) ** 2,
    }
    fields = "".join(f"f{i} = {{ }};" for i in range(len(wanted)))
    update = ", ".join(f'"f{i} = {e}"' for i, e in enumerate(wanted))
    config = f"""grid = {{ size = [37, 9]; }}; boundary = "periodic"; precision = "{precision}";
        arrays = {{ column = {{ file = "column.txt"; }}; row = {{ file = "row.txt"; }};
            block = {{ file = "block.npy"; }}; squares = {{ size = 19; value = "ix^2"; }}; }};
        fields = {{ kind = {{ initial = "ix / 2 - 1"; }}; {fields} }}; update = ({update});
        time = {{ steps = 3; }}; diagnostics = {{ allow_nonfinite = true; }};"""
    kind = np.arange(37) / 2 - 1
    nearest = np.rint(kind).astype(int)
    wanted["column{kind}"] = np.where(nearest < 0, np.nan, line[nearest])
    picked = block[1 * (kind > 1), :, np.rint(kind + 1).astype(int)]
    wanted["block{kind > 1, 8 - iy, kind + 1}"] = picked.T[::-1]
    for backend in ("reference", "cpu"):
        out = cusim.run(config, "--force", f"--backend={backend}")
        for i, right in enumerate(wanted.values()):
            assert_array_equal(out[f"f{i}"][-1], np.broadcast_to(right, (9, 37)).astype(precision))


def test_interp(cusim):
    block = RANDOM.random((2, 3, 4))
    np.save(cusim.folder / "block.npy", block)
    config = """grid = { size = [12, 8]; }; time = { steps = 0; };
        arrays = { block = { file = "block.npy"; }; deep = { size = [1, 1, 3]; value = "iz"; };
                   w = [1, 5, 2]; one = [7]; };
        parameters = { k = "interp(w, 0.25) + interp(w, 9) * interp(deep, 1, 0, 0)"; };
        fields = { u = { initial = "interp(block, 0.3, iy/2 - 1, 0.4*ix - 0.5)"; };
                   v = { initial = "interp(w, ix/4 - 0.5) + k * interp(one, x)"; }; };"""
    out = cusim.run(config)
    ix, iy = np.meshgrid(np.arange(12), np.arange(8))
    places = [0.3 + 0 * ix, iy / 2 - 1, 0.4 * ix - 0.5]
    assert_allclose(out["u"][0], ndimage.map_coordinates(block, places, order=1, mode="nearest"))
    assert_allclose(out["v"][0], np.interp(ix / 4 - 0.5, range(3), [1, 5, 2]) + 28)


def test_an_arrays_values_are_not_in_the_source(cusim):
    config = """grid = { size = [64, 64]; }; boundary = "zero"; time = { steps = 100; };
        arrays = { eps = [1, %s]; wave = { size = 100; value = "sin(%s * ix)"; }; };
        fields = { u = { }; kind = { initial = "x > 9"; }; };
        update = "u = u + 0.1 * laplacian(u) / eps{kind} + wave{step}";"""
    first, second = (
        cusim("check", cusim.write("a.cfg", config % (n, n)), "--emit=c").stdout for n in (2, 3)
    )
    assert first == second and "at->clock[0]" in first


@pytest.mark.parametrize(
    ("source", "blamed"),
    [
        ("pulse{step}", "At step 3 an index of the array 'pulse' is 3"),
        ("pulse{2 - t}", "At step 3 an index of the array 'pulse' is -1"),
        ("rows{step, ix}", "At step 2 an index of the array 'rows' is 2"),
        (
            "(step < 3 ? pulse{step} : 0) + sqrt(4 - step + 0*u)",
            "(x = 0.5)\nIf the model is unstable",
        ),
    ],
)
def test_an_array_that_runs_out_is_named(cusim, source, blamed):
    config = f"""grid = {{ size = 2; }}; arrays = {{ pulse = [1, 2, 3]; rows = ([1, 2], [3, 4]); }};
        fields = {{ u = {{ }}; }}; update = "u = u + {source}"; time = {{ steps = 9; }};"""
    assert (
        blamed in cusim("run", cusim.write("a.cfg", config), "--backend=reference", code=3).stderr
    )


@pytest.mark.parametrize(
    "settings",
    [
        'update = "s = pulse{step}"; time = { steps = 9; };',
        'time = { steps = 9; dt = "pulse{step}"; };',
    ],
)
def test_so_is_one_that_spoils_a_scalar_or_the_step(cusim, settings):
    config = "grid = { size = 2; }; arrays = { pulse = [1, 2]; }; fields = { u = { }; };"
    name = cusim.write("a.cfg", config + "scalars = { s = 0; };" + settings)
    assert (
        " step 2 an index of the array 'pulse'"
        in cusim("run", name, "--backend=reference", code=3).stderr
    )


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("pulse{step}", "step 3 an index of the array 'pulse' is 3"),
        ("pulse{t}", "step 6 an index of the array 'pulse' is 3"),
        ("pulse{min(step - 1, 2)}", "step 0 an index of the array 'pulse' is -1"),
        ("pulse{ix + 2}", "that in 'pulse' gives NaN"),
    ],
)
def test_a_varying_step_finds_where_it_ran_out(cusim, source, words):
    config = f"""grid = {{ size = 2; }}; arrays = {{ pulse = [1, 2, 3]; }};
        fields = {{ u = {{ }}; }};
        update = "u = u + {source}"; time = {{ steps = 50; dt = "step < 99 ? 0.5 : 1"; }};"""
    assert words in cusim("run", cusim.write("a.cfg", config), "--backend=reference", code=3).stderr


RECORD = 'records = { r = { fields = ["d"]; every = 1; %s }; };'
FRAME = 'output = { fields = ["u", "d"]; every = 1; };'


@pytest.mark.parametrize(
    ("value", "reader", "options", "warnings"),
    [
        ("w{step}", RECORD % "", ["--verify"], 1),
        ("w{t}", RECORD % "", ["-s", "precision=float32", "-s", "time.dt=step < 99 ? 1 : 2"], 1),
        ("w{step}", RECORD % 'points = "p";' + "points = { p = { at = ([1, 1]); }; };", [], 1),
        ("w{step}", 'diagnostics = { every = 1; values = { s = "d"; }; };', [], 1),
        ("ix > 0 && step < 3 ? w{step} : 0", RECORD % "", [], 0),
        ("w{step}", FRAME, ["--verify"], 1),
        ("ix > 0 && step < 3 ? w{step} : 0", FRAME, [], 0),
    ],
    ids=["cells", "time", "points", "series", "guarded", "frame", "guarded frame"],
)
def test_an_array_that_runs_out_in_an_output_is_named(cusim, value, reader, options, warnings):
    config = f"""grid = {{ size = [4, 4]; }}; arrays = {{ w = [1, 2, 3]; }}; {reader}
        fields = {{ u = {{ }}; }}; definitions = {{ d = "{value}"; }};
        update = "u = u + 1"; time = {{ steps = 6; }};"""
    said = cusim("run", cusim.write("a.cfg", config), "--backend=reference", *options).stderr
    assert said.count("holds NaN") == said.count("step 3 an index of the array 'w'") == warnings
