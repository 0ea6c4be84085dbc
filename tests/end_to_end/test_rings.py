"""The ring kernel in shapes that only large grids would choose, on the emulator."""

import os
import re
import subprocess

import pytest
from conftest import ROOT
from emulated import emulator
from jobs import assert_same

WALLS = """boundary = { x_min = "mirror"; x_max = { gradient = "t / 9 - y / 50"; transfer = 0.5; };
                        y_min = { value = "x / 99"; }; y_max = "nearest"; };"""
ENDS = WALLS.replace("y_max =", 'z_min = "reflect"; z_max = { constant = "t + x"; }; y_max =')
ZERO, PERIODIC = 'boundary = "zero";', 'boundary = "periodic";'
# Kept values of kept values, with position in them, read beyond every wall.
FLUXES = """fields = { u = { initial = "1 + uniform()"; }; };
    definitions = { w = "sqrt(1 + u*u) / (2 + ix + u*u)";
                    f = "w / (3 + w[1]) + u[1]"; g = "w[LAST 1] / (4 + iy + w^2)"; };
    update = "u = u + (f - f[-1] + g[LAST 1] - g[LAST -1]) / 8";"""
# Fields that trade places, a temporary that no step reads again, noise and time.
LEAPFROG = """fields = { u = { initial = "uniform()"; }; v = { }; old = { initial = "u"; };
                         c = { initial = "uniform() / 9"; boundary = "BESIDE"; }; spare = { }; };
    update = ( "v = v + (c + c[1]) * (u[1] + u[LAST 1] - 2*u)", "spare = t + uniform() / 9",
               "u, old = old + (v[-1] + v[LAST -1] - 2*v) / 4 + spare, u where interior" );"""
# An absorbing layer, whose memory is stored only along the walls, and a source near one.
LAYER = """fields = { u = { initial = "uniform()"; }; v = { }; p = { }; q = { }; };
    definitions = { across = "max(3 - ix, ix - (nx - 4))"; };
    update = ( "p = p / 2 + across * (u[1] - u) / 9 where across > 0",
               "q = q / 2 + (u[LAST 1] - u) / 9 where SLICE < 2",
               "v = v + (u[1] + u[0, 1] + u[LAST 1] - 3*u) / 9 + p + q[-1] + (ix == 5)",
               "u = u + (3*v - v[-1] - v[0, -1] - v[LAST -1]) / 9 where interior" );"""

# A shape has the members of RingShape, in order.
CASES = {
    "kept, dealt": ("1,1,16,6,64,1,1,1,3,0,0,0,1,4", [37, 14, 11], 64, ENDS + FLUXES),
    "kept, fused at walls": ("1,2,16,4,384,1,2,2,1,1,1,1,2,0", [35, 13, 17], 64, ENDS + FLUXES),
    "kept, nothing staged": ("1,2,8,6,96,1,4,1,0,0,2,1,1,5", [21, 15, 9], 32, PERIODIC + FLUXES),
    "kept, in 2D": ("1,3,40,1,32,1,4,1,2,1,1,0,1,11", [131, 40], 32, WALLS + FLUXES),
    "kept, a grid within its halo": ("1,3,8,2,64,1,1,1,3,0,0,0,1,1", [3, 2, 2], 64,
                                     'boundary = "mirror";' + FLUXES),
    "columns": ("0,3,16,8,96,1,4,1,3,1,1,0,1,0", [45, 19, 12], 32, ZERO + LEAPFROG),
    "columns, wrapped": ("0,2,12,4,64,1,2,1,1,1,1,0,1,3", [29, 10, 8], 64, PERIODIC + LEAPFROG),
    "loads at walls": ("0,2,16,6,64,1,4,2,0,0,0,0,1,0", [34, 13, 9], 32, ENDS + LEAPFROG),
    "interior": ("0,2,16,4,96,1,2,1,3,1,0,0,2,5,1", [128, 31, 19], 32, ZERO + LAYER),
    "interior, loaded": ("0,2,16,4,64,1,2,1,1,0,2,1,1,0,1", [128, 31, 19], 64, ENDS + LAYER),
    "interior, in 2D": ("0,3,32,1,32,1,4,1,2,1,1,0,1,11,1", [192, 40], 32, WALLS + LAYER),
    "interior, wrapped": ("0,2,32,1,32,1,4,1,3,1,0,0,1,0,1", [190, 33], 32, PERIODIC + LAYER),
}  # fmt: skip


def model(size, bits, text):
    text = text.replace("LAST", "0, " * (len(size) - 1))
    text = text.replace("SLICE", "i" + "xyz"[len(size) - 1])
    text = text.replace("BESIDE", "periodic" if PERIODIC in text else "reflect")
    return f"""grid = {{ size = {size}; }}; precision = "float{bits}"; {text}
               time = {{ steps = 7; dt = 0.125; }};"""


def run_shape(cusim, shape, config, ranks=None, **settings):
    env = {**emulator(**settings), "CUSIM_CUDA_SHAPE": f"ring {shape}"}
    expected = cusim.run(config, "--backend", "reference")
    plan = cusim("check", "model.cfg", "--backend", "cuda", env=env, ranks=ranks).stdout
    assert f"shape ring {shape}" in plan
    assert "across" not in config or "a simpler interior" in plan
    assert_same(cusim.run(config, "--backend", "cuda", "--force", env=env, ranks=ranks), expected)


@pytest.mark.parametrize("case", CASES)
def test_a_shape_gives_the_reference_bits(cusim, case):
    shape, *parts = CASES[case]
    run_shape(cusim, shape, model(*parts))


@pytest.mark.parametrize("case", ["kept, fused at walls", "columns, wrapped", "interior"])
def test_a_shape_gives_them_on_two_ranks(cusim, case):
    shape, size, *parts = CASES[case]
    run_shape(cusim, shape, model([*size[:-1], 2 * size[-1] + 1], *parts), ranks=2)


def test_ranks_may_choose_forms_that_read_different_tables(cusim):
    text = """fields = { u = { initial = "uniform()"; }; };
        definitions = { f = "(exp(sin(x*y / 99)) + cos(x + y*y)) * u / (2 + u[0, 1]^2)"; };
        update = "u = u + (f - f[0, -1]) / 8";"""
    expected = cusim.run(model([64, 64], 64, ZERO + text), "--backend", "reference")
    shapes = [f"ring {form},2,32,1,32,1,1,1,3,0,0,0,1,0" for form in (0, 1)]
    for shape, has_table in zip(shapes, (True, False)):
        env = {**emulator(), "CUSIM_CUDA_SHAPE": shape}
        plan = cusim("check", "model.cfg", "--backend=cuda", env=env).stdout
        assert ("table 1" in plan) == has_table
    *launcher, program = cusim.command([], 1)
    run = program, "run", "model.cfg", "--backend=cuda", "--force"
    first, second = (("env", f"CUSIM_CUDA_SHAPE={shape}", *run) for shape in shapes)
    command = *launcher, "--timeout", "100", *first, ":", "-n", "1", *second
    subprocess.run(command, cwd=cusim.folder, env={**os.environ, **emulator()}, check=True)
    assert_same(cusim.read("model.h5"), expected)


def step_plan(cusim, app, *settings, env=None):
    size = "[512,512,256]" if "3d" in app else "[4096,4096]"
    options = [word for setting in (f"grid.size={size}", *settings) for word in ("-s", setting)]
    plan = cusim("check", ROOT / f"bench/apps/{app}.cfg", "--backend=cuda", *options, env=env)
    return re.search(r"each step\n(.*)each sample", plan.stdout, re.DOTALL)[1]


@pytest.mark.parametrize(
    ("app", "passes", "words"),
    [
        ("tgv3d", 4, "values kept"),
        ("mhd3d", 3, "ring kernel"),
        ("tti3d", 1, "6 values kept"),
        ("weno2d", 3, "values kept"),
        ("maxwell3d", 1, "fusion depth [2-9]"),
        ("lbm3d", 1, "fusion depth [2-9]"),
    ],
)
def test_applications_get_rings(cusim, app, passes, words):
    plan = step_plan(cusim, app)
    assert plan.count("compute") == plan.count("ring kernel") == passes
    assert len(re.findall(words, plan)) == passes


@pytest.mark.parametrize("app", ["tti3d", "maxwell3d_cpml", "weno2d"])
def test_applications_fit_the_oldest_gpu(cusim, app):
    size = "[128,128,128]" if "3d" in app else "[1024,1024]"
    env = emulator(["cuda"], architecture=75, multiprocessors=40)
    options = (ROOT / f"bench/apps/{app}.cfg", "--backend=cuda", "-s", f"grid.size={size}")
    assert "ring kernel" in cusim("check", *options, env=env).stdout
    done = cusim("run", *options, code=1, env=env)
    if "was not found: this driver needs libnvrtc" in done.stderr:
        pytest.skip("needs NVRTC")
    assert "cuLaunchKernelEx: the emulator runs no machine code" in done.stderr


def test_statements_split_or_joined_get_one_plan(cusim):
    def plan(update):
        config = f"""grid = {{ size = [8192, 8192]; }}; boundary = "zero";
            time = {{ steps = 999; }};
            fields = {{ a = {{ }}; b = {{ }}; c = {{ }}; }}; update = ({update});"""
        done = cusim("check", cusim.write("a.cfg", config), "--backend=cuda")
        return done.stdout.split("Plan")[1]

    rates = [f"{name} + laplacian({name}) / 5" for name in "abc"]
    split = ", ".join(f'"{name} = {rate}"' for name, rate in zip("abc", rates))
    assert plan(split) == plan(f'"a, b, c = {", ".join(rates)}"')
