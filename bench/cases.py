"""The textbook problems, their variations, and the list of all cases."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any, Callable

import applications
import numpy as np
from problem import TURN, Case, Model, Offset, Read, in_group, vary

# A card's clock drops within a second of full load, so a timed run must be longer than that.
GPU_SECONDS = 1.25

# The Gcell/s from which a case on a GPU gets its steps. A variation that is missing takes its plain
# case's. Raise one when the report says that a run took under a second.
GPU_RATES = {
    "conv3": 2700,
    "conv3_f64": 1300,
    "heat2d": 2000,
    "conv5": 500,
    "heat3d": 1400,
    "heat3d_f64": 550,
    "gray_scott": 1500,
    "wave3d": 170,
    "conv3_1024": 1200,
    "conv3_256": 260,
    "matmul": 5.2,
    "conv3_wave": 3000,
    "conv3_noise": 300,
    "conv3_15x15": 77,
    "gray_scott_quotient": 740,
    "gray_scott_rk4": 270,
    "heat3d_mean": 1050,
    "heat3d_3x3x3": 580,
    "conv3_fuse1": 376,
    "conv5_fuse1": 190,
    "heat3d_fuse1": 340,
    "heat3d_3x3x3_fuse1": 340,
    **applications.GPU_RATES,
}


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
MATMUL = Model("matmul", {"a": (0, 1), "b": (1, -1), "c": (0, 0)}, result="c", product=True)

START_UP = Case("start_up", "Start to exit", HEAT2D, (64, 64), "float64", 10)


def other_walls(flat: Case, solid: Case, odd: tuple[int, int]) -> list[Case]:
    return [
        vary(flat, "periodic", "Periodic walls", "boundary=periodic"),
        vary(flat, "reflect", "Reflecting walls", "boundary=reflect"),
        vary(flat, "value", "Valued walls", "boundary={ value = 1; }"),
        vary(flat, "interior", "`where interior`", 'update="u = correlate(u, w) where interior"'),
        vary(flat, "odd", "An odd size", shape=odd),
        vary(solid, "periodic", "Periodic walls", "boundary=periodic"),
        vary(solid, "no_flux", "No-flux walls", "boundary=no_flux"),
    ]


def filter_settings(*size: int) -> tuple[str, ...]:
    table = f'{{ size = {list(size)}; value = "1 + ix + 3*iy"; normalize = true; }}'
    return f"arrays={{ w = {table}; }}", "equations=()", 'update="u = correlate(u, w)"'


def other_equations(flat: Case, pair: Case, solid: Case) -> list[Case]:
    """Each is near one of a filter, a pair of reacting fields, and heat in 3D."""
    heat, plus = "u + 0.2*laplacian(u)", "u[1] + u[-1] + u[0, 1] + u[0, -1]"
    five = f'update="u = (u + {plus}) / 5"'
    six = f'update="u = ({plus} + u[0, 0, 1] + u[0, 0, -1]) / 6"'
    blob = 'fields.u.initial="exp(-((x - nx/2)^2 + (y - ny/2)^2) / 100^2)"'
    source = f'update="u = {heat} + sin(t) * exp(-((x - 999)^2 + (y - 999)^2) / 5e6)"'
    disc = f'update="u = {heat} where hypot(x - nx/2, y - ny/2) < nx/2"'
    two_fields = 'fields={ u = { initial = "rough"; }; old = { initial = "u"; }; }'
    waves = f'update="u, old = u - old + {heat}, u"'
    noise = f'update="u = {heat} + uniform() - 0.5"'
    inhibited = (
        'equations=("du/dt = 0.02*laplacian(u) + (u^2/v - u) / 8",'
        ' "dv/dt = 0.2*(laplacian(v) + u^2 - v)")'
    )
    rows: list[tuple[Any, ...]] = [  # the number divides the plain case's steps on a CPU
        (flat, 2, "mean", "Five neighbours over 5, a true division", five),
        (flat, 2, "mean_blob", "The same, from a blob with a rim of subnormals", five, blob),
        (flat, 2, "source", "Heat with a Gaussian source", source),
        (flat, 2, "disc", "Heat inside a disc", disc),
        (flat, 2, "wave", "Waves", two_fields, waves),
        (flat, 10, "noise", "Heat with noise", noise),
        (flat, 80, "15x15", "15×15 filter", *filter_settings(15, 15)),
        (pair, 2, "quotient", "Gierer-Meinhardt, with a quotient of fields", inhibited),
        (pair, 4, "rk4", "Gray-Scott by `rk4`, four stages a step", "time.integrator=rk4"),
        (solid, 1, "mean", "Six neighbours over 6", "equations=()", six),
        (solid, 2, "3x3x3", "3×3×3 filter", *filter_settings(3, 3, 3)),
    ]
    return [vary(case, *words, steps=case.steps // share) for case, share, *words in rows]


def single_steps(flat: Case, wide: Case, solid: Case) -> list[Case]:
    unfused: dict[str, Any] = {"options": ("--fuse", "1"), "like": "copy", "steps": 96}
    box = (*filter_settings(3, 3, 3), "boundary=nearest")
    return [
        *(vary(case, "fuse1", case.title, **unfused) for case in (flat, wide, solid)),
        vary(solid, "3x3x3_fuse1", "3×3×3 filter, float32", *box, **unfused),
    ]


def with_gpu_steps(case: Case) -> Case:
    rate = GPU_RATES.get(case.name) or GPU_RATES[str(case.like)]
    return replace(case, steps=TURN * math.ceil(GPU_SECONDS * rate * 1e9 / case.cells / TURN))


def cases_for(backend: str) -> dict[str, Case]:
    """The steps that are written out are a CPU's."""

    def plain(
        name: str, title: str, model: Model, shape: tuple[int, ...], bits: int, steps: int
    ) -> Case:
        return Case(name, f"{title}, float{bits}", model, shape, f"float{bits}", steps)

    gpu = backend == "cuda"
    flat, solid = ((16384,) * 2, (768,) * 3) if gpu else ((4096,) * 2, (256,) * 3)
    conv3 = plain("conv3", "3×3 filter", CONV3, flat, 32, 480)
    heat3d = plain("heat3d", "Heat in 3D", HEAT3D, solid, 32, 240)
    conv5 = plain("conv5", "5×5 filter", CONV5, flat, 64, 96)
    pair = plain("gray_scott", "Gray-Scott", GRAY_SCOTT, (flat[0] // 2,) * 2, 32, 480)
    cases = [
        conv3,
        plain("conv3_f64", "3×3 filter", CONV3, flat, 64, 480),
        conv5,
        plain("heat2d", "Heat", HEAT2D, flat, 64, 240),
        heat3d,
        plain("heat3d_f64", "Heat in 3D", HEAT3D, solid, 64, 120),
        pair,
        plain("wave3d", "Waves of order 8", WAVE3D, solid, 32, 48),
        plain("conv3_1024", "3×3 filter", CONV3, (1024, 1024), 32, 4800),
        plain("conv3_256", "3×3 filter", CONV3, (256, 256), 32, 48000),
        plain("matmul", "`matmul`", MATMUL, (4096 if gpu else 2048,) * 2, 32, 6),
        *applications.cases_for(gpu),
        *in_group("walls", other_walls(conv3, heat3d, (9973, 15001) if gpu else (3331, 5003))),
        *in_group("equations", other_equations(conv3, pair, heat3d)),
        *in_group("unfused", single_steps(conv3, conv5, heat3d)),
    ]
    return {case.name: with_gpu_steps(case) if gpu else case for case in cases}
