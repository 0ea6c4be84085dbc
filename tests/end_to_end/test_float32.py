"""In float32, position, time and constants meet in float64, and no field's factor is lost."""

import numpy as np
import pytest

TERMS = {
    "exp(-(x - 4000001.7)^2)": lambda x, t: np.exp(-((x - 4000001.7) ** 2)),
    "cos(x - 37*t)": lambda x, t: np.cos(x - 37 * t),
    "x > 4000001.7": lambda x, t: x > 4000001.7,
    "1e-50 * x * 1e45": lambda x, t: 1e-50 * x * 1e45,
    "(x - 4e6)[1]": lambda x, t: x + 0.125 - 4e6,
    "(ix < 3) * 1e-30 * t * 1e-20 / 1e-55": lambda x, t: (x < x[3]) * 1e-30 * t * 1e-20 / 1e-55,
    "(ix < 3) * exp(4*ix)": lambda x, t: (x < x[3]) * np.exp(4 * np.arange(x.size)),
    "ix < 5 ? t / 3 : ix / 7": lambda x, t: np.where(x < x[5], t / 3, np.arange(x.size) / 7),
}


@pytest.mark.parametrize("backend", ["reference", "cpu"])
def test_terms_without_fields_are_rounded_once(cusim, backend):
    fields = "".join(f"f{i} = {{ }};" for i in range(len(TERMS)))
    update = "".join(f'"f{i} = f{i} + ({term})",' for i, term in enumerate(TERMS))
    got = cusim.run(
        f"""precision = "float32"; grid = {{ size = 40; spacing = 0.125; origin = 4e6; }};
        fields = {{ {fields} wall = {{ boundary = {{ constant = "sin(x - 37*t)"; }}; }}; }};
        update = ({update} "wall = wall[1]"); time = {{ start = 3000000.1; steps = 1; }};""",
        f"--backend={backend}",
    )
    for i, (term, function) in enumerate(TERMS.items()):
        assert (got[f"f{i}"][-1] == np.float32(function(got["x"], 3000000.1))).all(), term
    assert got["wall"][-1, -1] == np.float32(np.sin(4000005 - 37 * 3000000.1))


# Each has a factor that float32 cannot hold, or that loses its digits there.
SOURCES = {
    "-3e-47 * sin(t) * exp(-(x - 4000001.7)^2) / 1e-50": lambda x, t: (
        -3e3 * np.sin(t) * np.exp(-((x - 4000001.7) ** 2))
    ),
    "1e-70 * t * exp(ix + 120)": lambda x, t: 1e-70 * t * np.exp(np.arange(x.size) + 120),
    "1e50 * t * (1e-55 * cos(x))": lambda x, t: 1e-5 * t * np.cos(x),
    "cos(x) * t * sin(x - t)": lambda x, t: np.cos(x) * t * np.sin(x - t),
}


def test_an_amplitude_times_a_shape_is_right_to_float32(cusim):
    fields = "".join(f"f{i} = {{ }};" for i in range(len(SOURCES)))
    update = "".join(f'"f{i} = f{i} + ({term})",' for i, term in enumerate(SOURCES))
    got = cusim.run(
        f"""precision = "float32"; grid = {{ size = 40; spacing = 0.125; origin = 4e6; }};
        fields = {{ {fields} }}; update = ({update});
        time = {{ start = 3000000.1; steps = 1; }};""",
        "--backend=reference",
    )
    for i, (term, function) in enumerate(SOURCES.items()):
        wanted = function(got["x"], 3000000.1)
        np.testing.assert_allclose(got[f"f{i}"][-1], wanted, rtol=2e-7, err_msg=term)


def test_the_shape_of_a_source_is_stored(cusim):
    config = """precision = "float32"; grid = { size = [999, 999]; }; fields = { u = { }; };
        update = "u = u + 1e9 * sin(t) * exp(-(x*y - 9)^2) / dx"; time = { steps = 99; };"""
    assert "table 1" in cusim("check", cusim.write("a.cfg", config), "--backend=cuda").stdout


def check(cusim, value, code, precision="float32"):
    config = f"""precision = "{precision}"; grid = {{ size = 8; }}; boundary = "periodic";
        arrays = {{ tail = [1e-60, 1, 1e-60]; huge = [1, 1e40, 1]; }}; fields = {{ u = {{ }}; }};
        update = "u = {value}"; time = {{ steps = 1; }};"""
    return cusim("check", cusim.write("a.cfg", config), "--backend=reference", code=code).stderr


@pytest.mark.parametrize(
    "value",
    [
        "-3e-47 * u * u",
        "u * u * 1e39",
        "(ix > 2) * 3e-47 * u",
        "u / 1e50",
        "u / 1e-50",
        "1e-50 / u",
        "u + 1e-50 * laplacian(u)",
        "u * (laplacian(u) / 1e-40)",
        "1e-50 * correlate(u, tail)",
        "correlate(u, huge)",
    ],
)
def test_a_lost_factor_is_refused(cusim, value):
    assert "float32" in check(cusim, value, 2)
    check(cusim, value, 0, "float64")


@pytest.mark.parametrize(
    "value",
    [
        "u / (u + 1e-60)",
        "max(u, 1e-60) * (u < 1e60)",
        "0 * u + 1e-44 * u",
        "0.1 * correlate(u, tail)",
        "laplacian(u) + 1e-60 * x",
        "1e-50 * (laplacian(u) / 1e-48)",
    ],
)
def test_other_small_numbers_are_not(cusim, value):
    assert check(cusim, value, 0) == ""
