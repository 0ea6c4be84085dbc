"""A run that has blown up is no success, and true growth is no blow-up."""

import re

import h5py
import numpy as np
import pytest
from emulated import emulator

SPIKE, NOISE = '"ix == 9"', '"normal()"'
RICKER = "(1 - 2*(t/4 - 6)^2) * exp(-(t/4 - 6)^2)"


def model(step, dt, steps, u=SPIKE, rest="", size=48, boundary='"periodic"', k="1 + (ix > 20)"):
    step = f"update = {step}" if "/dt =" not in step else f"equations = {step}"
    return f"""grid = {{ size = {size}; }}; boundary = {boundary}; {step};
        fields = {{ u = {{ initial = {u}; }}; v = {{ }}; k = {{ initial = "{k}"; }}; }};
        time = {{ dt = {dt}; steps = {steps}; }}; {rest}"""


HEAT = '"du/dt = laplacian(u)"'
UNSTABLE = {
    "heat": model(HEAT, 0.6, 90),
    "barely": model(HEAT, 0.501, 6000, boundary="{ value = 0; }"),
    "far too large": model('"u = u + dt*laplacian(u)"', 1e4, 20),
    "in float32": model(HEAT, 0.6, 90, rest='precision = "float32";'),
    "from nothing": model('"du/dt = laplacian(u) + (ix == 9)"', 0.6, 90, u=0),
    "through a parameter": model(
        '"u = u + r*(u[1] - 2*u + u[-1])"', 0.6, 90, rest='parameters = { r = "dt/dx^2"; };'
    ),
    "through an array": model(
        '"u = correlate(u, w)"', 0.6, 90, rest='arrays = { w = ["dt", "1 - 2*dt", "dt"]; };'
    ),
    "through a field": model('"u, v = 2*u - v + k*laplacian(u), u"', 0.8, 90, k="(1 + x/48)*dt^2"),
    "in a loop": model('{ repeat = 30; update = "u = u + dt/30*laplacian(u)"; }', 18, 4),
    "staggered": model('("v = v + dt*(u[1] - u)", "u = u + dt*(v - v[-1])")', 1.02, 90),
    "at a wall": model(
        '("u = u + dt*ddx(k)", "u = u - 30*dt*(u - u[1]) where ix == 0")', 0.1, 90, NOISE
    ),
    "layers": model('"du/dt = k * laplacian(u)"', 0.3, 150),
    "one stiff cell": model('"du/dt = k * laplacian(u)"', 0.2, 50, k="1 + 9*(ix == 9)"),
    "a sharp contrast": model(
        '("v = v + dt*k*(u[1] - u)", "u = u + dt/k*(v - v[-1])")',
        0.21,
        300,
        NOISE,
        k="1 + 99*(ix > 20)",
    ),
    "varying advection": model('"du/dt = -k * ddx(u)"', 0.3, 400),
    "stiff decay": model('"du/dt = -100 * k * u"', 0.011, 150, u=1),
    "an oscillator": model('("du/dt = v", "dv/dt = -u")', 0.5, 150, u=1),
    "nonlinear": model('"du/dt = laplacian(u) + sin(u)"', 0.6, 90),
    "nonlinear advection": model('"du/dt = -ddx(u) + tanh(u) / 100"', 0.5, 300),
    "nonlinear stiff decay": model('"du/dt = -30*u + sin(u)"', 0.1, 100, u=1),
    "a nonlinear oscillator": model('("du/dt = v", "dv/dt = -u - sin(u)/10")', 0.5, 400, u=1),
    "dt by another name": model(
        '"u = u + tau*laplacian(u)"', '"tau"', 90, rest="parameters = { tau = 0.6; };"
    ),
    "a rate that is also dt": model(
        '"du/dt = -3 * u / tau"', '"tau"', 90, rest="parameters = { tau = 0.1; };"
    ),
    "held by a clamp": model(
        '"u = clamp(u + dt*laplacian(u), -1, 1)"', 0.6, 400, '"1e-9*normal()"'
    ),
    "a plane": model(HEAT, 0.3, 90, NOISE, size=[40, 37], boundary='"no_flux"'),
    "a thin layer in a box": model(
        '"du/dt = k * laplacian(u)"', 0.1, 90, NOISE, size=[9, 8, 30], k="1 + 2*(iz == 21)"
    ),
}
GROWING = {
    "growth": model('"du/dt = k * u"', 0.1, 300, NOISE),
    "growth of a checkerboard": model('"du/dt = k * u"', 0.1, 300, '"(-1)^ix"'),
    "growth by a slope": model('"du/dt = ddx(k) * u"', 0.2, 400, NOISE),
    "growth about the mean": model('"du/dt = u - mean(u)"', 0.1, 400, NOISE),
    "backward heat": model('"du/dt = -k * laplacian(u)"', 0.1, 200),
    "growth in a leapfrog": model('"u, v = 2*u - v + dt^2 * u, u"', 1e-2, 3000, NOISE),
    "a pattern": model(
        '"du/dt = 0.2*u - u^3 - (u + laplacian(u)/2) - laplacian(u + laplacian(u)/2)/2"',
        0.2,
        2000,
        '"1e-12 * normal()"',
    ),
    "a saturated checkerboard": model(
        '"du/dt = -u[1] - u[-1] - u^3"', 0.05, 800, '"1e-9 * normal()"'
    ),
    "a rough source that is balanced": model(
        '"du/dt = (-1)^ix - k * u"', 0.05, 600, '"1e-9 * uniform()"'
    ),
    "a rough derivative of noise": model(
        '("v = v + dt * (normal() - v^3)", "u = laplacian(laplacian(v))")', 0.05, 600, 1e-9
    ),
    "a point source that swells": model(
        '"du/dt = k/100 * laplacian(u) + (ix == 9) * exp(t - 40)"', 0.1, 400, 0
    ),
    "logistic": model('"du/dt = laplacian(u) + u*(1 - u)"', 0.2, 400, '"1e-20 * (ix == 9)"'),
    "a source": model(
        f'"u, v = 2*u - v + dt^2*k*(laplacian(u) + (ix == 9 && iy == 9) * {RICKER}), u"',
        0.4,
        100,
        0,
        "output = { every = 5; };",
        [20, 20],
    ),
    "a rough source": model('"du/dt = laplacian(u) + (-1)^ix * exp(t - 40)"', 0.2, 300, 0),
    "a filter": model('"u = 3*u - u[1] - u[-1]"', 0.1, 200),
    "a nonlinear filter": model('"u = 3*u - u[1] - u[-1] + sin(u)"', 0.1, 200),
    "a filter beside dt": model('("u = 3*u - u[1] - u[-1]", "v = v + dt")', 0.1, 200),
    "never excited": model('"du/dt = laplacian(u) + u"', 0.75, 200, u=1),
    "a stiff field at rest": model('("du/dt = u + v", "dv/dt = -100*v")', 0.1, 300, u=1),
    "less than a millionfold": model(HEAT, 0.6, 40),
}


def attempt(cusim, config, *options, backend="reference", **how):
    name = cusim.write("a.cfg", config)
    return cusim("run", name, f"--backend={backend}", *options, **how).stderr


def status(cusim):
    with h5py.File(cusim.folder / "a.h5") as file:
        return np.bytes_(file.attrs["status"]).decode()


@pytest.mark.parametrize("name", UNSTABLE)
def test_a_blow_up_ends_the_run(cusim, name):
    message = attempt(cusim, UNSTABLE[name], code=3)
    assert "has blown up" in message and "time.dt" in message and status(cusim) == "diverged"


@pytest.mark.parametrize("name", GROWING)
def test_true_growth_does_not(cusim, name):
    attempt(cusim, GROWING[name])
    sizes = abs(cusim.read("a.h5")["diagnostics/u_max"])
    assert (sizes.max() > 1e6 * sizes[sizes > 0][0]) == ("less than" not in name)


def test_the_stop_can_be_turned_off(cusim):
    assert "unstable" not in attempt(cusim, UNSTABLE["heat"], "-s", "time.allow_unstable=true")


@pytest.mark.parametrize("where", ["cpu", "ranks", "emulator"])
def test_the_step_and_the_cell_are_the_same_everywhere(cusim, where):
    config = UNSTABLE["a thin layer in a box"] + "diagnostics = { every = 4; };"
    how = {"ranks": 3} if where == "ranks" else {"backend": "cpu"}
    if where == "emulator":
        how = {"backend": "cuda", "env": emulator()}
    messages = [attempt(cusim, config, "--force", code=3, **each) for each in ({}, how)]
    first, second = (re.search("field 'u'.*", message)[0] for message in messages)
    assert first == second and "iz = 21" in first and "step 90" not in first


def test_growth_counts_across_resumed_runs(cusim):
    for steps, code in [(40, 0), (70, 3), (70, 3)]:
        attempt(cusim, model(HEAT, 0.6, steps), "--resume", code=code)


@pytest.mark.parametrize("name", ["heat", "one stiff cell", "a sharp contrast", "nonlinear"])
@pytest.mark.parametrize("saved", ["output = { every = 10; };", "checkpoint = { every = 10; };"])
def test_a_resume_does_not_clear_a_blow_up(cusim, name, saved):
    config = UNSTABLE[name] + saved + "diagnostics = { every = 10; };"
    first = attempt(cusim, config, code=3)
    last = cusim.read("a.h5")["diagnostics/step"][-1]
    again = attempt(cusim, config, "--resume", "-s", f"time.steps={last}", code=3)
    assert re.search("field 'u'.*", first)[0] in again and status(cusim) == "diverged"


@pytest.mark.parametrize("ranks", [None, 2])
@pytest.mark.parametrize(("term", "word"), [("sqrt(-1)", "NaN"), ("-1/0", "infinity")])
def test_the_message_gives_the_cell(cusim, ranks, term, word):
    update = f'"v = {term} where step == 2 && ix >= 5 && iy >= 6"'
    config = model(update, 1, 9, rest="diagnostics = { every = 1; };", size=[7, 8])
    wanted = f"{word} at step 3 (t = 3), first in the cell ix = 5, iy = 6 (x = 5.5, y = 6.5)"
    assert wanted in attempt(cusim, config, code=3, ranks=ranks)


def warning(cusim, update, dt):
    config = cusim.write("a.cfg", model(update, dt, 1, size=[200, 200]))
    return cusim("check", config, "--backend=reference").stderr


@pytest.mark.parametrize(
    ("update", "limit"),
    [
        ('"u = u + dt * 2 * laplacian(u)"', 1 / 8),
        ('("u = u + dt * laplacian(u) where ix > 0", "u = u[1] where ix == 0")', 1 / 4),
        ('"u = u - dt * 3 * (u - u[-1])"', 1 / 3),
        ('"u, v = 2*u - v + dt^2 * laplacian(u), u"', 0.5**0.5),
        ('"u, v = v - 2 * dt * ddx(u, 4), u"', 1 / 1.3722220),
        ('("v = u[1] - u", "u = u + dt * (v - v[-1])", "k = max(k, u)")', 1 / 2),
        ('{ repeat = 5; update = "u = u + dt/5 * laplacian(u)"; }', 5 / 4),
    ],
)
def test_the_warning_covers_updates(cusim, update, limit):
    advice = re.search(r"largest stable dt is (\S+)", warning(cusim, update, 1.02 * limit))[1]
    assert float(advice) == pytest.approx(limit, rel=1e-3)
    assert warning(cusim, update, advice) == ""


def test_a_step_that_no_dt_mends(cusim):
    assert "any dt" in warning(cusim, '"u = u - dt * ddx(u)"', 0.1)


@pytest.mark.parametrize(
    "update",
    [
        '"u = u + 0.6 * laplacian(u)"',
        '"u = u + dt * u"',
        '"u = u + dt * k * laplacian(u)"',
        '"u = u + dt * laplacian(u) where mod(ix + iy, 2) == 0"',
    ],
)
def test_no_warning_without_a_sure_cause(cusim, update):
    assert warning(cusim, update, 0.45) == ""
