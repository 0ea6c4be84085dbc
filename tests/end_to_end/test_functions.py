"""Functions, indices, sums and families."""

import resource

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

REFERENCE = "--backend=reference"
PLANE = 'grid = { size = [6, 5]; }; boundary = "periodic"; time = { steps = 1; };\n'
X, Y = np.meshgrid(np.arange(6) + 0.5, np.arange(5) + 0.5)


def values(cusim, settings, *formulas):
    """The formulas on the plane, where u is x^2 + y."""
    fields = "".join(f'r{i} = {{ initial = "{e}"; }};' for i, e in enumerate(formulas))
    config = PLANE + settings + 'fields = { u = { initial = "x^2 + y"; };' + fields + "};"
    out = cusim.run(config, REFERENCE)
    return [out[f"r{i}"][0] for i in range(len(formulas))]


def test_an_argument_is_an_expression_of_the_caller(cusim):
    settings = """parameters = { k = 10; }; definitions = { d = "plus(1)"; };
        functions = ( "outer(k, y) = step_up(k, 0) + plus(y)", "step_up(e, a) = shift(e, a, 1) - e",
                      "plus(e) = e + k", "exp(e) = 2^e", "one() = 1" );"""
    u = X**2 + Y
    got = values(cusim, settings, "outer(u * y, x)", "d + exp(3) + one()")
    assert_array_equal(got[0], (np.roll(u, -1, 1) - u) * Y + X + 10)
    assert_array_equal(got[1], 20)


def test_functions_and_arrays_serve_in_constants(cusim):
    config = """grid = { size = "pick(0)"; }; arrays = { n = ["half(k)", 1]; };
        functions = ( "pick(i) = i == 0 ? n{0} : x", "half(e) = e / 2" ); parameters = { k = 6; };
        indices = { q = "n{1} + 1"; }; time = { steps = "sum{q}(q)"; };
        fields = { u = { over = "q"; initial = "pick(q)"; }; };"""
    out = cusim.run(config, REFERENCE)
    assert_array_equal([out["u_0"][1], out["u_1"][1]], [[3, 3, 3], [0.5, 1.5, 2.5]])


def test_sums(cusim):
    settings = """indices = { a = 2; b = 3; }; arrays = { c = [0, 2, 0]; big = [1e16, 1, -1e16]; };
        functions = ( "term(n) = c{n} * sqrt(n - u) / 2", "total(w) = sum{b}(w{b})",
                      "guarded(n) = 3 - n * log(-u)" );"""
    got = values(
        cusim,
        settings,
        "sum{a}(a + sum{a}(10 * a)) + sum{a, b}(100 * b)",
        "total(big)",
        "sum{b}(1 + c{b} * (b == 1 ? u : sqrt(-1)) - 0 * log(-u))",
        "sum{a}(term(2 * a))",
        "sum{a}(guarded(0)^2) + isnan(guarded(0))",
        "sum{b}(b < 2 ? shift(u, b, 1) : 0)",
    )
    u = X**2 + Y
    wanted = [621, 0, 3 + 2 * u, 0, 19, np.roll(u, -1, 0) + np.roll(u, -1, 1)]
    for own, right in zip(got, wanted, strict=True):
        assert_array_equal(own, right)


def test_each_target_binds_its_own_indices(cusim):
    config = """indices = { a = 2; b = 3; }; output = { fields = ["s", "v", "p"]; };
        functions = "first(family) = family{0}";
        fields = { s = { over = ["a", "b"]; initial = "10*a + b"; }; p = { initial = 7; };
                   v = { over = "b"; initial = "b ? v{b - 1} + 1 : s_1_2"; }; };
        update = ( "s{a, b}, v{b}, p = s{1 - a, b} + p, s{0, b}, first(v)",
                   "s{a, a} = -1", "v{b} = 5 where ix > b" );"""
    out = cusim.run(PLANE + config)
    assert [out[f"v_{b}"][0, 0, 0] for b in range(3)] == [12, 13, 14]
    s = [[out[f"s_{a}_{b}"][1, 0, 0] for b in range(3)] for a in range(2)]
    assert s == [[-1, 18, 19], [7, -1, 9]]
    assert_array_equal(out["p"][1], 12)
    for b in range(3):
        assert_array_equal(out[f"v_{b}"][1], np.where(b + 1 < X, 5, b))


def test_rates_and_walls_see_the_indices(cusim):
    config = """grid = { size = 4; }; indices = { a = 2; }; time = { dt = 0.5; steps = 1; };
        fields = { u = { over = "a"; boundary = { constant = "a + 1"; }; }; };
        equations = "du{a}/dt = u{a}[-1] + 8 where ix != 2 + a";"""
    out = cusim.run(config, REFERENCE)
    assert_array_equal([out["u_0"][1], out["u_1"][1]], [[4.5, 4, 0, 4], [5, 4, 4, 0]])


def test_noise_has_a_stream_for_each_value_of_an_index(cusim):
    config = """grid = { size = 4000; }; indices = { a = 4; }; time = { steps = 1; };
        functions = "gap(e) = e - e"; fields = { u = { over = "a"; }; s = { }; none = { }; };
        update = "u{a}, s, none = normal(), sum{a}(normal()), gap(normal())";"""
    out = cusim.run(config, REFERENCE)
    assert_allclose(np.corrcoef([out[f"u_{a}"][1] for a in range(4)]), np.eye(4), atol=0.06)
    assert out["s"][1].std() == pytest.approx(2, rel=0.05)
    assert not out["none"].any()


def test_256_fields(cusim):
    config = """grid = { size = 3; }; indices = { q = 256; }; time = { dt = 1; steps = 2; };
        fields = { f = { over = "q"; initial = "q"; }; }; equations = "df{q}/dt = f{255 - q}";"""
    out = cusim.run(config, REFERENCE)
    assert {out[f"f_{q}"][1, 0] for q in range(256)} == {510}


def test_a_parameter_may_have_the_name_of_a_new_key(cusim):
    config = """parameters = { indices = 1; functions = 2; forward = 3; };
        fields = { u = { initial = "100*indices + 10*functions + forward"; }; };"""
    assert_array_equal(cusim.run(PLANE + config, REFERENCE, "--set=indices=4")["u"], 423)


BASE = """indices = { a = 2; b = 3; }; arrays = { w = [1, 2]; };
fields = { u = { }; v = { over = "a"; }; };
"""
MISTAKES = {  # § stands before the character that the caret must point at
    'functions = "f(e) = e + §oops";': "unknown name",
    'functions = "f(e) = §sin(e, e)";': "takes 1",
    'functions = "f(e, §e) = e";': "two arguments",
    'functions = "f §= 1";': "name(a, b)",
    'functions = "f(e) = §e(2)";': "argument",
    'functions = "f(e) = e + §normal()";': "noise",
    'functions = ("f(e) = g(e)", "g(e) = 1 + §f(e)");': "f -> g -> f",
    'functions = "f(e) = e + §a"; update = "v{a} = f(1)";': "pass it as an argument",
    'functions = "f(i) = v{§i + 1}"; update = "v{a} = f(a)";': "from 0 to 1",
    'functions = "f(a) = sum{§a}(1)"; update = "u = f(1)";': "an argument here",
    'functions = "f(e) = §e + 1"; update = "u = f(w)";': "an array",
    'functions = "f(e) = e"; update = "u = §f(1, 2)";': "takes 1",
    'functions = "f(e) = e"; update = "u = §f + 1";': "f(...)",
    'functions = "flux(e) = e"; update = "u = §flix(1)";': "did you mean 'flux'",
    'functions = "f(e) = e + u"; parameters = { k = 1; }; expect = "§f(k)";': "every cell",
    'definitions = { d = "§a"; };': "no value here",
    'update = "v{a}, u = 1, §a";': "no value here",
    'update = "v{§a + 1} = 1";': "no value here",
    'update = "v{§b} = 1";': "from 0 to 1",
    'update = "v{a}, §v{0} = 1, 2";': "'v_0' is assigned twice",
    'update = "§v = 1";': "family",
    'update = "u = sin(§v)";': "family",
    'update = "u = v{§ix}";': "constant",
    'update = "u = §v{0, 0}";': "takes 1 index",
    'update = "u = §u{0}";': "no array or family",
    'update = "u = w{§0.5}";': "whole",
    'update = "u = w{§-1}";': "from 0 to 1",
    'update = "u = §w{0, 0}";': "each of its axes",
    'update = "u = interp(§u, 0)";': "an array is needed",
    'update = "u = w§{0";': "never closed",
    'update = "u = sum{§u}(1)";': "a field",
    'update = "u = 1 ? 2 : §oops";': "unknown name",
    'update = "u = §deriv(u, 2)";': "z axis",
    'update = "u = shift(u, §3, 1)";': "axis",
    'update = "u = forward(u, 0, §18)";': "16",
    'equations = ("dv{1}/dt = 1", "d§v{a}/dt = 1");': "already has a rate",
}


@pytest.mark.parametrize("marked", MISTAKES)
def test_a_caret_marks_the_mistake(cusim, marked):
    name = cusim.write("a.cfg", PLANE + BASE + marked.replace("§", ""))
    first, shown, caret = cusim("check", name, REFERENCE, code=2).stderr.splitlines()[:3]
    assert "a.cfg:4" in first and MISTAKES[marked] in first
    formula = next(part for part in marked.split('"') if "§" in part)
    assert shown.strip() == formula.replace("§", "")
    assert caret.index("^") - 4 == formula.index("§")


def chain(count, first, rule):
    rest = (f'"f{i + 1}(e) = {rule.replace("@", f"f{i}")}"' for i in range(count))
    return f'functions = ("f0(e) = {first}", {", ".join(rest)});'


U = "fields = { u = { }; };"
REFUSED = [
    (chain(60, "sin(e)", "@(@(e))") + U + 'update = "u = f60(u)";', "limit"),
    (chain(60, "laplacian(e, 16)", "@(e + 1) * @(2*e)") + U + 'update = "u = f60(u)";', "limit"),
    (chain(60, "e + 1", "@(@(e))") + U + 'parameters = { k = "f60(0)"; };', "limit"),
    (chain(3000, "e", "@(e)") + U + 'update = "u = f3000(u)";', "200 deep"),
    ('indices = { a = 1e15; }; update = "u = sum{a}(u)";' + U, "limit"),
    ('indices = { a = 2; }; update = "u = sum{a' + ", a" * 99 + '}(u)";' + U, "limit"),
    ('indices = { a = 1e15; }; fields = { u = { over = "a"; }; };', "256 fields"),
    ('indices = { a = 2; }; fields = { u = { over = ["a", "a"]; }; };', "twice"),
    ('indices = { a = 2; }; fields = { u = { over = "a"; }; u_1 = { }; };', "used twice"),
    ('indices = { a = 2; }; fields = { u = { over = "a"; initial = [1]; }; };', "expression"),
    ('indices = { ab = 2; }; fields = { u = { over = "abb"; }; };', "did you mean 'ab'"),
    ("indices = { a = 0; };" + U, "at least 1"),
    ('arrays = { w = ["k"]; }; parameters = { k = "w{0}"; };' + U, "itself"),
    ('arrays = { w = ["d"]; }; definitions = { d = "w{0}"; };' + U, "itself"),
]


@pytest.mark.parametrize(("settings", "words"), REFUSED, ids=range(len(REFUSED)))
def test_refused_in_bounded_time(cusim, settings, words):
    def limit():
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    name = cusim.write("a.cfg", PLANE + settings)
    assert words in cusim("check", name, REFERENCE, code=2, preexec_fn=limit).stderr


def test_equal_calls_are_translated_once(cusim):
    assert_array_equal(values(cusim, chain(60, "e", "max(@(e), @(e))"), "f60(x)")[0], X)


def test_a_resumed_run_compares_the_functions_and_indices_that_it_uses(cusim):
    config = """grid = { size = 4; }; indices = { a = 2; }; time = { steps = 1; };
        parameters = { k = 1; }; functions = ( "f(e) = g(e)", "g(e) = e + k", "spare(e) = e" );
        fields = { u = { }; }; update = "u = sum{a}(f(u))";"""
    cusim.run(config, REFERENCE)
    more = "run", "model.cfg", REFERENCE, "--resume", "--set=time.steps=2"
    for old, new, path in (
        ("e + k", "e - k", "functions.g"),
        ("a = 2", "a = 3", "indices.a"),
        ("k = 1", "k = 2", "parameters.k"),
    ):
        cusim.write("model.cfg", config.replace(old, new))
        assert path in cusim(*more, code=2).stderr
    cusim.write("model.cfg", config.replace("spare(e) = e", "spare(e) = 2"))
    cusim(*more)
    assert_array_equal(cusim.read("model.h5")["u"][-1], 6)


def test_the_stability_warning_sees_through_functions_and_arrays(cusim):
    config = """grid = { size = 16; }; boundary = "periodic"; indices = { a = 2; };
        arrays = { h = ["dt", "2*dt"]; }; fields = { u = { over = "a"; }; };
        functions = "heat(i) = h{i} * backward(forward(u{i}, 0), 0)";
        update = "u{a} = u{a} + heat(a)"; time = { dt = 1; steps = 1; };"""
    warning = cusim("check", cusim.write("a.cfg", config), REFERENCE).stderr
    assert "largest stable dt is 0.25" in warning or "largest stable dt is 0.249999" in warning


def test_a_weighted_sum_of_neighbours_is_a_filter(cusim):
    settings = "indices = { k = 3; }; arrays = { w = [3, 5, 11]; };"
    got = values(
        cusim, settings, "sum{k}(w{k} * u[k - 1]) / 7", "correlate(u, w) / 7", "sum{k}(u[k]) / 7"
    )
    assert_array_equal(got[0], got[1])
    assert_array_equal(got[2], sum(np.roll(X**2 + Y, -k, 1) for k in range(3)) / 7)
