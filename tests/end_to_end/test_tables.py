"""Costly functions of position are stored once, and change nothing but the speed."""

import pytest
from emulated import emulator
from jobs import assert_same

# A term, a mask, a whole right side, and a term inside a repeat and inside a filter's loop.
MODEL = """grid = { size = [70, 90]; spacing = 0.3; }; precision = "float32"; boundary = "reflect";
    arrays = { w = { size = [13, 11]; value = "1 + ix"; normalize = true; }; };
    definitions = { bump = "1 / (1 + hypot(x - 9, y - 11))"; };
    fields = { u = { initial = "uniform()"; }; v = { }; };
    update = ( "u = u + 0.02 * laplacian(u) + t * bump where hypot(x - 10, y - 13) < 9",
               "v = bump", "v = 2 * v + correlate(u * bump, w)",
               { repeat = 40; update = "u = 0.9 * u[1] + sqrt(x * y) / (x + y)"; } );
    output = { every = 4; fields = ["u", "v", "bump"]; }; time = { steps = 8; dt = 0.5; };"""


@pytest.fixture(params=["cpu", "cuda"])
def backend(request):
    env = emulator() if request.param == "cuda" else {}
    return ("--backend", request.param), env


@pytest.mark.parametrize("ranks", [None, 2])
def test_tables_give_the_reference_bits(cusim, backend, ranks):
    options, env = backend
    expected = cusim.run(MODEL, "--backend", "reference")
    plan = cusim("check", "model.cfg", *options, env=env).stdout
    assert "table 3" in plan and "table 4" not in plan
    assert_same(cusim.run(MODEL, *options, "--force", env=env, ranks=ranks), expected)


def test_a_resumed_run_fills_them_again(cusim, backend):
    options, env = backend
    expected = cusim.run(MODEL, "--backend", "reference")
    cusim.run(MODEL, *options, "--force", "-s", "time.steps=4", env=env)
    assert_same(cusim.run(MODEL, *options, "--resume", env=env), expected)


def plan_of(cusim, term, **how):
    config = f"""grid = {{ size = [1024, 1024]; }}; boundary = "zero"; fields = {{ u = {{ }}; }};
                 update = "u = u[1] + {term}"; time = {{ steps = 99; }};"""
    return cusim("check", cusim.write("model.cfg", config), *how.pop("options"), **how)


@pytest.mark.parametrize("term", ["x * y", "exp(y)", "exp(x * y * t)", "exp(x * y * uniform())"])
def test_cheap_or_changing_terms_take_no_memory(cusim, backend, term):
    options, env = backend
    assert "2 buffers" in plan_of(cusim, term, options=options, env=env).stdout


def test_tables_give_way_when_memory_is_short(cusim):
    def plan(mebibytes):
        env = emulator(mebibytes=mebibytes)
        return plan_of(cusim, "exp(x * y)", options=("--backend", "cuda"), env=env)

    assert "3 buffers" in plan(25).stdout
    short = plan(20)
    assert "2 buffers" in short.stdout and "streaming kernel" in short.stdout
    assert "functions of position" in short.stderr


@pytest.mark.parametrize(
    "term", ["exp(-x^2) * exp(-y^2)", "(ix < 4 && iy < 9 ? exp(x * y) : 0) * u"]
)
def test_products_of_lines_and_rare_terms_take_no_memory(cusim, term):
    options = ("--backend", "cuda", "--fuse", 1)
    assert "table" not in plan_of(cusim, term, options=options).stdout
