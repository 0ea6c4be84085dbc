"""`solve`: its iterations, its bits on every path, resuming, and what it refuses."""

import numpy as np
import pytest
from emulated import assert_same_as_reference
from jobs import PLAIN, assert_same
from numpy.testing import assert_allclose
from scipy import fft

FLUX = "sum{a}(backward(2*k*shift(k, a, 1) / (k + shift(k, a, 1)) * forward(u, a), a))"
BALL = 'k = "hypot(x - 0.45, y - 0.5) < 0.23 ? 1000 : 1";'
GRAINS = 'k = "sin(35*x + 1) * sin(35*y + 1) > 0.3 ? 1000 : 1";'


def model(equation="-laplacian(u) = f", size=(20, 17), walls="{ value = 0; }", **more):
    parts = {"grid": "length = 1;", "keys": "", "names": "", "f": "uniform()", "u": 0, "top": ""}
    parts |= more
    return f"""grid = {{ size = {list(size)}; {parts["grid"]} }}; boundary = {walls};
        indices = {{ a = {len(size)}; }}; definitions = {{ {parts["names"]} }}; {parts["top"]}
        fields = {{ f = {{ initial = "{parts["f"]}"; }}; u = {{ initial = "{parts["u"]}"; }}; }};
        update = {{ solve = "{equation}"; for = "u"; {parts["keys"]} }};
        time = {{ steps = 1; }};"""


FLOATING = {"walls": '"periodic"', "keys": "mean = 0;"}
CASES = {
    "line": (12, model(size=[3001])),
    "odd": (10, model(size=[257, 129], grid="spacing = 1;")),
    "periodic": (10, model(size=[27, 21, 23], **FLOATING)),
    "stretched": (10, model(size=[300, 30])),
    "nodes": (10, model(size=[65, 65], grid='length = 1; centering = "node";')),
    "wide": (12, model("laplacian(u, 8) = f", [96, 96], **FLOATING)),
    "jump": (20, model(f"{FLUX} = f", [96, 96], names=BALL)),
    "grains": (25, model(f"{FLUX} = f", [97, 96], names=GRAINS)),
    "mask": (12, model("laplacian(u) = f where hypot(x - 0.5, y - 0.5) > 0.2", [96, 96])),
    "rim": (10, model("laplacian(u) = f where iy > 3 && interior", [96, 96])),
    "flow": (12, model("laplacian(u) - 1000 * backward(u, 0) = f", [96, 96])),
    "plate": (10, model("laplacian(laplacian(u)) = f", [64, 64])),
    "tiny": (10, model(f="1e-200 * uniform()", u=1)),
    "noise": (10, model("(1 + uniform()) * u - laplacian(u) = f where uniform() < 0.9")),
}


@pytest.mark.parametrize("name", CASES)
def test_iterations_are_few(cusim, name):
    most, config = CASES[name]
    out = cusim.run(config, *PLAIN)
    assert 1 <= out["diagnostics/u_iterations"][-1] <= most
    assert 0 < out["diagnostics/u_residual"][-1] <= 1e-8
    assert out["diagnostics/u_iterations"][0] == out["diagnostics/u_residual"][0] == 0


def test_the_residual_is_the_true_one(cusim):
    config = model(walls='"zero"', grid="", keys="tolerance = 1e-4;")
    out = cusim.run(config, *PLAIN)
    f, u = out["f"][0], np.pad(out["u"][1], 1)
    left = 4 * u[1:-1, 1:-1] - u[2:, 1:-1] - u[:-2, 1:-1] - u[1:-1, 2:] - u[1:-1, :-2]
    residual = np.linalg.norm(left - f) / np.linalg.norm(f)
    assert residual == pytest.approx(out["diagnostics/u_residual"][-1]) and 1e-8 < residual < 1e-4


def test_a_slow_change_shows_beside_large_walls(cusim):
    rod = """grid = { size = 1000; length = 1; }; boundary = { value = %d; };
        fields = { u = { initial = %d; }; old = { }; }; time = { steps = 20; dt = 0.01; };
        update = ( "old = u", { solve = "u = old + dt * (laplacian(u) + 0.1)"; for = "u"; } );"""
    cold, warm = (cusim.run(rod % (wall, wall), *PLAIN)["u"][-1] - wall for wall in (0, 300))
    assert_allclose(warm, cold, atol=0.02 * cold.max())


@pytest.mark.parametrize("size", [[39, 22], [31, 7], [1030, 3]], ids=str)
def test_a_constant_right_side_is_all_shift(cusim, size):
    out = cusim.run(model("laplacian(u) + ddx(u) = 0.35", size, u="x", **FLOATING), *PLAIN)
    assert not out["u"][1].any() and out["diagnostics/u_shift"][-1] == pytest.approx(-0.35)


def test_float32_keeps_a_small_term(cusim):
    config = model("0.3 * u - laplacian(u) = f", [3001], '"no_flux"', f="x")
    single = cusim.run(config, *PLAIN, "-s", "precision=float32")
    assert_allclose(single["u"], cusim.run(config, *PLAIN)["u"], rtol=1e-5)


@pytest.mark.parametrize("flow", [0, 3])
def test_rounding_ends_a_solve(cusim, flow):
    config = model(f"laplacian(u) + {flow} * ddx(u) = f", [70, 64], f="sin(9*x*y)", **FLOATING)
    exact = cusim.run(config.replace("mean", "tolerance = 0; mean"), *PLAIN)
    single = cusim.run(config, *PLAIN, "-s", "precision=float32")
    assert_allclose(single["u"][1], exact["u"][1], atol=1e-4 * exact["u"][1].max())
    assert single["diagnostics/u_iterations"][-1] < exact["diagnostics/u_iterations"][-1] < 20


def test_float32_is_accurate_where_its_residual_is_not_small(cusim):
    out = cusim.run(model(size=[50000], f=2), *PLAIN, "-s", "precision=float32")
    assert_allclose(out["u"][1], out["x"] * (1 - out["x"]), atol=1e-6)
    assert out["diagnostics/u_residual"][-1] > 1


def test_a_large_filter(cusim):
    blur = "arrays = { g = { size = [13, 13]; value = 1; normalize = true; }; };"
    out = cusim.run(model("u - 0.9 * convolve(u, g) = f", walls='"periodic"', top=blur), *PLAIN)
    box = np.roll(np.pad(np.ones((13, 13)) / 169, ((0, 4), (0, 7))), (-6, -6), (0, 1))
    assert_allclose(out["u"][1], fft.ifft2(fft.fft2(out["f"][0]) / (1 - 0.9 * fft.fft2(box))).real)


def test_coefficients_that_follow_the_step_and_a_scalar(cusim):
    """The levels are made anew each time: stale ones would take far more iterations."""
    config = """grid = { size = [40, 30]; }; boundary = "periodic"; scalars = { s = 1; };
        fields = { u = { initial = "uniform()"; }; old = { }; };
        update = ( "old, s = u, 30 * s", { solve = "u - dt * s * laplacian(u) = old"; for = "u";
                                           tolerance = 1e-11; } );
        time = { dt = "1e-4 * (1 + step)"; steps = 3; }; diagnostics = { every = 1; };"""
    out = cusim.run(config)
    rate = sum(4 * np.sin(np.pi * k) ** 2 for k in np.ix_(fft.fftfreq(30), fft.fftfreq(40)))
    decay = np.prod([1 + 1e-4 * n * 30**n * rate for n in (1, 2, 3)], axis=0)
    assert_allclose(out["u"][1], fft.ifft2(fft.fft2(out["u"][0]) / decay).real, atol=1e-9)
    assert out["diagnostics/u_iterations"].max() <= 12
    assert_same(cusim.run(config, *PLAIN), out)


def test_a_stored_potential_is_the_old_field_s_past_a_wall_too(cusim):
    config = """grid = { size = [24, 20]; }; boundary = { gradient = 0.1; }; time = { steps = 1; };
        fields = { c = { initial = "uniform()"; }; %s }; %s
        update = ( %s, { solve = "c - laplacian(c) = laplacian(mu)"; for = "c"; } );"""
    stored = cusim.run(config % ("mu = { };", "", '"mu = c^3"'), *PLAIN)
    parts = ("old = { };", 'definitions = { mu = "old^3"; };', '"old = c"')
    assert_allclose(stored["c"], cusim.run(config % parts, *PLAIN)["c"], atol=1e-7)


@pytest.mark.parametrize("grid", ["", 'centering = "node";'], ids=["cells", "nodes"])
def test_walls_are_those_of_the_time_reached(cusim, grid):
    config = model("laplacian(u) = 0", walls='{ value = "x + t"; }', grid=grid)
    out = cusim.run(config, *PLAIN)
    assert_allclose(out["u"][1], np.tile(out["x"] + 1, (17, 1)), atol=1e-6)


# A solve at each stage, whose coefficients move, and another with constant ones.
FLOW = """grid = { size = [45, 31]; length = 1; }; boundary = { x = "periodic"; y = "no_flux"; };
    definitions = { k = "2 + sin(c)"; };
    fields = { c = { initial = "uniform()"; }; p = { }; q = { }; };
    equations = "dc/dt = p - q";
    time = { dt = 0.1; steps = 4; integrator = "rk2";
             each_stage = { solve = "backward(k*forward(p, 0), 0) + d2dy2(p) + ddx(p) = c";
                            for = "p"; mean = "mean(c)"; }; };
    update = { every = 3; update = { solve = "q - laplacian(q) = c + normal()"; for = "q"; }; };
    diagnostics = { every = 1; values = { work = "p_iterations + q_iterations"; }; };"""


def test_the_same_bits_on_any_threads_and_after_resuming(cusim):
    whole = cusim.run(FLOW, "--threads", 3)
    assert_allclose(whole["diagnostics/p_mean"][-1], whole["diagnostics/c_mean"][-1])
    assert_same(cusim.run(FLOW, *PLAIN), whole)
    cusim.run(FLOW, *PLAIN, "-s", "time.steps=2", "-s", "checkpoint.every=1")
    resumed = cusim.run(FLOW, "--threads", 1, "--resume")
    for path, values in whole.items():
        kept = resumed[path] if path.startswith("diagnostics/") else resumed[path][-1:]
        assert kept.tobytes() == values[-len(kept) :].tobytes(), path


def test_the_same_bits_on_the_gpu(cusim):
    assert_same_as_reference(cusim, model(size=[131, 70], **FLOATING))
    stored = model(f"{FLUX} = f where y > 0.1", [37, 13, 11], '"periodic"', names=BALL)
    assert_same_as_reference(cusim, stored.replace("for =", "tolerance = 0.01; for ="))


SPLITS = {
    "1,3": model(size=[301, 263], **FLOATING),
    "1,2,2": model(f"{FLUX} = f", [23, 51, 53], '{ x = "zero"; all = "periodic"; }', names=BALL),
    "2,1": model(
        "u + 1e-4*laplacian(laplacian(u)) = f", [2051, 9], '"periodic"', grid="spacing = 0.01;"
    ),
    "3": model("u - laplacian(u) = f", [40001], '"periodic"'),
    "1,2": model("laplacian(u) = f where x > y"),
}


@pytest.mark.parametrize("split", SPLITS)
def test_the_same_bits_on_any_split(cusim, split):
    config = SPLITS[split].replace("for =", "tolerance = 0.01; for =")
    ranks = np.prod([int(count) for count in split.split(",")])
    assert_same(cusim.run(config, *PLAIN, "--split", split, ranks=ranks), cusim.run(config, *PLAIN))


def test_ranks_on_the_gpu_and_one_that_is_idle(cusim):
    config = model(size=[131, 70], **FLOATING).replace("[131, 70]", "[140, 131]")
    assert_same_as_reference(cusim, config.replace("for =", "tolerance = 0.3; for ="), ranks=2)
    thin = model(size=[30, 4])
    assert_same(cusim.run(thin, *PLAIN, ranks=3), cusim.run(thin, *PLAIN))


def test_check_gives_the_method_the_levels_and_the_memory(cusim):
    def plan(config):
        return cusim("check", cusim.write("model.cfg", config)).stdout

    constant = plan(model(size=[512, 512]))
    assert "by conjugate gradients with multigrid, set up once" in constant
    assert "10 levels (512 x 512, 256 x 256, 128 x 128, ..., 1 x 1), constant coef" in constant
    assert "4.5 MiB" in constant
    assert "conjugate gradients" in plan(model(f"{FLUX} = f", names=BALL))
    assert "BiCGStab" in plan(model("k * laplacian(u) = f", names=BALL))
    assert "(400 x 40, 200 x 40, " in plan(model(size=[400, 40]))
    assert "set up each time" in plan(FLOW) and plan(FLOW).count("multigrid for") == 2


@pytest.mark.parametrize(
    ("equation", "words", "token"),
    [
        ("laplacian(u) = f * u^2", "linear in 'u'", "^"),
        ("laplacian(u) = u * ddx(u)", "multiplies it by itself", "* ddx"),
        ("laplacian(u) = f / u", "divides by it", "/"),
        ("laplacian(u) = (u > 0 ? f : 0)", "tests it", ">"),
        ("laplacian(u) = mean(u)", "in a reduction", "mean"),
        ("laplacian(u) = 1 + bent", "linear in 'u'", "bent"),
        ("laplacian(u) == f where 1", "a single '='", "where"),
    ],
)
def test_a_mistake_has_a_caret(cusim, equation, words, token):
    config = cusim.write("model.cfg", model(equation, names='bent = "sin(u)";'))
    message, text, caret = cusim("check", config, code=2).stderr.splitlines()[-3:]
    assert words in message and text[caret.index("^") :].startswith(token)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('for = "u";', "", "needs both"),
        ('for = "u";', 'for = "uu";', "did you mean 'u'"),
        ('for = "u";', 'for = "a";', "is an index"),
        ('for = "u";', 'for = "u{0}";', "write f_3"),
        ("laplacian(u)", "laplacian(f)", "does not depend on it"),
        ("for =", "tolerance = 2; for =", "below 1"),
        ("for =", "iterations = 0; for =", "iterations"),
        ("for =", 'mean = "x"; for =', "one number"),
        (
            "update = ",
            "update = (" + '{ solve = "u = 1"; for = "u"; }, ' * 65 + "); #",
            "64 solves",
        ),
        ("for =", "tolerence = 1; for =", "did you mean `tolerance`"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_keys_are_refused(cusim, old, new, words):
    config = cusim.write("model.cfg", model().replace(old, new))
    assert words in cusim("check", config, code=2).stderr


CUT = "backward((ix != 9) * forward(u, 0), 0) + d2dy2(u) = 0"


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (model(walls='"no_flux"'), "needs a `mean`"),
        (model(keys="mean = 0;"), "Remove `mean`"),
        (
            model(keys="iterations = 2;"),
            "not converge, after 2 iterations with a relative residual",
        ),
        (model("laplacian(u) = sqrt(f - 0.5)"), "met NaN"),
        (model(CUT, walls='"no_flux"', keys="mean = 0;"), "no single solution"),
        (model(CUT, walls='{ all = "no_flux"; x_min = "zero"; }'), "no single solution"),
        (model("ddx(ddx(u)) + d2dy2(u) = 0", **FLOATING), "no single solution"),
        (model("laplacian(u) = 0", [20], "{ gradient = 0; transfer = -2; }"), "no single solution"),
    ],
    ids=range(8),
)
def test_a_failure_says_which_solve_and_when(cusim, config, words):
    done = cusim("run", cusim.write("model.cfg", config), *PLAIN, "-s", "time.steps=5", code=3)
    assert "model.cfg:4: error: in step 1, the solve for 'u' in update[0]" in done.stderr
    out = cusim.read("model.h5")
    assert words in done.stderr and out["diagnostics/step"][-1] == 1 and not out["u"].any()


def test_nothing_follows_a_failure(cusim):
    solve = '{ solve = "laplacian(u) = f"; for = "u"; iterations = 2; }'
    loop = f"update=({{ repeat = 1e9; update = ({solve}, {solve}); }})"
    cusim("run", cusim.write("model.cfg", model()), *PLAIN, "-s", loop, code=3)
    assert cusim.read("model.h5")["diagnostics/u_iterations"][-1] == 2


def test_a_series_yields_to_the_user_s_name(cusim):
    out = cusim.run(model(top="diagnostics = { values = { u_residual = 7; }; };"), *PLAIN)
    assert out["diagnostics/u_residual"][-1] == 7 and "diagnostics/u_shift" not in out


def test_a_large_mean_does_not_swamp_a_small_solution(cusim):
    config = model("laplacian(u) = 1e-14 * f", walls='"periodic"', keys="mean = 1e5;", u=1e5)
    out = cusim.run(config, *PLAIN)
    assert out["diagnostics/u_residual"][-1] <= 1e-8 and (out["u"] == 1e5).all()


@pytest.mark.parametrize(
    ("left", "grid"),
    [("laplacian(u)", ""), ("laplacian(u) + ddx(u)", 'centering = "node";')],
    ids=["cells", "nodes"],
)
def test_float32_keeps_a_small_right_side_beside_its_mean(cusim, left, grid):
    def solve(right, *options):
        config = model(f"{left} = {right}", walls='"no_flux"', grid=grid, keys="mean = 0;")
        out = cusim.run(config, *PLAIN, *options)
        return out["u"][1], out["diagnostics/u_shift"][-1]

    exact, shift = solve("1e-3 * sin(x + y*y)")
    single, large_shift = solve("1000 + 1e-3 * sin(x + y*y)", "-s", "precision=float32")
    assert_allclose(single, exact, atol=1e-5 * exact.max())
    assert large_shift == pytest.approx(shift - 1000, abs=1e-8)
    flat, shift = solve("0.35", "-s", "precision=float32")
    assert not flat.any() and shift == pytest.approx(-0.35, abs=1e-12)


@pytest.mark.parametrize("grid", ["", 'centering = "node";'], ids=["cells", "nodes"])
@pytest.mark.parametrize("wall", ['value = "x + @";', 'gradient = "@"; transfer = "1 + @";'])
def test_step_in_a_wall_keeps_up_with_the_time(cusim, grid, wall):
    config = model("laplacian(u, 4) = f", walls=f"{{ {wall} }}", grid=grid)
    by_step, by_time = (
        cusim.run(config.replace("@", name), *PLAIN, "-s", "time.steps=3") for name in ("step", "t")
    )
    assert_allclose(by_step["u"], by_time["u"], atol=1e-9)


@pytest.mark.parametrize("sign", ["", "-"])
def test_rounding_ends_a_solve_across_a_large_jump(cusim, sign):
    config = model(f"{sign}{FLUX} = f", [28, 28], names=BALL.replace("1000", "1e6"), f="sin(5*x)")
    exact = cusim.run(config, *PLAIN)["u"]
    single = cusim.run(config, *PLAIN, "-s", "precision=float32")["u"]
    assert_allclose(single, exact, atol=1e-5 * abs(exact).max())


@pytest.mark.parametrize("transfer", [0.001, 0.03, 1])
def test_float32_keeps_a_transfer_as_well_as_documented(cusim, transfer):
    config = model(size=[32, 32], walls=f"{{ gradient = 0; transfer = {transfer}; }}", f="1 + x")
    single = cusim.run(config, *PLAIN, "-s", "precision=float32")["u"]
    assert_allclose(single, cusim.run(config, *PLAIN)["u"], rtol=1e-7 * 32 / transfer)
