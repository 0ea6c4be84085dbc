"""Every read past a wall gets a value that was meant for it, or the model is refused."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal


def model(rest, fields="uvf", size="[12, 9]", steps=3):
    declared = "".join(f'{name} = {{ initial = "uniform()"; }};' for name in fields)
    return f"""grid = {{ size = {size}; length = 1; }}; arrays = {{ w = [1, -2, 1]; }};
        fields = {{ {declared} }}; time = {{ dt = 1e-3; steps = {steps}; }}; {rest}"""


def listed(statements):
    return "(" + ", ".join(s if s[0] == "{" else f'"{s}"' for s in statements) + ")"


def check(cusim, config, code):
    return cusim("check", cusim.write("a.cfg", config), "--backend=reference", code=code).stderr


def run(cusim, config, backend="reference"):
    return cusim.run(config, f"--backend={backend}", "--force")


@pytest.mark.parametrize(
    ("rest", "sides"),
    [
        ('equations = "du/dt = laplacian(u)";', "x_min, x_max, y_min, y_max"),
        ('equations = "du/dt = v[0, 1]";', "y_max"),
        ('equations = "du/dt = correlate(u, w)"; boundary = { x_max = "zero"; };', "x_min"),
        ('equations = "du/dt = 1 where u[-1] > 0";', "x_min"),
        ('equations = "du/dt = ddx(u) where v > 0.5";', "x_min, x_max"),
        ('equations = "du/dt = ddx(u) where x > t";', "x_min, x_max"),
        ('equations = "du/dt = ddx(u) where hypot(x - 0.6, y - 0.5) < 0.4";', "x_max"),
        ('equations = "du/dt = ddx(u) where ix > 0 || iy == 7";', "x_min, x_max"),
        ('equations = "du/dt = ddx(u, 4) where interior";', "x_min, x_max"),
        ('update = "u = ddy(v)";', "y_min, y_max"),
        ('update = "u = ddx(correlate(v, w)) where interior";', "x_min, x_max"),
        ('update = "u = ddx(v)[1] where interior";', "x_max"),
        ('diagnostics = { values = { slope = "max(ddx(u))"; }; };', "x_min, x_max"),
        ('definitions = { d = "d2dy2(u)"; }; output = { fields = "d"; };', "y_min, y_max"),
    ],
)
def test_a_wall_that_matters_needs_a_boundary(cusim, rest, sides):
    assert f"past {sides}, where no boundary" in check(cusim, model(rest), 2)


@pytest.mark.parametrize(
    "rate",
    [
        "laplacian(u) where hypot(x - 0.5, y - 0.5) < 0.4",
        "laplacian(u, 4) where abs(x - 0.5) < 0.3 && v > 0 && abs(iy - 4) < 3",
        "interior * v * laplacian(u)",
        "laplacian(u) * (min(min(x, 1 - x), min(y, 1 - y)) > 0.1) / 2",
        "x < 0.5 ? u[1] : u[-1]",
        "(x < 1)[1] ? u[1] - u : 0",
        "ddx(x^2) + at(ddx(u), 3, 0)",
    ],
)
def test_position_keeps_a_read_inside(cusim, rate):
    config = model(f'equations = "du/dt = {rate}";')
    assert check(cusim, config, 0) == ""
    walled = run(cusim, config + "boundary = { constant = 1e9; };")
    assert_array_equal(run(cusim, config)["u"], walled["u"])


WALLS = [
    '"no_flux"',
    '{ value = "1 + y + t"; }',
    '{ x = "periodic"; y_min = { gradient = 2; transfer = 3; }; y_max = { value = 1; }; }',
]
FORMULAS = [  # of a stored field, and the statement that reads it
    ("(1 + x) * (u[1] - u) / dx", "u = u + dt * (f - f[-1]) / dx"),
    ("u^3 - u - 1e-3 * laplacian(u)", "u = u + dt * laplacian(f)"),
    ("2 * u - mean(u)", "u = u + dt * (ddx(ddy(f)) + correlate(f, long))"),
    ("sin(x + y + t)", "u = u + dt * f[2, -2]"),
]


@pytest.mark.parametrize("boundary", WALLS)
@pytest.mark.parametrize(("formula", "reader"), FORMULAS)
def test_a_stored_formula_acts_as_a_definition(cusim, boundary, formula, reader):
    def final(rest, fields):
        config = model(f"boundary = {boundary}; {rest}", fields, "[14, 13]")
        long = 'long = { size = [13, 11]; value = "1 + ix"; normalize = true; };'
        return run(cusim, config.replace("arrays = {", "arrays = {" + long))["u"][-1]

    stored = final(f"update = {listed([f'f = {formula}', reader])};", "uf")
    defined = final(f'definitions = {{ f = "{formula}"; }}; update = "{reader}";', "u")
    assert_allclose(stored, defined, rtol=1e-12)


@pytest.mark.parametrize("backend", ["reference", "cpu"])
def test_stored_fluxes_conserve_between_insulated_walls(cusim, backend):
    body = ["g = (u[1] - u) / dx", "f = (1 + x) * g", "v = u[0, 1] - u"]
    body += ["u = u + dt * ((f - f[-1]) / dx + v - v[0, -1])"]
    rest = f'boundary = "no_flux"; update = {{ repeat = 9; update = {listed(body)}; }};'
    mean = run(cusim, model(rest, "uvfg"), backend)["diagnostics/u_mean"]
    assert_allclose(mean, mean[0], rtol=1e-14)


@pytest.mark.parametrize("boundary", WALLS[::2])
@pytest.mark.parametrize("step", ["dt", "tau"])
def test_a_flux_may_be_stored_anew_for_each_stage(cusim, boundary, step):
    def final(flux):
        body = ["f = (u[0, 1] - u) / dy", f"v = u + {step}/2 * ((f - f[0, -1]) / dy - u)"]
        body += [f"{flux} = (v[0, 1] - v) / dy", f"u = u + {step} * ({flux} - {flux}[0, -1]) / dy"]
        rest = f"boundary = {boundary}; update = {{ repeat = 3; update = {listed(body)}; }};"
        config = model(rest + "parameters = { tau = 1e-3; };", "uvfg")
        return run(cusim, config.replace("dt = 1e-3", 'dt = "tau"'))["u"][-1]

    assert_array_equal(final("f"), final("g"))


@pytest.mark.parametrize(
    "body",
    [
        ["f = 0", "v = (f[1] + f[-1]) / 2 + u", "f = 2 * v"],
        ["f = u^2", "f = f + dt * laplacian(f)"],
        ["f = u^2", "v = (f[1] + f[-1]) / 2", "f = v"],
        ["f = u^2", '{ repeat = 2; update = ("u = u + dt * ddx(f)", "f = u^3"); }'],
        ["f = u^2", "v = ddx(f)", "f = ddx(v)"],
    ],
)
def test_an_unknown_that_starts_anew_in_each_step_keeps_the_wall(cusim, body):
    config = model(f"boundary = {{ value = 0; }}; update = {listed([*body, 'u = ddx(f)'])};")
    named = config.replace("f = { ", "f = { boundary = { value = 0; }; ")
    assert_array_equal(run(cusim, config)["u"], run(cusim, named)["u"])


def test_only_inherited_physical_sides_take_the_formula(cusim):
    config = """grid = { size = 4; }; boundary = { x_min = "no_flux"; x_max = { constant = 7; }; };
        fields = { u = { }; v = { }; f = { %s }; }; time = { steps = 1; };
        update = ("f = 10 * x", "u, v = f[-1], f[1]");"""
    got = run(cusim, config % "")
    assert (got["u"][-1, 0], got["v"][-1, -1]) == (-5, 7)
    assert run(cusim, config % 'boundary = "no_flux";')["u"][-1, 0] == 5


@pytest.mark.parametrize(
    ("statements", "rest"),
    [
        (["f = u[1] - u", "u = 2 * u", "u = u + f[-1]"], ""),
        (["f, u = u[1] - u, 2 * u", "v = f[-1]"], ""),
        (["f = u[1] - u", '{ repeat = 2; update = "u = u + f - f[-1]"; }'], ""),
        (["f = u * u", "u = 0", "v = 2 * f", "u = v[1]"], ""),
        (["f = u * u", "u = f"], 'diagnostics = { values = { s = "max(ddx(f))"; }; };'),
    ],
)
def test_a_formula_whose_input_changed_cannot_stand_in(cusim, statements, rest):
    config = model(f'boundary = "no_flux"; update = {listed(statements)}; {rest}')
    assert "'f' past x_m" in check(cusim, config, 2)
    check(cusim, config.replace("f = {", 'f = { boundary = "zero";'), 0)


@pytest.mark.parametrize(
    "statements",
    [
        ["f = u"],
        ["f = u + dt/2 * (u * laplacian(u) + v) + sin(x)"],
        ["f = u + half * v^2"],
        ["f = u + c * laplacian(u)"],
        ["f = 0.75*u + 0.25*(v + dt * v^2)"],
        ["f = x * u + (1 - x) * v"],
        ["f = (u[1] + u[-1] + u) / 3"],
        ["f = u * normal()"],
        ["f = matmul(u, v)"],
        ["f = u * u where ix > 0"],
        ["f = u * u", "f = 2 * f"],
        ["f = f + u"],
        ["v = f", "f = u * u"],
    ],
)
def test_other_fields_keep_the_inherited_wall(cusim, statements):
    config = model(
        f"""parameters = {{ half = "dt / 2"; }}; boundary = {{ value = 0; }};
        update = {listed([*statements, "u = u + f[1] + f[0, -1]"])};""",
        size="[8, 8]",
    ).replace("fields = {", 'fields = { c = { initial = "(x * dt)^2"; };')
    named = config.replace("f = {", "f = { boundary = { value = 0; };")
    assert_array_equal(run(cusim, config)["u"], run(cusim, named)["u"])


WAVE = 'equations = ("du/dt = v", "dv/dt = laplacian(u) + laplacian(v)");'


@pytest.mark.parametrize(
    ("boundary", "step", "code"),
    [
        ("{ value = 3; }", WAVE, 2),
        ('{ all = "no_flux"; y_max = { gradient = "t"; }; }', WAVE, 2),
        ("{ value = 3; }", ["f = u + dt*v", "v = v + dt*laplacian(u + v)", "u = f"], 2),
        ("{ value = 0; }", WAVE, 0),
        ("{ gradient = 0; transfer = 2; }", WAVE, 0),
        ("{ constant = 3; }", WAVE, 0),
        ("{ value = 3; }", WAVE.replace(" + laplacian(v)", ""), 0),
        ("{ value = 3; }", ["u, v = 2*u - v + dt^2 * laplacian(2*u - v), u"], 0),
        ("{ value = 3; }", ["f = u + dt*ddx(u)", "f = (u + f + dt*ddx(f)) / 2", "u = f[1]"], 0),
    ],
)
def test_two_quantities_do_not_share_a_value(cusim, boundary, step, code):
    step = step if isinstance(step, str) else f"update = {listed(step)};"
    config = model(f"boundary = {boundary}; {step}")
    assert ("'u' and 'v'" in check(cusim, config, code)) == (code == 2)
    check(cusim, config.replace("v = {", "v = { boundary = { value = 0; };"), 0)


def test_an_axis_of_one_cell_has_no_rim(cusim):
    got = run(
        cusim,
        """grid = { size = [1, 4, 1]; centering = "node"; }; fields = { u = { }; };
        update = "u = 1 where interior"; time = { steps = 1; };
        diagnostics = { values = { total = "integral(u)"; }; };""",
    )
    assert_array_equal(np.ravel(got["u"][-1]), [0, 1, 1, 0])
    assert got["diagnostics/total"][-1] == 2
