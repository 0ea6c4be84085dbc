"""What a model that is well formed but wrong, or doubtful, is told."""

import math
import re

import numpy as np
import pytest

SETTINGS = {  # one a line, in this order
    "grid": "{ size = [8, 6]; }",
    "parameters": "{ gain = 2; }",
    "arrays": "{ w = [1, 2, 1]; }",
    "fields": '{ u = { initial = "gain"; }; v = { }; }',
    "time": "{ steps = 1; dt = 0.1; }",
}


@pytest.fixture
def check(cusim):
    """What `check` says of the model above with some settings replaced or added."""

    def messages(code, **changes):
        config = "".join(f"{key} = {value};\n" for key, value in (SETTINGS | changes).items())
        return cusim("check", cusim.write("a.cfg", config), "--backend=reference", code=code).stderr

    return messages


STATEMENTS = {  # § stands before the character that the caret must point at
    "u = §gian * u": "did you mean 'gain'",
    "u = 1 + §Sin(u)": "did you mean 'sin'",
    "u = §ln(u)": "did you mean 'log'",
    "u = §u(1)": "not a function",
    "u = §sin + 1": "sin(...)",
    "§uu = 1": "did you mean 'u'",
    "§gain = 1": "only a field",
    "u, §u = 1, 2": "twice",
    "u = 2§u": "product needs *",
    "u = 0§x10": "operator",
    "u = 1§,5 * v": "decimal point",
    "u, v = 1§": "a value for each field",
    "u = v §v = u": "comma",
    "u §+= 1": "u = u +",
    "u§[0] = 1": "where",
    "du§/dt = 1": "equations",
    "u = sin§(u": "never closed",
    "u = u§)": "')'",
    "u = u ? 1§": "':'",
    "u = u §% 2": "mod(a, b)",
    "u = u §\u2212 1": "hyphen",
    "u = 0 < u §< 1": "&&",
    "u = §1e999": "range",
    "u = §z": "z axis",
    "u = §nz": "z axis",
    "u = §ddz(u)": "z axis",
    "u = u§[0, 0, 1]": "3 offsets",
    "u = u[§ix + 1]": "constant",
    "u = u[0, §0.5]": "whole",
    "u = u[§1025]": "1024",
    "u = u[1000]§[1000]": "1024",
    "u = §laplacian(u, 3)": "must be even",
    "u = §atan2(u)": "takes 2",
    "u = (u + uniform())§[1]": "noise",
    "u = §ddx(normal())": "noise",
    "u = §correlate(uniform(), w)": "noise",
    "u = 2 * §w": "array",
    "u = convolve(u, §v)": "an array is needed",
    "u = 1 + §matmul(u, w)": "whole right side",
    "u = §matmul(u, v)": "8 x 6",
    "u = §at(u, 1)": "one index for each axis",
    "u = at(u, 1, §6)": "outside",
    "u = at(u, §0.5, 0)": "whole",
    "u = u - §u_mean": "mean(u)",
}


@pytest.mark.parametrize("marked", STATEMENTS)
def test_a_caret_marks_the_mistake(check, marked):
    statement = marked.replace("§", "")
    first, shown, caret = check(2, update=f'"{statement}"').splitlines()
    assert "a.cfg:6" in first and STATEMENTS[marked] in first
    assert shown.strip() == statement
    assert caret.index("^") - shown.index(statement) == marked.index("§")


def test_a_long_formula_is_shown_around_its_mistake(check):
    _, shown, caret = check(2, update=f'"u = {"u + " * 500}oops{" + u" * 500}"').splitlines()
    assert len(shown) < 120 and shown.index("oops") == caret.index("^")


def many(count, pattern):
    return "".join(pattern.format(i=i, next=i + 1) for i in range(count))


MODELS = [  # the line, words of the message, and the settings
    (1, "[nx, ny, nz]", {"grid": "{ size = [2, 2, 2, 2]; }"}),
    (1, "at least 1", {"grid": "{ size = [0, 2]; }"}),
    (1, "not both", {"grid": "{ size = 4; length = 1; spacing = 1; }"}),
    (1, "each axis", {"grid": "{ size = [4, 4]; origin = [1, 2, 3]; }"}),
    (1, "positive", {"grid": "{ size = 4; spacing = -1; }"}),
    (1, "cycle", {"grid": '{ size = "1 / dx"; length = 1; }'}),
    (1, "single node", {"grid": '{ size = 1; length = 1; centering = "node"; }'}),
    (1, "memory", {"grid": "{ size = [1e15, 1e15, 1e15]; }"}),
    (2, "gain -> loss -> gain", {"parameters": '{ gain = "loss"; loss = "gain"; }'}),
    (2, "'t' is not a constant", {"parameters": '{ gain = "2 * t"; }'}),
    (2, "finite", {"parameters": '{ gain = "1 / 0"; }'}),
    (2, "reserved", {"parameters": "{ gain = 1; timing = 2; }"}),
    (2, "cannot be a name", {"parameters": "{ gain = 1; a-b = 2; }"}),
    (3, "sum to 0", {"arrays": '{ w = { size = 3; value = "ix - 1"; normalize = true; }; }',
                     "update": '"u = convolve(u, w)"'}),
    (3, "own indices", {"arrays": '{ w = { size = 3; value = "iy"; }; }'}),
    (3, "own indices", {"arrays": '{ w = { size = 3; value = "x"; }; }'}),
    (6, "65536", {"arrays": '{ w = { size = [1e6, 1e6]; value = "1"; }; }',
                  "update": '"u = convolve(u, w)"'}),
    (6, "200000", {"arrays": '{ w = { size = [51, 51]; value = "1"; }; }',
                   "update": '"u = convolve(convolve(u, w), w)"'}),
    (6, "more axes", {"arrays": "{ w = (([1]), ([2])); }", "update": '"u = convolve(u, w)"'}),
    (4, "used twice", {"fields": "{ gain = { }; }"}),
    (4, "u_min", {"fields": "{ u = { }; u_min = { }; }"}),
    (4, "limit of 256", {"fields": "{" + many(257, "f{i} = {{ }};") + "}"}),
    (4, "'v' has no value yet", {"fields": '{ u = { initial = "max(v)"; }; v = { }; }'}),
    (4, "(1, 2)), but the grid's is 8 x 6", {"fields": "{ u = { initial = ([1, 2]); }; }"}),
    (4, "own", {"boundary": "{ gradient = 1; }", "update": '"u = ddx(v)"'}),
    (5, "whole", {"time": "{ steps = 1.5; }"}),
    (5, "before the start", {"time": "{ start = 2; end = 1; }"}),
    (5, "stand still", {"time": "{ start = -1e16; dt = 1.5; steps = 1; }"}),
    (5, "positive", {"time": "{ dt = 0; end = 1; }"}),
    (5, "time.steps or time.end", {"time": "{ dt = 1; }"}),
    (5, "diagnostics.every", {"time": '{ steps = 1; until = "u_max > 1"; }'}),
    (6, "time.dt", {"time": "{ steps = 1; }", "equations": '"du/dt = 1"'}),
    (6, "already has a rate", {"equations": '("du/dt = 1", "du/dt = 2")'}),
    (6, "dNAME/dt", {"equations": '"u = 1"'}),
    (6, "seed", {"seed": "-1"}),
    (6, "periodic", {"boundary": '{ y_max = "periodic"; }'}),
    (6, "z axis", {"boundary": '{ z = "nearest"; }'}),
    (6, "only parameters", {"boundary": '{ value = "mean(u)"; }'}),
    (7, "far side", {"boundary": '"no_flux"', "update": '"u = u[0, 7]"'}),
    (6, "unknown name", {"definitions": '{ spare = "nothing"; }'}),
    (6, "a -> b -> a", {"definitions": '{ a = "b"; b = "a"; }'}),
    (7, "200000", {"definitions": "{" + many(500, 'd{i} = "d{next}[1] * d{next}[0, 1] * u";')
                                  + 'd500 = "u"; }', "update": '"u = d0"'}),
    (6, "10000 statements", {"update": "{ repeat = 1; update = (" + '"u = v",' * 10000 + "); }"}),
    (7, "200000", {"arrays": '{ w = { size = [11, 11]; value = "1 + ix"; }; }',
                   "definitions": "{" + many(50, 'd{i} = "convolve(d{next}, w)";') + 'd50 = "u"; }',
                   "update": '"u = d0"'}),
    (6, "200 deep", {"update": f'"u = {"(" * 201}1{")" * 201}"'}),
    (6, "deep", {"update": f'"u = {"-" * 100000}1"'}),
    (6, "repeat", {"update": '{ repeat = -1; update = "u = 1"; }'}),
    (6, "reduce it", {"diagnostics": '{ values = { a = "max(u) * u"; }; }'}),
    (6, "comes later", {"diagnostics": '{ values = { a = "b"; b = "1"; }; }'}),
    (6, "diagnostics.every", {"diagnostics": '{ values = { a = "previous(a)"; }; }'}),
    (6, "did you mean 'v'", {"output": '{ fields = "vv"; }'}),
    (6, "twice", {"output": '{ fields = ["u", "u"]; }'}),
    (1, "does not fit in memory", {"grid": "{ size = [1e7, 1e7]; }"}),
    (6, "at least 1", {"output": "{ stride = 0; }"}),
]  # fmt: skip


@pytest.mark.parametrize(("line", "words", "changes"), MODELS, ids=[case[1] for case in MODELS])
def test_a_wrong_model_is_refused(check, line, words, changes):
    message = check(2, **changes)
    assert f"a.cfg:{line}:" in message and words in message


@pytest.mark.parametrize(
    ("words", "changes"),
    [
        ("'spare' is unused", {"parameters": "{ gain = 1; spare = 2; }"}),
        ("compare indices", {"update": '"u = 1 where x - 1 == 0.3 || y != 0.3"'}),
        ("flux form", {"boundary": '"wrap"', "update": '"u = ddy(v * ddy(u))"'}),
        ("rounded up to 4 steps", {"time": "{ dt = 0.3; end = 1; }"}),
        ("past y_min,", {"boundary": '{ x = "mirror"; }', "update": '"u = ddx(u[0, -1])"'}),
        ("past x_max,", {"update": '"u = u[2] + u[-1] where interior"'}),
        ("past x_max,", {"update": '"u = u[3] + u[-2] where ix >= 2 && ix < nx - 2"'}),
        ("past x_min,", {"update": '"u = u[-2] where ix != 0"'}),
        ("past x_min,", {"update": '"u = ix > 0 ? 0 : u[-1]"'}),
        ("past y_max,", {"update": '"u = u[0, 1] where iy == 0 || ix == 0"'}),
        ("any dt", {"boundary": '"wrap"', "equations": '"du/dt = ddx(u)"'}),
    ],
)
def test_a_doubtful_model_gets_one_warning(check, words, changes):
    message = check(0, **changes)
    assert message.count("warning") == 1 and words in message


@pytest.mark.parametrize(
    "changes",
    [
        {"update": '"u = correlate(u, w)"'},
        {"update": '"u = laplacian(u) where interior && v[1] > 0"'},
        {"update": '"u = ix > 0 ? u[-1] : at(ddx(u), 3, 0)"'},
        {"update": '("u = u[1] where ix == 0", "u = u[0, -1] where iy == ny - 1")'},
        {"update": '"u = d2dx2(u, 4) where 2 <= ix && !(ix >= nx - 2)"'},
        {"update": '"u = ix == 0 || ix == nx - 1 ? 0 : ddx(u)"'},
        {"update": '"u = ix < 0.5 || u[-1] > 0"'},
        {"update": '"u = ddx(u * ddx(x^2))"', "boundary": '"zero"'},
        {"update": '"u = floor(x) == 2 || ix == 3"'},
        {"update": '"u = ddx(ddy(u))"', "boundary": '"zero"'},
        {"update": '"u = ddx(v) where interior"', "boundary": "{ value = 1; }"},
        {"update": '"u = ddx(v)"', "boundary": '"no_flux"'},
        {"equations": '"du/dt = 100 * u"'},
        {"equations": '"du/dt = 100 * u * laplacian(u) where interior"'},
        {"equations": '"du/dt = 2.5 * laplacian(u) where interior"'},
        {"time": "{ dt = 0.3; end = 1; steps = 2; }"},
    ],
)
def test_a_sound_model_gets_none(check, changes):
    assert check(0, **changes) == ""


@pytest.mark.parametrize(
    ("equations", "integrator", "limit"),
    [
        (["du/dt = 3 * laplacian(u) + sin(x*t) * v"], "euler", 1 / (6 * (4 + 1))),
        (["du/dt = (u[1] - 2*u + u[-1]) / dx^2"], "rk2", 1 / 8),
        (["du/dt = d2dy2(u, 4)"], "rk4", 2.785293563 * 3 / 16),
        (["du/dt = -laplacian(laplacian(u))"], "euler", 2 / 20**2),
        (["du/dt = 3 * (u[-1] - u) / dx"], "euler", 1 / 6),
        (["du/dt = ddy(u) + 0.01 * d2dy2(u)"], "euler", 0.02),
        (["du/dt = ddy(u, 4)"], "rk4", math.sqrt(8) / 1.3722220),
        (["du/dt = 1e12 * v", "dv/dt = 4e-12 * laplacian(u)"], "rk4", math.sqrt(8 / 80)),
        (["du/dt = v", "dv/dt = -100*u - 2*v"], "euler", 0.02),
    ],
)
def test_the_largest_stable_dt(check, equations, integrator, limit):
    def warning(dt):
        return check(
            0,
            grid="{ size = [2000, 2000]; spacing = [0.5, 1]; }",
            boundary='"periodic"',
            equations=str(equations).replace("'", '"'),
            time=f'{{ steps = 1; dt = {dt}; integrator = "{integrator}"; }}',
        )

    advice = re.search(r"largest stable dt is (\S+)", warning(1.01 * limit))
    assert float(advice[1]) == pytest.approx(limit, rel=1e-4)
    assert warning(advice[1]) == ""


def test_resuming_notices_data_but_not_layout(cusim):
    def resume(update, steps, code):
        config = f"""grid = {{ size = 3; }}; parameters = {{ n = {steps}; }};
            arrays = {{ w = {{ file = "w.npy"; }}; }}; time = {{ steps = "n"; }};
            fields = {{ u = {{ initial = {{ file = "u.npy"; }}; }}; }}; update = "{update}";"""
        name = cusim.write("a.cfg", config)
        return cusim("run", name, "--resume", "--backend=reference", code=code).stderr

    for name in "uw":
        np.save(cusim.folder / name, [1.0, 2, 3])
    resume("u = 0.5 * convolve(u, w)", 1, 0)
    resume("u=.50*convolve( u,w )", 2, 0)
    assert list(cusim.read("a.h5")["step"]) == [0, 1, 2]
    assert "update" in resume("u = 0.6 * convolve(u, w)", 3, 2)
    for name, setting in {"w": "arrays.w", "u": "fields.u.initial"}.items():
        np.save(cusim.folder / name, [1.0, 2, 4])
        assert setting in resume("u = 0.5 * convolve(u, w)", 3, 2)
