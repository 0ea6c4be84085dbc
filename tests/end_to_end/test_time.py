"""Scalars, conditional loops, integrators, a varying step and intervals."""

import numpy as np
import pytest
from emulated import emulator
from jobs import PLAIN, STRIDED, assert_same, attributes, files
from numpy.testing import assert_allclose, assert_array_equal

LINE = 'grid = { size = 4; }; boundary = "periodic"; fields = { u = { initial = "ix"; }; };'
EACH_STEP = "diagnostics = { every = 1; };"

# All of it at once, with scalars that the host can work out and others that it cannot.
BURGERS = """
grid = { size = [40, 36]; length = 1; };
boundary = { x = "periodic"; y = { value = "0.1 * sin(9*t)"; }; };
fields = { u = { initial = "sin(2*pi*x) * y"; }; average = { }; };
scalars = { ramp = 0; loss = 0; passes = 0; top = "max(u)"; };
equations = ( "du/dt = 0.01 * laplacian(u) - u * ddx(u) + ramp", "dloss/dt = mean(u^2)",
              "dramp/dt = cos(t) - ramp" );
update = ( { every = 3; update = "average = average + dt * u"; },
           { repeat = 4; until = "max(u) < top";
             update = "u, passes = 0.99 * u, passes + 1"; },
           "top = 0.99 * top" );
time = { dt = "0.2 * dx / max(abs(u))"; dt_every = 4; end = 0.2; integrator = "rk3";
         each_stage = "u = max(u, -0.8)"; };
output = { interval = 0.05; };
diagnostics = { interval = 0.025; values = { gain = "sum(u > previous(u_mean)) + passes"; }; };
"""


def series(out, name):
    return out[f"diagnostics/{name}"]


def plan_of(cusim, update, time="steps = 200;"):
    config = f"""grid = {{ size = [2048, 2048]; }}; fields = {{ u = {{ }}; v = {{ }}; }};
        boundary = "zero"; scalars = {{ s = 1; }}; update = ({update}); time = {{ {time} }};"""
    return cusim("check", cusim.write("plan.cfg", config), "--backend", "cpu").stdout


def test_scalars_change_with_their_statement(cusim):
    config = """scalars = { a = 1; b = "a + max(u)"; total = 0; }; time = { steps = 2; };
        update = ( "a, u, b = b, u + a, a", "total = total + sum(u) where a > 1" );"""
    out = cusim.run(LINE + config + EACH_STEP, *PLAIN)
    assert_array_equal(series(out, "a"), [1, 4, 1])
    assert_array_equal(series(out, "b"), [4, 1, 4])
    assert_array_equal(series(out, "total"), [0, 10, 10])
    assert_array_equal(out["u"][-1], np.arange(4) + 5)
    assert_array_equal(out["total"], [0, 10])


def test_a_scalar_keeps_float64_beside_float32_fields(cusim):
    config = 'precision = "float32"; scalars = { s = 1; }; update = "u, s = s, s + 1e-12";'
    out = cusim.run(LINE + config + "time = { steps = 1; };")
    assert series(out, "s")[-1] == 1 + 1e-12


def test_loops_test_before_each_pass_and_blocks_keep_their_period(cusim):
    config = """scalars = { passes = 0; capped = 0; visits = 0; }; time = { steps = 5; };
        update = ( { repeat = 9; until = "max(u) < 1"; update = "u, passes = u/2, passes + 1"; },
                   { repeat = 3; until = "0/0"; update = "capped = capped + 1"; },
                   { every = 2; repeat = 2;
                     update = { every = 4; update = "visits = visits + 1"; }; } );
    """
    out = cusim.run(LINE + config + EACH_STEP)
    assert_array_equal(series(out, "passes"), [0, 2, 2, 2, 2, 2])
    assert_array_equal(series(out, "capped"), 3 * np.arange(6))
    assert_array_equal(series(out, "visits"), [0, 2, 2, 2, 2, 4])


def test_what_a_skipped_block_would_overwrite_survives(cusim):
    config = """grid = { size = [64, 64]; }; boundary = "periodic"; time = { steps = 7; };
        fields = { u = { }; seen = { }; late = { initial = 5; }; };
        update = ( "u = u[1] + 1", { every = 4; update = "seen = u"; },
                   { repeat = 2; until = "step > 1"; update = "late = u[0, 1]"; } );"""
    out = cusim.run(config)
    assert [out[name][-1].mean() for name in ("u", "seen", "late")] == [7, 5, 2]


def runge_kutta(method, rate, limit, u, t, dt):
    if method == "rk3":
        s = limit(u + dt * rate(u, t), t + dt)
        s = limit(0.75 * u + 0.25 * (s + dt * rate(s, t + dt)), t + dt / 2)
        return limit(u / 3 + 2 / 3 * (s + dt * rate(s, t + dt / 2)), t + dt)
    times, weights = {
        "euler": ([], [1]),
        "rk2": ([1], [1, 1]),
        "rk4": ([0.5, 0.5, 1], [1, 2, 2, 1]),
    }[method]
    rates = [rate(u, t)]
    for c in times:
        rates.append(rate(limit(u + c * dt * rates[-1], t + c * dt), t + c * dt))
    return limit(u + dt * np.average(rates, axis=0, weights=weights), t + dt)


@pytest.mark.parametrize("method", ["euler", "rk2", "rk3", "rk4"])
@pytest.mark.parametrize("dt", ["0.1", "0.1 + t/4"])
@pytest.mark.parametrize("limited", [False, True])
def test_integrators_follow_their_formulas(cusim, method, dt, limited):
    """The state is four cells and a scalar, and a wall moves."""
    stage = 'each_stage = "u, s = min(u, 2 + t), s * 0.9";' if limited else ""
    config = f"""grid = {{ size = 4; }}; boundary = {{ constant = "cos(t)"; }};
        fields = {{ u = {{ initial = "ix"; }}; }}; scalars = {{ s = 1; }};
        equations = ( "du/dt = u[-1] - s * u", "ds/dt = mean(u) - t" );
        time = {{ dt = "{dt}"; steps = 4; integrator = "{method}"; {stage} }};"""
    out = cusim.run(config, *PLAIN)

    def rate(y, t):
        return np.r_[np.r_[np.cos(t), y[:3]] - y[4] * y[:4], y[:4].mean() - t]

    def limit(y, t):
        return np.r_[np.minimum(y[:4], 2 + t), 0.9 * y[4]] if limited else y

    y, t = np.array([0.0, 1, 2, 3, 1]), 0
    for _ in range(4):
        step = 0.1 + (t / 4 if "t" in dt else 0)
        y, t = runge_kutta(method, rate, limit, y, t, step), t + step
    assert_allclose(np.r_[out["u"][-1], series(out, "s")[-1]], y, rtol=1e-13)
    assert out["time"][-1] == pytest.approx(t, rel=1e-15)


def test_rk3_keeps_a_uniform_field_in_float32(cusim):
    config = """grid = { size = 8; }; precision = "float32"; boundary = "periodic";
        fields = { u = { initial = 0.9; }; }; equations = "du/dt = laplacian(u)";
        time = { dt = 0.25; steps = 1000; integrator = "rk3"; };"""
    assert_array_equal(cusim.run(config, *PLAIN)["u"], np.float32(0.9))


def test_a_step_is_held_and_cut_short_once(cusim):
    config = """update = "u = u + dt"; output = { interval = 1; };
        time = { start = 10; dt = "0.3 + step/10"; dt_every = 5; end = 12.5; };"""
    out = cusim.run(LINE + config + EACH_STEP)
    assert_allclose(series(out, "dt"), [0, 0.3, 0.3, 0.3, 0.1, 0.3, 0.7, 0.5], rtol=1e-13)
    assert_array_equal(out["time"], [10, 11, 12, 12.5])
    assert_array_equal(out["step"], [0, 4, 6, 7])
    assert_allclose(out["u"][:, 0], out["time"] - 10, rtol=1e-14)


def test_landings_that_differ_by_rounding_are_one(cusim):
    config = """output = { interval = 0.1; }; diagnostics = { interval = 0.03; };
        time = { dt = "0.01 * (1 - 1e-11) + 0*t"; end = 0.9; };"""
    out = cusim.run(LINE + config, *PLAIN)
    assert_array_equal(out["time"], np.arange(10) / 10)
    assert_array_equal(out["step"], np.arange(10) * 10)
    assert_array_equal(series(out, "step"), np.arange(31) * 3)


@pytest.mark.parametrize("dt", ["0.01", "0.01 + 0*t"])
def test_frames_by_interval_bring_samples(cusim, dt):
    config = f'output = {{ interval = 1.3; }}; time = {{ dt = "{dt}"; end = 3; }};'
    out = cusim.run(LINE + config, *PLAIN)
    assert_array_equal(out["step"], [0, 130, 260, 300])
    assert_array_equal(series(out, "step"), [0, 100, 130, 200, 260, 300])


def test_until_is_tested_at_intervals_and_ends_a_run_for_good(cusim):
    config = """update = "u = u + dt"; diagnostics = { interval = 0.5; };
        time = { dt = "0.2 + t/9"; end = 9; until = "u_min > 1.2"; };"""
    assert cusim.run(LINE + config, *PLAIN)["time"][-1] == 1.5
    done = cusim("run", "model.cfg", "--resume", "-s", "time.end=20")
    assert "nothing to do" in done.stderr


@pytest.mark.parametrize(
    ("settings", "words", "step"),
    [
        ('update = "u = u - 1"; time = { dt = "max(u)"; end = 99; };', "time.dt is 0 at step 3", 3),
        ('time = { dt = "step < 2 ? 1 : 0/0"; end = 9; };', "time.dt is nan at step 2", 2),
        ('time = { dt = "step < 1 ? 1 : 1e-20"; end = 9; };', "too short", 1),
        ('update = "u = 1/(u - 2)"; time = { dt = "1/max(u)"; end = 9; };', "'u' holds inf", 1),
        ('scalars = { s = 1; }; update = "s = s/0"; time = { steps = 2; };', "'s' holds inf", 2),
    ],
)
def test_a_run_that_cannot_go_on_has_diverged(cusim, settings, words, step):
    done = cusim("run", cusim.write("model.cfg", LINE + settings), *PLAIN, code=3)
    assert words in done.stderr
    assert attributes(cusim)["status"] == "diverged"
    assert series(cusim.read("model.h5"), "step")[-1] == step


def test_a_blow_up_under_a_varying_step_is_caught(cusim):
    config = """grid = { size = 32; }; boundary = "periodic"; output = { interval = 7.01; };
        fields = { u = { initial = "uniform()"; }; }; equations = "du/dt = laplacian(u)";
        time = { dt = "0.7 + 0*t"; end = 70; };"""
    assert "blown up" in cusim("run", cusim.write("model.cfg", config), *PLAIN, code=3).stderr


VARIES = 'time = { steps = 1; dt = "1 + t"; };'
ONCE = "time = { steps = 1; };"
SCALAR = ONCE + "scalars = { s = 0; };"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (SCALAR + 'update = "s = 2*u";', "the scalar 's' needs one number"),
        (SCALAR + 'update = "s = 1 where ix > 0";', "the scalar 's' needs one number"),
        (SCALAR + 'update = "s, s = 1, 2";', "assigned twice"),
        (SCALAR + 'equations = ("ds/dt = 1", "ds/dt = 2");', "already has a rate"),
        (SCALAR + 'parameters = { k = "s"; };', "constant"),
        (ONCE + 'scalars = { a = "b"; b = 1; };', "the scalar 'b' has no value yet"),
        (ONCE + "scalars = { u = 1; };", "used twice"),
        (ONCE + "scalars = {" + "".join(f"s{n} = 0;" for n in range(257)) + "};", "limit of 256"),
        (ONCE + 'update = { until = "1"; update = "u = 1"; };', "`until` needs `repeat`"),
        (ONCE + 'update = { repeat = 2; until = "u"; update = "u = 1"; };', "needs one number"),
        (ONCE + 'update = { every = 0; update = "u = 1"; };', "at least 1"),
        (ONCE + "output = { interval = 1.5; };", "a fixed step must divide it"),
        (ONCE + "output = { interval = 1; every = 1; };", "not both"),
        (VARIES + "output = { interval = 0; };", "must be positive"),
        (VARIES + 'parameters = { k = "2*dt"; };', "A definition may use one that varies"),
        (VARIES + 'scalars = { s = "dt"; };', "varies from step to step"),
        ('time = { steps = 1; dt = "u"; };', "time.dt needs one number"),
        ('time = { steps = 1; each_stage = "u = 1"; };', "needs equations"),
    ],
)
def test_mistakes_are_named(cusim, settings, words):
    done = cusim("check", cusim.write("model.cfg", LINE + settings), *PLAIN, code=2)
    assert words in done.stderr and "model.cfg:" in done.stderr


@pytest.mark.parametrize(
    "update",
    [
        '"flux = s * u^2", "s = s + 1", "u = u + ddx(flux)"',
        '{ every = 2; update = "flux = u^2"; }, "u = u + ddx(flux)"',
    ],
)
def test_a_formula_that_may_be_stale_does_not_stand_in_past_a_wall(cusim, update):
    config = f"""grid = {{ size = 4; }}; boundary = {{ value = 1; }}; update = ({update});
        fields = {{ u = {{ }}; flux = {{ }}; }};"""
    done = cusim("check", cusim.write("model.cfg", config + SCALAR), *PLAIN, code=2)
    assert "a boundary of its own" in done.stderr


def test_every_way_to_run_gives_the_same_bits(cusim):
    whole = cusim.run(BURGERS, *PLAIN)
    assert 0 < series(whole, "passes")[-1] < 4 * whole["step"][-1]
    assert_same(cusim.run(BURGERS, "--backend", "cpu", "--verify"), whole)
    assert_same(cusim.run(BURGERS, "--backend", "cpu", ranks=3), whole)


def test_the_emulated_gpu_gives_them_too(cusim):
    got = cusim.run(BURGERS, "--backend", "cuda", "--fuse", 1, env=emulator())
    assert_same(got, cusim.run(BURGERS, *PLAIN))


@pytest.mark.parametrize("options", [(), (*STRIDED, "-s", "checkpoint.minutes=9")])
@pytest.mark.parametrize("stop", ["time.end=0.15", "time.steps=22"])
def test_scalars_and_the_held_step_resume(cusim, options, stop):
    whole = cusim.run(BURGERS, *PLAIN, *options)
    part = cusim.run(BURGERS, *PLAIN, *options, "-s", stop, "--force")
    assert part["step"][-1] % 4 != 0
    assert ("model.checkpoint.h5" in files(cusim)) == bool(options)
    longer = cusim.run(BURGERS, *options, "--resume", ranks=2 if options else None)
    if "end" in stop:
        assert_same(longer, whole)
    for path, values in whole.items():
        assert longer[path][-1].tobytes() == values[-1].tobytes() or "VTK" in path, path
    assert "nothing to do" in cusim("run", "model.cfg", *options, "--resume").stderr


@pytest.mark.parametrize(
    "change",
    ["output.interval=0.1", "time.dt_every=2", "scalars.ramp=1", "time.each_stage=u = u"],
)
def test_what_decides_the_steps_may_not_change_on_resuming(cusim, change):
    cusim.run(BURGERS, *PLAIN, "-s", "time.end=0.05")
    done = cusim("run", "model.cfg", "--resume", "-s", change, code=2)
    assert change.split("=")[0] in done.stderr


def test_a_run_cannot_resume_to_an_earlier_time(cusim):
    cusim.run(BURGERS, *PLAIN, "-s", "time.end=0.1")
    assert "nothing to do" in cusim("run", "model.cfg", "--resume", "-s", "time.end=0.05").stderr
    assert cusim.read("model.h5")["time"][-1] == 0.1


def test_steps_still_share_a_pass(cusim):
    heat = '"u = u + 0.1 * dt * s * laplacian(u)"'
    for plan in (
        plan_of(cusim, heat + ', "s = 0.99 * s + sin(t)"'),
        plan_of(cusim, heat + ', { every = 50; update = "s, v = max(u), v + u"; }'),
        plan_of(cusim, heat, time='dt = "1 / max(u)"; dt_every = 16; end = 9;'),
    ):
        assert "not fused" not in plan and "fusion depth" in plan
    assert "time.dt_every" in plan_of(cusim, heat, time='dt = "1 / max(u)"; end = 9;')
    split = plan_of(cusim, '"v = v + laplacian(u)", "s = s + sum(u)", "u = u + v"')
    assert "compute u, v" in split.split("each step", 1)[1]
