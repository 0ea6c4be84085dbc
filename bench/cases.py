"""The problems: each config here once more for the peers, and the sizes at which they run."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Any, Callable

import numpy as np

ROUGH = 65521
TURN = 12  # steps in which a ring of two or three buffers comes full circle

# Shapes and offsets are in NumPy's order, with x last.
Offset = tuple[int, ...]

# Gives a field moved by an offset, as an array or a symbol of some peer.
Read = Callable[[str, Offset], Any]


@dataclass(frozen=True)
class Model:
    """What one step of a config does."""

    config: str
    initial: dict[str, tuple[float, float]]  # a + b * rough
    step: Callable[[Read], dict[str, Any]] | None  # the new values; None for a matrix product
    result: str = "u"  # the field that is compared
    reach: int = 1
    periodic: bool = False  # or else zero outside
    renames: dict[str, str] = field(default_factory=dict)  # takes the value that another had
    weights: Any = None  # if the step is one filter

    def advance(self, state: dict[str, Any], made: dict[str, Any]) -> dict[str, Any]:
        return {**state, **{name: state[source] for name, source in self.renames.items()}, **made}

    def rotate(
        self, state: dict[str, Any], made: dict[str, Any]
    ) -> tuple[dict[str, Any], list[Any]]:
        """As advance, and also gives the buffers that fall free."""
        after = self.advance(state, made)
        return after, [a for a in state.values() if all(a is not b for b in after.values())]


@dataclass(frozen=True)
class Case:
    name: str
    model: Model
    shape: tuple[int, ...]
    precision: str
    steps: int  # in cusim's timed run
    settings: tuple[str, ...] = ()
    like: str | None = None  # a variation runs no peers, and is compared with this, or "copy"
    options: tuple[str, ...] = ()

    @property
    def cells(self) -> int:
        return math.prod(self.shape)

    @property
    def small(self) -> bool:
        """Whether launches cost as much as cells."""
        return self.cells <= 1 << 20

    @property
    def chunk(self) -> int:
        """The steps that a peer makes at once."""
        return 1 if self.model.step is None else 8 * TURN if self.small else TURN

    @property
    def stride(self) -> int:
        """Between the cells that are compared. If it can, it meets both walls."""
        last = self.shape[-1] - 1
        return next((n for n in range(max(2, last // 160), last // 8) if last % n == 0), 61)


def rough_terms(case: Case) -> list[Any]:
    """One small array an axis; `rough` in the configs is their sum, mod ROUGH, over ROUGH."""
    indices = np.indices(case.shape, dtype=np.int64, sparse=True)[::-1]
    factors = zip(indices, (9973, 7919, 6007), (31, 0, 0))
    return [((a * i * i + b * i) % ROUGH).astype(case.precision) for i, a, b in factors]


def initial_state(model: Model, terms: list[Any]) -> dict[str, Any]:
    """From rough_terms, as arrays of any framework."""
    rough = sum(terms) % ROUGH / ROUGH
    return {name: a + b * rough for name, (a, b) in model.initial.items()}


def star(centre: float, arms: list[float], dimensions: int) -> Any:
    """The weights of a stencil with the same arm in every direction."""
    reach = len(arms)
    weights = np.zeros((2 * reach + 1,) * dimensions)
    for axis in range(dimensions):
        line = tuple(slice(None) if other == axis else reach for other in range(dimensions))
        weights[line] = [*arms[::-1], centre, *arms]
    return weights


def filter_of(weights: Any) -> Callable[[Read, str], Any]:
    """Cells of equal weight are added first, which saves the peers multiplications."""
    groups: dict[float, list[Offset]] = {}
    for index in np.argwhere(weights):
        offset = tuple(int(i) - weights.shape[0] // 2 for i in index)
        groups.setdefault(float(weights[tuple(index)]), []).append(offset)
    terms = list(groups.items())

    def total(values: list[Any]) -> Any:
        return sum(values[1:], values[0])

    return lambda read, name: total([w * total([read(name, o) for o in at]) for w, at in terms])


def linear(config: str, weights: Any) -> Model:
    apply = filter_of(weights)
    return Model(
        config,
        {"u": (0, 1)},
        lambda read: {"u": apply(read, "u")},
        reach=weights.shape[0] // 2,
        weights=weights,
    )


LAPLACIAN = filter_of(star(-4, [1], 2))
LAPLACIAN_8 = filter_of(star(-3 * 205 / 72, [8 / 5, -1 / 5, 8 / 315, -1 / 560], 3))


def gray_scott(read: Read) -> dict[str, Any]:
    u, v = read("u", (0, 0)), read("v", (0, 0))
    return {
        "u": u + 0.2 * LAPLACIAN(read, "u") - u * v * v + 0.04 * (1.0 - u),
        "v": v + 0.1 * LAPLACIAN(read, "v") + u * v * v - 0.1 * v,
    }


def wave(read: Read) -> dict[str, Any]:
    u, old, c2 = read("u", (0, 0, 0)), read("old", (0, 0, 0)), read("c2", (0, 0, 0))
    return {"u": 2.0 * u - old + c2 * LAPLACIAN_8(read, "u")}


CONV3 = linear("conv3", np.array([[0.05, 0.11, 0.07], [0.13, 0.25, 0.12], [0.08, 0.10, 0.09]]))
CONV5 = linear("conv5", (25 + 7 * np.arange(25) % 25).reshape(5, 5) / 925)
HEAT2D = linear("heat2d", star(0.2, [0.2], 2))
HEAT3D = linear("heat3d", star(0.4, [0.1], 3))
GRAY_SCOTT = Model("gray_scott", {"u": (0.5, 0.1), "v": (0.35, -0.1)}, gray_scott, periodic=True)
WAVE3D = Model(
    "wave3d", {"u": (0, 1), "old": (0, 1), "c2": (0.1, -0.05)}, wave, reach=4, renames={"old": "u"}
)
MATMUL = Model("matmul", {"a": (0, 1), "b": (1, -1), "c": (0, 0)}, None, result="c")

START_UP = Case("start_up", HEAT2D, (64, 64), "float64", 10)


def vary(case: Case, name: str, *settings: str, **changes: Any) -> Case:
    changes = {"like": case.name, **changes}
    return replace(case, name=f"{case.name}_{name}", settings=settings, **changes)


def other_walls(flat: Case, solid: Case, odd: tuple[int, int]) -> list[Case]:
    return [
        vary(flat, "periodic", "boundary=periodic"),
        vary(flat, "reflect", "boundary=reflect"),
        vary(flat, "value", "boundary={ value = 1; }"),
        vary(flat, "interior", 'update="u = correlate(u, w) where interior"'),
        vary(flat, "odd", shape=odd),
        vary(solid, "periodic", "boundary=periodic"),
        vary(solid, "no_flux", "boundary=no_flux"),
    ]


def filter_settings(*size: int) -> tuple[str, ...]:
    table = f'{{ size = {list(size)}; value = "1 + ix + 3*iy"; normalize = true; }}'
    return f"arrays={{ w = {table}; }}", "equations=()", 'update="u = correlate(u, w)"'


def other_equations(flat: Case, pair: Case, solid: Case) -> list[Case]:
    """Each is near one of a filter, a pair of reacting fields, and heat in 3D."""
    heat, plus = "u + 0.2*laplacian(u)", "u[1] + u[-1] + u[0, 1] + u[0, -1]"
    bump = "exp(-((x - 999)^2 + (y - 999)^2) / 5e6)"
    blob = 'fields.u.initial="exp(-((x - nx/2)^2 + (y - ny/2)^2) / 100^2)"'
    inhibited = (
        '"du/dt = 0.02*laplacian(u) + (u^2/v - u) / 8", "dv/dt = 0.2*(laplacian(v) + u^2 - v)"'
    )
    two_fields = 'fields={ u = { initial = "rough"; }; old = { initial = "u"; }; }'
    half, tenth = ({"steps": flat.steps // share} for share in (2, 10))
    return [
        vary(flat, "mean", f'update="u = (u + {plus}) / 5"', **half),
        vary(flat, "mean_blob", f'update="u = (u + {plus}) / 5"', blob, **half),
        vary(flat, "source", f'update="u = {heat} + sin(t) * {bump}"', **half),
        vary(flat, "disc", f'update="u = {heat} where hypot(x - nx/2, y - ny/2) < nx/2"', **half),
        vary(flat, "wave", two_fields, f'update="u, old = u - old + {heat}, u"', **half),
        vary(flat, "noise", f'update="u = {heat} + uniform() - 0.5"', **tenth),
        vary(flat, "15x15", *filter_settings(15, 15), steps=flat.steps // 80),
        vary(pair, "quotient", f"equations=({inhibited})", steps=pair.steps // 2),
        vary(pair, "rk4", "time.integrator=rk4", steps=pair.steps // 4),
        vary(
            solid, "mean", "equations=()", f'update="u = ({plus} + u[0, 0, 1] + u[0, 0, -1]) / 6"'
        ),
        vary(solid, "3x3x3", *filter_settings(3, 3, 3), steps=solid.steps // 2),
    ]


def single_steps(flat: Case, wide: Case, solid: Case) -> list[Case]:
    unfused: dict[str, Any] = {"options": ("--fuse", "1"), "like": "copy", "steps": 96}
    box = (*filter_settings(3, 3, 3), "boundary=nearest")
    return [
        *(vary(case, "fuse1", **unfused) for case in (flat, wide, solid)),
        vary(solid, "3x3x3_fuse1", *box, **unfused),
    ]


def cases_for(backend: str) -> dict[str, Case]:
    gpu = backend == "cuda"
    flat, solid = ((16384,) * 2, (768,) * 3) if gpu else ((4096,) * 2, (256,) * 3)
    scale = 10 if gpu else 1
    conv3 = Case("conv3", CONV3, flat, "float32", 480 * scale)
    heat3d = Case("heat3d", HEAT3D, solid, "float32", 960 if gpu else 240)
    conv5 = Case("conv5", CONV5, flat, "float64", 96 * scale)
    pair = Case("gray_scott", GRAY_SCOTT, (flat[0] // 2,) * 2, "float32", 480 * scale)
    cases = [
        conv3,
        Case("conv3_f64", CONV3, flat, "float64", 480 * scale),
        Case("heat2d", HEAT2D, flat, "float64", 240 * scale),
        conv5,
        heat3d,
        Case("heat3d_f64", HEAT3D, solid, "float64", 480 if gpu else 120),
        pair,
        Case("wave3d", WAVE3D, solid, "float32", 120 if gpu else 48),
        Case("conv3_1024", CONV3, (1024, 1024), "float32", 4800 * scale),
        Case("conv3_256", CONV3, (256, 256), "float32", 48000),
        Case("matmul", MATMUL, (flat[0] // 4 if gpu else 2048,) * 2, "float32", 6 * scale),
        *other_walls(conv3, heat3d, (9973, 15001) if gpu else (3331, 5003)),
        *other_equations(conv3, pair, heat3d),
        *single_steps(conv3, conv5, heat3d),
    ]
    return {case.name: case for case in cases}
