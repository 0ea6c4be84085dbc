"""The streaming GPU kernel in shapes that only large grids would choose, on the emulator."""

import pytest
from emulated import emulator
from jobs import assert_same

WALLS = """boundary = { x_min = "mirror"; x_max = { gradient = "t / 9 - y / 50"; transfer = 0.5; };
                        y_min = { value = "x / 99"; }; y_max = "nearest"; all = "zero"; };"""
BOX = """arrays = { w = { size = [3, 3]; value = "1 + ix + 3*iy"; normalize = true; }; };
         fields = { u = { initial = "uniform()"; }; }; update = "u = correlate(u, w)";"""
WAVE = """fields = { u = { initial = "uniform()"; }; old = { initial = "u"; };
                     c = { initial = "0.1 * uniform()"; }; };
          update = "u, old = 2*u - old + c*laplacian(u, 4) + 0.01*u[1, -1], u";"""
NOISE = """fields = { u = { }; v = { initial = 1; }; w = { initial = "ix"; }; };
           update = ( "u = 0.1*laplacian(u) + uniform() + t + iy where interior",
                      "v, w = w, v" );"""
# The step reads neighbours only in a field that it has set.
FRESH = 'fields = { u = { }; v = { }; }; update = ( "u = uniform()", "v = v + laplacian(u)" );'
# Reads along y alone, so that only `interior` tells the tiles at the sides from the others.
UPWIND = """fields = { u = { initial = "uniform()"; }; };
            update = "u = 0.5*u + 0.25*u[0, 1] + 0.25*u[0, -1] + ix where ix > 0";"""
# Quotients and roots in a row, on values from normal down to zero.
QUOTIENTS = """definitions = { f = "(u[1] - u) / 0.9 / (1 + v)"; g = "(u[0, 1] - u) / 6"; };
               fields = { u = { initial = "uniform() * 2^(-4 * ix)"; }; v = { initial = "ix"; }; };
               update = "u, v = u + (f - f[-1] + g - g[0, -1]) / 7, sqrt(v + v[0, 1]) / 3";"""
# Functions of position: at neighbours too, as a mask, and beyond the stage's reach.
POSITION = """definitions = { k = "1 / (5 + mod(ix*iy, 7))"; f = "(k + k[0, 1]) * (u[0, 1] - u)"; };
              fields = { u = { initial = "uniform()"; }; };
              update = ( "u = u + k[1, -1] - k[0, 9]",
                         "u = u + f - f[0, -1] + k[-1]*u[1] where mod(ix + 2*iy, 3) > 0" );"""
ACROSS = POSITION.replace("iy", "iz").replace("[0, ", "[0, 0, ").replace("[1, ", "[1, 0, ")
ZERO, PERIODIC = 'boundary = "zero";', 'boundary = "periodic";'
LINE = 'fields = { u = { initial = "uniform()"; }; }; update = "u = u + 0.2*laplacian(u, 4)";'

CASES = {
    "wide patches": ("16,1,32,1,3,4", [1101, 403], 32, ZERO + BOX),
    "wide patches, ragged wrap": ("12,1,32,1,4,2", [803, 57], 32, PERIODIC + BOX),
    "one warp, all walls": ("4,1,32,1,3,1", [381, 290], 64, WALLS + BOX),
    "fields handed on": ("6,1,32,1,2,2,3,1", [555, 181], 64, WALLS + WAVE),
    "noise, time and swaps": ("8,1,32,1,3,2", [770, 77], 32, ZERO + NOISE),
    "neighbours of noise": ("4,1,32,1,1,1", [381, 40], 64, ZERO + FRESH),
    "fewer slices than the halo": ("4,1,32,1,2,8", [300, 3], 32, PERIODIC + BOX),
    "no slice far from a wall": ("2,1,32,1,1,4", [300, 2], 64, WALLS + UPWIND),
    "halo rows, all walls": ("4,4,8,8,3,1", [83, 85, 90], 32, WALLS + NOISE),
    "halo rows, wrapped": ("2,3,16,8,2,1,2,1", [45, 37, 9], 64, PERIODIC + WAVE),
    "halo rows beyond the next patch": ("8,1,8,16,2,1,3,1", [70, 30, 11], 32, WALLS + WAVE),
    "quotients, ragged wall": ("8,1,32,1,2,2", [601, 40], 32, WALLS + QUOTIENTS),
    "quotients, halo rows": ("2,2,16,8,2,1", [301, 19, 7], 64, ZERO + QUOTIENTS),
    "tables": ("4,1,32,1,2,2", [300, 70], 32, PERIODIC + POSITION),
    "position in registers": ("4,2,8,16,3,1", [50, 40, 9], 32, ZERO + ACROSS),
    "position in registers, wrapped": ("2,2,16,8,2,1", [37, 21, 5], 64, PERIODIC + ACROSS),
    "flat, all walls": ("4,5,16,8,2,3", [171, 93], 32, WALLS + NOISE),
    "flat, wide and wrapped": ("4,3,8,16,1,4", [83, 101], 64, PERIODIC + WAVE),
    "flat, one warp": ("8,2,8,4,1,2", [70, 33], 32, WALLS + BOX),
    "flat, quotients": ("4,2,32,8,2,2", [301, 40], 32, WALLS + QUOTIENTS),
    "a line": ("12,1,32,1,5,1", [2003], 32, 'boundary = "reflect";' + LINE),
    "a ring": ("4,1,32,1,4,1", [2005], 64, PERIODIC + LINE),
}


def model(size, bits, text):
    return f"""grid = {{ size = {size}; }}; precision = "float{bits}"; {text}
               time = {{ steps = 23; dt = 0.125; }};"""


@pytest.mark.parametrize("case", CASES)
def test_a_shape_gives_the_reference_bits(cusim, case):
    shape, *parts = CASES[case]
    env = {**emulator(), "CUSIM_CUDA_SHAPE": shape}
    expected = cusim.run(model(*parts), "--backend", "reference")
    assert f"shape {shape}" in cusim("check", "model.cfg", "--backend", "cuda", env=env).stdout
    assert_same(cusim.run(model(*parts), "--backend", "cuda", "--force", env=env), expected)


@pytest.mark.parametrize(
    "case",
    [
        "fields handed on",
        "halo rows, wrapped",
        "tables",
        "position in registers, wrapped",
        "a ring",
    ],
)
def test_a_shape_gives_them_on_two_ranks(cusim, case):
    shape, size, *parts = CASES[case]
    config = model([*size[:-1], 2 * size[-1] + 1], *parts)
    env = {**emulator(), "CUSIM_CUDA_SHAPE": shape}
    expected = cusim.run(config, "--backend", "reference")
    assert_same(cusim.run(config, "--backend", "cuda", "--force", env=env, ranks=2), expected)


@pytest.mark.parametrize("shape", ["5,1,32,1,2,2", "4,1,32,1,0,1", "4,2,32,1,2,1", "wide", "4,,"])
def test_a_shape_that_cannot_work_is_ignored_aloud(cusim, shape):
    config = cusim.write("model.cfg", model([4096, 4096], 32, ZERO + BOX))
    done = cusim("check", config, "--backend", "cuda", env={"CUSIM_CUDA_SHAPE": shape})
    assert "CUSIM_CUDA_SHAPE" in done.stderr
    assert "streaming kernel" in done.stdout


def test_the_plan_says_why_a_model_is_not_fused(cusim):
    far = 'fields = { u = { }; }; update = "u = u[40, 0]";'
    config = cusim.write("model.cfg", model([4096, 4096], 32, ZERO + far))
    assert "reads too far" in cusim("check", config, "--backend", "cuda").stdout


@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize(
    "update",
    [
        "u = (u[1] + u[-1] + u[0, 1]) / 3",
        "u = u[1] / (1 + u[0, 1])",
        "u = sqrt(u[1]^2 + u[0, 1]^2)",
        "u = correlate(u, w)",
    ],
)
def test_heavy_steps_are_streamed(cusim, update, bits):
    text = f"""arrays = {{ w = {{ size = [9, 9]; value = "1 + ix*iy"; }}; }};
               fields = {{ u = {{ }}; }}; update = "{update}";"""
    config = cusim.write("model.cfg", model([8192, 8192], bits, ZERO + text))
    assert "streaming kernel" in cusim("check", config, "--backend", "cuda").stdout


def test_a_step_that_just_overfills_the_registers_stays_one_pass(cusim):
    rates = [f'"d{f}/dt = laplacian({f}, 4) - u*ddx({f}, 4) - v*ddy({f}, 4)"' for f in "uv"]
    text = f"fields = {{ u = {{ }}; v = {{ }}; }}; equations = ({', '.join(rates)});"
    config = cusim.write("model.cfg", model([8192, 8192], 32, PERIODIC + text))
    plan = cusim("check", config, "--backend", "cuda", "-s", "time.integrator=rk4").stdout
    assert "compute u, v in 4 stages" in plan
