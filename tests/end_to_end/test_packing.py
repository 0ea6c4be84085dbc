"""A `where` on position costs time and memory only where it holds, and changes no bit."""

import re

import h5py
import pytest
from emulated import emulator
from jobs import assert_same

# Layers on every axis. p is read at offsets, s is written with `?:`, and r passes its buffer on.
LAYERS = """grid = { size = [90, 21, 22]; }; precision = "float32"; boundary = "zero";
    definitions = { depth = "max(0, max(3 - iz - 0.5, iz + 0.5 - (nz - 4))) / 3";
                    b = "exp(-0.3 * depth^2)"; };
    fields = { u = { initial = "uniform()"; }; p = { boundary = "reflect"; }; q = { }; s = { };
               r = { }; old = { }; };
    update = ( "p = b*p + (b - 1)*(u[0, 0, 1] - u) where depth > 0",
               "q = 0.5*q + 0.1*(u[1] - u[-1]) where ix < 5 || x > 84",
               "s = abs(y - 9) < 2 && ix > 70 ? u[0, 1] : 0",
               "r, old = (iy < 3 ? 0.5*old + u : 0), r",
               "u = 0.5*u + 0.1*(p[0, 0, -1] - p[0, 1, 1] + q[-1] + s[1, -1] + r) * b[0, 0, 1]" );
    output = { every = 3; }; diagnostics = { every = 3; }; time = { steps = 6; };"""

# The stages of Runge-Kutta, on a grid that wraps along x and has no whole number of vectors.
EQUATIONS = """grid = { size = [67, 60]; }; boundary = { x = "periodic"; y = "zero"; };
    fields = { u = { initial = "uniform()"; }; m = { }; };
    equations = ( "du/dt = 0.2*laplacian(u) / 3 + ddy(m) + m[1]",
                  "dm/dt = (iy < 4 || iy > ny - 6 ? ddy(u) : 0) - max(0, 1 - y / 4) * m" );
    time = { steps = 6; dt = 0.5; integrator = "rk2"; };"""

# Reductions leave these statements alone. A frame holds the input of the first.
WALLS = """grid = { size = [70, 64]; }; boundary = "reflect";
    fields = { u = { initial = "uniform()"; }; v = { initial = "x"; }; };
    update = ( "u = 0.5*u + u[0, -2] where iy == 32 && x > 9",
               "v = u[0, 1] - u[0, -1] + mean(u)",
               "u = u + mean(v) + t where !interior",
               "u = 0.5*u[1] + mean(u) where ix < 3" );
    output = { every = 2; }; time = { steps = 4; };"""

CUDA = ("--backend", "cuda")


def plan_of(cusim, config, *options):
    return cusim("check", cusim.write("model.cfg", config), *CUDA, *options).stdout


def packed_in(plan):
    return dict(re.findall(r"^    (\w+) at (i[xyz] .*)$", plan, re.MULTILINE))


def test_the_spans_are_found(cusim):
    assert packed_in(plan_of(cusim, LAYERS)) == {
        "p": "iz 0 to 2 and 18 to 21",
        "q": "ix 0 to 15 and 80 to 89",
        "s": "ix 64 to 89; iy 7 to 10",
        "r": "iy 0 to 2",
        "old": "iy 0 to 2",
    }
    assert packed_in(plan_of(cusim, EQUATIONS)) == {"m": "iy 0 to 3 and 55 to 59"}


@pytest.mark.parametrize(
    ("field", "statement"),
    [
        ('initial = "1e-30 * x";', "g = u where iy < 4"),
        ("", "g = (iy < 4) * u"),  # 0 times NaN is NaN
        ("", "g = iy < 4 ? u : -g"),  # -0
        ("", "g = iy < 4 ? u : g[0, -1]"),  # it spreads
        ("boundary = { constant = 1; };", "g = iy < 4 ? u : g[1]"),
        ("", "g = u where iy < 40"),
        ("", "g = u where iy < 4 || u > 2"),
    ],
)
def test_a_field_that_may_not_be_zero_is_whole(cusim, field, statement):
    config = f"""grid = {{ size = [64, 64]; }}; boundary = "zero"; time = {{ steps = 9; }};
        fields = {{ u = {{ initial = "x"; }}; g = {{ {field} }}; }}; update = "{statement}";"""
    assert packed_in(plan_of(cusim, config)) == {}


def test_memory_follows_the_spans(cusim):
    plan = plan_of(cusim, LAYERS, "-s", "grid.size=[1024, 512, 512]", "-s", "output.fields=[]")
    assert float(re.search(r"Memory +([\d.]+) GiB", plan)[1]) < 4.5


@pytest.mark.parametrize("ranks", [None, 4])
@pytest.mark.parametrize(
    ("config", "shape"),
    [(LAYERS, ""), (LAYERS, "4,2,8,8,1,1,2,1"), (EQUATIONS, "2,1,32,1,1,2")],
    ids=["planned", "streaming", "equations"],
)
def test_packed_fields_give_the_reference_bits(cusim, config, shape, ranks):
    expected = cusim.run(config, "--backend", "reference")
    env = {**emulator(), "CUSIM_CUDA_SHAPE": shape}
    if shape:
        assert "streaming" in cusim("check", "model.cfg", *CUDA, env=env).stdout
    assert_same(cusim.run(config, *CUDA, "--force", env=env, ranks=ranks), expected)


def test_a_checkpoint_holds_whole_fields(cusim):
    expected = cusim.run(LAYERS, "--backend", "reference")
    cusim.run(LAYERS, *CUDA, "--fuse", 1, "--force", "-s", "time.steps=3", env=emulator())
    assert_same(cusim.run(LAYERS, "--backend", "reference", "--resume"), expected)
    cusim.run(LAYERS, "--backend", "reference", "--force", "-s", "time.steps=3")
    assert_same(cusim.run(LAYERS, *CUDA, "--fuse", 1, "--resume", env=emulator()), expected)


@pytest.mark.parametrize("ranks", [None, 2])
def test_a_statement_for_a_wall_runs_only_there(cusim, ranks):
    expected = cusim.run(WALLS, "--backend", "reference")
    plan = cusim("check", "model.cfg", *CUDA, env=emulator()).stdout
    # The last statement reads cells that it changes.
    assert re.findall(r"in place, on (.*)", plan) == ["61 cells in 1 box", "264 cells in 4 boxes"]
    assert_same(cusim.run(WALLS, *CUDA, "--force", env=emulator(), ranks=ranks), expected)


# One statement reads too far for a tile, and the samples read single cells and the diagonal.
FAR = """grid = { size = [40, 40, 40]; }; boundary = "mirror";
    fields = { u = { initial = "uniform()"; }; p = { }; };
    update = ( "p = p + u[900, 901, 902] where iy < 5 || iy > 30", "u = u + p[0, 1] / 4" );
    diagnostics = { every = 1; values = { a = "diag_max(p + p[0, -1])"; }; };
    time = { steps = 2; };"""


@pytest.mark.parametrize(
    ("config", "planned", "ranks"),
    [
        (LAYERS, "packed", None),
        (LAYERS, "packed", 3),
        (EQUATIONS, "packed", None),
        (FAR, "cell by cell", None),
        (WALLS.replace("[70, 64]", "[700, 640]"), "in place, on 1 box", 2),
    ],
    ids=["layers", "ranks", "equations", "far", "walls"],
)
def test_the_cpu_gives_the_reference_bits(cusim, config, planned, ranks):
    expected = cusim.run(config, "--backend", "reference")
    assert planned in cusim("check", "model.cfg", "--backend", "cpu").stdout
    assert_same(cusim.run(config, "--backend", "cpu", "--force", ranks=ranks), expected)


@pytest.mark.parametrize(("where", "branches"), [("ix < 6", True), ("ix > 1", False)])
def test_only_a_rare_condition_gets_a_branch(cusim, where, branches):
    config = f"""grid = {{ size = [200, 64]; }}; boundary = "zero"; time = {{ steps = 1; }};
        fields = {{ u = {{ initial = "x"; }}; }}; update = "u = u[1] + ({where} ? sqrt(u) : 0)";"""
    source = cusim("check", cusim.write("model.cfg", config), "--emit", "cuda", "--fuse", 1).stdout
    assert bool(re.search(r"if \(v\d+", source)) == branches


# Another version may have left such a value, where a tail such as 1 - erf(y) rounds to 0.
def test_a_saved_value_outside_the_spans_is_resumed(cusim):
    def config(steps, expect="p_max > 0"):
        return f"""grid = {{ size = [64, 64]; }}; fields = {{ p = {{ }}; }};
            update = "p = p + 1 where iy < 4"; time = {{ steps = {steps}; }};
            expect = ["{expect}"];"""

    cusim.run(config(3), "--backend", "reference")
    with h5py.File(cusim.folder / "model.h5", "r+") as file:
        file["p"][-1, 30, 30] = 7
    result = cusim.run(config(5), "--backend=cpu", "--resume")
    assert result["p"][-1].max() == 7 and result["p"][-1][0, 0] == 5
    judged = cusim.write("model.cfg", config(5, "max(p * p) == 49"))
    cusim("run", judged, "--backend=cpu", "--resume")
