"""Each shape of the one-step GPU kernels gives the reference's bits, on the emulator."""

import numpy as np
import pytest
from emulated import assert_same_as_reference, emulator

WALLS = """{ x_min = "mirror"; x_max = { gradient = "t + y"; }; y_min = { constant = "x - t"; };
    y_max = { value = "x / 9"; }; all = "zero"; }"""


def stencil(size, precision, boundary, update):
    table = 'w = { size = [17, 13]; value = "mod(ix + 2*iy, 5) / 300"; };' * ("w)" in update)
    return f"""grid = {{ size = {size}; }}; precision = "{precision}"; boundary = {boundary};
        arrays = {{ {table} }};
        fields = {{ u = {{ initial = "uniform()"; }}; v = {{ initial = "uniform()"; }}; }};
        update = "{update}"; time = {{ steps = 3; }};
        diagnostics = {{ values = {{ slope = "sum(u[1] - v[-2])"; }}; }};"""


@pytest.mark.parametrize(
    ("size", "precision", "boundary", "update", "ranks", "plan"),
    [
        ([29, 171], "float32", WALLS, "u = correlate(u, w)", None, "1 cell each"),
        ([403, 171], "float32", WALLS, "u = correlate(u, w)", 2, "128 x 32 cells"),
        ([203, 171], "float32", WALLS, "u, v = u[1, -1] + u[-1, 1], v*u", None, "16 cells each"),
        ([203, 171], "float32", '"zero"', "u = u[5, 1] + u[-1, -1]", None, "16 cells each"),
        ([3, 9001], "float32", '"reflect"', "u = u[0, 7] - u[0, -6]", None, "marching along y"),
        ([1, 9001], "float64", '"mirror"', "u = u[3, 1] - u[-2, 0]", None, "2 cells each"),
        ([37, 19, 61], "float32", WALLS, "u, v = laplacian(u, 8) - v, u", 2, "marching along z"),
        ([36, 19, 61], "float64", '"periodic"', "u = laplacian(u, 4)", 2, "marching along z"),
        ([20_481], "float32", '"periodic"', "u = u[6] - v[-3]", 2, "4 cells each"),
    ],
)
def test_maps(cusim, size, precision, boundary, update, ranks, plan):
    config = stencil(size, precision, boundary, update)
    name = cusim.write("plan.cfg", config)
    assert plan in cusim("check", name, "--backend", "cuda", "--fuse", 1, env=emulator()).stdout
    assert_same_as_reference(cusim, config, ranks=ranks, devices=2)


@pytest.mark.parametrize(
    ("size", "precision", "boundary", "table", "update", "ranks"),
    [
        ([201, 99], "float64", '"periodic"', [12, 11], "u = convolve(u*v[1] + ix, k) + v[0, 2]", 2),
        ([300, 70], "float32", '"zero"', [45, 3], "u, v = correlate(v, k), convolve(u, k)/v", None),
        ([70, 300], "float64", '"reflect"', [2, 150], "u = correlate(u, k)", None),
        ([70, 40], "float64", '"nearest"', [1, 129], "u = correlate(convolve(u, k), k)", None),
        ([150, 75, 17], "float64", WALLS, [7, 5, 4], "u = correlate(u, k)", 2),
    ],
)
def test_tiled_filters(cusim, size, precision, boundary, table, update, ranks):
    config = stencil(size, precision, boundary, update).replace("steps = 3", "steps = 1")
    weights = f'k = {{ size = {table}; value = "1 + ix + 3*iy"; normalize = true; }};'
    config = config.replace("arrays = {", "arrays = { " + weights)
    name = cusim.write("plan.cfg", config)
    assert "in shared memory" in cusim("check", name, "--backend", "cuda", env=emulator()).stdout
    assert_same_as_reference(cusim, config, ranks=ranks, devices=2)


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_more_reductions_than_one_pass_takes(cusim, precision):
    config = f"""grid = {{ size = [2051, 9]; }}; precision = "{precision}"; time = {{ steps = 0; }};
        fields = {{ wide = {{ initial = "(uniform() - 0.5) * (ix < 900 ? 1e30 : 1e-30)"; }};
            zeros = {{ initial = "0 * (x - 2050)"; }}; gap = {{ initial = "sqrt(2049 - ix)"; }};
            pole = {{ initial = "1 / (ix - 7)"; }}; low = {{ initial = "-1 - iy"; }}; }};
        diagnostics = {{ allow_nonfinite = true; values = {{ last = "at(low, 2050, 8)"; }}; }};"""
    got = assert_same_as_reference(cusim, config)
    series = {name.split("/")[1]: values[0] for name, values in got.items() if "/" in name}
    assert np.signbit(series["zeros_min"]) and not np.signbit(series["zeros_max"])
    assert np.isnan(series["gap_min"]) and series["pole_mean"] == np.inf
    assert (series["low_max"], series["low_mean"], series["last"]) == (-1, -5, -9)


@pytest.mark.parametrize(
    ("precision", "tiny", "size"), [("float32", 1e-30, [133, 131]), ("float64", 1e-200, [67, 9])]
)
def test_matmul_padding_keeps_negative_zero_and_infinity(cusim, precision, tiny, size):
    config = f"""grid = {{ size = {size}; }}; precision = "{precision}"; time = {{ steps = 1; }};
        arrays = {{ m = {{ size = [{size[0]}, {size[0]}]; value = "{tiny} * (1 + ix + iy)"; }}; }};
        fields = {{ u = {{ initial = "iy == 0 ? -{tiny} : uniform() / (iy - 1)"; }}; }};
        update = "u = matmul(u, m)"; diagnostics = {{ allow_nonfinite = true; }};"""
    product = assert_same_as_reference(cusim, config)["u"][-1]
    assert (product[0] == 0).all() and np.signbit(product[0]).all()
    assert (product[1] == np.inf).all() and np.isfinite(product[2:]).all()
