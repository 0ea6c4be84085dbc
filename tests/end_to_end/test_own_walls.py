"""Walls on definitions, and the nodes that a value wall holds."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

REFERENCE = "--backend=reference"
KINDS = [
    '"zero"',
    '"nearest"',
    '"reflect"',
    '"mirror"',
    '"no_flux"',
    '{ constant = "x + 2*y + t"; }',
    '{ value = "x*y + ix - iy"; }',
    '{ gradient = "y - x + t"; }',
    '{ gradient = "1 + x"; transfer = "0.3 + y"; }',
]


@pytest.mark.parametrize("centering", ["cell", "node"])
def test_a_definition_is_extended_as_a_field_is(cusim, centering):
    def walls(i):
        sides = ["x_min", "x_max", "y_min", "y_max"]
        kinds = (KINDS[(i + 2 * k) % len(KINDS)] for k in range(4))
        return "".join(f"{side} = {kind};" for side, kind in zip(sides, kinds, strict=True))

    definitions = fields = ""
    for i in range(len(KINDS)):
        rest = f'"u * u[1] + x"; boundary = {{ {walls(i)} }}; }};'
        definitions += f"d{i} = {{ value = {rest}"
        fields += f'f{i} = {{ initial = {rest} a{i} = {{ initial = "reads(d{i})"; }};'
        fields += f'b{i} = {{ initial = "reads(f{i})"; }};'
    config = f"""grid = {{ size = [5, 4]; spacing = [0.3, 0.7]; centering = "{centering}"; }};
        arrays = {{ w = {{ size = [7, 7]; value = "sin(ix + 7*iy)"; }}; }};
        functions = "reads(e) = correlate(e, w) + laplacian(x * e, 4)";
        definitions = {{ {definitions} }}; time = {{ start = 2; steps = 0; }};
        fields = {{ u = {{ initial = "uniform()"; boundary = "nearest"; }}; {fields} }};"""
    out = cusim.run(config, REFERENCE)
    for i in range(len(KINDS)):
        assert_allclose(out[f"a{i}"], out[f"b{i}"], rtol=1e-12, atol=1e-12)


def test_a_definition_inherits_no_wall(cusim):
    config = """grid = { size = [3, 2]; }; boundary = { constant = 9; }; time = { steps = 0; };
        definitions = { d = { value = "10*ix + iy"; boundary = { x_min = "reflect"; }; };
                        one = { value = 1; boundary = "zero"; }; };
        fields = { u = { initial = "d[-2, -1]"; }; v = { initial = "d[1]"; };
                   w = { initial = "one[1]"; }; };"""
    out = cusim.run(config, REFERENCE)
    assert_array_equal(out["u"][0], [[9, -1, -1], [10, 0, 0]])
    assert_array_equal(out["v"][0, 0], [10, 20, 30])
    assert_array_equal(out["w"][0, 0], [1, 1, 0])


def test_a_definitions_wall_keeps_the_mass_and_hides_the_fields(cusim):
    config = """grid = { size = [24, 20]; }; fields = { c = { initial = "uniform()"; }; };
        definitions = { mu = { value = "c^3"; boundary = "no_flux"; }; };
        equations = "dc/dt = laplacian(mu)"; time = { dt = 0.02; steps = 50; };"""
    assert "warning" not in cusim("run", cusim.write("model.cfg", config)).stderr
    mean = cusim.read("model.h5")["diagnostics/c_mean"]
    assert mean[-1] == pytest.approx(mean[0], rel=1e-14)
    changed = '--set=definitions.mu.boundary.x="nearest"'
    done = cusim("run", "model.cfg", "--resume", "--set=time.steps=60", changed, code=2)
    assert "definitions.mu.boundary" in done.stderr


@pytest.mark.parametrize(
    ("wall", "rest", "words"),
    [
        ('"zero"', 'boundary = { x = "periodic"; };', "not periodic at x_min"),
        ('"periodic"', "", "is periodic at x_min"),
        ('{ z = "zero"; }', "", "z axis"),
        ('{ value = "u"; }', "", "only parameters"),
        ('{ value = "d"; }', "", "itself"),
        ('"zero"', 'parameters = { k = "d"; };', "no constant"),
        ('"zero"', 'boundary = { value = "d"; };', "walls of its own"),
        ("{ value = 1; }", 'update = "u = d[0, 4]";', "far side"),
        ('"zero"', 'update = "u = convolve(d, w)";', "stored in a field"),
    ],
)
def test_mistakes(cusim, wall, rest, words):
    config = f"""grid = {{ size = [9, 3]; }}; fields = {{ u = {{ }}; }}; time = {{ steps = 1; }};
        arrays = {{ w = {{ size = 200; value = "1"; }}; }};
        definitions = {{ d = {{ value = 1; boundary = {wall}; }}; }}; {rest}"""
    assert words in cusim("check", cusim.write("a.cfg", config), REFERENCE, code=2).stderr


def test_which_nodes_are_held_and_when(cusim):
    config = """grid = { size = [4, 3]; centering = "node"; }; time = { dt = 0.5; steps = 2; };
        boundary = { x = { value = "1 + t"; }; y_max = { value = "10 + x + step"; }; };
        fields = { u = { initial = ([7, 7, 7, 7], [7, 7, 7, 7], [7, 7, 7, 7]); };
                   first = { initial = "u"; }; copy = { }; swept = { };
                   own = { boundary = { x_min = { value = 5; }; }; }; };
        update = ( "u = u + 1 where ix == 1", "copy = u + 100", "copy = copy + 1 where ix > 0",
                   "swept = 0", { repeat = 2; update = "swept = swept + 3"; } );"""
    out = cusim.run(config, REFERENCE)
    assert_array_equal(out["u"][0], [[1, 7, 7, 1], [1, 7, 7, 1], [10, 11, 12, 13]])
    assert_array_equal(out["u"][1], [[2, 9, 7, 2], [2, 9, 7, 2], [12, 13, 14, 15]])
    assert_array_equal(out["first"][1], out["u"][0])
    assert_array_equal(out["copy"][1], out["u"][1] + [100, 101, 101, 101])
    assert_array_equal(out["swept"][1], [[2, 6, 6, 2], [2, 6, 6, 2], [12, 13, 14, 15]])
    assert_array_equal(out["own"][1], [[5, 0, 0, 0]] * 3)


@pytest.mark.parametrize(
    ("integrator", "order"), [("euler", 1), ("rk2", 2), ("rk3", 3), ("rk4", 4)]
)
def test_each_stage_holds_the_wall_at_its_own_time(cusim, integrator, order):
    config = f"""grid = {{ size = 2; centering = "node"; }}; fields = {{ u = {{ }}; }};
        boundary = {{ x_min = {{ value = "cos(t)"; }}; }}; equations = "du/dt = u[-1] - u";
        time = {{ dt = 1; end = 1; integrator = "{integrator}"; }};"""
    exact = (np.sin(1) + np.cos(1) - np.exp(-1)) / 2
    coarse, fine = (
        cusim.run(config, REFERENCE, "--force", f"--set=time.dt={dt}")["u"][-1]
        for dt in (0.02, 0.01)
    )
    assert fine[0] == pytest.approx(np.cos(1), rel=1e-15)
    assert np.log2((coarse[1] - exact) / (fine[1] - exact)) == pytest.approx(order, abs=0.1)


def test_the_stability_warning_sees_through_walls(cusim):
    config = """grid = { size = 64; centering = "node"; }; boundary = { value = 0; };
        definitions = { m = { value = "laplacian(u)"; boundary = { value = 0; }; }; };
        fields = { u = { }; }; equations = "du/dt = -laplacian(m)";
        time = { dt = 1; steps = 1; };"""
    assert "stable dt is 0.12" in cusim("check", cusim.write("a.cfg", config), REFERENCE).stderr
