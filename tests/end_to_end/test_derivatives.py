"""Derivatives of every kind and order, against weights worked out in exact fractions."""

from fractions import Fraction
from math import prod

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

ORDERS = range(2, 17, 2)
GRID = 'grid = { size = [19, 18]; spacing = [0.3, 0.7]; }; boundary = "periodic";'


def weights(offsets, centre, degree):
    """Those of the polynomial through the offsets, differentiated at the centre."""
    found = {}
    for own in offsets:
        others = [k for k in offsets if k != own]
        powers = [Fraction(1), 0, 0]  # the lowest coefficients, about the centre
        for k in others:
            powers = [(centre - k) * a + b for a, b in zip(powers, [0, *powers], strict=False)]
        found[own] = float(degree * powers[degree] / prod(own - k for k in others))
    return found


def test_every_kind_and_order(cusim):
    wanted = {}
    for order in ORDERS:
        r = order // 2
        wanted[f"deriv(u, 1, {order})"] = weights(range(-r, r + 1), 0, 1), 1
        wanted[f"deriv2(u, 1, {order})"] = weights(range(-r, r + 1), 0, 2), 2
        wanted[f"forward(u, 1, {order})"] = weights(range(1 - r, r + 1), Fraction(1, 2), 1), 1
        wanted[f"backward(u, 1, {order})"] = weights(range(-r, r), Fraction(-1, 2), 1), 1
    fields = "".join(f'd{i} = {{ initial = "{e}"; }};' for i, e in enumerate(wanted))
    out = cusim.run(
        GRID + 'fields = { u = { initial = "uniform()"; };' + fields + "}; time = { steps = 0; };",
        "--backend=reference",
    )
    for i, (taps, degree) in enumerate(wanted.values()):
        total = sum(w * np.roll(out["u"][0], -k, 0) for k, w in taps.items())
        assert_allclose(out[f"d{i}"][0], total / 0.7**degree, atol=1e-13)


def test_forms_by_axis_are_the_named_ones(cusim):
    pairs = {
        "deriv(u, 0)": "ddx(u)",
        "deriv2(u, 1, 12)": "d2dy2(u, 12)",
        "shift(x * u, 1, -2)": "(x * u)[0, -2]",
        "isnan(sqrt(u - 0.5))": "u < 0.5",
    }
    fields = "".join(
        f'a{i} = {{ initial = "{a}"; }}; b{i} = {{ initial = "{b}"; }};'
        for i, (a, b) in enumerate(pairs.items())
    )
    out = cusim.run(
        GRID + 'fields = { u = { initial = "uniform()"; };' + fields + "}; time = { steps = 0; };"
    )
    for i in range(len(pairs)):
        assert_array_equal(out[f"a{i}"], out[f"b{i}"])


def test_a_staggered_pair_is_the_second_derivative_and_draws_no_warning(cusim):
    config = """fields = { u = { initial = "uniform()"; }; v = { }; }; time = { steps = 1; };
        update = "v = backward(forward(u, 0), 0) - d2dx2(u)";"""
    assert "warning" not in cusim("run", cusim.write("model.cfg", GRID + config)).stderr
    assert_allclose(cusim.read("model.h5")["v"], 0, atol=1e-13)
