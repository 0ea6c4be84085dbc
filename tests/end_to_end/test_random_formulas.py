"""Random formulas against a direct evaluation in NumPy, which collects and reorders nothing."""

import os
import random

import numpy as np
import pytest
from numpy.testing import assert_allclose

SEEDS = int(os.environ.get("CUSIM_FORMULA_SEEDS", "8"))
FORMULAS = 60
SHAPE = (5, 6)
SPACING = (0.5, 0.7)
TABLE = np.array([[0.5, -1, 0.25], [2, 0, 1]])


def field(values):
    """Periodic along x, and extended by its nearest cells along y."""
    return lambda ix, iy: values[np.clip(iy, 0, SHAPE[0] - 1), ix % SHAPE[1]]


class Formulas:
    """Makes pairs of a text and its function of the cell's indices."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.fields = dict(
            zip("uv", np.random.default_rng(seed).normal(size=(2, *SHAPE)), strict=True)
        )
        self.leaves = [(name, field(values)) for name, values in self.fields.items()] * 4 + [
            ("ix", lambda ix, iy: ix % SHAPE[1]),
            ("iy", lambda ix, iy: iy),
            ("x", lambda ix, iy: (ix % SHAPE[1] + 0.5) * SPACING[0]),
            ("y", lambda ix, iy: (iy + 0.5) * SPACING[1]),
            ("t", lambda ix, iy: 0.3),
            ("interior", lambda ix, iy: 1.0 * ((iy > 0) & (iy < SHAPE[0] - 1))),
            ("2.5", lambda ix, iy: 2.5),
        ]

    def make(self, depth):
        if depth == 0:
            return self.random.choice(self.leaves)
        (a, f), (b, g) = self.make(depth - 1), self.make(self.random.randrange(depth))
        k = self.random.choice([0, 1, -1, 2, 0.5, 3, 0.1, 0.003, 1e-6])
        i, j = self.random.randint(-2, 2), self.random.randint(-2, 2)
        dx, dy = SPACING
        cells = np.indices(SHAPE)[::-1]

        def laplacian(x, y):
            along_x = (f(x + 1, y) - 2 * f(x, y) + f(x - 1, y)) / dx**2
            return along_x + (f(x, y + 1) - 2 * f(x, y) + f(x, y - 1)) / dy**2

        def correlate(x, y):
            return sum(w * f(x + c - 1, y + r - 1) for (r, c), w in np.ndenumerate(TABLE))

        linear = [
            (f"({a} + {b})", lambda x, y: f(x, y) + g(x, y)),
            (f"({b} - {a})", lambda x, y: g(x, y) - f(x, y)),
            (f"({b} + {k}*{a})", lambda x, y: g(x, y) + k * f(x, y)),
            (f"({a}*{k})", lambda x, y: f(x, y) * k),
            (f"(-{a})", lambda x, y: -f(x, y)),
            (f"({a}/{i + 5})", lambda x, y: f(x, y) / (i + 5)),
            (f"{a}[{i}, {j}]", lambda x, y: f(x + i, y + j)),
            (f"ddy({a})", lambda x, y: (f(x, y + 1) - f(x, y - 1)) / (2 * dy)),
            (f"laplacian({a})", laplacian),
            (f"({a} + {k}*laplacian({a}))", lambda x, y: f(x, y) + k * laplacian(x, y)),
            (f"correlate({a}, w)", correlate),
        ]
        others = [
            (f"({a}*{b})", lambda x, y: f(x, y) * g(x, y)),
            (f"({a}^2)", lambda x, y: f(x, y) ** 2),
            (f"abs({a})", lambda x, y: abs(f(x, y))),
            (f"max({a}, {b})", lambda x, y: np.maximum(f(x, y), g(x, y))),
            (f"(u > 0 ? {a} : {b})", lambda x, y: self.choose(x, y, f, g)),
            (f"(iy < 2.5 ? {a} : 0)", lambda x, y: np.where(y < 2.5, f(x, y), 0)),
            (f"(interior ? {a} : {b})", lambda x, y: np.where(abs(y - 2) < 2, f(x, y), g(x, y))),
        ]
        if depth < 3:
            mean = np.mean(f(*cells))
            others.append((f"mean({a})", lambda x, y: mean))
        return self.random.choice(2 * linear + others)

    def choose(self, x, y, yes, no):
        return np.where(field(self.fields["u"])(x, y) > 0, yes(x, y), no(x, y))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_lowering_keeps_the_value(cusim, seed):
    maker = Formulas(seed)
    formulas = [maker.make(2 + n % 3) for n in range(FORMULAS)]
    fields = "".join(f"{n} = {{ initial = {v.tolist()}; }};" for n, v in maker.fields.items())
    fields += "".join(f"r{n} = {{ }};" for n in range(FORMULAS))
    update = ", ".join(f'"r{n} = {text}"' for n, (text, _) in enumerate(formulas))
    out = cusim.run(
        f"""grid = {{ size = {list(SHAPE[::-1])}; spacing = {list(SPACING)}; }};
        boundary = {{ x = "periodic"; y = "nearest"; }}; arrays = {{ w = {TABLE.tolist()}; }};
        fields = {{ {fields} }}; update = ({update}); time = {{ start = 0.3; steps = 1; }};""",
        "--backend=reference",
        "--threads=1",
    )
    for n, (text, function) in enumerate(formulas):
        expected = np.broadcast_to(function(*np.indices(SHAPE)[::-1]), SHAPE)
        tolerance = 1e-10 * (1 + np.abs(expected).max())
        assert_allclose(out[f"r{n}"][1], expected, rtol=0, atol=tolerance, err_msg=text)
