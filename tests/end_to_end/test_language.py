"""What expressions, statements, boundaries and integrators mean, against NumPy and SciPy.

These run on the reference back end; the conformance suite holds the others to its bits.
"""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, ndimage, special

RANDOM = np.random.default_rng(7)
PAD_MODES = {
    "zero": "constant",
    "periodic": "wrap",
    "nearest": "edge",
    "reflect": "symmetric",
    "mirror": "reflect",
}


@pytest.fixture
def run(cusim):
    return lambda config: cusim.run(config, "--backend", "reference", "--threads", 1, "--force")


@pytest.fixture
def evaluate(run):
    """The value of each formula as an update, in a model whose other fields are `fields`."""

    def results(formulas, fields, settings, steps=1):
        declared = "".join(f"{name} = {{ initial = {text(fields[name])}; }};" for name in fields)
        declared += "".join(f"r{n} = {{ }};" for n in range(len(formulas)))
        update = ", ".join(f'"r{n} = {formula}"' for n, formula in enumerate(formulas))
        out = run(f"""{settings} fields = {{ {declared} }}; update = ({update});
            time = {{ steps = {steps}; dt = 0.5; start = 3; }};
            diagnostics = {{ allow_nonfinite = true; }};""")
        return {formula: out[f"r{n}"][-1] for n, formula in enumerate(formulas)}

    return results


def text(array):
    return repr(np.asarray(array).tolist()).replace("'", '"')


def grid(array, settings=""):
    return f"grid = {{ size = {list(array.shape[::-1])}; {settings} }};"


def assert_all(got, expected, rtol=1e-13, atol=1e-13):
    for formula, values in expected.items():
        values = np.broadcast_to(values, got[formula].shape)
        assert_allclose(got[formula], values, rtol=rtol, atol=atol, err_msg=formula)


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_functions_and_operators(evaluate, precision):
    a = np.array([-2.5, -1, -0.3, 0, 0.5, 1.5, 2.5, 7], precision)
    b = np.array([2, -3, 0.7, -1, 0.5, -0.25, 1e3, 2], precision)
    with np.errstate(all="ignore"):
        plain = "abs sqrt exp log log10 sin cos tan sinh cosh tanh floor ceil round sign"
        expected = {f"{name}(a)": getattr(np, name)(a) for name in plain.split()} | {
            "asin(a) + 2*acos(a)": np.arcsin(a) + 2 * np.arccos(a),
            "atan(a) + 4*atan2(a, b)": np.arctan(a) + 4 * np.arctan2(a, b),
            "erf(a)": special.erf(a),
            "pow(a, b)": a**b,
            "a^7 + a**-2": a**7 + a**-2.0,
            "a^0 + a^0.5": 1 + np.sqrt(a),
            "-a^2": -(a**2),
            "b^(ix - 3)": b ** (np.arange(8.0) - 3),
            "(-1)^ix * 0.9^(-9*ix)": (-1.0) ** np.arange(8) * 0.9 ** (-9.0 * np.arange(8)),
            "hypot(a, b)": np.hypot(a, b),
            "mod(a, b)": np.mod(a, b),
            "mod(ix - 4, 3) + mod(ix, -3)": np.mod(np.arange(8) - 4, 3) + np.mod(np.arange(8), -3),
            "min(a, b) - 3*max(a, b)": np.minimum(a, b) - 3 * np.maximum(a, b),
            "clamp(a, -1, b)": np.clip(a, -1, b),
            "(a < b) + 2*(a >= b) + 4*(a == b) + 8*(a != 0)": (
                (a < b) + 2 * (a >= b) + 4 * (a == b) + 8 * (a != 0)
            ),
            "a > 0 && b > 0 || !a": (a > 0) & (b > 0) | (a == 0),
            "a < 0 ? 1 : a ? 2 : 3": np.select([a < 0, a != 0], [1, 2], 3),
            "a / b / 3 - -b": a / b / 3 + b,
        }
    got = evaluate(expected, {"a": a, "b": b}, grid(a) + f'precision = "{precision}";')
    assert_all(got, expected, rtol=8 * np.finfo(precision).eps, atol=0)


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_hypot_at_the_ends_of_the_range(evaluate, precision):
    limits = np.finfo(precision)
    a = np.array([limits.max / 2, limits.tiny, 3 * limits.smallest_subnormal, 0, 1], precision)
    got = evaluate(
        ["hypot(a, a)", "hypot(1/0, a/a)"], {"a": a}, grid(a) + f'precision = "{precision}";'
    )
    assert_all(got, {"hypot(a, a)": np.hypot(a, a), "hypot(1/0, a/a)": np.inf}, limits.eps, 0)


def test_pointwise_arithmetic_has_numpys_bits(evaluate):
    a, b = RANDOM.normal(size=(2, 50)).astype("f4")
    big, three = np.float32(1e6), np.float32(3)
    expected = {
        "(a + 1e6) - 1e6": (a + big) - big,
        "a*b - b*a": 0,
        "a*a + b*b": a * a + b * b,
        "(a + b) / 3": (a + b) / three,
        "(a[-1] + a + a[1]) / 3": (np.roll(a, 1) + a + np.roll(a, -1)) / three,
        "a * (1/3 + 1/7)": a * np.float32(1 / 3 + 1 / 7),
        "a * exp(t)": a * np.float32(math.exp(3)),
        "x": (0.7 + (np.arange(50) + 0.5) * 0.1).astype("f4"),
        "ddx(1.1 + 0*a)": 0,
        "laplacian(1.1 + 0*a)": 0,
    }
    settings = grid(a, "spacing = 0.1; origin = 0.7;") + 'precision = "float32"; boundary = "wrap";'
    assert_all(evaluate(expected, {"a": a, "b": b}, settings), expected, 0, 0)


def test_only_zero_weights_hide_nan(evaluate):
    formulas = ["u[1] - u[1]", "0 * u[1]", "u + laplacian(u) / 2", "correlate(u, w)"]
    settings = 'grid = { size = 5; }; boundary = "zero"; arrays = { w = [1, 0, 1]; };'
    got = evaluate(formulas, {"u": "ix == 2 ? 0/0 : 1"}, settings)
    places = [np.flatnonzero(np.isnan(got[formula])).tolist() for formula in formulas]
    assert places == [[1], [1], [1, 2, 3], [1, 3]]


def test_index_tests_are_exact_past_float32(run):
    out = run("""grid = { size = 8; }; precision = "float32"; fields = { u = { }; };
        definitions = { i = "ix + 2^24"; }; time = { steps = 1; };
        update = "u = (i == 2^24 + 1) + 2*(i/3 > 5592406.5) + 4*(i < 2^24 + 0.5) + 8*mod(i, 2)";""")
    assert_array_equal(out["u"][1], [4, 9, 0, 8, 2, 10, 2, 10])


@pytest.mark.parametrize("kind", PAD_MODES)
def test_shifts_at_any_distance(evaluate, kind):
    u, v = RANDOM.normal(size=(2, 2, 3, 4))

    def at(field, x=0, y=0, z=0):
        padded = np.pad(field, 12, PAD_MODES[kind])
        return padded[12 + z : 14 + z, 12 + y : 15 + y, 12 + x : 16 + x]

    index = np.arange(4) - 3
    expected = {
        "u[1]": at(u, 1),
        "u[-11, 7, -5]": at(u, -11, 7, -5),
        "(u*v + 1)[0, -1]": at(u, 0, -1) * at(v, 0, -1) + 1,
        "u[2][-2, 1]": at(u, 0, 1),
        "(ix * u)[-3]": (index % 4 if kind == "periodic" else index) * at(u, -3),
        "2*(u[1] - v[0, 0, 1]) - (u - 3*v)[1] + 5": at(u, 1) - 2 * at(v, z=1) + 3 * at(v, 1) + 5,
        "(u / max(u))[1]": at(u, 1) / u.max(),
    }
    assert_all(evaluate(expected, {"u": u, "v": v}, grid(u) + f'boundary = "{kind}";'), expected)


@pytest.mark.parametrize("order", [2, 4, 6, 8])
def test_derivatives_are_exact_on_polynomials_of_their_order(evaluate, order):
    z, y, x = np.meshgrid(*[(np.arange(3) + 0.5) * h for h in (0.4, 0.3, 0.2)], indexing="ij")
    n = order
    expected = {
        f"ddx(x^{n} * y, {n})": n * x ** (n - 1) * y,
        f"ddy(y^{n}, {n}) - ddz(z^{n}, {n})": n * y ** (n - 1) - n * z ** (n - 1),
        f"d2dx2(x^{n + 1}, {n})": (n + 1) * n * x ** (n - 1),
        f"d2dy2(y^{n}, {n}) * d2dz2(z^2, {n})": 2 * n * (n - 1) * y ** (n - 2),
        f"laplacian(x^{n} + y^3 + t*z^2, {n})": n * (n - 1) * x ** (n - 2) + 6 * y + 6,
        f"laplacian(t, {n})": 0,
    }
    assert_all(evaluate(expected, {}, grid(x, "spacing = [0.2, 0.3, 0.4];")), expected, atol=1e-11)


@pytest.mark.parametrize("kind", PAD_MODES)
def test_filters_written_out_and_looped(evaluate, kind):
    u = RANDOM.normal(size=(6, 9))
    tables = {"row": RANDOM.normal(size=4), "small": RANDOM.normal(size=(2, 3))}
    tables["large"] = RANDOM.normal(size=(11, 14))
    mode = {"zero": "constant", "periodic": "wrap"}.get(kind, kind)
    expected = {}
    for name, table in tables.items():
        weights = np.atleast_2d(table)
        expected[f"correlate(u, {name}) / 7"] = ndimage.correlate(u, weights, mode=mode) / 7
        expected[f"u - convolve(u^3, {name})"] = u - ndimage.convolve(u**3, weights, mode=mode)
        expected[f"convolve(t, {name})"] = 3 * table.sum()
    arrays = "".join(f"{name} = {text(table)};" for name, table in tables.items())
    settings = grid(u) + f'boundary = "{kind}"; arrays = {{ {arrays} }};'
    assert_all(evaluate(expected, {"u": u}, settings), expected, atol=1e-11)


def test_positions_in_a_large_filter_wrap(evaluate):
    settings = """grid = { size = 7; }; boundary = "periodic";
        arrays = { w = { size = 150; value = "1 + ix^2"; normalize = true; }; };"""
    weights = 1 + np.arange(150.0) ** 2
    mean = ndimage.correlate(np.arange(7) + 0.5, weights / weights.sum(), mode="wrap")
    expected = {"correlate(x, w)": mean, "correlate(x, w)[2]": np.roll(mean, -2)}
    assert_all(evaluate(expected, {}, settings), expected)


@pytest.mark.parametrize("centering", ["cell", "node"])
@pytest.mark.parametrize("reach", [1, 3])
def test_walls_follow_their_formulas(run, centering, reach):
    u = RANDOM.normal(size=(4, 5))
    node = centering == "node"
    low = '{ constant = "x + y*t"; }' if node else '{ value = "x + y*t"; }'
    out = run(f"""{grid(u, f'spacing = 0.3; origin = 1; centering = "{centering}";')}
        boundary = {{ x_min = {low}; x_max = {{ gradient = "x * t"; transfer = "y"; }};
                      y_min = {{ gradient = "x - y"; }}; y_max = "no_flux"; }};
        fields = {{ u = {{ initial = {text(u)}; }}; a = {{ }}; b = {{ }}; }};
        update = ("a, b = u[-{reach}, -{reach}], u[{reach}, {reach}]", "u = u");
        time = {{ start = 2; steps = 1; }};""")

    x = 1 + 0.3 * (np.arange(-reach, 5 + reach) + 0.5 * (not node))
    y = 1 + 0.3 * (np.arange(4)[:, None] + 0.5 * (not node))
    distance = 0.3 * (2 * np.arange(1, reach + 1) - (not node))
    mirror = "reflect" if node else "symmetric"
    wide = np.pad(u, ((0, 0), (reach, reach)), mirror)
    wide[:, :reach] = 1 + 2 * y if node else 2 * (1 + 2 * y) - wide[:, :reach]
    loss, gradient = y * distance / 2, 2 * (1 + 0.3 * (5 - node))
    wide[:, -reach:] = (wide[:, -reach:] * (1 - loss) + distance * gradient) / (1 + loss)
    full = np.pad(wide, ((reach, reach), (0, 0)), mirror)
    full[:reach] += distance[::-1, None] * (x - 1)
    assert_allclose(out["a"][1], full[:4, :5], atol=1e-13)
    assert_allclose(out["b"][1], full[-4:, -5:], atol=1e-13)


TABLEAUS = {  # the stages' times and weights; each stage leans on the one before
    "euler": ([0], [1]),
    "rk2": ([0, 1], [1 / 2, 1 / 2]),
    "rk4": ([0, 1 / 2, 1 / 2, 1], [1 / 6, 1 / 3, 1 / 3, 1 / 6]),
}


@pytest.mark.parametrize("integrator", TABLEAUS)
def test_integrators_follow_their_tableaus(run, integrator):
    state = RANDOM.uniform(size=(2, 6))
    out = run(f"""grid = {{ size = 6; }}; boundary = {{ constant = "sin(t)"; }};
        fields = {{ u = {{ initial = {text(state[0])}; }}; v = {{ initial = {text(state[1])}; }};
                    k = {{ initial = "1 + ix"; }}; late = {{ }}; }};
        equations = ("du/dt = laplacian(u) + k*v^2 - mean(u)*t", "dv/dt = v[1] - u where u > 0.5");
        update = "late = t + u[-1]";
        time = {{ dt = 0.1; start = 1; end = 1.5; integrator = "{integrator}"; }};""")

    def rates(t, u, v):
        wide_u, wide_v = (np.pad(f, 1, constant_values=math.sin(t)) for f in (u, v))
        du = np.diff(wide_u, 2) + np.arange(1, 7) * v**2 - u.mean() * t
        return np.array([du, np.where(u > 0.5, wide_v[2:] - u, 0)])

    for step in range(5):
        k, change = 0, 0
        for offset, weight in zip(*TABLEAUS[integrator], strict=True):
            k = rates(1 + 0.1 * (step + offset), *(state + 0.1 * offset * k))
            change += 0.1 * weight * k
        state = state + change
    assert_allclose([out["u"][-1], out["v"][-1]], state, rtol=1e-12)
    assert_allclose(out["late"][-1], 1.5 + np.r_[math.sin(1.5), state[0, :-1]], rtol=1e-12)


@pytest.mark.parametrize("rate", [0.13, 3e-3, 1e-5])
def test_float32_diffusion_keeps_its_mean_and_its_rate(run, rate):
    out = run(f"""grid = {{ size = [8, 8]; }}; precision = "float32"; boundary = "periodic";
        fields = {{ u = {{ initial = "1 + sin(pi*x/4) + uniform()"; }}; }};
        equations = "du/dt = {rate} * laplacian(u)"; time = {{ dt = 1; steps = 2000; }};
        diagnostics = {{ values = {{ wave = "mean(u * sin(pi*x/4))"; }}; }};""")
    assert np.ptp(out["diagnostics/u_mean"]) < 3e-6
    wave = out["diagnostics/wave"]
    gain = (1 - 4 * rate * math.sin(math.pi / 8) ** 2) ** 2000
    assert wave[-1] == pytest.approx(gain * wave[0], abs=3e-6)


@pytest.mark.parametrize("integrator", ["euler", "rk2", "rk4"])
def test_a_cell_with_no_rate_keeps_even_an_infinity(run, integrator):
    out = run(f"""grid = {{ size = 3; }}; fields = {{ u = {{ initial = "1 / ix"; }}; }};
        equations = "du/dt = 6 where ix > 1"; diagnostics = {{ allow_nonfinite = true; }};
        time = {{ dt = 1; steps = 1; integrator = "{integrator}"; }};""")
    assert_allclose(out["u"][1], [np.inf, 1, 6.5])


def test_guarded_reads_still_see_their_walls(run):
    u = np.array([1.0, 4, 9, 16, 25, 36])
    wide, ix = np.concatenate([2 - u[2::-1], u, 2 - u[:-4:-1]]), np.arange(6)
    guards = {
        "ix == 1": ix == 1,
        "ix != 0": ix != 0,
        "!(ix >= 4.5)": ix < 4.5,
        "ix < 1 || 4 <= ix": (ix < 1) | (ix >= 4),
        "ix > 1 && ix <= 3": (ix > 1) & (ix <= 3),
    }
    for guard, holds in guards.items():
        formula = f"{guard} ? u[-2] + u[3] : u[1]"
        out = run(f"""{grid(u)} update = "u = {formula}"; time = {{ steps = 1; }};
            boundary = {{ value = 1; }}; fields = {{ u = {{ initial = {text(u)}; }}; }};""")
        assert_array_equal(out["u"][1], np.where(holds, wide[1:7] + wide[6:], wide[4:10]), guard)


def test_statements_and_loops(run):
    out = run("""grid = { size = 3; }; fields = { a = { }; b = { initial = 1; }; n = { }; };
        update = ( { repeat = 2; update = ( { repeat = "2*nx"; update = "a, b = b, a + b"; },
                                            "n = n + 1 where ix != 1" ); },
                   { repeat = 0; update = "a = -1"; } );
        time = { steps = 1; };""")
    assert_array_equal([out[name][1] for name in "abn"], [[144] * 3, [233] * 3, [2, 0, 2]])


def test_noise_belongs_to_the_written_call(run):
    out = run("""grid = { size = [64, 64]; }; precision = "float32"; time = { steps = 1; };
        definitions = { r = "uniform()"; };
        fields = { a = { initial = "r"; }; b = { }; c = { }; };
        update = "b, c = 2*r - r, uniform() - uniform()";""")
    assert_array_equal(out["b"][1], out["a"][0])
    assert_array_equal(out["a"] * 2**24 % 1, 0)
    assert out["c"][1].var() == pytest.approx(1 / 6, rel=0.1)


def test_noise_does_not_depend_on_unrolling_or_on_diagnostics(run):
    config = """grid = { size = 16; }; fields = { u = { }; v = { }; }; time = { steps = 2; };
        update = { repeat = 2; update = { repeat = 2; update = ("u = u + uniform()"%s); }; };"""
    unrolled = run(config % "")["u"]
    for padding in (2, 9):
        assert_array_equal(run(config % (', "v = v + 1"' * padding))["u"], unrolled)
    watched = config % "" + 'diagnostics = { values = { r = "mean(normal())"; }; };'
    assert_array_equal(run(watched)["u"], unrolled)


def test_series(run):
    u = RANDOM.normal(size=(4, 5))
    out = run(f"""{grid(u, 'length = [2, 3]; centering = "node";')} boundary = {{ y = "wrap"; }};
        fields = {{ u = {{ initial = {text(u)}; }}; }}; update = "u = 2*u"; time = {{ steps = 2; }};
        definitions = {{ deviation = "u - u_mean"; }}; output = {{ fields = "deviation"; }};
        diagnostics = {{ every = 1; values = {{
            area = "integral(u)"; probe = "at(u[0, 1] * x, 4, 3) + step"; top = "diag_max(-u)";
            spread = "sqrt(mean(deviation^2))"; growth = "spread / previous(spread)";
            above = "sum(u > previous(u_max))"; }}; }};""")
    scale = np.array([1, 2, 4])
    expected = {
        "area": integrate.trapezoid(u, dx=0.5).sum() * 0.75 * scale,
        "probe": 2 * u[0, 4] * scale + [0, 1, 2],
        "top": -u.diagonal().min() * scale,
        "spread": u.std() * scale,
        "growth": [np.nan, 2, 2],
        "above": np.array([0, 1, 1]) * (2 * u > u.max()).sum(),
    }
    assert_all({name: out[f"diagnostics/{name}"] for name in expected}, expected)
    assert_allclose(out["deviation"][-1], 4 * (u - u.mean()), atol=1e-14)


def test_constants_in_any_order(run):
    out = run("""grid = { size = ["width / dx", "nx / 2"]; spacing = ["h", "2 * dx"]; };
        parameters = { total = "8 * dt"; width = 1.2; h = "sum / 10"; sum = "one"; };
        definitions = { one = "max(1, -3)"; }; fields = { u = { initial = "sum(sum)"; }; };
        time = { dt = "dy^2"; end = "total"; steps = 99; };""")
    assert out["u"].shape == (2, 6, 12) and out["u"][0, 0, 0] == 72
    assert_allclose([out["step"][-1], out["time"][-1], out["y"][0]], [8, 0.32, 0.1])


def test_matrix_products(run):
    a, b = RANDOM.normal(size=(3, 2)), RANDOM.normal(size=(2, 4))
    out = run(f"""grid = {{ size = [4, 3]; }}; fields = {{ c = {{ }}; }}; time = {{ steps = 1; }};
        arrays = {{ a = {text(a)}; b = {text(b)};
                    s = {{ size = ["ny", "ny"]; value = "ix - 2*iy"; }}; }};
        update = ("c = matmul(a, b)", "c = matmul(s, c)");""")
    s = np.fromfunction(lambda iy, ix: ix - 2 * iy, (3, 3))
    assert_allclose(out["c"][1], s @ a @ b, atol=1e-13)


def test_long_and_deep_models(run):
    n = 20000
    parameters = "".join(f'p{i} = "p{i + 1} + 1";' for i in range(n)) + f"p{n} = 0;"
    chain = "".join(f'c{i} = "abs(c{i + 1}) + 1";' for i in range(n)) + f'c{n} = "u";'
    doubling = "".join(f'd{i} = "d{i + 1} + d{i + 1}";' for i in range(100)) + 'd100 = "u[1]";'
    long_sum = " + ".join(f"u[{i % 7}]" for i in range(n))
    choices = "".join(f"u == {i} ? {-i} : " for i in range(1000, 0, -1))
    out = run(f"""grid = {{ size = 2; }}; boundary = "periodic"; time = {{ steps = 1; }};
        parameters = {{ {parameters} }}; definitions = {{ {chain} {doubling} }};
        fields = {{ u = {{ initial = "{"(" * 200}1{")" * 200}"; }};
                    a = {{ }}; b = {{ }}; c = {{ }}; d = {{ }}; }};
        update = "a, b, c, d = c0 + p0, d0, {long_sum}, {choices} 0";""")
    assert [out[name][1, 0] for name in "abcd"] == [2 * n + 1, 2.0**100, n, -1]


def test_a_long_formula_on_a_large_array_is_refused(cusim):
    value = "+".join(f"{i}.5 * ix * iy" for i in range(20000))
    config = f"""grid = {{ size = [4, 4]; }}; fields = {{ u = {{ }}; }}; time = {{ steps = 1; }};
        arrays = {{ w = {{ size = [256, 256]; value = "{value}"; }}; }};
        update = "u = correlate(u, w)";"""
    assert "limit of 10^9" in cusim("check", cusim.write("a.cfg", config), code=2).stderr
