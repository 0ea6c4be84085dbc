"""Random operators, walls and masks, against a direct solve of a matrix that NumPy builds."""

import os

import numpy as np
import pytest
from scipy import linalg

SEEDS = range(int(os.environ.get("CUSIM_SOLVE_SEEDS", "48")))
SECOND_DIFFERENCES = {2: [-2, 1], 4: [-5 / 2, 4 / 3, -1 / 12]}


class Problem:
    """Arrays are indexed x first."""

    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        self.dims = int(rng.integers(1, 4))
        self.size = rng.integers(3, [0, 200, 24, 9][self.dims], self.dims)
        self.spacing = 0.1 * rng.choice([1, 1, 1.5, 0.2], self.dims)
        self.nodes = rng.random() < 0.3
        self.floats = rng.random() < 0.25
        self.walls = [self.choose_walls() for _ in range(self.dims)]
        self.k = rng.choice([1, rng.choice([3, 1000])], self.size) * rng.uniform(1, 2, self.size)
        self.f, self.start = rng.normal(size=(2, *self.size))
        self.mask = rng.random(self.size) < 0.85
        self.masked = not self.floats and rng.random() < 0.4
        self.terms = self.choose_terms()

    def choose_walls(self):
        rng = self.rng
        if rng.random() < 0.25:
            return [("periodic",)] * 2
        kinds = [("no_flux",), ("gradient", 0.7), ("nearest",), ("mirror",)]
        if not self.floats:
            kinds += [("zero",), ("constant", 0.3), ("value", -0.6), ("transfer", 0.5, 4)]
        return [kinds[i] for i in rng.integers(len(kinds), size=2)]

    def choose_terms(self):
        """Each is its text, and its function of the field."""
        rng, axes = self.rng, range(self.dims)
        terms = [rng.choice([self.laplacian(2), self.laplacian(4), self.flux(), self.flux()])]
        if rng.random() < 0.4:
            terms.append(self.flow(rng.choice(axes), rng.uniform(-8, 8)))
        if self.dims > 1 and rng.random() < 0.2:
            terms.append(self.skew())
        if self.masked or self.floats or not self.is_held() or rng.random() < 0.3:
            mass = 0 if self.floats else rng.choice([0.5, 300])
            terms.append({"text": f"- {mass} * u", "of": lambda at: -mass * at()})
        if self.size.min() > 3 and rng.random() < 0.15:
            terms = [self.biharmonic(), *terms[1:]]
        return terms

    def is_held(self):
        return any(w[0] in ("zero", "constant", "value", "transfer") for p in self.walls for w in p)

    def second(self, at, axis, order=2):
        weights = SECOND_DIFFERENCES[order]
        reach = range(1 - len(weights), len(weights))
        return sum(weights[abs(i)] * at((axis, i)) for i in reach) / self.spacing[axis] ** 2

    def laplacian(self, order):
        def of(at):
            return sum(self.second(at, axis, order) for axis in range(self.dims))

        return {"text": f"laplacian(u, {order})", "of": of}

    def biharmonic(self):
        inner = self.laplacian(2)["of"]

        def of(at):
            return -0.01 * inner(lambda *outer: inner(lambda *more: at(*outer, *more)))

        return {"text": "- 0.01 * laplacian(laplacian(u))", "of": of}

    def flux(self):
        def of(at):
            total = 0
            for axis, (wall, _) in enumerate(self.walls):
                mode = "wrap" if wall[0] == "periodic" else "clip"
                for way in (-1, 1):
                    other = self.k.take(np.arange(self.size[axis]) + way, axis, mode=mode)
                    total += (self.k + other) * (at((axis, way)) - at()) / self.spacing[axis] ** 2
            return total

        parts = [f"backward((k + shift(k, {a}, 1)) * forward(u, {a}), {a})" for a in range(3)]
        return {"text": " + ".join(parts[: self.dims]), "of": of}

    def flow(self, axis, speed):
        def of(at):
            return speed * (at((axis, 1)) - at((axis, -1))) / (2 * self.spacing[axis])

        return {"text": f"+ {speed!r} * deriv(u, {axis})", "of": of}

    def skew(self):
        def of(at):
            corners = sum(i * j * at((0, i), (1, j)) for i in (-1, 1) for j in (-1, 1))
            return 0.3 * corners / (4 * self.spacing[0] * self.spacing[1])

        return {"text": "+ 0.3 * ddx(ddy(u))", "of": of}

    def ghost(self, u, axis, side, depth):
        """One layer outside, from the manual's table of walls."""
        kind, *numbers = self.walls[axis][side]
        inward = np.flip(u, axis) if side else u
        if kind == "periodic":
            return inward.take([-depth], axis)
        if kind in ("zero", "constant"):
            return np.full_like(u.take([0], axis), sum(numbers))
        mirrors = kind == "mirror" or self.nodes
        image = inward.take([0 if kind == "nearest" else depth - 1 + mirrors], axis)
        if kind == "value":
            return 2 * numbers[0] - image
        g, h = (*numbers, 0, 0)[:2]
        distance = (2 * depth - (not self.nodes)) * self.spacing[axis]
        return ((1 - h * distance / 2) * image + distance * g) / (1 + h * distance / 2)

    def left_side(self, u):
        for axis in range(self.dims):
            low, high = ([self.ghost(u, axis, side, d) for d in (1, 2)] for side in (0, 1))
            u = np.concatenate([*low[::-1], u, *high], axis)

        def at(*moves):
            first = [2 + sum(n for a, n in moves if a == axis) for axis in range(self.dims)]
            return u[tuple(slice(i, i + n) for i, n in zip(first, self.size))]

        return sum(term["of"](at) for term in self.terms)

    def held_and_unknown(self):
        held, unknown = self.start.copy(), self.mask | (not self.masked)
        for axis, pair in enumerate(self.walls):
            for side, wall in enumerate(pair):
                if self.nodes and wall[0] == "value":
                    held.swapaxes(0, axis)[-side] = wall[1]
                    unknown.swapaxes(0, axis)[-side] = False
        return np.where(unknown, 0, held), unknown

    def solve(self):
        """The field, and the shift of the right side if there is one."""
        u, unknown = self.held_and_unknown()
        count, base = unknown.sum(), self.left_side(u)
        columns = []
        for cell in np.argwhere(unknown):
            u[tuple(cell)] = 1
            columns.append((self.left_side(u) - base)[unknown])
            u[tuple(cell)] = 0
        matrix, right = np.transpose(columns), (self.f - base)[unknown]
        if self.floats:
            ones = np.ones((count, 1))
            matrix = np.block([[matrix, -ones], [ones.T, 0]])
            right = np.append(right, 0.25 * count)
        answer = linalg.solve(matrix, right)
        u[unknown] = answer[:count]
        return u, answer[-1]

    def boundary(self, bounded=None):
        forms = {"transfer": "{{ gradient = {}; transfer = {}; }}"}
        sides = []
        for axis, pair in zip("xyz", self.walls):
            for end, (kind, *numbers) in zip(("min", "max"), pair):
                if bounded and kind != "periodic":
                    kind, numbers = bounded, []
                form = forms.get(kind, f"{{{{ {kind} = {{}}; }}}}") if numbers else f'"{kind}"'
                sides.append(f"{axis}_{end} = {form.format(*numbers)};")
        return f"{{ {' '.join(sides)} }}"

    def config(self, folder):
        for name in ("k", "f", "start", "mask"):
            np.save(folder / f"{name}.npy", getattr(self, name).T.astype(float))
        equation = " ".join(term["text"] for term in self.terms) + " = f"
        return f"""
            grid = {{ size = {self.size.tolist()}; spacing = {self.spacing.tolist()};
                      centering = "{"node" if self.nodes else "cell"}"; }};
            boundary = {self.boundary("nearest")};
            fields = {{ u = {{ initial = {{ file = "start.npy"; }};
                               boundary = {self.boundary()}; }};
                        k = {{ initial = {{ file = "k.npy"; }}; }};
                        f = {{ initial = {{ file = "f.npy"; }}; }};
                        mask = {{ initial = {{ file = "mask.npy"; }}; }}; }};
            update = {{ solve = "{equation}{" where mask" * self.masked}"; for = "u";
                        tolerance = 1e-12; {"mean = 0.25;" * self.floats} }};
            time = {{ steps = 1; }};"""


@pytest.mark.parametrize("seed", SEEDS)
def test_a_solve_gives_what_a_direct_one_does(cusim, seed):
    problem = Problem(seed)
    out = cusim.run(problem.config(cusim.folder), "--backend", "reference")
    wanted, shift = problem.solve()
    assert np.abs(out["u"][1].T - wanted).max() <= 1e-6 * np.abs(wanted).max()
    if problem.floats:
        assert out["diagnostics/u_shift"][-1] == pytest.approx(shift, rel=1e-6, abs=1e-8)
